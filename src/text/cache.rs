//! A corpus as ids in a memory-mapped file: a header, the ids, and then where each document ends. All little-endian.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::ops::Range;
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::Xxh3;

use super::encoder::TextEncoder;
use super::{Progress, Tokenizer, stream};
use crate::data::corpus::{Block, Corpus};

/// The digits are the version. Raise it when the layout changes, or the way a corpus is read.
const MAGIC: [u8; 8] = *b"nomotk01";
const HEADER_BYTES: usize = size_of::<Header>();

/// The tokens of a corpus, document by document.
#[derive(Debug)]
pub struct TokenCache {
    map: Mmap,
    header: Header,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    /// A hash of the sizes and times of the files.
    stamp: u64,
    /// 2 where the vocabulary allows, otherwise 4.
    id_bytes: u64,
    tokens: u64,
    documents: u64,
    fingerprint: u64,
}

impl Header {
    /// The header of a complete file of this version.
    fn of(file: &[u8]) -> Option<Self> {
        let (header, body) = file.split_at_checked(HEADER_BYTES)?;
        let header: Self = bytemuck::pod_read_unaligned(header);
        let size = header.tokens.checked_mul(header.id_bytes)?.checked_add(header.documents.checked_mul(8)?)?;
        (header.magic == MAGIC && matches!(header.id_bytes, 2 | 4) && size == body.len() as u64).then_some(header)
    }
}

impl TokenCache {
    /// Opens the cache of this corpus and tokenizer, and first writes it if it is missing or out of date.
    pub fn build(corpus: &Corpus, tokenizer: &Tokenizer, cache_folder: &Path, progress: Progress) -> Result<Self> {
        // The name leaves out sizes and times, so that an edited corpus replaces its old cache.
        let (mut name, mut stamp) = (Xxh3::with_seed(tokenizer.fingerprint()), Xxh3::new());
        name.update(corpus.encoding().to_string().as_bytes());
        for file in corpus.files() {
            // A pipe has no canonical path.
            let path = file.path.canonicalize().unwrap_or_else(|_| file.path.clone());
            name.update(&[b"\0", path.as_os_str().as_encoded_bytes()].concat());
            stamp.update(&file.bytes.to_le_bytes());
            stamp.update(&file.modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos().to_le_bytes());
        }
        let (path, stamp) = (cache_folder.join(format!("{:016x}.tokens", name.digest())), stamp.digest());
        let existing = File::open(&path).ok().and_then(|file| Self::map(&file).ok());
        if let Some(cache) = existing.filter(|cache| cache.header.stamp == stamp) {
            return Ok(cache);
        }
        let unwritable = || format!("cannot write the token cache in {}", cache_folder.display());
        let mut writer = Writer::new(cache_folder, tokenizer, stamp).with_context(unwritable)?;
        let id_bytes = writer.header.id_bytes as usize;
        let encode = |encoder: &mut TextEncoder, block: &Block| EncodedBlock::new(encoder, block, id_bytes);
        let append = |block| writer.append(&block).with_context(unwritable);
        stream::process(corpus, progress, || TextEncoder::new(tokenizer), encode, append)?;
        if writer.header.tokens == 0 {
            return Err(corpus.no_text());
        }
        Self::map(&writer.finish(&path).with_context(unwritable)?)
    }

    fn map(file: &File) -> Result<Self> {
        // SAFETY: a cache file is never changed once it has its name. A newer one is renamed over it.
        let map = unsafe { Mmap::map(file) }.context("cannot map the token cache")?;
        Ok(Self { header: Header::of(&map).context("the token cache is damaged")?, map })
    }

    pub fn tokens(&self) -> u64 {
        self.header.tokens
    }

    /// How many documents have any token.
    pub fn documents(&self) -> usize {
        self.header.documents as usize
    }

    /// A hash of the ids and the documents' bounds, whatever files they came from.
    pub fn fingerprint(&self) -> u64 {
        self.header.fingerprint
    }

    /// The places of a document's tokens.
    pub(super) fn document(&self, index: usize) -> Range<usize> {
        let ends = self.map[self.map.len() - 8 * self.documents()..].as_chunks().0;
        let end_of = |index: usize| u64::from_le_bytes(ends[index]) as usize;
        index.checked_sub(1).map_or(0, end_of)..end_of(index)
    }

    pub(super) fn ids(&self, places: Range<usize>) -> Vec<u32> {
        let body = &self.map[HEADER_BYTES..];
        match self.header.id_bytes {
            2 => body.as_chunks().0[places].iter().map(|&id| u16::from_le_bytes(id).into()).collect(),
            _ => body.as_chunks().0[places].iter().map(|&id| u32::from_le_bytes(id)).collect(),
        }
    }
}

struct EncodedBlock {
    ids: Vec<u8>,
    /// In tokens from the start of the block.
    document_ends: Vec<u64>,
}

impl EncodedBlock {
    fn new(encoder: &mut TextEncoder, block: &Block, id_bytes: usize) -> Result<Self> {
        let (mut ids, mut document_ends) = (Vec::new(), Vec::new());
        for part in block.parts() {
            encoder.encode(part.text, &mut ids)?;
            document_ends.extend(part.ends_document.then_some(ids.len() as u64));
        }
        let ids = match id_bytes {
            2 => ids.iter().flat_map(|&id| (id as u16).to_le_bytes()).collect(),
            _ => ids.iter().flat_map(|id| id.to_le_bytes()).collect(),
        };
        Ok(Self { ids, document_ends })
    }
}

struct Writer {
    header: Header,
    draft: NamedTempFile,
    /// The documents' ends wait on disk too, since there may be tens of millions.
    ends: BufWriter<File>,
    last_end: u64,
    ids_hash: Xxh3,
    ends_hash: Xxh3,
}

impl Writer {
    fn new(folder: &Path, tokenizer: &Tokenizer, stamp: u64) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let id_bytes = if tokenizer.vocab_size() <= 1 << 16 { 2 } else { 4 };
        let header = Header { magic: MAGIC, stamp, id_bytes, ..Header::default() };
        // It vanishes unless it is given its name. Unlike a plain temporary file, it has the usual permissions.
        let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        let ends = BufWriter::new(tempfile::tempfile_in(folder)?);
        draft.write_all(&[0; HEADER_BYTES])?;
        Ok(Self { header, draft, ends, last_end: 0, ids_hash: Xxh3::new(), ends_hash: Xxh3::new() })
    }

    fn append(&mut self, block: &EncodedBlock) -> io::Result<()> {
        for end in block.document_ends.iter().map(|end| self.header.tokens + end) {
            if end > self.last_end {
                self.ends.write_all(&end.to_le_bytes())?;
                self.ends_hash.update(&end.to_le_bytes());
                self.header.documents += 1;
                self.last_end = end;
            }
        }
        self.header.tokens += block.ids.len() as u64 / self.header.id_bytes;
        self.ids_hash.update(&block.ids);
        self.draft.write_all(&block.ids)
    }

    fn finish(mut self, path: &Path) -> io::Result<File> {
        let mut ends = self.ends.into_inner()?;
        ends.rewind()?;
        io::copy(&mut ends, self.draft.as_file_mut())?;
        self.ids_hash.update(&self.ends_hash.digest().to_le_bytes());
        self.header.fingerprint = self.ids_hash.digest();
        self.draft.rewind()?;
        self.draft.write_all(bytemuck::bytes_of(&self.header))?;
        self.draft.as_file().sync_data()?;
        Ok(self.draft.persist(path)?)
    }
}
