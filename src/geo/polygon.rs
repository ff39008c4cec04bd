//! The area that polygons cover, and the points that stand for it.

use geo::bool_ops::FillRule;
use geo::{BooleanOps, MultiPolygon};

use super::{Crs, Extent};

type Ring = Vec<[f64; 2]>;

/// Rings that do not cross. Outer ones run anticlockwise and holes clockwise, so signed areas add up.
pub struct Area(Vec<Ring>);

impl Area {
    /// The union of the parts, each filled by the even-odd rule.
    pub fn covered_by(feature: &MultiPolygon) -> Self {
        let nothing = MultiPolygon::empty();
        let parts = MultiPolygon(feature.iter().flat_map(|part| part.union(&nothing)).collect());
        let whole = if feature.0.len() > 1 { parts.union_with_fill_rule(&nothing, FillRule::NonZero) } else { parts };
        Self(whole.rings().map(|ring| ring.coords().skip(1).map(|&corner| corner.into()).collect()).collect())
    }

    pub fn corners(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    /// The same as `pieces`, with sizes in square metres of ground if there is a system.
    pub fn pieces_on_ground(&self, cuts: u32, crs: Option<&Crs>) -> (Vec<[f64; 2]>, Vec<f64>) {
        let (centroids, mut sizes): (Vec<[f64; 2]>, Vec<f64>) = self.pieces(cuts).into_iter().unzip();
        if let Some(crs) = crs {
            // Without a projection that reaches them, the map is all that is known of the ground.
            let scales = crs.ground_scales(&centroids).unwrap_or_else(|| vec![crs.units_in(1.0).powi(-2); sizes.len()]);
            sizes.iter_mut().zip(scales).for_each(|(size, scale)| *size *= scale);
        }
        (centroids, sizes)
    }

    pub fn on_ground(&self, crs: Option<&Crs>) -> f64 {
        let sides = Extent::of(self.0.iter().flatten().copied()).map_or([0.0; 2], Extent::sides);
        // The scale bends little within 10 km.
        let steps = crs.map_or(1.0, |crs| sides[0].max(sides[1]) / crs.units_in(10e3));
        self.pieces_on_ground((2.0 * steps.log2().ceil()).clamp(0.0, 14.0) as u32, crs).1.iter().sum()
    }

    /// Halves the area `cuts` times over, and gives the centroid and the size of each piece.
    fn pieces(&self, cuts: u32) -> Vec<([f64; 2], f64)> {
        let Some(extent) = Extent::of(self.0.iter().flatten().copied()) else { return Vec::new() };
        let (origin, [width, height]) = (extent.middle(), extent.sides());
        if cuts == 0 {
            let [size, east, north] = self.0.iter().map(|ring| moments(ring, origin)).fold([0.0; 3], add);
            let is_sliver = size <= 1e-9 * width * height;
            return if is_sliver {
                Vec::new()
            } else {
                vec![([origin[0] + east / size, origin[1] + north / size], size)]
            };
        }
        let axis = usize::from(width < height);
        let half = |side: f64| {
            let rings = self.0.iter().map(|ring| clip(ring, |corner| side * (corner[axis] - origin[axis])));
            Self(rings.filter(|ring| ring.len() >= 3).collect()).pieces(cuts - 1)
        };
        [half(-1.0), half(1.0)].concat()
    }
}

fn edges(ring: &Ring) -> impl Iterator<Item = ([f64; 2], [f64; 2])> {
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
