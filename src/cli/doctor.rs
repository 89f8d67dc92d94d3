//! The `doctor` command.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::json;

use super::{Cli, output};
use crate::ops::check::{Finding, Operation};
use crate::ops::cpu::{Isa, OnDevice};
use crate::ops::cuda::Gpu;
use crate::ops::{Device, Layout, Purpose, Role, cards};
use crate::report::table::Align::{Left, Right};
use crate::report::table::table;
use crate::settings::Precision;

#[derive(Args)]
pub struct Doctor {
    /// Check this operation alone
    #[arg(long, value_name = "OPERATION")]
    only: Option<Operation>,
    /// Check this number format alone [default: all that the GPU has]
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

fn findings_table(findings: &[Finding]) -> String {
    let row = |Finding { operation, precision, error, failure }: &Finding| {
        let verdict = failure.as_ref().map_or("ok".into(), |failure| format!("FAILED: {failure}"));
        let error = if failure.is_some() { "-".into() } else { format!("{error:.1e}") };
        [operation.to_string(), precision.to_string(), error, verdict]
    };
    table([("operation", Left), ("format", Left), ("error", Right), ("result", Left)], findings.iter().map(row))
}

impl Cli {
    pub(super) fn doctor(&self, &Doctor { only, precision }: &Doctor) -> Result<()> {
        let mut layout = Layout::default();
        layout.add("any".into(), Role::Bias, 1, 1);
        let (cpu, cards) =
            (Isa::choose(Precision::Auto)?.open(&layout, Purpose::Inference, Describe)?, cards::installed());
        let found = Gpu::find(precision.unwrap_or(Precision::Auto));
        let gpu = found.as_ref().ok().map(Gpu::description);
        let missing = found.err().map(|error| format!("{error:#}"));

        let operations = only.as_ref().map_or(Operation::value_variants(), std::slice::from_ref);
        let precisions = precision.map_or(vec![Precision::Bf16, Precision::Fp16, Precision::F32], |only| vec![only]);
        let mut checks = Vec::new();
        for gpu in precisions.into_iter().flat_map(Gpu::find) {
            output::note(&format!("checking {} against the plain operations", gpu.description()));
            checks.extend(gpu.examine(operations));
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
            lines.push(
                missing.as_ref().map_or_else(
                    || format!("\n{}", findings_table(&checks)),
                    |why| format!("No GPU can be used: {why}"),
                ),
            );
            lines.join("\n")
        })?;
        let failed = checks.iter().filter(|finding| finding.failure.is_some()).count();
        ensure!(failed == 0, "{failed} of {} checks failed", checks.len());
        Ok(())
    }
}
