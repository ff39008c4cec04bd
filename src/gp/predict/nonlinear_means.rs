//! Means over blocks and regions of a transformed target.
//!
//! The mean of back-transformed values is not the back-transform of their mean, so each point is
//! carried back on its own. Moments are exact. The distribution has no closed form, so quantiles
//! and exceedance come from draws with a fixed seed.

use rayon::prelude::*;

use super::{MixedCovariance, Prediction, Wanted};
use crate::gp::marginal;
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::{random, stats};
use crate::gp::simulate::{nugget_variances, regularised_root};
use crate::gp::solver::{Cost, Spread};
use crate::gp::{Model, Progress, Result, Targets};

const DRAWS: usize = 8192;
/// Small supports are kriged together, up to about this many points.
const BATCH_POINTS: usize = 128;

pub fn cost(model: &Model, targets: &Targets) -> Cost {
    let sizes = || targets.supports.runs(BATCH_POINTS).into_iter().map(|batch| targets.supports.members(batch).len());
    let batch = |size: usize| {
        let drawing =
            Cost { flops: (DRAWS * size * (size + 500)) as f64, bytes: (8 * size * (DRAWS + 2 * size)) as u64 };
        model.posterior.factor.krige_cost(size, size, Spread::Covariance) + drawing
    };
    let largest = batch(sizes().max().unwrap_or(0));
    Cost {
        flops: sizes().map(|size| batch(size).flops).sum(),
        bytes: largest.bytes * rayon::current_num_threads() as u64,
    }
}

pub fn predict(model: &Model, targets: &Targets, wanted: &Wanted, progress: Progress) -> Result<Prediction> {
    if wanted.covariance {
        return predict_batch(model, targets, wanted, progress);
    }
    let counter = progress.counter(targets.len());
    let parts = targets.supports.runs(BATCH_POINTS).into_par_iter().map(|batch| {
        let part = predict_batch(model, &targets.slice(batch.clone()), wanted, progress.silent())?;
        counter.add(batch.len()).map(|()| part)
    });
    let mut prediction = Prediction::default();
    parts.collect::<Result<Vec<_>>>()?.into_iter().for_each(|part| prediction.append(part));
    Ok(prediction)
}

fn predict_batch(model: &Model, targets: &Targets, wanted: &Wanted, progress: Progress) -> Result<Prediction> {
    let (members, transform, supports) = (model.members(), &model.problem.transform, &targets.supports);
    let points = targets.ungrouped();
    let needs_draws = !(wanted.quantiles.is_empty() && wanted.thresholds.is_empty());
    let mut moments_by_support = vec![Vec::new(); supports.len()];
    let mut draws_by_support = vec![Vec::new(); supports.len()];
    let mut mixed = wanted.covariance.then(|| MixedCovariance::new(supports.len()));
    for (index, member) in members.iter().enumerate() {
        let mut moments = member.moments(&points, Spread::Covariance, progress.step(index, members.len()))?;
        let joint = moments.joint_covariance(progress)?;
        // A measurement of a whole support has one error, which its points share.
        let noise = if wanted.include_noise { member.noise() } else { 0.0 };
        let nuggets = nugget_variances(member, &points.supports);
        let expansions: Vec<_> = (0..points.len())
            .map(|point| transform.expand(moments.means[point], moments.variances[point] + nuggets[point] + noise))
            .collect();
        let levels: Vec<f64> = expansions.iter().map(|expansion| expansion.mean).collect();
        let means: Vec<f64> = (0..supports.len()).map(|support| supports.mean_of(support, &levels)).collect();
        let covariance = |a: usize, b: usize| {
            let weighted = |support: usize| {
                let (first, weights) = supports.weights(support);
                (first..).zip(weights)
            };
            let shared = if a == b { noise } else { 0.0 };
            let pairs = weighted(a).flat_map(|left| weighted(b).map(move |right| (left, right)));
            pairs
                .map(|((i, u), (j, v))| {
                    u * v * transform.covariance(&expansions[i], &expansions[j], joint.get(i, j) + shared)
                })
                .sum::<f64>()
        };
        for (support, &mean) in means.iter().enumerate() {
            moments_by_support[support].push((mean, covariance(support, support).max(0.0)));
            if needs_draws {
                let (first, weights) = supports.weights(support);
                let size = weights.len();
                let within = linalg::from_fn(size, size, |i, j| joint.get(first + i, first + j) + noise);
                let scores = antithetic_draws(within, index, DRAWS.div_ceil(2 * members.len()))?;
                draws_by_support[support].extend(scores.columns().into_iter().flat_map(|draw| {
                    [1.0, -1.0].map(|sign| {
                        let values = (first..).zip(draw).map(|(point, error)| {
                            transform.moments(moments.means[point] + sign * error, nuggets[point]).0
                        });
                        values.zip(weights).map(|(value, weight)| value * weight).sum::<f64>()
                    })
                }));
                progress.check()?;
            }
        }
        if let Some(mixed) = &mut mixed {
            mixed.add(means, covariance);
        }
    }
    let sorted: Vec<Vec<f64>> = draws_by_support.iter().map(|draws| stats::sorted(draws)).collect();
    let share_above = |draws: &[f64], threshold: f64| {
        1.0 - draws.partition_point(|&draw| draw <= threshold) as f64 / draws.len() as f64
    };
    let (means, variances) = moments_by_support.into_iter().map(|parts| marginal::mix(parts.into_iter())).unzip();
    Ok(Prediction {
        means,
        variances,
        covariance: mixed.map(MixedCovariance::finish),
        quantiles: wanted
            .quantiles
            .iter()
            .map(|&level| sorted.iter().map(|draws| stats::quantile(draws, level)).collect())
            .collect(),
        exceedance: wanted
            .thresholds
            .iter()
            .map(|&limit| sorted.iter().map(|draws| share_above(draws, limit)).collect())
            .collect(),
    })
}

/// Zero-mean draws as columns, each to be used with both signs.
fn antithetic_draws(covariance: Matrix, member: usize, count: usize) -> Result<Matrix> {
    let mut white = linalg::zeros(covariance.nrows(), count);
    let mut stream = random::stream(0, member);
    white.map_inplace(|value| *value = random::normal(&mut stream));
    Ok(linalg::product(regularised_root(&covariance)?.view(), white.view()))
}
