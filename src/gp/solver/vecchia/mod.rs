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
mod cost;
mod extension;
mod factor;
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
mod sampler;
mod stored;
mod whitener;

use std::sync::{Arc, Mutex};

pub use cost::cost;
use graph::Graph;
use inducing::Inducing;
use inverse_cholesky::{Field, InverseCholesky};
use latent::Latent;
use layout::Layout;
use low_rank::LowRank;
pub use order::SPATIAL_DIMS;
pub use sampler::{Arrangement, ErrorSampler};
pub use stored::decode;
use whitener::Whitener;

use super::{Conditioner, Factor, Noise, Solver, System};
use crate::gp::math::linalg::Matrix;
use crate::gp::math::stats;
use crate::gp::{Error, Progress, Result};

/// The numbers of neighbours that are tried in turn. Each costs several times the last.
pub const NEIGHBOURS: [usize; 4] = [20, 32, 50, 80];
/// A share of the noise counts as part of the latent field. Less is more accurate, but smooth kernels need more to
/// factor.
const LATENT_SHARES: [f64; 5] = [5e-4, 3e-3, 1e-2, 5e-2, 0.25];
/// The latent form is used when noise makes up more than this of what neighbours leave unexplained.
const NOISY: f64 = 0.25;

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
    idle_whiteners: Mutex<Vec<Whitener>>,
    /// The rows that were ordered together. Any others were appended.
    base_rows: usize,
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
            idle_whiteners: Mutex::default(),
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
