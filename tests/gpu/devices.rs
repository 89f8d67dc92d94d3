//! Choosing a device, checking it, and doing without what fails.

use std::process::Command;

use serde_json::Value;

use crate::emulated::{Emulated, HOPPER, PRETRAIN, TURING};
use crate::lab::BINARY;

#[test]
fn the_script_for_gpu_machines_passes_every_operation_in_every_format() {
    let gpu = Emulated::new();
    gpu.0.write("short.txt", &gpu.0.read("dev.txt").repeat(6)[..]);
    let mut script = Command::new("python3");
    script.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gpu/machine.py"), BINARY, "--corpus"]);
    script.arg(gpu.0.path("short.txt")).args("--size tiny --steps 2 --parts operations losses resuming".split(' '));
    let output = gpu.output(HOPPER, script);
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    // The GPU, 13 operations and 2 runs in each of 3 formats, and 2 moves.
    assert!(output.status.success() && stdout.contains("\n0 of 48 checks failed"), "{stdout}{stderr}");
}

#[test]
fn without_a_usable_gpu_auto_takes_the_cpu_and_cuda_is_refused() {
    let gpu = Emulated::new();
    for (settings, run, reason) in [("", "none", "no GPU to offer"), ("GPU=7.0", "old", "compute capability 7.0")] {
        assert!(gpu.run(settings, &format!("{PRETRAIN} --device cuda --name {run}"), 1).1.contains(reason));
        gpu.json(settings, &format!("{PRETRAIN} --steps 1 --name {run}"));
        assert!(gpu.device(run).starts_with("cpu"));
        assert!(gpu.json(settings, "doctor")["missing"].as_str().unwrap().contains(reason));
    }
    assert_eq!(["none", "old"].map(|run| gpu.notes(run, "instead of the Emulated GPU").len()), [0, 1]);
    assert!(gpu.run(TURING, &format!("{PRETRAIN} --device cuda --precision bf16"), 1).1.contains("has no bf16"));
    assert!(gpu.run("GPU=9.0 MEMORY=1e6", PRETRAIN, 1).1.contains("--device cpu: the GPU is out of memory"));
}

#[test]
fn a_kernel_that_disagrees_is_never_trained_with() {
    let (gpu, broken) = (Emulated::new(), "GPU=9.0 IDLE=attend_keys_backward_32");
    gpu.json("", &format!("{PRETRAIN} --steps 3 --device cpu --precision f32 --name cpu"));
    gpu.json(broken, &format!("{PRETRAIN} --steps 3 --name mended"));
    let notes = gpu.notes("mended", "failed its check");
    assert!(notes.len() == 1 && notes[0].contains("attention") && notes[0].contains("of the keys"), "{notes:?}");
    assert!(gpu.device("mended").ends_with("plain attention"));
    gpu.assert_alike("mended", "cpu", 0.02);

    gpu.json("GPU=7.5 IDLE=", &format!("{PRETRAIN} --steps 3 --name all-plain"));
    assert_eq!(gpu.notes("all-plain", "failed its check").len(), 13);
    gpu.assert_alike("all-plain", "cpu", 0.003);

    let (report, stderr) = gpu.run(broken, "doctor --only attention --precision bf16", 1);
    assert!(report["checks"][0]["failure"].is_string() && stderr.contains("1 of 1 checks failed"));
}

#[test]
fn a_kernel_that_faults_is_named_and_ends_the_run() {
    let (gpu, broken) = (Emulated::new(), "GPU=9.0 FAULT=activate");
    let checks = gpu.run(broken, "doctor --precision bf16", 1).0["checks"].clone();
    assert!(checks[2]["failure"].as_str().unwrap().contains("cannot launch activate"), "{checks}");
    assert!(gpu.run(broken, &format!("{PRETRAIN} --steps 1"), 1).1.contains("nomolab doctor"));
}

#[test]
fn questions_get_the_same_answers_as_on_the_cpu() {
    let gpu = Emulated::new();
    gpu.json("", &format!("{PRETRAIN} --steps 30 --device cpu --name model"));
    let near = |found: &Value, expected: &Value| (found.as_f64().unwrap() - expected.as_f64().unwrap()).abs() < 1e-5;
    let on_both =
        |line: &str| ["cpu", "cuda"].map(|on| gpu.json(HOPPER, &format!("{line} --precision f32 --device {on}")));

    let [expected, found] = on_both("eval dev.txt --model model");
    assert!(["loss", "top1", "top5"].iter().all(|key| near(&found[key], &expected[key])), "{found} {expected}");
    let [expected, found] =
        on_both("fill 'Ο <mask> ισχύει' --model model").map(|filled| filled["masks"][0]["candidates"].clone());
    assert!(
        (0..5).all(|at| found[at]["text"] == expected[at]["text"] && near(&found[at]["score"], &expected[at]["score"]))
    );
    assert!(gpu.count("launches") > 0);
}
