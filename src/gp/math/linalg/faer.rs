//! The default back end: pure Rust, so that it builds anywhere.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltParams, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
pub use faer::traits::ComplexField as Scalar;
use faer::{Accum, Par, Side};
use faer_ext::IntoFaer;

use super::{Matrix, Real, View, ViewMut};
use crate::gp::{Error, Result};

pub const NAME: &str = "faer";

/// The library takes a slower path for taller or deeper products than these.
const BLOCK_ROWS: usize = 288;
const BLOCK_DEPTH: usize = 384;

/// `sum += scale · left · right`.
pub fn multiply_add<T: Real>(sum: ViewMut<T>, scale: f64, left: View<T>, right: View<T>) {
    let (mut sum, left, right) = (sum.into_faer(), left.into_faer(), right.into_faer());
    let (rows, depth) = left.shape();
    // Blocks gain nothing on a few columns.
    if right.ncols() < 16 {
        return matmul(sum, Accum::Add, left, right, T::rounded(scale), Par::Seq);
    }
    for first in (0..depth).step_by(BLOCK_DEPTH) {
        let right = right.subrows(first, BLOCK_DEPTH.min(depth - first));
        // Columns are read faster than rows, which repays a copy that serves several blocks.
        let by_columns = (right.row_stride() != 1 && rows > 2 * BLOCK_ROWS).then(|| right.to_owned());
        let right = by_columns.as_ref().map_or(right, |copy| copy.as_ref());
        for top in (0..rows).step_by(BLOCK_ROWS) {
            let left = left.submatrix(top, first, BLOCK_ROWS.min(rows - top), right.nrows());
            matmul(sum.as_mut().subrows_mut(top, left.nrows()), Accum::Add, left, right, T::rounded(scale), Par::Seq);
        }
    }
}

/// Reads the lower triangle, and leaves the factor there with zeros above it.
pub fn cholesky<T: Real>(mut matrix: ViewMut<T>) -> Result<()> {
    let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<T>(matrix.nrows(), Par::Seq, Default::default()));
    let stack = MemStack::new(&mut scratch);
    // The library's unblocked case is slow well below its default threshold.
    let mut blocking: faer::Spec<LltParams, T> = Default::default();
    (blocking.recursion_threshold, blocking.block_size) = (16, 32);
    cholesky_in_place(matrix.view_mut().into_faer(), Default::default(), Par::Seq, stack, blocking)
        .map_err(|_| Error::NotPositiveDefinite)?;
    super::clear_upper(matrix);
    Ok(())
}

pub fn solve_lower<T: Real>(lower: View<T>, rhs: ViewMut<T>) {
    solve_lower_triangular_in_place(lower.into_faer(), rhs.into_faer(), Par::Seq);
}

pub fn solve_lower_transposed<T: Real>(lower: View<T>, rhs: ViewMut<T>) {
    solve_upper_triangular_in_place(lower.into_faer().transpose(), rhs.into_faer(), Par::Seq);
}

/// Eigenvalues in rising order, and their vectors as columns.
pub fn symmetric_eigen(matrix: View) -> Result<(Vec<f64>, Matrix)> {
    let eigen = matrix.into_faer().self_adjoint_eigen(Side::Lower).map_err(|_| Error::NotPositiveDefinite)?;
    let vectors = super::from_fn(matrix.nrows(), matrix.ncols(), |row, column| eigen.U()[(row, column)]);
    Ok((eigen.S().column_vector().iter().copied().collect(), vectors))
}
