//! Decisions of ministers and of courts.

use super::cursor::{Cursor, Year};
use super::folded::{is_alphanumeric, is_capital, is_letter, spelt};
use super::names::{CITIES, COURTS, Seat};
use super::terms::{self, Term};
use super::{Act, Kind};

const LONGEST_PROTOCOL: usize = 70;
/// In characters: joint decisions name many ministers.
const LONGEST_ISSUER: usize = 400;

#[derive(Clone)]
pub struct Court {
    seat: Seat,
    id: String,
    name: String,
}

impl Court {
    pub fn act(&self, number: String, year: u32) -> Act {
        let kind = if self.seat == Seat::Advisory { Kind::Opinion } else { Kind::Judgment };
        let (id, name) = (format!("{kind}/{}/{year}/{number}", self.id), format!("{} {number}/{year}", self.name));
        Act { number: Some(number), year: Some(year), ..Act::named(kind, Some(id), name) }
    }
}

impl Cursor<'_> {
    /// Where in this word a court's abbreviation may run on into its city, which starts at a capital.
    pub fn joints(self) -> impl Iterator<Item = usize> {
        let end = self.at + { self }.take_while(is_letter).len();
        (self.at + 2..end).filter(move |&at| is_capital(self.text[at]) && !is_capital(self.text[at - 1]))
    }

    /// `ΣτΕ (Ολ.)`, `ΕφΑθ` or `Τριμελούς Εφετείου Αθηνών`.
    pub fn court(&mut self) -> Option<Court> {
        self.read(|it| {
            let is_administrative =
                it.read(|it| it.one_of(&[Term::Administrative]).and(it.one_of(&[Term::Bench]))).is_some();
            it.skip(&[Term::Bench]);
            *it = it.past_spaces();
            (is_capital(it.peek(0)) && !it.is_inside_abbreviation()).then_some(())?;
            let mut ends = it.joints().chain([it.text.len()]);
            let (index, end) = ends.find_map(|end| match terms::longest(&it.text[..end], it.at)? {
                (Term::Court(index), found) if end == it.text.len() || COURTS[index].kind == Seat::Local => {
                    Some((index, found))
                }
                _ => None,
            })?;
            let letters = || it.text[it.at..end].iter().copied().filter(|&byte| is_letter(byte));
            // `Σε` and `Απ’` are words.
            (COURTS[index].kind == Seat::Local || letters().count() > 2 || letters().all(is_capital)).then_some(())?;
            it.at = end;
            let administrative = COURTS.iter().find(|court| is_administrative && court.id == "administrative-appeal");
            let court = administrative.filter(|_| COURTS[index].id == "appeal").unwrap_or(&COURTS[index]);
            let (mut id, mut name) = (court.id.to_owned(), court.name.to_owned());
            if court.kind == Seat::Local {
                let known = it.term_of(|term| if let Term::City(city) = term { Some(&CITIES[city]) } else { None });
                let (city_id, city) = known.map(|city| (city.id.to_owned(), city.name.to_owned())).or_else(|| {
                    let city = spelt(it.word().filter(|word| is_capital(word[0]))?);
                    Some((city.to_lowercase(), city))
                })?;
                (id, name) = (format!("{id}-{city_id}"), name + &city);
            }
            Some(Court { seat: court.kind, id, name })
        })
    }

    /// `2287/2015`, after a court's name.
    pub fn judgment(&mut self, court: &Court) -> Option<Act> {
        self.read(|it| {
            it.read(|it| (it.mark(b".("), it.one_of(&[Term::Bench])?, it.mark(b")")).into());
            it.mark(b".");
            it.skip(&[Term::NumberSign, Term::Ar]);
            let number = it.number(5)?;
            // Joined cases, as in `2287-2290/2015`, go by their first number.
            it.read(|it| it.mark(b"-").and(it.number(5)));
            let year = it.mark(b"/").and(it.year())?.nearest();
            // `Α.Π. 123/12.3.2020` is the protocol number of a letter.
            let goes_on = matches!(it.peek(0), b'/' | b'.' | b'-') && it.peek(1).is_ascii_digit();
            (!goes_on && !it.sees(|it| it.one_of(&[Term::Letter]))).then(|| court.act(number.to_string(), year))
        })
    }

    /// `Φ.80000/οικ. 123/12.3.2015`: a protocol number, and its year.
    pub fn protocol(&mut self) -> Option<(String, u32)> {
        self.read(|it| {
            let start = it.at;
            (is_capital(it.peek(0)) || it.peek(0).is_ascii_digit() || it.peek(3) == b'.').then_some(())?;
            while it.at - start < LONGEST_PROTOCOL {
                let part = it.take_while(|byte| is_alphanumeric(byte) || b".-'+".contains(&byte));
                let (number, mut ahead) = (*it, *it);
                let has_digit = it.text[start..it.at].iter().any(u8::is_ascii_digit);
                let year = match ahead.mark(b"/") {
                    Some(_) => ahead.year_or_date(),
                    None => ahead.one_of(&[Term::From]).and(ahead.date()).map(|date| date.year),
                };
                if let Some(year) = year.filter(|_| has_digit && ahead.ends_word() && ahead.peek(0) != b'/') {
                    *it = ahead;
                    return Some((number.since(start).replace('\n', " "), Year::nearest(year)));
                }
                // A space is inside the number only after a slash, an abbreviation or a short code.
                let is_code = (1..9).contains(&part.len()) && part.iter().all(|&byte| is_capital(byte) || byte == b'.');
                let is_open = it.mark(b"/").is_some()
                    || part.ends_with(b".") && part.len() < 10 && is_letter(part[0])
                    || is_code && it.past_spaces().peek(0).is_ascii_digit();
                is_open.then(|| *it = it.past_spaces())?;
            }
            None
        })
    }

    /// A protocol number and what says whose it is: `6747/2002 απόφαση του Εφετείου Αθηνών`.
    pub fn number_then_issuer(&mut self) -> Option<Act> {
        self.read(|it| {
            let (number, year) = it.protocol()?;
            let issue = it.bracketed_issue();
            it.skip(&[Term::Joint]);
            let term = it.one_of(&[Term::Decision, Term::Opinion, Term::Act(Kind::MinisterialDecision)]);
            let court = it.read(|it| {
                it.one_of(&[Term::The])?;
                it.read(|it| it.one_of(&[Term::Bench]).and(it.one_of(&[Term::The])));
                it.court().filter(|_| number.bytes().all(|byte| byte.is_ascii_digit()))
            });
            if let Some(mut court) = court {
                court.seat = if term == Some(Term::Opinion) { Seat::Advisory } else { court.seat };
                return Some(court.act(number, year));
            }
            let is_ministers = term.filter(|&term| term != Term::Opinion)? != Term::Decision
                || it.sees(|next| (next.skip(&[Term::The]), next.one_of(&[Term::Minister])).1);
            let act =
                Act::numbered(if is_ministers { Kind::MinisterialDecision } else { Kind::Decision }, number, year);
            Some(Act { gazette: issue.and_then(|issue| issue.gazette), ..act })
        })
    }

    /// After `απόφαση`: `του Υπουργού Υγείας υπ’ αριθ. 123/2015`, or `123/2015 του ΣτΕ`.
    pub fn issuer_and_number(&mut self, is_ministers: bool) -> Option<Act> {
        self.read(|it| {
            it.skip(&[Term::The]);
            if let Some(court) = it.court() {
                return it.judgment(&court);
            }
            let is_named = it.one_of(&[Term::Minister]).is_some();
            if is_named {
                (0..6).find(|_| it.sees(|next| next.one_of(&[Term::NumberSign, Term::Ar])) || it.word().is_none());
            }
            let has_sign = it.one_of(&[Term::NumberSign, Term::Ar]).is_some();
            let (number, year) = it.protocol().filter(|_| has_sign || !is_named)?;
            if let Some(court) = it.read(|it| it.one_of(&[Term::The]).and(it.court())) {
                return Some(court.act(number, year));
            }
            let is_ministers = is_ministers
                || is_named
                || it.sees(|next| next.one_of(&[Term::The]).and(next.one_of(&[Term::Minister])));
            Some(Act::numbered(if is_ministers { Kind::MinisterialDecision } else { Kind::Decision }, number, year))
        })
    }

    /// The names of a decision's authors, which lie between its number and its title or issue.
    pub fn skip_issuers(&mut self) {
        let rest = self.text[self.at..].iter().take(LONGEST_ISSUER);
        self.at += rest.take_while(|&&byte| is_letter(byte) || b" \n,-&".contains(&byte)).count();
    }
}
