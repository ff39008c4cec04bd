//! Solvers factor kernel + noise at one parameter value. They know nothing of trends or transforms.

mod accuracy;
mod choose;
mod cost;
mod dense;
mod exact;
mod grid;
mod method;
mod sparse;
pub mod state_space;
mod vecchia;

use std::io::Write;
use std::sync::{Arc, OnceLock};

pub use accuracy::Accuracy;
pub use choose::{Choice, FIT_EVALUATIONS, Task};
pub use cost::Cost;
pub use method::Method;
pub use vecchia::{Arrangement, ErrorSampler};

use super::kernel::{Kernel, Param};
use super::math::linalg::Matrix;
use super::math::precision::Rounding;
use super::math::stats;
use super::math::triangle::Triangle;
use super::{Error, Points, Progress, Result, Supports};

/// A pivot below this share of its row's variance is round-off, not information.
const LEAST_PIVOT: f64 = 1e-13;
/// In single precision, a pivot above this share of the prior variance is right to about one part in a thousand.
pub const LEAST_SINGLE_PIVOT: f64 = 2e-3;
/// Smooth kernels and crowded targets give singular covariances, so draws raise the diagonal by the first of these
/// shares of the prior variance that will do.
pub const LIFTS: [f64; 4] = [1e-12, 1e-10, 1e-8, 1e-7];
/// A variance below this share of the prior's is round-off: the target is an exact datum.
pub const ROUND_OFF: f64 = 1e-14;

/// The covariance of the data.
#[derive(Clone)]
pub struct System {
    pub points: Arc<Points>,
    pub kernel: Kernel,
    pub noise: Noise,
}

/// Noise belongs to a row, not to a location: two rows at one place have independent errors.
#[derive(Clone)]
pub struct Noise {
    pub common: Param,
    /// A variance for each row.
    pub known: Option<Arc<[f64]>>,
    pub jitter: f64,
}

impl Noise {
    pub fn of_row(&self, row: usize) -> f64 {
        self.common.value + self.jitter + self.known.as_ref().map_or(0.0, |known| known[row])
    }
}

impl System {
    pub fn at(&self, values: &[f64]) -> Self {
        let noise = Noise { common: self.noise.common.at(values), ..self.noise.clone() };
        Self { points: self.points.clone(), kernel: self.kernel.at(values), noise }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let known = self.noise.known.as_ref().map(|known| rows.iter().map(|&row| known[row]).collect());
        Self {
            points: Arc::new(self.points.select(rows)),
            kernel: self.kernel.clone(),
            noise: Noise { known, ..self.noise },
        }
    }

    /// Factors it as it stands, and with ever more jitter only if that fails.
    pub fn with_enough_jitter<T>(&self, factor: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let mut outcome = factor(self);
        for share in [1e-10, 1e-8, 1e-6] {
            if matches!(outcome, Err(Error::NotPositiveDefinite)) {
                let jitter = share * stats::mean(&self.kernel.variances(&self.points));
                outcome = factor(&self.with_jitter(self.noise.jitter.max(jitter)));
            }
        }
        outcome
    }

    pub fn with_jitter(&self, jitter: f64) -> Self {
        Self { noise: Noise { jitter, ..self.noise.clone() }, ..self.clone() }
    }
}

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

/// Holds what stays the same while parameters change, such as an ordering.
pub trait Solver: Send + Sync {
    fn factor(&self, system: &System, progress: Progress) -> Result<Box<dyn Factor>>;
}

/// A factorisation of K, the covariance of the data.
pub trait Factor: Send + Sync {
    fn system(&self) -> &System;
    fn log_determinant(&self) -> f64;
    /// K⁻¹ · columns.
    fn solve(&self, columns: &Matrix, progress: Progress) -> Result<Matrix>;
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
    fn encode(&self, out: &mut dyn Write) -> Result<()>;
    fn bytes(&self) -> u64;
}

/// `variances` are the diagonal that was factored.
fn require_pivots(pivots: Vec<f64>, variances: impl IntoIterator<Item = f64>) -> Result<()> {
    let are_sound = pivots.iter().zip(variances).all(|(pivot, variance)| pivot * pivot > LEAST_PIVOT * variance);
    if are_sound { Ok(()) } else { Err(Error::NotPositiveDefinite) }
}

/// From values in a solver's own order, given the row of each, to the order of the rows.
fn by_row(rows: impl Iterator<Item = usize>, values: &[f64]) -> Vec<f64> {
    let mut by_row = vec![0.0; values.len()];
    rows.zip(values).for_each(|(row, &value)| by_row[row] = value);
    by_row
}
