//! A report's folder: each table and figure in files of its own, and all of them in report.md and report.tex.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;

use super::comparison::Comparison;
use super::curves;
use super::figure::plot::Plot;
use super::sheet::{Sheet, csv, latex, markdown};
use crate::run::{History, Run};

pub struct ReportWriter {
    folder: PathBuf,
    markdown: String,
    latex: String,
}

impl ReportWriter {
    /// Makes `folder`.
    pub fn new(folder: &Path, title: &str) -> Result<Self> {
        fs::create_dir(folder)?;
        Ok(Self {
            folder: folder.to_owned(),
            markdown: format!("# {}\n", markdown::text(title)),
            latex: format!("{}\\section*{{{}}}\n", latex::PREAMBLE, latex::text(title)),
        })
    }

    pub fn add_note(&mut self, note: &str) {
        self.markdown += &format!("\n{}\n", markdown::text(note));
        self.latex += &format!("\n{}\n\n", latex::text(note));
    }

    pub fn add_sheet(&mut self, sheet: &Sheet) -> Result<()> {
        let path = |extension: &str| self.folder.join(format!("{}.{extension}", sheet.name));
        csv::write(&path("csv"), csv::rows(sheet))?;
        fs::write(path("tex"), latex::table(sheet))?;

        self.markdown += &format!("\n{}", markdown::table(sheet));
        self.latex += &format!("\\input{{{}.tex}}\n", sheet.name);
        Ok(())
    }

    fn show_figure(&mut self, name: &str) {
        self.markdown += &format!("\n![{name}]({name}.svg)\n");
        self.latex += &latex::figure(name);
    }

    pub fn add_plot(&mut self, name: &str, plot: &Plot) -> Result<()> {
        self.show_figure(name);
        plot.save(&self.folder, name)
    }

    pub fn add_comparison(&mut self, comparison: &Comparison) -> Result<()> {
        comparison.sheets.iter().try_for_each(|sheet| self.add_sheet(sheet))?;
        for (name, bars) in &comparison.bars {
            self.show_figure(name);
            bars.save(&self.folder, name)?;
        }
        comparison.details.iter().try_for_each(|sheet| self.add_sheet(sheet))
    }

    /// The runs' curves in one figure, and their numbers. Several runs get a folder each, as TensorBoard wants.
    pub fn add_histories(&mut self, runs: &[(Run, History)]) -> Result<()> {
        let named: Vec<_> = runs.iter().map(|(run, history)| (run.name.as_str(), history)).collect();
        match named[..] {
            [] => {}
            [(name, history)] => self.add_plot("curves", &curves::of_one(name, history))?,
            _ => {
                self.add_plot("curves", &curves::of_several(&named))?;
                self.add_plot("curves-by-time", &curves::by_time(&named))?;
            }
        }
        for (run, history) in runs {
            let folder = if runs.len() == 1 { self.folder.clone() } else { self.folder.join("runs").join(&run.name) };
            fs::create_dir_all(&folder)?;
            let end = run.last_active().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
            curves::write_csv(&folder, history)?;
            curves::write_events(&folder, history, end.as_secs_f64())?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        fs::write(self.folder.join("report.md"), self.markdown)?;
        Ok(fs::write(self.folder.join("report.tex"), self.latex + "\\end{document}\n")?)
    }
}
