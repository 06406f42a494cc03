//! What admission writes into a pod, and which pods it touches.

use super::*;

fn required_terms(pod: &Value) -> &Value {
    &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
}

#[test]
fn a_batch_fills_subsets_in_order_with_one_conditional_write() -> TestResult {
    let spread = merged(zones("ReplicaSet", json!([2, 1, null])), json!({"metadata": {"resourceVersion": "7"}}));
    let placed = place(&[spread, web(5)], &vec![pod_of(&web(5)); 5])?;
    assert_eq!(placed.subsets(), ["zone-a", "zone-a", "zone-b", "zone-c", "zone-c"]);
    let [write] = &placed.plan.operations[..] else { panic!("{:?}", placed.plan.operations) };
    let write = body(write)?;
    assert_eq!(write["metadata"]["resourceVersion"], "7");
    let first = &write["status"]["versionedSubsetStatuses"]["versionIgnored"][0];
    assert_eq!(first["missingReplicas"], 0);
    let membership: Value =
        serde_json::from_str(placed.pods[0]["metadata"]["annotations"][MEMBERSHIP].as_str().unwrap())?;
    assert_eq!(first["creatingPods"][membership["uid"].as_str().unwrap()], rfc3339(NOW));
    Ok(())
}

#[test]
fn a_dry_run_shows_the_patch_and_reserves_nothing() -> TestResult {
    let pod = v1::Admission { dry_run: true, ..admission(&pod_of(&web(1))) };
    let answer = ask(complete(&[zones("ReplicaSet", json!([1, null])), web(1)]), vec![pod], NOW)?;
    assert!(answer.pods[0].patch.is_some());
    assert_eq!(answer.plan.unwrap().operations, []);
    Ok(())
}

#[test]
fn every_term_of_the_pod_gains_the_subsets_in_either_api_version() -> TestResult {
    let [zone, ssd, arm] = [(ZONE, "a"), ("disk", "ssd"), ("arch", "arm")]
        .map(|(key, value)| json!({"key": key, "operator": "In", "values": [value]}));
    let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [ssd]}, {"matchExpressions": [arm]}]});
    let affinity = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}});
    let pod = merged(pod_of(&web(1)), json!({"spec": {"affinity": affinity}}));
    let alpha = zones("ReplicaSet", json!([1]));
    let renamed = json!({"requiredNodeSelectorTerm": null, "requiredNodeSelector": {"matchExpressions": [zone]}});
    let beta = merged(with_first(alpha.clone(), renamed), json!({"apiVersion": "apps.kruise.io/v1beta1"}));
    for spread in [alpha, beta] {
        let placed = place(&[spread, web(1)], std::slice::from_ref(&pod))?;
        let wanted = json!([{"matchExpressions": [ssd, zone]}, {"matchExpressions": [arm, zone]}]);
        assert_eq!(*required_terms(&placed.pods[0]), wanted);
    }
    Ok(())
}

#[test]
fn tolerations_unite_priority_is_derived_anew_and_a_second_pass_changes_nothing() -> TestResult {
    let [own, listed, patched] = ["own", "listed", "patched"].map(|key| json!({"key": key, "operator": "Exists"}));
    let patch = json!({"spec": {"tolerations": [patched], "priorityClassName": "spot"}});
    let spread = with_first(zones("ReplicaSet", json!([2, null])), json!({"tolerations": [listed], "patch": patch}));
    let pod = merged(pod_of(&web(2)), json!({"spec": {"tolerations": [own], "priority": 0}}));
    let first = place(&[spread.clone(), web(2)], &[pod])?;
    assert_eq!(first.pods[0]["spec"]["tolerations"], json!([own, listed, patched]));
    assert_eq!(first.pods[0]["spec"].get("priority"), None);

    let second = place(&[after(&first.plan, &spread)?, web(2)], &first.pods)?;
    assert_eq!((second.pods, second.plan.operations), (first.pods, vec![]));
    Ok(())
}

#[test]
fn a_copied_annotation_is_no_place_whatever_the_subsets_patch() -> TestResult {
    let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": "spot", "operator": "Exists"}]}]});
    let affinity = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}});
    for patch in [json!(null), json!({"metadata": {"labels": {"a": "b"}}}), json!({"spec": {"affinity": affinity}})] {
        let spread = with_first(zones("ReplicaSet", json!([1, null])), json!({"patch": patch}));
        let first = place(&[spread.clone(), web(2)], &[pod_of(&web(2))])?;
        let copy = merged(pod_of(&web(2)), json!({"metadata": first.pods[0]["metadata"]}));
        let second = place(&[after(&first.plan, &spread)?, web(2)], &[first.pods[0].clone(), copy])?;
        assert_eq!(second.subsets(), ["zone-a", "zone-b"], "{patch}");
        assert_eq!(second.pods[0], first.pods[0]);
    }
    Ok(())
}

#[test]
fn a_pod_beyond_all_caps_is_admitted_unchanged_with_a_warning() -> TestResult {
    let placed = place(&[zones("ReplicaSet", json!([2, 2])), web(5)], &vec![pod_of(&web(5)); 5])?;
    assert_eq!(placed.subsets(), ["zone-a", "zone-a", "zone-b", "zone-b", ""]);
    assert_eq!(placed.pods[4], pod_of(&web(5)));
    assert_eq!(warnings(&placed.plan), [ReasonCode::CapsTooLow]);
    Ok(())
}

#[test]
fn pods_older_than_the_spread_count_before_any_recount() -> TestResult {
    let (old, spread) = (stray(&web(2), "old", "a"), zones("ReplicaSet", json!([1, null])));
    assert_eq!(place(&with_nodes(&[spread, web(2), old]), &[pod_of(&web(2))])?.subsets(), ["zone-b"]);
    Ok(())
}

#[test]
fn a_filter_narrows_the_pods_and_replaces_the_replicas() -> TestResult {
    let workload = merged(web(10), json!({"spec": {"groups": [{"size": 1}, {"size": 2}]}}));
    let spread = |filter| workload_spread("ReplicaSet", json!(["50%", "50%"]), json!({"targetFilter": filter}));
    let pods = vec![pod_of(&workload); 2];
    let by_path = spread(json!({"replicasPathList": ["spec.groups.1.size"]}));
    assert_eq!(place(&[by_path, workload.clone()], &pods)?.subsets(), ["zone-a", "zone-b"]);
    let by_label = spread(json!({"selector": {"matchLabels": {"role": "worker"}}}));
    assert_eq!(place(&[by_label, workload], &pods)?.pods, pods);
    Ok(())
}

#[test]
fn a_replica_set_that_is_not_in_view_yet_refuses_no_pod() -> TestResult {
    let pod = |set| {
        merged(pod_of(&replica_set(set, 1, json!({}))), json!({"metadata": {"labels": {"pod-template-hash": "5d"}}}))
    };
    let objects = [zones("Deployment", json!([1, null])), deployment(1, json!({}))];
    let placed = place(&objects, &[pod("web-5d"), pod("other-5d")])?;
    assert_eq!(placed.subsets(), ["zone-a", ""]);
    assert!(placed.results.iter().all(|result| result.refusal.is_none()));
    Ok(())
}

#[test]
fn a_namespace_without_a_spread_needs_nothing_else() -> TestResult {
    let pods = || vec![admission(&pod_of(&web(1)))];
    let needs = ask(v1::Objects::default(), pods(), NOW)?.plan.unwrap().needs;
    assert_eq!(needs.iter().map(|need| need.kind.as_str()).collect::<Vec<_>>(), ["WorkloadSpread"]);
    let answer = ask(v1::Objects { listed: needs, ..Default::default() }, pods(), NOW)?;
    assert_eq!((answer.plan.unwrap().needs.len(), answer.pods.len()), (0, 1));
    Ok(())
}

#[test]
fn a_broken_spread_refuses_only_its_own_pods() -> TestResult {
    let other = replica_set("other", 1, json!({}));
    let misspelt = json!({"patch": {"spec": {"containers": [{"name": "ap", "args": ["x"]}]}}});
    for (fault, field) in [(json!({"maxReplicas": "two"}), "maxReplicas"), (misspelt, "patch.spec.containers")] {
        let spread = with_first(zones("ReplicaSet", json!([1, null])), fault);
        let placed = place(&[spread, web(1), other.clone()], &[pod_of(&web(1)), pod_of(&other)])?;
        assert!(placed.results[0].refusal.as_ref().unwrap().message.contains(&format!("spec.subsets[0].{field}")));
        assert_eq!((&placed.results[1].refusal, placed.plan.operations.len()), (&None, 0));
    }
    Ok(())
}

#[test]
fn a_custom_kind_is_followed_through_the_allow_list() -> TestResult {
    let custom = |kind| json!({"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": "web", "namespace": NAMESPACE}});
    let fleet = merged(custom("Fleet"), json!({"spec": {"size": 2}}));
    let squad = merged(
        custom("Squad"),
        json!({"metadata": {"ownerReferences": pod_of(&fleet)["metadata"]["ownerReferences"]}}),
    );
    let list = json!({"workloads": [{"Group": "example.com", "Version": "v1", "Kind": "Fleet", "replicasPath": "spec.size",
        "subResources": [{"group": "example.com", "version": "v1", "kind": "Squad"}]}]});
    let configuration = json!({"apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "kruise-configuration", "namespace": "kruise-system"},
        "data": {"WorkloadSpread_Watch_Custom_Workload_WhiteList": list.to_string()}});
    let spread =
        workload_spread("Fleet", json!(["50%", "50%"]), json!({"targetRef": {"apiVersion": "example.com/v1"}}));
    let objects = [spread, fleet, member(&squad, "first", "a"), squad.clone(), configuration];
    assert_eq!(place(&objects, &[pod_of(&squad)])?.subsets(), ["zone-b"]);
    assert_eq!(plan(&objects[..4]).unwrap_err().field, "spec.targetRef.kind");
    Ok(())
}

fn by_ordinal(spread: Value, spec: Value, ordinals: &[u32]) -> TestResult<Placed> {
    let set = stateful_set(6, spec);
    let pod = |ordinal| merged(pod_of(&set), json!({"metadata": {"name": format!("web-{ordinal}")}}));
    place(&[spread, set.clone()], &ordinals.iter().map(pod).collect::<Vec<_>>())
}

#[test]
fn a_closed_subset_moves_only_its_own_ordinals() -> TestResult {
    let closed = json!({"type": "Schedulable", "status": "False", "lastTransitionTime": rfc3339(NOW)});
    let spread = workload_spread("StatefulSet", json!([2, 3, null]), json!({"scheduleStrategy": {"type": "Adaptive"}}));
    let spread = merged(spread, json!({"status": {"subsetStatuses": [{"name": "zone-a", "conditions": [closed]}]}}));
    let placed = by_ordinal(spread, json!({}), &[1, 2, 4, 5])?;
    assert_eq!(placed.subsets(), ["zone-c", "zone-b", "zone-b", "zone-c"]);
    assert_eq!(placed.plan.operations, []);
    Ok(())
}

#[test]
fn ordinals_count_from_their_start_and_skip_those_reserved() -> TestResult {
    let spec = json!({"ordinals": {"start": 10}, "reserveOrdinals": [3, "11-12", 12]});
    let placed = by_ordinal(zones("StatefulSet", json!([2, null])), spec, &[10, 13, 14])?;
    assert_eq!(placed.subsets(), ["zone-a", "zone-a", "zone-b"]);
    Ok(())
}

#[test]
fn a_misspelt_target_kind_is_an_error_for_the_spread_and_a_warning_at_admission() -> TestResult {
    let workload = clone_set(1, json!({}));
    for kind in ["Cloneset", "cloneset", "CloneSets"] {
        let spread = merged(zones("CloneSet", json!([null])), json!({"spec": {"targetRef": {"kind": kind}}}));
        let objects = [spread, workload.clone()];
        assert_eq!(plan(&objects[..1]).unwrap_err().field, "spec.targetRef.kind");
        let placed = place(&objects, &[pod_of(&workload)])?;
        assert_eq!(warnings(&placed.plan), [ReasonCode::ObjectInvalid]);
        assert!(placed.plan.warnings[0].message.contains("did you mean CloneSet?"));
    }
    Ok(())
}
