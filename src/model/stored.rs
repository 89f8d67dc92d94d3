//! Stored models: a standard Hugging Face folder, or the starter inside the binary.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::bag::BagConfig;
use super::{Config, Head, Model, Placement, Tensors};
use crate::data::tensors::TensorFile;
use crate::data::{atomic, source};
use crate::ops::Purpose;
use crate::settings::Encoding;
use crate::text::{Accents, Tokenizer};

pub(super) const CONFIG_FILE: &str = "config.json";
pub const WEIGHTS_FILE: &str = "model.safetensors";

static STARTER_CONFIG: &str = include_str!("../../assets/starter/config.json");
static STARTER_TOKENIZER: &[u8] = include_bytes!("../../assets/starter/tokenizer.json");
static STARTER_WEIGHTS: &[u8] = include_bytes!("../../assets/starter/model.safetensors");

/// A network without its weights: what training does not change.
pub type Blueprint = (Config, Tokenizer);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stored {
    Starter,
    Folder(PathBuf),
}

impl std::fmt::Display for Stored {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Starter => out.write_str("the starter model"),
            Self::Folder(folder) => write!(out, "the model in {}", folder.display()),
        }
    }
}

impl Stored {
    fn parse<T>(&self, parse: fn(&str) -> Result<T>) -> Result<T> {
        let Self::Folder(folder) = self else { return parse(STARTER_CONFIG) };
        let path = folder.join(CONFIG_FILE);
        parse(&source::read(&path, Encoding::Utf8)?).with_context(|| format!("cannot use {}", path.display()))
    }

    /// Its folder and config, if it reads a bag of n-grams.
    pub fn bag(&self) -> Result<Option<(&Path, BagConfig)>> {
        match self {
            Self::Folder(folder) if Self::is_created(folder) => {
                Ok(self.parse(BagConfig::parse)?.map(|it| (&**folder, it)))
            }
            _ => Ok(None),
        }
    }

    fn check_is_network(&self) -> Result<()> {
        let Some((_, BagConfig { model_type, .. })) = self.bag()? else { return Ok(()) };
        bail!(
            "{self} is of --method {model_type}, which has no network and no tokenizer; it serves `classify` and `eval`"
        )
    }

    pub fn config(&self) -> Result<Config> {
        self.check_is_network().and_then(|()| self.parse(Config::parse))
    }

    pub fn head(&self) -> Result<Head> {
        self.bag()?.map_or_else(|| Ok(self.config()?.head), |(_, config)| Ok(Head::Topics(config.topics)))
    }

    pub fn tokenizer(&self) -> Result<Tokenizer> {
        match self {
            Self::Starter => Tokenizer::from_json(STARTER_TOKENIZER),
            Self::Folder(folder) => self.check_is_network().and_then(|()| Tokenizer::load(folder)),
        }
    }

    pub fn blueprint(&self) -> Result<Blueprint> {
        Ok((self.config()?, self.tokenizer()?))
    }

    pub fn accents(&self, tokenizer: &Tokenizer) -> Result<Accents> {
        Accents::of(tokenizer, if let Self::Folder(folder) = self { Some(folder) } else { None })
    }

    pub fn weights(&self) -> Result<TensorFile> {
        let Self::Folder(folder) = self else { return TensorFile::from_static(STARTER_WEIGHTS) };
        match [WEIGHTS_FILE, "pytorch_model.bin"].iter().map(|name| folder.join(name)).find(|path| path.exists()) {
            Some(path) => TensorFile::open(&path),
            None => bail!("{} has no weights: neither {WEIGHTS_FILE} nor pytorch_model.bin", folder.display()),
        }
    }

    /// Makes a model and reads the tokenizer side by side, since for XLM-R each takes a while.
    pub fn with_tokenizer(&self, make: impl FnOnce() -> Result<Model> + Send) -> Result<(Model, Tokenizer)> {
        self.check_is_network()?;
        let (model, tokenizer) = rayon::join(make, || self.tokenizer());
        let (model, tokenizer) = (model.with_context(|| format!("cannot load {self}"))?, tokenizer?);
        model.config.check_fit(&tokenizer).with_context(|| format!("cannot load {self}"))?;
        Ok((model, tokenizer))
    }

    /// The model, ready to answer.
    pub fn load(&self, placement: Placement) -> Result<(Model, Tokenizer)> {
        self.with_tokenizer(|| {
            let (mut model, weights) = (Model::blank(self.config()?, placement, Purpose::Inference)?, self.weights()?);
            let has_head = model.config.head != Head::MaskedLm || model.finds_head_in(&weights);
            ensure!(has_head, "it has no head that predicts masked words, tags or topics; it can be fine-tuned");
            model.load_rows(&weights, &model.config.rows_for(&model.config.head).unwrap_or_default(), 0)?;
            Ok(model)
        })
    }

    /// Writes the parts of a model's folder that training does not change.
    pub fn create(folder: &Path, config: &Config, tokenizer: &Tokenizer) -> Result<()> {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        tokenizer.save(folder, config.window())?;
        atomic::write(&folder.join(CONFIG_FILE), config.to_json()?)
    }

    /// Whether [`Stored::create`] has run to its end in `folder`.
    pub fn is_created(folder: &Path) -> bool {
        folder.join(CONFIG_FILE).exists()
    }

    pub fn discard_weights(folder: &Path) -> Result<()> {
        let weights = folder.join(WEIGHTS_FILE);
        if weights.exists() { fs::remove_file(&weights) } else { Ok(()) }
            .with_context(|| format!("cannot remove {}", weights.display()))
    }

    pub fn save_weights(folder: &Path, weights: &Tensors) -> Result<()> {
        atomic::replace(&folder.join(WEIGHTS_FILE), |path| weights.write(path, ("format", "pt".into())))
    }
}
