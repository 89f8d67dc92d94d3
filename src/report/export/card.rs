//! The README.md of an exported model. It names no path of the machine that trained it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::lineage::{Ancestor, Lineage, short_name};
use crate::data::splits::Split;
use crate::data::store::Published;
use crate::display::{grouped, spell};
use crate::model::bag::BagConfig;
use crate::model::{Architecture, Config, Head};
use crate::report::comparison::{Comparison, ModelResults};
use crate::report::sheet::markdown::{self, text};
use crate::report::sheet::{Cell, Sheet, SheetColumn};
use crate::run::{History, RunConfig, Sessions, Status};

/// Longer lists of labels are left to config.json.
const MOST_LABELS: usize = 60;

/// What makes a pipeline read and decide nearly as `tag` does.
const TAGGING: &str = include_str!("tagging.py");

#[derive(Clone, Copy)]
pub enum Described<'a> {
    Network(&'a Config),
    Bag(&'a BagConfig),
}

pub struct Card<'a> {
    pub name: &'a str,
    /// Its id on the Hub, if it is going there.
    pub id: Option<&'a str>,
    pub model: Described<'a>,
    pub config: &'a RunConfig,
    pub history: &'a History,
    pub status: Status,
    pub lineage: Lineage,
}

fn data_names(config: &RunConfig) -> String {
    let names = |paths: &[PathBuf]| paths.iter().map(|path| text(&short_name(path))).collect::<Vec<_>>().join(", ");
    let settings = &config.job.settings;
    let taught = settings.corpus.as_ref().zip(settings.teacher.as_deref()).map(|(corpus, teacher)| {
        let teacher = if Path::new(teacher).is_absolute() { short_name(teacher.as_ref()) } else { teacher.into() };
        format!("{} as the model {} labelled it, whose own licence applies too", names(&corpus.0), text(&teacher))
    });
    [names(&config.data)]
        .into_iter()
        .filter(|names| !names.is_empty())
        .chain(taught)
        .collect::<Vec<_>>()
        .join(", and on ")
}

impl Card<'_> {
    /// What anyone who passes the model on must know, each under its heading.
    pub fn warnings(&self) -> impl Iterator<Item = (&'static str, String)> {
        let warnings = [("Training text", self.training_text().map(String::from)), ("Licence", self.licence())];
        warnings.into_iter().filter_map(|(heading, warning)| Some((heading, warning?)))
    }

    fn training_text(&self) -> Option<&'static str> {
        match self.model {
            Described::Bag(bag) if bag.holds_documents() => Some(
                "This model holds its training documents, which can be read back from its weights. Share it only \
                 where you may share the documents.",
            ),
            Described::Bag(bag) if self.config.inputs().is_format_1 => Some(if bag.model_type.has_machines() {
                "This model was converted from a run of nomolab 0.1 to leave out the training documents and the \
                 n-grams that only one of them has. Its answers can differ a little from the run's, which were scored."
            } else {
                "This model was converted from a run of nomolab 0.1 to leave out the n-grams that only one document \
                 has. Its answers can differ a little from the run's, which were scored. That run took each copy of a \
                 document for another, so if the data had copies, train again before you share it."
            }),
            Described::Network(config) if self.config.inputs().is_format_1 && config.check_encoder().is_err() => Some(
                "This BiGRU is from nomolab 0.1, so it knows words that only one document has. Train it again before \
                 you share it.",
            ),
            _ => None,
        }
    }

    fn licence(&self) -> Option<String> {
        let (set, own_types) = (Published::GreekLegalNer, ["B-LEG-REFS", "B-LOCATION-UNK", "B-PUBLIC-DOCS"]);
        // A copy of the set may go by any name, but its types are its own, and the bundled sample's.
        let has_its_types = match self.model {
            Described::Network(Config { head: Head::Tags(tags), .. }) => {
                own_types.iter().all(|own| tags.iter().any(|tag| tag == own))
            }
            _ => false,
        };
        let terms = set.licence();
        if self.lineage.sets.contains(&set) {
            Some(format!("This model was trained on {set}, and falls under its licence ({terms})."))
        } else if has_its_types
            && (self.config.data.is_empty()
                || !self.config.data.iter().all(|data| data.ends_with(Sessions::sample_name(self.config.job.kind))))
        {
            Some(format!(
                "This model has the entity types of {set}. If it was trained on that set, its licence applies ({terms})."
            ))
        } else {
            None
        }
    }

    fn kind(&self) -> String {
        match self.model {
            Described::Network(model) => {
                let kind = if model.check_encoder().is_ok() { "An encoder" } else { "A BiGRU" };
                let ((layers, width), window) = (model.shape().depth_and_width(), model.window());
                format!(
                    "{kind} for Greek legal text, of {layers} layers and width {width}, that reads {window} tokens at a time."
                )
            }
            Described::Bag(bag) if bag.model_type.has_machines() => format!(
                "Support vector machines{} on the word n-grams of Greek legal text.",
                if bag.model_type.has_trees() { " and gradient-boosted trees" } else { "" }
            ),
            Described::Bag(_) => "Gradient-boosted trees on the word n-grams of Greek legal text.".into(),
        }
    }

    /// Transformers' pipeline and its arguments, what the model does, and how nomolab's answers can differ.
    fn purpose(&self) -> (Option<(&'static str, &'static str)>, String) {
        let listed = |labels: Vec<&str>| match labels.len() {
            ..=MOST_LABELS => text(&labels.join(", ")),
            count => format!("{} labels, which config.json lists", grouped(count as u64)),
        };
        let head = match self.model {
            Described::Network(Config { head: Head::Topics(topics), architecture: Architecture::Bigru(_), .. })
            | Described::Bag(BagConfig { topics, .. }) => {
                let levels = text(&topics.labels.levels().join(", "));
                let usage = "Transformers cannot load it, so use `nomolab classify`";
                return (None, format!("It classifies documents by {levels}. {usage}."));
            }
            Described::Network(model) => &model.head,
        };
        let hides_marks = matches!(self.model, Described::Network(model) if model.nomolab.marks.is_some());
        match head {
            Head::MaskedLm => (Some(("fill-mask", "")), "It predicts masked tokens.".into()),
            Head::Tags(tags) => (
                Some(("token-classification", "")),
                format!(
                    "It tags entities: {}. It reads a sentence at a time, with punctuation as words, so call the pipeline \
                     through the function below. `nomolab tag` knows more abbreviations, {}balances brackets and \
                     quotes, and applies any `context` or other `decoding` below, so its answers can differ.",
                    listed(tags.iter().filter_map(|tag| tag.strip_prefix("B-")).collect()),
                    if hides_marks { "hides punctuation that the training data lacked, " } else { "" }
                ),
            ),
            Head::Topics(topics) if topics.is_flat() => {
                let is_plain = topics.windows == 1 && topics.name_weight == 0.0;
                let more =
                    " `nomolab classify` reads more windows or weighs the labels' names, and the pipeline does not.";
                let (level, labels) = (text(&topics.labels.levels()[0]), listed(topics.labels.names(0)));
                let purpose =
                    format!("It classifies documents by {level}: {labels}.{}", if is_plain { "" } else { more });
                (Some(("text-classification", ", truncation=True")), purpose)
            }
            Head::Topics(topics) => {
                let levels = text(&topics.labels.levels().join(", "));
                let usage = "Transformers loads the encoder and has no such head, so use `nomolab classify`";
                (None, format!("It classifies documents by {levels} at once, with the labels in config.json. {usage}."))
            }
        }
    }

    fn front_matter(&self) -> String {
        let (pipeline, _) = self.purpose();
        let mut lines = vec!["language: el".to_owned(), "tags: [legal, nomolab]".into()];
        lines.extend(pipeline.map(|(task, _)| format!("library_name: transformers\npipeline_tag: {task}")));
        if let Ancestor::Hub(id) = &self.lineage.origin {
            lines.push(format!("base_model: \"{id}\""));
        }
        if self.lineage.sets.contains(&Published::GreekLegalNer) {
            lines.push("license: cc-by-nc-sa-4.0".into());
        }
        format!("---\n{}\n---", lines.join("\n"))
    }

    fn origin(&self) -> String {
        let mut sentences = vec![format!("It was trained on {}.", data_names(self.config))];
        for (name, config) in &self.lineage.runs {
            sentences.push(format!("That run started from {}, trained on {}.", text(name), data_names(config)));
        }
        let origin = match &self.lineage.origin {
            Ancestor::RandomWeights if let Some(vectors) = &self.config.job.settings.vectors => {
                format!("the word vectors {}, whose own licence applies too", text(&short_name(vectors)))
            }
            Ancestor::RandomWeights => "random weights".into(),
            Ancestor::Starter => "nomolab's starter model (MIT licence)".into(),
            Ancestor::Hub(id) => format!("[{}](https://huggingface.co/{id}), whose own licence applies too", text(id)),
            Ancestor::Local(name) => format!("the model {}, whose own licence applies too", text(name)),
        };
        sentences
            .extend(matches!(self.model, Described::Network(_)).then(|| format!("That run started from {origin}.")));
        let credit = |set: &Published| format!("\n- **{set}**: {}. Licence: {}.", set.credit(), set.licence());
        let credits: String = self.lineage.sets.iter().map(credit).collect();
        format!("{}\n{credits}", sentences.join(" ")).trim_end().to_owned()
    }

    fn settings(&self) -> Result<String> {
        let mut settings = toml::Table::try_from(&self.config.job.settings)?;
        settings.retain(|name, _| !["model", "teacher", "corpus", "device", "keep", "save-every"].contains(&name));
        let row = |(name, value): (String, toml::Value)| {
            let value = spell(&value);
            let value = if Path::new(&value).is_absolute() { short_name(value.as_ref()) } else { value };
            vec![Cell::Text(name), Cell::Text(value)]
        };
        let [step, steps] = [self.history.best().map_or(0, |best| best.step), self.history.step].map(grouped);
        let end = if self.status == Status::Finished { "" } else { ", in a run that had not finished" };
        Ok(markdown::table(&Sheet {
            name: "settings".into(),
            caption: format!("These are the weights of step {step} of {steps}, the best on dev{end}."),
            columns: ["setting", "value"].map(|title| SheetColumn::new("", title)).into(),
            blocks: vec![settings.into_iter().map(row).collect()],
        }))
    }

    pub fn markdown(&self) -> Result<String> {
        let (pipeline, purpose) = self.purpose();
        let mut parts = vec![self.front_matter(), format!("# {}", text(self.name))];
        parts.push(format!("{} {purpose}", self.kind()));
        parts.extend(self.warnings().map(|(heading, warning)| format!("> **{heading}.** {warning}")));
        parts.extend(pipeline.map(|(task, arguments)| {
            let model = self.id.unwrap_or("path/to/this/folder");
            let code = match task {
                "token-classification" => TAGGING.replace("MODEL", model).replace("  # type: ignore", ""),
                _ => format!(
                    "from transformers import pipeline\n\npipe = pipeline(\"{task}\", model=\"{model}\"{arguments})\n"
                ),
            };
            format!("```python\n{code}```")
        }));
        parts.push("## Scores\n\nThe dev data chose the weights, so scores on new data may be lower.".into());
        let agreement = "The teacher labelled the dev data too, so these scores tell only how well the two agree.";
        parts.extend(self.config.data.is_empty().then(|| agreement.into()));
        let results = Vec::from_iter(self.history.best().map(|best| best.dev.clone()));
        let comparison =
            Comparison::new(&[ModelResults { name: self.name.into(), results, answers: Vec::new() }], Split::Dev);
        parts.extend(comparison.sheets.iter().map(markdown::table));
        parts.extend(["## Data and credit".into(), self.origin(), "## Training".into(), self.settings()?]);
        parts.push(format!("Made with nomolab {}.", env!("CARGO_PKG_VERSION")));
        Ok(parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n\n") + "\n")
    }
}
