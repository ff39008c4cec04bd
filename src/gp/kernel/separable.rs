//! A kernel as a product of factors that each read their own axes.

use super::{Kernel, Metric, Param};

impl Kernel {
    /// As many factors as its form allows. An exponential of a sum over axes has one for each.
    fn finest_factors(&self) -> Vec<Self> {
        let amplitude = |variance: &Param| Self::Shared { variance: *variance, axes: Vec::new() };
        let variance = Param::fixed(1.0);
        match self {
            Self::Product(terms) => terms.iter().flat_map(Self::finest_factors).collect(),
            Self::Sum(terms) if terms.len() == 1 => terms[0].finest_factors(),
            Self::Radial {
                variance: whole,
                profile,
                metric: Metric { lengths, azimuth_deg: None, categorical_axes, .. },
            } if profile.curve.is_separable => {
                let metrics = lengths
                    .iter()
                    .map(|&length| Metric { categorical_axes: categorical_axes.clone(), ..Metric::new(vec![length]) });
                metrics
                    .map(|metric| Self::Radial { variance, profile: profile.clone(), metric })
                    .chain([amplitude(whole)])
                    .collect()
            }
            Self::Periodic { variance: whole, period, lengths } => lengths
                .iter()
                .map(|&length| Self::Periodic { variance, period: *period, lengths: vec![length] })
                .chain([amplitude(whole)])
                .collect(),
            whole => vec![whole.clone()],
        }
    }

    /// The finest groups of all `dims` axes over which it is a product.
    pub fn separable_axes(&self, dims: usize) -> Vec<Vec<usize>> {
        let mut group_of_axis: Vec<usize> = (0..dims).collect();
        for factor in self.finest_factors() {
            let joined: Vec<usize> = factor.axes().iter().map(|&axis| group_of_axis[axis]).collect();
            group_of_axis.iter_mut().filter(|group| joined.contains(group)).for_each(|group| *group = joined[0]);
        }
        let groups = (0..dims).map(|group| (0..dims).filter(|&axis| group_of_axis[axis] == group).collect::<Vec<_>>());
        groups.filter(|axes| !axes.is_empty()).collect()
    }

    /// The factor on one of those groups. Exactly one group takes the factors that read no axis.
    pub fn factor_on(&self, axes: &[usize], takes_constants: bool) -> Self {
        let mut factors = self.finest_factors();
        factors.retain(|factor| factor.axes().first().map_or(takes_constants, |axis| axes.contains(axis)));
        if factors.is_empty() {
            Self::Shared { variance: Param::fixed(1.0), axes: Vec::new() }
        } else {
            Self::Product(factors)
        }
    }
}
