//! The NVIDIA cards in this machine, whether or not this build can use them.

use nvml_wrapper::Nvml;

/// Their names; none where there is no NVIDIA driver.
pub fn installed() -> Vec<String> {
    let Ok(nvml) = Nvml::init() else { return Vec::new() };
    (0..nvml.device_count().unwrap_or(0)).filter_map(|index| nvml.device_by_index(index).ok()?.name().ok()).collect()
}
