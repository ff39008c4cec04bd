//! Why a file gives no table.

use std::fmt::Display;

use super::MAX_COLUMNS;

#[derive(Debug)]
pub enum TableError {
    /// The bytes are not a table.
    Malformed(String),
    Invalid {
        column: Option<String>,
        detail: String,
    },
    TooLarge(String),
}

impl TableError {
    pub(super) fn too_wide() -> Self {
        Self::invalid(format!("a table has at most {MAX_COLUMNS} columns"))
    }

    pub(super) fn invalid(detail: impl Into<String>) -> Self {
        Self::Invalid { column: None, detail: detail.into() }
    }

    pub(super) fn damaged(what: &str, cause: impl Display) -> Self {
        Self::Malformed(format!("the {what} is damaged or cut short: {:.300}", cause.to_string()))
    }
}

/// The place of the sheet or layer that `option` names. Left out, there must be only one.
pub(super) fn choose(names: &[impl AsRef<str>], wanted: Option<&str>, option: &str) -> Result<usize, TableError> {
    let names = || names.iter().map(AsRef::as_ref);
    let listed = || names().take(30).map(|name| format!("`{name:.80}`")).collect::<Vec<_>>().join(", ");
    match wanted {
        _ if names().len() == 0 => Err(TableError::invalid(format!("the file holds no {option} that can be read"))),
        None if names().len() == 1 => Ok(0),
        None => Err(TableError::invalid(format!("the file holds {}; choose one with `{option}`", listed()))),
        Some(wanted) => (names().position(|name| name == wanted))
            .or_else(|| names().position(|name| super::Table::folded(name) == super::Table::folded(wanted)))
            .ok_or_else(|| {
                TableError::invalid(format!("there is no {option} `{wanted:.80}`; the file has {}", listed()))
            }),
    }
}
