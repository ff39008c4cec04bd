//! Split R-hat and the bulk effective sample size, both on normal scores of the ranks, after Vehtari and others.

use crate::gp::math::{simd, stats};
use crate::gp::transform::{Transform, TransformKind};

/// `values` holds equally long chains, one after another.
pub fn diagnose(values: &[f64], chains: usize) -> (f64, f64) {
    let (least, greatest) = stats::span(values);
    if least == greatest {
        return (1.0, values.len() as f64);
    }
    let ranks = Transform::new(TransformKind::NormalScore, values, None, None);
    let scores: Vec<f64> = values.iter().map(|&value| ranks.forward(value)).collect();
    let length = values.len() / chains / 2;
    let halves: Vec<&[f64]> =
        scores.chunks(values.len() / chains).flat_map(|chain| chain.chunks_exact(length)).collect();
    let means: Vec<f64> = halves.iter().map(|half| stats::mean(half)).collect();
    let centred: Vec<Vec<f64>> =
        halves.iter().zip(&means).map(|(half, mean)| half.iter().map(|score| score - mean).collect()).collect();
    let total = (length * halves.len()) as f64;
    let autocovariance = |lag: usize| centred.iter().map(|half| simd::dot(&half[lag..], half)).sum::<f64>() / total;
    let within = autocovariance(0) * length as f64 / (length - 1) as f64;
    let pooled = autocovariance(0) + stats::variance(&means);
    let correlation = |lag: usize| if lag == 0 { 1.0 } else { 1.0 - (within - autocovariance(lag)) / pooled };
    // Geyer's rule: sum pairs of lags while they stay positive, and never let them rise.
    let pairs =
        (0..length / 2).map(|pair| correlation(2 * pair) + correlation(2 * pair + 1)).take_while(|&sum| sum > 0.0);
    let falling = pairs.scan(f64::INFINITY, |least, sum| {
        *least = sum.min(*least);
        Some(*least)
    });
    let time = (2.0 * falling.sum::<f64>() - 1.0).max(total.log10().recip());
    ((pooled / within).sqrt(), total / time)
}
