//! Files compressed with gzip, Zstandard or xz, known by their extension.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use liblzma::read::XzDecoder;
use liblzma::stream::{CONCATENATED, Stream};

use crate::data::limits::Expansion;

/// `xz -9` needs 65 MB.
const XZ_MEMORY: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub(super) enum Packing {
    Gzip,
    Zstandard,
    Xz,
}

impl Packing {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "gz" | "tgz" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstandard),
            "xz" => Some(Self::Xz),
            _ => None,
        }
    }

    pub fn unpack(self, file: File) -> io::Result<Box<dyn Read + Send>> {
        // The copy shares its position with the original.
        let packed = file.try_clone()?;
        let bytes: Box<dyn Read + Send> = match self {
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(file)),
            Self::Zstandard => Box::new(zstd::Decoder::new(file)?),
            Self::Xz => Box::new(XzDecoder::new_stream(file, Stream::new_stream_decoder(XZ_MEMORY, CONCATENATED)?)),
        };
        Ok(Box::new(Unpacked { bytes, packed, unpacked_bytes: 0 }))
    }
}

struct Unpacked {
    bytes: Box<dyn Read + Send>,
    packed: File,
    unpacked_bytes: u64,
}

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => io::Error::other(format!("it is damaged, cut short or not packed as its name says ({error})")),
        })?;
        self.unpacked_bytes += count as u64;
        // Measured against what has been read so far, so that a large file is refused as soon as a small one.
        if Expansion::of(0).spend(self.unpacked_bytes).is_err() {
            Expansion::of(self.packed.stream_position()?).spend(self.unpacked_bytes)?;
        }
        Ok(count)
    }
}
