//! A tagger as the teacher of another.

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::data::{PlacedSentence, placed};
use super::{Tagger, head, tagging};
use crate::data::entities::{Document, Sentence};
use crate::model::{Placement, Stored};
use crate::task::suspects::Judge;
use crate::task::teaching::Teacher;

/// A longer paragraph is taken for text without blank lines, and cut at its lines.
const LONGEST_PARAGRAPH: usize = 1 << 14;

impl Teacher for Tagger {
    type Example = PlacedSentence;

    fn load(stored: &Stored, placement: Placement) -> Result<Self> {
        let mut teacher = Tagger::load(stored, placement)?;
        teacher.model.config.nomolab.inherited_types.clear();
        Ok(teacher)
    }

    fn passages(document: &str) -> Vec<&str> {
        let paragraphs = document.split("\n\n").flat_map(|it| it.split("\r\n\r\n"));
        paragraphs.flat_map(|it| it.splitn(if it.len() > LONGEST_PARAGRAPH { usize::MAX } else { 1 }, '\n')).collect()
    }

    fn label(&mut self, passages: &[&str], first: usize) -> Result<Vec<PlacedSentence>> {
        let document = |(passage, line): (&&str, usize)| {
            let sentence = |words| Sentence { words, line, ..Sentence::default() };
            Document { path: "taught".into(), sentences: Self::cut(passage).into_iter().map(sentence).collect() }
        };
        let mut documents = Vec::from_iter(passages.iter().zip(first + 1..).map(document));
        let found = self.evaluate(&documents, &|_, _| Ok(()))?.1;
        documents.iter_mut().flat_map(|it| &mut it.sentences).zip(found).for_each(|(it, spans)| it.spans = spans);
        Ok(placed(documents, first))
    }
}

/// A teacher that lacks one of the data's types would teach the tagger to miss it.
pub fn check_types(teacher: &Stored, labelled: &[Document]) -> Result<()> {
    let config = teacher.config()?;
    let lacking = head::types_in(labelled).difference(&head::types(tagging::tags(&config)?)).join(", ");
    ensure!(lacking.is_empty(), "the teacher does not know these types of the labelled data: {lacking}");
    Ok(())
}

/// Takes out of `taught` the types that the labelled data lacks, since they could not be scored.
pub fn keep_types_of(labelled: &[Document], taught: &mut [Document]) {
    let types = head::types_in(labelled);
    for sentence in taught.iter_mut().flat_map(|document| &mut document.sentences) {
        sentence.spans.retain(|span| types.contains(&*span.label));
    }
}
