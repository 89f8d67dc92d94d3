//! Models from the Hugging Face Hub, kept in the cache that Python's libraries use too.

mod remote;
#[cfg(test)]
mod tests;
mod upload;

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;

use super::download::Failure::{self, Unreachable};
pub use super::waiting::hide_progress;
use remote::Remote;
pub use upload::{Destination, Visibility};

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
const ADDED_TOKENS: &str = "added_tokens.json";
const SIGN_IN: &str = "set HF_TOKEN or run `hf auth login`";

/// Sets of files that each do one job, the preferred set first.
type Choices = &'static [&'static [&'static str]];
const VOCABULARY: Choices = &[&[TOKENIZER], &["vocab.json", "merges.txt"], &["vocab.txt"], &["ngrams.tsv"]];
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

fn is_on(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| matches!(&*value.to_lowercase(), "1" | "on" | "yes" | "true"))
}

/// The environment variable that keeps this machine from the Hub, if one does.
fn offline_setting() -> Option<&'static str> {
    ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter().find(|name| is_on(name))
}

fn fetch(id: &str, needs: &[Choices]) -> Result<PathBuf> {
    ensure!(is_id(id), "{id:?} is not a Hub id, which has the form owner/name");
    let cache = hf_hub::resolve_cache_dir();
    // A model that is in the cache needs no client.
    let (repository, remote) = (Repository::in_cache(&cache, id), LazyCell::new(Remote::new));
    repository.fetch(needs, |revision, file| {
        if let Some(setting) = offline_setting() {
            bail!(Unreachable(format!("it is not in {}, and {setting} is set", cache.display())));
        }
        remote.as_ref().map_err(|error| anyhow!("{error:#}"))?.download(&repository, revision, file)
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
            (Err(error), Some(commit)) if matches!(error.downcast_ref::<Failure>(), Some(Unreachable(_))) => {
                Ok(self.snapshot(&commit))
            }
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

    /// A bare vocabulary lacks its case and its added tokens, and another tool may have left out the files with them.
    fn knows_tokenizer_settings(&self, commit: &str) -> bool {
        let has = |file| self.snapshot(commit).join(file).is_file();
        let knows = |file| has(file) || self.absences(commit).join(file).exists();
        has(TOKENIZER) || knows(TOKENIZER_CONFIG) && knows(ADDED_TOKENS)
    }

    fn complete(&self, needs: &[Choices], download: impl Fn(&str, &str) -> Result<Option<PathBuf>>) -> Result<PathBuf> {
        let config = download("main", CONFIG)?
            .with_context(|| format!("there is no such model, or it has no {CONFIG}; check the spelling"))?;
        // Asking by commit keeps the files together even if the model is updated meanwhile.
        let commit = config.parent().and_then(Path::file_name).context("the cache has no snapshot")?.to_string_lossy();
        let get = |file: &str| -> Result<bool> {
            let found = self.snapshot(&commit).join(file).is_file() || download(&commit, file)?.is_some();
            if !found {
                std::fs::create_dir_all(self.absences(&commit))?;
                std::fs::write(self.absences(&commit).join(file), "")?;
            }
            Ok(found)
        };
        // Optional files go first, so that an interrupted download always lacks a needed one.
        for file in [TOKENIZER_CONFIG, "special_tokens_map.json", ADDED_TOKENS, "accents.txt"] {
            get(file)?;
        }
        'needs: for choices in needs {
            for files in *choices {
                if files.iter().try_fold(true, |all, file| anyhow::Ok(all && get(file)?))? {
                    continue 'needs;
                }
            }
            bail!("it has no {}", choices.iter().map(|files| files.join(" with ")).join(" or "));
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
