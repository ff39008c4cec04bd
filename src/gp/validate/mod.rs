//! Scoring a model on rows that it has not seen, beside simple baselines on the same splits.

mod baselines;
mod scores;
mod split;

pub use baselines::Baselines;
pub use scores::Scored;
pub use split::{Fold, Split};

use super::data::pick;
use super::math::stats;
use super::math::triangle::Triangle;
use super::observation::{Gaussian, Marginal, Measurement};
use super::predict::for_each_target;
use super::solver::{Cost, Spread, Workload};
use super::{Model, Observations, Posterior, Progress, Result, Subject, inference};

/// A sound model names an outlier on about one dataset in this many.
const FALSE_ALARMS: f64 = 0.05;
/// Nor is a row ever an outlier within about three sds.
const OUTLYING_TAIL: f64 = 1e-3;
/// In percent.
pub const LEVELS: [f64; 11] = [10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 80.0, 90.0, 95.0, 99.0];

pub struct Validation {
    /// NaN where the other rows leave the trend open, as they do for the only row of a category.
    pub means: Vec<f64>,
    pub sds: Vec<f64>,
    pub rmse: f64,
    pub mae: f64,
    pub crps: f64,
    /// For each of `LEVELS`, the share of rows within that central interval of their forecast.
    pub coverages: [f64; LEVELS.len()],
    pub coverage_95: f64,
    pub log_density: f64,
    /// For each trial, if rows are binomial.
    pub brier: Option<f64>,
    pub outliers: Vec<usize>,
}

/// A held-out row's latent value with its known error, and its common noise.
type Forecast = Option<(Gaussian, f64)>;

/// What a fold leaves of a grid has gaps, so another solver serves it: the dense one, or one that takes less.
fn stand_in_cost(rows: usize, memory_limit: u64) -> Cost {
    Cost { flops: (rows as f64).powi(3) / 3.0, bytes: Triangle::bytes_for(rows).min(memory_limit / 2) }
}

pub fn holdout_cost(model: &Model, scored: usize) -> Cost {
    let flops = if model.problem.is_gaussian() { 1e5 } else { 2e6 } * scored as f64;
    Cost { flops, bytes: 200 * (model.problem.len() + scored) as u64 }
        + model.posterior.krige_cost(scored, scored, Spread::Variances)
}

pub fn cost(model: &Model, split: &Split, memory_limit: u64) -> Cost {
    let (factor, rows) = (&model.posterior.factor, model.problem.len());
    let scoring = holdout_cost(model, if let Split::Holdout(held) = split { held.len() } else { rows });
    match split {
        Split::Folds(folds) if !model.method.abilities().serves_subsets => {
            let fold = scoring + stand_in_cost(rows, memory_limit);
            Cost { bytes: fold.bytes.min(memory_limit), ..fold }.repeated(folds.len())
        }
        // Each fold factors again, which takes no longer than kriging every row.
        Split::Folds(folds) => (scoring + Cost { flops: 0.0, bytes: 2 * factor.bytes() }).repeated(folds.len()),
        Split::LeaveOneOut if !model.method.abilities().is_dense => {
            scoring + Cost { flops: 0.0, bytes: factor.bytes() }
        }
        _ => scoring,
    }
}

/// With the parameters held fixed: an entry for each row of the variate, or of a holdout.
pub fn score(
    model: &Model,
    variate: usize,
    split: &Split,
    memory_limit: u64,
    progress: Progress,
) -> Result<Vec<Option<Scored>>> {
    let rows = model.problem.observations.rows_of(variate);
    let own = &model.problem.observations.select(&rows);
    let (observed, forecasts) = match split {
        Split::LeaveOneOut => (own, leave_one_out(model, variate, &rows, progress)?),
        Split::Holdout(held) => (held, forecast(model, &model.posterior, variate, held, progress)?),
        Split::Folds(folds) => (own, by_folds(model, variate, &rows, folds, memory_limit, progress)?),
    };
    let response = &model.problem.response(variate);
    for_each_target(observed.len(), progress, |row| {
        let ((latent, noise), measurement) =
            (forecasts[row]?, Some(Measurement { error: 0.0, size: observed.size(row) }));
        Some(Scored::new(
            Marginal { response, latent, noise, measurement },
            observed.values[row],
            observed.censoring(row),
            row,
        ))
    })
}

impl Validation {
    pub fn new(model: &Model, all: &[Option<Scored>]) -> Result<Self> {
        let scored = || all.iter().enumerate().filter_map(|(row, scored)| Some((row, scored.as_ref()?)));
        let (count, total) = (scored().count() as f64, |score: fn(&Scored) -> f64| {
            scored().map(|(_, scored)| score(scored)).sum::<f64>()
        });
        if count == 0.0 {
            return Err(
                Subject::Validation.error("the rows that stay cannot determine the trend at any that is left out")
            );
        }
        let is_binomial = model.problem.likelihood.counts().is_some_and(|(family, _)| family.is_bounded);
        let outlying = (0.5 * FALSE_ALARMS / count).min(OUTLYING_TAIL);
        let coverage =
            |level: f64| scored().filter(|(_, scored)| scored.tail >= (100.0 - level) / 200.0).count() as f64 / count;
        Ok(Self {
            means: all.iter().map(|scored| scored.map_or(f64::NAN, |scored| scored.mean)).collect(),
            sds: all.iter().map(|scored| scored.map_or(f64::NAN, |scored| scored.sd)).collect(),
            rmse: stats::root_mean_square(scored().map(|(_, scored)| scored.error)),
            mae: total(|scored| scored.error.abs()) / count,
            crps: total(|scored| scored.crps) / count,
            coverages: LEVELS.map(coverage),
            coverage_95: coverage(95.0),
            log_density: total(|scored| scored.log_density),
            brier: is_binomial.then(|| total(|scored| scored.squared_misses) / total(|scored| scored.trials)),
            outliers: scored().filter(|(_, scored)| scored.normal_tail < outlying).map(|(row, _)| row).collect(),
        })
    }
}

fn leave_one_out(model: &Model, variate: usize, rows: &[usize], progress: Progress) -> Result<Vec<Forecast>> {
    let (problem, cavities) = (&model.problem, model.posterior.cavities(true, progress)?);
    let trend = problem.least_squares(&(0..problem.len()).collect::<Vec<_>>(), &[]);
    let (has_noise, whole_noise) = (problem.likelihood.counts().is_none(), problem.response(variate).noise);
    let forecasts = rows.iter().map(|&row| {
        let datum = problem.datum(row);
        // Noise that is correlated within a record is part of the cavity.
        let noise = if model.variates() > 1 { whole_noise } else { datum.noise };
        let latent = cavities[row].plus(if has_noise { datum.known + datum.noise - noise } else { 0.0 });
        let least = if problem.likelihood.is_gaussian() { -noise } else { 0.0 };
        (!trend.depends_on(row)).then_some((Gaussian { variance: latent.variance.max(least), ..latent }, noise))
    });
    Ok(forecasts.collect())
}

fn forecast(
    model: &Model,
    posterior: &Posterior,
    variate: usize,
    held: &Observations,
    progress: Progress,
) -> Result<Vec<Forecast>> {
    let targets = held.as_targets();
    let (moments, share) =
        (posterior.moments(&targets, Spread::Variances, progress)?, model.noise_shares(&targets.supports, progress)?);
    let (errors, noise) = (held.transformed_errors(&model.problem.transforms), model.problem.response(variate).noise);
    let latent = |row: usize| Gaussian {
        mean: moments.means[row],
        variance: moments.variances[row] + errors.as_ref().map_or(0.0, |errors| errors[row]),
    };
    Ok((0..held.len()).map(|row| Some((latent(row), noise * share(row)))).collect())
}

/// `folds` count among `rows`, which are those of the variate.
fn by_folds(
    model: &Model,
    variate: usize,
    rows: &[usize],
    folds: &[Fold],
    memory_limit: u64,
    progress: Progress,
) -> Result<Vec<Forecast>> {
    let problem = &model.problem;
    let mut results = vec![None; rows.len()];
    for (index, fold) in folds.iter().enumerate() {
        let (progress, out) = (progress.step(index, folds.len()), pick(rows, &fold.held));
        let kept = fold.kept(&problem.observations.points, rows);
        let (training, held) = (problem.select(&kept), problem.observations.select(&out));
        let method = if model.method.abilities().serves_subsets {
            model.method
        } else {
            Workload::new(None, 0, stand_in_cost(problem.len(), memory_limit).bytes)
                .settle(&training.system, &training.residuals, progress)?
                .method
        };
        let start = model.posterior.pseudo.as_ref().map(|pseudo| pseudo.select(&kept));
        let posterior = inference::infer_by(&training, method, start.as_ref(), progress.part(0.0, 0.4))?
            .refined(method, progress.part(0.4, 0.7))?;
        let forecasts = forecast(model, &posterior, variate, &held, progress.part(0.7, 1.0))?;

        let trend = (training.trend.len() < problem.trend.len()).then(|| problem.least_squares(&kept, &out));
        for (place, (&row, forecast)) in fold.held.iter().zip(forecasts).enumerate() {
            results[row] = forecast.filter(|_| trend.as_ref().is_none_or(|trend| trend.determines(place)));
        }
    }
    Ok(results)
}
