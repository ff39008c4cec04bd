//! Locations in the space that kernels see.

use std::ops::Range;

use indexmap::IndexMap;

use super::math::linalg::{self, Matrix};

/// Labelled points have this many columns after their axes: the variate, and then the record.
pub const LABELS: usize = 2;

/// One row per point. Each axis is contiguous, which is what SIMD wants.
///
/// In a model of several target columns, or variates, each point is labelled with its variate, and with the
/// record of the dataset that it comes from. Labels are no axes, and have no part in any distance.
#[derive(Clone, Debug)]
pub struct Points {
    columns: Matrix,
    dims: usize,
}

impl Points {
    pub fn from_axes<A: AsRef<[f64]>>(axes: &[A]) -> Self {
        Self::from_columns(axes.first().map_or(0, |axis| axis.as_ref().len()), axes)
    }

    /// There may be no axes.
    pub fn from_columns<A: AsRef<[f64]>>(len: usize, axes: &[A]) -> Self {
        Self { columns: linalg::from_columns(len, axes), dims: axes.len() }
    }

    pub fn from_fn(len: usize, dims: usize, coordinate: impl Fn(usize, usize) -> f64) -> Self {
        Self { columns: linalg::from_fn(len, dims, coordinate), dims }
    }

    pub fn origin(dims: usize) -> Self {
        Self { columns: linalg::zeros(1, dims), dims }
    }

    /// `labels` gives the variate and the record of a point.
    pub fn labelled(&self, labels: impl Fn(usize) -> (usize, usize)) -> Self {
        let columns =
            linalg::from_fn(self.len(), self.dims + LABELS, |point, column| match column.checked_sub(self.dims) {
                None => self.columns[[point, column]],
                Some(0) => labels(point).0 as f64,
                Some(_) => labels(point).1 as f64,
            });
        Self { columns, dims: self.dims }
    }

    /// With the labels, if any, that `other` has at `source(point)`.
    pub fn labelled_as(self, other: &Self, source: impl Fn(usize) -> usize) -> Self {
        if other.is_labelled() {
            self.labelled(|point| (other.variate(source(point)), other.record(source(point))))
        } else {
            self
        }
    }

    pub fn is_labelled(&self) -> bool {
        self.width() > self.dims
    }

    #[inline]
    pub fn variate(&self, point: usize) -> usize {
        if self.is_labelled() { self.columns[[point, self.dims]] as usize } else { 0 }
    }

    pub fn record(&self, point: usize) -> usize {
        if self.is_labelled() { self.columns[[point, self.dims + 1]] as usize } else { point }
    }

    /// The points of each variate, up to the last that has any.
    pub fn by_variate(&self) -> Vec<Vec<usize>> {
        let mut lists = Vec::new();
        for point in 0..self.len() {
            lists.resize(lists.len().max(self.variate(point) + 1), Vec::new());
            lists[self.variate(point)].push(point);
        }
        lists
    }

    /// Axes and labels.
    pub fn width(&self) -> usize {
        self.columns.ncols()
    }

    pub fn len(&self) -> usize {
        self.columns.nrows()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn dims(&self) -> usize {
        self.dims
    }

    #[inline]
    pub fn axis(&self, axis: usize) -> &[f64] {
        linalg::column(&self.columns, axis)
    }

    pub fn point(&self, index: usize) -> Vec<f64> {
        self.columns.row(index).iter().take(self.dims).copied().collect()
    }

    pub fn copy_point(&self, index: usize, out: &mut [f64]) {
        out.iter_mut().zip(self.columns.row(index)).for_each(|(out, &value)| *out = value);
    }

    pub fn on_axes(&self, axes: &[usize]) -> Self {
        Self::from_columns(self.len(), &axes.iter().map(|&axis| self.axis(axis)).collect::<Vec<_>>())
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self { columns: linalg::select_rows(&self.columns, rows), dims: self.dims }
    }

    /// At most so many, at even steps through the rows.
    pub fn thinned(&self, most: usize) -> Self {
        self.select(&(0..self.len()).step_by(self.len().div_ceil(most)).collect::<Vec<_>>())
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.gather(&[rows])
    }

    /// The points of some runs, one after the other.
    pub fn gather(&self, runs: &[Range<usize>]) -> Self {
        let mut columns = linalg::zeros(runs.iter().map(Range::len).sum(), self.width());
        for axis in 0..self.width() {
            let mut rest = linalg::column_mut(&mut columns, axis);
            for run in runs {
                rest.split_off_mut(..run.len())
                    .expect("the runs add up")
                    .copy_from_slice(&self.axis(axis)[run.clone()]);
            }
        }
        Self { columns, dims: self.dims }
    }

    pub fn followed_by(&self, other: &Self) -> Self {
        let axes: Vec<_> = (0..self.width()).map(|k| [self.axis(k), other.axis(k)].concat()).collect();
        Self { dims: self.dims, ..Self::from_axes(&axes) }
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

    /// With each axis running from 0 to 1.
    pub fn standardised(&self) -> Self {
        let scales: Vec<(f64, f64)> = (0..self.dims).map(|axis| (self.span(axis).0, self.extent([axis]))).collect();
        Self::from_fn(self.len(), self.dims, |row, axis| (self.axis(axis)[row] - scales[axis].0) / scales[axis].1)
    }

    /// The distinct locations of each variate, in order of first appearance.
    pub fn sites(&self) -> Sites {
        let columns = self.dims + usize::from(self.is_labelled());
        let width = columns.max(1);
        let mut keys = vec![0; self.len() * width];
        for axis in 0..columns {
            // Adding zero makes -0.0 and 0.0 one key.
            keys.chunks_mut(width).zip(self.axis(axis)).for_each(|(key, x)| key[axis] = (x + 0.0).to_bits());
        }
        let mut known = IndexMap::with_capacity_and_hasher(self.len(), foldhash::fast::RandomState::default());
        let site_of_row = keys.chunks(width).enumerate().map(|(row, key)| {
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

impl Sites {
    /// Of each site.
    pub fn rows(&self) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.first_rows.len()];
        self.site_of_row.iter().enumerate().for_each(|(row, &site)| groups[site].push(row));
        groups
    }
}
