//! Exact draws from a stationary prior on a regular grid. Wrapped around a larger torus, the
//! covariance is diagonalised by the Fourier transform.

use std::sync::Arc;

use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftPlanner};

use super::Sampler;
use crate::gp::Points;
use crate::gp::kernel::Kernel;
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::math::random::{self, Stream};
use crate::gp::math::stats;

/// The torus may have this many cells for each target.
pub const CELLS_PER_TARGET: usize = 20;
/// Negative eigenvalues that add up to less than this share of the variance are round-off.
const NEGLIGIBLE: f64 = 1e-7;

/// Evenly spaced values on one axis.
#[derive(Clone, Copy)]
struct Steps {
    axis: usize,
    first: f64,
    step: f64,
    count: usize,
}

impl Steps {
    fn of(points: &Points, axis: usize) -> Option<Self> {
        let mut values = stats::sorted(points.axis(axis));
        values.dedup();
        let (first, span) = (values[0], values[values.len() - 1] - values[0]);
        let gaps = (span / values.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::INFINITY, f64::min)).round();
        let steps = Self {
            axis,
            first,
            step: if span > 0.0 { span / gaps } else { 1.0 },
            count: (gaps as usize).checked_add(1)?,
        };
        values
            .iter()
            .all(|&value| (first + steps.index(value) as f64 * steps.step - value).abs() <= 1e-6 * steps.step)
            .then_some(steps)
    }

    fn index(self, value: f64) -> usize {
        ((value - self.first) / self.step).round() as usize
    }
}

pub struct Circulant {
    transforms: [Arc<dyn Fft<f64>>; 2],
    /// The square roots of the eigenvalues, scaled for the transform.
    roots: Vec<f64>,
    /// Each target's place in the output of the transform.
    places: Vec<usize>,
}

impl Circulant {
    /// `None` unless the points lie on a grid in one or two axes, and some torus has no negative eigenvalue.
    pub fn new(kernel: &Kernel, points: &Points) -> Option<Self> {
        let mut axes = (0..points.dims())
            .map(|axis| Steps::of(points, axis))
            .collect::<Option<Vec<_>>>()
            .filter(|_| kernel.is_stationary())?;
        axes.retain(|steps| steps.count > 1);
        let flat = Steps { axis: 0, first: 0.0, step: f64::INFINITY, count: 1 };
        let axes = match axes[..] {
            [only] => [only, flat],
            [first, second] => [first, second],
            _ => return None,
        };
        [2.0, 3.0, 4.0].into_iter().find_map(|padding| {
            let sizes = axes.map(|steps| {
                if steps.count == 1 { 1 } else { smooth_size((padding * steps.count.min(1 << 32) as f64) as usize) }
            });
            (sizes[0].saturating_mul(sizes[1]) <= CELLS_PER_TARGET * points.len())
                .then(|| Self::embed(kernel, points, axes, sizes))?
        })
    }

    fn embed(kernel: &Kernel, points: &Points, axes: [Steps; 2], sizes: [usize; 2]) -> Option<Self> {
        let mut planner = FftPlanner::new();
        let place = |row: usize| axes.map(|steps| steps.index(points.axis(steps.axis)[row]));
        let places = (0..points.len()).map(place).map(|[fast, slow]| fast * sizes[1] + slow).collect();
        let mut embedding =
            Self { transforms: sizes.map(|size| planner.plan_fft_forward(size)), roots: Vec::new(), places };
        let lag = |side: usize, index: usize| {
            axes[side].step * if 2 * index <= sizes[side] { index as f64 } else { index as f64 - sizes[side] as f64 }
        };
        let origin = Points::from_fn(1, points.dims(), |_, _| 0.0);
        let covariances = (0..sizes[1]).flat_map(|slow| {
            let lags = Points::from_fn(sizes[0], points.dims(), |fast, axis| match axis {
                _ if axis == axes[0].axis => lag(0, fast),
                _ if axis == axes[1].axis && sizes[1] > 1 => lag(1, slow),
                _ => 0.0,
            });
            kernel.matrix(&lags, &origin)
        });
        let spectrum = embedding.transform(covariances.map(Complex64::from).collect());
        let (total, negative) = spectrum
            .iter()
            .fold((0.0, 0.0), |(total, negative), value| (total + value.re, negative - value.re.min(0.0)));
        let root = |index: usize| {
            (spectrum[index % sizes[0] * sizes[1] + index / sizes[0]].re.max(0.0) / spectrum.len() as f64).sqrt()
        };
        embedding.roots = (negative <= NEGLIGIBLE * total).then(|| (0..spectrum.len()).map(root).collect())?;
        Some(embedding)
    }

    /// The first axis runs fastest going in, and the second coming out.
    fn transform(&self, mut values: Vec<Complex64>) -> Vec<Complex64> {
        let [first, second] = &self.transforms;
        first.process(&mut values);
        let mut turned = vec![Complex64::ZERO; values.len()];
        transpose::transpose(&values, &mut turned, first.len(), second.len());
        second.process(&mut turned);
        turned
    }
}

/// The first size from `least` on that is a small number times a power of two.
fn smooth_size(least: usize) -> usize {
    least.next_multiple_of((least.next_power_of_two() / 16).max(1))
}

impl Sampler for Circulant {
    fn width(&self) -> usize {
        1
    }

    fn draw(&self, streams: &mut [Stream]) -> Matrix {
        // The spectrum is even, so the sum of the real and imaginary parts has its covariance.
        let field = self
            .transform(self.roots.iter().map(|root| Complex64::from(root * random::normal(&mut streams[0]))).collect());
        linalg::from_fn(self.places.len(), 1, |target, _| field[self.places[target]].re + field[self.places[target]].im)
    }
}
