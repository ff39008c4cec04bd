//! Named columns of equal length.

use std::collections::HashSet;

use rayon::prelude::*;

use super::{Cells, Texts};

pub const MAX_COLUMNS: usize = 10_000;
const MAX_ROWS: usize = 50_000_000;

/// NaN is a missing number or time.
pub enum Values {
    Number(Vec<f64>),
    Time(Vec<f64>),
    Text(Texts),
}

pub struct Column {
    pub name: String,
    pub values: Values,
}

pub struct Table {
    pub columns: Vec<Column>,
    pub rows: usize,
}

#[derive(Debug)]
pub enum TableError {
    /// The bytes are not a table.
    Malformed(String),
    Invalid {
        column: Option<String>,
        detail: String,
    },
}

impl TableError {
    pub(super) fn invalid(detail: impl Into<String>) -> Self {
        Self::Invalid { column: None, detail: detail.into() }
    }
}

impl Table {
    pub fn new(columns: Vec<(String, Cells)>, nodata: Option<f64>) -> Result<Self, TableError> {
        let Some((first, rows)) = columns.first().map(|(name, cells)| (name, cells.count())) else {
            return Err(TableError::invalid("the table has no columns"));
        };
        let mut names = HashSet::new();
        for (name, cells) in &columns {
            let refuse = |detail| Err(TableError::Invalid { column: Some(name.clone()), detail });
            if !names.insert(name) {
                return refuse(format!("two columns are named `{name}`"));
            }
            if cells.count() != rows {
                return refuse(format!("column `{name}` has {} values, but `{first}` has {rows}", cells.count()));
            }
        }
        if !(1..=MAX_ROWS).contains(&rows) {
            return Err(TableError::invalid(format!("a table has from 1 to {MAX_ROWS} rows, and this one has {rows}")));
        }
        let columns = columns.into_par_iter().map(|(name, cells)| Column { name, values: cells.into_values(nodata) });
        Ok(Self { columns: columns.collect(), rows })
    }

    /// Letter case and surrounding spaces count only where they tell two columns apart.
    pub fn column(&self, name: &str) -> Result<&Column, String> {
        if let Some(exact) = self.columns.iter().find(|column| column.name == name) {
            return Ok(exact);
        }
        let folded = name.trim().to_lowercase();
        let alike: Vec<&Column> =
            self.columns.iter().filter(|column| column.name.trim().to_lowercase() == folded).collect();
        let list = |columns: &mut dyn Iterator<Item = &Column>| {
            columns.take(30).map(|column| format!("`{}`", column.name)).collect::<Vec<_>>().join(", ")
        };
        match alike[..] {
            [only] => Ok(only),
            [] => Err(format!("the dataset has no column `{name}`; it has {}", list(&mut self.columns.iter()))),
            _ => Err(format!("`{name}` could be any of {}; spell it exactly", list(&mut alike.into_iter()))),
        }
    }

    /// A column of numbers or times.
    pub fn numbers(&self, name: &str) -> Result<&[f64], String> {
        let column = self.column(name)?;
        match &column.values {
            Values::Number(numbers) | Values::Time(numbers) => Ok(numbers),
            Values::Text(texts) => {
                let (row, cell) = texts.first_misfit().unwrap_or_default();
                let cell: String = cell.chars().take(80).collect();
                Err(format!(
                    "column `{}` is text: row {} holds `{cell}`, which is no number or ISO 8601 time",
                    column.name,
                    row + 1
                ))
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        let text = |column: &Column| if let Values::Text(texts) = &column.values { texts.joined.len() } else { 0 };
        self.columns.iter().map(|column| (8 * self.rows + text(column) + column.name.len()) as u64).sum()
    }
}
