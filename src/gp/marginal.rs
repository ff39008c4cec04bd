//! The predictive distribution at one target: an equal mixture of back-transformed Gaussians.

use std::f64::consts::PI;

use super::math::stats;
use super::transform::Transform;

/// In the transformed units.
#[derive(Clone, Copy)]
pub struct Gaussian {
    pub mean: f64,
    pub variance: f64,
}

impl Gaussian {
    fn above(self, score: f64) -> f64 {
        if self.variance > 0.0 {
            stats::normal_cdf((self.mean - score) / self.variance.sqrt())
        } else {
            f64::from(self.mean > score)
        }
    }

    fn at(self, z: f64) -> f64 {
        self.mean + z * self.variance.sqrt()
    }

    /// The continuous ranked probability score in the target's units.
    pub fn crps(self, transform: &Transform, observed: f64) -> f64 {
        if transform.is_identity() && self.variance > 0.0 {
            let sd = self.variance.sqrt();
            let z = (observed - self.mean) / sd;
            return sd * (z * (2.0 * stats::normal_cdf(z) - 1.0) + 2.0 * stats::normal_density(z) - 1.0 / PI.sqrt());
        }
        // Twice the quantile loss, integrated over all levels.
        static LEVELS: std::sync::LazyLock<Vec<(f64, f64, f64)>> = std::sync::LazyLock::new(|| {
            let scores = (-192..=192).map(|k| f64::from(k) / 24.0);
            scores.map(|z| (z, stats::normal_cdf(z), stats::normal_density(z) / 24.0)).collect()
        });
        let losses = LEVELS.iter().map(|&(z, level, weight)| {
            let excess = transform.inverse(self.at(z)) - observed;
            weight * excess * (f64::from(excess > 0.0) - level)
        });
        2.0 * losses.sum::<f64>()
    }

    pub fn log_density(self, transform: &Transform, observed: f64) -> f64 {
        let error = transform.forward(observed) - self.mean;
        -0.5 * ((2.0 * PI * self.variance).ln() + error * error / self.variance) + transform.slope(observed).ln()
    }

    /// Whether the central interval of `z` sds either side holds the value.
    pub fn covers(self, transform: &Transform, observed: f64, z: f64) -> bool {
        (transform.inverse(self.at(-z))..=transform.inverse(self.at(z))).contains(&observed)
    }
}

/// The mean and the variance of an equal mixture of parts that have these.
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

/// The probability of being above a value in the transformed units.
pub fn above(parts: &[Gaussian], score: f64) -> f64 {
    parts.iter().map(|part| part.above(score)).sum::<f64>() / parts.len() as f64
}

/// In the transformed units. `z` is the standard normal quantile of `probability`.
pub fn quantile(parts: &[Gaussian], probability: f64, z: f64) -> f64 {
    if let [only] = parts {
        return only.at(z);
    }
    let (low, high) = stats::span(&parts.iter().map(|part| part.at(z)).collect::<Vec<_>>());
    stats::bisect(low, high, |score| above(parts, score) <= 1.0 - probability)
}
