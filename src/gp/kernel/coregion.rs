//! B[a, b], where a and b are the variates of two points: the linear model of coregionalisation's matrix.

use std::sync::Arc;

use super::Param;
use super::evaluator::{Derivatives, Pairs};
use crate::gp::math::linalg::{self, Matrix};

/// A fitted matrix is held as variances and partial correlations. Any values of those give a covariance, so a
/// search needs no more than a box.
#[derive(Clone, Debug)]
pub struct Coregion {
    /// Both are empty if the matrix is fixed.
    pub variances: Vec<Param>,
    /// For each variate and each before it: the inverse hyperbolic tangent of their correlation, given those before
    /// both.
    pub correlations: Vec<Vec<Param>>,
    pub matrix: Arc<Matrix>,
    slopes: Arc<[Slope]>,
}

/// A parameter changes one row of the matrix, and the same column, at these rates.
#[derive(Debug)]
struct Slope {
    slot: usize,
    variate: usize,
    rates: Vec<f64>,
}

impl Coregion {
    pub fn fixed(matrix: Matrix) -> Self {
        Self { variances: Vec::new(), correlations: Vec::new(), matrix: Arc::new(matrix), slopes: Arc::default() }
    }

    pub fn fitted(variances: Vec<Param>, correlations: Vec<Vec<Param>>) -> Self {
        let size = variances.len();
        let (mut root, mut changes) = (linalg::zeros(size, size), Vec::new());
        for (variate, (variance, correlations)) in variances.iter().zip(&correlations).enumerate() {
            let (mut rest, mut before) = (variance.value.sqrt(), Vec::new());
            for (other, correlation) in correlations.iter().enumerate() {
                before.push(rest);
                root[[variate, other]] = rest * correlation.value.tanh();
                rest /= correlation.value.cosh();
            }
            root[[variate, variate]] = rest;
            let row = root.row(variate);
            changes.push((*variance, variate, &row * (0.5 / variance.value)));
            for (other, correlation) in correlations.iter().enumerate() {
                let mut change = &row * -correlation.value.tanh();
                change.slice_mut(ndarray::s![..other]).fill(0.0);
                change[other] = before[other] / correlation.value.cosh().powi(2);
                changes.push((*correlation, variate, change));
            }
        }
        let slopes = changes.into_iter().filter_map(|(param, variate, change)| {
            Some(Slope { slot: param.slot?, variate, rates: root.dot(&change).to_vec() })
        });
        let matrix = linalg::from_fn(size, size, |a, b| root.row(a.max(b)).dot(&root.row(a.min(b))));
        Self { slopes: slopes.collect(), matrix: Arc::new(matrix), variances, correlations }
    }

    pub fn size(&self) -> usize {
        self.matrix.nrows()
    }

    pub fn is_fitted(&self) -> bool {
        !self.variances.is_empty()
    }

    pub fn at(&self, values: &[f64]) -> Self {
        let at = |params: &Vec<Param>| params.iter().map(|param| param.at(values)).collect();
        if self.is_fitted() {
            Self::fitted(at(&self.variances), self.correlations.iter().map(at).collect())
        } else {
            self.clone()
        }
    }

    /// Sets the fitted parameters to those of the matrix that has this Cholesky factor.
    pub fn start_at(&self, root: &Matrix, values: &mut [f64]) {
        for ((variance, correlations), row) in self.variances.iter().zip(&self.correlations).zip(root.rows()) {
            let mut rest = row.dot(&row);
            variance.set(values, rest);
            for (correlation, entry) in correlations.iter().zip(row) {
                correlation.set(values, (entry / rest.sqrt()).atanh());
                rest -= entry * entry;
            }
        }
    }

    /// The chain rule, from the derivatives by the entries, row after row.
    pub fn add_gradient(&self, by_entry: &[f64], gradient: &mut [f64]) {
        let size = self.size();
        for Slope { slot, variate, rates } in self.slopes.iter() {
            let both_ways = |other: usize| by_entry[variate * size + other] + by_entry[other * size + variate];
            gradient[*slot] += rates.iter().enumerate().map(|(other, rate)| rate * both_ways(other)).sum::<f64>();
        }
    }

    /// The place in the matrix of each pair.
    pub(super) fn entries(&self, pairs: &Pairs) -> impl Iterator<Item = usize> {
        let size = self.size() as f64;
        pairs.variates(0).iter().zip(pairs.variates(1)).map(move |(a, b)| (a * size + b) as u32 as usize)
    }

    pub(super) fn evaluate(&self, pairs: &Pairs, out: &mut [f64], derivatives: Option<&mut Derivatives>) {
        let matrix = self.matrix.as_slice_memory_order().expect("matrices are contiguous");
        out.iter_mut().zip(self.entries(pairs)).for_each(|(out, entry)| *out = matrix[entry]);
        if let Some(derivatives) = derivatives.filter(|_| self.is_fitted()) {
            derivatives.of_coregion().fill(1.0);
        }
    }
}
