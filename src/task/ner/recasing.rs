//! Sentences that are all in capitals, as a tagger is shown them. Tokenizers shatter such words.

use std::borrow::Cow;

use anyhow::Result;
use itertools::Itertools;

use crate::text::Tokenizer;

/// As it is, in small letters, and with one capital.
fn cases(word: &str) -> [String; 3] {
    let small = word.to_lowercase();
    [word.into(), small.clone(), word.chars().take(1).chain(small.chars().skip(1)).collect()]
}

/// Gives each word of a sentence without small letters the case that the tokenizer knows best: that with the fewest
/// tokens, and then with the lowest ids, which are the commonest.
pub fn recase(tokenizer: &Tokenizer, sentences: &mut [Vec<Cow<str>>]) -> Result<()> {
    let shouted = sentences.iter_mut().filter(|words| !words.iter().any(|word| word.contains(char::is_lowercase)));
    let words = shouted.flatten().filter(|word| word.contains(char::is_uppercase)).collect_vec();
    let forms = words.iter().flat_map(|word| cases(word)).collect_vec();
    let aligned = tokenizer.align(&forms.iter().map(std::slice::from_ref).collect_vec())?;
    let cost =
        |form: &usize| (aligned[*form].ids().len(), aligned[*form].ids().iter().map(|&id| u64::from(id)).sum::<u64>());
    for (word, first) in words.into_iter().zip((0..).step_by(3)) {
        *word = forms[(first..first + 3).min_by_key(cost).unwrap_or(first)].clone().into();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Stored;

    #[test]
    fn only_a_sentence_without_small_letters_changes() {
        let given = ["ΔΙΑΤΑΞΕΙΣ ΤΗΣ ΕΛΛΑΔΑΣ ( ΦΕΚ 12 )", "οι ΔΙΑΤΑΞΕΙΣ", ""];
        let mut sentences = given.map(|text| text.split(' ').map(Cow::from).collect_vec());
        recase(&Stored::Starter.tokenizer().unwrap(), &mut sentences).unwrap();
        assert_eq!(sentences.map(|words| words.join(" ")), ["διαταξεις της Ελλαδας ( ΦΕΚ 12 )", "οι ΔΙΑΤΑΞΕΙΣ", ""]);
    }
}
