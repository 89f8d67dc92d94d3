//! Settings from a TOML file or a bundled preset.

use anyhow::{Context, Result, bail};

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
    pub fn preset(task: TaskKind, name: &str) -> Option<&'static str> {
        PRESETS.iter().find(|preset| (preset.0, preset.1) == (task, name)).map(|preset| preset.2)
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

#[cfg(test)]
mod tests {
    use super::super::{Recipe, Settings, Size};
    use super::*;

    #[test]
    fn the_thesis_preset_holds_the_thesis_settings() {
        let preset = Overrides::parse(Overrides::preset(TaskKind::Pretrain, "thesis").unwrap()).unwrap();
        let settings = Settings::resolve(TaskKind::Pretrain, Size::Base, &[&preset, &Overrides::default()]).unwrap();
        assert_eq!((settings.batch * settings.accumulate, settings.steps), (1024, Some(100_000)));
        assert_eq!((settings.lr, settings.beta2, settings.epsilon), (8e-4, 0.98, 1e-6));
        assert_eq!((settings.recipe, settings.vocab_size), (Some(Recipe::Thesis), Some(50_264)));
    }

    #[test]
    fn a_flag_for_epochs_replaces_the_steps_of_a_file() {
        let file = Overrides::parse("steps = 7\nseq_len = 32\nlr = 1").unwrap();
        let flags = Overrides { epochs: Some(2.0), ..Overrides::default() };
        let settings = Settings::resolve(TaskKind::Pretrain, Size::Tiny, &[&file, &flags]).unwrap();
        assert_eq!((settings.steps, settings.epochs, settings.seq_len, settings.lr), (None, Some(2.0), 32, 1.0));
    }

    #[test]
    fn a_file_s_settings_for_another_task_or_method_change_nothing() {
        let resolve = |task, layers: [&str; 2]| {
            Settings::resolve(task, Size::Small, &[&Overrides::parse(layers[0])?, &Overrides::parse(layers[1])?])
        };
        let same = |task, file, flags| resolve(task, [file, flags]).unwrap() == resolve(task, ["", flags]).unwrap();
        assert!(same(TaskKind::Topics, "epochs = 3\nbatch = 2\nunits = 9", "method = 'xgboost'"));
        assert!(same(TaskKind::Ner, "method = 'svm'", "") && same(TaskKind::Pretrain, "method = 'svm'", ""));
        let preset = Overrides::preset(TaskKind::Topics, "glc").unwrap();
        let refusal = resolve(TaskKind::Topics, [preset, "method = 'bigru-max'"]).unwrap_err();
        assert!(refusal.to_string().contains("for --method encoder"));
    }

    #[test]
    fn a_mistyped_key_is_refused_with_the_nearest() {
        let message = Overrides::parse("wieght_decay = 0.1").unwrap_err().to_string();
        assert_eq!(message, "`wieght_decay` is not a setting; the nearest is `weight-decay`");
    }

    #[test]
    fn impossible_and_useless_settings_are_refused() {
        let refusal = |task, text| {
            Settings::resolve(task, Size::Small, &[&Overrides::parse(text).unwrap()]).unwrap_err().to_string()
        };
        assert_eq!(refusal(TaskKind::Ner, "seq-len = 600"), "--seq-len is 600; it must be from 8 to 512");
        assert_eq!(refusal(TaskKind::Ner, "lr = nan"), "--lr is NaN; it must be from 0 to 1000000");
        assert_eq!(refusal(TaskKind::Ner, "size = 'base'"), "--size has no effect here: it is for another task");
    }
}
