//! `review`: the labels that are probably wrong.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::options::Input;
use super::{Cli, output};
use crate::data::labelling::Labelling;
use crate::data::source::excerpt;
use crate::lab::{ReviewRequest, Suspect, Suspects};
use crate::report::table::Align::{Left, Right};
use crate::report::table::table;
use crate::{Placement, Split};

/// How many the plain table lists.
const LISTED: usize = 50;

#[derive(clap::Args)]
pub struct Review {
    /// Labelled data, or new text to label
    data: PathBuf,
    /// A tagger or classifier: a run, a folder or a Hub id
    #[arg(long, value_name = "M")]
    model: String,
    /// The part of DATA to go through [default: dev, else all of it]
    #[arg(long)]
    split: Option<Split>,
    /// How many models to train like M, each without a part of the data, to judge what M was trained on
    #[arg(long, default_value_t = ReviewRequest::USUAL_FOLDS, value_name = "N", value_parser = clap::value_parser!(u64).range(2..=20))]
    folds: u64,
    /// Only the labels that a copy of the same text contradicts
    #[arg(long)]
    copies: bool,
    /// The most to give [default: all, but 50 in the table]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// List them, instead of opening the workbench to correct them
    #[arg(long)]
    plain: bool,
    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    input: Input,
}

#[derive(Serialize)]
struct Listed {
    file: String,
    line: usize,
    /// The words in question, or a document's start.
    text: String,
    /// Types, `O` for no entity, or a path of topics. New text has none.
    given: Option<String>,
    proposed: String,
    score: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    entities: Option<Entities>,
    #[serde(skip_serializing_if = "Option::is_none")]
    copy: Option<String>,
}

/// The words of each side's entities, where they may differ in their edges alone.
#[derive(Serialize)]
struct Entities {
    given: Vec<String>,
    proposed: Vec<String>,
}

fn listed(found: &Suspects, Suspect { case, words, line, proposed, score, copy }: &Suspect) -> Listed {
    let (entry, labels) = (&found.cases[*case].entry, found.cases[*case].labels.as_ref());
    let texts =
        |labels: &Labelling| labels.within(words).iter().map(|it| entry.words[it.start..it.end].join(" ")).collect();
    let entities = matches!(proposed, Labelling::Entities(_))
        .then(|| Entities { given: labels.map(texts).unwrap_or_default(), proposed: texts(proposed) });
    let shown = if entities.is_some() { words.clone() } else { 0..entry.words.len().min(40) };
    let here = std::env::current_dir().unwrap_or_default();
    Listed {
        file: entry.file.strip_prefix(here).unwrap_or(&entry.file).display().to_string(),
        line: *line,
        text: entry.words[shown].join(" "),
        given: labels.map(|labels| labels.name(words)),
        proposed: proposed.name(words),
        score: *score,
        entities,
        copy: copy.clone(),
    }
}

fn row(Listed { file, line, text, given, proposed, score, entities, copy }: &Listed) -> [String; 5] {
    let side =
        |name: &str, texts: Option<&Vec<String>>| match texts.filter(|it| !it.is_empty() && it.join(" ") != *text) {
            Some(texts) => format!("{name} ({})", excerpt(&texts.join(" | "))),
            None => excerpt(name),
        };
    let file = std::path::Path::new(file).file_name().unwrap_or_default().display();
    [
        format!("{score:.3}{}", if copy.is_some() { " c" } else { "" }),
        format!("{file}:{line}"),
        side(given.as_deref().unwrap_or_default(), entities.as_ref().map(|it| &it.given)),
        side(proposed, entities.as_ref().map(|it| &it.proposed)),
        excerpt(text),
    ]
}

impl Cli {
    pub(super) fn review(&self, review: Review) -> Result<()> {
        let Review { data, model, split, folds, copies, top, plain, placement, input } = review;
        let request = ReviewRequest { data, model, split, folds, encoding: input.encoding, placement };
        let mut found = self.lab.suspects(&request, &output::note, &output::progress("reviewing"))?;
        found.notes.iter().for_each(|note| output::note(note));
        found.ranked.retain(|suspect| !copies || suspect.copy.is_some());
        let (all, with_copy) = (found.ranked.len(), found.ranked.iter().filter(|it| it.copy.is_some()).count());
        found.ranked.truncate(top.unwrap_or(usize::MAX));
        if self.has_screen() && !plain {
            return crate::tui::open_editor(&self.lab, request, found);
        }
        let suspects = found.ranked.iter().map(|suspect| listed(&found, suspect)).collect_vec();
        self.format.print(&serde_json::json!({ "suspects": suspects }), || {
            let shown = &suspects[..suspects.len().min(top.unwrap_or(LISTED))];
            let columns = [("score", Left), ("place", Right), ("given", Left), ("proposed", Left), ("text", Left)];
            let counts = format!(
                "{} of {all}; for {with_copy}, marked c, a copy of the text is labelled otherwise",
                shown.len()
            );
            if all == 0 {
                "nothing is in doubt".into()
            } else {
                format!("{}\n{counts}", table(columns, shown.iter().map(row)))
            }
        })
    }
}
