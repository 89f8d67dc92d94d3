//! The folder that holds runs, and what a name given for a run or a model stands for.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Run, RunConfig};
use crate::data::hub;
use crate::model::{Stored, WEIGHTS_FILE};
use crate::settings::STARTER;
use crate::text::Tokenizer;

pub fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || " ._-+=,@".contains(letter));
    ensure!(
        is_plain && name.starts_with(char::is_alphanumeric) && name.len() <= 200 && name != STARTER,
        "{name:?} can't name a run: start with a letter or digit, use only those, spaces and ._-+=,@, \
         stay within 200 bytes, and leave `{STARTER}` to the bundled model"
    );
    Ok(())
}

#[derive(Clone, Debug)]
pub struct Sessions {
    pub folder: PathBuf,
}

impl Sessions {
    /// Every run, the most recently active first.
    pub fn runs(&self) -> Result<Vec<Run>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.with_context(|| format!("cannot read {}", self.folder.display()))?,
        };
        let mut runs: Vec<_> = entries.filter_map(|entry| Run::at(&entry.ok()?.path())).collect();
        runs.sort_by_cached_key(|run| std::cmp::Reverse(run.last_active()));
        Ok(runs)
    }

    fn find(&self, name: &str) -> Option<Run> {
        Run::at(&self.folder.join(name)).or_else(|| Run::at(Path::new(name)))
    }

    /// The run of this name, or in this folder.
    pub fn run(&self, name: &str) -> Result<Run> {
        self.find(name)
            .with_context(|| format!("there is no run `{name}` in {}{}", self.folder.display(), self.hint(name)))
    }

    fn hint(&self, name: &str) -> String {
        let names = self.runs().unwrap_or_default().into_iter().map(|run| run.name);
        let near = names
            .filter(|other| strsim::jaro_winkler(other, name) > 0.8)
            .min_by_key(|other| strsim::levenshtein(other, name));
        near.map(|other| format!("; the nearest is `{other}`")).unwrap_or_default()
    }

    /// Makes a new run, named `name`, or else `stem` and the first free number. It never takes over a folder.
    pub fn create(&self, name: Option<&str>, stem: &str, config: &RunConfig) -> Result<Run> {
        name.map(check_name).transpose()?;
        fs::create_dir_all(&self.folder).with_context(|| format!("cannot create {}", self.folder.display()))?;
        let mut number = 0;
        let run = loop {
            number += 1;
            let chosen = name.map_or_else(|| format!("{stem}-{number}"), str::to_owned);
            let folder = std::path::absolute(self.folder.join(&chosen))?;
            match fs::create_dir(&folder) {
                Ok(()) => break Run { name: chosen, folder },
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                    bail!("cannot create {}: {error}", folder.display())
                }
                Err(_) if name.is_some() => {
                    bail!(
                        "a run named `{chosen}` exists; continue it with `nomolab resume {chosen}`, or choose another --name"
                    )
                }
                Err(_) => {}
            }
        };
        for folder in [run.model(), run.checkpoints(), run.control()] {
            fs::create_dir(folder)?;
        }
        run.write_config(config)?;
        File::create(run.journal())?;
        Ok(run)
    }

    /// The run that a model's name stands for, if it stands for one.
    pub fn run_of_model(&self, name: Option<&str>) -> Option<Run> {
        let name = name?;
        self.find(name).or_else(|| Run::at(Path::new(name).parent().filter(|_| Path::new(name).ends_with("model"))?))
    }

    /// The model that predicts masked words for `name`: itself, or the one that it was fine-tuned from.
    /// Returns that model's name, and whether it is such a parent.
    pub fn masked_model(&self, name: Option<&str>) -> Result<(String, bool)> {
        let mut lineage = vec![name.unwrap_or(STARTER).to_owned()];
        while let Some(run) = self.run_of_model(lineage.last().map(String::as_str)) {
            let job = run.config()?.job;
            let Some(parent) = job.settings.model.filter(|it| job.kind.is_fine_tuning() && !lineage.contains(it))
            else {
                break;
            };
            lineage.push(parent);
        }
        Ok((lineage[lineage.len() - 1].clone(), lineage.len() > 1))
    }

    /// The folder among the runs that holds the demo's data.
    pub fn sample_name(task: crate::settings::TaskKind) -> String {
        format!(".sample-{task}")
    }

    /// What `--model` names: a run, a folder, a Hub id, or when left out the starter.
    pub fn model(&self, name: Option<&str>) -> Result<Stored> {
        if let Some(run) = self.run_of_model(name) {
            let has_weights = run.model().join(WEIGHTS_FILE).exists();
            let has_lost = !has_weights && run.standing()?.0 == super::Status::Finished;
            ensure!(
                !has_lost,
                "run `{}` has no weights: they were removed, as when a trial has lost in a sweep",
                run.name
            );
            ensure!(has_weights, "run `{}` has no model yet: it saves one at its first evaluation", run.name);
        }
        self.locate(name, hub::fetch_model)
    }

    /// The tokenizer of what `--model` names, without fetching its weights.
    pub fn tokenizer(&self, name: Option<&str>) -> Result<Tokenizer> {
        self.locate(name, hub::fetch_tokenizer)?.tokenizer()
    }

    fn locate(&self, name: Option<&str>, fetch: fn(&str) -> Result<PathBuf>) -> Result<Stored> {
        let Some(name) = name.filter(|&name| name != STARTER) else { return Ok(Stored::Starter) };
        let path = Path::new(name);
        let unknown = || format!("`{name}` is not a run in {}{}, nor a folder", self.folder.display(), self.hint(name));
        Ok(Stored::Folder(match self.find(name) {
            Some(run) => run.model(),
            None if path.is_dir() => path.to_owned(),
            None if path.is_file() => bail!("{name} is a file; give the folder that holds the model"),
            None if hub::is_id(name) => {
                fetch(name).with_context(|| format!("{}, and the Hub does not give it", unknown()))?
            }
            None => bail!("{}, nor a Hub id", unknown()),
        }))
    }

    /// `name` as a run's config keeps it, so that it means the same from any working folder.
    pub fn lasting_name(&self, name: &str) -> Result<String> {
        let is_here = name == STARTER || Run::at(&self.folder.join(name)).is_some();
        let is_path = !is_here && Path::new(name).exists();
        Ok(if is_path { std::path::absolute(name)?.display().to_string() } else { name.to_owned() })
    }
}
