//! Workloads whose pods each have a place of their own: an ordinal, or a node.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::terms::Terms;
use super::workload::{Member, Workload};
use super::{Guarantee, Verdict};
use crate::native::eligible;
use crate::object::{items, text};
use crate::selector::matches_labels;
use crate::{Key, Object, Seconds};

pub(super) type Nodes = BTreeMap<Key, Arc<Object>>;

/// Kubernetes' own limit on the pods of a cluster.
const MOST_PODS: usize = 150_000;

/// The places that a manifest asks for, by the name of their pod or their node.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Slots {
    pub wanted: BTreeSet<String>,
    /// Those that a partition by ordinal, or a selector of nodes, keeps from the latest template.
    pub kept: BTreeSet<String>,
    /// Which slots are updated is settled by `kept` alone, and not by a count.
    pub is_by_ordinal: bool,
    pub picks_nodes: bool,
    /// The partition's nodes may stay empty.
    pub may_be_empty: bool,
    /// The first ordinal whose claims a scale-in may delete.
    pub first_given_up: Option<u64>,
}

impl Slots {
    pub fn of(manifest: &Value, nodes: &Nodes) -> Option<Self> {
        let strategy = &manifest["spec"]["updateStrategy"];
        let rolling = if strategy["type"] == "OnDelete" { &Value::Null } else { &strategy["rollingUpdate"] };
        match text(&manifest["kind"]) {
            "StatefulSet" => Some(Self::ordinals(manifest, rolling)),
            "DaemonSet" => Some(Self::nodes(manifest, &rolling["selector"], nodes)),
            _ => None,
        }
    }

    fn ordinals(set: &Value, rolling: &Value) -> Self {
        let (spec, count) = (&set["spec"], |value: &Value| value.as_u64().map(|it| it.min(MOST_PODS as u64) as usize));
        let bounds = |entry: &Value| {
            let (first, last) = text(entry).split_once('-').unwrap_or((text(entry), text(entry)));
            entry
                .as_u64()
                .map(|only| only..=only)
                .or_else(|| Some(first.trim().parse().ok()?..=last.trim().parse().ok()?))
        };
        let reserved: Vec<_> = items(&spec["reserveOrdinals"]).iter().filter_map(bounds).collect();
        let after = |mut ordinal: u64| {
            while let Some(range) = reserved.iter().find(|range| range.contains(&ordinal) && *range.end() < u64::MAX) {
                ordinal = range.end() + 1;
            }
            Some(ordinal)
        };
        let all = std::iter::successors(after(spec["ordinals"]["start"].as_u64().unwrap_or(0)), |last| {
            after(last.checked_add(1)?)
        });
        let names = all.clone().map(|ordinal| format!("{}-{ordinal}", text(&set["metadata"]["name"])));
        let (replicas, is_by_ordinal) = (count(&spec["replicas"]).unwrap_or(1), rolling["unorderedUpdate"].is_null());
        let gives_up = spec["persistentVolumeClaimRetentionPolicy"]["whenScaled"] == "Delete";
        Self {
            wanted: names.clone().take(replicas).collect(),
            kept: names.take(count(&rolling["partition"]).filter(|_| is_by_ordinal).unwrap_or(0)).collect(),
            is_by_ordinal,
            first_given_up: all.clone().nth(replicas).filter(|_| gives_up),
            ..Self::default()
        }
    }

    fn nodes(set: &Value, selector: &Value, nodes: &Nodes) -> Self {
        let wanted: Vec<&Object> = eligible(set, nodes.values().map(|node| &**node)).collect();
        let progressive = &set["metadata"]["annotations"]["daemonset.kruise.io/progressive-create-pod"];
        Self {
            kept: wanted
                .iter()
                .filter(|node| !matches_labels(selector, node))
                .map(|node| node.name().to_owned())
                .collect(),
            wanted: wanted.iter().map(|node| node.name().to_owned()).collect(),
            picks_nodes: selector.as_object().is_some_and(|terms| !terms.is_empty()),
            may_be_empty: progressive == "true" || set["spec"]["scaleStrategy"]["partitionedScaling"] == true,
            ..Self::default()
        }
    }
}

impl Terms {
    /// Whether a pod in this slot is one of the replicas.
    pub fn wants(&self, slot: &str) -> bool {
        self.slots.as_ref().is_none_or(|slots| slots.wanted.contains(slot))
    }
}

impl Workload {
    pub fn has_slots(&self) -> bool {
        self.terms.current.slots.is_some()
    }

    /// How many wanted slots have a pod that `counts`.
    pub fn slots_with(&self, terms: &Terms, counts: impl Fn(&Member) -> bool) -> usize {
        let pods = self.pods.values().filter(|pod| terms.wants(&pod.slot) && counts(pod));
        pods.map(|pod| &pod.slot).collect::<BTreeSet<_>>().len()
    }

    /// A new pod has a slot to itself, or is a surge beside one other.
    pub fn crowding(&self, pod: &Key, slot: &str, terms: &Terms) -> Option<String> {
        let mut tenants = BTreeMap::<&str, usize>::new();
        self.pods
            .values()
            .filter(|pod| terms.wants(&pod.slot))
            .for_each(|pod| *tenants.entry(&pod.slot).or_default() += 1);
        let (here, shared) =
            (tenants.get(slot).copied().unwrap_or(0), tenants.values().filter(|&&pods| pods > 1).count());
        let surge = terms.limits.ceiling - terms.limits.replicas;
        if here == 0 && self.manifest["kind"] == "StatefulSet" {
            return Some(format!("{pod} was created, and its ordinal is not wanted"));
        }
        (here > 2 || (here == 2 && shared > surge)).then(|| {
            format!("creating {pod} made {here} pods in its slot and {shared} shared slots, and {surge} may be shared")
        })
    }

    /// Judges giving a slot this revision. `None`: it is for a count of pods to judge.
    pub fn check_slot_consent(&self, moved: &Member, now: Seconds) -> Option<Verdict> {
        let template = self.consent.template_of(&moved.hash).filter(|&template| self.consent.is_awaited(template))?;
        let keeps = |terms: &Terms| {
            terms.template == template && terms.slots.as_ref().is_some_and(|it| it.kept.contains(&moved.slot))
        };
        if self.terms.visible(now).all(keeps) {
            return Some(Err((
                Guarantee::Consent,
                format!("{} was given revision {}, and is to stay old", moved.slot, moved.hash),
            )));
        }
        let is_settled = |terms: &Terms| {
            terms.template == template && !terms.is_paused && terms.slots.as_ref().is_some_and(|it| it.is_by_ordinal)
        };
        self.terms.visible(now).any(is_settled).then_some(Ok(()))
    }

    /// An available pod of the latest template, alone in a wanted slot, has no reason to go.
    pub fn check_slot_removal(&self, pod: &Key, was: &Member, template: Option<usize>, now: Seconds) -> Verdict {
        let is_alone =
            self.pods.values().all(|other| other.slot != was.slot) && self.surprises.pods(now).next().is_none();
        let needless = |terms: &Terms| {
            (is_alone && template == Some(terms.template) && terms.wants(&was.slot))
                .then(|| format!("the healthy and updated {pod} was deleted"))
        };
        Guarantee::FullSpeed.unless_one_allows(self.terms.visible(now).map(needless))
    }
}
