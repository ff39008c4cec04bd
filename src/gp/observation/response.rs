//! From a latent value to what the user sees: the signal, or a new measurement of it.
//!
//! The signal is what a measurement gives on average. Under a curved transform, the noise moves that.

use std::sync::OnceLock;

use super::{Gaussian, Likelihood, student_t};
use crate::gp::math::random::{self, Stream};
use crate::gp::math::{interpolate, roots};
use crate::gp::transform::Transform;

/// Straight lines between so many steps give the signal to about six digits.
const STEPS: usize = 4096;

/// What is known beforehand of a new measurement.
#[derive(Clone, Copy)]
pub struct Measurement {
    /// The variance of its own error, in the target's units.
    pub error: f64,
    /// Its trials or exposure.
    pub size: f64,
}

impl Measurement {
    pub const PLAIN: Self = Self { error: 0.0, size: 1.0 };
}

/// Of one variate, at one value of the parameters.
pub struct Response<'a> {
    pub transform: &'a Transform,
    pub likelihood: Likelihood,
    /// Common to all rows, in the latent units.
    pub noise: f64,
    /// The scores at which the signal is tabulated, and the table.
    span: (f64, f64),
    table: OnceLock<(Vec<f64>, Vec<f64>)>,
}

impl<'a> Response<'a> {
    /// `span` is that of the data's scores.
    pub fn new(transform: &'a Transform, likelihood: Likelihood, noise: f64, (low, high): (f64, f64)) -> Self {
        let margin = 0.5 * (high - low) + noise.sqrt();
        Self { transform, likelihood, noise, span: (low - margin, high + margin), table: OnceLock::new() }
    }

    pub fn with_normal_noise(&self) -> Self {
        Self { likelihood: Likelihood::Gaussian, table: OnceLock::new(), ..*self }
    }

    fn table(&self) -> &(Vec<f64>, Vec<f64>) {
        self.table.get_or_init(|| {
            let scores = (0..=STEPS).map(|step| self.span.0 + (self.span.1 - self.span.0) * step as f64 / STEPS as f64);
            scores.map(|score| (score, self.signal(score, self.noise))).unzip()
        })
    }

    /// The mean back-transform of a score that has this much variance around it.
    #[inline]
    pub fn signal(&self, score: f64, variance: f64) -> f64 {
        self.transform.moments(Gaussian { mean: score, variance }).0
    }

    /// Nearly the same, for callers that need very many.
    #[inline]
    pub fn tabulated_signal(&self, score: f64, variance: f64) -> f64 {
        let has_closed_form = variance == 0.0 || self.transform.is_linear() || self.transform.is_logarithm();
        let found = (!has_closed_form && variance == self.noise)
            .then(|| interpolate::evenly(self.span, &self.table().1, score));
        found.flatten().unwrap_or_else(|| self.signal(score, variance))
    }

    /// The score whose signal is this value.
    pub fn score_of(&self, value: f64, variance: f64) -> f64 {
        let plain = self.transform.forward(value);
        if variance == 0.0 || self.transform.is_linear() || plain.is_infinite() {
            return plain;
        }
        if self.transform.is_logarithm() {
            return plain - 0.5 * variance * self.transform.unit;
        }
        // Noise lifts the signal off the least value that there is.
        if value <= self.transform.inverse(f64::MIN) {
            return f64::NEG_INFINITY;
        }
        let table = (variance == self.noise).then(|| self.table()).filter(|(_, values)| values[0] < value);
        let found = table.and_then(|(scores, values)| interpolate::between(values, scores, value).ok());
        found.unwrap_or_else(|| roots::of_rising(plain, variance.sqrt(), |score| self.signal(score, variance) - value))
    }

    /// From the moments of a back-transformed score, common noise included, to those of a measurement.
    #[inline]
    pub fn measured_moments(
        &self,
        (mean, variance): (f64, f64),
        Measurement { error, size }: Measurement,
    ) -> (f64, f64) {
        self.likelihood.counts().map_or((mean, variance + error), |(family, shape)| {
            (size * mean, size * size * variance + (family.scatter)(mean, variance + mean * mean, size, shape))
        })
    }

    /// One draw of the signal, or of a measurement. `mean(error, variance)` averages `tabulated_signal` over a support,
    /// with an error and a variance added at each point. `normal` draws the standard normal behind the noise.
    #[inline]
    pub fn draw(
        &self,
        mean: impl Fn(f64, f64) -> f64,
        noise: f64,
        measurement: Option<Measurement>,
        normal: impl FnOnce(&mut Stream) -> f64,
        stream: &mut Stream,
    ) -> f64 {
        let Some(Measurement { error, size }) = measurement else { return mean(0.0, noise) };
        if let Some((family, shape)) = self.likelihood.counts() {
            return (family.draw)(mean(0.0, 0.0), size, shape, stream);
        }
        let mut common = if noise > 0.0 { noise.sqrt() * normal(stream) } else { 0.0 };
        if let Likelihood::StudentT { dof } = self.likelihood {
            common *= student_t::stretch(dof.value, stream);
        }
        let own = if error > 0.0 { error.sqrt() * random::normal(stream) } else { 0.0 };
        (mean(common, 0.0) + own).max(self.transform.floor)
    }
}
