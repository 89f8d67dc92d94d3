//! A large number as people write it.

use serde::{Deserialize, Serialize};

/// `9M`, `1.5B`, `500k`, `2e7` or plain digits, as a flag and in TOML.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Count(pub u64);

impl std::str::FromStr for Count {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let units = [("k", 1e3), ("m", 1e6), ("b", 1e9), ("g", 1e9), ("", 1.0)];
        let lower = text.trim().to_lowercase().replace('_', "");
        let read = |(suffix, unit): (&str, f64)| Some(lower.strip_suffix(suffix)?.trim().parse::<f64>().ok()? * unit);
        // `9.000` is nine thousand in Greek, and must not pass for nine.
        let is_ambiguous = lower.contains('.') && lower.chars().all(|letter| letter == '.' || letter.is_ascii_digit());
        let count = units.into_iter().find_map(read).filter(|count| (0.0..1e18).contains(count) && !is_ambiguous);
        count
            .map(|count| Self(count.round() as u64))
            .ok_or(format!("`{text}` is no count; write it as 9000000, 9M or 1.5B"))
    }
}

impl TryFrom<toml::Value> for Count {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match value {
            toml::Value::String(text) => text.parse(),
            toml::Value::Float(number) => number.to_string().parse(),
            other => other.to_string().parse(),
        }
    }
}

impl std::fmt::Display for Count {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use crate::settings::Overrides;

    #[test]
    fn a_count_is_read_in_each_usual_spelling_and_refused_where_ambiguous() {
        let read = |value: &str| Overrides::parse(&format!("tokens = {value}")).ok().map(|it| it.tokens.unwrap().0);
        for value in ["8200000", "8_200_000", "8.2e6", "'8.2M'", "'8.2 m'", "'8200k'", "'0.0082B'", "'8.2e6'"] {
            assert_eq!(read(value), Some(8_200_000), "{value}");
        }
        for value in ["'9.000'", "'9,5M'", "'M'", "-4", "'nan'", "'inf'", "1.5", "true", "''"] {
            assert_eq!(read(value), None, "{value}");
        }
    }
}
