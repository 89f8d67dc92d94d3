//! A run's best model as a folder to hand on: weights, labels, tokenizer and a model card.

mod card;
mod lineage;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::data::output::{self, Existing};
use crate::data::source;
use crate::model::bag::Bag;
use crate::model::{Bits, Placement, Stored};
use crate::run::{Run, Sessions};
use crate::settings::{DeviceChoice, Encoding, Precision};
use card::{Card, Described};
use lineage::Lineage;

const CARD_FILE: &str = "README.md";

/// Fills the new or empty folder `out`, and returns the card's licence warning, if it has one.
/// `id` is the name that the model will have on the Hub.
pub fn write(sessions: &Sessions, run: &Run, out: &Path, bits: Bits, id: Option<&str>) -> Result<Option<String>> {
    output::write(out, Existing::Nothing, |new| fill(sessions, run, new, bits, id))
}

fn fill(sessions: &Sessions, run: &Run, out: &Path, bits: Bits, id: Option<&str>) -> Result<Option<String>> {
    let (config, (history, status)) = (run.config()?, run.history()?);
    let placement = Placement { device: DeviceChoice::Cpu, precision: Precision::F32 };
    let stored = sessions.model(run.folder.to_str())?;
    let (found, bag, network);
    let (described, weights) = if let Some((folder, config)) = stored.bag()? {
        ensure!(bits == Bits::ThirtyTwo, "--half is for networks, and this run is of --method {}", config.model_type);
        (bag, found) = (Bag::load(folder, &config)?, config);
        (Described::Bag(&found), bag.rule().weights())
    } else {
        network = stored.load(placement)?.0;
        (Described::Network(&network.config), network.weights(bits)?)
    };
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
    Stored::save_weights(out, &weights)?;
    fs::write(out.join(CARD_FILE), readme)?;
    Ok(card.warning())
}
