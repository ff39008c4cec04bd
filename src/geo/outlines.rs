//! Polygons as GeoJSON gives them, which may cross and overlap.

use geo::{CoordsIter, LineString, LinesIter, MultiPolygon, Polygon};
use geojson::feature::Id;
use geojson::{GeoJson, Geometry, GeometryValue, JsonObject, JsonValue};

use super::{Crs, Extent};

const MAX_CRS_NAMES: usize = 16;

/// What a feature has beside its polygons.
#[derive(Default)]
pub struct Label {
    pub id: Option<JsonValue>,
    pub properties: JsonObject,
    /// Whether it was given in parts, even if there is only one.
    pub is_multiple: bool,
}

pub struct Outlines {
    /// Empty for a feature that holds no polygon.
    pub features: Vec<MultiPolygon>,
    pub labels: Vec<Label>,
    /// What the `crs` members name. The standard has dropped them, but GDAL and QGIS write one for projected data.
    pub crs_names: Vec<String>,
}

impl Outlines {
    pub fn from_geojson(text: &str) -> Result<Self, String> {
        let mut outlines = Self { features: Vec::new(), labels: Vec::new(), crs_names: Vec::new() };
        let features = match text.parse().map_err(|error| format!("this is not GeoJSON: {error}"))? {
            GeoJson::Geometry(geometry) => vec![geometry.into()],
            GeoJson::Feature(feature) => vec![feature],
            GeoJson::FeatureCollection(collection) => {
                outlines.note_crs(collection.foreign_members.as_ref());
                collection.features
            }
        };
        for (index, feature) in features.into_iter().enumerate() {
            outlines.note_crs(feature.foreign_members.as_ref());
            let mut polygons = Vec::new();
            if let Some(geometry) = &feature.geometry {
                outlines.gather(geometry, &mut polygons).map_err(|fault| format!("feature {index} {fault}"))?;
            }
            outlines.features.push(MultiPolygon(polygons));
            outlines.labels.push(Label {
                id: feature.id.map(|id| match id {
                    Id::String(text) => text.into(),
                    Id::Number(number) => number.into(),
                }),
                properties: feature.properties.unwrap_or_default(),
                is_multiple: feature
                    .geometry
                    .is_some_and(|geometry| matches!(geometry.value, GeometryValue::MultiPolygon { .. })),
            });
        }
        if outlines.crs_names.len() > MAX_CRS_NAMES {
            return Err("the `crs` members differ; give one system".into());
        }
        if outlines.features.is_empty() { Err("the collection has no features".into()) } else { Ok(outlines) }
    }

    /// A member of no known form is kept whole, for the refusal to show.
    fn note_crs(&mut self, members: Option<&JsonObject>) {
        let Some(crs) = members.and_then(|members| members.get("crs")).filter(|crs| !crs.is_null()) else { return };
        let properties = &crs["properties"];
        let name = properties["name"].as_str().or(properties["href"].as_str()).or(crs.as_str()).map(String::from);
        let name = name.unwrap_or_else(|| properties.get("code").unwrap_or(crs).to_string());
        if self.crs_names.len() <= MAX_CRS_NAMES && !self.crs_names.contains(&name) {
            self.crs_names.push(name);
        }
    }

    fn gather(&mut self, geometry: &Geometry, polygons: &mut Vec<Polygon>) -> Result<(), &'static str> {
        self.note_crs(geometry.foreign_members.as_ref());
        let parts = match &geometry.value {
            GeometryValue::Polygon { coordinates } => std::slice::from_ref(coordinates),
            GeometryValue::MultiPolygon { coordinates } => coordinates,
            GeometryValue::GeometryCollection { geometries } => {
                return geometries.iter().try_for_each(|part| self.gather(part, polygons));
            }
            _ => &[],
        };
        for part in parts {
            let mut rings = part.iter().map(|positions| {
                let corners = positions.iter().map(|position| position.as_slice().first_chunk::<2>().copied());
                corners
                    .collect::<Option<Vec<[f64; 2]>>>()
                    .filter(|ring| ring.len() >= 3 && ring.as_flattened().iter().all(|value| value.abs() < 1e100))
                    .map(LineString::from)
                    .ok_or("has a ring with fewer than three proper corners")
            });
            if let Some(outer) = rings.next() {
                polygons.push(Polygon::new(outer?, rings.collect::<Result<_, _>>()?));
            }
        }
        Ok(())
    }

    pub fn corners(&self) -> usize {
        self.features.iter().map(CoordsIter::coords_count).sum()
    }

    /// The box around them in another system. Long edges are followed, since they may bulge there.
    pub fn extent_in(&self, own: &Crs, other: &Crs) -> Option<Extent> {
        let steps = (10_000 / self.corners().max(1)).clamp(1, 64);
        let along =
            |edge: geo::Line| (0..steps).map(move |step| edge.start + edge.delta() * (step as f64 / steps as f64));
        let places = self.features.iter().flat_map(LinesIter::lines_iter).flat_map(along);
        Extent::of(places.filter_map(|place| own.project(other, place.into()).ok()))
    }

    /// `None` if there is no polygon.
    pub fn extent(&self) -> Option<Extent> {
        Extent::of(self.features.iter().flat_map(CoordsIter::coords_iter).map(Into::into))
    }
}
