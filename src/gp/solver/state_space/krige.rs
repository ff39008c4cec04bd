//! Kriging on a series. A target needs only the rows on either side of it.

use std::ops::Range;

use super::Filtered;
use super::chain::{self, Link};
use super::dynamics::Dynamics;
use super::small::{Square, Vector, dot, identity, plus_scaled, rotate_in, sandwich, times, transposed};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::triangle::Triangle;
use crate::gp::math::{parallel, stats, tiles};
use crate::gp::solver::jitter::{self, LEAST_VARIANCE, ROUND_OFF};
use crate::gp::solver::{Solved, by_row};
use crate::gp::{Points, Progress, Result, Supports};

const TILE: usize = 2048;

/// Turns independent standard normal values, one for each point, into a joint draw.
pub type Colouring = Box<dyn Fn(&mut [f64]) + Send + Sync>;

impl<const D: usize> Filtered<D> {
    /// The first position at or after a time, and the transitions from the one before it and on to it.
    fn around(&self, time: f64) -> (usize, Option<Square<D>>, Option<Square<D>>) {
        let known = &self.series.times;
        let next = known.partition_point(|&other| other < time);
        let from = next.checked_sub(1).map(|last| self.dynamics.transition(time - known[last]));
        (next, from, known.get(next).map(|later| self.dynamics.transition(later - time)))
    }

    pub(super) fn means(&self, seen: &Dynamics<D>, places: &Points, solved: &Solved) -> Matrix {
        let columns = solved.weights.ncols();
        let sweeps = solved.prepared(|| {
            let of_column = |column| self.sweeps(&self.series.by_position(linalg::column(&solved.weights, column)));
            (0..columns).map(|column| of_column(column).into_flattened().into_flattened()).collect()
        });
        let sum = |column: usize, position: usize, side: usize| -> &Vector<D> {
            &sweeps[column].as_chunks().0[2 * position + side]
        };
        let mut means = linalg::zeros(places.len(), columns);
        let parts = means.axis_chunks_iter_mut(ndarray::Axis(0), TILE).zip(tiles(places.len(), TILE));
        parallel::for_each(parts, |(mut means, tile)| {
            for (mut means, place) in means.rows_mut().into_iter().zip(tile) {
                let ((next, from, to), variate) = (self.around(places.axis(0)[place]), places.variate(place));
                for (column, mean) in means.iter_mut().enumerate() {
                    *mean = from
                        .map_or(0.0, |from| dot(&seen.readings[variate], &times(&from, sum(column, next - 1, 0))))
                        + to.map_or(0.0, |to| dot(&times(&to, &seen.loadings[variate]), sum(column, next, 1)));
                }
            }
        });
        means
    }

    /// For each position, a root R of what the rows from there on say of its state, RᵀR. With little noise, that
    /// matrix itself would lose twice the digits of a variance.
    fn roots(&self) -> &[Square<D>] {
        self.roots.get_or_init(|| {
            let mut later = [[0.0; D]; D];
            let mut roots = vec![later; self.lower.len()];
            for (position, (root, row)) in roots.iter_mut().zip(&self.lower).enumerate().rev() {
                let reading = self.reading(position);
                root[0] = plus_scaled(&[0.0; D], row.pivot.sqrt().recip(), reading);
                later.iter().for_each(|part| rotate_in(root, plus_scaled(part, -dot(part, &row.gain), reading)));
                later = root.map(|part| times(&transposed(&row.transition), &part));
            }
            roots
        })
    }

    /// The link of one point's error, as if it came first.
    fn link(&self, seen: &Dynamics<D>, places: &Points, place: usize) -> (usize, Link<D>) {
        let ((next, from, to), variate) = (self.around(places.axis(0)[place]), places.variate(place));
        let explained = from.map_or([[0.0; D]; D], |from| sandwich(&from, &self.lower[next - 1].explained_after()));
        let right = plus_scaled(&seen.loadings[variate], -1.0, &times(&explained, &seen.readings[variate]));
        let told = to.map_or([0.0; D], |to| {
            let root = self.roots()[next].map(|part| times(&transposed(&to), &part));
            times(&transposed(&root), &times(&root, &right))
        });
        (next, Link { transition: [[0.0; D]; D], left: plus_scaled(&seen.readings[variate], -1.0, &told), right })
    }

    /// Carries an error's covariance with the state from one time to another, through the rows between.
    fn carry(&self, mut from: f64, between: Range<usize>, to: f64) -> Square<D> {
        let mut columns = identity();
        for position in between.clone() {
            let transition = if position > between.start {
                self.lower[position].transition
            } else {
                self.dynamics.transition(self.series.times[position] - from)
            };
            columns = columns
                .map(|column| times(&transition, &column))
                .map(|column| plus_scaled(&column, -dot(self.reading(position), &column), &self.lower[position].gain));
            from = self.series.times[position];
        }
        let transition = self.dynamics.transition(to - from);
        transposed(&columns.map(|column| times(&transition, &column)))
    }

    /// The places in rising order, and the covariance of the errors there.
    fn errors(&self, seen: &Dynamics<D>, points: &Points) -> (Vec<usize>, Vec<Link<D>>) {
        let places = points.axis(0);
        let (order, mut last) = (stats::order(places), None);
        let links = order.iter().map(|&place| {
            let (next, mut link) = self.link(seen, points, place);
            if let Some((time, first)) = last.replace((places[place], next)) {
                link.transition = self.carry(time, first..next, places[place]);
            }
            link
        });
        let links = links.collect();
        (order, links)
    }

    pub(super) fn variances(&self, seen: &Dynamics<D>, targets: &Supports, progress: Progress) -> Result<Vec<f64>> {
        let (places, counter) = (&targets.points, progress.counter(targets.len()));
        let variance = |target: usize| {
            let (first, weights) = targets.weights(target);
            if targets.are_points() {
                let (_, link) = self.link(seen, places, first);
                return Ok(dot(&link.left, &link.right));
            }
            let (order, links) = self.errors(seen, &places.slice(first..first + weights.len()));
            let weights: Vec<f64> = order.iter().map(|&member| weights[member]).collect();
            progress.check().map(|()| chain::multiply(&links, &weights).iter().zip(weights).map(|(a, b)| a * b).sum())
        };
        let parts = parallel::try_map(tiles(targets.len(), TILE), |tile| {
            counter.add(tile.len())?;
            tile.map(variance).collect::<Result<Vec<f64>>>()
        });
        Ok(parts?.concat())
    }

    pub(super) fn covariance(&self, seen: &Dynamics<D>, targets: &Supports, progress: Progress) -> Result<Triangle> {
        let (order, links) = self.errors(seen, &targets.points);
        let mut covariance = Triangle::zeros(targets.len());
        covariance.update_panels(progress, |start, mut panel| {
            for (offset, column) in linalg::columns_mut(&mut panel).enumerate() {
                let (first, weights) = targets.weights(start + offset);
                let weight = |&point: &usize| weights.get(point.wrapping_sub(first)).copied().unwrap_or(0.0);
                let product = chain::multiply(&links, &order.iter().map(weight).collect::<Vec<_>>());
                let by_point = by_row(order.iter().copied(), &product);
                for (other, entry) in (start..).zip(column).skip(offset) {
                    *entry = targets.mean_of(other, &by_point);
                }
            }
        })?;
        Ok(covariance)
    }

    pub(super) fn colouring(&self, targets: &Supports) -> Result<Colouring> {
        let seen = self.dynamics.seen(targets.averaged_axes > 0);
        let ((order, links), prior) = (self.errors(&seen, &targets.points), seen.variance());
        let lower = jitter::climb(&jitter::DRAWS, |share| {
            let added = (share * prior).max(LEAST_VARIANCE);
            chain::factor(&[], links.iter().map(|&link| (link, added)), 0.5 * added)
        })?;
        let certain: Vec<usize> = order
            .iter()
            .zip(&links)
            .filter(|(_, link)| dot(&link.left, &link.right) <= ROUND_OFF * prior)
            .map(|(&place, _)| place)
            .collect();
        let rows = links.into_iter().zip(lower).map(|(link, row)| (Link { right: row.gain, ..link }, row.pivot.sqrt()));
        let rows: Vec<(usize, (Link<D>, f64))> = order.into_iter().zip(rows).collect();
        Ok(Box::new(move |values| {
            let mut state = [0.0; D];
            for (place, (Link { transition, left, right }, sd)) in &rows {
                let (expected, fresh) = (times(transition, &state), sd * values[*place]);
                values[*place] = dot(left, &expected) + fresh;
                state = plus_scaled(&expected, fresh, right);
            }
            certain.iter().for_each(|&place| values[place] = 0.0);
        }))
    }
}
