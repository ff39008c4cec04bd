//! The prior variance of a weighted mean over many points.

use rayon::prelude::*;

use super::kernel::{Evaluator, Kernel, STRIP};
use super::math::{simd, stats, tiles};
use super::solver::Prior;
use super::summation::{self, Summation};
use super::{Control, Points};

/// From so many points on, the multipole method is quicker even at its highest order.
const MANY: usize = 8192;

/// Σ wᵢ wⱼ k(i, j).
pub fn pair_sum(kernel: &Kernel, points: &Points, weights: &[f64]) -> f64 {
    let is_long = points.len() >= MANY && kernel.support().is_none();
    is_long
        .then(|| by_multipoles(kernel, points, weights))
        .flatten()
        .unwrap_or_else(|| by_pairs(kernel, points, weights))
}

/// The data may explain nearly all of this variance, so it is summed as precisely as the method can.
fn by_multipoles(kernel: &Kernel, points: &Points, weights: &[f64]) -> Option<f64> {
    let prior = Prior { points: points.clone().into(), kernel: kernel.clone() };
    let sums = Summation::new(&prior, summation::EXACT - 1)?.multiply(weights, Control::default().progress());
    Some(simd::dot(weights, &sums.ok()?))
}

/// Points that follow one another should lie together, so that far runs of them can be passed over.
fn by_pairs(kernel: &Kernel, points: &Points, weights: &[f64]) -> f64 {
    let runs = tiles(points.len(), STRIP);
    let spans = |scaled: Points| -> Vec<Vec<(f64, f64)>> {
        let of_run = |run: &std::ops::Range<usize>| {
            (0..scaled.dims()).map(|axis| stats::span(&scaled.axis(axis)[run.clone()])).collect()
        };
        runs.iter().map(of_run).collect()
    };
    let boxes: Option<Vec<_>> =
        kernel.support().map(|metrics| metrics.iter().map(|metric| spans(metric.scale(points))).collect());
    let are_correlated = |a: usize, b: usize| {
        let gap_squared = |spans: &Vec<Vec<(f64, f64)>>| -> f64 {
            spans[a].iter().zip(&spans[b]).map(|(a, b)| (a.0 - b.1).max(b.0 - a.1).max(0.0).powi(2)).sum()
        };
        boxes.as_ref().is_none_or(|boxes| boxes.iter().any(|spans| gap_squared(spans) < 1.0))
    };
    let sums = runs.par_iter().enumerate().map(|(index, run)| {
        let (mut evaluator, mut covariances, mut sum) = (Evaluator::new(kernel, points.dims()), [0.0; STRIP], 0.0);
        for other in (index..runs.len()).filter(|&other| are_correlated(index, other)) {
            let (times, others) = (if other == index { 1.0 } else { 2.0 }, runs[other].clone());
            for point in run.clone() {
                evaluator.fan(points, point, points, others.start, &mut covariances[..others.len()]);
                sum += times * weights[point] * simd::dot(&weights[others.clone()], &covariances);
            }
        }
        sum
    });
    sums.collect::<Vec<f64>>().iter().sum()
}
