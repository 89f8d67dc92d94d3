//! The records of annotation tools, made flat.

use serde_json::{Value, json};

use super::{Fields, list_in_cell};

/// An object as it is, or spaCy's pair of a text and its annotations.
pub(super) fn fields_of(record: Value) -> Option<Fields> {
    match record {
        Value::Object(fields) => Some(fields),
        Value::Array(pair) => {
            let Ok([text @ Value::String(_), labels]) = <[Value; 2]>::try_from(pair) else { return None };
            let mut fields = match labels {
                Value::Object(fields) => fields,
                entities @ Value::Array(_) => Fields::from_iter([("entities".into(), entities)]),
                _ => return None,
            };
            fields.insert("text".into(), text);
            Some(fields)
        }
        _ => None,
    }
}

/// A task of Label Studio's full export gives its data, with the labels of one annotation: the one that is marked as
/// the truth, or else the latest. Predictions are no labels, so a task that has no annotation counts as cancelled.
pub(super) fn without_task(mut task: Fields) -> Fields {
    let is_task = ["annotations", "predictions"].iter().any(|name| task.get(*name).is_some_and(Value::is_array));
    let Some(Value::Object(fields)) = task.get_mut("data").filter(|_| is_task) else { return task };
    let mut fields = std::mem::take(fields);
    let texts = Vec::from_iter(fields.values().filter(|value| value.is_string()));
    if let ([only], false) = (&texts[..], fields.contains_key("text")) {
        fields = Fields::from_iter([("text".into(), (*only).clone())]);
    }
    fields.entry("id").or_insert(task.get("id").cloned().unwrap_or_default());
    let annotations = task.get("annotations").and_then(Value::as_array).into_iter().flatten();
    let chosen = annotations.filter(|it| it["was_cancelled"] != true);
    let Some(chosen) = chosen.max_by_key(|it| (it["ground_truth"] == true, it["updated_at"].as_str())) else {
        fields.insert("was_cancelled".into(), true.into());
        return fields;
    };
    let results = chosen["result"].as_array().into_iter().flatten();
    let (choices, others): (Vec<_>, Vec<_>) = results.partition(|result| result["type"] == "choices");
    let spans = Vec::from_iter(others.iter().filter(|result| result["type"] == "labels").map(|it| &it["value"]));
    if choices.is_empty() || !spans.is_empty() {
        fields.insert("entities".into(), json!(spans));
    }
    for choice in choices {
        fields.insert(choice["from_name"].as_str().unwrap_or("label").into(), choice["value"]["choices"].clone());
    }
    fields
}

/// In Label Studio's JSON-MIN and CSV a row is an annotation, or a task that has none, and spans are named as the
/// project chose.
pub(super) fn as_annotation(fields: &mut Fields) -> Option<Annotation> {
    let number = fields.get("annotation_id")?;
    if number.is_null() || number == "" {
        fields.insert("was_cancelled".into(), true.into());
    }
    let spans = |value: &Value| match value.as_str().map_or_else(|| Some(value.clone()), list_in_cell)? {
        Value::Array(items) => Some(items.into_iter().filter(|it| it["start"].is_number() && it["labels"].is_array())),
        _ => None,
    };
    let spans = Vec::from_iter(fields.values().filter_map(spans).flatten());
    fields.extend((!spans.is_empty()).then(|| ("entities".into(), spans.into())));
    let text = |name| fields.get(name).map(Value::to_string);
    Some(Annotation { task: text("id")?, updated: text("updated_at") })
}

pub(super) struct Annotation {
    pub task: String,
    pub updated: Option<String>,
}
