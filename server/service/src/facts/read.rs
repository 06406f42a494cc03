//! Validating the facts that both RPCs take.

use podplan_planner::{Amount, Label, NotAnAmount};

use crate::{InvalidRequest, Result};

pub fn replicas(given: Option<u32>) -> Result<u32> {
    given.ok_or_else(|| InvalidRequest::field("facts.replicas", "is required; send 0 to remove every pod"))
}

pub fn required(text: &str, field: impl FnOnce() -> String) -> Result<&str> {
    if text.is_empty() { Err(InvalidRequest::field(field(), "is required")) } else { Ok(text) }
}

/// `None` if it is absent.
pub fn amount(text: &str, field: impl FnOnce() -> String) -> Result<Option<Amount>> {
    let parsed = (!text.is_empty()).then(|| text.parse()).transpose();
    parsed.map_err(|rule: NotAnAmount| InvalidRequest::field(field(), format!("{rule}; it is {text:.40?}")))
}

pub fn label(text: &str, field: impl FnOnce() -> String) -> Result<Label<'_>> {
    let (key, value) =
        text.split_once('=').ok_or_else(|| InvalidRequest::field(field(), "must be written key=value"))?;
    Ok((key.into(), value.into()))
}
