//! Values that a run keeps, as packed lines of JSON.

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn write<T: Serialize>(path: &Path, values: &[T]) -> Result<()> {
    let mut packer = zstd::Encoder::new(File::create(path)?, 1)?;
    packer.include_checksum(true)?;
    let mut lines = BufWriter::with_capacity(1 << 16, packer);
    for value in values {
        serde_json::to_writer(&mut lines, value)?;
        lines.write_all(b"\n")?;
    }
    Ok(lines.into_inner().map_err(std::io::IntoInnerError::into_error)?.finish()?.sync_all()?)
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let read = || -> Result<_> {
        let lines = BufReader::with_capacity(1 << 16, zstd::Decoder::new(File::open(path)?)?);
        Ok(serde_json::Deserializer::from_reader(lines).into_iter().collect::<Result<_, _>>()?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The values at `path`; the first time, those that `make` gives.
pub fn kept<T: Serialize + DeserializeOwned>(path: &Path, make: impl FnOnce() -> Result<Vec<T>>) -> Result<Vec<T>> {
    if path.exists() {
        return read(path);
    }
    let values = make()?;
    path.parent().map(std::fs::create_dir_all).transpose()?;
    super::atomic::replace(path, |partial| write(partial, &values)).map(|()| values)
}
