//! Lists that a table holds as text.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// A string as Python prints it, or with the quotes that a spreadsheet has curled.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|‘([^’]*)’|“([^”]*)”"#).expect("a valid pattern")
});
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|(.))").expect("a valid pattern"));

fn unescaped(text: &str) -> String {
    let letter = |escape: &regex::Captures| match escape.get(3).map(|it| it.as_str()) {
        Some("n") => "\n".into(),
        Some("t") => "\t".into(),
        Some("r") => "\r".into(),
        Some(other) => other.into(),
        None => String::from_iter(u32::from_str_radix(&escape[0][2..], 16).ok().and_then(char::from_u32)),
    };
    ESCAPE.replace_all(text, letter).into_owned()
}

/// The list that a cell spells, as JSON, Python or NumPy writes it.
pub fn list_in_cell(cell: &str) -> Option<Value> {
    let cell = cell.trim();
    let inner = cell.strip_prefix(['[', '{', '('])?.strip_suffix([']', '}', ')'])?;
    let as_json = || {
        let (mut json, mut end) = (String::from("["), 0);
        for quoted in QUOTED.captures_iter(inner) {
            let (whole, text) = (quoted.get(0)?, quoted.iter().skip(1).flatten().next()?);
            let between = &inner[end..whole.start()];
            // NumPy leaves out the commas.
            json += &if end > 0 && between.trim().is_empty() {
                ",".into()
            } else {
                between.replace('(', "[").replace(')', "]")
            };
            json += &Value::from(unescaped(text.as_str())).to_string();
            end = whole.end();
        }
        let json = json + inner[end..].replace(')', "]").trim_end_matches([',', ' ']) + "]";
        serde_json::from_str(&json).ok().filter(|_| end > 0 || inner.trim().is_empty())
    };
    // Without quotes, only a comma tells a list from a label in brackets.
    let is_plain_list = !cell.starts_with('(') && inner.contains(',') && !inner.contains([']', '}']);
    serde_json::from_str(cell).ok().or_else(as_json).or_else(|| is_plain_list.then(|| inner.split(',').collect()))
}
