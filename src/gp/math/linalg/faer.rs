//! The default back end: pure Rust, so that it builds anywhere.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltParams, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
pub use faer::traits::ComplexField as Scalar;
use faer::{Accum, Par, Side};
use faer_ext::IntoFaer;

use super::{Matrix, Real, View, ViewMut};
use crate::gp::{Error, Result};

pub const NAME: &str = "faer";

/// `sum += scale · left · right`.
pub fn multiply_add<T: Real>(sum: ViewMut<T>, scale: f64, left: View<T>, right: View<T>) {
    faer::linalg::matmul::matmul(
        sum.into_faer(),
        Accum::Add,
        left.into_faer(),
        right.into_faer(),
        T::rounded(scale),
        Par::Seq,
    );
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
