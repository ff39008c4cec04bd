//! Locations in the space that kernels see.

use std::ops::Range;

use indexmap::IndexMap;

use super::math::linalg::{self, Matrix};

/// One row per point. Each axis is contiguous, which is what SIMD wants.
#[derive(Clone, Debug)]
pub struct Points(Matrix);

impl Points {
    pub fn from_axes<A: AsRef<[f64]>>(axes: &[A]) -> Self {
        Self(linalg::from_columns(axes.first().map_or(0, |axis| axis.as_ref().len()), axes))
    }

    pub fn from_fn(len: usize, dims: usize, coordinate: impl Fn(usize, usize) -> f64) -> Self {
        Self(linalg::from_fn(len, dims, coordinate))
    }

    pub fn len(&self) -> usize {
        self.0.nrows()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn dims(&self) -> usize {
        self.0.ncols()
    }

    #[inline]
    pub fn axis(&self, axis: usize) -> &[f64] {
        linalg::column(&self.0, axis)
    }

    pub fn point(&self, index: usize) -> Vec<f64> {
        self.0.row(index).to_vec()
    }

    pub fn copy_point(&self, index: usize, out: &mut [f64]) {
        out.iter_mut().zip(self.0.row(index)).for_each(|(out, &value)| *out = value);
    }

    pub fn on_axes(&self, axes: &[usize]) -> Self {
        Self::from_axes(&axes.iter().map(|&axis| self.axis(axis)).collect::<Vec<_>>())
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self(linalg::select_rows(&self.0, rows))
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self::from_fn(rows.len(), self.dims(), |row, axis| self.0[[rows.start + row, axis]])
    }

    pub fn followed_by(&self, other: &Self) -> Self {
        let axes: Vec<_> = (0..self.dims()).map(|k| [self.axis(k), other.axis(k)].concat()).collect();
        Self::from_axes(&axes)
    }

    /// The least and the greatest coordinate on an axis.
    pub fn span(&self, axis: usize) -> (f64, f64) {
        super::math::stats::span(self.axis(axis))
    }

    /// The diagonal of the bounding box over some axes.
    pub fn diagonal(&self, axes: impl IntoIterator<Item = usize>) -> f64 {
        axes.into_iter().map(|axis| self.span(axis)).fold(0.0, |sum, (low, high)| (high - low).hypot(sum))
    }

    /// The diagonal, or 1 where these axes do not vary.
    pub fn extent(&self, axes: impl IntoIterator<Item = usize>) -> f64 {
        Some(self.diagonal(axes)).filter(|&extent| extent > 0.0).unwrap_or(1.0)
    }

    /// The distinct locations, in order of first appearance.
    pub fn sites(&self) -> Sites {
        let mut keys = vec![0; self.0.len()];
        for axis in 0..self.dims() {
            // Adding zero makes -0.0 and 0.0 one key.
            keys.chunks_mut(self.dims()).zip(self.axis(axis)).for_each(|(key, x)| key[axis] = (x + 0.0).to_bits());
        }
        let mut known = IndexMap::with_capacity_and_hasher(self.len(), foldhash::fast::RandomState::default());
        let site_of_row = keys.chunks(self.dims()).enumerate().map(|(row, key)| {
            let entry = known.entry(key);
            let site = entry.index();
            entry.or_insert(row);
            site
        });
        Sites { site_of_row: site_of_row.collect(), first_rows: known.into_values().collect() }
    }
}

pub struct Sites {
    pub site_of_row: Vec<usize>,
    pub first_rows: Vec<usize>,
}
