//! Shapes as RFC 7946 wants them: in longitude and latitude, with outer rings anticlockwise, and cut at the
//! antimeridian. Without a system, coordinates stay as they are.

use geo::orient::Direction;
use geo::{BooleanOps, CoordsIter, LineString, MapCoords, MultiPolygon, Orient, Polygon, Rect};

use super::Crs;

type Line = Vec<[f64; 2]>;

/// An edge is halved, at most so often, while its middle lands further than this share of its length from the chord.
const HALVINGS: u32 = 6;
const BEND: f64 = 0.002;

/// The longitude with whole turns added, to lie near another.
fn near(longitude: f64, other: f64) -> f64 {
    longitude + 360.0 * ((other - longitude) / 360.0).round()
}

pub fn point(point: [f64; 2], crs: Option<&Crs>) -> Result<[f64; 2], String> {
    let Some(crs) = crs.filter(|_| !point[0].is_nan()) else { return Ok(point) };
    crs.project(&Crs::wgs84(), point).map(|[lon, lat]| [if lon.abs() > 180.0 { near(lon, 0.0) } else { lon }, lat])
}

/// With longitudes that run on past the antimeridian, and with corners added where straight edges come out bent.
fn unrolled(corners: impl Iterator<Item = [f64; 2]>, crs: &Crs) -> Result<Line, String> {
    fn extend(line: &mut Line, [from, to]: [[f64; 2]; 2], crs: &Crs, halvings: u32) -> Result<(), String> {
        let start = line[line.len() - 1];
        let place = |point| crs.project(&Crs::wgs84(), point).map(|[lon, lat]| [near(lon, start[0]), lat]);
        let (end, middle) = (place(to)?, [0, 1].map(|axis| 0.5 * (from[axis] + to[axis])));
        let length = (end[0] - start[0]).hypot(end[1] - start[1]);
        let is_bent =
            |[x, y]: [f64; 2]| (x - 0.5 * (start[0] + end[0])).hypot(y - 0.5 * (start[1] + end[1])) > BEND * length;
        if halvings > 0 && length > 0.01 && place(middle).is_ok_and(is_bent) {
            return [[from, middle], [middle, to]]
                .into_iter()
                .try_for_each(|half| extend(line, half, crs, halvings - 1));
        }
        line.push(end);
        Ok(())
    }
    let (mut line, mut last, degrees) = (Line::new(), None, Crs::wgs84());
    for corner in corners {
        match last.replace(corner) {
            Some(from) if !crs.is_geographic() => extend(&mut line, [from, corner], crs, HALVINGS)?,
            Some(_) | None => {
                let [lon, lat] = crs.project(&degrees, corner)?;
                line.push([if crs.is_geographic() { near(lon, corner[0] * crs.unit_size()) } else { lon }, lat])
            }
        }
    }
    Ok(line)
}

/// In parts.
pub fn line(line: Line, crs: Option<&Crs>) -> Result<Vec<Line>, String> {
    let Some(crs) = crs else { return Ok(vec![line]) };
    let (mut parts, mut turn_before) = (Vec::<Line>::new(), f64::NAN);
    let mut add = |from: [f64; 2], to: [f64; 2]| {
        let turn = 360.0 * (0.5 * (from[0] + to[0]) / 360.0).round();
        match parts.last_mut().filter(|_| turn == turn_before) {
            Some(part) => part.push([to[0] - turn, to[1]]),
            None => parts.push(vec![[from[0] - turn, from[1]], [to[0] - turn, to[1]]]),
        }
        turn_before = turn;
    };
    for &[from, to] in unrolled(line.into_iter(), crs)?.array_windows() {
        let seam = near(180.0, from[0]);
        if (from[0] - seam) * (to[0] - seam) < 0.0 {
            let crossing = [seam, from[1] + (to[1] - from[1]) * (seam - from[0]) / (to[0] - from[0])];
            add(from, crossing);
            add(crossing, to);
        } else {
            add(from, to);
        }
    }
    Ok(parts)
}

pub fn polygons(feature: &MultiPolygon, crs: Option<&Crs>) -> Result<MultiPolygon, String> {
    let Some(crs) = crs else { return Ok(feature.orient(Direction::Default)) };
    let mut parts = Vec::new();
    for polygon in feature {
        let rings = [polygon.exterior()].into_iter().chain(polygon.interiors());
        let mut rings = rings
            .map(|ring| unrolled(ring.coords().map(|&corner| corner.into()), crs).map(closed))
            .collect::<Result<Vec<_>, _>>()?;
        if rings.iter().flat_map(CoordsIter::coords_iter).all(|corner| corner.x.abs() <= 180.0) {
            parts.push(Polygon::new(rings.remove(0), rings));
        } else {
            parts.extend(rings.into_iter().map(cut).reduce(|all, ring| all.xor(&ring)).into_iter().flatten());
        }
    }
    Ok(MultiPolygon(parts).orient(Direction::Default))
}

/// A ring around a pole ends a turn from where it began, and is closed by way of that pole.
fn closed(mut ring: Line) -> LineString {
    let (first, last) = (ring[0], ring[ring.len() - 1]);
    if (last[0] - first[0]).abs() > 180.0 {
        let pole = 90f64.copysign(ring.iter().map(|[_, lat]| lat).sum());
        ring.extend([[last[0], pole], [first[0], pole], first]);
    }
    ring.into()
}

/// What a ring encloses, with each turn of the globe brought between -180° and 180°.
fn cut(ring: LineString) -> MultiPolygon {
    let whole = Polygon::new(ring, Vec::new());
    let pieces = (-2..=2).map(|turns| {
        let turn = 360.0 * f64::from(turns);
        let piece = whole.intersection(&Rect::new((turn - 180.0, -90.0), (turn + 180.0, 90.0)).to_polygon());
        piece.map_coords(|corner| (corner.x - turn, corner.y).into())
    });
    let all = pieces.fold(MultiPolygon::empty(), |all, piece| all.union(&piece));
    // The library rounds to a grid of its own.
    let snapped = |value: f64, end: f64| if value.abs() > end - 1e-6 { end.copysign(value) } else { value };
    all.map_coords(|corner| (snapped(corner.x, 180.0), snapped(corner.y, 90.0)).into())
}
