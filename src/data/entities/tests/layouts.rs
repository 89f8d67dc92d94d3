//! The layouts other than CoNLL, and the ways between them.

use anyhow::Result;
use proptest::prelude::*;
use serde_json::json;

use crate::data::entities::marked::MarkedText;
use crate::data::entities::offsets::{Counting, Offsets};
use crate::data::entities::*;
use crate::data::fixtures::{folder, seeded};
use crate::data::source;
use crate::settings::Encoding;

/// The sentences as `word/TAG word`, with `|` between them, and the notes.
fn tagged(files: &[(&str, impl AsRef<[u8]>)]) -> Result<(String, String)> {
    let (data, mut notes) = (folder(files), Vec::new());
    let documents = read(&source::files(data.path())?, Encoding::Utf8, Reading::Lenient, &mut notes)?;
    let shown = documents.iter().flat_map(|document| &document.sentences).map(|Sentence { words, spans, .. }| {
        let words = words.iter().zip(Scheme::Iob2.tags(spans, words.len())).map(|(word, tag)| format!("{word}/{tag}"));
        words.collect::<Vec<_>>().join(" ").replace("/O", "")
    });
    Ok((shown.collect::<Vec<_>>().join(" | "), notes.join("\n")))
}

#[test]
fn every_layout_gives_the_same_sentence() {
    let text = "Η Νέα Υόρκη ψηφίζει";
    let spans = |spans: &str| format!(r#"{{"text": "{text}", {spans}}}"#);
    let layouts: Vec<Vec<(&str, String)>> = vec![
        vec![(
            "a.jsonl",
            r#"{"words": ["Η", "Νέα", "\n", "Υόρκη", "ψηφίζει"], "ner": ["O", "B-GPE", "I-GPE", "I-GPE", "O"]}"#.into(),
        )],
        vec![("a.jsonl", r#"{"input": ["Η", "Νέα", "Υόρκη", "ψηφίζει"], "label": [0, 3, 4, 0]}"#.into())],
        vec![(
            "a.json",
            r#"[{"Tokens": ["Η", "Νέα", "Υόρκη", "ψηφίζει"], "NER Tags": ["O", "B-GPE", "L-GPE", "O"]}]"#.into(),
        )],
        vec![("a.jsonl", spans(r#""label": [[2, 11, "GPE"]]"#))],
        vec![("a.jsonl", spans(r#""label": [[2.0, "11", "GPE"]]"#))],
        vec![("a.jsonl", spans(r#""entities": [{"start_offset": 1, "end_offset": 12, "label": "GPE"}]"#))],
        vec![(
            "a.json",
            spans(r#""tokens": [{"id": 0}], "spans": [{"start": 2, "end": 11, "label": "GPE", "text": "Νέα Υόρκη"}]"#),
        )],
        vec![("a.txt", text.into()), ("a.ann", "T1\tGPE 2 11\tΝέα Υόρκη\r\n".into()), ("README.md", "α".into())],
        vec![("a.txt", "Η Νέα\r\nΥόρκη ψηφίζει".into()), ("a.ann", "T1\tGPE 2 5;7 12\tΝέα Υόρκη".into())],
        vec![("a.txt", "Η Νέα\r\nΥόρκη ψηφίζει".into()), ("a.ann", "T1\tGPE 2 5;6 11\tΝέα Υόρκη".into())],
        vec![("a.conll", "Η O\nΝέα GPE\nΥόρκη GPE\nψηφίζει O".into())],
        vec![("a.conll", "# id = 1\n1\tΗ\tO\t-\n2\tΝέα\tB-GPE\t-\n3\tΥόρκη\tI-GPE\t-\n4\tψηφίζει\tO\t-".into())],
        vec![(
            "a.conllu",
            [
                "1 Η _",
                "2-3 Νέα _",
                "2 Ν NER=B-GPE",
                "3 έα NER=I-GPE",
                "4 Υόρκη SpaceAfter=No|ner=I-GPE",
                "4.1 _ _",
                "5 ψηφίζει _",
            ]
            .map(|line| line.replacen(' ', "\t", 1).replace(' ', "\t_\tX\t_\t_\t0\t_\t_\t") + "\n")
            .concat(),
        )],
        vec![(
            "a.tsv",
            "#FORMAT=WebAnno TSV 3.3\n#T_SP=a.POS|PosValue|coarse\n#T_SP=webanno.custom.Place|kind\n\n\n#Text=Η Νέα\n\
             1-1\t0-1\tΗ\tDET\t*\t_\t\n1-2\t2-5\tΝέα\tADJ\t*\tGPE[1]|X\t\n1-3\t6-11\tΥόρκη\tN\t*\tGPE[1]\t\n\
             1-3.1\t6-8\tΥό\t_\t_\tGPE[1]\t\n1-4\t12-19\tψηφίζει\tV\t*\t_\t\n"
                .into(),
        )],
        vec![("a.csv", "Sentence #;Word;Tag\nSentence: 1;Η;O\n;Νέα;B-GPE\n;Υόρκη;I-GPE\n;ψηφίζει;O".into())],
        vec![("a.tsv", "token\tlabel\nΗ\tO\nΝέα\tGPE\nΥόρκη\tGPE\nψηφίζει\tO".into())],
        vec![("a.csv", "tokens,tags\n\"['Η', 'Νέα', 'Υόρκη', 'ψηφίζει']\",['O' 'B-GPE' 'I-GPE' 'O']".into())],
        vec![("a.csv", format!("text,label\n{text},\"[(2, 11, 'GPE')]\""))],
        vec![("a.json", {
            let row = |id, annotation, updated, start| {
                let ner = json!([{"start": start, "end": 11, "labels": ["GPE"]}]);
                json!({"id": id, "text": text, "annotation_id": annotation, "updated_at": updated, "ner": ner})
            };
            json!([row(1, "5", "2025-02", 2), row(1, "6", "2025-01", 6), row(2, "", "", 0)]).to_string()
        })],
        vec![("a.json", format!(r#"[["{text}", {{"entities": [[2, 11, "GPE"]]}}]]"#))],
        vec![("a.jsonl", format!(r#"["{text}", {{"entities": [[2, 11, "GPE"]]}}]"#))],
        vec![(
            "a.json",
            format!(r#"{{"classes": ["GPE"], "annotations": [null, ["{text}", {{"entities": [[2, 11, "GPE"]]}}]]}}"#),
        )],
        vec![("a.json", {
            let result = |start| json!([{"type": "labels", "value": {"start": start, "end": 11, "labels": ["GPE"]}}]);
            let annotations = json!([{"result": result(2)}, {"result": result(6), "was_cancelled": true}]);
            let unseen = json!({"data": {"text": text}, "annotations": [], "predictions": [{"result": result(0)}]});
            json!([{"data": {"ner": text}, "annotations": annotations}, unseen]).to_string()
        })],
        vec![("a.tsv", "Η\tO\r\r\nΝέα\tB-GPE\r\r\nΥόρκη\tI-GPE\r\r\nψηφίζει\tO".into())],
    ];
    for files in layouts {
        assert_eq!(tagged(&files).unwrap().0, "Η Νέα/B-GPE Υόρκη/I-GPE ψηφίζει", "{files:?}");
    }
}

#[test]
fn a_type_may_hold_spaces_and_a_table_s_sentences_end_at_empty_rows() {
    assert_eq!(tagged(&[("a.conll", "ο -X- _ O\nν. -X- _ B-Legal Act")]).unwrap().0, "ο ν./B-Legal Act");
    assert_eq!(tagged(&[("a.csv", "word,tag\nα,B-X\n\"[,]\",O\n,\nβ,I-X")]).unwrap().0, "α/B-X [,] | β/B-X");
    assert_eq!(tagged(&[("a.csv", "doc_id,sentence_id,word,tag\na,1,α,B-X\nb,1,β,I-X")]).unwrap().0, "α/B-X | β/B-X");
}

#[test]
fn spans_decide_where_words_and_sentences_end() {
    let record =
        r#"{"text": "του ν.4412/2016. Βουλή. Νέα Αρχή", "label": [[6, 15, "L"], [17, 27, "X"], [24, 32, "Y"]]}"#;
    let (sentences, notes) = tagged(&[("a.jsonl", record)]).unwrap();
    assert_eq!(sentences, "του ν. 4412/2016/B-L . | Βουλή/B-X ./I-X Νέα/I-X Αρχή");
    assert!(notes.contains("overlap an earlier or longer one: 1, the first \"Νέα Αρχή\""), "{notes}");
    let (_, notes) = tagged(&[("a.jsonl", r#"{"text": "Η Βουλή", "label": [[0, 1, "X"], [2, 6, "X"]]}"#)]).unwrap();
    assert!(notes.contains("inside a word: 1, the first \"Βουλ\""), "{notes}");
    let files = [("a.txt", "α και β"), ("a.ann", "T1\tX 0 1;6 7\tα β\n#1\tAnnotatorNotes T1\tσχόλιο")];
    let (sentences, notes) = tagged(&files).unwrap();
    assert_eq!((&*sentences, notes.lines().count()), ("α/B-X και β/B-X", 2));
}

#[test]
fn offsets_count_what_the_text_shows() {
    let record = |text: &str, spans: &str| format!("{{\"text\": {}, \"label\": [{spans}]}}\n", serde_json::json!(text));
    let read = |records: &[String]| tagged(&[("a.jsonl", records.concat())]).map_err(|error| format!("{error:#}"));
    for (text, start, note) in [
        ("🏛 Η Βουλή ψηφίζει", 4, ""),
        ("🏛 Η Βουλή ψηφίζει", 5, "UTF-16 units"),
        ("α\r\nΗ Βουλή ψηφίζει", 5, ""),
        ("α\r\nΗ Βουλή ψηφίζει", 4, "code points with CRLF as one"),
        ("ο\u{301} Η Βουλή ψηφίζει", 4, "without combining accents"),
        ("🏛🏛\r\nΗ Βουλή ψηφίζει", 7, "UTF-16 units with CRLF as one"),
    ] {
        let (sentences, notes) = read(&[record(text, &format!("[{start}, {}, \"X\"]", start + 5))]).unwrap();
        assert!(sentences.ends_with("Η Βουλή/B-X ψηφίζει") && notes.ends_with(note), "{sentences}: {notes}");
        assert_eq!(notes.is_empty(), note.is_empty());
        let brat = [("a.txt", text.into()), ("a.ann", format!("T1\tX {start} {}\tΒουλή", start + 5))];
        assert_eq!(tagged(&brat).unwrap().0, sentences);
    }
    let unclear = record("🏛🏛 α β γ", r#"[5, 6, "X"]"#);
    let error = read(std::slice::from_ref(&unclear)).unwrap_err();
    assert!(error.contains("line 1: its offsets may count code points or UTF-16"));
    assert!(read(&[unclear, record("🏛 Βουλή", r#"[3, 8, "X"]"#)]).unwrap().0.contains("α/B-X β γ"));
    let quoted = record("🏛🏛 α β γ", r#"{"start": 5, "end": 6, "label": "X", "text": "α"}"#);
    assert!(read(&[quoted]).unwrap().0.contains("α/B-X β γ"));
    let inclusive = record("Η Βουλή και ο ν. 4412", r#"[2, 6, "X"], [14, 20, "Y"]"#);
    assert!(
        read(&[inclusive]).unwrap_err().starts_with("2 of 2 entities start or end inside a word, the first \"Βουλ\"")
    );
}

#[test]
fn what_an_annotator_turned_down_is_not_gold() {
    let records = r#"{"text": "α", "answer": "accept"}
        {"text": "β", "spans": [{"start": 0, "end": 1, "label": "X"}], "answer": "reject"}
        {"text": "γ", "answer": "ignore"}
        {"text": "δ", "label": [[0, 1, "X"]], "was_cancelled": true}
        {"text": "ε ζ", "spans": [{"start": 0, "end": 1, "label": "X", "answer": "reject"}, [2, 3, "Y"]]}"#;
    let (sentences, notes) = tagged(&[("a.jsonl", records)]).unwrap();
    assert_eq!(sentences, "α | ε ζ/B-Y");
    assert!(notes.contains("cancelled: 3\nspans of") && notes.ends_with("cancelled: 1"), "{notes}");
}

#[test]
fn faults_are_named_with_their_place() {
    for (name, content, expected) in [
        ("a.jsonl", r#"{"words": ["α"], "ner": []}"#, "a.jsonl, line 1: there are 1 words but 0 tags"),
        ("a.jsonl", r#"{"tokens": ["α"], "ner_tags": [3]}"#, "the tag 3 has no name"),
        ("a.jsonl", r#"{"text": "αβ", "label": "φόροι"}"#, "entities need the lists"),
        ("a.jsonl", r#"{"text": "αβ", "label": [[0, 4, "X"]]}"#, "0 to 4 is no span in a text of 2 characters"),
        ("a.jsonl", r#"{"text": "αβ", "label": [[0, "X"]]}"#, "is not a span"),
        ("b.ann", "\nT1\tX 2 4\tβ", "b.ann, line 2: the offsets of \"β\" point at \"γδ\""),
        ("a.json", r#"[{"data": {"text": "α"}, "annotations": []}]"#, "rejected, ignored or cancelled"),
        ("a.tsv", "#FORMAT=WebAnno TSV 3.3\n1-1\t0-1\tα", "no one layer holds the entities"),
        ("a.tsv", "#FORMAT=WebAnno\n#T_SP=a.NamedEntity\n-1\t0-1\tα\t_", "is not a word with its 4 columns"),
        ("a.conllu", "1\tα\t_\t_\t_\t_\t0\t_\t_\t_", "has no entity tags"),
        ("a.conll", "α O\nβ ORG\nγ B-ORG", "line 2: \"ORG\" is not a tag"),
        ("a.tsv", "word\ttag\n\"\tO\nα\tB-X\n\"\tO", "has a quote that runs on"),
        ("a.conll", "α DET\nβ NOUN", "line 2: \"NOUN\" is not a tag"),
        ("a.conll", "α O\nβ\nγ O\nδ B_ORG", "2 lines cannot be read"),
        (
            "a.jsonl",
            "{\n{\"words\": [\"α\"], \"ner\": [\"O\"]}\n{\"words\": [\"α\"], \"ner\": []}",
            "2 lines cannot be read",
        ),
        ("a.txt", r#"{"words": ["α"], "ner": ["O"]}"#, "looks like JSONL"),
        ("b.ann", "T1 X 0 1 α", "is not a brat entity"),
        ("a.ann", "", "needs its text beside it"),
    ] {
        let error = format!("{:#}", tagged(&[(name, content), ("b.txt", "αβγδ")]).unwrap_err());
        assert!(error.contains(expected), "{error}");
    }
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn every_scheme_reads_back(tags in prop::collection::vec("O|[BI]-[XY]", 0..9)) {
        let expected = spans(&tags, Reading::Lenient).unwrap();
        for scheme in [Scheme::Iob1, Scheme::Iob2, Scheme::Iobes, Scheme::Biluo] {
            prop_assert_eq!(&spans(&scheme.tags(&expected, tags.len()), Reading::Lenient).unwrap(), &expected);
        }
    }

    #[test]
    fn no_character_or_entity_is_lost_between_layouts(
        pieces in prop::collection::vec(("[αΒν1😀.,«\u{301}\u{ad}\u{a0} \r\n#]{1,6}", any::<bool>()), 1..8),
    ) {
        let text: String = pieces.iter().map(|(piece, _)| piece.as_str()).collect();
        let (offsets, mut start, mut marks) = (Offsets::of(&text, Counting::default()), 0, Vec::new());
        for (piece, is_entity) in &pieces {
            marks.extend(offsets.mark(start..start + piece.len(), "X").ok().filter(|_| *is_entity));
            start += piece.len();
        }
        let marked = MarkedText { path: "a".into(), line: 1, text: text.clone(), marks };
        let entities = |it: &MarkedText| Vec::from_iter(it.marks.iter().map(|mark| squeezed(&it.text[mark.bytes.clone()])));
        let again = MarkedText::from_words(&marked.to_words().0);
        prop_assert_eq!((squeezed(&again.text), entities(&again)), (squeezed(&text), entities(&marked)));

        let (given, mut spans) = (vec![Annotated::Text(marked.clone())], Vec::new());
        write(&mut spans, given.clone(), EntityFormat::Spans, &mut Vec::new()).unwrap();
        let data = folder(&[("a.jsonl", spans)]);
        write_brat(data.path(), given).unwrap();
        let files = source::files(data.path()).unwrap();
        let documents = read_as_given(&files, Encoding::Utf8, Reading::Lenient, &mut Vec::new()).unwrap();
        prop_assert_eq!(documents.len(), 2);
        for document in documents {
            prop_assert!(matches!(document, Annotated::Text(read) if read.text == text && read.marks == marked.marks));
        }
    }
}
