//! What the form of a kernel implies: stationarity, reach, nuggets, and what counts as near.

use super::{Coregion, Kernel, Metric, Param};
use crate::gp::Points;
use crate::gp::data::pick;
use crate::gp::math::stats;

impl Kernel {
    /// Whether the covariance depends on the difference between two points alone.
    pub fn is_stationary(&self) -> bool {
        match self {
            Self::Sum(terms) | Self::Product(terms) => terms.iter().all(Self::is_stationary),
            Self::Linear { .. } | Self::Coregion(_) => false,
            Self::Formula(formula) => formula.is_stationary(),
            _ => true,
        }
    }

    /// Whether near points are the ones that tell most.
    pub fn fades_with_distance(&self) -> bool {
        self.leaves().iter().all(|leaf| !matches!(leaf, Self::Periodic { .. } | Self::Linear { .. } | Self::Formula(_)))
    }

    /// Whether, between points that differ on no other axes, it depends on the distance over these alone.
    pub fn is_isotropic(&self, over: &[usize]) -> bool {
        self.leaves().iter().all(|leaf| {
            let read = leaf.axes().iter().filter(|axis| over.contains(axis)).count();
            match leaf {
                Self::Radial { metric, .. } => read == 0 || (read == over.len() && metric.is_isotropic(over)),
                Self::Shared { .. } => read == 0 || read == over.len(),
                Self::Formula(formula) => formula.is_stationary() && read == over.len(),
                _ => read == 0 || over.len() == 1,
            }
        })
    }

    /// The axes that it reads, in rising order.
    pub fn axes(&self) -> Vec<usize> {
        let firsts = |per_axis: &[(usize, Param)]| per_axis.iter().map(|(axis, _)| *axis).collect();
        let mut axes: Vec<usize> = match self {
            Self::Sum(terms) | Self::Product(terms) => terms.iter().flat_map(Self::axes).collect(),
            Self::Radial { metric, .. } => firsts(&metric.lengths),
            Self::Periodic { lengths: per_axis, .. } | Self::Linear { offsets: per_axis, .. } => firsts(per_axis),
            Self::Shared { axes, .. } => axes.clone(),
            Self::Formula(formula) => formula.distance_axes.clone(),
            Self::Coregion(_) | Self::SameRecord => Vec::new(),
        };
        axes.sort_unstable();
        axes.dedup();
        axes
    }

    pub fn categorical_axes(&self) -> Vec<usize> {
        let mut axes: Vec<usize> = match self {
            Self::Sum(terms) | Self::Product(terms) => terms.iter().flat_map(Self::categorical_axes).collect(),
            Self::Radial { metric, .. } => metric.categorical_axes.clone(),
            Self::Formula(formula) => formula.categorical_axes.clone(),
            _ => Vec::new(),
        };
        axes.sort_unstable();
        axes.dedup();
        axes
    }

    pub fn coregions(&self) -> Vec<&Coregion> {
        match self {
            Self::Sum(terms) | Self::Product(terms) => terms.iter().flat_map(Self::coregions).collect(),
            Self::Coregion(coregion) => vec![coregion],
            _ => Vec::new(),
        }
    }

    /// The kernel that targets see, which holds no noise. If they are means over the first `averaged` axes, a nugget
    /// on those averages to zero.
    pub fn seen_by_targets(&self, averaged: usize) -> Self {
        let mut kernel = self.clone();
        kernel.update_leaves(&mut |leaf| match leaf {
            Self::Shared { variance, axes } if axes.iter().any(|&axis| axis < averaged) => {
                *variance = Param::fixed(0.0)
            }
            Self::SameRecord => *leaf = Self::Shared { variance: Param::fixed(0.0), axes: vec![0] },
            _ => {}
        });
        kernel
    }

    /// Metrics such that two different points are uncorrelated unless one puts them less than 1 apart.
    /// `None` if the kernel's reach is endless.
    pub fn support(&self) -> Option<Vec<Metric>> {
        match self {
            Self::Sum(terms) => Some(terms.iter().map(Self::support).collect::<Option<Vec<_>>>()?.concat()),
            Self::Product(terms) => {
                terms.iter().filter_map(Self::support).min_by(|a, b| volume(a).total_cmp(&volume(b)))
            }
            Self::Radial { profile, metric, .. } if profile.curve.is_compact && metric.categorical_axes.is_empty() => {
                Some(vec![metric.clone()])
            }
            Self::Shared { axes, .. } if !axes.is_empty() => {
                Some(vec![Metric::new(axes.iter().map(|&axis| (axis, Param::fixed(1e-50))).collect())])
            }
            // Its pairs share a location, which any other term reaches.
            Self::SameRecord => Some(Vec::new()),
            _ => None,
        }
    }

    /// Roughly what one pair costs, in the flops of a matrix product that take as long.
    pub fn cost(&self) -> f64 {
        let costs = self.leaves().into_iter().map(|leaf| match leaf {
            Self::Formula(formula) => 0.3 * formula.steps.len() as f64,
            Self::Radial { profile, .. } if profile.shape.is_none() => 1.0,
            _ => 2.0,
        });
        70.0 * costs.sum::<f64>()
    }

    /// Coordinates in which near points are strongly correlated: those of the term that changes
    /// fastest, and for axes that it leaves out those of the next.
    pub fn proximity(&self, points: &Points) -> Metric {
        let roughness = |variance: f64, metric: &Metric| {
            let log_lengths = metric.lengths.iter().map(|(_, length)| length.value.ln());
            variance / (log_lengths.sum::<f64>() / metric.lengths.len() as f64).exp()
        };
        let (smoothnesses, metrics): (Vec<f64>, Vec<&Metric>) = (self.leaves().into_iter())
            .filter_map(|leaf| match leaf {
                Self::Radial { variance, metric, .. } => Some((-roughness(variance.value, metric), metric)),
                _ => None,
            })
            .unzip();
        let metrics = pick(&metrics, &stats::order(&smoothnesses));
        let mut joint = metrics.first().map_or(Metric::new(Vec::new()), |&first| first.clone());
        let by_extent = (0..points.dims()).map(|axis| (axis, Param::fixed(points.diagonal([axis]).max(1e-300))));
        for (axis, length) in metrics.iter().flat_map(|metric| metric.lengths.clone()).chain(by_extent) {
            joint.cover(axis, length);
        }
        // Codes lie along a line, where some are further apart than categories are. Shrinking them shares out the
        // error.
        for axis in self.categorical_axes() {
            let lengths = joint.lengths.iter_mut().filter(|(other, _)| *other == axis);
            lengths.for_each(|(_, length)| length.value *= points.extent([axis]).sqrt());
        }
        joint
    }
}

fn volume(metrics: &[Metric]) -> f64 {
    metrics.iter().map(|metric| metric.lengths.iter().map(|(_, length)| length.value).product::<f64>()).sum()
}
