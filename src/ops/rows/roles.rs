//! The part that each column plays: checks what the spec says, and fills in what the columns themselves say.

use super::observed::{positive_word, words_of};
use super::predictors::column;
use crate::formats::Values;
use crate::ops::{Dataset, only_for};
use crate::wire::{
    CensoringSpec, Code, Failure, LikelihoodSpec, LikelihoodType, ModelSpec, PerTarget, Result, limits, of_target,
};

pub fn complete(spec: &mut ModelSpec, dataset: &Dataset) -> Result<()> {
    check_columns(spec, dataset)?;
    check_lists(spec)?;
    spec.categorical = categorical(spec, dataset)?;
    complete_likelihood(spec, dataset)
}

/// No column may play two parts.
fn check_columns(spec: &ModelSpec, dataset: &Dataset) -> Result<()> {
    let targets = spec.target.names();
    limits::within(spec.inputs.len(), 1, limits::INPUTS, "inputs", "/inputs")?;
    limits::within(spec.mean.covariates.len(), 0, limits::INPUTS, "covariates", "/mean/covariates")?;
    limits::within(spec.categorical.len(), 0, 2 * limits::INPUTS, "categorical columns", "/categorical")?;
    limits::within(targets.len(), 1, limits::VARIATES, "targets", "/target")?;
    for (names, list) in [(&spec.inputs[..], "/inputs"), (targets, "/target")] {
        if let Some(index) = (0..names.len()).find(|&index| is_among(dataset, &names[index], &names[..index])) {
            return Err(Failure::invalid(format!("{list}/{index}"), format!("`{}` is listed twice", names[index])));
        }
    }
    match targets
        .iter()
        .position(|name| is_among(dataset, name, &spec.inputs) || is_among(dataset, name, &spec.mean.covariates))
    {
        None => Ok(()),
        Some(variate) => Err(Failure::invalid(
            spec.target.pointer(variate),
            format!("`{}` cannot be both the target and an input or covariate", targets[variate]),
        )),
    }
}

fn is_among(dataset: &Dataset, name: &str, names: &[String]) -> bool {
    let identity = |name: &str| dataset.table.column(name).ok().map(std::ptr::from_ref);
    identity(name).is_some_and(|own| names.iter().any(|other| identity(other) == Some(own)))
}

/// A list has an entry for each target. An error or a flag belongs to one target, so with several it must be a list.
fn check_lists(spec: &ModelSpec) -> Result<()> {
    let (noise, variates) = (&spec.noise, spec.target.names().len());
    let LikelihoodSpec { trials_column, positive, exposure_column, .. } = spec.likelihood.clone().unwrap_or_default();
    let CensoringSpec { below_column, above_column } = spec.censoring.clone().unwrap_or_default();
    let own = |field: &Option<PerTarget<String>>| field.as_ref().map(|field| field.count().unwrap_or(1));
    let lambdas = spec.transform.as_ref().and_then(|transform| transform.lambda.as_ref()?.count());
    for (count, pointer) in [
        (own(&noise.sd_column), "/noise/sd_column"),
        (own(&noise.variance_column), "/noise/variance_column"),
        (own(&below_column), "/censoring/below_column"),
        (own(&above_column), "/censoring/above_column"),
        (trials_column.and_then(|field| field.count()), "/likelihood/trials_column"),
        (exposure_column.and_then(|field| field.count()), "/likelihood/exposure_column"),
        (positive.and_then(|field| field.count()), "/likelihood/positive"),
        (spec.floors().and_then(PerTarget::count), "/floor"),
        (spec.mean.value.as_ref().and_then(PerTarget::count), "/mean/value"),
        (lambdas, "/transform/lambda"),
    ] {
        if count.is_some_and(|count| count != variates) {
            let detail = format!("`{pointer}` needs a list with one entry for each of the {variates} targets");
            return Err(Failure::invalid(pointer, detail));
        }
    }
    if (0..variates)
        .any(|variate| of_target(&noise.sd_column, variate).and(of_target(&noise.variance_column, variate)).is_some())
    {
        return Err(Failure::invalid("/noise", "give `sd_column` or `variance_column`, not both"));
    }
    Ok(())
}

/// Those that are listed and those that hold words, each as the inputs or the covariates spell it.
fn categorical(spec: &ModelSpec, dataset: &Dataset) -> Result<Vec<String>> {
    let predictors = [&spec.inputs[..], &spec.mean.covariates].concat();
    for (index, name) in spec.categorical.iter().enumerate() {
        let pointer = &format!("/categorical/{index}");
        column(dataset, name, pointer)?;
        only_for(!is_among(dataset, name, &predictors), pointer, "an input or a covariate")?;
    }
    let holds_words = |name: &String| {
        dataset
            .table
            .column(name)
            .is_ok_and(|column| matches!(&column.values, Values::Text(texts) if texts.are_words()))
    };
    let mut names: Vec<String> = Vec::new();
    for name in predictors {
        if !names.contains(&name) && (holds_words(&name) || is_among(dataset, &name, &spec.categorical)) {
            names.push(name);
        }
    }
    Ok(names)
}

fn complete_likelihood(spec: &mut ModelSpec, dataset: &Dataset) -> Result<()> {
    let words = spec.target.names().iter().map(|name| match &dataset.table.column(name).ok()?.values {
        values @ Values::Text(texts) if texts.are_words() => Some((words_of(values, dataset.table.rows), values)),
        _ => None,
    });
    let words: Vec<_> = words.collect();
    if spec.likelihood.is_none() {
        if let Some((variate, words)) =
            words.iter().enumerate().find_map(|(variate, words)| Some((variate, &words.as_ref()?.0)))
            && spec
                .target
                .names()
                .iter()
                .enumerate()
                .any(|(other, name)| other != variate && holds_other_numbers(dataset, name))
        {
            let detail = format!(
                "this target holds {}, and others hold numbers; all targets share one likelihood, so fit it alone",
                words.listed()
            );
            return Err(Failure::at(Code::NotApplicable, spec.target.pointer(variate), detail));
        }
        // A stray third word is then refused by its row.
        let is_binomial = words.iter().flatten().any(|(words, _)| (2..=3).contains(&words.seen().len()));
        spec.likelihood = Some(LikelihoodSpec {
            r#type: if is_binomial { LikelihoodType::Binomial } else { LikelihoodType::Gaussian },
            ..LikelihoodSpec::default()
        });
    }
    let Some(likelihood) = spec.likelihood.as_mut().filter(|likelihood| likelihood.r#type == LikelihoodType::Binomial)
    else {
        return Ok(());
    };
    let positives = words.iter().enumerate().map(|(variate, words)| {
        of_target(&likelihood.positive, variate)
            .cloned()
            .or_else(|| Some(positive_word(words.as_ref()?.1, dataset.table.rows)))
    });
    likelihood.positive = PerTarget::of_each(positives.collect());
    Ok(())
}

fn holds_other_numbers(dataset: &Dataset, name: &str) -> bool {
    dataset
        .table
        .numbers(name)
        .is_ok_and(|values| values.iter().any(|&value| value != 0.0 && value != 1.0 && !value.is_nan()))
}
