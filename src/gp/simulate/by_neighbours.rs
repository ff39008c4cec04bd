//! Approximate draws at any number of targets, checked against kriging.

use super::{Draws, Sampler};
use crate::gp::kernel::Kernel;
use crate::gp::math::linalg::Matrix;
use crate::gp::math::random::{self, Stream};
use crate::gp::math::stats;
use crate::gp::solver::{Arrangement, ErrorSampler, GOOD_SD_ERROR, Method, NEIGHBOURS, Spread, WORST_ERROR};
use crate::gp::{Error, Model, Posterior, Progress, Result, Supports, Warning};

/// Many points cannot afford more neighbours.
const TIGHTENED_POINTS: usize = 300_000;

/// How many points the field has, and the numbers of neighbours to try.
pub fn field_size(model: &Model, points: usize, draws: &Draws) -> (usize, &'static [usize]) {
    let all = points + if draws.conditional { model.problem.len() } else { 0 };
    let first = NEIGHBOURS.partition_point(|&count| Some(count) < model.method.abilities().neighbours);
    (all, if all <= TIGHTENED_POINTS { &NEIGHBOURS[first..] } else { &NEIGHBOURS[..1] })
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
    for (neighbours, &arrangement) in field_size(model, points.len(), draws)
        .1
        .iter()
        .flat_map(|&neighbours| arrangements.iter().map(move |arrangement| (neighbours, arrangement)))
    {
        let sampler = match ErrorSampler::new(member.factor.system(), kernel, points, arrangement, neighbours, progress)
        {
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
        if error <= GOOD_SD_ERROR {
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
        "so many targets are drawn from their near neighbours; \
         on a sample of them, the sd of the draws is off by {:.1}%",
        100.0 * sd_error
    );
    if sd_error > WORST_ERROR {
        return Some(Warning::new("approximation_error", detail));
    }
    method.abilities().neighbours.is_none().then(|| Warning::new("approximate_draws", detail))
}
