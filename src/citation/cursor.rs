//! A place in folded text. Each reading skips the space before what it reads, and moves only if it succeeds.

use super::folded::{is_alphanumeric, is_capital, is_letter, spelt};
use super::terms::{Recent, Term};

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub text: &'a [u8],
    pub at: usize,
    pub terms: &'a Recent,
}

/// The day of signing, where an act has two, and the year of publication.
#[derive(Clone, Copy)]
pub struct Date {
    pub day: u32,
    pub month: u32,
    pub year: Year,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Year {
    Whole(u32),
    /// Its last two digits.
    Short(u32),
}

impl Year {
    /// A short year is of this century if `is_recent` says so of its digits.
    pub fn or_recent(self, is_recent: impl Fn(u32) -> bool) -> u32 {
        match self {
            Self::Whole(year) => year,
            Self::Short(digits) => digits + if is_recent(digits) { 2000 } else { 1900 },
        }
    }

    pub fn nearest(self) -> u32 {
        self.or_recent(|digits| digits < 45)
    }
}

impl<'a> Cursor<'a> {
    /// The byte `ahead` of the cursor, and zero past the end.
    pub fn peek(&self, ahead: usize) -> u8 {
        self.text.get(self.at + ahead).copied().unwrap_or(0)
    }

    pub fn take_while(&mut self, is_taken: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.text[self.at..];
        let taken = &rest[..rest.iter().position(|&byte| !is_taken(byte)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    pub fn past_spaces(mut self) -> Self {
        self.take_while(|byte| matches!(byte, b' ' | b'\n'));
        self
    }

    pub fn read<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = self.past_spaces();
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    /// Whether `read` would succeed here.
    pub fn sees<T>(mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> bool {
        self.read(read).is_some()
    }

    pub fn mark(&mut self, marks: &[u8]) -> Option<u8> {
        self.read(|it| Some(it.peek(0)).filter(|mark| marks.contains(mark)).inspect(|_| it.at += 1))
    }

    pub fn word(&mut self) -> Option<&'a [u8]> {
        self.read(|it| Some(it.take_while(is_letter)).filter(|word| !word.is_empty()))
    }

    pub fn term(&mut self) -> Option<Term> {
        self.read(|it| it.terms.longest(it.text, it.at).map(|(term, end)| (it.at = end, term).1))
    }

    pub fn term_of<T>(&mut self, pick: impl FnOnce(Term) -> Option<T>) -> Option<T> {
        self.read(|it| pick(it.term()?))
    }

    pub fn one_of(&mut self, terms: &[Term]) -> Option<Term> {
        self.term_of(|term| terms.contains(&term).then_some(term))
    }

    pub fn skip(&mut self, terms: &[Term]) {
        while self.one_of(terms).is_some() {}
    }

    /// A comma, `και` or both.
    pub fn separator(&mut self) -> Option<()> {
        let comma = self.mark(b",").map(drop);
        self.one_of(&[Term::And]).map(drop).or(comma)
    }

    /// A number of at most `most` digits, and how many it has.
    pub fn digits(&mut self, most: usize) -> Option<(u32, usize)> {
        self.read(|it| {
            let digits = Some(it.take_while(|byte| byte.is_ascii_digit()))
                .filter(|digits| (1..=most).contains(&digits.len()))?;
            Some((digits.iter().fold(0, |number, digit| 10 * number + u32::from(digit - b'0')), digits.len()))
        })
    }

    pub fn number(&mut self, most_digits: usize) -> Option<u32> {
        Some(self.digits(most_digits)?.0)
    }

    pub fn year(&mut self) -> Option<Year> {
        self.read(|it| match it.digits(4)? {
            (digits, 2) => Some(Year::Short(digits)),
            (year @ 1822..=2099, _) => Some(Year::Whole(year)),
            _ => None,
        })
    }

    /// `3.3.1994`, `24.9/20.10.1958`, `5/6 Μαΐου 1982` or `30ής Δεκ. 1938/2 Ιαν. 1939`.
    pub fn date(&mut self) -> Option<Date> {
        let first = self.date_of_one_year()?;
        let later = self.read(|it| it.mark(b"/").and_then(|_| it.date_of_one_year()));
        Some(Date { year: later.unwrap_or(first).year, ..first })
    }

    fn date_of_one_year(&mut self) -> Option<Date> {
        self.read(|it| {
            let (mut parts, mut named) = (Vec::new(), None);
            let year = loop {
                let mut last = *it;
                let may_end = parts.len() + usize::from(named.is_some()) >= 2;
                let goes_on = |next: &mut Self| next.mark(b"./-").and(next.peek(0).is_ascii_digit().then_some(()));
                if let Some(year) = last.year().filter(|year| {
                    may_end && (matches!(year, Year::Whole(_)) || named.is_none() && !last.sees(goes_on))
                }) {
                    *it = last;
                    break year;
                }
                parts.push(it.number(2).filter(|part| (1..=31).contains(part) && parts.len() < 4)?);
                it.one_of(&[Term::OrdinalEnding]);
                let month = it.term_of(|term| if let Term::Month(month) = term { Some(month) } else { None });
                named = named.or(month);
                let marks = [it.mark(b"./-"), it.mark(b"/-")];
                month.map(drop).or(marks[0].map(drop))?;
            };
            let month =
                named.map(u32::from).unwrap_or(parts[parts.len().min(if parts.len() == 3 { 3 } else { 2 }) - 1]);
            (month <= 12).then_some(Date { day: parts[0], month, year })
        })
    }

    /// What follows a number's slash.
    pub fn year_or_date(&mut self) -> Option<Year> {
        self.date().map(|date| date.year).or_else(|| self.year())
    }

    /// Whether the letters on both sides of a dot before the cursor are capitals, as in the middle of `Α.Α.Π.`.
    pub fn is_inside_abbreviation(&self) -> bool {
        matches!(self.text[..self.at], [.., letter, b'.'] if is_capital(letter) && is_capital(self.peek(0)))
    }

    /// Whether no letter or digit comes next.
    pub fn ends_word(&self) -> bool {
        !is_alphanumeric(self.peek(0))
    }

    pub fn since(&self, start: usize) -> String {
        spelt(&self.text[start..self.at])
    }
}
