//! Requests in which one dimension multiplies another. Each is planned, cut short, or refused by a limit that it names.

use std::time::SystemTime;

use podplan_api::v1::{self, plan_spread_request, plan_update_request};
use podplan_service::{Bounds, CallError, DEFAULT_MAX_PODS, Rpc, Share};
use podplan_simulator::encode;
use podplan_tests::*;
use prost::{Message, encoding};

use crate::call;

fn many(count: usize, entry: impl Fn(usize) -> Value) -> Vec<Value> {
    (0..count).map(entry).collect()
}

fn variables(count: usize) -> Vec<Value> {
    many(count, |number| json!({"name": format!("V{number}")}))
}

fn named(object: Value, name: String) -> Value {
    merged(object, json!({"metadata": {"name": name, "uid": name}}))
}

fn sets(count: usize, app: &str) -> Vec<Value> {
    many(count, |number| {
        let containers = json!([{"name": format!("log-{number}"), "image": "log:1"}]);
        let spec = json!({"selector": {"matchLabels": {"app": app}}, "containers": containers});
        named(sidecar_set(spec), format!("set-{number}"))
    })
}

fn injection(sets: &[Value], pods: usize) -> Vec<u8> {
    let pods = vec![v1::Admission { pod: Some(encode(&pod(json!({})))), ..Default::default() }; pods];
    v1::PlanInjectionRequest { objects: Some(complete(sets)), pods, ..Default::default() }.encode_to_vec()
}

fn update(objects: &[Value], max_operations: u32) -> Vec<u8> {
    let form = Some(plan_update_request::Form::Objects(complete(objects)));
    v1::PlanUpdateRequest { form, max_operations, ..Default::default() }.encode_to_vec()
}

fn planned(request: Vec<u8>) -> TestResult<v1::PlanUpdateResponse> {
    Ok(v1::PlanUpdateResponse::decode(&call(Rpc::PlanUpdate, request)?.response[..])?)
}

#[track_caller]
fn assert_refused(rpc: Rpc, request: Vec<u8>, words: &[&str]) {
    let refusal = call(rpc, request).map(|answered| answered.verdict).unwrap_err().to_string();
    assert!(words.iter().all(|word| refusal.contains(word)), "{refusal}");
}

fn clone_set_with(replicas: u32, env: &[Value]) -> Value {
    let template = json!({"spec": {"containers": [{"name": "app", "image": "app:1", "env": env}]}});
    named(clone_set(replicas, json!({"template": template})), "web".into())
}

#[test]
fn thousands_of_sets_by_thousands_of_pods_are_refused() {
    let request = injection(&sets(3000, "other"), 4000);
    assert_refused(Rpc::PlanInjection, request, &["answer limit of 97 MiB", "findings of the pods to admit"]);
}

#[test]
fn a_thousand_sets_are_planned_for_a_full_batch_of_pods_and_can_all_select_one() -> TestResult {
    for (app, pods, applied) in [("other", 128, 0), ("web", 1, 1000)] {
        let answered = call(Rpc::PlanInjection, injection(&sets(1000, app), pods))?;
        let results = v1::PlanInjectionResponse::decode(&answered.response[..])?.pods;
        assert_eq!((results.len(), results[0].findings.len()), (pods, 1000));
        assert_eq!(results[0].findings.iter().filter(|finding| finding.applied).count(), applied);
    }
    Ok(())
}

#[test]
fn creations_of_a_huge_revision_are_cut_short() -> TestResult {
    let (name, update_revision) = ("web".into(), "r".repeat(40_000));
    let facts = v1::UpdateFacts { name, update_revision, replicas: Some(100_000), ..Default::default() };
    let form = Some(plan_update_request::Form::Facts(facts));
    let response =
        planned(v1::PlanUpdateRequest { form, max_operations: 100_000, ..Default::default() }.encode_to_vec())?;
    assert!((1000..2000).contains(&response.decisions.unwrap().creations.len()));
    assert!(waits(&response.plan.unwrap()).contains(&ReasonCode::OperationLimit));
    Ok(())
}

#[test]
fn a_plan_of_ordinary_facts_holds_the_most_operations() -> TestResult {
    let (name, update_revision) = ("web".into(), "web-7d4b9c6f5".into());
    let facts = v1::UpdateFacts { name, update_revision, replicas: Some(150_000), ..Default::default() };
    let form = Some(plan_update_request::Form::Facts(facts));
    let request = v1::PlanUpdateRequest { form, max_operations: 100_000, ..Default::default() };
    assert_eq!(call(Rpc::PlanUpdate, request.encode_to_vec())?.operations, 100_000);
    Ok(())
}

#[test]
fn a_sidecar_of_a_thousand_variables_is_injected_into_a_batch_but_not_into_thousands() {
    let set = [sidecar_set(json!({"containers": [{"name": "log", "image": "log:1", "env": variables(1000)}]}))];
    assert!(call(Rpc::PlanInjection, injection(&set, 100)).is_ok());
    assert_refused(Rpc::PlanInjection, injection(&set, 2000), &["work limit of 6", "sidecars and the pods"]);
}

#[test]
fn an_object_too_heavy_to_parse_is_refused_and_harms_no_other() -> TestResult {
    let heavy = clone_set_with(1, &variables(110_000));
    let words = ["CloneSet shop/web: takes", "above the limit of 12 MiB for an object"];
    assert_refused(Rpc::PlanUpdate, update(std::slice::from_ref(&heavy), 0), &words);
    let neighbour = named(clone_set(2, json!({})), "api".into());
    assert_eq!(operations(&plan(&[neighbour, heavy])?, Verb::Create, "Pod").len(), 2);
    Ok(())
}

#[test]
fn a_heavy_set_refuses_only_the_pods_that_it_selects() -> TestResult {
    for (app, is_refused) in [("web", true), ("other", false)] {
        let containers = json!([{"name": "log", "image": "log:1", "env": variables(20_000)}]);
        let set = sidecar_set(json!({"selector": {"matchLabels": {"app": app}}, "containers": containers}));
        let answered = call(Rpc::PlanInjection, injection(&[set], 1))?;
        let refusal = v1::PlanInjectionResponse::decode(&answered.response[..])?.pods.remove(0).refusal;
        assert_eq!(refusal.is_some_and(|refusal| refusal.message.contains("limit of 12 MiB")), is_refused);
    }
    Ok(())
}

#[test]
fn a_plan_that_is_cut_short_for_its_size_says_so_and_keeps_its_status() -> TestResult {
    let plan = planned(update(&[clone_set_with(50_000, &variables(10_000))], 100_000))?.plan.unwrap();
    assert!((5..15).contains(&operations(&plan, Verb::Create, "Pod").len()));
    assert_eq!(plan.operations.last().unwrap().subresource, "status");
    assert!(
        plan.waits.iter().any(|wait| wait.code() == ReasonCode::OperationLimit && wait.message.contains("this size"))
    );
    Ok(())
}

#[test]
fn a_status_of_thousands_of_subsets_under_a_hundred_revisions_is_refused() {
    let subsets = many(2000, |number| json!({"name": format!("s{number}")}));
    let target = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web"});
    let spread = workload_spread("Deployment", json!([]), json!({"targetRef": target, "subsets": subsets}));
    let mut objects = many(100, |number| {
        let owner = merged(target.clone(), json!({"controller": true}));
        let metadata = json!({"labels": {"pod-template-hash": format!("h{number}")}, "ownerReferences": [owner]});
        named(merged(pod(json!({})), json!({"metadata": metadata})), format!("web-{number}"))
    });
    objects.push(spread);
    let form = Some(plan_spread_request::Form::Objects(complete(&objects)));
    let request = v1::PlanSpreadRequest { form, ..Default::default() }.encode_to_vec();
    assert_refused(Rpc::PlanSpread, request, &["memory limit of 64 MiB", "subsets and the revisions of their pods"]);
}

#[test]
fn millions_of_empty_messages_are_refused_before_they_are_decoded() {
    let empties = |field: u8| [field << 3 | 2, 0].repeat(7_000_000);
    let within = |field: u32, content: Vec<u8>| {
        let mut message = Vec::new();
        encoding::bytes::encode(field, &content, &mut message);
        message
    };
    let (failures, listings, subsets, admissions) =
        (empties(6), within(3, empties(3)), within(4, empties(11)), empties(4));
    let updates = [failures, listings, subsets].map(|request| (Rpc::PlanUpdate, request));
    for (rpc, request) in updates.into_iter().chain([(Rpc::PlanInjection, admissions)]) {
        assert_refused(rpc, request, &["memory limit of 104 MiB"]);
    }
}

#[test]
fn a_pod_with_an_endless_list_or_name_is_named_with_the_limit() {
    for (part, words) in [
        (
            json!({"status": {"containerStatuses": vec![json!({}); 100_001]}}),
            "must be within the limit of 100000 entries",
        ),
        (json!({"spec": {"containers": vec![json!({}); 2001]}}), "has more than the limit of 2000 entries"),
        (json!({"metadata": {"labels": {"a": "b".repeat(513)}}}), "limit of 512 bytes"),
        (json!({"metadata": {"annotations": {"a": "b".repeat(300_000)}}}), "limit of 256 KiB"),
    ] {
        let objects = [clone_set_with(1, &[]), named(merged(pod(json!({})), part), "web-a".into())];
        assert_refused(Rpc::PlanUpdate, update(&objects, 0), &["Pod shop/web-a", words]);
    }
}

#[test]
fn an_ordinary_share_gives_the_same_answer_or_none() -> TestResult {
    let bounds = Bounds { max_pods: DEFAULT_MAX_PODS, share: Share::Ordinary, threads: 1, stop: &|| false };
    let ordinarily =
        |rpc, request: Vec<u8>| podplan_service::call(rpc, request.into(), SystemTime::UNIX_EPOCH, &bounds);
    let everyday = update(&[clone_set_with(1000, &variables(20))], 0);
    assert_eq!(ordinarily(Rpc::PlanUpdate, everyday.clone())?.response, call(Rpc::PlanUpdate, everyday)?.response);
    assert!(ordinarily(Rpc::PlanInjection, injection(&sets(3, "web"), 128)).is_ok());
    let heavy = ordinarily(Rpc::PlanInjection, injection(&sets(170, "web"), 220));
    assert!(matches!(heavy, Err(CallError::TooCostly(_))));
    Ok(())
}
