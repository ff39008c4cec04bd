//! A dataset with more rows.

use std::mem::discriminant;

use crate::formats::{Cell, Coded, Column, MAX_ROWS, Nodata, Table, Values};
use crate::gp::math::parts;
use crate::ops::dataset::{MAX_WARNINGS, codes_found};
use crate::ops::rows::source;
use crate::ops::{self, Dataset};
use crate::wire::{
    self, Code, ColumnSummary, DatasetReply, Failure, Markers, ModelSpec, Result, Warning, limits, of_target,
};

/// The columns without which no row is of use.
fn needed(spec: &ModelSpec) -> Vec<&String> {
    let covariates = spec.mean.covariates.iter().enumerate().filter(|(covariate, _)| !spec.mean.has_raster(*covariate));
    let mut names: Vec<&String> =
        spec.inputs.iter().chain(covariates.map(|(_, name)| name)).chain(spec.r#where.keys()).collect();
    if let [target] = spec.target.names() {
        let sizes =
            spec.likelihood.iter().flat_map(|likelihood| [&likelihood.trials_column, &likelihood.exposure_column]);
        let beside = [&spec.noise.sd_column, &spec.noise.variance_column].into_iter().chain(sizes);
        names.extend(beside.filter_map(|column| of_target(column, 0)).chain([target]));
    }
    names
}

/// The added rows under the earlier columns. What they leave out is missing.
fn aligned(earlier: &Table, added: &Dataset, spec: &ModelSpec, pointer: &str) -> Result<(Table, Vec<Warning>)> {
    let (needed, rows) = (needed(spec), added.table.rows);
    let is = |column: &Column, name: &str| earlier.column(name).is_ok_and(|named| named.name == column.name);
    // The points of a GIS file are the places, whatever the model calls them.
    let places = source::for_targets(added, spec, false).inputs;
    let mut sources: Vec<Option<&Column>> = Vec::new();
    for column in &earlier.columns {
        let name = spec.inputs.iter().position(|input| is(column, input)).map_or(&column.name, |input| &places[input]);
        match added.table.column(name) {
            Err(detail) if needed.iter().any(|name| is(column, name)) => {
                return Err(Failure::at(Code::UnknownColumn, pointer, detail));
            }
            found => sources.push(found.ok().filter(|found| found.name == *name || is(column, &found.name))),
        }
    }
    let mut warnings = Vec::new();
    for Column { name, .. } in
        added.table.columns.iter().filter(|column| !sources.iter().flatten().any(|source| source.name == column.name))
    {
        let detail = format!("the model's dataset has no column `{name:.80}`");
        match pointer {
            "/dataset" if warnings.len() == MAX_WARNINGS => break,
            "/dataset" => warnings.push(Warning::new("not_read", format!("{detail}, so it was left out"))),
            "/columns" => {
                return Err(Failure::at(Code::UnknownColumn, format!("/columns{}", wire::pointer_step(name)), detail));
            }
            _ => return Err(Failure::at(Code::UnknownColumn, pointer, detail)),
        }
    }
    let columns = earlier.columns.iter().zip(sources).map(|(column, source)| {
        let first = source.and_then(|source| {
            Some((source, (0..rows).find(|&row| !matches!(source.values.get(row), Cell::Missing))?))
        });
        let Some((source, row)) = first else { return Ok(column.picked(std::iter::repeat_n(None, rows))) };
        let is_used =
            needed.iter().copied().chain(spec.target.names()).chain(&spec.mean.covariates).any(|name| is(column, name));
        let cause = match (&column.values, &source.values) {
            (Values::Text(_), _) => return Ok(Column { name: column.name.clone(), ..added.carried(source) }),
            (Values::Time(_), Values::Time(_))
            | (Values::Number(_) | Values::Censored(..), Values::Number(_) | Values::Censored(..)) => None,
            _ if !is_used || spec.categorical.iter().any(|name| is(column, name)) => None,
            (_, Values::Text(texts)) => Some(texts.why_text()),
            _ => Some(format!("row {} holds `{}`", row + 1, source.values.get(row).text())),
        };
        let Some(cause) = cause else {
            return Ok(Column { name: column.name.clone(), ..source.picked((0..rows).map(Some)) });
        };
        let kind = if matches!(column.values, Values::Time(_)) { "times" } else { "numbers" };
        let detail = format!("`{}` holds {kind}, but of the new rows {cause}", column.name);
        Err(Failure::at(Code::NotNumeric, pointer, detail))
    });
    Ok((Table { columns: columns.collect::<Result<_>>()?, rows }, warnings))
}

/// Among the rows from `first` on.
fn blank_codes(Column { name, values }: &mut Column, first: usize, nodata: &Nodata) -> Option<Coded> {
    let (Values::Number(numbers) | Values::Censored(numbers, _)) = values else { return None };
    let earlier = numbers[..first].to_vec();
    let coded = nodata.blank(name, numbers);
    numbers[..first].copy_from_slice(&earlier);
    coded
        .map(|coded| Coded { rows: coded.rows.into_iter().filter(|&row| row >= first).collect(), ..coded })
        .filter(|coded| !coded.rows.is_empty())
}

pub fn extended(
    earlier: &Dataset,
    added: &Dataset,
    spec: &ModelSpec,
    keep_last: Option<usize>,
    pointer: &str,
) -> Result<Dataset> {
    if let Some((own, theirs)) = earlier.crs.as_ref().zip(added.crs.as_ref()).filter(|(own, theirs)| own != theirs) {
        let detail = format!("the new rows are in {theirs}, and the model's dataset is in {own}");
        return Err(Failure::invalid(pointer, detail));
    }
    let (mut table, first) = (earlier.rows(1), earlier.table.rows);
    let (more, mut warnings) = aligned(&table, added, spec, pointer)?;
    table.append(more);
    let nodata = Nodata::new(earlier.reply.nodata.iter().flat_map(Markers::list).map(|marker| marker.cell().text()));
    warnings.extend(table.columns.iter_mut().filter_map(|column| blank_codes(column, first, &nodata)).map(codes_found));
    let kinds = |table: &Table| table.columns.iter().map(|column| discriminant(&column.values)).collect::<Vec<_>>();
    let mut segments = parts::extended(&earlier.segments, added.table.rows);
    if let Some(kept) = keep_last.filter(|&kept| kept < table.rows) {
        (table, segments) = (table.part(table.rows - kept..table.rows), vec![kept]);
    } else if kinds(&table) != kinds(&earlier.table) {
        segments = vec![table.rows];
    }
    limits::within(table.rows, 1, MAX_ROWS, "rows", pointer)?;
    let width = |column: &Column| earlier.reply.columns.iter().find(|summary| summary.name == column.name)?.zero_padded;
    let reply = DatasetReply {
        id: ops::new_id(),
        name: None,
        created_at: ops::now(),
        row_count: table.rows,
        columns: table.columns.iter().map(|column| ColumnSummary::of(column, width(column))).collect(),
        raster: None,
        inline: true,
        warnings,
        ..earlier.reply.clone()
    };
    Ok(Dataset { reply, segments, table, crs: earlier.crs.clone(), picked: None })
}
