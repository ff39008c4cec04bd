//! A spec, checked and joined to its rows: a problem whose fitted parameters are still open.

use std::sync::Arc;

use indexmap::IndexMap;

use super::coordinates::NO_CRS;
use super::kernel::Compiler;
use super::slots::Slots;
use super::{combinations, only_for};
use crate::geo::Frame;
use crate::gp::fit::{Role, Space};
use crate::gp::kernel::Param;
use crate::gp::observation::Likelihood;
use crate::gp::solver::Workload;
use crate::gp::transform::{Transform, TransformKind};
use crate::gp::trend::Level;
use crate::gp::{Formulation, NoiseModel, Observations, Problem};
use crate::wire::{
    self, Covariance, Failure, FitMethod, LikelihoodType, MeanSpec, MeanType, ModelSpec, Parameter, Result,
    TransformSpec, TransformType, limits, of_target,
};

pub const MAX_LAMBDA: f64 = 5.0;

pub struct Form {
    /// With every default filled in.
    pub spec: ModelSpec,
    pub problem: Problem,
    pub slots: Slots,
    /// Of the kernel of noise that varies, which is searched apart.
    pub noise_slots: Slots,
}

impl Form {
    /// A kernel that is left out is a plain Matérn, and a λ that is not yet a number is ½.
    pub fn new(mut spec: ModelSpec, frame: &Frame, observations: &Arc<Observations>) -> Result<Self> {
        combinations::check(&spec, observations)?;
        spec.crs = Some(frame.crs.as_ref().map_or(NO_CRS.into(), ToString::to_string));
        let transforms = (0..observations.variates())
            .map(|variate| transform(&spec, observations, variate))
            .collect::<Result<Vec<_>>>()?;
        let units: Vec<f64> = transforms.iter().map(|transform| transform.unit).collect();
        let (mut slots, mut noise_slots) = (Slots::default(), Slots::default());
        let (names, shares_lengths) = (&spec.inputs, spec.fit.method == FitMethod::Variogram);
        let compile = |kernel: &mut Option<_>, at: &str, slots: &mut Slots| {
            Compiler { names, frame, observations, units: &units, shares_lengths, slots }
                .compile(kernel.get_or_insert_default(), at)
        };
        let kernel = compile(&mut spec.kernel, "/kernel", &mut slots)?;
        let noise = if spec.likelihood.as_ref().is_some_and(|likelihood| likelihood.r#type.counts().is_some()) {
            NoiseModel::Common(Param::fixed(0.0))
        } else if units.len() > 1 {
            let covariance = spec.noise.covariance.get_or_insert(Covariance::Fitted {});
            NoiseModel::Correlated(slots.add_matrix(
                covariance,
                &units,
                NoiseModel::LEAST_CORRELATED,
                "/noise/covariance".into(),
            )?)
        } else {
            let level = slots.add(
                spec.noise.variance.get_or_insert_with(Parameter::fitted),
                Role::Noise,
                "/noise/variance".into(),
            )?;
            match spec.noise.varies {
                Some(true) => NoiseModel::Varying {
                    level,
                    kernel: compile(&mut spec.noise.kernel, "/noise/kernel", &mut noise_slots)?,
                },
                _ => NoiseModel::Common(level),
            }
        };
        let likelihood = likelihood(&mut spec, &mut slots)?;
        let method = spec.fit.method;
        for (slots, takes_priors) in
            [(&slots, matches!(method, FitMethod::Map | FitMethod::Mcmc)), (&noise_slots, method == FitMethod::Map)]
        {
            if let Some(parameter) = slots.parameters.iter().find(|parameter| parameter.steering.prior.is_some()) {
                only_for(
                    !takes_priors,
                    &format!("{}/prior", parameter.name),
                    "the `fit.method` `map`, and to what `mcmc` samples",
                )?;
            }
        }
        let formulation =
            Formulation { level: level(&mut spec.mean, frame, &units)?, transforms, kernel, noise, likelihood };
        Ok(Self { problem: Problem::new(observations.clone(), formulation)?, spec, slots, noise_slots })
    }

    /// The box in which its parameters are searched, with their priors if its method has any.
    pub fn space(&self) -> Space<'_> {
        let space = Space::new(&self.problem, &self.slots.parameters);
        if self.spec.fit.method == FitMethod::Map { space.with_priors(&self.problem) } else { space }
    }

    pub fn is_open(&self) -> bool {
        !(self.slots.parameters.is_empty() && self.noise_slots.parameters.is_empty())
    }

    /// With the values of its slots, and then of its noise's.
    pub fn resolved(&self, values: &[f64], of_noise: &[f64]) -> Result<ModelSpec> {
        let blanks =
            self.slots.matrices().map(|(pointer, size)| (pointer.to_owned(), vec![vec![0.0; size]; size].into()));
        let numbers = self.slots.numbers(values).into_iter().chain(self.noise_slots.numbers(of_noise));
        with_values(&self.spec, blanks.chain(numbers.map(|(pointer, number)| (pointer, number.into()))))
    }
}

/// The spec with numbers written at some pointers.
pub fn with_numbers(spec: &ModelSpec, numbers: &IndexMap<String, f64>) -> Result<ModelSpec> {
    with_values(spec, numbers.iter().map(|(pointer, &number)| (pointer.clone(), number.into())))
}

pub fn with_values(spec: &ModelSpec, values: impl Iterator<Item = (String, serde_json::Value)>) -> Result<ModelSpec> {
    let mut tree = serde_json::to_value(spec).map_err(Failure::internal)?;
    for (pointer, value) in values {
        *tree.pointer_mut(&pointer).ok_or_else(|| Failure::internal(format!("the spec has no {pointer}")))? = value;
    }
    wire::parse_own(&wire::to_json(&tree))
}

/// `evaluations` counts likelihoods with their gradients, and is zero for one factorisation.
pub fn workload(spec: &ModelSpec, evaluations: usize, memory_limit: u64) -> Workload {
    Workload::new(spec.solver.r#type.method(0, 0), evaluations, memory_limit)
}

fn likelihood(spec: &mut ModelSpec, slots: &mut Slots) -> Result<Likelihood> {
    let Some(given) = &mut spec.likelihood else { return Ok(Likelihood::Gaussian) };
    let mut parameter = |field: &mut Option<Parameter>, default: Parameter, role: Role, name: &str| {
        slots.add(field.get_or_insert(default), role, format!("/likelihood/{name}"))
    };
    let shape = match given.r#type {
        LikelihoodType::StudentT => {
            return Ok(Likelihood::StudentT {
                dof: parameter(&mut given.dof, Parameter::Fixed(4.0), Role::Dof, "dof")?,
            });
        }
        LikelihoodType::NegativeBinomial => Some(parameter(&mut given.size, Parameter::fitted(), Role::Size, "size")?),
        _ => None,
    };
    Ok(given.r#type.counts().map_or(Likelihood::Gaussian, |family| Likelihood::Counts { family, shape }))
}

fn transform(spec: &ModelSpec, observations: &Observations, variate: usize) -> Result<Transform> {
    if let Some(family) = spec.likelihood_type().counts() {
        return Ok(Transform::new(family.link, &[], None, None));
    }
    Ok(observations.transform(variate, kind(spec, variate)?, spec.floor_of(variate))?)
}

fn kind(spec: &ModelSpec, variate: usize) -> Result<TransformKind> {
    let is_stray = |transform: &TransformSpec| transform.lambda.is_some() && transform.r#type != TransformType::BoxCox;
    only_for(spec.transform.as_ref().is_some_and(is_stray), "/transform/lambda", "`box_cox`")?;
    match spec.transform_of(variate) {
        (TransformType::None, _) => Ok(TransformKind::Identity),
        (TransformType::NormalScore, _) => Ok(TransformKind::NormalScore),
        (TransformType::Log, _) => Ok(TransformKind::LOG),
        (_, Some(Parameter::Fitted(_))) => Ok(TransformKind::BoxCox { lambda: 0.5 }),
        (_, Some(Parameter::Fixed(lambda @ 0.0..=MAX_LAMBDA))) => Ok(TransformKind::BoxCox { lambda }),
        _ => Err(Failure::invalid(
            "/transform/lambda",
            format!("`lambda` is a number from 0 to {MAX_LAMBDA}; below 0 the back-transformed mean is infinite"),
        )),
    }
}

fn level(mean: &mut MeanSpec, frame: &Frame, units: &[f64]) -> Result<Level> {
    let kind = *mean.r#type.get_or_insert_default();
    only_for(mean.value.is_some() && kind != MeanType::Known, "/mean/value", "a `known` mean")?;
    only_for(mean.degree.is_some() && kind != MeanType::Polynomial, "/mean/degree", "a `polynomial` mean")?;
    match kind {
        MeanType::Known => (units.iter().enumerate())
            .map(|(variate, unit)| Some(of_target(&mean.value, variate)? / unit))
            .collect::<Option<_>>()
            .map(Level::Known)
            .ok_or_else(|| Failure::invalid("/mean/value", "a `known` mean needs a `value`")),
        MeanType::Constant => Ok(Level::Polynomial { degree: 0 }),
        MeanType::Polynomial => {
            let degree = limits::within(*mean.degree.get_or_insert(1), 0, limits::DEGREE, "degrees", "/mean/degree")?;
            if degree > 0 && frame.is_spherical() {
                let detail = "a polynomial has no meaning on longitude and latitude; give the model a projected `crs`";
                return Err(Failure::invalid("/mean", detail));
            }
            Ok(Level::Polynomial { degree })
        }
    }
}
