//! Long series of points, made fit to draw.

use std::ops::Range;

use itertools::Itertools;

/// A step and a value.
pub type Point = (f64, f64);

/// The finite points, thinned to the two ends and the lowest and highest of each of `columns` stretches.
/// A spike of one step therefore stays, however many points there are.
pub fn thinned(points: &[Point], columns: usize) -> Vec<Point> {
    let is_finite = |point: &&Point| point.1.is_finite();
    let mut kept = Vec::from_iter(points.iter().find(is_finite).copied());
    for stretch in points.chunks(points.len().div_ceil(columns.max(1)).max(1)) {
        let mut finite = stretch.iter().filter(is_finite).copied();
        let Some(first) = finite.next() else { continue };
        let (low, high) = finite.fold((first, first), |(low, high), point| {
            (if point.1 < low.1 { point } else { low }, if point.1 > high.1 { point } else { high })
        });
        kept.extend(if low.0 <= high.0 { [low, high] } else { [high, low] });
    }
    kept.extend(points.iter().rfind(is_finite));
    kept.dedup();
    kept
}

/// The finite points as an exponential moving average over about `span` of them.
/// Early points are averaged among themselves, so the curve starts where the data does.
pub fn smoothed(points: &[Point], span: usize) -> Vec<Point> {
    let memory = 1.0 - 2.0 / (span.max(1) as f64 + 1.0);
    let (mut mean, mut weight) = (0.0, 0.0);
    let average = |&(step, value): &Point| {
        weight = memory * weight + 1.0;
        mean += (value - mean) / weight;
        (step, mean)
    };
    points.iter().filter(|point| point.1.is_finite()).map(average).collect()
}

/// A span for [`smoothed`] that hides the noise in a series of this length and keeps its shape.
pub fn usual_span(points: usize) -> usize {
    (points / 50).clamp(1, 2000)
}

/// An axis that holds every finite value. It is never empty, even for no value or for equal ones.
pub fn extent(values: impl IntoIterator<Item = f64>) -> Range<f64> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    let Some((low, high)) = finite.minmax().into_option() else { return 0.0..1.0 };
    let size = low.abs().max(high.abs());
    if high - low > 1e-6 * size {
        return low..high;
    }
    let margin = if size > 0.0 { 0.05 * size } else { 1.0 };
    low - margin..high + margin
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_step_among_a_million_stays_visible() {
        let mut points: Vec<Point> = (0..1_000_000).map(|step| (f64::from(step), 2.0)).collect();
        (points[654_321].1, points[654_322].1, points[7].1) = (9.0, 0.5, f64::NAN);
        let kept = thinned(&points, 100);
        assert!(kept.len() <= 202 && kept.is_sorted_by(|one, next| one.0 < next.0));
        assert!([(0.0, 2.0), (654_321.0, 9.0), (654_322.0, 0.5), (999_999.0, 2.0)].iter().all(|it| kept.contains(it)));
    }

    #[test]
    fn short_series_are_left_whole() {
        let points = [(1.0, 3.0), (2.0, 1.0), (3.0, 2.0)];
        for length in 0..=3 {
            assert_eq!(thinned(&points[..length], 3), points[..length]);
            assert_eq!(smoothed(&points[..length], 1), points[..length]);
        }
    }

    #[test]
    fn smoothing_starts_at_the_data() {
        assert_eq!(smoothed(&[(1.0, 6.0), (2.0, f64::NAN), (3.0, 3.0)], 3), [(1.0, 6.0), (3.0, 4.0)]);
    }

    #[test]
    fn an_axis_is_never_empty() {
        assert_eq!([extent([]), extent([0.0]), extent([f64::NAN])], [0.0..1.0, -1.0..1.0, 0.0..1.0]);
        assert_eq!([extent([20.0, 20.0]), extent([3.0, f64::INFINITY, 1.0])], [19.0..21.0, 1.0..3.0]);
    }
}
