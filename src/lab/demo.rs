//! The demo: a run on a bundled sample.

use std::fs;

use anyhow::{Context, Result};

use super::{Lab, RunRequest};
use crate::data::atomic;
use crate::run::{Run, Sessions};
use crate::settings::{Overrides, TaskKind};

const SAMPLES: [(TaskKind, &str, &str); 5] = [
    (TaskKind::Ner, "train.conll", include_str!("../../assets/sample-ner/train.conll")),
    (TaskKind::Ner, "dev.conll", include_str!("../../assets/sample-ner/dev.conll")),
    (TaskKind::Topics, "train.jsonl", include_str!("../../assets/sample-topics/train.jsonl")),
    (TaskKind::Topics, "dev.jsonl", include_str!("../../assets/sample-topics/dev.jsonl")),
    (TaskKind::Topics, "test.jsonl", include_str!("../../assets/sample-topics/test.jsonl")),
];

impl Lab {
    /// The request's data plays no part.
    pub(crate) fn create_demo(&self, request: &RunRequest) -> Result<Run> {
        let (task, file) = (request.task, request.file_settings()?);
        let sample = self.sessions.folder.join(Sessions::sample_name(task));
        fs::create_dir_all(&sample).with_context(|| format!("cannot create {}", sample.display()))?;
        for (_, name, text) in SAMPLES.into_iter().filter(|sample| sample.0 == task) {
            if fs::read(sample.join(name)).ok().as_deref() != Some(text.as_bytes()) {
                atomic::write(&sample.join(name), text)?;
            }
        }
        // The demo's settings are for encoders.
        let has_parent = Self::settings_with(task, &request.settings.over(file.clone()))?.model.is_some();
        let base = Overrides::parse(if has_parent { include_str!("../../assets/presets/demo.toml") } else { "" })?;
        let config = self.sessions.plan(task, &[sample], &[&base, &file, &request.settings])?;
        self.create_or_repeat(request, "demo", &config)
    }
}
