use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde::Deserialize;

use super::columns::ColumnMatrix;
use super::forest::{Node, Threshold};
use super::gradients::{Gradients, Sums};
use super::grow::Grower;
use super::*;
use crate::model::bag::sparse::Sparse;

const GROWTH: Growth = Growth { rate: 0.5, max_depth: 4, min_child_weight: 0.5 };

fn sparse(cells: &[Vec<f32>]) -> Sparse {
    let mut rows = Sparse::new(cells[0].len());
    cells.iter().for_each(|row| rows.push((0..).zip(row.iter().copied()).filter(|&(_, value)| value != 0.0)));
    rows
}

fn margins(forest: &Forest, rows: &Sparse) -> Vec<f32> {
    let mut margins = vec![0.0; rows.rows() * forest.outputs()];
    forest.add_margins(rows, 0..forest.rounds(), &mut margins);
    margins
}

fn boost(booster: &mut Booster, rounds: usize) -> Vec<f64> {
    (0..rounds).map(|_| booster.round(&|| Ok(())).unwrap()).collect()
}

/// What tests/reference/xgboost_margins.py wrote. The rows beyond the labels were not trained on.
#[derive(Deserialize)]
struct Case {
    eta: f32,
    max_depth: usize,
    min_child_weight: f32,
    rounds: usize,
    cells: Vec<Vec<f32>>,
    labels: Vec<u32>,
    margins: Vec<Vec<f32>>,
}

impl Case {
    fn read() -> Self {
        serde_json::from_str(include_str!("../../../../tests/fixtures/xgboost/margins.json")).unwrap()
    }

    fn training_rows(&self) -> Sparse {
        sparse(&self.cells[..self.labels.len()])
    }

    /// Level `i` has `widths[i]` classes, which subdivide the case's own.
    fn targets(&self, widths: &[usize]) -> Vec<Vec<u32>> {
        let target = |(row, &label)| widths.iter().map(|&width| label + 5 * (row % (width as u32 / 5))).collect();
        (0u32..).zip(&self.labels).map(target).collect()
    }

    fn booster(&self, widths: &[usize], growth: Growth, forest: Option<Forest>) -> Booster {
        let forest = forest.unwrap_or_else(|| Forest::new(widths.iter().sum()));
        Booster::new(&self.training_rows(), widths, &self.targets(widths), growth, forest).unwrap()
    }

    fn forest(&self, widths: &[usize], rounds: usize) -> Forest {
        let mut booster = self.booster(widths, GROWTH, None);
        boost(&mut booster, rounds);
        booster.forest().clone()
    }
}

#[test]
fn margins_and_loss_equal_xgboost_s() {
    let case = Case::read();
    let growth = Growth { rate: case.eta, max_depth: case.max_depth, min_child_weight: case.min_child_weight };
    let mut booster = case.booster(&[5], growth, None);
    let losses = boost(&mut booster, case.rounds);
    for (row, (ours, theirs)) in
        margins(booster.forest(), &sparse(&case.cells)).chunks(5).zip(&case.margins).enumerate()
    {
        assert!(ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() < 5e-5), "row {row}: {ours:?}, not {theirs:?}");
    }
    let loss = |(margins, &label): (&Vec<f32>, &u32)| {
        f64::from(margins.iter().map(|margin| margin.exp()).sum::<f32>().ln() - margins[label as usize])
    };
    let expected = case.margins.iter().zip(&case.labels).map(loss).sum::<f64>() / case.labels.len() as f64;
    assert!((losses[case.rounds - 1] - expected).abs() < 1e-5);
}

#[test]
fn each_level_is_learnt_as_if_alone() {
    let case = Case::read();
    let rows = sparse(&case.cells);
    let [both, top, bottom] = [&[5, 20][..], &[5], &[20]].map(|widths| margins(&case.forest(widths, 3), &rows));
    let joined: Vec<_> =
        top.chunks(5).zip(bottom.chunks(20)).flat_map(|(top, bottom)| [top, bottom].concat()).collect();
    assert_eq!(both, joined);
}

#[test]
fn a_saved_forest_continues_as_if_never_stopped() {
    let case = Case::read();
    let mut unbroken = case.booster(&[5, 20], GROWTH, None);
    let losses = boost(&mut unbroken, 4);
    for stop in 0..4 {
        let saved = Forest::from_parts(25, 16, case.forest(&[5, 20], stop).parts().clone()).unwrap();
        let mut resumed = case.booster(&[5, 20], GROWTH, Some(saved));
        assert_eq!(boost(&mut resumed, 4 - stop), losses[stop..]);
        assert_eq!(resumed.forest(), unbroken.forest());
    }
}

#[test]
fn an_interrupted_round_leaves_no_trace() {
    let case = Case::read();
    let mut booster = case.booster(&[5, 150], GROWTH, None);
    for round in 0..2 {
        for allowed in [0, 5, 60] {
            let calls = AtomicUsize::new(0);
            let proceed = || -> Result<()> {
                ensure!(calls.fetch_add(1, Ordering::Relaxed) < allowed, "stopped");
                Ok(())
            };
            assert_eq!(booster.round(&proceed).unwrap_err().to_string(), "stopped");
            assert_eq!(booster.forest().rounds(), round);
        }
        boost(&mut booster, 1);
    }
    assert_eq!(*booster.forest(), case.forest(&[5, 150], 2));
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let case = Case::read();
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let [one, five] = [1, 5].map(|threads| pool(threads).install(|| case.forest(&[5, 150], 2)));
    assert_eq!(one, five);
}

#[test]
fn margins_add_up_over_rounds_and_rows() {
    let case = Case::read();
    let (forest, rows) = (case.forest(&[5], 4), sparse(&case.cells));
    let mut pieces = vec![0.0; rows.rows() * 5];
    [0..1, 1..1, 1..4].into_iter().for_each(|rounds| forest.add_margins(&rows, rounds, &mut pieces));
    assert_eq!(pieces, margins(&forest, &rows));
    assert_eq!(margins(&forest, &sparse(&case.cells[7..8])), pieces[35..40]);
}

#[test]
fn rows_without_features_give_the_priors() {
    let rows = sparse(&[vec![], vec![], vec![], vec![]]);
    let targets = [[0, 0], [0, 0], [0, 0], [0, 1]].map(Vec::from);
    let mut booster = Booster::new(&rows, &[1, 2], &targets, GROWTH, Forest::new(3)).unwrap();
    let entropy = -(0.75 * 0.75f64.ln() + 0.25 * 0.25f64.ln());
    assert!(boost(&mut booster, 2).iter().all(|loss| (loss - entropy / 2.0).abs() < 1e-5));
    assert_eq!(booster.forest().nodes(), 6);
}

#[test]
fn unusable_input_is_refused() {
    let refusal = |cell: f32, class: u32, growth: Growth, outputs: usize| {
        let booster = Booster::new(&sparse(&[vec![cell]]), &[2], &[vec![class]], growth, Forest::new(outputs));
        booster.err().unwrap().to_string()
    };
    assert!(refusal(1.0, 0, Growth { rate: f32::NAN, ..GROWTH }, 2).contains("learning rate is NaN"));
    assert!(refusal(1.0, 0, Growth { max_depth: 0, ..GROWTH }, 2).contains("depth is 0"));
    assert!(refusal(1.0, 0, Growth { min_child_weight: -1.0, ..GROWTH }, 2).contains("child weight is -1"));
    assert!(refusal(1.0, 0, GROWTH, 3).contains("grown for 3 labels, but the data has 2"));
    assert!(refusal(1.0, 2, GROWTH, 2).contains("needs a label"));
    assert!(refusal(-1.0, 0, GROWTH, 2).contains("positive features"));
}

#[test]
fn damaged_and_foreign_forests_are_refused() {
    let sound = Parts { bounds: vec![0, 3], children: vec![1, 0, 0], columns: vec![4, 0, 0], values: vec![0.5; 3] };
    assert!(Forest::from_parts(1, 5, sound.clone()).is_ok());
    for (outputs, features) in [(0, 5), (2, 5), (1, 4)] {
        assert!(Forest::from_parts(outputs, features, sound.clone()).is_err());
    }
    let damages: [fn(&mut Parts); 8] = [
        |parts| parts.bounds.clear(),
        |parts| parts.bounds = vec![0, 3, 3],
        |parts| parts.bounds = vec![0, 2, 3],
        |parts| parts.columns.truncate(2),
        |parts| parts.children[0] = 2,
        |parts| parts.children[1] = 1,
        |parts| parts.values[0] = f32::NAN,
        |parts| parts.values[2] = f32::MAX,
    ];
    for damage in damages {
        let mut parts = sound.clone();
        damage(&mut parts);
        assert!(Forest::from_parts(1, 5, parts.clone()).is_err(), "{parts:?}");
    }
}

/// The best test for some rows, found by trying every one in the order that breaks ties.
fn plain_split(cells: &[Vec<f32>], gradients: &Gradients, rows: &[usize]) -> Option<(u32, Threshold)> {
    let score = |sums: Sums| gradients.score(sums.hessian(), sums.excess());
    let total: Sums = rows.iter().map(|&row| gradients.rows[row]).sum();
    let (mut highest, mut best) = (score(total) + 1e-6 * gradients.scale, None);
    for column in 0..cells[0].len() {
        let mut values: Vec<_> = cells.iter().map(|row| row[column]).filter(|&value| value > 0.0).collect();
        values.sort_by(f32::total_cmp);
        let low = values.iter().chain([&f32::MAX]).map(|&value| Threshold::below(value));
        for threshold in low.chain(values.iter().rev().map(|&value| Threshold::at_least(value))) {
            let passing = rows.iter().filter(|&&row| threshold.passes(cells[row][column]));
            let passed: Sums = passing.map(|&row| gradients.rows[row]).sum();
            let (children, failed) = (score(passed) + score(total - passed), total - passed);
            if passed.hessian().min(failed.hessian()) >= gradients.least && children > highest {
                (highest, best) = (children, Some((column as u32, threshold)));
            }
        }
    }
    best
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn pruning_never_changes_a_tree(
        rows in prop::collection::vec((prop::array::uniform5(0..24u8), 0.0..1.0f32, prop::bool::weighted(0.3)), 1..60),
        sharpness in prop::sample::select(vec![0, 1, 3, 12]),
        min_child_weight in prop::sample::select(vec![0.0, 0.2, 1.0, 2.0]),
        max_depth in 1..5usize,
    ) {
        // Each column is rarer than the last.
        let cell = |(value, column): (&u8, u8)| f32::from((value + 1).saturating_sub(5 * column));
        let cells: Vec<Vec<_>> = rows.iter().map(|row| row.0.iter().zip(0..).map(cell).collect()).collect();
        let probability = |draw: f32| if sharpness == 0 { 0.5 } else { draw.powi(sharpness) };
        let probabilities: Vec<_> = rows.iter().map(|row| probability(row.1)).collect();
        let members: Vec<_> = (0..rows.len() as u32).filter(|&row| rows[row as usize].2).collect();
        let gradients = Gradients::new(&probabilities, &members, min_child_weight);
        let columns = ColumnMatrix::new(&sparse(&cells), min_child_weight);
        let ranks = &columns.heavy(&[&gradients])[0];
        let tree = Grower::new(&columns, max_depth).grow(&gradients, ranks, &|| Ok(())).unwrap();
        let mut steps = vec![0.0; rows.len()];
        tree.add_to(&mut steps);

        let mut unchecked = vec![(0, 0, (0..rows.len()).collect::<Vec<_>>())];
        while let Some((node, depth, rows)) = unchecked.pop() {
            let expected = plain_split(&cells, &gradients, &rows).filter(|_| depth < max_depth);
            match tree.nodes[node] {
                Node::Leaf(step) => {
                    prop_assert_eq!(expected, None);
                    prop_assert_eq!(step, gradients.step(rows.iter().map(|&row| gradients.rows[row]).sum()));
                    prop_assert!(rows.iter().all(|&row| steps[row] == step));
                }
                Node::Split { column, threshold, child } => {
                    prop_assert_eq!(expected, Some((column, threshold)));
                    let passes = |&&row: &&usize| threshold.passes(cells[row][column as usize]);
                    let (passing, failing) = rows.iter().partition(passes);
                    unchecked.extend([(child as usize, depth + 1, failing), (child as usize + 1, depth + 1, passing)]);
                }
            }
        }
    }

    #[test]
    fn whatever_forest_is_accepted_gives_finite_margins(
        changes in prop::collection::vec((0..4, any::<Index>(), prop_oneof![0..9u32, any::<u32>()]), 1..3),
    ) {
        let mut parts = Parts {
            bounds: vec![0, 5, 8],
            children: vec![1, 3, 0, 0, 0, 1, 0, 0],
            columns: vec![0, 1, 0, 0, 0, 1, 0, 0],
            values: vec![1.0, -2.0, 0.1, 0.2, 0.3, 2.0, 0.4, 0.5],
        };
        for (array, place, value) in changes {
            match array {
                0 => *place.get_mut(&mut parts.bounds) = value,
                1 => *place.get_mut(&mut parts.children) = value,
                2 => *place.get_mut(&mut parts.columns) = value,
                _ => *place.get_mut(&mut parts.values) = f32::from_bits(value),
            }
        }
        if let Ok(forest) = Forest::from_parts(1, 2, parts) {
            let rows = sparse(&[vec![0.0, 0.0], vec![0.0, 1.0], vec![1.0, 2.0]]);
            prop_assert!(margins(&forest, &rows).iter().all(|margin| margin.is_finite()));
        }
    }
}
