//! GeoTIFF in, as GDAL and ArcGIS write it.

use rayon::prelude::*;
use tiff::TiffError;
use tiff::tags::Tag;

use super::georeference::{self, Georeference};
use super::image::{Chunking, Image, bands, open};
use crate::formats::file::has_magic;
use crate::formats::{Cells, FileFormat, Raw, TableError};

pub const FORMAT: FileFormat = FileFormat {
    name: "GeoTIFF",
    extensions: &["tif", "tiff"],
    has_layers: false,
    recognises: |file| has_magic(file, &[b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"]),
    reading_bytes: |file| Ok(file.len() as u64 + unpacked_bytes(file)?),
    read: |file, _| read(file),
};

/// The kind of a subfile that marks which cells of the full image hold data.
const MASK: u32 = 4;
/// Overviews and their masks stay well below this.
const MAX_SUBFILES: usize = 64;

impl From<TiffError> for TableError {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::UnsupportedError(what) => Self::invalid(format!(
                "the GeoTIFF cannot be read: {what}; save it with `gdal_translate -co COMPRESS=DEFLATE`"
            )),
            other => Self::damaged("GeoTIFF", other),
        }
    }
}

fn unpacked_bytes(file: &[u8]) -> Result<u64, TableError> {
    let mut image = open(file, 0)?;
    let (own, mask) = (Chunking::of(&mut image)?, find_mask(&mut image));
    Ok(own.bytes() + if mask.is_some() { Chunking::of(&mut image)?.bytes() } else { 0 })
}

/// Leaves the image at that subfile.
fn find_mask(image: &mut Image) -> Option<usize> {
    let size = image.dimensions().ok()?;
    for subfile in 1..MAX_SUBFILES {
        image.more_images().then(|| image.next_image().ok())??;
        if image.get_tag_u32(Tag::NewSubfileType).ok() == Some(MASK) && image.dimensions().ok()? == size {
            return Some(subfile);
        }
    }
    None
}

fn read(file: &[u8]) -> Result<Raw, TableError> {
    let mut image = open(file, 0)?;
    let Chunking { rows, columns, bits, .. } = Chunking::of(&mut image)?;
    let Georeference { grid, starts_in_the_south, crs } = Georeference::of(&mut image, rows, columns)?;
    let items = georeference::band_items(&mut image);
    let stated = image.get_tag_ascii_string(Tag::GdalNodata).ok().and_then(|text| text.trim().parse::<f64>().ok());
    let is_single = bits == 32
        && image.find_tag_unsigned_vec::<u16>(Tag::SampleFormat)?.is_some_and(|formats| formats.contains(&3));
    let nodata = stated.map_or(f64::NAN, |marker| if is_single { f64::from(marker as f32) } else { marker });
    let extras = image.find_tag_unsigned_vec::<u16>(Tag::ExtraSamples)?.unwrap_or_default();
    let masked_by = find_mask(&mut image);

    let mut values = bands(file, 0, stated.map_or(0.0, |_| nodata))?;
    let mask = match masked_by {
        Some(subfile) => bands(file, subfile, 0.0)?.pop(),
        None => values.pop_if(|_| matches!(extras.last(), Some(1 | 2))),
    };
    let columns = values.into_par_iter().enumerate().map(|(band, mut values)| {
        let item = |role: &str| items.get(&(band, role.into())).map(|text| text.trim()).filter(|text| !text.is_empty());
        let [scale, offset] = [("scale", 1.0), ("offset", 0.0)]
            .map(|(role, usual)| item(role).and_then(|text| text.parse().ok()).unwrap_or(usual));
        for (cell, value) in values.iter_mut().enumerate() {
            let has_data = value.is_finite() && *value != nodata && mask.as_ref().is_none_or(|mask| mask[cell] != 0.0);
            *value = if has_data { *value * scale + offset } else { f64::NAN };
        }
        if starts_in_the_south {
            values.reverse();
            values.chunks_mut(columns).for_each(<[f64]>::reverse);
        }
        (item("description").map_or_else(|| super::band_name(band), String::from), Cells::Numbers(values))
    });
    Ok(Raw { columns: columns.collect(), crs, grid: Some(grid), ..Raw::default() })
}
