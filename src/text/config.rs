//! What the files beside a vocabulary say about its tokenizer.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokenizers::{AddedToken, ModelWrapper, NormalizerWrapper, PreTokenizerWrapper};

use crate::data::source;
use crate::settings::Encoding;

pub type Library = tokenizers::Tokenizer;

/// What a `tokenizer_class` of Transformers makes of a folder.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum TokenizerClass {
    #[default]
    Unnamed,
    /// BERT's steps, for which vocab.txt is enough.
    WordList,
    /// RoBERTa's steps, for which vocab.json and merges.txt are enough.
    ByteLevel,
    /// Other steps, which only tokenizer.json records.
    Recorded,
    /// tokenizer.json as it is, whatever the configuration says.
    Generic,
}

impl TokenizerClass {
    fn named(name: &str) -> Option<Self> {
        Some(match name.trim_end_matches("Fast").trim_end_matches("Tokenizer") {
            "Bert" | "ConvBert" | "DistilBert" | "Electra" | "MobileBert" | "MPNet" => Self::WordList,
            "Roberta" | "Bart" | "Deberta" | "GPT2" | "Longformer" => Self::ByteLevel,
            "XLMRoberta" | "Albert" | "Camembert" | "DebertaV2" | "Gemma" | "Herbert" => Self::Recorded,
            "PreTrained" | "TokenizersBackend" => Self::Generic,
            _ => return None,
        })
    }
}

fn read_object<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    if !path.exists() {
        return Ok(T::default());
    }
    serde_json::from_str(&source::read(path, Encoding::Utf8)?)
        .with_context(|| format!("{} is not the JSON object that Transformers saves", path.display()))
}

#[derive(Default)]
pub struct TokenizerConfig {
    /// Those of tokenizer_config.json and special_tokens_map.json.
    pub keys: Map<String, Value>,
    pub class: TokenizerClass,
    /// The tokens that were added to the vocabulary, by id.
    added: BTreeMap<u32, AddedToken>,
}

impl TokenizerConfig {
    /// What is saved beside a tokenizer.
    pub fn of(tokenizer: &super::Tokenizer) -> Self {
        let name = |id| tokenizer.library().id_to_token(id);
        let special = tokenizer.special();
        let keys = json!({
            // Under a model's own class, Transformers drops the normalizer.
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_input_names": ["input_ids", "attention_mask"],
            "clean_up_tokenization_spaces": false,
            "bos_token": name(special.start),
            "cls_token": name(special.start),
            "eos_token": name(special.end),
            "sep_token": name(special.end),
            "pad_token": name(special.pad),
            "mask_token": name(special.mask),
            "unk_token": name(tokenizer.unknown()),
        });
        Self { keys: keys.as_object().cloned().unwrap_or_default(), class: TokenizerClass::Generic, ..Self::default() }
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let read = |name| read_object::<Map<_, _>>(&folder.join(name));
        let mut config = Self { keys: read("tokenizer_config.json")?, ..Self::default() };
        config.keys.extend(read("special_tokens_map.json")?);
        // A fault in the model's own configuration is for the model to report.
        let of_model = read("config.json").unwrap_or_default();
        if let Some(name) = config.name("tokenizer_class").or_else(|| of_model.get("tokenizer_class")?.as_str()) {
            let advice =
                "if a tokenizer.json holds them all, set the class to PreTrainedTokenizerFast in tokenizer_config.json";
            config.class = TokenizerClass::named(name).with_context(|| {
                format!("{} has the tokenizer_class {name:?}, whose steps nomolab lacks; {advice}", folder.display())
            })?;
        }
        config.added = config.read_added(folder)?;
        Ok(config)
    }

    /// Transformers now keeps added tokens in the configuration, and reads added_tokens.json only if they are not there.
    fn read_added(&self, folder: &Path) -> Result<BTreeMap<u32, AddedToken>> {
        if let Some(tokens) = self.keys.get("added_tokens_decoder") {
            let path = folder.join("tokenizer_config.json");
            return serde_json::from_value(tokens.clone())
                .with_context(|| format!("cannot read the added_tokens_decoder of {}", path.display()));
        }
        let lists = self.keys.iter().filter(|(key, _)| key.ends_with("_special_tokens"));
        let named = self.keys.iter().filter(|(key, _)| key.ends_with("_token")).map(|(_, token)| token);
        let special: Vec<_> = lists.filter_map(|(_, it)| it.as_array()).flatten().chain(named).map(content).collect();
        let ids: BTreeMap<String, u32> = read_object(&folder.join("added_tokens.json"))?;
        Ok(ids.iter().map(|(text, &id)| (id, AddedToken::from(text, special.contains(&Some(text))))).collect())
    }

    /// Adds the tokens that tokenizer.json did not. Each must get its recorded id, which is its row in the model.
    pub fn add_tokens(&self, library: &mut Library) -> Result<()> {
        let known = library.get_added_vocabulary().get_vocab();
        let missing: Vec<_> = self.added.iter().filter(|(_, token)| !known.contains_key(&token.content)).collect();
        library.add_tokens(missing.iter().map(|(_, token)| (*token).clone())).map_err(anyhow::Error::from_boxed)?;
        for (&id, AddedToken { content, .. }) in missing {
            ensure!(
                library.token_to_id(content) == Some(id),
                "the added token {content:?} cannot have its id {id} in this vocabulary; take added_tokens.json and \
                 tokenizer_config.json from the same model"
            );
        }
        Ok(())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.keys.get(key)?.as_bool()
    }

    pub fn name(&self, key: &str) -> Option<&str> {
        content(self.keys.get(key)?)
    }

    /// The name and id of the token that is configured under one of `keys`, or else has one of the usual names.
    pub fn special(&self, library: &Library, keys: &[&str], usual: [&str; 2]) -> Result<(String, u32)> {
        let mut names: Vec<&str> = usual.into();
        // A BERT may have RoBERTa's names among its ordinary entries.
        if matches!(library.get_model(), ModelWrapper::WordPiece(_)) {
            names.reverse();
        }
        let mut names = keys.iter().filter_map(|key| self.name(key)).chain(names);
        names.find_map(|name| Some((name.into(), library.token_to_id(name)?))).with_context(|| {
            let [one, other] = usual;
            format!("the vocabulary has neither {one} nor {other}; name its `{}` in tokenizer_config.json", keys[0])
        })
    }

    /// As in Transformers, the configuration overrides a stock BERT or RoBERTa step.
    pub fn override_steps(&self, library: &mut Library) -> Result<()> {
        if self.class == TokenizerClass::Generic {
            return Ok(());
        }
        if let Some(&NormalizerWrapper::BertNormalizer(mut step)) = library.get_normalizer() {
            step.lowercase = self.flag("do_lower_case").unwrap_or(step.lowercase);
            step.strip_accents = self.flag("strip_accents").or(step.strip_accents);
            step.handle_chinese_chars = self.flag("tokenize_chinese_chars").unwrap_or(step.handle_chinese_chars);
            library.with_normalizer(Some(step)).map_err(anyhow::Error::from_boxed)?;
        }
        if let Some(&PreTokenizerWrapper::ByteLevel(step)) = library.get_pre_tokenizer()
            && let Some(add_prefix_space) = self.flag("add_prefix_space")
        {
            library.with_pre_tokenizer(Some(step.add_prefix_space(add_prefix_space)));
        }
        Ok(())
    }
}

/// A token is written as its text, or as an object that holds the text.
fn content(token: &Value) -> Option<&str> {
    token.get("content").unwrap_or(token).as_str()
}
