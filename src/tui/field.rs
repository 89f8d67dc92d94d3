//! A line of text that the user edits.

use std::ops::Range;

use crossterm::event::Event;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use tui_input::backend::crossterm::to_input_request;
use tui_input::{Input, InputRequest};

use super::paint::{Painter, below, text};
use crate::display::grouped;
use crate::probe::oddities;

const MOST_CHARACTERS: usize = 20_000;

/// With the home folder in place of `~`, since no shell reads a field.
pub fn expand(typed: &str) -> String {
    match typed.strip_prefix("~/").or((typed == "~").then_some("")).zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest).display().to_string(),
        None => typed.into(),
    }
}

#[derive(Default)]
pub struct Field {
    input: Input,
    /// Typing replaces an example; moving or deleting in it makes it the user's own.
    is_example: bool,
}

impl Field {
    pub fn example(text: &str) -> Self {
        Self { input: text.into(), is_example: true }
    }

    pub fn text(&self) -> &str {
        self.input.value()
    }

    pub fn is_example(&self) -> bool {
        self.is_example
    }

    /// Replaces the text, and puts the cursor before the byte `cursor`.
    pub fn set(&mut self, text: String, cursor: usize) {
        let cursor = text[..cursor].chars().count();
        *self = Self { input: Input::new(text).with_cursor(cursor), is_example: false };
    }

    /// The bytes of the word under the cursor, or else of the last one before it.
    pub fn word(&self, is_part: impl Fn(char) -> bool) -> Option<Range<usize>> {
        let text = self.text();
        let through_cursor: usize = text.chars().take(self.cursor() + 1).map(char::len_utf8).sum();
        let inside = text[..through_cursor].rfind(&is_part)?;
        let end = text[inside..].find(|letter| !is_part(letter)).map_or(text.len(), |length| inside + length);
        Some(text[..inside].trim_end_matches(&is_part).len()..end)
    }

    /// In characters.
    pub fn cursor(&self) -> usize {
        self.input.cursor()
    }

    /// The error says why the text was refused.
    pub fn edit(&mut self, event: &Event) -> Result<(), String> {
        match (event, to_input_request(event)) {
            (Event::Paste(text), _) => return self.insert(&text.replace("\r\n", " ").replace(['\r', '\n', '\t'], " ")),
            (_, Some(InputRequest::InsertChar(letter))) => return self.insert(&letter.to_string()),
            (_, Some(request)) => {
                self.input.handle(request);
                self.is_example = false;
            }
            (_, None) => {}
        }
        Ok(())
    }

    pub fn insert(&mut self, text: &str) -> Result<(), String> {
        let (kept, cursor) = if self.is_example { ("", 0) } else { (self.text(), self.cursor()) };
        let added = text.chars().count();
        if kept.chars().count() + added > MOST_CHARACTERS {
            let most = grouped(MOST_CHARACTERS as u64);
            return Err(format!("a prompt holds {most} characters; give longer texts to the command line"));
        }
        let value: String = kept.chars().take(cursor).chain(text.chars()).chain(kept.chars().skip(cursor)).collect();
        *self = Self { input: Input::new(value).with_cursor(cursor + added), is_example: false };
        Ok(())
    }

    /// Draws the text in at most `rows` rows, keeping the cursor in view, and returns the area below it.
    /// Characters that are not what they seem stand out.
    pub fn draw(&self, painter: &mut Painter, area: Rect, rows: u16, is_active: bool) -> Rect {
        let theme = painter.theme;
        painter.line(area, Span::styled("›", if is_active { theme.accent().bold() } else { theme.muted() }));
        let inner = Rect { x: area.x + 2, width: area.width.saturating_sub(2), ..area };
        let style = if self.is_example && is_active { Style::new().underlined() } else { Style::new() };
        let (odd, mut spans) = (oddities(self.text()), Vec::<Span>::new());
        for (place, letter) in self.text().chars().enumerate() {
            let is_odd = odd.binary_search_by_key(&place, |oddity| oddity.place).is_ok();
            let style = if is_odd { theme.warning().reversed() } else { style };
            match spans.last_mut().filter(|last| last.style == style) {
                Some(last) => last.content.to_mut().push(letter),
                None => spans.push(Span::styled(letter.to_string(), style)),
            }
        }
        // The last space gives the cursor a place at the end.
        let lines = text::wrap(Line::from_iter(spans.into_iter().chain([" ".into()])), inner.width);
        let (mut row, mut column, mut left) = (0, 0, self.cursor());
        for (index, line) in lines.iter().enumerate() {
            let letters = || line.spans.iter().flat_map(|span| span.content.chars());
            (row, column) = (index, text::width(&letters().take(left).collect::<String>()));
            let Some(rest) = left.checked_sub(letters().count()) else { break };
            left = rest;
        }
        let height = lines.len().min(rows.min(area.height).into());
        let first = if is_active { (row + 1).saturating_sub(height) } else { 0 };
        painter.lines(inner, lines.into_iter().skip(first).take(height));
        if is_active && height > 0 && inner.width > 0 {
            let column = (column as u16).min(inner.width - 1);
            painter.drawn.cursor = Some(Position::new(inner.x + column, inner.y + (row - first) as u16));
        }
        below(area, height as u16)
    }
}
