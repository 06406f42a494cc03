//! Holds the scanner to serde, for tests and for the fuzzer.

use std::fmt::Debug;

use serde::Deserialize;

use super::scan_pod;

/// The first document that the scanner reads otherwise than serde does.
pub fn scanner_difference<'a>(documents: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let differs = |json| difference(json, scan_pod::pod(json)).or_else(|| difference(json, scan_pod::object(json)));
    documents.into_iter().find_map(differs)
}

/// By their debug forms, so that no field is left out.
fn difference<'a, T: Debug + Deserialize<'a>>(json: &'a str, scanned: Option<T>) -> Option<String> {
    let scanned = format!("{:?}", Some(scanned?));
    let parsed = format!("{:?}", serde_json::from_str::<T>(json).ok());
    (scanned != parsed).then(|| format!("{json}\nscanned: {scanned}\nparsed: {parsed}"))
}
