//! Commands replace only what is theirs, and leave nothing behind when they fail.

use std::process::Command;

use crate::lab::{BINARY, Lab, TINY};

fn lab() -> Lab {
    let lab = Lab::new();
    lab.json(&format!("{TINY} --steps 1 --name parent"));
    lab.write("ner/dev.conll", crate::lab::DEV.replace("-PERSON", "-\x1b[2JPERSON") + "\nΜάιος\tB-RARE\n");
    lab.json("train ner ner --model parent --steps 1 --name a");
    lab
}

#[test]
fn a_user_s_file_is_never_replaced() {
    let lab = lab();
    for (own, command) in [
        ("entities.csv", "report a --out out"),
        ("report.tex", "report a --out out"),
        ("nomolab.1", "man --out out"),
        ("tokenizer_config.json", "tokenizer train corpus.txt --vocab-size 300 --out out"),
    ] {
        lab.write(&format!("out/{own}"), "mine");
        lab.refuses(command, 1, &format!("out/{own} exists"));
        assert_eq!((lab.list("out"), lab.read(&format!("out/{own}"))), (vec![own.to_owned()], b"mine".to_vec()));
        std::fs::remove_dir_all(lab.path("out")).unwrap();
    }
}

#[test]
fn a_write_that_fails_half_way_leaves_nothing() {
    let lab = lab();
    let before = lab.list("");
    for command in [
        "eval ner --model a --predictions new/found.conll",
        "export a --out new",
        "report a --out new",
        "data convert ner new --to jsonl",
        "tokenizer train corpus.txt --vocab-size 600 --out new",
        "vectors corpus.txt --out new/words.txt",
    ] {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("ulimit -f 8; exec '{BINARY}' {command}")]).current_dir(lab.path(""));
        let output = shell.env_remove("NOMOLAB_SESSIONS").output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && !message.contains(".nomolab-"), "{command}: {message}");
        assert_eq!(lab.list(""), before, "{command}");
    }
}

#[test]
fn a_signal_leaves_nothing() {
    let lab = Lab::new();
    let before = lab.list("");
    let mut process = lab.spawn("vectors corpus.txt --out words.txt --epochs 60000 --min-count 1");
    crate::lab::wait_until("it is writing", || lab.list("") != before);
    crate::lab::signal(&process, "TERM");
    assert!(!process.wait().unwrap().success());
    assert_eq!(lab.list(""), before);
}

#[test]
fn labels_stay_text_and_names_stay_names() {
    let lab = lab();
    lab.json("report a --out out");
    for file in lab.list("out").iter().filter(|file| !file.ends_with(".png") && !file.starts_with("events")) {
        assert!(!lab.read(&format!("out/{file}")).contains(&0x1b), "{file}");
    }
    let [table, page] =
        ["entities.csv", "report.md"].map(|it| String::from_utf8(lab.read(&format!("out/{it}"))).unwrap());
    assert!(!table.contains('*') && page.contains(" \\* |"), "{table}{page}");
}
