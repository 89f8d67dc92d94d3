//! One class's gradients and hessians as integers, whose sums and differences are exact in any order.

use std::array;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

/// XGBoost's `lambda`.
const LAMBDA: f64 = 1.0;
/// No row's hessian, 2p(1 - p), is larger.
pub const LARGEST_HESSIAN: f32 = 0.5;

/// Totals over some rows: the hessian, and the positive and negative parts of the *excess*, which is the gradient
/// less half the hessian. Rows of other classes have next to no excess, so those parts bound the gradient of any
/// subset closely. The fourth lane only fills a vector register.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(16))]
pub struct Sums([u32; 4]);

impl Sums {
    pub fn hessian(self) -> u32 {
        self.0[0]
    }

    pub fn surplus(self) -> i64 {
        self.0[1].into()
    }

    pub fn deficit(self) -> i64 {
        self.0[2].into()
    }

    pub fn excess(self) -> i64 {
        self.surplus() - self.deficit()
    }
}

impl Add for Sums {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(array::from_fn(|lane| self.0[lane].wrapping_add(other.0[lane])))
    }
}

impl Sub for Sums {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(array::from_fn(|lane| self.0[lane].wrapping_sub(other.0[lane])))
    }
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Sums {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(Self::default(), Add::add)
    }
}

pub struct Gradients {
    pub rows: Vec<Sums>,
    pub total: Sums,
    /// How many units make one.
    pub scale: f64,
    /// The least hessian of a child, in units.
    pub least: u32,
}

impl Gradients {
    /// From the class's probability in every row, and the rows that belong to it.
    pub fn new(probabilities: &[f32], members: &[u32], min_child_weight: f32) -> Self {
        // This is above both the total hessian and the total size of the excesses, so no sum leaves 31 bits.
        let ceiling = 2.0 * probabilities.iter().map(|&p| f64::from(p)).sum::<f64>() + members.len() as f64;
        let scale = (f64::from(1 << 30) / ceiling.max(1.0)) as f32;
        let units = |value: f32| (value * scale + 0.5) as u32;
        // Every row weighs something, so a child with any hessian has a row.
        let hessian = |p: f32| units(2.0 * p * (1.0 - p)).max(1);
        let mut rows: Vec<_> = probabilities.iter().map(|&p| Sums([hessian(p), units(p * p), 0, 0])).collect();
        for &row in members {
            let p = probabilities[row as usize];
            rows[row as usize] = Sums([hessian(p), 0, units(1.0 - p * p), 0]);
        }
        let least = ((min_child_weight * scale).ceil() as u32).max(1);
        Self { total: rows.iter().copied().sum(), rows, scale: scale.into(), least }
    }

    /// Whether these rows could fill two children.
    pub fn can_split(&self, sums: Sums) -> bool {
        sums.hessian() / 2 >= self.least
    }

    /// The Newton step for these rows. As in XGBoost, a root that is too light stays where it is.
    pub fn step(&self, sums: Sums) -> f32 {
        if sums.hessian() < self.least {
            return 0.0;
        }
        let (gradient, curvature) = self.slopes(sums.hessian(), sums.excess());
        (-gradient / curvature) as f32
    }

    /// Twice what that step takes off the loss, in units. It is convex in the hessian and the excess together.
    pub fn score(&self, hessian: u32, excess: i64) -> f64 {
        let (gradient, curvature) = self.slopes(hessian, excess);
        gradient * gradient / curvature
    }

    fn slopes(&self, hessian: u32, excess: i64) -> (f64, f64) {
        (excess as f64 + 0.5 * f64::from(hessian), f64::from(hessian) + LAMBDA * self.scale)
    }
}
