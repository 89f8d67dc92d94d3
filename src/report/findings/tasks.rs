//! Tasks with predictions, as Label Studio imports them.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};

use super::Finding;
use crate::data::documents::RawDocument;

pub struct Tasks<W> {
    file: W,
    is_empty: bool,
}

impl<W: Write> Tasks<W> {
    pub fn start(mut file: W) -> Result<Self> {
        write!(file, "[")?;
        Ok(Self { file, is_empty: true })
    }

    pub fn add(&mut self, document: &RawDocument, findings: &[Finding]) -> Result<()> {
        let (text, mut last, mut counted) = (&document.text, None, (0, 0));
        let result = |(finding, number): (&Finding, usize)| {
            let (heading, entry) = finding.entry.as_ref()?;
            let Some(span) = finding.span.clone() else {
                return Some(
                    json!({ "from_name": heading, "to_name": "text", "type": "choices", "value": { "choices": [entry] } }),
                );
            };
            // A list of articles is several citations of one span.
            (last.replace(span.clone()) != last).then_some(())?;
            counted = (span.start, counted.1 + text[counted.0..span.start].chars().count());
            let (start, text) = (counted.1, &text[span]);
            let value =
                json!({ "start": start, "end": start + text.chars().count(), "text": text, "labels": [heading] });
            Some(
                json!({ "id": format!("r{number}"), "from_name": "label", "to_name": "text", "type": "labels", "value": value }),
            )
        };
        let results: Value = findings.iter().zip(1..).filter_map(result).collect();
        let mut data =
            json!({ "text": text, "document": document.name, "id": document.id, "article": document.article });
        data.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let task = json!({ "data": data, "predictions": [{ "model_version": "nomolab", "result": results }] });
        Ok(write!(self.file, "{}\n{task}", if std::mem::take(&mut self.is_empty) { "" } else { "," })?)
    }

    pub fn finish(mut self) -> Result<()> {
        Ok(writeln!(self.file, "\n]")?)
    }
}
