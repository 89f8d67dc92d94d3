//! Models from the Hugging Face Hub, kept in the cache that Python's libraries use too.

mod download;
#[cfg(test)]
mod tests;
mod upload;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub use download::hide_progress;
use download::{Remote, Unreachable};
pub use upload::{Destination, Visibility};

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";

/// Sets of files that each do one job, the preferred set first.
type Choices = &'static [&'static [&'static str]];
const VOCABULARY: Choices = &[&[TOKENIZER], &["vocab.txt"], &["vocab.json", "merges.txt"], &["ngrams.tsv"]];
const WEIGHTS: Choices = &[&["model.safetensors"], &["pytorch_model.bin"]];

/// The folder that holds a model's configuration, tokenizer and weights, downloaded first if need be.
pub fn fetch_model(id: &str) -> Result<PathBuf> {
    fetch(id, &[VOCABULARY, WEIGHTS])
}

/// As [`fetch_model`], without the weights.
pub fn fetch_tokenizer(id: &str) -> Result<PathBuf> {
    fetch(id, &[VOCABULARY])
}

/// Whether the text has the form of a Hub id: `owner/name`, or a bare name such as `xlm-roberta-base`.
pub fn is_id(text: &str) -> bool {
    let is_name = |name: &str| {
        (1..=96).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            && name.trim_matches(['-', '.']) == name
    };
    text.splitn(2, '/').all(is_name) && !text.contains("--") && !text.contains("..") && !text.ends_with(".git")
}

/// Whether a model of this id has been downloaded.
pub fn is_cached(id: &str) -> bool {
    Repository::in_cache(&hf_hub::resolve_cache_dir(), id).folder.is_dir()
}

/// The environment variable that keeps this machine from the Hub, if one does.
fn offline_setting() -> Option<&'static str> {
    ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter().find(|name| {
        std::env::var(name).is_ok_and(|value| matches!(&*value.to_lowercase(), "1" | "on" | "yes" | "true"))
    })
}

fn fetch(id: &str, needs: &[Choices]) -> Result<PathBuf> {
    if !is_id(id) {
        bail!("{id:?} is not a Hub id, which has the form owner/name");
    }
    let cache = hf_hub::resolve_cache_dir();
    let offline = offline_setting();
    let remote = Remote::new(id);
    Repository::in_cache(&cache, id).fetch(needs, |revision, file| match offline {
        Some(setting) => Err(Unreachable(format!("it is not in {}, and {setting} is set", cache.display())).into()),
        None => remote.download(revision, file),
    })
}

/// One model's part of the cache.
struct Repository<'a> {
    id: &'a str,
    folder: PathBuf,
}

impl<'a> Repository<'a> {
    fn in_cache(cache: &Path, id: &'a str) -> Self {
        Self { id, folder: cache.join(format!("models--{}", id.replace('/', "--"))) }
    }

    /// `download` puts a revision's file in the cache and returns its path there, or nothing if the Hub lacks it.
    fn fetch(&self, needs: &[Choices], download: impl Fn(&str, &str) -> Result<Option<PathBuf>>) -> Result<PathBuf> {
        let usable = self.usable_commit(needs);
        if let Some(commit) = usable.as_ref().filter(|commit| self.knows_tokenizer_settings(commit)) {
            return Ok(self.snapshot(commit));
        }
        match (self.complete(needs, download), usable) {
            (Err(error), Some(commit)) if error.is::<Unreachable>() => Ok(self.snapshot(&commit)),
            (result, _) => result.with_context(|| format!("cannot get {} from the Hugging Face Hub", self.id)),
        }
    }

    /// The cached commit, if it has all that is needed. A file enters a snapshot only when it is whole.
    fn usable_commit(&self, needs: &[Choices]) -> Option<String> {
        let commit = std::fs::read_to_string(self.folder.join("refs/main")).ok()?.trim().to_owned();
        let has = |file: &&str| self.snapshot(&commit).join(file).is_file();
        let met = |choices: &Choices| choices.iter().any(|files| files.iter().all(has));
        (has(&CONFIG) && needs.iter().all(met)).then_some(commit)
    }

    /// A bare vocabulary does not say whether it is cased, and another tool may have left out the file that does.
    fn knows_tokenizer_settings(&self, commit: &str) -> bool {
        [TOKENIZER, TOKENIZER_CONFIG].iter().any(|file| self.snapshot(commit).join(file).is_file())
            || self.absences(commit).join(TOKENIZER_CONFIG).exists()
    }

    fn complete(&self, needs: &[Choices], download: impl Fn(&str, &str) -> Result<Option<PathBuf>>) -> Result<PathBuf> {
        let config = download("main", CONFIG)?
            .with_context(|| format!("there is no such model, or it has no {CONFIG}; check the spelling"))?;
        // Asking by commit keeps the files together even if the model is updated meanwhile.
        let commit = config.parent().and_then(Path::file_name).context("the cache has no snapshot")?.to_string_lossy();
        let get = |file: &str| -> Result<bool> {
            let found = self.snapshot(&commit).join(file).is_file() || download(&commit, file)?.is_some();
            if !found {
                // Not every mirror's answer lets hf-hub leave this mark itself.
                std::fs::create_dir_all(self.absences(&commit))?;
                std::fs::write(self.absences(&commit).join(file), "")?;
            }
            Ok(found)
        };
        // Optional files go first, so that an interrupted download always lacks a needed one.
        get(TOKENIZER_CONFIG)?;
        get("special_tokens_map.json")?;
        get("accents.txt")?;
        'needs: for choices in needs {
            for files in *choices {
                if files.iter().try_fold(true, |all, file| anyhow::Ok(all && get(file)?))? {
                    continue 'needs;
                }
            }
            let names: Vec<_> = choices.iter().map(|files| files.join(" with ")).collect();
            bail!("it has no {}", names.join(" or "));
        }
        Ok(self.snapshot(&commit))
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    /// The folder with an empty file for each one that the commit is known to lack.
    fn absences(&self, commit: &str) -> PathBuf {
        self.folder.join(".no_exist").join(commit)
    }
}
