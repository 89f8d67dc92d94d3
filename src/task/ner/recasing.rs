//! Sentences that are all in capitals, as a tagger is shown them. Tokenizers shatter such words.

use std::borrow::Cow;

use anyhow::Result;
use foldhash::HashMap;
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
    let forms = words.iter().unique().flat_map(|word| cases(word)).collect_vec();
    let aligned = tokenizer.align(&forms.iter().map(std::slice::from_ref).collect_vec())?;
    let costs = aligned.iter().map(|it| (it.ids().len(), it.ids().iter().map(|&id| u64::from(id)).sum::<u64>()));
    let choose = |(forms, costs): (&[String; 3], &[_; 3])| {
        (forms[0].clone(), forms[costs.iter().position_min().unwrap_or(0)].clone())
    };
    let chosen: HashMap<_, _> = forms.as_chunks().0.iter().zip(costs.collect_vec().as_chunks().0).map(choose).collect();
    words.into_iter().for_each(|word| *word = chosen[&**word].clone().into());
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
