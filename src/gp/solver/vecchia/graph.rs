//! Which earlier points each point is conditioned on.

use std::io::{Read, Write};

use super::layout::Layout;
use crate::gp::math::{parallel, tiles};
use crate::gp::{Progress, Result, codec};

/// The pattern of a sparse lower triangle. Each row lists its nearest earlier positions, nearest first.
pub struct Graph {
    /// How many of them the prior uses. The rest hold the fill of the posterior's factor.
    pub near: usize,
    pub starts: Vec<usize>,
    parents: Vec<u32>,
}

impl Graph {
    fn empty(len: usize, near: usize, has_fill: bool) -> Self {
        let mut starts = vec![0; len + 1];
        for position in 0..len {
            // Coarse points gather what many fine ones know, and there are few of them.
            let halves = match len / (position + 1) {
                _ if !has_fill => 2,
                0..=3 => 2,
                4..=15 => 3,
                _ => 5,
            };
            starts[position + 1] = starts[position] + position.min(near * halves / 2);
        }
        Self { near, parents: Vec::new(), starts }
    }

    pub fn new(layout: &Layout, near: usize, has_fill: bool, progress: Progress) -> Result<Self> {
        let mut graph = Self::empty(layout.len(), near, has_fill);
        let (starts, counter) = (&graph.starts, progress.counter(layout.len()));
        let mut parents = vec![0; starts[layout.len()]];
        let mut rest = &mut parents[..];
        let parts = (tiles(layout.len(), 256).into_iter()).map(|tile| {
            (rest.split_off_mut(..starts[tile.end] - starts[tile.start]).expect("the starts add up"), tile)
        });
        parallel::try_for_each(parts, |(out, tile)| {
            let found = layout.nearest_earlier(tile.clone(), near, |position| starts[position + 1] - starts[position]);
            out.iter_mut().zip(found).for_each(|(out, parent)| *out = parent);
            counter.add(tile.len())
        })?;
        graph.parents = parents;
        Ok(graph)
    }

    /// From the parents of each position.
    pub fn of<P: Iterator<Item = u32>>(near: usize, lists: impl Iterator<Item = P>, entries: usize) -> Self {
        let mut graph = Self { near, starts: vec![0], parents: Vec::with_capacity(entries) };
        for parents in lists {
            graph.parents.extend(parents);
            graph.starts.push(graph.parents.len());
        }
        graph
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn parents(&self, position: usize) -> &[u32] {
        &self.parents[self.starts[position]..self.starts[position + 1]]
    }

    #[inline(always)]
    pub fn near_parents(&self, position: usize) -> &[u32] {
        &self.parents[self.starts[position]..][..position.min(self.near)]
    }

    pub fn encode(&self, out: &mut dyn Write) -> Result<()> {
        codec::write(out, &[self.near])?;
        codec::write(out, &self.starts)?;
        Ok(codec::write(out, &self.parents)?)
    }

    pub fn decode(input: &mut dyn Read) -> Result<Self> {
        let mut near = [0];
        codec::read_into(input, &mut near)?;
        Ok(Self { near: near[0], starts: codec::read(input)?, parents: codec::read(input)? })
    }
}
