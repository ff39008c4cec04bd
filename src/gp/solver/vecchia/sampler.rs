//! Draws of the kriging error at many points, for a model of any solver.
//!
//! Data and targets make one latent field, which is measured at the data alone.

use std::sync::Arc;

use super::columns::{LANES, Lower, Quad, WIDTH, unit};
use super::graph::Graph;
use super::inverse_cholesky::{Field, InverseCholesky};
use super::latent::{Filled, Latent, OnGraph};
use super::layout::Layout;
use super::order::Order;
use super::whitener::Whitener;
use crate::gp::kernel::Kernel;
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::random::{self, Stream};
use crate::gp::math::stats;
use crate::gp::solver::{Cost, Prior, System, jitter};
use crate::gp::{Points, Progress, Result};

/// An exact value is taken as measured to this share of the prior variance.
const LEAST_NOISE: f64 = 1e-12;

#[derive(Clone, Copy, PartialEq)]
pub enum Arrangement {
    /// From the prior.
    WithoutData,
    /// Suits few or exact data, which would tell their parents more than a sparse factor can hold.
    DataFirst,
    /// Suits many noisy data, among which a target would otherwise see only the nearest track or cluster.
    Interleaved,
}

pub struct ErrorSampler {
    graph: Graph,
    /// Of the field's precision given the data.
    factor: Filled,
    /// The position of each target.
    targets: Vec<usize>,
}

impl ErrorSampler {
    pub const DRAWS_AT_ONCE: usize = WIDTH;

    pub fn cost(points: usize, draws: usize, near: usize) -> Cost {
        let batches = draws.div_ceil(WIDTH);
        let vectors = 2 * size_of::<Quad>() * batches.min(rayon::current_num_threads());
        Cost {
            flops: (points * near) as f64 * (5e2 * near as f64 + 1e2 * batches as f64),
            bytes: (points * (26 * near + 100 + vectors)) as u64,
        }
    }

    /// `kernel` is what the targets see. Whatever more the data's kernel holds is noise to them.
    pub fn new(
        system: &System,
        kernel: &Kernel,
        targets: &Points,
        arrangement: Arrangement,
        near: usize,
        progress: Progress,
    ) -> Result<Self> {
        let conditional = arrangement != Arrangement::WithoutData;
        let data = system.prior.points.slice(0..if conditional { system.prior.points.len() } else { 0 });
        let all = data.followed_by(targets);
        let sites = all.sites();
        let field = Prior { points: Arc::new(all.select(&sites.first_rows)), kernel: kernel.clone() };
        let leading = if arrangement == Arrangement::DataFirst {
            sites.first_rows.partition_point(|&row| row < data.len())
        } else {
            0
        };
        let layout = Layout::in_order(
            &field,
            Order::in_two_parts(&kernel.proximity(&field.points).scale(&field.points), leading),
            false,
        );
        drop((all, field));
        let mut position_of_site = vec![0; layout.len()];
        layout.order.rows.iter().enumerate().for_each(|(position, &site)| position_of_site[site as usize] = position);
        let position = |row: usize| position_of_site[sites.site_of_row[row]];

        let scale = stats::mean(&kernel.variances(&layout.points));
        let mut precisions = vec![0.0; layout.len()];
        for (row, (whole, seen)) in
            system.prior.kernel.variances(&data).into_iter().zip(kernel.variances(&data)).enumerate()
        {
            precisions[position(row)] += (system.noise.of_row(row) + whole - seen).max(LEAST_NOISE * scale).recip();
        }
        let graph = Graph::new(&layout, near, conditional, progress.part(0.1, 0.5))?;
        let targets = (data.len()..data.len() + targets.len()).map(position).collect();
        // A nugget keeps smooth kernels factorable. It shows in the draws, so it is as small as will do.
        let Latent { factor, .. } = jitter::climb(&jitter::APPROXIMATE_DRAWS, |share| {
            let nuggets = &vec![(share * scale).max(jitter::LEAST_VARIANCE); layout.len()];
            let prior = InverseCholesky::new(
                &Field { kernel, points: &layout.points, nuggets, features: None },
                &graph,
                progress.part(0.5, 0.7),
            )?;
            Latent::new(&graph, &prior, precisions.clone(), progress.part(0.7, 1.0))
        })?;
        Ok(Self { factor, graph, targets })
    }

    /// The variance that draws have at some of the targets.
    pub fn variances(&self, targets: &[usize]) -> Vec<f64> {
        let mut whitener = Whitener::new(&self.graph);
        let batches = targets.chunks(LANES).flat_map(|batch| {
            let units = batch.iter().enumerate().map(|(lane, &target)| (self.targets[target] as u32, unit(lane, 1.0)));
            let mut variances = [0.0; LANES];
            whitener.whiten(&OnGraph(&self.graph, &self.factor), units, &mut variances, |_, _| ());
            variances.into_iter().take(batch.len())
        });
        batches.collect()
    }

    /// A column for each of up to `DRAWS_AT_ONCE` streams.
    pub fn draw(&self, streams: &mut [Stream]) -> Matrix {
        let mut normals = || -> Quad { std::array::from_fn(|lane| streams.get_mut(lane).map_or(0.0, random::normal)) };
        let mut field: Vec<Quad> = (0..self.graph.len()).map(|_| normals()).collect();
        OnGraph(&self.graph, &self.factor).solve(&mut field);
        linalg::from_fn(self.targets.len(), streams.len(), |target, lane| field[self.targets[target]][lane])
    }
}
