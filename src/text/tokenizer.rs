//! A tokenizer, and text as tokens with their places in it.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;
use tokenizers::{Encoding, Model, ModelWrapper, OffsetType, Offsets, PreTokenizer};
use unicode_normalization::char::is_combining_mark;
use xxhash_rust::xxh3::xxh3_64;

use super::pieces::{Notation, Piece};
use super::pipeline::{self, Shortcut};
use super::training_text;
use crate::data::corpus;

const PART_BYTES: usize = 1 << 14;

/// Turns text into the ids of one vocabulary. Text that spells a special token is ordinary text. Clones share all data.
#[derive(Clone)]
pub struct Tokenizer(Arc<Shared>);

struct Shared {
    library: tokenizers::Tokenizer,
    special: SpecialIds,
    unknown: u32,
    all_special: Vec<u32>,
    notation: Notation,
    shortcut: Shortcut,
    vocab_size: OnceLock<usize>,
    json: OnceLock<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpecialIds {
    pub start: u32,
    pub end: u32,
    pub pad: u32,
    pub mask: u32,
}

impl SpecialIds {
    pub const ROBERTA: Self = Self { start: 0, pad: 1, end: 2, mask: 4 };
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Token {
    pub id: u32,
    /// As `Piece::text`.
    pub text: String,
    /// In code points of the text as given.
    pub start: usize,
    pub end: usize,
    /// The index of its word among those that white space separates.
    #[serde(skip)]
    pub word: usize,
}

impl std::fmt::Debug for Tokenizer {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Tokenizer").field("vocab_size", &self.vocab_size()).finish_non_exhaustive()
    }
}

impl Tokenizer {
    pub(super) fn new(library: tokenizers::Tokenizer, special: SpecialIds, unknown: u32) -> Self {
        let added = library.get_added_tokens_decoder();
        Self(Arc::new(Shared {
            special,
            unknown,
            all_special: added.iter().filter(|(_, token)| token.special).map(|(&id, _)| id).collect(),
            notation: pipeline::notation(&library),
            shortcut: pipeline::shortcut(&library),
            vocab_size: OnceLock::new(),
            json: OnceLock::new(),
            library,
        }))
    }

    /// One more than the highest id.
    pub fn vocab_size(&self) -> usize {
        *self.0.vocab_size.get_or_init(|| {
            let highest = match self.library().get_model() {
                ModelWrapper::Unigram(model) => Some(model.get_vocab_size() as u32 - 1),
                model => model.get_vocab().into_values().max(),
            };
            self.library().get_added_tokens_decoder().into_keys().chain(highest).max().map_or(0, |id| id as usize + 1)
        })
    }

    pub fn special(&self) -> SpecialIds {
        self.0.special
    }

    /// The id for what the vocabulary cannot spell.
    pub fn unknown(&self) -> u32 {
        self.0.unknown
    }

    pub fn is_special(&self, id: u32) -> bool {
        self.0.all_special.contains(&id)
    }

    /// Equal for tokenizers with the same steps and vocabulary, and unchanged by saving and loading.
    pub fn fingerprint(&self) -> u64 {
        xxh3_64(self.json().as_bytes())
    }

    /// The text as it is before it is split.
    pub fn normalize(&self, text: &str) -> Result<String> {
        training_text::normalize(self.library(), text)
    }

    /// An id past the vocabulary, as a model with padded embeddings may predict, reads as the unknown token.
    pub fn piece(&self, id: u32) -> Piece {
        if let Some(added) = self.library().get_added_vocabulary().get_added_tokens_decoder().get(&id) {
            return Piece { text: added.content.clone(), starts_word: true };
        }
        self.library().id_to_token(id).map_or_else(|| self.piece(self.unknown()), |entry| self.0.notation.read(&entry))
    }

    /// The tokens of one word as one piece, so that a letter cut in two is whole again.
    pub fn pieces(&self, ids: &[u32]) -> Piece {
        if let [id] = ids {
            return self.piece(*id);
        }
        self.0.notation.read_together(ids.iter().filter_map(|&id| self.library().id_to_token(id)))
    }

    /// Reads text that is spelt as the vocabulary's entries are.
    pub fn read(&self, entry: &str) -> Piece {
        self.0.notation.read(entry)
    }

    /// The tokens of a text, without the start and end tokens.
    pub fn tokenize(&self, text: &str) -> Result<Vec<Token>> {
        let placed = self.ids_with_bytes(text)?;
        let (bytes, characters): (Vec<usize>, Vec<char>) = text.char_indices().unzip();
        let is_blank = |at: usize| characters[at].is_whitespace();
        let word_starts: Vec<usize> =
            (0..characters.len()).filter(|&at| !is_blank(at) && (at == 0 || is_blank(at - 1))).collect();
        let code_points = |byte: usize| bytes.partition_point(|&at| at < byte);
        // A short text stays on this thread.
        let tokens = placed.par_iter().with_min_len(PART_BYTES).enumerate().map(|(index, &(id, (start, end)))| {
            let (start, mut end) = (code_points(start), code_points(end));
            let visible = (start..end).find(|&at| !is_blank(at));
            // A stripped accent belongs to the letter before it.
            let next = placed.get(index + 1).map_or(characters.len(), |&(_, (next, _))| code_points(next));
            while end < next && is_combining_mark(characters[end]) {
                end += 1;
            }
            let word = word_starts.partition_point(|&at| at <= visible.unwrap_or(end)).saturating_sub(1);
            Token { id, text: self.piece(id).text, start: visible.unwrap_or(start), end, word }
        });
        Ok(tokens.collect())
    }

    /// The library is slow to keep offsets. So past a text's first part, it sees each distinct stretch between two clean
    /// cuts only once.
    pub(super) fn ids_with_bytes(&self, text: &str) -> Result<Vec<(u32, Offsets)>> {
        let cuts = corpus::clean_cuts(text).filter(|&cut| cut >= PART_BYTES && self.shortcut() != Shortcut::None);
        let bounds = Vec::from_iter(cuts.chain([text.len()]));
        // The start stays apart: where XLM-R's normalizer drops a first character, it shifts every offset after it.
        let mut placed = self.encode_in_parts(&text[..bounds[0]])?;
        if bounds.len() == 1 {
            return Ok(placed);
        }
        let stretches = || bounds.array_windows().map(|&[start, end]| (start, &text[start..end]));
        let (mut distinct, mut places) = (String::new(), HashMap::default());
        for (_, stretch) in stretches() {
            places.entry(stretch).or_insert_with(|| {
                distinct.push_str(stretch);
                distinct.len() - stretch.len()
            });
        }
        let known = self.encode_in_parts(&distinct)?;
        for (start, stretch) in stretches() {
            let place = places[stretch];
            let onwards = &known[known.partition_point(|&(_, (from, _))| from < place)..];
            let own = onwards.iter().take_while(|&&(_, (from, _))| from < place + stretch.len());
            placed.extend(own.map(|&(id, (from, to))| (id, (start + from - place, start + to - place))));
        }
        Ok(placed)
    }

    /// The library needs over a hundred times a text's size to keep offsets, so a long one goes through in parts.
    fn encode_in_parts(&self, text: &str) -> Result<Vec<(u32, Offsets)>> {
        let mut bounds = vec![0];
        for cut in corpus::clean_cuts(text).filter(|_| self.shortcut() != Shortcut::None) {
            bounds.extend((cut - bounds[bounds.len() - 1] >= PART_BYTES).then_some(cut));
        }
        bounds.push(text.len());
        let encode = |part: &[usize]| {
            let encoding = self.encode_in_library(&text[part[0]..part[1]], OffsetType::Byte)?;
            let places = encoding.get_offsets().iter().map(|(start, end)| (part[0] + start, part[0] + end));
            Ok(encoding.get_ids().iter().copied().zip(places).collect())
        };
        // What is typed into the workbench must not wait for threads that are busy training.
        if bounds.len() == 2 {
            return encode(&bounds);
        }
        Ok(bounds.par_windows(2).map(encode).collect::<Result<Vec<Vec<_>>>>()?.concat())
    }

    /// The library's own steps, short of the post-processor.
    pub(super) fn encode_in_library(&self, text: &str, offsets: OffsetType) -> Result<Encoding> {
        let library = self.library();
        let encode = || {
            let mut text = library.get_added_vocabulary().extract_and_normalize(library.get_normalizer(), text);
            if let Some(pre_tokenizer) = library.get_pre_tokenizer() {
                pre_tokenizer.pre_tokenize(&mut text)?;
            }
            text.tokenize(|pre_token| self.ordinary_tokens(pre_token.get()))?;
            text.into_encoding(None, 0, offsets)
        };
        encode().map_err(anyhow::Error::from_boxed)
    }

    /// A Unigram model has `<s>` among its own pieces, and finds it in text. Such a piece is taken apart.
    fn ordinary_tokens(&self, pre_token: &str) -> tokenizers::Result<Vec<tokenizers::Token>> {
        let model = self.library().get_model();
        let tokens = model.tokenize(pre_token)?;
        if !tokens.iter().any(|token| self.is_special(token.id)) {
            return Ok(tokens);
        }
        let mut ordinary = Vec::new();
        for token in tokens {
            let (start, end) = token.offsets;
            let is_spelt =
                self.is_special(token.id) && model.id_to_token(token.id).as_deref() == pre_token.get(start..end);
            if !is_spelt {
                ordinary.push(token);
                continue;
            }
            let middle = pre_token.ceil_char_boundary(start + 1);
            for part in [start..middle, middle..end] {
                ordinary.extend(model.tokenize(&pre_token[part.clone()])?.into_iter().map(|mut token| {
                    token.offsets = (part.start + token.offsets.0, part.start + token.offsets.1);
                    token
                }));
            }
        }
        Ok(ordinary)
    }

    pub(super) fn library(&self) -> &tokenizers::Tokenizer {
        &self.0.library
    }

    pub(super) fn shortcut(&self) -> Shortcut {
        self.0.shortcut
    }

    /// The content of tokenizer.json.
    pub(super) fn json(&self) -> &str {
        self.0.json.get_or_init(|| self.library().to_string(false).expect("a tokenizer's parts are all serializable"))
    }
}
