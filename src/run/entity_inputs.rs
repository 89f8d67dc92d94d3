//! The sentences that an entities run trains on and is evaluated on.

use anyhow::{Result, bail, ensure};

use super::RunConfig;
use super::inputs::{among, held_out, named_dev_files};
use crate::data::documents;
use crate::data::entities::{self, Document, Reading};
use crate::data::splits::{Split, Splits};
use crate::settings::Unlabelled;

pub struct SentenceSplit {
    pub train: Vec<Document>,
    pub dev: Vec<Document>,
    pub notes: Vec<String>,
}

impl SentenceSplit {
    pub fn read(config: &RunConfig) -> Result<Self> {
        let (settings, [data]) = (&config.settings, config.data.as_slice()) else {
            bail!("entities come from one DATA")
        };
        let splits = Splits::find(data)?;
        let dev_files =
            settings.dev.as_deref().map_or_else(|| Ok(splits.files(Split::Dev).to_vec()), named_dev_files)?;
        let (is_dev, dev_files) = (among(&dev_files)?, documents::files(&dev_files)?);
        let mut train_files = [splits.files(Split::Train), splits.unsplit()].concat();
        train_files.retain(|path| !is_dev(path));
        ensure!(
            !train_files.is_empty(),
            "{} has no training data: no file or folder in it is named train",
            data.display()
        );

        let mut notes = Vec::from_iter(splits.note());
        let read = |files, notes: &mut _| entities::read(files, settings.encoding, Reading::Lenient, notes);
        let mut train = read(&train_files, &mut notes)?;
        if settings.unlabelled == Some(Unlabelled::Skip) {
            let (labelled, found) = entities::labelled_parts(train);
            train = labelled;
            notes.extend(found.map(|found| format!("{found}; training skips them unless given `--unlabelled keep`")));
        }
        let dev = if dev_files.is_empty() {
            let count = entities::sentences(&train).count();
            ensure!(count >= 2, "{} has too few sentences to train on some and hold some out", data.display());
            notes
                .push(format!("there is no dev data, so {} of the {count} sentences are held out", count.div_ceil(10)));
            let mut held = held_out(count, settings.seed);
            let take = |Document { path, sentences }: &mut Document| Document {
                path: path.clone(),
                sentences: sentences.extract_if(.., |_| held.next() == Some(true)).collect(),
            };
            train.iter_mut().map(take).collect()
        } else {
            read(&dev_files, &mut notes)?
        };
        ensure!(
            entities::sentences(&train).any(|sentence| !sentence.spans.is_empty()),
            "the training data in {} has no entities",
            data.display()
        );
        Ok(Self { train, dev, notes })
    }
}
