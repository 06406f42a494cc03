//! Identity by API group, trimmed fields, and the cures that waits carry.

#![cfg(test)]

use podplan_api::v1::{self, Listing, ObjectRef, Plan, ReasonCode, Trim, cure::Action};
use podplan_service::InvalidRequest;
use podplan_simulator::{Cluster, decode, timestamp};
use podplan_tests::complete;
use serde_json::{Value, json};

fn template(image: &str, level: &str) -> Value {
    let container = json!({"name": "app", "image": image, "env": [{"name": "LEVEL", "value": level}]});
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}})
}

fn workload(api_version: &str, kind: &str, template: &Value) -> Value {
    json!({
        "apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"replicas": 4, "selector": {"matchLabels": {"app": "web"}}, "template": template},
    })
}

fn clone_set(image: &str, level: &str) -> Value {
    workload("apps.kruise.io/v1alpha1", "CloneSet", &template(image, level))
}

fn plan_update(objects: v1::Objects) -> Result<Plan, InvalidRequest> {
    let form = Some(v1::plan_update_request::Form::Objects(objects));
    let request = v1::PlanUpdateRequest { now: Some(timestamp(1_800_000_000)), form, ..Default::default() };
    Ok(podplan_service::plan_update(&request)?.plan.unwrap())
}

fn listing(api_version: &str, kind: &str) -> Listing {
    Listing { api_version: api_version.into(), kind: kind.into(), ..Listing::default() }
}

fn trim(kind: &str, kept: &[impl ToString]) -> Trim {
    Trim { kind: kind.into(), kept: kept.iter().map(ToString::to_string).collect(), ..Trim::default() }
}

#[test]
fn a_listing_covers_its_own_group_only() {
    let needs = |stateful_sets: &str| {
        let target = json!({"apiVersion": "apps.kruise.io/v1beta1", "kind": "StatefulSet", "name": "db"});
        let spread = json!({
            "apiVersion": "apps.kruise.io/v1alpha1", "kind": "WorkloadSpread", "metadata": {"name": "db"},
            "spec": {"targetRef": target, "subsets": [{"name": "a"}]},
        });
        let listed = vec![
            listing(stateful_sets, "StatefulSet"),
            listing("", "Pod"),
            listing("", "WorkloadSpread"),
            listing("", "PodUnavailableBudget"),
        ];
        let form = Some(v1::plan_spread_request::Form::Objects(v1::Objects { listed, ..complete(&[spread]) }));
        let request = v1::PlanSpreadRequest { now: Some(timestamp(1_800_000_000)), form, ..Default::default() };
        let needs = podplan_service::plan_spread(&request).unwrap().plan.unwrap().needs;
        needs.into_iter().map(|need| format!("{} {}", need.api_version, need.kind)).collect::<Vec<_>>()
    };
    assert_eq!(needs("apps/v1"), ["apps.kruise.io/v1beta1 StatefulSet"]);
    assert_eq!(needs(""), ["apps.kruise.io/v1beta1 StatefulSet"]);
    assert!(needs("apps.kruise.io/v1alpha1").is_empty());
}

#[test]
fn a_listing_of_every_kind_of_one_group_covers_no_other_group() {
    let listed = vec![listing("apps.kruise.io/v1alpha1", "*")];
    let needs = plan_update(v1::Objects { listed, ..complete(&[clone_set("app:1", "a")]) }).unwrap().needs;
    let kinds: Vec<_> = needs.iter().map(|need| &*need.kind).collect();
    assert_eq!(kinds, ["ControllerRevision", "PersistentVolumeClaim", "Pod", "PodUnavailableBudget", "Rollout"]);
}

#[test]
fn a_subject_is_found_with_its_group_or_without_one() {
    let plan = |group: &str| {
        let subject =
            ObjectRef { group: group.into(), kind: "CloneSet".into(), name: "web".into(), ..Default::default() };
        plan_update(v1::Objects { subject: Some(subject), ..complete(&[clone_set("app:1", "a")]) })
    };
    for group in ["", "apps.kruise.io"] {
        assert_eq!(plan(group).unwrap().subject.unwrap().group, "apps.kruise.io");
    }
    assert!(plan("apps").unwrap_err().to_string().contains("CloneSet web of apps, which is not among"));
}

#[test]
fn a_fault_in_another_projects_object_of_the_same_kind_is_not_the_subjects() {
    let broken = |api_version| json!({"apiVersion": api_version, "kind": "Rollout", "metadata": {"name": "web", "namespace": "shop", "labels": 7}});
    let plan = |api_version| plan_update(complete(&[clone_set("app:1", "a"), broken(api_version)]));
    assert!(!plan("argoproj.io/v1alpha1").unwrap().operations.is_empty());
    for ours in ["rollouts.kruise.io/v1beta1", "rollout.kruise.io/v1beta1", ""] {
        assert!(plan(ours).unwrap_err().to_string().contains("Rollout shop/web"));
    }
}

#[test]
fn a_failure_holds_back_writes_in_its_own_group_only() {
    let is_status_written = |group: &str| {
        let target =
            ObjectRef { group: group.into(), kind: "CloneSet".into(), namespace: "shop".into(), name: "web".into() };
        let failure = v1::Failure {
            verb: v1::Verb::Patch.into(),
            target: Some(target),
            subresource: "status".into(),
            ..Default::default()
        };
        let form = Some(v1::plan_update_request::Form::Objects(complete(&[clone_set("app:1", "a")])));
        let request = v1::PlanUpdateRequest {
            now: Some(timestamp(1_800_000_000)),
            form,
            failures: vec![failure],
            ..Default::default()
        };
        podplan_service::plan_update(&request)
            .unwrap()
            .plan
            .unwrap()
            .operations
            .iter()
            .any(|it| it.subresource == "status")
    };
    assert_eq!(["", "apps.kruise.io", "other.io"].map(is_status_written), [false, false, true]);
}

#[test]
fn a_field_that_was_trimmed_away_is_asked_for() {
    let plan = |trimmed| plan_update(v1::Objects { trimmed, ..complete(&[clone_set("app:1", "a")]) }).unwrap();
    let read = podplan_service::describe(&v1::DescribeRequest::default())
        .kinds
        .into_iter()
        .find(|kind| kind.kind == "Pod")
        .unwrap()
        .fields;
    assert_eq!(plan(vec![trim("Pod", &read)]), plan(Vec::new()));
    for dropped in &read {
        let kept: Vec<_> = read.iter().filter(|field| *field != dropped).collect();
        let plan = plan(vec![trim("Pod", &read), trim("Pod", &kept)]);
        assert_eq!(plan.needs.iter().map(|need| &*need.fields).collect::<Vec<_>>(), [std::slice::from_ref(dropped)]);
        assert!(plan.operations.is_empty());
    }
    let plan = plan(vec![trim("CloneSet", &["metadata", "spec.template"])]);
    assert_eq!(
        (&*plan.needs[0].name, &*plan.needs[0].fields, plan.operations.len()),
        ("web", &["*".to_owned()][..], 0)
    );
}

fn stuck_on(broken: &Value) -> Cluster {
    let mut cluster = Cluster::default();
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}});
    cluster.apply(format!("{node}\n---\n{}", clone_set("app:1", "a")).as_str()).unwrap().settle().unwrap();
    cluster.break_image("app:2").apply(broken.to_string().as_str()).unwrap().settle().unwrap();
    cluster
}

fn cure_of(cluster: &Cluster) -> Option<v1::Cure> {
    let plan = cluster.plan("CloneSet/web").unwrap();
    assert_eq!((plan.verdict(), plan.waits[0].code()), (v1::Verdict::Stuck, ReasonCode::BudgetSpent));
    plan.waits[0].cure.clone()
}

#[test]
fn the_cure_of_a_broken_revision_takes_all_of_it_back_and_keeps_the_template() {
    for setting in ["a", "b"] {
        let mut cluster = stuck_on(&clone_set("app:2", setting));
        let cure = cure_of(&cluster).unwrap();
        let Some(Action::MergePatch(patch)) = cure.action else { panic!() };
        cluster.edit("CloneSet/web", decode(Some(&patch)).unwrap()).unwrap().settle().unwrap();
        let first = &clone_set("app:1", "a")["spec"]["template"]["spec"];
        assert!(cluster.pods().iter().all(|pod| podplan_simulator::holds(&pod["spec"], first)));
        assert_eq!(cluster.get("CloneSet/web").unwrap()["spec"], clone_set("app:2", setting)["spec"]);
        assert_eq!(cure.command[0], "abort");
    }
}

#[test]
fn the_cure_of_a_pause_approves_that_step_and_no_other() {
    let steps = json!([{"replicas": 1}, {"replicas": 2}, {"replicas": "100%"}]);
    let target = json!({"apiVersion": "apps.kruise.io/v1alpha1", "kind": "CloneSet", "name": "web"});
    let rollout = json!({
        "apiVersion": "rollouts.kruise.io/v1beta1", "kind": "Rollout", "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"workloadRef": target, "strategy": {"canary": {"steps": steps}}},
    });
    let mut cluster = stuck_on(&clone_set("app:1", "a"));
    cluster.apply(rollout.to_string().as_str()).unwrap().settle().unwrap();
    cluster.set_image("CloneSet/web", "app:3").unwrap().settle().unwrap();
    let cure = cluster.plan("Rollout/web").unwrap().waits[0].cure.clone().unwrap();
    let Some(Action::JsonPatch(patch)) = cure.action else { panic!() };
    let patch: json_patch::Patch = serde_json::from_value(decode(Some(&patch)).unwrap()).unwrap();
    let paste = |cluster: &Cluster| {
        let mut rollout = cluster.get("Rollout/web").unwrap().json.clone();
        json_patch::patch(&mut rollout, &patch).map(|()| rollout["status"]["canaryStatus"]["currentStepState"].take())
    };
    assert_eq!(paste(&cluster).unwrap(), "StepReady");
    cluster.approve("Rollout/web").unwrap().settle().unwrap();
    assert_eq!(cluster.images("app"), [("app:1", 2), ("app:3", 2)]);
    assert!(paste(&cluster).is_err());
}
