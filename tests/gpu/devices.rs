//! Choosing a device, and checking it.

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
    // The GPU, 16 operations and 2 runs in each of 3 formats, RoBERTa, and 2 moves.
    assert!(output.status.success() && stdout.contains("\n0 of 58 checks failed"), "{stdout}{stderr}");
}

#[test]
fn without_a_usable_gpu_auto_takes_the_cpu_and_cuda_is_refused() {
    let gpu = Emulated::new();
    for (settings, run, reason) in [("", "none", "no GPU to offer"), ("GPU=7.0", "old", "compute capability 7.0")] {
        assert!(gpu.run(settings, &format!("{PRETRAIN} --device cuda --name {run}"), 1).1.contains(reason));
        gpu.json(settings, &format!("{PRETRAIN} --steps 1 --name {run}"));
        assert!(gpu.device(run).starts_with("cpu"));
        assert!(gpu.json(settings, "doctor --only pool")["missing"].as_str().unwrap().contains(reason));
    }
    assert_eq!(["none", "old"].map(|run| gpu.notes(run, "instead of the Emulated GPU").len()), [0, 1]);
    assert!(gpu.run(TURING, &format!("{PRETRAIN} --device cuda --precision bf16"), 1).1.contains("has no bf16"));
    let too_large = gpu.run("GPU=9.0 MEMORY=2e8", "bench pretrain --size base", 1).1;
    assert!(too_large.contains("--device cpu: the GPU is out of memory"), "{too_large}");
}

#[test]
fn a_gpu_that_fails_its_check_is_not_used() {
    let gpu = Emulated::new();
    gpu.json("", &format!("{PRETRAIN} --steps 3 --device cpu --name cpu"));
    for (card, run, reason) in [
        ("GPU=9.0 IDLE=attend_keys_backward_32", "wrong", "attention: the gradient of the keys is off"),
        ("GPU=9.0 FAULT=activate", "faulty", "cannot launch activate"),
        ("GPU=9.0 MEMORY=1e6", "full", "the GPU is out of memory"),
    ] {
        let refusal = gpu.run(card, &format!("{PRETRAIN} --device cuda --name {run}"), 1).1;
        assert!(refusal.contains("failed its check") && refusal.contains(reason), "{refusal}");
        gpu.json(card, &format!("{PRETRAIN} --steps 3 --name {run}"));
        let notes = gpu.notes(run, "using the CPU instead of the Emulated GPU");
        assert!(notes.len() == 1 && notes[0].contains(reason), "{notes:?}");
        assert!(gpu.device(run).starts_with("cpu"));
        gpu.0.assert_alike(run, "cpu", 0.0);
    }
}

#[test]
fn doctor_names_the_operation_that_fails() {
    let gpu = Emulated::new();
    let (report, stderr) =
        gpu.run("GPU=9.0 IDLE=attend_keys_backward_32", "doctor --only attention --precision bf16", 1);
    assert!(report["checks"][0]["device"] == "gpu" && report["checks"][0]["failure"].is_string(), "{report}");
    assert!(report["gpu"].is_null() && report["missing"].as_str().unwrap().contains("failed its check"), "{report}");
    assert!(stderr.contains("1 of "), "{stderr}");
    let report = gpu.run("GPU=9.0 FAULT=activate", "doctor --only activation --precision bf16", 1).0;
    assert!(report["checks"][0]["failure"].as_str().unwrap().contains("cannot launch activate"), "{report}");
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
