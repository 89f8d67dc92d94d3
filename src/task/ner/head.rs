//! The tags that a tagger chooses from.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{EntityTagging, Tagger};
use crate::data::atomic;
use crate::data::entities::{self, Document, Reading, Span, sentences};
use crate::model::{Config, Head};
use crate::settings::HeadChoice;
use crate::task::Workspace;
use crate::task::teaching::Teacher;

/// The entity types that tags stand for.
pub fn types(tags: &[String]) -> BTreeSet<&str> {
    tags.iter().filter_map(|tag| Some(tag.split_once('-')?.1)).collect()
}

/// The entity types that documents are labelled with.
pub fn types_in(documents: &[Document]) -> BTreeSet<&str> {
    sentences(documents).flat_map(|it| &it.spans).map(|span| span.label.as_str()).collect()
}

/// `parent` with a head that has `O`, and `B-` and `I-` for each type of `train`, after any tags that it keeps.
/// Also returns what the user should know of it.
pub fn configure(parent: Config, train: &[Document], settings: &EntityTagging) -> (Config, Option<String>) {
    let own = types_in(train);
    let (kept, note) = match &parent.head {
        Head::Tags(tags) if settings.head == HeadChoice::New => (Vec::new(), dropped(tags, &own)),
        Head::Tags(tags) if entities::spans(tags, Reading::Strict).is_err() => {
            (Vec::new(), Some("the parent's tags are not IOB2, so the head is new".into()))
        }
        Head::Tags(tags) => (tags.clone(), Some(kept(tags, &own))),
        Head::MaskedLm | Head::Topics(_) => (Vec::new(), None),
    };
    let needed = ["O".into()].into_iter().chain(own.iter().flat_map(|it| [format!("B-{it}"), format!("I-{it}")]));
    let added = Vec::from_iter(needed.filter(|tag| !kept.contains(tag)));
    let inherited_types = types(&kept).difference(&own).map(|&label| label.to_owned()).collect();
    let mut config = parent.with_head(Head::Tags([kept, added].concat()));
    (config.nomolab.context, config.nomolab.decoding) = (Some(settings.context), Some(settings.decoding));
    (config.nomolab.inherited_types, config.nomolab.renaming) = (inherited_types, settings.renaming.clone());
    config.nomolab.recases = settings.capitals > 0.0;
    (config, note)
}

/// Data that lacks the `absent` types says nothing of them, and would teach the tagger to miss them. So the
/// parent labels them, wherever the user has labelled nothing. Its answers are kept, for resuming.
pub fn add_inherited_entities(
    train: &mut [Document],
    absent: &[String],
    settings: &EntityTagging,
    run: &dyn Workspace,
) -> Result<()> {
    if absent.is_empty() {
        return Ok(());
    }
    let file = run.splits_folder().join("parent-entities.json");
    if !file.exists() {
        let mut parent: Tagger = Teacher::load(&run.model(&settings.parent)?, settings.training.placement)?;
        let found = parent.evaluate(train, &|done, total| run.progress("asking the parent", done, total))?.1;
        atomic::write(&file, serde_json::to_vec(&found)?)?;
    }
    let found: Vec<Vec<Span>> = serde_json::from_slice(&std::fs::read(file)?)?;
    for (sentence, mut found) in train.iter_mut().flat_map(|document| &mut document.sentences).zip(found) {
        let is_free = |span: &Span| sentence.spans.iter().all(|own| own.end <= span.start || span.end <= own.start);
        found.retain(|span| absent.contains(&span.label) && span.end <= sentence.words.len() && is_free(span));
        sentence.spans.append(&mut found);
        sentence.spans.sort_by_key(|span| span.start);
    }
    Ok(())
}

fn listed<'a>(types: impl Iterator<Item = &'a &'a str>) -> Option<String> {
    Some(Vec::from_iter(types.copied()).join(", ")).filter(|listed| !listed.is_empty())
}

fn dropped(tags: &[String], own: &BTreeSet<&str>) -> Option<String> {
    listed(types(tags).difference(own)).map(|gone| format!("the head is new, without the parent's {gone}"))
}

fn kept(tags: &[String], own: &BTreeSet<&str>) -> String {
    let inherited = types(tags);
    let added = listed(own.difference(&inherited)).map(|added| format!(", and gains {added}"));
    let absent = listed(inherited.difference(own)).map(|absent| {
        format!(". The data labels no {absent}, so those stay as the parent finds them, and are not scored")
    });
    let [added, absent] = [added, absent].map(Option::unwrap_or_default);
    format!("the tagger keeps its head and its {} types{added}{absent}", inherited.len())
}
