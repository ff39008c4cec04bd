//! Shapefiles: geometries, attributes and an encoding, each in a file of its own.

use std::io::{Cursor, Read, Seek};

use dbase::encoding::EncodingRs;
use dbase::encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use dbase::{FieldError, FieldIterator, FieldType, FieldValue, ReadableRecord};
use geo::{Contains, Coord, LineString, Polygon};
use shapefile::record::traits::HasXY;
use shapefile::{PolygonRing, Shape, ShapeReader};

use super::{Geometries, Rings};
use crate::formats::{Cell, Cells, Raw, TableError};
use crate::geo::Extent;

/// In the header of the attributes: where their rows start, and how long each is.
const ROW_LAYOUT: [usize; 2] = [8, 10];

fn damaged(error: impl std::fmt::Display) -> TableError {
    TableError::damaged("shapefile", error)
}

pub fn read(shp: &[u8], dbf: Option<Vec<u8>>, cpg: Option<&str>) -> Result<Raw, TableError> {
    let deleted: Vec<bool> = dbf
        .as_deref()
        .map(rows)
        .transpose()?
        .map_or(Vec::new(), |(rows, length)| rows.iter().step_by(length).map(|&flag| flag == b'*').collect());
    let (geometries, columns) =
        rayon::join(|| geometries(shp, &deleted), || dbf.map(|dbf| attributes(dbf, cpg)).transpose());
    let (geometries, columns) = (geometries?, columns?.unwrap_or_default());
    match columns.first().map(|(_, cells)| cells.count()) {
        Some(rows) if rows != geometries.count() => {
            Err(damaged(format!("it has {} shapes, and attributes for {rows}", geometries.count())))
        }
        _ => Ok(Raw { columns, geometries: Some(geometries), ..Raw::default() }),
    }
}

/// The library passes over deleted attributes, so their shapes must be left out too.
fn geometries(shp: &[u8], deleted: &[bool]) -> Result<Geometries, TableError> {
    let (mut geometries, mut shapes) = (Geometries::default(), ShapeReader::new(Cursor::new(shp)).map_err(damaged)?);
    for (index, shape) in shapes.iter_shapes().enumerate() {
        match &shape.map_err(damaged)? {
            _ if deleted.get(index) == Some(&true) => {}
            Shape::NullShape => geometries.push_point(&[]),
            Shape::Point(at) => geometries.push_point(&[at.x, at.y]),
            Shape::PointM(at) => geometries.push_point(&[at.x, at.y]),
            Shape::PointZ(at) => geometries.push_point(&[at.x, at.y, at.z]),
            Shape::Multipoint(all) if let [at] = all.points() => geometries.push_point(&[at.x, at.y]),
            Shape::MultipointZ(all) if let [at] = all.points() => geometries.push_point(&[at.x, at.y, at.z]),
            Shape::Polygon(polygon) => geometries.push_polygons(&polygons(polygon.rings())),
            Shape::PolygonM(polygon) => geometries.push_polygons(&polygons(polygon.rings())),
            Shape::PolygonZ(polygon) => geometries.push_polygons(&polygons(polygon.rings())),
            _ => geometries.push_other(),
        }
    }
    Ok(geometries)
}

/// Rings come in any order, and only their winding tells a hole. One that lies in no outer ring was wound wrongly.
fn polygons<Point: HasXY>(rings: &[PolygonRing<Point>]) -> Vec<Rings> {
    let corners = |ring: &PolygonRing<Point>| ring.points().iter().map(|at| [at.x(), at.y()]).collect::<Vec<_>>();
    let (outer, holes): (Vec<_>, Vec<_>) = rings.iter().partition(|ring| matches!(ring, PolygonRing::Outer(_)));
    let mut polygons: Vec<Rings> = outer.iter().map(|ring| vec![corners(ring)]).collect();
    let outlines: Vec<Polygon> =
        polygons.iter().map(|rings| Polygon::new(LineString::from(rings[0].clone()), Vec::new())).collect();
    let boxes: Vec<Option<Extent>> = polygons.iter().map(|rings| Extent::of(rings[0].iter().copied())).collect();
    for hole in holes.into_iter().map(corners) {
        let Some(own) = Extent::of(hole.iter().copied()) else { continue };
        let mut around: Vec<(usize, Extent)> = boxes
            .iter()
            .enumerate()
            .filter_map(|(index, extent)| Some((index, extent.filter(|extent| extent.holds(own))?)))
            .collect();
        // A hole belongs to the smallest ring around it.
        around.sort_by(|a, b| a.1.sides()[0].total_cmp(&b.1.sides()[0]));
        let is_inside = |index: usize| {
            around.len() == 1 || hole.iter().take(3).any(|&corner| outlines[index].contains(&Coord::from(corner)))
        };
        match around.iter().map(|(index, _)| *index).find(|&index| is_inside(index)) {
            Some(index) => polygons[index].push(hole),
            None => polygons.push(vec![hole]),
        }
    }
    polygons
}

struct Values(Vec<FieldValue>);

impl ReadableRecord for Values {
    fn read_using<Source: Read + Seek, Memo: Read + Seek>(
        fields: &mut FieldIterator<Source, Memo>,
    ) -> Result<Self, FieldError> {
        fields.map(|field| field.map(|field| field.value)).collect::<Result<_, _>>().map(Self)
    }
}

/// The rows of the attributes, and the length of each.
fn rows(dbf: &[u8]) -> Result<(&[u8], usize), TableError> {
    let [start, length] =
        ROW_LAYOUT.map(|at| dbf.get(at..at + 2).map_or(0, |pair| usize::from(pair[0]) + 256 * usize::from(pair[1])));
    Ok((dbf.get(start..).filter(|_| length > 0).ok_or_else(|| damaged("its attributes have no header"))?, length))
}

fn attributes(mut dbf: Vec<u8>, cpg: Option<&str>) -> Result<Vec<(String, Cells)>, TableError> {
    let rows = rows(&dbf)?.0;
    let start = dbf.len() - rows.len();
    let label = cpg.map(|cpg| cpg.trim().trim_start_matches("ANSI ").trim());
    let named = label.and_then(|label| {
        [label.into(), format!("cp{label}"), format!("iso{label}")]
            .iter()
            .find_map(|label| Encoding::for_label(label.as_bytes()))
    });
    let encoding = named.unwrap_or(if std::str::from_utf8(rows).is_ok() { UTF_8 } else { WINDOWS_1252 });
    // ArcGIS writes doubles as fields of type F, which the library would round to single precision.
    for field in dbf[..start]
        .as_chunks_mut::<32>()
        .0
        .iter_mut()
        .skip(1)
        .take_while(|field| field[0] != b'\r')
        .filter(|field| field[11] == b'F')
    {
        field[11] = b'N';
    }
    let mut reader = dbase::ReaderBuilder::new()
        .with_encoding(EncodingRs::from(encoding))
        .build(Cursor::new(dbf))
        .map_err(damaged)?;
    let empty = |kind| {
        if matches!(kind, FieldType::Date | FieldType::DateTime) { Cells::Times(Vec::new()) } else { Cells::default() }
    };
    let mut columns: Vec<(String, Cells)> =
        reader.fields().iter().map(|field| (field.name().into(), empty(field.field_type()))).collect();
    for row in reader.iter_records_as::<Values>() {
        for ((_, cells), value) in columns.iter_mut().zip(row.map_err(damaged)?.0) {
            cells.push(match value {
                FieldValue::Character(Some(ref text)) | FieldValue::Memo(ref text) => Cell::Text(text),
                FieldValue::Numeric(Some(number)) | FieldValue::Double(number) | FieldValue::Currency(number) => {
                    Cell::Number(number)
                }
                FieldValue::Integer(number) => Cell::Number(number.into()),
                FieldValue::Logical(Some(flag)) => Cell::Number(flag.into()),
                // An empty date is written as zeros.
                FieldValue::Date(Some(date)) if date.year() > 0 => Cell::Time(date.to_unix_days().into()),
                FieldValue::DateTime(time) => Cell::Time(time.to_unix_timestamp() as f64 / 86_400.0),
                _ => Cell::Missing,
            });
        }
    }
    Ok(columns)
}
