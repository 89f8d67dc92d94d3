//! An act's text, as a header and articles.

use std::sync::LazyLock;

use regex::Regex;

use super::citation::pattern;

/// `Άρθρον 1`, `Άρθρ.13-19.-` or `ΑΡΘΡΟ ΜΟΝΟ`, also where the first letter was lost to a wrong encoding.
static ARTICLE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[#* ]*(?:[΄‘’']?[ΆΑA]\u{301}?|[’¶])(?:ρθρ|[ΡP]Θ[ΡP])(?:\.|[οΟoO][νΝN]?(?:\b|[0-9]))"));

pub(super) fn starts_article(line: &str) -> bool {
    ARTICLE.is_match(line)
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Body {
    /// All before the first article, the title included.
    pub header: String,
    pub articles: Vec<String>,
}

impl Body {
    pub fn of<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        let mut body = Self::default();
        lines.into_iter().map(str::trim).filter(|line| !line.is_empty()).for_each(|line| body.push(line));
        body
    }

    pub fn push(&mut self, line: &str) {
        self.articles.extend(starts_article(line).then(String::new));
        let part = self.articles.last_mut().unwrap_or(&mut self.header);
        part.extend([if part.is_empty() { "" } else { "\n" }, line]);
    }

    fn parts(&self) -> impl Iterator<Item = &str> {
        [&self.header].into_iter().chain(&self.articles).map(String::as_str).filter(|part| !part.is_empty())
    }

    pub fn text(&self) -> String {
        self.parts().collect::<Vec<_>>().join("\n")
    }

    pub fn words(&self) -> usize {
        self.parts().flat_map(str::split_whitespace).count()
    }
}
