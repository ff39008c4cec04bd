//! The prior variance of a weighted mean over many points.

use rayon::prelude::*;

use super::Points;
use super::kernel::{Evaluator, Kernel, STRIP};
use super::math::{simd, stats, tiles};

/// Σ wᵢ wⱼ k(i, j). Points that follow one another should lie together, so that far runs of them can be passed over.
pub fn pair_sum(kernel: &Kernel, points: &Points, weights: &[f64]) -> f64 {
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
