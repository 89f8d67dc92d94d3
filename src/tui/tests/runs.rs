//! Choosing, comparing and starting runs.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};

use super::*;

impl Bench {
    /// On the first place where the words are.
    fn mouse(&mut self, kind: MouseEventKind, words: &str) -> Vec<Effect> {
        let rows = view::rows(&self.frame());
        let (row, (before, _)) = (0..).zip(&rows).find_map(|(row, text)| Some((row, text.split_once(words)?))).unwrap();
        let column = before.chars().count() as u16;
        self.send(Message::Terminal(Input::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })))
    }

    fn click(&mut self, words: &str) -> Vec<Effect> {
        self.mouse(MouseEventKind::Down(MouseButton::Left), words)
    }
}

#[test]
fn runs_are_filtered_overlaid_and_told_apart_by_their_settings() {
    let (mut bench, mut second) = (full("second"), trace("second", (1..=100).map(|step| stepped(step, 1.25))));
    second.config = Some(config(TaskKind::Ner, "model = 'legal'\nbatch = 77"));
    let both = vec![bench.state.run.clone().unwrap(), second.run.clone()];
    assert_eq!(bench.press("rDEAD\t⎋"), [Effect::Follow(both)]);
    bench.send(Message::Loaded(Box::new(second)));
    bench.shows("B 1.25");
    bench.shows("batch: 16 | 77");
    bench.press("V");
    bench.shows("batch  16       77");
    assert!(!bench.text().contains("warmup"));
    bench.press("rnone");
    bench.shows("No run fits");
}

#[test]
fn zooming_comes_down_to_single_steps_on_any_axis() {
    for (axis, caption) in [("", "steps"), ("x", "tokens"), ("xx", "time")] {
        let mut bench = Bench::watching((1..=5000).map(|step| stepped(step, step as f32 + 0.125)));
        bench.press(axis);
        bench.shows(&format!(" {caption} · "));
        bench.press("←++++++++++++←←");
        bench.shows("train 4998.125");
        bench.shows("at step 4,998 · 499,800 tokens · 20m 50s");
        bench.press("⎋");
        bench.shows(&format!(" {caption} · "));
    }
}

#[test]
fn the_mouse_reaches_tabs_titles_rows_plots_and_the_footer() {
    let mut bench = full("LAW");
    bench.click("recall");
    bench.shows("▾recall");
    bench.click("GPE *");
    bench.click("GPE *");
    bench.shows("GPE  1 wrong type");
    bench.mouse(MouseEventKind::ScrollUp, "⣿");
    bench.shows(" tokens · ");
    bench.click("log");
    bench.shows("started: 1,000 parameters");
    assert!(matches!(bench.click("p pause")[..], [Effect::Chore(Chore::Request(..))]));
}

#[test]
fn the_form_completes_paths_and_hands_over_its_fields() {
    let (mut bench, folder) = (full("LAW"), tempfile::tempdir().unwrap());
    ["νόμοι α", "νόμοι β"].iter().for_each(|name| std::fs::create_dir(folder.path().join(name)).unwrap());
    assert_eq!(bench.press("n←\n"), []);
    bench.shows("First fill in the corpus.");
    let effects = bench.press(&format!("{}/ν\t\t\t↓↓-x↓t\t\n\n", folder.path().display()));
    let corpus = format!("{}/νόμοι β/", folder.path().display());
    let fields = [("name", "-x"), ("size", "tiny")].map(|(name, value)| (name.into(), value.into())).into();
    let launch = crate::tui::chore::Launch {
        kind: crate::tui::chore::LaunchKind::Task(TaskKind::Pretrain),
        paths: vec![corpus],
        fields,
    };
    assert_eq!(effects, [Effect::Chore(Chore::Start(launch))]);
    bench.shows("0.016");
    bench.send(Message::Started(Err("that is no name".into())));
    bench.shows("that is no name");
    bench.shows("-x");
}

#[test]
fn a_bag_shows_only_what_it_has() {
    let (mut bench, mut bag) = (Bench::watching([]), trace("first", [stepped(1, 2.0), evaluated(1, "LAW")]));
    bag.config = Some(config(TaskKind::Topics, "method = 'svm'"));
    bench.send(Message::Loaded(Box::new(bag)));
    bench.shows("topics by svm");
    assert!(!bench.text().contains("learning rate") && bench.state.subject() == Subject::starter());
    assert!(matches!(bench.state.fill.asked.reply, Some(fill::Reply::Labelled(..))));
}

#[test]
fn the_mistakes_view_follows_the_best_model() {
    let mut bench = full("LAW");
    bench.state.show(crate::tui::layout::View::Mistakes);
    bench.send(Message::Tick);
    bench.shows("of step 300");
    bench.send(Message::Grew {
        folder: "first".into(),
        events: vec![stepped(301, 1.0), evaluated(301, "LAW")],
        is_live: true,
    });
    bench.shows("of step 301");
}
