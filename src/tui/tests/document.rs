use super::*;
use crate::tui::layout::Pane;

/// The file lasts as long as the folder.
fn reading(text: &str) -> (Bench, tempfile::TempDir) {
    let (mut bench, folder) = (full("ORG"), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("law.txt"), text).unwrap();
    bench.press(&format!("d{}\n", folder.path().join("law.txt").display()));
    (bench, folder)
}

#[test]
fn keys_jump_among_a_document_s_marks_and_send_a_word_to_the_panes() {
    let filler = "Κείμενο χωρίς σημασία.\n".repeat(2000);
    let text = format!(
        "Άρθρο 1\nΚατά το άρθρο 914 ΑΚ.\n\n{filler}\nΆρθρο 2\nΗ Βουλή ψηφίζει τον προϋπο-\nλογισμό του κράτους."
    );
    let (mut bench, _folder) = reading(&text);
    bench.shows("article 1 · 0% · 1 citation · 1 entities by first");
    bench.press("n");
    bench.shows("code · ΑΚ άρθρο 914 · code/civil");
    bench.press("n");
    bench.shows("ORG 90%");
    bench.shows("article 2");
    bench.press("→→→t");
    assert_eq!((bench.state.tokenizer.text.text(), bench.state.focus), ("προϋπολογισμό", Pane::Tokenizer));
    bench.press("d←←m");
    assert_eq!(bench.state.fill.prompt.text(), "Άρθρο 2 Η Βουλή <mask> τον προϋπολογισμό του κράτους.");
    bench.press("dAA");
    bench.shows("Κατά το άρθρο 914 ΑΚ.");
    bench.press("o/no/such/file\n");
    bench.shows("cannot open /no/such/file");
}

#[test]
fn no_key_at_any_size_leaves_the_text() {
    for text in ["", "\n\n", "α", &"字😀\tε\u{301}\r\n\u{1b}[2J α.\nβ\n".repeat(40), &"ω".repeat(40_000)] {
        let (mut bench, _folder) = reading(text);
        for size in [(120, 35), (20, 6), (3, 3)] {
            bench.size = size;
            for key in "↓↓→→ G↓→nN←↑aAcCg↑←tGm ↑".chars() {
                bench.press(&key.to_string());
                assert!(!bench.text().contains('\u{1b}'));
                if !reader::is_open(&bench.state) {
                    bench.press("d");
                }
                assert!(reader::is_open(&bench.state));
            }
        }
    }
}
