//! Acts and judgments of the European Union, and the protocols of the European Convention.

use super::cursor::Cursor;
use super::folded::{fold, is_capital, is_letter};
use super::names::CODES;
use super::terms::Term;
use super::{Act, Kind};

/// From this year on every act has its year first.
const YEAR_FIRST: u32 = 2015;

/// A number as written, and its digits.
type Part = (u32, usize);

fn as_year((number, digits): Part) -> Option<u32> {
    match (number, digits) {
        (52..=99, 2) => Some(1900 + number),
        (0..=40, 2) => Some(2000 + number),
        (1952..=2060, 4) => Some(number),
        _ => None,
    }
}

/// An act's two numbers, before it is known which is the year.
#[derive(Clone, Copy)]
pub struct Numbers {
    parts: [Part; 2],
    /// `ΕΕ`, `ΕΚ` or the like.
    pub marker: Option<Term>,
    has_marker_first: bool,
    has_number_sign: bool,
}

impl Numbers {
    /// `(ΕΚ) 1083/2006` is a form that only regulations have had.
    pub fn evident_kind(&self) -> Option<Kind> {
        let is_number_first =
            as_year(self.parts[1]).is_some() && as_year(self.parts[0]).is_none_or(|year| year < YEAR_FIRST);
        let is_regulation = is_number_first && (self.has_marker_first || as_year(self.parts[0]).is_none());
        (is_regulation && self.marker.is_some()).then_some(Kind::EuRegulation)
    }

    pub fn act(&self, kind: Kind) -> Option<Act> {
        let [first, second] = self.parts;
        let is_year_first = match (as_year(first), as_year(second)) {
            (None, None) => return None,
            (Some(_), None) | (None, Some(_)) => as_year(first).is_some(),
            // `95/2004` can only be act 95 of 2004, since years were short until 1999.
            (Some(year), Some(_)) if kind != Kind::EuRegulation => {
                first.1 == 4 || second.1 == 2 || year < 1999 && self.marker.is_none() && second.0 < 1999
            }
            (Some(year), Some(other)) => {
                let is_old_form = self.marker == Some(Term::Community)
                    || self.has_number_sign && second.1 == 4 && (2009..YEAR_FIRST).contains(&other);
                first.1 == 4 && (YEAR_FIRST..2040).contains(&year) && !is_old_form
            }
        };
        let (year, number) = if is_year_first { (first, second) } else { (second, first) };
        Some(Act::numbered(kind, number.0.to_string(), as_year(year)?))
    }
}

impl Cursor<'_> {
    /// `ΕΕ`, `(ΕΚ)` or `(ΕΕ, Ευρατόμ)`.
    pub fn eu_marker(&mut self) -> Option<Term> {
        self.read(|it| {
            let has_bracket = it.mark(b"(").is_some();
            let one = |it: &mut Self| {
                it.read(|it| is_capital(it.peek(0)).then(|| it.one_of(&[Term::Community, Term::Union]))?)
            };
            let marker = one(it)?;
            while it.read(|it| it.mark(b",/").and(one(it))).is_some() {}
            (!has_bracket || it.mark(b")").is_some()).then_some(marker)
        })
    }

    /// `(ΕΚ) αριθ. 1083/2006` or `2014/24/ΕΕ`.
    pub fn eu_numbers(&mut self) -> Option<Numbers> {
        self.read(|it| {
            let sign =
                |it: &mut Self| it.one_of(&[Term::NumberSign, Term::Ar]).inspect(|_| _ = it.mark(b".")).is_some();
            let (early_sign, before) = (sign(it), it.eu_marker());
            let has_number_sign = sign(it) || early_sign;
            it.mark(b"/");
            let parts = [it.digits(4)?, it.mark(b"/").and(it.digits(4))?];
            let after = it.read(|it| {
                let has_slash = it.mark(b"/").is_some();
                let marker = it.eu_marker()?;
                // `(ΕΕ L 176)` is the Official Journal, and `ΕΚ 5/2004` the next act.
                (has_slash
                    || before.is_none()
                        && !it.sees(|next| {
                            next.word()
                                .filter(|word| word.len() == 1 && word[0] < 0x80)
                                .or(next.digits(4).map(|_| &[][..]))
                        }))
                .then_some(marker)
            });
            let goes_on = matches!(it.peek(0), b'/' | b'.') && it.peek(1).is_ascii_digit();
            (!goes_on || after.is_some()).then_some(Numbers {
                parts,
                marker: before.or(after),
                has_marker_first: before.is_some(),
                has_number_sign,
            })
        })
    }

    /// After the word for its kind. Greek authorities have regulations and decisions too, so those need a sign of the Union.
    pub fn eu_act(&mut self, kind: Kind, is_evident: bool) -> Option<Act> {
        self.read(|it| {
            let is_by_institution =
                |it: &mut Self| it.read(|it| it.one_of(&[Term::The]).and(it.one_of(&[Term::Institution]))).is_some();
            let is_signed = is_by_institution(it);
            let numbers = it.eu_numbers()?;
            let act = numbers.act(kind)?;
            let is_high = numbers.parts[0].0 >= 300;
            let is_european = match kind {
                Kind::EuDirective => as_year(numbers.parts[0]).is_some(),
                Kind::EuRegulation => is_high || is_signed || is_by_institution(&mut { *it }),
                _ => false,
            };
            (is_evident || is_european || numbers.marker.is_some()).then_some(act)
        })
    }

    /// `7ου Πρωτοκόλλου της ΕΣΔΑ`.
    pub fn treaty_protocol(&mut self) -> Option<Act> {
        self.read(|it| {
            let spelt = it.term_of(|term| if let Term::Ordinal(number) = term { Some(number.into()) } else { None });
            let number: u32 = spelt.or_else(|| it.number(2).inspect(|_| _ = it.take_while(is_letter)))?;
            it.one_of(&[Term::Protocol])?;
            it.one_of(&[Term::The]);
            let treaty = it.term_of(|term| if let Term::Code(index) = term { Some(&CODES[index]) } else { None })?;
            let (id, name) =
                (format!("{}/protocol-{number}", treaty.id), format!("{number}ο Πρωτόκολλο {}", treaty.name));
            (treaty.kind == Kind::Treaty).then(|| Act::named(Kind::Treaty, Some(id), name))
        })
    }

    /// `C-26/62` or `T-201/04`. The form does not tell an order from a judgment, which CELEX does.
    pub fn eu_case(&mut self) -> Option<Act> {
        self.read(|it| {
            let court = if it.mark(&[b'C', fold('Τ')])? == b'C' { 'C' } else { 'T' };
            (it.peek(0) == b'-').then(|| it.at += 1)?;
            let (number, (digits, _)) = (it.number(4)?, it.mark(b"/").and(it.digits(2)).filter(|part| part.1 == 2)?);
            let year = as_year((digits, 2)).filter(|_| it.ends_word() && it.peek(0) != b'/')?;
            let (id, name) = (format!("6{year}{court}J{number:04}"), format!("{court}-{number}/{digits:02}"));
            Some(Act {
                number: Some(number.to_string()),
                year: Some(year),
                ..Act::named(Kind::EuJudgment, Some(id), name)
            })
        })
    }
}
