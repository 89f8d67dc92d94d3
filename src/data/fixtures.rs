//! Files in every format, made for tests.

use std::io::{Cursor, Write};
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

pub fn folder(files: &[(&str, impl AsRef<[u8]>)]) -> tempfile::TempDir {
    let folder = tempfile::Builder::new().prefix("δεδομένα με κενά ").tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

/// The same cases on every run. `PROPTEST_CASES` asks for more.
pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |asked| asked.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

pub fn zip(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, content) in files {
        archive.start_file(name.as_ref(), stored).unwrap();
        archive.write_all(content.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A workbook of named sheets. A sheet's rows are lines, with `|` between cells. A name that starts with `_`
/// is hidden.
pub fn xlsx(sheets: &[(&str, &str)]) -> Vec<u8> {
    const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let relation =
        |id, kind, target: &str| format!(r#"<Relationship Id="r{id}" Type="{RELATION}/{kind}" Target="{target}"/>"#);
    let (mut parts, mut names, mut relations) = (Vec::new(), String::new(), String::new());
    for ((name, rows), id) in sheets.iter().zip(1..) {
        let state = if name.starts_with('_') { "hidden" } else { "visible" };
        names += &format!(r#"<sheet name="{name}" state="{state}" sheetId="{id}" r:id="r{id}"/>"#);
        relations += &relation(id, "worksheet", &format!("worksheets/{id}.xml"));
        let mut sheet = String::new();
        for (row, number) in rows.lines().zip(1..) {
            let cell = |(text, column): (&str, char)| match text.parse::<f64>() {
                Ok(_) => format!(r#"<c r="{column}{number}"><v>{text}</v></c>"#),
                Err(_) if text == "#N/A" => format!(r#"<c r="{column}{number}" t="e"><v>{text}</v></c>"#),
                Err(_) => format!(r#"<c r="{column}{number}" t="inlineStr"><is><t>{text}</t></is></c>"#),
            };
            sheet += &format!(r#"<row r="{number}">{}</row>"#, row.split('|').zip('A'..).map(cell).collect::<String>());
        }
        parts.push((
            format!("xl/worksheets/{id}.xml"),
            format!("<worksheet><sheetData>{sheet}</sheetData></worksheet>"),
        ));
    }
    let root = relation(0, "officeDocument", "xl/workbook.xml");
    parts.extend([
        ("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{relations}</Relationships>")),
        ("xl/workbook.xml".into(), format!(r#"<workbook xmlns:r="{RELATION}"><sheets>{names}</sheets></workbook>"#)),
    ]);
    zip(&parts)
}

/// A file as on the Hub: texts, and classes as numbers whose names are in the metadata.
pub fn parquet(rows: &[(&str, i64)], names: &[&str]) -> Vec<u8> {
    packed_parquet(rows, names, Compression::UNCOMPRESSED)
}

pub fn packed_parquet(rows: &[(&str, i64)], names: &[&str], compression: Compression) -> Vec<u8> {
    let schema = parse_message_type("message m { required binary text (UTF8); required int64 label; }").unwrap();
    let info = json!({"info": {"features": {"label": {"names": names, "_type": "ClassLabel"}}}}).to_string();
    let properties =
        WriterProperties::builder().set_key_value_metadata(Some(vec![KeyValue::new("huggingface".into(), info)]));
    let properties = Arc::new(properties.set_compression(compression).build());
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), properties).unwrap();
    let (texts, labels): (Vec<ByteArray>, Vec<i64>) = rows.iter().map(|&(text, label)| (text.into(), label)).unzip();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<ByteArrayType>().write_batch(&texts, None, None).unwrap();
    column.close().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int64Type>().write_batch(&labels, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}
