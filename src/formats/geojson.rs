//! GeoJSON: points in, and features out.

use std::fmt;
use std::io::{self, Write};

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::json::{Record, Rows};
use super::{Cells, Raw, Table};

#[derive(Deserialize)]
#[serde(expecting = "a GeoJSON FeatureCollection")]
pub struct Collection {
    features: Features,
    /// The standard has dropped this member, but GDAL and QGIS still write it for projected data.
    crs: Option<NamedCrs>,
}

#[derive(Deserialize)]
struct NamedCrs {
    properties: CrsName,
}

#[derive(Deserialize)]
struct CrsName {
    name: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", expecting = "a Point")]
enum Geometry {
    Point { coordinates: Vec<f64> },
    MultiPoint { coordinates: [Vec<f64>; 1] },
}

#[derive(Default)]
struct Features {
    coordinates: [Vec<f64>; 3],
    properties: Rows,
}

struct Feature<'a>(&'a mut Features);
super::json::seed!(Feature<'_>);

impl<'de> Visitor<'de> for Feature<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a Feature")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (mut position, mut has_properties) = (Vec::new(), false);
        while let Some(key) = map.next_key::<std::borrow::Cow<str>>()? {
            match &*key {
                "geometry" => {
                    if let Some(Geometry::Point { coordinates } | Geometry::MultiPoint { coordinates: [coordinates] }) =
                        map.next_value()?
                    {
                        position = coordinates;
                    }
                }
                "properties" if !std::mem::replace(&mut has_properties, true) => {
                    map.next_value_seed(Record(&mut self.0.properties))?
                }
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        self.0
            .coordinates
            .iter_mut()
            .enumerate()
            .for_each(|(axis, values)| values.push(position.get(axis).copied().unwrap_or(f64::NAN)));
        if has_properties { Ok(()) } else { Record(&mut self.0.properties).visit_unit() }
    }
}

impl<'de> Visitor<'de> for Features {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of features")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while list.next_element_seed(Feature(&mut self))?.is_some() {}
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Features {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl Collection {
    /// Such as `urn:ogc:def:crs:EPSG::28992`.
    pub fn crs(&self) -> &str {
        self.crs.as_ref().map_or("EPSG:4326", |crs| &crs.properties.name)
    }

    /// The coordinates come first. Where a property has their name, they give way.
    pub fn into_raw(self, crs: String, is_geographic: bool) -> Raw {
        let properties = self.features.properties.into_columns();
        let names = if is_geographic { ["lon", "lat", "elevation"] } else { ["x", "y", "elevation"] };
        let given = names
            .into_iter()
            .zip(self.features.coordinates)
            .filter(|(name, values)| *name != "elevation" || values.iter().any(|value| !value.is_nan()));
        let is_taken = |name: &str| properties.iter().any(|(other, _)| other.eq_ignore_ascii_case(name));
        let mut columns: Vec<_> = given
            .map(|(name, values)| {
                (if is_taken(name) { format!("geometry_{name}") } else { name.into() }, Cells::Numbers(values))
            })
            .collect();
        columns.extend(properties);
        Raw { columns, skipped: Vec::new(), crs: Some(crs) }
    }
}

pub enum Shapes {
    /// NaN where a row has no place.
    Points(Vec<[f64; 2]>),
    /// Whole features, whose own properties are kept.
    Features(Vec<Value>),
}

struct Properties<'a> {
    own: Option<&'a serde_json::Map<String, Value>>,
    table: &'a Table,
    row: usize,
}

impl Serialize for Properties<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (name, value) in self
            .own
            .into_iter()
            .flatten()
            .filter(|(name, _)| self.table.columns.iter().all(|column| column.name != **name))
        {
            map.serialize_entry(name, value)?;
        }
        self.table
            .columns
            .iter()
            .try_for_each(|column| map.serialize_entry(&column.name, &column.values.get(self.row)))?;
        map.end()
    }
}

pub fn write(table: &Table, shapes: &Shapes, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(br#"{"type":"FeatureCollection","features":["#)?;
    for row in 0..table.rows {
        let (geometry, own) = match shapes {
            Shapes::Points(points) if points[row][0].is_nan() => ("null".into(), None),
            Shapes::Points(points) => (format!(r#"{{"type":"Point","coordinates":{:?}}}"#, points[row]), None),
            Shapes::Features(features) => {
                (features[row]["geometry"].to_string(), features[row]["properties"].as_object())
            }
        };
        write!(
            out,
            r#"{}{{"type":"Feature","geometry":{geometry},"properties":"#,
            if row == 0 { "\n" } else { ",\n" }
        )?;
        serde_json::to_writer(&mut *out, &Properties { own, table, row })?;
        out.write_all(b"}")?;
    }
    out.write_all(b"\n]}\n")
}
