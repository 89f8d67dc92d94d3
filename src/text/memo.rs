//! The ids of recently seen words, in bounded memory.

use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// As many as a table of 2^17 slots holds. A full memo starts again, so it follows a corpus whose subject changes.
const CAPACITY: usize = (1 << 17) / 8 * 7;
const LONGEST_WORD: usize = 128;

#[derive(Default)]
pub struct Memo {
    entries: HashTable<Entry>,
    /// Each word followed by its ids, so that one cache line usually holds both.
    store: Vec<u8>,
    hasher: RandomState,
}

struct Entry {
    start: u32,
    word_bytes: u16,
    id_bytes: u16,
}

impl Entry {
    fn word_and_ids<'a>(&self, store: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        let (word, rest) = store[self.start as usize..].split_at(self.word_bytes.into());
        (word, &rest[..self.id_bytes.into()])
    }
}

impl Memo {
    /// Appends the ids of `word` to `ids`, through `encode` unless they are remembered.
    #[inline]
    pub fn append(
        &mut self,
        word: &str,
        ids: &mut Vec<u32>,
        encode: impl FnOnce(&mut Vec<u32>) -> Result<()>,
    ) -> Result<()> {
        let word = word.as_bytes();
        let hash = self.hasher.hash_one(word);
        if let Some(entry) = self.entries.find(hash, |entry| entry.word_and_ids(&self.store).0 == word) {
            for &id in entry.word_and_ids(&self.store).1.as_chunks().0 {
                ids.push(u32::from_ne_bytes(id));
            }
            return Ok(());
        }
        let before = ids.len();
        encode(ids)?;
        self.remember(hash, word, bytemuck::cast_slice(&ids[before..]));
        Ok(())
    }

    fn remember(&mut self, hash: u64, word: &[u8], ids: &[u8]) {
        if word.len() > LONGEST_WORD || ids.len() > size_of::<u32>() * LONGEST_WORD {
            return;
        }
        if self.entries.len() == CAPACITY {
            self.entries.clear();
            self.store.clear();
        }
        let entry = Entry { start: self.store.len() as u32, word_bytes: word.len() as u16, id_bytes: ids.len() as u16 };
        self.store.extend_from_slice(word);
        self.store.extend_from_slice(ids);
        self.entries.insert_unique(hash, entry, |entry| self.hasher.hash_one(entry.word_and_ids(&self.store).0));
    }
}
