mod layouts;

use std::path::Path;

use proptest::prelude::*;

use super::*;
use crate::settings::Encoding;

const CLEAN: &str = "του\tO\nν.\tB-LEG-REFS\n4249/2014\tI-LEG-REFS\n\nΥπουργό\tO\nΕξωτερικών\tI-ORG\n";

fn parsed(text: &str) -> Vec<Document> {
    parse(Path::new("a.conll"), text, Reading::Lenient).unwrap()
}

fn content(documents: Vec<Document>) -> Vec<(Vec<String>, Vec<Span>)> {
    documents.into_iter().flat_map(|document| document.sentences).map(|it| (it.words, it.spans)).collect()
}

#[test]
fn tags_of_every_scheme_become_spans() {
    for (tags, reading, expected) in [
        ("O I-ORG", Reading::Lenient, "ORG 1..2"),
        ("O I-ORG I-ORG", Reading::Strict, ""),
        ("I-A I-A B-A I-B", Reading::Lenient, "A 0..2, A 2..3, B 3..4"),
        ("B-A I-B I-A B-A I-A", Reading::Strict, "A 0..1, A 3..5"),
        ("B-A E-A E-A S-A I-A", Reading::Lenient, "A 0..2, A 2..3, A 3..4, A 4..5"),
        ("B-A I-A L-A U-A O", Reading::Lenient, "A 0..3, A 3..4"),
        ("B-LEG-REFS I-LEG-REFS I-LEG", Reading::Lenient, "LEG-REFS 0..2, LEG 2..3"),
        ("\u{39f} \u{392}-A \u{399}-A", Reading::Strict, "A 1..3"),
    ] {
        let found = spans(&tags.split(' ').collect::<Vec<_>>(), reading).unwrap();
        let shown: Vec<_> = found.iter().map(|span| format!("{} {}..{}", span.label, span.start, span.end)).collect();
        assert_eq!(shown.join(", "), expected, "{tags}");
    }
    assert!(format!("{:#}", spans(&["S-A"], Reading::Strict).unwrap_err()).contains("--strict"));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let expected = content(parsed(CLEAN));
    assert_eq!(expected[0].0, ["του", "ν.", "4249/2014"]);
    assert_eq!(expected[1].1, [Span { label: "ORG".into(), start: 1, end: 2 }]);
    for text in [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace('\n', " \t\n"),
        CLEAN.replace('\t', "   "),
        CLEAN.replace('\t', " \t "),
        CLEAN.replace('\t', "\t-X-\t-X-\t"),
        CLEAN.replace('\t', " NN ").replace('\n', "\n  "),
        CLEAN.replace("\n\n", "\n\n\n# text = Άρθρο O\n# checked twice\n"),
        format!("-DOCSTART- -X- -X- O\n\n{}", CLEAN.trim_end()),
    ] {
        assert_eq!(content(parsed(&text)), expected, "{text:?}");
    }
}

#[test]
fn documents_and_lines_are_kept() {
    let documents = parsed("-DOCSTART-\r\n\r\nα O\r\n\r\nβ O\r\n-DOCSTART- O\r\nγ O");
    let lines: Vec<Vec<_>> = documents.iter().map(|it| it.sentences.iter().map(|it| it.line).collect()).collect();
    assert_eq!(lines, [vec![3, 5], vec![7]]);
}

#[test]
fn odd_words_keep_later_labels_in_place() {
    let found = content(parsed("# O\n\u{ad} O\n½ O\n\u{a0} O\n \tO\nΝέα Υόρκη\tB-GPE\n"));
    assert_eq!(found[0].0, ["#", "\u{ad}", "½", "\u{a0}", " ", "Νέα Υόρκη"]);
    assert_eq!(found[0].1[0].start, 5);
}

#[test]
fn errors_name_the_file_the_line_and_the_value() {
    for (text, expected) in [
        ("α O\n\nβ\n", "a.conll, line 3: \"β\" has one column"),
        ("word\ttag\n", "a.conll, line 1: \"tag\" is not a tag"),
        ("α O\rβ B-\r", "a.conll, line 2: \"B-\" is not a tag"),
        ("α\tO\n\t-X-\tO\n", "line 2: \"\\t-X-\\tO\" has no word"),
    ] {
        let message = format!("{:#}", parse(Path::new("a.conll"), text, Reading::Lenient).unwrap_err());
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn files_are_decoded_and_must_hold_something() {
    let folder = tempfile::tempdir().unwrap();
    let files = [folder.path().join("a.conll")];
    std::fs::write(&files[0], encoding_rs::WINDOWS_1253.encode(CLEAN).0).unwrap();
    let read = |encoding| read(&files, encoding, Reading::Lenient, &mut Vec::new());
    assert_eq!(content(read(Encoding::Windows1253).unwrap()), content(parsed(CLEAN)));
    std::fs::write(&files[0], "\n").unwrap();
    assert!(read(Encoding::Utf8).unwrap_err().to_string().contains("no sentences"));
}

#[test]
fn a_word_that_would_break_the_format_is_refused() {
    let mut documents = parsed(CLEAN);
    documents[0].sentences[0].words[0] = "α\nβ".into();
    assert!(write_conll(&mut Vec::new(), &documents, Scheme::Iob2).is_err());
}

proptest! {
    #![proptest_config(crate::data::fixtures::seeded(256))]

    #[test]
    fn what_is_written_reads_back_strictly(text in "(([α#.\u{ad}]{1,3}\t(O|[BIESLU]-(A|B-C))\n){1,6}\n(-DOCSTART-\n)?){1,4}") {
        let documents = parsed(&text);
        let mut written = Vec::new();
        write_conll(&mut written, &documents, Scheme::Iob2).unwrap();
        let again = parse(Path::new("a.conll"), str::from_utf8(&written).unwrap(), Reading::Strict).unwrap();
        prop_assert_eq!(again.len(), documents.len());
        prop_assert_eq!(content(again), content(documents));
    }
}
