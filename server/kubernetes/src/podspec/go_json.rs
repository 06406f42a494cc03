//! JSON byte for byte as Go writes it, because revision names are hashes of those bytes.

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::Shape;
use super::schema::Kind;

/// Compact JSON with sorted keys, as Go writes maps.
pub fn go_json_sorted(value: &Value) -> String {
    with_go_escapes(value.to_string())
}

/// Compact JSON as Go writes the struct behind a [canonical](super::canonical()) value. Unknown fields come last.
pub fn go_json_declared(shape: Shape, value: &Value) -> String {
    let declared = Declared { kind: shape.kind(), value };
    with_go_escapes(serde_json::to_string(&declared).unwrap_or_default())
}

/// The suffix of a ControllerRevision's name: 32-bit FNV-1 of its data and the collision count, without vowels.
pub fn revision_hash(data: &[u8], collision_count: u32) -> String {
    const OFFSET_BASIS: u32 = 0x811c_9dc5;
    const PRIME: u32 = 0x0100_0193;
    const DIGITS: &[u8; 10] = b"456789bcdf";
    let count = collision_count.to_string();
    let bytes = data.iter().chain(count.as_bytes());
    let hash = bytes.fold(OFFSET_BASIS, |hash, byte| hash.wrapping_mul(PRIME) ^ u32::from(*byte));
    hash.to_string().bytes().map(|digit| char::from(DIGITS[usize::from(digit - b'0')])).collect()
}

struct Declared<'d> {
    kind: &'d Kind,
    value: &'d Value,
}

impl Serialize for Declared<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let kind = self.kind;
        match self.value {
            Value::Array(items) => output.collect_seq(items.iter().map(|value| Self { kind: kind.item(), value })),
            Value::Object(entries) => {
                let mut entries: Vec<_> = entries.iter().collect();
                entries.sort_by_cached_key(|(key, _)| kind.fields().take_while(|(name, _)| name != key).count());
                output
                    .collect_map(entries.into_iter().map(|(key, value)| (key, Self { kind: kind.member(key), value })))
            }
            scalar => scalar.serialize(output),
        }
    }
}

/// These characters can only occur inside JSON strings, so the finished text can be rewritten.
fn with_go_escapes(json: String) -> String {
    const ESCAPES: [(char, &str); 5] =
        [('<', "\\u003c"), ('>', "\\u003e"), ('&', "\\u0026"), ('\u{2028}', "\\u2028"), ('\u{2029}', "\\u2029")];
    if json.bytes().fold(true, |is_plain, byte| is_plain & byte.is_ascii() & !matches!(byte, b'<' | b'>' | b'&')) {
        return json;
    }
    ESCAPES.iter().fold(json, |json, &(raw, escape)| if json.contains(raw) { json.replace(raw, escape) } else { json })
}
