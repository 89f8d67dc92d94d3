//! The fixtures are made by `tests/reference/torch_files.py`.

use std::path::PathBuf;

use proptest::prelude::*;
use proptest::sample::Index as Place;

use super::*;

const FIXTURES: [&str; 4] = ["zip.bin", "legacy.bin", "protocol4.bin", "weights.safetensors"];
const WEIGHT: [f32; 6] = [-1.0, -0.5, 0.0, 0.5, 1.0, 1.5];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/torch").join(name)
}

fn from_bytes(bytes: &[u8]) -> Result<TensorFile> {
    TensorFile::new("weights.bin".into(), std::sync::Arc::new(bytes.to_vec()))
}

#[test]
fn every_format_gives_the_same_values() {
    for name in FIXTURES {
        let file = TensorFile::open(&fixture(name)).unwrap();
        assert_eq!(file.names().count(), 15, "{name}");
        for tensor in ["weight", "tied", "parameter", "f16", "bf16", "f64"] {
            assert_eq!(file.shape(tensor).unwrap(), [2, 3]);
            assert_eq!(*file.read_f32(tensor).unwrap(), WEIGHT, "{tensor} in {name}");
        }
        assert_eq!(file.shape("transposed").unwrap(), [3, 2]);
        assert_eq!(*file.read_f32("transposed").unwrap(), [-1.0, 0.5, -0.5, 1.0, 0.0, 1.5]);
        assert_eq!(*file.read_f32("row").unwrap(), WEIGHT[3..]);
        assert_eq!(*file.read_f32("column").unwrap(), [-0.5, 1.0]);
        assert_eq!(*file.read_f32("scalar").unwrap(), [1.5]);
        assert!(file.read_f32("empty").unwrap().is_empty());
        assert_eq!(file.read_u32("position_ids").unwrap(), [0, 1, 2, 0, 1, 2]);
        assert!(file.read_u32("negative").unwrap_err().to_string().contains("negative or too large"));
        assert!(file.read_f32("position_ids").unwrap_err().to_string().contains("holds i64"));
        assert!(file.read_f32("mask").is_err() && file.read_f32("complex").is_err());
        assert!(file.read_f32("bias").unwrap_err().to_string().contains("has no tensor bias"));
    }
}

#[test]
fn aligned_f32_is_borrowed() {
    for name in ["zip.bin", "weights.safetensors"] {
        assert!(matches!(TensorFile::open(&fixture(name)).unwrap().read_f32("row").unwrap(), Cow::Borrowed(_)));
    }
}

#[test]
fn static_bytes_need_no_alignment() {
    let bytes = [&[0][..], &std::fs::read(fixture("weights.safetensors")).unwrap()].concat().leak();
    let file = TensorFile::from_static(&bytes[1..]).unwrap();
    assert_eq!(*file.read_f32("weight").unwrap(), WEIGHT);
    assert_eq!(file.metadata().unwrap()["format"], "pt");
}

#[test]
fn other_files_get_a_clear_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.safetensors");
    for (content, expected) in [
        (&b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"[..], "git lfs pull"),
        (b"", "its 0 bytes"),
        (b"<!DOCTYPE html>", "neither safetensors nor a PyTorch file"),
        (b"\x80\x02}.", "PyTorch did not write"),
        (b"\x80\x02X\xff\xff\xff\xff", "ends within its index"),
    ] {
        std::fs::write(&path, content).unwrap();
        let message = format!("{:#}", TensorFile::open(&path).err().unwrap());
        assert!(message.contains("model.safetensors") && message.contains(expected), "{message}");
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for name in FIXTURES {
        let bytes = std::fs::read(fixture(name)).unwrap();
        for length in (0..bytes.len()).rev().step_by(7) {
            assert!(from_bytes(&bytes[..length]).is_err(), "{name} cut to {length}");
        }
    }
}

proptest! {
    #![proptest_config(crate::data::fixtures::seeded(2000))]

    #[test]
    fn a_damaged_file_is_refused_or_reads_as_its_shapes_say(
        name in prop::sample::select(&FIXTURES[..]),
        changes in prop::collection::vec(any::<(Place, u8)>(), 1..4),
    ) {
        let mut bytes = std::fs::read(fixture(name)).unwrap();
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        match from_bytes(&bytes) {
            Err(error) => prop_assert!(error.to_string().contains("weights.bin is damaged")),
            Ok(file) => for name in file.names() {
                let read = file.read_f32(name).map(|it| it.len()).or_else(|_| file.read_u32(name).map(|it| it.len()));
                if let Ok(count) = read {
                    prop_assert_eq!(count, file.shape(name).unwrap().iter().product::<usize>());
                }
            },
        }
    }
}
