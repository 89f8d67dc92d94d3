//! Findings as a line of JSON for each document.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::citation::Citation;
use crate::data::documents::RawDocument;
use crate::task::ner::Entity;
use crate::task::topics::Classification;

#[derive(Serialize)]
struct Line<'a, T> {
    document: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    article: Option<&'a str>,
    #[serde(flatten)]
    answer: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
}

/// An answer for one document.
pub trait JsonLine: Sync {
    /// Whether the line holds the text too, so that it can be read as labelled data.
    const IS_DATA: bool = false;

    fn fields(&self) -> impl Serialize;

    fn json_line(&self, document: &RawDocument) -> Result<String> {
        let RawDocument { name, id, article, text, .. } = document;
        let (id, article, text) = (id.as_deref(), article.as_deref(), Self::IS_DATA.then_some(&**text));
        Ok(serde_json::to_string(&Line { document: name, id, article, answer: self.fields(), text })?)
    }
}

impl JsonLine for Cow<'_, str> {
    fn fields(&self) -> impl Serialize {
        BTreeMap::from([("text", self)])
    }
}

impl JsonLine for Vec<Citation> {
    fn fields(&self) -> impl Serialize {
        BTreeMap::from([("citations", self)])
    }
}

impl JsonLine for Vec<Entity> {
    const IS_DATA: bool = true;

    fn fields(&self) -> impl Serialize {
        BTreeMap::from([("entities", self)])
    }
}

impl JsonLine for Classification {
    fn fields(&self) -> impl Serialize {
        self
    }
}
