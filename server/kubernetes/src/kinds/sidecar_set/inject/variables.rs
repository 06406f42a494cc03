//! Copying variables from one of the pod's containers to a sidecar.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use serde_json::Value;

use crate::{
    kinds::sidecar_set::{append, entries, name_of},
    podspec::references,
};

/// One of the pod's containers. Its variables are indexed once, however many transfers and sidecars take from it.
pub struct Donor<'h> {
    pub container: &'h Value,
    /// By name, in rising order.
    positions: OnceCell<BTreeMap<&'h str, Vec<usize>>>,
}

/// The copying to one sidecar.
pub struct Copier<'c> {
    present: BTreeSet<&'c str>,
    withheld: Vec<&'c str>,
}

impl<'h> Donor<'h> {
    pub fn new(container: &'h Value) -> Self {
        Self { container, positions: OnceCell::new() }
    }

    /// The position of the last variable of this name before `end`.
    fn find(&self, name: &str, end: usize) -> Option<usize> {
        let index = || {
            let mut positions = BTreeMap::<_, Vec<_>>::new();
            for (position, variable) in entries(&self.container["env"]).iter().enumerate() {
                positions.entry(name_of(variable)).or_default().push(position);
            }
            positions
        };
        let positions = self.positions.get_or_init(index).get(name)?;
        positions[..positions.partition_point(|&position| position < end)].last().copied()
    }
}

impl<'c> Copier<'c> {
    /// For a sidecar that has variables of these names.
    pub fn new(present: impl Iterator<Item = &'c str>) -> Self {
        Self { present: present.collect(), withheld: Vec::new() }
    }

    /// Copies the variables of these names, and those that their values refer to, unless the sidecar has the name
    /// already. A variable from a Secret is copied only if it is named.
    pub fn copy<'h: 'c>(&mut self, names: &[&str], donor: &Donor<'h>, sidecar: &mut Value) {
        let env = entries(&donor.container["env"]);
        let find = |name: &str, end| donor.find(name, end).filter(|_| !self.present.contains(name));
        let named =
            names.iter().enumerate().rev().filter_map(|(rank, name)| Some((find(name, env.len())?, Some(rank))));
        let (mut wanted, mut copies) = (named.collect::<BTreeMap<_, _>>(), Vec::new());
        // Backwards, because a reference means the last entry of that name before it.
        while let Some((position, rank)) = wanted.pop_last() {
            let variable = &env[position];
            if rank.is_none() && !variable["valueFrom"]["secretKeyRef"].is_null() {
                self.withheld.push(name_of(variable));
                continue;
            }
            let referred_to = references(variable["value"].as_str().unwrap_or_default());
            for earlier in referred_to.filter_map(|name| find(name, position)) {
                wanted.entry(earlier).or_insert(None);
            }
            copies.push((rank, position));
        }
        // Those that are only referred to come first, in the donor's order. The others follow in the order of `names`.
        copies.sort_unstable();
        for (_, position) in copies {
            self.present.insert(name_of(&env[position]));
            append(sidecar, "env", env[position].clone());
        }
    }

    /// A variable from a Secret that a copy refers to, and that the sidecar has not got.
    pub fn withheld(&self) -> Option<&'c str> {
        self.withheld.iter().copied().find(|name| !self.present.contains(name))
    }
}
