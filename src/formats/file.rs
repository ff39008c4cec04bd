//! What an upload needs to know of a file format.

use bytes::Bytes;

use super::{FILE_FORMATS, Raw, TableError};

pub struct FileFormat {
    /// As a message lists it.
    pub name: &'static str,
    /// In an archive, a file with one of these is taken before any sheet or text beside it.
    pub extensions: &'static [&'static str],
    pub has_layers: bool,
    pub recognises: fn(&[u8]) -> bool,
    /// The memory that `read` takes, found without unpacking the file.
    pub reading_bytes: fn(&Bytes) -> Result<u64, TableError>,
    pub read: fn(&Bytes, layer: Option<&str>) -> Result<Raw, TableError>,
}

/// A short signature could also begin a line of text, which holds no NUL.
pub(super) fn has_magic(file: &[u8], magics: &[&[u8]]) -> bool {
    magics.iter().any(|magic| file.starts_with(magic) && (magic.len() > 4 || file.contains(&0)))
}

/// Past any byte-order mark and blanks.
pub fn text_start(file: &[u8]) -> &[u8] {
    file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file).trim_ascii_start()
}

/// All that can be uploaded, for a message.
pub(super) fn names() -> String {
    let mut names = vec!["delimited text, JSON, GeoJSON"];
    names.extend(FILE_FORMATS.iter().map(|format| format.name));
    names.insert(2, "xlsx, ods, a zipped shapefile");
    let last = names.pop().unwrap_or_default();
    format!("{} and {last}", names.join(", "))
}
