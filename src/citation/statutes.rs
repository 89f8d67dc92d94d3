//! Laws and decrees, and the issues of the gazette that they are in.

use super::cursor::{Cursor, Date, Year};
use super::folded::{CLOSING_QUOTE, OPENING_QUOTE, is_capital, is_greek, is_letter, spelt};
use super::terms::Term;
use super::{Act, Kind};

/// Since 2000, a law's number has stayed within 300 of a line that starts here and rises by 95 a year.
const FIRST_LAW_OF_2000: u32 = 2780;
/// No emergency law, legislative decree or royal decree is later.
const END_OF_OLD_KINDS: u32 = 1975;
const LONGEST_TITLE: usize = 900;

fn full_year(kind: Kind, number: Option<u32>, year: Year) -> Option<u32> {
    match kind {
        Kind::EmergencyLaw | Kind::LegislativeDecree | Kind::RoyalDecree => {
            Some(year.or_recent(|_| false)).filter(|&year| year <= END_OF_OLD_KINDS)
        }
        Kind::Law => Some(year.or_recent(|digits| {
            digits < 45
                && number.is_some_and(|number| digits < 11 || number.abs_diff(FIRST_LAW_OF_2000 + 95 * digits) < 300)
        })),
        _ => Some(year.nearest()),
    }
}

impl Cursor<'_> {
    /// `4412/2016`, `ΓΥΜΕ΄/1909`, `1938 της 30 Αυγ. 1939`, or a date alone.
    pub fn statute(&mut self, kind: Kind) -> Option<Act> {
        let numbered = self.read(|it| {
            it.skip(&[Term::NumberSign, Term::Ar]);
            let start = it.past_spaces().at;
            let number = it.number(4);
            let written = match number {
                Some(number) => number.to_string() + &spelt(it.take_while(is_letter)).to_uppercase(),
                None => it
                    .word()
                    .filter(|word| word.len() < 6 && word.iter().all(|&letter| is_capital(letter)))
                    .map(|_| it.since(start))?,
            };
            it.mark(b"'");
            let year = match it.mark(b"/") {
                Some(_) => it.year_or_date()?,
                None => it.one_of(&[Term::The]).and(it.year_or_date()).filter(|year| matches!(year, Year::Whole(_)))?,
            };
            // Numerals went out of use in 1914, and `β.δ. 24/9/1958` is a date.
            let year = full_year(kind, number, year).filter(|&year| number.is_some() || year < 1915)?;
            let goes_on = it.peek(0) == b'/' && it.peek(1).is_ascii_digit();
            (!goes_on && written.chars().count() < 7).then(|| Act::numbered(kind, written, year))
        });
        numbered.or_else(|| self.read(|it| (it.skip(&[Term::The, Term::From]), dated(kind, it.date()?)).1))
    }

    /// `από 20.3.2020 Πράξης Νομοθετικού Περιεχομένου`, after its first word.
    pub fn date_then_kind(&mut self) -> Option<Act> {
        self.read(|it| {
            let date = it.date()?;
            let gazette = it.bracketed_issue();
            let act = dated(it.statute_kind()?, date)?;
            Some(Act { gazette: gazette.and_then(|issue| issue.gazette), ..act })
        })
    }

    /// `63/2005 π.δ.`
    pub fn number_then_kind(&mut self) -> Option<Act> {
        self.read(|it| {
            let mut number = *it;
            it.number(4).and(it.mark(b"/")).and(it.year_or_date())?;
            let kind = it.statute_kind().filter(|&kind| kind != Kind::EmergencyLaw)?;
            // Otherwise the kind is that of the next act.
            it.sees(|next| next.statute(kind)).then_some(()).xor(Some(()))?;
            number.statute(kind)
        })
    }

    fn statute_kind(&mut self) -> Option<Kind> {
        self.term_of(|term| match term {
            Term::Act(kind) if !kind.is_european() && kind != Kind::MinisterialDecision => Some(kind),
            _ => None,
        })
    }

    /// `Α΄ 147/8.8.2016`, `147/τ. Α΄/2016` and the like, after `ΦΕΚ` or a bracket.
    pub fn issue(&mut self, is_announced: bool) -> Option<Act> {
        let series = |it: &mut Self| {
            it.read(|it| {
                it.skip(&[Term::Series]);
                let ordinal =
                    it.term_of(|term| if let Term::Ordinal(number @ 1..=4) = term { Some(number) } else { None });
                let letter = ordinal.map(|number| ['Α', 'Β', 'Γ', 'Δ'][usize::from(number) - 1]).or_else(|| {
                    spelt(it.word().filter(|word| word.len() == 1 && is_greek(word[0]))?)
                        .chars()
                        .find(|letter| "ΑΒΓΔ".contains(*letter))
                })?;
                // Without `ΦΕΚ` or the numeral sign, the third and fourth letters are as likely to number a room.
                (it.mark(b"'").is_some() || is_announced || "ΑΒ".contains(letter)).then_some(letter)
            })
        };
        let number =
            |it: &mut Self| it.read(|it| (it.mark(b"/,"), it.skip(&[Term::Ar, Term::NumberSign]), it.number(5)).2);
        self.read(|it| {
            let dated = |it: &mut Self| it.read(|it| it.mark(b"/,").and(it.year_or_date()));
            let (series, number, year) = match series(it) {
                Some(series) => (series, number(it)?, dated(it)),
                None => {
                    let (number, early) = (number(it)?, dated(it));
                    it.mark(b"/,");
                    (series(it)?, number, early.or_else(|| dated(it)))
                }
            };
            let (year, gazette) = (year.map(Year::nearest), format!("{series}΄ {number}"));
            let id = year.map(|year| format!("gazette/{year}/{series}/{number}"));
            let name = format!("ΦΕΚ {gazette}{}", year.map(|year| format!("/{year}")).unwrap_or_default());
            Some(Act {
                number: Some(number.to_string()),
                year,
                gazette: Some(gazette),
                ..Act::named(Kind::Gazette, id, name)
            })
        })
    }

    /// An issue in brackets, or after `ΦΕΚ`.
    pub fn bracketed_issue(&mut self) -> Option<Act> {
        self.read(|it| {
            let has_bracket = it.mark(b"([").is_some();
            let is_announced = it.one_of(&[Term::Gazette]).is_some();
            let issue = it.issue(is_announced)?;
            let is_closed = has_bracket && it.mark(b")]").is_some();
            (is_closed || is_announced || has_bracket && it.text[..it.at].ends_with(b"'")).then_some(issue)
        })
    }

    /// The issue that follows an act's number at once, as in `(ν. 2717/1999, Α΄ 97)`.
    pub fn own_issue(&mut self) -> Option<Act> {
        self.bracketed_issue().or_else(|| {
            self.read(|it| {
                it.mark(b",-")?;
                let start = it.at;
                let has_sign = |it: &Self| it.text[start..it.at].contains(&b'\'');
                it.bracketed_issue().or_else(|| it.issue(false).filter(|_| has_sign(it)))
            })
        })
    }

    /// A title in quotes, which may quote another.
    pub fn title(&mut self) -> Option<()> {
        self.read(|it| {
            it.mark(b",");
            let (is_straight, mut depth) = (it.mark(&[OPENING_QUOTE, b'"'])? == b'"', 1);
            it.at += 1 + it.text[it.at..].iter().take(LONGEST_TITLE).position(|&byte| {
                depth +=
                    i32::from(byte == OPENING_QUOTE) - i32::from(byte == CLOSING_QUOTE || is_straight && byte == b'"');
                depth == 0
            })?;
            Some(())
        })
    }
}

fn dated(kind: Kind, Date { day, month, year }: Date) -> Option<Act> {
    let year = full_year(kind, None, year)?;
    // A law has had a number since 1914, and `του νόμου από 1.1.2020` says when it applies.
    (kind != Kind::Law || year < 1915).then(|| Act::dated(kind, day, month, year))
}
