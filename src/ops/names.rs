//! What datasets and models may be called.

use crate::wire::{Failure, Result, limits};

pub fn check_name(name: Option<&str>) -> Result<()> {
    let Some(name) = name else { return Ok(()) };
    limits::within(name.chars().count(), 1, limits::NAME_LENGTH, "characters in a name", "/name")?;
    if name.contains(char::is_control) {
        return Err(Failure::invalid("/name", "a name cannot hold control characters"));
    }
    Ok(())
}

pub fn check_model_name(name: &str) -> Result<()> {
    if name.contains('/') || matches!(name, "." | "..") || uuid::Uuid::try_parse(name).is_ok() {
        let detail = "a model's name stands in a URL, so it cannot hold `/` or look like an id";
        return Err(Failure::invalid("/name", detail));
    }
    check_name(Some(name))
}

/// Whether a reference to a model is a name, and not an id.
pub fn is_model_name(reference: &str) -> bool {
    check_model_name(reference).is_ok()
}

/// The name in a model spec, if it has a sound one.
pub fn name_in(body: &[u8]) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Named {
        name: String,
    }
    let text = std::str::from_utf8(body).ok().filter(|text| text.contains("\"name\""))?;
    let Named { name } = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    is_model_name(&name).then_some(name)
}
