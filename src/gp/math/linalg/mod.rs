//! Column-major matrices, and the few dense operations that a back end supplies.
//!
//! Back ends run on one thread. Callers cut work into tiles whose sizes depend on the problem
//! alone, so results do not depend on the number of threads.

#[cfg_attr(not(feature = "lapack"), path = "faer.rs")]
#[cfg_attr(feature = "lapack", path = "lapack.rs")]
mod backend;

use ndarray::{Array2, ArrayView2, ArrayViewMut2, ShapeBuilder};

pub use backend::{NAME as BACKEND, cholesky, multiply_add, solve_lower, solve_lower_transposed, symmetric_eigen};

pub type Matrix = Array2<f64>;
pub type View<'a> = ArrayView2<'a, f64>;
pub type ViewMut<'a> = ArrayViewMut2<'a, f64>;

pub fn zeros(rows: usize, columns: usize) -> Matrix {
    Matrix::zeros((rows, columns).f())
}

pub fn identity(size: usize) -> Matrix {
    Matrix::eye(size).reversed_axes()
}

pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Matrix {
    Matrix::from_shape_fn((columns, rows), |(column, row)| entry(row, column)).reversed_axes()
}

pub fn from_columns<C: AsRef<[f64]>>(rows: usize, columns: &[C]) -> Matrix {
    let mut matrix = zeros(rows, columns.len());
    for (index, values) in columns.iter().enumerate() {
        column_mut(&mut matrix, index).copy_from_slice(values.as_ref());
    }
    matrix
}

/// A column-major copy.
pub fn copy(matrix: View) -> Matrix {
    let mut copy = zeros(matrix.nrows(), matrix.ncols());
    copy.assign(&matrix);
    copy
}

pub fn select_rows(matrix: &Matrix, rows: &[usize]) -> Matrix {
    from_fn(rows.len(), matrix.ncols(), |row, column| matrix[[rows[row], column]])
}

#[inline]
pub fn column(matrix: &Matrix, index: usize) -> &[f64] {
    matrix.column(index).to_slice().expect("matrices are column-major")
}

#[inline]
pub fn column_mut(matrix: &mut Matrix, index: usize) -> &mut [f64] {
    matrix.column_mut(index).into_slice().expect("matrices are column-major")
}

pub fn columns_mut<'a>(matrix: &'a mut ViewMut) -> impl Iterator<Item = &'a mut [f64]> {
    matrix.columns_mut().into_iter().map(|column| column.into_slice().expect("matrices are column-major"))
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

fn clear_upper(mut matrix: ViewMut) {
    for (index, column) in columns_mut(&mut matrix).enumerate() {
        column[..index].fill(0.0);
    }
}
