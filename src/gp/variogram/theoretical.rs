//! The variogram of a stationary kernel, and the figures that geostatisticians quote from it.

use super::{Binning, Cone};
use crate::gp::Points;
use crate::gp::kernel::Kernel;
use crate::gp::math::{roots, stats};
use crate::gp::solver::{Prior, System};

/// The semivariance at each lag vector, noise apart.
pub fn at_lags(kernel: &Kernel, lags: &Points) -> Vec<f64> {
    let origin = Points::origin(lags.dims());
    let sill = kernel.variances(&origin)[0];
    kernel.matrix(lags, &origin).iter().map(|covariance| sill - covariance).collect()
}

/// What an empirical variogram should show, noise and all: along a cone's line, or averaged over the map's bearings.
pub fn curve(System { prior: Prior { points, kernel }, noise }: &System, lags: &[f64], binning: &Binning) -> Vec<f64> {
    let dims = points.dims();
    let free = binning.free_axes(dims);
    let units: Vec<Vec<f64>> = match (&binning.cone, &free[..]) {
        (Some(cone), _) => vec![cone.unit.clone()],
        (None, [0, 1, ..]) => {
            (0..18).map(|step| Cone::along_bearing(10.0 * f64::from(step), 0.0, 0.0, dims).unit).collect()
        }
        (None, _) => vec![Cone::along_axis(free[0], dims).unit],
    };
    let noise = noise.common.value + noise.known.as_deref().map_or(0.0, stats::mean);
    let vectors = |lag: f64| Points::from_fn(units.len(), dims, |unit, axis| lag * units[unit][axis]);
    lags.iter().map(|&lag| noise + stats::mean(&at_lags(kernel, &vectors(lag)))).collect()
}

pub struct Shape {
    pub sill: f64,
    pub nugget: f64,
    /// Absent if the correlation never dies away.
    pub practical_range: Option<f64>,
}

impl Shape {
    /// `None` unless the kernel is stationary.
    pub fn of(System { prior: Prior { points, kernel }, noise }: &System) -> Option<Self> {
        let (dims, noise) = (points.dims(), noise.common.value);
        let extent = points.extent(0..dims);
        if !kernel.is_stationary() {
            return None;
        }
        let origin = Points::origin(dims);
        let smooth = kernel.seen_by_targets(dims);
        let (whole, structured) = (kernel.variances(&origin)[0], smooth.variances(&origin)[0]);
        // A constant term raises the covariance but not the variogram.
        let level = constant_part(kernel);
        let mut directions = vec![Cone::along_axis(0, dims).unit];
        for leaf in kernel.leaves() {
            if let Kernel::Radial { metric, .. } = leaf {
                let in_plane =
                    (0..metric.lengths.len()).filter(|&index| metric.lengths[index].0 < 2 || index < metric.rotated());
                directions.extend(in_plane.map(|index| metric.unit_vector(index, dims)));
            }
        }
        let is_bounded = kernel.support().is_some();
        let floor = if is_bounded { 0.0 } else { 0.05 * (structured - level) };
        let ranges = directions.iter().filter_map(|unit| {
            let is_correlated = |lag: f64| {
                let point = Points::from_fn(1, dims, |_, axis| lag * unit[axis]);
                (smooth.matrix(&point, &origin)[[0, 0]] - level).abs() > floor
            };
            let ladder = |step: i32| extent * 1.5f64.powi(step);
            let last = (-50..=40).rev().find(|&step| is_correlated(ladder(step))).filter(|&step| step < 35)?;
            Some(roots::bisect(ladder(last), ladder(last + 1), |lag| !is_correlated(lag)))
        });
        Some(Self {
            sill: whole - level + noise,
            nugget: whole - structured + noise,
            practical_range: ranges.reduce(f64::max),
        })
    }
}

fn constant_part(kernel: &Kernel) -> f64 {
    match kernel {
        Kernel::Sum(terms) => terms.iter().map(constant_part).sum(),
        Kernel::Product(terms) => terms.iter().map(constant_part).product(),
        Kernel::Shared { variance, axes } if axes.is_empty() => variance.value,
        _ => 0.0,
    }
}
