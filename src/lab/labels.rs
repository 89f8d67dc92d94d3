//! Finding wrong labels, and training again once they are corrected.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Lab;
use crate::data::corrections;
use crate::data::kind::{DataRequest, Kind};
use crate::data::splits::Split;
use crate::data::topics::Columns;
use crate::data::{records, source, store};
use crate::metrics::answers::Paired;
use crate::model::{Head, Placement};
use crate::report::contrast::Contrast;
use crate::run::{Run, RunConfig};
use crate::settings::{Encoding, Overrides};
use crate::task::suspects::{Folds, Search, Suspects};
use crate::task::{self, Review};
use crate::text::Progress;

#[derive(Clone, Debug, PartialEq)]
pub struct ReviewRequest {
    /// Labelled data, or new text.
    pub data: PathBuf,
    pub model: String,
    /// Without one: dev, or all of the data if it has none.
    pub split: Option<Split>,
    /// How many models are trained to judge what the model was trained on.
    pub folds: u64,
    pub encoding: Encoding,
    pub placement: Placement,
}

impl ReviewRequest {
    pub const USUAL_FOLDS: u64 = 3;
}

impl Lab {
    fn is_labelled(&self, ReviewRequest { data, model, encoding, .. }: &ReviewRequest) -> Result<bool> {
        let columns = match self.sessions.model(Some(model))?.head()? {
            Head::Topics(topics) => Columns { text: topics.text_column, labels: topics.label_columns },
            Head::Tags(_) | Head::MaskedLm => Columns::default(),
        };
        let data = store::locate(data)?;
        let has_records = source::files(&data)?.iter().any(|file| records::format(file).is_some());
        let columns = if has_records { columns } else { Columns::default() };
        let kind = DataRequest { data, kind: None, columns, encoding: *encoding, seed: 0 }.kind();
        // For a faulty file its own reader has the better message.
        Ok(kind.map_or(has_records, |kind| kind != Kind::Corpus))
    }

    /// The labels that are probably wrong, or for new text the answers that are least sure, without those that have
    /// been decided. `note` is told which model is being trained.
    pub(crate) fn suspects(
        &self,
        request: &ReviewRequest,
        note: &dyn Fn(&str),
        progress: Progress,
    ) -> Result<Suspects> {
        let &ReviewRequest { ref model, split, folds, encoding, placement, .. } = request;
        let (stored, run) = (self.sessions.model(Some(model))?, self.sessions.run_of_model(Some(model)));
        let of_fold = |fold| {
            note(&format!("fold {fold} of {folds}: a model that has not seen these examples"));
            let run = self.sessions.fold(
                &self.sessions.run_of_model(Some(model)).expect("only a run has folds"),
                (fold, folds),
                progress,
            )?;
            self.sessions.model(run.folder.to_str())
        };
        let recorded =
            run.map(|run| run.recorded_splits()).transpose()?.map(|it| (it, Folds { count: folds, model: &of_fold }));
        let (data, is_labelled) = (&store::locate(&request.data)?, self.is_labelled(request)?);
        let corrections = corrections::beside(data)?;
        Search { data, is_labelled, split, encoding, placement, recorded, corrections, progress }.with(&stored)
    }

    /// Makes a run like the model's own, with the corrections of the data that was reviewed. A model that has no run
    /// here is fine-tuned.
    pub(crate) fn create_corrected(&self, request: &ReviewRequest) -> Result<Run> {
        let (run, reviewed) = (self.sessions.run_of_model(Some(&request.model)), store::locate(&request.data)?);
        let (mut data, settings) = match run.as_ref().map(Run::config).transpose()? {
            Some(RunConfig { data, job, .. }) => (data, job.settings),
            None => (Vec::new(), Overrides { model: Some(request.model.clone()), ..Overrides::default() }),
        };
        let canonical = |path: &PathBuf| path.canonicalize().ok();
        let (own, whole) =
            (Vec::from_iter(data.iter().chain(&settings.dev).filter_map(canonical)), reviewed.canonicalize()?);
        if self.is_labelled(request)? && !own.iter().any(|own| whole.starts_with(own) || own.starts_with(&whole)) {
            data.push(reviewed.clone());
        }
        let decided = corrections::around(&reviewed);
        ensure!(!decided.is_empty(), "nothing has been decided about {} yet", reviewed.display());
        data.extend(decided.into_iter().filter(|file| !own.contains(file)));
        let config = self.sessions.plan(
            self.sessions.taught_task(&request.model)?,
            &data,
            &[&settings, &Overrides::default()],
        )?;
        let stem = run.map_or("model".into(), |run| run.name.split("-corrected").next().unwrap_or_default().to_owned());
        self.sessions.create(None, &format!("{stem}-corrected"), &config)
    }

    /// Whether one run is better than another on dev, in a sentence.
    pub(crate) fn verdict(&self, run: &Run, rival: &Run, progress: Progress) -> Result<String> {
        let names = [run, rival].map(|run| run.name.clone());
        Ok(Contrast::new(names, Split::Dev, &self.paired(run, Some(rival), progress)?)?.verdict())
    }

    fn paired(&self, run: &Run, rival: Option<&Run>, progress: Progress) -> Result<Paired> {
        let answers = [run]
            .into_iter()
            .chain(rival)
            .map(|run| Ok(vec![self.sessions.answers(run, Split::Dev, None, progress)?]));
        Paired::new(answers.collect::<Result<_>>()?)
    }

    /// What a run's best model gets wrong on its dev split, or where it disagrees with a rival's.
    pub(crate) fn mistakes(&self, run: &Run, rival: Option<&Run>, progress: Progress) -> Result<Vec<Review>> {
        let Paired { models, places, .. } = self.paired(run, rival, progress)?;
        let head = crate::model::Stored::Folder(run.model()).head()?;
        task::reviews(&head, &run.recorded_splits()?, &places, &models[0][0], models.get(1).map(|runs| &runs[0]))
    }
}
