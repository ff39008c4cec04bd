//! The posterior of the parameters, by the No-U-Turn sampler of Hoffman and Gelman.

mod convergence;
mod density;

use density::{Density, Whitened};
use nuts_rs::{Chain, CpuMath, DiagNutsSettings, Settings};

use super::maximum_likelihood::MaximumLikelihood;
use super::objective::WarmStart;
use super::{Estimate, Hyperprior, Role, Space};
use crate::gp::math::{parallel, random, stats};
use crate::gp::solver::Workload;
use crate::gp::{Progress, Result, Subject, Warning};

pub const CHAINS: usize = 4;
const WARM_UP: usize = 100;

/// About how many gradients a sample of this size takes.
pub fn evaluations(draws: usize) -> usize {
    6 * (CHAINS * WARM_UP + draws)
}

pub struct Summary {
    pub mean: f64,
    pub sd: f64,
    pub median: f64,
    pub interval_95: [f64; 2],
    pub r_hat: f64,
    pub effective_size: f64,
}

pub struct Sample {
    /// Each draw holds the value of every fitted parameter. The chains follow one another.
    pub draws: Vec<Vec<f64>>,
    pub summaries: Vec<Summary>,
    divergences: usize,
    /// Where the chains started, and by which solver.
    pub peak: Estimate,
}

/// About `count` draws in all. The trend's coefficients are integrated out under a flat prior.
pub fn sample(search: &MaximumLikelihood, count: usize, seed: u64, progress: Progress) -> Result<Sample> {
    let space = search.space;
    let estimate = search.maximise(None, progress.part(0.0, 0.05))?;
    let (peak, workload) = (estimate.values.clone(), Workload { tightenings: estimate.tightenings, ..search.workload });
    let mut objective = search.objective(search.problem, workload, &peak, 0.0, progress)?;
    objective.evaluate(&space.position(&peak))?;
    objective.warm_start = WarmStart::Fixed(objective.warm_start.get());
    let priors: Vec<Hyperprior> = (0..space.len()).map(|slot| prior(space, slot, peak[slot])).collect();
    let mut bounds = space.bounds();
    for (slot, bound) in bounds
        .iter_mut()
        .enumerate()
        .filter(|(slot, _)| matches!(space.parameters[*slot].role, Role::Azimuth | Role::Tilt))
    {
        // A bearing repeats every half turn.
        *bound = (
            bound.0.max(space.coordinate(slot, peak[slot] - 90.0)),
            bound.1.min(space.coordinate(slot, peak[slot] + 90.0)),
        );
    }
    let density = Density { objective: &objective, space, priors: &priors, bounds: &bounds };
    let whitened = Whitened::new(density, &space.position(&peak), progress.silent())?;
    let length = count.div_ceil(CHAINS);
    let counter = progress.part(0.05, 1.0).counter(CHAINS * (WARM_UP + length));
    let failed = |error: anyhow::Error| {
        progress.check().err().unwrap_or_else(|| Subject::Fit.error(format!("the sampler failed: {error}")))
    };
    let chains = parallel::try_map(0..CHAINS, |index| {
        let mut stream = random::stream(seed, index);
        let start: Vec<f64> = (0..space.len()).map(|_| random::normal(&mut stream)).collect();
        let mut settings = DiagNutsSettings { num_tune: WARM_UP as u64, maxdepth: 7, ..Default::default() };
        settings.adapt_options.step_size_settings.target_accept = 0.85;
        let mut chain =
            settings.new_chain(index as u64, CpuMath::new(whitened.clone()), &mut stream).map_err(failed)?;
        chain.set_position(&start).map_err(failed)?;
        let (mut draws, mut divergences) = (Vec::new(), 0);
        for step in 0..WARM_UP + length {
            let (round, report) = chain.draw().map_err(failed)?;
            counter.add(1)?;
            if step >= WARM_UP {
                draws.push(space.values(&density.position(&whitened.unbounded(&round)).0));
                divergences += usize::from(report.diverging);
            }
        }
        Ok((draws, divergences))
    });
    let (chains, divergences): (Vec<_>, Vec<usize>) = chains?.into_iter().unzip();
    let draws: Vec<Vec<f64>> = chains.concat();
    let summaries =
        (0..space.len()).map(|slot| summarise(&draws.iter().map(|draw| draw[slot]).collect::<Vec<_>>())).collect();
    Ok(Sample { draws, summaries, divergences: divergences.iter().sum(), peak: estimate })
}

/// With none given, a wide prior around the scale of the data.
fn prior(space: &Space, slot: usize, peak: f64) -> Hyperprior {
    let parameter = &space.parameters[slot];
    let around = |median: f64, log_sd: f64| Hyperprior::LogNormal { median, log_sd };
    parameter.steering.prior.unwrap_or(match parameter.role {
        Role::Correlation => Hyperprior::Normal { mean: 0.0, sd: 1.0 },
        _ if !space.is_logarithmic(slot) => Hyperprior::Uniform,
        Role::Period(_) | Role::Unknown => around(parameter.steering.initial.unwrap_or(peak), 2.0),
        Role::Variance | Role::Noise => around(space.start[slot], 2.0),
        Role::Nu | Role::Dof => around(space.start[slot], 1.0),
        _ => around(space.start[slot], 1.5),
    })
}

pub fn summarise(values: &[f64]) -> Summary {
    let sorted = stats::sorted(values);
    let (r_hat, effective_size) = convergence::diagnose(values, CHAINS);
    Summary {
        mean: stats::mean(values),
        sd: stats::variance(values).sqrt(),
        median: stats::quantile(&sorted, 0.5),
        interval_95: [0.025, 0.975].map(|level| stats::quantile(&sorted, level)),
        r_hat,
        effective_size,
    }
}

impl Sample {
    /// At most `count` draws, evenly spaced.
    pub fn thinned(&self, count: usize) -> Vec<Vec<f64>> {
        self.draws.iter().step_by(self.draws.len().div_ceil(count)).cloned().collect()
    }

    pub fn warnings(&self, space: &Space) -> Vec<Warning> {
        let unmixed = self
            .summaries
            .iter()
            .zip(space.parameters)
            .filter(|(summary, _)| summary.r_hat > 1.05 || summary.effective_size < 100.0);
        let unmixed = unmixed.map(|(Summary { r_hat, effective_size, .. }, parameter)| {
            let detail = format!(
                "`{}` has an R-hat of {r_hat:.3} and {effective_size:.0} effective draws; ask for more `draws`",
                parameter.name
            );
            Warning::new("not_converged", detail).about(&parameter.name)
        });
        let diverged = (self.divergences * 100 > self.draws.len()).then(|| {
            Warning::new(
                "divergences",
                format!("{} of {} transitions diverged; tighter priors may help", self.divergences, self.draws.len()),
            )
        });
        unmixed.chain(diverged).collect()
    }
}
