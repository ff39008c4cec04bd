//! Tables in JSON, by columns or by records. Cells go straight into their column, with no tree between.

use std::fmt;

use indexmap::IndexMap;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::{Cell, Cells, MAX_COLUMNS, Raw, Table, TableError, Values};

/// Records may leave cells out, so a small body could otherwise describe a vast table. Beyond this
/// many cells, they must fill a quarter.
const FREE_CELLS: usize = 2_000_000;

#[derive(Default)]
pub struct Columns(pub Vec<(String, Cells)>);

pub struct Records(pub Columns);

/// Implements `DeserializeSeed` for a visitor, which then takes whatever JSON comes.
macro_rules! seed {
    ($visitor:ty) => {
        impl<'de> DeserializeSeed<'de> for $visitor {
            type Value = ();

            fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
                deserializer.deserialize_any(self)
            }
        }
    };
}
pub(crate) use seed;

/// With whether a list or an object may stand in a cell, as its JSON.
pub(super) struct Entry<'a>(pub &'a mut Cells, pub bool);
seed!(Entry<'_>);

impl Entry<'_> {
    fn nested<'de, D: Deserializer<'de>>(self, nested: D, kind: de::Unexpected) -> Result<(), D::Error> {
        if !self.1 {
            return Err(de::Error::invalid_type(kind, &self));
        }
        Value::deserialize(nested).map(|value| self.0.push_text(&value.to_string()))
    }
}

impl<'de> Visitor<'de> for Entry<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a number, a string or null")
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        self.0.push_number(number);
        Ok(())
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.0.push_text(text);
        Ok(())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.visit_f64(number as f64)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<(), E> {
        self.visit_f64(f64::from(flag))
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.visit_f64(f64::NAN)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<(), A::Error> {
        self.nested(SeqAccessDeserializer::new(list), de::Unexpected::Seq)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        self.nested(MapAccessDeserializer::new(map), de::Unexpected::Map)
    }
}

struct List<'a>(&'a mut Cells);
seed!(List<'_>);

impl<'de> Visitor<'de> for List<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of values")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(Entry(self.0, false))?.is_some() {}
        Ok(())
    }
}

fn too_wide<E: de::Error>() -> E {
    E::custom(format!("a table has at most {MAX_COLUMNS} columns"))
}

impl<'de> Visitor<'de> for Columns {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object with a list for each column")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key()? {
            if self.0.len() == MAX_COLUMNS {
                return Err(too_wide());
            }
            let mut cells = Cells::default();
            map.next_value_seed(List(&mut cells))?;
            self.0.push((name, cells));
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Columns {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

#[derive(Default)]
pub(super) struct Rows {
    columns: IndexMap<String, Cells, foldhash::fast::RandomState>,
    takes_nested: bool,
    pub count: usize,
    /// Cells and rows that were written out.
    entries: usize,
}

pub(super) struct Record<'a>(pub &'a mut Rows);
seed!(Record<'_>);

impl<'de> Visitor<'de> for Record<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object with a value for each column")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            let cells = self.0.columns.entry(name).or_default();
            if cells.count() > self.0.count {
                return Err(de::Error::custom("a record names one column twice"));
            }
            pad(cells, self.0.count);
            map.next_value_seed(Entry(cells, self.0.takes_nested))?;
            self.0.check_size()?;
        }
        self.visit_unit()
    }

    /// Ends a row. What it left out is missing.
    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.0.count += 1;
        self.0.columns.values_mut().for_each(|cells| pad(cells, self.0.count));
        self.0.check_size()
    }
}

pub(super) fn pad(cells: &mut Cells, rows: usize) {
    (cells.count()..rows).for_each(|_| cells.push_number(f64::NAN));
}

impl Rows {
    /// For a file that another program wrote, which cannot be asked to leave its lists out.
    pub fn of_a_file() -> Self {
        Self { takes_nested: true, ..Self::default() }
    }

    fn check_size<E: de::Error>(&mut self) -> Result<(), E> {
        self.entries += 1;
        match self.columns.len() {
            width if width > MAX_COLUMNS => Err(too_wide()),
            width if width * self.count > FREE_CELLS + 4 * self.entries => {
                Err(E::custom("the records leave out most of their cells; send `columns`"))
            }
            _ => Ok(()),
        }
    }

    pub fn into_columns(self) -> Vec<(String, Cells)> {
        self.columns.into_iter().collect()
    }
}

impl<'de> Visitor<'de> for Rows {
    type Value = Records;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Records, A::Error> {
        while list.next_element_seed(Record(&mut self))?.is_some() {}
        Ok(Records(Columns(self.into_columns())))
    }
}

impl<'de> Deserialize<'de> for Records {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Rows::default())
    }
}

/// Whether an object ends on the first line, and another follows.
pub fn are_lines(text: &[u8]) -> bool {
    let (first, rest) = text.split_at(text.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(0));
    rest.trim_ascii_start().starts_with(b"{") && serde_json::from_slice::<de::IgnoredAny>(first).is_ok()
}

/// Calls `read` for each line that holds anything.
pub(super) fn for_each_line<'a>(
    text: &'a [u8],
    mut read: impl FnMut(&mut serde_json::Deserializer<serde_json::de::SliceRead<'a>>) -> serde_json::Result<()>,
) -> Result<(), TableError> {
    let end = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    let lines = text.split(|&byte| byte == end).zip(1..).filter(|(line, _)| !line.trim_ascii().is_empty());
    lines.into_iter().try_for_each(|(line, number): (_, usize)| {
        let mut reader = serde_json::Deserializer::from_slice(line);
        read(&mut reader).and_then(|()| reader.end()).map_err(|error| {
            TableError::Malformed(error.to_string().replace("at line 1", &format!("at line {number}")))
        })
    })
}

/// JSON Lines, with a record on each.
pub fn read_lines(text: &[u8]) -> Result<Raw, TableError> {
    let mut rows = Rows::of_a_file();
    for_each_line(text, |line| Record(&mut rows).deserialize(line))?;
    Ok(Raw { columns: rows.into_columns(), ..Raw::default() })
}

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Missing => serializer.serialize_none(),
            Self::Number(number) => serializer.serialize_f64(number),
            Self::Limit(..) | Self::Time(_) => serializer.serialize_str(&self.text()),
            Self::Text(text) => serializer.serialize_str(text),
        }
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Listed<'a>(&'a Values, usize);
        impl Serialize for Listed<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq((0..self.1).map(|row| self.0.get(row)))
            }
        }
        serializer.collect_map(self.columns.iter().map(|column| (&column.name, Listed(&column.values, self.rows))))
    }
}
