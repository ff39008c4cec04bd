//! Covariance functions: a tree of sums and products, evaluated on strips of point pairs.

mod coregion;
mod evaluator;
mod features;
pub mod formula;
mod linear;
mod metric;
mod periodic;
pub mod radial;
mod separable;
mod shared;
mod structure;
mod terms;
mod tree;

pub use coregion::Coregion;
pub use evaluator::{Evaluator, STRIP};
pub use features::Features;
pub use metric::{Metric, principal_axes};
pub use radial::Profile;
pub use terms::{Fading, Term};

/// A number in a model. If it is fitted, `slot` is its place in the vector of fitted values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Param {
    pub value: f64,
    pub slot: Option<usize>,
}

impl Param {
    pub fn fixed(value: f64) -> Self {
        Self { value, slot: None }
    }

    /// Its value is a placeholder until `at` sets it.
    pub fn fitted(slot: usize) -> Self {
        Self { value: 1.0, slot: Some(slot) }
    }

    pub fn at(self, values: &[f64]) -> Self {
        Self { value: self.slot.map_or(self.value, |slot| values[slot]), ..self }
    }

    /// Writes its entry, if it is fitted.
    pub fn set(self, values: &mut [f64], value: f64) {
        self.slot.into_iter().for_each(|slot| values[slot] = value);
    }

    /// Adds to its entry, if it is fitted.
    pub fn add_slope(self, gradient: &mut [f64], slope: f64) {
        self.slot.into_iter().for_each(|slot| gradient[slot] += slope);
    }
}

#[derive(Clone, Debug)]
pub enum Kernel {
    Sum(Vec<Kernel>),
    Product(Vec<Kernel>),
    Radial {
        variance: Param,
        profile: Profile,
        metric: Metric,
    },
    Periodic {
        variance: Param,
        period: Param,
        lengths: Vec<(usize, Param)>,
    },
    Linear {
        variance: Param,
        bias: Param,
        offsets: Vec<(usize, Param)>,
    },
    /// Shared by points that agree on all these axes: a nugget, or with no axes a constant.
    Shared {
        variance: Param,
        axes: Vec<usize>,
    },
    Formula(formula::Formula),
    /// The covariance among the variates. It stands as the first factor of a product.
    Coregion(Coregion),
    /// 1 between the values of one record, which carries noise that is correlated among variates. No target sees it.
    SameRecord,
}

impl Kernel {
    /// The same kernel with the fitted parameters set to `values`.
    pub fn at(&self, values: &[f64]) -> Self {
        let mut kernel = self.clone();
        kernel.update_leaves(&mut |leaf| {
            leaf.own_params().into_iter().for_each(|param| *param = param.at(values));
            match leaf {
                Self::Radial { profile, .. } => *profile = profile.at(values),
                Self::Coregion(coregion) => *coregion = coregion.at(values),
                _ => {}
            }
        });
        kernel
    }

    pub fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::Sum(terms) | Self::Product(terms) => terms.iter().flat_map(Self::leaves).collect(),
            leaf => vec![leaf],
        }
    }

    fn update_leaves(&mut self, update: &mut impl FnMut(&mut Self)) {
        match self {
            Self::Sum(terms) | Self::Product(terms) => terms.iter_mut().for_each(|term| term.update_leaves(update)),
            leaf => update(leaf),
        }
    }

    fn own_params(&mut self) -> Vec<&mut Param> {
        fn with<'a>(mut params: Vec<&'a mut Param>, per_axis: &'a mut [(usize, Param)]) -> Vec<&'a mut Param> {
            params.extend(per_axis.iter_mut().map(|(_, param)| param));
            params
        }
        match self {
            Self::Sum(_) | Self::Product(_) | Self::Coregion(_) | Self::SameRecord => Vec::new(),
            Self::Radial { variance, metric, .. } => with(
                metric.azimuth_deg.iter_mut().chain(metric.tilt_deg.iter_mut().flatten()).chain([variance]).collect(),
                &mut metric.lengths,
            ),
            Self::Periodic { variance, period, lengths } => with(vec![variance, period], lengths),
            Self::Linear { variance, bias, offsets } => with(vec![variance, bias], offsets),
            Self::Shared { variance, .. } => vec![variance],
            Self::Formula(formula) => formula.params.iter_mut().collect(),
        }
    }
}
