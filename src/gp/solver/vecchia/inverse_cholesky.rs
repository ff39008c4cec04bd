//! The sparse factor W of the prior precision, WᵀW. Row i says how point i follows from its parents.
//!
//! Eight neighbourhoods are factored at once, one in each SIMD lane.

use std::array::from_fn;

use rayon::prelude::*;

use super::columns::{LANES, Lanes};
use super::graph::Graph;
use crate::gp::kernel::{Evaluator, Kernel};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::simd::{self, vectorised};
use crate::gp::math::{stats, tiles};
use crate::gp::solver::jitter::LEAST_PIVOT;
use crate::gp::{Error, Points, Progress, Result};

const TILE: usize = 16 * LANES;

/// The field that is approximated: the kernel, less what any features explain, plus an independent part at each point.
pub struct Field<'a> {
    pub kernel: &'a Kernel,
    pub points: &'a Points,
    pub nuggets: &'a [f64],
    pub features: Option<&'a Matrix>,
}

/// Each row holds the weights of the near parents, padded with zeros, and then its own.
pub struct InverseCholesky {
    pub width: usize,
    pub weights: Vec<f64>,
}

impl InverseCholesky {
    pub fn new(field: &Field, graph: &Graph, progress: Progress) -> Result<Self> {
        let width = graph.near + 1;
        let mut weights = vec![0.0; graph.len() * width];
        let counter = progress.counter(weights.len());
        weights.par_chunks_mut(TILE * width).enumerate().try_for_each_init(
            || Batch::new(field, width),
            |batch, (tile, out)| {
                for (first, out) in (tile * TILE..).step_by(LANES).zip(out.chunks_mut(LANES * width)) {
                    batch.factor(members(graph, first))?;
                    for (lane, row) in out.chunks_mut(width).enumerate() {
                        row.iter_mut().zip(&batch.weights).for_each(|(out, weights)| *out = weights[lane]);
                    }
                }
                counter.add(out.len())
            },
        )?;
        Ok(Self { width, weights })
    }

    #[inline(always)]
    pub fn padded_row(&self, position: usize) -> &[f64] {
        &self.weights[position * self.width..][..self.width]
    }

    /// The parents' weights, and the point's own.
    #[inline(always)]
    pub fn row(&self, position: usize) -> (&[f64], f64) {
        let row = self.padded_row(position);
        (&row[..self.width - 1], row[self.width - 1])
    }

    /// Of the covariance.
    pub fn log_determinant(&self) -> f64 {
        -2.0 * stats::log_product(self.weights.chunks(self.width).map(|row| row[self.width - 1]).collect())
    }
}

/// The last batch is filled up with repeats of the last point.
fn members(graph: &Graph, first: usize) -> [(usize, &[u32]); LANES] {
    from_fn(|lane| (first + lane).min(graph.len() - 1)).map(|position| (position, graph.near_parents(position)))
}

/// A point comes after its parents, and fills any places that they leave.
#[inline(always)]
fn at_place((point, parents): (usize, &[u32]), place: usize) -> usize {
    parents.get(place).map_or(point, |&parent| parent as usize)
}

/// The row of W for each point given these parents, of which each has at most `near`, one row after the other.
pub fn rows(field: &Field, near: usize, neighbourhoods: &[(usize, Vec<u32>)]) -> Result<Vec<f64>> {
    let (mut batch, mut rows) = (Batch::new(field, near + 1), Vec::new());
    for neighbourhoods in neighbourhoods.chunks(LANES) {
        batch.factor(
            from_fn(|lane| &neighbourhoods[lane % neighbourhoods.len()])
                .map(|(position, parents)| (*position, &parents[..])),
        )?;
        (0..neighbourhoods.len()).for_each(|lane| rows.extend(batch.weights.iter().map(|lanes| lanes[lane])));
    }
    Ok(rows)
}

/// Likewise the variance of each.
pub fn conditional_variances(field: &Field, near: usize, neighbourhoods: &[(usize, Vec<u32>)]) -> Result<Vec<f64>> {
    Ok(rows(field, near, neighbourhoods)?.chunks(near + 1).map(|row| row[near].powi(-2)).collect())
}

/// The chain rule from the rows of W. `adjoint(position, out)` writes the derivative by one row.
/// Adds the derivatives by the kernel's parameters, and gives the one by a rise in every nugget, in proportion to any
/// `shares`.
/// If the field has features, it also gives −u of `Batch::add_gradient` for each row.
pub fn add_gradient(
    field: &Field,
    graph: &Graph,
    adjoint: impl Fn(usize, &mut [f64]) + Sync,
    shares: Option<&[f64]>,
    gradient: &mut [f64],
    progress: Progress,
) -> Result<(f64, Vec<f64>)> {
    let (width, slots, counter) = (graph.near + 1, gradient.len(), progress.counter(graph.len()));
    let parts = tiles(graph.len(), TILE).into_par_iter().map_init(
        || (Batch::new(field, width), vec![0.0; width], vec![[0.0; LANES]; width]),
        |(batch, row, adjoints), tile| {
            let (mut part, mut by_nugget, mut by_member) = (vec![0.0; slots], 0.0, Vec::new());
            for first in tile.clone().step_by(LANES) {
                batch.factor(members(graph, first))?;
                for lane in 0..LANES {
                    row.fill(0.0);
                    if first + lane < tile.end {
                        adjoint(first + lane, row);
                    }
                    adjoints.iter_mut().zip(&*row).for_each(|(adjoints, adjoint)| adjoints[lane] = *adjoint);
                }
                batch.add_gradient(adjoints, &mut part);
                for lane in (0..LANES.min(tile.end - first)).filter(|_| field.features.is_some()) {
                    by_member.extend(adjoints.iter().map(|lanes| lanes[lane]));
                }
                if let Some(shares) = shares {
                    for (lane, member) in members(graph, first).into_iter().enumerate() {
                        adjoints
                            .iter_mut()
                            .enumerate()
                            .for_each(|(place, lanes)| lanes[lane] *= shares[at_place(member, place)]);
                    }
                }
                by_nugget += vectorised!(minus_dot([0.0; LANES], adjoints, &batch.weights)).iter().sum::<f64>();
            }
            counter.add(tile.len()).map(|()| (part, by_nugget, by_member))
        },
    );
    let parts = parts.collect::<Result<Vec<_>>>()?;
    parts.iter().for_each(|(part, ..)| simd::add_scaled(gradient, 1.0, part));
    Ok((parts.iter().map(|part| part.1).sum(), parts.into_iter().flat_map(|part| part.2).collect()))
}

struct Batch<'a> {
    field: &'a Field<'a>,
    evaluator: Evaluator<'a>,
    /// Of each axis and member. A point comes after its parents.
    coordinates: Vec<Vec<Lanes>>,
    /// A lower triangle, row after row: first covariances, then their factor with the diagonal inverted.
    triangle: Vec<Lanes>,
    weights: Vec<Lanes>,
}

#[inline(always)]
fn row_start(row: usize) -> usize {
    row * (row + 1) / 2
}

#[inline(always)]
fn minus_product(sum: Lanes, a: &Lanes, b: &Lanes) -> Lanes {
    let mut out = sum;
    for lane in 0..LANES {
        out[lane] = (-a[lane]).mul_add(b[lane], sum[lane]);
    }
    out
}

#[inline(always)]
fn times(mut a: Lanes, b: &Lanes) -> Lanes {
    for lane in 0..LANES {
        a[lane] *= b[lane];
    }
    a
}

/// `first − Σ a·b`, in two chains so that neither waits for the other.
#[inline(always)]
fn minus_dot(first: Lanes, a: &[Lanes], b: &[Lanes]) -> Lanes {
    let ((a_pairs, a_rest), (b_pairs, b_rest)) = (a.as_chunks::<2>(), b[..a.len()].as_chunks::<2>());
    let (mut even, mut odd) = (first, [0.0; LANES]);
    for (a, b) in a_pairs.iter().zip(b_pairs) {
        (even, odd) = (minus_product(even, &a[0], &b[0]), minus_product(odd, &a[1], &b[1]));
    }
    if let ([a], [b]) = (a_rest, b_rest) {
        even = minus_product(even, a, b);
    }
    minus_product(even, &odd, &[-1.0; LANES])
}

impl<'a> Batch<'a> {
    fn new(field: &'a Field, width: usize) -> Self {
        let (dims, zeros) = (field.points.dims(), |len: usize| vec![[0.0; LANES]; len]);
        let evaluator = Evaluator::new(field.kernel, dims);
        Self {
            field,
            evaluator,
            coordinates: vec![zeros(width); field.points.width()],
            triangle: zeros(row_start(width)),
            weights: zeros(width),
        }
    }

    /// Feeds the triangle's pairs to the kernel. `flush` gets each full strip, with its part of the triangle.
    #[inline(always)]
    fn visit_pairs(&mut self, mut flush: impl FnMut(&mut Evaluator, &mut [f64])) {
        let Self { evaluator, coordinates, triangle, weights, .. } = self;
        let mut flushed = 0;
        for row in 0..weights.len() {
            let mut column = 0;
            while column <= row {
                let columns = column..(row + 1).min(column + evaluator.room() / LANES);
                evaluator.push(
                    #[inline(always)]
                    |axis| (coordinates[axis][row], coordinates[axis][columns.clone()].as_flattened()),
                );
                column = columns.end;
                let pushed = row_start(row) + column;
                if evaluator.room() == 0 || pushed == triangle.len() {
                    flush(evaluator, triangle[flushed..pushed].as_flattened_mut());
                    flushed = pushed;
                }
            }
        }
    }

    fn factor(&mut self, members: [(usize, &[u32]); LANES]) -> Result<()> {
        let width = self.weights.len();
        let member = |lane: usize, place: usize| at_place(members[lane], place);
        for (axis, coordinates) in self.coordinates.iter_mut().enumerate() {
            let values = self.field.points.axis(axis);
            coordinates
                .iter_mut()
                .enumerate()
                .for_each(|(place, lanes)| *lanes = from_fn(|lane| values[member(lane, place)]));
        }
        vectorised!(self.visit_pairs(|evaluator, out| evaluator.flush(out)));
        for (lane, (_, parents)) in members.iter().enumerate() {
            (0..width).for_each(|place| {
                self.triangle[row_start(place) + place][lane] += self.field.nuggets[member(lane, place)]
            });
            if let Some(features) = self.field.features {
                let columns: Vec<&[f64]> =
                    (0..width).map(|place| linalg::column(features, member(lane, place))).collect();
                simd::gram(&columns, |row, column, explained| {
                    self.triangle[row_start(row) + column][lane] -= explained
                });
            }
            // The first points have too few parents. Their empty places are made independent of the rest.
            for empty in parents.len()..width - 1 {
                (0..width).for_each(|other| {
                    self.triangle[row_start(empty.max(other)) + empty.min(other)][lane] = f64::from(other == empty)
                });
            }
        }
        let is_positive = vectorised!({
            let mut is_positive = true;
            // Column by column, since the entries of one column do not depend on each other.
            for column in 0..width {
                let (above, mut below) = self.triangle.split_at_mut(row_start(column + 1));
                let (variance, known) = above[row_start(column)..].split_last_mut().expect("a row has its diagonal");
                let pivot = minus_dot(*variance, known, known);
                for lane in 0..LANES {
                    is_positive &= pivot[lane] > LEAST_PIVOT * variance[lane].abs();
                    variance[lane] = 1.0 / pivot[lane].sqrt();
                }
                for row in column + 1..width {
                    let (entries, rest) = below.split_at_mut(row + 1);
                    entries[column] = times(minus_dot(entries[column], known, entries), variance);
                    below = rest;
                }
            }
            self.weights.fill([0.0; LANES]);
            self.weights[width - 1] = [1.0; LANES];
            solve_transposed(&self.triangle, &mut self.weights);
            is_positive
        });
        if is_positive { Ok(()) } else { Err(Error::NotPositiveDefinite) }
    }

    /// With C the covariance and g the adjoint of w, a change in C is worth uᵀ dC w, where u = ½ (g·w) w − C⁻¹g.
    fn add_gradient(&mut self, adjoints: &mut [Lanes], gradient: &mut [f64]) {
        vectorised!({
            let last = adjoints.len() - 1;
            for row in 0..=last {
                let (inverse_pivot, known) =
                    self.triangle[row_start(row)..row_start(row + 1)].split_last().expect("a row has its diagonal");
                adjoints[row] = times(minus_dot(adjoints[row], known, adjoints), inverse_pivot);
            }
            // The last entry of L⁻¹g is g·w, and w is the last column of L⁻ᵀ, so this leaves −u.
            adjoints[last] = times(adjoints[last], &[0.5; LANES]);
            solve_transposed(&self.triangle, adjoints);
            for row in 0..=last {
                let entries = &mut self.triangle[row_start(row)..row_start(row + 1)];
                for ((entry, adjoint), weight) in entries.iter_mut().zip(&*adjoints).zip(&self.weights) {
                    *entry =
                        minus_product(minus_product([0.0; LANES], &adjoints[row], weight), adjoint, &self.weights[row]);
                }
                entries[row] = times(entries[row], &[0.5; LANES]);
            }
            self.visit_pairs(|evaluator, weights| evaluator.flush_gradient(weights, gradient));
        })
    }
}

#[inline(always)]
fn solve_transposed(triangle: &[Lanes], values: &mut [Lanes]) {
    for row in (0..values.len()).rev() {
        let (inverse_pivot, entries) =
            triangle[row_start(row)..row_start(row + 1)].split_last().expect("a row has its diagonal");
        let solved = times(values[row], inverse_pivot);
        values[row] = solved;
        for (value, entry) in values.iter_mut().zip(entries) {
            *value = minus_product(*value, entry, &solved);
        }
    }
}
