//! From what a user asks for to a config that is whole and checked, before any run is made of it.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{RunConfig, Sessions};
use crate::data::{source, store};
use crate::model::Head;
use crate::settings::{Encoding, Overrides, Parent, TaskKind, WrongUsage};
use crate::task::Job;

/// The tokens of a default pass on a GPU. One that has no room for them halves it.
const GPU_PASS: usize = 64 * 512;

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
    file.corpus.iter_mut().flat_map(|paths| &mut paths.0).for_each(|path| *path = store::relative_to(folder, path));
    file.vectors = file.vectors.map(|vectors| folder.join(vectors));
    for name in [&mut file.model, &mut file.tokenizer, &mut file.teacher]
        .into_iter()
        .flatten()
        .filter(|name| folder.join(name).is_dir())
    {
        *name = folder.join(&name).display().to_string();
    }
    file
}

impl Sessions {
    /// Lays `layers` in turn over the defaults for the task and its model. It reads no data.
    /// The last layer may hold only settings that have an effect.
    pub fn plan(&self, task: TaskKind, data: &[PathBuf], layers: &[&Overrides]) -> Result<RunConfig> {
        let mut job = Job::resolve(task, layers, Parent::default())?;
        if let Some(name) = job.settings.model.clone() {
            let parent = self.model(Some(&name))?.config()?;
            parent.check_encoder().with_context(|| format!("cannot start from `{name}`"))?;

            job = Job::resolve(task, layers, parent.as_parent())?;
            let (wanted, most) = (job.settings.seq_len.unwrap_or(0), parent.shape().positions());
            ensure!(wanted <= most, "--seq-len is {wanted}, but `{name}` has positions for {most} tokens");
            if let Some(name) = &job.settings.tokenizer {
                parent.architecture.with_vocabulary(&self.tokenizer(Some(name))?)?;
            }
        } else if let Some(name) = &job.settings.tokenizer {
            self.tokenizer(Some(name))?;
        }
        if let Some(name) = &job.settings.teacher {
            ensure!(self.taught_task(name)? == task, "the teacher `{name}` was not trained for the task {task}");
        }
        job.task.profile().placement.check()?;
        ensure!(
            !data.contains(&source::STANDARD_INPUT.into()),
            "a run can't be resumed from standard input; give it files"
        );
        let mut settings = self.lasting(job.settings.clone())?;
        if let (Some(batch), Some(passes @ 2..), Some(length)) = (settings.batch, settings.accumulate, settings.seq_len)
            && layers.iter().all(|layer| layer.batch.is_none() && layer.accumulate.is_none())
            && job.task.profile().placement.finds_gpu()
        {
            let fits = |joined: &usize| passes % joined == 0 && joined * batch * length <= GPU_PASS;
            let joined = (1..=passes).rfind(fits).unwrap_or(1);
            (settings.batch, settings.accumulate) = (Some(batch * joined), Some(passes / joined));
        }
        RunConfig::new(data.iter().map(|path| locate(path)).collect::<Result<_>>()?, job).with(&settings)
    }

    /// The task that a model can teach.
    pub fn taught_task(&self, teacher: &str) -> Result<TaskKind> {
        match self.model(Some(teacher))?.head()? {
            Head::Tags(_) => Ok(TaskKind::Ner),
            Head::Topics(_) => Ok(TaskKind::Topics),
            Head::MaskedLm => bail!("`{teacher}` labels nothing; a teacher is a tagger or a classifier"),
        }
    }

    /// The same settings, with names and paths that mean the same from any working folder.
    pub fn lasting(&self, mut settings: Overrides) -> Result<Overrides> {
        for name in [&mut settings.model, &mut settings.tokenizer, &mut settings.teacher].into_iter().flatten() {
            *name = self.lasting_name(name)?;
        }
        settings.dev = settings.dev.as_deref().map(locate).transpose()?;
        for path in settings.corpus.iter_mut().flat_map(|paths| &mut paths.0) {
            *path = locate(path)?;
        }
        settings.vectors = settings.vectors.map(path::absolute).transpose()?;
        Ok(settings)
    }
}

fn locate(named: &Path) -> Result<PathBuf> {
    Ok(path::absolute(store::locate(named)?)?)
}
