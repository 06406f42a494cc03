//! Counts each workload's pods at every write, and holds them against its limits.

use std::collections::{BTreeMap, HashMap};

use podplan_simulator::{Key, Object, Seconds};
use serde_json::Value;

use super::limits::{Limits, sidecar_budget};
use super::{items, report::Sample, text_of};

const INJECTED: &str = "kruise.io/sidecarset-injected-list";

/// The pods of a workload or of a SidecarSet, or all those that have neither limits nor a known owner.
#[derive(Default)]
struct Group {
    live: usize,
    ready: usize,
    available: usize,
    limits: Option<Limits>,
    min_ready: Seconds,
    /// A SidecarSet's `maxUnavailable`.
    budget: Value,
    upgrading: bool,
}

/// How a live pod is counted.
struct Counted {
    /// Its workload, then its SidecarSets.
    groups: Vec<Key>,
    ready: bool,
    available_at: Option<Seconds>,
    available: bool,
}

/// Whose limits a write must respect.
#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    Workload,
    SidecarSet,
    /// Users and failures respect none.
    Nobody,
}

#[derive(Default)]
pub struct Census {
    groups: BTreeMap<Key, Group>,
    pods: HashMap<Key, Counted>,
    /// Ready pods, by when they will have waited out `minReadySeconds`.
    maturing: BTreeMap<Seconds, Vec<Key>>,
    deployments: HashMap<Key, Key>,
    strategies: HashMap<Key, Value>,
}

pub fn owner_of(object: &Object) -> Option<Key> {
    let owner = items(&object["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)?;
    Some(Key::new(text_of(&owner["kind"]), &object.key.namespace, text_of(&owner["name"])))
}

impl Census {
    /// Notes the strategy that the user wrote, since a Rollout replaces it in the stored Deployment.
    pub fn declare(&mut self, manifest: &Value) {
        match &manifest["spec"]["strategy"] {
            Value::Null => self.strategies.remove(&Key::of(manifest)),
            strategy => self.strategies.insert(Key::of(manifest), strategy.clone()),
        };
    }

    pub fn see_object(&mut self, old: Option<&Object>, new: &Object) {
        if new.key.is("ReplicaSet") {
            self.deployments.extend(owner_of(new).map(|owner| (new.key.clone(), owner)));
        } else if new.key.is("SidecarSet") {
            let group = self.groups.entry(new.key.clone()).or_default();
            group.budget = new["spec"]["updateStrategy"]["maxUnavailable"].clone();
            group.upgrading |= old.is_some_and(|old| old["spec"]["containers"] != new["spec"]["containers"]);
        } else if let Some(limits) = Limits::of(new, self.strategies.get(&new.key)) {
            let group = self.groups.entry(new.key.clone()).or_default();
            (group.limits, group.min_ready) = (Some(limits), new["spec"]["minReadySeconds"].as_i64().unwrap_or(0));
        }
    }

    /// Counts a pod anew, and says which limit its change broke.
    pub fn see_pod(&mut self, key: &Key, pod: Option<&Object>, now: Seconds, bound: Bound) -> Option<String> {
        let before = self.pods.remove(key);
        let after = pod.filter(|pod| pod.is_live()).map(|pod| self.classify(pod, now));
        before.iter().for_each(|counted| self.tally(counted, -1));
        after.iter().for_each(|counted| self.tally(counted, 1));
        let broken = match (&before, &after) {
            _ if bound == Bound::Nobody => None,
            (None, Some(new)) => self.above_ceiling(key, new),
            (Some(old), new) if old.ready && !new.as_ref().is_some_and(|new| new.ready) => {
                self.below_floor(key, old, bound)
            }
            _ => None,
        };
        if let Some(counted) = after {
            if let Some(time) = counted.available_at.filter(|_| !counted.available) {
                self.maturing.entry(time).or_default().push(key.clone());
            }
            self.pods.insert(key.clone(), counted);
        }
        broken
    }

    fn classify(&self, pod: &Object, now: Seconds) -> Counted {
        let owner = owner_of(pod).map(|owner| self.deployments.get(&owner).cloned().unwrap_or(owner));
        let workload = owner.filter(|owner| self.groups.contains_key(owner)).unwrap_or_else(|| Key::new("", "", ""));
        let min_ready = self.groups.get(&workload).map_or(0, |group| group.min_ready);
        let available_at = pod.serving_since().map(|since| since.saturating_add(min_ready));
        let sets = pod.annotation(INJECTED).unwrap_or_default().split(',').filter(|name| !name.is_empty());
        let groups = [workload].into_iter().chain(sets.map(|name| Key::new("SidecarSet", "", name))).collect();
        let available = available_at.is_some_and(|time| time <= now);
        Counted { groups, ready: available_at.is_some(), available_at, available }
    }

    fn tally(&mut self, pod: &Counted, sign: isize) {
        for key in &pod.groups {
            let group = self.groups.entry(key.clone()).or_default();
            group.live = group.live.saturating_add_signed(sign);
            group.ready = group.ready.saturating_add_signed(sign * isize::from(pod.ready));
            group.available = group.available.saturating_add_signed(sign * isize::from(pod.available));
        }
    }

    fn above_ceiling(&self, pod: &Key, counted: &Counted) -> Option<String> {
        let (workload, group) = self.groups.get_key_value(counted.groups.first()?)?;
        let (live, ceiling) = (group.live, group.limits?.ceiling);
        (live > ceiling).then(|| format!("{workload}: creating {pod} made {live} pods, above the ceiling of {ceiling}"))
    }

    fn below_floor(&mut self, pod: &Key, counted: &Counted, bound: Bound) -> Option<String> {
        let (workload, sets) = counted.groups.split_first()?;
        let breach = |owner: &Key, left: usize, floor: usize| {
            (left < floor).then(|| format!("{owner}: taking {pod} down left {left} pods, below the floor of {floor}"))
        };
        if bound == Bound::Workload {
            let group = self.groups.get(workload)?;
            return breach(
                workload,
                if counted.available { group.available } else { group.ready },
                group.limits?.floor,
            );
        }
        // The write does not say which of the pod's SidecarSets made it, so one with room is enough.
        let breaches = sets.iter().map(|set| {
            let group = self.groups.get_mut(set)?;
            group.upgrading |= sets.len() == 1;
            breach(set, group.ready, group.live.saturating_sub(sidecar_budget(&group.budget, group.live)))
        });
        breaches.collect::<Option<Vec<_>>>()?.into_iter().next()
    }

    /// Makes the next pods available that are due by `now`, and says when that was.
    pub fn mature(&mut self, now: Seconds) -> Option<Seconds> {
        let (time, keys) = self.maturing.first_entry().filter(|entry| *entry.key() <= now)?.remove_entry();
        for key in keys {
            let Some(mut pod) = self.pods.remove(&key) else { continue };
            self.tally(&pod, -1);
            pod.available |= pod.available_at == Some(time);
            self.tally(&pod, 1);
            self.pods.insert(key, pod);
        }
        Some(time)
    }

    /// The sums over all workloads. A sidecar's upgrade has a budget of its own, which may reach lower.
    pub fn sample(&self, at: Seconds) -> Sample {
        let mut sum = Sample { at, live: 0, available: 0, floor: 0, ceiling: 0 };
        let (mut replicas, mut for_sidecars) = (0_usize, 0);
        for (key, group) in &self.groups {
            if key.is("SidecarSet") {
                for_sidecars += if group.upgrading { sidecar_budget(&group.budget, group.live) } else { 0 };
                continue;
            }
            let limits =
                group.limits.unwrap_or(Limits { replicas: group.live, floor: group.live, ceiling: group.live });
            replicas += limits.replicas;
            sum.live += group.live;
            sum.available += group.available;
            sum.floor += limits.floor;
            sum.ceiling += limits.ceiling;
        }
        Sample { floor: sum.floor.min(replicas.saturating_sub(for_sidecars)), ..sum }
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::RefCell, rc::Rc};

    use podplan_simulator::{Actor, Cluster};
    use serde_json::json;

    use super::*;

    /// What a census that was told `declared` finds when the cluster rolls out with a budget and a surge of 2.
    fn breaches(declared: Value) -> Vec<String> {
        let deployment = |rolling: Value| {
            let labels = json!({"app": "web"});
            let pod =
                json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}});
            let spec = json!({"replicas": 6, "strategy": {"rollingUpdate": rolling}, "selector": {"matchLabels": labels}, "template": pod});
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec})
        };
        let (mut census, mut cluster, found) =
            (Census::default(), Cluster::default(), Rc::new(RefCell::new(Vec::new())));
        census.declare(&deployment(declared));
        let sink = found.clone();
        cluster.observe(move |seen| match seen.new.or(seen.old) {
            Some(pod) if pod.key.is("Pod") => {
                let bound = if seen.actor == Actor::Workloads { Bound::Workload } else { Bound::Nobody };
                sink.borrow_mut().extend(census.see_pod(&pod.key, seen.new, seen.time, bound));
            }
            Some(object) => census.see_object(seen.old, object),
            None => {}
        });
        let node = json!({"kind": "Node", "metadata": {"name": "n"}});
        cluster.apply([node, deployment(json!({"maxSurge": 2, "maxUnavailable": 2}))]).unwrap().settle().unwrap();
        cluster.set_image("Deployment/web", "app:2").unwrap().settle().unwrap();
        found.take()
    }

    #[test]
    fn a_rollout_that_exceeds_what_was_declared_is_caught() {
        assert_eq!(breaches(json!({"maxSurge": 2, "maxUnavailable": 2})), [""; 0]);
        assert!(breaches(json!({"maxSurge": 2, "maxUnavailable": 1}))[0].ends_with("4 pods, below the floor of 5"));
        assert!(breaches(json!({"maxSurge": 1, "maxUnavailable": 2}))[0].ends_with("8 pods, above the ceiling of 7"));
    }
}
