//! What the approximation takes in time and memory.

use super::{VecchiaFactor, joint};
use crate::gp::math::linalg::Matrix;
use crate::gp::solver::{Cost, Spread, System};

/// Of building the solver and then of so many likelihoods with their gradients, or of one factor.
pub fn cost(system: &System, near: usize, rank: usize, evaluations: usize) -> Cost {
    let rows = system.prior.points.len();
    let pair = system.prior.kernel.cost();
    let one_factor =
        (near * near) as f64 * (0.5 * pair + 250.0) + rank as f64 * ((3 * rank + 2 * near * near) as f64 + pair);
    let per_row = 48 * system.prior.points.width()
        + 400
        + if evaluations > 0 { 50 * near + 24 * rank } else { 28 * near + 8 * rank };
    let of_features = 48 * rank * (rank + 500);
    Cost {
        flops: rows as f64 * (3e5 + one_factor * (1 + 3 * evaluations) as f64),
        bytes: (rows * per_row + of_features) as u64,
    }
}

impl VecchiaFactor {
    pub(super) fn cost_of_kriging(&self, targets: usize, points: usize, spread: Spread) -> Cost {
        let (size, pair) = (8 * self.graph.near, self.system.prior.kernel.cost());
        let cells = points.min(self.graph.len()) as f64 * (size * size) as f64 * (size as f64 + pair);
        let alone = Cost { flops: cells + (points * size * size * 8) as f64, bytes: 100 * points.min(1 << 18) as u64 };
        let used = |points: usize| (points * size).min(self.graph.len()) as f64;
        let rank = self.features().map_or(0, Matrix::nrows);
        let held = if spread == Spread::Covariance { targets } else { targets.min(joint::POINTS_WITH_FEATURES) };
        let of_features = Cost {
            flops: (points * rank) as f64 * (3 * rank + size * size / 2) as f64,
            bytes: (8 * rank * (held + 1000)) as u64,
        };
        alone
            + of_features
            + match spread {
                Spread::Covariance => Cost {
                    flops: targets as f64 * used(points) * used(points.div_ceil(targets)) * pair,
                    bytes: (12 * targets * targets + 64 * size * points) as u64,
                },
                Spread::Variances if points > targets => Cost {
                    flops: targets as f64 * used(points / targets).powi(2) * pair,
                    bytes: (32 * size * points.min(1 << 16)) as u64,
                },
                _ => Cost::default(),
            }
    }
}
