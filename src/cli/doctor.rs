//! The `doctor` command.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::json;

use super::{Cli, output};
use crate::ops::check::{CheckResult, Operation};
use crate::ops::cpu::Isa;
use crate::ops::cuda::Gpu;
use crate::ops::{Device, DeviceKind, Layout, OnDevice, Purpose, cards};
use crate::report::table::Align::{Left, Right};
use crate::report::table::table;
use crate::settings::Precision;

#[derive(Args)]
pub struct Doctor {
    /// Check this operation alone
    #[arg(long, value_name = "OPERATION")]
    only: Option<Operation>,
    /// Check this number format alone [default: all that the CPU and the GPU have]
    #[arg(long, value_name = "FORMAT")]
    precision: Option<Precision>,
}

struct Describe;

impl OnDevice for Describe {
    type Output = String;

    fn run<D: Device + 'static>(self, device: D) -> Result<String> {
        Ok(device.description())
    }
}

fn results_table(results: &[CheckResult]) -> String {
    let row = |CheckResult { device, operation, precision, error, failure }: &CheckResult| {
        let device = if *device == DeviceKind::Gpu { "GPU" } else { "CPU" };
        let result = failure.as_ref().map_or("ok".into(), |failure| format!("FAILED: {failure}"));
        let error = if failure.is_some() { "-".into() } else { format!("{error:.1e}") };
        [device.into(), operation.to_string(), precision.to_string(), error, result]
    };
    let columns = [("device", Left), ("operation", Left), ("format", Left), ("error", Right), ("result", Left)];
    table(columns, results.iter().map(row))
}

impl Cli {
    pub(super) fn doctor(&self, &Doctor { only, precision }: &Doctor) -> Result<()> {
        let describe = |isa: Isa| isa.open(&Layout::default(), Purpose::Inference, Describe);
        let (cpu, cards) = (describe(Isa::choose(Precision::Auto)?)?, cards::installed());

        let operations = only.as_ref().map_or(Operation::value_variants(), std::slice::from_ref);
        let precisions = precision.map_or(vec![Precision::Bf16, Precision::Fp16, Precision::F32], |only| vec![only]);
        let announce = |device: String| output::note(&format!("checking {device} against the reference operations"));
        let mut checks = Vec::new();
        for gpu in precisions.iter().copied().flat_map(Gpu::find) {
            announce(gpu.description());
            checks.extend(gpu.examine(operations));
        }
        let mut found = Gpu::find(precision.unwrap_or(Precision::Auto));
        // Whether a run would use a GPU with a fault is up to its shorter check.
        if checks.iter().any(|result| result.failure.is_some()) {
            found = found.and_then(|gpu| gpu.admit(&Layout::default()).map(|()| gpu));
        }
        let (gpu, missing) = (found.as_ref().ok().map(Gpu::description), found.err().map(|why| format!("{why:#}")));
        for isa in precisions.into_iter().flat_map(Isa::choose) {
            announce(describe(isa)?);
            checks.extend(isa.examine(operations));
        }

        let (version, has_cuda) = (env!("CARGO_PKG_VERSION"), cfg!(feature = "cuda"));
        let report = json!({
            "version": version, "cuda_build": has_cuda, "cpu": cpu, "cards": cards, "gpu": gpu, "missing": missing,
            "checks": checks,
        });
        self.format.print(&report, || {
            let mut lines = vec![
                format!("nomolab {version}, built {} CUDA", if has_cuda { "with" } else { "without" }),
                format!("CPU: {cpu}"),
                format!("NVIDIA cards: {}", if cards.is_empty() { "none found".into() } else { cards.join(", ") }),
                format!("--device auto uses: {}", gpu.as_ref().unwrap_or(&cpu)),
            ];
            lines.extend(missing.iter().map(|why| format!("No GPU can be used: {why}")));
            lines.extend((!checks.is_empty()).then(|| format!("\n{}", results_table(&checks))));
            lines.join("\n")
        })?;
        let failed = checks.iter().filter(|result| result.failure.is_some()).count();
        ensure!(failed == 0, "{failed} of {} checks failed", checks.len());
        Ok(())
    }
}
