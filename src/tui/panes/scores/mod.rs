//! The scores pane: how a fine-tuned model does on dev, and where it goes wrong.

mod confusion;
mod mistakes;
mod rows;
mod sweep;
mod table;

use ratatui::layout::Rect;

use crate::display::grouped;
use crate::lab::{Fault, Review};
use crate::run::Run;
use crate::settings::TaskKind;
use crate::tui::action::cycled;
use crate::tui::asked::Outcome;
use crate::tui::layout::{Pane, View};
use crate::tui::paint::Painter;
use crate::tui::state::State;
use rows::{LabelFilter, Row};

/// Asks for the mistakes of a run's best model, which is that of `step`.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub run: Run,
    pub step: u64,
    /// Or for its disagreements with this run's, of that step.
    pub rival: Option<(Run, u64)>,
}

pub struct Reviewed {
    pub levels: Vec<Review>,
    /// Whether it is better than its rival.
    pub verdict: Option<String>,
}

#[derive(Default)]
pub struct ScoresPane {
    /// The column that the rows are sorted by: names in their own order, figures downwards.
    sorted_by: usize,
    pub is_reversed: bool,
    /// Which mistakes are listed.
    level: usize,
    labels: LabelFilter,
    fault: Option<Fault>,
    /// The view and the row that they were opened from.
    came_from: Option<(View, usize)>,

    asked: Option<Question>,
    /// The step of the model that is reviewed. Its review stays on screen until that of a better one is ready.
    shown_step: Option<u64>,
    reviews: Option<Outcome<Reviewed>>,
    pub progress: f64,
}

impl ScoresPane {
    pub fn sort_by(&mut self, column: usize) {
        (self.is_reversed, self.sorted_by) = (column == self.sorted_by && !self.is_reversed, column);
    }

    pub fn sort_by_next(&mut self) {
        self.sort_by((self.sorted_by + 1) % table::TITLES.len());
    }

    pub fn take(&mut self, question: &Question, reviews: Outcome<Reviewed>) {
        if self.asked.as_ref() == Some(question) {
            (self.reviews, self.shown_step) = (Some(reviews), Some(question.step));
        }
    }

    pub fn forget_review(&mut self) {
        *self = Self { sorted_by: self.sorted_by, is_reversed: self.is_reversed, ..Self::default() };
    }

    fn levels(&self) -> &[Review] {
        self.reviews.as_ref().and_then(|reviewed| Some(&reviewed.as_ref().ok()?.levels[..])).unwrap_or_default()
    }

    /// The level may have been chosen in a review that had more of them.
    fn review(&self) -> Option<&Review> {
        self.levels().get(self.level).or(self.levels().last())
    }
}

fn needs_review(view: View) -> bool {
    matches!(view, View::Confusion | View::Mistakes | View::Versus)
}

pub fn has_levels(state: &State) -> bool {
    needs_review(state.view()) && state.scores.levels().len() > 1
}

/// The first overlaid run that is of the same task and has scores, and the step of its best model.
fn rival(state: &State) -> Option<(Run, u64)> {
    let own = state.scored()?;
    let mut rivals = state.plotted().filter(|other| other.run != own.run && other.task() == own.task());
    rivals.find_map(|rival| Some((rival.run.clone(), rival.history.best()?.step)))
}

pub fn question(state: &mut State) -> Option<Question> {
    let trace = state.scored().filter(|_| needs_review(state.views[Pane::Scores as usize]))?;
    let rival = if state.views[Pane::Scores as usize] == View::Versus { Some(rival(state)?) } else { None };
    let (question, pane) =
        (Question { run: trace.run.clone(), step: trace.history.best()?.step, rival }, &mut state.scores);
    let runs = |it: &Question| (it.run.clone(), it.rival.clone().map(|(run, _)| run));
    if pane.asked.as_ref().is_some_and(|asked| runs(asked) != runs(&question)) {
        (pane.asked, pane.reviews, pane.shown_step) = (None, None, None);
    }
    // A review under way is waited for, or with frequent evaluations none would ever end.
    let is_needed = |asked: &Question| *asked != question && pane.shown_step == Some(asked.step);
    pane.asked.as_ref().is_none_or(is_needed).then(|| {
        pane.progress = 0.0;
        pane.asked.insert(question).clone()
    })
}

/// For a view that was chosen by its name, not opened from a row.
pub fn look_afresh(state: &mut State) {
    let pane = &mut state.scores;
    (pane.labels, pane.fault, pane.came_from) = (LabelFilter::All, None, None);
    pane.asked.take_if(|_| matches!(pane.reviews, Some(Err(_))));
}

pub fn open_mistakes(state: &mut State) {
    let (view, row) = (state.view(), state.row(Pane::Scores));
    let chosen = match view {
        View::Table | View::Trend => {
            let rows = rows::shown(state);
            rows.get(row).or(rows.last()).map(|Row { level, labels, .. }| (*level, labels.clone()))
        }
        View::Confusion => {
            state.scores.review().map(|review| (state.scores.level, confusion::labels_of_row(review, row)))
        }
        _ => None,
    };
    let Some((level, labels)) = chosen else { return };
    let pane = &mut state.scores;
    (pane.level, pane.labels, pane.fault) = (level, labels, None);
    pane.came_from = Some((view, row));
    state.show(View::Mistakes);
}

/// Returns whether there were any to close.
pub fn close_mistakes(state: &mut State) -> bool {
    let is_open = state.view() == View::Mistakes;
    let Some((view, row)) = state.scores.came_from.take_if(|_| is_open) else { return false };
    state.show(view);
    *state.row_mut() = row;
    true
}

pub fn next_level(state: &mut State) {
    let pane = &mut state.scores;
    (pane.level, pane.labels) = ((pane.level + 1) % pane.levels().len().max(1), LabelFilter::All);
    *state.row_mut() = 0;
}

pub fn next_fault(state: &mut State) {
    let found = mistakes::faults(&state.scores).into_keys().map(Some);
    state.scores.fault = cycled(&Vec::from_iter([None].into_iter().chain(found)), state.scores.fault, 1);
    *state.row_mut() = 0;
}

/// Returns the caption.
pub fn draw(state: &State, painter: &mut Painter, view: View, area: Rect) -> String {
    if view == View::Sweep {
        return sweep::draw(state, painter, area);
    }
    let Some((trace, latest)) = state.scored().and_then(|trace| Some((trace, trace.history.evaluations.last()?)))
    else {
        painter.advice(area, &advice(state));
        return String::new();
    };
    let owner = if Some(&trace.run) == state.run.as_ref() { String::new() } else { format!("{}: ", trace.run.name) };
    if !needs_review(view) {
        let best = trace.history.best().filter(|best| best.step != latest.step);
        let best = best.map(|best| format!(" · best at {}", grouped(best.step))).unwrap_or_default();
        if view == View::Table {
            table::draw(state, painter, area)
        } else {
            table::draw_trend(state, painter, trace, area)
        };
        return format!("{owner}dev at step {}{best}", grouped(latest.step));
    }
    if view == View::Versus && rival(state).is_none() {
        painter.advice(area, "To see where two models disagree, press `r`, and `tab` on another run of this task.");
        return String::new();
    }
    let pane = &state.scores;
    match (&pane.reviews, pane.review()) {
        (Some(Err(error)), _) => painter.advice(area, error),
        (_, None) => painter.advice(area, &format!("Going through the dev data… {:.0}%", 100.0 * pane.progress)),
        (_, Some(review)) if view == View::Confusion => confusion::draw(painter, review, state.row(Pane::Scores), area),
        (_, Some(review)) => mistakes::draw(state, painter, review, area),
    }
    let level = pane.review().filter(|review| !review.name.is_empty()).map(|review| format!("{} · ", review.name));
    let step = pane.shown_step.or(pane.asked.as_ref().map(|asked| asked.step)).unwrap_or(0);
    format!("{owner}{}the best model, of step {}", level.unwrap_or_default(), grouped(step))
}

fn advice(state: &State) -> String {
    match (state.scored_run(), &state.run) {
        (Some(run), _) => format!("The scores of {} come with its first evaluation.", run.name),
        (None, Some(run)) if state.task() == Some(TaskKind::Pretrain) => {
            format!(
                "No scores yet. Press `n` to fine-tune this model, or run\n\n`nomolab train ner DATA --model {}`",
                run.name
            )
        }
        (None, _) => "Scores appear here when a model is fine-tuned. Press `n` to start one.".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_review_with_fewer_levels_than_the_last_is_shown() {
        let reviews = Some(Ok(Reviewed { levels: vec![Review::default()], verdict: None }));
        assert!(ScoresPane { level: 2, reviews, ..ScoresPane::default() }.review().is_some());
    }
}
