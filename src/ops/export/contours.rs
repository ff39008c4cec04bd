//! A grid's contour lines, as GeoJSON.

use super::tabular;
use crate::formats::gis::write::{self, Shapes};
use crate::formats::{Cells, Column, Table};
use crate::geo::{Crs, contour, rfc7946};
use crate::gp::math::stats;
use crate::gp::solver::Cost;
use crate::ops::outcome::Body;
use crate::ops::placement::Volume;
use crate::ops::positive;
use crate::wire::{Code, Contours, Failure, Result, limits};

/// Lines that crowd more than this show nothing.
fn most_segments(cells: usize) -> usize {
    (2 * cells + 500_000).min(2 * limits::LEVELS * cells)
}

/// Gives the cost of tracing them.
pub fn check(wanted: &Contours, cells: usize) -> Result<Cost> {
    match (wanted.interval, &wanted.levels) {
        (Some(interval), None) => _ = positive(interval, "/contours/interval")?,
        (None, Some(levels)) => _ = limits::within(levels.len(), 1, limits::LEVELS, "levels", "/contours/levels")?,
        _ => return Err(Failure::invalid("/contours", "give either `interval` or `levels`")),
    }
    Ok(Cost { flops: 2000.0 * cells as f64, bytes: 64 * most_segments(cells) as u64 })
}

fn levels(wanted: &Contours, values: &[f64]) -> Result<Vec<f64>> {
    let Some(interval) = wanted.interval else {
        let mut levels = stats::sorted(wanted.levels.as_deref().unwrap_or_default());
        levels.dedup();
        return Ok(levels);
    };
    let (low, high) = stats::span(values);
    let first = (low / interval).ceil();
    let count = ((high / interval).floor() - first + 1.0) as usize;
    limits::within(count, 0, limits::LEVELS, "levels", "/contours/interval")?;
    // Rounded, so that three times 0.1 is labelled 0.3.
    Ok((0..count).filter_map(|step| format!("{:.14e}", (first + step as f64) * interval + 0.0).parse().ok()).collect())
}

/// In a volume, each line also names its layer.
pub fn body(wanted: &Contours, values: &[f64], volume: &Volume, crs: Option<&Crs>, inputs: &[String]) -> Result<Body> {
    let (levels, mut room) = (levels(wanted, values)?, most_segments(values.len()));
    let (mut lines, mut of_level, mut of_layer) = (Vec::new(), Vec::new(), Cells::default());
    for (layer, values) in values.chunks(volume.plane.cells()).enumerate() {
        let crowded = || {
            let detail = "the lines cross each cell several times; ask for fewer levels";
            Failure::at(Code::LimitExceeded, "/contours", detail)
        };
        for (&level, found) in
            levels.iter().zip(contour::lines(&volume.plane, values, &levels, room).ok_or_else(crowded)?)
        {
            for line in found {
                room = room.saturating_sub(line.len());
                lines.push(rfc7946::line(line, crs).map_err(|detail| Failure::invalid("/at", detail))?);
                of_level.push(level);
                volume.layers.iter().for_each(|layers| of_layer.push(layers.shown(layers.values[layer]).cell()));
            }
        }
    }
    let places = volume.layers.as_ref().map(|_| Column { name: inputs[2].clone(), values: of_layer.into_values() });
    let table = Table {
        columns: tabular::columns(Vec::new(), places.into_iter().collect(), vec![("level".into(), of_level)]),
        rows: lines.len(),
    };
    Body::written(2 * (most_segments(values.len()) - room), move |out| {
        write::geojson(&table, &Shapes::Lines(lines), None, out)
    })
}
