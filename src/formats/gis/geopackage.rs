//! GeoPackage, which is an SQLite database. It is opened in memory and read-only, and only the stored columns of plain
//! tables are read, so that none of its own SQL runs.

use std::io::Read;

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, MAIN_DB, Row};

use super::Geometries;
use crate::formats::error::choose;
use crate::formats::{Cell, Cells, FileFormat, Headroom, Raw, TableError};

pub const FORMAT: FileFormat = FileFormat {
    name: "GeoPackage",
    extensions: &["gpkg"],
    has_layers: true,
    recognises: |file| file.starts_with(b"SQLite format 3\0"),
    reading_bytes: |file| Ok(file.len() as u64 + 2 * Headroom::of(file.len() as u64).bytes()),
    read: |file, layer| read(file, layer, Headroom::of(file.len() as u64)),
};

/// Where the header names its journal. A database in memory cannot have a write-ahead log.
const JOURNAL: usize = 18;

impl From<rusqlite::Error> for TableError {
    fn from(error: rusqlite::Error) -> Self {
        Self::damaged("GeoPackage", error)
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

struct Package {
    database: Connection,
    headroom: Headroom,
}

impl Package {
    fn open(file: &[u8], headroom: Headroom) -> Result<Self, TableError> {
        let mut database = Connection::open_in_memory()?;
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        for feature in [
            DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA,
            DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW,
            DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER,
        ] {
            database.set_db_config(feature, false)?;
        }
        database.execute_batch("PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY")?;
        let (head, rest) =
            file.split_at_checked(JOURNAL + 2).ok_or_else(|| TableError::damaged("GeoPackage", "no header"))?;
        database.deserialize_read_exact(MAIN_DB, head[..JOURNAL].chain(&[1, 1][..]).chain(rest), file.len(), true)?;
        Ok(Self { database, headroom })
    }

    /// Those that are stored, each with whether it is the key. None if this is no plain table.
    fn columns(&self, table: &str) -> Result<Vec<(String, bool)>, TableError> {
        let is_plain = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?1 COLLATE NOCASE
                        AND sql LIKE 'CREATE TABLE %'";
        if !self.database.prepare(is_plain)?.exists([table])? {
            return Ok(Vec::new());
        }
        let (mut columns, mut statement) =
            (Vec::new(), self.database.prepare(&format!("PRAGMA table_xinfo({})", quoted(table)))?);
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            if row.get::<_, i64>("hidden")? == 0 {
                columns.push((row.get("name")?, row.get::<_, i64>("pk")? > 0));
            }
        }
        Ok(columns)
    }

    fn scan(
        &mut self,
        table: &str,
        wanted: &[&str],
        mut read: impl FnMut(&Row) -> Result<(), TableError>,
    ) -> Result<(), TableError> {
        let stored = self.columns(table)?;
        if stored.is_empty() || !wanted.iter().all(|name| stored.iter().any(|(own, _)| own.eq_ignore_ascii_case(name)))
        {
            return Err(TableError::Malformed(format!(
                "this is no sound GeoPackage: `{table:.80}` is no plain table with the columns that it needs"
            )));
        }
        let list = wanted.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
        let mut statement = self.database.prepare(&format!("SELECT {list} FROM {} NOT INDEXED", quoted(table)))?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            for index in 0..wanted.len() {
                // A corner takes more room as text.
                self.headroom.spend(match row.get_ref(index)? {
                    ValueRef::Text(text) => 8 + text.len(),
                    ValueRef::Blob(blob) => 3 * blob.len(),
                    _ => 8,
                })?;
            }
            read(row)?;
        }
        Ok(())
    }

    /// Of a layer: the name of its geometry column, and its system.
    fn geometry(&mut self, layer: &str) -> Result<(String, Option<String>), TableError> {
        let (mut column, mut system, mut crs) = (String::new(), 0i64, None);
        self.scan("gpkg_geometry_columns", &["table_name", "column_name", "srs_id"], |row| {
            if row.get::<_, String>(0)?.eq_ignore_ascii_case(layer) {
                (column, system) = (row.get(1)?, row.get(2)?);
            }
            Ok(())
        })?;
        self.scan(
            "gpkg_spatial_ref_sys",
            &["srs_id", "organization", "organization_coordsys_id", "definition"],
            |row| {
                // The standard keeps 0 and -1 for undefined systems, and GDAL 99999.
                if row.get::<_, i64>(0)? == system && system > 0 && system != 99_999 {
                    let is_epsg = row.get::<_, String>(1)?.eq_ignore_ascii_case("EPSG");
                    crs = Some(if is_epsg { format!("EPSG:{}", row.get::<_, i64>(2)?) } else { row.get(3)? });
                }
                Ok(())
            },
        )?;
        Ok((column, crs))
    }
}

fn read(file: &[u8], layer: Option<&str>, headroom: Headroom) -> Result<Raw, TableError> {
    let (mut package, mut layers) = (Package::open(file, headroom)?, Vec::<(String, bool)>::new());
    package.scan("gpkg_contents", &["table_name", "data_type"], |row| {
        let kind: String = row.get(1)?;
        if ["features", "attributes", "aspatial"].contains(&&*kind) {
            layers.push((row.get(0)?, kind == "features"));
        }
        Ok(())
    })?;
    // Beside features, plain tables hold such things as styles.
    if layer.is_none() && layers.iter().any(|(_, has_geometry)| *has_geometry) {
        layers.retain(|(_, has_geometry)| *has_geometry);
    }
    let (table, has_geometry) =
        &layers[choose(&layers.iter().map(|(name, _)| name).collect::<Vec<_>>(), layer, "layer")?];
    let (geometry, crs) = if *has_geometry { package.geometry(table)? } else { Default::default() };
    let mut attributes = package.columns(table)?;
    attributes.retain(|(name, _)| !name.eq_ignore_ascii_case(&geometry));
    let wanted: Vec<&str> =
        attributes.iter().map(|(name, _)| &**name).chain(has_geometry.then_some(&*geometry)).collect();
    let mut columns: Vec<(String, Cells)> =
        attributes.iter().map(|(name, _)| (name.clone(), Cells::default())).collect();
    let mut geometries = Geometries::default();
    package.scan(table, &wanted, |row| {
        for (index, (_, cells)) in columns.iter_mut().enumerate() {
            match row.get_ref(index)? {
                ValueRef::Integer(number) => cells.push_number(number as f64),
                ValueRef::Real(number) => cells.push_number(number),
                ValueRef::Text(text) => cells.push_text(&String::from_utf8_lossy(text)),
                ValueRef::Null | ValueRef::Blob(_) => cells.push(Cell::Missing),
            }
        }
        match has_geometry.then(|| row.get_ref(attributes.len())).transpose()? {
            Some(ValueRef::Blob(blob)) => return geometries.push_wkb(wkb_of(blob)),
            _ => geometries.push_point(&[]),
        }
        Ok(())
    })?;
    let key = attributes.iter().position(|(_, is_key)| *is_key).filter(|_| *has_geometry);
    let ids = key.map(|key| columns.remove(key));
    Ok(Raw { columns, crs, geometries: has_geometry.then_some(geometries), ids, ..Raw::default() })
}

/// What follows the header and the envelope that its flags announce.
fn wkb_of(blob: &[u8]) -> &[u8] {
    let envelope = blob.get(3).and_then(|flags| [0, 32, 48, 48, 64].get(usize::from(flags >> 1 & 7)));
    envelope.and_then(|envelope| blob.get(8 + envelope..)).unwrap_or_default()
}
