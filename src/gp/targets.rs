//! Supports, and all else that a model must know to answer for them.

use std::ops::Range;

use super::Supports;
use super::math::linalg::{self, Matrix};
use super::observation::Measurement;

#[derive(Clone)]
pub struct Targets {
    pub supports: Supports,
    /// The external drift, with a row for each support, or for each point if it varies within them.
    pub covariates: Matrix,
    /// Of each support, if they differ from a plain one.
    pub measurements: Option<Vec<Measurement>>,
}

impl Targets {
    pub fn new(supports: Supports, covariates: Matrix) -> Self {
        Self { supports, covariates, measurements: None }
    }

    pub fn len(&self) -> usize {
        self.supports.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn measurement(&self, target: usize) -> Measurement {
        self.measurements.as_ref().map_or(Measurement::PLAIN, |measurements| measurements[target])
    }

    fn drift_is_by_point(&self) -> bool {
        self.covariates.nrows() == self.supports.points.len()
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let rows = if self.drift_is_by_point() { self.supports.members(range.clone()) } else { range.clone() };
        Self {
            covariates: linalg::copy(self.covariates.slice(ndarray::s![rows, ..])),
            measurements: self.measurements.as_ref().map(|measurements| measurements[range.clone()].to_vec()),
            supports: self.supports.slice(range),
        }
    }

    /// Each point as a target of its own, still seen as part of a mean.
    pub fn ungrouped(&self) -> Self {
        if self.drift_is_by_point() {
            return Self::new(self.supports.ungrouped(), self.covariates.clone());
        }
        let owners: Vec<usize> = self.supports.owners().into_iter().map(|(support, _)| support).collect();
        Self::new(self.supports.ungrouped(), linalg::select_rows(&self.covariates, &owners))
    }

    /// All of them once for each of these variates, one variate after the other.
    pub fn for_variates(&self, variates: Range<usize>) -> Self {
        let repeats: Vec<usize> = variates.clone().flat_map(|_| 0..self.covariates.nrows()).collect();
        Self::new(self.supports.for_variates(variates), linalg::select_rows(&self.covariates, &repeats))
    }
}
