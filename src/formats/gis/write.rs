//! GeoJSON out.

use std::io::{self, Write};

use geo::{LineString, MultiPolygon};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::formats::{Cell, Table, Values};
use crate::geo::Label;

/// One for each row.
pub enum Shapes {
    /// NaN where a row has no place.
    Points(Vec<[f64; 2]>),
    /// Each in one or more parts.
    Lines(Vec<Vec<Vec<[f64; 2]>>>),
    /// With their own ids and properties.
    Regions(Vec<(MultiPolygon, Label)>),
}

struct Properties<'a> {
    own: Option<&'a serde_json::Map<String, Value>>,
    table: &'a Table,
    row: usize,
}

impl Serialize for Properties<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (name, value) in self.own.into_iter().flatten() {
            let is_taken = self.table.columns.iter().any(|column| column.name == *name);
            map.serialize_entry(&format_args!("{}{name}", if is_taken { "input_" } else { "" }), value)?;
        }
        for column in &self.table.columns {
            map.serialize_entry(&column.name, &column.values.get(self.row))?;
        }
        map.end()
    }
}

fn write_parts(out: &mut impl Write, kind: &str, parts: &[impl Serialize], is_multiple: bool) -> io::Result<()> {
    let only = parts.first().filter(|_| parts.len() == 1 && !is_multiple);
    write!(out, r#"{{"type":"{}{kind}","coordinates":"#, if only.is_some() { "" } else { "Multi" })?;
    match only {
        Some(only) => serde_json::to_writer(&mut *out, only)?,
        None => serde_json::to_writer(&mut *out, parts)?,
    }
    out.write_all(b"}")
}

pub fn geojson(table: &Table, shapes: &Shapes, ids: Option<&Values>, out: &mut dyn Write) -> io::Result<()> {
    let out = &mut io::BufWriter::new(out);
    out.write_all(br#"{"type":"FeatureCollection","features":["#)?;
    for row in 0..table.rows {
        let label = if let Shapes::Regions(regions) = shapes { Some(&regions[row].1) } else { None };
        write!(out, r#"{}{{"type":"Feature","#, if row == 0 { "\n" } else { ",\n" })?;
        if let Some(id) = label.and_then(|label| label.id.clone()).or_else(|| ids?.get(row).to_json()) {
            write!(out, r#""id":{id},"#)?;
        }
        out.write_all(br#""geometry":"#)?;
        match shapes {
            Shapes::Points(points) if points[row][0].is_nan() => out.write_all(b"null")?,
            Shapes::Points(points) => write_parts(out, "Point", &points[row..=row], false)?,
            Shapes::Lines(lines) => write_parts(out, "LineString", &lines[row], false)?,
            Shapes::Regions(regions) => {
                let (polygons, label) = &regions[row];
                let corners = |ring: &LineString| ring.coords().map(|&corner| corner.into()).collect();
                let rings = |polygon: &geo::Polygon| {
                    [polygon.exterior()].into_iter().chain(polygon.interiors()).map(corners).collect()
                };
                write_parts(
                    out,
                    "Polygon",
                    &polygons.iter().map(rings).collect::<Vec<super::Rings>>(),
                    label.is_multiple,
                )?
            }
        }
        out.write_all(br#","properties":"#)?;
        serde_json::to_writer(&mut *out, &Properties { own: label.map(|label| &label.properties), table, row })?;
        out.write_all(b"}")?;
    }
    out.write_all(b"\n]}\n")?;
    out.flush()
}

impl Cell<'_> {
    /// With whole numbers as integers, as ids and counts were. `None` if it is missing.
    pub fn to_json(self) -> Option<Value> {
        match self {
            Self::Missing => None,
            Self::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => Some((number as i64).into()),
            Self::Number(number) => Some(number.into()),
            other => Some(other.text().into()),
        }
    }
}
