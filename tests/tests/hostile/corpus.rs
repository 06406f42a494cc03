//! Valid requests of every RPC, kind and form: all that a simulated controller sends through whole rollouts.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use podplan_api::v1::{self, plan_spread_request, plan_update_request};
use podplan_service::Rpc;
use podplan_simulator::{InProcess, Planner, timestamp};
use podplan_tests::*;
use prost::Message;

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "the generated messages differ in size")]
pub enum Request {
    Update(v1::PlanUpdateRequest),
    Injection(v1::PlanInjectionRequest),
    Spread(v1::PlanSpreadRequest),
}

impl Request {
    pub fn rpc(&self) -> Rpc {
        match self {
            Self::Update(_) => Rpc::PlanUpdate,
            Self::Injection(_) => Rpc::PlanInjection,
            Self::Spread(_) => Rpc::PlanSpread,
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        match self {
            Self::Update(request) => request.encode_to_vec(),
            Self::Injection(request) => request.encode_to_vec(),
            Self::Spread(request) => request.encode_to_vec(),
        }
    }

    /// The objects, and the documents being admitted.
    pub fn parts(&mut self) -> (Option<&mut v1::Objects>, Vec<&mut v1::Json>) {
        fn pods(admissions: &mut [v1::Admission]) -> Vec<&mut v1::Json> {
            admissions.iter_mut().flat_map(|admission| &mut admission.pod).collect()
        }
        match self {
            Self::Update(v1::PlanUpdateRequest {
                form: Some(plan_update_request::Form::Objects(objects)),
                edit,
                ..
            }) => {
                let edited = edit.iter_mut().flat_map(|edit| edit.object.iter_mut().chain(&mut edit.old_object));
                (Some(objects), edited.collect())
            }
            Self::Spread(v1::PlanSpreadRequest {
                form: Some(plan_spread_request::Form::Objects(objects)),
                pods: new,
                ..
            }) => (Some(objects), pods(new)),
            Self::Injection(request) => (request.objects.as_mut(), pods(&mut request.pods)),
            _ => (None, Vec::new()),
        }
    }

    fn class(&mut self) -> String {
        let method = self.rpc().name();
        match self.parts() {
            (None, _) => format!("{method} of facts"),
            (_, admitted) if !admitted.is_empty() => format!("{method} at admission"),
            (Some(objects), _) => format!("{method} of a {}", objects.subject.clone().unwrap_or_default().kind),
        }
    }
}

/// By class, such as "PlanUpdate of a CloneSet".
pub type Corpus = BTreeMap<String, Vec<Request>>;

#[derive(Clone, Default)]
struct Recorder(Rc<RefCell<Corpus>>);

impl Recorder {
    /// A request that only finds out what is needed reaches little of the planner.
    fn keep(&self, mut request: Request, plan: Option<&Plan>) {
        if plan.is_none_or(|plan| plan.needs.is_empty()) {
            self.0.borrow_mut().entry(request.class()).or_default().push(request);
        }
    }

    fn cluster(&self, options: &[(&str, &str)], manifests: Vec<Value>) -> TestResult<Cluster> {
        let mut cluster = cluster_with(self.clone())?;
        cluster.settings.options.extend(options.iter().map(|(name, value)| ((*name).into(), (*value).into())));
        cluster.apply(manifests)?.settle()?;
        Ok(cluster)
    }
}

impl Planner for Recorder {
    fn plan_update(&self, request: v1::PlanUpdateRequest) -> Result<v1::PlanUpdateResponse, String> {
        InProcess.plan_update(request.clone()).inspect(|it| self.keep(Request::Update(request), it.plan.as_ref()))
    }

    fn plan_injection(&self, request: v1::PlanInjectionRequest) -> Result<v1::PlanInjectionResponse, String> {
        InProcess.plan_injection(request.clone()).inspect(|it| self.keep(Request::Injection(request), it.plan.as_ref()))
    }

    fn plan_spread(&self, request: v1::PlanSpreadRequest) -> Result<v1::PlanSpreadResponse, String> {
        InProcess.plan_spread(request.clone()).inspect(|it| self.keep(Request::Spread(request), it.plan.as_ref()))
    }
}

pub fn record() -> TestResult<Corpus> {
    let recorder = Recorder::default();
    clone_set_in_place(&recorder)?;
    clone_set_recreated_over_zones(&recorder)?;
    sidecars(&recorder)?;
    deployment_over_zones(&recorder)?;
    for kind in ["CloneSet", "Deployment", "StatefulSet", "DaemonSet"] {
        steps(&recorder, kind)?;
    }
    routed_steps(&recorder)?;
    slots_under_a_budget(&recorder)?;
    subsets_that_launch_in_order(&recorder)?;
    recorder.keep(update_request(update_facts()), None);
    recorder.keep(update_request(slotted_facts()), None);
    recorder.keep(update_request(released_facts()), None);
    recorder.keep(spread_request(spread_facts()), None);
    Ok(recorder.0.take())
}

fn sized_template() -> Value {
    let resources = json!({"limits": {"cpu": "1", "memory": "1Gi"}, "requests": {"cpu": "100m", "memory": "128Mi"}});
    let env = json!([{"name": "TIER", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['tier']"}}}]);
    let mounts = json!([{"name": "data", "mountPath": "/data"}]);
    let app = json!({"name": "app", "image": "app:1", "resources": resources, "env": env, "volumeMounts": mounts});
    json!({
        "metadata": {"labels": {"tier": "1", "hook": "on"}},
        "spec": {"containers": [app], "volumes": [{"name": "data", "emptyDir": {}}]},
    })
}

fn clone_set_in_place(recorder: &Recorder) -> TestResult {
    let spec = json!({
        "template": sized_template(),
        "minReadySeconds": 3,
        "lifecycle": {"preDelete": {"labelsHandler": {"hook": "on"}, "markPodNotReady": true}},
        "updateStrategy": {
            "type": "InPlaceIfPossible", "maxUnavailable": "50%", "partition": 1,
            "inPlaceUpdateStrategy": {"gracePeriodSeconds": 2},
            "priorityStrategy": {"weightPriority": [{"weight": 50, "matchSelector": {"matchLabels": {"tier": "1"}}}]},
            "scatterStrategy": [{"key": "tier", "value": "1"}],
        },
    });
    let budget = json!({
        "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web", "namespace": NAMESPACE},
        "spec": {"maxUnavailable": 2, "selector": {"matchLabels": {"app": "web"}}},
    });
    let options = [("in-place-resize", "true"), ("honour-disruption-budgets", "true"), ("store-defaults", "true")];
    let mut cluster = recorder.cluster(&options, vec![clone_set(3, spec)])?;
    cluster.set_image("CloneSet/web", "app:2")?.settle()?;
    let resize =
        json!([{"op": "replace", "path": "/spec/template/spec/containers/0/resources/limits/cpu", "value": "2"}]);
    cluster.edit("CloneSet/web", resize)?.run(30)?.apply([budget])?.scale("CloneSet/web", 2)?.run(30)?;
    Ok(())
}

fn clone_set_recreated_over_zones(recorder: &Recorder) -> TestResult {
    let claim = json!({"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}});
    let spec = json!({
        "volumeClaimTemplates": [claim],
        "scaleStrategy": {"maxUnavailable": 2},
        "updateStrategy": {"maxSurge": 1, "maxUnavailable": 0, "priorityStrategy": {"orderPriority": [{"orderedKey": "app"}]}},
    });
    let adaptive = json!({"scheduleStrategy": {"type": "Adaptive", "adaptive": {"rescheduleCriticalSeconds": 20}}});
    let mut spread = workload_spread("CloneSet", json!([2, null]), adaptive);
    spread["spec"]["subsets"][0]["tolerations"] = json!([{"key": "spot", "operator": "Exists"}]);
    spread["spec"]["subsets"][0]["patch"] = json!({"metadata": {"labels": {"zone": "a"}}, "spec": {"containers": [{"name": "app", "env": [{"name": "A"}]}]}});
    let options = [("rebalance", "true"), ("one-domain-at-a-time", ZONE), ("count-terminating", "true")];
    let mut cluster = recorder.cluster(&options, vec![spread, clone_set(3, spec)])?;
    cluster.pod_quota(3).set_image("CloneSet/web", "app:2")?.run(5)?.lift_refusals().settle()?;
    cluster.lose_zone("a")?.run(60)?;
    Ok(())
}

pub fn sized_sidecar(name: &str, containers: &str) -> Value {
    let expressions = json!({"limits": {"cpu": "max(cpu*50%, 50m)", "memory": "memory/4 + 10Mi"}});
    let policy =
        json!({"targetContainersMode": "sum", "targetContainersNameRegex": containers, "resourcesExpr": expressions});
    json!({"name": name, "image": "log:1", "resourcesPolicy": policy})
}

pub fn allow_list(patterns: &[&str]) -> Value {
    let rules = json!({"rules": [{"allowedAnnotationKeyExprs": patterns}]});
    json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kruise-configuration", "namespace": "kruise-system"},
        "data": {"SidecarSet_PatchPodMetadata_WhiteList": rules.to_string()},
    })
}

fn sidecars(recorder: &Recorder) -> TestResult {
    let mesh = json!({
        "name": "mesh", "image": "mesh:1",
        "upgradeStrategy": {"upgradeType": "HotUpgrade", "hotUpgradeEmptyImage": "empty:1"},
        "shareVolumePolicy": {"type": "enabled"},
        "transferEnv": [{"sourceContainerName": "app", "envName": "TIER"}],
    });
    let set = sidecar_set(json!({
        "containers": [mesh, sized_sidecar("log", "^app")],
        "initContainers": [{"name": "setup", "image": "setup:1"}],
        "imagePullSecrets": [{"name": "registry"}],
        "patchPodMetadata": [{"annotations": {"mesh/config": "{\"a\":1}"}, "patchPolicy": "MergePatchJson"}],
        "updateStrategy": {"maxUnavailable": 1, "partition": "50%", "scatterStrategy": [{"key": "tier", "value": "1"}]},
    }));
    let set = merged(set, json!({"metadata": {"labels": {"apps.kruise.io/sidecarset-custom-version": "1"}}}));
    let workload = deployment(2, json!({"template": sized_template()}));
    let mut cluster = recorder.cluster(&[], vec![allow_list(&["^mesh/.*"]), set, workload])?;
    let canary = json!({
        "metadata": {"labels": {"apps.kruise.io/sidecarset-custom-version": "2"}},
        "spec": {"injectionStrategy": {"revision": {"customVersion": "1", "policy": "Partial"}}},
    });
    cluster.set_image("SidecarSet/log", "mesh:2")?.edit("SidecarSet/log", canary)?.settle()?;
    cluster.scale("Deployment/web", 4)?.settle()?;
    Ok(())
}

fn deployment_over_zones(recorder: &Recorder) -> TestResult {
    let spread = workload_spread("Deployment", json!(["50%", "50%"]), json!({}));
    let mut cluster = recorder.cluster(&[], vec![spread, deployment(3, json!({"progressDeadlineSeconds": 30}))])?;
    cluster.break_image("app:2").set_image("Deployment/web", "app:2")?.run(40)?.scale("Deployment/web", 4)?.run(5)?;
    let recreate = json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}});
    cluster.edit("Deployment/web", recreate)?.set_image("Deployment/web", "app:3")?.settle()?;
    Ok(())
}

fn steps(recorder: &Recorder, kind: &str) -> TestResult {
    let workload = match kind {
        "CloneSet" => clone_set(3, json!({})),
        "StatefulSet" => stateful_set(3, json!({})),
        "DaemonSet" => daemon_set(json!({})),
        _ => deployment(3, json!({})),
    };
    let steps = json!([{"replicas": 1}, {"replicas": "60%", "pause": {"duration": 20}}, {"weight": 100}]);
    let rollout = rollout(kind, json!([]), json!({"strategy": {"canary": {"steps": steps}}}));
    let (mut cluster, name) = (recorder.cluster(&[], vec![workload, rollout])?, format!("{kind}/web"));
    cluster.set_image(&name, "app:2")?.settle()?.approve("Rollout/web")?.settle()?;
    cluster.set_image(&name, "app:3")?.settle()?.set_image(&name, "app:2")?.run(30)?.delete("Rollout/web")?.run(30)?;
    Ok(())
}

/// A canary Deployment behind every provider, and a CloneSet behind a shared TrafficRouting.
fn routed_steps(recorder: &Recorder) -> TestResult {
    let mesh = [routes::istio_reference("VirtualService", "web"), routes::istio_reference("DestinationRule", "web")];
    let shared = json!({"service": "web", "ingress": {"name": "web"}, "customNetworkRefs": mesh});
    let own = merged(shared.clone(), json!({"gateway": {"httpRouteName": "web"}}));
    let steps = json!([{"replicas": 1, "matches": [{"headers": [{"name": "beta", "value": "yes"}]}]}, {"weight": 40}]);
    let annotated =
        |name: &str, value: &str| json!({"metadata": {"annotations": {format!("rollouts.kruise.io/{name}"): value}}});
    let canary =
        rollout("Deployment", json!([]), json!({"strategy": {"canary": {"steps": steps, "trafficRoutings": [own]}}}));
    for (name, mut manifests) in [
        ("Deployment/web", vec![deployment(3, json!({})), merged(canary, annotated("rolling-style", "canary"))]),
        (
            "CloneSet/web",
            vec![
                clone_set(3, json!({})),
                merged(rollout("CloneSet", json!([1, 2]), json!({})), annotated("trafficrouting", "web")),
                routes::traffic_routing("web", &shared, json!({"weight": 20})),
            ],
        ),
    ] {
        manifests.extend([
            routes::service("web"),
            routes::http_route("web", json!([{"backendRefs": [routes::backend("web", 1)]}])),
            routes::ingress("web", "web"),
            routes::virtual_service("web", json!([{"route": [{"destination": {"host": "web"}}]}])),
            routes::destination_rule("web", json!([])),
        ]);
        let mut cluster = recorder.cluster(&[], manifests)?;
        cluster
            .set_image(name, "app:2")?
            .settle()?
            .approve("Rollout/web")?
            .settle()?
            .approve("Rollout/web")?
            .settle()?;
    }
    Ok(())
}

fn slots_under_a_budget(recorder: &Recorder) -> TestResult {
    let claim = json!({"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}});
    let ordinals = advanced_stateful_set(
        3,
        json!({
            "volumeClaimTemplates": [claim], "reserveOrdinals": [1, "3-4"], "ordinals": {"start": 1},
            "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete", "whenDeleted": "Delete"},
            "volumeClaimUpdateStrategy": {"type": "OnPodRollingUpdate"}, "updateStrategy": {"rollingUpdate": {"partition": 1}},
        }),
    );
    let budget = unavailable_budget(
        json!({"maxUnavailable": "40%", "protectOperations": ["DELETE"], "protectTotalReplicas": 3}),
    );
    let mut cluster = recorder.cluster(&[], vec![ordinals, budget])?;
    cluster.set_image("StatefulSet/web", "app:2")?.settle()?.scale("StatefulSet/web", 2)?.settle()?;
    let rolling = json!({"maxSurge": "30%", "partition": 2, "selector": {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["a", "b"]}]}});
    let pod = json!({"spec": {"tolerations": [{"key": "spot", "operator": "Exists"}]}});
    let nodes = advanced_daemon_set(json!({"updateStrategy": {"rollingUpdate": rolling}, "template": pod}));
    recorder.cluster(&[], vec![nodes])?.set_image("DaemonSet/web", "app:2")?.run(15)?.lose_zone("a")?.settle()?;
    Ok(())
}

fn subsets_that_launch_in_order(recorder: &Recorder) -> TestResult {
    let ordered = json!({"metadata": {"annotations": {"apps.kruise.io/container-launch-priority": "Ordered"}}});
    let subsets = json!({"a": {"maxReplicas": "50%", "patch": ordered}, "b": {"minReplicas": 1}});
    let spec =
        json!({"topology": {"scheduleStrategy": {"type": "Adaptive", "adaptive": {"reserveUnschedulablePods": true}}}});
    let mut cluster =
        recorder.cluster(&[], vec![sidecar_set(json!({})), united_deployment("cloneSetTemplate", 3, subsets, spec)])?;
    cluster.lose_zone("a")?.run(60)?;
    Ok(())
}

pub fn update_request(facts: v1::UpdateFacts) -> Request {
    let form = Some(plan_update_request::Form::Facts(facts));
    Request::Update(v1::PlanUpdateRequest { now: Some(timestamp(NOW)), form, max_operations: 50, ..Default::default() })
}

pub fn spread_request(facts: v1::SpreadFacts) -> Request {
    let form = Some(plan_spread_request::Form::Facts(facts));
    Request::Spread(v1::PlanSpreadRequest { now: Some(timestamp(NOW)), form, max_operations: 50, ..Default::default() })
}

fn pod_facts(number: u32) -> v1::PodFacts {
    v1::PodFacts {
        name: format!("web-{number}"),
        revision: if number < 2 { "v2" } else { "v1" }.into(),
        labels: vec![format!("tier={}", number % 2)],
        ready_since: (number != 5).then(|| timestamp(60)),
        created_at: Some(timestamp(30)),
        updatable_in_place: number == 3,
        unschedulable: number == 5,
        subset: ["a", "b"][number as usize % 2].into(),
        node: "a-1".into(),
        deletion_cost: 1,
        restarts: 1,
        ..Default::default()
    }
}

fn subsets() -> Vec<v1::SubsetFacts> {
    let subset = |name: &str, cap: &str, unschedulable_since| v1::SubsetFacts {
        name: name.into(),
        max_replicas: cap.into(),
        unschedulable_since,
    };
    vec![subset("a", "30%", None), subset("b", "30%", Some(timestamp(NOW - 5))), subset("c", "", None)]
}

fn slotted_facts() -> v1::UpdateFacts {
    let slots =
        v1::SlotFacts { names: (0..5).map(|slot| slot.to_string()).collect(), mode: v1::SlotMode::Unordered.into() };
    let mut facts = v1::UpdateFacts { slots: Some(slots), replicas: None, subsets: Vec::new(), ..update_facts() };
    facts.pods.iter_mut().zip([0, 1, 1, 3, 3, 9]).for_each(|(pod, slot)| pod.slot = slot.to_string());
    facts
}

fn released_facts() -> v1::UpdateFacts {
    let step =
        |replicas: &str, pause_seconds| v1::Step { replicas: replicas.into(), pause_seconds, ..Default::default() };
    let gates =
        [("abort-after-restarts", "3"), ("check.errors.query", "up{pod=~\"{{pods}}\"}"), ("check.errors.max", "1")];
    let release = v1::ReleaseFacts {
        revision: "v2".into(),
        steps: vec![step("1", Some(5)), step("60%", None)],
        gates: gates.map(|(name, value)| (name.into(), value.into())).into(),
        ruling: Some(v1::Ruling { revision: "v2".into(), attempt: 0, word: Some(v1::ruling::Word::ApproveStep(1)) }),
        ..Default::default()
    };
    v1::UpdateFacts {
        release: Some(release),
        update_revision: String::new(),
        partition: String::new(),
        ..update_facts()
    }
}

pub fn update_facts() -> v1::UpdateFacts {
    v1::UpdateFacts {
        generation: 3,
        slots: None,
        release: None,
        name: "web".into(),
        replicas: Some(7),
        update_revision: "v2".into(),
        stable_revision: "v1".into(),
        partition: "1".into(),
        max_surge: "20%".into(),
        max_unavailable: "3".into(),
        max_starting: "4".into(),
        min_ready_seconds: 5,
        ordering: Some(v1::Ordering {
            weights: vec![v1::WeightedSelector { weight: 10, selector: "tier in (0,1)".into() }],
            scatter: vec!["tier=1".into()],
            topology_keys: vec![ZONE.into()],
            ..Default::default()
        }),
        census: podplan_service::plan_update(&census_request()).ok().and_then(|answer| answer.decisions?.census),
        subsets: subsets(),
        pods: (0..6).map(pod_facts).collect(),
        nodes: vec![v1::NodeFacts { name: "a-1".into(), labels: vec![format!("{ZONE}=a")] }],
        paused: false,
    }
}

/// Only the planner knows a census's keys.
fn census_request() -> v1::PlanUpdateRequest {
    let facts = v1::UpdateFacts {
        name: "web".into(),
        replicas: Some(6),
        update_revision: "v2".into(),
        ordering: Some(v1::Ordering { scatter: vec!["tier=1".into()], ..Default::default() }),
        pods: (0..6).map(pod_facts).collect(),
        ..Default::default()
    };
    let form = Some(plan_update_request::Form::Facts(facts));
    v1::PlanUpdateRequest { now: Some(timestamp(NOW)), form, ..Default::default() }
}

pub fn spread_facts() -> v1::SpreadFacts {
    v1::SpreadFacts {
        replicas: Some(8),
        subsets: subsets(),
        pods: (0..6).map(pod_facts).collect(),
        arrivals: (6..8).map(pod_facts).collect(),
        update_revision: "v2".into(),
        reschedule_after_seconds: 30,
    }
}
