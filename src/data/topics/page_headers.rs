//! The catalogue's page headers, such as `15.Λ.β.3`. They name a volume, chapter and subject, and so leak the label.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

static PAGE_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    // A volume (15, 15Β or 15.Β), a chapter in capitals, a subject in small letters, and the acts on the page.
    let pattern = r"(?-u:\b)[0-9]{1,2}(?:\.?[Α-ΩA-Z])?\. ?[Α-ΩA-Z]{1,3}[α-ω]?\. ?[α-ωa-z]{1,3}\. ?[0-9]{1,4}[α-ω]?(?:-[0-9]{1,4}[α-ω]?)?";
    Regex::new(pattern).expect("a valid pattern")
});

pub fn count_page_headers(text: &str) -> usize {
    PAGE_HEADER.find_iter(text).count()
}

/// The text with a space in place of each page header.
pub fn blank_page_headers(text: &str) -> Cow<'_, str> {
    PAGE_HEADER.replace_all(text, " ")
}
