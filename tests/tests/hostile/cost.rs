//! Requests in which one dimension multiplies another. Each is planned, cut short, or refused by a limit that it names.

use std::time::SystemTime;

use podplan_api::v1::{self, plan_spread_request, plan_update_request};
use podplan_service::{Bounds, CallError, DEFAULT_MAX_PODS, Rpc, Share};
use podplan_simulator::{decode, encode};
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

fn admissions(pods: &[Value]) -> Vec<v1::Admission> {
    pods.iter().map(|pod| v1::Admission { pod: Some(encode(pod)), ..Default::default() }).collect()
}

fn injection(sets: &[Value], pods: usize) -> Vec<u8> {
    injection_of(sets, &vec![pod(json!({})); pods])
}

fn injection_of(sets: &[Value], pods: &[Value]) -> Vec<u8> {
    let (objects, pods) = (Some(complete(sets)), admissions(pods));
    v1::PlanInjectionRequest { objects, pods, ..Default::default() }.encode_to_vec()
}

fn injected(sets: &[Value], pods: &[Value]) -> TestResult<v1::PlanInjectionResponse> {
    Ok(v1::PlanInjectionResponse::decode(&call(Rpc::PlanInjection, injection_of(sets, pods))?.response[..])?)
}

/// The pods belong to the CloneSet "web".
fn placement(objects: &[Value], pods: &[Value]) -> Vec<u8> {
    let owner = json!({"apiVersion": "apps.kruise.io/v1alpha1", "kind": "CloneSet", "name": "web", "controller": true});
    let pods = many(pods.len(), |at| merged(pods[at].clone(), json!({"metadata": {"ownerReferences": [owner]}})));
    let form = Some(plan_spread_request::Form::Objects(complete(objects)));
    v1::PlanSpreadRequest { form, pods: admissions(&pods), ..Default::default() }.encode_to_vec()
}

fn placed(objects: &[Value], pods: &[Value]) -> TestResult<v1::PlanSpreadResponse> {
    Ok(v1::PlanSpreadResponse::decode(&call(Rpc::PlanSpread, placement(objects, pods))?.response[..])?)
}

fn spread_of(subsets: Value) -> Value {
    workload_spread("CloneSet", json!([]), json!({"subsets": subsets}))
}

fn map_of(count: usize, prefix: &str, value: &str) -> Value {
    (0..count).map(|number| (format!("{prefix}{number}"), value)).collect()
}

fn app_with(fields: Value) -> Value {
    pod(json!({"containers": [merged(json!({"name": "app", "image": "app:1"}), fields)]}))
}

fn patched(mut pod: Value, result: &v1::AdmissionResult) -> TestResult<Value> {
    assert_eq!(result.refusal, None);
    json_patch::patch(&mut pod, &serde_json::from_value::<json_patch::Patch>(decode(result.patch.as_ref())?)?)?;
    Ok(pod)
}

fn with_sidecars(sets: &[Value], pod: Value) -> TestResult<Value> {
    let response = injected(sets, std::slice::from_ref(&pod))?;
    patched(pod, &response.pods[0])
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
    let refusal = call(rpc, request).map(|answered| answered.summary.verdict).unwrap_err().to_string();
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
    assert_eq!(call(Rpc::PlanUpdate, request.encode_to_vec())?.summary.operations, 100_000);
    Ok(())
}

#[test]
fn a_sidecar_of_a_thousand_variables_is_injected_into_a_batch_but_not_into_thousands() {
    let set = [sidecar_set(json!({"containers": [{"name": "log", "image": "log:1", "env": variables(1000)}]}))];
    assert!(call(Rpc::PlanInjection, injection(&set, 100)).is_ok());
    assert_refused(Rpc::PlanInjection, injection(&set, 2000), &["answer limit of 9", "patches and findings"]);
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

fn with_switches(prefix: String) -> Value {
    let env = many(32, |number| json!({"name": format!("KRUISE_{number}")}));
    merged(app_with(json!({"env": env})), json!({"metadata": {"generateName": prefix}}))
}

#[test]
fn warnings_shorten_a_generate_name_and_are_given_once() -> TestResult {
    let pods = many(7, |number| with_switches((number % 2).to_string().repeat(1_000_000)));
    let warnings = injected(&[], &pods)?.plan.unwrap().warnings;
    assert_eq!(warnings.len(), 2 * 32);
    assert!(warnings.iter().all(|warning| warning.message.len() < 700));
    Ok(())
}

#[test]
fn only_distinct_warnings_count_towards_the_answer() {
    let pods = |prefixes: usize| many(2000, |number| with_switches(format!("{:0500}", number % prefixes)));
    assert_refused(Rpc::PlanInjection, injection_of(&[], &pods(2000)), &["answer limit", "with warnings"]);
    assert!(call(Rpc::PlanInjection, injection_of(&[], &pods(1))).is_ok());
}

#[test]
fn a_huge_volume_is_added_once_for_thousands_of_mounts() -> TestResult {
    let mounts = many(3000, |number| json!({"name": "v", "mountPath": format!("/m{number}")}));
    let volume = json!({"name": "v", "csi": {"driver": "d", "volumeAttributes": {"a": "x".repeat(1_000_000)}}});
    let containers = json!([{"name": "log", "image": "log:1", "volumeMounts": mounts}]);
    let set = [sidecar_set(json!({"containers": containers, "volumes": [volume]}))];
    for (own, is_renamed) in [("v", true), ("other", false)] {
        let spec = &with_sidecars(&set, pod(json!({"volumes": [{"name": own, "emptyDir": {}}]})))?["spec"];
        let [_, added] = &spec["volumes"].as_array().unwrap()[..] else { panic!("not two volumes") };
        assert_eq!(added["name"] != "v", is_renamed);
        let mounts = spec["containers"][0]["volumeMounts"].as_array().unwrap();
        assert_eq!(mounts.iter().filter(|mount| mount["name"] == added["name"]).count(), 3000);
    }
    Ok(())
}

#[test]
fn a_huge_selector_is_kept_from_the_patches_of_thousands_of_subsets() -> TestResult {
    let workload = clone_set(1, json!({"selector": {"matchLabels": map_of(50_000, "k", "v")}}));
    let subset = |number: usize| {
        let labels = json!({if number == 1999 { "k7" } else { "pool" }: "x"});
        json!({"name": format!("s{number}"), "maxReplicas": 1, "patch": {"metadata": {"labels": labels}}})
    };
    let warnings = placed(&[spread_of(many(2000, subset).into()), workload], &[])?.plan.unwrap().warnings;
    assert_eq!(warnings.len(), 1);
    assert!(warnings[0].message.contains(r#"subsets[1999].patch has no effect on metadata.labels["k7"]"#));
    Ok(())
}

#[test]
fn thousands_of_pod_level_resources_cover_thousands_of_containers() -> TestResult {
    let resources = json!({"limits": {"hugepages-7": "1"}});
    let containers = many(1900, |number| json!({"name": format!("c{number}"), "resources": resources}));
    let pod = pod(json!({"containers": containers, "resources": {"limits": map_of(50_000, "hugepages-", "1")}}));
    let limits = &with_sidecars(&sets(1, "web"), pod)?["spec"]["resources"]["limits"];
    assert_eq!([&limits["hugepages-7"], &limits["hugepages-8"]], ["1900", "1"]);
    Ok(())
}

#[test]
fn huge_spreads_of_other_workloads_harm_no_pod_and_no_update() -> TestResult {
    let labelled = merged(pod(json!({})), json!({"metadata": {"labels": map_of(30, "l", "v")}}));
    let expressions = vec![json!({"key": "k", "operator": "Exists"}); 14_000];
    for huge in [
        json!({"subsets": [{"name": "a", "tolerations": vec![json!({}); 16_000]}]}),
        json!({"targetFilter": {"selector": {"matchExpressions": expressions}}}),
    ] {
        let mut objects = many(7, |number| {
            let spec = merged(huge.clone(), json!({"targetRef": {"name": format!("other-{number}")}}));
            named(workload_spread("CloneSet", json!([null]), spec), format!("other-{number}"))
        });
        let passed_over = placed(&objects, &vec![labelled.clone(); 8])?.pods.remove(7).findings;
        assert_eq!(passed_over[6].reason.as_ref().unwrap().code(), ReasonCode::NotTargeted);
        objects.extend([clone_set(2, json!({})), spread_of(json!([{"name": "a"}]))]);
        assert_eq!(placed(&objects, &vec![labelled.clone(); 8])?.pods[7].findings[0].subset, "a");
        assert_eq!(operations(&planned(update(&objects, 0))?.plan.unwrap(), Verb::Create, "Pod").len(), 2);
    }
    Ok(())
}

#[test]
fn a_spread_too_heavy_to_parse_refuses_its_own_pods() -> TestResult {
    let heavy = spread_of(json!([{"name": "a", "tolerations": vec![json!({}); 20_000]}]));
    let refusal = placed(&[heavy], &[pod(json!({}))])?.pods.remove(0).refusal.unwrap();
    assert!(refusal.message.contains("limit of 12 MiB"), "{refusal:?}");
    Ok(())
}

#[test]
fn a_huge_selector_of_another_set_harms_no_batch() -> TestResult {
    let pods = vec![merged(pod(json!({})), json!({"metadata": {"labels": map_of(20, "l", "v")}})); 128];
    let values = many(140_000, |number| format!("{number:x}").into());
    for selector in [
        json!({"matchExpressions": [{"key": "app", "operator": "In", "values": values}]}),
        json!({"matchLabels": map_of(50_000, "k", "v")}),
        json!({"k".repeat(1_000_000): 1}),
    ] {
        let other = named(sidecar_set(json!({"selector": selector})), "other".into());
        let last = injected(&[sidecar_set(json!({})), other], &pods)?.pods.remove(127);
        assert_eq!(last.findings.iter().map(|finding| finding.applied).collect::<Vec<_>>(), [true, false]);
    }
    Ok(())
}

#[test]
fn a_long_script_and_many_plain_variables_are_admitted() -> TestResult {
    let patch = json!({"spec": {"containers": [{"name": "app", "env": [{"name": "ZONE", "value": "a"}]}]}});
    let objects = [spread_of(json!([{"name": "a", "patch": patch}])), clone_set(1, json!({}))];
    let env = many(15_000, |number| json!({"name": format!("V{number}"), "value": "x"}));
    for fields in [json!({"command": ["sh", "-c", "echo $x $(date)\n".repeat(13_000)]}), json!({"env": env})] {
        let pod = app_with(fields);
        assert_eq!(with_sidecars(&[sidecar_set(json!({}))], pod.clone())?["spec"]["containers"][0]["name"], "log");
        let result = placed(&objects, std::slice::from_ref(&pod))?.pods.remove(0);
        assert_eq!(patched(pod, &result)?["spec"]["containers"][0]["env"][0]["name"], "ZONE");
    }
    Ok(())
}

#[test]
fn what_a_patch_really_multiplies_is_refused() {
    let again = vec![json!({"name": "app", "env": [{"name": "ZONE"}]}); 200];
    let tolerations = many(10_000, |number| json!({"key": format!("t{number}")}));
    for (spec, pod) in [
        (json!({"containers": again}), app_with(json!({"env": variables(12_000)}))),
        (json!({"tolerations": []}), pod(json!({"tolerations": tolerations}))),
    ] {
        let objects = [spread_of(json!([{"name": "a", "patch": {"spec": spec}}])), clone_set(1, json!({}))];
        assert_refused(Rpc::PlanSpread, placement(&objects, &[pod]), &["work limit", "subsets and the pods that they"]);
    }
}

#[test]
fn thousands_of_transfers_copy_from_thousands_of_variables_in_their_order() -> TestResult {
    let transfers =
        many(6000, |number| json!({"sourceContainerName": "app", "envName": format!("V{}", 5999 - number)}));
    let set = sidecar_set(json!({"containers": [{"name": "log", "image": "log:1", "transferEnv": transfers}]}));
    let pod = with_sidecars(&[set], app_with(json!({"env": variables(12_000)})))?;
    let copied = &pod["spec"]["containers"][0]["env"].as_array().unwrap()[1..];
    assert!(copied.iter().rev().eq(&variables(6000)));
    Ok(())
}

#[test]
fn a_patch_of_thousands_of_annotations_is_charged_for_the_map_that_holds_them() {
    let patches = json!([{"annotations": map_of(20_000, "a", "v")}]);
    let set = [sidecar_set(json!({"containers": [{"name": "log", "image": "log:1"}], "patchPodMetadata": patches}))];
    assert!(call(Rpc::PlanInjection, injection(&set, 4)).is_ok());
    assert_refused(Rpc::PlanInjection, injection(&set, 50), &["answer limit", "patches and findings"]);
}

#[test]
fn a_huge_selector_is_not_matched_to_a_huge_template() {
    let labels = map_of(30_000, "l", "v");
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}});
    let clone_set = merged(clone_set_with(1, &[]), json!({"spec": spec}));
    let mut deployment = merged(clone_set.clone(), json!({"apiVersion": "apps/v1", "kind": "Deployment"}));
    deployment["spec"]["strategy"] = json!({"type": "Recreate"});
    for workload in [clone_set, deployment] {
        assert_refused(Rpc::PlanUpdate, update(&[workload], 0), &["limit", "selectors and the labels"]);
    }
}
