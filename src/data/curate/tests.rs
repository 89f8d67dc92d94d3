use proptest::prelude::*;

use super::*;
use crate::data::fixtures::{folder, seeded, zip};
use crate::data::topics::{Columns, TopicSet};

/// Lines are separated by `|`. The second ΤOMOΣ and ΦOPOI have Latin letters.
const VOLUME: &str = "ΠΕΡΙΕΧΟΜΕΝΑ|σελ. 1|ΤΌΜΟΣ|13|Α|ΦOPOI||ΚΕΦΑΛΑΙΟΝ|Β΄|ΑΜΕΣΟΙ|Θ Ε Μ Α|α|ΕΙΣΟΔΗΜΑ|\
    17. ΠΡΟΕΔΡΙΚΟ ΔΙΑΤΑΓΜΑ υπ΄ αριθ. 234|της 5/9 Ιουλ. 1996 (ΦΕΚ Α΄ 171)|Περί ορίων.|Άρθρ.1.-Ισχύει στους:|\
    1. ΝΟΜΟΣ ΑΤΤΙΚΗΣ|2. Ν.Δ. 794/1941|ΚΕΦΑΛΑΙΟ|Β|ΤΕΛΟΣ|Άρθρο 2|Λήγει.|\
    18. ΝΟΜΟΣ 7 της 1 Μαΐου 1950|ΘΕΜΑ β|ΚΕΡΔΗ|1.ΝΟΜΟΣ υπ’ αριθ. 7|της 1 Μαΐου 1950|\
    ΘΕΜΑ|ΧΩΡΙΣ ΑΡΙΘΜΟ|1. ΝΟΜΟΣ 8/1951|Κείμενο.|\
    ΤOMOΣ|13|ΦΟΡΟΙ|ΚΕΦΑΛΑΙΟ|Γ|ΕΜΜΕΣΟΙ|1α. ΔΙΑΤΑΓΜΑ|Περί καπνού.";

/// The records in the order of their titles, the summary, and the new data set.
fn curated(files: &[(&str, Vec<u8>)]) -> Result<(Vec<Value>, Curated, TopicSet)> {
    let data = folder(files);
    let [volumes, full, out] = ["volumes", "full", "out"].map(|name| data.path().join(name));
    let full_texts = full.is_dir().then_some(&*full);
    let done = Curation { volumes: &[volumes], full_texts, encoding: Encoding::Utf8, seed: 1 }.write(&out)?;
    let lines = Split::ALL.map(|split| std::fs::read_to_string(out.join(format!("{split}.jsonl"))).unwrap()).concat();
    let mut records: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    records.sort_by_key(|record| record["title"].to_string());
    Ok((records, done, TopicSet::read(&out, &Columns::default(), Encoding::Utf8, 1)?))
}

fn text(lines: &str) -> Vec<u8> {
    lines.replace('|', "\r\n").into()
}

#[test]
fn invisible_characters_around_a_line_hide_nothing() {
    let records = |lines: &str| curated(&[("volumes/13.txt", text(lines))]).unwrap().0;
    assert_eq!(records(&VOLUME.replace('|', "\u{200e}|\u{200b} \u{feff}")), records(VOLUME));
}

#[test]
fn a_volume_gives_its_acts_and_lists_the_rest() {
    let (records, done, set) = curated(&[("volumes/13.txt", text(VOLUME))]).unwrap();
    let header = "17. ΠΡΟΕΔΡΙΚΟ ΔΙΑΤΑΓΜΑ υπ΄ αριθ. 234\nτης 5/9 Ιουλ. 1996 (ΦΕΚ Α΄ 171)\nΠερί ορίων.";
    let articles = ["Άρθρ.1.-Ισχύει στους:\n1. ΝΟΜΟΣ ΑΤΤΙΚΗΣ\n2. Ν.Δ. 794/1941\nΚΕΦΑΛΑΙΟ\nΒ\nΤΕΛΟΣ", "Άρθρο 2\nΛήγει."];
    let expected = json!({
        "text": format!("{header}\n{}", articles.join("\n")), "volume": "ΦΟΡΟΙ", "chapter": "ΑΜΕΣΟΙ", "subject": "ΕΙΣΟΔΗΜΑ",
        "title": header.lines().next(), "type": "ΠΡΟΕΔΡΙΚΟ ΔΙΑΤΑΓΜΑ", "year": "1996", "law_id": "234",
        "leg_uri": "http://legislation.di.uoa.gr/eli/pd/1996/234", "header": header, "articles": articles,
    });
    assert_eq!((&records[0], &records[1]["subject"], records.len()), (&expected, &json!("ΕΜΜΕΣΟΙ"), 2));
    let listed = done.problems.iter().map(|problem| (problem.line.unwrap(), &problem.what[..12]));
    let (left_out, heading, kept) = ("left out, be", "a heading wi", "kept, but it");
    let expected = [(1, "left out up "), (25, left_out), (28, left_out), (30, heading), (32, left_out), (40, kept)];
    assert_eq!((Vec::from_iter(listed), done.under_several_subjects), (expected.into(), 2));
    assert_eq!(set.labels.names(2), ["ΕΙΣΟΔΗΜΑ", "ΕΜΜΕΣΟΙ", "ΚΕΡΔΗ"]);
}

#[test]
fn a_keyword_in_prose_is_no_heading() {
    let volume = "ΤΟΜΟΣ|1|ΦΟΡΟΙ|1. ΝΟΜΟΣ 7/1950|Για κάθε άλλο|θέμα.|3.|Αποφασίζει.|ΘΕΜΑ:|Α|Τέλη";
    let (records, done, _) = curated(&[("volumes/1.txt", text(volume))]).unwrap();
    assert!(done.problems.is_empty() && records[0]["text"].as_str().unwrap().ends_with("Τέλη"));
}

#[test]
fn a_word_document_is_read_as_its_text() {
    let run = |letter| format!("<w:r><w:t>{letter}</w:t></w:r>");
    let paragraphs = VOLUME.split('|').map(|line| format!("<w:p>{}</w:p>", String::from_iter(line.chars().map(run))));
    let docx = zip(&[("word/document.xml", format!("<w:document>{}</w:document>", String::from_iter(paragraphs)))]);
    let from_text = curated(&[("volumes/13.txt", text(VOLUME))]).unwrap().0;
    assert_eq!(curated(&[("volumes/13.docx", docx), ("volumes/13.doc", vec![0])]).unwrap().0, from_text);
    for name in ["volumes/13.doc", "volumes/13.docx"] {
        assert!(curated(&[(name, vec![0xd0, 0xcf])]).unwrap_err().to_string().contains("--convert-to docx"));
    }
}

#[test]
fn citations_are_read_as_the_catalogue_writes_them() {
    for (line, expected) in [
        ("ΑΝΑΓΚ. ΝΟΜΟΣ 1204 της 20/29 Απρ. 1938 Περί του ν. 3 της 1 Μαΐου 1901", "ΑΝΑΓΚΑΣΤΙΚΟΣ ΝΟΜΟΣ/1938/1204"),
        ("ΑΝΑΓΚ. ΝΟΜΟΣ υπ’ αριθ. 1938 της 30 Δεκ. 1938/2 Ιαν. 1939", "ΑΝΑΓΚΑΣΤΙΚΟΣ ΝΟΜΟΣ/1939/1938"),
        ("ΝΟΜΟΘΕΤ.ΔΙΑΤΑΓΜΑ υπ’ αριθ.262 της 8/8 Ιουλ.1941", "ΝΟΜΟΘΕΤΙΚΟ ΔΙΑΤΑΓΜΑ/1941/262"),
        (
            "ΑΠΟΦΑΣΙΣ ΥΠΟΥΡΓΟΥ Αριθ. Β-οικ. 68425/4765 της 2/17 Νοεμ. 2000 (ΦΕΚ Β΄ 1404)",
            "ΑΠΟΦΑΣΗ/2000/Β-οικ. 68425/4765",
        ),
        ("ΒΑΣΙΛΙΚΟΝ ΔΙΑΤΑΓΜΑ της 21 Μαΐου/26 Ιουν. 1959", "ΒΑΣΙΛΙΚΟ ΔΙΑΤΑΓΜΑ/1959/"),
        ("NOMOΣ ΥΠ’ ΑΡΙΘΜ. 4412/2016", "ΝΟΜΟΣ/2016/4412"),
        ("ΝΟΜΟΣ ΓΥΜΕ΄ της 2.5.1909", "ΝΟΜΟΣ/1909/"),
        ("ΠΡΟΕΔΡΙΚΌ ∆ΙΑΤΑΜΑ υπ' αρ. 5", "ΠΡΟΕΔΡΙΚΟ ΔΙΑΤΑΓΜΑ//5"),
        ("ΔΙΑΓΓΕΛΜΑ υπ’ αριθ. 2 της 3ης Μαρτίου 1944", "ΔΙΑΓΓΕΛΜΑ/1944/2"),
        ("Η απόφαση αριθ. 2 της 3 Μαρτ. 1944", ""),
        ("ΓΕΝΙΚΕΣ ΔΙΑΤΑΞΕΙΣ", ""),
    ] {
        let shown = |it: Citation| [it.kind, it.year.unwrap_or_default(), it.number.unwrap_or_default()].join("/");
        assert_eq!(Citation::parse(line, &[]).map(shown).unwrap_or_default(), expected);
    }
}

#[test]
fn longer_full_texts_are_taken_and_each_subject_is_split() {
    let laws =
        |numbers: std::ops::Range<u32>| String::from_iter(numbers.map(|it| format!("|{it}. ΝΟΜΟΣ {it}/2001|Σύντομο.")));
    let volume = format!("ΤΟΜΟΣ|1|ΤΙΤΛΟΣ|ΘΕΜΑ|α|ΠΡΩΤΟ{}|ΘΕΜΑ|β|ΔΕΥΤΕΡΟ{}", laws(1..6), laws(60..70));
    let long = "Ένα πολύ πιο μακρύ κείμενο";
    let record =
        json!({"leg_uri": "http://legislation.di.uoa.gr/eli/law/2001/2", "header": long, "articles": ["\nΝέο"]});
    let (records, done, set) = curated(&[
        ("volumes/1.txt", text(&volume)),
        ("full/law/2001/1.txt", text(&format!("{long}|Άρθρο 1"))),
        ("full/a.json", record.to_string().into()),
        ("full/issue.md", text(&format!("Φύλλο 3/2001|# ΝΟΜΟΣ ΥΠ’ ΑΡΙΘ. 3|{long}|**ΝΟΜΟΣ ΥΠ’ ΑΡΙΘ. 99**|Άλλο"))),
        ("full/law-2001-4.txt", text("Μικρό")),
        ("full/law-2002-5.txt", text(long)),
        ("full/notes.txt", text(long)),
    ])
    .unwrap();
    let texts: Vec<_> = records[..5].iter().map(|record| record["text"].as_str().unwrap().replace(long, "…")).collect();
    let kept = |number| format!("{number}. ΝΟΜΟΣ {number}/2001\nΣύντομο.");
    assert_eq!(texts, ["…\nΆρθρο 1", "…\nΝέο", "ΝΟΜΟΣ ΥΠ’ ΑΡΙΘ. 3\n…", &kept(4), &kept(5)]);
    assert_eq!((done.full_texts_taken, done.problems.len(), [done.train, done.dev, done.test]), (3, 1, [9, 3, 3]));
    let of_first = |split| set.data[split].iter().filter(|example| example.path[2] == "ΠΡΩΤΟ").count();
    assert_eq!(Split::ALL.map(of_first), [3, 1, 1]);
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn in_any_order_of_lines_every_act_is_kept_or_listed(
        lines in prop::collection::vec(prop::sample::select(VOLUME.split('|').collect::<Vec<_>>()), 0..30),
    ) {
        let mut catalogue = Catalogue::default();
        catalogue.add_volume(Path::new("a"), &lines.join("\n"));
        for (line, number) in lines.iter().zip(1..).filter(|(line, _)| line.starts_with("17.") || line.starts_with("18.")) {
            let is_kept = catalogue.acts.iter().any(|act| act.origin.number() == number);
            prop_assert!(is_kept || catalogue.problems.iter().any(|problem| problem.line == Some(number)), "{line}");
        }
    }
}
