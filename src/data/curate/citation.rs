//! What an act's first lines say it is, as in `ΑΝΑΓΚ. ΝΟΜΟΣ υπ’ αριθ. 1938 της 30 Αυγ./2 Σεπτ. 1939`.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::citation::{eli, first_date};
use crate::data::topics::loosely;

/// The kinds of act, longer names first, with the code that Nomothesia's ELI addresses have for them.
const TYPES: &[(&str, Option<&str>)] = &[
    ("ΠΡΑΞΗ ΥΠΟΥΡΓΙΚΟΥ ΣΥΜΒΟΥΛΙΟΥ", Some("amc")),
    ("ΠΡΑΞΗ ΝΟΜΟΘΕΤΙΚΟΥ ΠΕΡΙΕΧΟΜΕΝΟΥ", Some("la")),
    ("ΠΡΟΕΔΡΙΚΟ ΔΙΑΤΑΓΜΑ", Some("pd")),
    ("ΒΑΣΙΛΙΚΟ ΔΙΑΤΑΓΜΑ", None),
    ("ΝΟΜΟΘΕΤΙΚΟ ΔΙΑΤΑΓΜΑ", None),
    ("ΚΑΝΟΝΙΣΤΙΚΟ ΔΙΑΤΑΓΜΑ", None),
    ("ΑΝΑΓΚΑΣΤΙΚΟ ΔΙΑΤΑΓΜΑ", None),
    ("ΑΝΑΓΚΑΣΤΙΚΟΣ ΝΟΜΟΣ", None),
    ("ΣΥΝΤΑΚΤΙΚΗ ΠΡΑΞΗ", None),
    ("ΑΓΟΡΑΝΟΜΙΚΗ ΔΙΑΤΑΞΗ", None),
    ("ΑΣΤΥΝΟΜΙΚΗ ΔΙΑΤΑΞΗ", None),
    ("ΥΓΕΙΟΝΟΜΙΚΗ ΔΙΑΤΑΞΗ", None),
    ("ΝΟΜΟΣ", Some("law")),
    ("ΑΠΟΦΑΣΗ", Some("dec")),
    ("ΚΑΝΟΝΙΣΜΟΣ", Some("gocreg")),
    ("ΑΝΑΚΟΙΝΩΣΗ", Some("ann")),
    ("ΣΥΜΦΩΝΙΑ", Some("agr")),
    ("ΔΙΑΤΑΓΜΑ", None),
    ("ΕΓΚΥΚΛΙΟΣ", None),
    ("ΠΡΑΞΗ", None),
    ("ΨΗΦΙΣΜΑ", None),
];
/// Words before ΑΠΟΦΑΣΗ that make it no other kind.
const QUALIFIERS: [&str; 2] = ["ΚΟΙΝΗ", "ΥΠΟΥΡΓΙΚΗ"];
/// A date further into the text than this belongs to an act that it mentions.
const CITATION_BYTES: usize = 400;

pub(super) fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

static YEAR: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[^0-9])((?:18|19|20)[0-9]{2})\b"));
static MARKED_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b[αA][ρP](?:[ιίI]θ\p{Greek}*\.?|\.)\s*(.{0,16}?[0-9][^\s(,]*)"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"([0-9][^\s(,]*)"));
/// Where the lines go on to what the act is about.
static SUMMARY: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b[Ππ]ερί\b|\(ΦΕΚ|«"));

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Citation {
    pub kind: String,
    pub year: Option<String>,
    pub number: Option<String>,
}

fn opening(text: &str) -> &str {
    &text[..text.floor_char_boundary(CITATION_BYTES)]
}

/// The words in capitals that a line opens with, each with whether a dot follows it.
fn capitals(line: &str) -> Vec<(String, bool)> {
    let words =
        line.split_inclusive([' ', '.']).map(|word| word.split(|it: char| it.is_ascii_digit()).next().unwrap_or(word));
    let words = words.take_while(|word| !word.is_empty() && !word.contains(char::is_lowercase)).take(8);
    words.map(|word| (loosely(word), word.ends_with('.'))).filter(|(word, _)| !word.is_empty()).collect()
}

/// Whether a word is `full`, in the older form of the language or with one slip.
fn is_whole(word: &str, full: &str) -> bool {
    word == full
        || word.strip_suffix('Ν') == Some(full)
        || word.strip_suffix("ΙΣ").is_some_and(|stem| full.strip_suffix('Η') == Some(stem))
        || full.chars().count() > 7 && strsim::levenshtein(word, full) == 1
}

/// The kind of act that the line opens with. Wholly abbreviated ones, such as Ν.Δ., are references within a text.
fn known_kind(words: &[(String, bool)]) -> Option<&'static str> {
    let words = &words[words.iter().take_while(|(word, _)| QUALIFIERS.contains(&word.as_str())).count()..];
    TYPES.iter().map(|&(name, _)| name).find(|name| {
        let pairs = || name.split(' ').zip(words);
        pairs().count() == name.split(' ').count()
            && pairs().all(|(full, (word, has_dot))| is_whole(word, full) || *has_dot && full.starts_with(word))
            && pairs().any(|(full, (word, _))| is_whole(word, full))
    })
}

pub(super) fn first_year(text: &str) -> Option<String> {
    YEAR.captures(text).map(|found| found[1].to_owned())
}

impl Citation {
    /// The act that `line` names, with the lines `below` it, which may hold its number and date.
    pub fn parse(line: &str, below: &[&str]) -> Option<Self> {
        let (line, words) = (opening(line), capitals(opening(line)));
        let kind = known_kind(&words);
        if kind.is_none() && words.first().is_none_or(|(word, _)| word.chars().count() < 5) {
            return None;
        }
        let text = [line].iter().chain(below).map(|line| opening(line)).join(" ");
        let text = &text[..SUMMARY.find(&text).map_or(opening(&text).len(), |found| found.start())];
        let (date, year) = first_date(text).map(|(bytes, year)| (bytes.start, year.to_string())).unzip();
        let before = &text[..date.unwrap_or(line.len().min(text.len()))];
        let marked = MARKED_NUMBER.captures(before);
        let is_cited = date.is_some() && marked.is_some();
        let number = marked.or_else(|| NUMBER.captures(before)).map(|found| found[1].trim_end_matches('.').to_owned());
        let (number, year) = match number.as_deref().and_then(|number| number.rsplit_once('/')) {
            Some((number, last)) if year.clone().or(first_year(last)).as_deref() == Some(last) => {
                (Some(number.into()), Some(last.into()))
            }
            _ => (number, year),
        };
        // ΝΟΜΟΣ ΑΤΤΙΚΗΣ is a prefecture, and ΝΟΜΟΣ ΓΥΜΕ΄ της 2 Μαΐου 1909 a law with a Greek numeral.
        let is_place =
            words.len() > 1 && !MARKED_NUMBER.is_match(line) && date.is_none_or(|date| date > line.len() + 1);
        let kind = match kind {
            Some("ΝΟΜΟΣ") if is_place && !is_cited => return None,
            Some(kind) => kind.to_owned(),
            None if is_cited => words.iter().map(|(word, _)| word).take_while(|word| *word != "ΥΠ").join(" "),
            None => return None,
        };
        Some(Self { kind, year, number })
    }

    /// Whether a numbered line that names no act has the capitals and the date of one that does.
    pub fn is_suggested_by(line: &str) -> bool {
        let line = opening(line);
        let words = capitals(line.trim_start_matches(|letter: char| !letter.is_uppercase()));
        words.iter().map(|(word, _)| word.chars().count()).sum::<usize>() > 1 && first_date(line).is_some()
    }

    /// From a kind's name or ELI code.
    pub fn of(kind: &str, year: &str, number: &str) -> Option<Self> {
        let by_code = TYPES.iter().find(|(_, code)| code.is_some_and(|code| code.eq_ignore_ascii_case(kind)));
        let kind = by_code.map(|&(name, _)| name).or_else(|| known_kind(&capitals(&kind.to_uppercase())))?;
        Some(Self { kind: kind.into(), year: Some(first_year(year)?), number: Some(number.into()) })
    }

    pub fn is_known_kind(&self) -> bool {
        TYPES.iter().any(|&(name, _)| name == self.kind)
    }

    /// Whether it names one act and no other.
    pub fn is_whole(&self) -> bool {
        self.year.is_some() && self.number.is_some()
    }

    pub fn eli(&self) -> Option<String> {
        let code = TYPES.iter().find(|&&(name, _)| name == self.kind)?.1?;
        eli(code, self.year.as_ref()?, self.number.as_ref()?)
    }
}
