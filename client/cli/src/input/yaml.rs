//! YAML to JSON, by the rules that kubectl reads it with.

use std::{
    collections::{BTreeMap, HashMap},
    fmt, io,
};

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

use crate::json;

/// The documents of `text` that are not empty.
pub fn to_json(text: &str) -> Result<Vec<Box<RawValue>>, String> {
    let documents: Vec<Node> =
        serde_saphyr::from_str_multiple_with_options(text, options(text.len())).map_err(|error| {
            if let Some(excess) = excess(&error) {
                let line = error.location().map(|at| format!(" at line {}", at.line())).unwrap_or_default();
                return format!("not valid YAML: {excess}{line}");
            }
            let problem = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            format!("not valid YAML: {problem}{}", pasting_mistake(text).unwrap_or_default())
        })?;
    let mut numbers = Numbers { source: text, long_integers: None };
    let convert = |document: &Node| {
        let mut json = Vec::new();
        document.serialize(&mut serde_json::Serializer::with_formatter(&mut json, &mut numbers))?;
        serde_json::from_slice(&json)
    };
    let converted = documents.iter().filter(|document| !matches!(document, Node::Null)).map(convert);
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

/// Like `serde_json::Value`, which refuses the integers between 64 and 128 bits.
#[derive(Serialize)]
#[serde(untagged)]
enum Node {
    Null,
    Flag(bool),
    Signed(i128),
    Unsigned(u128),
    Double(f64),
    Text(String),
    List(Vec<Node>),
    Map(BTreeMap<String, Node>),
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

macro_rules! visit_scalars {
    ($($method:ident($type:ty) => $variant:ident,)*) => {$(
        fn $method<E: de::Error>(self, value: $type) -> Result<Node, E> {
            Ok(Node::$variant(value.into()))
        }
    )*};
}

impl<'de> de::Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value that JSON can hold")
    }

    visit_scalars! {
        visit_bool(bool) => Flag,
        visit_i64(i64) => Signed,
        visit_i128(i128) => Signed,
        visit_u64(u64) => Unsigned,
        visit_u128(u128) => Unsigned,
        visit_f64(f64) => Double,
        visit_str(&str) => Text,
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Node, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(Node::List)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<Node, A::Error> {
        BTreeMap::deserialize(de::value::MapAccessDeserializer::new(entries)).map(Node::Map)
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
        // The parser rounds an integer beyond 128 bits, so its digits are fetched from the source.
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
    const DIGITS_OF_I128: usize = 39;
    let mut found = HashMap::new();
    let runs = source.split(|c: char| !c.is_ascii_digit()).map(|run| run.trim_start_matches('0'));
    for digits in runs.filter(|digits| digits.len() >= DIGITS_OF_I128) {
        let Ok(rounded) = digits.parse::<f64>() else { continue };
        let entry = found.entry(rounded.to_bits()).or_insert(Some(digits));
        *entry = entry.filter(|earlier| *earlier == digits);
    }
    found
}
