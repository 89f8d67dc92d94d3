//! The cached documents, cut into training sequences.

use super::TokenCache;

/// The index never has more entries than this, however many documents there are.
const INDEX_ENTRIES: usize = 1 << 16;

/// Each document as consecutive pieces of `max_tokens`, and a last one that may be shorter.
pub struct Chunks {
    cache: TokenCache,
    max_tokens: usize,
    /// The number of chunks before every `stride`th document.
    index: Vec<usize>,
    stride: usize,
    len: usize,
}

impl TokenCache {
    pub fn into_chunks(self, max_tokens: usize) -> Chunks {
        assert!(max_tokens > 0, "a chunk holds at least one token");
        let stride = self.documents().div_ceil(INDEX_ENTRIES);
        let (mut index, mut len) = (Vec::new(), 0);
        for document in 0..self.documents() {
            index.extend((document % stride == 0).then_some(len));
            len += self.document(document).len().div_ceil(max_tokens);
        }
        Chunks { cache: self, max_tokens, index, stride, len }
    }
}

impl Chunks {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn mean_tokens(&self) -> f64 {
        self.cache.tokens() as f64 / self.len as f64
    }

    /// The ids of a chunk, without the start and end tokens.
    pub fn get(&self, index: usize) -> Vec<u32> {
        assert!(index < self.len, "chunk {index} of {}", self.len);
        let entry = self.index.partition_point(|&before| before <= index) - 1;
        let (mut document, mut to_skip) = (entry * self.stride, index - self.index[entry]);
        loop {
            let places = self.cache.document(document);
            let chunks = places.len().div_ceil(self.max_tokens);
            if to_skip < chunks {
                let start = places.start + to_skip * self.max_tokens;
                return self.cache.ids(start..start + self.max_tokens.min(places.end - start));
            }
            (document, to_skip) = (document + 1, to_skip - chunks);
        }
    }
}
