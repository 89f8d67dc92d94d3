//! A finished topic model of any method, ready to answer.

use anyhow::Result;

use super::judge::{Judge, Truth};
use super::texts;
use super::tree::ranking;
use super::windows::Windows;
use crate::data::topics::Example;
use crate::metrics::Evaluation;
use crate::model::bag::Bag;
use crate::model::{Link, Model, Placement, Stored};
use crate::text::{Progress, Tokenizer};

/// The documents whose n-grams are in memory at once.
const BAG_DOCUMENTS: usize = 512;

enum Reader {
    Network(Box<Model>, Tokenizer, Windows),
    Bag(Box<Bag>),
}

impl Reader {
    /// Gives `each` the texts' logits in order, some texts at a time.
    fn logits(&mut self, texts: &[&str], progress: Progress, mut each: impl FnMut(&mut [f32])) -> Result<()> {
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
    pub judge: Judge,
    reader: Reader,
}

impl Classifier {
    pub fn load(stored: &Stored, placement: Placement) -> Result<Self> {
        if let Some((folder, config)) = stored.bag()? {
            let reader = Reader::Bag(Box::new(Bag::load(folder, &config)?));
            return Ok(Self { judge: Judge::for_bag(config.topics), reader });
        }
        let (model, tokenizer) = stored.load(placement)?;
        let (windows, judge) = Windows::with_judge(&model.config, &tokenizer)?;
        Ok(Self { judge, reader: Reader::Network(Box::new(model), tokenizer, windows) })
    }

    /// Gives `each` every text's ranking of the labels of each level, with their scores.
    pub fn rank(&mut self, texts: &[&str], mut each: impl FnMut(Vec<Vec<(&str, f32)>>)) -> Result<()> {
        let (judge, mut waiting) = (&self.judge, texts.iter());
        let link = if let Reader::Network(model, ..) = &self.reader { model.config.link } else { Link::Softmax };
        let labels = &judge.topics.labels;
        self.reader.logits(texts, &|_, _| Ok(()), |logits| {
            for (logits, text) in logits.chunks_mut(judge.tree.outputs()).zip(&mut waiting) {
                if link == Link::Softmax {
                    let scores = judge.score_paths(text, logits);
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

    /// How many characters of a text are read.
    pub fn reach(&self, text: &str) -> Result<usize> {
        let Reader::Network(_, tokenizer, windows) = &self.reader else { return Ok(text.chars().count()) };
        windows.reach(tokenizer, text)
    }

    /// The scores, and for each document the index of the path that was chosen.
    pub fn evaluate(&mut self, examples: &[Example], progress: Progress) -> Result<(Evaluation, Vec<usize>)> {
        let truth = Truth::new(examples, &self.judge);
        let mut marking = truth.marking(&self.judge);
        self.reader.logits(&texts(examples), progress, |logits| marking.add(logits))?;
        Ok(marking.finish())
    }
}
