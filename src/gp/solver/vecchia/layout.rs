//! The points in their order, and the search for neighbours among them.

use super::order::Order;
use crate::gp::Points;
use crate::gp::kernel::{Metric, Term};
use crate::gp::math::neighbours::{Neighbour, Tree};
use crate::gp::solver::{Prior, by_row};

/// Points in their order. Everything in this solver is indexed by position in it.
pub struct Layout {
    pub order: Order,
    pub points: Points,
    /// The kernel's own, and the points in it.
    pub metric: Metric,
    scaled: Points,
    pub tree: Tree,
    /// With several variates: a tree for each, and the position of each point in it.
    by_variate: Vec<(Tree, Vec<usize>)>,
    /// For each seasonal term, the points in coordinates in which the same hour of last week is near.
    seasons: Vec<(Term, Points, Tree)>,
}

impl Layout {
    /// Steady seasons need no neighbours if it `has_features`.
    pub fn new(prior: &Prior, has_features: bool) -> Self {
        let order = Order::new(&prior.kernel.proximity(&prior.points).scale(&prior.points));
        let is_tied = Self::seasons(prior, has_features).next().is_some();
        Self::in_order(prior, if is_tied { order.shuffled_within_levels() } else { order }, has_features)
    }

    fn seasons(prior: &Prior, has_features: bool) -> impl Iterator<Item = Term> {
        let terms = prior.kernel.terms().unwrap_or_default().into_iter();
        terms.filter(move |term| term.is_seasonal() && (term.fades() || !has_features))
    }

    pub fn in_order(prior: &Prior, order: Order, has_features: bool) -> Self {
        let points = prior.points.select(&order.rows.iter().map(|&row| row as usize).collect::<Vec<_>>());
        let metric = prior.kernel.proximity(&prior.points);
        let scaled = metric.scale(&points);
        let lists = if points.is_labelled() { points.by_variate() } else { Vec::new() };
        let by_variate =
            lists.into_iter().map(|positions| (Tree::new(&scaled.select(&positions)), positions)).collect();
        let seasons = Self::seasons(prior, has_features).map(|term| {
            let unrolled = term.unroll(&points);
            let tree = Tree::new(&unrolled);
            (term, unrolled, tree)
        });
        Self { tree: Tree::new(&scaled), by_variate, seasons: seasons.collect(), order, points, metric, scaled }
    }

    pub fn variates(&self) -> usize {
        self.by_variate.len().max(1)
    }

    pub fn has_seasons(&self) -> bool {
        !self.seasons.is_empty()
    }

    /// The positions below `before` that are nearest to one point in each season.
    pub fn alike_in_season(&self, point: &Points, count: usize, before: usize) -> Vec<u32> {
        let (mut found, mut all) = (Vec::new(), Vec::new());
        for (term, _, tree) in &self.seasons {
            tree.nearest(&term.unroll(point).point(0), count, before, &mut found);
            all.extend(found.iter().map(|neighbour| neighbour.index));
        }
        all
    }

    /// As many earlier positions as are `nearest`, taken in turn from those and from the nearest in each season.
    fn with_seasons(&self, position: usize, nearest: &mut Vec<Neighbour>) {
        let (count, mut lists) = (nearest.len(), vec![std::mem::take(nearest)]);
        for (_, unrolled, tree) in &self.seasons {
            let mut found = Vec::new();
            tree.nearest(&unrolled.point(position), count, position, &mut found);
            lists.push(found);
        }
        for next in (0..count).flat_map(|rank| lists.iter().filter_map(move |list| list.get(rank))) {
            if nearest.len() < count && nearest.iter().all(|taken| taken.index != next.index) {
                nearest.push(*next);
            }
        }
    }

    pub fn tree_bytes(&self) -> u64 {
        self.tree.bytes()
            + self.seasons.iter().map(|(_, _, tree)| 2 * tree.bytes()).sum::<u64>()
            + self.by_variate.iter().map(|(tree, positions)| tree.bytes() + 8 * positions.len() as u64).sum::<u64>()
    }

    /// The nearest positions of one variate, among those below `before`.
    pub fn nearest_of(&self, variate: usize, query: &[f64], count: usize, before: usize, found: &mut Vec<Neighbour>) {
        let Some((tree, positions)) = self.by_variate.get(variate) else {
            return self.tree.nearest(query, count, before, found);
        };
        tree.nearest(query, count, positions.partition_point(|&position| position < before), found);
        found.iter_mut().for_each(|neighbour| neighbour.index = positions[neighbour.index as usize] as u32);
    }

    /// The positions of any variate at the location of one position.
    pub fn beside(&self, position: usize, found: &mut Vec<Neighbour>) {
        self.tree.nearest(&self.scaled.point(position), self.variates(), self.len(), found);
        found.retain(|neighbour| neighbour.distance_squared == 0.0);
    }

    /// Earlier positions that must be among the `near` first, lest a dense variate crowd out a sparse one.
    fn quotas(&self, position: usize, point: &[f64], near: usize) -> Vec<u32> {
        let (own, mut found, mut chosen) = (self.points.variate(position), Vec::new(), Vec::new());
        for variate in (0..self.variates()).filter(|&variate| variate != own) {
            self.nearest_of(variate, point, (near / (5 * (self.variates() - 1))).max(1), position, &mut found);
            chosen.append(&mut found);
        }
        chosen.sort_by(|a, b| a.distance_squared.total_cmp(&b.distance_squared));
        chosen.truncate(near / 2);
        self.nearest_of(own, point, 2 * near / 5, position, &mut found);
        found.iter().chain(&chosen).map(|neighbour| neighbour.index).collect()
    }

    pub fn len(&self) -> usize {
        self.order.rows.len()
    }

    /// From a value for each position.
    pub fn by_row(&self, by_position: &[f64]) -> Vec<f64> {
        by_row(self.order.rows.iter().map(|&row| row as usize), by_position)
    }

    /// A value of each position's row.
    pub fn arrange<T>(&self, of_row: impl Fn(usize) -> T) -> Vec<T> {
        self.order.rows.iter().map(|&row| of_row(row as usize)).collect()
    }

    /// A position, and the `near` parents that it would have.
    pub fn with_parents(&self, position: usize, near: usize) -> (usize, Vec<u32>) {
        (position, self.nearest_earlier(position..position + 1, near, |_| near).collect())
    }

    /// The nearest earlier positions of each of some positions, one list after the other.
    pub fn nearest_earlier(
        &self,
        positions: impl Iterator<Item = usize>,
        near: usize,
        count: impl Fn(usize) -> usize,
    ) -> impl Iterator<Item = u32> {
        let (mut point, mut found, mut all) = (vec![0.0; self.scaled.dims()], Vec::new(), Vec::new());
        for position in positions {
            self.scaled.copy_point(position, &mut point);
            self.tree.nearest(&point, count(position), position, &mut found);
            if self.has_seasons() {
                self.with_seasons(position, &mut found);
            }
            let assured = if self.variates() > 1 { self.quotas(position, &point, near) } else { Vec::new() };
            let others = found.iter().map(|neighbour| neighbour.index).filter(|index| !assured.contains(index));
            all.extend(assured.iter().copied().chain(others).take(found.len()));
        }
        all.into_iter()
    }
}
