//! Where to measure next. Picks are greedy, and each is conditioned on before the next is chosen.

mod candidates;
pub mod improvement;
mod reduction;

use candidates::Candidates;

use super::math::stats;
use super::solver::{Cost, Spread};
use super::{Model, Progress, Result, Targets};

#[derive(Clone, Copy)]
pub enum Goal {
    Variance,
    /// In the target's units.
    Threshold(f64),
    /// The highest value of the target times this sign.
    Extreme(f64),
}

pub struct Question<'a> {
    pub model: &'a Model,
    pub variate: usize,
    pub goal: Goal,
    pub count: usize,
}

impl Question<'_> {
    pub fn cost(&self, targets: usize) -> Cost {
        self.model.posterior.krige_cost(targets, targets, Spread::Variances) + Candidates::cost(self, targets)
    }

    /// The index of each pick, and its gain.
    pub fn among(&self, targets: &Targets, progress: Progress) -> Result<Vec<(usize, f64)>> {
        match self.goal {
            Goal::Extreme(sign) => improvement::among(self, sign, targets, progress),
            _ => reduction::among(self, targets, progress),
        }
    }

    /// Of a new measurement at each target, in the latent units. For counts it is that of a typical row.
    fn noises(&self, targets: &Targets, progress: Progress) -> Result<Vec<f64>> {
        let Model { problem, posterior, .. } = self.model;
        if let Some(pseudo) = posterior.pseudo.as_ref().filter(|_| problem.likelihood.counts().is_some()) {
            let own = problem.observations.part(&pseudo.variances, self.variate);
            return Ok(vec![stats::quantile(&stats::sorted(&own), 0.5); targets.len()]);
        }
        let (noise, share) = (&problem.system.noise, self.model.noise_shares(&targets.supports, progress)?);
        let known = noise.known.as_deref().map_or(0.0, |known| stats::quantile(&stats::sorted(known), 0.5));
        let common = problem.response(self.variate).noise;
        Ok((0..targets.len()).map(|target| common * share(target) + known).collect())
    }
}
