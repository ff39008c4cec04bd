//! What a solver factors: the prior covariance of the rows, plus their noise.

use std::sync::Arc;

use crate::gp::kernel::{Kernel, Param};
use crate::gp::{Points, data};

/// The process at the rows, before anything is observed.
#[derive(Clone)]
pub struct Prior {
    pub points: Arc<Points>,
    pub kernel: Kernel,
}

impl Prior {
    pub fn with_noise(&self, noise: Noise) -> System {
        System { prior: self.clone(), noise }
    }
}

/// Noise belongs to a row, not to a location: two rows at one place have independent errors.
#[derive(Clone)]
pub struct Noise {
    pub common: Param,
    /// What each row multiplies that by.
    pub shares: Option<Arc<[f64]>>,
    /// A variance for each row.
    pub known: Option<Arc<[f64]>>,
    pub jitter: f64,
    /// It is a first guess, and inference will condition the prior on a sequence of others.
    pub is_provisional: bool,
}

impl Noise {
    pub fn uniform(common: Param) -> Self {
        Self { common, shares: None, known: None, jitter: 0.0, is_provisional: false }
    }

    #[inline]
    pub fn share(&self, row: usize) -> f64 {
        self.shares.as_ref().map_or(1.0, |shares| shares[row])
    }

    #[inline]
    pub fn known(&self, row: usize) -> f64 {
        self.known.as_ref().map_or(0.0, |known| known[row])
    }

    #[inline]
    pub fn of_row(&self, row: usize) -> f64 {
        self.common.value * self.share(row) + self.jitter + self.known(row)
    }
}

#[derive(Clone)]
pub struct System {
    pub prior: Prior,
    pub noise: Noise,
}

impl System {
    pub fn at(&self, values: &[f64]) -> Self {
        let prior = Prior { points: self.prior.points.clone(), kernel: self.prior.kernel.at(values) };
        Self { prior, noise: Noise { common: self.noise.common.at(values), ..self.noise.clone() } }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let pick = |list: &Option<Arc<[f64]>>| list.as_ref().map(|list| data::pick(list, rows).into());
        let prior = Prior { points: Arc::new(self.prior.points.select(rows)), kernel: self.prior.kernel.clone() };
        Self { prior, noise: Noise { known: pick(&self.noise.known), shares: pick(&self.noise.shares), ..self.noise } }
    }

    pub fn with_jitter(&self, jitter: f64) -> Self {
        self.prior.with_noise(Noise { jitter, ..self.noise.clone() })
    }
}
