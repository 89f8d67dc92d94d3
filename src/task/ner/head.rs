//! The tags that a tagger chooses from.

use std::collections::BTreeSet;

use crate::data::entities::{self, Document, Reading, sentences};
use crate::model::{Config, Head};
use crate::settings::{HeadChoice, Settings};

/// The entity types that tags stand for.
pub fn types(tags: &[String]) -> BTreeSet<&str> {
    tags.iter().filter_map(|tag| Some(tag.split_once('-')?.1)).collect()
}

/// `parent` with a head that has `O`, and `B-` and `I-` for each type of `train`, after any tags that it keeps.
/// Also returns what the user should know of it.
pub fn configure(parent: Config, train: &[Document], settings: &Settings) -> (Config, Option<String>) {
    let own: BTreeSet<_> = sentences(train).flat_map(|it| &it.spans).map(|span| span.label.as_str()).collect();
    let (kept, note) = match &parent.head {
        Head::Tags(tags) if settings.head != Some(HeadChoice::Keep) => (Vec::new(), dropped(tags, &own)),
        Head::Tags(tags) if entities::spans(tags, Reading::Strict).is_err() => {
            (Vec::new(), Some("the parent's tags are not IOB2, so the head is new".into()))
        }
        Head::Tags(tags) => (tags.clone(), Some(kept(tags, &own))),
        Head::MaskedLm | Head::Topics(_) => (Vec::new(), None),
    };
    let needed = ["O".into()].into_iter().chain(own.iter().flat_map(|it| [format!("B-{it}"), format!("I-{it}")]));
    let added = Vec::from_iter(needed.filter(|tag| !kept.contains(tag)));
    let mut config = parent.with_head(Head::Tags([kept, added].concat()));
    (config.nomolab.context, config.nomolab.decoding) = (settings.context, settings.decoding);
    (config, note)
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
        format!(". The data has no {absent}: where its text holds such entities unlabelled, it teaches missing them")
    });
    format!(
        "the tagger keeps its head and its {} types{}{}",
        inherited.len(),
        added.unwrap_or_default(),
        absent.unwrap_or_default()
    )
}
