use super::*;
use crate::data::corrections::{self, Entry};
use crate::data::labelling::Labelling;
use crate::lab::{Case, ReviewRequest, Suspect, Suspects};
use crate::tui::editor;

fn entities(spans: &[(&str, usize, usize)]) -> Labelling {
    Labelling::Entities(spans.iter().map(|&(label, start, end)| Span { label: label.into(), start, end }).collect())
}

/// One sentence, in which the model would add an ORG and drop a GPE. The file lasts as long as the folder.
fn editing() -> (Bench, tempfile::TempDir) {
    let (mut bench, folder) = (full("ORG"), tempfile::tempdir().unwrap());
    let (given, found) = (entities(&[("GPE", 5, 6)]), entities(&[("ORG", 1, 2)]));
    let words = "Ο Δήμος Χαλκίδας προσφεύγει στην Αρχή".split(' ').map(String::from).collect();
    let entry = Entry { file: "/dev.conll".into(), line: 7, copy: (0, 1), id: 1, words, given: Some(given.clone()) };
    let suspect = |words| Suspect { case: 0, words, line: 8, proposed: found.clone(), score: 0.9, copy: None };
    let suspects = Suspects {
        ranked: vec![suspect(1..2), suspect(5..6)],
        cases: vec![Case { entry, labels: Some(given), ranked: vec![found.clone()] }],
        names: vec![vec!["GPE".into()], vec!["ORG".into()]],
        corrections: folder.path().join("a.corrections.jsonl"),
        notes: vec!["one decision is not applied".into()],
    };
    let (data, model, encoding) = ("a".into(), "first".into(), crate::settings::Encoding::Utf8);
    let request = ReviewRequest { data, model, split: None, folds: 3, encoding, placement: crate::Placement::CPU };
    editor::open(&mut bench.state, request, Some(suspects));
    (bench, folder)
}

#[test]
fn each_key_changes_the_labels_and_each_decision_is_on_the_disk() {
    let (mut bench, folder) = editing();
    let stored = || corrections::read(&folder.path().join("a.corrections.jsonl")).unwrap().pop().map(|it| it.labels);
    bench.shows("O → ORG  dev.conll:8");
    bench.shows("one decision is not applied");
    bench.press(".[]");
    bench.shows("Ο [ORG Δήμος Χαλκίδας] προσφεύγει στην [GPE Αρχή]");
    bench.press("\n");
    assert_eq!(stored(), Some(entities(&[("ORG", 1, 3), ("GPE", 5, 6)])));
    bench.shows("GPE → O");
    bench.press("/BODY\n\n");
    assert_eq!(stored(), Some(entities(&[("ORG", 1, 3), ("BODY", 5, 6)])));
    bench.shows("Nothing more is in doubt");
    bench.press("uk");
    assert_eq!(stored(), Some(entities(&[("ORG", 1, 3), ("GPE", 5, 6)])));
    bench.press("uu");
    assert_eq!(stored(), None);
    bench.press("x←at\n");
    assert_eq!(stored(), Some(entities(&[("BODY", 0, 1), ("GPE", 5, 6)])));
    assert!(matches!(bench.press("R")[..], [Effect::Chore(Chore::Retrain(_))]));
}

#[test]
fn a_decision_that_cannot_be_written_is_not_taken() {
    let (mut bench, folder) = editing();
    drop(folder);
    bench.press("\n");
    bench.shows("1 of 2");
    assert!(bench.state.notice.as_ref().unwrap().0.contains("cannot write"));
}

proptest::proptest! {
    #![proptest_config(crate::data::fixtures::seeded(24))]

    #[test]
    fn no_keys_at_any_size_make_entities_overlap(keys in r"[\[\],.axtTg←→↑↓uk\n]{1,40}", size in (3..90u16, 3..20u16)) {
        let (mut bench, folder) = editing();
        bench.size = size;
        bench.press(&(keys + "↑\n"));
        for decision in corrections::read(&folder.path().join("a.corrections.jsonl")).unwrap_or_default() {
            let spans = decision.labels.within(&(0..usize::MAX));
            proptest::prop_assert!(spans.iter().flat_map(|it| [it.start, it.end - 1, it.end]).chain([6]).is_sorted());
        }
    }
}

#[test]
fn the_versus_view_needs_a_second_run_and_then_names_both() {
    let mut bench = full("ORG");
    bench.press("2vvvvz");
    bench.shows("To see where two models disagree");
    let rival = trace("second", [evaluated(100, "ORG")]);
    bench.state.overlays.push(rival.run.clone());
    bench.send(Message::Loaded(Box::new(rival)));
    bench.shows("first is better than second");
    bench.shows("only first");
}

#[test]
fn a_repeated_key_retrains_once() {
    let (mut bench, _folder) = editing();
    assert_eq!(bench.press("RRR").len(), 1);
    bench.send(Message::Started(Err("nothing has been decided".into())));
    assert_eq!(bench.press("R").len(), 1);
}
