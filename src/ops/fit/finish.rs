//! From a resolved spec to a factored model and its reply.

use super::Findings;
use crate::gp::fit::{checks, varying_noise};
use crate::gp::solver::{Accuracy, Choice, Cost};
use crate::gp::{Model, Progress};
use crate::ops::fitted::{self, Fitted, State};
use crate::ops::form::{self, Form};
use crate::ops::rows::Rows;
use crate::ops::{self, Context, variogram};
use crate::wire::{Approximation, Coefficient, Failure, ModelReply, ModelSpec, Result, SolverType};

/// The model is built from the resolved spec alone, so posting that spec gives the same model. That is the
/// `open` form's own, if it left nothing to estimate.
pub fn finish(
    resolved: Option<ModelSpec>,
    open: &Form,
    rows: Rows,
    findings: Findings,
    pass: Cost,
    context: &impl Context,
    progress: Progress,
) -> Result<Fitted> {
    let Findings { parameters, candidates, reasons, mut warnings, sample, estimated_with, request, parent, .. } =
        findings;
    let closed =
        context.compute(pass, || resolved.map(|spec| Form::new(spec, &rows.frame, &rows.observations)).transpose())?;
    let form = closed.as_ref().unwrap_or(open);
    let extension = parent.map(|parent| extended(parent, form, pass, context, progress)).transpose()?.flatten();
    let (model, cost, accuracy) = extension.map_or_else(|| factored(form, pass, context, progress), Ok)?;
    let members = sample.map_or(Vec::new(), |sample| sample.thinned(fitted::ensemble_size(&model)));
    let is_chosen = !reasons.is_empty();
    let draws = parent.map_or_else(
        || members.iter().map(|values| open.slots.numbers(values)).collect(),
        |parent| parent.state.draws.clone(),
    );
    let state = State::new(&model, draws, request);
    context.compute(pass + state.ensemble_cost(&model, cost), || {
        let found = checks::model_warnings(&model)?.into_iter().chain(accuracy.and_then(|accuracy| accuracy.warning()));
        // A kernel that was chosen for exact values is as good as singular by design.
        warnings.extend(
            found.filter(|warning| !is_chosen || warning.code != "jitter_added").map(|warning| rows.explain(warning)),
        );
        let (count, log_likelihood) = ((parameters.len() + model.problem.trend.len()) as f64, model.log_likelihood());
        let coefficients = model.problem.trend.terms.iter().zip(model.posterior.coefficients());
        let coefficients = coefficients.map(|(term, (value, variance))| Coefficient {
            name: term.name.clone(),
            value,
            standard_error: variance.sqrt(),
        });
        let reply = ModelReply {
            id: ops::new_id(),
            name: form.spec.name.clone(),
            created_at: ops::now(),
            parent: None,
            spec: form.spec.clone(),
            length_unit: rows.frame.crs.as_ref().map(|crs| crs.length_unit().into()),
            solver: state.solver,
            estimated_with: estimated_with
                .map(|method| SolverType::of(method).0)
                .or(parent.and_then(|parent| parent.reply.estimated_with)),
            rows_used: rows.records(None).len(),
            log_likelihood,
            aic: 2.0 * (count - log_likelihood),
            bic: count * (rows.kept.len() as f64).ln() - 2.0 * log_likelihood,
            coefficients: coefficients.collect(),
            shape: variogram::shape(&model.problem),
            parameters,
            reasons,
            candidates,
            approximation: accuracy.map(|accuracy| Approximation {
                neighbours: accuracy.method.abilities().neighbours.unwrap_or_default(),
                rank: accuracy.method.abilities().rank,
                mean_error: accuracy.mean_error,
                sd_error: accuracy.sd_error,
            }),
            warnings,
        };
        if ![reply.bic]
            .into_iter()
            .chain(reply.coefficients.iter().flat_map(|term| [term.value, term.standard_error]))
            .all(f64::is_finite)
        {
            return Err(Failure::invalid("/dataset", "the model's numbers overflow; rescale the data"));
        }
        Fitted::new(reply, state, rows, model, progress)
    })
}

/// With what it cost, and how accurate an approximation is.
type Factored = (Model, Cost, Option<Accuracy>);

fn factored(form: &Form, pass: Cost, context: &impl Context, progress: Progress) -> Result<Factored> {
    let (workload, problem) = (form::workload(&form.spec, 0, context.memory_limit()), &form.problem);
    let mut choice = context.compute(pass + workload.settling_cost(&problem.system), || {
        checks::require_covariance(&problem.system.prior.kernel, &problem.system.prior.points)?;
        Ok(workload.settle(&problem.system, &problem.residuals, progress)?)
    })?;
    let varies = form.spec.noise.varies == Some(true);
    let of_noise = if varies { varying_noise::field_cost(problem) } else { Cost::default() };
    loop {
        let Choice { method, cost, accuracy } = choice;
        let model = context.compute(pass + cost + of_noise, || Ok(Model::new(problem.clone(), method, progress)?))?;
        let accuracy = accuracy.map(|accuracy| accuracy.refined(model.posterior.mean_errors));
        let has_failed = accuracy.is_some_and(|accuracy| !accuracy.is_refined());
        match has_failed
            .then(|| context.compute(pass + cost, || Ok(workload.last_resort(&problem.system))))
            .transpose()?
        {
            Some(Some(exact)) => choice = exact,
            _ => return Ok((model, cost + of_noise, accuracy)),
        }
    }
}

/// `None` unless the parent's factor can be carried on, and its solver is still the one to use.
fn extended(
    parent: &Fitted,
    form: &Form,
    pass: Cost,
    context: &impl Context,
    progress: Progress,
) -> Result<Option<Factored>> {
    let (workload, system, method) =
        (form::workload(&form.spec, 0, context.memory_limit()), &form.problem.system, parent.model.method);
    let price = || {
        let is_chosen =
            workload.choose(system).is_ok_and(|choice| SolverType::of(choice.method).0 == parent.state.solver);
        let is_carried_on = is_chosen && parent.is_as_stored && parent.model.is_continued_by(&form.problem);
        Ok(workload.price(system, method).ok().filter(|_| is_carried_on))
    };
    let Some(Choice { cost, .. }) = context.compute(pass, price)? else { return Ok(None) };
    let share = 1.0 - parent.model.problem.len() as f64 / form.problem.len() as f64;
    let flops = cost.flops * if method.abilities().is_dense { 3.0 * share + 0.01 } else { 0.2 };
    let model = context
        .compute(pass + Cost { flops, ..cost }, || Ok(parent.model.extended(form.problem.clone(), progress)?))?;
    let accuracy =
        parent.reply.approximation.as_ref().map(|known| Accuracy::known(method, known.mean_error, known.sd_error));
    Ok(model.map(|model| (model, cost, accuracy)))
}
