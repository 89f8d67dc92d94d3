//! The NVIDIA cards in this machine, whether or not this build can use them.

use nvml_wrapper::{Device, Nvml};

use super::cuda::Gpu;
use crate::settings::Precision;

/// Their names; none where there is no NVIDIA driver.
pub fn installed() -> Vec<String> {
    let Ok(nvml) = Nvml::init() else { return Vec::new() };
    (0..nvml.device_count().unwrap_or(0)).filter_map(|index| nvml.device_by_index(index).ok()?.name().ok()).collect()
}

/// This process's. CUDA numbers cards in another order, so it is found by its place on the bus.
pub fn in_use(nvml: &Nvml) -> Option<Device<'_>> {
    nvml.device_by_pci_bus_id(Gpu::find(Precision::Auto).ok()?.bus()).ok()
}
