//! Stretches of a labelled set that nobody labelled. Read as text without entities, they teach a tagger to miss them.

use std::collections::{HashMap, HashSet};

use indicatif::HumanCount;

use super::{Document, Sentence};

/// A shorter passage may well have names that are no entities, as a list of judges does where only parties count.
const LEAST_WORDS: usize = 200;
/// A word is a sign of an entity if it is inside one this often, and more often than outside.
const LEAST_OCCURRENCES: usize = 3;
/// Different signs, so that a few words that were given as counter-examples are still learnt from.
const LEAST_SIGNS: usize = 8;
/// Of the density of signs in labelled text; any long text has some strays.
const LEAST_DENSITY: f64 = 1.0 / 3.0;

/// Neighbouring sentences of one file, which all have entities or all have none.
struct Stretch<'a>(Vec<&'a Sentence>);

impl<'a> Stretch<'a> {
    fn words(&self) -> impl Iterator<Item = &'a str> {
        self.0.iter().flat_map(|sentence| &sentence.words).map(String::as_str)
    }

    fn is_suspect(&self) -> bool {
        self.0[0].spans.is_empty() && self.words().count() >= LEAST_WORDS
    }
}

/// The words that labelled text mostly has inside its entities.
struct Signs<'a> {
    words: HashSet<&'a str>,
    /// Their share of that text.
    density: f64,
}

impl<'a> Signs<'a> {
    fn of(labelled: &[&Stretch<'a>]) -> Self {
        let (mut counts, mut total) = (HashMap::<&str, (usize, usize)>::new(), 0usize);
        for Sentence { words, spans, .. } in labelled.iter().flat_map(|stretch| &stretch.0) {
            let inside = spans.iter().flat_map(|span| &words[span.start..span.end]);
            inside.for_each(|word| counts.entry(word).or_default().0 += 1);
        }
        for word in labelled.iter().flat_map(|stretch| stretch.words()) {
            counts.entry(word).and_modify(|(_, all)| *all += 1);
            total += 1;
        }
        counts.retain(|word, &mut (inside, all)| {
            inside >= LEAST_OCCURRENCES && 2 * inside > all && word.contains(char::is_alphanumeric)
        });
        let density = counts.values().map(|(_, all)| all).sum::<usize>() as f64 / total as f64;
        Self { words: counts.into_keys().collect(), density }
    }

    fn are_dense_in(&self, stretch: &Stretch) -> bool {
        let signs: Vec<_> = stretch.words().filter(|word| self.words.contains(word)).collect();
        signs.len() as f64 >= LEAST_DENSITY * self.density * stretch.words().count() as f64
            && HashSet::<_>::from_iter(signs).len() >= LEAST_SIGNS
    }
}

/// For each sentence, whether it lies in a long stretch that has no entity but is full of entities' words.
fn unlabelled_flags(documents: &[Document]) -> Vec<bool> {
    let mut stretches = Vec::new();
    for file in documents.chunk_by(|one, next| one.path == next.path) {
        let all = Vec::from_iter(super::sentences(file));
        let alike = all.chunk_by(|one, next| one.spans.is_empty() == next.spans.is_empty());
        stretches.extend(alike.map(|sentences| Stretch(sentences.to_vec())));
    }
    let signs = Signs::of(&Vec::from_iter(stretches.iter().filter(|stretch| !stretch.is_suspect())));
    stretches.iter().flat_map(|it| vec![it.is_suspect() && signs.are_dense_in(it); it.0.len()]).collect()
}

/// `documents` cut around the stretches that seem unlabelled, and a description of those, if there are any.
pub fn labelled_parts(documents: Vec<Document>) -> (Vec<Document>, Option<String>) {
    let mut unlabelled_flags = unlabelled_flags(&documents).into_iter();
    let (mut labelled, mut unlabelled) = (Vec::new(), Vec::new());
    for Document { path, sentences } in documents {
        let own = Vec::from_iter(unlabelled_flags.by_ref().take(sentences.len()));
        let mut sentences = sentences.into_iter();
        for alike in own.chunk_by(bool::eq) {
            let part = Document { path: path.clone(), sentences: sentences.by_ref().take(alike.len()).collect() };
            if alike[0] { &mut unlabelled } else { &mut labelled }.push(part);
        }
    }
    (labelled, describe(&unlabelled))
}

fn describe(parts: &[Document]) -> Option<String> {
    let longest = parts.iter().max_by_key(|part| part.words())?;
    let words = HumanCount(parts.iter().map(Document::words).sum());
    let (line, file) = (longest.sentences.first()?.line, longest.path.display());
    Some(format!("{words} words seem never to have been labelled, such as those from line {line} of {file}"))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::super::{Reading, parse};
    use super::*;

    const NAMES: &str = "Άρτα Βόλος Δράμα Έδεσσα Ζίτσα Θήβα Ίος Κως";

    fn sentence(words: &str, tag: &str) -> String {
        words.split_whitespace().map(|word| format!("{word} {tag}\n")).collect::<String>() + "\n"
    }

    /// The sentences in each part that is kept, when `middle` stands between labelled ones.
    fn kept_around(middle: &[&str]) -> (Vec<usize>, Option<String>) {
        let (labelled, middle) = (sentence(NAMES, "B-GPE").repeat(20), middle.iter().map(|it| sentence(it, "O")));
        let text = [labelled.clone(), middle.collect(), labelled].concat();
        let (parts, note) = labelled_parts(parse(Path::new("a.conll"), &text, Reading::Lenient).unwrap());
        (parts.iter().map(|part| part.sentences.len()).collect(), note)
    }

    #[test]
    fn a_stretch_of_unlabelled_names_is_cut_out_and_located_even_if_it_is_most_of_the_data() {
        let (parts, note) = kept_around(&[NAMES; 500]);
        assert_eq!(parts, [20, 20]);
        let expected = "4,000 words seem never to have been labelled, such as those from line 181 of a.conll";
        assert_eq!(note.unwrap(), expected);
    }

    #[test]
    fn a_stretch_may_be_of_documents_that_are_a_sentence_each() {
        let text = sentence(NAMES, "B-GPE").repeat(5) + &sentence(NAMES, "O").repeat(25);
        let rows = parse(Path::new("a"), &text.replace("\n\n", "\n\n-DOCSTART- O\n\n"), Reading::Lenient).unwrap();
        assert_eq!((rows.len(), labelled_parts(rows).0.len()), (30, 5));
    }

    #[test]
    fn plain_text_counter_examples_stray_names_and_short_lists_are_kept() {
        let plain = "ο νόμος ισχύει από σήμερα ".repeat(100);
        for middle in [[&*plain, "."], [&"Άρτα Βόλος ".repeat(200), "."], [&*plain, NAMES], [NAMES, NAMES]] {
            assert_eq!(kept_around(&middle), (vec![42], None));
        }
    }

    #[test]
    fn the_bundled_sample_is_labelled_throughout() {
        let sample = parse(Path::new("a"), include_str!("../../../assets/sample-ner/train.conll"), Reading::Lenient);
        let sample = sample.unwrap();
        assert_eq!(labelled_parts(sample.clone()), (sample, None));
    }
}
