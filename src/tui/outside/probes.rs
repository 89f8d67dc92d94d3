//! The threads that ask tokenizers and models. Each answers the newest question that waits, and drops the rest.

use std::sync::mpsc::Sender;

use anyhow::Result;

use super::{Post, attempt, serve};
use crate::probe::Prober;
use crate::run::Sessions;
use crate::tui::messages::{Message, Outcome};
use crate::tui::panes::{fill, tokenizer};

pub struct Probes {
    pub tokenizer: Sender<tokenizer::Question>,
    pub model: Sender<fill::Question>,
}

fn answering<Question: Send + 'static, Reply: 'static>(
    name: &str,
    (sessions, post): (&Sessions, &Post),
    answer: fn(&mut Prober, Question) -> Result<Reply>,
    wrap: fn(Outcome<Reply>) -> Message,
) -> Result<Sender<Question>> {
    let (sessions, post) = (sessions.clone(), post.clone());
    let started = serve(name, move |questions| {
        let mut prober = Prober::new(sessions, None);
        while let Ok(oldest) = questions.recv() {
            let newest = questions.try_iter().last().unwrap_or(oldest);
            post.send(wrap(attempt(|| answer(&mut prober, newest))));
        }
    });
    Ok(started?.0)
}

impl Probes {
    pub fn start(sessions: &Sessions, post: &Post) -> Result<Self> {
        let inspect = |prober: &mut Prober, asked: tokenizer::Question| prober.about(asked.run).inspect(&asked.text);
        let fill = |prober: &mut Prober, asked: fill::Question| prober.about(asked.run).fill(&asked.prompt, 5);
        Ok(Self {
            tokenizer: answering("tokenizer", (sessions, post), inspect, Message::Inspected)?,
            model: answering("model", (sessions, post), fill, Message::Filled)?,
        })
    }
}
