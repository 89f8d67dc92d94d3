//! A trained topic classifier of any method.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::data;
use super::explanation::{Evidence, explain};
use super::scorer::{Gold, PathScorer};
use super::training_texts::texts;
use super::tree::ranking;
use super::windows::Windows;
use crate::data::corrections;
use crate::data::topics::{Example, blank_page_headers, count_page_headers};
use crate::greek::articles::without_notice;
use crate::greek::hyphens::Mended;
use crate::metrics::topics::in_order;
use crate::metrics::{Evaluation, Scores};
use crate::model::bag::Bag;
use crate::model::{Link, Model, Placement, Stored};
use crate::task::{Answer, Predictor, Scoring};
use crate::text::{Progress, Tokenizer};

/// The documents whose n-grams are in memory at once.
const BAG_DOCUMENTS: usize = 512;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Topic {
    pub label: String,
    /// Its probability.
    pub score: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Classification {
    /// Each level's name and its likeliest labels, best first. The first labels make a path that exists.
    /// A blank text has none.
    #[serde(with = "in_order")]
    pub levels: Vec<(String, Vec<Topic>)>,
    /// The characters of the text, and how many of them the model read, from the start.
    pub characters: usize,
    pub characters_read: usize,
    /// The words that speak for the first labels, if that was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Vec<Evidence>>,
}

impl Classification {
    /// Says how much was read, if not all.
    pub fn caveat(&self) -> Option<String> {
        let (read, all) = (self.characters_read, self.characters);
        (read < all).then(|| format!("read the first {read} of {all} characters ({}%)", 100 * read / all))
    }
}

pub(super) enum Reader {
    Network(Box<Model>, Tokenizer, Windows),
    Bag(Box<Bag>),
}

impl Reader {
    /// Gives `each` the texts' logits in order, some texts at a time.
    pub(super) fn logits(
        &mut self,
        texts: &[&str],
        progress: Progress,
        mut each: impl FnMut(&mut [f32]),
    ) -> Result<()> {
        match self {
            Self::Network(model, tokenizer, windows) => {
                windows.logits(model, &windows.tokens(tokenizer, texts)?, progress, each)
            }
            Self::Bag(bag) => texts.chunks(BAG_DOCUMENTS).zip(1..).try_for_each(|(some, done)| {
                each(&mut bag.rule().logits(&bag.ngrams.vectors(some)));
                progress(done, texts.len().div_ceil(BAG_DOCUMENTS) as u64)
            }),
        }
    }
}

pub struct Classifier {
    pub(super) scorer: PathScorer,
    pub(super) reader: Reader,
}

impl Classifier {
    pub(crate) fn load(stored: &Stored, placement: Placement) -> Result<Self> {
        if let Some((folder, config)) = stored.bag()? {
            let reader = Reader::Bag(Box::new(Bag::load(folder, &config)?));
            return Ok(Self { scorer: PathScorer::for_bag(config.topics), reader });
        }
        let (model, tokenizer) = stored.load(placement)?;
        let (windows, scorer) = Windows::with_scorer(&model.config, &tokenizer)?;
        Ok(Self { scorer, reader: Reader::Network(Box::new(model), tokenizer, windows) })
    }

    /// Gives `each` every text's ranking of the labels of each level, with their scores.
    fn rank(&mut self, texts: &[&str], progress: Progress, mut each: impl FnMut(Vec<Vec<(&str, f32)>>)) -> Result<()> {
        let (scorer, mut waiting) = (&self.scorer, texts.iter());
        let link = if let Reader::Network(model, ..) = &self.reader { model.config.link } else { Link::Softmax };
        let labels = &scorer.topics.labels;
        self.reader.logits(texts, progress, |logits| {
            for (logits, text) in logits.chunks_mut(scorer.tree.outputs()).zip(&mut waiting) {
                if link == Link::Softmax {
                    let scores = scorer.score_paths(text, logits);
                    each((0..labels.levels().len()).map(|level| ranking(labels, level, &scores)).collect());
                    continue;
                }
                let score = |&logit: &f32| if link == Link::Sigmoid { 1.0 / (1.0 + (-logit).exp()) } else { logit };
                let mut ranked = Vec::from_iter(labels.names(0).into_iter().zip(logits.iter().map(score)));
                ranked.sort_by(|one, other| other.1.total_cmp(&one.1));
                each(vec![ranked]);
            }
        })
    }

    /// The `top` likeliest labels of each text, at each level, and if it `explains`, the words that speak for them.
    pub fn classify(
        &mut self,
        given: &[&str],
        top: usize,
        explains: bool,
        progress: Progress,
    ) -> Result<Vec<Classification>> {
        let (names, mut answers) = (self.scorer.topics.labels.levels().to_vec(), Vec::new());
        let mended = Vec::from_iter(given.iter().map(|text| Mended::new(without_notice(text))));
        let texts = Vec::from_iter(mended.iter().map(|mended| &*mended.text));
        let reaches = texts.iter().map(|text| self.reach(text)).collect::<Result<Vec<_>>>()?;
        self.rank(&texts, progress, |rankings| {
            let (text, read) = (given[answers.len()], mended[answers.len()].given(0..reaches[answers.len()]));
            let top = if text.trim().is_empty() { 0 } else { top };
            let best = |ranking: Vec<(&str, f32)>| {
                ranking.into_iter().take(top).map(|(label, score)| Topic { label: label.into(), score }).collect()
            };
            let levels = names.iter().cloned().zip(rankings.into_iter().map(best)).collect();
            let [characters, characters_read] = [text, &text[read]].map(|text| text.chars().count());
            answers.push(Classification { levels, characters, characters_read, explanation: None });
        })?;
        for ((text, reach), answer) in texts.iter().zip(reaches).zip(&mut answers).filter(|_| explains) {
            self.explain(&text[..reach], answer, progress)?;
        }
        Ok(answers)
    }

    /// Adds to an `answer` the words of what was `read` that speak for it, at all levels together.
    fn explain(&mut self, read: &str, answer: &mut Classification, progress: Progress) -> Result<()> {
        let chosen = Vec::from_iter(answer.levels.iter().filter_map(|(_, topics)| Some(&*topics.first()?.label)));
        let log_odds = |(ranking, chosen): (Vec<(&str, f32)>, &&str)| {
            let share =
                |is_chosen| ranking.iter().filter(|it| (it.0 == *chosen) == is_chosen).map(|it| it.1).sum::<f32>();
            share(true).max(f32::MIN_POSITIVE).ln() - share(false).max(f32::MIN_POSITIVE).ln()
        };
        answer.explanation = Some(explain(read, |texts| {
            let mut odds = Vec::new();
            self.rank(texts, progress, |rankings| {
                odds.push(rankings.into_iter().zip(&chosen).map(log_odds).sum::<f32>() / chosen.len().max(1) as f32)
            })?;
            Ok(odds)
        })?);
        Ok(())
    }

    /// How many bytes of a text are read.
    fn reach(&self, text: &str) -> Result<usize> {
        let Reader::Network(_, tokenizer, windows) = &self.reader else { return Ok(text.len()) };
        Ok(text.char_indices().nth(windows.reach(tokenizer, text)?).map_or(text.len(), |(end, _)| end))
    }

    /// The scores, and for each document the index of the path that was chosen.
    fn evaluate(&mut self, examples: &[Example], progress: Progress) -> Result<(Evaluation, Vec<usize>)> {
        let gold = Gold::new(examples, &self.scorer);
        gold.evaluate(&self.scorer, |each| self.reader.logits(&texts(examples), progress, each))
    }
}

impl Predictor for Classifier {
    fn score(&mut self, scoring: &Scoring) -> Result<Evaluation> {
        let topics = self.scorer.topics.clone();
        let read = |path: &_| {
            let mut data = data::read_as_named(path, &topics, scoring.encoding)?;
            corrections::apply(scoring.corrections, &mut data, topics.labels.levels());
            Ok(data)
        };
        scoring.of(read, |mut examples| {
            for (level, name) in topics.labels.levels().iter().enumerate() {
                let (known, given) = (topics.labels.names(level), examples.iter().map(|it| it.path[level].as_str()));
                let unknown = given.filter(|label| known.binary_search(label).is_err());
                scoring.note_unknown(&format!("labels of {name}"), unknown);
            }
            let (mut evaluation, chosen) = self.evaluate(&examples, scoring.progress)?;
            scoring.write_predictions(|file| {
                examples.iter().zip(chosen).try_for_each(|(example, path)| {
                    let (document, predicted) = (example.origin.to_string(), &topics.labels.paths()[path]);
                    writeln!(file, "{}", json!({ "document": document, "gold": example.path, "predicted": predicted }))
                })
            })?;
            if examples.iter().any(|example| count_page_headers(&example.text) > 0) {
                examples.iter_mut().for_each(|example| example.text = blank_page_headers(&example.text).into_owned());
                let blanked = self.evaluate(&examples, scoring.progress)?.0.scores;
                if let (Scores::Topics(scores), Scores::Topics(blanked)) = (&mut evaluation.scores, blanked) {
                    scores.without_page_headers = Some(Box::new(blanked));
                }
            }
            Ok(evaluation)
        })
    }

    fn answer(&mut self, text: &str, top: usize) -> Result<Answer> {
        Ok(Answer::Topics(self.classify(&[text], top, false, &|_, _| Ok(()))?.remove(0)))
    }
}
