//! Where a model comes from, in names that mean something on another machine.

use std::path::Path;

use crate::data::store::Published;
use crate::data::{hub, source};
use crate::run::{RunConfig, STARTER, Sessions};
use crate::settings::Encoding;

/// The data that a model and its forebears were trained on, and the model that they all started from.
#[derive(Default)]
pub struct Lineage {
    /// Each earlier run's name and config, the parent first.
    pub runs: Vec<(String, RunConfig)>,
    pub origin: Origin,
    /// The published sets among all their data.
    pub sets: Vec<Published>,
}

#[derive(Default, PartialEq)]
pub enum Origin {
    #[default]
    RandomWeights,
    Starter,
    Hub(String),
    /// A folder, or a run that is gone.
    Local(String),
}

/// The last part of a path, with the folder before it where that part only names a split.
pub fn short_name(path: &Path) -> String {
    let mut parts = path.iter().rev().map(|part| part.to_string_lossy()).filter(|part| part != "/");
    match (parts.next().unwrap_or_default(), parts.next()) {
        (last, Some(folder)) if ["train", "dev", "test", "model"].contains(&&*last) => format!("{folder}/{last}"),
        (last, _) => last.into_owned(),
    }
}

/// The published sets that a text names, as they are called here, on the Hub or in their archives.
fn sets_named_in(text: &str) -> impl Iterator<Item = Published> {
    let text = format!("-{}-", text.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "-"));
    let names = [
        (Published::GreekLegalNer, &["-greek-legal-ner-", "-greeklegalner-", "-examples-ner-ner-dataset-"][..]),
        (Published::Glc, &["-glc-", "-greek-legal-code-", "-greek-legislation-"]),
        (Published::Gazette, &["-gazette-", "-legalize-gr-"]),
    ];
    names.into_iter().filter(move |(_, names)| names.iter().any(|name| text.contains(name))).map(|(set, _)| set)
}

impl Lineage {
    pub fn trace(sessions: &Sessions, config: &RunConfig) -> Self {
        let (mut lineage, mut parent) = (Self::default(), config.settings.model.clone());
        let (mut texts, mut seen) = (Vec::new(), Vec::new());
        while let Some(name) = parent.take() {
            // A name that was given anew after a deletion can close a circle.
            let run = sessions.run_of_model(Some(&name)).or_else(|| sessions.run_of_model(name.strip_suffix("/model")));
            match run.filter(|run| !seen.contains(run)).and_then(|run| Some((run.config().ok()?, run))) {
                Some((config, run)) => {
                    parent = config.settings.model.clone();
                    lineage.runs.push((run.name.clone(), config));
                    seen.push(run);
                }
                None if name == STARTER => {
                    texts.push(Published::Gazette.to_string());
                    lineage.origin = Origin::Starter;
                }
                None if hub::is_id(&name) && (name.contains('/') || hub::is_cached(&name)) => {
                    lineage.origin = Origin::Hub(name)
                }
                None => {
                    // A folder that was exported lists the sets behind it in its card.
                    let card = source::read(&Path::new(&name).join("README.md"), Encoding::Utf8).unwrap_or_default();
                    texts.extend(
                        card.lines().filter_map(|line| Some(line.strip_prefix("- **")?.split_once("**")?.0.into())),
                    );
                    lineage.origin = Origin::Local(short_name(name.as_ref()));
                }
            }
        }
        let configs = [config].into_iter().chain(lineage.runs.iter().map(|(_, config)| config));
        texts.splice(..0, configs.flat_map(|config| &config.data).map(|path| path.to_string_lossy().into_owned()));
        for set in texts.iter().flat_map(|text| sets_named_in(text)) {
            if !lineage.sets.contains(&set) {
                lineage.sets.push(set);
            }
        }
        lineage
    }
}
