//! A score over several seeds.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Spread {
    pub mean: f64,
    /// The sample standard deviation, over n - 1; one value has none.
    pub deviation: Option<f64>,
    pub count: usize,
}

impl Spread {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let values = Vec::from_iter(values);
        let count = values.len();
        let mean = values.iter().sum::<f64>() / count as f64;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let deviation = (count > 1).then(|| (squares / (count - 1) as f64).sqrt());
        (count > 0).then_some(Self { mean, deviation, count })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deviation_is_that_of_a_sample() {
        assert_eq!(Spread::of([1.0, 3.0, 5.0]), Some(Spread { mean: 3.0, deviation: Some(2.0), count: 3 }));
        assert_eq!(Spread::of([4.0]), Some(Spread { mean: 4.0, deviation: None, count: 1 }));
        assert_eq!(Spread::of([]), None);
    }
}
