//! Named columns of equal length.

use std::collections::HashSet;

use rayon::prelude::*;

use super::cells::Reading;
use super::{Cells, Coded, Nodata, Notation, TableError, Texts, limit};
use crate::gp::observation::Censoring;

pub const MAX_COLUMNS: usize = 10_000;
pub const MAX_ROWS: usize = 50_000_000;

/// NaN is a missing number or time.
pub enum Values {
    Number(Vec<f64>),
    /// Numbers, of which some are limits.
    Censored(Vec<f64>, Vec<Censoring>),
    Time(Vec<f64>),
    Text(Texts),
}

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Missing,
    Number(f64),
    Limit(Censoring, f64),
    Time(f64),
    Text(&'a str),
}

impl Cell<'_> {
    /// As it reads back. Empty if it is missing.
    pub fn text(&self) -> String {
        match *self {
            Self::Missing => String::new(),
            Self::Number(number) => super::format_number(number),
            Self::Limit(side, number) => limit::format(side, number),
            Self::Time(days) => super::time::format(days),
            Self::Text(text) => text.into(),
        }
    }
}

fn joined<T>(mut first: Vec<T>, second: Vec<T>) -> Vec<T> {
    first.reserve_exact(second.len());
    first.extend(second);
    first
}

impl Values {
    fn into_texts(self, rows: usize) -> Texts {
        if let Self::Text(texts) = self { texts } else { (0..rows).map(|row| self.get(row).text()).collect() }
    }

    pub fn get(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Number(numbers) | Self::Time(numbers) | Self::Censored(numbers, _) if numbers[row].is_nan() => {
                Cell::Missing
            }
            Self::Censored(limits, sides) if sides[row] != Censoring::Exact => Cell::Limit(sides[row], limits[row]),
            Self::Number(numbers) | Self::Censored(numbers, _) => Cell::Number(numbers[row]),
            Self::Time(days) => Cell::Time(days[row]),
            Self::Text(texts) => Some(texts.get(row)).filter(|text| !text.is_empty()).map_or(Cell::Missing, Cell::Text),
        }
    }
}

/// What settles cells that could be read in more than one way.
pub struct Hints {
    /// Those that the user named.
    pub notations: Vec<Notation>,
    /// Of delimited text.
    pub separator: Option<u8>,
    pub nodata: Nodata,
}

pub struct Column {
    pub name: String,
    pub values: Values,
}

impl Column {
    pub fn bytes(&self, rows: usize) -> u64 {
        (8 * rows + self.name.len() + if let Values::Text(texts) = &self.values { texts.joined.len() } else { 0 })
            as u64
    }

    /// These rows, with a missing cell for each `None`.
    pub fn picked(&self, rows: impl Iterator<Item = Option<usize>> + Clone) -> Self {
        let pick = |numbers: &[f64]| rows.clone().map(|row| row.map_or(f64::NAN, |row| numbers[row])).collect();
        let values = match &self.values {
            Values::Number(numbers) => Values::Number(pick(numbers)),
            Values::Censored(numbers, sides) => Values::Censored(
                pick(numbers),
                rows.map(|row| row.map_or(Censoring::Exact, |row| sides[row])).collect(),
            ),
            Values::Time(days) => Values::Time(pick(days)),
            Values::Text(texts) => Values::Text(rows.map(|row| row.map_or("", |row| texts.get(row))).collect()),
        };
        Self { name: self.name.clone(), values }
    }
}

pub struct Table {
    pub columns: Vec<Column>,
    pub rows: usize,
}

impl Table {
    /// Also gives the codes for a missing value that it found.
    pub fn new(columns: Vec<(String, Cells)>, hints: &Hints) -> Result<(Self, Vec<Coded>), TableError> {
        if columns.len() > MAX_COLUMNS {
            return Err(TableError::too_wide());
        }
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
        let readings: Vec<(String, Reading)> =
            columns.into_par_iter().map(|(name, cells)| (name, hints.nodata.without_words(cells).read())).collect();
        let used: Vec<Notation> = readings
            .iter()
            .filter_map(|(_, reading)| if let Reading::Clear(_, notation) = reading { *notation } else { None })
            .collect();
        // Semicolons come from where points set off thousands. Tabs may, and then the short numbers have no point.
        let points_are_decimal = match hints.separator {
            Some(b';') => false,
            Some(b'\t') => !readings.iter().any(|(_, reading)| reading.looks_grouped()),
            _ => true,
        };
        let columns = readings.into_par_iter().map(|(name, reading)| {
            let mut values = reading.settle(&hints.notations, &used, points_are_decimal);
            let coded = match &mut values {
                Values::Number(numbers) | Values::Censored(numbers, _) => hints.nodata.blank(&name, numbers),
                _ => None,
            };
            (Column { name, values }, coded)
        });
        let (columns, coded): (Vec<Column>, Vec<Option<Coded>>) = columns.unzip();
        Ok((Self { columns, rows }, coded.into_iter().flatten().collect()))
    }

    /// A name without its letter case and surrounding spaces.
    pub fn folded(name: &str) -> String {
        name.trim().to_lowercase()
    }

    /// Letter case and surrounding spaces count only where they tell two columns apart.
    pub fn column(&self, name: &str) -> Result<&Column, String> {
        if let Some(exact) = self.columns.iter().find(|column| column.name == name) {
            return Ok(exact);
        }
        let folded = Self::folded(name);
        let alike: Vec<&Column> = self.columns.iter().filter(|column| Self::folded(&column.name) == folded).collect();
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
            Values::Censored(_, sides) => {
                let row = sides.iter().position(|&side| side != Censoring::Exact).unwrap_or(0);
                Err(format!(
                    "row {} of `{}` holds `{}`, and only a target can be censored",
                    row + 1,
                    column.name,
                    column.values.get(row).text()
                ))
            }
            Values::Text(texts) => Err(format!("column `{}` is text: {}", column.name, texts.why_text())),
        }
    }

    pub fn part(&self, rows: std::ops::Range<usize>) -> Self {
        Self {
            columns: self.columns.iter().map(|column| column.picked(rows.clone().map(Some))).collect(),
            rows: rows.len(),
        }
    }

    /// Takes on the rows of a table with the same columns. Kinds that differ become text.
    pub fn append(&mut self, other: Self) {
        let (rows, more) = (self.rows, other.rows);
        for (Column { values, .. }, added) in self.columns.iter_mut().zip(other.columns) {
            let exact = |count: usize| vec![Censoring::Exact; count];
            *values = match (std::mem::replace(values, Values::Number(Vec::new())), added.values) {
                (Values::Number(own), Values::Number(added)) => Values::Number(joined(own, added)),
                (Values::Time(own), Values::Time(added)) => Values::Time(joined(own, added)),
                (Values::Censored(own, sides), Values::Censored(added, theirs)) => {
                    Values::Censored(joined(own, added), joined(sides, theirs))
                }
                (Values::Censored(own, sides), Values::Number(added)) => {
                    Values::Censored(joined(own, added), joined(sides, exact(more)))
                }
                (Values::Number(own), Values::Censored(added, theirs)) => {
                    Values::Censored(joined(own, added), joined(exact(rows), theirs))
                }
                (own, added) => Values::Text(Texts::concat([own.into_texts(rows), added.into_texts(more)].iter())),
            };
        }
        self.rows += more;
    }

    /// Every so many rows, from the first.
    pub fn thinned(&self, stride: usize) -> Self {
        let rows = (0..self.rows).step_by(stride).map(Some);
        let columns = self.columns.iter().map(|column| column.picked(rows.clone()));
        Self { columns: columns.collect(), rows: self.rows.div_ceil(stride) }
    }

    pub fn bytes(&self) -> u64 {
        self.columns.iter().map(|column| column.bytes(self.rows)).sum()
    }
}
