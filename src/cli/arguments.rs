//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use super::bench::Bench;
use super::data::DataCommand;
use super::doctor::Doctor;
use super::documents::{Classify, Documents, Findable, WithModel};
use super::evaluate::Eval;
use super::export::Export;
use super::options::{Changes, Input, Showing, TrainingOptions};
use super::report::Report;
use super::review::Review;
use super::sweep::Search;
use super::tokenizer::TrainTokenizer;
use super::training::{Distill, FineTuning};
use super::vectors::WordVectors;
use crate::data::source::{self, InputFormat};
use crate::run::BACKGROUND_COMMAND;
use crate::settings::{Part, TaskKind};
use crate::{Lab, Placement, Split};

/// A terminal workbench for Greek legal language models. Without a command it opens the workbench.
#[derive(Parser)]
#[command(version, after_help = "Start with `nomolab demo`.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The folder that holds runs
    #[arg(long, global = true, env = "NOMOLAB_SESSIONS", default_value = "sessions", value_name = "DIR")]
    #[arg(help_heading = "Everywhere")]
    pub sessions: PathBuf,
    /// Print the result as one line of JSON
    #[arg(long, global = true, help_heading = "Everywhere")]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open the workbench with a run under way on the bundled sample
    Demo {
        /// Classify topics instead of finding entities
        #[arg(long)]
        topics: bool,
        #[command(flatten)]
        training: TrainingOptions,
    },
    /// Train a tokenizer
    #[command(subcommand)]
    Tokenizer(TokenizerCommand),
    /// Train word2vec vectors on a corpus
    Vectors(WordVectors),
    /// Pretrain an encoder on text, Markdown, PDF, Word, HTML or JSONL files
    Pretrain {
        /// Files or folders
        #[arg(required = true)]
        corpus: Vec<PathBuf>,
        #[command(flatten)]
        training: TrainingOptions,
    },
    /// Train a model for entities or topics
    #[command(subcommand)]
    Train(TrainCommand),
    /// Teach a small model from a large tagger or classifier, over unlabelled text
    Distill(Distill),
    /// Search settings for several models, and test each winner with five seeds
    Sweep(Search),
    /// Show how a text is tokenized
    Tokenize {
        /// The text, or - for standard input
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// A run, a folder or a Hub id [default: the starter model]
        #[arg(long, value_name = "M")]
        model: Option<String>,
        #[command(flatten)]
        input: Input,
    },
    /// Predict the token behind each <mask>, and the whole word behind each <word>
    Fill {
        /// The text, or - for standard input
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// A run, a folder or a Hub id [default: the starter model]
        #[arg(long, value_name = "M")]
        model: Option<String>,
        /// Candidates for each mask
        #[arg(long, default_value_t = 5, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        top: u32,
        #[command(flatten)]
        placement: Placement,
        #[command(flatten)]
        input: Input,
    },
    /// Print the text of PDF, Word, HTML or plain documents, as it is read
    Text {
        #[command(flatten)]
        documents: Documents,
        /// Give each part as a document of its own
        #[arg(long, value_name = "PART")]
        by: Option<Part>,
    },
    /// Find and resolve the legal citations in documents; it needs no model
    Cite(Findable),
    /// Find the entities in documents
    Tag(WithModel),
    /// Give the likeliest topics of documents
    Classify(Classify),
    /// Read a document in the workbench, with its citations and entities marked
    Open {
        file: String,
        /// The run whose tagger marks the entities [default: the latest]
        #[arg(long)]
        run: Option<String>,
    },
    /// Score a model on held-out data
    Eval(Eval),
    /// Score predicted entities against gold ones
    Score {
        gold: PathBuf,
        predicted: PathBuf,
        /// Count only entities that start with B-, as strict IOB2 has it
        #[arg(long)]
        strict: bool,
        #[command(flatten)]
        input: Input,
    },
    /// Find the labels that are probably wrong and correct them, or label new text
    Review(Review),
    /// Say whether one of two runs or sweeps is better, with an interval and a p-value
    Compare {
        first: String,
        second: String,
        /// [default: test for two sweeps that have test data, else dev]
        #[arg(long)]
        split: Option<Split>,
    },
    /// List the runs
    Runs,
    /// Watch a run
    Attach {
        run: String,
        /// Log lines instead of opening the workbench
        #[arg(long)]
        plain: bool,
    },
    /// Save a run and hold it, until `resume`
    Pause { run: String },
    /// Save a run, or a sweep, and end its worker
    Stop { run: String },
    /// Continue a run or a sweep that is paused, stopped, failed or dead, or extend a finished run
    Resume {
        run: String,
        #[command(flatten)]
        showing: Showing,
        #[command(flatten)]
        changes: Changes,
    },
    /// Write the curves and score tables of runs or sweeps, side by side
    Report(Report),
    /// Write a run's best model with a model card, for Transformers or the Hub
    Export(Export),
    /// Fetch, describe, convert and curate data sets
    #[command(subcommand)]
    Data(DataCommand),
    /// Time this machine at pretraining and inference
    Bench(Bench),
    /// Report the devices and what is missing, and check the CPU's and the GPU's operations against the reference
    Doctor(Doctor),
    /// Print a script that makes a shell complete these commands
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each command
    Man {
        /// The folder to write them to
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    #[command(name = BACKGROUND_COMMAND, hide = true)]
    Background { run: String },
}

#[derive(Subcommand)]
pub enum TokenizerCommand {
    /// Train a byte-level BPE tokenizer on text, Markdown or JSONL files
    Train(TrainTokenizer),
}

#[derive(Subcommand)]
pub enum TrainCommand {
    /// Fine-tune for named entities on CoNLL files
    Ner(FineTuning),
    /// Learn to classify documents, at one level or all
    Topics(FineTuning),
}

impl Arguments {
    pub fn read(words: impl IntoIterator<Item = OsString>) -> Self {
        let matches = Self::definition().get_matches_from(words);
        declare_format(&matches);
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }

    /// Each command's help lists only the settings of its own task.
    pub fn definition() -> clap::Command {
        let only = |tasks: &'static [TaskKind]| {
            move |command: clap::Command| {
                let own = Vec::from_iter(tasks.iter().flat_map(|&task| Lab::settings_of(task)));
                command.mut_args(|arg| {
                    let is_foreign =
                        arg.get_help_heading() == Some("Settings") && !own.contains(&arg.get_id().as_str());
                    let is_hidden = is_foreign || arg.is_hide_set();
                    arg.hide(is_hidden)
                })
            }
        };
        let command = Self::command()
            .mut_subcommand("pretrain", only(&[TaskKind::Pretrain]))
            .mut_subcommand("distill", only(&[TaskKind::Ner, TaskKind::Topics]))
            .mut_subcommand("demo", only(&[TaskKind::Ner, TaskKind::Topics]))
            .mut_subcommand("train", |train| {
                train.mut_subcommand("ner", only(&[TaskKind::Ner])).mut_subcommand("topics", only(&[TaskKind::Topics]))
            });
        super::manual::with_examples(with_format(command), "")
    }
}

/// Adds `--format` to the commands that read `-`. It goes to the readers directly, so no command has a field for it.
fn with_format(command: clap::Command) -> clap::Command {
    let format = Arg::new("format").long("format").value_name("FORMAT");
    match command.get_name() {
        "tag" | "classify" | "cite" | "text" | "eval" | "score" | "stats" | "convert" => command.arg(
            format
                .help("What standard input holds, or a file whose name shows no format")
                .value_parser(clap::value_parser!(InputFormat)),
        ),
        "tokenize" | "fill" => command.arg(
            format
                .help("Read standard input as one text, even if it looks like records")
                .value_parser(PossibleValuesParser::new(["text"]).map(|_| InputFormat::Text)),
        ),
        _ => command.mut_subcommands(with_format),
    }
}

fn declare_format(matches: &ArgMatches) {
    if let Some((_, inner)) = matches.subcommand() {
        declare_format(inner);
    } else if let Ok(Some(&format)) = matches.try_get_one::<InputFormat>("format") {
        let inputs = ["files", "data", "gold", "predicted"].map(|name| matches.try_get_many::<PathBuf>(name));
        let paths = inputs.into_iter().flatten().flatten().flatten();
        source::declare_format(format, &Vec::from_iter(paths.map(PathBuf::as_path)));
    }
}
