//! Solvers factor kernel + noise at one parameter value. They know nothing of trends or transforms.

mod accuracy;
mod choose;
mod cost;
mod dense;
mod exact;
mod grid;
pub mod jitter;
mod ladder;
mod method;
mod sparse;
pub mod state_space;
mod system;
mod vecchia;

use std::io::Write;
use std::sync::OnceLock;

pub use accuracy::{Accuracy, GOOD_SD_ERROR, WORST_ERROR};
pub use choose::{Choice, FIT_EVALUATIONS, Workload};
pub use cost::Cost;
pub use ladder::is_local;
use method::ExactSolver;
pub use method::{Abilities, Method};
pub use system::{Noise, Prior, System};
pub use vecchia::{Arrangement, ErrorSampler, NEIGHBOURS, SPATIAL_DIMS};

use super::math::linalg::{self, Matrix};
use super::math::precision::Rounding;
use super::math::triangle::Triangle;
use super::{Progress, Result, Supports};

/// Columns with a value for each row, and the same multiplied by the inverse covariance.
pub struct Solved {
    pub values: Matrix,
    pub weights: Matrix,
    prepared: OnceLock<Vec<Vec<f64>>>,
}

impl Solved {
    pub fn new(values: Matrix, weights: Matrix) -> Self {
        Self { values, weights, prepared: OnceLock::new() }
    }

    /// What the solver makes of each column once, for all later kriging.
    fn prepared(&self, prepare: impl FnOnce() -> Vec<Vec<f64>>) -> &[Vec<f64>] {
        self.prepared.get_or_init(prepare)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Spread {
    None,
    Variances,
    Covariance,
}

/// Simple kriging. Only the spread that was asked for is there.
pub struct Kriged {
    /// A row for each target, and a column for each solved column.
    pub values: Matrix,
    pub variances: Vec<f64>,
    pub covariance: Option<Triangle>,
}

/// Conditions one prior on any noise.
pub type Conditioner<'a> = Box<dyn FnMut(&Noise, Progress) -> Result<Box<dyn Factor>> + 'a>;

/// Holds what stays the same while parameters change, such as an ordering.
pub trait Solver: Send + Sync {
    fn factor(&self, system: &System, progress: Progress) -> Result<Box<dyn Factor>>;

    /// For the system's prior under one noise after another, none of them far below the system's own.
    /// A solver may keep what depends on the prior alone.
    fn conditioner<'a>(&'a self, system: &'a System) -> Conditioner<'a> {
        Box::new(|noise, progress| self.factor(&system.prior.with_noise(noise.clone()), progress))
    }
}

/// A factorisation of K, the covariance of the data.
pub trait Factor: Send + Sync {
    fn system(&self) -> &System;
    fn log_determinant(&self) -> f64;
    /// K⁻¹ · columns.
    fn solve(&self, columns: &Matrix, progress: Progress) -> Result<Matrix>;
    /// The same for one column, to a few percent where that is quicker.
    fn solve_roughly(&self, values: &[f64], progress: Progress) -> Result<Vec<f64>> {
        Ok(self.solve(&linalg::from_columns(values.len(), &[values]), progress)?.into_iter().collect())
    }

    /// Adds the derivatives by the fitted parameters of −½ (log det K + Σ cᵀK⁻¹c), over the columns c.
    fn gradient(&self, solved: &Solved, gradient: &mut [f64], progress: Progress) -> Result<()>;
    /// The diagonal of K⁻¹.
    fn inverse_diagonal(&self, progress: Progress) -> Result<Vec<f64>>;
    fn krige(&self, targets: &Supports, solved: &Solved, spread: Spread, progress: Progress) -> Result<Kriged>;
    /// The covariance that `krige` gives, in single precision, where that is both quicker and sound.
    fn rounded_covariance(&self, _: &Supports, _: Rounding, _: Progress) -> Result<Option<Triangle<f32>>> {
        Ok(None)
    }

    /// Of kriging so many targets made of so many points.
    fn krige_cost(&self, targets: usize, points: usize, spread: Spread) -> Cost;
    /// Of a system that has the same first rows and then more. `None` if it had better be factored anew.
    fn extended(&self, _: &System, _: Progress) -> Result<Option<Box<dyn Factor>>> {
        Ok(None)
    }

    /// How many of the stored parts of the factor that it extends come before its own bytes.
    fn shared_parts(&self) -> usize {
        0
    }

    fn encode(&self, out: &mut dyn Write) -> Result<()>;
    fn bytes(&self) -> u64;
}

/// From values in a solver's own order, given the row of each, to the order of the rows.
fn by_row(rows: impl Iterator<Item = usize>, values: &[f64]) -> Vec<f64> {
    let mut by_row = vec![0.0; values.len()];
    rows.zip(values).for_each(|(row, &value)| by_row[row] = value);
    by_row
}
