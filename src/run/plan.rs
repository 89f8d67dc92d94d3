//! From what a user asks for to a config that is whole and checked, before any run is made of it.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::{RunConfig, STARTER, Sessions, lexicon};
use crate::data::vectors::Vectors;
use crate::data::{source, store};
use crate::settings::{Encoding, Overrides, Settings, Size, TaskKind};

/// Marks an error as the fault of what was asked, not of the data or the machine.
#[derive(Debug)]
pub struct WrongUsage(pub anyhow::Error);

impl std::fmt::Display for WrongUsage {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:#}", self.0)
    }
}

impl std::error::Error for WrongUsage {}

/// The settings in a TOML file, whose paths count from its own folder, or in the preset of that name.
pub fn read_settings(task: TaskKind, path: &Path) -> Result<Overrides> {
    if let Some(preset) = Overrides::preset(task, &path.to_string_lossy()).filter(|_| !path.is_file()) {
        return Overrides::parse(preset);
    }
    let text = source::read(path, Encoding::Utf8)?;
    let file = Overrides::parse(&text).with_context(|| format!("in {}", path.display())).map_err(WrongUsage)?;
    if let Some(own) = text.parse::<toml::Table>()?.get("task").filter(|own| own.as_str() != Some(&task.to_string())) {
        return Err(WrongUsage(anyhow!("{} holds settings for the task {own}, not {task}", path.display())).into());
    }
    Ok(anchored(file, path))
}

/// Settings from the file at `path`, with their paths counted from its folder.
pub fn anchored(mut file: Overrides, path: &Path) -> Overrides {
    let folder = path.parent().unwrap_or(Path::new(""));
    file.dev = file.dev.map(|dev| store::relative_to(folder, &dev));
    file.vectors = file.vectors.map(|vectors| folder.join(vectors));
    for name in [&mut file.model, &mut file.tokenizer].into_iter().flatten().filter(|name| folder.join(name).is_dir()) {
        *name = folder.join(&name).display().to_string();
    }
    file
}

impl Sessions {
    /// Lays `layers` in turn over the defaults for the task and its model. It reads no data.
    /// The last layer may hold only settings that have an effect.
    pub fn plan(&self, task: TaskKind, data: &[PathBuf], layers: &[&Overrides]) -> Result<RunConfig> {
        let has_parent = Overrides::needs_parent(task, layers);
        let base = Overrides { model: has_parent.then(|| STARTER.to_owned()), ..Overrides::default() };
        let resolve = |size| Settings::resolve(task, size, &[&[&base], layers].concat()).map_err(WrongUsage);
        let mut settings = resolve(layers.iter().rev().find_map(|layer| layer.size).unwrap_or(Size::Small))?;
        if let Some(name) = settings.model.clone() {
            let parent = self.model(Some(&name))?.config()?;
            parent.check_encoder().with_context(|| format!("cannot start from `{name}`"))?;
            settings = resolve(parent.size())?;
            if layers.iter().all(|layer| layer.seq_len.is_none()) {
                settings.seq_len = settings.seq_len.min(parent.window());
            }
            let (wanted, most) = (settings.seq_len, parent.positions());
            ensure!(wanted <= most, "--seq-len is {wanted}, but `{name}` has positions for {most} tokens");
        } else if let Some(name) = &settings.tokenizer {
            self.tokenizer(Some(name))?;
        }
        for name in [&mut settings.model, &mut settings.tokenizer].into_iter().flatten() {
            *name = self.lasting_name(name)?;
        }
        let locate = |named: &PathBuf| anyhow::Ok(path::absolute(store::locate(named)?)?);
        settings.dev = settings.dev.as_ref().map(locate).transpose()?;
        settings.vectors = settings.vectors.as_ref().map(path::absolute).transpose()?;
        ensure!(
            !data.contains(&source::STANDARD_INPUT.into()),
            "a run can't be resumed from standard input; give it files"
        );
        // A tagger's default length depends on its data.
        settings.epochs.take_if(|_| task == TaskKind::Ner && layers.iter().all(|layer| layer.epochs.is_none()));
        if let Some(path) = &settings.vectors {
            Vectors::check_start(path, lexicon::encoding(&settings)).context(lexicon::UNUSABLE)?;
        }
        let weighs_each = settings.weights.as_ref().is_none_or(|weights| weights.0.len() == data.len());
        ensure!(weighs_each, "--weights needs a number for each of the {} corpora", data.len());
        let config = RunConfig::new(task, data.iter().map(locate).collect::<Result<_, _>>()?, settings);
        config.placement().check().map(|()| config)
    }
}
