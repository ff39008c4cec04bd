//! The geometry column of GeoParquet and GeoArrow.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Schema};
use serde_json::Value;

use crate::formats::gis::Geometries;
use crate::formats::{Headroom, TableError};

pub struct GeometryColumn {
    pub index: usize,
    pub crs: Option<String>,
    /// `wkb`, or the type of geometry that nested lists of coordinates hold.
    encoding: String,
    pub geometries: Geometries,
}

/// Of PROJJSON, or of a string.
fn crs_name(crs: &Value) -> Option<String> {
    let id = crs.get("id").unwrap_or(&crs["ids"][0]);
    let horizontal = || crs_name(crs.get("source_crs").or(crs["components"].get(0))?);
    let code =
        id["authority"].as_str().map(|authority| format!("{authority}:{}", id["code"].to_string().trim_matches('"')));
    code.or_else(horizontal).or(crs.as_str().or(crs["name"].as_str()).map(String::from))
}

impl GeometryColumn {
    pub fn of(schema: &Schema) -> Option<Self> {
        let json = |text: Option<&String>| text.and_then(|text| serde_json::from_str::<Value>(text).ok());
        let of_parquet = || {
            let geo = json(schema.metadata().get("geo"))?;
            let name = geo["primary_column"].as_str()?;
            let column = &geo["columns"][name];
            // Left out, it is longitude and latitude. Null says that it is not known.
            let crs = column.get("crs").map_or(Some("EPSG:4326".into()), crs_name);
            Some((schema.index_of(name).ok()?, crs, column["encoding"].as_str()?.to_lowercase()))
        };
        let of_arrow = || {
            schema.fields().iter().enumerate().find_map(|(index, field)| {
                let encoding = field.metadata().get("ARROW:extension:name")?.strip_prefix("geoarrow.")?;
                let details = json(field.metadata().get("ARROW:extension:metadata")).unwrap_or_default();
                Some((index, crs_name(&details["crs"]), encoding.to_owned()))
            })
        };
        let (index, crs, encoding) = of_parquet().or_else(of_arrow)?;
        Some(Self { index, crs, encoding, geometries: Geometries::default() })
    }

    pub fn extend(&mut self, array: &ArrayRef, headroom: &mut Headroom) -> Result<(), TableError> {
        let unread = || {
            TableError::Malformed(format!("the geometry column does not hold its encoding, `{:.40}`", self.encoding))
        };
        let mut points =
            if self.encoding == "point" { positions(array).ok_or_else(unread)? } else { Vec::new() }.into_iter();
        let rings = |polygon: &ArrayRef| -> Option<Vec<Vec<[f64; 2]>>> {
            let corners = |ring: &ArrayRef| Some(positions(ring)?.into_iter().map(|[x, y, _]| [x, y]).collect());
            (0..polygon.len()).map(|ring| corners(&item(polygon, ring)?)).collect()
        };
        for row in 0..array.len() {
            let point = points.next().unwrap_or_default();
            match &*self.encoding {
                _ if array.is_null(row) => self.geometries.push_point(&[]),
                "wkb" => {
                    let bytes = binary(array, row).ok_or_else(unread)?;
                    headroom.spend(3 * bytes.len())?;
                    self.geometries.push_wkb(bytes)?
                }
                "point" => self.geometries.push_point(&point),
                "polygon" => self
                    .geometries
                    .push_polygons(&[item(array, row).and_then(|polygon| rings(&polygon)).ok_or_else(unread)?]),
                "multipolygon" => {
                    let parts = item(array, row).ok_or_else(unread)?;
                    let polygons: Option<Vec<_>> = (0..parts.len()).map(|part| rings(&item(&parts, part)?)).collect();
                    self.geometries.push_polygons(&polygons.ok_or_else(unread)?)
                }
                _ => self.geometries.push_other(),
            }
        }
        Ok(())
    }
}

fn binary(array: &ArrayRef, row: usize) -> Option<&[u8]> {
    match array.data_type() {
        DataType::Binary => Some(array.as_binary::<i32>().value(row)),
        DataType::LargeBinary => Some(array.as_binary::<i64>().value(row)),
        _ => array.as_binary_view_opt().map(|views| views.value(row)),
    }
}

fn item(lists: &ArrayRef, index: usize) -> Option<ArrayRef> {
    lists
        .as_list_opt::<i32>()
        .map(|lists| lists.value(index))
        .or_else(|| Some(lists.as_list_opt::<i64>()?.value(index)))
}

/// From a field for each axis, or from axes that are interleaved.
fn positions(array: &ArrayRef) -> Option<Vec<[f64; 3]>> {
    if let Some(fields) = array.as_struct_opt() {
        let axes = ["x", "y", "z"].map(|name| fields.column_by_name(name)?.as_primitive_opt::<Float64Type>());
        return Some(
            (0..array.len()).map(|row| axes.map(|axis| axis.map_or(f64::NAN, |axis| axis.value(row)))).collect(),
        );
    }
    let lists = array.as_fixed_size_list_opt().filter(|lists| lists.value_length() >= 2)?;
    let has_height = !matches!(lists.data_type(), DataType::FixedSizeList(field, _) if field.name() == "xym");
    let positions =
        lists.values().as_primitive_opt::<Float64Type>()?.values().chunks_exact(lists.value_length() as usize);
    Some(positions.map(|at| [at[0], at[1], at.get(2).copied().filter(|_| has_height).unwrap_or(f64::NAN)]).collect())
}
