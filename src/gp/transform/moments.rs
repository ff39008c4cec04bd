//! The moments of a Gaussian that is carried back through a transform.

use std::array::from_fn;

use super::Transform;
use crate::gp::math::quadrature::{NODES, NormalRule};
use crate::gp::math::simd::{self, vectorised};
use crate::gp::observation::Gaussian;

const HERMITE_TERMS: usize = 24;

/// A back-transformed Gaussian, in the form that gives covariances by Mehler's formula.
pub struct Expansion {
    pub mean: f64,
    pub variance: f64,
    sd: f64,
    /// Coefficients of the orthonormal Hermite polynomials from degree 1. The log needs none.
    hermite: Vec<f64>,
}

impl Transform {
    /// Gives `sum` a rule, and how the values at its nodes differ from the one at the mean.
    fn integrate<T>(&self, score: Gaussian, sum: impl FnOnce(&NormalRule, &[f64; NODES]) -> T) -> T {
        let sd = score.variance.sqrt();
        let kinked = self.has_floor().then(|| NormalRule::around_kink((self.forward(self.floor) - score.mean) / sd));
        let rule = kinked.as_ref().unwrap_or(NormalRule::plain());
        let (mut values, mut middle) = (rule.nodes.map(|z| score.mean + sd * z), [score.mean]);
        self.invert(&mut values);
        self.invert(&mut middle);
        sum(rule, &values.map(|value| value - middle[0]))
    }

    /// The mean and the variance in the target's units.
    #[inline]
    pub fn moments(&self, score: Gaussian) -> (f64, f64) {
        let (median, variance) = (self.inverse(score.mean), score.variance * self.unit * self.unit);
        if self.is_linear() || variance == 0.0 {
            (median, variance)
        } else {
            self.curved_moments(score, median, variance)
        }
    }

    fn curved_moments(&self, score: Gaussian, median: f64, variance: f64) -> (f64, f64) {
        if self.is_logarithm() {
            let mean = median * (0.5 * variance).exp();
            return (mean, mean * mean * variance.exp_m1());
        }
        self.integrate(score, |rule, changes| {
            let weighted: [f64; NODES] = from_fn(|node| rule.weights[node] * changes[node]);
            let shift = simd::dot(&rule.weights, changes);
            ((median + shift).max(self.floor), (simd::dot(&weighted, changes) - shift * shift).max(0.0))
        })
    }

    /// Of what a measurement with this noise gives on average. Its variance is the covariance of two such measurements.
    #[inline]
    pub fn signal_moments(&self, score: Gaussian, noise: f64) -> (f64, f64) {
        if self.is_linear() || noise == 0.0 {
            return self.moments(score);
        }
        let whole = self.expand(score.plus(noise));
        let explained: f64 = whole.hermite.iter().map(|coefficient| coefficient * coefficient).sum();
        let beyond = if whole.hermite.is_empty() { 0.0 } else { (whole.variance - explained).max(0.0) };
        let last = (score.variance / (score.variance + noise)).powi(HERMITE_TERMS as i32 + 1);
        (whole.mean, self.covariance(&whole, &whole, score.variance) + beyond * last)
    }

    pub fn expand(&self, score: Gaussian) -> Expansion {
        let (mean, variance) = self.moments(score);
        let has_closed_form = self.is_linear() || self.is_logarithm() || score.variance == 0.0;
        let hermite = if has_closed_form { Vec::new() } else { self.integrate(score, hermite_coefficients) };
        Expansion { mean, variance, sd: score.variance.sqrt(), hermite }
    }

    /// The covariance in the target's units of two Gaussians that have this covariance.
    pub fn covariance(&self, a: &Expansion, b: &Expansion, covariance: f64) -> f64 {
        if self.is_linear() {
            covariance * self.unit * self.unit
        } else if self.is_logarithm() {
            a.mean * b.mean * (covariance * self.unit * self.unit).exp_m1()
        } else if a.sd * b.sd == 0.0 {
            0.0
        } else {
            let correlation = (covariance / (a.sd * b.sd)).clamp(-1.0, 1.0);
            a.hermite.iter().zip(&b.hermite).rev().fold(0.0, |sum, (a, b)| (sum + a * b) * correlation)
        }
    }
}

fn hermite_coefficients(rule: &NormalRule, values: &[f64; NODES]) -> Vec<f64> {
    // Each polynomial is held times the weights.
    let (mut lower, mut current) = (rule.weights, from_fn::<_, NODES, _>(|node| rule.weights[node] * rule.nodes[node]));
    let coefficients = (1..=HERMITE_TERMS).map(|degree| {
        let (coefficient, back, on) =
            (simd::dot(&current, values), (degree as f64).sqrt(), (degree as f64 + 1.0).sqrt().recip());
        vectorised!(for node in 0..NODES {
            (lower[node], current[node]) =
                (current[node], (rule.nodes[node] * current[node] - back * lower[node]) * on);
        });
        coefficient
    });
    coefficients.collect()
}
