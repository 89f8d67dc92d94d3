//! The methods on a bag of n-grams: an SVM, boosted trees, or their blend.

use anyhow::{Context, Result};

use super::fitting::{Fitting, Solvers, Vectorized};
use super::{TopicMethod, TrainingSet};
use crate::data::topics::Example;
use crate::model::bag::svm::Solver;
use crate::model::bag::trees::Growth;
use crate::model::bag::{BagConfig, MIN_DOCUMENTS, Terms};
use crate::model::{Placement, Stored};
use crate::settings::{Counted, Kernel, Method, Resolver, within};
use crate::task::{Inputs, ModelKind, Prepared, Profile, Workspace};
use crate::train::Cadence;

pub struct BagOfNgrams {
    method: Method,
    terms: Terms,
    /// The longest n-gram, and how many are kept.
    vocabulary: (usize, usize),
    solvers: Solvers,
    cadence: Cadence,
}

impl BagOfNgrams {
    pub fn resolve(method: Method, given: &mut Resolver) -> Result<Self> {
        let terms = Terms {
            counted: given.terms().or(Counted::All),
            stem: given.stem().or(5),
            title_weight: given.title_weight().or(4),
            min_documents: given.min_documents().or(MIN_DOCUMENTS),
        };
        let svm = method.has_machines().then(|| (given.kernel().or(Kernel::Linear), given.cost().or(8.0) as f32));
        let (mut trees, mut cadence) = (None, Cadence::evaluated_once(given));
        if method.has_trees() {
            let (rate, max_depth, least) =
                (given.lr().or(0.3), given.max_depth().or(2), given.min_child_weight().or(0.5));
            within("lr", rate, 1e-6..=1.0)?;
            trees =
                Some((Growth { rate: rate as f32, max_depth, min_child_weight: least as f32 }, given.steps().or(800)));
            cadence = Cadence::resolve(given, 6);
            cadence.eval_every = Some(given.eval_every().or(5));
        }
        let vocabulary = (given.ngrams().or(3), given.features().or(400_000));
        Ok(Self { method, terms, vocabulary, solvers: Solvers { svm, trees }, cadence })
    }
}

impl TopicMethod for BagOfNgrams {
    fn profile(&self) -> Profile {
        Profile { kind: ModelKind::Bag, cadence: self.cadence, placement: Placement::CPU }
    }

    fn windows(&self, _: bool) -> usize {
        1
    }

    fn name_weight(&self) -> f64 {
        0.5
    }

    fn check(&self, train: &[Example]) -> Result<()> {
        self.solvers.svm.map_or(Ok(()), |(kernel, _)| Solver::check(kernel, train.len()))
    }

    fn prepare(&self, set: TrainingSet, inputs: Inputs, run: &dyn Workspace) -> Result<Prepared> {
        let TrainingSet { train, dev, topics } = set;
        let terms = if inputs.is_format_1 { Terms { min_documents: 0, ..self.terms } } else { self.terms };
        let config = BagConfig::new(self.method, terms, self.solvers.svm.map(|(kernel, _)| kernel), topics);
        run.progress("counting n-grams", 0, 1)?;
        let vectorized = Vectorized::new(&train, &dev, &config, self.vocabulary)?;
        drop((train, dev));
        let checkpoint = run.checkpoint(vectorized.fingerprint())?;
        if checkpoint.is_none() {
            // Weights from an attempt that saved no checkpoint may be those of other n-grams.
            Stored::discard_weights(&run.model_folder())?;
            config.create(&run.model_folder(), &vectorized.ngrams)?;
        }
        let (state, proceed) = (checkpoint.as_ref().map(|it| &it.state), || run.progress("preparing the solver", 0, 1));
        let learner =
            Box::new(Fitting::new(vectorized, &config, (self.solvers, inputs.reading.seed), state, &proceed)?);
        Ok(Prepared { learner, position: checkpoint.map(|it| it.position).unwrap_or_default(), cadence: self.cadence })
    }

    fn fingerprint(&self, train: &[Example], dev: &[Example], stored: &Stored) -> Result<u64> {
        let (_, config) = stored.bag()?.context("its model is not of its method")?;
        Ok(Vectorized::new(train, dev, &config, self.vocabulary)?.fingerprint())
    }
}
