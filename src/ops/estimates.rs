//! Predict and simulate.

use super::export::Export;
use super::gradient::Slopes;
use super::placement::{self, Asked, Placement};
use super::{Context, Outcome};
use crate::gp::predict::{self, Wanted};
use crate::gp::simulate::{self, Draws, Summaries};
use crate::gp::solver::Cost;
use crate::wire::{
    Estimates, Failure, Format, PredictOutput, PredictRequest, Result, SimulateOutput, SimulateRequest, Warning, limits,
};

pub fn predict(model: &str, format: Format, body: &[u8], context: &impl Context) -> Result<Outcome> {
    use PredictOutput::{Covariance, Gradient, Mean, Sd, Variance};
    let mut request: PredictRequest = super::parse(body, context)?;
    let inline = placement::inline(&mut request.at, body.len(), context)?;
    let PredictRequest { ref at, ref block, ref carry, ref quantiles, ref thresholds, include_noise, .. } = request;
    check_levels(quantiles, thresholds)?;
    let fitted = context.model(model)?;
    let (variate, rasters) = (fitted.variate(request.target.as_deref())?, fitted.rasters(context)?);
    let asked = Asked { at, inline: inline.as_ref(), block: block.as_ref(), carry, format, variate, include_noise };
    let placement = Placement::new(asked, &fitted, &rasters, context)?;
    let outputs = request.outputs.as_deref().unwrap_or(if request.contours.is_some() { &[Mean] } else { &[Mean, Sd] });
    let [mean, sd, variance, covariance, gradient] =
        [Mean, Sd, Variance, Covariance, Gradient].map(|output| outputs.contains(&output));
    let wanted = Wanted { spread: sd || variance, covariance, quantiles, thresholds, include_noise, variate };
    let lists = [mean, sd, variance].map(usize::from).iter().sum::<usize>() + quantiles.len() + thresholds.len();
    let lists =
        lists + if covariance { placement.len } else { 0 } + if gradient { fitted.rows.frame.inputs } else { 0 };

    let writing = reply_cost(&placement, lists, "/outputs")?;
    let export = Export { format, contours: request.contours.as_ref(), quantiles, thresholds };
    let writing = writing + export.check(&fitted, &placement, lists)?;
    let slopes =
        Slopes { fitted: &fitted, rasters: &rasters, wanted: Wanted { include_noise, variate, ..Wanted::default() } };
    let (more, share) = if gradient { (slopes.cost(&placement), 0.5) } else { (Cost::default(), 1.0) };
    let cost = writing + predict::cost(&fitted.model, &placement.targets, &wanted) + more;
    context.compute(cost, || {
        let found = predict::predict(&fitted.model, &placement.targets, &wanted, context.progress().part(0.0, share))?;
        let estimates = Estimates {
            mean: mean.then(|| placement.scatter(found.means)).transpose()?,
            sd: sd
                .then(|| placement.scatter(found.variances.iter().map(|variance| variance.sqrt()).collect()))
                .transpose()?,
            variance: variance.then(|| placement.scatter(found.variances)).transpose()?,
            gradient: gradient.then(|| slopes.lists(&placement, context.progress().part(share, 1.0))).transpose()?,
            covariance: found.covariance.map(|matrix| placement.scatter_matrix(&matrix)).transpose()?,
            quantiles: scatter_lists(&placement, found.quantiles)?,
            exceedance: scatter_lists(&placement, found.exceedance)?,
            ..Estimates::default()
        };
        export.outcome(estimates, placement, &fitted)
    })
}

pub fn simulate(model: &str, format: Format, body: &[u8], context: &impl Context) -> Result<Outcome> {
    let mut request: SimulateRequest = super::parse(body, context)?;
    let inline = placement::inline(&mut request.at, body.len(), context)?;
    let SimulateRequest { ref at, ref block, ref carry, ref quantiles, ref thresholds, include_noise, .. } = request;
    check_levels(quantiles, thresholds)?;
    let count = limits::within(request.count.unwrap_or(1), 1, limits::DRAWS, "draws", "/count")?;
    let outputs = request.outputs.as_deref().unwrap_or(&[SimulateOutput::Draws]);
    let [keep_draws, mean, sd] =
        [SimulateOutput::Draws, SimulateOutput::Mean, SimulateOutput::Sd].map(|output| outputs.contains(&output));
    limits::within(count, 1 + usize::from(sd), limits::DRAWS, "draws for an sd", "/count")?;
    let fitted = context.model(model)?;
    let (variate, rasters) = (fitted.variate(request.target.as_deref())?, fitted.rasters(context)?);
    let asked = Asked { at, inline: inline.as_ref(), block: block.as_ref(), carry, format, variate, include_noise };
    let placement = Placement::new(asked, &fitted, &rasters, context)?;
    let drawn = count.saturating_mul(fitted.model.variates() * placement.targets.supports.points.len());
    limits::within(drawn, 1, limits::DRAWN_VALUES, "drawn values", "/count")?;
    limits::within(count * thresholds.len(), 0, limits::REPLY_NUMBERS, "numbers in `fraction_above`", "/thresholds")?;
    let lists =
        usize::from(mean) + usize::from(sd) + quantiles.len() + thresholds.len() + if keep_draws { count } else { 0 };
    let writing = reply_cost(&placement, lists, "/count")? + super::reading_cost(12 * count * thresholds.len());
    let export = Export { format, contours: request.contours.as_ref(), quantiles, thresholds };
    let writing = writing + export.check(&fitted, &placement, lists)?;
    let seed = request.seed.unwrap_or_else(super::new_seed);
    let (conditional, memory_limit) = (request.conditional.unwrap_or(true), context.memory_limit());
    let draws = Draws { count, seed, conditional, include_noise, variate, memory_limit };
    let summaries = Summaries { keep_draws, moments: mean || sd, quantiles, thresholds };
    context.compute(writing + simulate::cost(&fitted.model, &placement.targets, &draws, &summaries), || {
        let found = simulate::simulate(&fitted.model, &placement.targets, &draws, &summaries, context.progress())?;
        let estimates = Estimates {
            seed: Some(seed),
            mean: mean.then(|| placement.scatter(found.means)).transpose()?,
            sd: sd.then(|| placement.scatter(found.sds)).transpose()?,
            draws: scatter_lists(&placement, found.draws)?,
            quantiles: scatter_lists(&placement, found.quantiles)?,
            exceedance: scatter_lists(&placement, found.exceedance)?,
            mean_above: Some(found.mean_above).filter(|lists| !lists.is_empty()),
            fraction_above: Some(found.fraction_above).filter(|lists| !lists.is_empty()),
            warnings: found.warnings.into_iter().map(Warning::from).collect(),
            ..Estimates::default()
        };
        export.outcome(estimates, placement, &fitted)
    })
}

fn check_levels(quantiles: &[f64], thresholds: &[f64]) -> Result<()> {
    limits::within(quantiles.len(), 0, limits::LEVELS, "quantiles", "/quantiles")?;
    limits::within(thresholds.len(), 0, limits::LEVELS, "thresholds", "/thresholds")?;
    match quantiles.iter().position(|&level| level <= 0.0 || level >= 1.0) {
        Some(index) => Err(Failure::invalid(
            format!("/quantiles/{index}"),
            "a quantile is a probability between 0 and 1, such as 0.95",
        )),
        None => Ok(()),
    }
}

fn reply_cost(placement: &Placement, lists: usize, pointer: &str) -> Result<Cost> {
    let numbers =
        limits::within(lists.saturating_mul(placement.len), 0, limits::REPLY_NUMBERS, "values in the reply", pointer)?;
    let points = &placement.targets.supports.points;
    let carried: u64 = placement.carried.iter().map(|column| column.bytes(placement.len)).sum();
    Ok(Cost {
        flops: 2000.0 * numbers as f64,
        bytes: carried + (20 * numbers + 8 * points.len() * (2 * points.dims() + 1)) as u64,
    })
}

fn scatter_lists(placement: &Placement, lists: Vec<Vec<f64>>) -> Result<Option<Vec<Vec<f64>>>> {
    (!lists.is_empty()).then(|| lists.into_iter().map(|values| placement.scatter(values)).collect()).transpose()
}
