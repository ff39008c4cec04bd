//! Rows that are appended join the finest level, and every earlier row keeps its parents and its weights.
//!
//! All rows beyond the base are placed afresh each time, so the factor depends on the rows alone and not on the steps
//! in which they came.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::graph::Graph;
use super::inverse_cholesky::{self, Field, InverseCholesky};
use super::latent::{Filled, Latent};
use super::layout::Layout;
use super::order::Order;
use super::{Factor, LEAST_NOISE, System, VecchiaFactor};
use crate::gp::math::parallel;
use crate::gp::{Progress, Result};

/// Rows in a new part of the map belong in the coarse levels too, so past this share all are ordered anew.
const MOST_APPENDED: f64 = 0.05;

/// A factor's parts. Only the positions of its first `rows` rows count.
pub struct Base<'a> {
    pub rows: usize,
    pub order: &'a Order,
    pub graph: &'a Graph,
    pub prior: &'a InverseCholesky,
    pub nuggets: &'a [f64],
    pub latent: Option<&'a Latent>,
}

impl Base<'_> {
    fn distinct(&self) -> usize {
        self.order.level_ends.last().map_or(0, |&end| end as usize)
    }

    pub fn can_take(&self, system: &System) -> bool {
        (system.prior.points.len() - self.rows) as f64 <= MOST_APPENDED * self.rows as f64
            && self.distinct() > 4 * self.graph.near
    }

    /// The new order, and each position's place in the old one if it is of the base. Repeats of a location come last.
    fn arrange(&self, system: &System) -> (Order, Vec<Option<u32>>) {
        let points = &*system.prior.points;
        let site = |row: usize| -> Vec<u64> {
            points
                .point(row)
                .into_iter()
                .map(|value| (value + 0.0).to_bits())
                .chain([points.variate(row) as u64])
                .collect()
        };
        let added = points.slice(self.rows..points.len());
        let firsts: foldhash::HashSet<u64> = added.axis(0).iter().map(|value| (value + 0.0).to_bits()).collect();
        let rivals = (0..self.rows).filter(|&row| firsts.contains(&(points.axis(0)[row] + 0.0).to_bits()));
        let mut taken: HashSet<Vec<u64>> = rivals.map(site).collect();
        let own = Order::new(&system.prior.kernel.proximity(points).scale(&added))
            .rows
            .into_iter()
            .map(|row| row + self.rows as u32);
        let (apart, repeats): (Vec<u32>, Vec<u32>) = own.partition(|&row| taken.insert(site(row as usize)));
        let kept = |positions: std::ops::Range<usize>| {
            positions
                .map(|position| (self.order.rows[position], Some(position as u32)))
                .filter(|(row, _)| (*row as usize) < self.rows)
        };
        let new = |rows: Vec<u32>| rows.into_iter().map(|row| (row, None));
        let (mut rows, mut sources): (Vec<u32>, Vec<Option<u32>>) = kept(0..self.distinct()).chain(new(apart)).unzip();
        let mut level_ends = self.order.level_ends.clone();
        level_ends.pop();
        level_ends.push(rows.len() as u32);
        for (row, source) in kept(self.distinct()..self.order.rows.len()).chain(new(repeats)) {
            rows.push(row);
            sources.push(source);
        }
        (Order { rows, level_ends }, sources)
    }

    /// The latent factor on the new graph, but for the open points: the appended ones, and those that they reach.
    fn reopened(
        &self,
        latent: &Latent,
        graph: &Graph,
        sources: &[Option<u32>],
        precisions: &[f64],
    ) -> Option<(Filled, Vec<bool>)> {
        let mut was_open: Vec<bool> = self.order.rows.iter().map(|&row| row as usize >= self.rows).collect();
        let added = (0..sources.len()).filter(|&position| sources[position].is_none());
        let reached = added.flat_map(|position| graph.parents(position)).filter_map(|&parent| sources[parent as usize]);
        reached.for_each(|source| was_open[source as usize] = true);
        let old = latent.reopened(self.graph, self.prior, &mut was_open)?;
        let mut new = Filled { entries: Vec::with_capacity(graph.starts[graph.len()]), diagonal: precisions.to_vec() };
        for (position, source) in sources.iter().enumerate() {
            if let Some(source) = source.map(|source| source as usize) {
                new.entries.extend(&old.entries[self.graph.starts[source]..self.graph.starts[source + 1]]);
                new.diagonal[position] = old.diagonal[source];
            }
            new.entries.resize(graph.starts[position + 1], 0.0);
        }
        Some((new, sources.iter().map(|source| source.is_none_or(|source| was_open[source as usize])).collect()))
    }

    pub fn extended(&self, system: &System, progress: Progress) -> Result<Box<dyn Factor>> {
        let ((order, sources), near) = (self.arrange(system), self.graph.near);
        let layout = Layout::in_order(&system.prior, order, false);
        let mut moved = vec![0; self.order.rows.len()];
        (0..)
            .zip(&sources)
            .filter_map(|(position, source)| Some((position, (*source)?)))
            .for_each(|(position, source)| moved[source as usize] = position);

        let of_base = || sources.iter().flatten().map(|&source| source as usize);
        let noises: f64 = of_base().map(|source| system.noise.of_row(self.order.rows[source] as usize)).sum();
        let (share, least) = match self.latent {
            None => (1.0, 0.0),
            _ => (
                of_base().map(|source| self.nuggets[source]).sum::<f64>() / noises,
                LEAST_NOISE * noises / self.rows as f64,
            ),
        };
        let list = |known: &[f64], of_noise: &dyn Fn(f64) -> f64| -> Vec<f64> {
            let value = |(source, &row): (&Option<u32>, &u32)| {
                source.map_or_else(
                    || of_noise(system.noise.of_row(row as usize).max(least)),
                    |source| known[source as usize],
                )
            };
            sources.iter().zip(&layout.order.rows).map(value).collect()
        };
        let nuggets = list(self.nuggets, &|noise| share * noise);

        let added = (0..sources.len()).filter(|&position| sources[position].is_none());
        let neighbourhoods = parallel::map(added, |position| layout.with_parents(position, near));
        let field = Field { kernel: &system.prior.kernel, points: &layout.points, nuggets: &nuggets, features: None };
        let (fresh, mut weights) =
            (inverse_cholesky::rows(&field, near, &neighbourhoods)?, Vec::with_capacity(sources.len() * (near + 1)));
        let (mut new, identity) =
            (neighbourhoods.iter().zip(fresh.chunks(near + 1)), (0..sources.len() as u32).collect::<Vec<_>>());
        let parents = sources.iter().filter_map(|source| {
            let (parents, row, places) = match source.map(|source| source as usize) {
                Some(source) => (self.graph.parents(source), self.prior.padded_row(source), &moved),
                None => new.next().map(|((_, parents), row)| (&parents[..], row, &identity))?,
            };
            weights.extend_from_slice(row);
            Some(parents.iter().map(|&parent| places[parent as usize]))
        });
        let graph = Graph::of(near, parents, self.graph.starts[self.graph.len()] + near * neighbourhoods.len());
        let prior = InverseCholesky { width: near + 1, weights };
        let latent = self.latent.map(|latent| {
            let precisions = list(&latent.precisions, &|noise| ((1.0 - share) * noise).recip());
            match self.reopened(latent, &graph, &sources, &precisions) {
                Some((handed, is_open)) => Latent::completed(&graph, &prior, precisions, handed, &is_open, progress),
                None => Latent::new(&graph, &prior, precisions, progress),
            }
        });
        Ok(Box::new(VecchiaFactor {
            latent: latent.transpose()?,
            system: system.clone(),
            layout: Arc::new(layout),
            graph: Arc::new(graph),
            nuggets,
            prior: Arc::new(prior),
            low_rank: None,
            idle_whiteners: Mutex::default(),
            base_rows: self.rows,
        }))
    }
}
