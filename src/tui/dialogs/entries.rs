//! The fields of a form. Those for settings come from the flags' own definitions.

use std::collections::BTreeMap;

use clap::{Arg, Args, Command};

use crate::settings::{Overrides, STARTER, TaskKind};
use crate::sweep::preset_names;
use crate::tui::chore::LaunchKind;
use crate::tui::listing::Listing;
use crate::{Lab, Split};

/// Hub models that read Greek, as a start for completion.
const PUBLISHED: [&str; 4] = [
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-multilingual-cased",
    "nlpaueb/bert-base-greek-uncased-v1",
    "AI-team-UoA/GreekLegalRoBERTa_v2",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FormPurpose {
    Run(LaunchKind),
    /// To compare with the run's.
    Tokenizer,
    Model,
    Terms,
    Document,
    Labels,
}

#[derive(Clone, PartialEq)]
pub enum Takes {
    Text,
    Path,
    Model,
    OneOf(Vec<String>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum FieldRole {
    /// An argument that must be given.
    Needed,
    Argument,
    /// A flag that its name spells.
    Flag,
}

pub struct FormField {
    pub name: String,
    pub help: String,
    pub takes: Takes,
    pub role: FieldRole,
}

fn entry(name: &str, role: FieldRole, takes: Takes, help: &str) -> FormField {
    FormField { name: name.into(), help: help.into(), takes, role }
}

fn of_flag(flag: &Arg) -> Option<FormField> {
    let choices: Vec<_> = flag.get_possible_values().iter().map(|choice| choice.get_name().to_owned()).collect();
    let takes = match flag.get_value_names()?.first()?.as_str() {
        _ if !choices.is_empty() => Takes::OneOf(choices),
        "M" | "DIR" => Takes::Model,
        "PATH" | "FILE" => Takes::Path,
        _ => Takes::Text,
    };
    Some(entry(flag.get_long()?, FieldRole::Flag, takes, &flag.get_help()?.to_string()))
}

fn settings(task: TaskKind) -> Vec<FormField> {
    const FIRST: [&str; 10] =
        ["size", "architecture", "model", "level", "method", "tokens", "steps", "epochs", "lr", "batch"];
    let command = Overrides::augment_args(Command::new("settings"));
    let own = Lab::settings_of(task);
    let flags = command.get_arguments().filter(|flag| own.contains(&flag.get_id().as_str()));
    let mut entries: Vec<_> = flags.filter_map(of_flag).collect();
    entries.sort_by_key(|entry| FIRST.iter().position(|&first| first == entry.name).unwrap_or(FIRST.len()));
    entries
}

/// `corpora` is how many fields for a corpus or for data there should be.
pub fn of(purpose: FormPurpose, corpora: usize) -> Vec<FormField> {
    use {FieldRole::*, Takes::*};
    let name = entry("name", Flag, Text, "What to call it; without a name it gets a number");
    let data = |role| entry("data", role, Path, "A folder with train and dev in the names of its files, or one file");
    let (mut entries, task): (Vec<_>, _) = match purpose {
        FormPurpose::Tokenizer | FormPurpose::Model => {
            return vec![entry("model", Needed, Model, "A run, a folder or a Hub id")];
        }
        FormPurpose::Terms => {
            let help = "A term a line, or any text; with none, the bundled legal terms";
            return vec![entry("file", Argument, Path, help)];
        }
        FormPurpose::Document => return vec![entry("file", Argument, Path, "A PDF, Word, HTML or text file")],
        FormPurpose::Labels => {
            let splits = OneOf(Split::ALL.map(|split| split.to_string()).into());
            return vec![
                entry("data", Needed, Path, "Labelled data, or new text to label"),
                entry("model", Needed, Model, "A tagger or classifier: a run, a folder or a Hub id"),
                entry(
                    "split",
                    Flag,
                    splits,
                    "Without one, dev. For train, three models are first trained on parts of it",
                ),
            ];
        }
        FormPurpose::Run(LaunchKind::Demo) => return vec![name],
        FormPurpose::Run(LaunchKind::Sweep) => {
            return vec![
                entry("file", Needed, Path, &format!("A sweep file, or a preset: {}", preset_names())),
                data(Argument),
                name,
                entry("models", Flag, Model, "The models to compare, with commas between, in place of the file's"),
                entry("seeds", Flag, Text, "Seeds to repeat each winner with"),
            ];
        }
        FormPurpose::Run(LaunchKind::Task(TaskKind::Pretrain)) => {
            let more =
                (2..=corpora).map(|number| entry(&format!("corpus {number}"), Argument, Path, "More text to mix in"));
            let first = entry("corpus", Needed, Path, "A text, Markdown or JSONL file, or a folder of them");
            ([first].into_iter().chain(more).collect(), TaskKind::Pretrain)
        }
        FormPurpose::Run(LaunchKind::Task(task)) => {
            let more = (2..=corpora)
                .map(|number| entry(&format!("data {number}"), Argument, Path, "More data, or a file of corrections"));
            ([data(Needed)].into_iter().chain(more).collect(), task)
        }
    };
    entries.push(name);
    entries.extend(settings(task));
    let help = "A TOML file of settings, or a preset such as thesis; the fields override it";
    entries.push(entry("config", Flag, Path, help));
    entries
}

/// The value of each setting that is left empty, if that can be told without reading a model or a file.
pub fn defaults(task: TaskKind, mut fields: BTreeMap<String, String>) -> Option<toml::Table> {
    if fields.contains_key("config") || fields.get("model").is_some_and(|model| model != STARTER) {
        return None;
    }
    // Only these change other defaults, and the rest may be half typed.
    fields.retain(|name, _| {
        [
            "method",
            "model",
            "architecture",
            "optimizer",
            "size",
            "seq-len",
            "mask-rate",
            "tokenizer",
            "steps",
            "epochs",
            "tokens",
        ]
        .contains(&&**name)
    });
    toml::Table::try_from(Lab::settings_with(task, &Overrides::from_flags(&fields).ok()?).ok()?).ok()
}

/// The names that a field may hold, and whether it may hold a path.
pub fn completes_to(entry: &FormField, listing: &Listing) -> (Vec<String>, bool) {
    match &entry.takes {
        Takes::Text => (Vec::new(), false),
        Takes::Path => (Vec::new(), true),
        Takes::OneOf(choices) => (choices.clone(), false),
        Takes::Model => {
            let mut runs: Vec<_> = listing.runs.iter().map(|listed| listed.run.name.as_str()).collect();
            runs.sort_unstable();
            (PUBLISHED.into_iter().chain([STARTER]).chain(runs).map(String::from).collect(), true)
        }
    }
}
