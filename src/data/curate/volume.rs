//! From the lines of a volume to its acts, each under a volume, a chapter and a subject.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::body::{Body, starts_article};
use super::citation::{Citation, pattern};
use super::{Act, Catalogue, Problem};
use crate::data::records::{Origin, Place};
use crate::data::source::excerpt;
use crate::data::topics::loosely;
use crate::greek::letters::{is_invisible, tidy};

const KEYWORDS: [&[&str]; 3] = [&["ΤΟΜΟΣ"], &["ΚΕΦΑΛΑΙΟ", "ΚΕΦΑΛΑΙΟΝ"], &["ΘΕΜΑ"]];
/// A keyword with spaces between its letters fits in this.
const KEYWORD_BYTES: usize = 64;
const TITLE_BYTES: usize = 1000;
/// The lines after an act's first that may hold its number and date, and the most that a heading has after its keyword.
const LINES_BELOW: usize = 3;

static ORDINAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[0-9]{1,4}\p{L}?\s?\.\s*"));
/// `15`, `15Β`, `15.Β`, `ΣΤ΄` or `(ια)`.
const NUMBER: &str = r"\(?(?:[0-9]{1,3}\.?\p{L}{0,2}|\p{L}{1,3})[΄’'ʹ´.)]{0,2}";
static NUMBER_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^{NUMBER}$")));
static NUMBER_AND_TITLE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^{NUMBER}\s+(?:[-–]\s+)?(.+)")));

/// The level whose keyword the line opens with, and the rest of the line.
fn keyword(line: &str) -> Option<(usize, &str)> {
    let level = |word: &str| {
        // A sentence that wraps can leave `θέμα.` on a line, and a circular opens with `ΘΕΜΑ:`.
        let is_prose = word.starts_with(char::is_lowercase) || word.contains([':', '.', ',']);
        let word = (word.len() <= KEYWORD_BYTES && !is_prose).then(|| loosely(word))?;
        KEYWORDS.iter().position(|names| names.contains(&word.as_str()))
    };
    [(line, "")].into_iter().chain(line.split_once(' ')).find_map(|(word, rest)| Some((level(word)?, rest)))
}

/// The act that the first of these lines starts.
fn citation(lines: &[&str]) -> Option<Citation> {
    let (line, below) = lines.split_first()?;
    let is_its_own = |line: &&str| !ORDINAL.is_match(line) && !starts_article(line) && keyword(line).is_none();
    let line = &line[ORDINAL.find(line)?.end()..];
    Citation::parse(line, &below.iter().copied().take(LINES_BELOW - 1).take_while(is_its_own).collect::<Vec<_>>())
}

/// Whether the lines go on as the catalogue does after a heading of this level, and an act's own text does not.
fn opens_section(lines: &[&str], level: usize) -> bool {
    lines.first().is_some_and(|line| keyword(line).is_some_and(|(below, _)| below > level)) || citation(lines).is_some()
}

struct Heading<'a> {
    level: usize,
    title: &'a str,
    lines: usize,
}

/// A keyword, a number, perhaps a sub-number, and a title, each on a line. Acts have chapters of their own, so a
/// heading that shares lines counts only before a subject or an act, and none counts before an article.
fn heading<'a>(lines: &[&'a str]) -> Option<Heading<'a>> {
    let (level, rest) = keyword(lines[0])?;
    let mut used = if rest.is_empty() { 2 } else { 1 };
    let numbered = if rest.is_empty() { *lines.get(1)? } else { rest };
    let is_title = |at: usize| {
        lines.get(at).is_some_and(|line| keyword(line).is_none_or(|(_, rest)| !rest.is_empty()))
            && citation(&lines[at..]).is_none()
    };
    let (title, is_regular) = if NUMBER_LINE.is_match(numbered) {
        used += usize::from(lines.get(used).is_some_and(|line| NUMBER_LINE.is_match(line)) && is_title(used + 1)) + 1;
        (is_title(used - 1).then(|| lines[used - 1])?, rest.is_empty())
    } else {
        // A title may open with a short word, so only a number that is marked as one is taken off it.
        let (number, _) = numbered.split_once(' ')?;
        let is_marked = !rest.is_empty() || !number.chars().all(char::is_uppercase) && is_title(1);
        (NUMBER_AND_TITLE.captures(numbered).filter(|_| is_marked)?.get(1)?.as_str(), false)
    };
    let counts = if is_regular {
        !lines.get(used).is_some_and(|line| starts_article(line))
    } else {
        opens_section(&lines[used..], level)
    };
    (counts && title.len() <= TITLE_BYTES && !tidy(title).is_empty()).then_some(Heading { level, title, lines: used })
}

#[derive(Clone, Default)]
enum Title {
    #[default]
    None,
    /// Its heading could not be read, so what is under it has no label.
    Unreadable,
    Known(String),
}

/// What the lines that are being read belong to.
#[derive(PartialEq)]
enum Within {
    Nothing,
    Act,
    /// Text whose first line is already listed.
    LeftOut,
}

/// A level that is left out takes the name of the one above it.
fn path(titles: &[Title; 3]) -> Option<Vec<String>> {
    let mut path = Vec::<String>::new();
    for title in titles {
        path.push(match title {
            Title::Known(title) => title.clone(),
            Title::None => path.last()?.clone(),
            Title::Unreadable => return None,
        });
    }
    Some(path)
}

impl Catalogue {
    pub(super) fn add_volume(&mut self, file: &Path, text: &str) {
        // Volumes that were joined end to end keep their byte-order marks, and text from the web has its like.
        let lines = text.lines().map(|line| line.trim_matches(|end: char| end.is_whitespace() || is_invisible(end)));
        let lines = lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).zip(1..);
        let (lines, numbers): (Vec<_>, Vec<usize>) = lines.filter(|(line, _)| !line.is_empty()).unzip();
        let (lines, file): (Vec<_>, Arc<Path>) = (lines.iter().map(String::as_str).collect(), file.into());
        let (mut titles, mut within, mut at) = (<[Title; 3]>::default(), Within::Nothing, 0);
        while let Some(&line) = lines.get(at) {
            let (rest, origin) = (&lines[at..], Origin { file: file.clone(), place: Place::Line(numbers[at]) });
            let mut list =
                |what: &str| self.problems.push(Problem::at(&origin, format!("{what}: {:?}", excerpt(line))));
            at += 1;
            if let Some(Heading { level, title, lines }) = heading(rest) {
                titles[level..].fill(Title::None);
                titles[level] = Title::Known(tidy(title));
                self.subjects.extend(path(&titles).filter(|_| level == 2));
                (within, at) = (Within::Nothing, at - 1 + lines);
            } else if let Some(citation) = citation(rest) {
                let Some(path) = path(&titles) else {
                    list("left out, being under no heading that could be read");
                    within = Within::LeftOut;
                    continue;
                };
                if !citation.is_known_kind() {
                    list("kept, but its type is unknown");
                } else if citation.year.is_none() {
                    list("kept, but its year was not found");
                }
                self.acts.push(Act { title: line.into(), citation, path, body: Body::of([line]), origin });
                within = Within::Act;
            } else if let Some((level, "")) = keyword(line)
                && (within != Within::Act
                    || (1..=LINES_BELOW).any(|below| opens_section(rest.get(below..).unwrap_or_default(), level)))
            {
                list("a heading without its number or title");
                titles[level..].fill(Title::None);
                (titles[level], within) = (Title::Unreadable, Within::LeftOut);
            } else if let Some(act) = self.acts.last_mut().filter(|_| within == Within::Act) {
                if ORDINAL.is_match(line) && Citation::is_suggested_by(line) {
                    list("kept as text of the act above, but it may start another");
                }
                act.body.push(line);
            } else if std::mem::replace(&mut within, Within::LeftOut) == Within::Nothing {
                list("left out up to the next heading or act, being in no act");
            }
        }
    }
}
