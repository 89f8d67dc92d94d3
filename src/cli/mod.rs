//! Arguments in; plain text or JSON out.

mod arguments;
mod bench;
mod cluster;
mod data;
mod doctor;
mod documents;
mod evaluate;
mod export;
mod manual;
mod options;
mod output;
mod questions;
mod report;
mod review;
mod runs;
mod signals;
mod sweep;
mod tokenizer;
mod training;
mod vectors;

use std::ffi::OsString;
use std::io::{self, IsTerminal};

use anyhow::Result;

use crate::Lab;
use crate::run::Unfinished;
use crate::settings::{TaskKind, WrongUsage};
use crate::sweep::Sweep;
use arguments::{Arguments, Command, TokenizerCommand, TrainCommand};
use output::OutputFormat;

/// What every command is given.
struct Cli {
    lab: Lab,
    format: OutputFormat,
}

/// Carries out a command line, whose first word is the program's name. Returns the exit status.
pub fn main(words: impl IntoIterator<Item = OsString>) -> u8 {
    let Arguments { command, sessions, json } = Arguments::read(words);
    let cli = Cli { lab: Lab::new(sessions), format: if json { OutputFormat::Json } else { OutputFormat::Text } };
    let trains = {
        use Command::{Demo, Distill, Pretrain, Resume, Review, Sweep, Train};
        matches!(
            command,
            Some(Demo { .. } | Pretrain { .. } | Train(_) | Distill(_) | Sweep(_) | Resume { .. } | Review(_))
        )
    };
    cluster::on_first_rank(trains, || cli.run(command).map_or_else(exit_status, |()| 0)).unwrap_or_else(exit_status)
}

fn exit_status(error: anyhow::Error) -> u8 {
    if error.is::<Unfinished>() {
        return 3;
    }
    // `nomolab tag … | head` has all that it wants.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return 0;
    }
    output::note(&format!("error: {error:#}"));
    if error.is::<WrongUsage>() { 2 } else { 1 }
}

/// Runs numeric work on a thread of the pool, where handing out its pieces costs least.
fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::scope(|_| work())
}

impl Cli {
    fn has_screen(&self) -> bool {
        let is_alone = !crate::ranks::world().are_several();
        is_alone && self.format == OutputFormat::Text && io::stdin().is_terminal() && io::stdout().is_terminal()
    }

    fn need_screen(&self) -> Result<()> {
        anyhow::ensure!(
            self.has_screen(),
            WrongUsage(anyhow::anyhow!("the workbench needs a terminal; see `nomolab --help`"))
        );
        Ok(())
    }

    fn run(&self, command: Option<Command>) -> Result<()> {
        signals::fail_oversized_writes()?;
        let Some(command) = command else {
            self.need_screen()?;
            return crate::tui::open(&self.lab, None, None);
        };
        {
            use Command::{Cite, Classify, Data, Eval, Export, Man, Report, Tag, Tokenizer, Vectors};
            if matches!(
                command,
                Cite(_)
                    | Classify(_)
                    | Tag(_)
                    | Data(_)
                    | Eval(_)
                    | Export(_)
                    | Man { .. }
                    | Report(_)
                    | Tokenizer(_)
                    | Vectors(_)
            ) {
                signals::abandon_output_on_signals()?;
            }
        }
        match command {
            Command::Demo { topics: true, training } => self.demo(TaskKind::Topics, training),
            Command::Demo { topics: false, training } => self.demo(TaskKind::Ner, training),
            Command::Tokenizer(TokenizerCommand::Train(arguments)) => self.train_tokenizer(arguments),
            Command::Vectors(vectors) => self.train_vectors(vectors),
            Command::Pretrain { corpus, training } => self.train(TaskKind::Pretrain, corpus, training),
            Command::Train(TrainCommand::Ner(it)) => self.train(TaskKind::Ner, it.data, it.training),
            Command::Train(TrainCommand::Topics(it)) => self.train(TaskKind::Topics, it.data, it.training),
            Command::Distill(distill) => self.distill(distill),
            Command::Tokenize { text, model, input } => self.tokenize(&questions::text(text, input)?, model.as_deref()),
            Command::Fill { text, model, top, placement, input } => {
                in_pool(|| self.fill(&questions::text(text, input)?, model.as_deref(), top as usize, placement))
            }
            Command::Tag(documents) => in_pool(|| self.tag(&documents)),
            Command::Classify(classify) => in_pool(|| self.classify(&classify)),
            Command::Text { documents, by } => self.text(&documents, by),
            Command::Cite(findable) => self.cite(&findable),
            Command::Open { file, run } => {
                self.need_screen()?;
                crate::tui::open_document(&self.lab, run.map(|run| self.lab.sessions.run(&run)).transpose()?, file)
            }
            Command::Eval(eval) => in_pool(|| self.eval(&eval)),
            Command::Score { gold, predicted, strict, input } => self.score(&gold, &predicted, strict, input.encoding),
            Command::Review(review) => self.review(review),
            Command::Compare { first, second, split } => in_pool(|| self.compare([&first, &second], split)),
            Command::Runs => self.runs(),
            Command::Attach { run, plain } => self.attach(self.lab.sessions.run(&run)?, plain),
            Command::Pause { run } => self.pause(&self.lab.sessions.run(&run)?),
            Command::Stop { run } if let Some(sweep) = Sweep::find(&self.lab.sessions, &run) => self.stop_sweep(&sweep),
            Command::Stop { run } => self.stop(&self.lab.sessions.run(&run)?),
            Command::Resume { run, showing, changes } if let Some(sweep) = Sweep::find(&self.lab.sessions, &run) => {
                anyhow::ensure!(changes == Default::default(), "a sweep keeps its device, precision and length");
                self.resume_sweep(sweep, showing)
            }
            Command::Resume { run, showing, changes } => {
                let run = self.lab.sessions.run(&run)?;
                run.change(&changes.into()).and_then(|()| self.start(run, showing))
            }
            Command::Sweep(search) => self.sweep(search),
            Command::Report(report) => in_pool(|| self.report(report)),
            Command::Export(export) => self.export(export),
            Command::Data(command) => self.data(command),
            Command::Bench(bench) => in_pool(|| self.bench(&bench)),
            Command::Doctor(doctor) => self.doctor(&doctor),
            Command::Completions { shell } => manual::completions(Arguments::definition(), shell),
            Command::Man { out } => manual::man(Arguments::definition(), out.as_deref()),
            Command::Background { run } => self.work_in_background(&self.lab.sessions.run(&run)?),
        }
    }
}
