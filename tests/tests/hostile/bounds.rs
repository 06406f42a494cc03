//! The bounds of one call: the pods, the deadline, and the sizes that decoding would multiply.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::SystemTime,
};

use podplan_api::v1::{self, plan_update_request::Form};
use podplan_service::{Answered, Bounds, CallError, MAX_NESTING, Rpc, Share};
use prost::Message;
use serde_json::{Value, json};

fn raw(document: &Value) -> v1::Json {
    v1::Json { form: Some(v1::json::Form::Raw(document.to_string().into_bytes().into())) }
}

fn clone_set(replicas: u32, note: &Value) -> v1::Json {
    let template =
        json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web", "image": "web"}]}});
    raw(&json!({
        "apiVersion": "apps.kruise.io/v1alpha1", "kind": "CloneSet", "metadata": {"name": "web"}, "note": note,
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template},
    }))
}

fn pod(index: usize) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("other-{index}")}})
}

fn objects(items: Vec<v1::Json>) -> v1::PlanUpdateRequest {
    let listed = vec![v1::Listing { kind: "*".into(), ..Default::default() }];
    v1::PlanUpdateRequest {
        form: Some(Form::Objects(v1::Objects { items, listed, ..Default::default() })),
        ..Default::default()
    }
}

fn facts(replicas: u32, pods: usize) -> v1::PlanUpdateRequest {
    let pod = |index| v1::PodFacts { name: format!("web-{index}"), revision: "v1".into(), ..Default::default() };
    let (name, update_revision, pods) = ("web".into(), "v1".into(), (0..pods).map(pod).collect());
    let facts = v1::UpdateFacts { name, update_revision, replicas: Some(replicas), pods, ..Default::default() };
    v1::PlanUpdateRequest { form: Some(Form::Facts(facts)), ..Default::default() }
}

fn call(request: Vec<u8>, stop: &(dyn Fn() -> bool + Sync)) -> Result<Answered, CallError> {
    podplan_service::call(
        Rpc::PlanUpdate,
        request.into(),
        SystemTime::UNIX_EPOCH,
        &Bounds { max_pods: 3, share: Share::Whole, threads: 2, stop },
    )
}

fn answer(request: &v1::PlanUpdateRequest) -> Result<Answered, CallError> {
    call(request.encode_to_vec(), &|| false)
}

#[test]
fn pods_are_counted_in_either_form_and_within_lists() {
    let apart = |pods| objects((0..pods).map(|index| raw(&pod(index))).chain([clone_set(1, &Value::Null)]).collect());
    let listed = |pods| {
        let list = json!({"kind": "List", "items": (0..pods).map(pod).collect::<Value>()});
        objects(vec![raw(&list), clone_set(1, &Value::Null)])
    };
    for request in [&apart as &dyn Fn(usize) -> _, &listed, &|pods| facts(1, pods)] {
        assert!(answer(&request(3)).is_ok());
        assert_eq!(answer(&request(4)).unwrap_err(), CallError::TooManyPods { limit: 3 });
    }
}

#[test]
fn a_plan_that_is_stopped_anywhere_gives_no_answer() {
    for request in [objects(vec![clone_set(20, &Value::Null)]), facts(20, 0)] {
        let stopped_at = |last: usize| {
            let asked = AtomicUsize::new(0);
            // True only once, so a plan that merely paused would pass for a whole one.
            (call(request.encode_to_vec(), &|| asked.fetch_add(1, Ordering::Relaxed) == last), asked.into_inner())
        };
        let (whole, asked) = stopped_at(usize::MAX);
        assert!(whole.unwrap().summary.operations >= 20 && asked >= 20);
        (0..asked).for_each(|last| assert_eq!(stopped_at(last).0.unwrap_err(), CallError::Stopped, "at {last}"));
    }
}

#[test]
fn nesting_is_refused_just_past_its_stated_limit() {
    let nested = |levels| answer(&objects(vec![clone_set(1, &(1..levels).fold(json!(0), |inner, _| json!([inner])))]));
    assert!(nested(MAX_NESTING).is_ok());
    let refusal = nested(MAX_NESTING + 1).unwrap_err().to_string();
    assert_eq!(refusal, "CloneSet default/web: nests deeper than the limit of 127 levels");
}

#[test]
fn what_has_to_be_decoded_is_held_to_its_size() {
    let text = prost_types::Value { kind: Some(prost_types::value::Kind::StringValue("a".repeat(5 << 20))) };
    let large_value = objects(vec![v1::Json { form: Some(v1::json::Form::Value(text)) }]);
    let large_rest = v1::PlanUpdateRequest { options: [("a".repeat(17 << 20), String::new())].into(), ..facts(1, 1) };
    for (request, limit) in [(large_value, "objects.items[0] is above the limit of 4 MiB"), (large_rest, "16 MiB")] {
        assert!(answer(&request).unwrap_err().to_string().contains(limit));
    }
}

#[test]
fn messages_that_are_joined_mean_what_protobuf_says() {
    let (two, in_objects) = (facts(2, 2), objects(vec![clone_set(1, &Value::Null)]));
    let mut third = facts(2, 3);
    if let Some(Form::Facts(facts)) = &mut third.form {
        facts.pods.drain(..2);
    }
    for parts in [vec![&two, &third], vec![&two, &in_objects], vec![&two, &in_objects, &third]] {
        let joined: Vec<u8> = parts.into_iter().flat_map(Message::encode_to_vec).collect();
        let merged = v1::PlanUpdateRequest::decode(&joined[..]).unwrap();
        assert_eq!(call(joined, &|| false).unwrap().response, answer(&merged).unwrap().response);
    }
}

#[test]
fn a_failure_that_is_reported_many_times_holds_its_pod_alone() {
    let failure = |name: &str, seconds| v1::Failure {
        verb: v1::Verb::Delete.into(),
        target: Some(v1::ObjectRef { kind: "Pod".into(), name: name.into(), ..Default::default() }),
        failed_at: Some(prost_types::Timestamp { seconds, nanos: 0 }),
        ..Default::default()
    };
    let mut request = facts(1, 2);
    request.now = Some(prost_types::Timestamp { seconds: 100, nanos: 0 });
    for (held, other) in [("web-0", "web-1"), ("web-1", "web-0")] {
        request.failures = [vec![failure(other, 40); 20_000], vec![failure(held, 100); 2]].concat();
        let response = v1::PlanUpdateResponse::decode(&answer(&request).unwrap().response[..]).unwrap();
        let deleted: Vec<_> = response.decisions.unwrap().deletions.into_iter().map(|pod| pod.name).collect();
        assert_eq!(deleted, [other]);
    }
}
