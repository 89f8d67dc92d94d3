//! Arithmetic without branches or library calls, so that loops over it vectorise.

use super::kernel::Element;
use crate::ops::random::RowMask;

/// Adding 1.5 · 2²³ rounds to a whole number, and leaves that in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// `eˣ` for `x ≤ 0`, within two units in the last place. It is zero below -80, short of the slow subnormals.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    let shifted = x.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let power = shifted - ROUNDER;
    let rest = power.mul_add(-LN_2_LOW, power.mul_add(-LN_2_HIGH, x));
    let series = polynomial(rest, [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    let value = series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    if x < -80.0 { 0.0 } else { value }
}

/// The coefficients start at the highest power.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// The exact GELU, `x·Φ(x)`, and its slope. Φ is formula 26.2.17 of Abramowitz and Stegun, good to 7.5e-8,
/// which is built on the density that the slope needs anyway.
#[inline(always)]
pub fn gelu(x: f32) -> (f32, f32) {
    let density = 0.398_942_3 * exp(-0.5 * x * x);
    let t = 1.0 / x.abs().mul_add(0.231_641_9, 1.0);
    let tail = density * t * polynomial(t, [1.330_274_5, -1.821_255_9, 1.781_477_9, -0.356_563_78, 0.319_381_53]);
    let below = if x < 0.0 { tail } else { 1.0 - tail };
    (x * below, x.mul_add(density, below))
}

/// Its value and slope.
#[inline(always)]
pub fn tanh(x: f32) -> (f32, f32) {
    let small = exp(-2.0 * x.abs());
    let value = ((1.0 - small) / (1.0 + small)).copysign(x);
    (value, 1.0 - value * value)
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    let small = exp(-x.abs());
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

/// The moments of a rare word and the gradients of a distant one fade into subnormal numbers, on which some CPUs
/// are a hundred times slower.
#[inline(always)]
pub fn flush(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}

const LANES: usize = 16;

/// Folds pairs in sixteen lanes, then the lanes: a fixed order, and one that fits in vectors.
#[inline(always)]
fn fold<A: Element, B: Element>(
    left: &[A],
    right: &[B],
    start: f32,
    step: impl Fn(f32, f32, f32) -> f32,
    join: impl Fn(f32, f32) -> f32,
) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut lanes = [start; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            lanes[lane] = step(lanes[lane], left[lane].widen(), right[lane].widen());
        }
    }
    // Through memory, or the compiler cuts the loop's vectors down to suit the last additions.
    let mut lanes = std::hint::black_box(lanes);
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = join(lanes[lane], lanes[lane + half]);
        }
    }
    left_rest.iter().zip(right_rest).fold(lanes[0], |total, (left, right)| step(total, left.widen(), right.widen()))
}

#[inline(always)]
pub fn sum(values: &[f32]) -> f32 {
    fold(values, values, 0.0, |total, value, _| total + value, |a, b| a + b)
}

#[inline(always)]
pub fn dot(left: &[impl Element], right: &[impl Element]) -> f32 {
    fold(left, right, 0.0, |total, left, right| left.mul_add(right, total), |a, b| a + b)
}

#[inline(always)]
pub fn max(values: &[f32]) -> f32 {
    let larger = |a: f32, b: f32| if a > b { a } else { b };
    fold(values, values, f32::NEG_INFINITY, |most, value, _| larger(most, value), larger)
}

#[inline(always)]
pub fn max_magnitude(values: &[impl Element]) -> f32 {
    // Magnitudes are in the order of their bits, and a maximum of integers vectorises.
    f32::from_bits(values.iter().fold(0, |most, value| most.max(value.widen().abs().to_bits())))
}

/// Replaces each score by `exp(scale · (score - most))`, where none exceeds `most`. Returns their sum.
#[inline(always)]
pub fn exponentiate(scores: &mut [f32], most: f32, scale: f32) -> f32 {
    for score in scores.iter_mut() {
        *score = exp((*score - most) * scale);
    }
    sum(scores)
}

/// `out = values · scale`, in `out`'s format.
#[inline(always)]
pub fn scale_into<S: Element, E: Element>(out: &mut [E], values: &[S], scale: f32) {
    for (out, value) in out.iter_mut().zip(values) {
        *out = E::narrow(value.widen() * scale);
    }
}

#[inline(always)]
pub fn add_to<E: Element>(sums: &mut [f32], values: &[E]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value.widen();
    }
}

#[inline(always)]
pub fn drop_out<E: Element>(values: &mut [E], mask: Option<RowMask>) {
    if let Some(mask) = mask {
        let mut column = 0u32;
        for value in values {
            *value = E::narrow(value.widen() * mask.factor(column));
            column = column.wrapping_add(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_accurate_over_its_whole_range() {
        for step in 0..80_000 {
            let x = step as f32 / -1000.0;
            let error = (f64::from(exp(x)) / f64::from(x).exp() - 1.0).abs();
            assert!(error < 3e-7, "exp({x}) is off by {error}");
        }
        assert_eq!((exp(-81.0), exp(f32::NEG_INFINITY)), (0.0, 0.0));
        assert!(exp(f32::NAN).is_nan());
    }

    #[test]
    fn the_gates_functions_match_the_library() {
        for x in (-10_000..10_000).map(|step| step as f32 / 101.0) {
            let (exact_tanh, exact_sigmoid) = (f64::from(x).tanh(), 1.0 / (1.0 + f64::from(-x).exp()));
            assert!((f64::from(tanh(x).0) - exact_tanh).abs() < 3e-7, "tanh({x})");
            assert!((f64::from(sigmoid(x)) - exact_sigmoid).abs() < 3e-7, "sigmoid({x})");
        }
    }

    #[test]
    fn gelu_matches_the_normal_distribution() {
        for (x, below) in [(-3.0, 0.001_349_898), (-1.0, 0.158_655_25), (0.5, 0.691_462_46), (2.0, 0.977_249_87)] {
            assert!((gelu(x).0 - x * below).abs() < 5e-7, "gelu({x})");
        }
        assert_eq!((gelu(30.0), gelu(-30.0)), ((30.0, 1.0), (0.0, 0.0)));
    }
}
