//! Fitting the λ of a Box-Cox transform that was asked for, by its profile likelihood on a subsample.

use super::choose::Sample;
use crate::gp::Progress;
use crate::gp::fit::Estimate;
use crate::gp::math::optimise;
use crate::ops::form::MAX_LAMBDA;
use crate::wire::{
    Estimated, Failure, FitMethod, ModelSpec, Parameter, PerTarget, Result, Steering, TransformSpec, TransformType,
};

/// Zero has no logarithm.
const LEAST_LAMBDA_WITH_ZEROS: f64 = 0.02;
const PRECISION: f64 = 0.01;

/// Each target whose λ is to be fitted.
pub fn open(spec: &ModelSpec) -> Vec<(usize, Steering)> {
    let steered = |variate: usize| {
        if let (_, Some(Parameter::Fitted(steering))) = spec.transform_of(variate) {
            Some((variate, steering))
        } else {
            None
        }
    };
    (0..spec.target.names().len()).filter_map(steered).collect()
}

/// Writes each λ into the spec. One of several targets is judged alone, under a plain Matérn.
pub fn resolve(spec: &mut ModelSpec, sample: &Sample, progress: Progress) -> Result<Vec<Estimated>> {
    let variates = spec.target.names().len();
    let mut found = Vec::new();
    for (variate, steering) in open(spec) {
        let value = if variates == 1 {
            best(spec, sample, &steering, progress)?
        } else {
            let (alone, own) = sample.of_variate(spec, variate);
            best(&alone, &own, &steering, progress)?
        };
        let mut lambdas: Vec<_> = (0..variates).map(|variate| spec.transform_of(variate).1).collect();
        lambdas[variate] = Some(Parameter::Fixed(value));
        let (lambda, pointer) = match variates {
            1 => (PerTarget::All(Parameter::Fixed(value)), "/transform/lambda".into()),
            _ => (PerTarget::Each(lambdas), format!("/transform/lambda/{variate}")),
        };
        spec.transform = Some(TransformSpec { r#type: TransformType::BoxCox, lambda: Some(lambda) });
        found.push(Estimated { pointer, value, posterior: None });
    }
    Ok(found)
}

fn best(spec: &ModelSpec, sample: &Sample, steering: &Steering, progress: Progress) -> Result<f64> {
    let least = if spec.floor_of(0) == Some(0.0) { LEAST_LAMBDA_WITH_ZEROS } else { 0.0 };
    let bounds = (steering.min.unwrap_or(0.0).max(least), steering.max.unwrap_or(2.0));
    if ![0.0, bounds.0, bounds.1, MAX_LAMBDA].is_sorted() || steering.prior.is_some() {
        let detail = format!("`lambda` takes bounds from 0 to {MAX_LAMBDA}, and no prior");
        return Err(Failure::invalid("/transform/lambda", detail));
    }
    // The last peak, with its values as offsets from their own first guess.
    let mut last: Option<Estimate> = None;
    let mut misfit = |lambda: f64| -> Result<f64> {
        let mut spec = ModelSpec { seasons: None, ..spec.clone() };
        spec.transform
            .iter_mut()
            .for_each(|transform| transform.lambda = Some(PerTarget::All(Parameter::Fixed(lambda))));
        let is_pure = matches!(spec.fit.method, FitMethod::Ml | FitMethod::Reml);
        let form = sample.form(spec)?;
        let space = form.space();
        let mut start = last.clone();
        start
            .iter_mut()
            .flat_map(|start| start.values.iter_mut().enumerate())
            .for_each(|(slot, value)| *value = space.shifted(slot, *value));
        let found = last.insert(sample.search(&form, &space, !is_pure).maximise(start.as_ref(), progress.silent())?);
        found.values.iter_mut().enumerate().for_each(|(slot, value)| *value = space.offset(slot, *value));
        Ok(found.misfit - if is_pure { form.problem.log_jacobian() } else { form.problem.evidence_offset() })
    };
    let lambda = optimise::golden_section(bounds, PRECISION, |lambda| {
        let found = misfit(lambda).unwrap_or(f64::INFINITY);
        progress.check().map(|()| found)
    })?;
    Ok([bounds.0, bounds.1].into_iter().find(|bound| (bound - lambda).abs() < PRECISION).unwrap_or(lambda))
}
