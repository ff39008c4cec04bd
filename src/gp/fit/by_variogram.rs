//! Weighted least squares on the empirical variogram, with weights of pairs over squared lag.

use super::{Estimate, Space, starts};
use crate::gp::data::pick;
use crate::gp::kernel::{Evaluator, Kernel};
use crate::gp::math::optimise::{Evaluation, Search};
use crate::gp::math::{simd, stats};
use crate::gp::variogram::{self, Binning, Cone, Empirical};
use crate::gp::{Points, Problem, Progress, Result, Subject};

/// So many repeated readings weigh as much as all other bins together.
const TELLING_REPEATS: f64 = 2.0;

/// Bins, each with the lag vector at which a kernel is compared with it.
#[derive(Default)]
struct Bins {
    lags: Vec<Vec<f64>>,
    semivariances: Vec<f64>,
    weights: Vec<f64>,
}

impl Bins {
    /// `stride` is the lag vector of a lag of 1.
    fn add(&mut self, variogram: &Empirical, stride: &[f64]) {
        for bin in (0..variogram.lags.len()).filter(|&bin| variogram.lags[bin] > 0.0) {
            self.lags.push(stride.iter().map(|part| part * variogram.lags[bin]).collect());
            self.semivariances.push(variogram.semivariances[bin]);
            self.weights.push(variogram.pairs[bin] as f64 / variogram.lags[bin].powi(2));
        }
    }

    /// Lags in other units, which then weigh as much in all.
    fn join(&mut self, other: Self) {
        let share = Some(self.weights.iter().sum::<f64>() / other.weights.iter().sum::<f64>())
            .filter(|share| share.is_normal());
        self.weights.extend(other.weights.iter().map(|weight| weight * share.unwrap_or(1.0)));
        self.lags.extend(other.lags);
        self.semivariances.extend(other.semivariances);
    }

    /// Repeated readings at one site show the noise itself, which other bins can only extrapolate to.
    fn add_repeats(&mut self, problem: &Problem) {
        let (mut squares, mut repeats) = (0.0, 0.0);
        for rows in problem.system.prior.points.sites().rows().iter().filter(|rows| rows.len() > 1) {
            squares += stats::variance(&pick(&problem.residuals, rows)) * (rows.len() - 1) as f64;
            repeats += (rows.len() - 1) as f64;
        }
        if repeats > 0.0 {
            let total = Some(self.weights.iter().sum::<f64>()).filter(|&total| total > 0.0).unwrap_or(1.0);
            self.weights.push(total * (repeats / TELLING_REPEATS).powi(2));
            self.lags.push(vec![0.0; problem.system.prior.points.dims()]);
            self.semivariances.push(squares / repeats);
        }
    }
}

/// `binnings` are in space, and perhaps in time. `known` is the variogram of the problem's residuals under the first,
/// if it is at hand.
pub fn fit(
    problem: &Problem,
    space: &Space,
    (binning, in_time): &(Binning, Option<Binning>),
    known: Option<&Empirical>,
    progress: Progress,
) -> Result<Estimate> {
    let system = &problem.system;
    if !system.prior.kernel.is_stationary() {
        let detail = "only a stationary kernel has a variogram; put a linear trend in `mean`, and for a linear \
            variogram take an `exponential` whose `length_scale` is far beyond the data";
        return Err(Subject::Kernel.error(detail));
    }
    if space.is_empty() {
        return Ok(Estimate { converged: true, ..Estimate::default() });
    }
    let mut bins = gather(problem, binning, known, progress.part(0.0, 0.9))?;
    if let Some(in_time) = in_time {
        let (points, mut own) = (&system.prior.points, Bins::default());
        let stride = Cone::along_axis(binning.held_axes[0], points.dims()).unit;
        own.add(&Empirical::new(points, &problem.residuals, in_time, progress.silent())?, &stride);
        bins.join(own);
    }
    bins.add_repeats(problem);
    if bins.lags.len() < space.len() {
        return Err(Subject::Kernel.error(format!(
            "only {} bins of the variogram hold pairs, too few to fit {} parameters",
            bins.lags.len(),
            space.len()
        )));
    }
    let dims = system.prior.points.dims();
    let lags = Points::from_fn(bins.lags.len(), dims, |bin, axis| bins.lags[bin][axis]);
    let origin = Points::origin(dims);
    let known_error = system.noise.known.as_deref().map_or(0.0, stats::mean);
    // Scaled so that a misfit of 1% of the variance costs about 1, as a log-likelihood would.
    let scale = 1e4 / (bins.weights.iter().sum::<f64>() * problem.variance().powi(2));
    let misfit = |position: &[f64]| -> Result<Evaluation> {
        let trial = system.at(&space.values(position));
        let model = variogram::at_lags(&trial.prior.kernel, &lags);
        let errors: Vec<f64> = model
            .iter()
            .zip(&bins.semivariances)
            .map(|(model, seen)| model + trial.noise.common.value + known_error - seen)
            .collect();
        let adjoints: Vec<f64> =
            errors.iter().zip(&bins.weights).map(|(error, weight)| -2.0 * scale * weight * error).collect();
        let total_adjoint: f64 = adjoints.iter().sum();
        let mut gradient = vec![0.0; position.len()];
        let mut evaluator = Evaluator::new(&trial.prior.kernel, dims);
        evaluator.fan_gradient(&origin, 0, &lags, 0, &adjoints, &mut gradient);
        evaluator.fan_gradient(&origin, 0, &origin, 0, &[-total_adjoint], &mut gradient);
        trial.noise.common.set(&mut gradient, -total_adjoint);
        gradient.iter_mut().enumerate().for_each(|(slot, slope)| *slope *= space.value(slot, position[slot]).1);
        let value = -0.5 * simd::dot(&errors, &adjoints);
        Ok((value.is_finite() && gradient.iter().all(|slope| slope.is_finite())).then_some((value, gradient)))
    };
    let search = Search { function: &misfit, bounds: &space.bounds(), tolerance: 1e-9 };
    let mut minima = Vec::new();
    for start in starts::groups(problem, space).concat() {
        minima.extend(search.run(&space.position(&start), &mut None, progress.silent())?);
    }
    let best = minima.into_iter().min_by(|a, b| a.value.total_cmp(&b.value));
    let best = best.ok_or_else(|| Subject::Kernel.error("the kernel is not finite at the variogram's lags"))?;
    let mut values = space.values(&best.position);
    space.tidy_bearings(&system.prior.kernel, &mut values);
    Ok(Estimate { values, misfit: best.value, converged: best.converged, ..Estimate::default() })
}

/// One variogram serves an isotropic kernel or a chosen direction. Any other needs several directions.
fn gather(problem: &Problem, binning: &Binning, known: Option<&Empirical>, progress: Progress) -> Result<Bins> {
    let (points, kernel) = (&*problem.system.prior.points, &problem.system.prior.kernel);
    let dims = points.dims();
    let free = binning.free_axes(dims);
    let axis_cone = |axis: usize| Cone::along_axis(axis, dims);
    let mut bins = Bins::default();
    if binning.cone.is_some() || kernel.is_isotropic(&free) {
        let stride = binning.cone.clone().unwrap_or_else(|| axis_cone(free[0])).unit;
        match known {
            Some(variogram) => bins.add(variogram, &stride),
            None => bins.add(&Empirical::new(points, &problem.residuals, binning, progress)?, &stride),
        }
        return Ok(bins);
    }
    // Axes beyond the map may have any unit, so they are stretched to its size.
    let map = points.extent([free[0], free[1.min(free.len() - 1)]]);
    let units: Vec<f64> = (0..dims)
        .map(|axis| if free.iter().take(2).any(|&own| own == axis) { 1.0 } else { points.extent([axis]) / map })
        .collect();
    let stretched = Points::from_fn(points.len(), dims, |row, axis| points.axis(axis)[row] / units[axis]);
    let diagonals = [45.0, 135.0]
        .into_iter()
        .filter(|_| free.starts_with(&[0, 1]))
        .map(|bearing| Cone::along_bearing(bearing, 0.0, 22.5, dims));
    // Only cones that slant tell a dip from its mirror image.
    let is_tilted = |leaf: &&Kernel| matches!(leaf, Kernel::Radial { metric, .. } if metric.tilt_deg.is_some());
    let slanted = [0.0, 90.0, 180.0, 270.0]
        .into_iter()
        .filter(|_| free.starts_with(&[0, 1, 2]) && kernel.leaves().iter().any(is_tilted))
        .map(|bearing| Cone::along_bearing(bearing, 45.0, 22.5, dims));
    let cones: Vec<Cone> = free.iter().copied().map(axis_cone).chain(diagonals).chain(slanted).collect();
    for (index, cone) in cones.iter().enumerate() {
        let binning = Binning { cone: Some(cone.clone()), ..binning.clone() };
        let variogram = Empirical::new(&stretched, &problem.residuals, &binning, progress.step(index, cones.len()))?;
        bins.add(&variogram, &cone.unit.iter().zip(&units).map(|(part, unit)| part * unit).collect::<Vec<_>>());
    }
    Ok(bins)
}
