//! The Cholesky factor of a matrix in panels, and what is computed from it.

use ndarray::{Axis, s};

use super::linalg::{self, Matrix, Real, View, ViewMut};
use super::parallel;
use super::precision::Rounding;
use super::triangle::{ROW_TILE, Triangle, add_lower_product};
use crate::gp::{Progress, Result};

impl<T: Real> Triangle<T> {
    pub fn cholesky(mut self, progress: Progress) -> Result<Cholesky<T>> {
        let width = self.width;
        for index in 0..self.panels.len() {
            progress.report(1.0 - (1.0 - (index * width) as f64 / self.size as f64).powi(3))?;
            let (panel, later) = self.panels[index..].split_first_mut().expect("the index is in range");
            let columns = panel.ncols();
            let (mut top, mut below) = panel.view_mut().split_at(Axis(0), columns);
            linalg::cholesky(top.view_mut())?;
            let tiles = below.axis_chunks_iter_mut(Axis(0), ROW_TILE);
            parallel::for_each(tiles, |tile| linalg::solve_lower(top.view(), tile.reversed_axes()));
            parallel::try_for_each(later.iter_mut().enumerate(), |(offset, target)| {
                add_lower_product(target.view_mut(), -1.0, below.slice(s![offset * width.., ..]), progress);
                progress.check()
            })?;
        }
        Ok(Cholesky(self))
    }
}

/// The lower factor `L` of a matrix `L Lᵀ`.
pub struct Cholesky<T = f64>(pub Triangle<T>);

impl<T: Real> Cholesky<T> {
    /// Each panel's first index, its triangular top, and the rows below that.
    fn blocks(&self) -> impl DoubleEndedIterator<Item = (usize, View<'_, T>, View<'_, T>)> {
        self.0.panels.iter().enumerate().map(|(index, panel)| {
            let (top, below) = panel.view().split_at(Axis(0), panel.ncols());
            (index * self.0.width, top, below)
        })
    }

    pub fn log_determinant(&self) -> f64 {
        2.0 * super::stats::log_product(self.0.diagonal())
    }

    /// The least variance that a row has, given those before it.
    pub fn least_pivot(&self) -> f64 {
        super::stats::span(&self.0.diagonal()).0.powi(2)
    }

    /// Multiplies by `L⁻¹`, on one thread. The rows above `first_nonzero` are known to be zero.
    pub fn whiten(&self, mut rhs: ViewMut<T>, first_nonzero: usize, progress: Progress) -> Result<()> {
        for (start, top, below) in self.blocks().skip(first_nonzero / self.0.width) {
            let (mut head, tail) = rhs.slice_mut(s![start.., ..]).split_at(Axis(0), top.nrows());
            linalg::solve_lower(top, head.view_mut());
            linalg::multiply_add(tail, -1.0, below, head.view());
            progress.check()?;
        }
        Ok(())
    }

    /// Multiplies by `L⁻ᵀ`, on one thread.
    pub fn solve_transposed(&self, mut rhs: ViewMut<T>) {
        for (start, top, below) in self.blocks().rev() {
            let (mut head, tail) = rhs.slice_mut(s![start.., ..]).split_at(Axis(0), top.nrows());
            linalg::multiply_add(head.view_mut(), -1.0, below.t(), tail.view());
            linalg::solve_lower_transposed(top, head);
        }
    }

    /// `L · white`, on one thread.
    pub fn colour(&self, white: View<T>) -> Matrix<T> {
        let mut coloured = linalg::zeros_of(white.nrows(), white.ncols());
        for (index, panel) in self.0.panels.iter().enumerate() {
            let start = index * self.0.width;
            let rows = white.slice(s![start..start + panel.ncols(), ..]);
            linalg::multiply_add(coloured.slice_mut(s![start.., ..]), 1.0, panel.view(), rows);
        }
        coloured
    }
}

impl Cholesky {
    pub fn rounded(&self, rounding: Rounding, progress: Progress) -> Result<Cholesky<f32>> {
        let mut rounded = Triangle::zeros(self.0.size);
        rounded.update_panels(progress, |start, mut panel| {
            for (offset, column) in linalg::columns_mut(&mut panel).enumerate() {
                rounding.of_root().write(self.0.column(start + offset), &mut column[offset..]);
            }
        })?;
        Ok(Cholesky(rounded))
    }

    /// The diagonal of `(L Lᵀ)⁻¹`, for half the work of the whole and little memory.
    pub fn inverse_diagonal(&self, progress: Progress) -> Result<Vec<f64>> {
        let counter = progress.counter(self.0.size);
        let parts = parallel::try_map(self.0.panels(), |(start, panel)| {
            let mut units = linalg::zeros(self.0.size, panel.ncols());
            units.slice_mut(s![start.., ..]).diag_mut().fill(1.0);
            self.whiten(units.view_mut(), start, progress)?;
            counter.add(panel.ncols())?;
            Ok(linalg::squared_lengths(&units).collect::<Vec<f64>>())
        });
        Ok(parts?.concat())
    }

    /// `(L Lᵀ)⁻¹`, from the last panel to the first by Takahashi's recurrence.
    pub fn inverse(&self, progress: Progress) -> Result<Triangle> {
        let width = self.0.width;
        let mut inverse = Triangle::zeros(self.0.size);
        for (start, top, below) in self.blocks().rev() {
            progress.report((1.0 - start as f64 / self.0.size as f64).powi(3))?;
            let (panel, later) = inverse.panels[start / width..].split_first_mut().expect("the index is in range");
            inverse_panel(top, below, panel.view_mut(), |gain, mut product| {
                parallel::try_for_each(product.axis_chunks_iter_mut(Axis(0), width).enumerate(), |(row, mut tile)| {
                    for (column, left) in later[..row].iter().enumerate() {
                        let block = left.slice(s![(row - column) * width.., ..]).split_at(Axis(0), tile.nrows()).0;
                        let rows = gain.slice(s![column * width..(column + 1) * width, ..]);
                        linalg::multiply_add(tile.view_mut(), -1.0, block, rows);
                    }
                    linalg::multiply_add(tile, -1.0, later[row].t(), gain.slice(s![row * width.., ..]));
                    progress.check()
                })
            })?;
        }
        Ok(inverse)
    }
}

/// One step of Takahashi's recurrence: fills a zeroed panel of the inverse from the factor's.
/// `subtract_product(gain, out)` takes the later part of the inverse times `gain` from `out`.
pub fn inverse_panel(
    top: View,
    below: View,
    panel: ViewMut,
    subtract_product: impl FnOnce(View, ViewMut) -> Result<()>,
) -> Result<()> {
    let mut top_inverse = linalg::identity(top.nrows());
    linalg::solve_lower(top, top_inverse.view_mut());
    let mut gain = linalg::zeros(below.nrows(), below.ncols());
    let tiles = gain.axis_chunks_iter_mut(Axis(0), ROW_TILE).zip(below.axis_chunks_iter(Axis(0), ROW_TILE));
    parallel::for_each(tiles, |(tile, rows)| linalg::multiply_add(tile, 1.0, rows, top_inverse.view()));
    let (mut head, mut tail) = panel.split_at(Axis(0), top.nrows());
    subtract_product(gain.view(), tail.view_mut())?;
    linalg::multiply_add(head.view_mut(), 1.0, top_inverse.t(), top_inverse.view());
    linalg::multiply_add(head, -1.0, gain.t(), tail.view());
    Ok(())
}
