//! Small random changes to JSON documents and to protobuf bytes.

use fastrand::Rng;
use prost::encoding::{decode_varint, encode_varint};
use serde_json::{Value, json};

const NUMBERS: [i64; 12] =
    [0, 1, -1, 2, 100, 101, i32::MAX as i64, i32::MIN as i64, u32::MAX as i64, 1 << 32, i64::MAX, i64::MIN];

#[rustfmt::skip]
const TEXTS: [&str; 40] = [
    "", " ", "0", "-1", "%", "0%", "100%", "-5%", "2147483647%", "4294967295%", "2147483647", "4294967295",
    "9223372036854775807", "18446744073709551616", "1e999", "9999999999Ei", "0.0000000001n", "é", "日本語-😀", "ß-İ",
    "web-é", "\0", "\u{1b}[2J", "a/b~c", ",", "=", "a=*", "-", "{}", "[]", "null", "{\"a\":", "true", "(((", "cpu/0",
    "0000-01-01T00:00:00Z", "9999-12-30T22:00:00Z", "9999-12-31T23:59:59.999999999Z", "1969-12-31T23:59:59Z", "@:",
];

/// Labels and annotations that the planner reads. Those that a request has are changed where they stand, too.
#[rustfmt::skip]
const KEYS: [&str; 26] = [
    "apps.kruise.io/container-launch-priority", "apps.kruise.io/inplace-update-grace",
    "apps.kruise.io/inplace-update-state", "apps.kruise.io/matched-workloadspread", "apps.kruise.io/sidecarset-base",
    "apps.kruise.io/sidecarset-canary", "apps.kruise.io/specified-delete", "controller-revision-hash",
    "controller.kubernetes.io/pod-deletion-cost", "deployment.kubernetes.io/max-replicas",
    "deployment.kubernetes.io/revision", "kruise.io/sidecarset-hash", "kruise.io/sidecarset-injected-list",
    "kubectl.kubernetes.io/last-applied-configuration", "lifecycle.apps.kruise.io/state", "podplan.state/deletion-cost",
    "podplan.state/provisional-place", "podplan.state/release", "podplan.state/reservations", "podplan.state/scatter",
    "podplan.state/sidecar-reservations", "podplan/partition-rollback", "podplan/rebalance", "podplan/short-hash",
    "rollouts.kruise.io/deployment-strategy", "rollouts.kruise.io/rollback-in-batch",
];

/// Fields that the recorded requests seldom have.
#[rustfmt::skip]
const FIELDS: [&str; 16] = [
    "deletionTimestamp", "finalizers", "paused", "disabled", "partition", "maxSurge", "maxUnavailable", "minAvailable",
    "replicas", "revisionHistoryLimit", "progressDeadlineSeconds", "collisionCount", "podsToDelete", "items", "$patch",
    "namespaceSelector",
];

pub fn pick<'a, T>(rng: &mut Rng, items: &'a [T]) -> &'a T {
    &items[rng.usize(..items.len())]
}

fn text(rng: &mut Rng) -> String {
    let text = pick(rng, &TEXTS);
    if rng.u8(..20) == 0 { text.repeat(3000) } else { (*text).to_owned() }
}

fn anything(rng: &mut Rng) -> Value {
    match rng.u8(..4) {
        0 => json!(pick(rng, &NUMBERS)),
        1 => json!(text(rng)),
        _ => pick(
            rng,
            &[json!(null), json!(true), json!([]), json!({}), json!([null]), json!([{}]), json!(1e308), json!(0.5)],
        )
        .clone(),
    }
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => fields.values().map(size).sum(),
        _ => 0,
    }
}

/// The node at this position in a walk from the root.
fn node(value: &mut Value, position: usize) -> &mut Value {
    let Some(mut left) = position.checked_sub(1) else { return value };
    let children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        other => other.as_object_mut().unwrap().values_mut().collect(),
    };
    for child in children {
        match left.checked_sub(size(child)) {
            Some(rest) => left = rest,
            None => return node(child, left),
        }
    }
    panic!("no node at {position}")
}

pub fn json(rng: &mut Rng, document: &mut Value) {
    if rng.u8(..8) == 0
        && let Some(metadata) = document.get_mut("metadata").and_then(Value::as_object_mut)
        && let Value::Object(map) = metadata.entry(*pick(rng, &["annotations", "labels"])).or_insert(json!({}))
    {
        map.insert((*pick(rng, &KEYS)).to_owned(), json!(text(rng)));
        return;
    }
    let position = rng.usize(..size(document));
    match (node(document, position), rng.u8(..5)) {
        (other, 0) => *other = anything(rng),
        (Value::Object(fields), 1) => drop(fields.insert((*pick(rng, &FIELDS)).to_owned(), anything(rng))),
        (Value::Object(fields), _) if !fields.is_empty() => {
            let key = fields.keys().nth(rng.usize(..fields.len())).unwrap().clone();
            let dropped = fields.remove(&key).unwrap();
            if rng.u8(..4) == 0 {
                fields.insert(text(rng), dropped);
            }
        }
        (Value::Array(items), 1 | 2) if !items.is_empty() => items.push(pick(rng, items).clone()),
        (Value::Array(items), _) if !items.is_empty() => drop(items.remove(rng.usize(..items.len()))),
        (Value::Bool(flag), _) => *flag = !*flag,
        (Value::Number(number), _) => *number = (*pick(rng, &NUMBERS)).into(),
        (Value::String(old), _) => *old = string(rng, old),
        (other, _) => *other = anything(rng),
    }
}

/// Annotations hold JSON of their own.
fn string(rng: &mut Rng, old: &str) -> String {
    match serde_json::from_str(old) {
        Ok(mut inner @ Value::Object(_)) => {
            json(rng, &mut inner);
            inner.to_string()
        }
        _ if rng.u8(..4) == 0 => {
            let (head, tail) = old.split_at_checked(rng.usize(..=old.len())).unwrap_or((old, ""));
            [head, &text(rng), tail].concat()
        }
        _ => text(rng),
    }
}

/// Damage as a bad wire would do it.
pub fn bytes(rng: &mut Rng, bytes: &mut Vec<u8>) {
    if bytes.is_empty() {
        return bytes.push(rng.u8(..));
    }
    let at = rng.usize(..bytes.len());
    match rng.u8(..6) {
        0 => bytes.truncate(at),
        1 => drop(bytes.remove(at)),
        2 => drop(bytes.splice(at..at, vec![0xff; rng.usize(1..12)])),
        3 => bytes[at] = rng.u8(..),
        _ => bytes[at] ^= 1 << rng.u8(..8),
    }
}

#[derive(Clone)]
enum Field {
    Number(u64),
    Bytes(Vec<u8>),
}

/// `None` unless this reads as a message of numbers and bytes, which is all that the requests hold.
fn fields(mut message: &[u8]) -> Option<Vec<(u64, Field)>> {
    let mut fields = Vec::new();
    while !message.is_empty() {
        let (key, number) = (decode_varint(&mut message).ok()?, decode_varint(&mut message).ok()?);
        let field = match key & 7 {
            0 => Field::Number(number),
            2 => Field::Bytes(message.split_off(..usize::try_from(number).ok()?)?.to_vec()),
            _ => return None,
        };
        fields.push((key >> 3, field));
    }
    Some(fields).filter(|fields| !fields.is_empty())
}

/// Changes one field at any depth, and keeps the lengths around it right, so that the change gets past the decoder.
pub fn protobuf(rng: &mut Rng, message: &mut Vec<u8>) {
    let Some(mut fields) = fields(message) else {
        if rng.bool() {
            return bytes(rng, message);
        }
        return *message = text(rng).into_bytes();
    };
    let at = rng.usize(..fields.len());
    match (rng.u8(..12), &mut fields[at].1) {
        (0, _) => drop(fields.remove(at)),
        (1, _) => fields.push(fields[at].clone()),
        (2, _) => fields.push((rng.u64(1..17), Field::Number(pick(rng, &NUMBERS).cast_unsigned()))),
        (_, Field::Number(number)) => *number = pick(rng, &NUMBERS).cast_unsigned(),
        (_, Field::Bytes(inner)) => protobuf(rng, inner),
    }
    message.clear();
    for (tag, field) in fields {
        let (wire_type, number, bytes) = match field {
            Field::Number(number) => (0, number, Vec::new()),
            Field::Bytes(bytes) => (2, bytes.len() as u64, bytes),
        };
        encode_varint(tag << 3 | wire_type, message);
        encode_varint(number, message);
        message.extend(bytes);
    }
}
