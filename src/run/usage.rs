//! What a worker takes of its machine. It goes into the journal, so that a viewer on another machine sees it too.

use std::time::{Duration, Instant};

use nvml_wrapper::Nvml;
use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::ops::cards;
use crate::train::Share;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub step: u64,
    /// Cores kept busy since the reading before.
    pub cores: f32,
    /// Resident, in bytes.
    pub memory: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu: Option<GpuUsage>,
    /// Each rank's part since the reading before, if there are several. All else is the first rank's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ranks: Vec<Share>,
}

impl Usage {
    /// The share of all ranks' time that was lost.
    pub fn waiting(&self) -> Option<f64> {
        (!self.ranks.is_empty())
            .then(|| self.ranks.iter().map(|it| it.waiting()).sum::<f64>() / self.ranks.len() as f64)
    }
}

/// Of the whole card, whoever else is using it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GpuUsage {
    pub percent: u32,
    pub memory: u64,
}

pub struct Meter {
    system: Option<System>,
    nvml: Option<Nvml>,
    started: Instant,
    /// When the last reading was taken, and the process's milliseconds of CPU time by then.
    last: (Instant, u64),
}

impl Meter {
    pub fn new(is_on_gpu: bool) -> Self {
        let (now, nvml) = (Instant::now(), is_on_gpu.then(Nvml::init).and_then(Result::ok));
        let mut meter = Self { system: System::new().ok(), nvml, started: now, last: (now, 0) };
        meter.last.1 = meter.process().map_or(0, |(busy, _)| busy);
        meter
    }

    /// CPU time and memory.
    fn process(&mut self) -> Option<(u64, u64)> {
        let (system, own) = (self.system.as_mut()?, Pid::from_u32(std::process::id()));
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, wanted);
        system.process(own).map(|process| (process.accumulated_cpu_time(), process.memory()))
    }

    fn gpu(&self) -> Option<GpuUsage> {
        let card = cards::in_use(self.nvml.as_ref()?)?;
        Some(GpuUsage { percent: card.utilization_rates().ok()?.gpu, memory: card.memory_info().ok()?.used })
    }

    /// A reading, if one is due: each second at first, and at last each minute.
    pub fn read(&mut self, step: u64) -> Option<Usage> {
        let passed = self.last.0.elapsed();
        if passed < (self.started.elapsed() / 200).clamp(Duration::from_secs(1), Duration::from_secs(60)) {
            return None;
        }
        self.last.0 = Instant::now();
        let (busy, memory) = self.process()?;
        let cores = busy.saturating_sub(std::mem::replace(&mut self.last.1, busy)) as f32 / passed.as_millis() as f32;
        Some(Usage { step, cores, memory, gpu: self.gpu(), ranks: Vec::new() })
    }
}
