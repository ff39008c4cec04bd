//! Symmetric matrices whose entries pass through a small state, and their Cholesky factors, in linear time.

use super::small::{Square, Vector, dot, plus_outer, plus_scaled, sandwich, times, transposed};
use crate::gp::{Error, Result};

/// One row. From the diagonal down, entry (i, j) is leftᵢᵀ · transitionᵢ ⋯ transitionⱼ₊₁ · rightⱼ.
#[derive(Clone, Copy)]
pub struct Link<const D: usize> {
    pub transition: Square<D>,
    pub left: Vector<D>,
    pub right: Vector<D>,
}

/// For each row, what the weighted rows up to it and from it on add to the state.
pub fn sweeps<const D: usize>(
    links: impl DoubleEndedIterator<Item = Link<D>> + ExactSizeIterator + Clone,
    weights: &[f64],
) -> Vec<[Vector<D>; 2]> {
    let (mut from_before, mut from_after) = ([0.0; D], [0.0; D]);
    let forward = links.clone().zip(weights).map(|(link, &weight)| {
        from_before = plus_scaled(&times(&link.transition, &from_before), weight, &link.right);
        [from_before, [0.0; D]]
    });
    let mut sums: Vec<[Vector<D>; 2]> = forward.collect();
    for ((link, &weight), [_, sum]) in links.zip(weights).zip(&mut sums).rev() {
        *sum = plus_scaled(&from_after, weight, &link.left);
        from_after = times(&transposed(&link.transition), sum);
    }
    sums
}

/// The matrix times a vector.
pub fn multiply<const D: usize>(links: &[Link<D>], weights: &[f64]) -> Vec<f64> {
    let rows = links.iter().zip(weights).zip(sweeps(links.iter().copied(), weights));
    rows.map(|((link, weight), [before, after])| {
        dot(&link.left, &before) + dot(&link.right, &plus_scaled(&after, -weight, &link.left))
    })
    .collect()
}

/// One row of the factor L · diag(pivots) · Lᵀ. L is the chain with `gain` for `right`, and ones on its diagonal.
#[derive(Clone, Copy)]
pub struct Pivoted<const D: usize> {
    pub transition: Square<D>,
    pub gain: Vector<D>,
    pub pivot: f64,
    /// The part of the state's covariance that the earlier rows explain.
    pub explained: Square<D>,
}

impl<const D: usize> Pivoted<D> {
    /// The same, with this row too.
    #[inline(always)]
    pub fn explained_after(&self) -> Square<D> {
        plus_outer(&self.explained, self.pivot, &self.gain, &self.gain)
    }
}

/// Kalman's filter, going on from `known` rows. Each link comes with what is added to its diagonal. Fails unless every
/// pivot is above `least`.
pub fn factor<const D: usize>(
    known: &[Pivoted<D>],
    links: impl ExactSizeIterator<Item = (Link<D>, f64)>,
    least: f64,
) -> Result<Vec<Pivoted<D>>> {
    let mut rows = Vec::with_capacity(known.len() + links.len());
    rows.extend_from_slice(known);
    let mut so_far = known.last().map_or([[0.0; D]; D], Pivoted::explained_after);
    for (Link { transition, left, right }, added) in links {
        let explained = sandwich(&transition, &so_far);
        let open = plus_scaled(&right, -1.0, &times(&explained, &left));
        let pivot = Some(dot(&left, &open) + added).filter(|&pivot| pivot > least).ok_or(Error::NotPositiveDefinite)?;
        let row = Pivoted { transition, gain: open.map(|entry| entry / pivot), pivot, explained };
        so_far = row.explained_after();
        rows.push(row);
    }
    Ok(rows)
}
