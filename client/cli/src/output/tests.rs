//! Rendering, on answers built by hand.

use podplan_api::v1::{self, ReasonCode, Verb};
use prost_types::{Duration, Timestamp};
use serde_json::{Value, json};

use super::{json, pod, text};
use crate::call::Answer;

const HUGE: &str = "9223372036854775807";

fn raw(text: &str) -> Option<v1::Json> {
    Some(v1::Json { form: Some(v1::json::Form::Raw(text.to_owned().into())) })
}

fn reason(code: ReasonCode, message: &str) -> Option<v1::Reason> {
    Some(v1::Reason { code: code.into(), message: message.into() })
}

fn operation(verb: Verb, name: &str, reason: Option<v1::Reason>) -> v1::Operation {
    let (kind, namespace) = ("Pod".into(), "shop".into());
    v1::Operation {
        verb: verb.into(),
        kind,
        namespace,
        name: name.into(),
        body: raw("{}"),
        reason,
        ..Default::default()
    }
}

fn rollout() -> Answer {
    let status = v1::Operation {
        kind: "CloneSet".into(),
        subresource: "status".into(),
        patch_type: v1::PatchType::Merge.into(),
        housekeeping: true,
        ..operation(Verb::Patch, "web", reason(ReasonCode::Status, "new counts"))
    };
    let create = v1::Operation {
        depends_on: vec![0],
        body: raw(&format!(r#"{{"n":{HUGE}}}"#)),
        ..operation(Verb::Create, "web-new", reason(ReasonCode::Replacement, "replaces web-a"))
    };
    let since = Some(Timestamp { seconds: 910, nanos: 0 });
    let wait = v1::Wait {
        code: ReasonCode::BudgetSpent.into(),
        message: "3 pods must stay available".into(),
        pods: vec![v1::Blocker { namespace: "shop".into(), name: "web-b".into(), cause: "not ready".into(), since }],
        pod_count: 3,
        ..Default::default()
    };
    let plan = v1::Plan {
        verdict: v1::Verdict::Progressing.into(),
        summary: "1 of 4 pods updated".into(),
        subject: Some(v1::ObjectRef {
            kind: "CloneSet".into(),
            namespace: "shop".into(),
            name: "web".into(),
            group: String::new(),
        }),
        budget: Some(v1::Budget {
            replicas: 4,
            live: 5,
            ceiling: 5,
            ready: 4,
            available: 4,
            floor: 3,
            updated: 1,
            ..Default::default()
        }),
        operations: vec![operation(Verb::Delete, "web-a", reason(ReasonCode::Outdated, "is outdated")), create, status],
        waits: vec![wait],
        warnings: reason(ReasonCode::FieldIgnored, "spec.x has no effect").into_iter().collect(),
        requeue_after: Some(Duration { seconds: 11, nanos: 1 }),
        planned_at: Some(Timestamp { seconds: 1000, nanos: 0 }),
        ..Default::default()
    };
    Answer { plan, ..Default::default() }
}

fn injection() -> (Answer, [v1::Admission; 1]) {
    let finding = |name: &str, applied, reason| v1::Finding {
        source: Some(v1::ObjectRef { kind: "SidecarSet".into(), name: name.into(), ..Default::default() }),
        applied,
        reason,
        ..Default::default()
    };
    let result = v1::AdmissionResult {
        patch: raw(r#"[{"op":"add","path":"/spec/containers/0","value":{"name":"log"}}]"#),
        findings: vec![
            finding("log", true, reason(ReasonCode::InjectedLatest, "nothing is pinned")),
            finding("mesh", false, reason(ReasonCode::SelectorMismatch, "lacks mesh=on")),
        ],
        refusal: None,
    };
    let pod =
        format!(r#"{{"metadata":{{"generateName":"web-"}},"spec":{{"containers":[{{"name":"app","z":{HUGE}}}]}}}}"#);
    let admission = v1::Admission { pod: raw(&pod), namespace: "shop".into(), ..Default::default() };
    (Answer { pods: vec![result], ..Default::default() }, [admission])
}

fn as_json(answer: &Answer) -> Value {
    serde_json::from_str(&json::render(answer).unwrap()).unwrap()
}

#[test]
fn text_goes_from_the_verdict_to_the_warnings() {
    let expected = "\
PROGRESSING  CloneSet shop/web: 1 of 4 pods updated
  Pods:     4 wanted, 5 live (ceiling 5), 4 ready, 4 available (floor 3)
  Updated:  1 of 4, 0 available

Next:
  delete  Pod web-a    is outdated
  create  Pod web-new  replaces web-a
  housekeeping writes: 1 CloneSet status (-v lists them)

Waiting:
  3 pods must stay available [BUDGET_SPENT]
    web-b  not ready (for 1m30s)
    and 2 more

Warnings:
  spec.x has no effect [FIELD_IGNORED]

Plan again in 12s.
";
    assert_eq!(text::render(&rollout(), &[], false).unwrap(), expected);
}

#[test]
fn long_runs_and_housekeeping_are_listed_only_on_request() {
    let mut answer = rollout();
    let surge = |n| operation(Verb::Create, &format!("extra-{n}"), reason(ReasonCode::Surge, "surge"));
    answer.plan.operations.extend((0..20).map(surge));
    let [short, long] = [false, true].map(|verbose| text::render(&answer, &[], verbose).unwrap());
    assert_eq!([&short, &long].map(|page| page.matches("extra-").count()), [3, 20]);
    assert!(short.contains("17 more Pods") && !short.contains("new counts"), "{short}");
    assert!(long.contains("new counts") && !long.contains("housekeeping"), "{long}");
}

#[test]
fn json_leaves_out_what_is_empty_and_keeps_every_digit() {
    let plan = as_json(&rollout());
    let deletion = json!({"verb": "delete", "kind": "Pod", "namespace": "shop", "name": "web-a", "body": {},
        "reason": {"code": "OUTDATED", "message": "is outdated"}});
    assert_eq!(plan["operations"][0], deletion);
    assert_eq!(plan["operations"][1]["dependsOn"], json!([0]));
    assert_eq!(plan["operations"][2]["patchType"], "merge");
    assert_eq!((&plan["verdict"], &plan["requeueAfterSeconds"]), (&json!("progressing"), &json!(12)));
    assert_eq!(plan["waits"][0]["pods"][0]["since"], "1970-01-01T00:15:10Z");
    assert_eq!(["refusal", "patch", "needs", "decisions"].map(|key| plan.get(key)), [None; 4]);
    assert!(json::render(&rollout()).unwrap().contains(HUGE));
}

#[test]
fn decisions_of_the_facts_form_are_shown() {
    let creation = v1::Creation {
        name: "web-9".into(),
        subset: "east".into(),
        reason: reason(ReasonCode::Surge, "room"),
        ..Default::default()
    };
    let answer = Answer {
        update: Some(v1::UpdateDecisions { creations: vec![creation], ..Default::default() }),
        ..Default::default()
    };
    assert_eq!(as_json(&answer)["decisions"]["creations"][0]["subset"], "east");
    assert!(text::render(&answer, &[], false).unwrap().contains("create  Pod web-9 in east  room"));
}

#[test]
fn an_injection_explains_every_set_and_shows_a_diff() {
    let (answer, pods) = injection();
    let page = text::render(&answer, &pods, false).unwrap();
    assert!(
        page.contains("Pod shop/web-*:\n  applied      SidecarSet log   nothing is pinned [INJECTED_LATEST]\n"),
        "{page}"
    );
    assert!(page.contains("  not applied  SidecarSet mesh  lacks mesh=on [SELECTOR_MISMATCH]\n"), "{page}");
    let added: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("  + ")).map(str::trim).collect();
    assert_eq!(added, ["- name: log"]);
    assert!(page.contains(&format!("z: {HUGE}\n")), "{page}");
}

#[test]
fn the_resulting_pod_has_the_sidecar_and_every_digit() {
    let (answer, pods) = injection();
    let printed = pod::render(&answer, &pods).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap()["spec"]["containers"][0], json!({"name": "log"}));
    assert!(printed.contains(&format!("\"z\": {HUGE}\n")), "{printed}");
}

#[test]
fn a_refusal_comes_first_and_yields_no_pod() {
    let (mut answer, pods) = injection();
    answer.pods[0] =
        v1::AdmissionResult { refusal: reason(ReasonCode::NameClash, "app is taken"), ..Default::default() };
    let page = text::render(&answer, &pods, false).unwrap();
    assert!(page.starts_with("REFUSED") && page.contains("Refused: app is taken [NAME_CLASH]"), "{page}");
    assert_eq!(as_json(&answer)["refusal"], json!({"code": "NAME_CLASH", "message": "app is taken"}));
    assert_eq!(pod::render(&answer, &pods).unwrap(), "");
}

#[test]
fn control_characters_stay_text() {
    let hostile = "a\u{1b}[2J\u{9b}\u{7f}\u{202e}\r\nDONE";
    let mut answer = rollout();
    answer.plan.summary = hostile.into();
    answer.plan.waits[0].pods[0].cause = hostile.into();
    for printed in [text::render(&answer, &[], false).unwrap(), json::render(&answer).unwrap()] {
        assert!(
            printed.chars().all(|c| c == '\n' || (' '..='~').contains(&c)) && !printed.contains("\nDONE"),
            "{printed:?}"
        );
    }
    assert_eq!(as_json(&answer)["summary"], hostile);
}

#[test]
fn a_code_from_a_newer_server_is_shown_as_its_number() {
    let mut answer = rollout();
    answer.plan.waits[0].code = 9999;
    assert_eq!(as_json(&answer)["waits"][0]["code"], "9999");
}
