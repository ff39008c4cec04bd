//! Grids as GeoTIFF, for a GIS, and as PNG, for the eye.

use std::io::{self, Cursor};

use quick_xml::escape::escape;
use tiff::encoder::TiffEncoder;
use tiff::tags::Tag;

use super::GDAL_METADATA;
use crate::geo::Grid;

/// Values run row by row from the north-west corner, and NaN is no data.
pub struct Raster<'a> {
    pub bands: Vec<(String, &'a [f64])>,
    pub grid: &'a Grid,
    /// The EPSG code, and whether it is geographic.
    pub crs: Option<(u16, bool)>,
}

impl Raster<'_> {
    pub fn geotiff(&self) -> tiff::TiffResult<Vec<u8>> {
        let (count, rows) = (self.bands.len(), self.grid.rows);
        let (columns, [width, height], [west, _, _, north]) = (self.grid.columns, self.grid.cell, self.grid.bounds());
        let strip_rows = (8192 / columns).clamp(1, rows);
        let mut file = Cursor::new(Vec::new());
        let mut encoder = TiffEncoder::new(&mut file)?;
        let mut image = encoder.image_directory()?;
        let strips = self.bands.iter().flat_map(|(_, values)| values.chunks(strip_rows * columns));
        let strips = strips.map(|strip| Ok((image.write_data(strip)? as u32, 8 * strip.len() as u32)));
        let (offsets, lengths): (Vec<u32>, Vec<u32>) = strips.collect::<tiff::TiffResult<_>>()?;
        for (tag, value) in [(Tag::ImageWidth, columns), (Tag::ImageLength, rows), (Tag::RowsPerStrip, strip_rows)] {
            image.write_tag(tag, value as u32)?;
        }
        // Uncompressed, black at zero, band after band, in floats of 64 bits.
        for (tag, value, repeats) in [
            (Tag::Compression, 1, 1),
            (Tag::PhotometricInterpretation, 1, 1),
            (Tag::PlanarConfiguration, 2, 1),
            (Tag::SamplesPerPixel, count as u16, 1),
            (Tag::SampleFormat, 3, count),
            (Tag::BitsPerSample, 64, count),
            (Tag::ExtraSamples, 0, count - 1),
        ] {
            if repeats > 0 {
                image.write_tag(tag, &vec![value; repeats][..])?;
            }
        }
        image.write_tag(Tag::StripOffsets, &offsets[..])?;
        image.write_tag(Tag::StripByteCounts, &lengths[..])?;
        image.write_tag(Tag::ModelPixelScaleTag, &[width, height, 0.0][..])?;
        image.write_tag(Tag::ModelTiepointTag, &[0.0, 0.0, 0.0, west, north, 0.0][..])?;
        if let Some((code, is_geographic)) = self.crs {
            // A header, and then the keys for the kind of system, for pixels as areas, and for the code.
            let (kind, key) = if is_geographic { (2, 2048) } else { (1, 3072) };
            image.write_tag(
                Tag::GeoKeyDirectoryTag,
                [[1, 1, 0, 3], [1024, 0, 1, kind], [1025, 0, 1, 1], [key, 0, 1, code]].as_flattened(),
            )?;
        }
        let names = self.bands.iter().enumerate().map(|(band, (name, _))| {
            // GDAL unescapes twice, and the tag holds only ASCII.
            let ascii = |letter: char| {
                if (' '..='~').contains(&letter) { letter.into() } else { format!("&#{};", u32::from(letter)) }
            };
            let name = escape(escape(name).chars().map(ascii).collect::<String>());
            format!(r#"<Item name="DESCRIPTION" sample="{band}" role="description">{name}</Item>"#)
        });
        image.write_tag(
            Tag::Unknown(GDAL_METADATA),
            &*format!("<GDALMetadata>{}</GDALMetadata>", names.collect::<String>()),
        )?;
        image.write_tag(Tag::GdalNodata, "nan")?;
        image.finish()?;
        Ok(file.into_inner())
    }
}

/// A pixel for each value, in viridis from `low` to `high`. NaN is transparent.
pub fn png(values: &[f64], columns: usize, (low, high): (f64, f64)) -> io::Result<Vec<u8>> {
    let colours = (0..255).flat_map(|step| colorous::VIRIDIS.eval_rational(step, 255).as_array());
    let shade = |value: &f64| {
        if value.is_nan() { 0 } else { 1 + ((value - low) / (high - low) * 254.0).round().clamp(0.0, 254.0) as u8 }
    };
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, columns as u32, (values.len() / columns) as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette([0; 3].into_iter().chain(colours).collect::<Vec<u8>>());
    encoder.set_trns(&[0][..]);
    encoder.set_compression(png::Compression::Fast);
    encoder.write_header()?.write_image_data(&values.iter().map(shade).collect::<Vec<u8>>())?;
    Ok(file)
}
