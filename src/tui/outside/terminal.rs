//! Taking over the terminal, and giving it back whatever happens.

use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{panic, thread};

use anyhow::{Context, Result};
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::Print;
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

use super::Post;
use crate::tui::messages::Message;
use crate::tui::state::State;
use crate::tui::view;

/// Clicks, drags and the wheel. crossterm's own command also asks for every movement, which floods a slow link.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Screen {
    /// Its own `drop` prints, and so panics, if the terminal has gone.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
}

fn restore() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        // Nothing more can be done for a terminal that refuses this.
        execute!(io::stdout(), Print(MOUSE_OFF), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show).ok();
        terminal::disable_raw_mode().ok();
    }
}

/// A panic of the drawing thread is printed on the ordinary screen. Other threads report theirs in the workbench.
fn restore_on_panic() {
    let (drawing, print) = (thread::current().id(), panic::take_hook());
    panic::set_hook(Box::new(move |panic| {
        if thread::current().id() == drawing {
            restore();
        }
        if !IS_TAKEN.load(Ordering::SeqCst) {
            print(panic);
        }
    }));
}

impl Screen {
    /// Also starts sending what the user does to `post`.
    pub fn open(post: Post) -> Result<Self> {
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let screen = Self { terminal: ManuallyDrop::new(Terminal::new(backend)?) };
        restore_on_panic();
        // The theme has already applied NO_COLOR; crossterm's way of applying it resets bold and underline too.
        crossterm::style::force_color_output(true);
        terminal::enable_raw_mode().context("cannot take over the terminal")?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        execute!(io::stdout(), EnterAlternateScreen, Clear(ClearType::All), EnableBracketedPaste, Print(MOUSE_ON))?;
        // Reading never returns once the terminal has gone, so it has a thread that nobody waits for.
        thread::Builder::new().name("input".into()).spawn(move || {
            while let Ok(event) = event::read() {
                post.send(Message::Terminal(event));
            }
        })?;
        Ok(screen)
    }

    /// No signal tells of a hang-up where the terminal is not the process's own.
    pub fn is_gone() -> bool {
        !io::stdin().is_terminal()
    }

    pub fn draw(&mut self, state: &mut State) -> Result<()> {
        self.terminal.draw(|frame| {
            state.drawn = view::draw(state, frame.buffer_mut());
            state.drawn.cursor.inspect(|&cursor| frame.set_cursor_position(cursor));
        })?;
        Ok(())
    }

    /// Asks the terminal, at whichever end of a connection it is, to put the text on its clipboard.
    pub fn copy(&mut self, text: &str) {
        // If it has gone, the next frame finds that out.
        execute!(self.terminal.backend_mut(), CopyToClipboard::to_clipboard_from(text)).ok();
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::*;

    /// Set for the copy of the test that runs in the pseudo-terminal.
    const IS_INSIDE: &str = "NOMOLAB_TEST_IN_TERMINAL";

    #[test]
    fn a_panic_gives_the_terminal_back_and_is_printed_on_it() {
        if std::env::var_os(IS_INSIDE).is_some() {
            let mut screen = Screen::open(Post(tokio::sync::mpsc::unbounded_channel().0)).unwrap();
            screen.terminal.draw(|frame| frame.render_widget("workbench", frame.area())).unwrap();
            thread::spawn(|| panic!("a job's fault")).join().unwrap_err();
            panic!("the drawing thread's fault");
        }
        let terminal = native_pty_system().openpty(PtySize { rows: 50, cols: 120, ..PtySize::default() }).unwrap();
        let modes = format!("{:?}", terminal.master.get_termios());
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "a_panic_gives_the_terminal_back"]);
        command.env(IS_INSIDE, "1");
        command.env("RUST_BACKTRACE", "0");
        let mut process = terminal.slave.spawn_command(command).unwrap();
        drop(terminal.slave);
        let mut output = String::new();
        terminal.master.try_clone_reader().unwrap().read_to_string(&mut output).unwrap();
        assert_eq!(process.wait().unwrap().exit_code(), 101, "{output}");
        assert!(output.contains(MOUSE_ON) && output.contains("workbench") && !output.contains("a job's"), "{output}");

        let mut parser = vt100::Parser::new(50.try_into().unwrap(), 120.try_into().unwrap(), 0);
        parser.process(output.as_bytes());
        let screen = parser.screen();
        assert!(screen.contents().contains("the drawing thread's fault"), "{}", screen.contents());
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(format!("{:?}", terminal.master.get_termios()), modes);
    }
}
