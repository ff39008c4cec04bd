//! Values that a request gives by name: fixed inputs, and covariates.

use crate::ops::Fitted;
use crate::ops::kernel::find_name;
use crate::wire::{self, At, Failure, Result};

/// The values that a map gives the inputs after its two.
pub fn fixed_inputs(at: &At, fitted: &Fitted) -> Result<Vec<f64>> {
    let names = fitted
        .reply
        .spec
        .inputs
        .get(2..)
        .ok_or_else(|| Failure::invalid("/at", "a grid or regions need a model with two inputs; use `points`"))?;
    by_name(at.fixed.iter().map(|(name, value)| (name, value.0)), names, "/at/fixed")
}

pub fn covariates(at: &At, fitted: &Fitted, len: usize) -> Result<Vec<Vec<f64>>> {
    if let Some((name, values)) = at.covariates.iter().find(|(_, values)| values.len() != len) {
        let detail = format!("`{name}` has {} values for {len} targets", values.len());
        return Err(Failure::invalid(format!("/at/covariates{}", wire::pointer_step(name)), detail));
    }
    let given = at
        .covariates
        .iter()
        .map(|(name, values)| (name, values.iter().map(|value| value.unwrap_or(f64::NAN)).collect()));
    by_name(given, &fitted.reply.spec.mean.covariates, "/at/covariates")
}

/// One value for each name, in the order of the names.
fn by_name<'a, T: Clone>(
    given: impl Iterator<Item = (&'a String, T)>,
    names: &[String],
    pointer: &str,
) -> Result<Vec<T>> {
    let mut values = vec![None; names.len()];
    for (name, value) in given {
        let unknown = || {
            Failure::invalid(
                format!("{pointer}{}", wire::pointer_step(name)),
                format!("the model has no use for `{name}` here"),
            )
        };
        values[find_name(names, name).ok_or_else(unknown)?] = Some(value);
    }
    let missing = |name: &String| {
        Failure::invalid(pointer, format!("the model needs `{name}` at the targets; give it in `{pointer}`"))
    };
    values.into_iter().zip(names).map(|(value, name)| value.ok_or_else(|| missing(name))).collect()
}

/// The items whose entry of the reply has every covariate.
pub fn with_covariates(
    items: std::ops::Range<usize>,
    covariates: &[Vec<f64>],
    entry: impl Fn(&usize) -> usize,
) -> Result<Vec<usize>> {
    let kept: Vec<usize> = items.filter(|item| covariates.iter().all(|values| !values[entry(item)].is_nan())).collect();
    if kept.is_empty() {
        Err(Failure::invalid("/at/covariates", "no target has a value for every covariate"))
    } else {
        Ok(kept)
    }
}
