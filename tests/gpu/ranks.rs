//! Several processes, each with an emulated GPU, summing through the stand-in for NCCL.

use crate::emulated::{Emulated, HOPPER, PRETRAIN, RATE, TURING};

/// The standard error of a job that exits with `status`.
#[track_caller]
fn run(gpu: &Emulated, settings: &str, ranks: usize, line: &str, status: i32) -> String {
    crate::lab::printed(gpu.output(settings, gpu.0.on_ranks(ranks, line)), line, status).1
}

#[test]
fn two_gpus_take_the_steps_of_one_and_resume_bit_for_bit() {
    let (gpu, line) = (Emulated::new(), format!("{PRETRAIN} {RATE} --steps 4 --save-every 2 --dropout 0.1"));
    gpu.json("", &format!("{line} --device cpu --precision f32 --name cpu"));
    run(&gpu, TURING, 2, &format!("{line} --name two"), 0);
    gpu.0.assert_alike("two", "cpu", 0.003);
    gpu.interrupt("two", "resumed", 2);
    run(&gpu, TURING, 2, "resume resumed", 0);
    assert!(gpu.0.last_checkpoint("resumed") == gpu.0.last_checkpoint("two"));
    assert!(run(&gpu, TURING, 3, &line, 1).contains("each rank needs a GPU of its own"));
}

#[test]
fn one_rank_that_runs_out_of_memory_halves_the_batch_of_all() {
    let line = "pretrain corpus.txt --dev dev.txt --size tiny --vocab-size 301 --batch 16 --accumulate 2 --seq-len 40 \
                --steps 2 --precision f32";
    let gpu = Emulated::new();
    gpu.json(HOPPER, &format!("{line} --name whole"));
    let memory = gpu.count("peak") - 300_000;
    let mut command = gpu.0.on_ranks(2, &format!("{line} --name split"));
    command.env("EACH_RANK", format!("[ $OMPI_COMM_WORLD_RANK = 1 ] && export EMULATED_MEMORY={memory}"));
    assert!(gpu.output(HOPPER, command).status.success());
    assert_eq!(gpu.notes("split", "batch 8 and accumulation 2").len(), 1);
    gpu.0.assert_alike("split", "whole", 1e-4);
}
