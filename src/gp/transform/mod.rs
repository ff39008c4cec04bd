//! From a target's values to the latent field's units, which are called scores, and back.

mod moments;
mod normal_score;

use std::sync::Arc;

use normal_score::ScoreTable;

use super::math::simd::{self, vectorised};
use super::observation::Censoring;

/// Below this λ, the SIMD logarithm would lose digits of 1 + λ·score.
const LEAST_SIMD_LAMBDA: f64 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TransformKind {
    Identity,
    /// λ is at least 0, which is the logarithm.
    BoxCox {
        lambda: f64,
    },
    NormalScore,
    Logit,
}

impl TransformKind {
    pub const LOG: Self = Self::BoxCox { lambda: 0.0 };
}

#[derive(Clone)]
enum Warp {
    Identity,
    Log,
    BoxCox { lambda: f64 },
    NormalScore(Arc<ScoreTable>),
    Logit,
}

#[derive(Clone)]
pub struct Transform {
    warp: Warp,
    /// What a score of 1 is worth in the units that the spec describes. It brings several variates to one size.
    pub unit: f64,
    /// Where the way back stops.
    pub floor: f64,
}

impl Transform {
    /// Normal scores need two distinct values.
    pub fn new(kind: TransformKind, values: &[f64], censoring: Option<&[Censoring]>, floor: Option<f64>) -> Self {
        let warp = match kind {
            TransformKind::Identity => Warp::Identity,
            TransformKind::BoxCox { lambda: 0.0 } => Warp::Log,
            TransformKind::BoxCox { lambda } => Warp::BoxCox { lambda },
            TransformKind::NormalScore => Warp::NormalScore(Arc::new(ScoreTable::new(values, censoring))),
            TransformKind::Logit => Warp::Logit,
        };
        Self { warp, unit: 1.0, floor: floor.unwrap_or(f64::NEG_INFINITY) }
    }

    pub fn identity() -> Self {
        Self::new(TransformKind::Identity, &[], None, None)
    }

    pub fn with_unit(self, unit: f64) -> Self {
        Self { unit, ..self }
    }

    fn has_floor(&self) -> bool {
        self.floor > f64::NEG_INFINITY
    }

    /// Whether a Gaussian stays one.
    #[inline]
    pub fn is_linear(&self) -> bool {
        matches!(self.warp, Warp::Identity) && !self.has_floor()
    }

    /// Whether a Gaussian becomes a log-normal.
    #[inline]
    pub fn is_logarithm(&self) -> bool {
        matches!(self.warp, Warp::Log) && !self.has_floor()
    }

    /// Infinite for a value beyond all that the model can give.
    pub fn forward(&self, value: f64) -> f64 {
        let warped = match &self.warp {
            _ if value < self.floor => f64::NEG_INFINITY,
            Warp::Identity => value,
            Warp::NormalScore(table) => table.forward(value),
            _ if value < 0.0 => f64::NEG_INFINITY,
            Warp::Log => value.ln(),
            Warp::BoxCox { lambda } => (lambda * value.ln()).exp_m1() / lambda,
            Warp::Logit => value.ln() - (-value.min(1.0)).ln_1p(),
        };
        warped / self.unit
    }

    pub fn slope(&self, value: f64) -> f64 {
        let warped = match &self.warp {
            Warp::Identity => 1.0,
            Warp::Log => value.recip(),
            Warp::BoxCox { lambda } => value.powf(lambda - 1.0),
            Warp::NormalScore(table) => table.slope(value),
            Warp::Logit => (value * (1.0 - value)).recip(),
        };
        warped / self.unit
    }

    #[inline]
    pub fn inverse(&self, score: f64) -> f64 {
        let score = score * self.unit;
        let value = match &self.warp {
            Warp::Identity => score,
            Warp::Log => score.exp(),
            Warp::BoxCox { lambda } => ((lambda * score).max(-1.0).ln_1p() / lambda).exp(),
            Warp::NormalScore(table) => table.inverse(score),
            Warp::Logit => (1.0 + (-score).exp()).recip(),
        };
        if value < self.floor { self.floor } else { value }
    }

    /// `inverse` of many scores, for sums over them.
    pub fn invert(&self, scores: &mut [f64]) {
        let (unit, floor) = (self.unit, self.floor);
        match self.warp {
            Warp::BoxCox { lambda } if lambda >= LEAST_SIMD_LAMBDA => vectorised!(for score in scores.iter_mut() {
                let base = (lambda * unit).mul_add(*score, 1.0);
                let power = simd::exp_or_infinity(simd::ln(base) * (1.0 / lambda));
                *score = if base > f64::MIN_POSITIVE { power } else { 0.0 };
            }),
            Warp::Logit => vectorised!(for score in scores.iter_mut() {
                *score = 1.0 / (1.0 + simd::exp_or_infinity(-unit * *score));
            }),
            Warp::NormalScore(ref table) => {
                scores.iter_mut().for_each(|score| *score *= unit);
                table.invert(scores);
            }
            _ => scores.iter_mut().for_each(|score| *score = self.inverse(*score)),
        }
        vectorised!(for value in scores {
            *value = if *value < floor { floor } else { *value };
        });
    }
}
