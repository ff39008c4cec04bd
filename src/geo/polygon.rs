//! Polygons from GeoJSON, and the points that stand for their area.

use geojson::{GeoJson, Geometry, GeometryValue};

use crate::gp::math::stats;

pub(super) type Ring = Vec<[f64; 2]>;

/// One feature's rings. Outer rings run anticlockwise and holes clockwise, so signed areas add up.
pub struct Area(pub(super) Vec<Ring>);

impl Area {
    /// One for each feature.
    pub fn from_geojson(text: &str) -> Result<Vec<Self>, String> {
        let geometries = match text.parse().map_err(|error| format!("this is not GeoJSON: {error}"))? {
            GeoJson::Geometry(geometry) => vec![Some(geometry)],
            GeoJson::Feature(feature) => vec![feature.geometry],
            GeoJson::FeatureCollection(collection) => {
                collection.features.into_iter().map(|feature| feature.geometry).collect()
            }
        };
        let areas = geometries.iter().enumerate().map(|(index, geometry)| {
            let mut area = Self(Vec::new());
            let added = geometry.as_ref().ok_or("has no geometry").and_then(|geometry| area.add(geometry));
            added.map(|()| area).map_err(|fault| format!("feature {index} {fault}"))
        });
        Some(areas.collect())
            .filter(|_| !geometries.is_empty())
            .unwrap_or_else(|| Err("the collection has no features".into()))
    }

    fn add(&mut self, geometry: &Geometry) -> Result<(), &'static str> {
        let polygons = match &geometry.value {
            GeometryValue::Polygon { coordinates } => std::slice::from_ref(coordinates),
            GeometryValue::MultiPolygon { coordinates } => coordinates,
            GeometryValue::GeometryCollection { geometries } => {
                return geometries.iter().try_for_each(|part| self.add(part));
            }
            _ => return Err("is not a polygon"),
        };
        for (index, positions) in polygons.iter().flat_map(|rings| rings.iter().enumerate()) {
            let corners = positions.iter().map(|position| position.as_slice().first_chunk().copied());
            let usable = |ring: &Ring| ring.len() >= 3 && ring.as_flattened().iter().all(|value| value.abs() < 1e100);
            let mut ring = corners
                .collect::<Option<Ring>>()
                .filter(usable)
                .ok_or("has a ring with fewer than three proper corners")?;
            if (moments(&ring, ring[0])[0] > 0.0) != (index == 0) {
                ring.reverse();
            }
            self.0.push(ring);
        }
        Ok(())
    }

    /// The least and the greatest coordinate on an axis.
    pub fn span(&self, axis: usize) -> (f64, f64) {
        stats::span(&self.0.iter().flatten().map(|corner| corner[axis]).collect::<Vec<_>>())
    }

    /// Halves the area `cuts` times over, and gives the centroid and the size of each piece.
    pub fn pieces(&self, cuts: u32) -> Vec<([f64; 2], f64)> {
        let Some(&origin) = self.0.first().map(|ring| &ring[0]) else { return Vec::new() };
        let [x, y] = [0, 1].map(|axis| self.span(axis));
        if cuts == 0 {
            let [size, east, north] = self.0.iter().map(|ring| moments(ring, origin)).fold([0.0; 3], add);
            let is_sliver = size <= 1e-9 * (x.1 - x.0) * (y.1 - y.0);
            return if is_sliver {
                Vec::new()
            } else {
                vec![([origin[0] + east / size, origin[1] + north / size], size)]
            };
        }
        let (axis, (low, high)) = if x.1 - x.0 >= y.1 - y.0 { (0, x) } else { (1, y) };
        let half = |side: f64| {
            let rings = self.0.iter().map(|ring| clip(ring, |corner| side * (corner[axis] - 0.5 * (low + high))));
            Self(rings.filter(|ring| ring.len() >= 3).collect()).pieces(cuts - 1)
        };
        [half(-1.0), half(1.0)].concat()
    }
}

pub(super) fn edges(ring: &Ring) -> impl Iterator<Item = ([f64; 2], [f64; 2])> {
    ring.iter().copied().zip(ring.iter().copied().cycle().skip(1))
}

fn add(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    std::array::from_fn(|index| a[index] + b[index])
}

/// The signed area, and its first moments about an origin.
fn moments(ring: &Ring, [x, y]: [f64; 2]) -> [f64; 3] {
    let triangles = edges(ring).map(|(a, b)| {
        let (a, b) = ([a[0] - x, a[1] - y], [b[0] - x, b[1] - y]);
        let size = 0.5 * (a[0] * b[1] - a[1] * b[0]);
        [size, size * (a[0] + b[0]) / 3.0, size * (a[1] + b[1]) / 3.0]
    });
    triangles.fold([0.0; 3], add)
}

/// The part where a linear `depth` is positive.
fn clip(ring: &Ring, depth: impl Fn([f64; 2]) -> f64) -> Ring {
    let mut clipped = Vec::new();
    for (from, to) in edges(ring) {
        let (start, end) = (depth(from), depth(to));
        if start > 0.0 {
            clipped.push(from);
        }
        if (start > 0.0) != (end > 0.0) {
            clipped.push([0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * start / (start - end)));
        }
    }
    clipped
}
