//! How many documents have each term. A document's copies are not more documents, even if edited a little or cut short.

use foldhash::HashMap;
use rayon::prelude::*;

use super::Sparse;

/// The fewest documents that must have a word or an n-gram for a model to hold it.
pub const MIN_DOCUMENTS: u32 = 2;
/// Two documents are copies if one has this share of the other's terms.
const OVERLAP: f32 = 0.9;

pub struct DocumentFrequencies {
    /// One for each term.
    pub counts: Vec<u32>,
    /// How many different documents there are.
    pub total: usize,
    /// Whether a label's name has the term. A model lists the names anyway.
    is_named: Vec<bool>,
}

impl DocumentFrequencies {
    /// The columns of `rows` are terms. Its last `names` rows are the labels' names, and the others are documents.
    pub fn new(rows: &Sparse, names: usize) -> Self {
        let documents = rows.rows().saturating_sub(names);
        let mut originals = originals(rows, documents);
        originals.extend(documents..rows.rows());
        let mut order = Vec::from_iter(0..rows.rows());
        order.sort_by_key(|&row| originals[row]);
        let (mut counts, mut last) = (vec![0; rows.columns()], vec![None; rows.columns()]);
        for row in order {
            for &term in rows.row(row).0 {
                counts[term as usize] += u32::from(last[term as usize].replace(originals[row]) != Some(originals[row]));
            }
        }
        let total = (0..rows.rows()).filter(|&row| originals[row] == row).count();
        Self { counts, total, is_named: last.into_iter().map(|row| row >= Some(documents)).collect() }
    }

    /// Whether at least `least` documents have the term, or a label's name does.
    pub fn is_shared(&self, term: usize, least: u32) -> bool {
        self.counts[term] >= least || self.is_named[term]
    }
}

/// For each of the first rows, the earliest of its copies.
fn originals(rows: &Sparse, documents: usize) -> Vec<usize> {
    let (mut firsts, mut counts) = (vec![0; rows.columns()], vec![0u32; rows.columns()]);
    for row in (0..documents).rev() {
        for &term in rows.row(row).0 {
            (firsts[term as usize], counts[term as usize]) = (row, counts[term as usize] + 1);
        }
    }
    // Only one earlier document is compared: the one that was first to use most of this one's rare terms.

    let copied = |row: usize| {
        let (own, mut votes) = (rows.row(row).0, HashMap::<usize, f32>::default());
        for term in own.iter().map(|&term| term as usize).filter(|&term| firsts[term] < row) {
            *votes.entry(firsts[term]).or_default() += (counts[term] as f32).powi(-2);
        }
        let (earlier, _) = votes.into_iter().max_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)))?;
        let other = rows.row(earlier).0;
        let shared = own.iter().filter(|term| other.binary_search(term).is_ok()).count();
        (shared as f32 >= OVERLAP * own.len().min(other.len()) as f32).then_some(earlier)
    };
    let mut originals: Vec<_> = (0..documents).into_par_iter().map(|row| copied(row).unwrap_or(row)).collect();
    (0..documents).for_each(|row| originals[row] = originals[originals[row]]);
    originals
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_edits_and_excerpts_are_one_document_and_a_name_s_terms_are_no_secret() {
        let mut rows = Sparse::new(50);
        // An excerpt, another document, the whole, its copy, its edit, and a name.
        for terms in [5..10, 19..40, 0..20, 0..20, 1..21, 49..50] {
            rows.push(terms.map(|term| (term, 1.0)));
        }
        let found = DocumentFrequencies::new(&rows, 1);
        assert_eq!(found.total, 3);
        assert_eq!(Vec::from_iter((0..50).filter(|&term| found.is_shared(term, 2))), [19, 20, 49]);
    }
}
