//! The threads that answer questions. Each answers the newest one that waits, and drops the rest.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::Sender;

use anyhow::{Result, bail};

use super::{Post, attempt, paths, serve};
use crate::Lab;
use crate::data::corrections::{self, Decision};
use crate::data::documents;
use crate::data::topics::Columns;
use crate::lab::ReviewRequest;
use crate::probe::{Inspected, Inspector, Prober, TermList};
use crate::settings::Encoding;
use crate::tui::dialogs::completion;
use crate::tui::messages::Message;
use crate::tui::panes::tokenizer::{Finding, Query};
use crate::tui::panes::{fill, scores, tokenizer};
use crate::tui::{editor, reader};

const CANDIDATES: usize = 5;

pub struct Probes {
    pub tokenizer: Lane<tokenizer::Question>,
    pub model: Lane<fill::Question>,
    pub document: Lane<reader::Question>,
    pub review: Lane<scores::Question>,
    pub suspects: Lane<ReviewRequest>,
    pub completion: Lane<completion::Question>,
}

pub struct Lane<Question> {
    queue: Sender<(Question, u64)>,
    asked: Arc<AtomicU64>,
}

impl<Question: Send + 'static> Lane<Question> {
    /// `answer` is also given a check that fails once a newer question has come. Its answer is then dropped, since the
    /// newer question may be an equal one, and would take the failure for its own.
    fn start(
        name: &str,
        post: &Post,
        mut answer: impl FnMut(Question, &(dyn Fn() -> Result<()> + Sync)) -> Message + Send + 'static,
    ) -> Result<Self> {
        let (post, asked) = (post.clone(), Arc::new(AtomicU64::new(0)));
        let newest = asked.clone();
        let (queue, _) = serve(name, move |questions| {
            while let Ok(oldest) = questions.recv() {
                let (question, number) = questions.try_iter().last().unwrap_or(oldest);
                let is_abandoned = AtomicBool::new(false);
                let message = answer(question, &|| {
                    if newest.load(Ordering::Relaxed) != number {
                        is_abandoned.store(true, Ordering::Relaxed);
                        bail!("a newer question has come");
                    }
                    Ok(())
                });
                if !is_abandoned.into_inner() {
                    post.send(message);
                }
            }
        })?;
        Ok(Self { queue, asked })
    }

    pub fn send(&self, question: Question) {
        // The queue closes only when the workbench does.
        self.queue.send((question, self.asked.fetch_add(1, Ordering::Relaxed) + 1)).ok();
    }
}

impl Probes {
    pub(super) fn start(lab: &Lab, post: &Post) -> Result<Self> {
        let sessions = &lab.sessions;
        let mut inspector = Inspector::new(sessions.clone());
        let mut probers = [(); 2].map(|()| Prober::new(sessions.clone()));
        let mut tagger = Prober::new(sessions.clone());
        let [(lab, progress), (searching, stages)] = [(); 2].map(|()| (lab.clone(), post.clone()));
        Ok(Self {
            tokenizer: Lane::start("tokenizer", post, move |question, _| {
                Message::Inspected(inspect(&mut inspector, question))
            })?,
            model: Lane::start("model", post, move |question, _| Message::Filled(ask(&mut probers, question)))?,
            document: Lane::start("document", post, move |question, _| Message::Read(read(&mut tagger, question)))?,
            review: Lane::start("review", post, move |question: scores::Question, check_newest| {
                let report = |done: u64, total: u64| {
                    check_newest()?;
                    progress.send(Message::Reviewing(done as f64 / total as f64));
                    Ok(())
                };
                let reviewed = attempt(|| {
                    let (run, rival) = (&question.run, question.rival.as_ref().map(|(run, _)| run));
                    let levels = lab.mistakes(run, rival, &report)?;
                    let verdict = rival.map(|rival| lab.verdict(run, rival, &report)).transpose()?;
                    Ok(scores::Reviewed { levels, verdict })
                });
                Message::Reviewed(question, reviewed)
            })?,
            suspects: Lane::start("suspects", post, move |request: ReviewRequest, check_newest| {
                let report = |done: u64, total: u64| {
                    check_newest()?;
                    stages.send(Message::Edited(editor::Reply::Progress(done as f64 / total as f64)));
                    Ok(())
                };
                let note = |note: &str| stages.send(Message::Edited(editor::Reply::Note(note.into())));
                let found = attempt(|| searching.suspects(&request, &note, &report));
                Message::Edited(editor::Reply::Found(request, found))
            })?,
            completion: Lane::start("completion", post, |question: completion::Question, _| {
                let suggestions = complete(&question);
                Message::Completed(question, suggestions)
            })?,
        })
    }
}

pub fn decide(file: &Path, decision: Decision) -> Message {
    Message::Edited(editor::Reply::Saved(attempt(|| corrections::append(file, &decision).map(|()| decision))))
}

pub fn complete(question: &completion::Question) -> Vec<String> {
    let named = question.names.iter().filter(|name| name.starts_with(&question.typed)).cloned();
    named.chain(if question.takes_paths { paths::completions(&question.typed) } else { Vec::new() }).collect()
}

pub fn inspect(inspector: &mut Inspector, question: tokenizer::Question) -> tokenizer::Reply {
    inspector.keep_only(&question.subjects);
    // Only a tokenizer that does not load is a failure.
    let mut finding = |subject| {
        attempt(|| {
            Ok(find(inspector.of(subject)?, &question.query).unwrap_or_else(|it| Finding::Remark(format!("{it:#}"))))
        })
    };
    question.subjects.iter().map(|subject| (subject.clone(), finding(subject))).collect()
}

fn find(inspected: &Inspected, query: &Query) -> Result<Finding> {
    Ok(match query {
        Query::Pieces(text) => Finding::Pieces(inspected.inspect(text)?),
        Query::Stages(text) => Finding::Stages(inspected.stages(text)?),
        Query::Merges(word) => Finding::Merges(inspected.merges(word)?),
        Query::Vocabulary(query) => Finding::Vocabulary(inspected.search(query)?),
        Query::Terms(file) => {
            Finding::Terms(TermList::read(file.as_deref().map(Path::new))?.cut(&inspected.tokenizer)?)
        }
    })
}

pub fn ask(probers: &mut [Prober; 2], question: fill::Question) -> fill::Reply {
    match question {
        fill::Question::Fill { subjects, prompt, hidden } => {
            let fill = |(subject, prober): (_, &mut Prober)| {
                let filled = attempt(|| prober.about(&subject).fill(&prompt, hidden.as_ref(), CANDIDATES));
                (subject, filled)
            };
            fill::Reply::Filled(subjects.into_iter().zip(probers).map(fill).collect())
        }
        fill::Question::Label { subject, text, .. } => {
            let labels = attempt(|| probers[0].about(&subject).answer(&text, CANDIDATES));
            fill::Reply::Labelled(text, labels)
        }
    }
}

pub fn read(tagger: &mut Prober, question: reader::Question) -> reader::Reply {
    match &question {
        reader::Question::Open(file) => reader::Reply::Opened(attempt(|| {
            let raw = documents::prose(Path::new(file), &Columns::default(), Encoding::Utf8)?;
            Ok(Box::new(reader::Document::new(raw)))
        })),
        reader::Question::Tag { subject, text, .. } => {
            let entities = attempt(|| tagger.about(subject).answer(text, 0));
            reader::Reply::Tagged(question, entities)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_abandoned_question_gets_no_answer() {
        let (post, mut inbox) = tokio::sync::mpsc::unbounded_channel();
        let (begin, begun) = std::sync::mpsc::channel();
        let lane = Lane::start("lane", &Post(post), move |question: &'static str, check_newest| {
            begin.send(()).ok();
            while question == "endless" && check_newest().is_ok() {
                std::thread::yield_now();
            }
            Message::Notice(question.into())
        })
        .unwrap();
        lane.send("endless");
        begun.recv().unwrap();
        lane.send("newer");
        assert!(matches!(inbox.blocking_recv(), Some(Message::Notice(answer)) if answer == "newer"));
    }
}
