//! Grids, their masks, and polygons, from a request.

use rayon::prelude::*;
use serde_json::value::RawValue;

use crate::geo::{Area, Crs, Grid, Mask};
use crate::gp::Progress;
use crate::gp::solver::Cost;
use crate::ops::{coordinates, only_for, positive};
use crate::wire::{Failure, GridSpec, Result};

pub fn grid(spec: &GridSpec) -> Result<Grid> {
    let [west, south, east, north] = spec.bounds;
    if west >= east || south >= north {
        return Err(Failure::invalid(
            "/at/grid/bounds",
            "bounds are [xmin, ymin, xmax, ymax], each minimum below its maximum",
        ));
    }
    only_for(spec.mask_crs.is_some() && spec.mask.is_none(), "/at/grid/mask_crs", "a grid with a `mask`")?;
    Ok(Grid::covering(spec.bounds, positive(spec.cell, "/at/grid/cell")?))
}

pub fn geojson_cost(text: Option<&RawValue>) -> Cost {
    crate::ops::reading_cost(4 * text.map_or(0, |text| text.get().len()))
}

pub fn areas(geojson: &RawValue, pointer: &str) -> Result<Vec<Area>> {
    Area::from_geojson(geojson.get()).map_err(|detail| Failure::invalid(pointer, detail))
}

/// Centres go to the mask's CRS, since polygons around a pole or over the date line do not survive the other way.
pub fn unmasked(grid: &Grid, spec: &GridSpec, crs: Option<&Crs>, progress: Progress) -> Result<Vec<usize>> {
    let Some(geojson) = &spec.mask else { return Ok((0..grid.cells()).collect()) };
    let own = coordinates::parse(spec.mask_crs.as_deref(), "/at/grid/mask_crs")?;
    only_for(own.is_some() && crs.is_none(), "/at/grid/mask_crs", "a model that has a `crs`")?;
    let areas = areas(geojson, "/at/grid/mask")?;
    let mask = Mask::new(&areas);
    let turns: &[f64] =
        if own.as_ref().or(crs).is_some_and(Crs::is_geographic) { &[0.0, -360.0, 360.0] } else { &[0.0] };
    let is_inside = |&cell: &usize| {
        let centre =
            crs.zip(own.as_ref()).map_or(Ok(grid.centre(cell)), |(from, to)| from.project(to, grid.centre(cell)));
        progress.check().is_ok() && centre.is_ok_and(|[x, y]| turns.iter().any(|turn| mask.contains([x + turn, y])))
    };
    let kept: Vec<usize> = (0..grid.cells()).into_par_iter().with_min_len(4096).filter(is_inside).collect();
    progress.check()?;
    if kept.is_empty() {
        let [(west, east), (south, north)] = [0, 1].map(|axis| areas[0].span(axis));
        let detail = format!(
            "the mask covers no cell's centre; it spans [{west}, {south}, {east}, {north}], so if that is in another CRS than the grid, give `mask_crs`"
        );
        return Err(Failure::invalid("/at/grid/mask", detail));
    }
    Ok(kept)
}
