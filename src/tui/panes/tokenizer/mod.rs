//! The tokenizer pane: what becomes of a text on its way to the model, in one tokenizer or several.

mod findings;

use itertools::Itertools;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::probe::{Cuts, Found, Inspection, Oddity, Subject, oddities};
use crate::text::MergeStep;
use crate::tui::asked::{Asked, Outcome};
use crate::tui::field::Field;
use crate::tui::layout::{Pane, View};
use crate::tui::paint::text::{self, counted};
use crate::tui::paint::{Painter, Theme, below};
use crate::tui::state::State;

const EXAMPLE: &str = "Με το ν. 4172/2013 (Α΄ 167) είναι φορολογητέα";
const MOST_OTHERS: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    Pieces(String),
    Stages(String),
    Merges(String),
    Vocabulary(String),
    /// From this file, or the bundled ones.
    Terms(Option<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub subjects: Vec<Subject>,
    pub query: Query,
}

pub enum Finding {
    Pieces(Inspection),
    Stages(Vec<(&'static str, Vec<String>)>),
    Merges(Vec<Vec<MergeStep>>),
    Vocabulary(Found),
    Terms(Cuts),
    /// Why the query can't be met.
    Remark(String),
}

pub type Reply = Vec<(Subject, Outcome<Finding>)>;

pub struct TokenizerPane {
    pub text: Field,
    pub query: Field,
    pub terms: Option<String>,
    /// Shown beside the run's own.
    pub others: Vec<Subject>,
    pub asked: Asked<Question, Reply>,
}

impl Default for TokenizerPane {
    fn default() -> Self {
        let (text, query) = (Field::example(EXAMPLE), Field::example("νομο"));
        Self { text, query, terms: None, others: Vec::new(), asked: Asked::default() }
    }
}

impl TokenizerPane {
    pub fn compare(&mut self, other: Subject) {
        self.others.retain(|known| *known != other);
        self.others.push(other);
        self.others.drain(..self.others.len().saturating_sub(MOST_OTHERS));
    }

    fn word(&self) -> &str {
        self.text.word(|letter| !letter.is_whitespace()).map_or("", |word| &self.text.text()[word])
    }
}

fn subjects(state: &State) -> Vec<Subject> {
    [state.subject()].into_iter().chain(state.tokenizer.others.clone()).collect()
}

pub fn question(state: &mut State) -> Option<Question> {
    let pane = &state.tokenizer;
    let query = match state.views[Pane::Tokenizer as usize] {
        View::Stages => Query::Stages(pane.text.text().into()),
        View::Merges => Query::Merges(pane.word().into()),
        View::Vocabulary => Query::Vocabulary(pane.query.text().into()),
        View::Terms => Query::Terms(pane.terms.clone()),
        _ => Query::Pieces(pane.text.text().into()),
    };
    let question = Question { subjects: subjects(state), query };
    state.tokenizer.asked.ask(question)
}

/// A tokenizer that was added and does not load is dropped, so that it is not tried again at each key.
pub fn take(state: &mut State, reply: Reply) {
    for (subject, error) in reply.iter().skip(1).filter_map(|(subject, it)| Some((subject, it.as_ref().err()?))) {
        state.tokenizer.others.retain(|other| other != subject);
        state.say(error);
    }
    state.tokenizer.asked.reply = Some(reply);
}

/// A run that is getting ready has no tokenizer at first.
pub fn tick(state: &mut State) {
    if state.tokenizer.asked.reply.iter().flatten().any(|(_, finding)| finding.is_err()) {
        state.tokenizer.asked.repeat();
    }
}

/// Returns the caption.
pub fn draw(state: &State, painter: &mut Painter, view: View, mut area: Rect) -> String {
    let (pane, theme, subjects) = (&state.tokenizer, state.theme, subjects(state));
    let field = if view == View::Vocabulary { &pane.query } else { &pane.text };
    if view != View::Terms {
        area = field.draw(painter, area, (area.height / 4).max(2), painter.has_focus && state.is_typing());
        area = painter.lines(area, flags(theme, &oddities(field.text())));
        if field.text().trim().is_empty() && view != View::Vocabulary {
            painter.advice(area, "Type or paste Greek to see its pieces.");
            return String::new();
        }
        area = below(area, (area.height > 6 && (view != View::Pieces || subjects.len() > 1)).into());
    }
    let finding = |index: usize| {
        let (_, finding) = pane.asked.reply.as_ref()?.iter().find(|(subject, _)| *subject == subjects[index])?;
        Some(finding).filter(|finding| finding.as_ref().map_or(true, |finding| finding.suits(view)))
    };
    let summary = |index| finding(index)?.as_ref().ok()?.summary();
    let titles: Vec<_> = subjects.iter().map(Subject::name).collect();
    painter.blocks(area, &titles, state.row(Pane::Tokenizer), |index, columns| match finding(index) {
        None => vec![Line::styled("Working…", theme.muted())],
        Some(Err(error)) => text::wrap(Line::styled(error.as_str(), theme.muted()), columns),
        Some(Ok(finding)) => {
            let summary = summary(index).filter(|_| titles.len() > 1).map(Line::from);
            summary.into_iter().chain(finding.lines(theme, columns, area.height > 5 && titles.len() == 1)).collect()
        }
    });
    let about = match view {
        View::Merges => Some(format!("the word at the cursor, {}", pane.word())),
        View::Terms => Some(pane.terms.clone().unwrap_or("legal terms".into())),
        _ => None,
    };
    let own = summary(0).into_iter().chain([titles[0].to_owned()]).filter(|_| titles.len() == 1);
    about.into_iter().chain(own).join(" · ")
}

/// A line on the characters that are not what they seem, if there are any.
fn flags(theme: Theme, oddities: &[Oddity]) -> Option<Line<'static>> {
    let (alike, unseen): (Vec<_>, Vec<_>) = oddities.iter().partition(|oddity| oddity.passes_for.is_some());
    let describe = |oddity: &&Oddity| match oddity.passes_for {
        Some(_) if oddity.letter.is_ascii() => format!("Latin {}", oddity.letter),
        Some(greek) => format!("U+{:04X} for {greek}", u32::from(oddity.letter)),
        None => format!("U+{:04X}", u32::from(oddity.letter)),
    };
    let part = |(found, noun): (Vec<&Oddity>, &str)| {
        let kinds = found.iter().map(describe).unique().collect_vec();
        let mut listed = kinds.iter().enumerate().map(|(index, kind)| match kinds[..index].last() {
            Some(before) if before.starts_with("Latin") => kind.trim_start_matches("Latin "),
            _ => kind,
        });
        (!found.is_empty()).then(|| format!("{} ({})", counted(found.len(), noun), listed.join(" ")))
    };
    let parts: Vec<_> = [(alike, "look-alike"), (unseen, "invisible")].into_iter().filter_map(part).collect();
    (!parts.is_empty()).then(|| Span::styled(format!("! {}", parts.join(", ")), theme.warning()).into())
}
