//! The rows that `where` picks.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use super::categories::{self, Categories};
use super::predictors::{column, numbers};
use crate::formats::{Values, plain_number, time};
use crate::ops::Dataset;
use crate::wire::{self, Condition, Conditions, Failure, Limits, Literal, Result, limits};

type Stretch = (Bound<f64>, Bound<f64>);

pub fn picked(dataset: &Dataset, conditions: &Conditions) -> Result<Vec<bool>> {
    limits::within(conditions.len(), 0, limits::INPUTS, "conditions", "/where")?;
    let mut picked = vec![true; dataset.table.rows];
    for (name, condition) in conditions {
        let pointer = &format!("/where{}", wire::pointer_step(name));
        let (values, wanted) = (
            &column(dataset, name, pointer)?.values,
            match condition {
                Condition::Is(value) => std::slice::from_ref(value),
                Condition::AnyOf(values) => values,
                Condition::Within(_) => &[],
            },
        );
        limits::within(wanted.len(), 0, limits::LISTED_VALUES, "values", pointer)?;
        let rows = picked.iter_mut().enumerate().filter(|(_, is_picked)| **is_picked);
        match (values, condition) {
            (Values::Text(texts), Condition::Is(_) | Condition::AnyOf(_))
                if texts.are_words() || wanted.iter().all(is_word) =>
            {
                let seen = Categories::of(values, 0..dataset.table.rows);
                let codes: Vec<usize> = wanted.iter().filter_map(|value| seen.find(&value.cell())).collect();
                for (row, is_picked) in rows {
                    let cell = values.get(row);
                    *is_picked =
                        !categories::is_missing(&cell) && seen.find(&cell).is_some_and(|code| codes.contains(&code));
                }
            }
            _ => {
                let own =
                    if let Values::Censored(limits, _) = values { limits } else { numbers(dataset, name, pointer)? };
                let read = |value: &Literal| stretch(value, matches!(values, Values::Time(_)), pointer);
                let stretches = if let Condition::Within(Limits { min, max }) = condition {
                    let [min, max] = [min, max].map(|limit| limit.as_ref().map_or(Ok((Unbounded, Unbounded)), read));
                    vec![(min?.0, max?.1)]
                } else {
                    wanted.iter().map(read).collect::<Result<_>>()?
                };
                rows.for_each(|(row, is_picked)| {
                    *is_picked = !own[row].is_nan() && stretches.iter().any(|stretch| stretch.contains(&own[row]))
                });
            }
        }
        if !picked.contains(&true) {
            return Err(Failure::invalid(pointer, format!("no row is left by the condition on `{name:.80}`")));
        }
    }
    Ok(picked)
}

fn is_word(value: &Literal) -> bool {
    matches!(value, Literal::Text(text) if !crate::formats::is_value(text))
}

/// The numbers that a value stands for: a whole day, or itself in double or in single precision.
fn stretch(value: &Literal, is_of_times: bool, pointer: &str) -> Result<Stretch> {
    let number = match value {
        Literal::Number(number) => Some(*number),
        Literal::Flag(flag) => Some(f64::from(*flag)),
        Literal::Text(text) if !is_of_times => plain_number(text.trim()),
        Literal::Text(text) => match time::parse(text.trim()) {
            Some(day) if text.trim().len() == "2016-10-04".len() => return Ok((Included(day), Excluded(day + 1.0))),
            instant => instant,
        },
    };
    let kind = if is_of_times { "times, such as `2016-10-04`" } else { "numbers" };
    let number = number.ok_or_else(|| {
        Failure::invalid(pointer, format!("the column holds {kind}, and `{:.80}` is none", value.cell().text()))
    })?;
    // Only a short decimal is one that single precision would have been meant to hold.
    let single = Some(number as f32)
        .filter(|single| !is_of_times && single.to_string() == number.to_string())
        .map_or(number, f64::from);
    Ok((Included(number.min(single)), Included(number.max(single))))
}
