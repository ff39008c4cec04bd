//! Column-major matrices, and the few dense operations that a back end supplies.
//!
//! Back ends run on one thread. Callers cut work into tiles whose sizes depend on the problem
//! alone, so results do not depend on the number of threads.

#[cfg_attr(not(feature = "lapack"), path = "faer.rs")]
#[cfg_attr(feature = "lapack", path = "lapack.rs")]
mod backend;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, LinalgScalar, ShapeBuilder};

pub use backend::{NAME as BACKEND, cholesky, multiply_add, solve_lower, solve_lower_transposed, symmetric_eigen};

pub type Matrix<T = f64> = Array2<T>;
pub type View<'a, T = f64> = ArrayView2<'a, T>;
pub type ViewMut<'a, T = f64> = ArrayViewMut2<'a, T>;

/// Double or single precision.
pub trait Real: backend::Scalar + LinalgScalar + Into<f64> + Send + Sync {
    fn rounded(value: f64) -> Self;
}

impl Real for f64 {
    #[inline(always)]
    fn rounded(value: f64) -> Self {
        value
    }
}

impl Real for f32 {
    #[inline(always)]
    fn rounded(value: f64) -> Self {
        value as Self
    }
}

pub fn zeros(rows: usize, columns: usize) -> Matrix {
    zeros_of(rows, columns)
}

pub fn zeros_of<T: Real>(rows: usize, columns: usize) -> Matrix<T> {
    Matrix::zeros((rows, columns).f())
}

pub fn identity(size: usize) -> Matrix {
    Matrix::eye(size).reversed_axes()
}

pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Matrix {
    // Much quicker than `from_shape_fn`.
    let mut entries = Vec::with_capacity(rows * columns);
    (0..columns).for_each(|column| entries.extend((0..rows).map(|row| entry(row, column))));
    Matrix::from_shape_vec((rows, columns).f(), entries).expect("the entries fill the shape")
}

pub fn from_columns<C: AsRef<[f64]>>(rows: usize, columns: &[C]) -> Matrix {
    let mut matrix = zeros(rows, columns.len());
    for (index, values) in columns.iter().enumerate() {
        column_mut(&mut matrix, index).copy_from_slice(values.as_ref());
    }
    matrix
}

/// A column-major copy.
pub fn copy<T: Real>(matrix: View<T>) -> Matrix<T> {
    let mut copy = zeros_of(matrix.nrows(), matrix.ncols());
    copy.assign(&matrix);
    copy
}

pub fn select_rows(matrix: &Matrix, rows: &[usize]) -> Matrix {
    from_fn(rows.len(), matrix.ncols(), |row, column| matrix[[rows[row], column]])
}

#[inline]
pub fn column<T>(matrix: &Matrix<T>, index: usize) -> &[T] {
    matrix.column(index).to_slice().expect("matrices are column-major")
}

#[inline]
pub fn column_mut<T>(matrix: &mut Matrix<T>, index: usize) -> &mut [T] {
    matrix.column_mut(index).into_slice().expect("matrices are column-major")
}

pub fn columns_mut<'a, T>(matrix: &'a mut ViewMut<T>) -> impl Iterator<Item = &'a mut [T]> {
    matrix.columns_mut().into_iter().map(|column| column.into_slice().expect("matrices are column-major"))
}

/// Of each column.
pub fn squared_lengths(matrix: &Matrix) -> impl Iterator<Item = f64> {
    (0..matrix.ncols()).map(|index| super::simd::dot(column(matrix, index), column(matrix, index)))
}

pub fn product(left: View, right: View) -> Matrix {
    let mut product = zeros(left.nrows(), right.ncols());
    multiply_add(product.view_mut(), 1.0, left, right);
    product
}

/// Solves `L Lᵀ x = rhs` in place.
pub fn solve_factored(lower: View, mut rhs: ViewMut) {
    solve_lower(lower, rhs.view_mut());
    solve_lower_transposed(lower, rhs);
}

/// A symmetric matrix with each of its eigenvalues changed.
pub fn with_eigenvalues(matrix: &Matrix, change: impl Fn(f64) -> f64) -> Option<Matrix> {
    let (values, vectors) = symmetric_eigen(matrix.view()).ok()?;
    let scaled = from_fn(values.len(), values.len(), |i, j| vectors[[i, j]] * change(values[j]));
    Some(product(scaled.view(), vectors.t()))
}

/// Of a covariance matrix. A variable that does not vary is correlated with no other.
pub fn correlations(covariance: &Matrix) -> Matrix {
    from_fn(covariance.nrows(), covariance.ncols(), |i, j| {
        let scale = covariance[[i, i]].sqrt() * covariance[[j, j]].sqrt();
        if i != j && scale > 0.0 { covariance[[i, j]] / scale } else { f64::from(i == j) }
    })
}

/// The largest share of its diagonal that a covariance matrix can give up and stay one, and what is then left.
pub fn split_diagonal(covariance: &Matrix) -> crate::gp::Result<(Vec<f64>, Matrix)> {
    let share = symmetric_eigen(correlations(covariance).view())?.0[0].clamp(0.0, 1.0);
    let own: Vec<f64> = covariance.diag().iter().map(|variance| share * variance).collect();
    let rest = from_fn(own.len(), own.len(), |i, j| covariance[[i, j]] - if i == j { own[i] } else { 0.0 });
    Ok((own, rest))
}

fn clear_upper<T: Real>(mut matrix: ViewMut<T>) {
    for (index, column) in columns_mut(&mut matrix).enumerate() {
        column[..index].fill(T::rounded(0.0));
    }
}
