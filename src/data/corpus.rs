//! Files of prose and of records as one stream of documents, read in bounded blocks.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, mem, str};

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashSet;
use rayon::prelude::*;

use super::records::TableSign;
use super::source::{self, InputFormat};
use super::topics::{self, Columns};
use super::{documents, records};
use crate::greek::letters;
use crate::settings::Encoding;

const BLOCK_BYTES: usize = 1 << 17;
/// How far a block may grow in search of a clean place to end.
const LONGEST_PART: usize = 1 << 20;
const KINDS: &str = "a corpus is made of .txt, .md, .pdf, .docx, .html, .jsonl and .parquet files";

/// The files to learn from. A file is a document, and so is a record.
#[derive(Clone)]
pub struct Corpus {
    files: Vec<CorpusFile>,
    /// The files of other kinds that were found in the folders.
    skipped: Vec<PathBuf>,
    /// Why each document of the folders that cannot be read is left out.
    refusals: Vec<String>,
    encoding: Encoding,
}

/// A file as it was when the corpus was opened.
#[derive(Clone, Debug)]
pub struct CorpusFile {
    pub path: PathBuf,
    pub bytes: u64,
    pub modified: SystemTime,
    format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Text,
    Markdown,
    /// PDF, Word or HTML.
    Document,
    Records,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        let declared = source::declared_format(path);
        match source::extension(path).as_str() {
            "jsonl" | "ndjson" | "parquet" => Some(Self::Records),
            _ if declared.is_some() && records::format(path).is_some() => Some(Self::Records),
            _ if declared.is_some() => (declared == Some(InputFormat::Text)).then_some(Self::Text),
            "txt" if !topics::lists_labels(path) => Some(Self::Text),
            "md" | "markdown" => Some(Self::Markdown),
            "pdf" | "docx" | "html" | "htm" | "xhtml" => Some(Self::Document),
            _ => None,
        }
    }
}

/// Whether the file is named as PDF, Word or HTML.
pub(super) fn is_document(path: &Path) -> bool {
    Format::of(path) == Some(Format::Document)
}

/// A stretch of the corpus: many short documents, or a part of a long one.
#[derive(Default)]
pub struct Block {
    text: String,
    document_ends: Vec<usize>,
    /// How much of `Corpus::bytes` has been read by the end of this block.
    pub bytes_read: u64,
}

/// Text of one document that can be tokenized by itself.
pub struct Part<'a> {
    pub text: &'a str,
    pub ends_document: bool,
}

impl Block {
    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let mut start = 0;
        let ends = self.document_ends.iter().map(|&end| (end, true)).chain([(self.text.len(), false)]);
        let mut text_to = move |end| &self.text[mem::replace(&mut start, end)..end];
        ends.map(move |(end, ends_document)| Part { text: text_to(end), ends_document })
    }
}

impl Corpus {
    /// Finds the files at or below each path. Only PDF, Word and HTML files are read, to see that they can be.
    pub fn open(paths: &[PathBuf], encoding: Encoding) -> Result<Self> {
        Self::open_with(paths, encoding, true)
    }

    /// A run of format 1 goes on without the documents in its folders, as it began.
    pub fn open_with(paths: &[PathBuf], encoding: Encoding, reads_documents: bool) -> Result<Self> {
        ensure!(!paths.is_empty(), "no corpus was named; {KINDS}");
        let mut corpus = Self { files: Vec::new(), skipped: Vec::new(), refusals: Vec::new(), encoding };
        for named in paths {
            let (before, skipped_before) = (corpus.files.len(), corpus.skipped.len());
            for path in source::files(named)? {
                let name = path.display();
                let metadata = if source::is_stream(&path) && path == *named {
                    let advice = "give --format where the command has it, or save it as a file";
                    ensure!(source::declared_format(&path).is_some(), "{name} is a pipe; {advice}; {KINDS}");
                    source::seekable(&path)?.metadata()?
                } else {
                    fs::metadata(&path).with_context(|| format!("cannot read {name}"))?
                };
                let is_data = metadata.is_file() && (path == *named || !source::is_about_the_data(&path));
                if let Some(format) =
                    Format::of(&path).filter(|&format| is_data && (reads_documents || format != Format::Document))
                {
                    corpus.files.push(CorpusFile {
                        path,
                        bytes: metadata.len(),
                        modified: metadata.modified()?,
                        format,
                    });
                } else {
                    corpus.skipped.push(path);
                }
            }
            let refusals = corpus.sift_documents(before);
            ensure!(corpus.files.len() > before || refusals.is_empty(), refusals.join("\n"));
            corpus.refusals.extend(refusals);
            if corpus.files.len() == before {
                let refusal = format!("cannot use {}: {KINDS}", named.display());
                let first = corpus.skipped[skipped_before..].iter().find(|file| file.is_file());
                first.map(|file| source::open(file, encoding)).transpose().context(refusal.clone())?;
                bail!(refusal);
            }
            source::refuse_duplicates(corpus.files[before..].iter().map(|file| &file.path))?;
        }
        Ok(corpus)
    }

    /// Of the files from `first` on, leaves out each document that cannot be read, or whose text lies beside it in
    /// another format. Returns the reasons for the first kind.
    fn sift_documents(&mut self, first: usize) -> Vec<String> {
        let (mut files, stem) =
            (self.files.split_off(first), |file: &CorpusFile| source::unpacked_name(&file.path).with_extension(""));
        let mut stems = HashSet::from_iter(files.iter().filter(|file| file.format != Format::Document).map(stem));
        self.skipped.extend(
            files
                .extract_if(.., |file| file.format == Format::Document && !stems.insert(stem(file)))
                .map(|file| file.path),
        );
        let check = |file: &CorpusFile| {
            let text = (file.format == Format::Document)
                .then(|| documents::extracted_once(&file.path, file.modified, self.encoding));
            text?.err().map(|error| format!("{error:#}"))
        };
        let refusals: Vec<_> = files.par_iter().map(check).collect();
        self.files
            .extend(files.into_iter().zip(&refusals).filter_map(|(file, refusal)| refusal.is_none().then_some(file)));
        refusals.into_iter().flatten().collect()
    }

    /// What was left out.
    pub fn notes(&self) -> Vec<String> {
        let skipped =
            source::count_files(&self.skipped, "of another kind, a copy or only about the data, and not read");
        self.refusals.iter().map(|refusal| format!("left out: {refusal}")).chain(skipped).collect()
    }

    pub fn files(&self) -> &[CorpusFile] {
        &self.files
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().map(|file| file.path.clone())
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Each file as a corpus of its own.
    pub fn each_file(&self) -> impl Iterator<Item = Self> {
        self.files.iter().map(|file| Self {
            files: vec![file.clone()],
            skipped: Vec::new(),
            refusals: Vec::new(),
            encoding: self.encoding,
        })
    }

    /// The size of the files on disk.
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }

    /// The error for a corpus that turns out to be blank.
    pub fn no_text(&self) -> anyhow::Error {
        let others = if self.files.len() > 1 { " and the other files of the corpus hold" } else { " holds" };
        anyhow::anyhow!("{}{others} no text", self.files[0].path.display())
    }

    /// Reads the first block, which is enough to show a wrong encoding or layout.
    pub fn check_start(&self) -> Result<()> {
        source::until_enough(self.read(|_| Err(source::Enough.into())))
    }

    /// Hands every block to `take`, in order.
    pub fn read(&self, take: impl FnMut(Block) -> Result<()>) -> Result<()> {
        let mut blocks = Blocks { take, block: Block::default(), pending: String::new(), bytes_read: 0, file_end: 0 };
        for file in &self.files {
            blocks.file_end += file.bytes;
            match file.format {
                Format::Text | Format::Markdown => blocks.read_text(file, self.encoding)?,
                Format::Document => {
                    blocks.extend_document(&documents::extracted_once(&file.path, file.modified, self.encoding)?)?;
                    blocks.end_document()?;
                }
                Format::Records => blocks.read_records(&file.path, self.encoding)?,
            }
            blocks.bytes_read = blocks.file_end;
        }
        blocks.emit()
    }
}

/// Gathers documents into blocks.
struct Blocks<F> {
    take: F,
    block: Block,
    /// Text of the current document that is not yet in a block.
    pending: String,
    bytes_read: u64,
    file_end: u64,
}

impl<F: FnMut(Block) -> Result<()>> Blocks<F> {
    fn read_text(&mut self, file: &CorpusFile, encoding: Encoding) -> Result<()> {
        let mut reader = documents::open_prose(&file.path, &Columns::default(), encoding, TableSign::Header)?;
        let unreadable = |error| source::unreadable(&file.path, error);
        let mut bytes = Vec::with_capacity(BLOCK_BYTES.min(file.bytes as usize) + 4);
        let mut may_have_front_matter = file.format == Format::Markdown;
        loop {
            let count = reader.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut bytes).map_err(unreadable)?;
            self.bytes_read += count as u64;
            let at_end = count < BLOCK_BYTES;
            // The last character may be incomplete, or the first half of a CRLF, so it waits for the next read.
            let last_character = bytes.iter().rposition(|byte| byte & 0xC0 != 0x80).filter(|_| !at_end);
            let mut whole = last_character.unwrap_or(bytes.len());
            whole -= usize::from(!at_end && bytes[..whole].ends_with(b"\r"));
            let text = str::from_utf8(&bytes[..whole]).map_err(|_| source::not_utf8(&file.path))?;
            let text = source::with_line_feeds(text);
            let text = if mem::take(&mut may_have_front_matter) { without_front_matter(&text) } else { &text };
            self.extend_document(text)?;
            if at_end {
                return self.end_document();
            }
            bytes.drain(..whole);
        }
    }

    fn read_records(&mut self, path: &Path, encoding: Encoding) -> Result<()> {
        let columns = Columns::default();
        let notes = records::read(path, encoding, &|_| Ok(()), |mut record| {
            ensure!(columns.check_text(&record.names()).is_ok(), "{} has no `text`", record.origin);
            let text = columns.take_text(&mut record)?;
            self.bytes_read += text.len() as u64;
            self.extend_document(&text)?;
            self.end_document()
        });
        // Only tables have rows to pass over.
        notes.map(drop)
    }

    fn extend_document(&mut self, mut text: &str) -> Result<()> {
        while !text.is_empty() {
            let (now, later) = text.split_at(text.floor_char_boundary(BLOCK_BYTES));
            if self.pending.len() >= BLOCK_BYTES / 2
                && let Some(end) = end_of_part(&self.pending)
            {
                self.block.text.push_str(self.pending.drain(..end).as_str());
                self.emit()?;
            }
            self.pending.push_str(now);
            text = later;
        }
        Ok(())
    }

    fn end_document(&mut self) -> Result<()> {
        self.block.text.push_str(&self.pending);
        self.pending.clear();
        self.block.document_ends.push(self.block.text.len());
        let size = self.block.text.len() + size_of_val(self.block.document_ends.as_slice());
        if size >= BLOCK_BYTES { self.emit() } else { Ok(()) }
    }

    fn emit(&mut self) -> Result<()> {
        // Decoded text can be longer than its file.
        self.block.bytes_read = self.bytes_read.min(self.file_end);
        (self.take)(mem::take(&mut self.block))
    }
}

/// The places where text can be cut so that its parts give the tokens of the whole: before a space between two letters
/// or digits. Latin look-alikes are avoided, because their reading depends on their neighbours.
pub fn clean_cuts(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    let is_settled =
        |c: char| letters::is_greek(c) || c.is_ascii_alphanumeric() && letters::greek_look_alike(c).is_none();
    memchr::memchr_iter(b' ', text.as_bytes())
        .filter(move |&at| text[..at].ends_with(is_settled) && text[at + 1..].starts_with(is_settled))
}

fn end_of_part(text: &str) -> Option<usize> {
    let last_blank = || text.rfind(char::is_whitespace).filter(|&at| at > 0).unwrap_or(text.len());
    clean_cuts(text).next_back().or_else(|| (text.len() >= LONGEST_PART).then(last_blank))
}

/// Drops a leading YAML block. A rule (`---`) that no `key:` follows, or that is never closed, is text.
fn without_front_matter(text: &str) -> &str {
    let mut lines = text.split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else { return text };
    let is_closing = |line: &str| matches!(line.trim_end(), "---" | "...");
    let first = lines.clone().find(|line| !line.trim().is_empty() && !line.starts_with('#'));
    if !first.is_some_and(|line| line.contains(':') || is_closing(line)) {
        return text;
    }
    let mut end = opening.len();
    for line in lines {
        end += line.len();
        if is_closing(line) {
            return &text[end..];
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn documents(files: &[(&str, &[u8])], encoding: Encoding) -> Result<Vec<String>> {
        let folder = crate::data::fixtures::folder(files);
        let corpus = Corpus::open(&[folder.path().into()], encoding)?;
        let (mut found, mut current, mut bytes_read) = (Vec::new(), String::new(), 0);
        corpus.read(|block| {
            assert!(block.text.len() <= 2 * LONGEST_PART && block.bytes_read >= bytes_read);
            bytes_read = block.bytes_read;
            for part in block.parts() {
                current.push_str(part.text);
                found.extend(part.ends_document.then(|| mem::take(&mut current)));
            }
            Ok(())
        })?;
        assert_eq!(bytes_read, corpus.bytes());
        Ok(found)
    }

    #[test]
    fn formats_mix_however_they_were_saved() {
        let files: [(&str, &[u8]); 7] = [
            ("a.html", b"<p>a copy of a.MD</p>"),
            ("a.MD", "\u{feff}---\r\ntitle: x\r\n---\r\nνόμος\r\nένα".as_bytes()),
            ("b.jsonl", "{\"id\": 1, \"text\": \"\\u03b1\\nβ\"}\r\n\n{\"text\": \"γ\"}".as_bytes()),
            ("c.md", "---\nκείμενο\n---\n".as_bytes()),
            ("d.pdf", b"\xff"),
            ("e.txt", b"\xff\xfe\xb1\x03"),
            ("f.htm", b"<p>&beta;</p>"),
        ];
        assert_eq!(
            documents(&files, Encoding::Utf8).unwrap(),
            ["νόμος\nένα", "α\nβ", "γ", "---\nκείμενο\n---\n", "α", "β"]
        );
        assert_eq!(documents(&[("a.txt", b"\xed\xfc")], Encoding::Windows1253).unwrap(), ["νό"]);
    }

    #[test]
    fn long_documents_arrive_whole_in_bounded_blocks() {
        for unit in ["ένας νόμος\r\n", "€", "α\r\n"] {
            let text = unit.repeat(3 * LONGEST_PART / unit.len());
            assert!(documents(&[("a.txt", text.as_bytes())], Encoding::Utf8).unwrap() == [text.replace('\r', "")]);
        }
    }

    #[test]
    fn bad_files_are_named_with_the_cause() {
        let message = |name, content| format!("{:#}", documents(&[(name, content)], Encoding::Utf8).unwrap_err());
        assert!(message("a.txt", b"\xed\xfc\xec").contains("a.txt is not UTF-8"));
        assert!(message("a.jsonl", b"{\"text\": \"a\"}\n{\"title\": \"b\"}").contains("a.jsonl, line 2 has no `text`"));
        assert!(message("a.pdf", b"a").contains("a.pdf is named as a PDF") && message("a.xyz", b"a").contains(KINDS));
    }
}
