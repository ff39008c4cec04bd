//! Approximate draws at any number of targets, checked against kriging.

use super::{Draws, Sampler};
use crate::gp::kernel::Kernel;
use crate::gp::math::linalg::Matrix;
use crate::gp::math::random::{self, Stream};
use crate::gp::math::stats;
use crate::gp::solver::{Arrangement, ErrorSampler, Method, Spread};
use crate::gp::{Error, Model, Posterior, Progress, Result, Supports, Warning};

/// Many points cannot afford the higher rungs.
const TIGHTENED_POINTS: usize = 300_000;

pub fn rungs(model: &Model, points: usize, draws: &Draws) -> (usize, std::ops::Range<usize>) {
    let all = points + if draws.conditional { model.problem.len() } else { 0 };
    let first = if let Method::Vecchia { rung } = model.method { rung } else { 0 };
    (all, if all <= TIGHTENED_POINTS { first..ErrorSampler::RUNGS } else { 0..1 })
}

/// The first sampler whose sds agree with kriging's, or else the best, and its relative error.
pub fn tightened(
    model: &Model,
    member: &Posterior,
    kernel: &Kernel,
    supports: &Supports,
    draws: &Draws,
    progress: Progress,
) -> Result<(ByNeighbours, f64)> {
    let points = &supports.points;
    let probes = rand::seq::index::sample(&mut random::stream(0, 0), points.len(), points.len().min(64)).into_vec();
    let mut at_probes = Supports::points(points.select(&probes));
    at_probes.averaged_axes = supports.averaged_axes;
    let priors = at_probes.prior_variances(kernel);
    let expected = if draws.conditional {
        member.factor.krige(&at_probes, &member.solved, Spread::Variances, progress.silent())?.variances
    } else {
        priors.clone()
    };
    let mut best: Option<(ErrorSampler, f64)> = None;
    let arrangements: &[Arrangement] = match () {
        () if !draws.conditional => &[Arrangement::WithoutData],
        () if 4 * model.problem.len() < points.len() => &[Arrangement::DataFirst, Arrangement::Interleaved],
        () => &[Arrangement::Interleaved, Arrangement::DataFirst],
    };
    for (rung, &arrangement) in rungs(model, points.len(), draws)
        .1
        .flat_map(|rung| arrangements.iter().map(move |arrangement| (rung, arrangement)))
    {
        let sampler = match ErrorSampler::new(member.factor.system(), kernel, points, arrangement, rung, progress) {
            Err(Error::NotPositiveDefinite) => continue,
            sampler => sampler?,
        };
        let ratios =
            sampler.variances(&probes).into_iter().zip(&expected).zip(&priors).map(|((found, expected), prior)| {
                let floor = (1e-8 * prior).max(f64::MIN_POSITIVE);
                (found.max(floor) / expected.max(floor)).sqrt() - 1.0
            });
        let error = stats::root_mean_square(ratios);
        if error.is_finite() && best.as_ref().is_none_or(|(_, least)| error < *least) {
            best = Some((sampler, error));
        }
        if error <= 0.025 {
            break;
        }
    }
    let (errors, sd_error) = best.ok_or(Error::NotPositiveDefinite)?;
    Ok((ByNeighbours { errors, supports: supports.clone() }, sd_error))
}

pub struct ByNeighbours {
    errors: ErrorSampler,
    supports: Supports,
}

impl Sampler for ByNeighbours {
    fn width(&self) -> usize {
        ErrorSampler::DRAWS_AT_ONCE
    }

    fn draw(&self, streams: &mut [Stream]) -> Matrix {
        self.supports.average(self.errors.draw(streams))
    }
}

/// A model that is otherwise exact says how far its draws are not.
pub fn warning(method: Method, sd_error: f64) -> Option<Warning> {
    let detail = format!(
        "so many targets are drawn from their near neighbours; on a sample of them, the sd of the draws is off by {:.1}%",
        100.0 * sd_error
    );
    match method {
        _ if sd_error > 0.1 => Some(Warning::new("approximation_error", detail)),
        Method::Vecchia { .. } => None,
        _ => Some(Warning::new("approximate_draws", detail)),
    }
}
