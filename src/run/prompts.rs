//! Fill-mask prompts that last: those asked before, and those that are pinned.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Sessions;
use crate::data::{atomic, source};
use crate::settings::Encoding;

/// A file in the sessions folder with a prompt a line, the newest last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prompts {
    Asked,
    Pinned,
}

impl Prompts {
    pub fn most(self) -> usize {
        if self == Self::Asked { 500 } else { 20 }
    }

    fn file(self, sessions: &Sessions) -> PathBuf {
        sessions.folder.join(format!(".{self:?}").to_lowercase())
    }

    pub fn read(self, sessions: &Sessions) -> Result<Vec<String>> {
        let file = self.file(sessions);
        let text = if file.exists() { source::read(&file, Encoding::Utf8)? } else { String::new() };
        Ok(text.lines().filter(|line| !line.trim().is_empty()).map(String::from).collect())
    }

    /// Makes `prompt` the newest, and lets the oldest go if there are too many.
    pub fn add(self, sessions: &Sessions, prompt: &str) -> Result<()> {
        self.rewrite(sessions, prompt, Some(prompt))
    }

    pub fn remove(self, sessions: &Sessions, prompt: &str) -> Result<()> {
        self.rewrite(sessions, prompt, None)
    }

    fn rewrite(self, sessions: &Sessions, without: &str, last: Option<&str>) -> Result<()> {
        let old = self.read(sessions)?;
        let kept: Vec<_> = old.iter().map(String::as_str).filter(|&prompt| prompt != without).chain(last).collect();
        let lines = kept[kept.len().saturating_sub(self.most())..].iter().flat_map(|&prompt| [prompt, "\n"]);
        fs::create_dir_all(&sessions.folder).with_context(|| format!("cannot create {}", sessions.folder.display()))?;
        atomic::write(&self.file(sessions), lines.collect::<String>())
    }
}
