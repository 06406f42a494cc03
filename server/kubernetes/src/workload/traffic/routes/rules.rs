//! What HTTPRoutes and VirtualServices have in common: rules, each with matches and weighted backends.
//!
//! Undoing goes rule by rule, and never by a snapshot of the whole, so that the owner's edits stay.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;

use super::Target;
use crate::{
    plan::{items, remove_at, set_at},
    workload::traffic::shift::{Comparison, Match, Modifier, Shift},
};

/// Gateway API's limit.
const HEAVIEST: u64 = 1_000_000;

/// How a provider spells its rules.
pub struct Dialect {
    /// The lists of rules in the spec. Only the first is about HTTP.
    pub lists: &'static [&'static str],
    pub backends: &'static str,
    pub matches: &'static str,
    /// That of a backend which states none, beside others.
    pub default_weight: u64,
    pub role: fn(&Value, &Target) -> Role,
    /// Points a stable backend at the new version.
    pub redirect: fn(&mut Value, &Target),
    /// Has a rule or a backend change the headers of its requests.
    pub modify: fn(&mut Value, &Modifier),
    /// The path that a match asks for. `None`: any.
    pub path: fn(&Value) -> Option<(Comparison, &str)>,
    /// A rule's own match, with a step's entry too. `None`: no request can meet both.
    pub narrow: fn(&Value, &Match) -> Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Stable,
    Canary,
    Other,
}

/// The backends of a rule as they were written, and as its owner had them.
pub type Swap = (Value, Value);

#[derive(Clone, Copy)]
pub struct Rules<'r> {
    pub dialect: &'r Dialect,
    pub target: &'r Target,
}

impl Rules<'_> {
    /// Whether a rule of the spec has a backend in this role.
    pub fn lead_to(self, spec: &Value, role: Role) -> bool {
        self.dialect.lists.iter().flat_map(|list| items(&spec[list])).any(|rule| self.has(rule, role))
    }

    /// The backends that lead to the stable Service.
    pub fn stable(self, spec: &Value) -> impl Iterator<Item = &Value> {
        let rules = self.dialect.lists.iter().flat_map(|list| items(&spec[list]));
        rules.flat_map(move |rule| items(&rule[self.dialect.backends])).filter(move |it| self.role(it) == Role::Stable)
    }

    /// The spec with each of those changed.
    pub fn with_stable(self, spec: &Value, change: impl Fn(&mut Value)) -> Value {
        let mut spec = spec.clone();
        for list in self.dialect.lists {
            for rule in spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
                let backends = rule.get_mut(self.dialect.backends).and_then(Value::as_array_mut).into_iter().flatten();
                backends.filter(|it| self.role(it) == Role::Stable).for_each(&change);
            }
        }
        spec
    }

    /// The owner's spec with the shift, and what undoes that. Matches take the place of a weight.
    pub fn shifted(self, owned: &Value, shift: &Shift) -> (Value, Vec<Swap>) {
        let (mut spec, mut swaps) = (owned.clone(), Vec::new());
        for (position, list) in self.dialect.lists.iter().enumerate() {
            let Some(rules) = spec.get_mut(list).and_then(Value::as_array_mut) else { continue };
            let modifier = Some(&shift.modifier).filter(|modifier| position == 0 && !modifier.is_empty());
            if shift.matches.is_empty() {
                swaps.extend(rules.iter_mut().filter_map(|rule| self.weigh(rule, shift.weight(), modifier)));
            } else if position == 0 {
                *rules = self.with_copies(rules, &shift.matches, modifier);
            }
        }
        (spec, swaps)
    }

    /// The spec without what [`Rules::shifted`] has added, whatever its owner has changed since.
    pub fn owned(self, stored: &Value, swaps: &[Swap]) -> Value {
        let mut originals: BTreeMap<String, VecDeque<&Value>> = BTreeMap::new();
        swaps.iter().for_each(|(written, own)| originals.entry(written.to_string()).or_default().push_back(own));
        let (mut spec, key) = (stored.clone(), self.dialect.backends);
        for list in self.dialect.lists {
            let Some(rules) = spec.get_mut(list).and_then(Value::as_array_mut) else { continue };
            // Weights add no rule. One of theirs without the stable Service is the owner's, with another backend.
            let is_repointed = |rule: &Value| !swaps.is_empty() && self.has(rule, Role::Other);
            rules.retain(|rule| !self.has(rule, Role::Canary) || self.has(rule, Role::Stable) || is_repointed(rule));
            for rule in rules.iter_mut().filter(|rule| self.has(rule, Role::Canary)) {
                let own = originals.get_mut(&rule[key].to_string()).and_then(VecDeque::pop_front).cloned();
                let edited = items(&rule[key]);
                let own =
                    own.unwrap_or_else(|| self.unscaled(edited, swaps).unwrap_or_else(|| self.folded(edited)).into());
                set_at(rule, &[key], own);
            }
        }
        spec
    }

    fn role(self, backend: &Value) -> Role {
        (self.dialect.role)(backend, self.target)
    }

    fn has(self, rule: &Value, role: Role) -> bool {
        items(&rule[self.dialect.backends]).iter().any(|backend| self.role(backend) == role)
    }

    fn weight(self, backend: &Value) -> u64 {
        backend["weight"].as_u64().unwrap_or(self.dialect.default_weight).min(u32::MAX.into())
    }

    /// Whether some of the rule's requests go to the stable Service.
    fn serves(self, rule: &Value) -> bool {
        let backends = items(&rule[self.dialect.backends]);
        let is_used = |it: &Value| self.weight(it) > 0 || (backends.len() == 1 && it["weight"].is_null());
        backends.iter().any(|backend| self.role(backend) == Role::Stable && is_used(backend))
    }

    /// Gives the canary this part of the stable Service's share. Other backends keep theirs.
    fn weigh(self, rule: &mut Value, percent: u32, modifier: Option<&Modifier>) -> Option<Swap> {
        let own = Some(rule[self.dialect.backends].clone()).filter(|_| self.serves(rule))?;
        let (mut backends, percent) = (items(&own).to_vec(), u64::from(percent));
        let weights: Vec<u64> =
            if backends.len() == 1 { vec![100] } else { backends.iter().map(|it| self.weight(it)).collect() };
        let scale = self.scale(&backends, &weights, percent);
        let mut canaries: BTreeMap<String, (Value, u64)> = BTreeMap::new();
        for (backend, weight) in backends.iter_mut().zip(weights) {
            let moved = if self.role(backend) == Role::Stable { weight * scale * percent / 100 } else { 0 };
            if self.role(backend) == Role::Stable {
                let canary = self.canary_of(backend, modifier);
                canaries.entry(canary.to_string()).or_insert((canary, 0)).1 += moved;
            }
            set_at(backend, &["weight"], weight * scale - moved);
        }
        for (mut canary, weight) in canaries.into_values() {
            set_at(&mut canary, &["weight"], weight);
            backends.push(canary);
        }
        set_at(rule, &[self.dialect.backends], backends.clone());
        Some((backends.into(), own))
    }

    /// The least factor with which the percentage of each stable weight is whole. Failing that, the largest allowed.
    fn scale(self, backends: &[Value], weights: &[u64], percent: u64) -> u64 {
        let most = (HEAVIEST / weights.iter().copied().max().unwrap_or(1).max(1)).clamp(1, 100);
        let stable: Vec<u64> = backends
            .iter()
            .zip(weights)
            .filter(|(it, _)| self.role(it) == Role::Stable)
            .map(|(_, &weight)| weight)
            .collect();
        (1..most)
            .find(|scale| stable.iter().all(|weight| (weight * scale * percent).is_multiple_of(100)))
            .unwrap_or(most)
    }

    fn canary_of(self, stable: &Value, modifier: Option<&Modifier>) -> Value {
        let mut canary = stable.clone();
        remove_at(&mut canary, &["weight"]);
        (self.dialect.redirect)(&mut canary, self.target);
        modifier.inspect(|modifier| (self.dialect.modify)(&mut canary, modifier));
        canary
    }

    /// Backends that were edited by hand but for their weights, with the weights that their owner wrote.
    fn unscaled(self, backends: &[Value], swaps: &[Swap]) -> Option<Vec<Value>> {
        let shape = |all: &[Value]| Vec::from_iter(all.iter().map(|it| (self.role(it), self.weight(it))));
        let (_, own) = swaps.iter().find(|(written, _)| shape(items(written)) == shape(backends))?;
        let restore = |(edited, own): (&Value, &Value)| {
            let mut backend = edited.clone();
            remove_at(&mut backend, &["weight"]);
            own.get("weight").into_iter().for_each(|weight| set_at(&mut backend, &["weight"], weight.clone()));
            backend
        };
        Some(backends.iter().zip(items(own)).map(restore).collect())
    }

    /// Backends whose weights were edited by hand, with the canary's weight given back to the stable Service.
    fn folded(self, backends: &[Value]) -> Vec<Value> {
        let (canaries, mut kept): (Vec<Value>, Vec<Value>) =
            backends.iter().cloned().partition(|it| self.role(it) == Role::Canary);
        let sum = |backends: &[Value], role| {
            backends.iter().filter(|it| self.role(it) == role).map(|it| self.weight(it)).sum::<u64>()
        };
        let (mut moved, mut left) = (u128::from(sum(&canaries, Role::Canary)), u128::from(sum(&kept, Role::Stable)));
        for backend in kept.iter_mut().filter(|backend| self.role(backend) == Role::Stable) {
            let weight = u128::from(self.weight(backend));
            let part = (moved * weight).checked_div(left).unwrap_or(moved);
            (moved, left) = (moved - part, left - weight);
            set_at(backend, &["weight"], u64::try_from(weight + part).unwrap_or(HEAVIEST));
        }
        kept
    }

    /// Each rule that leads to the stable Service comes after a copy for the matching requests, which so wins a tie.
    fn with_copies(self, rules: &[Value], entries: &[Match], modifier: Option<&Modifier>) -> Vec<Value> {
        let homes: Vec<_> = entries.iter().map(|entry| self.home_of(entry, rules)).collect();
        let mut all = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            let mut matches = Vec::new();
            for (position, own) in self.matches_of(rule).iter().enumerate().filter(|_| self.serves(rule)) {
                let fitting =
                    entries.iter().zip(&homes).filter(|(_, home)| home.is_none_or(|home| home == (index, position)));
                matches.extend(fitting.filter_map(|(entry, _)| (self.dialect.narrow)(own, entry)));
            }
            all.extend((!matches.is_empty()).then(|| self.copy_of(rule, matches, modifier)));
            all.push(rule.clone());
        }
        all
    }

    fn matches_of(self, rule: &Value) -> &[Value] {
        Some(items(&rule[self.dialect.matches])).filter(|own| !own.is_empty()).unwrap_or(&[Value::Null])
    }

    /// The one match that an entry with a path goes with: that which has served the path so far, or else the first.
    fn home_of(self, entry: &Match, rules: &[Value]) -> Option<(usize, usize)> {
        let wanted = &entry.path.as_ref()?.value;
        let fit = |own: &Value| match (self.dialect.path)(own) {
            None => Some(0),
            Some((Comparison::PathPrefix, prefix)) if wanted.starts_with(prefix) => Some(prefix.len()),
            Some((_, path)) => (path == wanted).then_some(usize::MAX),
        };
        let serving = rules.iter().enumerate().filter(|(_, rule)| self.serves(rule));
        let all = serving.flat_map(|(index, rule)| {
            self.matches_of(rule).iter().enumerate().map(move |(at, own)| ((index, at), own))
        });
        all.min_by_key(|(_, own)| std::cmp::Reverse(fit(own))).map(|(place, _)| place)
    }

    fn copy_of(self, rule: &Value, matches: Vec<Value>, modifier: Option<&Modifier>) -> Value {
        let (mut copy, mut backends) = (rule.clone(), items(&rule[self.dialect.backends]).to_vec());
        for backend in backends.iter_mut().filter(|backend| self.role(backend) == Role::Stable) {
            (self.dialect.redirect)(backend, self.target);
        }
        // The names of an HTTPRoute's rules must differ.
        remove_at(&mut copy, &["name"]);
        set_at(&mut copy, &[self.dialect.backends], backends);
        set_at(&mut copy, &[self.dialect.matches], matches);
        modifier.inspect(|modifier| (self.dialect.modify)(&mut copy, modifier));
        copy
    }
}
