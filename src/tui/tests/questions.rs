//! Asking tokenizers and models.

use super::*;
use crate::run::Prompts;

#[test]
fn look_alikes_and_invisible_characters_are_flagged() {
    let mut bench = Bench::watching([]);
    bench.press("3NOMOΣ νό\u{AD}μος");
    bench.shows("! 4 look-alikes (Latin N O M), 1 invisible (U+00AD)");
    bench.shows("= ΝΟΜΟΣ νομος");
}

#[test]
fn a_second_tokenizer_stands_beside_the_first_in_every_view() {
    let mut bench = Bench::watching([]);
    bench.press("3^zτου άρθρου^osta\t\n");
    for words in ["pieces per word", "model input", " + ", " of ", "60 terms"] {
        let text = bench.text();
        assert!(text.lines().any(|line| line.matches(words).count() == 2), "no {words:?} twice in\n{text}");
        bench.press("^n");
    }
    bench.press("^x");
    assert!(!bench.text().contains("starter"));
}

#[test]
fn one_key_masks_the_word_under_the_cursor_and_ranks_it() {
    let mut bench = Bench::watching([]);
    bench.press("4το άρθρο της απόφασης,^t");
    assert_eq!(bench.state.fill.prompt.text(), "το άρθρο της <mask>,");
    bench.press("←←←←←←←←^t");
    assert_eq!(bench.state.fill.prompt.text(), "το άρθρο <mask> απόφασης,");
    bench.press("^aκατά ");
    bench.shows("true word της #");
    bench.press("→→→→→→→→→→^t");
    assert_eq!(bench.state.fill.prompt.text(), "κατά το άρθρο της απόφασης,");
    bench.shows("ctrl-t");
}

#[test]
fn prompts_are_remembered_and_pinned() {
    let (mut bench, chore) = (Bench::watching([]), |chore| vec![Effect::Chore(chore)]);
    bench.send(Message::Recalled(vec!["παλιό <mask>".into()]));
    assert_eq!(bench.press("4νέο <mask>↑"), chore(Chore::Add(Prompts::Asked, "νέο <mask>".into())));
    assert_eq!(bench.state.fill.prompt.text(), "παλιό <mask>");
    assert_eq!(bench.press("↓^p"), chore(Chore::Add(Prompts::Pinned, "νέο <mask>".into())));

    let answered =
        |step, word: &str| Answered { step, prompt: "νέο <mask>".into(), masks: vec![vec![(word.into(), 0.25)]] };
    let events = [answered(100, "και"), answered(200, "νόμο")].map(Event::Answered).into();
    bench.send(Message::Grew { folder: "first".into(), events, is_live: true });
    bench.press("^n");
    bench.shows("100  ──────  και 25%");
    bench.shows("200  ━╸────  νόμο 25%");
    assert_eq!(bench.press("^p"), chore(Chore::Remove(Prompts::Pinned, "νέο <mask>".into())));
}

#[test]
fn too_long_a_paste_is_refused_and_loses_nothing() {
    let mut bench = Bench::watching([]);
    bench.press("3νόμος");
    bench.send(Message::Terminal(Input::Paste("α".repeat(20_000))));
    bench.shows("a prompt holds 20,000 characters");
    assert_eq!(bench.state.tokenizer.text.text(), "νόμος");
}

#[test]
fn rows_sort_by_any_column_and_open_their_mistakes() {
    let mut bench = full("LAW");
    let order = |bench: &mut Bench| {
        let text = bench.text();
        let mut labels = ["GPE", "LAW", "ORG"];
        labels.sort_by_key(|label| text.find(&format!("{label} *")));
        labels.join(" ")
    };
    assert_eq!(order(&mut bench), "GPE LAW ORG");
    for (keys, expected) in [("2ooo", "ORG LAW GPE"), ("O", "GPE LAW ORG"), ("o", "LAW GPE ORG")] {
        bench.press(keys);
        assert_eq!(order(&mut bench), expected);
    }
    bench.press("z\n");
    for words in ["LAW  1 missed  1 wrong type", "dev.conll:2", "gold       GPE Κρήτη", "predicted  LAW Κρήτη"]
    {
        bench.shows(words);
    }
    bench.press("f");
    assert!(!bench.text().contains("GPE Κρήτη"));
    bench.press("⎋vv");
    for row in ["1 GPE  ·  1  ·     ·     ·", "2 LAW  ·  1  ·     1     ·", "3 ORG  ·  ·  1     ·     ·"] {
        bench.shows(row);
    }
}

#[test]
fn a_pane_is_copied_as_plain_text() {
    let [.., Effect::Copy(text)] = &full("LAW").press("2y")[..] else { panic!("nothing was copied") };
    assert!(text.starts_with("label") && text.contains("weighted") && !text.contains('│'), "{text}");
}

#[test]
fn a_form_reads_a_tilde_as_the_home_folder() {
    let mut bench = Bench::watching([]);
    bench.press("3^o~/model\n");
    let model = std::env::home_dir().unwrap().join("model").display().to_string();
    assert_eq!(bench.state.tokenizer.others, [Subject::Named(model)]);
}

#[test]
fn a_masked_word_is_forgotten_with_its_mask() {
    let mut bench = Bench::watching([]);
    bench.press("4το άρθρο της^t");
    bench.shows("true word");
    bench.press("^uΟ <mask> ισχύει");
    assert!(!bench.text().contains("true word"));
}
