//! From a sweep file or preset, and the command line, to a plan.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::Deserialize;
use toml::Value;

use super::plan::{Plan, Sampler, is_for_others};
use super::search::{Assignment, Dimension, SearchSpace};
use crate::data::{source, store};
use crate::display::spell;
use crate::run::{RunConfig, Sessions, anchored, read_settings};
use crate::settings::{Encoding, Overrides, TaskKind, WrongUsage};

const PRESETS: [(&str, &str); 10] = [
    ("thesis-ner", include_str!("../../../assets/sweeps/thesis-ner.toml")),
    ("thesis-topics", include_str!("../../../assets/sweeps/thesis-topics.toml")),
    ("glc-topics", include_str!("../../../assets/sweeps/glc-topics.toml")),
    ("glc-svm", include_str!("../../../assets/sweeps/glc-svm.toml")),
    ("glc-xgboost", include_str!("../../../assets/sweeps/glc-xgboost.toml")),
    ("glc-bigru", include_str!("../../../assets/sweeps/glc-bigru.toml")),
    ("methods", include_str!("../../../assets/sweeps/methods.toml")),
    ("starter-ner", include_str!("../../../assets/sweeps/starter-ner.toml")),
    ("best-ner", include_str!("../../../assets/sweeps/best-ner.toml")),
    ("best-topics", include_str!("../../../assets/sweeps/best-topics.toml")),
];
const MOST_RUNS: usize = 10_000;
/// Settings that change what the dev score measures, so that it can't choose between their values.
const NOT_FOR_CHOOSING: [&str; 9] =
    ["dev", "level", "label-column", "rename", "select", "seed", "tokenizer", "vocab-size", "recipe"];

pub fn preset_names() -> String {
    PRESETS.map(|(name, _)| name).join(", ")
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    task: TaskKind,
    data: Option<Value>,
    test: Option<PathBuf>,
    config: Option<PathBuf>,
    models: Option<Vec<String>>,
    #[serde(default)]
    sampler: Sampler,
    trials: Option<usize>,
    seeds: Option<usize>,
    #[serde(default)]
    settings: Assignment,
    #[serde(default)]
    compare: Assignment,
    #[serde(default)]
    search: Assignment,
    #[serde(default)]
    each: Vec<Assignment>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Range {
    from: Value,
    to: Value,
    #[serde(default)]
    log: bool,
}

/// What the command line gives. It all overrides the file.
#[derive(Default)]
pub struct SweepRequest {
    /// A file, or a preset's name.
    pub file: PathBuf,
    pub data: Vec<PathBuf>,
    pub models: Vec<String>,
    pub seeds: Option<usize>,
    pub config: Option<PathBuf>,
    /// Each holds for every run, and is no longer searched or compared.
    pub settings: Overrides,
}

/// Data that a file in `folder` names, in a form that is the same however it was typed.
fn locate(named: &Path, folder: &Path) -> Result<PathBuf> {
    let path = path::absolute(store::locate(&store::relative_to(folder, named))?)?;
    Ok(path.canonicalize().unwrap_or(path))
}

/// Reads settings whose paths count from one folder.
struct Reader<'a> {
    sessions: &'a Sessions,
    /// The file that they are in; empty for the command line.
    file: &'a Path,
}

impl Reader<'_> {
    /// The settings under their usual names, with values of their own types, and paths that hold from anywhere.
    fn settled(&self, settings: Overrides) -> Result<Assignment> {
        let mut settings = self.sessions.lasting(anchored(settings, self.file))?;
        settings.dev = settings.dev.map(|dev| dev.canonicalize().unwrap_or(dev));
        Ok(Assignment::try_from(settings)?)
    }

    fn setting(&self, name: &str, value: &Value) -> Result<(String, Value)> {
        let given = Assignment::from_iter([(name.to_owned(), value.clone())]);
        let settled = self.settled(Overrides::parse(&given.to_string())?)?;
        settled.into_iter().next().with_context(|| format!("`{name}` is not a setting; it belongs at the file's top"))
    }

    fn dimension(&self, name: &str, given: &Value) -> Result<(String, Dimension)> {
        const FORMS: &str = "give a list such as [8, 16], or a range such as { from = 1e-5, to = 1e-3, log = true }";
        match given {
            Value::Array(values) => {
                ensure!(values.len() <= MOST_RUNS, "it has {} values; the limit is {MOST_RUNS}", values.len());
                let name = self.setting(name, values.first().context("its list is empty")?)?.0;
                let mut settled = Vec::new();
                for value in values {
                    let value = self.setting(&name, value)?.1;
                    ensure!(!settled.contains(&value), "it lists {} twice", spell(&value));
                    settled.push(value);
                }
                Ok((name, Dimension::Values(settled)))
            }
            Value::Table(_) => {
                let Range { from, to, log } = given.clone().try_into().context(FORMS)?;
                let ((name, from), (_, to)) = (self.setting(name, &from)?, self.setting(name, &to)?);
                let (from, to, whole) = match (from, to) {
                    (Value::Integer(from), Value::Integer(to)) => (from as f64, to as f64, true),
                    (Value::Float(from), Value::Float(to)) => (from, to, false),
                    _ => bail!("it is no number, so list its values"),
                };
                ensure!(from < to, "its range runs from {from} to {to}; it must rise");
                ensure!(!log || from > 0.0, "a range with `log` must start above 0");
                Ok((name, Dimension::Range { from, to, log, whole }))
            }
            _ => bail!("{FORMS}; one fixed value belongs under [settings]"),
        }
    }

    fn fixed(&self, heading: &str, table: &Assignment) -> Result<Assignment> {
        let mut fixed = Assignment::new();
        for (key, value) in table {
            let advice = if value.is_array() { " is a list; move it under [search] or [compare]" } else { "" };
            let (name, value) =
                self.setting(key, value).with_context(|| format!("`{key}` under [{heading}]{advice}"))?;
            ensure!(fixed.insert(name, value).is_none(), "`{key}` is given twice under [{heading}]");
        }
        Ok(fixed)
    }

    fn space(&self, heading: &str, table: &Assignment) -> Result<SearchSpace> {
        let mut space = SearchSpace::default();
        for (key, given) in table {
            let (name, dimension) = self.dimension(key, given).with_context(|| format!("`{key}` under [{heading}]"))?;
            ensure!(space.0.insert(name, dimension).is_none(), "`{key}` is given twice under [{heading}]");
        }
        Ok(space)
    }
}

/// A sweep's settings, by the part that they play.
struct Parts {
    fixed: Assignment,
    /// At least one. Each is compared at every point of `compared`.
    each: Vec<Assignment>,
    compared: SearchSpace,
    searched: SearchSpace,
}

/// Each of `each` at every one of the `points` of `compared` that makes a difference to it.
fn contenders_of(each: &[Assignment], compared: &SearchSpace, points: usize) -> Vec<Assignment> {
    let mut contenders = Vec::new();
    for (own, index) in each.iter().flat_map(|own| (0..points).map(move |index| (own, index))) {
        let point = compared.grid_point(index).into_iter().filter(|(name, _)| !is_for_others(name, own, each));
        let contender: Assignment = own.clone().into_iter().chain(point).collect();
        contenders.extend((!contenders.contains(&contender)).then_some(contender));
    }
    contenders
}

impl SweepRequest {
    /// The name of a sweep that is given none.
    pub fn name(&self) -> String {
        self.file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Whether it holds no more than a name, which may be that of a sweep to continue.
    pub fn is_bare(&self) -> bool {
        let has_settings = Assignment::try_from(&self.settings).is_ok_and(|settings| !settings.is_empty());
        let has_lists = !self.data.is_empty() || !self.models.is_empty();
        !(self.file.is_file() || has_settings || has_lists || self.seeds.is_some() || self.config.is_some())
    }

    pub fn plan(&self, sessions: &Sessions) -> Result<Plan> {
        let text = match PRESETS.iter().find(|(name, _)| self.file == Path::new(name) && !self.file.is_file()) {
            Some((_, text)) => text.to_string(),
            None if self.file.exists() => source::read(&self.file, Encoding::Utf8)?,
            None => bail!("{} is no file, no sweep, and none of the presets {}", self.file.display(), preset_names()),
        };
        Ok(self.read(&text, sessions).with_context(|| format!("in {}", self.file.display())).map_err(WrongUsage)?)
    }

    fn read(&self, text: &str, sessions: &Sessions) -> Result<Plan> {
        let file: File = toml::from_str(text)?;
        let (folder, here) = (self.file.parent().unwrap_or(Path::new("")), Path::new(""));
        let (beside, typed) = (Reader { sessions, file: &self.file }, Reader { sessions, file: here });
        let Parts { fixed: settings, each, compared, searched: space } = self.settings(&file, &beside, &typed)?;

        let data: Vec<PathBuf> = match file.data {
            _ if !self.data.is_empty() => self.data.iter().map(|data| locate(data, here)).collect::<Result<_>>()?,
            Some(Value::String(one)) => vec![locate(one.as_ref(), folder)?],
            several => {
                let named: Vec<PathBuf> =
                    several.map(Value::try_into).transpose().context("`data`")?.unwrap_or_default();
                named.iter().map(|data| locate(data, folder)).collect::<Result<_>>()?
            }
        };
        ensure!(!data.is_empty(), "it names no data; give it as in `nomolab sweep {} DATA`", self.file.display());
        let test = file.test.map(|test| locate(&test, folder)).transpose()?;
        if let Some(test) = &test {
            ensure!(test.exists(), "`test` is {}, which does not exist", test.display());
            ensure!(!data.contains(test), "`test` is the training data; leave it out to use that data's test split");
        }
        let in_folder = |config: PathBuf| if folder.join(&config).is_file() { folder.join(config) } else { config };
        let config = self.config.clone().or(file.config.map(in_folder));
        let base = config.map(|config| read_settings(file.task, &config)).transpose()?.unwrap_or_default();

        let trials = match (file.sampler, file.trials, space.size()) {
            // With nothing to choose, only the repeats are run.
            _ if space.0.is_empty() => 0,
            (Sampler::Grid, None, Some(size)) => size,
            (Sampler::Grid, Some(_), _) => bail!("a grid tries every point; `trials` is for sampler = \"tpe\""),
            (Sampler::Grid, _, None) => bail!("a grid needs lists of values; a range is for sampler = \"tpe\""),
            (Sampler::Tpe, Some(trials @ 1..), size) => trials.min(size.unwrap_or(trials)),
            (Sampler::Tpe, ..) => bail!("TPE needs a number of trials, such as `trials = 20`"),
        };
        let seeds = self.seeds.or(file.seeds).unwrap_or(5);
        ensure!(seeds > 0, "`seeds` is 0; the winner is repeated at least once");
        let points = compared.size().context("[compare] takes lists of values, not ranges")?;
        let contenders = points.saturating_mul(each.len());
        let runs = contenders.saturating_mul(trials.saturating_add(seeds));
        ensure!(runs <= MOST_RUNS, "it makes {runs} runs, and the limit is {MOST_RUNS}; try sampler = \"tpe\"");
        let mut plan = Plan {
            task: file.task,
            test,
            data,
            sampler: file.sampler,
            trials,
            seeds,
            base: typed.settled(base)?,
            settings,
            contenders: contenders_of(&each, &compared, points),
            space,
        };
        // Settings that are wrong get their message when the plan is checked.
        if let (None, Ok(job)) = (&plan.test, plan.rough_job(0, &plan.space.grid_point(0))) {
            plan.test = RunConfig::new(plan.data.clone(), job).named_test_data().cloned();
        }
        Ok(plan)
    }

    fn settings(&self, file: &File, beside: &Reader, typed: &Reader) -> Result<Parts> {
        let mut fixed = beside.fixed("settings", &file.settings)?;
        let mut each = file.each.iter().map(|table| beside.fixed("[each]", table)).collect::<Result<Vec<_>>>()?;
        let (mut compared, mut searched) =
            (beside.space("compare", &file.compare)?, beside.space("search", &file.search)?);
        let models =
            |reader: &Reader, names: &[String]| reader.dimension("model", &names.to_vec().into()).context("`models`");
        if let Some((name, dimension)) = file.models.as_deref().map(|names| models(beside, names)).transpose()? {
            ensure!(compared.0.insert(name, dimension).is_none(), "give `models` or `model` under [compare], not both");
        }
        let own = each.iter().flat_map(Assignment::keys).unique();
        let names = fixed.keys().chain(own).chain(compared.0.keys()).chain(searched.0.keys());
        if let Some(name) = names.duplicates().next() {
            bail!("`{name}` is given in two places; keep one");
        }
        // A masked LM's loss is over its own vocabulary, which its size or its parent brings.
        let of_task: &[&str] = if file.task.is_fine_tuning() { &[] } else { &["model", "size"] };
        if let Some(name) = NOT_FOR_CHOOSING.iter().chain(of_task).find(|name| searched.0.contains_key(**name)) {
            bail!("dev scores can't choose `{name}`; put it under [compare] or [settings]");
        }

        let (flags, has_models) = (typed.settled(self.settings.clone())?, !self.models.is_empty());
        ensure!(!(has_models && flags.contains_key("model")), "give --model or --models, not both");
        let is_length = |name: &str| matches!(name, "steps" | "epochs" | "tokens");
        let all = each.clone();
        let stays = |name: &str, own: &Assignment| {
            let replaces =
                |flag: &String| flag == name || (is_length(flag) && is_length(name) && !is_for_others(flag, own, &all));
            !(flags.keys().any(replaces) || (has_models && name == "model"))
        };
        each.iter_mut().zip(&all).for_each(|(point, own)| point.retain(|name, _| stays(name, own)));
        let shared = Assignment::new();
        fixed.retain(|name, _| stays(name, &shared));
        [&mut compared, &mut searched].into_iter().for_each(|space| space.0.retain(|name, _| stays(name, &shared)));
        fixed.extend(flags);
        compared.0.extend(has_models.then(|| models(typed, &self.models)).transpose()?);
        let each = if each.is_empty() { vec![Assignment::new()] } else { each };
        Ok(Parts { fixed, each, compared, searched })
    }
}

#[cfg(test)]
mod tests;
