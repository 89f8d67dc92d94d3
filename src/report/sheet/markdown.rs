//! Tables in GitHub's Markdown.

use super::Sheet;
use crate::display::printable;
use crate::report::table::Align;

/// Text that is shown as it is: never markup, HTML, mathematics or a link.
pub fn text(text: &str) -> String {
    let mut escaped = String::new();
    for letter in printable(text).chars() {
        escaped.extend("\\`*_[]<>|&~$#@".contains(letter).then_some('\\'));
        escaped.push(letter);
    }
    escaped.replace("://", "\\://").replace("www.", "www\\.")
}

pub fn table(sheet: &Sheet) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let titles = sheet.columns.iter().map(|column| text(&column.full_title())).collect();
    let rules = sheet.aligns().into_iter().map(|align| if align == Align::Left { "---" } else { "---:" }.into());
    let rows = sheet.rows().map(|row| row.iter().map(|cell| cell.show(text, "±", |it| format!("**{it}**"))).collect());
    let lines: String = [titles, rules.collect()].into_iter().chain(rows).map(line).collect();
    format!("{}\n\n{lines}", text(&sheet.caption))
}
