//! YAML to JSON, by the rules that kubectl reads it with.

use std::{collections::HashMap, io};

use serde::Serialize;
use serde_json::{Value, value::RawValue};

use crate::json;

/// The documents of `text` that are not empty.
pub fn to_json(text: &str) -> Result<Vec<Box<RawValue>>, String> {
    let documents: Vec<Value> =
        serde_saphyr::from_str_multiple_with_options(text, options(text.len())).map_err(|error| {
            format!("not valid YAML: {}", error.render_with_formatter(&serde_saphyr::UserMessageFormatter))
        })?;
    let mut numbers = Numbers { source: text, long_integers: None };
    let convert = |document: &Value| {
        let mut json = Vec::new();
        document.serialize(&mut serde_json::Serializer::with_formatter(&mut json, &mut numbers))?;
        serde_json::from_slice(&json)
    };
    let converted = documents.iter().filter(|document| !document.is_null()).map(convert);
    converted.collect::<serde_json::Result<_>>().map_err(|error| error.to_string())
}

/// The limits grow with the file, so a dump of any cluster fits, while aliases cannot blow a small file up.
fn options(bytes: usize) -> serde_saphyr::Options {
    let parts = bytes.saturating_mul(4).saturating_add(1_000_000);
    serde_saphyr::options! {
        // `defaultMode: 0644`
        legacy_octal_numbers: true,
        // The lines around a mistake may hold secrets.
        with_snippet: false,
        emit_comments: false,
        budget: serde_saphyr::budget! {
            max_events: parts,
            max_nodes: parts,
            max_documents: parts,
            max_aliases: parts,
            max_anchors: parts,
            max_merge_keys: parts,
            max_total_scalar_bytes: parts.saturating_mul(16),
            max_total_comment_bytes: parts,
            enforce_alias_anchor_ratio: false,
        },
    }
}

/// Writes the numbers that the parser gave as doubles.
struct Numbers<'a> {
    source: &'a str,
    /// The source's long runs of digits, by the bits of the double that each rounds to. `None`: several share it.
    long_integers: Option<HashMap<u64, Option<&'a str>>>,
}

impl serde_json::ser::Formatter for &mut Numbers<'_> {
    fn write_f64<W: io::Write + ?Sized>(&mut self, writer: &mut W, number: f64) -> io::Result<()> {
        if let Some(integer) = json::whole(number) {
            return write!(writer, "{integer}");
        }
        // The parser rounds an integer beyond 64 bits, so its digits are fetched from the source.
        let long_integers = self.long_integers.get_or_insert_with(|| long_integers(self.source));
        match long_integers.get(&number.abs().to_bits()) {
            Some(Some(digits)) => write!(writer, "{}{digits}", if number < 0.0 { "-" } else { "" }),
            Some(None) => Err(io::Error::other(format!(
                "several integers near {number:e} are too long to read exactly from YAML; give this file as JSON"
            ))),
            None => serde_json::ser::CompactFormatter.write_f64(writer, number),
        }
    }
}

fn long_integers(source: &str) -> HashMap<u64, Option<&str>> {
    const DIGITS_OF_I64: usize = 19;
    let mut found = HashMap::new();
    let runs = source.split(|c: char| !c.is_ascii_digit()).map(|run| run.trim_start_matches('0'));
    for digits in runs.filter(|digits| digits.len() >= DIGITS_OF_I64) {
        let Ok(rounded) = digits.parse::<f64>() else { continue };
        let entry = found.entry(rounded.to_bits()).or_insert(Some(digits));
        *entry = entry.filter(|earlier| *earlier == digits);
    }
    found
}
