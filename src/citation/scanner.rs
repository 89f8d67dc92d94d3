//! Walks through a text, joins provisions to their acts, and follows references back.

use std::ops::Range;

use super::cursor::Cursor;
use super::decisions::Court;
use super::folded::{SECTION, is_alphanumeric, is_capital, is_greek, is_letter};
use super::names::CODES;
use super::provisions::Provision;
use super::terms::{Level, Recent, Term};
use super::{Act, Kind};

/// How many characters back an EU act may say what kind the next one is.
const KIND_REACH: usize = 1500;
/// How many citations back `του ίδιου νόμου` may point.
const BACK_REACH: usize = 50;

pub struct Found {
    pub span: Range<usize>,
    pub act: Act,
    pub provisions: Vec<Provision>,
}

/// What the next bare number would be, in a list of acts.
enum Series {
    Statutes(Kind),
    European(Kind),
    Judgments(Court),
}

#[derive(Default)]
struct Scanner {
    found: Vec<Found>,
    /// Whether the last article that was named is that of the last citation.
    knows_article: bool,
    /// The last word for a kind of EU act, and its place.
    eu_kind: Option<(Kind, usize)>,
    /// Where an issue lies that was given to the act before its title.
    taken_issue: Range<usize>,
}

/// Every citation has a Greek letter or a slash, and only such characters before the first.
fn may_lead_to_act(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
        || matches!(byte, b' ' | b'\n' | b'.' | b',' | b'-' | b'\'' | b'+' | b'(' | b')' | b'[' | b']' | SECTION)
}

pub fn scan(text: &[u8]) -> Vec<Found> {
    let (terms, mut looked_ahead) = (&Recent::new(), 0);
    let (mut scanner, mut cursor, mut before) = (Scanner::default(), Cursor { text, at: 0, terms }, None);
    loop {
        cursor.take_while(|byte| !is_alphanumeric(byte) && !matches!(byte, b'(' | SECTION));
        if cursor.at == text.len() {
            return scanner.found;
        }
        // Tables, and text that a PDF has garbled, are passed over without trying each number.
        if cursor.at >= looked_ahead && !is_greek(cursor.peek(0)) {
            let mut ahead = cursor;
            ahead.take_while(may_lead_to_act);
            if !is_greek(ahead.peek(0)) && ahead.peek(0) != b'/' {
                (cursor, before) = (ahead, None);
                continue;
            }
            looked_ahead = ahead.at;
        }
        let term = is_letter(cursor.peek(0)).then(|| { cursor }.term()).flatten();
        if scanner.taken_issue.contains(&cursor.at) {
            cursor.at = scanner.taken_issue.end;
        } else if cursor.read(|it| scanner.citation(it, term, before)).is_none()
            && cursor.take_while(is_alphanumeric).is_empty()
        {
            cursor.at += 1;
        }
        before = term;
    }
}

impl Scanner {
    /// `term` is what starts here, and `before` the word before.
    fn citation(&mut self, it: &mut Cursor, term: Option<Term>, before: Option<Term>) -> Option<()> {
        let (start, first) = (it.at, it.peek(0));
        match term {
            Some(Term::Act(kind @ (Kind::EuRegulation | Kind::EuDirective))) => self.eu_kind = Some((kind, start)),
            Some(Term::The | Term::And | Term::Same | Term::Month(_) | Term::Minister | Term::Until) => return None,
            Some(Term::Code(_)) if before == Some(Term::Foreign) => return None,
            // Most words.
            None if is_letter(first) && !is_capital(first) && it.peek(3) != b'.' => return None,
            // Other words that are no term start only a protocol number after its article, `C-26/62`, or `ΕφΑθ`.
            None if is_letter(first)
                && before != Some(Term::The)
                && it.peek(1) != b'-'
                && it.joints().next().is_none() =>
            {
                return None;
            }
            _ => {}
        }
        let names_level = matches!(term, Some(Term::Level(..) | Term::Ar | Term::Ordinal(_))) || first == SECTION;
        if (names_level || first.is_ascii_digit()) && it.read(|it| self.provisions_of_act(it, !names_level)).is_some() {
            return Some(());
        }
        self.knows_article &=
            !matches!(term, Some(Term::Level(Level::Article, _))) || it.sees(|it| it.term().and(it.word()));
        let (act, series) = self.act(it, before == Some(Term::The), false)?;
        let is_short_code = act.kind == Kind::Code && it.at - start < 10;
        let provisions = it.read(|it| {
            // `ΑΚ 914`, and `ν. 4412/2016, άρθρο 5` unless that article is another act's.
            let mark = it.mark(b",(");
            let (has_bracket, is_bare) =
                (mark == Some(b'('), is_short_code && mark.is_none() && it.peek(0).is_ascii_digit());
            (is_bare
                || it.sees(|it| it.one_of(&[Term::Level(Level::Article, false), Term::Level(Level::Article, true)])))
            .then_some(())?;
            let (from, provisions) = (it.at, it.provisions(is_bare)?);
            let is_another_s =
                it.sees(|it| it.one_of(&[Term::The]).map(drop).or_else(|| self.act(it, true, true).map(drop)));
            let starts_line = it.text[..from]
                .iter()
                .rev()
                .take_while(|&&byte| !is_alphanumeric(byte))
                .chain(it.text[from..].iter().take_while(|&&byte| !is_alphanumeric(byte)))
                .any(|&byte| byte == b'\n');
            (!is_another_s && !starts_line && (!has_bracket || it.mark(b")").is_some())).then_some(provisions)
        });
        // `ΑΚ` and `Σ` are too short to mean much by themselves.
        let letters = it.text[start..it.at].iter().filter(|&&byte| is_alphanumeric(byte)).count();
        (provisions.is_some() || letters > 2).then(|| self.keep(it, start, act, provisions.unwrap_or_default(), series))
    }

    fn provisions_of_act(&mut self, it: &mut Cursor, is_bare: bool) -> Option<()> {
        let (start, mut provisions) = (it.at, it.provisions(is_bare)?);
        let end = it.at;
        it.mark(b",");
        let has_the = it.one_of(&[Term::The]).is_some();
        it.skip(&[Term::Edition]);
        // An article's heading, and the title under it.
        let starts_line =
            it.text[..start].iter().rev().find(|byte| !b" #".contains(byte)).is_none_or(|&byte| byte == b'\n');
        if starts_line && is_capital(it.text[start]) && it.text[end..it.past_spaces().at].contains(&b'\n') && !has_the {
            return None;
        }
        let (act, series) = self.act(it, true, true).or_else(|| Some((self.same_act(it, &mut provisions)?, None)))?;
        // Bare numbers are articles before a code, and where a list of articles goes on.
        let goes_on = self.found.last().is_some_and(|last| {
            let mut between = Cursor { at: last.span.end, ..*it };
            between.title().and(between.bracketed_issue());
            !last.provisions.is_empty() && between.separator().is_some() && between.past_spaces().at == start
        });
        // `5ο Σύνταγμα` is a regiment.
        let is_ordinal = is_bare && provisions[0][0].as_ref().is_some_and(|article| article.ends_with('ο'));
        let is_named = act.year.is_none() && !is_ordinal;
        let is_plain = it.text[..start].last().is_none_or(|byte| !b"/.-".contains(byte))
            && it.at - end > 3 - usize::from(!has_the && act.kind == Kind::Code);
        (!is_bare || goes_on || is_named && is_plain).then(|| self.keep(it, start, act, provisions, series))
    }

    /// `follows_the` says that a definite article comes before, and `has_provisions` that those do.
    fn act(&self, it: &mut Cursor, follows_the: bool, has_provisions: bool) -> Option<(Act, Option<Series>)> {
        let by_term = it.read(|it| {
            let (start, is_capital) = (it.at, is_capital(it.peek(0)) && !it.is_inside_abbreviation());
            let mut term = it.term()?;
            if term == Term::Joint {
                term = it.term()?;
            }
            match term {
                Term::Act(Kind::MinisterialDecision) => Some((it.issuer_and_number(true)?, None)),
                Term::Act(kind) if kind.is_european() => {
                    Some((it.eu_act(kind, kind == Kind::EuFrameworkDecision)?, Some(Series::European(kind))))
                }
                Term::Act(kind) => Some((it.statute(kind)?, Some(Series::Statutes(kind)))),
                Term::Decision => match it.eu_act(Kind::EuDecision, false) {
                    Some(act) => Some((act, Some(Series::European(Kind::EuDecision)))),
                    None => Some((it.issuer_and_number(false)?, None)),
                },
                // `Σύνταγμα` is also a square and a regiment, and `κ.ο.κ.` is "and so on".
                Term::Code(index) if is_capital && (follows_the || CODES[index].kind == Kind::Code) => {
                    let code = &CODES[index];
                    let is_initial = it.at - start < 3 && index == 0 && !has_provisions;
                    let is_whole = !is_initial && !it.is_inside_abbreviation();
                    // A dot after a whole word ends the sentence.
                    let last = it.text[start..it.at].rsplit(|&byte| byte == b' ').next()?;
                    it.at -= usize::from(last.ends_with(b".") && last.iter().position(|&byte| byte == b'.') > Some(4));
                    let earlier = it.read(|it| {
                        it.one_of(&[Term::The])
                            .and(it.number(4))
                            .filter(|year| index == 0 && (1822..1975).contains(year))
                    });
                    let suffixed =
                        |base: &str, joint| earlier.map_or(base.into(), |year| format!("{base}{joint}{year}"));
                    is_whole.then(|| {
                        (Act::named(code.kind, Some(suffixed(code.id, "/")), suffixed(code.name, " του ")), None)
                    })
                }
                Term::Opinion => Some((it.issuer_and_number(false).filter(|act| act.kind == Kind::Opinion)?, None)),
                Term::Circular if is_capital => {
                    let (number, year) = it.read(|it| (it.at = start, it.protocol()).1)?;
                    Some((Act::numbered(Kind::MinisterialDecision, number, year), None))
                }
                Term::Gazette => Some((it.issue(true)?, None)),
                Term::From => Some((it.date_then_kind()?, None)),
                _ => None,
            }
        });
        by_term.or_else(|| it.read(|it| self.act_without_term(it, follows_the)))
    }

    fn act_without_term(&self, it: &mut Cursor, follows_the: bool) -> Option<(Act, Option<Series>)> {
        if let Some(act) = self.eu_act_number_first(it) {
            let kind = act.kind;
            return Some((act, Some(Series::European(kind))));
        }
        if let Some(protocol) = it.treaty_protocol() {
            return Some((protocol, None));
        }
        if it.peek(0) == b'(' {
            return Some((it.bracketed_issue()?, None));
        }
        let judgment =
            it.read(|it| it.court().and_then(|court| Some((it.judgment(&court)?, Some(Series::Judgments(court))))));
        judgment.or_else(|| {
            let has_sign = it.one_of(&[Term::NumberSign, Term::Ar]).is_some();
            it.skip(&[Term::NumberSign]);
            let may_be_protocol = has_sign || follows_the || it.peek(0).is_ascii_digit();
            let act = it
                .eu_case()
                .or_else(|| it.number_then_kind())
                .or_else(|| may_be_protocol.then(|| it.number_then_issuer())?);
            Some((act?, None))
        })
    }

    /// `93/109/ΕΚ Οδηγία`, or numbers whose kind must come from their form or from what went before.
    fn eu_act_number_first(&self, it: &mut Cursor) -> Option<Act> {
        it.read(|it| {
            let (start, numbers) = (it.at, it.eu_numbers()?);
            let named = it.read(|it| match it.term()? {
                Term::Act(kind) if kind.is_european() && !it.sees(Cursor::eu_numbers) => {
                    (it.eu_marker().is_some() || numbers.marker.is_some() || kind == Kind::EuDirective).then_some(kind)
                }
                Term::Decision => numbers.marker.and(Some(Kind::EuDecision)),
                _ => None,
            });
            let known = || {
                let same = |found: &&Found| {
                    numbers.act(found.act.kind).is_some_and(|act| act.id.is_some() && act.id == found.act.id)
                };
                self.found
                    .iter()
                    .rev()
                    .take(BACK_REACH)
                    .filter(|found| found.act.kind.is_european())
                    .find(same)
                    .map(|found| found.act.kind)
            };
            let recent = self.eu_kind.filter(|(_, place)| start - place < KIND_REACH).map(|(kind, _)| kind);
            let guessed =
                || numbers.marker.map(|_| known().or(numbers.evident_kind()).or(recent).unwrap_or(Kind::EuAct));
            numbers.act(named.or_else(guessed)?)
        })
    }

    /// `ίδιου νόμου`, or `ίδιου άρθρου`, which completes the provisions too.
    fn same_act(&self, it: &mut Cursor, provisions: &mut [Provision]) -> Option<Act> {
        it.read(|it| {
            it.one_of(&[Term::Same])?;
            it.skip(&[Term::Same]);
            let term = it.term()?;
            if let Some(act) = it.read(|it| {
                if let Term::Act(kind) = term { it.statute(kind).or_else(|| it.eu_act(kind, false)) } else { None }
            }) {
                return Some(act);
            }
            if let Term::Level(Level::Article, _) = term {
                let last = self.found.last().filter(|_| self.knows_article && !it.sees(|it| it.number(4)))?;
                let article = &last.provisions.last()?[0];
                provisions.iter_mut().for_each(|provision| provision[0].clone_from(article));
                return Some(last.act.clone());
            }
            let fits = |kind: Kind| match term {
                Term::Act(Kind::Law) => matches!(kind, Kind::Law | Kind::EmergencyLaw),
                Term::Act(wanted) => kind == wanted,
                Term::AnyCode => kind == Kind::Code,
                Term::AnyDecree => kind.is_decree(),
                Term::Code(index) => kind == CODES[index].kind,
                Term::Decision => matches!(kind, Kind::MinisterialDecision | Kind::Decision),
                _ => false,
            };
            self.found.iter().rev().take(BACK_REACH).map(|found| &found.act).find(|act| fits(act.kind)).cloned()
        })
    }

    /// Records a citation with its issue of the gazette, and the acts that are listed after it.
    fn keep(
        &mut self,
        it: &mut Cursor,
        mut start: usize,
        mut act: Act,
        mut provisions: Vec<Provision>,
        series: Option<Series>,
    ) {
        loop {
            if act.gazette.is_none() && act.year.is_some() && !act.kind.is_european() {
                act.gazette = it.own_issue().and_then(|issue| issue.gazette);
                let mut after = *it;
                if matches!(act.kind, Kind::MinisterialDecision | Kind::Decision) {
                    after.skip_issuers();
                }
                after.title();
                let (issue_start, issue) = (after.at, act.gazette.is_none().then(|| after.own_issue()).flatten());
                if let Some(issue) = issue {
                    (act.gazette, self.taken_issue) = (issue.gazette, issue_start..after.at);
                }
            }
            if act.kind != Kind::Gazette {
                self.knows_article = provisions.last().is_some_and(|provision| provision[0].is_some());
            }
            self.found.push(Found { span: start..it.at, act, provisions: std::mem::take(&mut provisions) });
            // A title may cite other acts, so a list is followed only where there is none.
            let next = it.read(|it| {
                it.separator()?;
                it.one_of(&[Term::The]);
                let start = it.past_spaces().at;
                it.past_spaces().peek(0).is_ascii_digit().then_some(()).or(it.sees(Cursor::eu_marker).then_some(()))?;
                let act = match series.as_ref()? {
                    Series::Statutes(kind) => it.statute(*kind).filter(|act| act.number.is_some())?,
                    Series::European(kind) => {
                        it.eu_numbers().and_then(|numbers| numbers.act(numbers.evident_kind().unwrap_or(*kind)))?
                    }
                    Series::Judgments(court) => it.judgment(court)?,
                };
                let is_other_kind = it.sees(|it| {
                    (
                        it.bracketed_issue(),
                        it.skip(&[Term::Joint]),
                        it.term().filter(|term| matches!(term, Term::Decision | Term::Act(_))),
                    )
                        .2
                });
                (!is_other_kind).then_some((start, act))
            });
            let Some(next) = next else { return };
            (start, act) = next;
        }
    }
}
