//! Summaries of samples, and the standard normal distribution.

use std::f64::consts::{PI, SQRT_2};

use super::simd::{self, vectorised};

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// With the divisor n − 1; zero for one value.
pub fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len().max(2) - 1) as f64
}

pub fn root_mean_square(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value * value, count + 1.0));
    (sum / count).sqrt()
}

/// The least and the greatest value, passing over NaN.
pub fn span(values: &[f64]) -> (f64, f64) {
    // Comparisons in lanes, since `min` and `max` neither vectorise nor overlap.
    let (mut lows, mut highs) = ([f64::INFINITY; 8], [f64::NEG_INFINITY; 8]);
    let mut widen = |values: &[f64]| {
        for ((low, high), &x) in lows.iter_mut().zip(&mut highs).zip(values) {
            (*low, *high) = (if x < *low { x } else { *low }, if x > *high { x } else { *high });
        }
    };
    let (chunks, rest) = values.as_chunks::<8>();
    chunks.iter().for_each(|chunk| widen(chunk));
    widen(rest);
    (lows.into_iter().fold(f64::INFINITY, f64::min), highs.into_iter().fold(f64::NEG_INFINITY, f64::max))
}

pub fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// The indices from the least value to the greatest. Ties keep their order.
pub fn order(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}

/// Of positive values.
pub fn log_product(mut values: Vec<f64>) -> f64 {
    vectorised!(for value in &mut values {
        *value = simd::ln(*value);
    });
    values.iter().sum()
}

/// Interpolates linearly, as NumPy and R do by default.
pub fn quantile(sorted: &[f64], probability: f64) -> f64 {
    let position = probability * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    below + position.fract() * (above - below)
}

pub fn normal_density(z: f64) -> f64 {
    (-0.5 * z * z).exp() / (2.0 * PI).sqrt()
}

pub fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z / SQRT_2)
}

pub fn normal_quantile(probability: f64) -> f64 {
    -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * probability)
}

/// Brings the values within so many median deviations of their median.
pub fn winsorise(values: &mut [f64], reach: f64) {
    let median = quantile(&sorted(values), 0.5);
    let deviation = quantile(&sorted(&values.iter().map(|value| (value - median).abs()).collect::<Vec<_>>()), 0.5);
    if deviation > 0.0 {
        values
            .iter_mut()
            .for_each(|value| *value = value.clamp(median - reach * deviation, median + reach * deviation));
    }
}
