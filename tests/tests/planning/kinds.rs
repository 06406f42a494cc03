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
        let listed = vec![listing(stateful_sets, "StatefulSet"), listing("", "Pod"), listing("", "WorkloadSpread")];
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
fn a_field_that_was_trimmed_away_is_asked_for() {
    let plan = |trimmed| plan_update(v1::Objects { trimmed, ..complete(&[clone_set("app:1", "a")]) }).unwrap();
    let read = podplan_service::describe().kinds.into_iter().find(|kind| kind.kind == "Pod").unwrap().fields;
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
fn the_cure_of_a_broken_image_puts_the_earlier_one_back() {
    let Some(Action::JsonPatch(patch)) = cure_of(&stuck_on(&clone_set("app:2", "a"))).unwrap().action else { panic!() };
    let mut cured = clone_set("app:2", "a");
    let patch: json_patch::Patch = serde_json::from_value(decode(Some(&patch)).unwrap()).unwrap();
    json_patch::patch(&mut cured, &patch).unwrap();
    assert_eq!(cured, clone_set("app:1", "a"));
}

#[test]
fn no_cure_mixes_an_earlier_image_with_new_settings() {
    assert_eq!(cure_of(&stuck_on(&clone_set("app:2", "b"))), None);
}
