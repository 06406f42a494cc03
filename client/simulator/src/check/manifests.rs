//! Telling the checker what the user has written.

use serde_json::Value;

use super::recent::{Moment, Recent};
use super::sidecars::SidecarSet;
use super::traffic::{self, Routed};
use super::workload::Workload;
use super::{Checker, budgets};
use crate::object::{rollout_target, text};
use crate::{Key, Settings};

const BUDGETS: [&str; 2] = ["PodDisruptionBudget", "PodUnavailableBudget"];
const COMPANIONS: [&str; 4] = ["Rollout", "WorkloadSpread", BUDGETS[0], BUDGETS[1]];

impl Checker {
    pub fn manifest(&self, key: &Key) -> Option<&Value> {
        self.manifests.get(key)
    }

    /// Takes the defaults out of a template that has been put back from a revision.
    pub fn spell_as_declared(&self, key: &Key, manifest: &mut Value) {
        if let Some((workload, template)) = self.workloads.get(key).zip(manifest.pointer_mut("/spec/template"))
            && let Some(declared) = workload.consent.declared_as(template)
        {
            *template = declared.clone();
        }
    }

    pub fn declare(&mut self, key: &Key, manifest: Value, settings: &Settings, moment: Moment) {
        self.catch_up(moment.now);
        match &*key.kind {
            "CloneSet" | "Deployment" | "StatefulSet" | "DaemonSet" => {
                self.declare_workload(key, manifest.clone(), settings, moment)
            }
            "SidecarSet" => match self.sidecar_sets.get_mut(key) {
                Some(set) => set.declare(manifest.clone(), moment),
                None => drop(self.sidecar_sets.insert(key.clone(), SidecarSet::new(manifest.clone()))),
            },
            kind if COMPANIONS.contains(&kind) => self.attach(key, &manifest, true, moment),
            "UnitedDeployment" | "TrafficRouting" => {}
            kind if traffic::KINDS.contains(&kind) => {}
            _ => return,
        }
        self.manifests.insert(key.clone(), manifest);
        let rollouts = self
            .manifests
            .iter()
            .filter(|(other, _)| other.is("Rollout") && (*other == key || key.is("TrafficRouting")));
        for (rollout, manifest) in rollouts {
            if let Some(routed) = Routed::of(rollout, manifest, |shared| self.manifests.get(shared)) {
                let earlier = self.traffic.routed.remove(rollout);
                self.traffic.routed.insert(rollout.clone(), routed.after(earlier));
            }
        }
    }

    fn declare_workload(&mut self, key: &Key, manifest: Value, settings: &Settings, moment: Moment) {
        if let Some(workload) = self.workloads.get_mut(key) {
            workload.declare(manifest, settings, &self.nodes, moment);
        } else {
            self.workloads.insert(key.clone(), Workload::new(manifest, settings, &self.nodes, moment.now));
            let earlier = self.manifests.iter().filter(|(other, _)| COMPANIONS.contains(&&*other.kind));
            for (other, manifest) in earlier.map(|(key, it)| (key.clone(), it.clone())).collect::<Vec<_>>() {
                self.attach(&other, &manifest, true, moment);
            }
        }
        self.record(Some(key.clone()), moment.now);
    }

    /// Forgets an object that is being deleted.
    pub(super) fn withdraw(&mut self, key: &Key, moment: Moment) {
        let Some(manifest) = self.manifests.remove(key) else { return };
        self.workloads.remove(key);
        self.sidecar_sets.remove(key);
        self.attach(key, &manifest, false, moment);
    }

    /// Tells a workload of its Rollout, WorkloadSpread or budget, or that this no longer `exists`.
    fn attach(&mut self, key: &Key, manifest: &Value, exists: bool, moment: Moment) {
        let (target, given) = (&manifest["spec"]["targetRef"], Some(manifest).filter(|_| exists));
        for (name, workload) in self.workloads.iter_mut().filter(|(name, _)| name.namespace == key.namespace) {
            if key.is("Rollout") && rollout_target(manifest, &key.namespace).as_ref() == Some(name) {
                let enabled =
                    given.filter(|it| it["spec"]["disabled"] != true && it["metadata"]["deletionTimestamp"].is_null());
                workload.consent.declare_rollout(enabled, workload.replicas(), moment);
                workload.follow_ruling(moment);
                workload.update_consent(moment.now);
            } else if key.is("WorkloadSpread") && name.is(text(&target["kind"])) && target["name"] == *name.name {
                // A deleted spread may still be in the controller's view, so it is kept as one without subsets.
                workload.spread = Some((moment.now, given.cloned().unwrap_or_default()));
            } else if BUDGETS.contains(&&*key.kind) && budgets::covers(manifest, &workload.manifest) {
                let versions = workload.budgets.entry(key.clone()).or_insert_with(|| Recent::new(Value::Null));
                versions.replace(given.cloned().unwrap_or_default(), moment);
            }
        }
    }
}
