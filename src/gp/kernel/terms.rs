//! A kernel multiplied out into a sum of products, and what each factor of such a product is like.

use super::{Kernel, Metric, Param};
use crate::gp::Points;
use crate::gp::math::simd;

/// Nested sums multiply out into ever more terms, each of which costs a pass of its own.
const MOST_TERMS: usize = 32;

/// A product of leaves.
#[derive(Clone)]
pub struct Term(pub(super) Vec<Kernel>);

/// The factors of a term that fade with distance, in coordinates in which they are symmetric about each axis.
pub struct Fading {
    /// It takes the place of each rotated axis to hold the distance along that direction.
    pub kernel: Kernel,
    /// Over the axes that hold numbers.
    pub metric: Metric,
    /// Whether it is smooth everywhere but at no distance.
    pub is_smooth: bool,
}

impl Kernel {
    fn term_count(&self) -> usize {
        match self {
            Self::Sum(terms) => terms.iter().map(Self::term_count).fold(0, usize::saturating_add),
            Self::Product(factors) => factors.iter().map(Self::term_count).fold(1, usize::saturating_mul),
            _ => 1,
        }
    }

    /// `None` if there are too many.
    pub fn terms(&self) -> Option<Vec<Term>> {
        if self.term_count() > MOST_TERMS {
            return None;
        }
        let of_each = |parts: &[Self]| parts.iter().map(Self::terms).collect::<Option<Vec<_>>>();
        Some(match self {
            Self::Sum(terms) => of_each(terms)?.concat(),
            Self::Product(factors) => of_each(factors)?.iter().fold(vec![Term(Vec::new())], |left, right| {
                left.iter().flat_map(|a| right.iter().map(|b| Term([&a.0[..], &b.0].concat()))).collect()
            }),
            leaf => vec![Term(vec![leaf.clone()])],
        })
    }

    /// The sum of its terms that repeat for ever, which is of low rank.
    pub fn steady_seasons(&self) -> Option<Self> {
        let terms = self.terms()?.into_iter().filter(|term| term.is_seasonal() && !term.fades());
        Some(terms.map(|term| term.kernel()).collect::<Vec<_>>()).filter(|terms| !terms.is_empty()).map(Self::Sum)
    }

    pub fn has_seasons(&self) -> bool {
        self.leaves().iter().any(|leaf| matches!(leaf, Self::Periodic { .. }))
    }
}

impl Term {
    pub fn kernel(&self) -> Kernel {
        if let [leaf] = &self.0[..] { leaf.clone() } else { Kernel::Product(self.0.clone()) }
    }

    fn fading_factors(&self) -> impl Iterator<Item = &Kernel> {
        self.0.iter().filter(|leaf| matches!(leaf, Kernel::Radial { .. } | Kernel::Formula(_)))
    }

    pub fn fades(&self) -> bool {
        self.fading_factors().next().is_some()
    }

    pub fn is_seasonal(&self) -> bool {
        self.0.iter().any(|leaf| matches!(leaf, Kernel::Periodic { .. }))
    }

    /// Whether it has a shape that never shows, since a nugget makes it zero wherever that shape changes.
    pub fn is_drowned_by_a_nugget(&self) -> bool {
        let axes = |is_nugget: bool| {
            self.0.iter().filter(move |leaf| matches!(leaf, Kernel::Shared { .. }) == is_nugget).flat_map(Kernel::axes)
        };
        (self.fades() || self.is_seasonal())
            && axes(false).all(|axis| axes(true).any(|own| own == axis))
            && axes(false).next().is_some()
    }

    /// It is zero unless two points agree on all these columns, of which those past `dims` are labels.
    pub fn keys(&self, dims: usize) -> Vec<usize> {
        let of_leaf = |leaf: &Kernel| match leaf {
            Kernel::Shared { axes, .. } => axes.clone(),
            Kernel::SameRecord => vec![dims + 1],
            _ => Vec::new(),
        };
        self.0.iter().flat_map(of_leaf).collect()
    }

    /// `None` if there are no such coordinates.
    pub fn fading(&self) -> Option<Fading> {
        let is_rotated = |leaf: &Kernel| matches!(leaf, Kernel::Radial { metric, .. } if metric.azimuth_deg.is_some());
        let (mut factors, unrotated): (Vec<Kernel>, Vec<Kernel>) = self.fading_factors().cloned().partition(is_rotated);
        factors.extend(unrotated);
        let categorical_axes = self.kernel().categorical_axes();
        let (mut joint, mut is_smooth) = (Metric::new(Vec::new()), true);
        for leaf in &mut factors {
            let lengths = match leaf {
                Kernel::Radial { metric, .. } => metric.lengths.clone(),
                Kernel::Formula(formula) if formula.is_stationary() => {
                    formula.distance_axes.iter().map(|&axis| (axis, Param::fixed(1.0))).collect()
                }
                _ => return None,
            };
            let is_turned = |axis: usize| joint.lengths.iter().take(joint.rotated()).any(|(known, _)| *known == axis);
            if joint.azimuth_deg.is_some() && (is_rotated(leaf) || lengths.iter().any(|&(axis, _)| is_turned(axis))) {
                return None;
            }
            if let Kernel::Radial { metric, .. } = leaf {
                joint.azimuth_deg = joint.azimuth_deg.or(metric.azimuth_deg.take());
                joint.tilt_deg = joint.tilt_deg.or(metric.tilt_deg.take());
            }
            for (axis, length) in lengths.into_iter().filter(|(axis, _)| !categorical_axes.contains(axis)) {
                joint.cover(axis, length);
            }
        }
        for leaf in &factors {
            // A rough factor has a crease along any axis that it does not read.
            let numbers = leaf.axes().iter().filter(|axis| !categorical_axes.contains(axis)).count();
            is_smooth &= matches!(leaf, Kernel::Radial { profile, .. } if !profile.curve.is_compact
                && (profile.curve.is_separable || numbers == 0 || numbers == joint.lengths.len()));
        }
        factors.push(Kernel::Shared { variance: Param::fixed(1.0), axes: Vec::new() });
        Some(Fading { kernel: Kernel::Product(factors), metric: joint, is_smooth })
    }

    /// Coordinates in which a seasonal term's correlation falls with distance: each season is a circle.
    pub fn unroll(&self, points: &Points) -> Points {
        let mut axes: Vec<Vec<f64>> = Vec::new();
        for leaf in &self.0 {
            let Kernel::Periodic { period, lengths, .. } = leaf else { continue };
            for &(axis, length) in lengths {
                let circle = points.axis(axis).iter().map(|x| simd::sin_cos_turns(x / period.value));
                let (sines, cosines) = circle.map(|(sin, cos)| (sin / length.value, cos / length.value)).unzip();
                axes.extend([sines, cosines]);
            }
        }
        for leaf in self.fading_factors() {
            let Kernel::Radial { metric, profile, .. } = leaf else { continue };
            // One period away, a rough factor has lost as much as a smooth one would at a greater distance.
            let step = self.period_in(metric).min(1.0);
            let (scaled, stretch) = (metric.scale(points), step.powf(0.5 * profile.order_at_origin().min(2.0) - 1.0));
            axes.extend((0..scaled.dims()).map(|axis| scaled.axis(axis).iter().map(|x| stretch * x).collect()));
        }
        Points::from_axes(&axes)
    }

    /// The longest of its periods, as a distance. It is 1 if the metric reads no axis that has one.
    fn period_in(&self, metric: &Metric) -> f64 {
        let periods = self.0.iter().flat_map(|leaf| match leaf {
            Kernel::Periodic { period, lengths, .. } => lengths.iter().map(|&(axis, _)| (axis, period.value)).collect(),
            _ => Vec::new(),
        });
        let distances = periods.filter_map(|(axis, period)| {
            metric.lengths.iter().find(|(own, _)| *own == axis).map(|(_, length)| period / length.value)
        });
        distances.reduce(f64::max).unwrap_or(1.0)
    }
}
