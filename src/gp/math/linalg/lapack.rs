//! The back end of the `lapack` feature: ndarray-linalg on the system's OpenBLAS.

use std::sync::Once;

use ndarray::s;
pub use ndarray_linalg::Lapack as Scalar;
use ndarray_linalg::{CholeskyInplace, Diag, Eigh, SolveTriangularInplace, UPLO};

use super::{Matrix, Real, View, ViewMut};
use crate::gp::{Error, Result};

pub const NAME: &str = "openblas";
/// OpenBLAS multiplies much faster than it solves, so solves are halved down to this size.
const SMALLEST_SOLVE: usize = 32;

// SAFETY: this is the signature in OpenBLAS's `cblas.h`, and any count is valid.
unsafe extern "C" {
    safe fn openblas_set_num_threads(count: std::ffi::c_int);
}

/// Tiles already run on every core, and OpenBLAS's own threads would fight them.
fn use_one_thread() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| openblas_set_num_threads(1));
}

/// `sum += scale · left · right`.
pub fn multiply_add<T: Real>(mut sum: ViewMut<T>, scale: f64, left: View<T>, right: View<T>) {
    use_one_thread();
    ndarray::linalg::general_mat_mul(T::rounded(scale), &left, &right, T::rounded(1.0), &mut sum);
}

/// Reads the lower triangle, and leaves the factor there with zeros above it.
pub fn cholesky<T: Real>(mut matrix: ViewMut<T>) -> Result<()> {
    use_one_thread();
    if matrix.is_empty() {
        return Ok(());
    }
    let mut packed = super::copy(matrix.view());
    packed.cholesky_inplace(UPLO::Lower).map_err(|_| Error::NotPositiveDefinite)?;
    matrix.assign(&packed);
    super::clear_upper(matrix.view_mut());
    if matrix.diag().iter().all(|&pivot| f64::is_finite(pivot.into())) {
        Ok(())
    } else {
        Err(Error::NotPositiveDefinite)
    }
}

pub fn solve_lower<T: Real>(lower: View<T>, rhs: ViewMut<T>) {
    solve_triangular(lower, UPLO::Lower, rhs);
}

pub fn solve_lower_transposed<T: Real>(lower: View<T>, rhs: ViewMut<T>) {
    solve_triangular(lower.t(), UPLO::Upper, rhs);
}

fn solve_triangular<T: Real>(triangle: View<T>, side: UPLO, mut rhs: ViewMut<T>) {
    use_one_thread();
    let size = triangle.nrows();
    if rhs.is_empty() {
        return;
    }
    if size <= SMALLEST_SOLVE {
        let mut packed = super::copy(rhs.view());
        super::copy(triangle)
            .solve_triangular_inplace(side, Diag::NonUnit, &mut packed)
            .expect("a Cholesky factor has no zero pivot");
        return rhs.assign(&packed);
    }
    let (first, second) = match side {
        UPLO::Lower => (0..size / 2, size / 2..size),
        UPLO::Upper => (size / 2..size, 0..size / 2),
    };
    let (mut solved, mut rest) = rhs.multi_slice_mut((s![first.clone(), ..], s![second.clone(), ..]));
    solve_triangular(triangle.slice(s![first.clone(), first.clone()]), side, solved.view_mut());
    multiply_add(rest.view_mut(), -1.0, triangle.slice(s![second.clone(), first]), solved.view());
    solve_triangular(triangle.slice(s![second.clone(), second]), side, rest);
}

/// Eigenvalues in rising order, and their vectors as columns.
pub fn symmetric_eigen(matrix: View) -> Result<(Vec<f64>, Matrix)> {
    use_one_thread();
    let (values, vectors) = super::copy(matrix).eigh(UPLO::Lower).map_err(|_| Error::NotPositiveDefinite)?;
    Ok((values.to_vec(), super::copy(vectors.view())))
}
