//! Classifiers over a bag of word n-grams.

pub mod sparse;
pub mod trees;
