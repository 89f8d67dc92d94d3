//! From the offsets that files hold to bytes of a text. Tools count characters in different ways.

use std::ops::Range;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use unicode_normalization::char::is_combining_mark;

use super::marked::{Mark, cuts_word};
use crate::data::limits;
use crate::data::source::excerpt;
use crate::greek::letters::tidy;

/// What an offset counts. The default is code points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counting {
    /// As JavaScript does, so that an emoji is two.
    utf16: bool,
    /// As when the line ends changed after the text was annotated.
    crlf_as_one: bool,
    /// As when accents were taken apart from their letters afterwards.
    composed: bool,
}

impl Counting {
    /// Code points first.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..8).map(|bits| Self { utf16: bits & 1 != 0, crlf_as_one: bits & 2 != 0, composed: bits & 4 != 0 })
    }

    pub fn describe(self) -> String {
        let unit = if self.utf16 { "UTF-16 units" } else { "code points" };
        let ends = if self.crlf_as_one { " with CRLF as one" } else { "" };
        format!("{unit}{ends}{}", if self.composed { " without combining accents" } else { "" })
    }
}

/// Turns offsets into places in the bytes of a text, and back.
pub struct Offsets<'a> {
    text: &'a str,
    starts: Vec<u32>,
}

const _: () = assert!(limits::WHOLE_FILE_BYTES < u32::MAX as usize);

impl<'a> Offsets<'a> {
    pub fn of(text: &'a str, Counting { utf16, crlf_as_one, composed }: Counting) -> Self {
        let starts = text.char_indices().flat_map(|(at, letter)| match letter {
            '\n' if crlf_as_one && text[..at].ends_with('\r') => at..at,
            _ if composed && is_combining_mark(letter) => at..at,
            _ => at..at + if utf16 { letter.len_utf16() } else { 1 },
        });
        Self { text, starts: starts.chain([text.len()]).map(|at| at as u32).collect() }
    }

    pub fn point(&self, byte: usize) -> usize {
        self.starts.partition_point(|&start| (start as usize) < byte)
    }

    pub fn bytes(&self, Range { start, end }: Range<usize>) -> Result<Range<usize>> {
        let length = self.starts.len() - 1;
        let bytes = (start < end && end <= length).then(|| self.starts[start] as usize..self.starts[end] as usize);
        let bytes = bytes.filter(|bytes| self.text.get(bytes.clone()).is_some());
        bytes.with_context(|| format!("{start} to {end} is no span in a text of {length} characters; {RULE}"))
    }

    /// Checks the text that a file quotes beside its offsets, which shows offsets that count something else.
    pub fn check(&self, pieces: &[Range<usize>], quoted: &str) -> Result<()> {
        let found = pieces.iter().map(|bytes| &self.text[bytes.clone()]).join(" ");
        // Label Studio spells the line breaks in a quote.
        if ![quoted, &quoted.replace("\\n", " ")].iter().any(|it| found.split_whitespace().eq(it.split_whitespace())) {
            let [found, quoted] = [&found, quoted].map(excerpt);
            bail!("the offsets of {quoted:?} point at {found:?}; {RULE}");
        }
        Ok(())
    }

    pub fn mark(&self, bytes: Range<usize>, label: &str) -> Result<Mark> {
        let (text, label) = (&self.text[bytes.clone()], tidy(label));
        ensure!(!text.trim().is_empty(), "a span of {:?} holds only white space", excerpt(&label));
        ensure!(!label.is_empty(), "the span {:?} has no label", excerpt(text));
        Ok(Mark { bytes: bytes.end - text.trim_start().len()..bytes.start + text.trim_end().len(), label })
    }
}

pub const RULE: &str = "offsets must count characters, not bytes, from 0, and an end is the place after the last one";

/// An entity as a record gives it.
pub struct GivenSpan<'a> {
    pub offsets: Range<usize>,
    pub label: &'a str,
    pub quoted: Option<&'a str>,
}

/// The ways of counting that fit a text best, with the marks that each gives. There is at least one.
pub struct Candidates(Vec<(Counting, Rc<[Mark]>)>);

impl Candidates {
    /// Quoted text decides. Without it, the best cut fewest words, and then have fewest spaces at their edges.
    pub fn of(text: &str, spans: &[GivenSpan]) -> Result<Self> {
        let read = |counting| -> Result<_> {
            let (offsets, mut marks, mut faults) = (Offsets::of(text, counting), Vec::new(), [0, 0]);
            for span in spans {
                let bytes = offsets.bytes(span.offsets.clone())?;
                span.quoted.map_or(Ok(()), |quoted| offsets.check(std::slice::from_ref(&bytes), quoted))?;
                let mark = offsets.mark(bytes.clone(), span.label)?;
                if span.quoted.is_none() {
                    faults[0] += usize::from(cuts_word(text, &mark.bytes));
                    faults[1] += usize::from(mark.bytes != bytes);
                }
                marks.push(mark);
            }
            Ok((faults, counting, Rc::<[Mark]>::from(marks)))
        };
        if !text.contains(|letter| letter == '\r' || letter > '\u{ffff}' || is_combining_mark(letter)) {
            let (.., marks) = read(Counting::default())?;
            return Ok(Self(Counting::all().map(|counting| (counting, marks.clone())).collect()));
        }
        let mut fitting = Vec::from_iter(Counting::all().filter_map(|counting| read(counting).ok()));
        let Some((fewest, _, marks)) = fitting.iter().min_by_key(|(faults, ..)| *faults).cloned() else {
            return read(Counting::default()).map(|(_, counting, marks)| Self(vec![(counting, marks)]));
        };
        let is_quoted = spans.iter().all(|span| span.quoted.is_some());
        fitting.retain(|other| other.0 == fewest && (!is_quoted || other.2 == marks));
        Ok(Self(fitting.into_iter().map(|(_, counting, marks)| (counting, marks)).collect()))
    }

    pub fn allow(&self, counting: Counting) -> bool {
        self.0.iter().any(|(own, _)| *own == counting)
    }

    /// The marks, if the candidates agree. `in_file` are the countings that fit all the texts of the file.
    pub fn choose(mut self, in_file: &[Counting]) -> Result<(Counting, Vec<Mark>)> {
        self.0.retain(|(counting, _)| in_file.is_empty() || in_file.contains(counting));
        let (counting, marks) = self.0.remove(0);
        if let Some((other, _)) = self.0.iter().find(|(_, other)| *other != marks) {
            let (one, other) = (counting.describe(), other.describe());
            let advice = "give each span its \"text\"";
            bail!("its offsets may count {one} or {other}, and the text does not show which; {advice}");
        }
        Ok((counting, marks.to_vec()))
    }
}
