//! Named entities: fine-tuning on labelled sentences, and scoring.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::tagging::{self, Shown, Window};
use super::{Draw, Task};
use crate::data::entities::{Document, Span, sentences};
use crate::metrics::{self, Evaluation, Scores};
use crate::model::{Config, Head, Model};
use crate::ops::Batch;
use crate::ops::random::Key;
use crate::settings::Settings;
use crate::text::{Progress, SpecialIds, Tokenizer};

/// `parent` with the head that suits `train`: `O`, then `B-` and `I-` for each entity type.
pub fn configure(parent: Config, train: &[Document], settings: &Settings) -> Config {
    let types: BTreeSet<_> = sentences(train).flat_map(|sentence| &sentence.spans).map(|span| &span.label).collect();
    let tags = types.into_iter().flat_map(|label| [format!("B-{label}"), format!("I-{label}")]);
    let mut config = parent.with_head(Head::Tags(["O".to_owned()].into_iter().chain(tags).collect()));
    let words = sentences(train).flat_map(|sentence| &sentence.words);
    config.nomolab.marks = Some(tagging::common_marks(words.map(String::as_str)));
    (config.nomolab.context, config.nomolab.decoding) = (settings.context, settings.decoding);
    config
}

/// Labelled sentences, as one model sees them.
pub struct Labelled {
    special: SpecialIds,
    shown: Vec<Shown>,
    spans: Vec<Vec<Span>>,
    /// For each shown word the tags of its first token and of the rest, where the model has them.
    targets: Vec<Vec<[Option<u32>; 2]>>,
}

impl Labelled {
    pub fn new(documents: &[Document], config: &Config, tokenizer: &Tokenizer) -> Result<Self> {
        let words = documents
            .iter()
            .map(|document| document.sentences.iter().map(|sentence| sentence.words.as_slice()).collect());
        let shown = tagging::show(tokenizer, config, &words.collect::<Vec<_>>())?;
        let spans: Vec<_> = sentences(documents).map(|sentence| sentence.spans.clone()).collect();
        let tags = tagging::tags(config)?;
        let targets = shown.iter().zip(&spans).map(|(shown, spans)| align_labels(&shown.words, spans, tags)).collect();
        Ok(Self { special: tokenizer.special(), shown, spans, targets })
    }

    /// The scores, and the entities found in each sentence.
    pub fn evaluate(&self, model: &mut Model, progress: Progress) -> Result<(Evaluation, Vec<Vec<Span>>)> {
        let (mut predicted, mut loss, mut words) = (Vec::<Vec<Span>>::new(), 0.0, 0u64);
        tagging::tag(model, self.special, &self.shown, progress, |index, scores, found| {
            let targets = &self.targets[index];
            for (row, [first, _]) in scores.chunks((scores.len() / targets.len().max(1)).max(1)).zip(targets) {
                if let Some(tag) = first {
                    (loss, words) = (loss - f64::from(row[*tag as usize]), words + 1);
                }
            }
            predicted.push(found.into_iter().map(|found| found.span).collect());
        })?;
        let pairs = self.spans.iter().zip(&predicted).map(|(gold, found)| (gold.as_slice(), found.as_slice()));
        let scores = Scores::Entities(metrics::entities::score(pairs));
        Ok((Evaluation { loss: loss / words.max(1) as f64, scores }, predicted))
    }
}

/// The thesis's alignment: a word labelled `B-X` becomes `B-X I-X I-X`, and `I-X` and `O` repeat.
fn align_labels(shown: &[usize], spans: &[Span], tags: &[String]) -> Vec<[Option<u32>; 2]> {
    let id = |tag: &str| tags.iter().position(|known| known == tag).map(|id| id as u32);
    let mut targets = vec![[id("O"); 2]; shown.len()];
    for span in spans {
        let [begin, inside] = ["B", "I"].map(|prefix| id(&format!("{prefix}-{}", span.label)));
        let [start, end] = [span.start, span.end].map(|edge| shown.partition_point(|&word| word < edge));
        for (word, target) in targets[start..end].iter_mut().enumerate() {
            *target = [if word == 0 { begin } else { inside }, inside];
        }
    }
    targets
}

pub struct FineTuning {
    train: Labelled,
    /// The examples: a sentence each, or a window of a long one.
    windows: Vec<(usize, Window)>,
    dev: Labelled,
    classes: usize,
    token_dropout: f64,
}

impl FineTuning {
    pub fn new(
        train: &[Document],
        dev: &[Document],
        (config, tokenizer): (&Config, &Tokenizer),
        settings: &Settings,
    ) -> Result<Self> {
        let (train, dev) = (Labelled::new(train, config, tokenizer)?, Labelled::new(dev, config, tokenizer)?);
        let windows_of =
            |(index, shown): (usize, &Shown)| shown.windows().into_iter().map(move |window| (index, window));
        let windows: Vec<_> = train.shown.iter().enumerate().flat_map(windows_of).collect();
        ensure!(!windows.is_empty(), "the training data has no words");
        let (classes, token_dropout) = (tagging::tags(config)?.len(), settings.token_dropout.unwrap_or(0.0));
        Ok(Self { train, windows, dev, classes, token_dropout })
    }
}

impl Task for FineTuning {
    fn examples(&self) -> usize {
        self.windows.len()
    }

    fn classes(&self) -> usize {
        self.classes
    }

    fn push(&self, example: usize, draw: Draw, batch: &mut Batch) {
        let (sentence, window) = &self.windows[example];
        let (shown, targets) = (&self.train.shown[*sentence], &self.train.targets[*sentence]);
        let reads = window.words.clone().flat_map(|word| {
            let tokens = shown.alignment.tokens_of(word).enumerate();
            tokens.filter_map(move |(piece, token)| Some((token, targets[word][piece.min(1)]?)))
        });
        shown.push(window, (self.train.special, draw, self.token_dropout), reads, batch);
    }

    fn evaluate(&self, model: &mut Model, progress: Progress) -> Result<Evaluation> {
        Ok(self.dev.evaluate(model, progress)?.0)
    }

    fn fingerprint(&self) -> u64 {
        let sentences = [&self.train, &self.dev].into_iter().flat_map(|set| set.shown.iter().zip(&set.targets));
        Key::of(sentences.flat_map(|(shown, targets)| {
            shown.alignment.ids().iter().copied().chain(targets.iter().map(|[first, _]| first.unwrap_or(u32::MAX)))
        }))
        .bits()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_follow_the_thesis_and_survive_hidden_marks() {
        let tags = ["O", "B-ORG", "I-ORG"].map(String::from);
        let span = |label: &str, start, end| Span { label: label.into(), start, end };
        // Word 1, which opens the entity, is a mark that is not shown; GPE is unknown to the model.
        let targets = align_labels(&[0, 2, 3, 4], &[span("ORG", 1, 4), span("GPE", 4, 5)], &tags);
        assert_eq!(targets, [[Some(0), Some(0)], [Some(1), Some(2)], [Some(2), Some(2)], [None, None]]);
    }
}
