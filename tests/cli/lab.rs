//! An empty working folder in which to run nomolab.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_nomolab");
/// The bundled NER sample, which every lab holds as `ner/`.
pub const TRAIN: &str = include_str!("../../assets/sample-ner/train.conll");
pub const DEV: &str = include_str!("../../assets/sample-ner/dev.conll");
/// Pretrains a tiny model on the lab's `corpus.txt`, at 1 to 10 ms a step.
pub const TINY: &str = "pretrain corpus.txt --size tiny --vocab-size 600 --batch 8 --seq-len 32";
/// How long a wait lasts before it is taken for a hang. Some span a training, on a slow and busy machine.
pub const PATIENCE: Duration = Duration::from_secs(300);

pub struct Lab(TempDir);

/// The sentences of CoNLL text, a line each.
pub fn sentences(conll: &str) -> String {
    let words =
        |sentence: &str| sentence.lines().filter_map(|line| line.split('\t').next()).collect::<Vec<_>>().join(" ");
    conll.split("\n\n").map(words).collect::<Vec<_>>().join("\n")
}

/// Each with its path in the folder that held it, and its contents.
pub type Files = Vec<(String, Vec<u8>)>;

pub fn read_folder(folder: &Path) -> Files {
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| (path.strip_prefix(folder).unwrap().display().to_string(), fs::read(&path).unwrap());
    paths.filter(|path| path.is_file()).map(read).collect()
}

/// A number below `count` that looks random, and is the same for the same `seed`.
pub fn below(count: usize, seed: usize) -> usize {
    xxhash_rust::xxh3::xxh3_64(&seed.to_le_bytes()) as usize % count
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Standard output and standard error of the command `line`, which must have exited with `status`.
#[track_caller]
pub fn printed(Output { status: found, stdout, stderr }: Output, line: &str, status: i32) -> (String, String) {
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(found.code(), Some(status), "nomolab {line}\n{stdout}{stderr}");
    (stdout, stderr)
}

/// Twice, as `timeout` sends it.
pub fn signal(process: &Child, name: &str) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -{name} {0}; kill -{name} {0}", process.id())])
            .status()
            .unwrap()
            .success()
    );
}

impl Default for Lab {
    fn default() -> Self {
        Self::new()
    }
}

impl Lab {
    pub fn new() -> Self {
        let lab = Self(TempDir::new().unwrap());
        lab.write("ner/train.conll", TRAIN);
        lab.write("ner/dev.conll", DEV);
        lab.write("corpus.txt", sentences(TRAIN));
        lab
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The tensors of a safetensors file, as the bits of their 32-bit numbers.
    pub fn tensors(&self, name: &str) -> std::collections::HashMap<String, Vec<u32>> {
        let bytes = self.read(name);
        let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap().tensors();
        tensors.into_iter().map(|(name, view)| (name, bytemuck::pod_collect_to_vec(view.data()))).collect()
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `line` is split at spaces, except within single quotes. Nothing reaches the network or the user's caches.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(BINARY);
        for (index, part) in line.split('\'').enumerate() {
            command.args(if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
        }
        command.current_dir(self.path("")).env_remove("NOMOLAB_SESSIONS").stdin(Stdio::null());
        // Tests run side by side, and no result depends on the number of threads.
        command.env("HF_HUB_OFFLINE", "1").env("HF_HOME", self.path("hub")).env("RAYON_NUM_THREADS", "1");
        command.env("NOMOLAB_DATA", self.path("store"));
        command
    }

    /// The same on several ranks, each of which first runs any shell commands in `EACH_RANK`.
    pub fn on_ranks(&self, count: usize, line: &str) -> Command {
        let (own, mut command) = (self.command(line), Command::new("mpirun"));
        command.args(["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", &count.to_string()]);
        command.args(["sh", "-c", "eval \"$EACH_RANK\"; exec \"$0\" \"$@\"", BINARY]);
        command.args(own.get_args()).envs(own.get_envs().filter_map(|(name, value)| Some((name, value?))));
        // Shared memory alone, so that no network is probed.
        command.env("OMPI_MCA_pml", "ob1").env("OMPI_MCA_btl", "self,vader").env_remove("NOMOLAB_SESSIONS");
        command.current_dir(self.path("")).stdin(Stdio::null());
        command
    }

    pub fn spawn(&self, line: &str) -> Child {
        self.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Standard output and standard error of a command that exits with `status`.
    #[track_caller]
    pub fn run(&self, line: &str, status: i32) -> (String, String) {
        printed(self.command(line).output().unwrap(), line, status)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        let (stdout, _) = self.run(&format!("{line} --json"), 0);
        assert_eq!(stdout.lines().count(), 1, "{stdout}");
        serde_json::from_str(&stdout).unwrap()
    }

    /// Checks that a command exits with `status` and says `words`.
    #[track_caller]
    pub fn refuses(&self, line: &str, status: i32, words: &str) {
        let (_, stderr) = self.run(line, status);
        assert!(stderr.contains(words), "nomolab {line}\n{stderr}");
    }

    /// Waits for the process that has locked the file `name` to let go of it, which is the last thing that it does.
    #[track_caller]
    pub fn wait_for_release(&self, name: &str) {
        let file = fs::File::open(self.path(name)).unwrap();
        wait_until(&format!("{name} is free"), || file.try_lock_shared().is_ok());
    }

    /// The events of one kind in a run's journal.
    pub fn events(&self, run: &str, kind: &str) -> Vec<Value> {
        let journal = fs::read_to_string(self.path(format!("sessions/{run}/events.jsonl"))).unwrap_or_default();
        journal.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()?.get(kind).cloned()).collect()
    }

    /// The loss and the gradient's norm at every step, and the loss on dev, each to a relative `tolerance`.
    #[track_caller]
    pub fn assert_alike(&self, run: &str, reference: &str, tolerance: f64) {
        let (steps, expected) = (self.events(run, "step"), self.events(reference, "step"));
        assert_eq!(steps.last().unwrap()["step"], expected.len());
        let close = |found: &Value, expected: &Value| {
            found == expected || (found.as_f64().unwrap() / expected.as_f64().unwrap() - 1.0).abs() <= tolerance
        };
        for step in steps {
            let expected = &expected[step["step"].as_u64().unwrap() as usize - 1];
            assert!(
                ["loss", "gradient_norm"].iter().all(|key| close(&step[key], &expected[key])),
                "{step}\n{expected}"
            );
        }
        let [found, expected] = [run, reference].map(|run| self.events(run, "evaluated").pop().unwrap());
        assert!(close(&found["dev"]["loss"], &expected["dev"]["loss"]), "{found}\n{expected}");
    }

    /// The bytes of a run's latest checkpoint.
    pub fn last_checkpoint(&self, run: &str) -> Vec<u8> {
        let folder = format!("sessions/{run}/checkpoints");
        self.read(&format!("{folder}/{}", self.list(&folder).last().unwrap()))
    }
}
