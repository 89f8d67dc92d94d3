//! Named entities: fine-tuning on labelled sentences, and scoring.

use anyhow::{Result, ensure};

use super::EntityTagging;
use super::punctuation::Punctuation;
use super::tagging::{self, Tokenized, Window};
use crate::data::dataset::Id;
use crate::data::entities::{Document, Span, sentences};
use crate::data::labelling::Labelling;
use crate::greek::letters::capitals;
use crate::metrics::answers::{Answered, Answers};
use crate::metrics::{self, Evaluation, Scores};
use crate::model::{Config, Model};
use crate::ops::Batch;
use crate::ops::random::Key;
use crate::task::suspects::Belief;
use crate::text::{Progress, SpecialIds, Tokenizer};
use crate::train::{Draw, Objective};

/// Labelled sentences, as one model sees them.
pub struct Labelled {
    special: SpecialIds,
    tokenized: Vec<Tokenized>,
    spans: Vec<Vec<Span>>,
    /// Each sentence's id and its document's place.
    places: Vec<(Id, usize)>,
    corrected: u64,
    /// For each shown word the tags of its first token and of the rest, where the model has them.
    targets: Vec<Vec<[Option<u32>; 2]>>,
}

impl Labelled {
    pub fn new(documents: &[Document], config: &Config, tokenizer: &Tokenizer) -> Result<Self> {
        let words = documents
            .iter()
            .map(|document| document.sentences.iter().map(|sentence| sentence.words.as_slice()).collect());
        let tokenized = tagging::tokenize(tokenizer, config, &words.collect::<Vec<_>>())?;
        let spans: Vec<_> = sentences(documents).map(|sentence| sentence.spans.clone()).collect();
        let tags = tagging::tags(config)?;
        let targets = tokenized.iter().zip(&spans).map(|(it, spans)| align_labels(&it.words, spans, tags)).collect();
        let places =
            documents.iter().zip(0..).flat_map(|(own, place)| own.sentences.iter().map(move |it| (it.id(), place)));
        let corrected = sentences(documents).filter(|sentence| sentence.is_corrected).count() as u64;
        Ok(Self { special: tokenizer.special(), tokenized, spans, places: places.collect(), corrected, targets })
    }

    /// The scores, and the entities found in each sentence.
    pub fn evaluate(&self, model: &mut Model, progress: Progress) -> Result<(Evaluation, Vec<Vec<Span>>)> {
        // Data that lacks an inherited type altogether says nothing of it.
        let mut unscored = model.config.nomolab.inherited_types.clone();
        unscored.retain(|label| self.spans.iter().flatten().all(|span| span.label != *label));
        let (mut predicted, mut loss, mut words) = (Vec::<Vec<Span>>::new(), 0.0, 0u64);
        tagging::tag(model, self.special, &self.tokenized, progress, |index, scores, found| {
            let targets = &self.targets[index];
            for (row, [first, _]) in scores.chunks((scores.len() / targets.len().max(1)).max(1)).zip(targets) {
                if let Some(tag) = first {
                    (loss, words) = (loss - f64::from(row[*tag as usize]), words + 1);
                }
            }
            predicted.push(
                found.into_iter().map(|found| found.span).filter(|span| !unscored.contains(&span.label)).collect(),
            );
        })?;
        let pairs = self.spans.iter().zip(&predicted).map(|(gold, found)| (gold.as_slice(), found.as_slice()));
        let scores = Scores::Entities(metrics::entities::score(pairs));
        let answered = |((&(id, document), gold), found): ((_, &Vec<_>), &Vec<_>)| Answered {
            id,
            document,
            gold: gold.clone(),
            predicted: found.clone(),
        };
        let examples = self.places.iter().zip(&self.spans).zip(&predicted).map(answered).collect();
        let answers = Answers {
            corrected: self.corrected,
            renaming: model.config.nomolab.renaming.clone(),
            examples,
            ..Answers::default()
        };
        Ok((Evaluation::new(loss / words.max(1) as f64, scores).with_answers(answers), predicted))
    }

    /// Gives `each` every sentence's place, its entities, and a way to find how likely any others are.
    pub fn believe(&self, model: &mut Model, progress: Progress, mut each: impl FnMut(usize, Belief)) -> Result<()> {
        let tags = tagging::tags(&model.config)?.to_vec();
        tagging::tag(model, self.special, &self.tokenized, progress, |index, scores, found| {
            let Tokenized { words, length, .. } = &self.tokenized[index];
            let chances = |labels: &Labelling| {
                let (mut chances, spans) = (vec![1.0; *length], labels.within(&(0..*length)).into_iter().cloned());
                let targets = align_labels(words, &Vec::from_iter(spans), &tags);
                for ((&word, row), [tag, _]) in words.iter().zip(scores.chunks(tags.len())).zip(targets) {
                    chances[word] = tag.map_or(f32::NAN, |tag| row[tag as usize].exp());
                }
                chances
            };
            let ranked = vec![Labelling::Entities(found.into_iter().map(|found| found.span).collect())];
            each(index, Belief { ranked, chances: &chances });
        })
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

pub struct TokenClassification {
    train: Labelled,
    /// The examples: a sentence each, or a window of a long one.
    windows: Vec<(usize, Window)>,
    /// The same in capitals, and how many more examples of each epoch are drawn from those.
    capitals: (Labelled, Vec<(usize, Window)>, usize),
    dev: Labelled,
    classes: usize,
    token_dropout: f64,
    punctuation: Punctuation,
    /// The tag `O`.
    outside: Option<u32>,
}

impl TokenClassification {
    pub fn new(
        train: &[Document],
        dev: &[Document],
        (config, tokenizer): (&Config, &Tokenizer),
        settings: &EntityTagging,
    ) -> Result<Self> {
        let punctuation = Punctuation::new(train, tokenizer, settings.punctuation)?;
        let outside = tagging::tags(config)?.iter().position(|tag| tag == "O").map(|tag| tag as u32);
        let mut in_capitals = if settings.capitals > 0.0 { train.to_vec() } else { Vec::new() };
        let words = in_capitals.iter_mut().flat_map(|it| &mut it.sentences).flat_map(|it| &mut it.words);
        words.for_each(|word| *word = capitals(word));
        let in_capitals = Labelled::new(&in_capitals, config, tokenizer)?;
        let their_windows = tagging::windows_of(&in_capitals.tokenized);

        let (train, dev) = (Labelled::new(train, config, tokenizer)?, Labelled::new(dev, config, tokenizer)?);
        let windows = tagging::windows_of(&train.tokenized);
        ensure!(!windows.is_empty(), "the training data has no words");
        let capitals = (in_capitals, their_windows, (settings.capitals * windows.len() as f64) as usize);
        let (classes, token_dropout) = (tagging::tags(config)?.len(), settings.token_dropout);
        Ok(Self { train, windows, capitals, dev, classes, token_dropout, punctuation, outside })
    }
}

impl Objective for TokenClassification {
    fn examples(&self) -> usize {
        self.windows.len() + self.capitals.2
    }

    fn classes(&self) -> usize {
        self.classes
    }

    fn push(&self, example: usize, draw: Draw, batch: &mut Batch) {
        let (set, (sentence, window)) = match (self.windows.get(example), &self.capitals) {
            (Some(own), _) => (&self.train, own),
            (None, (set, windows, _)) => (set, &windows[draw.mask.with(u64::MAX - 1).below(windows.len())]),
        };
        let (tokenized, targets) = (&set.tokenized[*sentence], &set.targets[*sentence]);
        let mut tokens = tokenized.tokens(window);
        for word in window.words.clone() {
            let own = tokenized.alignment.tokens_of(word);
            let pieces = tokens.iter_mut().skip(own.start - window.tokens.start).take(own.len());
            pieces.enumerate().for_each(|(piece, token)| token.1 = targets[word][piece.min(1)]);
        }
        // Only taggers that are shown every word get marks, so the spans count the same words as the window.
        let entities = Vec::from_iter(self.train.spans[*sentence].iter().map(|span| (span.start, span.end)));
        let marks = self.punctuation.draw(targets.len(), &entities, draw.mask.with(u64::MAX));
        for (word, ids) in
            marks.into_iter().rev().filter(|mark| (window.words.start..=window.words.end).contains(&mark.0))
        {
            let is_inside = entities.iter().any(|&(start, end)| start < word && word < end);
            let target = if is_inside { targets[word][1] } else { self.outside };
            let token = if word == 0 { 0 } else { tokenized.alignment.tokens_of(word - 1).end };
            let place = (token - window.tokens.start).min(tokens.len());
            tokens.splice(place..place, ids.iter().map(|&id| (id, target)));
        }
        tokenized.push(&tokens, (self.train.special, draw, self.token_dropout), batch);
    }

    fn evaluate(&self, model: &mut Model, progress: Progress) -> Result<Evaluation> {
        Ok(self.dev.evaluate(model, progress)?.0)
    }

    fn fingerprint(&self) -> u64 {
        let sentences = [&self.train, &self.dev].into_iter().flat_map(|set| set.tokenized.iter().zip(&set.targets));
        Key::of(sentences.flat_map(|(tokenized, targets)| {
            tokenized.alignment.ids().iter().copied().chain(targets.iter().map(|[first, _]| first.unwrap_or(u32::MAX)))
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
