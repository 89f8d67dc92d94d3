//! The state and its frames, with no terminal or thread.

mod document;
mod editor;
mod frames;
mod questions;
mod runs;

use crossterm::event::{Event as Input, KeyCode, KeyEvent, KeyModifiers};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;

use super::chore::Chore;
use super::listing::{Listed, Listing};
use super::messages::{Effect, Message};
use super::outside::probes;
use super::paint::theme::{Glyphs, Palette, Theme};
use super::panes::{fill, scores, tokenizer};
use super::reader;
use super::state::State;
use super::trace::Trace;
use super::update::update;
use super::view;
use crate::Entity;
use crate::data::entities::{Sentence, Span};
use crate::lab::{Answer, Review};
use crate::metrics::{self, Evaluation, Scores};
use crate::probe::{self, Inspector, Prober, Subject};
use crate::run::{Answered, Evaluated, Event, Run, RunConfig, Sessions, Start, Status, Step};
use crate::settings::{Overrides, TaskKind};

fn started(step: u64) -> Event {
    Event::Started(Start {
        step,
        steps: 1_000_000,
        steps_per_epoch: 10,
        device: "cpu".into(),
        parameters: Some(1000),
        ranks: Vec::new(),
    })
}

fn stepped(step: u64, loss: f32) -> Event {
    Event::Step(Step {
        step,
        loss: Some(loss),
        learning_rate: Some(1e-4),
        gradient_norm: Some(1.0),
        tokens: Some(100),
        seconds: 0.25,
    })
}

/// A sentence and the entities found in it: ORG is all right, GPE all wrong, and `label` half right.
fn answers(label: &str) -> (Sentence, Vec<Span>) {
    let span = |label: &str, start| Span { label: label.into(), start, end: start + 1 };
    let spans = vec![span("ORG", 0), span("GPE", 1), span(label, 2), span(label, 3)];
    let words = ["ΔΕΗ", "Κρήτη", "4412/2016", label].map(String::from).into();
    (Sentence { words, spans, line: 1, ..Sentence::default() }, vec![span("ORG", 0), span(label, 1), span(label, 2)])
}

fn evaluated(step: u64, label: &str) -> Event {
    let (sentence, found) = answers(label);
    let scores = metrics::entities::score([(&sentence.spans[..], &found[..])]);
    Event::Evaluated(Evaluated { step, best: true, dev: Evaluation::new(2.0, Scores::Entities(scores)) })
}

fn listed(name: &str, status: Status) -> Listed {
    Listed { run: trace(name, []).run, task: TaskKind::Ner, status, step: 300, parent: None, dev: None }
}

/// Every view has something to show, with `label` in it.
fn full(label: &str) -> Bench {
    let (steps, text) =
        ((1..=300).map(|step| stepped(step, 3.0 + (step as f32).sin())), format!("{label} <mask> <mask>"));
    let answered = Answered { step: 300, prompt: text.clone(), masks: vec![vec![(label.into(), 0.5)]] };
    let mut bench =
        Bench::watching(steps.chain([Event::Note(label.into()), evaluated(300, label), Event::Answered(answered)]));
    bench.label = label.into();
    bench.state.fill.prompt.insert(&text).unwrap();
    bench.state.tokenizer.text.insert(&text).unwrap();
    let runs = vec![listed("first", Status::Running), listed(label, Status::Dead)];
    bench.send(Message::Listed(Listing { runs, sweeps: Vec::new(), pinned: vec![text] }));
    bench
}

fn config(task: TaskKind, settings: &str) -> RunConfig {
    RunConfig::new(
        Vec::new(),
        crate::task::Job::resolve(task, &[&Overrides::parse(settings).unwrap()], Default::default()).unwrap(),
    )
}

fn trace(name: &str, events: impl IntoIterator<Item = Event>) -> Trace {
    let config = config(TaskKind::Ner, "model = 'legal'");
    let mut trace = Trace::new(Run { name: name.into(), folder: name.into() }, Some(config));
    [started(0)].into_iter().chain(events).for_each(|event| trace.apply(event));
    trace.is_live = true;
    trace
}

/// Plays the outside: the starter answers for every run, and a run's mistakes are those of [`answers`].
struct Bench {
    state: State,
    size: (u16, u16),
    label: String,
    inspector: Inspector,
    probers: [Prober; 2],
}

impl Bench {
    fn watching(events: impl IntoIterator<Item = Event>) -> Self {
        let (trace, theme) = (trace("first", events), Theme { palette: Palette::Wide, glyphs: Glyphs::Braille });
        let (state, sessions) = (State::new(theme, Some(trace.run.clone()), None), Sessions { folder: "none".into() });
        let (inspector, probers) = (Inspector::new(sessions.clone()), [(); 2].map(|()| Prober::new(sessions.clone())));
        let mut bench = Self { state, size: (120, 35), label: String::new(), inspector, probers };
        bench.send(Message::Loaded(Box::new(trace)));
        bench
    }

    /// Returns the effects that are no questions.
    fn send(&mut self, message: Message) -> Vec<Effect> {
        let mut others = Vec::new();
        for effect in update(&mut self.state, message) {
            let reply = self.answer(&effect);
            others.extend(reply.map_or(vec![effect], |reply| self.send(reply)));
        }
        self.frame();
        others
    }

    fn answer(&mut self, effect: &Effect) -> Option<Message> {
        let starters = |subjects: &[Subject]| vec![Subject::starter(); subjects.len()];
        Some(match effect.clone() {
            Effect::Inspect(tokenizer::Question { subjects, query }) => {
                let reply =
                    probes::inspect(&mut self.inspector, tokenizer::Question { subjects: starters(&subjects), query });
                Message::Inspected(subjects.into_iter().zip(reply.into_iter().map(|(_, it)| it)).collect())
            }
            Effect::Fill(fill::Question::Fill { subjects, prompt, hidden }) => {
                let question = fill::Question::Fill { subjects: starters(&subjects), prompt, hidden };
                let fill::Reply::Filled(reply) = probes::ask(&mut self.probers, question) else { return None };
                Message::Filled(fill::Reply::Filled(
                    subjects.into_iter().zip(reply.into_iter().map(|(_, it)| it)).collect(),
                ))
            }
            Effect::Fill(fill::Question::Label { text, .. }) => {
                let entity = Entity {
                    label: self.label.clone(),
                    text: String::new(),
                    start: 2,
                    end: 17,
                    score: 0.9,
                    reference: None,
                };
                Message::Filled(fill::Reply::Labelled(text, Ok(Answer::Entities(vec![entity]))))
            }
            Effect::Read(question @ reader::Question::Open(_)) => {
                Message::Read(probes::read(&mut self.probers[0], question))
            }
            Effect::Read(ref question @ reader::Question::Tag { ref text, .. }) => {
                let entity = |(byte, word): (usize, &str)| {
                    let start = text[..byte].chars().count();
                    Entity {
                        label: "ORG".into(),
                        text: word.into(),
                        start,
                        end: start + 5,
                        score: 0.9,
                        reference: None,
                    }
                };
                let entities = Answer::Entities(text.match_indices("Βουλή").map(entity).collect());
                Message::Read(reader::Reply::Tagged(question.clone(), Ok(entities)))
            }
            Effect::Review(question) => {
                let ((sentence, found), mut review) = (answers(&self.label), Review::default());
                review.add_sentence(&sentence, &found, "dev.conll".as_ref());
                let verdict = question.rival.as_ref().map(|(rival, _)| format!("first is better than {}", rival.name));
                Message::Reviewed(question, Ok(scores::Reviewed { levels: vec![review], verdict }))
            }
            Effect::Decide(file, decision) => probes::decide(&file, decision),
            Effect::Complete(question) => Message::Completed(question.clone(), probes::complete(&question)),
            _ => return None,
        })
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
