//! Numbers and users' text, as people should see them.

use std::borrow::Cow;

/// Text that a terminal shows and does not obey: control and direction characters are spelt out.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_command =
        |letter: char| letter.is_control() || matches!(letter, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_command) {
        return text.into();
    }
    let spell = |letter: char| if is_command(letter) { letter.escape_default().to_string() } else { letter.into() };
    text.chars().map(spell).collect::<String>().into()
}

/// `12,345,678`
pub fn grouped(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// The two largest units: `42s`, `3m 05s`, `2h 10m`, `29d 04h`.
pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d {:02}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

/// A fraction as the papers print it: `76.8`.
pub fn percent(fraction: f64) -> String {
    format!("{:.1}", 100.0 * fraction)
}

/// A setting's value as it is typed after a flag.
pub fn spell(value: &toml::Value) -> String {
    match value {
        toml::Value::String(text) => text.clone(),
        toml::Value::Array(values) => values.iter().map(spell).collect::<Vec<_>>().join(", "),
        toml::Value::Float(number) if *number != 0.0 && number.abs() <= 1e-3 => format!("{number:e}"),
        toml::Value::Float(number) => number.to_string(),
        other => other.to_string(),
    }
}

/// Those of the current pool.
pub fn threads() -> String {
    match rayon::current_num_threads() {
        1 => "1 thread".into(),
        count => format!("{count} threads"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_spelt_out() {
        assert_eq!(printable("νόμος\x1b[2J\n\u{202E}"), "νόμος\\u{1b}[2J\\n\\u{202e}");
    }

    #[test]
    fn durations_keep_two_units() {
        assert_eq!([42.2, 185.0, 7800.0, 2_520_000.0].map(duration), ["42s", "3m 05s", "2h 10m", "29d 04h"]);
    }
}
