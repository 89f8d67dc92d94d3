//! Tokenizers from the files of a Hugging Face folder, and back.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokenizers::models::{bpe::BPE, unigram::Unigram, wordpiece::WordPiece};
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::processors::roberta::RobertaProcessing;
use tokenizers::{
    AddedToken, DecoderWrapper, Model, ModelWrapper, NormalizerWrapper, PostProcessorWrapper, PreTokenizerWrapper,
    TokenizerImpl, decoders,
};

use super::config::TokenizerClass::{ByteLevel, Generic, Recorded, Unnamed, WordList};
use super::config::{Library, TokenizerConfig};
use super::pieces::{BYTE_SYMBOLS, byte_level};
use super::training_text::{self, VocabularyStats};
use super::{SpecialIds, Tokenizer};
use crate::data::{atomic, source};
use crate::settings::Encoding;

impl Tokenizer {
    /// Loads tokenizer.json, or else vocab.json with merges.txt or vocab.txt, whichever the tokenizer's class reads.
    pub fn load(folder: &Path) -> Result<Self> {
        let config = TokenizerConfig::read(folder)?;
        let [whole, vocab, merges, word_list] =
            ["tokenizer.json", "vocab.json", "merges.txt", "vocab.txt"].map(|name| folder.join(name));
        let (path, library) = if whole.exists() {
            (&whole, parse(source::read(&whole, Encoding::Utf8)?.as_bytes()))
        } else if vocab.exists() && merges.exists() && matches!(config.class, Unnamed | ByteLevel) {
            (&vocab, roberta(&vocab, &merges))
        } else if word_list.exists() && matches!(config.class, Unnamed | WordList) {
            (&word_list, bert(&source::read(&word_list, Encoding::Utf8)?, &config))
        } else {
            let others = match config.class {
                Unnamed => ", vocab.txt, or vocab.json and merges.txt",
                WordList => " or vocab.txt, for its tokenizer_class",
                ByteLevel => ", or vocab.json and merges.txt, for its tokenizer_class",
                Recorded | Generic => ", for its tokenizer_class; `save_pretrained` in Transformers writes one",
            };
            bail!("{} has no tokenizer: it needs tokenizer.json{others}", folder.display());
        };
        let tokenizer =
            library.map_err(anyhow::Error::from_boxed).and_then(|library| Self::configure(library, &config));
        tokenizer.with_context(|| format!("cannot use {} as a tokenizer", path.display()))
    }

    /// Reads the content of a tokenizer.json.
    pub fn from_json(tokenizer_json: &[u8]) -> Result<Self> {
        let library = parse(tokenizer_json).map_err(anyhow::Error::from_boxed).context("cannot read the tokenizer")?;
        Self::configure(library, &TokenizerConfig::default())
    }

    /// Writes tokenizer.json and tokenizer_config.json, from which Transformers gets the same ids.
    pub fn save(&self, folder: &Path, max_length: usize) -> Result<()> {
        let mut config = Value::Object(TokenizerConfig::of(self).keys);
        config["model_max_length"] = max_length.into();
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        atomic::write(&folder.join("tokenizer_config.json"), format!("{config:#}\n"))?;
        atomic::write(&folder.join("tokenizer.json"), self.json())
    }

    pub(super) fn configure(mut library: Library, config: &TokenizerConfig) -> Result<Self> {
        config.add_tokens(&mut library)?;
        let start = config.special(&library, &["cls_token", "bos_token"], ["<s>", "[CLS]"])?;
        let end = config.special(&library, &["sep_token", "eos_token"], ["</s>", "[SEP]"])?;
        let pad = config.special(&library, &["pad_token"], ["<pad>", "[PAD]"])?;
        let mask = config.special(&library, &["mask_token"], ["<mask>", "[MASK]"])?;
        let unknown = config.special(&library, &["unk_token"], ["<unk>", "[UNK]"])?;
        let special = SpecialIds { start: start.1, end: end.1, pad: pad.1, mask: mask.1 };

        let added = library.get_added_tokens_decoder();
        let tokens = [&start, &end, &pad, &mask, &unknown].map(|(name, id)| {
            let token = added.get(id).cloned().unwrap_or_else(|| AddedToken::from(name, true)).special(true);
            if *id == special.mask { token.lstrip(true) } else { token }
        });
        library.add_special_tokens(tokens).map_err(anyhow::Error::from_boxed)?;
        library.set_encode_special_tokens(true);
        library.with_padding(None).with_truncation(None).map_err(anyhow::Error::from_boxed)?;
        if matches!(library.get_post_processor(), None | Some(PostProcessorWrapper::ByteLevel(_))) {
            let framing: PostProcessorWrapper = match library.get_model() {
                ModelWrapper::WordPiece(_) => BertProcessing::new(end, start).into(),
                _ => RobertaProcessing::new(end, start).trim_offsets(false).into(),
            };
            library.with_post_processor(Some(framing));
        }
        if let ModelWrapper::BPE(model) = library.get_model()
            && model.dropout.is_some()
        {
            let mut steady = model.clone();
            steady.dropout = None;
            library.with_model(steady);
        }
        config.override_steps(&mut library)?;
        training_text::restore_steps(&mut library)?;
        Ok(Self::new(library, special, unknown.1))
    }
}

/// Left to find the kind of model itself, the library builds the vocabulary several times over. Skimming is cheaper.
pub(super) fn parse(json: &[u8]) -> tokenizers::Result<Library> {
    #[derive(Deserialize)]
    struct File {
        model: Hints,
    }
    #[derive(Deserialize)]
    struct Hints {
        merges: Option<IgnoredAny>,
        unk_id: Option<IgnoredAny>,
        max_input_chars_per_word: Option<IgnoredAny>,
    }
    fn with_model<M: DeserializeOwned + Model + Into<ModelWrapper>>(json: &[u8]) -> tokenizers::Result<Library> {
        type With<M> = TokenizerImpl<M, NormalizerWrapper, PreTokenizerWrapper, PostProcessorWrapper, DecoderWrapper>;
        Ok(serde_json::from_slice::<With<M>>(json)?.into())
    }
    match serde_json::from_slice::<File>(json)?.model {
        Hints { merges: Some(_), .. } => with_model::<BPE>(json),
        Hints { unk_id: Some(_), .. } => with_model::<Unigram>(json),
        Hints { max_input_chars_per_word: Some(_), .. } => with_model::<WordPiece>(json),
        _ => Library::from_bytes(json),
    }
}

fn roberta(vocab: &Path, merges: &Path) -> tokenizers::Result<Library> {
    let (vocab, merges) = BPE::read_file(&vocab.to_string_lossy(), &merges.to_string_lossy())?;
    // Other BPEs merge characters, and mark a word with `▁`, `@@` or `</w>` where this one has a symbol for the space.
    let is_bytes = |part: &String| part.chars().all(|symbol| BYTE_SYMBOLS.contains(&symbol)) && !part.ends_with("</w>");
    if !vocab.contains_key("Ġ") || !merges.iter().all(|(left, right)| is_bytes(left) && is_bytes(right)) {
        return Err("it and merges.txt are not byte-level, and do not say how text is cut; add a tokenizer.json".into());
    }
    let mut library = Library::new(BPE::builder().vocab_and_merges(vocab, merges).build()?);
    library.with_pre_tokenizer(Some(byte_level(false))).with_decoder(Some(byte_level(false)));
    Ok(library)
}

fn bert(word_list: &str, config: &TokenizerConfig) -> tokenizers::Result<Library> {
    let unknown = config.name("unk_token").unwrap_or("[UNK]").into();
    let model = WordPiece::builder().vocab(WordPiece::read_bytes(word_list.as_bytes())?).unk_token(unknown).build()?;
    let mut library = Library::new(model);
    let stats = VocabularyStats::of(&library);
    let keeps_accents = config.flag("do_lower_case").is_none() && stats.has_greek_accents();
    let normalizer = BertNormalizer::new(true, true, keeps_accents.then_some(false), stats.is_uncased());
    library.with_normalizer(Some(normalizer))?;
    library.with_pre_tokenizer(Some(BertPreTokenizer)).with_decoder(Some(decoders::wordpiece::WordPiece::default()));
    Ok(library)
}
