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
        // The theme has already heeded NO_COLOR; crossterm's way of heeding it resets bold and underline too.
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
