//! Results with a row, or a feature, for each target.

use std::collections::HashSet;
use std::io::{self, Write};

use rayon::prelude::*;

use super::Lists;
use crate::formats::gis::write::{self, Shapes};
use crate::formats::{self, Column, Table, Values};
use crate::geo::rfc7946;
use crate::ops::outcome::Body;
use crate::ops::placement::{Layout, Placement};
use crate::ops::rows;
use crate::wire::{Failure, Format, Result, limits};

/// What `read` gives for the names in `carry`, each once.
pub fn carried(names: &[String], read: impl FnOnce() -> Result<Vec<Column>>) -> Result<Vec<Column>> {
    limits::within(names.len(), 0, limits::LISTED_VALUES, "carried columns", "/carry")?;
    let mut seen = HashSet::new();
    match names.iter().position(|name| !seen.insert(name.trim())) {
        Some(index) => {
            Err(Failure::invalid(format!("/carry/{index}"), format!("`{:.80}` is listed twice", names[index])))
        }
        None if names.is_empty() => Ok(Vec::new()),
        None => read(),
    }
}

/// The user's own columns come first, and give way where an output has their name.
pub fn columns(carried: Vec<Column>, places: Vec<Column>, lists: Lists) -> Vec<Column> {
    let carried: Vec<Column> =
        carried.into_iter().filter(|own| places.iter().all(|place| place.name != own.name)).collect();
    let own = carried.into_iter().chain(places).map(|column| {
        let is_taken = lists.iter().any(|(name, _)| *name == column.name);
        Column { name: if is_taken { format!("input_{}", column.name) } else { column.name }, ..column }
    });
    let mut columns: Vec<Column> = own.collect();
    columns.extend(lists.into_iter().map(|(name, values)| Column { name, values: Values::Number(values) }));
    columns
}

/// Only the cells of a grid that have no answer are left out.
pub fn body(format: Format, mut lists: Lists, placement: Placement, names: &[String]) -> Result<Body> {
    let Placement { inputs, kept, len, crs, encoding, layout, mut carried, .. } = placement;
    let count = if matches!(layout, Layout::Grid(_)) { kept.len() } else { len };
    let inputs: Vec<Vec<f64>> = inputs.into_iter().map(|values| rows::scatter(values, &kept, count)).collect();
    if count < len {
        lists.iter_mut().for_each(|(_, values)| *values = kept.iter().map(|&cell| values[cell]).collect());
    }
    let (mut ids, mut shapes, is_geojson) = (None, Shapes::Points(Vec::new()), format == Format::Geojson);
    let misplaced = |detail: String| Failure::invalid("/at", detail);
    match layout {
        Layout::Regions(outlines, areas) => {
            lists.insert(0, ("feature".into(), (0..count).map(|index| index as f64).collect()));
            lists.push(("area".into(), areas));
            if is_geojson {
                // They keep all their properties anyway.
                carried
                    .retain(|column| !outlines.labels.iter().any(|label| label.properties.contains_key(&column.name)));
                let regions = outlines.features.par_iter().zip(outlines.labels);
                let regions = regions.map(|(feature, label)| Ok((rfc7946::polygons(feature, crs.as_ref())?, label)));
                shapes = Shapes::Regions(regions.collect::<std::result::Result<_, _>>().map_err(misplaced)?);
            }
        }
        layout if is_geojson => {
            let points = inputs[0]
                .par_iter()
                .zip(&inputs[1])
                .with_min_len(4096)
                .map(|(&x, &y)| rfc7946::point([x, y], crs.as_ref()));
            shapes = Shapes::Points(points.collect::<std::result::Result<_, _>>().map_err(misplaced)?);
            ids = if let Layout::Points(ids) = layout { ids } else { None };
        }
        _ => {}
    }
    let places = names
        .iter()
        .zip(&encoding.inputs)
        .zip(inputs)
        .map(|((name, coding), values)| Column { name: name.clone(), values: coding.values(values) });
    let table = Table { columns: columns(carried, places.collect(), lists), rows: count };
    Body::written(count * table.columns.len(), move |out| match format {
        Format::Geojson => write::geojson(&table, &shapes, ids.as_ref().map(|ids| &ids.values), out),
        _ => write_table(&table, format, out),
    })
}

pub fn write_table(table: &Table, format: Format, out: &mut dyn Write) -> io::Result<()> {
    if format == Format::Csv {
        formats::csv::write(table, out)
    } else {
        formats::arrow::write(table, format == Format::ArrowStream, out)
    }
}
