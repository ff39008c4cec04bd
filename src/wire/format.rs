//! The formats of replies.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Json,
    Csv,
    Geojson,
    Arrow,
    ArrowStream,
    Geotiff,
    Png,
}

impl Format {
    pub const ALL: [Self; 7] =
        [Self::Json, Self::Csv, Self::Geojson, Self::Arrow, Self::ArrowStream, Self::Geotiff, Self::Png];

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Csv => "text/csv; charset=utf-8",
            Self::Geojson => "application/geo+json",
            Self::Arrow => "application/vnd.apache.arrow.file",
            Self::ArrowStream => "application/vnd.apache.arrow.stream",
            Self::Geotiff => "image/tiff",
            Self::Png => "image/png",
        }
    }

    /// Without parameters such as the character set.
    pub fn essence(self) -> &'static str {
        self.media_type().split(';').next().unwrap_or_default()
    }

    pub fn is_raster(self) -> bool {
        matches!(self, Self::Geotiff | Self::Png)
    }
}
