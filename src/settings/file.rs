//! Settings from a TOML file or a bundled preset.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use clap::{Args, FromArgMatches};

use super::{Overrides, TaskKind};

const PRESETS: [(TaskKind, &str, &str); 7] = [
    (TaskKind::Topics, "glc-bag", include_str!("../../assets/presets/glc-bag.toml")),
    (TaskKind::Topics, "plain-bag", include_str!("../../assets/presets/plain-bag.toml")),
    (TaskKind::Topics, "thesis", include_str!("../../assets/presets/thesis-topics.toml")),
    (TaskKind::Topics, "glc", include_str!("../../assets/presets/glc-topics.toml")),
    (TaskKind::Pretrain, "thesis", include_str!("../../assets/presets/thesis-pretrain.toml")),
    (TaskKind::Ner, "greek-legal-ner", include_str!("../../assets/presets/greek-legal-ner.toml")),
    (TaskKind::Ner, "thesis", include_str!("../../assets/presets/thesis-ner.toml")),
];

/// Keys of a run's own config.toml that are no settings; passing over them lets that file serve as `--config`.
const RUN_KEYS: [&str; 3] = ["format", "task", "data"];

impl Overrides {
    /// The TOML text of the bundled preset of this name.
    pub(crate) fn preset(task: TaskKind, name: &str) -> Option<&'static str> {
        PRESETS.iter().find(|preset| (preset.0, preset.1) == (task, name)).map(|preset| preset.2)
    }

    /// Reads values as they would be typed after the flags of these names.
    pub(crate) fn from_flags(values: &BTreeMap<String, String>) -> Result<Self> {
        let command = Self::augment_args(clap::Command::new("settings").no_binary_name(true));
        let matches = command.try_get_matches_from(values.iter().map(|(name, value)| format!("--{name}={value}")));
        let cause =
            |error: clap::Error| error.to_string().trim_start_matches("error: ").split("\n\n").next().map(String::from);
        Ok(Self::from_arg_matches(&matches.map_err(|error| anyhow::anyhow!(cause(error).unwrap_or_default()))?)?)
    }

    /// Reads TOML whose keys are the flags' names, with `-` or `_`.
    pub fn parse(text: &str) -> Result<Self> {
        let mut table = toml::Table::new();
        for (key, value) in text.parse::<toml::Table>()? {
            let name = key.replace('-', "_");
            if Self::NAMES.contains(&name.as_str()) {
                if table.insert(name.replace('_', "-"), value).is_some() {
                    bail!("`{key}` is given twice");
                }
            } else if !RUN_KEYS.contains(&key.as_str()) {
                let likeness = |known: &&&str| (strsim::jaro_winkler(known, &name.to_lowercase()) * 1e6) as u32;
                let nearest = Self::NAMES.iter().max_by_key(likeness).context("there are no settings")?;
                bail!("`{key}` is not a setting; the nearest is `{}`", nearest.replace('_', "-"));
            }
        }
        Ok(table.try_into()?)
    }
}
