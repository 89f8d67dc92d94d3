//! The commands that fetch, describe, convert and curate data sets.

mod stats;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand, ValueEnum};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::json;

use super::options::Input;
use super::{Cli, output};
use crate::data::convert::{self, Target};
use crate::data::curate::{Curation, PROBLEMS_FILE};
use crate::data::entities::Scheme;
use crate::data::kind::{DataRequest, Kind};
use crate::data::stats::Stats;
use crate::data::store::{self, Published};
use crate::data::topics::Columns;
use crate::display::{grouped, printable};
use crate::settings::WrongUsage;

const PROBLEMS_SHOWN: usize = 20;
const CONVERT_HELP: &str = "\
--to utf-8 reads every file in the --encoding given, and copies those that OUT lacks. For a folder that mixes UTF-8 with \
an older encoding, run it first without --encoding, which leaves out the older files, and then with it.";

#[derive(Subcommand)]
pub enum DataCommand {
    /// Download a data set, whose name then works as DATA or CORPUS
    #[command(after_help = "Sets are kept in NOMOLAB_DATA, or ~/.cache/nomolab.")]
    Fetch {
        /// Without one, the sets are listed
        #[arg(value_name = "NAME")]
        sets: Vec<Published>,
        /// A server that has https://HOST/PATH as URL/HOST/PATH
        #[arg(long, env = "NOMOLAB_MIRROR", value_name = "URL")]
        mirror: Option<String>,
    },
    /// Count a data set's documents, words and labels, and find texts that are in several splits
    Stats(Data),
    /// Write a data set in another format
    #[command(after_help = CONVERT_HELP)]
    Convert {
        #[command(flatten)]
        data: Data,
        /// A new file, or a new folder for a file of each split
        out: PathBuf,
        /// The format [default: by the extension of OUT]
        #[arg(long, value_name = "FORMAT")]
        to: Option<Target>,
        /// The tags of conll and jsonl
        #[arg(long, value_enum, default_value_t)]
        scheme: Scheme,
    },
    /// Make a topics data set from volumes of the Raptarchis catalogue
    Curate(Curate),
}

#[derive(Args)]
pub struct Curate {
    /// .docx or text files, or folders of them
    #[arg(required = true, value_name = "VOLUME")]
    volumes: Vec<PathBuf>,
    /// A new folder for the data set
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Acts in full, which take the place of shorter entries
    #[arg(long, value_name = "DIR")]
    full_texts: Option<PathBuf>,
    /// Divides each subject's acts into splits
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u32,
    #[command(flatten)]
    input: Input,
}

#[derive(Args)]
pub struct Data {
    /// A file, a folder, an archive or a fetched set
    data: PathBuf,
    /// What DATA holds [default: as its first file shows]
    #[arg(long)]
    kind: Option<Kind>,
    /// The column with the documents' text
    #[arg(long, value_name = "NAME")]
    text_column: Option<String>,
    /// The columns with the labels, top level first, with commas between
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    label_column: Vec<String>,
    /// Divides topics that name no splits, as in training
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u32,
    #[command(flatten)]
    input: Input,
}

impl Data {
    fn request(self) -> Result<DataRequest> {
        let Self { data, kind, text_column, label_column, seed, input } = self;
        let columns = Columns { text: text_column, labels: label_column };
        Ok(DataRequest { data: store::locate(&data)?, kind, columns, encoding: input.encoding, seed })
    }
}

impl Cli {
    pub(super) fn data(&self, command: DataCommand) -> Result<()> {
        match command {
            DataCommand::Fetch { sets, mirror } => self.fetch(&sets, mirror.as_deref()),
            DataCommand::Stats(data) => {
                let stats = Stats::of(&data.request()?)?;
                stats.notes.iter().for_each(|note| output::note(note));
                self.format.print(&stats, || stats::text(&stats))
            }
            DataCommand::Convert { data, out, to, scheme } => self.convert(data, &out, to, scheme),
            DataCommand::Curate(curate) => self.curate(curate),
        }
    }

    fn curate(&self, Curate { volumes, out, full_texts, seed, input }: Curate) -> Result<()> {
        let full_texts = full_texts.as_deref().map(store::locate).transpose()?;
        let curation =
            Curation { volumes: &volumes, full_texts: full_texts.as_deref(), encoding: input.encoding, seed };
        let done = curation.write(&out)?;
        done.problems.iter().take(PROBLEMS_SHOWN).for_each(|problem| output::note(&problem.to_string()));
        self.format.print(&done, || {
            let counts = [
                ("acts in train", done.train),
                ("acts in dev", done.dev),
                ("acts in test", done.test),
                ("entries dropped for being under several subjects", done.under_several_subjects),
                ("full texts taken", done.full_texts_taken),
                (&format!("problems listed in {}", out.join(PROBLEMS_FILE).display()), done.problems.len()),
            ];
            counts.map(|(what, count)| format!("{:>7} {}", grouped(count as u64), printable(what))).join("\n")
        })
    }

    fn fetch(&self, wanted: &[Published], mirror: Option<&str>) -> Result<()> {
        for &set in wanted.iter().filter(|set| !set.is_fetched()) {
            output::note(&format!("fetching {set}"));
            let style = ProgressStyle::with_template("{spinner} {bytes} {msg} at {bytes_per_sec}")?;
            let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
            // GitHub does not say how large an archive is.
            set.fetch(mirror, &|done, size| {
                bar.set_message(size.map_or(String::new(), |size| format!("of {}", indicatif::HumanBytes(size))));
                bar.set_position(done);
            })?;
        }
        let (mut sets, mut text) = (Vec::new(), Vec::new());
        for set in if wanted.is_empty() { Published::value_variants() } else { wanted } {
            let folder = set.is_fetched().then(|| set.folder()).transpose()?.map(|it| it.display().to_string());
            let state = folder.as_ref().map_or("not fetched".into(), |folder| format!("in {}", printable(folder)));
            let (licence, credit) = (set.licence(), set.credit());
            text.push(format!("{set}: {state}\n  licence: {licence}\n  credit: {credit}"));
            sets.push(json!({ "name": set.to_string(), "folder": folder, "licence": licence, "credit": credit }));
        }
        self.format.print(&json!({ "sets": sets }), || text.join("\n"))
    }

    fn convert(&self, data: Data, out: &Path, target: Option<Target>, scheme: Scheme) -> Result<()> {
        let unknown = || WrongUsage(anyhow!("the name {} shows no format to write; give one with --to", out.display()));
        let target = target.or(Target::of(out)).ok_or_else(unknown)?;
        let converted = convert::convert(&data.request()?, out, target, scheme)?;
        converted.notes.iter().for_each(|note| output::note(note));
        let (out, documents) = (out.to_string_lossy(), converted.documents);
        let text = || format!("documents written to {}: {}", printable(&out), grouped(documents as u64));
        self.format.print(&json!({ "out": out, "documents": documents }), text)
    }
}
