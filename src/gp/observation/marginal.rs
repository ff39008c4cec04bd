//! The predictive distribution at one target, and equal mixtures of several.

use super::{Censoring, Datum, Gaussian, Likelihood, Measurement, Response};
use crate::gp::math::quadrature::NormalRule;
use crate::gp::math::{roots, stats};

/// Beyond this, doubles no longer hold every count.
const GREATEST_COUNT: f64 = (1u64 << 53) as f64;

#[derive(Clone, Copy)]
pub struct Marginal<'a> {
    pub response: &'a Response<'a>,
    pub latent: Gaussian,
    /// The variance, or the squared scale, of the noise at this target.
    pub noise: f64,
    /// `None` for the signal itself.
    pub measurement: Option<Measurement>,
}

impl Marginal<'_> {
    /// The mean and the variance. A Student's t counts as normal here, since under a transform it has none.
    #[inline]
    pub fn moments(self) -> (f64, f64) {
        let transform = self.response.transform;
        match self.measurement {
            None => transform.signal_moments(self.latent, self.noise),
            Some(measurement) => {
                self.response.measured_moments(transform.moments(self.latent.plus(self.noise)), measurement)
            }
        }
    }

    fn datum(self, score: f64, censoring: Censoring) -> Datum {
        Datum {
            score,
            censoring,
            size: self.measurement.map_or(1.0, |measurement| measurement.size),
            noise: self.noise,
            known: 0.0,
        }
    }

    /// Of a measurement with no error of its own.
    pub fn log_density(self, value: f64, censoring: Censoring) -> f64 {
        let Response { transform, likelihood, .. } = self.response;
        if likelihood.counts().is_some() {
            return likelihood.tilted(self.datum(value, censoring), self.latent).log_mass;
        }
        let jacobian = if censoring == Censoring::Exact { transform.slope(value).ln() } else { 0.0 };
        likelihood.tilted(self.datum(transform.forward(value), censoring), self.latent).log_mass + jacobian
    }

    /// The probability that the latent value plus the noise is above a score.
    fn scores_above(self, score: f64) -> f64 {
        match self.response.likelihood {
            Likelihood::StudentT { .. } if score.is_finite() => self
                .response
                .likelihood
                .tilted(self.datum(score, Censoring::Above), self.latent)
                .log_mass
                .exp()
                .min(1.0),
            _ => self.latent.plus(self.noise).above(score),
        }
    }

    /// The same distribution with a measurement's own error in the latent value, where the transform allows that.
    fn simplified(self) -> Self {
        let transform = self.response.transform;
        match self.measurement {
            Some(Measurement { error, size }) if transform.is_linear() => Self {
                latent: self.latent.plus(error / transform.unit.powi(2)),
                measurement: Some(Measurement { error: 0.0, size }),
                ..self
            },
            _ => self,
        }
    }

    pub fn above(self, value: f64) -> f64 {
        let (this, response, transform) = (self.simplified(), self.response, self.response.transform);
        let Some(Measurement { error, size }) = this.measurement else {
            return this.latent.above(response.score_of(value, this.noise));
        };
        if let Some((family, shape)) = response.likelihood.counts() {
            return family.above(value, size, shape, this.latent);
        }
        if error == 0.0 || value < transform.floor {
            return this.scores_above(transform.forward(value));
        }
        // The rule runs over the narrower of the two parts, so that what it sums is smooth.
        let (measured, rule) = (this.latent.plus(this.noise), NormalRule::plain());
        if error < transform.moments(measured).1 {
            rule.mean_of(|z| this.scores_above(transform.forward(value - z * error.sqrt())))
        } else {
            rule.mean_of(|z| Gaussian { mean: transform.inverse(measured.at(z)), variance: error }.above(value))
        }
    }

    /// `z` is the standard normal quantile of `probability`.
    pub fn quantile(self, probability: f64, z: f64) -> f64 {
        let (this, response, transform) = (self.simplified(), self.response, self.response.transform);
        let Some(Measurement { error, size }) = this.measurement else {
            return response.signal(this.latent.at(z), this.noise);
        };
        let (measured, tail) = (this.latent.plus(this.noise), 1.0 - probability);
        let normal = transform.inverse(measured.at(z));
        match response.likelihood {
            Likelihood::Counts { .. } => least_count(size * normal, |count| this.above(count) <= tail),
            _ if error > 0.0 && this.above(transform.floor) <= tail => transform.floor,
            _ if error > 0.0 => roots::of_rising(normal, error.sqrt(), |value| tail - this.above(value)),
            Likelihood::Gaussian => normal,
            Likelihood::StudentT { .. } => {
                transform.inverse(roots::of_rising(measured.at(z), measured.variance.sqrt(), |score| {
                    tail - this.scores_above(score)
                }))
            }
        }
    }
}

/// The least count that is enough, searched outwards from a guess.
fn least_count(guess: f64, is_enough: impl Fn(f64) -> bool) -> f64 {
    if guess.is_nan() || guess >= GREATEST_COUNT {
        return guess;
    }
    let (mut low, mut high, mut stride) = (guess.round() - 1.0, guess.round(), 1.0 + guess.sqrt().floor());
    while high < GREATEST_COUNT && !is_enough(high) {
        (low, high, stride) = (high, high + stride, 2.0 * stride);
    }
    while low >= 0.0 && is_enough(low) {
        (low, high, stride) = ((low - stride).max(-1.0), low, 2.0 * stride);
    }
    while high - low > 1.0 && high < GREATEST_COUNT {
        let middle = (0.5 * (low + high)).floor();
        if is_enough(middle) { high = middle } else { low = middle }
    }
    high
}

/// The mean and the variance of an equal mixture of parts that have these.
#[inline]
pub fn mix(parts: impl Iterator<Item = (f64, f64)>) -> (f64, f64) {
    let (mut count, mut mean, mut spread) = (0.0, 0.0, 0.0);
    for (part_mean, part_variance) in parts {
        count += 1.0;
        let change = part_mean - mean;
        mean += change / count;
        spread += part_variance + change * (part_mean - mean);
    }
    (mean, spread / count)
}

pub fn mixture_above<'a>(parts: impl ExactSizeIterator<Item = Marginal<'a>>, value: f64) -> f64 {
    let count = parts.len() as f64;
    parts.map(|part| part.above(value)).sum::<f64>() / count
}

pub fn mixture_quantile<'a>(
    parts: impl ExactSizeIterator<Item = Marginal<'a>> + Clone,
    probability: f64,
    z: f64,
) -> f64 {
    let first = parts.clone().next().expect("a mixture has a part");
    let guess = first.quantile(probability, z);
    if parts.len() == 1 {
        return guess;
    }
    let is_enough = |value: f64| mixture_above(parts.clone(), value) <= 1.0 - probability;
    if first.measurement.and(first.response.likelihood.counts()).is_some() {
        return least_count(guess, is_enough);
    }
    let (low, high) = stats::span(&parts.clone().map(|part| part.quantile(probability, z)).collect::<Vec<_>>());
    if is_enough(low) { low } else { roots::bisect(low, high, is_enough) }
}
