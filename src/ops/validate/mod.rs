//! Validating a model.

mod compare;
mod plan;
mod refit;

pub use compare::compare;
use plan::Plan;

use super::fit::{self, Calendar};
use super::outcome::Body;
use super::rows::source;
use super::{Context, Fitted, Outcome, export, rows};
use crate::formats::Table;
use crate::gp::Progress;
use crate::gp::kernel::Kernel;
use crate::gp::solver::Cost;
use crate::gp::validate::{self, Scored, Split, Validation};
use crate::wire::{
    Baseline, Baselines, Code, Coverage, Failure, Format, ModelSpec, Result, Scores, ValidateReply, ValidateRequest,
    ValidationMethod, Warning,
};

/// About ten seconds on two cores.
const REFIT_FLOPS: f64 = 7e11;
/// With fewer rows than this for each parameter, a fit learns enough of each row to flatter its score.
const ROWS_FOR_EACH_PARAMETER: usize = 10;

pub fn validate(model: &str, format: Format, body: &[u8], context: &impl Context) -> Result<Outcome> {
    if format.is_raster() || format == Format::Geojson {
        return Err(Failure::new(Code::NotAcceptable, "a validation comes as JSON, CSV or Arrow"));
    }
    let request: ValidateRequest =
        if body.is_empty() { ValidateRequest::default() } else { super::parse(body, context)? };
    let fitted = &*context.model(model)?;
    let (method, refits) = settle(&request, || refit_work(fitted, &request, context))?;
    let plan = Plan::new(fitted, &request, method, context)?;
    let shown = || {
        request
            .dataset
            .as_deref()
            .map_or_else(|| context.dataset(fitted.reply.spec.dataset.id()), |id| context.dataset(id))
    };
    let carried = export::carried(&request.carry, || {
        let dataset = shown()?;
        context.compute(Cost { flops: 0.0, bytes: 2 * dataset.table.bytes() }, || dataset.carry(&request.carry))
    })?;
    let (scored, refitted) = score(fitted, &plan, refits, context, context.progress())?;
    let reply = reply(fitted, &plan, &scored, refitted, context)?;
    if format == Format::Json {
        let rows = reply.observed.len();
        return Ok(Outcome::json(&ValidateReply {
            carried: (!carried.is_empty()).then_some(Table { columns: carried, rows }),
            ..reply
        }));
    }
    let dataset = source::prepared(shown()?, &mut ModelSpec::default(), context)?;
    let (count, inputs) = (dataset.table.rows, &fitted.reply.spec.inputs);
    let mut headers = export::headers(&reply.model, &reply.warnings);
    headers.push(("kriged-refitted".into(), refitted.to_string()));
    let body = context.compute(dataset.pass_cost(inputs.len() + 3), || {
        let lists = [("observed", reply.observed), ("mean", reply.mean), ("sd", reply.sd)];
        let places = inputs.iter().filter_map(|name| dataset.table.column(name).ok());
        let places = places.map(|column| column.picked((0..count).map(Some)));
        let columns =
            export::columns(carried, places.collect(), lists.map(|(name, values)| (name.into(), values)).into());
        Body::written(count * columns.len(), move |out| {
            export::write_table(&Table { columns, rows: count }, format, out)
        })
    })?;
    Ok(Outcome { headers, ..Outcome::of(body) })
}

/// The method, and whether to refit. `work` gives the flops of refitting, or `None` if nothing was fitted.
fn settle(request: &ValidateRequest, work: impl FnOnce() -> Result<Option<f64>>) -> Result<(ValidationMethod, bool)> {
    let refits = match (request.refit, request.method) {
        (Some(false), _) | (_, Some(ValidationMethod::Holdout)) | (None, Some(ValidationMethod::Loo)) => false,
        (Some(true), _) => work()?.is_some(),
        (None, _) => work()?.is_some_and(|flops| flops <= REFIT_FLOPS),
    };
    Ok((
        request.method.unwrap_or(if refits || request.folds.is_some() {
            ValidationMethod::Kfold
        } else {
            ValidationMethod::Loo
        }),
        refits,
    ))
}

fn refit_work(fitted: &Fitted, request: &ValidateRequest, context: &impl Context) -> Result<Option<f64>> {
    let Some(own) = fitted.request()? else { return Ok(None) };
    let plan = Plan::new(fitted, request, request.method.unwrap_or(ValidationMethod::Kfold), context)?;
    let rows = fitted.rows.kept.len();
    let once = context.compute(Cost { flops: 1e3 * rows as f64, bytes: 64 * rows as u64 }, || {
        Ok(fit::work(fitted, &own, context.memory_limit()))
    })?;
    Ok(Some(once.unwrap_or(f64::INFINITY) * plan.split.fits(rows) as f64))
}

/// Also tells whether the model was refitted.
fn score(
    fitted: &Fitted,
    plan: &Plan,
    refits: bool,
    context: &impl Context,
    progress: Progress,
) -> Result<(Vec<Option<Scored>>, bool)> {
    let request: Option<ModelSpec> = fitted.request()?.filter(|_| refits);
    let (model, limit) = (&fitted.model, context.memory_limit());
    let scored = match &request {
        Some(request) => refit::score(fitted, request, plan, context, progress)?,
        None => context.compute(validate::cost(model, &plan.split, limit), || {
            Ok(validate::score(model, plan.variate, &plan.split, limit, progress)?)
        })?,
    };
    Ok((scored, request.is_some()))
}

fn summary(fitted: &Fitted, scored: &[Option<Scored>]) -> Result<(Validation, Scores)> {
    let found = Validation::new(&fitted.model, scored)?;
    let Validation { rmse, mae, crps, coverage_95, log_density, brier, .. } = found;
    if !(rmse + crps).is_finite() {
        return Err(Failure::invalid(
            "/method",
            "some predictions overflow; the held-out rows are too far from the rest for this model",
        ));
    }
    Ok((found, Scores { rmse, mae, crps, coverage_95, log_density, brier }))
}

/// If a model's parameters are scored on the very rows that they were fitted to, and those are few.
fn optimism(fitted: &Fitted, plan: &Plan, refitted: bool) -> Option<Warning> {
    let (parameters, rows) = (fitted.reply.parameters.len(), fitted.rows.kept.len());
    let detail = format!(
        "{parameters} parameters were fitted to these {rows} rows and then held fixed, \
         so the scores flatter the model; give `\"refit\": true`"
    );
    (!refitted && plan.held.is_none() && rows < ROWS_FOR_EACH_PARAMETER * parameters)
        .then(|| Warning::new("optimistic_scores", detail))
}

fn reply(
    fitted: &Fitted,
    plan: &Plan,
    scored: &[Option<Scored>],
    refitted: bool,
    context: &impl Context,
) -> Result<ValidateReply> {
    let (source, variate) = (plan.held.as_ref().unwrap_or(&fitted.rows), plan.variate);
    let count = fitted.rows.kept.len() + source.dataset_rows;
    let width = fitted.rows.frame.dims() + fitted.rows.observations.covariates.ncols();
    let passes = if let Split::Folds(folds) = &plan.split { folds.len() } else { 1 };
    let cost = Cost { flops: 2e4 * (count * (passes + width)) as f64, bytes: (count * (300 + 48 * width)) as u64 };
    context.compute(cost, || {
        let (found, scores) = summary(fitted, scored)?;
        let records = source.observations.part(&source.kept, variate);
        let spread = |values: Vec<f64>| rows::scatter(values, &records, source.dataset_rows);
        let levels = validate::LEVELS.into_iter().zip(found.coverages);
        let doubts = unscored(&plan.split, scored, &records).into_iter().chain(optimism(fitted, plan, refitted));
        Ok(ValidateReply {
            model: fitted.reply.id.clone(),
            method: plan.method,
            refitted,
            carried: None,
            observed: spread(source.observations.part(&source.observations.values, variate)),
            mean: spread(found.means),
            sd: spread(found.sds),
            scores,
            calibration: levels.map(|(percent, coverage)| Coverage { level: percent / 100.0, coverage }).collect(),
            outliers: found.outliers.iter().map(|&row| records[row] + 1).collect(),
            baselines: baselines(fitted, plan, scored, context.progress().silent())?,
            warnings: source.warnings.iter().cloned().chain(doubts).collect(),
        })
    })
}

fn unscored(split: &Split, scored: &[Option<Scored>], records: &[usize]) -> Option<Warning> {
    let mut places: Vec<usize> = match split {
        Split::Folds(folds) => folds.iter().flat_map(|fold| fold.held.iter().copied()).collect(),
        _ => (0..records.len()).collect(),
    };
    places.retain(|&place| scored[place].is_none());
    places.sort_unstable();
    let cause = "without them a term of the trend, such as their category's, is unknown";
    let warning = Warning::new("rows_not_scored", format!("{} rows are not scored, since {cause}", places.len()));
    (!places.is_empty()).then(|| warning.about_rows(places.iter().map(|&place| records[place])))
}

fn baselines(fitted: &Fitted, plan: &Plan, scored: &[Option<Scored>], progress: Progress) -> Result<Baselines> {
    let observations = &fitted.rows.observations;
    let own = &observations.select(&observations.rows_of(plan.variate));
    let season = plan.time_input.and_then(|input| season(fitted, input));
    let errors = validate::Baselines { own, units: units(fitted), season }.errors(&plan.split, scored, progress)?;
    let [mean, nearest, idw, last_value, last_season] = errors.map(|rmse| Baseline { rmse });
    let [last_value, last_season] = [last_value, last_season].map(|own| own.rmse.is_finite().then_some(own));
    Ok(Baselines { mean, nearest, idw, last_value, last_season })
}

/// For the baselines, each axis counts by its extent, except that a map keeps its shape.
fn units(fitted: &Fitted) -> Vec<f64> {
    let (rows, points) = (&fitted.rows, &fitted.rows.observations.points);
    let map_axes = if rows.lie_on_a_map() { rows.frame.leading_axes(2) } else { 0 };
    let extents: Vec<f64> = (0..points.dims())
        .map(|axis| if axis < map_axes { points.extent(0..map_axes) } else { points.extent([axis]) })
        .collect();
    // The first axis stays as it is, so that rows which are equally far away stay so.
    extents.iter().map(|extent| extent / extents[0]).collect()
}

/// The kernel's longest period along an input, or else the calendar's.
fn season(fitted: &Fitted, input: usize) -> Option<f64> {
    let axis = fitted.rows.frame.axes_of(input).start;
    let leaves =
        fitted.model.problem.system.prior.kernel.leaves().into_iter().filter(|leaf| leaf.axes().contains(&axis));
    let periods =
        leaves.filter_map(|leaf| if let Kernel::Periodic { period, .. } = leaf { Some(period.value) } else { None });
    periods.reduce(f64::max).or_else(|| Calendar::of(&fitted.rows, input)?.periods().pop())
}
