//! What a subset's patch may change, and what follows from it.

use super::*;

fn patching(kind: &str, caps: Value, patch: Value) -> Value {
    let mut spread = zones(kind, caps);
    // Not merged in: a merge would drop the patch's nulls.
    spread["spec"]["subsets"][0]["patch"] = patch;
    spread
}

fn labelling(kind: &str, caps: Value, labels: Value) -> Value {
    patching(kind, caps, json!({"metadata": {"labels": labels}}))
}

#[test]
fn every_kind_of_workload_keeps_the_labels_that_it_selects_by() -> TestResult {
    let manual = json!({"manualSelector": true, "selector": {"matchLabels": {"app": "web"}}});
    let workloads =
        [clone_set(2, json!({})), deployment(2, json!({})), web(2), stateful_set(2, json!({})), job(2, manual)];
    for workload in workloads {
        let kind = workload["kind"].as_str().ok_or("no kind")?;
        let pod = merged(pod_of(&workload), json!({"metadata": {"name": "web-0"}}));
        for labels in [
            json!({"app": "other", "pool": "a"}),
            json!({"app": null, "pool": "a"}),
            json!({"$patch": "replace", "pool": "a"}),
        ] {
            for caps in [json!([1, null]), json!([null])] {
                let placed =
                    place(&[labelling(kind, caps, labels.clone()), workload.clone()], std::slice::from_ref(&pod))?;
                assert_eq!(placed.pods[0]["metadata"]["labels"], json!({"app": "web", "pool": "a"}), "{kind} {labels}");
                assert_eq!(warnings(&placed.plan), [ReasonCode::FieldIgnored]);
            }
        }
    }
    Ok(())
}

#[test]
fn a_label_changes_as_far_as_the_selectors_allow() -> TestResult {
    let expressions = json!([
        {"key": "tier", "operator": "In", "values": ["a", "b"]}, {"key": "debug", "operator": "DoesNotExist"},
    ]);
    let workload = clone_set(1, json!({"selector": {"matchExpressions": expressions}}));
    let own = json!({"app": "web", "tier": "a", "role": "worker", "note": "x"});
    let pod = merged(pod_of(&workload), json!({"metadata": {"labels": own}}));
    let filter = json!({"spec": {"targetFilter": {"selector": {"matchLabels": {"role": "worker"}}}}});
    for (labels, applied) in [
        (json!({"tier": "b", "note": null}), json!({"tier": "b", "note": null})),
        (json!({"tier": "c", "debug": "1", "note": "y"}), json!({"note": "y"})),
        (json!({"role": "leader"}), json!({})),
    ] {
        let spread = merged(labelling("CloneSet", json!([1, null]), labels), filter.clone());
        let placed = place(&[spread, workload.clone()], std::slice::from_ref(&pod))?;
        assert_eq!(placed.pods[0]["metadata"]["labels"], merged(own.clone(), applied));
    }
    Ok(())
}

#[test]
fn no_label_changes_while_the_workload_is_not_in_view() -> TestResult {
    let spread = labelling("ReplicaSet", json!([null]), json!({"app": "other", "pool": "a"}));
    let placed = place(&[spread], &[pod_of(&web(1))])?;
    assert_eq!(placed.pods[0]["metadata"]["labels"], json!({"app": "web", "pool": "a"}));
    Ok(())
}

#[test]
fn a_pod_keeps_its_identity_its_owner_and_its_controllers_marks() -> TestResult {
    let marks = json!({
        "metadata": {"labels": {"pod-template-hash": "5d"}, "finalizers": ["batch.kubernetes.io/job-tracking"]},
        "spec": {"readinessGates": [{"conditionType": "InPlaceUpdateReady"}]},
    });
    let pod = [merged(pod_of(&web(1)), marks)];
    let unpatched = place(&[zones("ReplicaSet", json!([null])), web(1)], &pod)?.pods;
    for patch in [
        json!({"metadata": null}),
        json!({"metadata": {"ownerReferences": null, "finalizers": null}}),
        json!({"metadata": {"name": "fixed", "namespace": "other", "generateName": "x-"}}),
        json!({"metadata": {"labels": {"pod-template-hash": "x", "controller-revision-hash": "x"}}}),
        json!({"metadata": {"labels": {"apps.kruise.io/specified-delete": "true"}}}),
        json!({"metadata": {"labels": {"lifecycle.apps.kruise.io/state": "PreparingDelete"}}}),
        json!({"metadata": {"annotations": {"podplan.state/provisional-place": "true"}}}),
        json!({"spec": {"restartPolicy": "Never", "activeDeadlineSeconds": 1, "readinessGates": []}}),
    ] {
        let placed = place(&[patching("ReplicaSet", json!([null]), patch.clone()), web(1)], &pod)?;
        assert_eq!(placed.pods, unpatched, "{patch}");
    }
    Ok(())
}

#[test]
fn such_a_patch_makes_no_more_pods_than_the_replicas_whether_it_is_admitted_or_adopted() -> TestResult {
    let labels = json!({"app": "other", "controller-revision-hash": "x", "pod-template-hash": "x", "pool": "a"});
    for (kind, workload) in [("CloneSet", clone_set(3, json!({}))), ("Deployment", deployment(3, json!({})))] {
        let spread = labelling(kind, json!([3, null]), labels.clone());
        for [first, second] in [[&spread, &workload], [&workload, &spread]] {
            let mut cluster = settled(first.clone())?;
            cluster.apply(second.clone())?.settle()?;
            let pods: Vec<_> = cluster.snapshot().into_iter().filter(|object| object["kind"] == "Pod").collect();
            assert_eq!(pods.len(), 3, "{kind}");
            assert!(pods.iter().all(|pod| pod["metadata"]["labels"]["app"] == "web"));
            assert!(pods.iter().any(|pod| pod["metadata"]["labels"]["pool"] == "a"));
            assert_eq!(warnings(cluster.last_plan("WorkloadSpread/zones")?), [ReasonCode::FieldIgnored]);
        }
    }
    Ok(())
}

#[test]
fn patched_variables_follow_those_they_refer_to() -> TestResult {
    let variable = |name: &str, value: &str| json!({"name": name, "value": value});
    let (team, queue, url) = (variable("TEAM", "shop"), variable("QUEUE", "$(TEAM)"), variable("URL", "$(QUEUE).a"));
    let (pool, other_team) = (variable("POOL", "$$(TEAM)"), variable("TEAM", "a"));
    for list in ["containers", "initContainers"] {
        let with_env = |env: &Value| json!({"spec": {list: [{"name": "main", "image": "app:1", "env": env}]}});
        let pod = merged(pod_of(&web(1)), with_env(&json!([team, queue])));
        for (patched, wanted) in [
            (json!([url, pool]), json!([pool, team, queue, url])),
            (json!([queue, other_team]), json!([other_team, queue])),
        ] {
            let spread = patching("ReplicaSet", json!([null]), with_env(&patched));
            assert_eq!(place(&[spread, web(1)], std::slice::from_ref(&pod))?.pods[0]["spec"][list][0]["env"], wanted);
        }
    }
    Ok(())
}

#[test]
fn the_pods_request_covers_patched_containers_up_to_its_limit() -> TestResult {
    let resources = json!({"limits": {"memory": "1Gi"}, "requests": {"memory": "256Mi"}});
    let pod = [merged(pod_of(&web(1)), json!({"spec": {"resources": resources}}))];
    let requesting = |memory: &str| {
        let patch = json!({"spec": {"containers": [{"name": "app", "resources": {"requests": {"memory": memory}}}]}});
        place(&[patching("ReplicaSet", json!([null]), patch), web(1)], &pod)
    };
    assert_eq!(requesting("512Mi")?.pods[0]["spec"]["resources"]["requests"]["memory"], "512Mi");
    assert!(requesting("2Gi")?.results[0].refusal.as_ref().is_some_and(|it| it.message.contains("more memory")));
    Ok(())
}

#[test]
fn a_patch_may_not_raise_a_containers_limit_above_the_pods() -> TestResult {
    let pod = [merged(pod_of(&web(1)), json!({"spec": {"resources": {"limits": {"cpu": "1"}}}}))];
    let limiting = |cpu: &str| {
        let resources = json!({"requests": {"cpu": "100m"}, "limits": {"cpu": cpu}});
        let patch = json!({"spec": {"containers": [{"name": "app", "resources": resources}]}});
        place(&[patching("ReplicaSet", json!([null]), patch), web(1)], &pod)
    };
    assert_eq!(limiting("1000m")?.results[0].refusal, None);
    let refusal = limiting("4")?.results.remove(0).refusal.ok_or("no refusal")?;
    assert!(refusal.message.contains(r#"patch leaves the container "app" with a cpu limit above"#), "{refusal:?}");
    Ok(())
}
