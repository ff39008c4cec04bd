//! The factors of a term that do not fade, as a finite sum of products φ(x)·φ(x′).

use std::ops::Range;

use super::{Kernel, Param, Term};
use crate::gp::Points;
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::simd::{self, vectorised};

const MOST_FEATURES: usize = 2048;
/// More levels are cheaper to sum one by one.
const MOST_LEVELS: usize = 64;
/// The share of a season's variance below which a harmonic is left out.
const LEAST_HARMONIC: f64 = 1e-13;

#[derive(Clone)]
enum FeatureSet {
    /// A row for each variate, or one for all points.
    Loadings(Matrix),
    Linear {
        scale: f64,
        bias: f64,
        offsets: Vec<(usize, Param)>,
    },
    /// The Fourier series of one axis of a periodic kernel, from the constant on.
    Harmonics {
        axis: usize,
        period: f64,
        amplitudes: Vec<f64>,
    },
    /// An indicator for each of these values of a column.
    Levels {
        column: usize,
        values: Vec<f64>,
    },
}

/// Every product of one feature of each factor.
#[derive(Clone)]
pub struct Features(Vec<FeatureSet>);

impl Term {
    /// With an indicator for each category of `axes` as well. `None` if they would be too many, or depend on more than
    /// place and variate.
    pub fn features(&self, points: &Points, axes: &[usize]) -> Option<Features> {
        let constant = |variance: Param| FeatureSet::Loadings(linalg::identity(1) * variance.value.sqrt());
        let mut factors = Vec::new();
        for leaf in &self.0 {
            match leaf {
                Kernel::Shared { variance, .. } => factors.push(constant(*variance)),
                Kernel::Coregion(coregion) => {
                    let (values, vectors) = linalg::symmetric_eigen(coregion.matrix.view()).ok()?;
                    let loading =
                        |variate: usize, feature: usize| vectors[[variate, feature]] * values[feature].max(0.0).sqrt();
                    factors.push(FeatureSet::Loadings(linalg::from_fn(values.len(), values.len(), loading)));
                }
                Kernel::Linear { variance, bias, offsets } => factors.push(FeatureSet::Linear {
                    scale: variance.value.sqrt(),
                    bias: bias.value.sqrt(),
                    offsets: offsets.clone(),
                }),
                Kernel::Periodic { variance, period, lengths } => {
                    factors.push(constant(*variance));
                    for &(axis, length) in lengths {
                        factors.push(FeatureSet::Harmonics {
                            axis,
                            period: period.value,
                            amplitudes: amplitudes(length)?,
                        });
                    }
                }
                // Rows at one place are summed as one, whatever their records.
                Kernel::SameRecord => return None,
                _ => {}
            }
        }
        for &column in self.keys(points.dims()).iter().chain(axes) {
            factors.push(FeatureSet::Levels { column, values: levels(points.axis(column))? });
        }
        Some(Features(factors)).filter(|features| features.len() <= MOST_FEATURES)
    }
}

fn levels(column: &[f64]) -> Option<Vec<f64>> {
    let mut values = Vec::new();
    for value in column {
        if !values.contains(value) {
            values.push(*value);
        }
        if values.len() > MOST_LEVELS {
            return None;
        }
    }
    Some(values)
}

/// By the trapezoid rule, which is exact to round-off for a smooth periodic function.
fn amplitudes(length: Param) -> Option<Vec<f64>> {
    let samples = (32.0 + 32.0 / length.value).min(2.0 * MOST_FEATURES as f64) as usize;
    let phases = Points::from_fn(samples, 1, |sample, _| sample as f64 / samples as f64);
    let unit = Kernel::Periodic { variance: Param::fixed(1.0), period: Param::fixed(1.0), lengths: vec![(0, length)] };
    let correlations = unit.matrix(&phases, &phases.slice(0..1));
    let share = |harmonic: usize| {
        let waves = phases.axis(0).iter().map(|phase| simd::sin_cos_turns(harmonic as f64 * phase).1);
        let sum: f64 = waves.zip(&correlations).map(|(wave, correlation)| wave * correlation).sum();
        sum / samples as f64 * if harmonic == 0 { 1.0 } else { 2.0 }
    };
    let shares: Vec<f64> = (0..samples / 2).map(share).take_while(|&share| share > LEAST_HARMONIC).collect();
    (shares.len() < samples / 2).then(|| shares.into_iter().map(f64::sqrt).collect())
}

impl FeatureSet {
    fn len(&self) -> usize {
        match self {
            Self::Loadings(loadings) => loadings.ncols(),
            Self::Linear { offsets, .. } => 1 + offsets.len(),
            Self::Harmonics { amplitudes, .. } => 2 * amplitudes.len() - 1,
            Self::Levels { values, .. } => values.len(),
        }
    }

    fn at(&self, points: &Points, rows: Range<usize>) -> Matrix {
        let (count, column) = (rows.len(), |axis: usize| &points.axis(axis)[rows.clone()]);
        match self {
            Self::Loadings(loadings) => linalg::from_fn(count, self.len(), |row, feature| {
                loadings[[points.variate(rows.start + row).min(loadings.nrows() - 1), feature]]
            }),
            Self::Linear { scale, bias, offsets } => linalg::from_fn(count, self.len(), |row, feature| {
                offsets.get(feature).map_or(*bias, |&(axis, offset)| scale * (column(axis)[row] - offset.value))
            }),
            Self::Harmonics { axis, period, amplitudes } => {
                let phases: Vec<f64> = column(*axis).iter().map(|x| (x % period) / period).collect();
                let mut features = linalg::zeros(count, self.len());
                let entries = features.as_slice_memory_order_mut().expect("matrices are contiguous");
                entries[..count].fill(amplitudes[0]);
                for (harmonic, pair) in (1..).zip(entries[count..].chunks_mut(2 * count)) {
                    let ((sines, cosines), amplitude) = (pair.split_at_mut(count), amplitudes[harmonic]);
                    vectorised!(for ((sine, cosine), phase) in sines.iter_mut().zip(cosines).zip(&phases) {
                        let (sin, cos) = simd::sin_cos_turns(harmonic as f64 * phase);
                        (*sine, *cosine) = (amplitude * sin, amplitude * cos);
                    });
                }
                features
            }
            Self::Levels { column: axis, values } => {
                linalg::from_fn(count, self.len(), |row, level| f64::from(column(*axis)[row] == values[level]))
            }
        }
    }
}

impl Features {
    #[expect(clippy::len_without_is_empty, reason = "an empty product is one feature")]
    pub fn len(&self) -> usize {
        self.0.iter().map(FeatureSet::len).fold(1, usize::saturating_mul)
    }

    /// A row for each of some points, of which there is at least one.
    pub fn at(&self, points: &Points, rows: Range<usize>) -> Matrix {
        let parts = self.0.iter().map(|factor| factor.at(points, rows.clone()));
        let product = parts.reduce(|left, right| {
            let mut product = linalg::zeros(rows.len(), left.ncols() * right.ncols());
            for feature in 0..product.ncols() {
                let out = linalg::column_mut(&mut product, feature);
                out.copy_from_slice(linalg::column(&left, feature % left.ncols()));
                simd::multiply(out, linalg::column(&right, feature / left.ncols()));
            }
            product
        });
        product.unwrap_or_else(|| linalg::from_fn(rows.len(), 1, |_, _| 1.0))
    }
}
