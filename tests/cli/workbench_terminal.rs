//! A pseudo-terminal with nomolab in it.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::lab::{PATIENCE, wait_until};

struct Received {
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

pub struct Terminal {
    master: Box<dyn MasterPty>,
    keyboard: Box<dyn Write + Send>,
    process: Box<dyn Child + Send + Sync>,
    received: Arc<Mutex<Received>>,
    modes_before: String,
}

fn parser() -> vt100::Parser {
    vt100::Parser::new(35.try_into().unwrap(), 120.try_into().unwrap(), 0)
}

fn launch(command: &Command) -> (Box<dyn MasterPty>, Box<dyn Child + Send + Sync>, String) {
    let pair = native_pty_system().openpty(PtySize { rows: 35, cols: 120, ..PtySize::default() }).unwrap();
    let modes = format!("{:?}", pair.master.get_termios());
    let mut builder = CommandBuilder::new(command.get_program());
    builder.args(command.get_args());
    builder.cwd(command.get_current_dir().unwrap());
    builder.env("TERM", "xterm-256color");
    builder.env_remove("NO_COLOR");
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => builder.env(name, value),
            None => builder.env_remove(name),
        }
    }
    (pair.master, pair.slave.spawn_command(builder).unwrap(), modes)
}

/// Closes the terminal, as a dropped connection does, once `words` have been on it and the run `is_ready`. Waits for
/// the process to go.
pub fn hang_up_at(command: &Command, words: &str, is_ready: impl FnMut() -> bool) {
    let (master, mut process, _) = launch(command);
    let (mut reader, mut parser, mut chunk) = (master.try_clone_reader().unwrap(), parser(), [0; 4096]);
    while !parser.screen().contents().contains(words) {
        let count = reader.read(&mut chunk).unwrap();
        assert!(count > 0, "{}", parser.screen().contents());
        parser.process(&chunk[..count]);
    }
    wait_until("the run is ready", is_ready);
    drop((reader, master));
    wait_until("it has exited", || process.try_wait().unwrap().is_some());
    assert_eq!(process.wait().unwrap().exit_code(), 3);
}

impl Terminal {
    pub fn open(command: &Command) -> Self {
        let (master, process, modes_before) = launch(command);
        let received = Arc::new(Mutex::new(Received { parser: parser(), bytes: Vec::new() }));
        let (mut reader, shared, mut chunk) = (master.try_clone_reader().unwrap(), received.clone(), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(count @ 1..) = reader.read(&mut chunk) {
                let mut received = shared.lock().unwrap();
                received.parser.process(&chunk[..count]);
                received.bytes.extend(&chunk[..count]);
            }
        });
        Self { keyboard: master.take_writer().unwrap(), master, process, received, modes_before }
    }

    pub fn screen(&self) -> vt100::Screen {
        self.received.lock().unwrap().parser.screen().clone()
    }

    /// All that was written, escape sequences too.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.received.lock().unwrap().bytes).into_owned()
    }

    #[track_caller]
    pub fn shows(&mut self, words: &str) -> &mut Self {
        let started = Instant::now();
        while !self.screen().contents().contains(words) {
            assert!(started.elapsed() < PATIENCE, "no {words:?} in\n{}", self.screen().contents());
            std::thread::sleep(Duration::from_millis(10));
        }
        self
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.received.lock().unwrap().parser.screen_mut().set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.master.resize(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        self
    }

    pub fn signal(&mut self, name: &str) -> &mut Self {
        let command = format!("kill -{name} {}", self.process.process_id().unwrap());
        assert!(Command::new("sh").args(["-c", &command]).status().unwrap().success());
        self
    }

    /// Checks that the process says `words`, exits with `status`, and leaves the terminal as it found it.
    #[track_caller]
    pub fn exits(&mut self, status: u32, words: &str) {
        let screen = self.shows(words).screen();
        assert_eq!(self.process.wait().unwrap().exit_code(), status, "{}", screen.contents());
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(format!("{:?}", self.master.get_termios()), self.modes_before);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.process.try_wait().is_ok_and(|status| status.is_none()) {
            self.process.kill().ok();
        }
    }
}
