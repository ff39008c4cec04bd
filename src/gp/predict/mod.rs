//! Predictions in the target's units, averaged over the model's members.

mod nonlinear_means;

use rayon::prelude::*;

use super::marginal::{self, Gaussian};
use super::math::linalg::{self, Matrix};
use super::math::{stats, tiles};
use super::posterior::Moments;
use super::solver::{Cost, Spread};
use super::{Model, Progress, Result, Targets};

/// Targets are taken this many at a time, so that working memory does not grow with their number.
const CHUNK: usize = 131_072;

#[derive(Default)]
pub struct Wanted<'a> {
    pub spread: bool,
    pub covariance: bool,
    pub quantiles: &'a [f64],
    pub thresholds: &'a [f64],
    pub include_noise: bool,
}

impl Wanted<'_> {
    fn needs(&self, model: &Model) -> Spread {
        let mean_suffices = !self.spread
            && model.problem.transform.is_identity()
            && self.quantiles.is_empty()
            && self.thresholds.is_empty();
        match (self.covariance, mean_suffices) {
            (true, _) => Spread::Covariance,
            (false, true) => Spread::None,
            (false, false) => Spread::Variances,
        }
    }
}

#[derive(Default)]
pub struct Prediction {
    pub means: Vec<f64>,
    /// Meaningful only if a spread was wanted.
    pub variances: Vec<f64>,
    pub covariance: Option<Matrix>,
    pub quantiles: Vec<Vec<f64>>,
    pub exceedance: Vec<Vec<f64>>,
}

impl Prediction {
    fn append(&mut self, other: Self) {
        if self.means.is_empty() {
            *self = other;
            return;
        }
        self.means.extend(other.means);
        self.variances.extend(other.variances);
        let lists = self.quantiles.iter_mut().chain(&mut self.exceedance);
        lists.zip(other.quantiles.into_iter().chain(other.exceedance)).for_each(|(list, more)| list.extend(more));
    }
}

pub fn cost(model: &Model, targets: &Targets, wanted: &Wanted) -> Cost {
    let (count, points, factor) = (targets.len(), targets.supports.points.len(), &model.posterior.factor);
    let kriging = if !model.carries_back_by_point(targets) {
        factor.krige_cost(count, points, wanted.needs(model))
    } else if wanted.covariance {
        factor.krige_cost(points, points, Spread::Covariance)
    } else {
        nonlinear_means::cost(model, targets)
    };
    let at_once = if wanted.covariance { count } else { count.min(CHUNK) };
    let per_target = 16 * model.members().len() + 24 * model.problem.columns.ncols() * points.div_ceil(count);
    let back_transform = if model.problem.transform.is_identity() { 1e3 } else { 5e4 };
    let marginals = Cost {
        flops: back_transform * (count * (1 + wanted.quantiles.len())) as f64,
        bytes: (at_once * per_target) as u64,
    };
    (kriging + marginals).repeated(model.members().len())
}

pub fn predict(model: &Model, targets: &Targets, wanted: &Wanted, progress: Progress) -> Result<Prediction> {
    let predict_chunk = if model.carries_back_by_point(targets) { nonlinear_means::predict } else { predict_gaussian };
    let width = CHUNK / model.members().len().isqrt();
    if wanted.covariance || targets.len() <= width {
        return predict_chunk(model, targets, wanted, progress);
    }
    let chunks = tiles(targets.len(), width);
    let mut prediction = Prediction::default();
    for (index, chunk) in chunks.iter().enumerate() {
        prediction.append(predict_chunk(
            model,
            &targets.slice(chunk.clone()),
            wanted,
            progress.step(index, chunks.len()),
        )?);
    }
    Ok(prediction)
}

/// For targets that each member sees as Gaussian in the transformed units.
fn predict_gaussian(model: &Model, targets: &Targets, wanted: &Wanted, progress: Progress) -> Result<Prediction> {
    let (members, transform, count) = (model.members(), &model.problem.transform, targets.len());
    let spread = wanted.needs(model);
    // The members of each target lie side by side.
    let mut parts = vec![Gaussian { mean: 0.0, variance: 0.0 }; count * members.len()];
    let mut covariance = wanted.covariance.then(|| MixedCovariance::new(count));
    for (index, member) in members.iter().enumerate() {
        let mut moments = member.moments(targets, spread, progress.step(index, members.len()))?;
        let noise = if wanted.include_noise { member.noise() } else { 0.0 };
        moments.variances.resize(count, 0.0);
        moments.variances.iter_mut().for_each(|variance| *variance += noise);
        let Moments { means, variances, .. } = &moments;
        for (target, part) in parts.iter_mut().skip(index).step_by(members.len()).enumerate() {
            *part = Gaussian { mean: means[target], variance: variances[target] };
        }
        if let Some(covariance) = &mut covariance {
            let expansions: Vec<_> =
                means.iter().zip(variances).map(|(&mean, &variance)| transform.expand(mean, variance)).collect();
            let joint = moments.joint_covariance(progress)?;
            covariance.add(expansions.iter().map(|expansion| expansion.mean).collect(), |i, j| {
                if i == j {
                    expansions[i].variance
                } else {
                    transform.covariance(&expansions[i], &expansions[j], joint.get(i, j))
                }
            });
        }
    }
    let by_target = || parts.par_chunks(members.len()).with_min_len(2048 / members.len());
    let (means, variances) = by_target()
        .map(|parts| marginal::mix(parts.iter().map(|part| transform.moments(part.mean, part.variance))))
        .unzip();
    let quantiles = wanted.quantiles.iter().map(|&probability| {
        let z = stats::normal_quantile(probability);
        progress.check()?;
        Ok(by_target().map(|parts| transform.inverse(marginal::quantile(parts, probability, z))).collect())
    });
    let exceedance = wanted.thresholds.iter().map(|&threshold| {
        let score = transform.forward(threshold);
        by_target().map(|parts| marginal::above(parts, score)).collect()
    });
    let (quantiles, exceedance) = (quantiles.collect::<Result<_>>()?, exceedance.collect());
    Ok(Prediction { means, variances, covariance: covariance.map(MixedCovariance::finish), quantiles, exceedance })
}

/// The law of total covariance, over the members.
struct MixedCovariance {
    within: Matrix,
    means: Vec<Vec<f64>>,
}

impl MixedCovariance {
    fn new(size: usize) -> Self {
        Self { within: linalg::zeros(size, size), means: Vec::new() }
    }

    fn add(&mut self, means: Vec<f64>, covariance: impl Fn(usize, usize) -> f64 + Sync) {
        self.means.push(means);
        ndarray::Zip::indexed(&mut self.within).par_for_each(|(i, j), sum| *sum += covariance(i.max(j), i.min(j)));
    }

    fn finish(mut self) -> Matrix {
        let mut between = linalg::from_columns(self.within.nrows(), &self.means);
        for mut row in between.rows_mut() {
            row -= row.sum() / self.means.len() as f64;
        }
        linalg::multiply_add(self.within.view_mut(), 1.0, between.view(), between.t());
        self.within / self.means.len() as f64
    }
}
