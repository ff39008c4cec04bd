//! A fitted model.

use std::borrow::Cow;
use std::io::{Read, Write};

use super::inference::varying_noise::{self, NoiseField};
use super::inference::{self, PseudoObservations};
use super::math::parallel;
use super::refinement::Correction;
use super::solver::{Method, System};
use super::{Error, NoiseModel, Posterior, Problem, Progress, Result, Supports, Targets, codec};

pub struct Model {
    /// At the fitted parameters, or at their posterior medians.
    pub problem: Problem,
    pub method: Method,
    pub posterior: Posterior,
    noise_field: Option<NoiseField>,
    /// The process at each retained posterior draw of the parameters. Empty for a point estimate.
    ensemble: Vec<Posterior>,
}

/// What it takes to read a model's bytes.
#[derive(Clone, Copy)]
pub struct Recipe {
    pub method: Method,
    pub jitter: f64,
    pub is_corrected: bool,
}

impl Model {
    pub fn new(problem: Problem, method: Method, progress: Progress) -> Result<Self> {
        let solver = method.solver(&problem.system, u64::MAX, progress.silent())?;
        let factoring = if method.abilities().neighbours.is_some() { progress.part(0.0, 0.5) } else { progress };
        let (problem, posterior, noise_field) = match &*problem.noise_model {
            NoiseModel::Varying { kernel, .. } => {
                let (posterior, field) = varying_noise::alternate(&problem, kernel, &*solver, factoring)?;
                (posterior.problem.with_system(posterior.problem.system.with_jitter(0.0)), posterior, Some(field))
            }
            _ => (problem.clone(), inference::infer_fully(&problem, &*solver, None, factoring)?, None),
        };
        let posterior = posterior.refined(method, progress.part(0.5, 1.0))?;
        Ok(Self { problem, method, posterior, noise_field, ensemble: Vec::new() })
    }

    /// Whether the problem has this model's Gaussian rows, under the same prior and noise, and then more.
    pub fn is_continued_by(&self, problem: &Problem) -> bool {
        let (own, next, rows) = (self.posterior.factor.system(), &problem.system, self.problem.len());
        let sample = own.prior.points.thinned(31);
        let covariances = |system: &System| system.prior.kernel.matrix(&sample, &sample);
        rows < problem.len()
            && !own.noise.is_provisional
            && !next.noise.is_provisional
            && self.posterior.pseudo.is_none()
            && own.prior.points.width() == next.prior.points.width()
            && (0..own.prior.points.width())
                .all(|axis| next.prior.points.axis(axis).starts_with(own.prior.points.axis(axis)))
            && (0..rows).all(|row| own.noise.of_row(row) == next.noise.of_row(row))
            && covariances(own) == covariances(next)
    }

    /// For a problem that continues this one. `None` if it had better be factored anew.
    pub fn extended(&self, problem: Problem, progress: Progress) -> Result<Option<Self>> {
        let attempt = || {
            let Some(factor) = self.posterior.factor.extended(&problem.system, progress.part(0.0, 0.5))? else {
                return Ok(None);
            };
            Posterior::new(&problem, factor, progress.silent())?.refined_after(&self.posterior, progress.silent())
        };
        let posterior = match attempt() {
            Err(Error::NotPositiveDefinite) => None,
            outcome => outcome?,
        };
        Ok(posterior.map(|posterior| Self {
            problem,
            method: self.method,
            posterior,
            noise_field: None,
            ensemble: Vec::new(),
        }))
    }

    pub fn recipe(&self) -> Recipe {
        let jitter = self.posterior.factor.system().noise.jitter;
        Recipe { method: self.method, jitter, is_corrected: self.posterior.correction().is_some() }
    }

    /// What inference found of the rows, if anything, then the factor, and then any correction.
    pub fn encode(&self, out: &mut dyn Write) -> Result<()> {
        if let Some(NoiseField { posterior: field, .. }) = &self.noise_field {
            let (shares, evidence) = (self.problem.system.noise.shares.as_deref(), &field.problem.observations);
            for list in [shares, Some(&evidence.values), evidence.errors.as_deref()] {
                codec::write(out, list.unwrap_or_default())?;
            }
        }
        if let Some(PseudoObservations { values, variances }) = &self.posterior.pseudo {
            codec::write(out, values)?;
            codec::write(out, variances)?;
        }
        self.posterior.factor.encode(out)?;
        self.posterior.correction().map_or(Ok(()), |correction| correction.encode(out))
    }

    /// Reads what `encode` wrote for this problem.
    pub fn decode(
        mut problem: Problem,
        Recipe { method, jitter, is_corrected }: Recipe,
        input: &mut dyn Read,
        progress: Progress,
    ) -> Result<Self> {
        let rows = problem.len();
        let mut list = || {
            let mut values = vec![0.0; rows];
            codec::read_into(input, &mut values).map(|()| values)
        };
        let mut noise_field = None;
        if let NoiseModel::Varying { kernel, .. } = &*problem.noise_model.clone() {
            problem = problem.with_noise_shares(list()?.into());
            noise_field = Some(NoiseField::new(&problem, kernel, (list()?, list()?), progress)?);
        }
        let (mut system, mut pseudo) = (problem.system.with_jitter(jitter), None);
        if !problem.is_gaussian() {
            system.noise =
                pseudo.insert(PseudoObservations { values: list()?.into(), variances: list()?.into() }).noise(jitter);
        }
        let mut posterior =
            Posterior::given(&problem, pseudo, method.decode(&system, input, progress.silent())?, progress)?;
        if is_corrected {
            // The part that it shares ends with the correction of the model that wrote it.
            if posterior.factor.shared_parts() > 0 {
                Correction::read(input)?;
            }
            posterior.correct(Correction::decode(&system.prior, input, progress.silent())?);
        }
        Ok(Self { problem, method, posterior, noise_field, ensemble: Vec::new() })
    }

    /// Makes predictions average over the same data at other values of the parameters.
    pub fn averaged_over(self, problems: Vec<Problem>, progress: Progress) -> Result<Self> {
        let shares = self.problem.system.noise.shares.as_ref().filter(|_| self.noise_field.is_some());
        let members = parallel::try_map(problems, |problem| {
            let problem = shares.map_or_else(|| problem.clone(), |shares| problem.with_noise_shares(shares.clone()));
            inference::infer_by(&problem, self.method, self.posterior.pseudo.as_ref(), progress.silent())?
                .refined_like(&self.posterior, progress.silent())
        });
        Ok(Self { ensemble: members?, ..self })
    }

    /// What predictions average over.
    pub fn members(&self) -> &[Posterior] {
        if self.ensemble.is_empty() { std::slice::from_ref(&self.posterior) } else { &self.ensemble }
    }

    pub fn variates(&self) -> usize {
        self.problem.observations.variates()
    }

    /// The targets as points of one variate.
    pub fn address<'a>(&self, targets: &'a Targets, variate: usize) -> Cow<'a, Targets> {
        if self.variates() == 1 {
            Cow::Borrowed(targets)
        } else {
            Cow::Owned(targets.for_variates(variate..variate + 1))
        }
    }

    /// What the noise at each support is, as a multiple of a response's own.
    pub fn noise_shares(
        &self,
        supports: &Supports,
        progress: Progress,
    ) -> Result<impl Fn(usize) -> f64 + Sync + use<>> {
        let shares = self.noise_field.as_ref().map(|field| field.shares(supports, progress.silent())).transpose()?;
        Ok(move |support: usize| shares.as_ref().map_or(1.0, |shares| shares[support]))
    }

    pub fn is_linear(&self) -> bool {
        self.problem.transforms.iter().all(|transform| transform.is_linear())
    }

    /// The mean of back-transformed values is not the back-transform of their mean.
    pub fn carries_back_by_point(&self, targets: &Targets) -> bool {
        !targets.supports.are_points() && !self.is_linear()
    }

    /// In the target's units.
    pub fn log_likelihood(&self) -> f64 {
        self.posterior.log_likelihood + self.problem.log_jacobian()
    }

    pub fn bytes(&self) -> u64 {
        let of_posterior = |posterior: &Posterior| {
            let Posterior { problem, factor, pseudo, .. } = posterior;
            let for_each_row = problem.system.prior.points.width()
                + 4 * problem.columns.ncols()
                + if pseudo.is_some() { 10 } else { 5 };
            factor.bytes()
                + posterior.correction().map_or(0, Correction::bytes)
                + 8 * (problem.len() * for_each_row) as u64
        };
        (1 + self.ensemble.len() as u64) * of_posterior(&self.posterior)
            + self.noise_field.as_ref().map_or(0, |field| of_posterior(&field.posterior))
    }
}
