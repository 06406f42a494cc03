//! Kubernetes' strategic merge patch, for pods.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::schema::Kind;
use super::{Malformed, Shape};

type Object = Map<String, Value>;

const PATCH: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder/";
const DELETE_FROM: &str = "$deleteFromPrimitiveList/";

/// Applies a strategic merge patch to a pod. An error's path points into the patch.
///
/// The types of the values that the patch sets are not checked: pass the result to [`canonical`](super::canonical()).
pub fn strategic_merge(pod: &Value, patch: &Value) -> Result<Value, Malformed> {
    match (pod, patch) {
        (Value::Object(pod), Value::Object(patch)) => {
            let mut merged = pod.clone();
            merge_object(Shape::Pod.kind(), &mut merged, patch)?;
            Ok(merged.into())
        }
        (Value::Object(_), other) | (other, _) => Err(Malformed::wrong_type("an object", other)),
    }
}

/// How many items of a patch's lists name the same item as an earlier one. A merge is linear but for these.
pub fn repeated_items(patch: &Value) -> usize {
    repeats(Shape::Pod.kind(), patch)
}

fn repeats(kind: &Kind, patch: &Value) -> usize {
    match (patch, kind.bare()) {
        (Value::Object(members), _) => members.iter().map(|(key, member)| repeats(kind.member(key), member)).sum(),
        (Value::Array(items), Kind::Keyed(..)) => {
            let distinct: HashSet<&Value> = items.iter().map(|item| identity(kind, item)).collect();
            items.len() - distinct.len() + items.iter().map(|item| repeats(kind.item(), item)).sum::<usize>()
        }
        _ => 0,
    }
}

/// What `$patch` asks for.
#[derive(Clone, Copy, PartialEq)]
enum Directive {
    Replace,
    Delete,
}

fn directive(patch: &Object) -> Result<Option<Directive>, Malformed> {
    match patch.get(PATCH).map(Value::as_str) {
        None => Ok(None),
        Some(Some("replace")) => Ok(Some(Directive::Replace)),
        Some(Some("delete")) => Ok(Some(Directive::Delete)),
        Some(_) => Err(Malformed::new("must be replace or delete").in_field(PATCH)),
    }
}

fn is_directive(key: &str) -> bool {
    key == PATCH || key == RETAIN_KEYS || key.starts_with(SET_ORDER) || key.starts_with(DELETE_FROM)
}

fn merge_object(kind: &Kind, target: &mut Object, patch: &Object) -> Result<(), Malformed> {
    if let Some(directive) = directive(patch)? {
        *target = if directive == Directive::Replace { literal_object(patch) } else { Object::new() };
        return Ok(());
    }
    retain_keys(target, patch)?;
    for (key, change) in patch.iter().filter(|(key, _)| !is_directive(key)) {
        let ordered = patch.contains_key(&format!("{SET_ORDER}{key}"));
        if !ordered {
            merge_member(kind.member(key), target, key, change).map_err(|error| error.in_field(key))?;
        }
    }
    for (key, argument) in patch {
        if let Some(name) = key.strip_prefix(SET_ORDER) {
            let order = list(argument).map_err(|error| error.in_field(key))?;
            merge_in_order(kind.member(name), target, name, patch.get(name), order)
                .map_err(|error| error.in_field(name))?;
        }
    }
    delete_from_lists(target, patch)
}

fn merge_member(kind: &Kind, target: &mut Object, key: &str, change: &Value) -> Result<(), Malformed> {
    match (target.get_mut(key), change) {
        (Some(Value::Object(object)), Value::Object(change)) => merge_object(kind, object, change)?,
        (Some(Value::Array(items)), Value::Array(changes)) if merges_items(kind) => {
            let known = merge_items(kind, items, changes)?;
            let order = changes.iter().filter(|change| change.get(PATCH).is_none());
            arrange(kind, items, known, order);
        }
        _ => match addition(change) {
            Some(value) => drop(target.insert(key.to_owned(), value)),
            None => drop(target.remove(key)),
        },
    }
    Ok(())
}

/// Merges a list for which the patch spells out an order.
fn merge_in_order(
    kind: &Kind,
    target: &mut Object,
    key: &str,
    change: Option<&Value>,
    order: &[Value],
) -> Result<(), Malformed> {
    let changes = change.map_or(Ok(&[][..]), list)?;
    check_order(kind, changes, order)?;
    let mut known = 0;
    match target.get_mut(key) {
        Some(Value::Array(items)) if merges_items(kind) || change.is_none() => {
            // Kubernetes lets new items inherit the standing of deleted ones here, but not in a plain merge.
            let before = items.len();
            let survivors = merge_items(kind, items, changes)?;
            known = if survivors == 0 { 0 } else { before };
        }
        _ => target.extend(change.and_then(addition).map(|items| (key.to_owned(), items))),
    }
    if let Some(Value::Array(items)) = target.get_mut(key) {
        arrange(kind, items, known, order.iter());
    }
    Ok(())
}

fn check_order(kind: &Kind, changes: &[Value], order: &[Value]) -> Result<(), Malformed> {
    if let Kind::Keyed(key, _) = kind.bare()
        && order.iter().any(|item| item.get(key).is_none())
    {
        return Err(Malformed::new(format!("has a $setElementOrder in which an item lacks its {key}")));
    }
    let mut remaining = order.iter().map(|item| identity(kind, item));
    let mut changed = changes.iter().filter(|change| change.get(PATCH).is_none()).map(|item| identity(kind, item));
    if order.is_empty() || changed.all(|item| remaining.any(|listed| listed == item)) {
        return Ok(());
    }
    Err(Malformed::new("must list only items of its $setElementOrder, and in that order"))
}

fn merges_items(kind: &Kind) -> bool {
    matches!(kind.bare(), Kind::Keyed(..) | Kind::TextSet)
}

/// What makes two items of a list the same item.
fn identity<'a>(kind: &Kind, item: &'a Value) -> &'a Value {
    match kind.bare() {
        Kind::Keyed(key, _) => item.get(key).unwrap_or(&Value::Null),
        _ => item,
    }
}

/// Merges `changes` into `items`, new items last, and returns how many at the front were there before.
fn merge_items(kind: &Kind, items: &mut Vec<Value>, changes: &[Value]) -> Result<usize, Malformed> {
    if let Kind::Keyed(key, _) = kind.bare() {
        return merge_keyed(kind, key, items, changes);
    }
    if changes.is_empty() {
        return Ok(items.len());
    }
    if let Some((index, change)) = changes.iter().enumerate().find(|(_, change)| !change.is_string()) {
        return Err(Malformed::wrong_type("a string", change).in_item(index));
    }
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    let known = items.len();
    items.extend(changes.iter().filter(|&change| seen.insert(change.clone())).cloned());
    Ok(known)
}

fn merge_keyed(kind: &Kind, key: &str, items: &mut Vec<Value>, changes: &[Value]) -> Result<usize, Malformed> {
    let (mut edits, mut deleted, mut replace) = (Vec::new(), HashSet::new(), false);
    for (index, change) in changes.iter().enumerate() {
        let object = change.as_object().ok_or_else(|| Malformed::wrong_type("an object", change).in_item(index))?;
        match (directive(object).map_err(|error| error.in_item(index))?, object.get(key)) {
            (Some(Directive::Replace), _) => replace = true,
            (Some(Directive::Delete), Some(id)) => drop(deleted.insert(id)),
            (None, Some(id)) => edits.push((index, id, object)),
            (_, None) => {
                return Err(Malformed::new("is required, to say which item to patch").in_field(key).in_item(index));
            }
        }
    }
    if replace {
        *items = edits.into_iter().map(|(_, _, edit)| literal_object(edit).into()).collect();
        return Ok(0);
    }
    items.retain(|item| !deleted.contains(identity(kind, item)));
    let known = items.len();
    let mut places = first_places(kind, items.iter());
    for (index, id, edit) in edits {
        let place = *places.entry(id.clone()).or_insert(items.len());
        match items.get_mut(place) {
            Some(Value::Object(item)) => merge_object(kind.item(), item, edit).map_err(|error| error.in_item(index))?,
            _ => items.push(literal_object(edit).into()),
        }
    }
    Ok(known)
}

fn first_places<'a>(kind: &Kind, items: impl Iterator<Item = &'a Value>) -> HashMap<Value, usize> {
    let mut places = HashMap::new();
    for (place, item) in items.enumerate() {
        places.entry(identity(kind, item).clone()).or_insert(place);
    }
    places
}

/// Puts the items that `order` names into that order. Any other item stays ahead of a named one only if it was ahead
/// of it among the first `known`, so a new item goes in front of all untouched items that are still to be placed.
fn arrange<'a>(kind: &Kind, items: &mut Vec<Value>, known: usize, order: impl Iterator<Item = &'a Value>) {
    let (wanted, former) = (first_places(kind, order), first_places(kind, items.iter().take(known)));
    let place = |places: &HashMap<Value, usize>, item: &Value| places.get(identity(kind, item)).copied();
    let (mut named, mut others): (Vec<_>, Vec<_>) = items.drain(..).partition(|item| place(&wanted, item).is_some());
    named.sort_by_cached_key(|item| place(&wanted, item));
    others.sort_by_cached_key(|item| place(&former, item).unwrap_or(usize::MAX));
    let mut others = others.into_iter().peekable();
    for item in named {
        let limit = place(&former, &item).unwrap_or(0);
        while let Some(other) = others.next_if(|other| place(&former, other).is_some_and(|place| place < limit)) {
            items.push(other);
        }
        items.push(item);
    }
    items.extend(others);
}

fn retain_keys(target: &mut Object, patch: &Object) -> Result<(), Malformed> {
    let Some(names) = patch.get(RETAIN_KEYS) else { return Ok(()) };
    let names = list(names).map_err(|error| error.in_field(RETAIN_KEYS))?;
    let names: HashSet<&str> = names.iter().filter_map(Value::as_str).collect();
    let mut set = patch.iter().filter(|(key, value)| !value.is_null() && !is_directive(key));
    if let Some((key, _)) = set.find(|(key, _)| !names.contains(key.as_str())) {
        return Err(Malformed::new("must be listed in $retainKeys, since the patch sets it").in_field(key));
    }
    target.retain(|key, _| names.contains(key.as_str()));
    Ok(())
}

fn delete_from_lists(target: &mut Object, patch: &Object) -> Result<(), Malformed> {
    for (key, argument) in patch {
        let Some(name) = key.strip_prefix(DELETE_FROM) else { continue };
        let unwanted: HashSet<&Value> = list(argument).map_err(|error| error.in_field(key))?.iter().collect();
        if let Some(Value::Array(items)) = target.get_mut(name) {
            items.retain(|item| !unwanted.contains(item));
        }
    }
    Ok(())
}

fn list(value: &Value) -> Result<&[Value], Malformed> {
    value.as_array().map(Vec::as_slice).ok_or_else(|| Malformed::wrong_type("a list", value))
}

/// A value with nothing to merge into. Kubernetes drops any part of it that carries `$patch`, even `replace`.
fn addition(change: &Value) -> Option<Value> {
    without_instructions(change, |_| true)
}

/// A whole object taken from the patch, as a replacement or a new item of a list.
fn literal_object(patch: &Object) -> Object {
    members_without_instructions(patch, |part| part.len() == 1 || part.get(PATCH).is_some_and(|word| word == "delete"))
}

/// Leaves out nulls, directives, and those objects carrying `$patch` that `is_dropped` picks.
fn without_instructions(value: &Value, is_dropped: fn(&Object) -> bool) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::Object(object) if object.contains_key(PATCH) && is_dropped(object) => None,
        Value::Object(object) => Some(members_without_instructions(object, is_dropped).into()),
        Value::Array(items) => Some(items.iter().filter_map(|item| without_instructions(item, is_dropped)).collect()),
        scalar => Some(scalar.clone()),
    }
}

fn members_without_instructions(object: &Object, is_dropped: fn(&Object) -> bool) -> Object {
    let members = object.iter().filter(|(key, _)| !is_directive(key));
    members.filter_map(|(key, value)| Some((key.clone(), without_instructions(value, is_dropped)?))).collect()
}
