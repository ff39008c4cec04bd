//! Weak priors on the parameters, drawn from the data's own scales, as a penalty in the search's coordinates.
//!
//! They keep a few dozen rows from stripes and endless sills. Above a variance, a term's mean length or a parameter of
//! shape, where the likelihood has a ridge, their tails are normal. The rest are a Student's t's, so data that do
//! speak overrule them at little cost: exact values can have no noise, and an idle input an endless length.

use super::{Hyperprior, Role, Space};
use crate::gp::Problem;
use crate::gp::kernel::Kernel;

/// The degrees of freedom of a heavy tail.
const TAIL_DOF: f64 = 4.0;
/// Of a log-variance, below its natural value and above it. A term may well be faint, but a sill is seldom far beyond
/// the variance of the data.
const VARIANCE_SDS: (f64, f64) = (2.0, 1.5);
/// Of a log-length, or of the mean of a term's.
const LENGTH_SD: f64 = 1.0;
/// Of a term's two log-lengths around their mean. Their ratio is then about 1.4 at one sd.
const SPREAD_ON_A_MAP: f64 = 0.25;
/// The same with more inputs, which have no reason to matter alike.
const SPREAD_IN_A_TABLE: f64 = 0.6;
/// In natural lengths. A response seldom turns more than once over the range of one input.
const LENGTH_IN_A_TABLE: f64 = 2.0;
/// Of the logarithm of a parameter of shape, and of a correlation as `Coregion` holds it.
const SHAPE_SD: f64 = 1.5;

enum Belief {
    Given(usize, Hyperprior),
    Variance {
        slot: usize,
        centre: f64,
    },
    /// The mean of these coordinates lies around that of their centres, and each around the mean.
    Group {
        centres: Vec<(usize, f64)>,
        sd: f64,
        spread: f64,
    },
}

#[derive(Default)]
pub struct Priors(Vec<Belief>);

impl Priors {
    /// `naturals` has the natural value of each slot.
    pub fn new(problem: &Problem, space: &Space, naturals: &[f64]) -> Self {
        let centre = |slot: usize, factor: f64| {
            let (low, high) = space.limits[slot];
            space.coordinate(slot, (factor * naturals[slot]).clamp(low, high))
        };
        let mut is_open: Vec<bool> =
            space.parameters.iter().map(|parameter| parameter.steering.prior.is_none()).collect();
        let mut beliefs = Vec::new();
        for leaf in problem.system.prior.kernel.leaves() {
            let Kernel::Radial { metric, .. } = leaf else { continue };
            let slots = metric.lengths.iter().filter_map(|(_, length)| length.slot);
            // Axes that share one length are a space, as the three of a sphere are.
            let is_table =
                metric.lengths.len() > 2 && !metric.lengths.iter().all(|(_, own)| *own == metric.lengths[0].1);
            let centres: Vec<(usize, f64)> = slots
                .filter(|&slot| {
                    matches!(space.parameters[slot].role, Role::Length(_)) && std::mem::take(&mut is_open[slot])
                })
                .map(|slot| (slot, centre(slot, if is_table { LENGTH_IN_A_TABLE } else { 1.0 })))
                .collect();
            let spread = if is_table { SPREAD_IN_A_TABLE } else { SPREAD_ON_A_MAP };
            beliefs.extend((!centres.is_empty()).then_some(Belief::Group { centres, sd: LENGTH_SD, spread }));
        }
        // Censored rows hide part of the variance.
        let hidden = problem.latent_variance() / problem.variance();
        for (slot, parameter) in space.parameters.iter().enumerate() {
            beliefs.extend(match (parameter.steering.prior, &parameter.role) {
                (Some(Hyperprior::Uniform | Hyperprior::LogUniform), _) => None,
                (Some(prior), _) => Some(Belief::Given(slot, prior)),
                (_, Role::Noise | Role::Variance) => Some(Belief::Variance { slot, centre: centre(slot, hidden) }),
                (_, Role::UnitlessLength | Role::Alpha | Role::Nu | Role::Dof | Role::Size | Role::Correlation) => {
                    Some(Belief::Group { centres: vec![(slot, centre(slot, 1.0))], sd: SHAPE_SD, spread: 1.0 })
                }
                _ => None,
            });
        }
        Self(beliefs)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The negative log density, which is zero at the centre, and its gradient.
    pub fn penalty(&self, space: &Space, position: &[f64]) -> (f64, Vec<f64>) {
        let (mut total, mut gradient) = (0.0, vec![0.0; position.len()]);
        for belief in &self.0 {
            match *belief {
                Belief::Given(slot, prior) => {
                    let (value, stretch) = space.value(slot, position[slot]);
                    let (density, slope) = prior.log_density(value);
                    // That of the coordinate, so that a log-normal peaks at its median in any units.
                    let is_logarithmic = space.is_logarithmic(slot);
                    total -= density + if is_logarithmic { value.ln() } else { 0.0 };
                    gradient[slot] -= stretch * (slope + if is_logarithmic { value.recip() } else { 0.0 });
                }
                Belief::Variance { slot, centre } => {
                    let excess = position[slot] - centre;
                    let (cost, slope) =
                        if excess > 0.0 { normal(excess, VARIANCE_SDS.1) } else { heavy(excess, VARIANCE_SDS.0) };
                    total += cost;
                    gradient[slot] += slope;
                }
                Belief::Group { ref centres, sd, spread } => {
                    let count = centres.len() as f64;
                    let mean = centres.iter().map(|&(slot, centre)| position[slot] - centre).sum::<f64>() / count;
                    let (cost, mut by_mean) = if mean > 0.0 { normal(mean, sd) } else { heavy(mean, sd) };
                    total += cost;
                    for &(slot, centre) in centres {
                        let (cost, slope) = heavy(position[slot] - centre - mean, spread);
                        (total, by_mean) = (total + cost, by_mean - slope);
                        gradient[slot] += slope;
                    }
                    centres.iter().for_each(|&(slot, _)| gradient[slot] += by_mean / count);
                }
            }
        }
        (total, gradient)
    }
}

fn normal(excess: f64, sd: f64) -> (f64, f64) {
    (0.5 * (excess / sd).powi(2), excess / (sd * sd))
}

/// It bends as `normal` does at the centre.
fn heavy(excess: f64, sd: f64) -> (f64, f64) {
    let width = (TAIL_DOF + 1.0) * sd * sd;
    (0.5 * (TAIL_DOF + 1.0) * (excess * excess / width).ln_1p(), (TAIL_DOF + 1.0) * excess / (width + excess * excess))
}
