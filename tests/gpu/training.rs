//! Whole runs on the GPU, held against the CPU's.

use crate::emulated::{Emulated, HOPPER, PRETRAIN, RATE, TURING};

const TOPICS_DEV: &str = include_str!("../../assets/sample-topics/dev.jsonl");
const ON_CPU: &str = "--device cpu --precision f32";

#[test]
fn pretraining_follows_the_cpu_in_every_format() {
    follows_the_cpu("--architecture roberta --optimizer adamw --dropout 0.1");
}

#[test]
fn modernbert_with_muon_follows_the_cpu_in_every_format() {
    follows_the_cpu("--architecture modernbert --optimizer muon --dropout 0.1");
}

#[test]
fn a_long_vocabulary_of_odd_size_is_cut_into_products_that_add_up() {
    let (gpu, line) = (Emulated::new(), format!("{} --steps 2 --precision f32", PRETRAIN.replace("301", "1101")));
    gpu.json("", &format!("{line} --name cpu"));
    gpu.json(HOPPER, &format!("{line} --name gpu"));
    assert!(gpu.device("gpu").starts_with("cuda"));
    assert!(String::from_utf8(gpu.0.read("sessions/gpu/model/config.json")).unwrap().contains("1101"));
    gpu.0.assert_alike("gpu", "cpu", 1e-4);
}

fn follows_the_cpu(recipe: &str) {
    let (gpu, line) = (Emulated::new(), format!("{PRETRAIN} {recipe} {RATE} --steps 5 --accumulate 2"));
    gpu.json("", &format!("{line} {ON_CPU} --name cpu"));
    for (card, flags, format, tolerance) in
        [(HOPPER, "", "bf16", 0.02), (TURING, "", "fp16", 0.003), (TURING, "--precision f32", "f32", 1e-4)]
    {
        gpu.json(card, &format!("{line} {flags} --name {format}"));
        assert_eq!(gpu.device(format), format!("cuda (Emulated GPU, 8 GB, {format})"));
        assert_eq!(gpu.count("left"), 0);
        gpu.0.assert_alike(format, "cpu", tolerance);
    }
}

#[test]
fn a_tagger_moves_between_the_devices_in_either_direction() {
    let gpu = Emulated::new();
    gpu.json("", &format!("{PRETRAIN} --steps 5 {ON_CPU} --name parent"));
    // The CPU decays untouched embeddings lazily, and a strong decay shows whether a move applies what is pending.
    let line = "train ner ner --model parent --batch 3 --steps 6 --save-every 3 --weight-decay 9 --precision f32";
    for (from, to) in [("cpu", "cuda"), ("cuda", "cpu")] {
        let moved = format!("{from}-{to}");
        gpu.json(HOPPER, &format!("{line} --device {from} --name {from}"));
        gpu.interrupt(from, &moved, 3);
        gpu.json(HOPPER, &format!("resume {moved} --device {to}"));
        assert!(gpu.device(&moved).starts_with(to) && gpu.0.events(&moved, "started")[1]["step"] == 3);
        gpu.0.assert_alike(&moved, "cpu", 1e-4);
    }
}

#[test]
fn classifiers_of_one_level_and_of_all_follow_the_cpu() {
    let gpu = Emulated::new();
    gpu.0.write("topics/train.jsonl", include_str!("../../assets/sample-topics/train.jsonl"));
    gpu.0.write("topics/dev.jsonl", Vec::from_iter(TOPICS_DEV.lines().take(4)).join("\n"));
    gpu.json("", &format!("{PRETRAIN} --steps 5 {ON_CPU} --name parent"));
    for level in ["volume", "all"] {
        let line = format!("train topics topics --model parent --level {level} --windows 2 --batch 3 --steps 3");
        gpu.json("", &format!("{line} {ON_CPU} --name {level}-cpu"));
        gpu.json(HOPPER, &format!("{line} --precision f32 --name {level}"));
        assert!(gpu.device(level).ends_with("f32)") && gpu.count("launches") > 0);
        gpu.0.assert_alike(level, &format!("{level}-cpu"), 1e-4);
    }
}

#[test]
fn bigrus_of_odd_widths_follow_the_cpu_and_resume_bit_for_bit() {
    let gpu = Emulated::new();
    gpu.0.write("topics/train.jsonl", include_str!("../../assets/sample-topics/train.jsonl"));
    gpu.0.write("topics/dev.jsonl", Vec::from_iter(TOPICS_DEV.lines().take(4)).join("\n"));
    for (run, flags, card, tolerance) in [
        ("max", "--level volume --precision f32", HOPPER, 1e-4),
        ("att", "--attention divided", TURING, 0.003),
        ("lwan", "--save-every 2", HOPPER, 0.02),
    ] {
        let shape = "--units 13 --layers 2 --seq-len 12 --windows 2 --batch 3 --steps 4 --word-dropout 0.1";
        let line = format!("train topics topics --method bigru-{run} {shape} {flags}");
        gpu.json("", &format!("{} {ON_CPU} --name {run}-cpu", line.replace("--precision f32", "")));
        gpu.json(card, &format!("{line} --name {run}"));
        assert!(gpu.device(run).starts_with("cuda") && gpu.count("left") == 0);
        gpu.0.assert_alike(run, &format!("{run}-cpu"), tolerance);
    }
    gpu.interrupt("lwan", "resumed", 2);
    gpu.json(HOPPER, "resume resumed");
    assert!(gpu.0.last_checkpoint("resumed") == gpu.0.last_checkpoint("lwan"));
}

#[test]
fn fp16_skips_steps_that_overflow_and_resumes_with_its_scale() {
    let gpu = Emulated::new();
    gpu.json(TURING, &format!("{PRETRAIN} --steps 9 --save-every 3 --keep 3 --name calm"));
    assert_eq!((gpu.0.events("calm", "saved").len(), gpu.notes("calm", "overflowed").len()), (3, 0));

    // A scale that would take thousands of steps to reach is written into the checkpoint.
    let checkpoint = gpu.interrupt("calm", "high", 3);
    let mut bytes = gpu.0.read(&checkpoint);
    let scale = bytes.windows(7).position(|text| text == b"65536.0").unwrap();
    bytes[scale..][..7].copy_from_slice(b"8388608");
    gpu.0.write(&checkpoint, bytes);
    gpu.json(TURING, "resume high");
    let skipped = gpu.notes("high", "overflowed");
    assert_eq!(skipped[0], "step 4 overflowed fp16 and changed no weight; the loss scale is now 4194304");
    assert!((2..6).contains(&skipped.len()), "{skipped:?}");

    gpu.interrupt("high", "resumed", 6);
    gpu.json(TURING, "resume resumed");
    assert!(gpu.0.last_checkpoint("resumed") == gpu.0.last_checkpoint("high"));
}

#[test]
fn a_loss_that_is_not_finite_ends_the_run_though_it_is_read_late() {
    let gpu = Emulated::new();
    let (result, stderr) = gpu.run(HOPPER, &format!("{PRETRAIN} --lr 1000000 --steps 50 --name wild"), 1);
    assert!(stderr.contains("diverged") && result["step"] == gpu.0.events("wild", "step").len(), "{stderr}");
    assert!(gpu.0.list("sessions/wild/checkpoints").is_empty());
}

#[test]
fn running_out_of_memory_halves_the_batch_and_keeps_the_result() {
    let line = "pretrain corpus.txt --dev dev.txt --size tiny --vocab-size 301 --batch 16 --seq-len 40 --steps 2 \
                --precision f32";
    let gpu = Emulated::new();
    gpu.json(HOPPER, &format!("{line} --name whole"));
    // So it runs out late, when some of the gradients have been added.
    gpu.json(&format!("{HOPPER} MEMORY={}", gpu.count("peak") - 1), &format!("{line} --name split"));
    assert_eq!((gpu.notes("split", "batch 8 and accumulation 2").len(), gpu.count("left")), (1, 0));
    gpu.0.assert_alike("split", "whole", 1e-5);
}

#[test]
fn the_gpu_never_waits_for_the_host_between_steps() {
    let gpu = Emulated::new();
    let stalls = |line: &str, steps| {
        gpu.json("GPU=9.0 DRY_ABOVE=6e7", &format!("{line} --steps {steps}"));
        gpu.count("stalls")
    };
    assert_eq!(stalls(PRETRAIN, 2), stalls(PRETRAIN, 7));
    // The benchmark does wait for each step, which shows that the count would tell.
    let bench = "bench pretrain --size tiny --seq-len 16";
    assert_eq!(stalls(bench, 1) + 2, stalls(bench, 3));
}

#[test]
fn base_at_8_by_512_fits_in_6_gb_and_takes_few_launches() {
    // The driver and cuBLAS take some of the card for themselves, and the pool wastes some.
    let (gpu, card) = (Emulated::new(), "GPU=7.5 MEMORY=4.5e9 DRY_ABOVE=6e7");
    let launches = |steps| {
        gpu.json(card, &format!("bench pretrain --size base --batch 8 --seq-len 512 --steps {steps}"));
        gpu.count("launches")
    };
    let (fewer, more) = (launches(1), launches(2));
    println!("{} launches a step, and {} bytes at most", more - fewer, gpu.count("peak"));
    assert!(gpu.count("peak") > 3_000_000_000 && (300..400).contains(&(more - fewer)));
}

#[test]
fn a_default_pass_is_larger_on_a_gpu_and_a_given_one_is_not() {
    let gpu = Emulated::new();
    let batch = |name: &str, flags: &str| {
        let line = "pretrain corpus.txt --dev dev.txt --size base --layers 1 --width 64 --vocab-size 301 --steps 1";
        gpu.json("GPU=9.0 DRY_ABOVE=6e7", &format!("{line} {flags} --name {name}"));
        let config: toml::Table = toml::from_slice(&gpu.0.read(&format!("sessions/{name}/config.toml"))).unwrap();
        ["batch", "accumulate"].map(|name| config[name].as_integer().unwrap())
    };
    assert_eq!([batch("a", ""), batch("b", "--batch 8"), batch("c", "--device cpu")], [[64, 4], [8, 32], [8, 32]]);
}
