//! The guarantees that show only once a cluster without faults has come to rest.

use podplan_api::v1::{self, Plan, ReasonCode};
use serde_json::Value;

use super::limits::amount;
use super::sidecars::{sets_of, sidecar_of};
use super::workload::Workload;
use super::{Guarantee, Verdict};
use crate::native::{claims_of, is_native, matches_term};
use crate::object::{items, text};
use crate::{Cluster, Error, Key, Object};

/// Longer than any deadline or patience of a plan.
const LONG_WAIT: crate::Seconds = 3600;
/// What a user may set up so that an update cannot go on, although every pod is well.
const OBSTACLES: [ReasonCode; 5] = [
    ReasonCode::RouteUnusable,
    ReasonCode::StablePodsLacking,
    ReasonCode::NotUpdatable,
    ReasonCode::DisruptionBudget,
    ReasonCode::CreationThrottled,
];

pub(super) fn ensure(holds: bool, guarantee: Guarantee, problem: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err((guarantee, problem())) }
}

pub(super) fn describe(plan: &Plan) -> String {
    let waits: Vec<&str> = plan.waits.iter().map(|wait| wait.message.as_str()).collect();
    format!("{:?}: {}; waits: {waits:?}", plan.verdict(), plan.summary)
}

pub(super) fn is_aborted(plan: &Plan) -> bool {
    plan.waits.iter().any(|wait| wait.code() == ReasonCode::Aborted && wait.verdict() == v1::Verdict::Stuck)
}

/// A pod's containers. An update in place may have given it an annotation that asks for another order of launch.
fn without_barriers(pod: &Object) -> Vec<Value> {
    let strip = |container: &Value| {
        let (mut container, env) = (container.clone(), items(&container["env"]).iter().cloned());
        container["env"] = env.filter(|variable| variable["name"] != "KRUISE_CONTAINER_BARRIER").collect();
        container
    };
    items(&pod["spec"]["containers"]).iter().map(strip).collect()
}

impl Cluster {
    /// Lets the cluster settle, and checks how it ends. No refusal may be in force, and no pod sick.
    pub fn check_at_rest(&mut self) -> Result<&mut Self, Error> {
        self.settle()?.run(LONG_WAIT)?;
        for key in self.subjects() {
            let plan = self.plan_for(&key)?;
            let verdict = self.check_plan(&key, &plan).and_then(|()| self.check_subject(&key, &plan));
            self.checker.note(&key, verdict, self.now);
        }
        self.check_traffic_at_rest();
        self.checker.workloads.values_mut().for_each(|it| it.is_scaling_in &= it.pods.len() > it.replicas());
        for pod in self.pods() {
            let readmitted = self.admit(pod.json.clone()).ok();
            let is_same = readmitted.is_none_or(|again| {
                sets_of(&again).ne(sets_of(&pod)) || without_barriers(&again) == without_barriers(&pod)
            });
            let is_adopted = self.list("WorkloadSpread").iter().any(|spread| spread.key.namespace == pod.key.namespace);
            let verdict =
                ensure(is_same || is_adopted, Guarantee::Injection, || "admitting it again changes it".into());
            let verdict = verdict.and_then(|()| self.check_pod(&pod));
            self.checker.note(&pod.key, verdict, self.now);
        }
        for workload in self.checker.workloads.values_mut().filter(|it| it.pods.len() <= it.replicas()) {
            workload.data.come_to_rest(&workload.terms.current);
        }
        self.halt_at_breach()?;
        Ok(self)
    }

    /// Checks that no subject's plan depends on the order of the objects.
    pub fn check_determinism(&mut self) -> Result<&mut Self, Error> {
        for key in self.subjects() {
            let is_same = self.plan_for(&key)? == self.plan_with(&key, |objects| objects.reverse())?;
            let verdict = ensure(is_same, Guarantee::Determinism, || "its plan depends on the objects' order".into());
            self.checker.note(&key, verdict, self.now);
        }
        self.halt_at_breach()?;
        Ok(self)
    }

    fn check_plan(&self, key: &Key, plan: &Plan) -> Verdict {
        // A write that the API server goes on refusing is tried again, with a wait that says so.
        let retries = plan.waits.iter().any(|wait| wait.code() == ReasonCode::OperationFailed);
        let first = plan.operations.first().filter(|_| !retries);
        ensure(first.is_none(), Guarantee::Convergence, || format!("at rest, it still plans {first:?}"))?;
        let is_explained = plan.verdict() == v1::Verdict::Done || !plan.waits.is_empty();
        ensure(is_explained, Guarantee::Explanation, || "work is left, and no wait says why".into())?;
        let last = self.controller.last_plan(key).filter(|_| !retries);
        ensure(last.is_none_or(|last| last.verdict == plan.verdict), Guarantee::Explanation, || {
            format!("time alone changed its verdict, and it did not ask to be called again: {}", describe(plan))
        })
    }

    fn check_subject(&self, key: &Key, plan: &Plan) -> Verdict {
        match &*key.kind {
            "UnitedDeployment" => return self.check_united(key, plan),
            "PodUnavailableBudget" => return self.check_budget(key),
            _ => {}
        }
        let target = self.api.objects.get(key).and_then(|it| it.rollout_target());
        let is_driven = |target: &Key| {
            let is_stepped = |set: &Workload| set.consent.has_rollout() && !set.terms.current.is_manual;
            target.is("Deployment") || (is_native(target) && self.checker.workloads.get(target).is_some_and(is_stepped))
        };
        if let Some(workload) = self.checker.workloads.get(target.filter(is_driven).as_ref().unwrap_or(key)) {
            let rollout = self.list("Rollout").into_iter().find(|it| it.rollout_target().as_ref() == Some(key));
            let rollout = rollout.and_then(|it| self.controller.last_plan(&it.key));
            return self.check_workload(workload, plan, rollout).and_then(|()| self.check_layout(workload));
        }
        let Some(set) = self.checker.sidecar_sets.get(key) else { return Ok(()) };
        let pods = self.pods().into_iter().filter(|pod| sets_of(pod).any(|name| name == &*key.name));
        let (mut all_run, mut is_upgraded) = (true, true);
        for pod in pods {
            for container in items(&pod["spec"]["containers"]) {
                let Some(sidecar) = sidecar_of(&set.manifest.current, container) else { continue };
                let is_idle = sidecar["upgradeStrategy"]["hotUpgradeEmptyImage"] == container["image"];
                all_run &= self.kubelet.can_run(text(&container["image"]));
                is_upgraded &= is_idle || sidecar["image"] == container["image"];
            }
        }
        // The last write of a hot upgrade is always tried, and a budget may refuse it.
        let is_hot = items(&set.manifest.current["spec"]["containers"])
            .iter()
            .any(|it| it["upgradeStrategy"]["upgradeType"] == "HotUpgrade");
        let is_refused = |wait: &v1::Wait| is_hot && wait.message.contains("allows no disruption");
        let is_blocked = plan.waits.iter().any(|wait| OBSTACLES.contains(&wait.code()) || is_refused(wait))
            || (set.is_aborted() && is_aborted(plan));
        let is_right = match plan.verdict() {
            v1::Verdict::Done => is_upgraded,
            v1::Verdict::Held => true,
            _ => {
                let is_left = !is_upgraded || plan.waits.iter().any(|wait| wait.code() == ReasonCode::DomainInProgress);
                is_blocked || !all_run || (is_left && self.pods().iter().any(|pod| pod.serving_since().is_none()))
            }
        };
        ensure(is_right, Guarantee::Convergence, || format!("it rests at {}", describe(plan)))
    }

    fn check_workload(&self, workload: &Workload, plan: &Plan, rollout: Option<&Plan>) -> Verdict {
        let (terms, replicas) = (&workload.terms.current, workload.replicas());
        // A DaemonSet leaves its pod on a node that a new one could not enter.
        let counted = || {
            workload.pods.iter().filter(|(_, pod)| workload.manifest["kind"] != "DaemonSet" || terms.wants(&pod.slot))
        };
        let is_updated = |hash: &str| workload.consent.stands_for(hash, terms.template);
        let (live, updated) = (counted().count(), counted().filter(|(_, pod)| is_updated(&pod.hash)).count());
        let own = counted().filter_map(|(pod, _)| self.api.objects.get(pod));
        let all_serve = own.chain(self.live_canary_pods(workload)).all(|pod| pod.serving_since().is_some());
        let at =
            || format!("it rests with {updated} updated of {live} pods for {replicas} replicas, at {}", describe(plan));
        // Between releases, a Rollout does not answer for the pods of Kubernetes' own StatefulSet or DaemonSet.
        let is_native = workload.manifest["apiVersion"] == "apps/v1" && workload.has_slots();
        if plan.verdict() == v1::Verdict::Done && (all_serve || !is_native) {
            ensure(all_serve && live == replicas && updated == replicas, Guarantee::Convergence, at)?;
        }
        let is_refused = !workload.budgets.is_empty()
            && workload.pods.values().any(|pod| pod.state == "PreparingDelete")
            && plan.waits.iter().any(|wait| wait.code() == ReasonCode::OperationFailed);
        let has_casualty = workload.pods.values().any(|pod| pod.in_service_since.is_none());
        let is_obstructed = |plan: &Plan| plan.waits.iter().any(|wait| OBSTACLES.contains(&wait.code()));
        if !all_serve || has_casualty || is_refused || is_obstructed(plan) || rollout.is_some_and(is_obstructed) {
            return Ok(());
        }
        if let Some(aborted) = terms.aborted {
            let is_back = terms.is_manual || counted().all(|(_, pod)| !workload.consent.stands_for(&pod.hash, aborted));
            return ensure(is_aborted(plan) && is_back && live >= replicas, Guarantee::Convergence, at);
        }
        ensure(
            plan.verdict() != v1::Verdict::Stuck && plan.verdict() != v1::Verdict::Progressing,
            Guarantee::Convergence,
            at,
        )?;
        let is_stopped = terms.is_paused || terms.is_manual;
        let entitled = workload.consent.entitlement(terms.template, &workload.terms, self.now);
        let is_held = terms.holds_back() || workload.consent.has_had_rollout;
        let due = if is_stopped { 0 } else { entitled.unwrap_or(if is_held { 0 } else { replicas }) };
        let updated = updated + self.canary_pods(workload);
        let slots = terms.slots.clone().unwrap_or_default();
        let due = due.min(replicas.saturating_sub(slots.kept.len()));
        let replicas = if slots.may_be_empty && is_held { due } else { replicas };
        // A Deployment that is created paused gets no pods, as in Kubernetes.
        let is_unborn = terms.is_paused && !workload.consent.has_revisions();
        ensure((live >= replicas || is_unborn) && updated >= due, Guarantee::FullSpeed, at)?;
        let lost = workload.data.passed_over();
        ensure(lost.is_none(), Guarantee::Data, || format!("the lost pod {lost:?} did not return to its claims"))
    }

    /// The status of a budget that covers one workload counts the pods of that which serve.
    fn check_budget(&self, key: &Key) -> Verdict {
        let mut covered =
            self.checker.workloads.values().filter(|it| it.budgets.contains_key(key) && it.replicas() > 0);
        let (Some(workload), Some(budget)) = (covered.next(), self.api.objects.get(key)) else { return Ok(()) };
        let is_counted = |slot| workload.manifest["kind"] != "DaemonSet" || workload.terms.current.wants(slot);
        let pods = workload.pods.iter().filter(|(_, pod)| is_counted(&pod.slot));
        let canaries = self.live_canary_pods(workload).filter(|_| budget["spec"]["selector"].is_object());
        let pods = pods.filter_map(|(pod, _)| self.api.objects.get(pod)).chain(canaries);
        let (serving, counted) =
            (pods.filter(|pod| pod.serving_since().is_some()).count(), &budget["status"]["currentAvailable"]);
        ensure(*counted == serving, Guarantee::Convergence, || {
            format!("it counts {counted} of {serving} pods that serve")
        })
    }

    /// A pod is out of service only for a cause of its own, and has its claims.
    fn check_pod(&self, pod: &Object) -> Verdict {
        let runs = pod.running_containers().all(|(_, spec)| self.kubelet.can_run(text(&spec["image"])));
        let is_excused = !runs || pod.node().is_none();
        ensure(is_excused || pod.serving_since().is_some(), Guarantee::Convergence, || {
            "it is left out of service".into()
        })?;
        let is_lost = |claim: &Key| self.api.objects.get(claim).is_none_or(|claim| claim.is_terminating());
        let lost = claims_of(pod)
            .find(is_lost)
            .filter(|_| pod.controller().is_some_and(|it| it.is("CloneSet") || it.is("StatefulSet")));
        ensure(lost.is_none(), Guarantee::Data, || format!("it mounts {lost:?}, which is deleted"))
    }

    /// Once all pods have been replaced, the subsets are filled in order, up to their caps.
    fn check_layout(&self, workload: &Workload) -> Verdict {
        let Some((edited_at, spread)) = &workload.spread else { return Ok(()) };
        let pods: Vec<_> = workload.pods.keys().filter_map(|pod| self.api.objects.get(pod)).collect();
        let since = (*edited_at).max(workload.unsettled_until).saturating_add(self.settings.view_lag);
        let is_plain =
            spread["spec"]["scheduleStrategy"]["type"] != "Adaptive" && spread["spec"]["targetFilter"].is_null();
        // A pod with claims is never moved to mend a layout.
        let is_fresh =
            |pod: &Object| pod.created_at() > since && pod.serving_since().is_some() && claims_of(pod).next().is_none();
        let is_whole =
            pods.len() == workload.replicas() && pods.iter().all(|pod| pod.revision_hash() == pods[0].revision_hash());
        if !is_plain || !is_whole || !pods.iter().all(|pod| is_fresh(pod)) {
            return Ok(());
        }
        let mut left = pods.len();
        for subset in items(&spread["spec"]["subsets"]) {
            let term = subset.get("requiredNodeSelectorTerm").unwrap_or(&subset["requiredNodeSelector"]);
            let node_of = |pod: &Object| self.api.objects.get(&Key::new("Node", "", pod.node()?));
            let inside = pods.iter().filter(|pod| node_of(pod).is_some_and(|node| matches_term(term, node))).count();
            let cap = |round| subset.get("maxReplicas").map_or(left, |cap: &Value| amount(cap, "", pods.len(), round));
            let due = cap(f64::floor).min(left);
            let lacks = || format!("subset {} has {inside} pods, and is due {due}", subset["name"]);
            ensure(term["matchExpressions"].is_null() || inside >= due, Guarantee::Spread, lacks)?;
            left -= cap(f64::ceil).min(left);
        }
        Ok(())
    }
}
