//! Where to predict or simulate.

use std::fmt;

use indexmap::IndexMap;
use serde::de::{DeserializeSeed, Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Interval, Literal};
use crate::formats::json::{Columns, Records};
use crate::formats::{Cell, Texts, time};
use crate::geo::{Crs, Grid};

/// Exactly one of `points`, `records`, `columns`, `dataset`, `range`, `grid` and `regions`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `points`, `dataset`, `grid` or `regions`")]
pub struct At {
    /// A value for each input of each point.
    #[schema(value_type = Option<Vec<Vec<Coordinate>>>)]
    pub points: Option<PointList>,
    /// A dataset's id or name. Columns are found by name, and rows that lack a value give null.
    pub dataset: Option<String>,
    /// Rows with a value for each input and covariate, by name.
    #[schema(value_type = Option<Vec<HashMap<String, Value>>>)]
    pub records: Option<Records>,
    /// The same, with a list for each name.
    #[schema(value_type = Option<HashMap<String, Vec<Value>>>)]
    pub columns: Option<Columns>,
    pub range: Option<Range>,
    pub grid: Option<GridSpec>,
    /// GeoJSON polygons, or the id of a dataset of them. The answer is the mean over each feature.
    #[schema(value_type = Option<Polygons>)]
    pub regions: Option<Box<RawValue>>,
    /// The CRS of the targets, if it is not the model's.
    pub crs: Option<String>,
    /// For external drift: a value for each point, cell or region. Null gives null.
    #[serde(default)]
    pub covariates: IndexMap<String, Vec<Option<Coordinate>>>,
    /// For a range, a grid or regions: the value of each input that they do not span.
    #[serde(default)]
    pub fixed: IndexMap<String, Coordinate>,
}

/// Even steps along the one input that `fixed` leaves out. Both ends are included.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `from`, `to` and `step`")]
pub struct Range {
    pub from: Coordinate,
    pub to: Coordinate,
    pub step: Interval,
}

/// Only for the description: such a field is read once its system is known.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum Polygons {
    Dataset(String),
    #[schema(value_type = Object)]
    GeoJson(Value),
}

/// Values are at cell centres, row by row from the north-west corner, and in a volume from the lowest layer up.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `bounds` and `cell`")]
#[schema(as = Grid)]
pub struct GridSpec {
    /// A raster, whose system, bounds and cells the grid takes unless they are given.
    pub like: Option<String>,
    /// The minima of two or three inputs, and then their maxima. They grow east, south and up to a whole number of
    /// cells. Left out, the box of the mask.
    pub bounds: Option<Vec<Coordinate>>,
    pub cell: Option<CellSize>,
    /// GeoJSON polygons, or the id of a dataset of them. Cells whose centre lies outside give null.
    #[schema(value_type = Option<Polygons>)]
    pub mask: Option<Box<RawValue>>,
    /// The CRS of the mask, if it is not the grid's.
    pub mask_crs: Option<String>,
}

/// One size, or one for each axis.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a number, or a list with a size for each axis")]
pub enum CellSize {
    Even(f64),
    PerAxis(Vec<Interval>),
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct GridReply {
    /// Rows and columns, after the layers of a volume.
    pub shape: Vec<usize>,
    pub bounds: Vec<Literal>,
    pub cell: CellSize,
    pub crs: Option<String>,
    /// Of a volume: the third input at each layer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layers: Option<Vec<Literal>>,
}

impl GridReply {
    pub fn of(grid: &Grid, crs: Option<&Crs>) -> Self {
        let [width, height] = grid.cell;
        Self {
            shape: vec![grid.rows, grid.columns],
            bounds: grid.bounds().map(Literal::Number).into(),
            cell: if width == height {
                CellSize::Even(width)
            } else {
                CellSize::PerAxis(grid.cell.map(Interval::Number).into())
            },
            crs: crs.map(Crs::to_string),
            layers: None,
        }
    }

    /// What `of` was given.
    pub fn grid(&self) -> Option<Grid> {
        let (&[rows, columns], &[Literal::Number(west), _, _, Literal::Number(north)]) =
            (&self.shape[..], &self.bounds[..])
        else {
            return None;
        };
        let cell = match &self.cell {
            CellSize::Even(side) => [*side; 2],
            CellSize::PerAxis(sides) if let [Interval::Number(width), Interval::Number(height)] = sides[..] => {
                [width, height]
            }
            CellSize::PerAxis(_) => return None,
        };
        Grid::new([west, north], cell, rows, columns)
    }
}

/// The mean over a block around each target, on a cell-centred lattice.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `size`")]
pub struct Block {
    /// Along the leading inputs, in the targets' units.
    pub size: Vec<f64>,
    /// Left out, 4.
    pub points_per_side: Option<usize>,
}

/// A number, a category, or an ISO 8601 time, which counts days since 1970-01-01.
#[derive(Clone)]
pub enum Coordinate {
    Number(f64),
    Word(Box<str>),
}

impl Coordinate {
    pub fn cell(&self) -> Cell<'_> {
        match self {
            Self::Number(number) => Cell::Number(*number),
            Self::Word(word) => Cell::Text(word),
        }
    }
}

impl utoipa::PartialSchema for Coordinate {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        use utoipa::openapi::schema::{ObjectBuilder, SchemaType, Type};
        let description = "A number, a category, or an ISO 8601 time, which counts days since 1970-01-01.";
        ObjectBuilder::new()
            .schema_type(SchemaType::from_iter([Type::Number, Type::String]))
            .description(Some(description))
            .into()
    }
}

impl ToSchema for Coordinate {}

/// A visitor of its own, since a body may hold millions and an untagged one allocates for each.
struct CoordinateVisitor;

impl Visitor<'_> for CoordinateVisitor {
    type Value = Coordinate;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a number, a category or an ISO 8601 time")
    }

    fn visit_f64<E>(self, number: f64) -> Result<Coordinate, E> {
        Ok(Coordinate::Number(number))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Coordinate, E> {
        Ok(Coordinate::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Coordinate, E> {
        Ok(Coordinate::Number(number as f64))
    }

    fn visit_str<E>(self, text: &str) -> Result<Coordinate, E> {
        Ok(time::parse(text).map_or_else(|| Coordinate::Word(text.into()), Coordinate::Number))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Coordinate, E> {
        Ok(Coordinate::Number(flag.into()))
    }
}

impl<'de> Deserialize<'de> for Coordinate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CoordinateVisitor)
    }
}

/// Points end to end, since a list for each would take several times the room.
#[derive(Default)]
pub struct PointList {
    /// NaN stands for the next of the words.
    pub coordinates: Vec<f64>,
    pub words: Texts,
    pub widths: Vec<u32>,
}

struct Point<'a>(&'a mut PointList);

impl<'de> DeserializeSeed<'de> for Point<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Point<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a point, as a list with a value for each input")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let before = self.0.coordinates.len();
        while let Some(value) = list.next_element()? {
            self.0.coordinates.push(match value {
                Coordinate::Number(number) => number,
                Coordinate::Word(word) => {
                    self.0.words.push(&word);
                    f64::NAN
                }
            });
        }
        self.0.widths.push((self.0.coordinates.len() - before) as u32);
        Ok(())
    }
}

impl<'de> Visitor<'de> for PointList {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of points")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while list.next_element_seed(Point(&mut self))?.is_some() {}
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for PointList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}
