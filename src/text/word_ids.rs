//! A corpus as numbered words, in a temporary file, so that memory holds only the vocabulary.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use foldhash::fast::RandomState;
use hashbrown::HashMap;

use super::{Progress, stream};
use crate::data::corpus::{Block, Corpus};
use crate::data::limits;
use crate::greek::words::each_word;

/// The words of [`each_word`]. Those that are common enough are numbered from the commonest down.
pub struct WordIds {
    pub words: Vec<String>,
    pub counts: Vec<u64>,
    /// Every word of the corpus, rare or not.
    pub total: u64,
    /// Runs of letters that were left out for being past [`limits::WORD_BYTES`].
    pub overlong: u64,
    /// The corpus, with each word as the number that it got when first seen, and 0 after each document.
    file: File,
    length: usize,
    final_ids: Vec<u32>,
}

impl WordIds {
    pub const END_OF_DOCUMENT: u32 = u32::MAX;
    const RARE: u32 = u32::MAX - 1;
    const STRETCH: usize = 4096;

    /// Reads the corpus once. The file takes four bytes a word in `folder`, and has no name.
    pub fn new(corpus: &Corpus, min_count: u64, folder: &Path, progress: Progress) -> Result<Self> {
        let unwritable = || format!("cannot write a temporary file in {}", folder.display());
        let mut file = tempfile::tempfile_in(folder).with_context(unwritable)?;
        let mut seen = HashMap::<Vec<u8>, (u32, u64), RandomState>::default();
        let (mut length, mut overlong) = (0, 0);
        let number = |(letters, lengths): (Vec<u8>, Vec<usize>)| {
            let (mut ids, mut rest) = (Vec::with_capacity(lengths.len()), &letters[..]);
            for word in lengths.into_iter().map_while(|length| rest.split_off(..length)) {
                if word.is_empty() {
                    ids.push(0);
                } else if word.len() > limits::WORD_BYTES {
                    overlong += 1;
                } else {
                    let next = seen.len() as u32 + 1;
                    let (id, count) = seen.entry_ref(word).or_insert((next, 0));
                    *count += 1;
                    ids.push(*id);
                }
            }
            let most = limits::VECTOR_WORDS;
            ensure!(seen.len() <= most, "the corpus has over {most} different words, which is the limit; use a part");
            length += ids.len();
            file.write_all(bytemuck::cast_slice(&ids)).with_context(unwritable)
        };
        stream::process(corpus, progress, || (), |(), block| Ok(folded(block)), number)?;

        let total = seen.values().map(|(_, count)| count).sum();
        let mut final_ids = vec![Self::RARE; seen.len() + 1];
        final_ids[0] = Self::END_OF_DOCUMENT;
        let mut kept = Vec::from_iter(seen.into_iter().filter(|(_, (_, count))| *count >= min_count));
        kept.sort_unstable_by_key(|&(_, (id, count))| (Reverse(count), id));
        let (mut words, mut counts) = (Vec::new(), Vec::new());
        for (word, (id, count)) in kept {
            final_ids[id as usize] = words.len() as u32;
            words.push(String::from_utf8(word)?);
            counts.push(count);
        }
        Ok(Self { words, counts, total, overlong, file, length, final_ids })
    }

    /// The corpus is read in this many stretches, of a few thousand words each.
    pub fn stretches(&self) -> usize {
        self.length.div_ceil(Self::STRETCH)
    }

    /// The ids of a stretch without its rare words, and with [`Self::END_OF_DOCUMENT`] after each document.
    pub fn stretch(&mut self, index: usize) -> Result<Vec<u32>> {
        // They are equally long, so that a small corpus has no stretch of a word or two.
        let [start, end] = [index, index + 1].map(|index| index * self.length / self.stretches());
        let mut ids = vec![0u32; end - start];
        self.file.seek(SeekFrom::Start(start as u64 * 4))?;
        self.file.read_exact(bytemuck::cast_slice_mut(&mut ids)).context("cannot read a temporary file")?;
        ids.iter_mut().for_each(|id| *id = self.final_ids[*id as usize]);
        ids.retain(|&id| id != Self::RARE);
        Ok(ids)
    }
}

/// The words of a block end to end, and the length of each. An empty one ends a document.
fn folded(block: &Block) -> (Vec<u8>, Vec<usize>) {
    let (mut letters, mut lengths) = (Vec::new(), Vec::new());
    for part in block.parts() {
        each_word(part.text, |word| {
            letters.extend_from_slice(word.as_bytes());
            lengths.push(word.len());
        });
        lengths.extend(part.ends_document.then_some(0));
    }
    (letters, lengths)
}
