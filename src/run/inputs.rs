//! What the inputs of every task share: finding dev data, holding some out, and the check before a run is made.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{CorpusSplit, RunConfig, SentenceSplit, TopicSplit, lexicon};
use crate::data::documents;
use crate::data::entities::Document;
use crate::data::splits::{Split, Splits};
use crate::data::vectors::Vectors;
use crate::ops::random::{Choice, Key};
use crate::settings::TaskKind;

/// What `--dev` stands for: of a folder with splits only its dev files, since the rest are not for choosing a model.
pub fn named_dev_files(dev: &Path) -> Result<Vec<PathBuf>> {
    let splits = Splits::find(dev)?;
    if !splits.files(Split::Dev).is_empty() {
        return Ok(splits.files(Split::Dev).to_vec());
    }
    ensure!(splits.files(Split::Train).is_empty(), "--dev {} has training data, and nothing named dev", dev.display());
    Ok(vec![dev.to_owned()])
}

/// Tells whether a file is at or below any of `paths`, by whatever name.
pub fn among(paths: &[PathBuf]) -> Result<impl Fn(&PathBuf) -> bool + use<>> {
    let files: HashSet<_> = documents::files(paths)?.iter().filter_map(|path| path.canonicalize().ok()).collect();
    Ok(move |path: &PathBuf| !files.is_empty() && path.canonicalize().is_ok_and(|path| files.contains(&path)))
}

/// A tenth of `count` things, chosen by seed: for each in turn, whether it is held out.
pub fn held_out(count: usize, seed: u32) -> impl Iterator<Item = bool> {
    (0..count).map(move |index| Key::new(seed, Choice::HoldOut).permute(index, count) < count.div_ceil(10))
}

impl RunConfig {
    /// Finds what can be found wrong quickly, so that no run is made of it, and fits a default length to the data.
    pub fn meet_inputs(&mut self, has_default_length: bool) -> Result<()> {
        self.placement().check()?;
        if let Some(path) = &self.settings.vectors {
            Vectors::check_start(path, lexicon::encoding(&self.settings)).context(lexicon::UNUSABLE)?;
        }
        match self.task {
            TaskKind::Pretrain => {
                let (corpora, weights) =
                    (self.data.len(), self.settings.weights.as_ref().map(|weights| weights.0.len()));
                ensure!(
                    weights.is_none_or(|weights| weights == corpora),
                    "--weights needs a number for each of the {corpora} corpora"
                );
                let split = CorpusSplit::open(&self.data, self.settings.dev.as_deref(), self.settings.encoding)?;
                [split.train].into_iter().chain(split.dev).try_for_each(|corpus| corpus.check_start())
            }
            TaskKind::Topics => TopicSplit::read(self).map(drop),
            TaskKind::Ner => {
                let train = SentenceSplit::read(self)?.train;
                if has_default_length {
                    self.settings.lengthen_for(train.iter().map(Document::words).sum());
                }
                Ok(())
            }
        }
    }
}
