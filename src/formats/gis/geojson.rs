//! GeoJSON in: a collection, or a feature on each line.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Geometries, Rings};
use crate::formats::json::{self, Entry, Record, Rows};
use crate::formats::{Cells, Raw, TableError};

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

/// The type may follow the coordinates, which are therefore read once it is known.
#[derive(Deserialize)]
#[serde(expecting = "a geometry")]
struct Geometry<'a> {
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    coordinates: Option<&'a RawValue>,
    #[serde(default)]
    geometries: Vec<Geometry<'a>>,
}

impl Geometry<'_> {
    fn coordinates<T: de::DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.coordinates.map_or("[]", RawValue::get))
    }

    fn polygons(&self) -> serde_json::Result<Vec<Rings>> {
        let parts: Vec<Vec<Vec<Vec<f64>>>> = match &*self.r#type {
            "Polygon" => vec![self.coordinates()?],
            "MultiPolygon" => self.coordinates()?,
            _ => return Ok(self.geometries.iter().map(Self::polygons).collect::<Result<Vec<_>, _>>()?.concat()),
        };
        let ring = |ring: &Vec<Vec<f64>>| ring.iter().filter_map(|position| position.first_chunk().copied()).collect();
        Ok(parts.iter().map(|part| part.iter().map(ring).collect()).collect())
    }

    fn add_to(&self, geometries: &mut Geometries) -> serde_json::Result<()> {
        match &*self.r#type {
            "Point" => geometries.push_point(&self.coordinates::<Vec<f64>>()?),
            "MultiPoint" if let [only] = &self.coordinates::<Vec<Vec<f64>>>()?[..] => geometries.push_point(only),
            _ => match &self.polygons()?[..] {
                [] => geometries.push_other(),
                polygons => geometries.push_polygons(polygons),
            },
        }
        Ok(())
    }
}

struct Features {
    geometries: Geometries,
    properties: Rows,
    /// It ends with the last feature that has one.
    ids: Cells,
}

impl Features {
    fn new() -> Self {
        Self { geometries: Geometries::default(), properties: Rows::of_a_file(), ids: Cells::default() }
    }

    fn into_raw(mut self, crs: String) -> Raw {
        let ids = (self.ids.count() > 0).then(|| {
            json::pad(&mut self.ids, self.properties.count);
            ("id".into(), self.ids)
        });
        let columns = self.properties.into_columns();
        Raw { columns, crs: Some(crs), geometries: Some(self.geometries), ids, ..Raw::default() }
    }
}

struct Feature<'a>(&'a mut Features);
json::seed!(Feature<'_>);

impl<'de> Visitor<'de> for Feature<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a Feature")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Features { geometries, properties, ids } = self.0;
        let (row, mut geometry) = (geometries.count(), None::<Geometry>);
        while let Some(key) = map.next_key::<Cow<str>>()? {
            match &*key {
                "geometry" => geometry = map.next_value()?,
                "properties" if properties.count == row => map.next_value_seed(Record(properties))?,
                "id" if ids.count() <= row => {
                    json::pad(ids, row);
                    map.next_value_seed(Entry(ids, true))?
                }
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        match geometry {
            Some(geometry) => geometry.add_to(geometries).map_err(de::Error::custom)?,
            None => geometries.push_point(&[]),
        }
        if properties.count > row { Ok(()) } else { Record(properties).visit_unit() }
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
        deserializer.deserialize_seq(Self::new())
    }
}

impl Collection {
    pub fn into_raw(self) -> Raw {
        self.features.into_raw(self.crs.map_or("EPSG:4326".into(), |crs| crs.properties.name))
    }
}

pub fn read_lines(text: &[u8]) -> Result<Raw, TableError> {
    let mut features = Features::new();
    json::for_each_line(text, |line| Feature(&mut features).deserialize(line))?;
    Ok(features.into_raw("EPSG:4326".into()))
}

/// A lone feature, or a bare geometry.
pub fn read_one(text: &[u8]) -> Result<Raw, TableError> {
    #[derive(Deserialize)]
    struct Root {
        r#type: String,
        crs: Option<NamedCrs>,
    }
    let read = || {
        let (Root { r#type, crs }, mut features) = (serde_json::from_slice(text)?, Features::new());
        if r#type == "Feature" {
            Feature(&mut features).deserialize(&mut serde_json::Deserializer::from_slice(text))?;
        } else {
            serde_json::from_slice::<Geometry>(text)?.add_to(&mut features.geometries)?;
        }
        Ok(Collection { features, crs }.into_raw())
    };
    read().map_err(|error: serde_json::Error| TableError::Malformed(format!("this is not GeoJSON: {error}")))
}
