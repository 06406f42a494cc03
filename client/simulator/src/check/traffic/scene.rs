//! Where one Rollout's requests go, and whether a write may have sent them there.

use serde_json::Value;

use super::{KINDS, Requests, Routed};
use crate::api::Change;
use crate::check::canaries::CANARY_LABEL;
use crate::check::rest::ensure;
use crate::check::workload::Workload;
use crate::check::{Guarantee, Verdict};
use crate::native::gateways::{Flow, Rule, endpoints, rules_of};
use crate::{Actor, Cluster, Key, Object};

/// One Rollout's routes and pods as they are stored.
pub(super) struct Scene<'s> {
    pub cluster: &'s Cluster,
    pub key: &'s Key,
    pub routed: &'s Routed,
    pub workload: Option<&'s Workload>,
    /// Those that lead to its Services.
    pub rules: Vec<Rule>,
}

impl Scene<'_> {
    fn endpoints(&self, flow: &Flow) -> Vec<&std::sync::Arc<Object>> {
        endpoints(&self.cluster.api.objects, &self.key.namespace, flow)
    }

    fn is_new(&self, pod: &Object) -> bool {
        self.workload.is_some_and(|it| {
            it.consent.template_of(pod.revision_hash()).is_some()
                && it.consent.stands_for(pod.revision_hash(), it.declared.template)
        })
    }

    fn is_open(&self, rule: &Rule) -> bool {
        rule.flows.iter().any(|flow| self.routed.is_canary(flow))
    }

    /// A rule that podplan has added for a step's matches.
    fn is_copy(&self, rule: &Rule) -> bool {
        let has_twin = self.rules.iter().any(|other| !self.is_open(other));
        self.is_open(rule)
            && (rule.is_picky || has_twin)
            && rule.flows.iter().all(|flow| flow.service != self.routed.service || self.routed.is_canary(flow))
    }

    fn part(&self, rule: &Rule, of: impl Fn(&Flow) -> f64) -> f64 {
        let own = || rule.flows.iter().filter(|flow| self.routed.is_its(flow));
        own().map(|flow| flow.share * of(flow)).sum::<f64>() / own().map(|flow| flow.share).sum::<f64>()
    }

    pub fn requests(&self) -> Requests {
        let new = |flow: &Flow| {
            let pods = self.endpoints(flow);
            pods.iter().filter(|pod| self.is_new(pod)).count() as f64 / pods.len().max(1) as f64
        };
        let plain = self.rules.iter().filter(|rule| !self.is_copy(rule));
        let lost = self.rules.iter().map(|rule| self.part(rule, |flow| self.endpoints(flow).is_empty().into()));
        Requests {
            time: self.cluster.now,
            rollout: self.key.clone(),
            to_new: plain.map(|rule| self.part(rule, new)).fold(0.0, f64::max),
            has_matches: self.rules.iter().any(|rule| self.is_copy(rule)),
            lost: lost.fold(0.0, f64::max),
        }
    }

    fn ready_pods(&self) -> impl Iterator<Item = &std::sync::Arc<Object>> {
        let app = self.workload.map_or(&Value::Null, |it| &it.manifest["spec"]["selector"]["matchLabels"]);
        let pods = self
            .cluster
            .api
            .objects
            .list("Pod", &self.key.namespace)
            .filter(|pod| pod.is_live() && pod.ready_since().is_some());
        pods.filter(move |pod| app.is_object() && crate::holds(&pod["metadata"]["labels"], app))
    }

    /// A share that goes to no pod because of podplan's writes, while the workload has pods that could take it.
    pub fn starved(&self) -> Option<String> {
        self.ready_pods().next()?;
        let flows = self.rules.iter().flat_map(|rule| &rule.flows);
        let mut guilty = flows.filter(|flow| {
            self.routed.is_canary(flow)
                || (self.routed.is_its(flow) && (self.is_pinned() || flow.subset.ends_with("podplan-pin")))
        });
        guilty
            .find(|flow| self.endpoints(flow).is_empty())
            .map(|flow| format!("Service {} {} gets requests, and has no ready pod", flow.service, flow.subset))
    }

    fn is_pinned(&self) -> bool {
        let service = self.cluster.api.objects.get(&Key::new("Service", &self.key.namespace, &self.routed.service));
        service.is_some_and(|it| {
            ["pod-template-hash", "controller-revision-hash"]
                .iter()
                .any(|key| it["spec"]["selector"].get(key).is_some())
        })
    }

    pub fn judge(&self, change: &Change, actor: Actor, starved: Option<&str>) -> Verdict {
        let (cluster, now) = (self.cluster, self.cluster.now);
        let (Some(workload), Actor::Controller | Actor::Workloads) = (self.workload, actor) else { return Ok(()) };
        let is_informed = cluster.checker.traffic.unseen_until <= now;
        if let Some(problem) =
            starved.filter(|_| !self.routed.was_starved && is_informed && !self.is_unavoidable(change, workload))
        {
            return Err((Guarantee::Traffic, format!("after a write to {}, {problem}", change.key)));
        }
        if actor != Actor::Controller || self.routed.is_shared {
            return Ok(());
        }
        if KINDS.contains(&&*change.key.kind) && !change.key.is("Service") && is_informed {
            self.check_share(workload, change)?;
        }
        if is_informed { self.check_leak(change, workload) } else { Ok(()) }
    }

    /// A pod that goes for a reason that no route can foresee: a user's word, a sidecar, or the last but one replica.
    fn is_unavoidable(&self, change: &Change, workload: &Workload) -> bool {
        let Some(pod) = change.old.as_deref().filter(|_| change.key.is("Pod")) else { return false };
        let is_sidecars = self.cluster.controller.performing.as_ref().is_some_and(|(_, why)| {
            matches!(why.code().as_str_name(), "REASON_CODE_SIDECAR_UPGRADE" | "REASON_CODE_HOT_UPGRADE")
        });
        let is_named = pod.label("apps.kruise.io/specified-delete").is_some() || workload.data.is_given_up(pod.name());
        is_sidecars || is_named || workload.replicas() <= 1 || workload.is_scaling_in
    }

    /// Only the route that was written is judged, since the others follow in the same plan.
    fn check_share(&self, workload: &Workload, change: &Change) -> Verdict {
        let name =
            change.key.name.strip_suffix("-canary").filter(|_| change.key.is("Ingress")).unwrap_or(&change.key.name);
        let route = self
            .cluster
            .api
            .objects
            .get(&Key { name: name.into(), ..change.key.clone() })
            .filter(|it| self.routed.routes.contains(&it.key));
        for rule in
            route.iter().flat_map(|route| rules_of(&self.cluster.api.objects, route)).filter(|rule| self.is_open(rule))
        {
            let pods =
                rule.flows.iter().filter(|flow| self.routed.is_canary(flow)).flat_map(|flow| self.endpoints(flow));
            let granted = pods
                .filter_map(|pod| workload.consent.template_of(pod.revision_hash()))
                .find_map(|it| workload.consent.granted_traffic(it, &workload.terms, self.cluster.now));
            let (share, Some(granted)) = (100.0 * self.part(&rule, |flow| self.routed.is_canary(flow).into()), granted)
            else {
                continue;
            };
            let is_allowed = share <= granted.weight + 1e-6 || (self.is_copy(&rule) && granted.has_matches);
            ensure(is_allowed, Guarantee::Traffic, || {
                format!("{} gives the new version {share}%, and {}% are approved", change.key, granted.weight)
            })?;
        }
        Ok(())
    }

    /// While every approved step is routed, the stable Service must not reach the new pods, if it can do without.
    fn check_leak(&self, change: &Change, workload: &Workload) -> Verdict {
        let (template, size) = (workload.declared.template, |it: &Object| it["spec"]["replicas"].as_u64());
        let granted = workload.consent.granted_traffic(template, &workload.terms, self.cluster.now);
        let is_guarded = self.routed.has_pin
            && workload.terms.current.aborted.is_none()
            && !workload.terms.current.is_manual
            && granted.is_some_and(|it| it.is_all_routed);
        let Some(new) = change.new.as_deref().filter(|_| is_guarded && !self.is_pinned()) else { return Ok(()) };
        let exposes = match (&*change.key.kind, change.old.as_deref()) {
            ("Service", Some(_)) => {
                *change.key.name == self.routed.service
                    && self.endpoints(&self.routed.stable()).iter().any(|pod| self.is_new(pod))
            }
            ("Pod", old) => {
                self.is_new(new) && old.is_none_or(|old| !self.is_new(old)) && new.controller() == self.routed.workload
            }
            ("ReplicaSet", old) => {
                self.is_new(new) && size(new) > old.map_or(Some(0), size) && new.controller() == self.routed.workload
            }
            ("Deployment", old) => {
                new.label(CANARY_LABEL).is_some()
                    && size(new) > old.map_or(Some(0), size)
                    && new.controller().as_ref() == Some(self.key)
            }
            _ => false,
        };
        let old: Vec<_> = self.endpoints(&self.routed.stable()).into_iter().filter(|pod| !self.is_new(pod)).collect();
        let is_whole = old.iter().all(|pod| {
            pod.revision_hash() == old[0].revision_hash() && workload.consent.was_alone(pod.revision_hash())
        });
        ensure(!exposes || old.is_empty() || !is_whole, Guarantee::Traffic, || {
            format!("a write to {} lets the stable Service reach the new version", change.key)
        })
    }

    pub fn check_restored(&self) -> Verdict {
        let (objects, namespace) = (&self.cluster.api.objects, &self.key.namespace);
        let service = Key::new("Service", namespace, &self.routed.service);
        for object in self.routed.routes.iter().chain([&service]).filter_map(|key| objects.get(key)) {
            let marks = object["metadata"]["annotations"].as_object().into_iter().flatten();
            let is_unmarked = marks.into_iter().all(|(key, _)| !key.starts_with("podplan.state/"));
            let is_as_written =
                self.cluster.checker.manifest(&object.key).is_none_or(|manifest| manifest["spec"] == object["spec"]);
            ensure(is_unmarked && is_as_written, Guarantee::Traffic, || {
                format!("{} is not as its owner last wrote it", object.key)
            })?;
        }
        let mut made = KINDS.iter().chain(&["Deployment"]).flat_map(|kind| objects.list(kind, namespace));
        let left = made.find(|object| object.controller().as_ref() == Some(self.key));
        ensure(left.is_none(), Guarantee::Traffic, || {
            format!("{} is left", left.map(|it| it.key.to_string()).unwrap_or_default())
        })
    }
}
