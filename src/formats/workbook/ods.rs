//! What an OpenDocument workbook takes once the library has written out its repeated rows and cells.

use std::io::{BufReader, Read};

use quick_xml::events::{BytesStart, Event};

use super::damaged;
use crate::formats::TableError;

/// A value and a formula, in the library's list, in its range, and in the copy that it hands out.
const CELL_BYTES: f64 = 150.0;

fn count(element: &BytesStart, attribute: &str) -> f64 {
    let stated = element.try_get_attribute(attribute).ok().flatten();
    stated.and_then(|stated| stated.value.parse::<u64>().ok()).unwrap_or(1).max(1) as f64
}

pub fn expanded_bytes(content: impl Read) -> Result<u64, TableError> {
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(BufReader::new(content)), Vec::new());
    let (mut row, mut column, mut row_repeats, mut repeats) = (0.0, 0.0, 1.0, 1.0);
    // Of the sheet in hand, up to its last cell that holds anything.
    let (mut height, mut width, mut total) = (0.0, 0.0, 0.0);
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer).map_err(damaged)?;
        let text = match &event {
            Event::Eof => return Ok((total + CELL_BYTES * height * width) as u64),
            Event::Start(element) | Event::Empty(element) => match element.name().0 {
                "table:table" => {
                    total += CELL_BYTES * height * width;
                    (row, height, width) = (0.0, 0.0, 0.0);
                    continue;
                }
                "table:table-row" => {
                    row_repeats = count(element, "table:number-rows-repeated");
                    (row, column) = (row + row_repeats, 0.0);
                    continue;
                }
                "table:table-cell" | "table:covered-table-cell" => {
                    repeats = count(element, "table:number-columns-repeated");
                    column += repeats;
                    if !element.contains("value") && !element.contains("formula") {
                        continue;
                    }
                    (height, width) = (row, column.max(width));
                    element.len() as f64
                }
                "text:s" => count(element, "text:c"),
                _ => 1.0,
            },
            other => other.len() as f64,
        };
        if height == row && column <= width {
            total += 3.0 * text * repeats * row_repeats;
        }
    }
}
