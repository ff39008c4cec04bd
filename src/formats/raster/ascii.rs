//! ESRI's ASCII grids.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::formats::delimited::pieces;
use crate::formats::{Cells, Decimal, FileFormat, Notation, Raw, TableError, text_start};
use crate::geo::Grid;

pub const FORMAT: FileFormat = FileFormat {
    name: "ASCII grids",
    extensions: &["asc"],
    has_layers: false,
    recognises: |file| is_grid(text_start(file)),
    reading_bytes: |file| Ok(8 * file.len() as u64),
    read: |file, _| read(text_start(file)),
};

fn is_grid(text: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&text[..text.len().min(200)]).to_lowercase();
    let words: Vec<&str> = start.split_whitespace().take(3).collect();
    matches!(words[..], ["ncols", _, "nrows"] | ["nrows", _, "ncols"])
}

fn damaged(cause: impl std::fmt::Display) -> TableError {
    TableError::damaged("ASCII grid", cause)
}

/// ArcGIS writes a decimal comma where that is the custom. No grid sets off thousands.
fn number(word: &str) -> Result<f64, TableError> {
    let decimal = if word.contains(',') { Decimal::Comma } else { Decimal::Point };
    Notation::Number(decimal).read(word).ok_or_else(|| damaged(format!("`{word:.40}` is no number")))
}

fn read(text: &[u8]) -> Result<Raw, TableError> {
    let (mut rest, mut header) = (std::str::from_utf8(text).map_err(damaged)?, HashMap::new());
    let blank = |letter: char| letter.is_ascii_whitespace();
    while let Some((key, after)) =
        rest.trim_start().split_once(blank).filter(|(key, _)| number(key).is_err() && header.len() < 20)
    {
        let (value, after) = after.trim_start().split_once(blank).unwrap_or((after, ""));
        header.insert(key.to_lowercase(), number(value)?);
        rest = after;
    }
    let field = |names: &[&str]| {
        let value = names.iter().find_map(|name| header.get(*name).copied()).filter(|value| value.is_finite());
        value.ok_or_else(|| damaged(format!("its header lacks `{}`", names[0])))
    };
    let (rows, columns) = (field(&["nrows"])? as usize, field(&["ncols"])? as usize);
    super::require_modest(rows, columns)?;
    let cell = [field(&["cellsize", "dx"])?, field(&["cellsize", "dy"])?];
    let corner = |name: &str, side: f64| {
        field(&[&format!("{name}llcenter")])
            .map(|centre| centre - 0.5 * side)
            .or_else(|_| field(&[&format!("{name}llcorner")]))
    };
    let north_west = [corner("x", cell[0])?, corner("y", cell[1])? + rows as f64 * cell[1]];
    let grid = Grid::new(north_west, cell, rows, columns).ok_or_else(|| damaged("its cells have no size"))?;
    // Programs write the marker with more digits in the header than below it.
    let nodata = header.get("nodata_value").copied().unwrap_or(f64::NAN);
    let is_nodata = |value: f64| value == nodata || (nodata.abs() > 1e30 && (value / nodata - 1.0).abs() < 1e-5);
    let read = |part: &str| -> Result<Vec<f64>, TableError> {
        part.split_ascii_whitespace()
            .map(|word| number(word).map(|value| if is_nodata(value) { f64::NAN } else { value }))
            .collect()
    };
    let parts = pieces(rest, 0).into_par_iter().map(|piece| read(&rest[piece]));
    let values = parts.collect::<Result<Vec<Vec<f64>>, _>>()?.concat();
    if values.len() != grid.cells() {
        return Err(damaged(format!("it holds {} values for {rows} by {columns} cells", values.len())));
    }
    Ok(Raw { columns: vec![(super::band_name(0), Cells::Numbers(values))], grid: Some(grid), ..Raw::default() })
}
