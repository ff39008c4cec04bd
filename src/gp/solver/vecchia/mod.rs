//! The approximate solver: each point is conditioned on a few near points that come before it.
//!
//! With little noise, the measured values themselves are approximated so. With more, near values
//! no longer screen far ones, so the noise-free field is approximated and the noise is added exactly.
//! Where no few neighbours screen the rest, features explain what they can first: see `low_rank`.
//!
//! The first form is Vecchia's (1988), as set out by Katzfuss and Guinness, "A general framework for Vecchia
//! approximations of Gaussian processes". The order and the second form follow Schäfer, Katzfuss and Owhadi, "Sparse
//! Cholesky factorization by Kullback-Leibler minimization".

mod cells;
mod columns;
mod extension;
mod gradient;
mod graph;
mod inducing;
mod inverse_cholesky;
mod joint;
mod krige;
mod latent;
mod layout;
mod low_rank;
mod order;
mod reach;
mod sampler;

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use ndarray::Axis;

pub use sampler::{Arrangement, ErrorSampler};

use super::{Conditioner, Cost, Factor, Kriged, Noise, Solved, Solver, Spread, System};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::{parallel, simd, stats};
use crate::gp::{Error, Progress, Result, Supports, codec};
use cells::Reaches;
use columns::{LANES, Lanes, Lower, WIDTH};
use graph::Graph;
use inducing::Inducing;
use inverse_cholesky::{Field, InverseCholesky};
use latent::{Filled, Latent, On};
use layout::Layout;
use low_rank::LowRank;
use order::Order;
pub use order::SPATIAL_DIMS;
use reach::Reach;

/// The numbers of neighbours that are tried in turn. Each costs several times the last.
pub const NEIGHBOURS: [usize; 4] = [20, 32, 50, 80];
/// A share of the noise counts as part of the latent field. Less is more accurate, but smooth kernels need more to factor.
const LATENT_SHARES: [f64; 5] = [5e-4, 3e-3, 1e-2, 5e-2, 0.25];
/// The latent form is used when noise makes up more than this of what neighbours leave unexplained.
const NOISY: f64 = 0.25;
/// Of a solve's squared error, as a share of the data's sum of squares over the noise.
const TOLERANCE: f64 = 1e-13;
/// The same for pseudo-observations, which are themselves good to about five digits.
const PROVISIONAL_TOLERANCE: f64 = 1e-11;
/// The same for a preconditioner, times the number of rows, where the noise is as large as the signal.
const ROUGH_TOLERANCE: f64 = 3e-3;
/// Some rows may be exact among others that are not. They get this share of the usual noise, or of the prior variance
/// if no noise is usual.
const LEAST_NOISE: f64 = 1e-7;

pub struct Vecchia {
    layout: Arc<Layout>,
    graph: Arc<Graph>,
    is_latent: bool,
    /// The positions of the inducing points, if there are any.
    inducing: Vec<u32>,
}

struct VecchiaFactor {
    system: System,
    layout: Arc<Layout>,
    graph: Arc<Graph>,
    /// The noise that is part of the approximated field, at each position.
    nuggets: Vec<f64>,
    prior: Arc<InverseCholesky>,
    latent: Option<Latent>,
    low_rank: Option<LowRank>,
    idle_reaches: Mutex<Vec<Reach>>,
    /// The rows that were ordered together. Any others were appended.
    base_rows: usize,
}

/// Of building the solver and then of so many likelihoods with their gradients, or of one factor.
pub fn cost(system: &System, near: usize, rank: usize, evaluations: usize) -> Cost {
    let rows = system.prior.points.len();
    let pair = system.prior.kernel.cost();
    let one_factor =
        (near * near) as f64 * (0.5 * pair + 250.0) + rank as f64 * ((3 * rank + 2 * near * near) as f64 + pair);
    let per_row = 48 * system.prior.points.width()
        + 400
        + if evaluations > 0 { 50 * near + 24 * rank } else { 28 * near + 8 * rank };
    let of_features = 48 * rank * (rank + 500);
    Cost {
        flops: rows as f64 * (3e5 + one_factor * (1 + 3 * evaluations) as f64),
        bytes: (rows * per_row + of_features) as u64,
    }
}

impl Vecchia {
    pub fn new(system: &System, near: usize, rank: usize, progress: Progress) -> Result<Self> {
        let layout = Layout::new(&system.prior, rank > 0);
        let explained = inducing::explained(&system.prior.kernel, layout.points.dims());
        let inducing =
            if rank > 0 { inducing::choose(&explained, &layout.points, rank, progress)? } else { Vec::new() };
        // Provisional noise may grow without bound, and such rows would be useless neighbours.
        let is_latent = rank == 0 && (system.noise.is_provisional || Self::is_noisy(system, &layout, near));
        let graph = Arc::new(Graph::new(&layout, near, is_latent, progress)?);
        Ok(Self { graph, layout: Arc::new(layout), is_latent, inducing })
    }

    fn is_noisy(system: &System, layout: &Layout, near: usize) -> bool {
        let noises = layout.arrange(|row| system.noise.of_row(row));
        let probes = (0..layout.len()).rev().step_by(layout.len().div_ceil(128));
        let neighbourhoods: Vec<_> = probes.map(|position| layout.with_parents(position, near)).collect();
        let field = Field { kernel: &system.prior.kernel, points: &layout.points, nuggets: &noises, features: None };
        let unexplained = inverse_cholesky::conditional_variances(&field, near, &neighbourhoods).unwrap_or_default();
        let shares =
            neighbourhoods.iter().zip(unexplained).map(|((position, _), variance)| noises[*position] / variance);
        shares.sum::<f64>() > NOISY * neighbourhoods.len() as f64
    }

    fn features(&self, system: &System, progress: Progress) -> Result<Option<Arc<Inducing>>> {
        let inducing = (!self.inducing.is_empty())
            .then(|| Inducing::new(&system.prior.kernel, &self.layout.points, self.inducing.clone(), progress));
        Ok(inducing.transpose()?.map(Arc::new))
    }

    /// The approximated field, with this share of each position's noise as part of it.
    fn field(
        &self,
        system: &System,
        share: f64,
        noises: &[f64],
        features: Option<&Matrix>,
        progress: Progress,
    ) -> Result<(Vec<f64>, Arc<InverseCholesky>)> {
        let nuggets: Vec<f64> = noises.iter().map(|noise| share * noise).collect();
        let field = Field { kernel: &system.prior.kernel, points: &self.layout.points, nuggets: &nuggets, features };
        let root = Arc::new(InverseCholesky::new(&field, &self.graph, progress)?);
        Ok((nuggets, root))
    }

    fn assemble(
        &self,
        system: &System,
        nuggets: Vec<f64>,
        prior: Arc<InverseCholesky>,
        latent: Option<Latent>,
        inducing: Option<Arc<Inducing>>,
        progress: Progress,
    ) -> Result<Box<dyn Factor>> {
        let (layout, graph) = (self.layout.clone(), self.graph.clone());
        let low_rank =
            inducing.map(|inducing| LowRank::new(inducing, graph.clone(), prior.clone(), progress)).transpose()?;
        Ok(Box::new(VecchiaFactor {
            low_rank,
            system: system.clone(),
            layout,
            graph,
            nuggets,
            prior,
            latent,
            idle_reaches: Mutex::default(),
            base_rows: system.prior.points.len(),
        }))
    }
}

impl Solver for Vecchia {
    fn factor(&self, system: &System, progress: Progress) -> Result<Box<dyn Factor>> {
        self.conditioner(system)(&system.noise, progress)
    }

    /// In the latent form, the field's factor is kept for as long as each noise can be added to it.
    fn conditioner<'a>(&'a self, system: &'a System) -> Conditioner<'a> {
        let first = self.layout.arrange(|row| system.noise.of_row(row));
        let least =
            LEAST_NOISE * if system.noise.is_provisional { prior_variance(system) } else { stats::mean(&first) };
        let first: Vec<f64> = first.into_iter().map(|noise| noise.max(least)).collect();
        let (mut shares, mut held) = (if self.is_latent { &LATENT_SHARES[..] } else { &[] }, None);
        let mut inducing = None;
        Box::new(move |noise: &Noise, progress| {
            let (noises, system) =
                (self.layout.arrange(|row| noise.of_row(row)), &system.prior.with_noise(noise.clone()));
            while let Some(&share) = shares.first() {
                let field =
                    held.take().map_or_else(|| self.field(system, share, &first, None, progress.part(0.0, 0.5)), Ok);
                let factor = field.and_then(|(nuggets, root)| {
                    let rests =
                        noises.iter().zip(&nuggets).map(|(noise, nugget)| (noise.max(least) - nugget).max(*nugget));
                    let latent =
                        Latent::new(&self.graph, &root, rests.map(f64::recip).collect(), progress.part(0.5, 1.0))?;
                    held = Some((nuggets.clone(), root.clone()));
                    self.assemble(system, nuggets, root, Some(latent), None, progress)
                });
                match factor {
                    Err(Error::NotPositiveDefinite) => shares = &shares[1..],
                    factor => return factor,
                }
            }
            if inducing.is_none() {
                inducing = self.features(system, progress)?;
            }
            let features = inducing.as_ref().map(|inducing| &inducing.features);
            let (nuggets, root) = self.field(system, 1.0, &noises, features, progress)?;
            self.assemble(system, nuggets, root, None, inducing.clone(), progress)
        })
    }
}

/// Of a typical row.
fn prior_variance(System { prior, .. }: &System) -> f64 {
    stats::mean(&prior.kernel.variances(&prior.points.thinned(64)))
}

/// Features are computed again, which is quicker than reading them.
pub fn decode(
    system: &System,
    has_features: bool,
    input: &mut dyn Read,
    progress: Progress,
) -> Result<Box<dyn Factor>> {
    let order = Order { rows: codec::read(input)?, level_ends: codec::read(input)? };
    let graph = Graph::decode(input)?;
    let prior = InverseCholesky { width: graph.near + 1, weights: codec::read(input)? };
    let (nuggets, precisions): (_, Vec<f64>) = (codec::read(input)?, codec::read(input)?);
    let factor = Filled { entries: codec::read(input)?, diagonal: codec::read(input)? };
    let latent = (!precisions.is_empty()).then_some(Latent { precisions, factor });
    if order.rows.len() < system.prior.points.len() {
        let base = extension::Base {
            rows: order.rows.len(),
            order: &order,
            graph: &graph,
            prior: &prior,
            nuggets: &nuggets,
            latent: latent.as_ref(),
        };
        return base.extended(system, progress);
    }
    let solver = Vecchia {
        layout: Arc::new(Layout::in_order(&system.prior, order, has_features)),
        graph: Arc::new(graph),
        is_latent: latent.is_some(),
        inducing: if has_features { codec::read(input)? } else { Vec::new() },
    };

    solver.assemble(system, nuggets, Arc::new(prior), latent, solver.features(system, progress)?, progress)
}

impl VecchiaFactor {
    fn features(&self) -> Option<&Matrix> {
        self.low_rank.as_ref().map(|low_rank| &low_rank.inducing.features)
    }

    /// Of the features, for each solved column.
    fn coefficients(&self, low_rank: &LowRank, solved: &Solved) -> Matrix {
        let of_column = |column: usize| {
            low_rank.coefficients(&self.layout.arrange(|row| [solved.values[[row, column]]])).into_iter().collect()
        };
        let columns = solved.prepared(|| (0..solved.values.ncols()).map(of_column).collect());
        linalg::from_columns(low_rank.inducing.rank(), columns)
    }

    fn reaches(&self) -> Reaches {
        // A latent value already knows what the rows around it say, so fewer are needed.
        let near = self.graph.near;
        if self.low_rank.is_some() && self.layout.points.dims() > SPATIAL_DIMS {
            return Reaches { nearest: near * 4, per_level: 0 };
        }
        Reaches { nearest: if self.latent.is_some() { near * 5 / 2 } else { near * 5 }, per_level: near * 6 / 5 }
    }

    /// Adds to each of up to eight variances that of a weighted sum of latent values.
    fn add_latent_variances(
        &self,
        weights: impl Iterator<Item = (u32, Lanes)>,
        variances: &mut [f64],
        each: impl FnMut(u32, &Lanes),
    ) {
        let Some(latent) = &self.latent else { return };
        let idle = || self.idle_reaches.lock().expect("nothing panics under this lock");
        let reused = idle().pop();
        let mut reach = reused.unwrap_or_else(|| Reach::new(&self.graph));
        let mut sums = [0.0; LANES];
        sums[..variances.len()].copy_from_slice(variances);
        reach.whiten(&On(&self.graph, &latent.factor), weights, &mut sums, each);
        variances.copy_from_slice(&sums[..variances.len()]);
        idle().push(reach);
    }

    /// `is_rough` asks for a few percent, in the norm of the covariance.
    fn solve_lanes<const N: usize>(
        &self,
        mut values: Vec<[f64; N]>,
        is_rough: bool,
        progress: Progress,
    ) -> Result<Vec<[f64; N]>> {
        let Some(latent) = &self.latent else {
            self.low_rank.iter().for_each(|low_rank| low_rank.centre(&mut values));
            return Ok(On(&self.graph, &*self.prior).gram_product(&values));
        };
        let (variance, is_provisional) = (prior_variance(&self.system), self.system.noise.is_provisional);
        let mean_noise = latent.precisions.iter().map(|precision| precision.recip()).sum::<f64>() / values.len() as f64;
        let mut tolerances = if is_provisional {
            let weighted = (values.iter().zip(&latent.precisions))
                .map(|(values, precision)| values.map(|value| value * precision.min(variance.recip())));
            latent::dots(&values, &weighted.collect::<Vec<_>>()).map(|squares| PROVISIONAL_TOLERANCE * squares)
        } else {
            latent::dots(&values, &values).map(|squares| TOLERANCE * squares / mean_noise)
        };
        if is_rough {
            // An error in the latent values is divided by the noise, and then multiplied by the prior, which sums it over
            // up to all the rows.
            let rows = values.len() as f64;
            let (share, full) = (
                (variance * stats::mean(&latent.precisions)).max(1.0).recip(),
                if is_provisional { PROVISIONAL_TOLERANCE } else { TOLERANCE },
            );
            tolerances =
                tolerances.map(|tolerance| tolerance * (ROUGH_TOLERANCE * share * share / (rows * full)).max(1.0));
        }
        let weighted =
            values.iter().zip(&latent.precisions).map(|(values, precision)| values.map(|value| value * precision));
        let mut weights = latent.solve(&self.graph, &self.prior, weighted.collect(), tolerances, progress)?;
        for ((means, values), precision) in weights.iter_mut().zip(&values).zip(&latent.precisions) {
            *means = std::array::from_fn(|lane| precision * (values[lane] - means[lane]));
        }
        Ok(weights)
    }
}

impl Factor for VecchiaFactor {
    fn system(&self) -> &System {
        &self.system
    }

    fn log_determinant(&self) -> f64 {
        let from_noise = self.latent.iter().flat_map(|latent| latent.factor.diagonal.iter().zip(&latent.precisions));
        self.prior.log_determinant()
            + self.low_rank.as_ref().map_or(0.0, LowRank::log_determinant)
            + stats::log_product(from_noise.map(|(pivot, precision)| pivot * pivot / precision).collect())
    }

    fn solve(&self, columns: &Matrix, progress: Progress) -> Result<Matrix> {
        let mut solution = columns.clone();
        parallel::try_for_each(solution.axis_chunks_iter_mut(Axis(1), WIDTH), |mut tile| {
            let values = self.layout.arrange(|row| {
                std::array::from_fn::<_, WIDTH, _>(|lane| tile.get((row, lane)).copied().unwrap_or(0.0))
            });
            for (&row, weights) in self.layout.order.rows.iter().zip(self.solve_lanes(values, false, progress)?) {
                tile.row_mut(row as usize).iter_mut().zip(weights).for_each(|(out, weight)| *out = weight);
            }
            Ok(())
        })?;
        Ok(solution)
    }

    fn solve_roughly(&self, values: &[f64], progress: Progress) -> Result<Vec<f64>> {
        let weights = self.solve_lanes(self.layout.arrange(|row| [values[row]]), true, progress)?;
        Ok(self.layout.by_row(weights.as_flattened()))
    }

    fn gradient(&self, solved: &Solved, gradient: &mut [f64], progress: Progress) -> Result<()> {
        self.add_gradient(solved, gradient, progress)
    }

    fn inverse_diagonal(&self, progress: Progress) -> Result<Vec<f64>> {
        let mut by_position = vec![0.0; self.graph.len()];
        if let Some(latent) = &self.latent {
            let variances = latent.variances(&self.graph, &self.prior, |_, _, _| (), progress)?;
            by_position = latent.inverse_diagonal(variances).collect();
        } else {
            for position in 0..self.graph.len() {
                let (weights, own) = self.prior.row(position);
                by_position[position] += own * own;
                self.graph
                    .near_parents(position)
                    .iter()
                    .zip(weights)
                    .for_each(|(&parent, weight)| by_position[parent as usize] += weight * weight);
            }
        }
        if let Some(low_rank) = &self.low_rank {
            simd::add_scaled(&mut by_position, -1.0, &low_rank.inverse_diagonal(progress)?);
        }
        Ok(self.layout.by_row(&by_position))
    }

    fn krige(&self, targets: &Supports, solved: &Solved, spread: Spread, progress: Progress) -> Result<Kriged> {
        let kernel = self.system.prior.kernel.seen_by_targets(targets.averaged_axes);
        if self.low_rank.is_some()
            || spread == Spread::Covariance
            || (spread == Spread::Variances && !targets.are_points())
        {
            return self.krige_jointly(&kernel, targets, solved, spread, progress);
        }
        let kriged = self.krige_points(&kernel, targets, solved, spread, progress)?;
        Ok(Kriged { values: targets.average(kriged.values), ..kriged })
    }

    fn krige_cost(&self, targets: usize, points: usize, spread: Spread) -> Cost {
        let (size, pair) = (8 * self.graph.near, self.system.prior.kernel.cost());
        let cells = points.min(self.graph.len()) as f64 * (size * size) as f64 * (size as f64 + pair);
        let alone = Cost { flops: cells + (points * size * size * 8) as f64, bytes: 100 * points.min(1 << 18) as u64 };
        let used = |points: usize| (points * size).min(self.graph.len()) as f64;
        let rank = self.features().map_or(0, Matrix::nrows);
        let held = if spread == Spread::Covariance { targets } else { targets.min(joint::POINTS_WITH_FEATURES) };
        let of_features = Cost {
            flops: (points * rank) as f64 * (3 * rank + size * size / 2) as f64,
            bytes: (8 * rank * (held + 1000)) as u64,
        };
        alone
            + of_features
            + match spread {
                Spread::Covariance => Cost {
                    flops: targets as f64 * used(points) * used(points.div_ceil(targets)) * pair,
                    bytes: (12 * targets * targets + 64 * size * points) as u64,
                },
                Spread::Variances if points > targets => Cost {
                    flops: targets as f64 * used(points / targets).powi(2) * pair,
                    bytes: (32 * size * points.min(1 << 16)) as u64,
                },
                _ => Cost::default(),
            }
    }

    fn extended(&self, system: &System, progress: Progress) -> Result<Option<Box<dyn Factor>>> {
        let Self { layout, graph, prior, nuggets, .. } = self;
        let latent = self.latent.as_ref();
        let base = extension::Base { rows: self.base_rows, order: &layout.order, graph, prior, nuggets, latent };
        (self.low_rank.is_none() && base.can_take(system)).then(|| base.extended(system, progress)).transpose()
    }

    fn shared_parts(&self) -> usize {
        usize::from(self.base_rows < self.graph.len())
    }

    /// An extension follows from its base, and is quicker to compute than to read.
    fn encode(&self, out: &mut dyn Write) -> Result<()> {
        if self.shared_parts() > 0 {
            return Ok(());
        }
        codec::write(out, &self.layout.order.rows)?;
        codec::write(out, &self.layout.order.level_ends)?;
        self.graph.encode(out)?;
        let of_latent = self
            .latent
            .as_ref()
            .map_or([&[][..]; 3], |latent| [&latent.precisions, &latent.factor.entries, &latent.factor.diagonal]);
        [&self.prior.weights[..], &self.nuggets]
            .into_iter()
            .chain(of_latent)
            .try_for_each(|values| codec::write(out, values))?;
        Ok(self.low_rank.iter().try_for_each(|low_rank| codec::write(out, &low_rank.inducing.positions))?)
    }

    fn bytes(&self) -> u64 {
        let (len, entries) = (self.graph.len(), self.graph.starts[self.graph.len()]);
        let latent = self.latent.as_ref().map_or(0, |_| 8 * entries + 24 * len);
        (8 * self.prior.weights.len() + 4 * entries + latent + len * (16 * self.layout.points.width() + 20)) as u64
            + self.layout.tree_bytes()
            + self.low_rank.as_ref().map_or(0, LowRank::bytes)
    }
}
