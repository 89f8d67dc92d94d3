//! A hierarchy file: a label on each line, indented below its parent.
//!
//! The catalogue of Greek Legal Code spells many labels otherwise than its documents do, so names are matched loosely
//! and the documents' spelling is kept. A label that came in two spellings would be two classes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::labels::{GLC_LEVELS, loosely};
use crate::data::{limits, source};
use crate::greek::letters::tidy;
use crate::settings::Encoding;

type Paths = Vec<Vec<String>>;

/// How many classes the documents of Greek Legal Code have at each of its levels. Its catalogue lists more.
const GLC_CLASSES: [usize; 3] = [47, 389, 2285];

fn has_name(path: &Path, names: &[&str]) -> bool {
    let path = source::unpacked_name(path);
    path.file_name().is_some_and(|name| names.iter().any(|known| name.eq_ignore_ascii_case(known)))
}

pub(super) fn is_hierarchy(path: &Path) -> bool {
    has_name(path, &["classes-list.txt", "hierarchy.txt"])
}

/// Whether the file holds labels and no documents.
pub fn lists_labels(path: &Path) -> bool {
    is_hierarchy(path) || is_name_list(path)
}

/// The file that lists, for each level, the names as the documents spell them.
pub(super) fn is_name_list(path: &Path) -> bool {
    has_name(path, &["label-names.json"])
}

pub(super) fn read_name_list(path: &Path, encoding: Encoding) -> Result<BTreeMap<String, Vec<String>>> {
    serde_json::from_str(&source::read(path, encoding)?)
        .with_context(|| format!("{} must hold a list of names for each level", path.display()))
}

/// The paths in the file, cut down to `levels`.
pub(super) fn read(path: &Path, encoding: Encoding, levels: &[String]) -> Result<Paths> {
    let mut lines = Vec::new();
    source::each_line(path, source::open(path, encoding)?, |line, number| {
        ensure!(line.len() <= limits::LABEL_BYTES, "{}, line {number} is too long for a label", path.display());
        let name = tidy(line);
        if !name.is_empty() {
            lines.push((line.chars().take_while(|letter| letter.is_whitespace()).count(), name));
        }
        Ok(())
    })?;
    let are_numbered = 2 * lines.iter().filter(|(_, line)| without_number(line).is_some()).count() > lines.len();
    let (mut paths, mut open) = (Paths::new(), Vec::<(usize, &str)>::new());
    for (index, (indent, line)) in lines.iter().enumerate() {
        open.retain(|(above, _)| above < indent);
        open.push((*indent, without_number(line).filter(|_| are_numbered).unwrap_or(line)));
        ensure!(open.len() <= limits::LEVELS, "{} has over {} levels", path.display(), limits::LEVELS);
        if lines.get(index + 1).is_none_or(|(next, _)| next <= indent) {
            paths.push(open.iter().map(|&(_, name)| name.to_owned()).collect());
        }
    }
    let depth = paths.iter().map(Vec::len).max().unwrap_or(0);
    let in_glc = || levels.iter().map(|level| GLC_LEVELS.iter().position(|known| known == level)).collect();
    let kept: Vec<_> = match depth {
        3 if let Some(kept) = in_glc() => kept,
        _ if depth == levels.len() => (0..depth).collect(),
        _ => bail!("{} has {depth} levels, but the data has {levels:?}; mend it or move it away", path.display()),
    };
    // A chapter that has no subjects is its own subject.
    Ok(paths.iter().map(|path| kept.iter().map(|&level| path[level.min(path.len() - 1)].clone()).collect()).collect())
}

/// The name in `15.Β - ΚΟΙΝΩΝΙΚΕΣ ΑΣΦΑΛΙΣΕΙΣ`.
fn without_number(line: &str) -> Option<&str> {
    line.split_once(" - ").filter(|(number, _)| number.chars().count() <= 8).map(|(_, name)| name)
}

/// Whether the file is the catalogue of Greek Legal Code, and `count` gives that set's number of classes at each level.
fn is_glc(file: &Path, levels: &[String], count: impl Fn(usize) -> usize) -> bool {
    let classes = |name: &String| GLC_LEVELS.iter().position(|level| level == name).map(|level| GLC_CLASSES[level]);
    has_name(file, &["classes-list.txt"])
        && levels.iter().enumerate().all(|(level, name)| classes(name) == Some(count(level)))
}

/// Beside all of Greek Legal Code, its catalogue could add only classes that the paper does not have.
pub(super) fn is_beside_all_glc(file: &Path, levels: &[String], used: &BTreeSet<&Vec<String>>) -> bool {
    is_glc(file, levels, |level| BTreeSet::from_iter(used.iter().map(|it| &it[level])).len())
}

/// Beside a part of Greek Legal Code and the `names` of all its classes, cuts the catalogue down to those classes.
pub(super) fn keep_glc_classes(file: &Path, levels: &[String], listed: &mut Paths, names: &[Vec<String>]) {
    if !is_glc(file, levels, |level| names[level].len()) {
        return;
    }
    for (level, names) in names.iter().enumerate() {
        let classes: BTreeSet<_> = names.iter().map(|name| tidy(name)).collect();
        if levels[level] == GLC_LEVELS[2] {
            listed.retain(|path| classes.contains(&path[level]));
        }
        // The other names left are of volumes and chapters that the catalogue cuts short or misspells.
        for name in listed.iter_mut().map(|path| &mut path[level]).filter(|name| !classes.contains(*name)) {
            let shared = |class: &String| class.chars().zip(name.chars()).take_while(|(a, b)| a == b).count();
            if let Some(class) = classes.iter().max_by_key(|class| (shared(class), Reverse(class.len()))) {
                name.clone_from(class);
            }
        }
    }
}

/// Gives `listed` the spelling of the documents' paths, and of `names`, which holds further names for each level.
pub(super) fn respell(listed: &mut Paths, used: &BTreeSet<&Vec<String>>, names: &[Vec<String>]) {
    let mut known = Vec::new();
    for (level, names) in names.iter().enumerate() {
        let spellings: Vec<_> = names.iter().map(|name| tidy(name)).collect();
        let spellings = || spellings.iter().chain(used.iter().map(|path| &path[level]));
        let exact: HashSet<_> = spellings().cloned().collect();
        let loose: HashMap<_, _> = spellings().map(|name| (loosely(name), name)).collect();
        for name in listed.iter_mut().map(|path| &mut path[level]).filter(|name| !exact.contains(*name)) {
            if let Some(&spelling) = loose.get(&loosely(name)) {
                name.clone_from(spelling);
            }
        }
        known.push(exact);
    }
    for (level, known) in known.iter().enumerate().take(names.len() - 1) {
        rename_by_children(listed, used, level, known);
    }
}

/// A parent that no document names, such as one whose name is cut short, takes the name under which the documents
/// file its children.
fn rename_by_children(listed: &mut Paths, used: &BTreeSet<&Vec<String>>, level: usize, known: &HashSet<String>) {
    let others = |path: &[String]| [&path[..level], &path[level + 1..]].concat();
    let is_listed: HashSet<_> = listed.iter().collect();
    let unlisted = used.iter().filter(|path| !is_listed.contains(**path));
    let parents: HashMap<_, _> = unlisted.map(|path| (others(path), &path[level])).collect();
    let mut renamed = HashMap::new();
    for path in listed.iter().filter(|path| !known.contains(&path[level])) {
        let is_alike = |parent: &&&String| {
            let (old, new) = (loosely(&path[level]), loosely(parent));
            new.starts_with(&old) || old.starts_with(&new) || strsim::normalized_levenshtein(&old, &new) > 0.8
        };
        renamed.extend(parents.get(&others(path)).filter(is_alike).map(|&parent| (path[level].clone(), parent)));
    }
    for path in listed {
        if let Some(&parent) = renamed.get(&path[level]) {
            path[level].clone_from(parent);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::data::fixtures::folder;
    use crate::data::topics::{Columns, TopicSet};

    fn class(level: usize, number: usize) -> String {
        format!("{} {} Α", GLC_LEVELS[level], number % GLC_CLASSES[level])
    }

    /// The classes at each level of made-up data with GLC's shape, beside a list with a misspelt volume and two more
    /// subjects. Only the first of its `documents` is for training.
    fn classes(list: &str, documents: usize, has_names: bool) -> [usize; 3] {
        let path = |number| [0, 1, 2].map(|level| class(level, number));
        let entry = |[volume, chapter, subject]: [String; 3]| format!("{volume}\n\t{chapter}\n\t\t{subject}\n");
        let listed: String = (0..2284).map(path).map(entry).collect();
        let listed = listed + "volume 7\n\tchapter 1 Α\n\t\tsubject 2284 Α\n\t\tΑΛΛΟ\n\t\tΤΡΙΤΟ\n";
        let rows = |numbers: std::ops::Range<usize>| {
            let rows = numbers.map(|number| format!("{},α{number}\n", path(number).join(",")));
            format!("volume,chapter,subject,text\n{}", rows.collect::<String>())
        };
        let names = |level| Vec::from_iter((0..GLC_CLASSES[level]).map(|number| class(level, number)));
        let names = json!({"volume": names(0), "chapter": names(1), "subject": names(2)}).to_string();
        let files =
            [(list, listed), ("train.csv", rows(0..1)), ("test.csv", rows(1..documents)), ("label-names.json", names)];
        let data = folder(&files[..3 + usize::from(has_names)]);
        let [labels, of_format_1] = [TopicSet::read, TopicSet::dealt]
            .map(|read| read(data.path(), &Columns::default(), Encoding::Utf8, 1).unwrap().labels);
        assert_eq!(of_format_1.names(2).len(), 2287);
        [0, 1, 2].map(|level| labels.names(level).len())
    }

    #[test]
    fn the_catalogue_adds_no_class_to_greek_legal_code() {
        assert_eq!(classes("Classes-list.txt", 2285, false), GLC_CLASSES);
        assert_eq!(classes("Classes-list.txt", 6, true), GLC_CLASSES);
    }

    #[test]
    fn a_user_s_own_list_keeps_its_unused_labels() {
        assert_eq!(classes("hierarchy.txt", 2285, true), [48, 389, 2287]);
        assert_eq!(classes("Classes-list.txt", 6, false), [48, 389, 2287]);
    }
}
