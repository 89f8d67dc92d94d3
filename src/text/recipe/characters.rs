//! What the library makes of each character. The results are cached, so its Unicode tables stay the only ones.

use std::sync::{LazyLock, OnceLock};

use tokenizers::pre_tokenizers::punctuation::Punctuation;
use tokenizers::utils::SysRegex;
use tokenizers::{
    NormalizedString, Normalizer, NormalizerWrapper, OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer,
};

use crate::settings::Recipe;

const PAGE: usize = 128;

/// A function of a character, worked out a page of characters at a time.
pub struct CharacterTable<T> {
    pages: Vec<OnceLock<Box<[T; PAGE]>>>,
    describe: Box<dyn Fn(char) -> T + Send + Sync>,
}

impl<T> CharacterTable<T> {
    fn new(describe: impl Fn(char) -> T + Send + Sync + 'static) -> Self {
        Self { pages: (0..=char::MAX as usize / PAGE).map(|_| OnceLock::new()).collect(), describe: Box::new(describe) }
    }

    #[inline]
    pub fn get(&self, character: char) -> &T {
        let (page, place) = (character as usize / PAGE, character as usize % PAGE);
        let describe = |place| (self.describe)(char::from_u32((page * PAGE + place) as u32).unwrap_or_default());
        &self.pages[page].get_or_init(|| Box::new(std::array::from_fn(describe)))[place]
    }
}

/// What a recipe's character steps turn a character into, if they change it.
pub fn replacements(recipe: Recipe) -> &'static CharacterTable<Option<Box<str>>> {
    fn table(recipe: Recipe) -> CharacterTable<Option<Box<str>>> {
        let steps = super::sequence(super::character_steps(recipe));
        let normalizer: NormalizerWrapper = serde_json::from_value(steps).expect("the recipe is a valid normalizer");
        CharacterTable::new(move |character| {
            let mut text = NormalizedString::from(character.to_string());
            normalizer.normalize(&mut text).expect("the recipe's steps cannot fail");
            (text.get() != text.get_original()).then(|| text.get().into())
        })
    }
    static GREEK: LazyLock<CharacterTable<Option<Box<str>>>> = LazyLock::new(|| table(Recipe::Greek));
    static THESIS: LazyLock<CharacterTable<Option<Box<str>>>> = LazyLock::new(|| table(Recipe::Thesis));
    match recipe {
        Recipe::Greek => &GREEK,
        Recipe::Thesis => &THESIS,
    }
}

/// The kinds of character that the pre-tokenizers tell apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Letter,
    Number,
    Blank,
    Punctuation,
    Other,
}

pub static CLASSES: LazyLock<CharacterTable<Class>> = LazyLock::new(|| {
    let patterns = [(r"\p{L}", Class::Letter), (r"\p{N}", Class::Number), (r"\s", Class::Blank)]
        .map(|(pattern, class)| (SysRegex::new(pattern).expect("a valid pattern"), class));
    CharacterTable::new(move |character| {
        let twice = String::from_iter([character; 2]);
        if let Some((_, class)) = patterns.iter().find(|(pattern, _)| pattern.find_iter(&twice).next().is_some()) {
            return *class;
        }
        let mut text = PreTokenizedString::from(twice);
        Punctuation::default().pre_tokenize(&mut text).expect("splitting cannot fail");
        match text.get_splits(OffsetReferential::Original, OffsetType::None).len() {
            1 => Class::Other,
            _ => Class::Punctuation,
        }
    })
});
