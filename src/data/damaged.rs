//! Every reader, given files with random damage. It may refuse them, but must not panic.

use proptest::prelude::*;
use proptest::sample::Index;

use super::curate::Curation;
use super::fixtures::{folder, parquet, seeded, xlsx, zip};
use super::kind::{DataRequest, Kind};
use super::stats::Stats;
use super::vectors::Vectors;
use super::{archive, convert, entities};
use crate::settings::Encoding;

const VOLUME: &str =
    "ΤΟΜΟΣ\n1\nΑ\nΦΟΡΟΙ\nΘΕΜΑ α\nΓΗΣ\n1. ΝΟΜΟΣ υπ’ αριθ. 7/1950\nτης 1/2 Μαΐου 1950\nΆρθρο 1\nΘΕΜΑ\nβ. ΑΛΛΟ\n";
const CASES: usize = 18;
/// What damage inserts, besides single bytes.
const PIECES: [&str; 18] = [
    "\"",
    "\n",
    "\r",
    "\t",
    ";",
    " ",
    "-",
    "9",
    "99999999999999999999",
    "[",
    "{",
    "null",
    "[]",
    "Ά",
    "\u{301}",
    "\u{feff}",
    "😀",
    "\\",
];

/// A position, how many bytes go there, and what comes instead: a piece, or beyond those a byte.
type Damage = Vec<(Index, usize, usize)>;

fn damaged(bytes: impl Into<Vec<u8>>, damage: &Damage) -> Vec<u8> {
    let mut bytes = bytes.into();
    let is_text = str::from_utf8(&bytes).is_ok();
    for &(at, gone, piece) in damage {
        // Most damage keeps text valid and other files their length, or it would never get past the first check.
        let at = at.index(bytes.len() + 1);
        match (str::from_utf8(&bytes).ok().filter(|_| is_text), piece) {
            (Some(text), ..240) => {
                let range = text.floor_char_boundary(at)..text.floor_char_boundary(at + gone);
                bytes.splice(range, PIECES[piece % PIECES.len()].bytes());
            }
            _ => bytes.iter_mut().skip(at).take(gone.min(1)).for_each(|byte| *byte = piece as u8),
        }
    }
    bytes
}

/// The files of one case, the damaged one first, and what they are read as.
fn case(index: usize, damage: &Damage) -> (Kind, Vec<(&'static str, Vec<u8>)>) {
    let (spans, table) = (
        r#"{"text": "Η Βουλή. Νέα", "label": [[2, 7, "X"], {"start": 9, "end": 12, "label": "Y"}]}"#,
        "text;volume;subject\nα;Τ;Θ\n",
    );
    let (text, annotations) = ("Η Βουλή\r\nκαι άλλα", "T1\tX 2 7;9 12\tΒουλή και\nR1\tα\n");
    let sheet = String::from_utf8(damaged("Νόμοι\ntext|label\nα|1\nβ|γ", damage)).unwrap_or_default();
    let (kind, name, bytes, beside): (_, _, Vec<u8>, _) = match index {
        0 => (Kind::Topics, "a.csv", "Νόμοι\r\ntext;label\r\n\"α;\n\"\"β\";γ\r\nδ;ε".into(), None),
        1 => (Kind::Topics, "a.tsv", "label\ttext\n\"α\" β\tγ\n".into(), None),
        2 => (
            Kind::Topics,
            "a.json",
            r#"{"text": {"0": "α"}, "label": {"0": [1]}} [{"header": "α", "articles": ["β"], "label": 2}]"#.into(),
            None,
        ),
        3 => (Kind::Topics, "a.parquet", parquet(&[("α", 1), ("β", 0)], &["γ", "δ"]), None),
        4 => (Kind::Topics, "a.xlsx", xlsx(&[("α", "text|label\nα|1")]), None),
        5 => return (Kind::Topics, vec![("a.xlsx", xlsx(&[("α", &sheet)]))]),
        6 => (Kind::Topics, "hierarchy.txt", "1 - Τ\n\tΑ - Κ\n\t\tα - θ\n\tΒ - Λ\n".into(), Some(("a.csv", table))),
        7 => (Kind::Entities, "a.conll", "-DOCSTART- O\n\n# α = β\nΗ O\nΒουλή\tB-X\nτων L-X\n".into(), None),
        8 => (Kind::Entities, "a.jsonl", r#"{"input": ["α", " ", 5], "label": [1, 2, 16], "date": 1}"#.into(), None),
        9 => (Kind::Entities, "a.jsonl", spans.into(), None),
        10 => (Kind::Entities, "a.ann", annotations.into(), Some(("a.txt", text))),
        11 => (Kind::Entities, "a.txt", text.into(), Some(("a.ann", annotations))),
        12 => (Kind::Corpus, "a.md", "---\r\ntitle: α\r\n---\r\nνόμος".into(), None),
        13 => (Kind::Corpus, "a.txt", VOLUME.into(), None),
        14 => {
            let xml = format!("<p><t>{}&amp;</t></p>", VOLUME.replace('\n', "</t><br/><t>"));
            return (Kind::Corpus, vec![("a.docx", zip(&[("word/document.xml", damaged(xml, damage))]))]);
        }
        15 => (Kind::Corpus, "a.vec", "2 2\nνόμος 0.5 -1e-3 \n. . 1 2\n".into(), None),
        16 => (Kind::Corpus, "a.bin", b"2 1\n\xCE\xB1 \0\0\x80\x3F\nb \x01\x02\x20\xBF".into(), None),
        _ => (Kind::Corpus, "a.zip", zip(&[("α/β.txt", "γ")]), None),
    };
    (kind, [(name, damaged(bytes, damage))].into_iter().chain(beside.map(|(name, text)| (name, text.into()))).collect())
}

/// Whether any reader took the files.
fn read(kind: Kind, files: &[(&str, Vec<u8>)]) -> bool {
    // Output is synced, which on a disk takes ten times as long as all the reading.
    let (data, out) = (folder(files), tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap());
    let (first, new) = (data.path().join(files[0].0), out.path().join("new"));
    let request = DataRequest {
        data: data.path().into(),
        kind: Some(kind),
        columns: Default::default(),
        encoding: Encoding::Utf8,
        seed: 1,
    };
    let curation =
        Curation { volumes: std::slice::from_ref(&first), full_texts: Some(&first), encoding: Encoding::Utf8, seed: 1 };
    Stats::of(&request).is_ok()
        | match kind {
            Kind::Topics => false,
            Kind::Entities => convert::convert(&request, &new, convert::Target::Brat, entities::Scheme::Iob2).is_ok(),
            Kind::Corpus => {
                Vectors::read(&first, Encoding::Utf8).is_ok()
                    || curation.write(&new).is_ok()
                    || archive::unpack(&first, &new, &|name| Some(name.into())).is_ok()
            }
        }
}

#[test]
fn the_files_are_read_before_they_are_damaged() {
    for (kind, files) in (0..CASES).map(|index| case(index, &Vec::new())) {
        assert!(read(kind, &files), "{}", files[0].0);
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn no_damage_makes_a_reader_panic(
        index in 0..CASES,
        damage in prop::collection::vec((any::<Index>(), 0..4usize, 0..256usize), 1..4),
    ) {
        let (kind, files) = case(index, &damage);
        read(kind, &files);
    }
}
