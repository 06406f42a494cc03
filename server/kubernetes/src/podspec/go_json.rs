//! JSON byte for byte as Go writes it, because revision names are hashes of those bytes.

use serde_json::Value;

use super::Shape;
use super::schema::Kind;

/// Compact JSON with sorted keys, as Go writes maps.
pub fn go_json_sorted(value: &Value) -> String {
    with_go_escapes(value.to_string())
}

/// Compact JSON as Go writes the struct behind a [canonical](super::canonical()) value. Unknown fields come last.
pub fn go_json_declared(shape: Shape, value: &Value) -> String {
    let mut json = String::new();
    write_declared(shape.kind(), value, &mut json);
    with_go_escapes(json)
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

fn write_declared(kind: &Kind, value: &Value, json: &mut String) {
    match value {
        Value::Array(items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                json.push_str(if index == 0 { "" } else { "," });
                write_declared(kind.item(), item, json);
            }
            json.push(']');
        }
        Value::Object(entries) => {
            let mut entries: Vec<_> = entries.iter().collect();
            entries.sort_by_cached_key(|(key, _)| kind.fields().take_while(|(name, _)| name != key).count());
            json.push('{');
            for (index, (key, entry)) in entries.into_iter().enumerate() {
                json.push_str(if index == 0 { "" } else { "," });
                json.push_str(&Value::from(key.as_str()).to_string());
                json.push(':');
                write_declared(kind.member(key), entry, json);
            }
            json.push('}');
        }
        scalar => json.push_str(&scalar.to_string()),
    }
}

/// These characters can only occur inside JSON strings, so the finished text can be rewritten.
fn with_go_escapes(json: String) -> String {
    const ESCAPES: [(char, &str); 5] =
        [('<', "\\u003c"), ('>', "\\u003e"), ('&', "\\u0026"), ('\u{2028}', "\\u2028"), ('\u{2029}', "\\u2029")];
    ESCAPES.iter().fold(json, |json, &(raw, escape)| if json.contains(raw) { json.replace(raw, escape) } else { json })
}
