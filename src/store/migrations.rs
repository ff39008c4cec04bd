//! Each engine's schema. sqlx's own macro for this would have all of sqlx compiled a second time.

use sqlx::SqlSafeStr;
use sqlx::migrate::{Migration, MigrationType, Migrator};

#[derive(rust_embed::Embed)]
#[folder = "migrations"]
struct Files;

/// `engine` is a folder, whose files are named like `0001_initial.sql`.
pub fn migrator(engine: &str) -> Migrator {
    let migrations = Files::iter().filter_map(|path| {
        let (version, title) = path.strip_prefix(engine)?.strip_prefix('/')?.strip_suffix(".sql")?.split_once('_')?;
        let sql = sqlx::AssertSqlSafe(String::from_utf8(Files::get(&path)?.data.into()).ok()?).into_sql_str();
        Some(Migration::new(version.parse().ok()?, title.replace('_', " ").into(), MigrationType::Simple, sql, false))
    });
    Migrator::with_migrations(migrations.collect())
}
