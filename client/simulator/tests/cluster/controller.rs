use std::cell::RefCell;
use std::rc::Rc;

use podplan_api::v1::{self, Listing, Operation, PatchType, Plan, Verb};
use podplan_simulator::{Cluster, Error, EventKind, Planner, START, decode, encode};
use serde_json::{Value, json};

use crate::{TestResult, pod, with_nodes};

const SUBJECT: &str = "{kind: CloneSet, metadata: {name: web}}";

/// One call, as the planner saw it.
struct Call {
    time: i64,
    names: Vec<String>,
    failures: Vec<v1::Failure>,
}

type Calls = Rc<RefCell<Vec<Call>>>;

/// Reads the pods without the label `other`, plans by a script, and signs each pod that it admits.
struct Scripted {
    script: fn(&Call) -> Plan,
    calls: Calls,
}

impl Planner for Scripted {
    fn plan_update(&self, request: v1::PlanUpdateRequest) -> Result<v1::PlanUpdateResponse, String> {
        if request.edit.is_some() {
            let patch = Some(encode(&json!([{"op": "add", "path": "/spec/paused", "value": true}])));
            return Ok(v1::PlanUpdateResponse { plan: Some(Plan::default()), patch, decisions: None, summaries: None });
        }
        let Some(v1::plan_update_request::Form::Objects(objects)) = request.form else {
            return Err("no objects".into());
        };
        let items: Result<Vec<Value>, _> = objects.items.iter().map(|item| decode(Some(item))).collect();
        let names = items?.iter().filter_map(|item| item["metadata"]["name"].as_str().map(str::to_owned)).collect();
        let call = Call { time: request.now.ok_or("no time")?.seconds - START, names, failures: request.failures };
        let reads = vec![Listing { kind: "Pod".into(), label_selector: "!other".into(), ..Default::default() }];
        let plan = if objects.listed == reads {
            (self.script)(&call)
        } else {
            Plan { needs: reads.clone(), ..Default::default() }
        };
        self.calls.borrow_mut().push(call);
        Ok(v1::PlanUpdateResponse { plan: Some(Plan { reads, ..plan }), ..Default::default() })
    }

    fn plan_injection(&self, _: v1::PlanInjectionRequest) -> Result<v1::PlanInjectionResponse, String> {
        let patch = Some(encode(&json!([{"op": "add", "path": "/spec/steps/-", "value": "inject"}])));
        Ok(v1::PlanInjectionResponse {
            plan: Some(Plan::default()),
            pods: vec![v1::AdmissionResult { patch, ..Default::default() }],
        })
    }

    fn plan_spread(&self, request: v1::PlanSpreadRequest) -> Result<v1::PlanSpreadResponse, String> {
        let reserve =
            |pod: &v1::Admission| patch("WorkloadSpread", "zones", json!({"spec": {"reserved": pod.request_id}}));
        let plan = Some(plan_of(request.pods.iter().map(reserve)));
        let patch = Some(encode(&json!([{"op": "add", "path": "/spec/steps", "value": ["spread"]}])));
        Ok(v1::PlanSpreadResponse {
            plan,
            pods: vec![v1::AdmissionResult { patch, ..Default::default() }],
            decisions: None,
        })
    }
}

fn scripted(script: fn(&Call) -> Plan) -> TestResult<(Cluster, Calls)> {
    let calls = Calls::default();
    Ok((with_nodes(Cluster::new(Scripted { script, calls: calls.clone() }))?, calls))
}

fn plan_of(operations: impl IntoIterator<Item = Operation>) -> Plan {
    Plan { operations: operations.into_iter().collect(), ..Default::default() }
}

fn operation(verb: Verb, kind: &str, name: &str, body: &Value) -> Operation {
    let (kind, namespace, name) = (kind.into(), "default".into(), name.into());
    let reason = Some(v1::Reason { message: "scripted".into(), ..Default::default() });
    Operation { verb: verb.into(), kind, namespace, name, reason, body: Some(encode(body)), ..Default::default() }
}

fn create(name: &str) -> Operation {
    operation(Verb::Create, "Pod", name, &pod(name, json!({})))
}

fn patch(kind: &str, name: &str, body: Value) -> Operation {
    Operation { patch_type: PatchType::Merge.into(), ..operation(Verb::Patch, kind, name, &body) }
}

fn create_missing(call: &Call) -> Plan {
    plan_of(["p", "q", "r"].into_iter().filter(|name| !call.names.iter().any(|seen| seen == name)).map(create))
}

#[test]
fn starts_from_the_subject_and_plans_again_only_for_what_it_reads() -> TestResult {
    let (mut cluster, calls) = scripted(|_| Plan::default())?;
    cluster.apply([pod("mine", json!({})), pod("theirs", json!({}))])?;
    cluster
        .edit("Pod/theirs", json!({"metadata": {"labels": {"other": "yes"}}}))?
        .settle()?
        .apply(SUBJECT)?
        .settle()?;
    cluster.lose("theirs")?.settle()?.lose("mine")?.settle()?;
    let sent: Vec<String> = calls.borrow().iter().map(|call| call.names.join(" ")).collect();
    assert_eq!(sent, ["web", "web mine", "web"]);
    Ok(())
}

#[test]
fn a_failure_skips_only_its_dependants_and_is_reported() -> TestResult {
    let (mut cluster, calls) = scripted(|call| match call.names.len() {
        1 => plan_of([create("denied"), Operation { depends_on: vec![0], ..create("skipped") }, create("free")]),
        _ => Plan::default(),
    })?;
    cluster.deny(|request| &*request.key.name == "denied").apply(SUBJECT)?.settle()?;
    assert_eq!(cluster.pods().iter().map(|pod| pod.name()).collect::<Vec<_>>(), ["free"]);
    let reported: Vec<_> = calls
        .borrow()
        .iter()
        .flat_map(|call| call.failures.clone())
        .map(|it| (it.status_reason, it.attempts))
        .collect();
    assert_eq!(reported, [("Forbidden".to_owned(), 1)]);
    Ok(())
}

#[test]
fn an_interrupted_controller_plans_again_and_sees_its_own_writes_in_a_lagging_view() -> TestResult {
    let (mut cluster, calls) = scripted(create_missing)?;
    (cluster.settings.perform_first, cluster.settings.view_lag) = (Some(1), 4);
    cluster.apply(SUBJECT)?.settle()?;
    let created: Vec<_> =
        cluster.events_of(&[EventKind::Created]).iter().map(|event| (event.time, event.plan)).collect();
    assert_eq!(created, [(4, Some(1)), (4, Some(2)), (4, Some(3))]);
    assert_eq!(calls.borrow().last().map(|call| call.time), Some(4 + 10 + 4));
    Ok(())
}

#[test]
fn honours_requeue_after() -> TestResult {
    let (mut cluster, calls) = scripted(|call| Plan {
        requeue_after: (call.time == 0).then_some(prost_types::Duration { seconds: 7200, nanos: 1 }),
        ..Default::default()
    })?;
    cluster.apply(SUBJECT)?.settle()?;
    assert_eq!(calls.borrow().iter().map(|call| call.time).collect::<Vec<_>>(), [0, 0, 7201]);
    Ok(())
}

#[test]
fn a_faulty_plan_ends_the_run() -> TestResult {
    let outcome = |script| scripted(script)?.0.apply(SUBJECT)?.settle().map(drop);
    let idle = outcome(|_| plan_of([patch("CloneSet", "web", json!({}))]));
    assert!(matches!(idle, Err(Error::Operation { problem, .. }) if problem == "changed nothing"));
    let failing = outcome(|_| plan_of([create("p"), create("p")]));
    assert!(matches!(failing, Err(Error::Operation { problem, .. }) if problem.contains("AlreadyExists")));
    let runaway = outcome(|call| plan_of([create(&format!("p{}", call.names.len()))]));
    assert!(matches!(runaway, Err(Error::Restless(_))));
    Ok(())
}

#[test]
fn admission_reserves_then_spreads_then_injects() -> TestResult {
    let (mut cluster, _) = scripted(|_| Plan::default())?;
    cluster.apply("[{kind: WorkloadSpread, metadata: {name: zones}}, {kind: SidecarSet, metadata: {name: log}}]")?;
    cluster.apply(pod("p", json!({})))?;
    assert_eq!(cluster.get("Pod/p")?["spec"]["steps"], json!(["spread", "inject"]));
    assert!(cluster.get("WorkloadSpread/zones")?["spec"]["reserved"].is_string());
    cluster.deny(|request| request.key.is("WorkloadSpread"));
    assert_eq!(crate::refusal(cluster.apply(pod("q", json!({})))), Some("Forbidden"));
    Ok(())
}

#[test]
fn an_edit_is_held_only_under_a_rollout() -> TestResult {
    let (mut cluster, _) = scripted(|_| Plan::default())?;
    assert!(cluster.apply(SUBJECT)?.scale("CloneSet/web", 1)?.get("CloneSet/web")?["spec"]["paused"].is_null());
    cluster.apply("{kind: Rollout, metadata: {name: r}, spec: {workloadRef: {kind: CloneSet, name: web}}}")?;
    assert_eq!(cluster.scale("CloneSet/web", 2)?.get("CloneSet/web")?["spec"]["paused"], true);
    Ok(())
}
