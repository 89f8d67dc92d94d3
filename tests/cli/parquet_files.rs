//! Parquet files that are damaged, or far larger than they look.

use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{BoolType, ByteArrayType};
use parquet::file::properties::WriterProperties;
use parquet::file::reader::SerializedFileReader;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::lab::Lab;

/// One row, with a text and a list of `flags` values.
fn file(compression: Compression, flags: usize) -> Vec<u8> {
    let schema = parse_message_type("message m { required binary text (UTF8); repeated boolean flags; }").unwrap();
    let properties = WriterProperties::builder().set_compression(compression).build();
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties)).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<ByteArrayType>().write_batch(&["ο νέος νόμος".into()], None, None).unwrap();
    column.close().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let continues = Vec::from_iter((0..flags).map(|index| i16::from(index > 0)));
    column.typed::<BoolType>().write_batch(&vec![true; flags], Some(&vec![1; flags]), Some(&continues)).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn damage_that_makes_the_library_panic_is_an_ordinary_error() {
    let (lab, whole) = (Lab::new(), file(Compression::UNCOMPRESSED, 2));
    let makes_it_panic = |(at, byte): (usize, u8)| {
        lab.write("a.parquet", [&whole[..at], &[byte], &whole[at + 1..]].concat());
        let file = std::fs::File::open(lab.path("a.parquet")).unwrap();
        let read = || SerializedFileReader::new(file).map(|rows| rows.into_iter().take(2).count());
        std::panic::catch_unwind(read).is_err()
            && lab.run("data stats a.parquet", 1).1 == "error: cannot read a.parquet as Parquet: the file is damaged\n"
    };
    assert!((0..=255).flat_map(|byte| (0..whole.len()).map(move |at| (at, byte))).any(makes_it_panic));
}

#[test]
fn a_list_that_would_fill_the_memory_is_refused_unread() {
    let lab = Lab::new();
    lab.write("a.parquet", file(Compression::ZSTD(Default::default()), 5_000_000));
    lab.refuses("data stats a.parquet", 1, "expands to over 200 times its size");
}
