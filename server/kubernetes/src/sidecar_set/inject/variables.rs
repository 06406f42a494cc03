//! Copying variables from one of the pod's containers to a sidecar.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{
    podspec::references,
    sidecar_set::{append, entries, name_of},
};

/// Copies the variables of these names, and those that their values refer to, unless the sidecar has the name already.
///
/// A variable from a Secret is copied only if it is named. Returns those that were left out for that reason.
pub fn copy<'s>(names: &[&str], source: &'s Value, sidecar: &mut Value) -> Vec<&'s str> {
    let present: BTreeSet<&str> = entries(&sidecar["env"]).iter().map(name_of).collect();
    let mut named: BTreeMap<&str, usize> =
        names.iter().copied().enumerate().rev().map(|(at, name)| (name, at)).collect();
    let (mut referred_to, mut copies, mut withheld) = (BTreeSet::new(), Vec::new(), Vec::new());
    // Backwards, because a reference means the last entry of that name before it.
    for variable in entries(&source["env"]).iter().rev().filter(|variable| !present.contains(name_of(variable))) {
        let name = name_of(variable);
        match (named.remove(name), referred_to.remove(name)) {
            (None, false) => {}
            (None, true) if !variable["valueFrom"]["secretKeyRef"].is_null() => withheld.push(name),
            (rank, _) => {
                referred_to.extend(references(variable["value"].as_str().unwrap_or_default()));
                copies.push((rank, variable));
            }
        }
    }
    // Those that are only referred to come first, in the source's order. The others follow in the order of `names`.
    copies.reverse();
    copies.sort_by_key(|(rank, _)| *rank);
    for (_, variable) in copies {
        append(sidecar, "env", variable.clone());
    }
    withheld
}
