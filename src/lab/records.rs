//! Data from memory, kept as files so that its runs are like any other.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xxhash_rust::xxh3::Xxh3;

use super::Lab;
use crate::data::atomic;

impl Lab {
    /// Keeps JSON lines under the names of their splits, or under any one name, and returns what a request takes as
    /// data. The same records get the same path, so a request with them is safe to repeat.
    pub fn keep_records(&self, parts: &[(String, String)]) -> Result<PathBuf> {
        let mut hash = Xxh3::new();
        for (name, lines) in parts {
            ensure!(name.chars().all(char::is_alphanumeric), "{name:?} is no split; give train, dev or test");
            [name, "\0", lines, "\0"].iter().for_each(|text| hash.update(text.as_bytes()));
        }
        let folder = self.sessions.folder.join(format!(".data/{:016x}", hash.digest()));
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        for (name, lines) in parts {
            let path = folder.join(format!("{name}.jsonl"));
            if !path.exists() {
                atomic::write(&path, lines)?;
            }
        }
        Ok(folder)
    }
}
