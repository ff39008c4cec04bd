//! Polygons from a request or from a dataset, and the system that they are in.

use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::formats::{Cell, Cells, Column, Table};
use crate::geo::{Crs, Extent, Outlines};
use crate::gp::solver::Cost;
use crate::ops::{Context, Dataset, Fitted, reading_cost};
use crate::wire::{Code, Failure, Result};

pub const REGIONS: &str = "/at/regions";

pub enum Polygons<'a> {
    GeoJson(&'a str),
    Dataset(Arc<Dataset>),
}

impl<'a> Polygons<'a> {
    pub fn of(given: &'a RawValue, pointer: &str, context: &impl Context) -> Result<Self> {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Reference {
            dataset: String,
        }
        let text = given.get();
        match serde_json::from_str(text).or_else(|_| serde_json::from_str(text).map(|Reference { dataset }| dataset)) {
            Ok(id) => context.dataset(&id).map(Self::Dataset).map_err(|failure| failure.pointing_at(pointer)),
            Err(_) => Ok(Self::GeoJson(text)),
        }
    }

    pub fn reading_cost(&self) -> Cost {
        reading_cost(match self {
            Self::GeoJson(text) => 4 * text.len(),
            Self::Dataset(dataset) => {
                4 * dataset.table.bytes() as usize + 16 * dataset.table.rows * dataset.table.columns.len()
            }
        })
    }

    fn outlines(&self) -> std::result::Result<Outlines, String> {
        let dataset = match self {
            Self::GeoJson(text) => return Outlines::from_geojson(text),
            Self::Dataset(dataset) => dataset,
        };
        let named = dataset
            .reply
            .features
            .as_ref()
            .and_then(|features| Some((features.polygons.as_ref()?, features.id.as_ref())));
        let (polygons, id) = named.ok_or("the dataset holds no polygons")?;
        let geometries = &dataset.table.column(polygons)?.values;
        let features = (0..dataset.table.rows).map(|row| {
            let geometry = if let Cell::Text(text) = geometries.get(row) { text } else { "null" };
            format!(r#"{{"type":"Feature","geometry":{geometry},"properties":null}}"#)
        });
        let mut outlines = Outlines::from_geojson(&format!(
            r#"{{"type":"FeatureCollection","features":[{}]}}"#,
            features.collect::<Vec<_>>().join(",")
        ))?;
        for column in dataset.table.columns.iter().filter(|column| column.name != *polygons) {
            let Column { name, values } = dataset.carried(column);
            for (row, label) in outlines.labels.iter_mut().enumerate() {
                if id == Some(&name) {
                    label.id = values.get(row).to_json();
                } else {
                    label.properties.insert(name.clone(), values.get(row).to_json().into());
                }
            }
        }
        // GeoJSON that names no system is stored as longitude and latitude, even where it cannot be.
        let fits = |crs: &&Crs| {
            outlines.extent().is_none_or(|Extent { low, high }| crs.check(low).and(crs.check(high)).is_ok())
        };
        let own = dataset.crs.as_ref().filter(fits).map(Crs::to_string);
        outlines.crs_names.extend(own);
        Ok(outlines)
    }
}

/// A column for each of these properties. `id` is the features' own, unless it is a property.
pub fn properties(outlines: &Outlines, names: &[String]) -> Result<Vec<Column>> {
    let keys = || outlines.labels.iter().flat_map(|label| label.properties.keys());
    let column = |(index, name): (usize, &String)| {
        let key =
            keys().find(|key| *key == name).or_else(|| keys().find(|key| Table::folded(key) == Table::folded(name)));
        if key.is_none()
            && !(["id", "fid"].contains(&&**name) && outlines.labels.iter().any(|label| label.id.is_some()))
        {
            let known = keys()
                .take(outlines.labels[0].properties.len().min(30))
                .map(|key| format!("`{key:.80}`"))
                .collect::<Vec<_>>();
            let detail = format!(
                "no region has the property `{name:.80}`; the first has {}",
                if known.is_empty() { "none".into() } else { known.join(", ") }
            );
            return Err(Failure::at(Code::UnknownColumn, format!("/carry/{index}"), detail));
        }
        let mut cells = Cells::default();
        for label in &outlines.labels {
            match key.map_or(label.id.as_ref(), |key| label.properties.get(key)) {
                None | Some(Value::Null) => cells.push(Cell::Missing),
                Some(Value::String(text)) => cells.push_text(text),
                Some(Value::Number(number))
                    if let Some(number) = number.as_f64().filter(|number| number.abs() < 9e15) =>
                {
                    cells.push_number(number)
                }
                Some(other) => cells.push_text(&other.to_string()),
            }
        }
        Ok(Column { name: key.unwrap_or(name).clone(), values: cells.verbatim().into_values() })
    };
    names.iter().enumerate().map(column).collect()
}

/// Polygons, and the system that they are in.
pub struct Drawing {
    pub outlines: Outlines,
    pub extent: Extent,
    pub crs: Option<Crs>,
}

impl Drawing {
    /// `named` is the system that the request names at its pointer. `usual` is that of polygons which name none.
    pub fn read(
        polygons: &Polygons,
        pointer: &str,
        (mut named, named_at): (Option<Crs>, &str),
        usual: Option<&Crs>,
        fitted: &Fitted,
    ) -> Result<Self> {
        let outlines = polygons.outlines().map_err(|detail| Failure::invalid(pointer, detail))?;
        let extent = outlines
            .extent()
            .ok_or_else(|| Failure::invalid(pointer, "the GeoJSON is not a polygon, and holds none"))?;
        let Some(usual) = usual.filter(|_| fitted.rows.frame.crs.is_some()) else {
            return Ok(Self { outlines, extent, crs: None });
        };
        let (member_at, is_named) = (format!("{pointer}/crs"), named.is_some());
        for name in &outlines.crs_names {
            let own = Crs::parse(name).map_err(|detail| Failure::at(Code::UnknownCrs, &member_at, detail))?;
            let first = named.get_or_insert_with(|| own.clone());
            if *first != own {
                let (place, other) = if is_named { (named_at, named_at) } else { (&*member_at, "crs") };
                let detail =
                    format!("the polygons' own `crs` is {own}, but `{other}` also names {first}; give one system");
                return Err(Failure::invalid(place, detail));
            }
        }
        let crs =
            named.unwrap_or_else(|| if is_in_degrees(extent, usual, fitted) { Crs::wgs84() } else { usual.clone() });
        Ok(Self { outlines, extent, crs: Some(crs) })
    }
}

/// Whether polygons miss the data in the `usual` system, but reach them as longitude and latitude.
fn is_in_degrees(polygons: Extent, usual: &Crs, fitted: &Fitted) -> bool {
    let degrees = Crs::wgs84();
    if usual.is_geographic() || [polygons.low, polygons.high].iter().any(|&corner| degrees.check(corner).is_err()) {
        return false;
    }
    let (frame, points) = (&fitted.rows.frame, &fitted.rows.observations.points);
    let data_in = |crs: &Crs| {
        let sample = (0..points.len()).step_by(points.len().div_ceil(1000));
        Extent::of(sample.filter_map(|row| frame.crs.as_ref()?.project(crs, frame.coordinates(points, row)).ok()))
    };
    let miss_m = data_in(usual).map_or(f64::INFINITY, |data| data.gap(polygons) / usual.units_in(1.0));
    // Predictions are still of use at the data's own width from them.
    miss_m > 0.0
        && data_in(&degrees).is_some_and(|data| {
            let (gap, [width, height]) = (data.gap_on_globe(polygons), data.sides());
            gap <= width.max(height) && gap < degrees.units_in(miss_m)
        })
}
