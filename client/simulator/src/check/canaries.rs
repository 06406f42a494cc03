//! The extra Deployments of canary releases.

use super::rest::ensure;
use super::workload::Workload;
use super::{Guarantee, Verdict};
use crate::api::Change;
use crate::{Cluster, Key, Object};

pub(super) const CANARY_LABEL: &str = "rollouts.kruise.io/canary-deployment";

impl Cluster {
    pub(super) fn check_canary_size(&self, change: &Change) -> Verdict {
        let size = |it: &Object| it["spec"]["replicas"].as_u64().unwrap_or(0) as usize;
        let Some(canary) = change
            .new
            .as_deref()
            .filter(|new| change.key.is("Deployment") && size(new) > change.old.as_deref().map_or(0, size))
        else {
            return Ok(());
        };
        let main = canary
            .label(CANARY_LABEL)
            .and_then(|name| self.checker.workloads.get(&Key::new("Deployment", &change.key.namespace, name)));
        let allowed = main.and_then(|main| {
            main.consent.allowance(main.consent.fullest_in(&canary["spec"]["template"])?, &main.terms, self.now)
        });
        ensure(allowed.is_none_or(|allowed| size(canary) <= allowed), Guarantee::Consent, || {
            format!("it was given {} pods, and {allowed:?} are allowed", size(canary))
        })
    }

    /// The pods that a Rollout's canary Deployments are to have.
    pub(super) fn canary_pods(&self, workload: &Workload) -> usize {
        let is_its = |it: &&std::sync::Arc<Object>| {
            it.label(CANARY_LABEL).is_some_and(|name| workload.manifest["metadata"]["name"] == name)
        };
        self.api
            .objects
            .list("Deployment", "")
            .filter(is_its)
            .filter_map(|it| it["spec"]["replicas"].as_u64())
            .sum::<u64>() as usize
    }

    /// The live pods of a workload's canary Deployments.
    pub(super) fn live_canary_pods(&self, workload: &Workload) -> impl Iterator<Item = &std::sync::Arc<Object>> {
        let owner = |object: &Object| self.api.objects.get(&object.controller()?);
        self.api.objects.list("Pod", "").filter(move |pod| {
            let main = owner(pod).and_then(|set| owner(set)?.label(CANARY_LABEL));
            pod.is_live() && main.is_some_and(|name| workload.manifest["metadata"]["name"] == name)
        })
    }
}
