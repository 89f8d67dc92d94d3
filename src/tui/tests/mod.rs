//! The state and its frames, with no terminal, disk or thread.

mod frames;

use crossterm::event::{Event as Input, KeyCode, KeyEvent, KeyModifiers};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;

use super::messages::{Effect, Message};
use super::paint::theme::{Glyphs, Palette, Theme};
use super::state::State;
use super::trace::Trace;
use super::update::update;
use super::view;
use crate::data::entities::Span;
use crate::metrics::{self, Evaluation, Scores};
use crate::run::{Evaluated, Event, Run, RunConfig, Start, Step};
use crate::settings::{Settings, Size, TaskKind};

fn started(step: u64) -> Event {
    Event::Started(Start { step, steps: 1_000_000, steps_per_epoch: 10, device: "cpu".into(), parameters: 1000 })
}

fn stepped(step: u64, loss: f32) -> Event {
    Event::Step(Step { step, loss: Some(loss), learning_rate: 1e-4, gradient_norm: 1.0, tokens: 100, seconds: 0.25 })
}

/// ORG is all right, GPE all wrong, and `label` half right.
fn evaluated(step: u64, label: &str) -> Event {
    let span = |label: &str, start| Span { label: label.into(), start, end: start + 1 };
    let gold = [span("ORG", 0), span("GPE", 1), span(label, 2), span(label, 3)];
    let scores = metrics::entities::score([(&gold[..], &[span("ORG", 0), span(label, 2)][..])]);
    Event::Evaluated(Evaluated { step, best: true, dev: Evaluation { loss: 2.0, scores: Scores::Entities(scores) } })
}

fn trace(name: &str, events: impl IntoIterator<Item = Event>) -> Trace {
    let settings = Settings::resolve(TaskKind::Ner, Size::Tiny, &[]).unwrap();
    let config = RunConfig::new(TaskKind::Ner, Vec::new(), settings);
    let mut trace = Trace::new(Run { name: name.into(), folder: name.into() }, Some(config));
    [started(0)].into_iter().chain(events).for_each(|event| trace.apply(event));
    trace.is_live = true;
    trace
}

struct Bench {
    state: State,
    size: (u16, u16),
}

impl Bench {
    fn watching(events: impl IntoIterator<Item = Event>) -> Self {
        let (trace, theme) = (trace("first", events), Theme { palette: Palette::Wide, glyphs: Glyphs::Braille });
        let mut bench = Self { state: State::new(theme, Some(trace.run.clone()), None), size: (120, 35) };
        bench.send(Message::Loaded(Box::new(trace)));
        bench
    }

    fn send(&mut self, message: Message) -> Vec<Effect> {
        let effects = update(&mut self.state, message);
        self.frame();
        effects
    }

    fn key(&mut self, code: KeyCode, modifiers: KeyModifiers) -> Vec<Effect> {
        self.send(Message::Terminal(Input::Key(KeyEvent::new(code, modifiers))))
    }

    /// `^` holds Control for the next key.
    fn press(&mut self, keys: &str) -> Vec<Effect> {
        let (mut effects, mut held) = (Vec::new(), KeyModifiers::NONE);
        for key in keys.chars() {
            let code = match key {
                '^' => {
                    held = KeyModifiers::CONTROL;
                    continue;
                }
                '←' => KeyCode::Left,
                '→' => KeyCode::Right,
                '↑' => KeyCode::Up,
                '↓' => KeyCode::Down,
                '⎋' => KeyCode::Esc,
                '\n' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                letter => KeyCode::Char(letter),
            };
            effects.extend(self.key(code, std::mem::replace(&mut held, KeyModifiers::NONE)));
        }
        effects
    }

    fn frame(&mut self) -> Buffer {
        let mut terminal = Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        terminal.draw(|frame| self.state.drawn = view::draw(&self.state, frame.buffer_mut())).unwrap();
        terminal.backend().buffer().clone()
    }

    fn text(&mut self) -> String {
        view::rows(&self.frame()).join("\n")
    }

    #[track_caller]
    fn shows(&mut self, words: &str) {
        let text = self.text();
        assert!(text.contains(words), "no {words:?} in\n{text}");
    }
}
