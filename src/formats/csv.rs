//! Comma-separated values in UTF-8, under one row of names.

use std::borrow::Cow;

use super::cells::format_number;
use super::{Cells, MAX_COLUMNS, Table, TableError, Values, time};

pub fn read(bytes: &[u8], nodata: Option<f64>) -> Result<Table, TableError> {
    let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(bytes);
    let unreadable = |error: csv::Error| TableError::Malformed(format!("{error}; save the file as CSV in UTF-8"));
    let header = reader.headers().map_err(unreadable)?;
    if header.len() > MAX_COLUMNS {
        return Err(TableError::invalid(format!("a table has at most {MAX_COLUMNS} columns")));
    }
    let name = |(index, name): (usize, &str)| match name.trim() {
        "" => format!("column_{}", index + 1),
        name => name.to_owned(),
    };
    let mut columns: Vec<(String, Cells)> =
        header.iter().enumerate().map(|field| (name(field), Cells::default())).collect();
    let mut record = csv::StringRecord::new();
    while reader.read_record(&mut record).map_err(unreadable)? {
        if record.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        if record.len() != columns.len() {
            return Err(TableError::invalid(format!(
                "line {} has {} cells under {} names; the first line must name the columns, with commas between cells and points in decimals",
                record.position().map_or(0, csv::Position::line),
                record.len(),
                columns.len()
            )));
        }
        columns.iter_mut().zip(&record).for_each(|((_, cells), text)| cells.push_text(text));
    }
    if columns.first().is_none_or(|(_, cells)| cells.count() == 0) {
        return Err(TableError::invalid("the file has no rows; `curl -d` drops line breaks, so use `--data-binary`"));
    }
    Table::new(columns, nodata)
}

pub fn write(table: &Table) -> csv::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(table.columns.iter().map(|column| inert(&column.name).into_owned()))?;
    for row in 0..table.rows {
        writer.write_record(table.columns.iter().map(|column| match &column.values {
            Values::Number(numbers) | Values::Time(numbers) if numbers[row].is_nan() => String::new(),
            Values::Number(numbers) => format_number(numbers[row]),
            Values::Time(days) => time::format(days[row]),
            Values::Text(texts) => inert(texts.get(row)).into_owned(),
        }))?;
    }
    Ok(writer.into_inner().map_err(|error| error.into_error())?)
}

/// A spreadsheet would run such text as a formula.
fn inert(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}").into() } else { text.into() }
}
