//! Tables in JSON, by columns or by records. Cells go straight into their column, with no tree between.

use std::fmt;

use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use super::{Cells, MAX_COLUMNS, Table, Values, time};

/// Records may leave cells out, so a small body could otherwise describe a vast table.
const MAX_RECORD_CELLS: usize = 100_000_000;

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

struct Cell<'a>(&'a mut Cells);
seed!(Cell<'_>);

impl Visitor<'_> for Cell<'_> {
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
}

struct List<'a>(&'a mut Cells);
seed!(List<'_>);

impl<'de> Visitor<'de> for List<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of values")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(Cell(self.0))?.is_some() {}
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
struct Rows {
    columns: IndexMap<String, Cells>,
    count: usize,
}

struct Record<'a>(&'a mut Rows);
seed!(Record<'_>);

impl<'de> Visitor<'de> for Record<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object with a value for each column")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Rows { columns, count } = self.0;
        let pad = |cells: &mut Cells, rows: usize| (cells.count()..rows).for_each(|_| cells.push_number(f64::NAN));
        while let Some(name) = map.next_key::<String>()? {
            let cells = columns.entry(name).or_default();
            if cells.count() > *count {
                return Err(de::Error::custom("a record names one column twice"));
            }
            pad(cells, *count);
            map.next_value_seed(Cell(cells))?;
            if columns.len() > MAX_COLUMNS {
                return Err(too_wide());
            }
            if columns.len() * *count > MAX_RECORD_CELLS {
                return Err(de::Error::custom(format!("records fill at most {MAX_RECORD_CELLS} cells")));
            }
        }
        *count += 1;
        columns.values_mut().for_each(|cells| pad(cells, *count));
        Ok(())
    }
}

impl<'de> Visitor<'de> for Rows {
    type Value = Records;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Records, A::Error> {
        while list.next_element_seed(Record(&mut self))?.is_some() {
            if self.columns.len() * self.count > MAX_RECORD_CELLS {
                return Err(de::Error::custom(format!("records fill at most {MAX_RECORD_CELLS} cells")));
            }
        }
        Ok(Records(Columns(self.columns.into_iter().collect())))
    }
}

impl<'de> Deserialize<'de> for Records {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Rows::default())
    }
}

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(numbers) => numbers.serialize(serializer),
            Self::Time(days) => {
                serializer.collect_seq(days.iter().map(|&day| (!day.is_nan()).then(|| time::format(day))))
            }
            Self::Text(texts) => serializer.collect_seq(texts.iter().map(|text| (!text.is_empty()).then_some(text))),
        }
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.columns.iter().map(|column| (&column.name, &column.values)))
    }
}
