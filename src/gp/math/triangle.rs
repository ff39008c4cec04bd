//! A large symmetric or triangular matrix, held as panels of columns.
//!
//! Panels take half the memory of a square, and give threads, progress and cancellation a unit.

use ndarray::{Axis, s};

use super::linalg::{self, Matrix, Real, View, ViewMut};
use super::parallel;
use crate::gp::{Progress, Result};

/// Rows of a panel that one thread takes at a time.
pub(super) const ROW_TILE: usize = 576;

pub struct Triangle<T = f64> {
    pub(super) size: usize,
    pub(super) width: usize,
    /// Panel `p` holds `width` columns from `p · width` on, from that row down.
    pub(super) panels: Vec<Matrix<T>>,
}

impl Triangle {
    /// Wide panels multiply faster, but waste the upper half of their top block. Multiples of 48 fill the
    /// register tiles of both AVX2 and AVX-512 products.
    fn panel_width(size: usize) -> usize {
        match size {
            0..=600 => 48,
            601..=2500 => 144,
            _ => 384,
        }
    }

    pub fn bytes_for(size: usize) -> u64 {
        4 * size as u64 * (size + Self::panel_width(size)) as u64
    }
}

impl<T: Real> Triangle<T> {
    pub fn zeros(size: usize) -> Self {
        let width = Triangle::panel_width(size);
        let panels = parallel::map(super::tiles(size, width), |tile| linalg::zeros_of(size - tile.start, tile.len()));
        Self { size, width, panels }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Calls `update` with each panel and the index of its first row and column, on all threads.
    pub fn update_panels(&mut self, progress: Progress, update: impl Fn(usize, ViewMut<T>) + Sync) -> Result<()> {
        let counter = progress.counter(self.panels.iter().map(Matrix::len).sum());
        let width = self.width;
        parallel::try_for_each(self.panels.iter_mut().enumerate(), |(index, panel)| {
            progress.check()?;
            update(index * width, panel.view_mut());
            counter.add(panel.len())
        })
    }

    /// Each panel with the index of its first row and column.
    pub fn panels(&self) -> impl Iterator<Item = (usize, &Matrix<T>)> {
        self.panels.iter().enumerate().map(|(index, panel)| (index * self.width, panel))
    }

    /// A column from the diagonal down.
    pub fn column(&self, index: usize) -> &[T] {
        &linalg::column(&self.panels[index / self.width], index % self.width)[index % self.width..]
    }

    pub fn column_mut(&mut self, index: usize) -> &mut [T] {
        &mut linalg::column_mut(&mut self.panels[index / self.width], index % self.width)[index % self.width..]
    }

    pub fn get(&self, row: usize, column: usize) -> T {
        self.column(row.min(column))[row.abs_diff(column)]
    }

    pub fn diagonal(&self) -> Vec<f64> {
        (0..self.size).map(|index| self.column(index)[0].into()).collect()
    }

    /// Adds `scale · rootᵀ · root`.
    pub fn add_gram(&mut self, scale: f64, root: View<T>, progress: Progress) -> Result<()> {
        self.update_panels(progress, |start, panel| {
            add_lower_product(panel, scale, root.slice(s![.., start..]).t(), progress)
        })
    }
}

/// Adds a panel's part of `scale · rows · rowsᵀ`, leaving out most of what lies above the diagonal.
pub(super) fn add_lower_product<T: Real>(panel: ViewMut<T>, scale: f64, rows: View<T>, progress: Progress) {
    let width = panel.ncols();
    let ((mut top, mut below), (top_rows, rows_below)) =
        (panel.split_at(Axis(0), width), rows.split_at(Axis(0), width));
    for strip in super::tiles(width, 96) {
        let (left, right) = (top_rows.slice(s![strip.start.., ..]), top_rows.slice(s![strip.clone(), ..]));
        linalg::multiply_add(top.slice_mut(s![strip.start.., strip]), scale, left, right.t());
    }
    let tiles = below.axis_chunks_iter_mut(Axis(0), 3 * ROW_TILE);
    parallel::for_each(tiles.zip(rows_below.axis_chunks_iter(Axis(0), 3 * ROW_TILE)), |(tile, left)| {
        if progress.check().is_ok() {
            linalg::multiply_add(tile, scale, left, top_rows.t());
        }
    });
}
