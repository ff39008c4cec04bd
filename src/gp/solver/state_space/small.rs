//! Vectors and matrices of a few entries, which stay in registers.

use std::array::from_fn;

pub type Vector<const D: usize> = [f64; D];
/// Row after row.
pub type Square<const D: usize> = [Vector<D>; D];

#[inline(always)]
pub fn dot<const D: usize>(a: &Vector<D>, b: &Vector<D>) -> f64 {
    (1..D).fold(a[0] * b[0], |sum, index| sum + a[index] * b[index])
}

#[inline(always)]
pub fn plus_scaled<const D: usize>(sum: &Vector<D>, scale: f64, values: &Vector<D>) -> Vector<D> {
    from_fn(|index| sum[index] + scale * values[index])
}

#[inline(always)]
pub fn times<const D: usize>(matrix: &Square<D>, vector: &Vector<D>) -> Vector<D> {
    from_fn(|row| dot(&matrix[row], vector))
}

#[inline(always)]
pub fn transposed<const D: usize>(matrix: &Square<D>) -> Square<D> {
    from_fn(|row| from_fn(|column| matrix[column][row]))
}

/// `outer · inner · outerᵀ`, for a symmetric `inner`.
#[inline(always)]
pub fn sandwich<const D: usize>(outer: &Square<D>, inner: &Square<D>) -> Square<D> {
    from_fn(|row| times(outer, &times(inner, &outer[row])))
}

/// Adds `scale · left · rightᵀ`.
#[inline(always)]
pub fn plus_outer<const D: usize>(sum: &Square<D>, scale: f64, left: &Vector<D>, right: &Vector<D>) -> Square<D> {
    from_fn(|row| plus_scaled(&sum[row], scale * left[row], right))
}

pub fn identity<const D: usize>() -> Square<D> {
    from_fn(|row| from_fn(|column| f64::from(row == column)))
}

/// Adds `row · rowᵀ` to RᵀR, for an upper triangle R, by Givens rotations.
#[inline(always)]
pub fn rotate_in<const D: usize>(triangle: &mut Square<D>, mut row: Vector<D>) {
    for (index, own) in triangle.iter_mut().enumerate() {
        let length = (own[index] * own[index] + row[index] * row[index]).sqrt();
        // Below this the squares have lost digits, and the entries do not matter.
        if length > 1e-150 {
            let (cos, sin) = (own[index] / length, row[index] / length);
            (*own, row) = (from_fn(|k| cos * own[k] + sin * row[k]), from_fn(|k| cos * row[k] - sin * own[k]));
        }
    }
}
