//! Values on a grid as one flat list, in which the first dimension runs fastest.

use ndarray::{Axis, ShapeBuilder};

use crate::gp::math::linalg::{self, Matrix, View};
use crate::gp::math::parallel;

pub fn outer_product(lists: impl IntoIterator<Item = impl AsRef<[f64]>>) -> Vec<f64> {
    lists.into_iter().fold(vec![1.0], |faster, list| {
        let list = list.as_ref();
        let mut product = Vec::with_capacity(faster.len() * list.len());
        list.iter().for_each(|value| product.extend(faster.iter().map(|other| value * other)));
        product
    })
}

pub fn as_matrix(tensor: &[f64], rows: usize) -> View<'_> {
    View::from_shape((rows, tensor.len() / rows).f(), tensor).expect("the size divides the tensor")
}

pub fn flatten(matrix: Matrix) -> Vec<f64> {
    matrix.into_raw_vec_and_offset().0
}

/// On all threads.
pub fn product(left: View, right: View) -> Matrix {
    let mut out = linalg::zeros(left.nrows(), right.ncols());
    let tiles = out.axis_chunks_iter_mut(Axis(0), 256).zip(left.axis_chunks_iter(Axis(0), 256));
    parallel::for_each(tiles, |(tile, rows)| linalg::multiply_add(tile, 1.0, rows, right));
    out
}

/// Multiplies each dimension by the transpose of its matrix. Each step also moves that dimension
/// from fastest to slowest, so after all of them the order is as it was.
pub fn transform<'a>(tensor: Vec<f64>, matrices: impl Iterator<Item = View<'a>>) -> Vec<f64> {
    matrices.fold(tensor, |tensor, matrix| flatten(product(as_matrix(&tensor, matrix.nrows()).t(), matrix)))
}
