//! A recipe's normalizer and pre-tokenizer without the offsets that make the library's slow.

use anyhow::Result;

use super::characters::{CLASSES, Class, replacements};
use super::look_alikes::respell;
use crate::settings::Recipe;

/// Cuts text into pre-tokens, the stretches inside which BPE merges.
pub struct Splitter {
    recipe: Recipe,
    normalized: String,
    /// Where each word after the first starts in `normalized`.
    word_starts: Vec<usize>,
    spaced: String,
}

impl Splitter {
    pub fn new(recipe: Recipe) -> Self {
        Self { recipe, normalized: String::new(), word_starts: Vec::new(), spaced: String::new() }
    }

    /// Gives `take` each pre-token of the words joined by spaces, and the index of its word. Running text is one word.
    pub fn split<S: AsRef<str>>(&mut self, words: &[S], mut take: impl FnMut(&str, usize) -> Result<()>) -> Result<()> {
        self.normalize(words);
        let (text, classes) = (self.normalized.as_str(), &*CLASSES);
        let class_at = |at: usize| text[at..].chars().next().map(|character| *classes.get(character));
        let end_of_run = |start: usize, class: Class| {
            text.len() - text[start..].trim_start_matches(|character| *classes.get(character) == class).len()
        };
        let (mut start, mut word) = (0, 0);
        // ByteLevel puts a space before each stretch that the steps before it have cut, unless it starts with one.
        let mut starts_stretch = true;
        while let Some(mut class) = class_at(start) {
            let has_space = text.as_bytes()[start] == b' ';
            let mut body = start;
            if has_space && let Some(next @ (Class::Letter | Class::Number | Class::Other)) = class_at(start + 1) {
                (body, class) = (start + 1, next);
            }
            let mut needs_space = starts_stretch && !has_space;
            let end = match class {
                Class::Punctuation => {
                    needs_space = true;
                    text.ceil_char_boundary(start + 1)
                }
                Class::Blank if self.recipe == Recipe::Greek => {
                    (start, starts_stretch) = (end_of_run(start, class), true);
                    continue;
                }
                Class::Blank => {
                    // Before a word, the last blank of a run is left for the next pre-token.
                    let end = end_of_run(start, class);
                    let last = text.floor_char_boundary(end - 1);
                    let precedes_word = class_at(end).is_some_and(|next| next != Class::Punctuation);
                    if precedes_word && (last > start || needs_space) { last } else { end }
                }
                _ => end_of_run(body, class),
            };
            while self.word_starts.get(word).is_some_and(|&next| next < end) {
                word += 1;
            }
            if needs_space {
                self.spaced.clear();
                self.spaced.extend([" ", &text[start..end]]);
                take(&self.spaced, word)?;
            } else {
                take(&text[start..end], word)?;
            }
            (start, starts_stretch) = (end, class == Class::Punctuation);
        }
        Ok(())
    }

    fn normalize<S: AsRef<str>>(&mut self, words: &[S]) {
        let replacements = replacements(self.recipe);
        self.normalized.clear();
        self.word_starts.clear();
        for (index, word) in words.iter().map(AsRef::as_ref).enumerate() {
            if index > 0 {
                self.normalized.push(' ');
                self.word_starts.push(self.normalized.len());
            }
            let mut copied = 0;
            for (at, character) in word.char_indices() {
                if let Some(replacement) = replacements.get(character) {
                    self.normalized.push_str(&word[copied..at]);
                    self.normalized.push_str(replacement);
                    copied = at + character.len_utf8();
                }
            }
            self.normalized.push_str(&word[copied..]);
        }
        if self.recipe == Recipe::Greek {
            respell(&mut self.normalized, &mut self.word_starts);
        }
    }
}
