//! Single recounts: adoption, deletion costs and validation.

use super::*;

fn annotation(plan: &Plan, pod: &Value, key: &str) -> TestResult<Value> {
    Ok(after(plan, pod)?["metadata"]["annotations"][key].clone())
}

#[test]
fn a_pod_is_adopted_by_its_zone_even_on_a_cordoned_node() -> TestResult {
    let taints = json!([{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"},
        {"key": "old", "effect": "PreferNoSchedule"}]);
    let node = merged(nodes().remove(0), json!({"spec": {"taints": taints}}));
    let patch = json!({"metadata": {"labels": {"pool": "a"}}, "spec": {"priorityClassName": "spot"}});
    let spread = with_first(zones("ReplicaSet", json!([1, null])), json!({"patch": patch}));
    let skip = json!({"workloadspread.kruise.io/ignore-patch-existing-pods-metadata": "True"});
    let skipping = merged(spread.clone(), json!({"metadata": {"annotations": skip}}));
    let pod = stray(&web(1), "old", "a");
    for (spread, pool) in [(spread, json!("a")), (skipping, Value::Null)] {
        let adopted = after(&plan(&[spread, web(1), pod.clone(), node.clone()])?, &pod)?;
        assert_eq!(adopted["metadata"]["annotations"][MEMBERSHIP], r#"{"name":"zones","subset":"zone-a"}"#);
        assert_eq!((&adopted["metadata"]["labels"]["pool"], &adopted["spec"]), (&pool, &pod["spec"]));
    }
    Ok(())
}

#[test]
fn a_renamed_subset_adopts_its_pods_again() -> TestResult {
    let (spread, pod) =
        (with_first(zones("ReplicaSet", json!([1, null])), json!({"name": "east"})), member(&web(1), "x", "a"));
    let plan = plan(&with_nodes(&[spread, web(1), pod.clone()]))?;
    assert_eq!(annotation(&plan, &pod, MEMBERSHIP)?, r#"{"name":"zones","subset":"east"}"#);
    Ok(())
}

#[test]
fn nodes_are_read_only_for_adoption() -> TestResult {
    for (pod, reads_nodes) in [(member(&web(1), "x", "a"), false), (stray(&web(1), "x", "a"), true)] {
        let plan = plan(&[zones("ReplicaSet", json!([1, null])), web(1), pod])?;
        assert_eq!(plan.reads.iter().any(|listing| listing.kind == "Node"), reads_nodes);
    }
    Ok(())
}

#[test]
fn costs_follow_the_subsets_and_spare_a_users_own() -> TestResult {
    let pinned = merged(member(&web(5), "p", "a"), json!({"metadata": {"annotations": {COST: "5000"}}}));
    let pods = [
        pinned,
        member(&web(5), "q", "a"),
        member(&web(5), "r", "a"),
        member(&web(5), "s", "b"),
        stray(&web(5), "t", "c"),
    ];
    let objects = with_nodes(&[&[zones("ReplicaSet", json!([2, null])), web(5)], &pods[..]].concat());
    let first = plan(&objects)?;
    let costs: Vec<_> = pods.iter().map(|pod| annotation(&first, pod, COST)).collect::<Result<_, _>>()?;
    assert_eq!(costs, ["5000", "-100", "200", "100", "-300"]);

    let objects: Vec<_> = objects.iter().map(|object| after(&first, object)).collect::<Result<_, _>>()?;
    assert_eq!(plan(&objects)?.operations, []);
    Ok(())
}

#[test]
fn counting_goes_on_when_no_replica_set_has_the_deployments_template() -> TestResult {
    let workload = deployment(1, json!({"paused": true, "template": {"metadata": {"labels": {"edited": "yes"}}}}));
    let owners = &pod_of(&workload)["metadata"]["ownerReferences"];
    let set = merged(replica_set("web-5d", 1, json!({})), json!({"metadata": {"ownerReferences": owners}}));
    let spread = zones("Deployment", json!([2, null]));
    let plan = plan(&[spread.clone(), workload, member(&set, "x", "a"), set])?;
    let wanted = json!({"name": "zone-a", "replicas": 1, "missingReplicas": 1});
    assert_eq!(after(&plan, &spread)?["status"]["subsetStatuses"][0], wanted);
    Ok(())
}

#[test]
fn a_wrong_spec_names_its_field() {
    let spread = |caps| zones("ReplicaSet", caps);
    let first = |fields| with_first(spread(json!([1, null])), fields);
    let adaptive = |caps, seconds| {
        let strategy = json!({"type": "Adaptive", "adaptive": {"rescheduleCriticalSeconds": seconds}});
        workload_spread("ReplicaSet", caps, json!({"scheduleStrategy": strategy}))
    };
    for (spread, field) in [
        (spread(json!([])), "spec.subsets"),
        (
            merged(spread(json!([1])), json!({"spec": {"targetRef": {"apiVersion": "app/v1"}}})),
            "spec.targetRef.apiVersion",
        ),
        (spread(json!([-1])), "spec.subsets[0].maxReplicas"),
        (spread(json!([1, "50%"])), "spec.subsets[1].maxReplicas"),
        (spread(json!(["60%", "50%", null])), "spec.subsets[1].maxReplicas"),
        (spread(json!(["40%", "50%"])), "spec.subsets[1].maxReplicas"),
        (zones("StatefulSet", json!(["50%", null])), "spec.subsets[0].maxReplicas"),
        (first(json!({"name": "zone-b"})), "spec.subsets[1].name"),
        (first(json!({"maxReplica": 1})), "spec.subsets[0].maxReplica"),
        (first(json!({"tolerations": [{"value": "x"}]})), "spec.subsets[0].tolerations[0].operator"),
        (first(json!({"preferredNodeSelectorTerms": [{}]})), "spec.subsets[0].preferredNodeSelectorTerms[0].weight"),
        (first(json!({"patch": {"spec": {"containers": [{"name": "ap"}]}}})), "spec.subsets[0].patch.spec.containers"),
        (adaptive(json!([1, 1]), 30), "spec.scheduleStrategy.adaptive"),
        (adaptive(json!([1, 1, null]), -1), "spec.scheduleStrategy.adaptive.rescheduleCriticalSeconds"),
    ] {
        assert_eq!(plan(&[spread, web(1)]).unwrap_err().field, field);
    }
}

#[test]
fn a_workload_has_one_spread_and_a_broken_one_does_not_stop_it() -> TestResult {
    let second = merged(zones("ReplicaSet", json!([1])), json!({"metadata": {"name": "zones-2"}}));
    assert_eq!(plan(&[second, zones("ReplicaSet", json!([1])), web(1)]).unwrap_err().field, "spec.targetRef");

    let plan = plan(&[clone_set(2, json!({})), zones("CloneSet", json!(["two"]))])?;
    assert_eq!(warnings(&plan), [ReasonCode::ObjectInvalid]);
    assert_eq!(operations(&plan, Verb::Create, "Pod").len(), 2);
    Ok(())
}

#[test]
fn terminal_escapes_in_a_name_reach_no_message_and_no_status() -> TestResult {
    let (name, shown) = ("a\u{1b}[2J\u{9b}\u{202e}", r"a\u001b[2J\u009b\u202e");
    let spread = with_first(zones("ReplicaSet", json!([1, null])), json!({"name": name}));
    let first = place(&[spread.clone(), web(2)], &[pod_of(&web(2))])?;
    assert!(first.results[0].findings[0].reason.as_ref().is_some_and(|reason| reason.message.contains(shown)));
    let reserved = after(&first.plan, &spread)?;
    assert_eq!(place(&[reserved, web(2)], &[pod_of(&web(2))])?.subsets(), ["zone-b"]);

    let recount = plan(&[spread.clone(), web(2)])?;
    assert_eq!(recount.summary, format!("{shown} has 0 of 1, zone-b has 0 of 1"));
    assert_eq!(after(&recount, &spread)?["status"]["subsetStatuses"][0]["name"], shown);

    let error = plan(&[with_first(spread, json!({name: 1})), web(2)]).unwrap_err();
    assert_eq!(error.field, format!("spec.subsets[0].{shown}"));
    Ok(())
}

#[test]
fn a_status_that_holds_such_a_name_unescaped_is_still_read() -> TestResult {
    let row = json!({"name": "a\u{1b}", "creatingPods": {"web-1": rfc3339(NOW)}});
    let spread = with_first(zones("ReplicaSet", json!([1, null])), json!({"name": "a\u{1b}"}));
    let spread = merged(spread, json!({"status": {"versionedSubsetStatuses": {"versionIgnored": [row]}}}));
    assert_eq!(place(&[spread, web(2)], &[pod_of(&web(2))])?.subsets(), ["zone-b"]);
    Ok(())
}
