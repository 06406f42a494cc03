//! YAML to JSON, by the rules that kubectl reads it with.

use serde_json::{Value, value::RawValue};

use crate::json;

/// The documents of `text` that are not empty.
pub fn to_json(text: &str) -> Result<Vec<Box<RawValue>>, String> {
    let documents: Vec<Value> =
        serde_saphyr::from_str_multiple_with_options(text, options(text.len())).map_err(|error| {
            if let Some(excess) = excess(&error) {
                let line = error.location().map(|at| format!(" at line {}", at.line())).unwrap_or_default();
                return format!("not valid YAML: {excess}{line}");
            }
            let problem = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            format!("not valid YAML: {problem}{}", pasting_mistake(text).unwrap_or_default())
        })?;
    let convert = |mut document: Value| {
        json::make_whole(&mut document);
        serde_json::value::to_raw_value(&document)
    };
    let converted = documents.into_iter().filter(|document| !document.is_null()).map(convert);
    converted.collect::<serde_json::Result<_>>().map_err(|error| error.to_string())
}

/// The parser would name its own counters.
fn excess(error: &serde_saphyr::Error) -> Option<&'static str> {
    use serde_saphyr::{Error, budget::BudgetBreach};
    match error.original_error() {
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => Some("nested too deep"),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => Some("too large with its aliases expanded"),
        _ => None,
    }
}

/// What copying from a web page or a chat leaves behind, which the parser's own message does not name.
fn pasting_mistake(text: &str) -> Option<String> {
    (1..).zip(text.lines()).find_map(|(number, line)| {
        let advice = if line.starts_with("```") {
            "is a Markdown fence: remove it"
        } else if line.starts_with("//") || line.starts_with("/*") {
            "is a comment that neither YAML nor JSON allows: remove it"
        } else if line.contains('\u{a0}') {
            "has a no-break space: type a plain one"
        } else {
            return None;
        };
        Some(format!("; line {number} {advice}"))
    })
}

/// The limits grow with the file, so a dump of any cluster fits, while aliases cannot blow a small file up.
fn options(bytes: usize) -> serde_saphyr::Options {
    let parts = bytes.saturating_mul(4).saturating_add(100_000);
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
