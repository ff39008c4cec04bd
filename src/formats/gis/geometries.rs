//! The geometries of a file's features, and the columns that they become.

use geo_traits::{
    CoordTrait, Dimensions, GeometryCollectionTrait, GeometryTrait, GeometryType, LineStringTrait, MultiPointTrait,
    MultiPolygonTrait, PointTrait, PolygonTrait,
};
use serde::{Deserialize, Serialize};
use wkb::reader::Wkb;

use crate::formats::{Cells, Raw, TableError, Texts};

/// The last of the simple types of well-known binary.
const GEOMETRY_COLLECTION: u32 = 7;

/// Of one polygon, the outer one first.
pub type Rings = Vec<Vec<[f64; 2]>>;

/// Of a GIS file: the columns that hold what is no attribute.
#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct FeatureColumns {
    /// Of points.
    pub coordinates: Option<[String; 2]>,
    /// Of polygons, as GeoJSON. Such a dataset serves as a mask or as regions.
    pub polygons: Option<String>,
    pub id: Option<String>,
}

#[derive(Default)]
pub struct Geometries {
    /// NaN where a feature is no point.
    coordinates: [Vec<f64>; 3],
    /// As GeoJSON. It ends with the last feature that has any.
    polygons: Texts,
    /// Lines, and points in clusters.
    others: usize,
}

impl Geometries {
    pub fn count(&self) -> usize {
        self.coordinates[0].len()
    }

    /// Axes that it lacks are missing.
    pub fn push_point(&mut self, position: &[f64]) {
        for (axis, values) in self.coordinates.iter_mut().enumerate() {
            values.push(position.get(axis).copied().filter(|value| value.is_finite()).unwrap_or(f64::NAN));
        }
    }

    pub fn push_other(&mut self) {
        self.others += 1;
        self.push_point(&[]);
    }

    pub fn push_polygons(&mut self, polygons: &[Rings]) {
        let (kind, coordinates) = match polygons {
            [] => return self.push_point(&[]),
            [only] => ("Polygon", serde_json::to_string(only)),
            _ => ("MultiPolygon", serde_json::to_string(polygons)),
        };
        self.pad_polygons();
        self.polygons.push(&format!(r#"{{"type":"{kind}","coordinates":{}}}"#, coordinates.unwrap_or_default()));
        self.push_point(&[]);
    }

    fn pad_polygons(&mut self) {
        (self.polygons.ends.len()..self.count()).for_each(|_| self.polygons.push(""));
    }

    pub fn push_wkb(&mut self, bytes: &[u8]) -> Result<(), TableError> {
        let feature = self.count() + 1;
        // The library looks at three bits of the type, and so would take a curve for a point.
        let code = bytes
            .get(1..)
            .and_then(<[u8]>::first_chunk)
            .map_or(0, |&code| if bytes[0] == 0 { u32::from_be_bytes(code) } else { u32::from_le_bytes(code) });
        if (code & 0xffff) % 1000 > GEOMETRY_COLLECTION {
            return Err(TableError::invalid(format!(
                "feature {feature} is a curve or a surface; make it straight, as `ogr2ogr -nlt CONVERT_TO_LINEAR` does"
            )));
        }
        let geometry = wkb::reader::read_wkb(bytes)
            .map_err(|error| TableError::damaged(&format!("geometry of feature {feature}"), error))?;
        match geometry.as_type() {
            GeometryType::Point(point) => self.push_wkb_point(point),
            GeometryType::MultiPoint(points) if points.num_points() < 2 => match points.point(0) {
                Some(point) => self.push_wkb_point(&point),
                None => self.push_point(&[]),
            },
            _ => match &polygons_of(&geometry)[..] {
                [] => self.push_other(),
                polygons => self.push_polygons(polygons),
            },
        }
        Ok(())
    }

    fn push_wkb_point(&mut self, point: &impl PointTrait<T = f64>) {
        let Some(at) = point.coord() else { return self.push_point(&[]) };
        let height = at.nth(2).filter(|_| matches!(at.dim(), Dimensions::Xyz | Dimensions::Xyzm));
        self.push_point(&[at.x(), at.y(), height.unwrap_or(f64::NAN)]);
    }
}

fn polygons_of(geometry: &Wkb) -> Vec<Rings> {
    fn rings(polygon: &impl PolygonTrait<T = f64>) -> Rings {
        let all = polygon.exterior().into_iter().chain(polygon.interiors());
        all.map(|ring| ring.coords().map(|corner| [corner.x(), corner.y()]).collect()).collect()
    }
    match geometry.as_type() {
        GeometryType::Polygon(polygon) => vec![rings(polygon)],
        GeometryType::MultiPolygon(parts) => parts.polygons().map(|part| rings(&part)).collect(),
        GeometryType::GeometryCollection(parts) => parts.geometries().flat_map(polygons_of).collect(),
        _ => Vec::new(),
    }
}

impl Raw {
    /// Where an attribute has the name, in any letter case, the geometry's column gives way.
    fn free_name(&self, name: &str, prefix: &str) -> String {
        let is_taken = self.columns.iter().any(|(other, _)| other.eq_ignore_ascii_case(name));
        if is_taken { self.free_name(&format!("{prefix}_{name}"), prefix) } else { name.into() }
    }

    /// Points become the first columns, and polygons and ids the last.
    pub fn take_features(&mut self, is_geographic: bool) -> Result<Option<FeatureColumns>, TableError> {
        let Some(mut geometries) = self.geometries.take() else { return Ok(None) };
        let has_polygons = !geometries.polygons.ends.is_empty();
        let has_any = |values: &[f64]| values.iter().any(|value| !value.is_nan());
        let has_points = has_any(&geometries.coordinates[0]);
        if geometries.others > 0 {
            if !has_points && !has_polygons && self.columns.is_empty() {
                return Err(TableError::invalid(
                    "the features are lines or clusters; only points and polygons are read",
                ));
            }
            self.skipped.push(format!("the geometry of {} features that are no point or polygon", geometries.others));
        }
        if has_polygons {
            geometries.pad_polygons();
        }
        let names = if is_geographic { ["lon", "lat", "elevation"] } else { ["x", "y", "elevation"] };
        let axes = names.into_iter().zip(geometries.coordinates).filter(|(_, values)| has_any(values));
        let axes: Vec<_> =
            axes.map(|(name, values)| (self.free_name(name, "geometry"), Cells::Numbers(values))).collect();
        let coordinates = axes.first_chunk().map(|pair: &[_; 2]| pair.each_ref().map(|(name, _)| name.clone()));
        self.columns.splice(..0, axes);
        let polygons = has_polygons.then(|| ("geometry".to_owned(), Cells::Verbatim(geometries.polygons)));
        let [polygons, id] = [polygons, self.ids.take()].map(|column| {
            let (name, cells) = column?;
            let name = self.free_name(&name, "feature");
            self.columns.push((name.clone(), cells.verbatim()));
            Some(name)
        });
        Ok(Some(FeatureColumns { coordinates, polygons, id }))
    }
}
