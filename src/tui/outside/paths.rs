//! Completing the paths that people type.

use std::fs::{self, DirEntry};

use crate::tui::field::expand;

/// The paths that start with what is typed, in order; a folder's ends in `/`. Hidden ones need their dot typed.
pub fn completions(typed: &str) -> Vec<String> {
    let (folder, stem) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let completion = |entry: DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let fits = name.starts_with(stem) && name.starts_with('.') == stem.starts_with('.');
        fits.then(|| format!("{folder}{name}{}", if entry.path().is_dir() { "/" } else { "" }))
    };
    let entries = fs::read_dir(if folder.is_empty() { ".".into() } else { expand(folder) });
    let mut found: Vec<_> = entries.into_iter().flatten().flatten().filter_map(completion).collect();
    found.sort();
    found
}
