//! Topic scores for all, frequent, few-shot and zero-shot labels, as in tables 5 and 6 of the Greek Legal Code paper.
//!
//! Each equals scikit-learn's `precision_recall_fscore_support` over all documents, with `labels=` set to the group.
//! The labels are those in the gold or the predicted answers, which is scikit-learn's default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Score;
use super::counts::{Counts, mean, micro};
use crate::data::topics::Frequency;

/// The scores of each level, top first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TopicScores {
    #[serde(with = "in_order")]
    pub levels: Vec<(String, LevelScores)>,
    /// Where documents have page headers, which may spell their label: the scores with those blanked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without_page_headers: Option<Box<TopicScores>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LevelScores {
    pub micro: Score,
    #[serde(rename = "macro")]
    pub macro_: Score,
    pub frequent: GroupScores,
    pub few_shot: GroupScores,
    pub zero_shot: GroupScores,
}

impl LevelScores {
    /// The scores over the labels of a frequency, or with none over all labels.
    pub fn group(&self, frequency: Option<Frequency>) -> GroupScores {
        let groups = [self.frequent, self.few_shot, self.zero_shot];
        let labels = groups.iter().map(|group| group.labels).sum();
        frequency.map_or(GroupScores { micro: self.micro, macro_: self.macro_, labels }, |it| groups[it as usize])
    }
}

/// The averages over some of the labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub struct GroupScores {
    pub micro: Score,
    #[serde(rename = "macro")]
    pub macro_: Score,
    /// How many of the group's labels are in the gold or the predicted answers.
    pub labels: usize,
}

impl Serialize for GroupScores {
    /// The micro average, which the paper reports, is also the group's own score.
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Shown {
            #[serde(flatten)]
            own: Score,
            micro: Score,
            r#macro: Score,
            labels: usize,
        }
        Shown { own: self.micro, micro: self.micro, r#macro: self.macro_, labels: self.labels }.serialize(serializer)
    }
}

/// Pairs as an object whose keys keep their order.
pub mod in_order {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::LevelScores;

    pub fn serialize<T: Serialize, S: Serializer>(pairs: &[(String, T)], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(String, LevelScores)>, D::Error> {
        let levels = serde_json::Map::deserialize(deserializer)?.into_iter();
        levels.map(|(name, scores)| Ok((name, serde_json::from_value(scores).map_err(D::Error::custom)?))).collect()
    }
}

/// Scores one level's answers, a gold and a predicted label for each document.
pub fn score_level(gold: &[&str], predicted: &[&str], training_counts: &BTreeMap<String, u64>) -> LevelScores {
    assert_eq!(gold.len(), predicted.len(), "each document has one answer");
    let mut counts = BTreeMap::<&str, Counts>::new();
    for (gold, predicted) in gold.iter().zip(predicted) {
        counts.entry(predicted).or_default().predicted += 1;
        let counts = counts.entry(gold).or_default();
        counts.gold += 1;
        counts.right += u64::from(gold == predicted);
    }
    let frequency = |label: &str| Frequency::of(training_counts.get(label).copied().unwrap_or(0));
    let group = |wanted| average(counts.iter().filter(|(label, _)| frequency(label) == wanted).map(|(_, it)| it));
    let all = average(counts.values());
    let [frequent, few_shot, zero_shot] = Frequency::ALL.map(group);
    LevelScores { micro: all.micro, macro_: all.macro_, frequent, few_shot, zero_shot }
}

fn average<'a>(labels: impl Iterator<Item = &'a Counts>) -> GroupScores {
    let labels: Vec<_> = labels.copied().collect();
    GroupScores { micro: micro(&labels), macro_: mean(&labels, |_| 1.0), labels: labels.len() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The case that tests/reference/sklearn_scores.py prints. A letter is a label.
    fn scored() -> LevelScores {
        let labels = |text: &'static str| Vec::from_iter((0..text.len()).map(|at| &text[at..=at]));
        let counts = [("a", 11), ("b", 40), ("c", 10), ("d", 1), ("e", 0), ("g", 3), ("h", 12)];
        let counts = counts.map(|(label, count)| (label.to_owned(), count)).into();
        score_level(&labels("aaaaabbbcccddeef"), &labels("aaabcbbgccadeeaa"), &counts)
    }

    #[test]
    fn groups_equal_scikit_learns() {
        let LevelScores { micro, macro_, frequent, few_shot, zero_shot } = scored();
        let groups = [GroupScores { micro, macro_, labels: 7 }, frequent, few_shot, zero_shot];
        let expected = [
            ([0.5625, 0.5625, 0.5625], [0.4761904762, 0.419047619, 0.4350649351], 16, 7),
            ([0.5555555556, 0.625, 0.5882352941], [0.5833333333, 0.6333333333, 0.6060606061], 8, 2),
            ([0.6, 0.6, 0.6], [0.5555555556, 0.3888888889, 0.4444444444], 5, 3),
            ([0.5, 0.3333333333, 0.4], [0.25, 0.25, 0.25], 3, 2),
        ];
        for (group, (micro, macro_, support, labels)) in groups.into_iter().zip(expected) {
            for (score, expected) in [(group.micro, micro), (group.macro_, macro_)] {
                let found = [score.precision, score.recall, score.f1];
                assert!(found.iter().zip(expected).all(|(found, right)| (found - right).abs() < 1e-9), "{group:?}");
                assert_eq!((score.support, group.labels), (support, labels));
            }
        }
    }

    #[test]
    fn json_keeps_the_order_of_levels_and_shows_a_group_as_its_micro_average() {
        let scores = TopicScores {
            levels: vec![("volume".into(), scored()), ("chapter".into(), Default::default())],
            without_page_headers: None,
        };
        let json = serde_json::to_value(&scores).unwrap();
        let group = &json["levels"]["volume"]["few_shot"];
        assert_eq!((&group["f1"], &group["labels"]), (&group["micro"]["f1"], &3.into()));
        assert_eq!(serde_json::from_str::<TopicScores>(&json.to_string()).unwrap(), scores);
        assert_eq!(score_level(&[], &[], &BTreeMap::new()), LevelScores::default());
    }
}
