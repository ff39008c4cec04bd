//! Coordinate reference systems by EPSG code. Coordinates are in the system's own unit, and in the order that GIS
//! programs use: east first.

use std::fmt;
use std::sync::{Arc, LazyLock};

use super::Extent;
use super::datum::Datum;
use super::epsg::{self, System};
use super::projection::{DEGREE_M, Projection};

#[derive(Clone)]
pub struct Crs {
    code: u16,
    definition: Arc<Definition>,
    is_checked: bool,
}

struct Definition {
    system: System,
    datum: Datum,
    axes: Axes,
}

enum Axes {
    Angles {
        prime_meridian: f64,
    },
    Map(Box<Projection>),
    /// Of a projection that we cannot compute.
    Opaque,
}

/// From a bare code, `EPSG:4326`, or one of OGC's URNs and URLs, which may hold a version.
fn code_of(text: &str) -> Option<u16> {
    let name = text.trim().to_ascii_uppercase();
    let (authority, last) = name.rsplit_once([':', '/']).unwrap_or(("EPSG", name.trim_start_matches("EPSG")));
    match last {
        "WGS84" | "CRS84" | "CRS84H" => Some(4326),
        "CRS83" => Some(4269),
        "CRS27" => Some(4267),
        _ => last.parse().ok().filter(|_| authority.split([':', '/']).any(|word| word == "EPSG")),
    }
}

impl Crs {
    pub fn parse(text: &str) -> Result<Self, String> {
        code_of(text).and_then(Self::from_code).ok_or_else(|| {
            format!(
                "`{text:.200}` is no known EPSG code of a map or of longitude and latitude; \
                write one such as `EPSG:4326`"
            )
        })
    }

    /// As a file states it: by a code, by a name, or in well-known text.
    pub fn identify(text: &str) -> Option<Self> {
        let (code, unit) = code_of(text).map(|code| (code, None)).or_else(|| super::wkt::code(text))?;
        Self::from_code(code).filter(|crs| unit.is_none_or(|unit| (unit / crs.unit_size() - 1.0).abs() < 1e-7))
    }

    fn from_code(code: u16) -> Option<Self> {
        let system = epsg::system(code)?;
        let figure = epsg::figure(system.datum)?;
        let axes = match system.projection {
            "longlat" => Axes::Angles { prime_meridian: figure.prime_meridian },
            _ => Projection::new(&system, &figure).map_or(Axes::Opaque, |projection| Axes::Map(projection.into())),
        };
        let definition = Arc::new(Definition { system, datum: Datum::new(&figure)?, axes });
        Some(Self { code, definition, is_checked: true })
    }

    pub fn wgs84() -> Self {
        static WGS84: LazyLock<Crs> = LazyLock::new(|| Crs::from_code(4326).expect("the definition is built in"));
        WGS84.clone()
    }

    /// Its points convert even where they may land in the wrong place: across a datum shift that is not known, which
    /// is then left out, or where a projection folds.
    pub fn unchecked(self) -> Self {
        Self { is_checked: false, ..self }
    }

    pub fn code(&self) -> u16 {
        self.code
    }

    pub fn is_geographic(&self) -> bool {
        matches!(self.definition.axes, Axes::Angles { .. })
    }

    /// In metres, or in degrees if geographic.
    pub fn unit_size(&self) -> f64 {
        self.definition.system.unit.size
    }

    /// Of a kernel's lengths, by its name in the EPSG dataset.
    pub fn length_unit(&self) -> &'static str {
        if self.is_geographic() { "metre" } else { self.definition.system.unit.name }
    }

    /// Refuses what cannot be a longitude and a latitude, if this system has them.
    pub fn check(&self, [x, y]: [f64; 2]) -> Result<(), String> {
        let [east, north] = [x, y].map(|angle| angle.abs() * self.unit_size());
        if !self.is_geographic() || (east <= 360.0 && north <= 90.0) {
            return Ok(());
        }
        let cause = if east <= 90.0 && north <= 360.0 {
            "they look swapped, and longitude comes first"
        } else {
            "they look projected, so name their `crs`"
        };
        Err(format!("({x}, {y}) is no longitude and latitude in {self}: {cause}"))
    }

    /// Refuses a pair of systems between which no point can be converted.
    pub fn check_conversion(&self, to: &Self) -> Result<(), String> {
        let lacks_projection = |crs: &&Self| matches!(crs.definition.axes, Axes::Opaque) && self != to;
        let lacks_shift =
            |crs: &&Self| !(crs.definition.datum.has_shift() || self.shares_datum(to) || !self.is_checked);
        let cause = match ([self, to].into_iter().find(lacks_projection), [self, to].into_iter().find(lacks_shift)) {
            (None, None) => return Ok(()),
            (Some(crs), _) => format!("the projection of {crs} is not supported"),
            (_, Some(crs)) => format!("no shift from the datum of {crs} is known that is accurate and needs no grid"),
        };
        Err(format!("{self} cannot be converted to {to}, since {cause}; give all coordinates in one system"))
    }

    pub fn project(&self, to: &Self, point: [f64; 2]) -> Result<[f64; 2], String> {
        self.check(point)?;
        if self == to {
            return Ok(point);
        }
        self.check_conversion(to)?;
        let outside = |crs: &Self| format!("({}, {}) in {self} lies outside what {crs} covers", point[0], point[1]);
        let place = self.place_of(point).ok_or_else(|| outside(self))?;
        let (own, theirs) = (&self.definition.datum, &to.definition.datum);
        let is_shifted = !self.shares_datum(to) && own.has_shift() && theirs.has_shift();
        let place = if is_shifted { own.shift_to(theirs, place) } else { Some(place) };
        place.and_then(|place| to.point_at(place, self.is_checked)).ok_or_else(|| outside(to))
    }

    /// The same place at each longitude that a grid or a polygon may give it.
    pub fn turns(&self) -> Vec<f64> {
        if self.is_geographic() { [0.0, -360.0, 360.0].map(|turn| turn / self.unit_size()).to_vec() } else { vec![0.0] }
    }

    /// Whether a longitude and latitude lie where the system is meant to be used, and so need no checking.
    pub fn is_used_at(&self, place: [f64; 2]) -> bool {
        self.is_geographic() || self.definition.system.used_in.degrees_from(place) == 0.0
    }

    /// The square metres of ground that a square unit covers around each point. `None` if one is off the map.
    pub fn ground_scales(&self, points: &[[f64; 2]]) -> Option<Vec<f64>> {
        let extent = Extent::of(points.iter().copied())?;
        let ([west, south], [east, north], sides) = (extent.low, extent.high, extent.sides());
        // Over 50 km the scale is bilinear to about 1e-4, which spares four inverse projections a point.
        if !sides.iter().all(|&side| 0.0 < side && side < self.units_in(50e3)) {
            return points.iter().map(|&point| self.ground_scale(point)).collect();
        }
        let along = |y: f64| Some([self.ground_scale([west, y])?, self.ground_scale([east, y])?]);
        let (rows, mix) =
            ([along(south)?, along(north)?], |[from, to]: [f64; 2], share: f64| from + share * (to - from));
        Some(
            points
                .iter()
                .map(|[x, y]| mix(rows.map(|row| mix(row, (x - west) / sides[0])), (y - south) / sides[1]))
                .collect(),
        )
    }

    /// Roughly, if geographic.
    pub fn units_in(&self, metres: f64) -> f64 {
        metres / self.unit_size() / if self.is_geographic() { DEGREE_M } else { 1.0 }
    }

    fn ground_scale(&self, [x, y]: [f64; 2]) -> Option<f64> {
        // Far above the round-off of an inverse projection, and far below the Earth's radius.
        let step = self.units_in(100.0);
        let located = |point| self.place_of(point).map(|place| self.definition.datum.geocentric(place));
        let ends =
            [(located([x - step, y])?, located([x + step, y])?), (located([x, y - step])?, located([x, y + step])?)];
        let [a, b] = ends.map(|(from, to)| [0, 1, 2].map(|axis| (to[axis] - from[axis]) / (2.0 * step)));
        let normal = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]);
        Some(normal.iter().map(|part| part * part).sum::<f64>().sqrt())
    }

    fn shares_datum(&self, other: &Self) -> bool {
        self.definition.system.datum == other.definition.system.datum
    }

    /// In degrees from Greenwich, on this system's datum.
    fn place_of(&self, point: [f64; 2]) -> Option<[f64; 2]> {
        let [x, y] = point.map(|value| value * self.unit_size());
        match &self.definition.axes {
            Axes::Angles { prime_meridian } => Some([x + prime_meridian, y]),
            Axes::Map(projection) => projection.to_degrees([x, y], self.is_checked),
            Axes::Opaque => None,
        }
    }

    fn point_at(&self, [lon, lat]: [f64; 2], is_checked: bool) -> Option<[f64; 2]> {
        let reduced = |lon: f64| if lon.abs() > 180.0 + 1e-9 { lon - 360.0 * (lon / 360.0).round() } else { lon };
        let point = match &self.definition.axes {
            Axes::Angles { prime_meridian } => [reduced(lon - prime_meridian), lat],
            Axes::Map(projection) => projection.to_map([lon, lat], is_checked)?,
            Axes::Opaque => return None,
        };
        Some(point.map(|value| value / self.unit_size()))
    }
}

/// Codes that differ only in their heights or in the order of their axes give a place the same coordinates.
impl PartialEq for Crs {
    fn eq(&self, other: &Self) -> bool {
        let [a, b] = [self, other].map(|crs| &crs.definition.system);
        let is_computed = !matches!(self.definition.axes, Axes::Opaque);
        self.code == other.code
            || (is_computed && a.datum == b.datum && a.projection == b.projection && a.unit == b.unit)
    }
}

impl fmt::Display for Crs {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "EPSG:{}", self.code)
    }
}
