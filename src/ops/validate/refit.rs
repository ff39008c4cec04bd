//! Repeating a model's own request on each split, so that no choice and no parameter has seen the rows that it is scored on.

use std::sync::Arc;

use super::plan::Plan;
use crate::formats::Table;
use crate::gp::Progress;
use crate::gp::solver::Cost;
use crate::gp::validate::{self, Fold, Scored, Split};
use crate::ops::{Context, Dataset, Fitted, fit};
use crate::wire::{Failure, LikelihoodSpec, ModelSpec, Result, limits};

pub fn score(
    fitted: &Fitted,
    request: &ModelSpec,
    plan: &Plan,
    context: &impl Context,
    progress: Progress,
) -> Result<Vec<Option<Scored>>> {
    let (observations, variate) = (&fitted.rows.observations, plan.variate);
    let (dataset, rows) = (fitted.dataset(context)?, observations.rows_of(variate));
    let singles: Vec<Fold>;
    let folds = if let Split::Folds(folds) = &plan.split {
        folds
    } else {
        limits::within(rows.len(), 0, limits::FOLDS, "rows to leave out with a refit for each", "/refit")?;
        singles = (0..rows.len()).map(|row| Fold { held: vec![row], origin: None }).collect();
        &singles
    };
    let mut all = vec![None; rows.len()];
    let copies =
        Cost { flops: 20.0 * dataset.table.bytes() as f64, bytes: 2 * dataset.table.bytes() + 200 * rows.len() as u64 };
    for (index, fold) in folds.iter().enumerate() {
        let progress = progress.step(index, folds.len());
        let [training, held] = context.compute(copies, || Ok(parts(fitted, &dataset, fold, &rows)))?;
        let in_fold = |failure: Failure| match failure.status {
            422 => Failure::at(
                failure.code,
                "/refit",
                format!(
                    "without fold {} the model cannot be fitted: {}; hold out fewer rows, or give `\"refit\": false`",
                    index + 1,
                    failure.detail
                ),
            ),
            _ => failure,
        };
        let own = fit::fit_to(&training, request.clone(), copies, context, progress).map_err(in_fold)?;
        let cost =
            copies + Cost { flops: 0.0, bytes: own.bytes() } + validate::holdout_cost(&own.model, fold.held.len());
        context.compute(cost, || {
            // What was chosen without these rows may rule some of them out, which must count against it.
            let spec = &own.reply.spec;
            let likelihood =
                spec.likelihood.clone().filter(|own| request.likelihood.is_some() || own.positive.is_some());
            let lenient =
                ModelSpec { likelihood: Some(likelihood.unwrap_or_else(LikelihoodSpec::default)), ..spec.clone() };
            // No row is left if each holds a category that the rest lack.
            let Ok(read) = own.rows.held_out(&held, &lenient, variate) else { return Ok(()) };
            let split = Split::Holdout(Arc::unwrap_or_clone(read.observations));
            let scored = validate::score(&own.model, variate, &split, context.memory_limit(), progress.silent())?;
            read.kept.iter().zip(scored).for_each(|(&place, scored)| all[fold.held[place]] = scored);
            Ok(())
        })?;
    }
    Ok(all)
}

/// The dataset with every value blanked that the fold must not see, and the rows that it holds out.
fn parts(fitted: &Fitted, dataset: &Dataset, fold: &Fold, rows: &[usize]) -> [Dataset; 2] {
    let (table, points, records) = (&dataset.table, &fitted.rows.observations.points, &fitted.rows.kept);
    let names = fitted.reply.spec.target.names();
    let mut shown = vec![vec![None; table.rows]; names.len()];
    fold.kept(points, rows).into_iter().for_each(|row| shown[points.variate(row)][records[row]] = Some(records[row]));
    let training = table.columns.iter().map(|column| {
        match names.iter().position(|name| table.column(name).is_ok_and(|target| std::ptr::eq(target, column))) {
            Some(variate) => column.picked(shown[variate].iter().copied()),
            None => column.picked((0..table.rows).map(Some)),
        }
    });
    let held =
        table.columns.iter().map(|column| column.picked(fold.held.iter().map(|&place| Some(records[rows[place]]))));
    [Table { columns: training.collect(), rows: table.rows }, Table { columns: held.collect(), rows: fold.held.len() }]
        .map(|table| dataset.with_table(table))
}
