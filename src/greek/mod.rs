//! What is particular to written Greek: letters and their look-alikes, words and sentences.

pub mod articles;
pub mod hyphens;
pub mod letters;
pub mod segment;
pub mod words;
