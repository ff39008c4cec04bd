//! The rows of a dataset that a model uses.

pub mod categories;
mod conditions;
mod constants;
pub mod observed;
mod predictors;
mod repeats;
pub mod roles;
pub mod source;

use std::ops::Range;
use std::sync::Arc;

use observed::{Observed, Reader};
pub use predictors::{Coding, Encoding, Predictors, column};

use super::{Dataset, coordinates};
use crate::geo::Frame;
use crate::gp::observation::Censoring;
use crate::gp::{self, Names, Observations};
use crate::wire::{Covariance, Failure, ModelSpec, Parameter, Result, Warning};

/// Two inputs whose extents differ by more than this factor are likelier in different units.
const LIKE_EXTENTS: f64 = 10.0;

pub struct Rows {
    pub frame: Frame,
    pub encoding: Encoding,
    pub observations: Arc<Observations>,
    /// Where each observation is in the dataset. A row with several targets stands here once for each.
    pub kept: Vec<usize>,
    pub dataset_rows: usize,
    pub warnings: Vec<Warning>,
}

impl Rows {
    /// The spec's roles must be complete.
    pub fn for_fitting(dataset: &Dataset, spec: &ModelSpec) -> Result<Self> {
        Self::in_frame(dataset, spec, coordinates::frame(spec, dataset)?, 0)
    }

    /// The first `checked` records are known to need no warning of copies.
    pub fn in_frame(dataset: &Dataset, spec: &ModelSpec, frame: Frame, checked: usize) -> Result<Self> {
        let targets = spec.target.names();
        if frame.crs.is_some() && spec.inputs[..2].iter().any(|name| spec.categorical.contains(name)) {
            let detail = "with a `crs` the first two inputs are coordinates, so categories come after them; \
                or give `\"crs\": \"none\"`";
            return Err(Failure::invalid("/inputs", detail));
        }
        let mut rows = Self::read(dataset, spec, frame, 0..targets.len(), None)?;
        for (variate, name) in targets.iter().enumerate() {
            let observations = &rows.observations;
            let own = || (0..observations.len()).filter(|&row| observations.points.variate(row) == variate);
            if !own().any(|row| observations.censoring(row) == Censoring::Exact) {
                let cause = if own().next().is_none() {
                    "has no value on any row that has the inputs"
                } else {
                    "is censored, or at its floor, on every row, which says nothing of its size; \
                    model a yes/no column instead"
                };
                return Err(Failure::invalid(spec.target.pointer(variate), format!("`{name}` {cause}")));
            }
        }
        match (&spec.noise.variance, &spec.noise.covariance) {
            _ if spec.likelihood_type().counts().is_some() => {}
            (Some(Parameter::Fixed(0.0)), _) => rows.merge_exact_repeats(spec)?,
            (_, Some(Covariance::Fixed(matrix))) if matrix.iter().flatten().all(|&entry| entry == 0.0) => {
                rows.merge_exact_repeats(spec)?
            }
            _ => rows.warn_of_copies(checked),
        }
        rows.warn_of_constants(spec);
        rows.warnings.extend(coordinates::inference(dataset, spec));
        Ok(rows)
    }

    /// Another dataset's rows of one variate, as this model would take them. Values that its floor or transform rule
    /// out are kept, since they must count against it.
    pub fn held_out(&self, dataset: &Dataset, spec: &ModelSpec, variate: usize) -> Result<Self> {
        let unbounded = ModelSpec { transform: None, floor: None, ..spec.clone() };
        let rows =
            Self::read(dataset, &unbounded, self.frame.clone(), variate..variate + 1, Some(self.encoding.clone()))?;
        let observations = Arc::unwrap_or_clone(rows.observations).floored(|variate| spec.floor_of(variate));
        Ok(Self { observations: Arc::new(observations), ..rows })
    }

    /// Whether the first two inputs are places in one unit: those of a CRS, or plain numbers of a like extent.
    pub fn lie_on_a_map(&self) -> bool {
        let [first, second] = match self.encoding.inputs[..] {
            _ if self.frame.crs.is_some() => return true,
            [Coding::Number, Coding::Number, ..] => [0, 1].map(|axis| self.observations.points.extent([axis])),
            _ => return false,
        };
        let numbers = self.encoding.inputs.iter().filter(|coding| matches!(coding, Coding::Number)).count();
        numbers == 2 && first.max(second) <= LIKE_EXTENTS * first.min(second)
    }

    /// The input along which a series runs: the first that holds times, or else the only number beside a map's.
    pub fn time_input(&self) -> Option<usize> {
        let (codings, first) = (&self.encoding.inputs, if self.frame.crs.is_some() { 2 } else { 0 });
        let numbers: Vec<usize> =
            (first..codings.len()).filter(|&input| matches!(codings[input], Coding::Number)).collect();
        let only = if let [input] = numbers[..] { Some(input) } else { None };
        codings.iter().position(|coding| matches!(coding, Coding::Time)).or(only)
    }

    /// With the dataset's own row numbers.
    pub fn explain(&self, mut warning: gp::Warning) -> Warning {
        let mut rows: Vec<usize> = warning.rows.drain(..).map(|row| self.kept[row]).collect();
        rows.dedup();
        Warning::from(warning).about_rows(rows.into_iter())
    }

    /// The rows of the dataset that are used, for one variate or for any.
    pub fn records(&self, variate: Option<usize>) -> Vec<usize> {
        let mut records =
            variate.map_or_else(|| self.kept.clone(), |variate| self.observations.part(&self.kept, variate));
        records.dedup();
        records
    }

    fn read(
        dataset: &Dataset,
        spec: &ModelSpec,
        frame: Frame,
        variates: Range<usize>,
        known: Option<Encoding>,
    ) -> Result<Self> {
        let (predictors, is_strict, dataset_rows) =
            (Predictors::find(dataset, spec)?, known.is_none(), dataset.table.rows);
        let columns = variates
            .clone()
            .map(|variate| Reader { dataset, spec, variate, is_strict }.read())
            .collect::<Result<Vec<Observed>>>()?;
        let is_used = |&row: &usize| columns.iter().any(|column| column.has(row)) && predictors.is_complete(row);
        let records: Vec<usize> = (0..dataset_rows).filter(is_used).collect();
        let mut encoding = known.map_or_else(|| predictors.encoding(&records), Ok)?;
        let [inputs, covariates] = predictors.read(&records, &mut encoding);
        let points = frame.embed(inputs, coordinates::source(dataset, &spec.inputs).as_ref()).map_err(|misplaced| {
            Failure::invalid("/inputs", format!("row {}: {}", records[misplaced.row] + 1, misplaced.detail))
        })?;

        // For each observation: its place among the records, and its column.
        let (mut places, mut sources) = (Vec::with_capacity(records.len()), Vec::with_capacity(records.len()));
        for (place, &row) in
            records.iter().enumerate().filter(|(place, _)| encoding.unseen(&covariates, *place).is_none())
        {
            for source in (0..columns.len()).filter(|&source| columns[source].has(row)) {
                places.push(place);
                sources.push(source);
            }
        }
        if places.is_empty() {
            return Err(Failure::invalid("/dataset", "no row has a value in every column that the model uses"));
        }
        let kept: Vec<usize> = places.iter().map(|&place| records[place]).collect();
        let cells = || sources.iter().zip(&kept).map(|(&source, &row)| (&columns[source], row));
        let points = match spec.target.names().len() {
            1 if places.len() == records.len() => points,
            1 => points.select(&places),
            _ => points.select(&places).labelled(|index| (variates.start + sources[index], kept[index])),
        };
        let side =
            |(column, row): (&Observed, usize)| column.censoring.as_ref().map_or(Censoring::Exact, |sides| sides[row]);
        let observations = Observations {
            points: Arc::new(points),
            values: cells().map(|(column, row)| column.values[row]).collect(),
            errors: (columns.iter().any(|column| column.errors.is_some())).then(|| {
                cells().map(|(column, row)| column.errors.as_ref().map_or(0.0, |errors| errors[row])).collect()
            }),
            censoring: cells().any(|cell| side(cell) != Censoring::Exact).then(|| cells().map(side).collect()),
            sizes: (columns.iter().any(|column| column.sizes.is_some()))
                .then(|| cells().map(|(column, row)| column.sizes.map_or(1.0, |sizes| sizes[row])).collect()),
            covariates: encoding.drift(&covariates, &places),
            names: Arc::new(names(spec, &frame, &encoding)),
        }
        .floored(|variate| spec.floor_of(variate));
        let mut rows =
            Self { frame, encoding, observations: Arc::new(observations), kept, dataset_rows, warnings: Vec::new() };
        let used = rows.records(None);
        let is_picked = |row: &usize| dataset.picked.as_ref().is_none_or(|picked| picked[*row]);
        let offered = (0..dataset_rows).filter(is_picked).count();
        if used.len() < offered {
            let lack = if is_strict { "" } else { ", or hold a category that it has no coefficient for" };
            let detail = format!(
                "{} of {offered} rows lack a value that the model uses{lack}, and were left out",
                offered - used.len()
            );
            rows.warnings.push(
                Warning::new("rows_dropped", detail)
                    .about_rows((0..dataset_rows).filter(is_picked).filter(|row| used.binary_search(row).is_err())),
            );
        }
        Ok(rows)
    }
}

fn names(spec: &ModelSpec, frame: &Frame, encoding: &Encoding) -> Names {
    let axes = (0..frame.inputs).flat_map(|input| frame.axes_of(input).map(move |_| spec.inputs[input].clone()));
    let categorical = (0..frame.inputs).filter(|&input| encoding.inputs[input].categories().is_some());
    let times = (0..frame.inputs).filter(|&input| matches!(encoding.inputs[input], Coding::Time));
    Names {
        variables: axes.chain(encoding.term_names(&spec.mean.covariates)).collect(),
        variates: spec.target.names().to_vec(),
        categorical_axes: categorical.map(|input| frame.axes_of(input).start).collect(),
        time_axes: times.map(|input| frame.axes_of(input).start).collect(),
    }
}

/// Spreads the values of the kept rows over all `len` rows, with NaN between.
pub fn scatter(values: Vec<f64>, kept: &[usize], len: usize) -> Vec<f64> {
    if values.len() == len {
        return values;
    }
    let mut all = vec![f64::NAN; len];
    kept.iter().zip(values).for_each(|(&row, value)| all[row] = value);
    all
}
