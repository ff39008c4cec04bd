//! Fitting a model: choose what the spec leaves open, estimate its parameters, and factor.

mod choose;
mod estimate;
mod finish;
mod lambda;

use std::sync::Arc;

pub use choose::Calendar;
use choose::Sample;

use super::form::Form;
use super::rows::{Rows, roles, source};
use super::{Context, Dataset, Fitted, Outcome, check_model_name, only_for};
use crate::gp::Progress;
use crate::gp::fit::{Estimate, mcmc};
use crate::gp::solver::{Cost, Method};
use crate::wire::{
    self, Candidate, DatasetOptions, DatasetSource, Estimated, Failure, FitMethod, FitSpec, ModelReply, ModelSpec,
    Result, SolverType, Warning, limits,
};

/// What has been learnt of a model before its last factorisation.
#[derive(Default)]
struct Findings<'a> {
    parameters: Vec<Estimated>,
    candidates: Vec<Candidate>,
    warnings: Vec<Warning>,
    reasons: Vec<String>,
    /// What the choice of a kernel found.
    head_start: Option<Estimate>,
    sample: Option<mcmc::Sample>,
    /// The model that gave the parameters, if rows are appended to one.
    parent: Option<&'a Fitted>,
    /// Unless it left nothing to choose or fit.
    request: Option<ModelSpec>,
    estimated_with: Option<Method>,
}

pub fn fit(body: &[u8], context: &impl Context) -> Result<Outcome> {
    let (mut spec, inline) = context.compute(super::reading_cost(body.len()), || {
        let mut spec: ModelSpec = wire::parse(body)?;
        let inline = match std::mem::take(&mut spec.dataset) {
            DatasetSource::Inline(request) => {
                let options = DatasetOptions { inline: Some(true), ..DatasetOptions::default() };
                Some(Arc::new(Dataset::from_json(*request, options, "/dataset")?))
            }
            id => {
                spec.dataset = id;
                None
            }
        };
        Ok((spec, inline))
    })?;
    let dataset = inline
        .clone()
        .map_or_else(|| context.dataset(spec.dataset.id()), Ok)
        .map_err(|failure| failure.pointing_at("/dataset"))?;
    spec.dataset = DatasetSource::Id(dataset.reply.id.clone());
    spec.name.as_deref().map_or(Ok(()), check_model_name)?;
    check_keep(&spec)?;
    complete(&mut spec.fit)?;
    let dataset = source::prepared(dataset, &mut spec, context)?;

    let fitted = fit_to(&dataset, spec, Cost::default(), context, context.progress())?;
    let outcome = Outcome::json(&fitted.reply);
    Ok(Outcome { dataset: inline, model: Some(Arc::new(fitted)), ..outcome })
}

/// `held` is what the caller has in memory meanwhile.
pub fn fit_to(
    dataset: &Dataset,
    request: ModelSpec,
    held: Cost,
    context: &impl Context,
    mut progress: Progress,
) -> Result<Fitted> {
    let (pass, mut spec) = (held + dataset.model_pass_cost(&request), request.clone());
    let (mut rows, mut form) = context.compute(pass, || {
        roles::complete(&mut spec, dataset)?;
        choose::admit_zeros(&mut spec, dataset);
        let rows = Rows::for_fitting(dataset, &spec)?;
        let form = Form::new(spec.clone(), &rows.frame, &rows.observations)?;
        require_enough_rows(&form)?;
        Ok((rows, form))
    })?;
    let pass = pass + form.problem.cost();
    let mut findings = Findings::default();
    let has_choices = spec.kernel.is_none() || !lambda::open(&spec).is_empty();
    if has_choices {
        (rows, form) = context.compute(pass + pass + Sample::cost(&rows), || {
            let (sample, progress) = (Sample::new(&form, &rows, context.memory_limit()), progress.part(0.0, 0.3));
            findings.parameters = lambda::resolve(&mut spec, &sample, progress)?;
            if spec.kernel.is_none() {
                let choice = choose::choose(&spec, request.likelihood.is_none(), &sample, progress)?;
                (spec, findings.head_start) = (choice.spec, choice.estimate);
                (findings.candidates, findings.reasons) = (choice.candidates, choice.reasons);
            }
            let rows = Rows::for_fitting(dataset, &spec)?;
            let form = Form::new(spec.clone(), &rows.frame, &rows.observations)?;
            Ok((rows, form))
        })?;
        progress = progress.part(0.3, 1.0);
    }
    findings.warnings = rows.warnings.clone();
    findings.request = (has_choices || form.is_open()).then_some(request);
    let mut spec = None;
    if form.is_open() {
        spec = Some(estimate::resolve(&form, pass, &mut findings, context, progress.part(0.0, 0.85))?);
        progress = progress.part(0.85, 1.0);
    }
    finish::finish(spec, &form, rows, findings, pass, context, progress)
}

/// With new rows, a grid may no longer be complete.
pub(super) fn with_any_solver(mut spec: ModelSpec) -> ModelSpec {
    if spec.solver.r#type == SolverType::Grid {
        spec.solver.r#type = SolverType::Auto;
    }
    spec
}

/// The parent's parameters on other rows. `request` is what would fit them again.
pub(super) fn extend(
    parent: &Fitted,
    dataset: &Dataset,
    first_new: usize,
    spec: ModelSpec,
    request: Option<ModelSpec>,
    held: Cost,
    context: &impl Context,
) -> Result<Fitted> {
    let (pass, spec) = (held + dataset.model_pass_cost(&spec), with_any_solver(spec));
    let (rows, form) = context.compute(pass, || {
        let checked =
            if parent.reply.warnings.iter().all(|warning| warning.code != "duplicate_rows") { first_new } else { 0 };
        let rows = Rows::in_frame(dataset, &spec, parent.rows.frame.clone(), checked)?;
        Form::new(spec.clone(), &rows.frame, &rows.observations).map(|form| (rows, form))
    })?;
    let ModelReply { parameters, candidates, reasons, .. } = &parent.reply;
    let findings = Findings {
        parameters: parameters.clone(),
        candidates: candidates.clone(),
        reasons: reasons.clone(),
        warnings: rows.warnings.clone(),
        parent: Some(parent),
        request,
        ..Findings::default()
    };
    finish::finish(None, &form, rows, findings, pass + form.problem.cost(), context, context.progress())
}

/// About what `fit_to` took for this model, in flops.
pub fn work(fitted: &Fitted, request: &ModelSpec, memory_limit: u64) -> Result<f64> {
    let choosing = if request.kernel.is_none() { Sample::cost(&fitted.rows).flops } else { 0.0 };
    Ok(choosing + estimate::work(fitted, memory_limit)?)
}

pub(super) fn check_keep(spec: &ModelSpec) -> Result<()> {
    only_for(spec.keep.is_some() && spec.name.is_none(), "/keep", "a model with a `name`")?;
    spec.keep.map_or(Ok(0), |keep| limits::within(keep, 1, i32::MAX as usize, "versions to keep", "/keep")).map(drop)
}

fn complete(fit: &mut FitSpec) -> Result<()> {
    for (is_given, pointer, method, owner) in [
        (fit.draws.is_some(), "/fit/draws", FitMethod::Mcmc, "`mcmc`"),
        (fit.max_lag.is_some(), "/fit/max_lag", FitMethod::Variogram, "`variogram`"),
        (fit.bins.is_some(), "/fit/bins", FitMethod::Variogram, "`variogram`"),
    ] {
        only_for(is_given && fit.method != method, pointer, owner)?;
    }
    if fit.method == FitMethod::Mcmc {
        fit.seed.get_or_insert_with(super::new_seed);
        let draws = *fit.draws.get_or_insert(1000);
        limits::within(draws, 4 * mcmc::CHAINS, limits::POSTERIOR_DRAWS, "draws", "/fit/draws")?;
    }
    Ok(())
}

fn require_enough_rows(form: &Form) -> Result<()> {
    let (rows, needed) = (form.problem.len(), form.problem.trend.len() + 2);
    if !form.is_open() || rows >= needed {
        return Ok(());
    }
    Err(Failure::invalid(
        "/dataset",
        format!("fitting needs at least {needed} rows, and there are {rows}; give every parameter as a number"),
    ))
}
