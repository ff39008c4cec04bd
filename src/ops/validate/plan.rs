//! From a request to the rows that are held out together.

use indexmap::IndexMap;

use crate::gp::Points;
use crate::gp::solver::Cost;
use crate::gp::validate::Split;
use crate::ops::rows::{Coding, Rows, categories, column, source};
use crate::ops::{Context, Fitted, kernel, only_for, positive};
use crate::wire::{BlockSize, Code, Failure, Interval, Result, ValidateRequest, ValidationMethod, limits};

const FOLDS: usize = 10;
const ORIGINS: usize = 5;
/// Up to so many groups are each left out alone.
const SINGLE_GROUPS: usize = 200;

pub struct Plan {
    pub method: ValidationMethod,
    pub variate: usize,
    pub split: Split,
    /// Of `holdout`.
    pub held: Option<Rows>,
    /// Of `rolling`: the input that it runs along.
    pub time_input: Option<usize>,
}

impl Plan {
    pub fn new(
        fitted: &Fitted,
        request: &ValidateRequest,
        method: ValidationMethod,
        context: &impl Context,
    ) -> Result<Self> {
        use ValidationMethod::{Blocks, Groups, Holdout, Kfold, Loo, Rolling};
        for (is_given, pointer, methods, owner) in [
            (request.dataset.is_some(), "/dataset", &[Holdout][..], "`holdout`"),
            (request.block_size.is_some(), "/block_size", &[Blocks], "`blocks`"),
            (
                request.folds.is_some(),
                "/folds",
                &[Kfold, Blocks, Groups, Rolling],
                "`kfold`, `blocks`, `groups` and `rolling`",
            ),
            (request.column.is_some(), "/column", &[Groups, Rolling], "`groups` and `rolling`"),
            (request.horizon.is_some(), "/horizon", &[Rolling], "`rolling`"),
        ] {
            only_for(is_given && !methods.contains(&method), pointer, owner)?;
        }
        let (variate, spec, seed) =
            (fitted.variate(request.target.as_deref())?, &fitted.reply.spec, request.seed.unwrap_or(0));
        let folds = limits::within(
            request.folds.unwrap_or(FOLDS),
            if method == Rolling { 1 } else { 2 },
            limits::FOLDS,
            "folds",
            "/folds",
        )?;
        if method == Holdout {
            let id = request
                .dataset
                .as_ref()
                .ok_or_else(|| Failure::invalid("/dataset", "`holdout` needs the id of a `dataset`"))?;
            let read = context.dataset(id).and_then(|dataset| {
                let mut spec = source::for_targets(&dataset, spec, false);
                let (dataset, spec) = (source::prepared(dataset, &mut spec, context)?, &spec);
                let drift = dataset.pass_cost(fitted.rows.observations.covariates.ncols() / 3);
                context.compute(dataset.model_pass_cost(spec) + drift, || fitted.rows.held_out(&dataset, spec, variate))
            });
            let held = read.map_err(|failure| failure.pointing_at("/dataset"))?;
            return Ok(Self {
                method,
                variate,
                split: Split::Holdout((*held.observations).clone()),
                held: Some(held),
                time_input: None,
            });
        }
        let dataset = (method == Groups).then(|| fitted.dataset(context)).transpose()?;
        let time_input = (method == Rolling).then(|| time_input(fitted, request.column.as_deref())).transpose()?;
        let count = fitted.rows.kept.len();
        let split = context.compute(
            Cost { flops: 5000.0 * count as f64, bytes: (64 * count * spec.inputs.len().max(2)) as u64 },
            || {
                let (observations, records) = (&fitted.rows.observations, fitted.rows.records(Some(variate)));
                if records.len() < 2 {
                    return Err(Failure::invalid("/method", "cross-validation needs at least two rows"));
                }
                let points = || observations.points.select(&observations.rows_of(variate));
                match (method, &dataset, time_input) {
                    (Loo, ..) => Ok(Split::LeaveOneOut),
                    (Blocks, ..) => {
                        Ok(Split::blocks(&points(), &block_sides(request.block_size.as_ref(), fitted)?, folds, seed)?)
                    }
                    (_, Some(dataset), _) => {
                        let unnamed = || {
                            Failure::at(
                                Code::MissingField,
                                "/column",
                                "`groups` needs the `column` that names each row's station or hole",
                            )
                        };
                        let values = &column(dataset, request.column.as_ref().ok_or_else(unnamed)?, "/column")?.values;
                        let mut groups: IndexMap<std::result::Result<String, usize>, Vec<usize>> = IndexMap::new();
                        for (place, cell) in records.iter().map(|&record| values.get(record)).enumerate() {
                            // A row with no name is a group of its own.
                            let key =
                                if categories::is_missing(&cell) { Err(place) } else { Ok(categories::key(&cell)) };
                            groups.entry(key).or_default().push(place);
                        }
                        if groups.len() < 2 {
                            return Err(Failure::invalid(
                                "/column",
                                "all rows are in one group, so none can be left out",
                            ));
                        }
                        let folds =
                            if request.folds.is_none() && groups.len() <= SINGLE_GROUPS { groups.len() } else { folds };
                        Ok(Split::dealt(&groups.into_values().collect::<Vec<_>>(), folds, seed))
                    }
                    (_, _, Some(input)) => rolling(fitted, &points(), input, request),
                    _ => Ok(Split::random_folds(records.len(), folds, seed)),
                }
            },
        )?;
        Ok(Self { method, variate, split, held: None, time_input })
    }
}

fn time_input(fitted: &Fitted, name: Option<&str>) -> Result<usize> {
    let (rows, inputs) = (&fitted.rows, &fitted.reply.spec.inputs);
    let has_order = |&input: &usize| {
        rows.encoding.inputs[input].categories().is_none() && !(rows.frame.is_spherical() && input < 2)
    };
    name.map_or_else(|| rows.time_input(), |name| kernel::find_name(inputs, name)).filter(has_order).ok_or_else(|| {
        Failure::invalid(
            "/column",
            format!(
                "`rolling` needs a `column` to forecast along: a time or a number among the inputs `{}`",
                inputs.join("`, `")
            ),
        )
    })
}

fn rolling(fitted: &Fitted, points: &Points, input: usize, request: &ValidateRequest) -> Result<Split> {
    let axis = fitted.rows.frame.axes_of(input).start;
    let ((start, end), tenth) = (points.span(axis), Interval::Number(0.1 * points.extent([axis])));
    let horizon = request.horizon.as_ref().unwrap_or(&tenth);
    let length = horizon.length(matches!(fitted.rows.encoding.inputs[input], Coding::Time), "/horizon")?;
    // By default, every forecast has at least half of the span to learn from.
    let count = request.folds.unwrap_or(((0.5001 * (end - start) / length) as usize).clamp(1, ORIGINS));
    // A row that falls on an origin, but for round-off, is known.
    let origins = (1..=count).map(|back| {
        horizon.after(end, -(back as i64)).map(|origin| origin + 1e-6 * length).filter(|&origin| origin > start)
    });
    let too_long = || {
        format!(
            "{count} × the horizon leaves no rows to learn from, since the data span {}; \
             shorten it, or give fewer `folds`",
            end - start
        )
    };
    Ok(Split::rolling(
        points,
        axis,
        &origins.collect::<Option<Vec<f64>>>().ok_or_else(|| Failure::invalid("/horizon", too_long()))?,
    ))
}

/// A side for each leading axis.
fn block_sides(size: Option<&BlockSize>, fitted: &Fitted) -> Result<Vec<f64>> {
    let frame = &fitted.rows.frame;
    let map_axes = frame.leading_axes(frame.inputs.min(2));
    let sides = match size {
        None if frame.crs.is_some() => {
            return Ok(vec![0.1 * fitted.model.problem.system.prior.points.diagonal(0..map_axes); map_axes]);
        }
        None => {
            return Ok((0..map_axes)
                .map(|axis| 0.1 * (map_axes as f64).sqrt() * fitted.model.problem.system.prior.points.diagonal([axis]))
                .collect());
        }
        Some(BlockSize::Square(side)) => vec![*side; map_axes],
        Some(BlockSize::Sides(sides)) => {
            limits::within(sides.len(), 1, frame.inputs, "sides", "/block_size")?;
            sides.iter().enumerate().flat_map(|(input, &side)| frame.axes_of(input).map(move |_| side)).collect()
        }
    };
    sides.into_iter().map(|side| positive(side, "/block_size")).collect()
}
