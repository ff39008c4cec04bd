//! From the cells of a sheet, in the order of their rows, to a table.

use calamine::Data;

use crate::formats::header::{self, Header, Line, SAMPLE};
use crate::formats::{Cell, Cells, Decimal, Headroom, MAX_COLUMNS, Notation, Raw, TableError, format_number};

/// A row that holds anything.
#[derive(Default)]
struct Row {
    number: usize,
    cells: Vec<Data>,
}

pub struct Sheet<'a> {
    headroom: &'a mut Headroom,
    /// The first rows until the header is known, and then those that may be a footer. The last is still being read.
    pending: Vec<Row>,
    /// The columns to the left of the table, once the header is known.
    margin: Option<usize>,
    raw: Raw,
    has_numbers: Vec<bool>,
}

fn text(cell: &Data) -> String {
    match cell {
        Data::Float(number) => format_number(*number),
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => format_number(time.as_f64()),
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}")
        }
        Data::Error(_) => "#N/A".into(),
        other => other.to_string().trim().into(),
    }
}

impl<'a> Sheet<'a> {
    pub fn new(headroom: &'a mut Headroom) -> Self {
        Self { headroom, pending: Vec::new(), margin: None, raw: Raw::default(), has_numbers: Vec::new() }
    }

    pub fn push(&mut self, number: usize, column: usize, cell: Data) -> Result<(), TableError> {
        match &cell {
            Data::Empty => return Ok(()),
            Data::String(text) if text.trim().is_empty() => return Ok(()),
            Data::String(text) => self.headroom.spend(text.len())?,
            _ => {}
        }
        if column >= 2 * MAX_COLUMNS {
            return Err(TableError::too_wide());
        }
        if self.pending.last().is_none_or(|row| row.number != number) {
            if self.margin.is_some() || self.pending.len() == SAMPLE {
                self.take_rows()?;
            }
            self.pending.push(Row { number, cells: Vec::new() });
        }
        let cells = &mut self.pending.last_mut().expect("a row was just begun").cells;
        self.headroom.spend(16 * (column + 1).saturating_sub(cells.len()))?;
        cells.resize(cells.len().max(column + 1), Data::Empty);
        cells[column] = cell;
        Ok(())
    }

    /// `None` if it is empty.
    pub fn finish(mut self) -> Result<Option<Raw>, TableError> {
        if self.pending.is_empty() {
            return Ok(None);
        }
        self.take_rows()?;
        for row in &self.pending {
            let texts: Vec<String> = row.cells.iter().map(text).collect();
            self.raw.skipped.push(header::describe(texts.iter().map(String::as_str), "below the table"));
        }
        for ((_, cells), _) in self.raw.columns.iter_mut().zip(self.has_numbers).filter(|(_, has_numbers)| *has_numbers)
        {
            if let Cells::Texts(texts) = cells {
                *texts = texts.iter().map(|text| with_point(text.into())).collect();
            }
        }
        Ok(Some(self.raw))
    }

    /// Gives the margin.
    fn take_header(&mut self) -> Result<usize, TableError> {
        let start = |row: &Row| row.cells.iter().position(|cell| *cell != Data::Empty);
        let margin = self.pending[self.pending.len() / 2..].iter().filter_map(start).min().unwrap_or(0);
        let width = self.pending.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let in_full =
            |row: &Row| (margin..width).map(|column| row.cells.get(column).map_or(String::new(), text)).collect();
        let texts: Vec<Vec<String>> = self.pending.iter().map(in_full).collect();
        let lines = texts.iter().enumerate().map(|(index, texts)| Line {
            cells: texts.iter().map(String::as_str).collect(),
            is_set_apart: index > 0 && self.pending[index].number > self.pending[index - 1].number + 1,
        });
        let Header { names, body, skipped } = Header::find(&lines.collect::<Vec<_>>(), false)?;
        self.pending.drain(..body);
        self.has_numbers = vec![false; names.len()];
        self.raw = Raw {
            columns: names.into_iter().map(|name| (name, Cells::default())).collect(),
            skipped,
            ..Raw::default()
        };
        Ok(*self.margin.insert(margin))
    }

    /// Moves all complete rows into the columns, but for notes that no row has yet followed.
    fn take_rows(&mut self) -> Result<(), TableError> {
        let margin = self.margin.map_or_else(|| self.take_header(), Ok)?;
        let width = self.raw.columns.len();
        let is_note = |row: &&Row| {
            let cells = row.cells.iter().skip(margin).map(|cell| match cell {
                Data::String(text) => text.trim(),
                Data::Empty => "",
                _ => "0",
            });
            header::is_note(cells, width)
        };
        let notes = self.pending.iter().rev().take(SAMPLE).take_while(is_note).count();
        for Row { number, cells } in self.pending.drain(..self.pending.len() - notes) {
            let is_outside =
                |(column, cell): (usize, &Data)| *cell != Data::Empty && !(margin..margin + width).contains(&column);
            if self.raw.skipped.len() < SAMPLE && cells.iter().enumerate().any(is_outside) {
                self.raw.skipped.push(format!("what stands beside the table in row {}", number + 1));
            }
            let row = cells.iter().skip(margin).chain(std::iter::repeat(&Data::Empty));
            for (((_, column), has_numbers), cell) in self.raw.columns.iter_mut().zip(&mut self.has_numbers).zip(row) {
                self.headroom.spend(8)?;
                *has_numbers |= matches!(cell, Data::Float(_));
                match *cell {
                    Data::Float(number) => column.push_number(number),
                    Data::Int(number) => column.push_number(number as f64),
                    Data::Bool(flag) => column.push_number(flag.into()),
                    Data::Empty | Data::Error(_) => column.push(Cell::Missing),
                    _ => column.push_text(&text(cell)),
                }
            }
        }
        Ok(())
    }
}

/// Numeric cells become text with a decimal point once text joins them, so a typed `<0,5` must take one too.
fn with_point(text: String) -> String {
    let reads = |decimal| Notation::Number(decimal).read(&text).is_some();
    if text.contains(',') && !text.contains('.') && reads(Decimal::Comma) && !reads(Decimal::Point) {
        text.replace(',', ".")
    } else {
        text
    }
}
