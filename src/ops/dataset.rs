//! A dataset in memory: from what a file held, from the store, and out again.

use std::io::Read;
use std::num::NonZeroUsize;

use super::outcome::{self, Body};
use super::{Context, Outcome, coordinates, export};
use crate::formats::{
    self, Cell, Coded, Column, Hints, Nodata, Notation, Raw, Table, TableError, Values, format_number,
};
use crate::geo::{Crs, Grid};
use crate::gp::solver::Cost;
use crate::wire::{
    self, Code, ColumnSummary, DatasetData, DatasetOptions, DatasetReply, DatasetRequest, Failure, Format, GridReply,
    Markers, ModelSpec, Result, Warning, limits,
};

/// Of each kind.
pub(super) const MAX_WARNINGS: usize = 20;

pub struct Dataset {
    pub reply: DatasetReply,
    pub table: Table,
    pub crs: Option<Crs>,
    /// Of a model's own copy: which rows its `where` picks. The others are blank.
    pub picked: Option<Vec<bool>>,
    /// The rows in each part that is stored. All but the last are shared with the dataset that it extends.
    pub segments: Vec<usize>,
}

/// `at` is the pointer to the dataset within the request.
pub(super) fn refusal(error: TableError, at: &str) -> Failure {
    match error {
        TableError::Malformed(detail) => Failure::malformed(detail),
        TableError::TooLarge(detail) => Failure::at(Code::LimitExceeded, at, detail),
        TableError::Invalid { column: None, detail } => Failure::invalid(at, detail),
        TableError::Invalid { column: Some(name), detail } => {
            Failure::invalid(format!("{at}/columns{}", wire::pointer_step(&name)), detail)
        }
    }
}

impl Dataset {
    pub(super) fn new(mut raw: Raw, options: DatasetOptions, at: &str) -> Result<Self> {
        super::check_name(options.name.as_deref()).map_err(|failure| failure.pointing_at(&format!("{at}/name")))?;
        let mut warnings = Vec::new();
        let crs = match (&options.crs, raw.crs.take()) {
            (None, Some(stated)) => Crs::identify(&stated).or_else(|| {
                warnings.push(unknown_system(&stated));
                None
            }),
            (named, _) => coordinates::parse(named.as_deref(), &format!("{at}/crs"))?,
        };
        let features =
            raw.take_features(crs.as_ref().is_some_and(Crs::is_geographic)).map_err(|error| refusal(error, at))?;
        warnings.extend(
            raw.skipped.iter().take(MAX_WARNINGS).map(|what| Warning::new("not_read", format!("{what} was left out"))),
        );
        warnings.extend(raw.renamed.iter().take(MAX_WARNINGS).map(|(old, new)| {
            Warning::new(
                "column_renamed",
                format!("an earlier column is named `{old:.80}` too, so this one is `{new:.80}`"),
            )
        }));
        let markers = options.nodata.as_ref().map_or(&[][..], Markers::list);
        limits::within(markers.len(), 0, limits::LISTED_VALUES, "markers", &format!("{at}/nodata"))?;
        let notations = options.decimal.map(Notation::Number).into_iter().chain(options.dates.map(Notation::Time));
        let hints = Hints {
            notations: notations.collect(),
            separator: raw.separator,
            nodata: Nodata::new(markers.iter().map(|marker| marker.cell().text())),
        };
        let widths: Vec<Option<usize>> = raw.columns.iter().map(|(_, cells)| cells.padded_width()).collect();
        let (table, coded) = Table::new(raw.columns, &hints).map_err(|error| refusal(error, at))?;
        warnings.extend(coded.into_iter().take(MAX_WARNINGS).map(codes_found));
        warnings.extend(table.columns.iter().filter_map(doubt).take(MAX_WARNINGS));
        let reply = DatasetReply {
            id: super::new_id(),
            name: options.name,
            crs: crs.as_ref().map(Crs::to_string),
            created_at: super::now(),
            row_count: table.rows,
            columns: table.columns.iter().zip(widths).map(|(column, width)| ColumnSummary::of(column, width)).collect(),
            raster: raw.grid.map(|grid| GridReply::of(&grid, crs.as_ref())),
            features,
            nodata: options.nodata,
            inline: options.inline.unwrap_or(false),
            warnings,
        };
        Ok(Self { segments: vec![table.rows], reply, table, crs, picked: None })
    }

    /// The body's own options come before those of the query.
    pub(super) fn from_json(request: DatasetRequest, query: DatasetOptions, at: &str) -> Result<Self> {
        let DatasetRequest { name, crs, nodata, columns, records } = request;
        let ((Some(columns), None) | (None, Some(columns))) = (columns, records.map(|records| records.0)) else {
            return Err(Failure::invalid(format!("{at}/columns"), "a dataset has either `columns` or `records`"));
        };
        let options = DatasetOptions {
            name: name.or(query.name),
            crs: crs.or(query.crs),
            nodata: nodata.or(query.nodata),
            ..query
        };
        Self::new(Raw { columns: columns.0, ..Raw::default() }, options, at)
    }

    pub fn restore(reply: &str, table: &mut dyn Read) -> Result<Self> {
        let reply: DatasetReply = wire::parse_own(reply)?;
        let (table, segments) = formats::stored::read(table, reply.row_count)?;
        Ok(Self { crs: coordinates::parse(reply.crs.as_deref(), "")?, table, reply, picked: None, segments })
    }

    /// Of work that passes over some of the columns a few times.
    pub(super) fn pass_cost(&self, columns: usize) -> Cost {
        let cells = self.table.rows * columns;
        Cost {
            flops: 2000.0 * cells as f64,
            bytes: 48 * cells as u64 + self.picked.as_ref().map_or(0, |_| self.table.bytes()),
        }
    }

    /// The same, over the columns of a model. A category's name takes the room of a few numbers.
    pub(super) fn model_pass_cost(&self, spec: &ModelSpec) -> Cost {
        let predictors = (spec.inputs.len() + spec.mean.covariates.len()).min(2 * limits::INPUTS);
        let is_text =
            |name: &&String| self.table.column(name).is_ok_and(|column| matches!(column.values, Values::Text(_)));
        let texts = spec.inputs.iter().chain(&spec.mean.covariates).take(predictors).filter(is_text).count();
        self.pass_cost((predictors + 2) * spec.target.names().len().clamp(1, limits::VARIATES) + 4 * texts)
    }

    pub(super) fn with_table(&self, table: Table) -> Self {
        Self { reply: self.reply.clone(), segments: vec![table.rows], table, crs: self.crs.clone(), picked: None }
    }

    pub fn shared_rows(&self) -> usize {
        self.table.rows - self.segments.last().unwrap_or(&0)
    }

    pub(super) fn grid(&self) -> Option<Grid> {
        self.reply.raster.as_ref()?.grid()
    }

    /// Every so many rows. Those of a raster get their cells' centres.
    pub(super) fn rows(&self, stride: usize) -> Table {
        let mut table = self.table.thinned(stride);
        let Some(grid) = self.grid() else { return table };
        let names = if self.crs.as_ref().is_some_and(Crs::is_geographic) { ["lon", "lat"] } else { ["x", "y"] };
        let centres = [0, 1].into_iter().filter(|&axis| self.table.column(names[axis]).is_err()).map(|axis| Column {
            name: names[axis].into(),
            values: Values::Number((0..grid.cells()).step_by(stride).map(|cell| grid.centre(cell)[axis]).collect()),
        });
        table.columns.splice(..0, centres);
        table
    }

    /// A column as it goes into a result, where codes have their leading zeros again.
    pub(super) fn carried(&self, column: &Column) -> Column {
        let summary = self.reply.columns.iter().find(|summary| summary.name == column.name);
        let Some(width) = summary.and_then(|summary| summary.zero_padded) else {
            return column.picked((0..self.table.rows).map(Some));
        };
        let texts = (0..self.table.rows).map(|row| match column.values.get(row) {
            Cell::Number(code) => format!("{code:0width$}"),
            cell => cell.text(),
        });
        Column { name: column.name.clone(), values: Values::Text(texts.collect()) }
    }

    /// The columns that `carry` names.
    pub(super) fn carry(&self, names: &[String]) -> Result<Vec<Column>> {
        let columns =
            names.iter().enumerate().map(|(index, name)| super::rows::column(self, name, &format!("/carry/{index}")));
        columns.map(|column| Ok(self.carried(column?))).collect()
    }
}

fn unknown_system(stated: &str) -> Warning {
    let name = stated.split('"').nth(1).unwrap_or(stated);
    let detail = format!(
        "the file's system, `{name:.80}`, matches no EPSG code, so its coordinates are taken as they are and cannot \
        be converted; if it has a code, upload it with `crs`"
    );
    Warning::new("unknown_crs", detail)
}

pub(super) fn codes_found(Coded { column, codes, rows }: Coded) -> Warning {
    let codes = codes.into_iter().map(format_number).collect::<Vec<_>>().join(" or ");
    let detail = format!(
        "{} rows of `{column:.80}` hold {codes}, far from its other values, and are taken as missing; \
        `nodata=none` keeps them",
        rows.len()
    );
    Warning::new("nodata_inferred", detail).about_rows(rows.into_iter())
}

/// Of a column that is mostly numbers or times, and yet text.
fn doubt(Column { name, values }: &Column) -> Option<Warning> {
    let Values::Text(texts) = values else { return None };
    let cause = (!texts.are_words()).then(|| texts.doubt())??;
    Some(Warning::new("column_is_text", format!("`{name:.80}` stays text: {cause}")))
}

pub fn download(id: &str, format: Format, sample: Option<NonZeroUsize>, context: &impl Context) -> Result<Outcome> {
    if format.is_raster() || format == Format::Geojson {
        return Err(Failure::new(Code::NotAcceptable, "a dataset comes as JSON, CSV or Arrow"));
    }
    let dataset = context.dataset(id)?;
    let stride = sample.map_or(1, |most| dataset.table.rows.div_ceil(most.get()));
    let cells = dataset.table.rows / stride * (dataset.table.columns.len() + 2);
    let write = move |out: &mut dyn std::io::Write| {
        let thinned = (stride > 1 || dataset.reply.raster.is_some()).then(|| dataset.rows(stride));
        let table = thinned.as_ref().unwrap_or(&dataset.table);
        if format == Format::Json {
            outcome::write_json(&DatasetData { columns: table }, out)
        } else {
            export::write_table(table, format, out)
        }
    };
    context.compute(Cost { flops: 2000.0 * cells.min(1 << 20) as f64, bytes: 8 * cells as u64 }, || {
        Body::written(cells, write).map(Outcome::of)
    })
}
