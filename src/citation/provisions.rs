//! Articles, paragraphs and cases, in either order, with their lists and ranges.

use super::cursor::Cursor;
use super::folded::{SECTION, is_capital, is_greek, is_letter, spelt};
use super::terms::{Level, Term};

/// The most provisions that one phrase gives. A longer range is one provision, as `1-200`.
const MOST: usize = 60;
const MOST_UNITS: usize = 24;

#[rustfmt::skip]
const NUMERALS: [&str; 20] =
    ["α", "β", "γ", "δ", "ε", "στ", "ζ", "η", "θ", "ι", "ια", "ιβ", "ιγ", "ιδ", "ιε", "ιστ", "ιζ", "ιη", "ιθ", "κ"];

/// An article, a paragraph and a case, as far as they are named.
pub type Provision = [Option<String>; 3];

/// The provisions of a phrase that share an article, with the values of each level.
#[derive(Default)]
struct Group {
    values: [Vec<String>; 4],
    /// Whether its article came last, as in `παρ. 2 του άρθρου 5`.
    is_rising: bool,
}

impl Group {
    fn is_empty(&self) -> bool {
        self.values.iter().all(Vec::is_empty)
    }

    /// Of several values, the one nearest in the text to the level below has that level's parts.
    fn provisions(&self, level: usize, above: &Provision, all: &mut Vec<Provision>) {
        let Some(values) = self.values[..3].get(level) else { return all.push(above.clone()) };
        if values.is_empty() {
            return self.provisions(level + 1, above, all);
        }
        for (index, value) in values.iter().enumerate() {
            let mut provision = above.clone();
            provision[level] = Some(value.clone());
            let has_parts = index == if self.is_rising { 0 } else { values.len() - 1 };
            self.provisions(if has_parts { level + 1 } else { 3 }, &provision, all);
        }
    }
}

fn leading_number(value: &str) -> Option<usize> {
    value.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

/// What follows `first` up to `last`.
fn range(first: &str, last: &str) -> Option<Vec<String>> {
    let numeral = |value: &str| NUMERALS.iter().position(|numeral| *numeral == value);
    match (leading_number(first), last.parse::<usize>()) {
        (Some(from), Ok(to)) if from < to && to - from < MOST => Some((from + 1..=to).map(|n| n.to_string()).collect()),
        _ => Some(
            NUMERALS.get(numeral(first)? + 1..=numeral(last)?)?.iter().map(|numeral| numeral.to_string()).collect(),
        ),
    }
}

impl Cursor<'_> {
    fn level(&mut self) -> Option<(Level, bool)> {
        if self.mark(&[SECTION]).is_some() {
            self.mark(&[SECTION]);
            return Some((Level::Paragraph, true));
        }
        self.term_of(|term| if let Term::Level(level, is_plural) = term { Some((level, is_plural)) } else { None })
    }

    /// Whether a paragraph's word comes next, so that the number before it is an article.
    fn sees_paragraph(self) -> bool {
        self.sees(|it| {
            it.level().filter(|level| level.0 == Level::Paragraph).map(drop).or(it.one_of(&[Term::Ar]).map(drop))
        })
    }

    fn ordinal(&mut self) -> Option<String> {
        let ordinal =
            |it: &mut Self| it.term_of(|term| if let Term::Ordinal(number) = term { Some(number) } else { None });
        let first = ordinal(self)?;
        Some((first.max(1) + if first == 10 { ordinal(self).unwrap_or(0) } else { 0 }).to_string())
    }

    /// `5`, `29Α`, `3.1`, `στ΄`, `(β)` or `πρώτο`.
    fn value(&mut self, level: Level) -> Option<String> {
        let numbered = self.read(|it| {
            let start = it.at;
            it.number(4)?;
            while level > Level::Article && it.peek(0) == b'.' && it.peek(1).is_ascii_digit() {
                it.at += 1;
                it.number(2)?;
            }
            let mut value = it.since(start);
            // A letter with its sign may stand apart, as in `29 Α΄`; and `914ΑΚ` has none.
            let is_code = it.sees(|next| next.term_of(|term| matches!(term, Term::Code(1..)).then_some(())));
            let apart = level == Level::Article
                && it.peek(0) == b' '
                && is_capital(it.peek(1))
                && matches!(it.peek(2), b'\'' | b' ')
                && !it.sees(|next| next.term().filter(|&term| term != Term::The));
            if !is_code && (apart || is_letter(it.peek(0)) && it.one_of(&[Term::OrdinalEnding]).is_none()) {
                let letters = spelt(it.word().filter(|word| word.len() < 4)?);
                value += &if level == Level::Article && letters != "ο" { letters.to_uppercase() } else { letters };
            }
            (it.peek(0) == b'\'').then(|| it.at += 1);
            (it.peek(0) != b'/').then_some(value)
        });
        let lettered = |it: &mut Self| {
            let has_bracket = it.mark(b"(").is_some();
            let is_term = it.sees(Self::term);
            let start = it.past_spaces().at;
            let word = it.word().filter(|word| word.len() < 5 && level > Level::Article)?;
            // Paragraphs of omnibus laws go by `ΙΑ.2`.
            if is_capital(word[0])
                && matches!((it.peek(0), it.peek(1)), (b'.', b'0'..=b'9') | (b'0'..=b'9', _))
                && !is_term
            {
                it.mark(b".");
                return it.number(2).map(|_| it.since(start));
            }
            let is_marked = matches!(it.peek(0), b'\'' | b')')
                && !it.sees(|next| next.mark(b"'").and(next.one_of(&[Term::NumberSign, Term::Ar])));
            (it.peek(0) == b'\'' || it.peek(0) == b')' && (has_bracket || level > Level::Paragraph))
                .then(|| it.at += 1);
            (has_bracket && it.peek(0) == b')').then(|| it.at += 1);
            (is_marked && word.len() < 4 || !is_term && word.len() < 3 && (is_greek(word[0]) || level > Level::Case))
                .then(|| spelt(word))
        };
        // A law that ratifies a text has both an `άρθρο πρώτο` and, in that text, an `άρθρο 1`.
        let ending = if level == Level::Article { "ο" } else { "" };
        numbered.or_else(|| Some(self.ordinal()? + ending)).or_else(|| self.read(lettered))
    }

    /// Values with commas, `και` and ranges between them, for as long as `belongs` says that the next one does.
    fn values(&mut self, level: Level, belongs: impl Fn(&[String], &str, Self) -> bool) -> Option<Vec<String>> {
        let mut values = vec![self.value(level)?];
        while values.len() < MOST {
            self.one_of(&[Term::Following]);
            let until = |it: &mut Self| it.mark(b"-").map(drop).or_else(|| it.one_of(&[Term::Until]).map(drop));
            if let Some(last) = self.read(|it| until(it).and(it.value(level))) {
                let first = values.pop()?;
                match range(&first, &last) {
                    Some(rest) => values.extend([first].into_iter().chain(rest)),
                    None if leading_number(&first) == leading_number(&last) => values.extend([first, last]),
                    None => values.push(format!("{first}-{last}")),
                }
            } else if let Some(next) =
                self.read(|it| it.separator().and(it.value(level)).filter(|next| belongs(&values, next, *it)))
            {
                values.push(next);
            } else {
                break;
            }
        }
        Some(values)
    }

    /// A phrase that names provisions. It may start with bare numbers if those are `articles`.
    pub fn provisions(&mut self, mut has_articles: bool) -> Option<Vec<Provision>> {
        let mut groups = vec![Group::default()];
        for _ in 0..MOST_UNITS {
            if self.read(|it| it.unit(&mut groups, &mut has_articles)).is_none() {
                break;
            }
        }
        let mut all = Vec::new();
        for (index, group) in groups.iter().enumerate().filter(|(_, group)| !group.is_empty()) {
            // A group without an article has that of the next, as in `παρ. 1 και την παρ. 3 του άρθρου 5`, or else of the last.
            let after =
                groups[index + 1..].iter().find(|group| !group.values[0].is_empty()).filter(|group| group.is_rising);
            let before = groups[..index].iter().rev().find_map(|group| group.values[0].last());
            let article = after.and_then(|group| group.values[0].first()).or(before);
            group.provisions(0, &[article.cloned(), None, None], &mut all);
        }
        all.dedup();
        (!all.is_empty()).then_some(all)
    }

    /// One level's word and values. `lists_articles` says that a bare number may be one more article.
    fn unit(&mut self, groups: &mut Vec<Group>, lists_articles: &mut bool) -> Option<()> {
        let current = groups.last()?;
        let is_first = current.is_empty();
        let (has_comma, has_and) = (self.mark(b",").is_some(), self.one_of(&[Term::And]).is_some());
        let has_the = self.one_of(&[Term::The]).is_some();
        let ordinal = self.read(|it| {
            it.skip(&[Term::Same]);
            let ordinal = it.ordinal().filter(|_| it.sees(Self::level));
            ordinal.or_else(|| {
                it.value(Level::Case).filter(|_| {
                    !is_first && !has_comma && it.sees(|next| next.level().filter(|level| level.0 == Level::Lower))
                })
            })
        });
        let has_article = !current.values[0].is_empty();
        let is_falling = has_article && !current.is_rising;
        let may_be_article =
            *lists_articles || is_falling && self.sees(|it| it.number(4).filter(|_| it.sees_paragraph()));
        let signed = self.one_of(if is_first { &[Term::Ar] } else { &[Term::Ar, Term::NumberSign] });
        let (level, is_plural) = match (signed, self.level()) {
            (_, Some(level)) => level,
            (Some(_), _) if has_article && !has_the && !has_and && !current.is_rising => (Level::Paragraph, true),
            (Some(Term::Ar), _) => (Level::Article, true),
            (None, _) if may_be_article && (is_first || has_comma || has_and) => (Level::Article, true),
            // A case may follow its paragraph with no word, as in `παρ. 1 γ΄`.
            (None, _)
                if !is_first && !has_the && !has_comma && !has_and && !self.past_spaces().peek(0).is_ascii_digit() =>
            {
                (Level::Case, false)
            }
            _ => return None,
        };
        self.mark(b".");
        let (is_listing, article) =
            (*lists_articles && is_falling, current.values[0].last().and_then(|it| leading_number(it)));
        let articles = groups.iter().map(|group| group.values[0].len()).sum::<usize>();
        // After `άρθρα 5 παρ. 1,` a number is the next paragraph or the next article.
        let belongs = |values: &[String], next: &str, after: Self| {
            let (last, next) = (values.last().and_then(|last| leading_number(last)), leading_number(next));
            let is_last_of_all = articles == 1 && !after.sees(|it| it.separator());
            let is_near = last.zip(next).is_some_and(|(last, next)| next > last && next <= last + 4);
            let is_far_below = article.zip(next).is_some_and(|(article, next)| article >= 100 && next <= 30);
            let is_article =
                is_falling && after.sees_paragraph() || is_listing && !is_far_below && (!is_near || is_last_of_all);
            level == Level::Article || next.is_none() || !is_article
        };
        let values = ordinal.map(|ordinal| vec![ordinal]).or_else(|| self.values(level, belongs))?;

        let is_taken = !current.values[level as usize].is_empty() && level != Level::Lower;
        if !is_first && (is_taken || has_and || has_comma && has_the && has_article) {
            groups.push(Group::default());
        }
        let group = groups.last_mut()?;
        if level == Level::Article {
            (group.is_rising, *lists_articles) = (!group.is_empty(), is_plural);
        }
        group.values[level as usize] = values;
        Some(())
    }
}
