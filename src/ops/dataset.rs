//! Datasets in and out.

use std::io::Read;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Context, Outcome, coordinates};
use crate::formats::{self, Table, TableError};
use crate::geo::Crs;
use crate::gp::solver::Cost;
use crate::wire::{self, ColumnSummary, DatasetData, DatasetOptions, DatasetReply, DatasetRequest, Failure, Result};

pub struct Dataset {
    pub reply: DatasetReply,
    pub table: Table,
    pub crs: Option<Crs>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TableFormat {
    Json,
    Csv,
}

impl Dataset {
    /// `at` is the pointer to the dataset within the request.
    fn new(table: std::result::Result<Table, TableError>, options: DatasetOptions, at: &str) -> Result<Self> {
        let table = table.map_err(|error| match error {
            TableError::Malformed(detail) => Failure::malformed(detail),
            TableError::Invalid { column: None, detail } => Failure::invalid(at, detail),
            TableError::Invalid { column: Some(name), detail } => {
                Failure::invalid(format!("{at}/columns{}", wire::pointer_step(&name)), detail)
            }
        })?;
        super::check_name(options.name.as_deref()).map_err(|failure| failure.pointing_at(&format!("{at}/name")))?;
        let crs = coordinates::parse(options.crs.as_deref(), &format!("{at}/crs"))?;
        let reply = DatasetReply {
            id: super::new_id(),
            name: options.name,
            crs: crs.as_ref().map(Crs::to_string),
            created_at: super::now(),
            row_count: table.rows,
            columns: table.columns.iter().map(ColumnSummary::of).collect(),
        };
        Ok(Self { reply, table, crs })
    }

    /// The body's own options come before those of the query.
    pub(super) fn from_json(request: DatasetRequest, query: DatasetOptions, at: &str) -> Result<Self> {
        let DatasetRequest { name, crs, nodata, columns, records } = request;
        let ((Some(columns), None) | (None, Some(columns))) = (columns, records.map(|records| records.0)) else {
            return Err(Failure::invalid(format!("{at}/columns"), "a dataset has either `columns` or `records`"));
        };
        let options =
            DatasetOptions { name: name.or(query.name), crs: crs.or(query.crs), nodata: nodata.or(query.nodata) };
        Self::new(Table::new(columns.0, options.nodata), options, at)
    }

    pub fn restore(reply: &str, table: &mut dyn Read) -> Result<Self> {
        let reply: DatasetReply = serde_json::from_str(reply).map_err(Failure::internal)?;
        Ok(Self { crs: coordinates::parse(reply.crs.as_deref(), "")?, table: formats::stored::read(table)?, reply })
    }

    /// Of work that passes over some of the columns a few times.
    pub(super) fn pass_cost(&self, columns: usize) -> Cost {
        let cells = self.table.rows * columns;
        Cost { flops: 2000.0 * cells as f64, bytes: 48 * cells as u64 }
    }
}

pub fn upload(format: TableFormat, options: &DatasetOptions, body: &[u8], context: &impl Context) -> Result<Outcome> {
    let dataset = context.compute(super::reading_cost(body.len()), || match format {
        TableFormat::Json => Dataset::from_json(wire::parse(body)?, options.clone(), ""),
        TableFormat::Csv => Dataset::new(formats::csv::read(body, options.nodata), options.clone(), ""),
    })?;
    Ok(Outcome { body: wire::to_json(&dataset.reply), dataset: Some(Arc::new(dataset)), model: None })
}

pub fn download(id: &str, format: TableFormat, context: &impl Context) -> Result<Vec<u8>> {
    let dataset = context.dataset(id)?;
    context.compute(dataset.pass_cost(dataset.table.columns.len()), || match format {
        TableFormat::Json => Ok(wire::to_json(&DatasetData { columns: &dataset.table })),
        TableFormat::Csv => formats::csv::write(&dataset.table).map_err(Failure::internal),
    })
}
