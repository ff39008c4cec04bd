//! Measurements that most lower the variance, or the doubt about a threshold, over a set of places.
//!
//! The doubt at a place is p(1 − p), where p is the chance of being above. Its expected fall is a bivariate normal
//! integral, as in the stepwise uncertainty reduction of Chevalier and others.

use std::f64::consts::PI;

use ndarray::Axis;
use rayon::prelude::*;

use super::candidates::{self, Candidates, JOINT, SAMPLE};
use super::{Goal, Question};
use crate::gp::math::simd::{self, vectorised};
use crate::gp::observation::Gaussian;
use crate::gp::{Progress, Result, Targets};

/// Explaining less than this share of a variance lowers the doubt in proportion.
const SLIGHT: f64 = 0.01;

/// The fall in the expected doubt as the share of the variance that is explained goes from one value to another, at a
/// place whose mean is `z` sds from the threshold. By Simpson's rule over the angle whose sine is that share.
fn doubt_removed(z: f64, from: f64, to: f64) -> f64 {
    let [from, to] = [from, to].map(|share| share.min(1.0));
    let ([start, end], height) = ([from, to].map(f64::asin), |share: f64| (-z * z / (1.0 + share)).exp());
    (end - start) * (height(from) + 4.0 * height((0.5 * (start + end)).sin()) + height(to)) / (12.0 * PI)
}

pub fn among(question: &Question, targets: &Targets, progress: Progress) -> Result<Vec<(usize, f64)>> {
    let (posterior, response) = (&question.model.posterior, question.model.problem.response(question.variate));
    let sample = |targets: &Targets, count: usize| candidates::spread_sample(posterior, targets, count);
    let mut places =
        Candidates::new(question, targets, |targets, count| Ok(sample(targets, count)), progress.part(0.0, 0.3))?;
    let references = if places.targets.len() <= JOINT {
        (0..places.targets.len()).collect()
    } else {
        sample(&places.targets, SAMPLE)
    };
    let (mut covariances, noises) =
        (places.covariances(&references, progress)?, question.noises(&places.targets, progress)?);
    let first: Vec<Gaussian> = references
        .iter()
        .map(|&place| Gaussian { mean: places.means[place], variance: places.variances[place].max(1e-300) })
        .collect();
    let scores: Option<Vec<f64>> = match question.goal {
        Goal::Threshold(value) => Some(
            first
                .iter()
                .map(|latent| (response.score_of(value, response.noise) - latent.mean) / latent.variance.sqrt())
                .collect(),
        ),
        _ => None,
    };
    let mut picks = Vec::new();
    for step in 0..question.count {
        progress.part(0.3, 1.0).report(step as f64 / question.count as f64)?;
        let shares: Vec<f64> = references
            .iter()
            .zip(&first)
            .map(|(&place, latent)| (1.0 - places.variances[place] / latent.variance).max(0.0))
            .collect();
        // The gain at each reference for each unit of its latent variance that is explained.
        let slope = |(index, latent): (usize, &Gaussian)| match &scores {
            Some(scores) => doubt_removed(scores[index], shares[index], shares[index] + 0.5 * SLIGHT) / (0.5 * SLIGHT),
            None => response.transform.signal_moments(*latent, response.noise).1,
        } / latent.variance;
        let (slopes, divisors): (Vec<f64>, _) =
            (first.iter().enumerate().map(slope).collect(), places.divisors(&noises));
        let gains = covariances.axis_iter(Axis(1)).into_par_iter().zip(&divisors).map_init(
            Vec::new,
            |squares, (column, divisor)| {
                squares.clear();
                vectorised!(
                    squares.extend(column.as_slice().unwrap_or_default().iter().map(|entry| entry * entry / divisor))
                );
                let mut gain = simd::dot(squares, &slopes);
                for (index, z) in scores
                    .iter()
                    .flatten()
                    .enumerate()
                    .filter(|(index, _)| squares[*index] > SLIGHT * first[*index].variance)
                {
                    gain += doubt_removed(*z, shares[index], shares[index] + squares[index] / first[index].variance)
                        - squares[index] * slopes[index];
                }
                gain / references.len() as f64
            },
        );
        let (place, gain) = places.best(gains.collect());
        picks.push((places.indices[place], gain));
        if step + 1 < question.count {
            let explained = places.pick(place, divisors[place], progress)?;
            let of_references: Vec<f64> = references.iter().map(|&reference| explained[reference]).collect();
            let columns = covariances.axis_iter_mut(Axis(1)).into_par_iter().zip(explained);
            columns.for_each(|(mut column, entry)| {
                simd::add_scaled(column.as_slice_mut().unwrap_or_default(), -entry, &of_references)
            });
        }
    }
    Ok(picks)
}
