//! Gradient-boosted trees with softmax, grown by the rules of XGBoost's `multi:softprob`.
//!
//! Every value in a column is tried as a threshold, as XGBoost does for columns of up to 256 values. It is quick
//! all the same, because two bounds rule out nearly all of them unseen, and never the best: a column must hold
//! enough hessian to fill a child (`columns`), and a block of its cells must be able to beat the best split so far
//! (`split`).

mod booster;
mod columns;
mod forest;
mod gradients;
mod grow;
mod split;
#[cfg(test)]
mod tests;

pub use booster::Booster;
pub use forest::{Forest, Parts};

/// How each tree grows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Growth {
    /// The share of each leaf's Newton step that is taken: XGBoost's `eta`.
    pub rate: f32,
    pub max_depth: usize,
    /// The least hessian that a leaf may hold.
    pub min_child_weight: f32,
}
