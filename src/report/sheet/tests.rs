use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn sheet(label: &str) -> Sheet {
    let score = |values: &[f64]| Cell::score(Spread::of(values.iter().copied()), Unit::Percent(1));
    let mut row = vec![Cell::Text(label.into()), score(&[0.5, 0.75, 1.0]), score(&[0.25])];
    mark_best(&mut row);
    let columns = vec![SheetColumn::new("", "entity"), SheetColumn::new(label, "F1"), SheetColumn::new("b", "F1")];
    Sheet { name: "scores".into(), caption: label.into(), columns, blocks: vec![vec![row]] }
}

#[test]
fn each_format_shows_the_spread_and_the_best() {
    let sheet = sheet("ΟΡΓ");
    assert_eq!(
        markdown::table(&sheet),
        "ΟΡΓ\n\n| entity | ΟΡΓ F1 | b F1 |\n| --- | ---: | ---: |\n| ΟΡΓ | **75.0** ± 25.0 | 25.0 |\n"
    );
    assert!(latex::table(&sheet).contains("\\midrule\nΟΡΓ & \\textbf{75.0} $\\pm$ 25.0 & 25.0 \\\\\n\\bottomrule"));
    assert_eq!(
        csv::rows(&sheet),
        [["entity", "ΟΡΓ F1", "ΟΡΓ F1 sd", "ΟΡΓ F1 best", "b F1"], ["ΟΡΓ", "0.75", "0.25", "true", "0.25"]]
    );
}

#[test]
fn the_best_is_judged_as_printed() {
    let best = |unit, values: &[f64]| {
        let mut cells: Vec<_> = values.iter().map(|&value| Cell::score(Spread::of([value]), unit)).collect();
        mark_best(&mut cells);
        cells.iter().map(|cell| matches!(cell, Cell::Score { is_best: true, .. })).collect::<Vec<_>>()
    };
    assert_eq!(best(Unit::Percent(1), &[0.7681, 0.7679, 0.76]), [true, true, false]);
    assert_eq!(best(Unit::Loss, &[2.0, 1.0]), [false, true]);
    assert_eq!([best(Unit::Loss, &[2.0]), best(Unit::Percent(1), &[0.0, 0.0])].concat(), [false; 3]);
}

#[test]
fn text_stays_text() {
    assert_eq!(markdown::text("<b>[a](http://b)|*"), r"\<b\>\[a\](http\://b)\|\*");
    assert_eq!(latex::text(r"[\input{a}_5%---"), r"{[}\textbackslash{}input\{a\}\_5\%-{}-{}-");
    assert_eq!(csv::rows(&sheet(" =1+1"))[1][0], "' =1+1");
    assert_eq!(csv::rows(&sheet("@SUM(A1)"))[0][1], "'@SUM(A1) F1");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_label_changes_a_table_s_shape(label in "[ -~\n\r\tάΩ]{1,12}") {
        let bare = |text: String, mark: char| {
            let mut letters = text.chars();
            let marks = std::iter::from_fn(|| match letters.next()? {
                '\\' => letters.next().map(|_| false),
                letter => Some(letter == mark),
            });
            marks.filter(|&is_mark| is_mark).count()
        };
        let (odd, plain) = (sheet(&label), sheet("a"));
        for (lay_out, marks) in [(markdown::table as fn(&Sheet) -> String, "|\n*<"), (latex::table, "&\n$%")] {
            for mark in marks.chars() {
                prop_assert_eq!(bare(lay_out(&odd), mark), bare(lay_out(&plain), mark));
            }
        }
    }
}
