//! Estimating parameters: by likelihood, from the variogram, or by sampling their posterior.

pub mod by_variogram;
pub mod checks;
pub mod maximum_likelihood;
pub mod mcmc;
mod natural;
mod objective;
mod parameter;
pub mod periodogram;
mod priors;
pub mod residuals;
mod space;
mod starts;
mod subsample;
mod tightening;
pub mod varying_noise;
mod white_noise;

use super::math::linalg::Matrix;
use super::solver::Method;
pub use parameter::{Hyperprior, Parameter, Role, Steering};
pub use space::Space;
pub use subsample::{representative_rows, subsamples};

/// The values of the fitted parameters, by slot.
#[derive(Clone, Default)]
pub struct Estimate {
    pub values: Vec<f64>,
    /// What was minimised: the negative log-likelihood with the penalty of any priors, or the variogram's weighted
    /// squares.
    pub misfit: f64,
    /// As the search learnt it, in its own coordinates, and on so many rows.
    pub curvature: Option<Matrix>,
    pub rows: usize,
    pub converged: bool,
    /// The solver whose likelihood it maximises, and how often that was tightened.
    pub method: Option<Method>,
    pub tightenings: usize,
    /// The closest approximation that could be afforded still moved it far.
    pub is_unsettled: bool,
}
