//! One page with each document's text, its findings marked, and a counted index. It loads nothing and runs nothing.

use std::collections::BTreeMap;
use std::io::{Result, Write};
use std::ops::Range;

use itertools::Itertools;
use quick_xml::escape::escape;

use super::Finding;
use crate::data::documents::RawDocument;

/// The most places that one entry of the index links to.
const MOST_LINKS: usize = 200;

pub struct Page<W> {
    out: W,
    /// By heading: its colour, and for each entry the places where it is found.
    index: BTreeMap<String, (usize, BTreeMap<String, Vec<usize>>)>,
    places: usize,
}

impl<W: Write> Page<W> {
    pub fn start(title: &str, mut out: W) -> Result<Self> {
        let policy = "default-src 'none'; style-src 'unsafe-inline'";
        writeln!(out, "<!DOCTYPE html>\n<html lang=\"el\">\n<meta charset=\"utf-8\">")?;
        writeln!(out, "<meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">")?;
        writeln!(out, "<meta name=\"viewport\" content=\"width=device-width\">\n<title>{}</title>", escape(title))?;
        writeln!(out, "<style>\n{}</style>\n<main>", include_str!("page.css"))?;
        Ok(Self { out, index: BTreeMap::new(), places: 0 })
    }

    /// Counts findings that share a place, each entry once, and returns the attributes of their element.
    fn place(&mut self, findings: &[&Finding]) -> String {
        self.places += 1;
        let mut hue = 0;
        for (heading, entry) in findings.iter().filter_map(|finding| finding.entry.clone()).unique() {
            // The golden angle keeps any number of colours apart.
            let next = (50 + self.index.len() * 137) % 360;
            let (own, entries) = self.index.entry(heading).or_insert((next, BTreeMap::new()));
            entries.entry(entry).or_default().push(self.places);
            hue = *own;
        }
        format!("id=\"p{}\" style=\"--hue:{hue}\"", self.places)
    }

    pub fn add(
        &mut self,
        document: &RawDocument,
        findings: &[Finding],
        evidence: Vec<(Range<usize>, String)>,
    ) -> Result<()> {
        let parts = [
            Some(document.name.clone()),
            document.id.clone(),
            document.article.as_ref().map(|it| format!("Άρθρο {it}")),
        ];
        let (marked, whole): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.span.is_some());
        let attributes = self.place(&whole);
        writeln!(self.out, "<section {attributes}>\n<h2>{}</h2>", escape(parts.into_iter().flatten().join(" · ")))?;
        for finding in whole.iter().filter(|finding| finding.entry.is_some()) {
            writeln!(self.out, "<p class=\"label\">{}</p>", escape(&finding.detail))?;
        }
        let mut marks =
            Vec::from_iter(evidence.into_iter().map(|(span, why)| (span, String::from("class=\"evidence\""), why)));
        for together in marked.chunk_by(|a, b| a.span == b.span) {
            let details = together.iter().map(|finding| &finding.detail).join("\n");
            marks.push((together[0].span.clone().unwrap_or_default(), self.place(together), details));
        }
        let (text, mut pages, mut written) = (&document.text, document.pages.iter().copied().zip(1..).peekable(), 0);
        write!(self.out, "<div>")?;
        for (span, attributes, details) in
            marks.into_iter().chain([(text.len()..text.len(), String::new(), String::new())])
        {
            while let Some((start, page)) = pages.next_if(|(start, _)| *start <= span.start && *start < text.len()) {
                write!(self.out, "{}", escape(&text[written..start.max(written)]))?;
                written = start.max(written);
                if pages.peek().is_none_or(|next| next.0 > start) {
                    write!(self.out, "<i data-page=\"{page}\"></i>")?;
                }
            }
            write!(self.out, "{}", escape(&text[written..span.start]))?;
            if !span.is_empty() {
                write!(
                    self.out,
                    "<mark {attributes} title=\"{}\">{}</mark>",
                    escape(details),
                    escape(&text[span.clone()])
                )?;
            }
            written = span.end;
        }
        writeln!(self.out, "</div>\n</section>")
    }

    pub fn finish(mut self) -> Result<()> {
        writeln!(self.out, "</main>\n<nav>{}", if self.index.is_empty() { "Nothing was found." } else { "" })?;
        let total = |entries: &BTreeMap<String, Vec<usize>>| entries.values().map(Vec::len).sum::<usize>();
        for (heading, (hue, entries)) in
            self.index.iter().sorted_by_key(|(_, (_, entries))| std::cmp::Reverse(total(entries)))
        {
            writeln!(
                self.out,
                "<details open style=\"--hue:{hue}\"><summary><mark>{}</mark> <b>{}</b></summary>",
                escape(heading),
                total(entries)
            )?;
            for (entry, places) in entries.iter().sorted_by_key(|(_, places)| std::cmp::Reverse(places.len())) {
                let links = places
                    .iter()
                    .take(MOST_LINKS)
                    .zip(1..)
                    .map(|(place, count)| format!("<a href=\"#p{place}\">{count}</a>"))
                    .join(" ");
                let summary = format!("<a href=\"#p{}\">{}</a> <b>{}</b>", places[0], escape(entry), places.len());
                writeln!(self.out, "<details><summary>{summary}</summary>{links}</details>")?;
            }
            writeln!(self.out, "</details>")?;
        }
        writeln!(self.out, "</nav>\n</html>")
    }
}
