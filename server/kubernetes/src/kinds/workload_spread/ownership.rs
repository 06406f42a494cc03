//! What a subset's patch may not change: all by which a workload knows a pod as its own, and keeps it running.
//! A workload replaces a pod that it has lost, and the patch would make it lose the replacement too.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use podplan_planner::{Code, Reason, Rule, Selector};
use serde_json::Value;

use super::target;
use crate::{
    input::Object,
    plan::{items, remove_at, set_at},
    resources::JOB,
    workload::{
        layout::spec::{Spread, Subset},
        reserved,
    },
};

const IDENTITY: [&str; 5] = ["name", "generateName", "namespace", "uid", "deletionTimestamp"];
/// With these a pod ends by itself, which only a Job expects.
const LIFETIME: [&str; 2] = ["restartPolicy", "activeDeadlineSeconds"];
/// The readiness gates by which a workload takes a pod out of service before it restarts a container.
const WORKLOAD_GATES: [&str; 2] = ["InPlaceUpdateReady", "KruisePodReady"];
const FIELDS_NAMED: usize = 8;

pub struct Ownership<'s> {
    pub spread: &'s Spread<'s>,
    /// What the workload's selector and the spread's filter ask, by key, so that only changed labels are looked at.
    demands: BTreeMap<String, Demand>,
    knows_selector: bool,
}

/// All the requirements on one label.
#[derive(Default)]
struct Demand {
    is_required: bool,
    /// `None`: any value will do.
    allowed: Option<BTreeSet<String>>,
    forbidden: BTreeSet<String>,
}

/// A patched pod, and the fields in which it has been put back as it was.
struct Repair<'p> {
    before: &'p Value,
    after: &'p mut Value,
    restored: Vec<String>,
}

impl<'s> Ownership<'s> {
    pub fn of(spread: &'s Spread<'s>, workload: Option<&Object<'_>>) -> Self {
        let (selector, mut demands) = (workload.and_then(target::selector), BTreeMap::<_, Demand>::new());
        for requirement in selector.iter().chain([&spread.filter]).flat_map(Selector::requirements) {
            demands.entry(requirement.key.clone()).or_default().add(&requirement.rule);
        }
        Self { spread, demands, knows_selector: selector.is_some() }
    }

    /// Undoes the changes from `before` to `after` that the subset's patch may not make, and warns of them.
    pub fn restore(&self, subset: &Subset<'_>, before: &Value, after: &mut Value) -> Option<Reason> {
        subset.patch.value()?;
        let mut repair = Repair { before, after, restored: Vec::new() };
        self.restore_labels(&mut repair);
        repair.restore_entries("annotations", |key, _| reserved::is_annotation(key));
        IDENTITY.into_iter().for_each(|key| repair.restore("metadata", key));
        if controllers(before) != controllers(repair.after) {
            repair.restore("metadata", "ownerReferences");
        }
        repair.restore_items("metadata", "finalizers", |_| true);
        repair.restore_items("spec", "readinessGates", |gate| {
            WORKLOAD_GATES.iter().any(|own| gate["conditionType"] == *own)
        });
        if !self.spread.target.is(&JOB) && !self.spread.target.is_custom() {
            LIFETIME.into_iter().for_each(|key| repair.restore_lifetime(key));
        }
        repair.restored.truncate(FIELDS_NAMED);
        let (fields, target) = (repair.restored.join(", "), self.spread.target);
        (!fields.is_empty()).then(|| {
            let (spread, patch) = (self.spread.object.name(), subset.patch.path());
            let message = format!("{spread}: {patch} has no effect on {fields}: that could cost {target} its pods");
            Reason::new(Code::FieldIgnored, message)
        })
    }

    fn restore_labels(&self, repair: &mut Repair<'_>) {
        let old = &repair.before["metadata"]["labels"];
        // Without the selector of the pod's own controller, any of its labels may be one that is selected by.
        let is_known = self.knows_selector && !self.has_unknown_controller(repair.before);
        repair.restore_entries("labels", |key, new| {
            let is_unmet = self.demands.get(key).is_some_and(|demand| !demand.admits(new.as_str()));
            reserved::is_label(key) || is_unmet || (!is_known && !old[key].is_null())
        });
    }

    /// Whether another owner stands between a custom workload and the pod.
    fn has_unknown_controller(&self, pod: &Value) -> bool {
        let target = self.spread.target;
        target.is_custom() && controllers(pod).iter().any(|owner| owner["kind"] != target.kind)
    }
}

impl Demand {
    fn add(&mut self, rule: &Rule) {
        self.is_required |= !rule.admits(None);
        match rule {
            Rule::Equals(value) => self.allow_only(std::slice::from_ref(value)),
            Rule::In(values) => self.allow_only(values),
            Rule::DoesNotExist => self.allow_only(&[]),
            Rule::NotIn(values) => self.forbidden.extend(values.iter().cloned()),
            Rule::Exists => {}
        }
    }

    fn allow_only(&mut self, values: &[String]) {
        self.allowed = Some(values.iter().filter(|value| self.allows(value)).cloned().collect());
    }

    fn allows(&self, value: &str) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.contains(value)) && !self.forbidden.contains(value)
    }

    fn admits(&self, value: Option<&str>) -> bool {
        value.map_or(!self.is_required, |value| self.allows(value))
    }
}

impl Repair<'_> {
    fn put_back(&mut self, path: &[&str], shown: String) {
        match path.iter().fold(self.before, |value, key| &value[key]) {
            Value::Null => drop(remove_at(self.after, path)),
            old => set_at(self.after, path, old.clone()),
        }
        self.restored.push(shown);
    }

    fn restore(&mut self, part: &str, key: &str) {
        if self.before[part][key] != self.after[part][key] {
            self.put_back(&[part, key], format!("{part}.{key}"));
        }
    }

    /// Removing a limit on the pod's life, or spelling out the default, is harmless.
    fn restore_lifetime(&mut self, key: &str) {
        if !self.after["spec"][key].is_null() && self.after["spec"][key] != "Always" {
            self.restore("spec", key);
        }
    }

    /// For the labels or the annotations. `is_protected` gets each key that has changed, and its new value.
    fn restore_entries(&mut self, map: &str, is_protected: impl Fn(&str, &Value) -> bool) {
        let (old, new) = (&self.before["metadata"][map], &self.after["metadata"][map]);
        let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|entries| entries.keys());
        let changed: BTreeSet<String> =
            keys.filter(|key| old[key] != new[key] && is_protected(key, &new[key])).cloned().collect();
        for key in changed {
            self.put_back(&["metadata", map, &key], format!("metadata.{map}[{key:?}]"));
        }
    }

    /// For a list that the patch may add to.
    fn restore_items(&mut self, part: &str, key: &str, is_protected: impl Fn(&Value) -> bool) {
        let (old, new) = (items(&self.before[part][key]), items(&self.after[part][key]));
        if old == new {
            return;
        }
        let kept: HashSet<&Value> = new.iter().collect();
        let lost: Vec<&Value> = old.iter().filter(|item| is_protected(item) && !kept.contains(item)).collect();
        if !lost.is_empty() {
            let whole: Vec<Value> = new.iter().chain(lost).cloned().collect();
            set_at(self.after, &[part, key], whole);
            self.restored.push(format!("the pod's own {part}.{key}"));
        }
    }
}

fn controllers(pod: &Value) -> Vec<&Value> {
    items(&pod["metadata"]["ownerReferences"]).iter().filter(|owner| owner["controller"] == true).collect()
}
