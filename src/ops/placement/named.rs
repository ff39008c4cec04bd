//! Values that a request gives by name: fixed inputs, and covariates.

use indexmap::IndexMap;

use crate::formats::Cell;
use crate::gp::math::linalg::Matrix;
use crate::ops::Fitted;
use crate::ops::kernel::find_name;
use crate::ops::rows::{Coding, Encoding};
use crate::wire::{self, At, Code, Coordinate, Failure, Result};

/// The values that a map gives the inputs after those that it spans.
pub fn fixed_inputs(
    given: &IndexMap<String, Coordinate>,
    spanned: usize,
    fitted: &Fitted,
    encoding: &mut Encoding,
    pointer: &str,
) -> Result<Vec<f64>> {
    if !matches!(encoding.inputs[..], [Coding::Number | Coding::Time, Coding::Number | Coding::Time, ..]) {
        let detail = "a grid or regions need a model with two inputs that are numbers; use `points`";
        return Err(Failure::invalid("/at", detail));
    }
    constants(given, &fitted.reply.spec.inputs[spanned..], &mut encoding.inputs[spanned..], |_| false, pointer)
}

/// One number for each name, or NaN for one that is optional and left out.
pub fn constants(
    given: &IndexMap<String, Coordinate>,
    names: &[String],
    codings: &mut [Coding],
    is_optional: impl Fn(usize) -> bool,
    pointer: &str,
) -> Result<Vec<f64>> {
    let values = by_name(given.iter(), names, is_optional, pointer)?.into_iter().zip(codings).zip(names);
    values
        .map(|((value, coding), name)| {
            value.map_or(Ok(f64::NAN), |value| {
                present(coding, &value.cell(), || format!("{pointer}{}", wire::pointer_step(name)))
            })
        })
        .collect()
}

pub fn present(coding: &mut Coding, cell: &Cell, pointer: impl Fn() -> String) -> Result<f64> {
    let number = coding.number(cell, &pointer)?;
    if number.is_nan() {
        Err(Failure::invalid(pointer(), format!("`{}` marks a missing value, and this one is needed", cell.text())))
    } else {
        Ok(number)
    }
}

/// A list for each covariate, with NaN for null and for what is left to a raster.
pub fn covariates(at: &At, fitted: &Fitted, encoding: &mut Encoding, len: usize) -> Result<Vec<Vec<f64>>> {
    let pointer = |name: &str| format!("/at/covariates{}", wire::pointer_step(name));
    if let Some((name, values)) = at.covariates.iter().find(|(_, values)| values.len() != len) {
        return Err(Failure::invalid(pointer(name), format!("`{name}` has {} values for {len} targets", values.len())));
    }
    let mean = &fitted.reply.spec.mean;
    let lists =
        by_name(at.covariates.iter(), &mean.covariates, |covariate| mean.has_raster(covariate), "/at/covariates")?;
    let numbers =
        lists.into_iter().zip(&mut encoding.covariates).zip(&mean.covariates).map(|((values, coding), name)| {
            let Some(values) = values else { return Ok(vec![f64::NAN; len]) };
            let cells = values.iter().map(|value| value.as_ref().map_or(Cell::Missing, Coordinate::cell));
            cells
                .enumerate()
                .map(|(index, cell)| coding.number(&cell, || format!("{}/{index}", pointer(name))))
                .collect()
        });
    numbers.collect()
}

/// The trend's columns at some rows of the lists. A category with no coefficient is refused, by the row's `entry`.
pub fn drift(
    covariates: &[Vec<f64>],
    rows: &[usize],
    entry: impl Fn(usize) -> usize,
    fitted: &Fitted,
    encoding: &Encoding,
    pointer: &str,
) -> Result<Matrix> {
    if let Some((row, (covariate, categories))) =
        rows.iter().find_map(|&row| Some((row, encoding.unseen(covariates, row)?)))
    {
        let (name, unseen) =
            (&fitted.reply.spec.mean.covariates[covariate], categories.spelling(covariates[covariate][row]));
        let detail = format!(
            "`{name}` is `{unseen:.80}` at target {}, but the model has seen only {}",
            entry(row) + 1,
            categories.listed()
        );
        return Err(Failure::at(Code::UnknownCategory, pointer, detail));
    }
    Ok(encoding.drift(covariates, rows))
}

/// One value for each name, in the order of the names.
fn by_name<'a, T: Clone>(
    given: impl Iterator<Item = (&'a String, T)>,
    names: &[String],
    is_optional: impl Fn(usize) -> bool,
    pointer: &str,
) -> Result<Vec<Option<T>>> {
    let mut values = vec![None; names.len()];
    for (name, value) in given {
        let unknown = || {
            let detail = format!("the model has no use for `{name}` here");
            Failure::invalid(format!("{pointer}{}", wire::pointer_step(name)), detail)
        };
        values[find_name(names, name).ok_or_else(unknown)?] = Some(value);
    }
    let missing = |name: &String| {
        Failure::invalid(pointer, format!("the model needs `{name}` at the targets; give it in `{pointer}`"))
    };
    match (0..names.len()).find(|&index| values[index].is_none() && !is_optional(index)) {
        Some(index) => Err(missing(&names[index])),
        None => Ok(values),
    }
}

/// The targets that have every covariate on all their `rows` of the lists.
pub fn with_covariates(
    targets: usize,
    covariates: &[Vec<f64>],
    rows: impl Fn(usize) -> std::ops::Range<usize>,
) -> Result<Vec<usize>> {
    let is_complete =
        |&target: &usize| covariates.iter().all(|values| !values[rows(target)].iter().any(|value| value.is_nan()));
    require_any((0..targets).filter(is_complete).collect())
}

pub fn require_any<T>(kept: Vec<T>) -> Result<Vec<T>> {
    if kept.is_empty() {
        let detail = "no target has a value for every covariate, whether given or from a raster";
        Err(Failure::invalid("/at/covariates", detail))
    } else {
        Ok(kept)
    }
}
