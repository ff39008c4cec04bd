//! The choice of a sampler. It never depends on the count, so that draw k does not.

use super::circulant::{CELLS_PER_TARGET, Circulant};
use super::exact::Exact;
use super::{Draws, Sampler, white_noise};
use crate::gp::kernel::Kernel;
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::precision::Rounding;
use crate::gp::math::random::{self, Stream};
use crate::gp::math::stats;
use crate::gp::math::triangle::Triangle;
use crate::gp::posterior::Moments;
use crate::gp::solver::state_space::{self, Colouring, StateSpace};
use crate::gp::solver::{Arrangement, Cost, ErrorSampler, Method, Spread};
use crate::gp::{Error, Model, Posterior, Progress, Result, Supports, Targets, Warning};

/// A factor of the joint covariance is used up to this many targets.
const EXACT_TARGETS: usize = 12_000;
/// Or this many, where a quicker way loses nothing.
const FEW_TARGETS: usize = 400;
/// From this many on, single precision saves enough to be worth trying.
const SINGLE_TARGETS: usize = 1500;
/// The most covariances between data and targets that an exact solver is asked to hold.
const EXACT_PAIRS: usize = 300_000_000;
/// Many points cannot afford the higher rungs.
const TIGHTENED_POINTS: usize = 300_000;

pub struct Plan {
    pub sampler: Box<dyn Sampler>,
    /// The means, and the error of the trend.
    pub moments: Moments,
    pub warning: Option<Warning>,
}

/// Gives the cost of the exact way, if that is the one to take.
fn exact_cost(model: &Model, targets: usize, points: usize, draws: &Draws) -> Option<Cost> {
    let (factor, size) = (&model.posterior.factor, targets as f64);
    let covariance = match model.method {
        _ if targets > EXACT_TARGETS => return None,
        _ if !draws.conditional => {
            Cost { flops: (points as f64).powi(2) * factor.system().kernel.cost(), bytes: Triangle::bytes_for(targets) }
        }
        Method::Vecchia { .. } if targets > FEW_TARGETS => return None,
        Method::Sparse | Method::Grid if targets * model.problem.len() > EXACT_PAIRS => return None,
        _ => factor.krige_cost(targets, points, Spread::Covariance),
    };
    let cost = covariance + Cost { flops: size * size * (size / 3.0 + draws.count as f64), bytes: 0 };
    (cost.bytes <= draws.memory_limit / 5 * 4 || targets <= FEW_TARGETS).then_some(cost)
}

/// Gives the cost of drawing along a series, if that is the way to take. It is exact, for a model of any solver.
fn series_cost(model: &Model, targets: usize, points: usize) -> Option<Cost> {
    let chain = state_space::cost(&model.problem.system, model.problem.len() + 2 * points).ok()?;
    (targets > FEW_TARGETS).then(|| chain + model.posterior.factor.krige_cost(targets, points, Spread::None))
}

fn torus_bytes(points: usize, draws: &Draws) -> u64 {
    let per_cell = 8 + 32 * rayon::current_num_threads().min(draws.count);
    if draws.conditional { 0 } else { (CELLS_PER_TARGET * points * per_cell) as u64 }
}

fn rungs(model: &Model, points: usize, draws: &Draws) -> (usize, std::ops::Range<usize>) {
    let all = points + if draws.conditional { model.problem.len() } else { 0 };
    let first = if let Method::Vecchia { rung } = model.method { rung } else { 0 };
    (all, if all <= TIGHTENED_POINTS { first..ErrorSampler::RUNGS } else { 0..1 })
}

pub fn cost(model: &Model, targets: usize, points: usize, draws: &Draws) -> Cost {
    if let Some(cost) = series_cost(model, targets, points) {
        return cost + Cost { flops: 0.0, bytes: torus_bytes(points, draws) };
    }
    exact_cost(model, targets, points, draws).unwrap_or_else(|| {
        let (all, rungs) = rungs(model, points, draws);
        let by_neighbours = ErrorSampler::cost(all, draws.count, rungs.end - 1);
        Cost { bytes: by_neighbours.bytes.max(torus_bytes(points, draws)), ..by_neighbours }
            + model.posterior.factor.krige_cost(targets, points, Spread::None)
    })
}

impl Plan {
    pub fn new(
        model: &Model,
        member: &Posterior,
        targets: &Targets,
        draws: &Draws,
        progress: Progress,
    ) -> Result<Self> {
        let (supports, count) = (&targets.supports, targets.len());
        let kernel = member.factor.system().kernel.averaged_over(supports.averaged_axes);
        let moments = |spread: Spread, progress: Progress| {
            if draws.conditional {
                return member.moments(targets, spread, progress);
            }
            let covariance = (spread == Spread::Covariance)
                .then(|| supports.prior_covariance(&kernel, Rounding::NONE, progress))
                .transpose()?;
            Ok(Moments {
                means: member.trend_at(targets),
                variances: Vec::new(),
                covariance,
                trend_error: linalg::zeros(count, 0),
            })
        };
        let around_the_means =
            |sampler: Box<dyn Sampler>| Ok(Self { sampler, moments: moments(Spread::None, progress)?, warning: None });
        if !draws.conditional
            && supports.are_points()
            && count > FEW_TARGETS
            && let Some(circulant) = Circulant::new(&kernel, &supports.points)
        {
            return around_the_means(Box::new(circulant));
        }
        if series_cost(model, count, supports.points.len()).is_some() {
            let system = member.factor.system();
            let system = if draws.conditional { system } else { &system.select(&[]) };
            let series = StateSpace::new(system);
            let colouring = system.with_enough_jitter(|system| series.colouring(system, supports))?;
            return around_the_means(Box::new(AlongSeries { colouring, supports: supports.clone() }));
        }
        if exact_cost(model, count, supports.points.len(), draws).is_some() {
            let (priors, forming, factoring) =
                (supports.prior_variances(&kernel), progress.part(0.0, 0.75), progress.part(0.75, 1.0));
            let rounded = |rounding: Rounding| match draws.conditional {
                true => member.factor.rounded_covariance(supports, rounding, forming),
                false => supports.prior_covariance(&kernel, rounding, forming).map(Some),
            };
            if count >= SINGLE_TARGETS
                && let Some(exact) = Exact::single(rounded, &kernel, supports, &priors, factoring)?
            {
                return around_the_means(Box::new(exact));
            }
            let (exact, moments) = Exact::double(|| moments(Spread::Covariance, forming), &priors, factoring)?;
            return Ok(Self { sampler: Box::new(exact), moments, warning: None });
        }
        let moments = moments(Spread::None, progress.part(0.0, 0.3))?;
        let (errors, sd_error) = tightened(model, member, &kernel, supports, draws, progress.part(0.3, 1.0))?;
        let detail = format!(
            "so many targets are drawn from their near neighbours; on a sample of them, the sd of the draws is off by {:.1}%",
            100.0 * sd_error
        );
        let warning = match model.method {
            _ if sd_error > 0.1 => Some(Warning::new("approximation_error", detail)),
            Method::Vecchia { .. } => None,
            _ => Some(Warning::new("approximate_draws", detail)),
        };
        Ok(Self { sampler: Box::new(ByNeighbours { errors, supports: supports.clone() }), moments, warning })
    }
}

/// The first sampler whose sds agree with kriging's, or else the best, and its relative error.
fn tightened(
    model: &Model,
    member: &Posterior,
    kernel: &Kernel,
    supports: &Supports,
    draws: &Draws,
    progress: Progress,
) -> Result<(ErrorSampler, f64)> {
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
    best.ok_or(Error::NotPositiveDefinite)
}

struct ByNeighbours {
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

struct AlongSeries {
    colouring: Colouring,
    supports: Supports,
}

impl Sampler for AlongSeries {
    fn width(&self) -> usize {
        1
    }

    fn draw(&self, streams: &mut [Stream]) -> Matrix {
        let mut values = white_noise(streams, self.supports.points.len(), 1);
        (self.colouring)(linalg::column_mut(&mut values, 0));
        self.supports.average(values)
    }
}
