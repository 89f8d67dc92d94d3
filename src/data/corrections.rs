//! Decisions about labels. They are kept in a file beside the data's name, and the data itself is never rewritten.

use std::fs::File;
use std::io::{Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::dataset::{Dataset, Id, Instance, ids};
use super::faults::Faults;
use super::labelling::Labelling;
use super::source::{self, excerpt};
use super::splits::Split;
use crate::settings::Encoding;

const ENDING: &str = ".corrections.jsonl";

/// An example, with what it takes to find it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// On disk it counts from the folder of the corrections, so that the two can move together.
    pub file: PathBuf,
    pub line: usize,
    /// Its place among the examples of that file with the same text, and how many those are.
    pub copy: (usize, usize),
    #[serde(with = "hexadecimal")]
    pub id: Id,
    /// All of a sentence or of new text; otherwise a document's start.
    pub words: Vec<String>,
    /// The data's labels; none for new text.
    pub given: Option<Labelling>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    #[serde(flatten)]
    pub entry: Entry,
    /// All of the example's labels from now on.
    pub labels: Labelling,
    /// The words that were in question.
    pub reviewed: Range<usize>,
    /// It takes back the earlier line that is otherwise the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undoes: bool,
}

/// Many tools read a large number of JSON as a float.
mod hexadecimal {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(id: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{id:016x}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        u64::from_str_radix(&String::deserialize(deserializer)?, 16).map_err(D::Error::custom)
    }
}

/// An example whose labels can be changed. `levels` are the names of those of its topics.
pub trait Correctable: Instance {
    fn file(&self) -> &Path;
    fn line_of(&self, word: usize) -> usize;
    fn words(&self) -> Vec<String>;
    fn labelling(&self, levels: &[String]) -> Labelling;
    /// None if the labels are of another task or of other levels, or reach past its words.
    fn corrected(&self, labels: &Labelling, levels: &[String]) -> Option<Self>;
    /// New text, without labels.
    fn unlabelled(file: &Path, line: usize, words: Vec<String>) -> Self;
}

pub fn is_corrections(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(ENDING.as_bytes())
}

/// Where the decisions about `data` are kept.
pub fn beside(data: &Path) -> Result<PathBuf> {
    let mut name = data.canonicalize().with_context(|| format!("cannot read {}", data.display()))?.into_os_string();
    name.push(ENDING);
    Ok(name.into())
}

/// The files of decisions that lie beside `data`, beside a folder that holds it or beside a part of it, the oldest first.
pub fn around(data: &Path) -> Vec<PathBuf> {
    let (whole, files) = (data.canonicalize().unwrap_or_default(), source::files(data).unwrap_or_default());
    let places = files.iter().flat_map(|file| file.ancestors()).unique().chain(whole.ancestors());
    let found = places.filter_map(|place| beside(place).ok()).filter(|file| file.is_file()).unique();
    found.sorted_by_cached_key(|file| file.metadata().and_then(|it| it.modified()).ok()).collect()
}

/// The decisions about `data` in those files.
pub fn about(data: &Path) -> Result<Vec<Decision>> {
    let whole = if data.is_dir() { data.canonicalize()? } else { canonical(data) };
    let (own, mut decisions) = (beside(data)?, Vec::new());
    for file in around(data) {
        decisions.extend(read(&file)?.into_iter().filter(|it| file == own || it.entry.file.starts_with(&whole)));
    }
    Ok(decisions)
}

fn folder_of(file: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(file)?.with_file_name("").canonicalize()?)
}

/// Returns once the decision is safe on the disk.
pub fn append(file: &Path, decision: &Decision) -> Result<()> {
    let write = || -> Result<()> {
        let (mut stored, folder) = (decision.clone(), folder_of(file)?);
        stored.entry.file = decision.entry.file.strip_prefix(&folder).unwrap_or(&decision.entry.file).into();
        let mut out = File::options().read(true).append(true).create(true).open(file)?;
        super::lock::wait_for(&out)?;
        let (length, mut last) = (out.metadata()?.len(), *b"\n");
        out.read_at(&mut last, length.saturating_sub(1))?;
        let line = format!("{}{}\n", if last == *b"\n" { "" } else { "\n" }, serde_json::to_string(&stored)?);
        out.write_all(line.as_bytes()).and_then(|()| out.sync_data()).inspect_err(|_| drop(out.set_len(length)))?;
        Ok(if length == 0 { File::open(folder)?.sync_all() } else { Ok(()) }?)
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}

/// A crash may end a line within a letter.
fn without_cut_letter(line: &[u8]) -> &[u8] {
    match str::from_utf8(line) {
        Err(error) if error.error_len().is_none() => &line[..error.valid_up_to()],
        _ => line,
    }
}

/// The decisions that stand, in order.
pub fn read(file: &Path) -> Result<Vec<Decision>> {
    let (mut text, mut bytes) = (source::open(file, Encoding::Utf8)?, Vec::new());
    text.read_to_end(&mut bytes).map_err(|error| source::unreadable(file, error))?;
    let text = bytes.split(|&byte| byte == b'\n').map(without_cut_letter).collect_vec().join(&b'\n');
    let folder = folder_of(file)?;
    let (mut decisions, mut faults) = (Vec::<Decision>::new(), Faults::default());
    source::each_line(file, &text[..], |line, number| {
        let mut decision: Decision = match serde_json::from_str(line) {
            Ok(decision) => decision,
            // An empty line, or one that a crash cut short before it was acknowledged.
            Err(error) if error.is_eof() => return Ok(()),
            Err(error) => {
                return faults.note(Err(error).context(format!("{}, line {number} is no decision", file.display())));
            }
        };
        decision.entry.file = folder.join(&decision.entry.file);
        match std::mem::take(&mut decision.undoes) {
            true => {
                drop(decisions.iter().rposition(|earlier| *earlier == decision).map(|place| decisions.remove(place)))
            }
            false => decisions.push(decision),
        }
        Ok(())
    })?;
    faults.finish().map(|()| decisions)
}

pub fn read_all(files: &[PathBuf]) -> Result<Vec<Decision>> {
    files.iter().map(|file| read(file)).flatten_ok().collect()
}

/// An example's split and its place there.
pub type Slot = (usize, usize);

/// Finds examples by their file and text.
pub struct Copies(HashMap<(PathBuf, Id), Vec<Slot>>);

impl Copies {
    pub fn of<E: Correctable>(data: &Dataset<E>) -> Self {
        let (mut copies, mut files) = (HashMap::<_, Vec<Slot>>::default(), HashMap::<&Path, PathBuf>::default());
        for split in Split::ALL {
            for ((example, id), place) in data[split].iter().zip(ids(&data[split])).zip(0..) {
                let file = files.entry(example.file()).or_insert_with(|| canonical(example.file()));
                copies.entry((file.clone(), id)).or_default().push((split as usize, place));
            }
        }
        copies.values_mut().for_each(|slots| slots.sort_by_cached_key(|&slot| line_at(data, slot)));
        Self(copies)
    }

    /// The entry of an example of the data that these are of.
    pub fn entry<E: Correctable>(&self, example: &E, slot: Slot, given: Option<Labelling>) -> Entry {
        let (file, id) = (canonical(example.file()), example.id());
        let slots = self.0.get(&(file.clone(), id)).map_or(&[][..], Vec::as_slice);
        let copy = (slots.iter().position(|&other| other == slot).unwrap_or(0), slots.len());
        Entry { file, line: example.line_of(0), copy, id, words: example.words(), given }
    }

    /// If copies of its text have come or gone, only the line can tell which one it is.
    fn find<E: Correctable>(&self, entry: &Entry, data: &Dataset<E>) -> Option<Slot> {
        let slots = self.0.get(&(entry.file.clone(), entry.id))?;
        if slots.len() == entry.copy.1 {
            return slots.get(entry.copy.0).copied();
        }
        slots.iter().copied().filter(|&slot| line_at(data, slot) == entry.line).exactly_one().ok()
    }
}

fn canonical(file: &Path) -> PathBuf {
    // A link among the data keeps its own name, which lies beside the corrections.
    folder_of(file).map_or_else(|_| file.into(), |folder| folder.join(file.file_name().unwrap_or_default()))
}

fn line_at<E: Correctable>(data: &Dataset<E>, (split, place): Slot) -> usize {
    data[Split::ALL[split]][place].line_of(0)
}

/// Corrects `data`, adds new text to its training split, and notes what no longer applies. Returns the decisions
/// about each example that it had.
pub fn apply<'a, E: Correctable>(
    decisions: &'a [Decision],
    data: &mut Dataset<E>,
    levels: &[String],
) -> HashMap<Slot, Vec<&'a Decision>> {
    let (mut applied, mut stale) = (HashMap::<Slot, Vec<_>>::default(), Vec::new());
    if decisions.is_empty() {
        return applied;
    }
    let (copies, mut corrected, mut new) = (Copies::of(data), HashMap::default(), std::collections::BTreeMap::new());
    for decision @ Decision { entry, labels, .. } in decisions {
        let mut take = || {
            let Some(given) = &entry.given else {
                let example = E::unlabelled(&entry.file, entry.line, entry.words.clone()).corrected(labels, levels)?;
                new.insert((&entry.file, entry.line, entry.id), example);
                return Some(());
            };
            let slot = copies.find(entry, data)?;
            let own = &data[Split::ALL[slot.0]][slot.1];
            let (was, now) = (own.corrected(given, levels)?, own.corrected(labels, levels)?);
            // Labels that the user has since edited in the data are the newer ones.
            (own.has_labels_of(&was) || own.has_labels_of(&now)).then_some(())?;
            corrected.insert(slot, now);
            applied.entry(slot).or_default().push(decision);
            Some(())
        };
        stale.extend(take().is_none().then_some(entry));
    }
    let mut changed = [0; 3];
    for ((split, place), example) in corrected {
        let own = &mut data[Split::ALL[split]][place];
        changed[split] += usize::from(!own.has_labels_of(&example));
        *own = example;
    }
    let (plural, [train, dev, test]) = (E::PLURAL, changed);
    let changed = if data.is_named {
        format!("{train} in train, {dev} in dev and {test} in test")
    } else {
        (train + dev + test).to_string()
    };
    data.notes.push(format!("corrected {plural}: {changed}; new ones: {}", new.len()));
    data.add_training(new.into_values().collect());
    let describe = |entry: &&Entry| {
        format!("{}, line {}: {:?}", entry.file.display(), entry.line, excerpt(&entry.words.join(" ")))
    };
    if !stale.is_empty() {
        let (count, listed) = (stale.len(), stale.iter().take(20).map(describe).dedup().join("; "));
        let cause = "their text or its labels have changed, or they are for other data or levels";
        data.notes.push(format!("decisions that are not applied, since {cause}: {count}. They were at {listed}"));
    }
    applied
}

#[test]
fn a_line_that_is_cut_anywhere_costs_no_other_decision() {
    let folder = tempfile::tempdir().unwrap();
    let (file, words) = (folder.path().join("a.corrections.jsonl"), vec!["Βουλή".into()]);
    let entry = Entry { file: "/a".into(), line: 1, copy: (0, 1), id: 7, words, given: None };
    let decision = Decision { entry, labels: Labelling::Entities(Vec::new()), reviewed: 0..1, undoes: false };
    let line = serde_json::to_vec(&decision).unwrap();
    for end in 0..line.len() {
        std::fs::write(&file, [&line[..end], &line, &line[..end]].join(&b'\n')).unwrap();
        assert_eq!(read(&file).unwrap(), std::slice::from_ref(&decision), "{end}");
    }
}
