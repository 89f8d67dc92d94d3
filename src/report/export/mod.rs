//! A run's best model as a folder to hand on: weights, labels, tokenizer and a model card.

mod card;
mod lineage;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::data::source;
use crate::model::bag::Bag;
use crate::model::{Bits, Placement, Stored};
use crate::run::{Run, Sessions};
use crate::settings::{DeviceChoice, Encoding, Kernel, Precision};
use card::{Card, Described};
use lineage::Lineage;

const CARD_FILE: &str = "README.md";

#[derive(Clone, Copy)]
pub struct ExportOptions<'a> {
    pub bits: Bits,
    /// The name that the model will have on the Hub.
    pub id: Option<&'a str>,
    /// Whether a model may leave that cannot answer without its training documents.
    pub with_documents: bool,
}

/// Fills the folder `out`, and returns the card's warnings.
pub fn fill(sessions: &Sessions, run: &Run, out: &Path, options: ExportOptions) -> Result<Vec<String>> {
    let ExportOptions { bits, id, with_documents } = options;
    let (config, (history, status)) = (run.config()?, run.history()?);
    let placement = Placement { device: DeviceChoice::Cpu, precision: Precision::F32 };
    let stored = sessions.model(run.folder.to_str())?;
    let (mut found, mut bag, network);
    let mut migrated = None;
    let (described, weights) = if let Some((folder, config)) = stored.bag()? {
        ensure!(bits == Bits::ThirtyTwo, "--half is for networks, and this run is of --method {}", config.model_type);
        ensure!(
            with_documents || config.kernel != Some(Kernel::Rbf),
            "{} has --kernel rbf, so its weights hold the training documents, and whoever has them can read those; \
             train with --kernel linear, or give --with-documents if you may share the documents",
            run.name
        );
        (bag, found) = (Bag::load(folder, &config)?, config);
        migrated = bag.migrate(&mut found)?.then_some((&found, &bag.ngrams));
        (Described::Bag(&found), bag.rule().weights())
    } else {
        network = stored.load(placement)?.0;
        (Described::Network(&network.config), network.weights(bits)?)
    };
    // A live run may have found a better model meanwhile, which the card must describe.
    if status.is_live() && run.history()?.0.best() != history.best() {
        return fill(sessions, run, out, options);
    }
    let (name, lineage) = (id.unwrap_or(&run.name), Lineage::trace(sessions, &config));
    let card = Card { name, id, model: described, config: &config, history: &history, status, lineage };

    let (mut readme, own) = (card.markdown()?, run.model());
    for file in source::files(&own)? {
        let name = file.strip_prefix(&own)?;
        if name == Path::new(CARD_FILE) {
            readme = format!("{readme}\n{}", source::read(&file, Encoding::Utf8)?);
        } else if name != Path::new(crate::model::WEIGHTS_FILE) && name.extension().is_none_or(|end| end != "partial") {
            let copy = out.join(name);
            let copied = fs::create_dir_all(copy.parent().unwrap_or(out)).and_then(|()| fs::copy(&file, &copy));
            copied.with_context(|| format!("cannot write {}", copy.display()))?;
        }
    }
    migrated.map_or(Ok(()), |(config, ngrams)| config.create(out, ngrams))?;
    Stored::save_weights(out, &weights)?;
    fs::write(out.join(CARD_FILE), readme)?;
    Ok(card.warnings().map(|(_, warning)| warning).collect())
}
