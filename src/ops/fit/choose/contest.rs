//! Fits candidates to the sample, and ranks them by their evidence less a handicap for each feature.

use rayon::prelude::*;

use super::design::{Design, Freedom, Noise};
use super::handicap::{self, Domain};
use super::reasons::description;
use super::sample::Sample;
use super::seasons::Calendar;
use crate::gp::fit::residuals::Residuals;
use crate::gp::fit::{Estimate, varying_noise};
use crate::gp::math::linalg::{self, Matrix};
use crate::gp::solver::Method;
use crate::gp::{NoiseModel, Progress, inference};
use crate::ops::form::{self, Form};
use crate::wire::{Failure, FitMethod, FitSpec, ModelSpec, Result, SolverType};

pub struct Trial {
    pub design: Design,
    pub estimate: Estimate,
    pub score: f64,
    form: Form,
    /// Of each value from its first guess.
    offsets: Vec<f64>,
}

impl Trial {
    pub fn is_gaussian(&self) -> bool {
        self.form.problem.is_gaussian()
    }
}

pub struct Contest<'a> {
    pub request: &'a ModelSpec,
    pub sample: &'a Sample<'a>,
    pub domain: Domain,
    pub free: Freedom,
    pub floors: Vec<Option<f64>>,
    pub calendar: Option<Calendar>,
    pub progress: Progress<'a>,
    /// The best first.
    pub trials: Vec<Trial>,
    pub failed: Vec<(Design, Failure)>,
}

impl Contest<'_> {
    pub fn spec(&self, design: &Design) -> ModelSpec {
        design.spec(self.request, self.free, &self.floors, self.calendar.as_ref())
    }

    pub fn leader(&self) -> Result<&Trial> {
        let first_failure = || {
            self.failed.first().map_or_else(|| Failure::internal("nothing was tried"), |(_, failure)| failure.clone())
        };
        self.trials.first().ok_or_else(first_failure)
    }

    /// Tries each of these changes to the leader, and tells whether one took the lead.
    pub fn vary<T>(&mut self, options: impl IntoIterator<Item = T>, change: impl Fn(&mut Design, T)) -> Result<bool> {
        let leader = self.leader()?.design.clone();
        let changed = |option: T| {
            let mut design = leader.clone();
            change(&mut design, option);
            design
        };
        self.enter(options.into_iter().map(changed).collect())?;
        Ok(self.leader()?.design != leader)
    }

    /// Those that cannot be fitted drop out.
    pub fn enter(&mut self, designs: Vec<Design>) -> Result<()> {
        let mut new: Vec<Design> = Vec::new();
        for design in designs {
            let mut known = self
                .trials
                .iter()
                .map(|trial| &trial.design)
                .chain(self.failed.iter().map(|(design, _)| design))
                .chain(&new);
            if known.all(|other| *other != design) {
                new.push(design);
            }
        }
        let outcomes: Vec<Result<Trial>> = new.par_iter().map(|design| self.fit(design)).collect();
        for (design, outcome) in new.into_iter().zip(outcomes) {
            match outcome {
                Ok(trial) => self.trials.push(trial),
                Err(failure) => self.failed.push((design, failure)),
            }
        }
        self.trials.sort_by(|a, b| a.score.total_cmp(&b.score));
        Ok(self.progress.report(1.0 - 0.88f64.powi(self.trials.len() as i32))?)
    }

    fn fit(&self, design: &Design) -> Result<Trial> {
        let (sample, progress) = (self.sample, self.progress.silent());
        if self.request.solver.r#type != SolverType::Auto {
            let form = sample.form_on(self.spec(design), &sample.whole)?;
            form::workload(&form.spec, 0, sample.memory_limit).choose(&form.problem.system.at(&form.space().start))?;
        }
        let request =
            ModelSpec { fit: FitSpec { method: FitMethod::Map, ..FitSpec::default() }, ..self.request.clone() };
        let form = sample.form(design.spec(&request, self.free, &self.floors, self.calendar.as_ref()))?;
        let space = form.space();
        let search = sample.search(&form, &space, true);
        let (mut guesses, mut curvature) = (vec![space.start.clone()], None);
        if let Some(parent) = self.trials.first().filter(|parent| parent.design.seasons == design.seasons) {
            let inherited = space.parameters.iter().enumerate().map(|(slot, parameter)| {
                let known =
                    parent.form.slots.parameters.iter().position(|known| parameter.name.starts_with(&known.name));
                space.shifted(slot, known.map_or(0.0, |known| parent.offsets[known]))
            });
            guesses.insert(0, inherited.collect());
            if parent.design.structure == design.structure {
                // A likelihood's own parameter comes last.
                let entry =
                    |known: &Matrix, i: usize, j: usize| known.get((i, j)).copied().unwrap_or(f64::from(i == j));
                let size = space.len();
                let is_alike = space
                    .parameters
                    .iter()
                    .zip(&parent.form.slots.parameters)
                    .all(|(own, other)| own.role == other.role);
                curvature = parent
                    .estimate
                    .curvature
                    .as_ref()
                    .filter(|_| is_alike)
                    .map(|known| linalg::from_fn(size, size, |i, j| entry(known, i, j)));
                guesses.truncate(if parent.design.likelihood == design.likelihood { 1 } else { 2 });
            }
        }
        let mut estimate = search.sketch(guesses, curvature, progress)?;
        let mut score = handicap::of(design, self.domain, sample) - form.problem.evidence_offset();
        if let (NoiseModel::Varying { kernel, .. }, Noise::Varying) = (&*form.problem.noise_model, design.noise) {
            let found = varying_noise::fit(&search, estimate, kernel, &form.noise_slots.parameters, 1, progress)?;
            (estimate, score) = (found.signal, score + found.penalty);
        }
        let offsets = estimate.values.iter().enumerate().map(|(slot, &value)| space.offset(slot, value)).collect();
        tracing::debug!(model = description(design), score = score + estimate.misfit, "tried a candidate");
        Ok(Trial { design: design.clone(), score: score + estimate.misfit, estimate, offsets, form })
    }

    /// Of the leader.
    pub fn residuals(&self) -> Result<Residuals> {
        let Trial { form, estimate, .. } = self.leader()?;
        let (problem, progress) = (form.problem.at(&estimate.values), self.progress.silent());
        Ok(Residuals::new(
            &inference::infer_by(&problem, estimate.method.unwrap_or(Method::Dense), None, progress)?,
            progress,
        )?)
    }

    /// The leader's noise, as a share of the variance that there is to explain.
    pub fn noise_share(&self) -> Result<f64> {
        let Trial { form, estimate, .. } = self.leader()?;
        Ok(form.problem.system.noise.common.at(&estimate.values).value / form.problem.variance())
    }
}
