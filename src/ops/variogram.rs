//! The variogram of a dataset, and a kernel fitted to it.

use std::sync::Arc;

use super::form::Form;
use super::rows::{Rows, roles, source};
use super::{Context, Outcome, only_for, positive};
use crate::gp::fit::{by_variogram, checks};
use crate::gp::variogram::{self, Binning, Cone, Empirical, Estimator, Shape};
use crate::gp::{Observations, Problem, Progress};
use crate::wire::{
    self, Code, CrossVariogram, Failure, FitMethod, FitSpec, ModelSpec, Parameter, Result, TimeVariogram,
    VariogramReply, VariogramRequest, VariogramShape, Warning, limits,
};

pub fn variogram(dataset: &str, body: &[u8], context: &impl Context) -> Result<Outcome> {
    let request: VariogramRequest = super::parse(body, context)?;
    let dataset = context.dataset(dataset)?;
    let mut binning = binning(request.max_lag, request.bins, "")?;
    binning.estimator = match request.estimator {
        wire::Estimator::Matheron => Estimator::Matheron,
        wire::Estimator::Cressie => Estimator::Cressie,
    };
    let variates = request.target.names().len();
    let fit =
        FitSpec { method: if variates > 1 { FitMethod::Reml } else { FitMethod::Variogram }, ..FitSpec::default() };
    let mut spec = ModelSpec {
        r#where: request.r#where,
        inputs: request.inputs,
        target: request.target,
        categorical: request.categorical,
        crs: request.crs,
        transform: request.transform,
        mean: request.mean,
        kernel: request.kernel,
        noise: request.noise,
        fit,
        ..ModelSpec::default()
    };
    if (0..variates).any(|variate| matches!(spec.transform_of(variate).1, Some(Parameter::Fitted(_)))) {
        let detail = "a variogram needs `lambda` as a number; a model can fit it";
        return Err(Failure::invalid("/transform/lambda", detail));
    }
    only_for(variates > 1 && spec.kernel.is_some(), "/kernel", "one target; a model fits several by likelihood")?;
    only_for(variates > 1 && binning.estimator != Estimator::Matheron, "/estimator", "one target")?;
    let dataset = source::prepared(dataset, &mut spec, context)?;
    let scans = Empirical::cost(
        dataset.picked.as_ref().map_or(dataset.table.rows, |picked| picked.iter().filter(|&&row| row).count()),
    )
    .repeated(variates.min(limits::VARIATES).pow(2));
    context.compute(dataset.model_pass_cost(&spec) + scans, || {
        roles::complete(&mut spec, &dataset)?;
        let rows = as_numbers(Rows::for_fitting(&dataset, &spec)?)?;
        binning.cone = cone(request.azimuth_deg, request.dip_deg, request.tolerance_deg, &rows)?;
        let max_time_lag = request.max_time_lag.map(|lag| lag.length(true, "/max_time_lag")).transpose()?;
        let binnings = binning.in_space_and_time(rows.frame.dims(), &rows.observations.names.time_axes, max_time_lag);
        let (binning, in_time) = (&binnings.0, binnings.1.as_ref().filter(|_| variates == 1));
        only_for(
            max_time_lag.is_some() && in_time.is_none(),
            "/max_time_lag",
            "one target, with times beside other inputs",
        )?;
        let wants_fit = spec.kernel.is_some();
        let form = Form::new(ModelSpec { likelihood: None, ..spec }, &rows.frame, &rows.observations)?;
        let (problem, progress) = (&form.problem, context.progress());
        let mut reply = VariogramReply {
            rows_used: rows.records(None).len(),
            warnings: rows.warnings,
            ..VariogramReply::default()
        };
        if variates > 1 {
            return Ok(Outcome::json(&with_cross_variograms(reply, problem, binning, progress)?));
        }
        let scan =
            |binning, progress| Empirical::new(&problem.system.prior.points, &problem.residuals, binning, progress);
        let empirical = scan(binning, progress.part(0.0, if wants_fit { 0.5 } else { 1.0 }))?;
        if let Some(in_time) = in_time {
            let Empirical { lags, semivariances, pairs, .. } = scan(in_time, progress.silent())?;
            reply.time = Some(TimeVariogram { lag: lags, semivariance: semivariances, pairs, fitted: None });
        }

        if wants_fit {
            let space = form.space();
            let estimate = by_variogram::fit(problem, &space, &binnings, Some(&empirical), progress.part(0.5, 1.0))?;
            let (resolved, problem) = (form.resolved(&estimate.values, &[])?, problem.at(&estimate.values));
            let system = &problem.system;
            checks::require_covariance(&system.prior.kernel, &system.prior.points)?;
            reply
                .warnings
                .extend(checks::search_warnings(&space, &estimate, &estimate.values).into_iter().map(Warning::from));
            reply.fitted = Some(variogram::curve(system, &empirical.lags, binning));
            if let Some((time, in_time)) = reply.time.as_mut().zip(in_time) {
                time.fitted = Some(variogram::curve(system, &time.lag, in_time));
            }
            (reply.kernel, reply.noise, reply.shape) = (resolved.kernel, Some(resolved.noise), shape(&problem));
        }
        Ok(Outcome::json(&VariogramReply {
            lag: empirical.lags,
            semivariance: empirical.semivariances,
            pairs: empirical.pairs,
            ..reply
        }))
    })
}

/// A variogram knows only values: yes is 1, and a limit stands for its measurement.
fn as_numbers(mut rows: Rows) -> Result<Rows> {
    if !rows.observations.names.categorical_axes.is_empty() {
        let detail = "a variogram has no lags between categories; make them covariates";
        return Err(Failure::at(Code::NotApplicable, "/inputs", detail));
    }
    if rows.observations.censoring.is_some() {
        let detail =
            "censored rows count at their limits here, which flattens the variogram; a model takes them rightly";
        rows.warnings.push(Warning::new("limits_as_values", detail));
        rows.observations = Arc::new(Observations { censoring: None, ..(*rows.observations).clone() });
    }
    Ok(rows)
}

fn with_cross_variograms(
    reply: VariogramReply,
    problem: &Problem,
    binning: &Binning,
    progress: Progress,
) -> Result<VariogramReply> {
    let variograms = variogram::cross::all(problem, binning, progress)?.into_iter().map(|cross| CrossVariogram {
        targets: cross.variates.map(|variate| problem.observations.names.variates[variate].clone()),
        pseudo: cross.is_pseudo,
        lag: cross.variogram.lags,
        semivariance: cross.variogram.semivariances,
        pairs: cross.variogram.pairs,
    });
    let variograms: Vec<CrossVariogram> = variograms.collect();
    let (lag, semivariance, pairs) =
        (variograms[1].lag.clone(), variograms[1].semivariance.clone(), variograms[1].pairs.clone());
    Ok(VariogramReply { lag, semivariance, pairs, variograms: Some(variograms), ..reply })
}

/// `at` is the pointer to the object that holds the two fields.
pub(super) fn binning(max_lag: Option<f64>, bins: Option<usize>, at: &str) -> Result<Binning> {
    let default = Binning::default();
    Ok(Binning {
        max_lag: max_lag.map(|lag| positive(lag, &format!("{at}/max_lag"))).transpose()?,
        bins: limits::within(bins.unwrap_or(default.bins), 1, limits::BINS, "bins", &format!("{at}/bins"))?,
        ..default
    })
}

fn cone(
    azimuth_deg: Option<f64>,
    dip_deg: Option<f64>,
    tolerance_deg: Option<f64>,
    rows: &Rows,
) -> Result<Option<Cone>> {
    let (frame, azimuth_deg) = (&rows.frame, azimuth_deg.or(dip_deg.map(|_| 0.0)));
    let is_flat = frame.inputs < 3 || rows.observations.names.time_axes.contains(&2);
    only_for(dip_deg.is_some() && is_flat, "/dip_deg", "three inputs in one unit")?;
    only_for(tolerance_deg.is_some() && azimuth_deg.is_none(), "/tolerance_deg", "a variogram with an `azimuth_deg`")?;
    let Some(azimuth_deg) = azimuth_deg else { return Ok(None) };
    only_for(
        frame.inputs < 2 || frame.is_spherical() || rows.observations.names.time_axes.iter().any(|&axis| axis < 2),
        "/azimuth_deg",
        "two planar inputs; for longitude and latitude, give a projected `crs`",
    )?;
    let tolerance_deg = positive(tolerance_deg.unwrap_or(22.5), "/tolerance_deg")?.min(90.0);
    Ok(Some(Cone::along_bearing(azimuth_deg, dip_deg.unwrap_or(0.0), tolerance_deg, frame.dims())))
}

pub(super) fn shape(problem: &Problem) -> VariogramShape {
    Shape::of(&problem.system).filter(|_| problem.observations.names.categorical_axes.is_empty()).map_or_else(
        VariogramShape::default,
        |Shape { sill, nugget, practical_range }| VariogramShape {
            sill: Some(sill),
            nugget: Some(nugget),
            practical_range,
        },
    )
}
