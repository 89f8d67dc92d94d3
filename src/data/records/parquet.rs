//! Parquet files, with the names of classes that Hugging Face's data sets keep in their metadata.

use std::cell::Cell;
use std::collections::HashMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Context, Result, anyhow, ensure};
use parquet::basic::Compression;
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use serde_json::Value;

use super::{Fields, Place, Reader};
use crate::data::limits::{self, Expansion};
use crate::data::source;

/// Rows decoded at once. Documents are long, so the library's 1,024 would hold much of the file.
const BATCH_ROWS: usize = 64;

pub(super) fn read(reader: &mut Reader) -> Result<()> {
    let path = reader.file.clone();
    let damaged = || format!("cannot read {} as Parquet", path.display());
    let file = source::seekable(&path)?;
    let packed_bytes = file.metadata()?.len();
    let file = catch_panic(|| Ok(SerializedFileReader::new(file)?)).with_context(damaged)?;
    check_size(&file, packed_bytes).with_context(damaged)?;
    let classes = class_names(file.metadata().file_metadata());
    let mut rows = catch_panic(|| Ok(file.get_row_iter(None)?.with_batch_size(BATCH_ROWS))).with_context(damaged)?;
    // A dictionary can repeat a long value far beyond the declared size.
    let mut expansion = Expansion::of(packed_bytes);
    for number in 1.. {
        let Some(row) = catch_panic(|| Ok(rows.next().transpose()?)).with_context(damaged)? else { break };
        let (place, mut bytes) = (Place::Record(number), 1);
        let mut fields = fields(row, &mut bytes).with_context(|| reader.origin(place.clone()).to_string())?;
        ensure!(bytes <= limits::RECORD_BYTES, "{} {}", reader.origin(place), limits::record_too_long());
        expansion.spend(bytes as u64).with_context(damaged)?;
        for (column, value) in &mut fields {
            if let Some(names) = classes.get(column) {
                name_classes(value, names).with_context(|| reader.origin(place.clone()).to_string())?;
            }
        }
        reader.emit(place, fields)?;
    }
    Ok(())
}

/// The library panics on some damaged files. That is no fault of the program, so it is not printed as one.
fn catch_panic<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    thread_local!(static IS_CATCHING: Cell<bool> = const { Cell::new(false) });
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CATCHING.get() {
                print(panic);
            }
        }));
    });
    IS_CATCHING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(call));
    IS_CATCHING.set(false);
    result.unwrap_or_else(|_| Err(anyhow!("the file is damaged")))
}

fn check_size(file: &impl FileReader, packed_bytes: u64) -> Result<()> {
    let columns = file.metadata().file_metadata().schema_descr().columns();
    ensure!(!columns.is_empty() && columns.len() <= limits::COLUMNS, "it must have 1 to {} columns", limits::COLUMNS);
    let is_shallow = columns.iter().all(|column| column.path().parts().len() <= limits::LEVELS);
    ensure!(is_shallow, "its columns nest over {} deep, which is the limit", limits::LEVELS);
    let mut expansion = Expansion::of(packed_bytes);
    for column in file.metadata().row_groups().iter().flat_map(|group| group.columns()) {
        ensure!(column.compression() != Compression::LZO, "save it again with snappy or zstd compression, not LZO");
        // A run of equal values takes a few bytes in the file, however long it is, and one row may hold them all.
        let decoded_size = column.num_values().saturating_mul(size_of::<Field>() as i64);
        let is_list = column.column_descr().max_rep_level() > 0;
        let size = column.uncompressed_size().max(if is_list { decoded_size } else { column.num_values() });
        expansion.spend(size.unsigned_abs())?;
    }
    Ok(())
}

/// The names of each column of classes, or of lists of classes.
fn class_names(metadata: &FileMetaData) -> HashMap<String, Vec<String>> {
    let entry = metadata.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "huggingface");
    let info: Value = entry.and_then(|entry| serde_json::from_str(entry.value.as_ref()?).ok()).unwrap_or_default();
    let names = |feature: &Value| {
        let names = ["/names", "/feature/names", "/0/names"].iter().find_map(|place| feature.pointer(place))?;
        serde_json::from_value(names.clone()).ok()
    };
    let features = info["info"]["features"].as_object().into_iter().flatten();
    features.filter_map(|(column, feature)| Some((column.clone(), names(feature)?))).collect()
}

fn name_classes(value: &mut Value, names: &[String]) -> Result<()> {
    match value {
        Value::Array(values) => return values.iter_mut().try_for_each(|value| name_classes(value, names)),
        // The Hub's mark of a row without a label.
        Value::Number(id) if id.as_i64() == Some(-1) => *value = Value::Null,
        Value::Number(id) => {
            let name = id.as_u64().and_then(|id| names.get(id as usize));
            *value = name.with_context(|| format!("class {id} is not among the {} named", names.len()))?.clone().into();
        }
        _ => {}
    }
    Ok(())
}

fn fields(row: Row, bytes: &mut usize) -> Result<Fields> {
    row.into_columns().into_iter().map(|(name, field)| Ok((name, value(field, bytes)?))).collect()
}

/// The field as JSON. Adds its size to `bytes`.
fn value(field: Field, bytes: &mut usize) -> Result<Value> {
    *bytes += 1;
    Ok(match field {
        Field::Null => Value::Null,
        Field::Str(text) => {
            *bytes += text.len();
            text.into()
        }
        // Older writers do not mark text as such. Other bytes, such as a picture, are of no use here.
        Field::Bytes(raw) => raw.as_utf8().map_or(Ok(Value::Null), |text| value(Field::Str(text.into()), bytes))?,
        Field::Group(row) => fields(row, bytes)?.into(),
        Field::ListInternal(list) => {
            list.elements().iter().map(|element| value(element.clone(), bytes)).collect::<Result<_>>()?
        }
        Field::Float(number) => number.into(),
        Field::Double(number) => number.into(),
        other => {
            let text = catch_panic(|| Ok(other.to_string()))?;
            text.parse::<i64>().map_or(text.into(), Value::from)
        }
    })
}
