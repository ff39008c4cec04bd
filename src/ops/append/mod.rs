//! A model with more rows.

mod table;

use std::sync::Arc;

use super::rows::source;
use super::{Context, Dataset, Outcome, fit, is_model_name};
use crate::gp::solver::Cost;
use crate::wire::{
    AppendRequest, DatasetOptions, DatasetRequest, DatasetSource, Failure, Markers, ModelSpec, Result, limits,
};

pub fn append(model: &str, body: &[u8], context: &impl Context) -> Result<Outcome> {
    let AppendRequest { columns, records, dataset, refit, keep_last, keep } = super::parse(body, context)?;
    keep_last.map(|rows| limits::within(rows, 1, usize::MAX - 1, "rows to keep", "/keep_last")).transpose()?;
    let parent = context.model(model)?;
    let (own, earlier) = (&parent.reply.spec, context.dataset(parent.reply.spec.dataset.id())?);
    let (added, pointer) = match (dataset, columns.is_some(), records.is_some()) {
        (Some(id), false, false) => {
            (context.dataset(&id).map_err(|failure| failure.pointing_at("/dataset"))?, "/dataset")
        }
        (None, is_columns, is_records) if is_columns != is_records => {
            // Whether a number is a code for a missing one shows only beside the earlier rows.
            let declared = earlier.reply.nodata.iter().flat_map(Markers::list);
            let nodata = Some(Markers::Several(declared.chain(Markers::none().list()).cloned().collect()));
            let request = DatasetRequest { name: None, crs: None, nodata, columns, records };
            let rows = context.compute(super::reading_cost(body.len()), || {
                Dataset::from_json(request, DatasetOptions::default(), "")
            })?;
            (Arc::new(rows), if is_columns { "/columns" } else { "/records" })
        }
        _ => return Err(Failure::invalid("", "give exactly one of `columns`, `records` and `dataset`")),
    };
    let rows = earlier.table.rows + added.table.rows;
    let bytes = earlier.table.bytes()
        + added.table.bytes()
        + 8 * (added.table.rows * earlier.table.columns.len() + 2 * rows) as u64;
    let dataset = context.compute(Cost { flops: 20.0 * bytes as f64, bytes: 3 * bytes }, || {
        table::extended(&earlier, &added, own, keep_last, pointer).map(Arc::new)
    })?;

    let name = if is_model_name(model) { Some(model.into()) } else { own.name.clone() };
    let renewed = |spec: ModelSpec| ModelSpec {
        dataset: DatasetSource::Id(dataset.reply.id.clone()),
        name: name.clone(),
        keep: keep.or(own.keep),
        ..spec
    };
    let request = parent.request()?.map(renewed);
    // Keeping the parameters means nothing where the request gave none, as for a target that had never changed.
    let repeated = request.clone().filter(|_| refit || parent.reply.parameters.is_empty());
    let (is_refitted, mut spec) = (repeated.is_some(), repeated.unwrap_or_else(|| renewed(own.clone())));
    fit::check_keep(&spec)?;
    let (training, held) = (source::prepared(dataset.clone(), &mut spec, context)?, Cost { flops: 0.0, bytes });
    let first_new = dataset.table.rows.saturating_sub(added.table.rows);
    let fitted = match is_refitted {
        true => fit::fit_to(&training, fit::with_any_solver(spec), held, context, context.progress()),
        false => fit::extend(&parent, &training, first_new, spec, request, held, context),
    };
    let mut fitted = fitted.map_err(|failure| failure.pointing_at(pointer))?;
    if own.r#where.is_empty() && fitted.rows.kept.last().is_none_or(|&last| last < first_new) {
        return Err(Failure::invalid(pointer, "no new row has a value in every column that the model uses"));
    }
    fitted.reply.parent = Some(parent.reply.id.clone());
    fitted.reply.warnings.extend(dataset.reply.warnings.iter().cloned());
    let outcome = Outcome::json(&fitted.reply);
    Ok(Outcome {
        dataset: Some(dataset),
        model: Some(Arc::new(fitted)),
        extended: Some(earlier.reply.id.clone()),
        ..outcome
    })
}
