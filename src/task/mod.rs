//! What there is to learn. Each task has a folder with its settings, data, head, scores and answers, and is chosen here.

mod batches;
mod job;
mod mistakes;
pub mod ner;
mod network;
pub mod pretrain;
mod scoring;
pub mod suspects;
mod teaching;
pub mod topics;

use std::sync::Arc;

use anyhow::Result;

use crate::metrics::Evaluation;
use crate::model::{Head, Placement, Stored};
use crate::settings::{Method, Optimizer, Overrides, Parent, Paths, Resolver, TaskKind, WrongUsage};

pub use job::{Checkpoint, DataSettings, Derived, Inputs, ModelKind, Prepared, Profile, Task, Workspace, fold_of};
pub use mistakes::{Fault, Marked, Mistake, Review, reviews};
pub use scoring::Scoring;

/// A task with all its settings.
#[derive(Clone)]
pub struct Job {
    pub kind: TaskKind,
    pub reading: DataSettings,
    pub task: Arc<dyn Task>,
    /// The value of every setting that has an effect.
    pub settings: Overrides,
}

fn read(kind: TaskKind, given: &mut Resolver) -> Result<(DataSettings, Arc<dyn Task>)> {
    let task: Arc<dyn Task> = match kind {
        TaskKind::Pretrain => Arc::new(pretrain::Pretraining::resolve(given)?),
        TaskKind::Ner => Arc::new(ner::EntityTagging::resolve(given)?),
        TaskKind::Topics => Arc::new(topics::TopicClassification::resolve(given)?),
    };
    Ok((DataSettings::resolve(kind, given)?, task))
}

impl Job {
    /// Lays `layers` in turn over the task's defaults. Each setting in the last must have an effect.
    pub fn resolve(kind: TaskKind, layers: &[&Overrides], parent: Parent) -> Result<Self, WrongUsage> {
        let mut given = Resolver::new(layers, parent);
        let (reading, task) = read(kind, &mut given).map_err(WrongUsage)?;
        let settings = given.finish(|name| Self::settings_of(kind, None).contains(&name)).map_err(WrongUsage)?;
        Ok(Self { kind, reading, task, settings })
    }

    /// The field names of the settings that a task can read: with one method, or with any.
    pub fn settings_of(kind: TaskKind, method: Option<Method>) -> Vec<&'static str> {
        let methods = method.as_ref().map_or(clap::ValueEnum::value_variants(), std::slice::from_ref);
        let of_method = |&method: &Method| {
            let layers = [&Overrides {
                method: Some(method),
                optimizer: Some(Optimizer::Muon),
                teacher: Some(String::new()),
                corpus: Some(Paths(Vec::new())),
                ..Overrides::default()
            }];
            let mut given = Resolver::new(&layers, Parent::default());
            read(kind, &mut given).map(|_| given.read).unwrap_or_default()
        };
        methods.iter().flat_map(of_method).collect()
    }
}

/// What a fine-tuned model makes of a text.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Entities(Vec<ner::Entity>),
    Topics(topics::Classification),
}

/// A trained model of any task.
pub trait Predictor: Send {
    fn score(&mut self, scoring: &Scoring) -> Result<Evaluation>;
    fn answer(&mut self, text: &str, top: usize) -> Result<Answer>;
}

pub fn load(stored: &Stored, placement: Placement) -> Result<Box<dyn Predictor>> {
    Ok(match stored.head()? {
        Head::MaskedLm => Box::new(pretrain::Filler::load(stored, placement)?),
        Head::Tags(_) => Box::new(ner::Tagger::load(stored, placement)?),
        Head::Topics(_) => Box::new(topics::Classifier::load(stored, placement)?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A config file, and flags.
    fn resolve(task: TaskKind, file: &str, flags: &str) -> Result<Overrides, String> {
        let [file, flags] = [file, flags].map(|text| Overrides::parse(text).unwrap());
        Job::resolve(task, &[&file, &flags], Parent::default()).map(|job| job.settings).map_err(|it| it.to_string())
    }

    #[test]
    fn the_thesis_preset_holds_the_thesis_settings() {
        let it = resolve(TaskKind::Pretrain, Overrides::preset(TaskKind::Pretrain, "thesis").unwrap(), "").unwrap();
        assert_eq!((it.batch.unwrap() * it.accumulate.unwrap(), it.steps), (1024, Some(100_000)));
        assert_eq!([it.lr, it.beta2, it.epsilon], [8e-4, 0.98, 1e-6].map(Some));
        assert_eq!((it.recipe, it.vocab_size), (Some(crate::settings::Recipe::Thesis), Some(50_264)));
    }

    #[test]
    fn a_flag_for_epochs_replaces_the_steps_of_a_file() {
        let it = resolve(TaskKind::Pretrain, "steps = 7\nseq_len = 32\nlr = 1", "epochs = 2").unwrap();
        assert_eq!((it.steps, it.epochs, it.seq_len, it.lr), (None, Some(2.0), Some(32), Some(1.0)));
    }

    #[test]
    fn a_file_s_settings_for_another_task_or_method_change_nothing() {
        let same = |task, file, flags| resolve(task, file, flags).unwrap() == resolve(task, "", flags).unwrap();
        assert!(same(TaskKind::Topics, "epochs = 3\nbatch = 2\nunits = 9", "method = 'xgboost'"));
        assert!(same(TaskKind::Ner, "method = 'svm'", "") && same(TaskKind::Pretrain, "method = 'svm'", ""));
        let preset = Overrides::preset(TaskKind::Topics, "glc").unwrap();
        assert!(
            resolve(TaskKind::Topics, preset, "method = 'bigru-max'").unwrap_err().contains("for --method encoder")
        );
    }

    #[test]
    fn mistyped_impossible_and_useless_settings_are_refused() {
        let message = Overrides::parse("wieght_decay = 0.1").unwrap_err().to_string();
        assert_eq!(message, "`wieght_decay` is not a setting; the nearest is `weight-decay`");
        for (task, flags, message) in [
            (TaskKind::Ner, "seq-len = 9000", "--seq-len is 9000; it must be from 8 to 8192"),
            (
                TaskKind::Ner,
                "optimizer = 'adamw'\nmomentum = 0.9",
                "--momentum has no effect here: it is for --optimizer muon",
            ),
            (TaskKind::Pretrain, "tokens = '9M'\nsteps = 9", "give only one of --steps, --epochs and --tokens"),
            (TaskKind::Ner, "lr = nan", "--lr is NaN; it must be from 0 to 1000000"),
            (TaskKind::Ner, "size = 'base'", "--size has no effect here: it is for another task"),
            (TaskKind::Pretrain, "size = 'base'\nmodel = 'a'", "--size has no effect here: --model brings its own"),
            (TaskKind::Topics, "method = 'svm'\nlr = 1", "--lr has no effect here: --method svm does not use it"),
        ] {
            assert_eq!(resolve(task, "", flags).unwrap_err(), message);
        }
    }

    #[test]
    fn resolved_settings_resolve_to_themselves_whatever_the_parent() {
        for &kind in <TaskKind as clap::ValueEnum>::value_variants() {
            for &method in <Method as clap::ValueEnum>::value_variants() {
                let (file, none) = (Overrides { method: Some(method), ..Overrides::default() }, Overrides::default());
                let first = Job::resolve(
                    kind,
                    &[&file, &none],
                    Parent {
                        kind: crate::settings::EncoderKind::Roberta,
                        size: crate::settings::Size::Large,
                        window: 64,
                        is_tagger: true,
                    },
                );
                let first = first.unwrap().settings;
                assert_eq!(Job::resolve(kind, &[&first], Parent::default()).unwrap().settings, first);
            }
        }
    }
}
