//! A lab whose commands find the emulator where they look for NVIDIA's libraries.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;

use crate::lab::{DEV, Lab, TRAIN, sentences};

pub const TURING: &str = "GPU=7.5";
pub const HOPPER: &str = "GPU=9.0";
/// Small enough for the emulator, with dropout, and with sequences that span two tiles of attention.
pub const PRETRAIN: &str = "pretrain corpus.txt --dev dev.txt --size tiny --vocab-size 301 --batch 4 --seq-len 70";

/// The rate that the tolerances of 16 bits are for. AdamW's first step is the gradient's sign, so rounding parts two
/// runs in proportion to it.
pub const RATE: &str = "--lr 4e-3";

static LIBRARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("emulator");
    std::fs::create_dir_all(&out).unwrap();
    let mut make = Command::new("make");
    make.args(["-s", "-j2", "-C", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gpu/emulator")]).env("OUT", &out);
    assert!(make.status().expect("the emulator needs make and g++").success(), "the emulator did not build");
    out
});

pub struct Emulated(pub Lab);

impl Emulated {
    pub fn new() -> Self {
        let (lab, first) =
            (Lab::new(), |conll: &str, count| Vec::from_iter(conll.split("\n\n").take(count)).join("\n\n"));
        lab.write("dev.txt", sentences(&first(DEV, 4)));
        lab.write("ner/train.conll", first(TRAIN, 60));
        lab.write("ner/dev.conll", first(DEV, 8));
        Self(lab)
    }

    /// `settings` are those of emulator.h without their prefix, as in `GPU=9.0 MEMORY=6e9`.
    pub fn output(&self, settings: &str, mut command: Command) -> Output {
        for (name, value) in settings.split_whitespace().filter_map(|setting| setting.split_once('=')) {
            command.env(format!("EMULATED_{name}"), value);
        }
        command.env("LD_LIBRARY_PATH", &*LIBRARIES).env("EMULATED_REPORT", self.0.path("report.json")).output().unwrap()
    }

    /// The JSON, if any, and the standard error of a command that exits with `status`.
    #[track_caller]
    pub fn run(&self, settings: &str, line: &str, status: i32) -> (Value, String) {
        let output = self.output(settings, self.0.command(&format!("{line} --json")));
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{settings} nomolab {line}: {}\n{stderr}", output.status);
        (serde_json::from_slice(&output.stdout).unwrap_or_default(), stderr)
    }

    #[track_caller]
    pub fn json(&self, settings: &str, line: &str) -> Value {
        self.run(settings, line, 0).0
    }

    /// One of the emulator's counts for the latest command.
    pub fn count(&self, name: &str) -> u64 {
        serde_json::from_slice::<Value>(&self.0.read("report.json")).unwrap()[name].as_u64().unwrap()
    }

    pub fn device(&self, run: &str) -> String {
        self.0.events(run, "started").last().unwrap()["device"].as_str().unwrap().into()
    }

    pub fn notes(&self, run: &str, words: &str) -> Vec<String> {
        let notes = self.0.events(run, "note");
        notes.iter().filter_map(Value::as_str).filter(|note| note.contains(words)).map(String::from).collect()
    }

    /// Makes `copy` of a finished run, as if its worker had died after the checkpoint of `step`, whose name it returns.
    pub fn interrupt(&self, run: &str, copy: &str, step: u64) -> String {
        let [from, to] = [run, copy].map(|name| format!("sessions/{name}"));
        assert!(Command::new("cp").arg("-r").args([self.0.path(from), self.0.path(&to)]).status().unwrap().success());
        let kept = format!("step-{step:08}.safetensors");
        for later in self.0.list(&format!("{to}/checkpoints")).into_iter().filter(|name| *name > kept) {
            std::fs::remove_file(self.0.path(format!("{to}/checkpoints/{later}"))).unwrap();
        }
        let journal = String::from_utf8(self.0.read(&format!("{to}/events.jsonl"))).unwrap();
        self.0.write(&format!("{to}/events.jsonl"), &journal[..=journal.trim_end().rfind('\n').unwrap()]);
        format!("{to}/checkpoints/{kept}")
    }
}
