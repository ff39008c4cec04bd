//! Ranking several models of one target.

use serde_json::Value;

use super::plan::Plan;
use super::{optimism, refit_work, score, settle, summary};
use crate::ops::{self, Context, Fitted, Outcome};
use crate::wire::{
    Compared, Comparison, ComparisonRequest, Failure, FieldError, ModelReply, Result, ValidateRequest, Warning, limits,
};

pub fn compare(body: &[u8], context: &impl Context) -> Result<Outcome> {
    let ComparisonRequest { models, method, refit, folds, column, horizon, block_size, dataset, seed, target } =
        ops::parse(body, context)?;
    limits::within(models.len(), 1, limits::COMPARED_MODELS, "models", "/models")?;
    let load = |index: usize| {
        context.model(&models[index]).map_err(|failure| failure.pointing_at(&format!("/models/{index}")))
    };
    // The field that cannot be met comes first, and then the model that cannot meet it.
    let blame = |index: usize, mut failure: Failure| {
        if failure.status == 422 {
            failure.errors.push(FieldError { pointer: format!("/models/{index}"), detail: failure.detail.clone() });
        }
        failure
    };
    let first = load(0)?;
    let target = first.reply.spec.target.names()[first.variate(target.as_deref())?].clone();
    let records = |fitted: &Fitted| Some(fitted.rows.records(Some(fitted.variate(Some(&target)).ok()?)));
    let request = ValidateRequest {
        method,
        refit,
        folds,
        column,
        horizon,
        block_size,
        dataset,
        seed,
        target: Some(target.clone()),
        carry: Vec::new(),
    };
    let (mut items, mut warnings) = (Vec::new(), Vec::new());
    let mut work = None;
    for index in 0..models.len() {
        let fitted = load(index)?;
        if fitted.reply.spec.dataset.id() != first.reply.spec.dataset.id() || fitted.variate(Some(&target)).is_err() {
            return Err(Failure::invalid(
                format!("/models/{index}"),
                "only models of one dataset and one target can be compared",
            ));
        }
        if records(&fitted) != records(&first) {
            let detail = format!(
                "`{}` and `{}` use different rows, so their likelihoods cannot be compared, \
                 and their scores only roughly",
                models[0], models[index]
            );
            warnings.push(Warning::new("rows_differ", detail));
        } else if fitted.rows.kept != first.rows.kept {
            let detail = format!(
                "`{}` and `{}` have different targets beside this one, so only their scores can be compared",
                models[0], models[index]
            );
            warnings.push(Warning::new("rows_differ", detail));
        }
        if let (_, true) = settle(&request, || Ok(Some(0.0)))? {
            let own = refit_work(&fitted, &request, context).map_err(|failure| blame(index, failure))?;
            work = work.into_iter().chain(own).reduce(|a: f64, b| a + b);
        }
    }
    let (method, refits) = settle(&request, || Ok(work))?;
    for (index, reference) in models.iter().enumerate() {
        let fitted = load(index)?;
        let assess = || {
            let plan = Plan::new(&fitted, &request, method, context)?;
            let (scored, refitted) =
                score(&fitted, &plan, refits, context, context.progress().step(index, models.len()))?;
            Ok((summary(&fitted, &scored)?.1, refitted, optimism(&fitted, &plan, refitted)))
        };
        let (scores, refitted, flattery) = assess().map_err(|failure| blame(index, failure))?;
        warnings.extend(
            flattery.map(|warning| Warning { detail: format!("for `{reference}`, {}", warning.detail), ..warning }),
        );
        let reply = &fitted.reply;
        let uncounted = (parameter_count(reply)? - reply.parameters.len()) as f64;
        items.push(Compared {
            id: reply.id.clone(),
            name: reply.name.clone(),
            refitted,
            log_likelihood: reply.log_likelihood,
            aic: reply.aic + 2.0 * uncounted,
            bic: reply.bic + uncounted * (fitted.rows.kept.len() as f64).ln(),
            scores,
        });
    }
    if refits && items.iter().any(|item| !item.refitted) {
        let detail = "some models were refitted for each split, and others have fixed parameters; \
            if those came from these rows, they have seen the answers \
            and score too well, so post them with their parameters left open";
        warnings.push(Warning::new("refitted_beside_fixed", detail));
    }
    items.sort_by(|a, b| a.scores.crps.total_cmp(&b.scores.crps));
    Ok(Outcome::json(&Comparison { method, items, warnings }))
}

/// What AIC and BIC should count. A spec that was posted again has nothing left to fit, yet its numbers came from the data.
fn parameter_count(ModelReply { spec, parameters, .. }: &ModelReply) -> Result<usize> {
    fn gather(node: &Value, is_nu: bool, numbers: &mut Vec<f64>) {
        match node {
            Value::Object(fields) => fields
                .iter()
                .filter(|(name, _)| *name != "offset")
                .for_each(|(name, field)| gather(field, name == "nu" || name == "dof", numbers)),
            Value::Array(items) => items.iter().for_each(|item| gather(item, is_nu, numbers)),
            // No fit ends on 0 or 1, or on a ν of a whole number and a half.
            _ => numbers.extend(
                node.as_f64()
                    .filter(|&number| number != 0.0 && number != 1.0 && !(is_nu && (2.0 * number).fract() == 0.0)),
            ),
        }
    }
    let mut numbers = Vec::new();
    gather(
        &serde_json::to_value((&spec.kernel, &spec.noise, &spec.likelihood, &spec.transform))
            .map_err(Failure::internal)?,
        false,
        &mut numbers,
    );
    // A shared length, and the two halves of a matrix, stand more than once.
    numbers.sort_by(f64::total_cmp);
    numbers.dedup();
    Ok(numbers.len().max(parameters.len()))
}
