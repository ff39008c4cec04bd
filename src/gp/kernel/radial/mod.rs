//! Kernels that are a function of the scaled distance r. Each formula stands once, with its derivative.

pub mod exponential;
pub mod matern;
mod matern_table;
mod profile;
pub mod rational_quadratic;
pub mod spherical;
pub mod squared_exponential;
pub mod wendland;

use profile::Pass;
pub use profile::{Markov, Profile};

use super::evaluator::{Derivatives, Pairs, Strip};
use super::{Metric, Param};
use crate::gp::math::simd;

pub(super) fn evaluate(
    variance: Param,
    profile: &Profile,
    metric: &Metric,
    pairs: &Pairs,
    out: &mut [f64],
    derivatives: Option<&mut Derivatives>,
) {
    metric.squared_distances(pairs, out);
    let Some(derivatives) = derivatives else {
        return profile.covariances(variance.value, out);
    };
    let (mut slopes, mut by_shape) = (Strip::ZERO, Strip::ZERO);
    (profile.run)(Pass::Derivatives { values: out, slopes: &mut slopes.0, by_shape: &mut by_shape.0 });
    metric.add_derivatives(pairs, variance.value, &slopes.0, derivatives);
    if let Some(derivative) = profile.shape.and_then(|shape| derivatives.of(shape)) {
        simd::add_scaled(derivative, variance.value, &by_shape.0);
    }
    variance.multiply(out, Some(derivatives));
}
