//! Scores as groups of level bars, with whiskers for their deviation.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::canvas::{self, text_width};
use super::{GREY, GRID, Heading, LINE, TEXT, WIDTH, colour, lettering, shortened};
use crate::display::percent;
use crate::report::spread::Spread;

/// Beyond this a picture is too tall to take in, and the tables serve better.
const MOST_BARS: usize = 200;
const BAR: i32 = 15;

pub struct Bars {
    pub title: String,
    /// A colour each.
    pub models: Vec<String>,
    /// A label, and a fraction for each model that has one.
    pub groups: Vec<(String, Vec<Option<Spread>>)>,
}

impl Bars {
    pub fn save(&self, folder: &Path, name: &str) -> Result<()> {
        let (models, all) = (self.models.len(), self.groups.len());
        let groups = &self.groups[..all.min((MOST_BARS / models.max(1)).max(1))];
        let cut = if groups.len() < all { format!(" (the first {} of {all})", groups.len()) } else { String::new() };
        let keys = self.models.iter().enumerate().map(|(index, model)| (model.as_str(), colour(index)));
        let heading = Heading::new(&format!("{}{cut}", self.title), keys, WIDTH)?;
        let labels: Vec<_> = groups.iter().map(|(label, _)| shortened(label, 40)).collect();
        let widths = labels.iter().map(|label| text_width(label, TEXT)).collect::<Result<Vec<_>>>()?;
        let (left, pitch) = (widths.into_iter().max().unwrap_or(0) + 2 * LINE, BAR * (models as i32 + 1));
        let bottom = pitch * groups.len() as i32 + BAR;
        let across = |share: f64| left + (share.clamp(0.0, 1.0) * f64::from(WIDTH as i32 - 3 * LINE - left)) as i32;

        canvas::save(folder, name, (WIDTH, heading.height + (bottom + 2 * LINE) as u32), |area| {
            let area = heading.draw(area)?;
            for hundredths in (0..=100).step_by(20) {
                let x = across(f64::from(hundredths) / 100.0);
                area.draw(&PathElement::new([(x, BAR / 2), (x, bottom)], if hundredths == 0 { GREY } else { GRID }))?;
                area.draw_text(&hundredths.to_string(), &lettering(TEXT, HPos::Center), (x, bottom + BAR))?;
            }
            for (place, ((_, scores), label)) in groups.iter().zip(&labels).enumerate() {
                let top = BAR + pitch * place as i32;
                area.draw_text(label, &lettering(TEXT, HPos::Right), (left - 10, top + (pitch - BAR) / 2))?;
                for (index, score) in scores.iter().enumerate() {
                    let Some(Spread { mean, deviation, .. }) = *score else { continue };
                    let (y, reach) = (top + BAR * index as i32 + BAR / 2, deviation.unwrap_or(0.0));
                    area.draw(&Rectangle::new([(left, y - 6), (across(mean), y + 6)], colour(index).filled()))?;
                    if deviation.is_some() {
                        let [low, high] = [mean - reach, mean + reach].map(across);
                        let whisker = [(low, y - 3), (low, y + 3), (low, y), (high, y), (high, y - 3), (high, y + 3)];
                        area.draw(&PathElement::new(whisker, BLACK))?;
                    }
                    area.draw_text(&percent(mean), &lettering(TEXT - 2, HPos::Left), (across(mean + reach) + 6, y))?;
                }
            }
            Ok(())
        })
    }
}
