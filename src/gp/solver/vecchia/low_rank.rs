//! The covariance as ΦᵀΦ + (WᵀW)⁻¹: features for what is smooth or seasonal, and neighbours for what they leave.
//!
//! This is the form of Gyger, Furrer and Sigrist, "Vecchia-inducing-points full-scale approximations for Gaussian
//! processes". The features' coefficients have a standard normal prior, and given the data the precision
//! M = I + UUᵀ, where U = ΦWᵀ.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use super::columns::Lower;
use super::graph::Graph;
use super::inducing::{Inducing, TILE};
use super::inverse_cholesky::InverseCholesky;
use super::latent::OnGraph;
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::triangle::Triangle;
use crate::gp::math::{parallel, simd, stats, tiles};
use crate::gp::{Progress, Result};

/// Columns of U that are held at a time.
const BLOCK: usize = 8 * TILE;

pub struct LowRank {
    pub inducing: Arc<Inducing>,
    graph: Arc<Graph>,
    prior: Arc<InverseCholesky>,
    /// Of M.
    root: Matrix,
}

impl LowRank {
    pub fn new(
        inducing: Arc<Inducing>,
        graph: Arc<Graph>,
        prior: Arc<InverseCholesky>,
        progress: Progress,
    ) -> Result<Self> {
        let rank = inducing.rank();
        let (mut this, mut gram) = (Self { inducing, graph, prior, root: linalg::zeros(0, 0) }, Triangle::zeros(rank));
        for block in tiles(this.graph.len(), BLOCK) {
            gram.add_gram(1.0, this.whitened(block).t(), progress.silent())?;
        }
        this.root = linalg::from_fn(rank, rank, |row, column| gram.get(row, column) + f64::from(row == column));
        linalg::cholesky(this.root.view_mut())?;
        Ok(this)
    }

    /// The places in a row of W, and their positions.
    fn members(&self, position: usize) -> impl Iterator<Item = (usize, usize)> {
        let parents = self.graph.near_parents(position).iter().map(|&parent| parent as usize).enumerate();
        parents.chain([(self.graph.near, position)])
    }

    /// Adds some rows of the features of a position's members, each times the weight of its place.
    fn add_members(&self, position: usize, weights: &[f64], rows: Range<usize>, sum: &mut [f64]) {
        for (place, member) in self.members(position) {
            simd::add_scaled(sum, weights[place], &linalg::column(&self.inducing.features, member)[rows.clone()]);
        }
    }

    /// Some columns of U.
    fn whitened(&self, positions: Range<usize>) -> Matrix {
        let mut whitened = linalg::zeros(self.inducing.rank(), positions.len());
        let parts = whitened.axis_chunks_iter_mut(Axis(1), TILE / 4).zip(positions.step_by(TILE / 4));
        parallel::for_each(parts, |(mut sums, first)| {
            for (sum, position) in linalg::columns_mut(&mut sums).zip(first..) {
                self.add_members(position, self.prior.padded_row(position), 0..sum.len(), sum);
            }
        });
        whitened
    }

    /// A column for each position: the sum of what the rows of W that hold it hand to their members. `hand` fills
    /// some rows of up to two vectors, and gives each vector's weight at each place.
    fn scatter<'a>(
        &self,
        hand: impl Fn(usize, Range<usize>, &mut [f64], &mut [f64]) -> [&'a [f64]; 2] + Sync,
        progress: Progress,
    ) -> Result<Matrix> {
        let rank = self.inducing.rank();
        let (mut sums, height) = (linalg::zeros(rank, self.graph.len()), rank.div_ceil(4).next_multiple_of(8));
        let parts = sums.axis_chunks_iter_mut(Axis(0), height).zip(tiles(rank, height));
        parallel::try_for_each(parts, |(mut sums, rows)| {
            let mut vectors = [vec![0.0; rows.len()], vec![0.0; rows.len()]];
            let mut columns: Vec<&mut [f64]> = linalg::columns_mut(&mut sums).collect();
            for position in 0..self.graph.len() {
                vectors.iter_mut().for_each(|vector| vector.fill(0.0));
                let [first, second] = &mut vectors;
                let weights = hand(position, rows.clone(), first, second);
                for (place, member) in self.members(position) {
                    for (vector, weights) in vectors.iter().zip(weights).filter(|(_, weights)| !weights.is_empty()) {
                        simd::add_scaled(columns[member], weights[place], vector);
                    }
                }
            }
            progress.check()
        })?;
        Ok(sums)
    }

    pub fn log_determinant(&self) -> f64 {
        2.0 * stats::log_product(self.root.diag().to_vec())
    }

    /// The coefficients' posterior mean, for each lane of values.
    pub fn coefficients<const N: usize>(&self, values: &[[f64; N]]) -> Matrix {
        let weights = OnGraph(&self.graph, &*self.prior).gram_product(values);
        let weights =
            ArrayView2::from_shape((values.len(), N), weights.as_flattened()).expect("the lanes fill the shape");
        let mut coefficients = linalg::product(self.inducing.features.view(), weights);
        linalg::solve_factored(self.root.view(), coefficients.view_mut());
        coefficients
    }

    /// Takes out what the features explain.
    pub fn centre<const N: usize>(&self, values: &mut [[f64; N]]) {
        let coefficients = self.coefficients(values);
        let values =
            ArrayViewMut2::from_shape((values.len(), N), values.as_flattened_mut()).expect("the lanes fill the shape");
        linalg::multiply_add(values.reversed_axes(), -1.0, coefficients.t(), self.inducing.features.view());
    }

    /// Turns columns g into ones whose products are gᵀM⁻¹g.
    pub fn whiten(&self, columns: &mut Matrix) {
        let parts = columns.axis_chunks_iter_mut(Axis(1), TILE);
        parallel::for_each(parts, |tile| linalg::solve_lower(self.root.view(), tile));
    }

    /// What the features take from the diagonal of WᵀW.
    pub fn inverse_diagonal(&self, progress: Progress) -> Result<Vec<f64>> {
        let hand = |position: usize, rows, whitened: &mut [f64], _: &mut [f64]| {
            self.add_members(position, self.prior.padded_row(position), rows, whitened);
            [self.prior.padded_row(position), &[]]
        };
        let mut columns = self.scatter(hand, progress)?;
        self.whiten(&mut columns);
        Ok(linalg::squared_lengths(&columns).collect())
    }

    /// M⁻¹U, and for each row of W the covariance that the coefficients' error gives its members, times that row.
    pub fn spreads(&self, progress: Progress) -> Result<(Matrix, Vec<f64>)> {
        let (mut gains, width) = (self.whitened(0..self.graph.len()), self.prior.width);
        let mut spreads = vec![0.0; self.graph.len() * width];
        let parts = gains.axis_chunks_iter_mut(Axis(1), TILE).zip(spreads.chunks_mut(TILE * width));
        parallel::try_for_each(parts.enumerate(), |(tile, (mut gains, spreads))| {
            linalg::solve_factored(self.root.view(), gains.view_mut());
            for ((gain, spreads), position) in
                linalg::columns_mut(&mut gains).zip(spreads.chunks_mut(width)).zip(tile * TILE..)
            {
                for (place, member) in self.members(position) {
                    spreads[place] = simd::dot(gain, linalg::column(&self.inducing.features, member));
                }
            }
            progress.check()
        })?;
        Ok((gains, spreads))
    }

    /// The derivative by Φ of the determinant, and of all that goes through W. A change dC in a neighbourhood's
    /// covariance is worth −aᵀ dC w, for its row a of `adjoints`, and the features take ΦᵀΦ from C.
    pub fn by_features(&self, gains: &Matrix, adjoints: &[f64], progress: Progress) -> Result<Matrix> {
        let hand = |position: usize, rows: Range<usize>, first: &mut [f64], whitened: &mut [f64]| {
            let adjoints = &adjoints[position * self.prior.width..][..self.prior.width];
            simd::add_scaled(first, -1.0, &linalg::column(gains, position)[rows.clone()]);
            self.add_members(position, adjoints, rows.clone(), first);
            self.add_members(position, self.prior.padded_row(position), rows, whitened);
            [self.prior.padded_row(position), adjoints]
        };
        self.scatter(hand, progress)
    }

    pub fn bytes(&self) -> u64 {
        self.inducing.bytes() + 8 * self.root.len() as u64
    }
}
