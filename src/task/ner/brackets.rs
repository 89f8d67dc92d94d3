//! Moves entities' edges so that none has an unmatched bracket or quote.

use std::ops::Range;

/// Single quotes are left out: in Greek they mostly mark a numeral or an elision.
pub const PAIRS: [(char, char); 7] =
    [('(', ')'), ('«', '»'), ('"', '"'), ('[', ']'), ('“', '”'), ('{', '}'), ('‹', '›')];
/// The most words that an entity gains at an edge. With more to go, it is cut instead.
const REACH: usize = 3;

/// Each bracket or quote that stands as a word, or among other marks, with the place of that word.
pub struct Brackets(Vec<(usize, char)>);

impl Brackets {
    pub fn of(words: &[impl AsRef<str>]) -> Self {
        let marks = words.iter().map(AsRef::as_ref).enumerate().filter(|(_, word)| super::tagging::is_mark(word));
        let letters = marks.flat_map(|(place, word)| word.chars().map(move |letter| (place, letter)));
        Self(letters.filter(|&(_, it)| PAIRS.iter().any(|pair| it == pair.0 || it == pair.1)).collect())
    }

    /// The first word of `words` that holds a mark without its partner among them.
    fn unmatched(&self, words: &Range<usize>) -> Option<usize> {
        let [first, end] = [words.start, words.end].map(|edge| self.0.partition_point(|mark| mark.0 < edge));
        let mut open: Vec<(usize, char)> = Vec::new();
        for &(place, mark) in &self.0[first..end] {
            match PAIRS.iter().find(|pair| pair.0 == mark) {
                _ if open.pop_if(|last| last.1 == mark).is_some() => {}
                Some(&(_, closing)) => open.push((place, closing)),
                None => return Some(place),
            }
        }
        open.first().map(|first| first.0)
    }

    /// The nearest balanced form of `words` within `free`: with the missing partner, or else the longer side of the
    /// lone mark. It may be empty.
    pub fn balance(&self, mut words: Range<usize>, free: Range<usize>) -> Range<usize> {
        while let Some(lone) = self.unmatched(&words) {
            let mut grown =
                (1..=REACH).flat_map(|by| [words.start..words.end + by, words.start.saturating_sub(by)..words.end]);
            let is_whole =
                |it: &Range<usize>| free.start <= it.start && it.end <= free.end && self.unmatched(it).is_none();
            if let Some(whole) = grown.find(is_whole) {
                return whole;
            }
            words = if lone - words.start >= words.end - lone - 1 { words.start..lone } else { lone + 1..words.end };
        }
        words
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// `<` and `>` stand at the entity's edges.
    fn balanced(text: &str) -> String {
        let mut words = Vec::from_iter(text.split(' '));
        let [start, end] = ["<", ">"].map(|edge| words.iter().position(|word| *word == edge).unwrap());
        words.retain(|word| !["<", ">"].contains(word));
        words[Brackets::of(&words).balance(start..end - 1, 0..words.len())].join(" ")
    }

    #[test]
    fn an_entity_gains_a_partner_that_is_near_and_otherwise_loses_the_lone_mark() {
        for (text, expected) in [
            ("< Αρχής Δημοσίων Εσόδων ( Α.Α.Δ.Ε. > ) ισχύει", "Αρχής Δημοσίων Εσόδων ( Α.Α.Δ.Ε. )"),
            ("< ν. 4412/2016 ( Α΄ > 147 ) ,", "ν. 4412/2016 ( Α΄ 147 )"),
            ("η « < Ολυμπιακή » Α.Ε. >", "« Ολυμπιακή » Α.Ε."),
            ("< ν. 4412/2016 « Δημόσιες > Συμβάσεις Έργων και Προμηθειών »", "ν. 4412/2016"),
            ("< α ) του άρθρου 5 >", "του άρθρου 5"),
            ("< Δήμος \" Άρτας > \" .", "Δήμος \" Άρτας \""),
            ("( < Δήμος Άρτας > )", "Δήμος Άρτας"),
            ("< ) >", ""),
        ] {
            assert_eq!(balanced(text), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::data::fixtures::seeded(512))]

        #[test]
        fn what_is_left_is_balanced_and_stays_in_its_room(text in "[αα()«»\"]{6,16}", start in 1..4usize, length in 1..3usize) {
            let words = Vec::from_iter(text.chars().map(String::from));
            let kept = Brackets::of(&words).balance(start..words.len() - length, 1..words.len());
            let mut rest = words[kept.clone()].concat().replace('α', "");
            (0..8).for_each(|_| rest = rest.replace("()", "").replace("«»", "").replace("\"\"", ""));
            prop_assert!(rest.is_empty() && kept.start >= 1, "{text} {kept:?}");
        }
    }
}
