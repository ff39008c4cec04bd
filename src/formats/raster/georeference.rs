//! What the tags of GeoTIFF and of GDAL say of an image: where it lies, and what its numbers mean.

use std::collections::HashMap;

use quick_xml::events::Event;
use tiff::tags::Tag;

use super::image::Image;
use crate::formats::TableError;
use crate::geo::Grid;

const RASTER_TYPE: u16 = 1025;
const PIXEL_IS_POINT: u16 = 2;
const MODEL_TYPE: u16 = 1024;
const GEOGRAPHIC_MODEL: u16 = 2;
const GEOGRAPHIC_CRS: u16 = 2048;
const PROJECTED_CRS: u16 = 3072;
const USER_DEFINED: u16 = 32767;

pub struct Georeference {
    pub grid: Grid,
    pub starts_in_the_south: bool,
    pub crs: Option<String>,
}

impl Georeference {
    pub fn of(image: &mut Image, rows: usize, columns: usize) -> Result<Self, TableError> {
        let directory = image.get_tag_u16_vec(Tag::GeoKeyDirectoryTag).unwrap_or_default();
        let key = |id: u16| {
            directory
                .as_chunks()
                .0
                .iter()
                .skip(1)
                .find_map(|&[own, place, _, value]| (own == id && place == 0).then_some(value))
        };
        let mut doubles = |tag| image.get_tag_f64_vec(tag).unwrap_or_default();
        let (scale, ties, matrix) =
            (doubles(Tag::ModelPixelScaleTag), doubles(Tag::ModelTiepointTag), doubles(Tag::ModelTransformationTag));
        let ([mut west, mut top], [width, step]) = match (&scale[..], &ties[..], &matrix[..]) {
            (&[width, height, ..], &[column, row, _, x, y, ..], _) => {
                ([x - column * width, y + row * height], [width, -height])
            }
            (_, _, &[width, 0.0, _, x, 0.0, step, _, y, ..]) => ([x, y], [width, step]),
            (_, [], []) => {
                return Err(TableError::invalid("the TIFF does not say where it lies; save it as a GeoTIFF"));
            }
            _ => {
                return Err(TableError::invalid(
                    "the raster is rotated or tied by control points; warp it to north up, as gdalwarp does",
                ));
            }
        };
        if key(RASTER_TYPE) == Some(PIXEL_IS_POINT) {
            (west, top) = (west - 0.5 * width, top - 0.5 * step);
        }
        let grid = Grid::new([west, top.max(top + rows as f64 * step)], [width, step.abs()], rows, columns);
        let is_geographic = key(MODEL_TYPE).map_or(key(PROJECTED_CRS).is_none(), |model| model == GEOGRAPHIC_MODEL);
        let crs = match key(if is_geographic { GEOGRAPHIC_CRS } else { PROJECTED_CRS }) {
            Some(code) if code != USER_DEFINED && code != 0 => Some(format!("EPSG:{code}")),
            None if key(MODEL_TYPE).is_none() => None,
            _ => Some(citation(&image.get_tag_ascii_string(Tag::GeoAsciiParamsTag).unwrap_or_default())),
        };
        Ok(Self {
            grid: grid.ok_or_else(|| TableError::damaged("GeoTIFF", "its cells have no size"))?,
            starts_in_the_south: step > 0.0,
            crs,
        })
    }
}

/// Of a system without a code: ArcGIS's well-known text, or else its name.
fn citation(citations: &str) -> String {
    let from = citations.split_once("ESRI PE String = ").map_or(citations, |(_, text)| text);
    let first = from.split('|').next().unwrap_or_default();
    first.trim_start_matches("PCS Name = ").trim_start_matches("GCS Name = ").into()
}

/// GDAL's description, scale and offset, by band and role.
pub fn band_items(image: &mut Image) -> HashMap<(usize, String), String> {
    let metadata = image.get_tag_ascii_string(Tag::Unknown(super::GDAL_METADATA)).unwrap_or_default();
    let (mut reader, mut items) = (quick_xml::Reader::from_str(&metadata), HashMap::new());
    while let Some(event) = reader.read_event().ok().filter(|event| *event != Event::Eof) {
        let Event::Start(item) = event else { continue };
        let attribute = |name: &str| Some(item.try_get_attribute(name).ok()??.value.into_owned());
        if let Some(key) = attribute("sample").and_then(|band| band.parse().ok()).zip(attribute("role"))
            && let Ok(text) = reader.read_text(item.name())
        {
            // GDAL escapes its values twice.
            let unescape = |text: &str| quick_xml::escape::unescape(text).map_or(text.into(), String::from);
            items.insert(key, unescape(&unescape(&text)));
        }
    }
    items
}
