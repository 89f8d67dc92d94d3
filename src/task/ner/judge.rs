//! A tagger as the judge of labels.

use std::path::Path;

use anyhow::Result;

use super::data::{self, PlacedSentence};
use super::objective::Labelled;
use super::{Tagger, head, tagging};
use crate::data::dataset::Dataset;
use crate::data::entities::Renaming;
use crate::greek::hyphens::Mended;
use crate::greek::segment;
use crate::settings::Encoding;
use crate::task::suspects::{Belief, Judge};
use crate::text::Progress;

impl Judge for Tagger {
    fn read(&self, path: &Path, encoding: Encoding) -> Result<Dataset<PlacedSentence>> {
        data::read_as_named(path, encoding, None)
    }

    fn renaming(&self) -> Renaming {
        self.model.config.nomolab.renaming.clone()
    }

    fn cut(passage: &str) -> Vec<Vec<String>> {
        let text = Mended::new(passage).text;
        segment::sentences(&text)
            .into_iter()
            .map(|words| words.into_iter().map(|word| text[word].into()).collect())
            .collect()
    }

    fn levels(&self) -> Vec<String> {
        Vec::new()
    }

    fn names(&self) -> Result<Vec<Vec<String>>> {
        Ok(head::types(tagging::tags(&self.model.config)?).into_iter().map(|label| vec![label.into()]).collect())
    }

    fn believe(
        &mut self,
        examples: &[PlacedSentence],
        progress: Progress,
        each: &mut dyn FnMut(usize, Belief),
    ) -> Result<()> {
        let documents = data::in_documents(examples.into());
        Labelled::new(&documents, &self.model.config, &self.tokenizer)?.believe(&mut self.model, progress, each)
    }
}
