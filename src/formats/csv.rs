//! Tables out, as CSV.

use std::io::{self, Write};

use super::{Cell, Table};

pub fn write(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(table.columns.iter().map(|column| inert(&column.name)))?;
    for row in 0..table.rows {
        writer.write_record(table.columns.iter().map(|column| match column.values.get(row) {
            Cell::Text(text) => inert(text),
            cell => cell.text(),
        }))?;
    }
    writer.flush()
}

/// A spreadsheet would run such text as a formula.
fn inert(text: &str) -> String {
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into() }
}
