//! Where a model comes from, in names that mean something on another machine.

use std::path::Path;

use crate::data::store::Published;
use crate::data::{hub, source};
use crate::run::{Run, RunConfig, Sessions};
use crate::settings::{Encoding, STARTER};

/// The data that a model and its ancestors were trained on, and the model that they all started from.
#[derive(Default)]
pub struct Lineage {
    /// Each earlier run's name and config, the parent first.
    pub runs: Vec<(String, RunConfig)>,
    pub origin: Ancestor,
    /// The published sets among all their data.
    pub sets: Vec<Published>,
}

#[derive(Default, PartialEq)]
pub enum Ancestor {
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

/// The published sets that a path names, as they are called here, on the Hub or in their archives.
/// The set with the strict licence is known by any part of a name; the others must be named in full.
fn sets_named_in(path: &str) -> Vec<Published> {
    let path = path.to_lowercase().replace(['_', ' '], "-");
    let has = |names: &[&str]| path.split(['/', '.']).any(|part| names.contains(&part));
    let is_ner =
        ["greek-legal-ner", "greeklegalner", "examples/ner/ner-dataset"].iter().any(|name| path.contains(name));
    let sets = [
        (Published::GreekLegalNer, is_ner),
        (Published::Glc, has(&["glc", "greek-legal-code", "greek-legislation"])),
        (Published::Gazette, has(&["gazette", "legalize-gr"])),
    ];
    sets.into_iter().filter_map(|(set, is_named)| is_named.then_some(set)).collect()
}

impl Lineage {
    pub fn trace(sessions: &Sessions, config: &RunConfig) -> Self {
        Self::from(sessions, Some(config), config.job.settings.model.clone(), &mut Vec::new())
    }

    /// Of a run with this config, if there is one, and this parent.
    fn from(sessions: &Sessions, config: Option<&RunConfig>, mut parent: Option<String>, seen: &mut Vec<Run>) -> Self {
        let (mut lineage, mut texts) = (Self::default(), Vec::new());
        while let Some(name) = parent.take() {
            // A name that was given anew after a deletion can close a circle.
            let run = sessions.run_of_model(Some(&name));
            match run.filter(|run| !seen.contains(run)).and_then(|run| Some((run.config().ok()?, run))) {
                Some((config, run)) => {
                    parent = config.job.settings.model.clone();
                    lineage.runs.push((run.name.clone(), config));
                    seen.push(run);
                }
                None if name == STARTER => {
                    texts.push(Published::Gazette.to_string());
                    lineage.origin = Ancestor::Starter;
                }
                None if hub::is_id(&name) && (name.contains('/') || hub::is_cached(&name)) => {
                    lineage.origin = Ancestor::Hub(name)
                }
                None => {
                    // A folder that was exported lists the sets behind it in its card.
                    let card = source::read(&Path::new(&name).join("README.md"), Encoding::Utf8).unwrap_or_default();
                    texts.extend(
                        card.lines().filter_map(|line| Some(line.strip_prefix("- **")?.split_once("**")?.0.into())),
                    );
                    lineage.origin = Ancestor::Local(short_name(name.as_ref()));
                }
            }
        }
        let configs = Vec::from_iter(config.into_iter().chain(lineage.runs.iter().map(|(_, config)| config)));
        let corpora = configs.iter().flat_map(|config| &config.job.settings.corpus).flat_map(|paths| &paths.0);
        let paths = configs.iter().flat_map(|config| &config.data).chain(corpora);
        texts.splice(..0, paths.map(|path| path.to_string_lossy().into_owned()));
        // What a teacher learnt from is passed on too.
        for teacher in configs.iter().filter_map(|config| config.job.settings.teacher.clone()) {
            texts.extend(Self::from(sessions, None, Some(teacher), seen).sets.iter().map(Published::to_string));
        }
        for set in texts.iter().flat_map(|text| sets_named_in(text)) {
            if !lineage.sets.contains(&set) {
                lineage.sets.push(set);
            }
        }
        lineage
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_set_s_own_name_earns_its_credit() {
        assert_eq!(sets_named_in("/data/Greek_Legal_NER (copy)/train"), [Published::GreekLegalNer]);
        assert_eq!(sets_named_in("/cache/greek_legislation.tar.xz.0f"), [Published::Glc]);
        assert_eq!(sets_named_in("/data/gazette/train"), [Published::Gazette]);
        assert_eq!(sets_named_in("/home/glc-project/cyprus-gazette"), []);
    }
}
