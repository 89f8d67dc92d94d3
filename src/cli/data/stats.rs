//! A data set's figures as tables.

use crate::data::kind::Kind;
use crate::data::splits::Split;
use crate::data::stats::{Groups, LevelStats, SHORT_WORDS, Sizes, Stats};
use crate::display::{grouped, percent, printable};
use crate::report::table::Align::{Left, Right};
use crate::report::table::table;

const BAR_COLUMNS: u64 = 40;
const REPEATS_SHOWN: usize = 5;

pub(super) fn text(stats: &Stats) -> String {
    let mut parts = vec![sizes(stats)];
    if !stats.levels.is_empty() {
        parts.extend([groups("labels", stats, |it| it.labels), groups("documents", stats, |it| it.documents)]);
    }
    parts.extend((!stats.entities.is_empty()).then(|| entities(stats)));
    parts.push(lengths(stats));
    parts.extend(stats.page_headers.iter().filter(|found| found.headers > 0).map(|found| {
        let [headers, documents] = [found.headers, found.documents].map(grouped);
        let share = percent(found.documents as f64 / stats.total.documents as f64);
        format!("Page headers such as 15.Λ.β.3, which spell the label: {headers}, in {documents} documents ({share}%)")
    }));
    parts.extend((stats.splits.len() > 1).then(|| repeats(stats)));
    parts.join("\n\n")
}

/// `1,204 (54.0%)`
fn share(part: u64, whole: u64) -> String {
    format!("{} {:>8}", grouped(part), format!("({}%)", percent(part as f64 / whole.max(1) as f64)))
}

fn sizes(stats: &Stats) -> String {
    let row = |sizes: &Sizes| {
        [
            sizes.split.clone(),
            share(sizes.documents, stats.total.documents),
            grouped(sizes.words),
            grouped(sizes.mean_words.round() as u64),
            grouped(sizes.most_words),
            sizes.sentences.map_or_else(|| share(sizes.under_100_words, sizes.documents), grouped),
        ]
    };
    let last = if stats.kind == Kind::Entities { "sentences".into() } else { format!("under {SHORT_WORDS} words") };
    let columns =
        [("split", Left), ("documents", Right), ("words", Right), ("mean", Right), ("longest", Right), (&*last, Right)];
    table(columns, stats.splits.iter().chain((stats.splits.len() > 1).then_some(&stats.total)).map(row))
}

fn groups(title: &str, stats: &Stats, of: fn(&LevelStats) -> Groups) -> String {
    let row = |level: &LevelStats| {
        let Groups { total, frequent, few_shot, zero_shot } = of(level);
        [level.level.clone(), grouped(total), share(frequent, total), share(few_shot, total), share(zero_shot, total)]
    };
    let columns =
        [(title, Left), ("total", Right), ("frequent (>10)", Right), ("few-shot (1-10)", Right), ("zero-shot", Right)];
    table(columns, stats.levels.iter().map(row))
}

fn entities(stats: &Stats) -> String {
    let row = |name: &str, counts: &[&std::collections::BTreeMap<String, u64>]| {
        let [train, dev, test] = Split::ALL.map(|split| {
            let counts = counts.iter().map(|counts| counts.get(&split.to_string()));
            counts.sum::<Option<u64>>().map_or("-".into(), grouped)
        });
        [name.to_owned(), train, dev, test, grouped(counts.iter().flat_map(|counts| counts.values()).sum())]
    };
    let types = stats.entities.iter().map(|(name, counts)| row(name, &[counts]));
    let columns = [("entity", Left), ("train", Right), ("dev", Right), ("test", Right), ("total", Right)];
    table(columns, types.chain([row("total", &Vec::from_iter(stats.entities.values()))]))
}

fn lengths(stats: &Stats) -> String {
    let most = stats.lengths.iter().map(|bin| bin.documents).max().unwrap_or(0).max(1);
    let rows = stats.lengths.iter().enumerate().map(|(index, bin)| {
        let end = stats.lengths.get(index + 1).map_or("+".into(), |next| format!("-{}", grouped(next.from - 1)));
        let bar = "█".repeat((bin.documents * BAR_COLUMNS).div_ceil(most) as usize);
        [grouped(bin.from) + &end, share(bin.documents, stats.total.documents), bar]
    });
    table([("words", Right), ("documents", Right), ("", Left)], rows)
}

fn repeats(Stats { kind, repeated, .. }: &Stats) -> String {
    let unit = if *kind == Kind::Entities { "Sentences" } else { "Texts" };
    let mut lines = vec![format!("{unit} in more than one split: {}", grouped(repeated.texts.len() as u64))];
    if !repeated.texts.is_empty() {
        let [dev, test, both] = [repeated.dev_in_train, repeated.test_in_train, repeated.test_in_dev].map(grouped);
        lines.push(format!(
            "Train has {dev} of dev and {test} of test; dev has {both} of test. The longest (--json has all):"
        ));
    }
    for text in repeated.texts.iter().take(REPEATS_SHOWN) {
        lines.push(format!("  {}", printable(&text.start)));
        lines.extend(text.places.iter().map(|place| format!("    {}", printable(place))));
    }
    lines.join("\n")
}
