//! Entity scores, as in seqeval: an entity is right when its label and both its ends are.

use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;
use std::path::Path;

use anyhow::{Result, bail};

use super::LabelScores;
use super::counts::{Counts, mean, micro};
use crate::data::entities::{Document, Sentence, Span, line_of};

/// Scores each sentence's gold and predicted spans, given in that order, over the labels that occur in either.
pub fn score<'a>(sentences: impl IntoIterator<Item = (&'a [Span], &'a [Span])>) -> LabelScores {
    let (mut by_entity, mut by_word) = (BTreeMap::new(), BTreeMap::new());
    for (gold, predicted) in sentences {
        let entities = |spans: &'a [Span]| spans.iter().map(|span| (&*span.label, span.start, span.end)).collect();
        count(entities(gold), entities(predicted), &mut by_entity);
        let tags = |span: &'a Span| (span.start..span.end).map(|word| (&*span.label, word, word == span.start));
        count(gold.iter().flat_map(tags).collect(), predicted.iter().flat_map(tags).collect(), &mut by_word);
    }
    LabelScores { by_word: Some(Box::new(averaged(by_word))), ..averaged(by_entity) }
}

/// An item is a label, a place, and whatever else must agree.
fn count<'a, T: Eq + Hash>(
    gold: HashSet<(&'a str, usize, T)>,
    predicted: HashSet<(&'a str, usize, T)>,
    counts: &mut BTreeMap<&'a str, Counts>,
) {
    for item in gold.union(&predicted) {
        let (is_gold, is_predicted, counts) = (gold.contains(item), predicted.contains(item), counts.entry(item.0));
        let counts = counts.or_default();
        counts.gold += u64::from(is_gold);
        counts.predicted += u64::from(is_predicted);
        counts.right += u64::from(is_gold && is_predicted);
    }
}

fn averaged(counts: BTreeMap<&str, Counts>) -> LabelScores {
    let labels = counts.iter().map(|(&label, counts)| (label.to_owned(), counts.score())).collect();
    let all = Vec::from_iter(counts.into_values());
    let (macro_, weighted) = (mean(&all, |_| 1.0), mean(&all, |it| it.gold as f64));
    LabelScores { micro: micro(&all), macro_, weighted, labels, by_word: None }
}

/// Scores two labellings of the same sentences. How these are divided into files and documents does not matter.
pub fn score_documents(gold: &[Document], predicted: &[Document]) -> Result<LabelScores> {
    let [mut gold, mut predicted] = [gold, predicted].map(|documents| documents.iter().flat_map(Document::located));
    let mut pairs = Vec::new();
    loop {
        match (gold.next(), predicted.next()) {
            (None, None) => return Ok(score(pairs)),
            (Some((_, gold)), Some((_, predicted))) if gold.words == predicted.words => {
                pairs.push((&gold.spans[..], &predicted.spans[..]));
            }
            (gold, predicted) => {
                let word = gold.zip(predicted).map_or(0, |((_, gold), (_, predicted))| {
                    gold.words.iter().zip(&predicted.words).take_while(|(one, other)| one == other).count()
                });
                let (gold, predicted) = (describe("gold", gold, word), describe("predicted", predicted, word));
                let rule = "both need the same words and sentences";
                bail!("the gold and predicted words stop lining up: {gold}, but {predicted}; {rule}");
            }
        }
    }
}

fn describe(side: &str, sentence: Option<(&Path, &Sentence)>, word: usize) -> String {
    let Some((path, sentence)) = sentence else { return format!("the {side} sentences have run out") };
    let found = sentence.words.get(word).map_or("ends the sentence".into(), |word| format!("has {word:?}"));
    format!("{}, line {} {found}", path.display(), line_of(path, sentence, word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::entities::{Reading, parse};
    use crate::metrics::Score;

    fn scored(gold: &str, predicted: &str) -> Result<LabelScores> {
        let read = |name, text| parse(Path::new(name), text, Reading::Lenient).unwrap();
        score_documents(&read("gold", gold), &read("guess", predicted))
    }

    #[track_caller]
    fn check(score: Score, expected: [f64; 3], support: u64) {
        let found = [score.precision, score.recall, score.f1];
        assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-12), "{score:?}");
        assert_eq!(score.support, support);
    }

    #[test]
    fn averages_cover_labels_of_either_side() {
        let gold = "α B-ORG\nβ I-ORG\nγ B-ORG\n\nδ I-ORG\nε B-GPE\nζ O\n";
        let scores = scored(gold, "α B-ORG\nβ O\nγ O\n\nδ B-ORG\nε O\nζ B-PERSON\n").unwrap();
        check(scores.labels["ORG"], [0.5, 1.0 / 3.0, 0.4], 3);
        check(scores.labels["GPE"], [0.0; 3], 1);
        check(scores.labels["PERSON"], [0.0; 3], 0);
        check(scores.micro, [1.0 / 3.0, 0.25, 2.0 / 7.0], 4);
        check(scores.macro_, [0.5 / 3.0, 1.0 / 9.0, 0.4 / 3.0], 4);
        check(scores.weighted, [0.375, 0.25, 0.3], 4);
        // Of five words in entities, α and δ have the right tag, and ζ should have none.
        check(scores.by_word.unwrap().micro, [2.0 / 3.0, 0.4, 0.5], 5);
    }

    #[test]
    fn no_entities_score_zero() {
        assert_eq!(scored("α O", "α O").unwrap(), LabelScores { by_word: Some(Box::default()), ..Default::default() });
    }

    #[test]
    fn a_mismatch_is_located_in_both_files() {
        for (predicted, expected) in [
            ("\nα O\nχ O\n", "gold, line 2 has \"β\", but guess, line 3 has \"χ\""),
            ("α O\n\nβ O\n", "gold, line 2 has \"β\", but guess, line 2 ends the sentence"),
            ("α O\nβ O\n\nγ O\n", "the gold sentences have run out, but guess, line 4 has \"γ\""),
        ] {
            let error = scored("α O\nβ O\n", predicted).unwrap_err();
            assert!(error.to_string().contains(expected), "{error}");
        }
    }
}
