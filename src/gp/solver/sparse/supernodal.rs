//! A sparse Cholesky factor as supernodes: runs of columns with one pattern, each a dense panel.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::ops::Range;

use ndarray::{Axis, ShapeBuilder, s};

use crate::gp::math::cholesky::inverse_panel;
use crate::gp::math::linalg::{self, Matrix, View, ViewMut};
use crate::gp::{Progress, Result, codec};

pub struct Supernodes {
    /// For each supernode and one more: its first column, and where its pattern and its panel start.
    pub firsts: Vec<usize>,
    pub pattern_starts: Vec<usize>,
    pub panel_starts: Vec<usize>,
    /// The rows below each supernode, in rising order.
    pub patterns: Vec<u32>,
    pub panels: Vec<f64>,
}

/// Some supernodes' rows of a tall matrix. The rest are zero.
pub type Blocks = BTreeMap<usize, Matrix>;

impl Supernodes {
    pub fn count(&self) -> usize {
        self.firsts.len() - 1
    }

    pub fn columns(&self, node: usize) -> Range<usize> {
        self.firsts[node]..self.firsts[node + 1]
    }

    fn pattern(&self, node: usize) -> &[u32] {
        &self.patterns[self.pattern_starts[node]..self.pattern_starts[node + 1]]
    }

    fn shape(&self, node: usize) -> (usize, usize) {
        (self.columns(node).len() + self.pattern(node).len(), self.columns(node).len())
    }

    pub fn owner(&self, column: usize) -> usize {
        self.firsts.partition_point(|&first| first <= column) - 1
    }

    /// `panels` are this factor's, or others of the same pattern.
    fn panel<'a>(&self, panels: &'a [f64], node: usize) -> View<'a> {
        View::from_shape(self.shape(node).f(), &panels[self.panel_starts[node]..])
            .expect("the panels fit their pattern")
    }

    /// The triangular top, and the rows below it.
    fn halves(&self, node: usize) -> (View<'_>, View<'_>) {
        self.panel(&self.panels, node).split_at(Axis(0), self.columns(node).len())
    }

    /// The runs of a pattern that each belong to one later supernode.
    fn runs(&self, node: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
        let (pattern, mut start) = (self.pattern(node), 0);
        std::iter::from_fn(move || {
            let owner = self.owner(*pattern.get(start)? as usize);
            let end = pattern.partition_point(|&row| (row as usize) < self.firsts[owner + 1]);
            Some((owner, std::mem::replace(&mut start, end)..end))
        })
    }

    /// Where a row at or below a supernode stands in its panel.
    fn place(&self, node: usize, row: usize) -> usize {
        let columns = self.columns(node);
        if row < columns.end {
            row - columns.start
        } else {
            columns.len() + self.pattern(node).partition_point(|&other| (other as usize) < row)
        }
    }

    /// Entries of one column of `panels`, by row.
    pub fn column<'a>(&'a self, panels: &'a [f64], column: usize) -> impl Fn(usize) -> f64 + 'a {
        let node = self.owner(column);
        let entries = &panels[self.panel_starts[node] + (column - self.firsts[node]) * self.shape(node).0..];
        move |row| entries[self.place(node, row)]
    }

    pub fn diagonal(&self, panels: &[f64]) -> Vec<f64> {
        (0..self.count()).flat_map(|node| self.panel(panels, node).into_diag()).copied().collect()
    }

    pub fn block<'a>(&self, blocks: &'a mut Blocks, node: usize, width: usize) -> &'a mut Matrix {
        blocks.entry(node).or_insert_with(|| linalg::zeros(self.columns(node).len(), width))
    }

    /// Hands `each` the blocks of `L⁻¹ · blocks`. Only supernodes that the blocks reach are visited.
    pub fn whiten(&self, mut blocks: Blocks, mut each: impl FnMut(usize, Matrix), progress: Progress) -> Result<()> {
        while let Some((node, mut block)) = blocks.pop_first() {
            let ((top, below), pattern) = (self.halves(node), self.pattern(node));
            linalg::solve_lower(top, block.view_mut());
            let update = linalg::product(below, block.view());
            for (owner, run) in self.runs(node) {
                let later = self.block(&mut blocks, owner, block.ncols());
                for index in 0..block.ncols() {
                    let (out, changes) =
                        (linalg::column_mut(later, index), &linalg::column(&update, index)[run.clone()]);
                    pattern[run.clone()]
                        .iter()
                        .zip(changes)
                        .for_each(|(&row, change)| out[row as usize - self.firsts[owner]] -= change);
                }
            }
            each(node, block);
            progress.check()?;
        }
        Ok(())
    }

    /// Multiplies by `L⁻ᵀ`.
    pub fn solve_transposed(&self, columns: &mut Matrix) {
        for node in (0..self.count()).rev() {
            let ((top, below), pattern) = (self.halves(node), self.pattern(node));
            let later = linalg::from_fn(pattern.len(), columns.ncols(), |place, column| {
                columns[[pattern[place] as usize, column]]
            });
            let mut own = columns.slice_mut(s![self.columns(node), ..]);
            linalg::multiply_add(own.view_mut(), -1.0, below.t(), later.view());
            linalg::solve_lower_transposed(top, own);
        }
    }

    /// The entries of `(L Lᵀ)⁻¹` on the pattern of L.
    pub fn selected_inverse(&self, progress: Progress) -> Result<Vec<f64>> {
        let mut inverse = vec![0.0; self.panels.len()];
        for node in (0..self.count()).rev() {
            progress.report(1.0 - node as f64 / self.count() as f64)?;
            let pattern = self.pattern(node);
            let mut among = linalg::zeros(pattern.len(), pattern.len());
            for (owner, run) in self.runs(node) {
                let places: Vec<usize> =
                    pattern[run.start..].iter().map(|&row| self.place(owner, row as usize)).collect();
                let panel = self.panel(&inverse, owner);
                for column in run.clone() {
                    let known = panel.column(places[column - run.start]);
                    for row in column..pattern.len() {
                        among[[row, column]] = known[places[row - run.start]];
                        among[[column, row]] = among[[row, column]];
                    }
                }
            }
            let (top, below) = self.halves(node);
            let panel = ViewMut::from_shape(self.shape(node).f(), &mut inverse[self.panel_starts[node]..])
                .expect("the panels fit their pattern");
            inverse_panel(top, below, panel, |gain, out| {
                linalg::multiply_add(out, -1.0, among.view(), gain);
                Ok(())
            })?;
        }
        Ok(inverse)
    }

    pub fn encode(&self, out: &mut dyn Write) -> Result<()> {
        [&self.firsts, &self.pattern_starts, &self.panel_starts]
            .into_iter()
            .try_for_each(|starts| codec::write(out, starts))?;
        codec::write(out, &self.patterns)?;
        Ok(codec::write(out, &self.panels)?)
    }

    pub fn decode(input: &mut dyn Read) -> Result<Self> {
        let (firsts, pattern_starts, panel_starts) = (codec::read(input)?, codec::read(input)?, codec::read(input)?);
        Ok(Self { firsts, pattern_starts, panel_starts, patterns: codec::read(input)?, panels: codec::read(input)? })
    }
}
