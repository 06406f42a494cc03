//! Volume claims and instance ids.

use super::*;

fn with_claims(more: Value) -> Value {
    let claim = json!({"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}});
    clone_set(3, merged(json!({"volumeClaimTemplates": [claim]}), more))
}

fn claims(cluster: &Cluster) -> Vec<String> {
    cluster.list("PersistentVolumeClaim").iter().map(|claim| claim.uid().to_owned()).collect()
}

fn every_pod_has_its_claim(cluster: &Cluster) -> bool {
    cluster.pods().iter().all(|pod| {
        let claim = &pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"];
        *claim == format!("data-{}", pod.name())
            && cluster.get(&format!("PersistentVolumeClaim/data-{}", pod.name())).is_ok()
    })
}

#[test]
fn recreation_keeps_the_volumes_and_scaling_in_does_not() -> TestResult {
    for perform_first in [None, Some(1)] {
        let mut cluster = settled([with_claims(json!({}))])?;
        cluster.settings.perform_first = perform_first;
        let before = (names(&cluster), claims(&cluster));
        cluster.guard(2, 3, 0).set_image(WEB, "app:2")?.settle()?;
        assert_eq!(((names(&cluster), claims(&cluster)), cluster.images("app")), (before, vec![("app:2", 3)]));
        cluster.guard(0, 3, 0).scale(WEB, 1)?.settle()?;
        assert!(claims(&cluster).len() == 1 && every_pod_has_its_claim(&cluster));
    }
    Ok(())
}

#[test]
fn a_lost_pod_returns_to_its_claim_only_with_reuse() -> TestResult {
    for disabled in [false, true] {
        let mut cluster = cluster()?;
        cluster.settings.perform_first = Some(1);
        cluster.apply([with_claims(json!({"scaleStrategy": {"disablePVCReuse": disabled}}))])?.settle()?.run(100)?;
        let (pod, before) = (names(&cluster).remove(0), claims(&cluster));
        cluster.delete(&format!("Pod/{pod}"))?.settle()?;
        assert_eq!((claims(&cluster) == before, claims(&cluster).len()), (!disabled, 3));
        assert!(cluster.available() == 3 && every_pod_has_its_claim(&cluster));
    }
    Ok(())
}

#[test]
fn a_finished_pod_makes_way_for_the_pod_that_takes_its_claim() -> TestResult {
    let mut objects = settled([with_claims(json!({}))])?.snapshot();
    objects.sort_by_key(|object| object["kind"] != "CloneSet");
    let pod = objects.iter_mut().find(|object| object["kind"] == "Pod").ok_or("no pod")?;
    pod["status"]["phase"] = json!("Failed");
    let plan = plan(&objects)?;
    assert_eq!([Verb::Delete, Verb::Create].map(|verb| operations(&plan, verb, "Pod").len()), [1, 0]);
    assert!(operations(&plan, Verb::Delete, "PersistentVolumeClaim").is_empty());
    Ok(())
}

/// A settled set of three, whose first pod was deleted long ago and is still there. The set comes first, then its pods.
fn with_a_lingering_pod(more: Value) -> TestResult<Vec<Value>> {
    let mut objects = settled([with_claims(more)])?.snapshot();
    objects.sort_by_key(|object| (object["kind"] != "CloneSet", object["kind"] != "Pod"));
    objects[1]["metadata"]["deletionTimestamp"] = json!("2001-01-01T00:00:00Z");
    Ok(objects)
}

#[test]
fn an_evicted_pod_keeps_its_claim_while_another_drains() -> TestResult {
    let mut objects = with_a_lingering_pod(json!({
        "lifecycle": {"preDelete": {"labelsHandler": {"hook": "on"}}},
        "template": {"metadata": {"labels": {"hook": "on"}}},
    }))?;
    objects[0]["spec"]["replicas"] = json!(2);
    objects[2]["metadata"]["labels"]["apps.kruise.io/specified-delete"] = json!("true");
    objects[2]["metadata"]["labels"]["lifecycle.apps.kruise.io/state"] = json!("PreparingDelete");
    assert!(operations(&plan(&objects)?, Verb::Delete, "PersistentVolumeClaim").is_empty());
    Ok(())
}

#[test]
fn a_pod_that_never_goes_makes_its_replacement_stuck() -> TestResult {
    let plan = plan(&with_a_lingering_pod(json!({}))?)?;
    assert_eq!((plan.verdict(), waits(&plan)[0]), (Verdict::Stuck, ReasonCode::PodsTerminating));
    assert!(plan.waits[0].pods[0].cause.contains("has not confirmed"));
    Ok(())
}

#[test]
fn an_update_with_a_surge_deletes_no_claim() -> TestResult {
    for (policy, unavailable) in [("ReCreate", 0), ("ReCreate", 1), ("InPlaceIfPossible", 0)] {
        for perform_first in [None, Some(1)] {
            let strategy = json!({"type": policy, "maxSurge": 2, "maxUnavailable": unavailable});
            let mut cluster = settled([with_claims(json!({"updateStrategy": strategy}))])?;
            cluster.settings.perform_first = perform_first;
            let before = claims(&cluster);
            cluster.set_image(WEB, "app:2")?.settle()?;
            let after = claims(&cluster);
            assert!(before.iter().all(|claim| after.contains(claim)), "{policy} {unavailable} {perform_first:?}");
            assert!(cluster.images("app") == [("app:2", 3)] && every_pod_has_its_claim(&cluster));
        }
    }
    Ok(())
}

#[test]
fn claim_templates_need_names_of_their_own() {
    let claim = json!({"metadata": {"name": "data"}});
    let refusal = plan(&[clone_set(1, json!({"volumeClaimTemplates": [claim, claim]}))]).err();
    assert!(refusal.is_some_and(|error| error.to_string().contains("volumeClaimTemplates[1].metadata.name")));
}

#[test]
fn a_pod_with_claims_is_never_replaced_unasked_for_the_sake_of_a_layout() -> TestResult {
    let mut cluster = settled([workload_spread("CloneSet", json!([2, null]), json!({})), with_claims(json!({}))])?;
    cluster
        .edit("WorkloadSpread/zones", json!([{"op": "replace", "path": "/spec/subsets/0/maxReplicas", "value": 1}]))?;
    for pod in names(&cluster) {
        cluster.edit(
            &format!("Pod/{pod}"),
            json!({"metadata": {"annotations": {"podplan.state/provisional-place": "true"}}}),
        )?;
    }
    assert!(cluster.settle()?.events().is_empty());
    assert_eq!(waits(cluster.last_plan("WorkloadSpread/zones")?), [ReasonCode::LayoutDrifted]);
    Ok(())
}

fn surging() -> Value {
    with_claims(json!({"updateStrategy": {"maxSurge": 1, "maxUnavailable": 0}}))
}

#[test]
fn a_bad_image_and_its_fix_delete_no_claim() -> TestResult {
    for perform_first in [None, Some(1)] {
        let mut cluster = settled([surging()])?;
        cluster.settings.perform_first = perform_first;
        let before = claims(&cluster);
        cluster.break_image("app:2").set_image(WEB, "app:2")?.settle()?.set_image(WEB, "app:3")?.settle()?;
        assert!(before.iter().all(|claim| claims(&cluster).contains(claim)));
        assert_eq!((cluster.images("app"), claims(&cluster).len()), (vec![("app:3", 3)], 4));
    }
    Ok(())
}

#[test]
fn after_a_surge_every_lost_pod_returns_to_its_own_claim() -> TestResult {
    let mut cluster = settled([surging()])?;
    let before = names(cluster.set_image(WEB, "app:2")?.settle()?);
    for pod in &before {
        assert_eq!(names(cluster.lose(pod)?.settle()?), before);
        assert_eq!(names(cluster.delete(&format!("Pod/{pod}"))?.settle()?), before);
    }
    Ok(())
}

#[test]
fn a_scale_in_beside_a_surge_deletes_as_many_claims_as_it_takes_replicas() -> TestResult {
    let mut cluster = settled([surging()])?;
    cluster.break_image("app:2").set_image(WEB, "app:2")?.settle()?.scale(WEB, 2)?.settle()?;
    assert_eq!(claims(cluster.set_image(WEB, "app:3")?.settle()?).len(), 3);
    Ok(())
}

#[test]
fn a_name_that_a_scale_in_has_freed_is_not_used_again() -> TestResult {
    let mut cluster = settled([with_claims(json!({}))])?;
    let before = names(&cluster);
    let after = names(cluster.scale(WEB, 1)?.settle()?.scale(WEB, 3)?.settle()?);
    assert_eq!(after.iter().filter(|name| before.contains(name)).count(), 1);
    Ok(())
}

#[test]
fn a_changed_claim_template_replaces_its_own_claims_on_request() -> TestResult {
    let claim = |name: &str, size: &str| json!({"metadata": {"name": name}, "spec": {"resources": {"requests": {"storage": size}}}});
    let templates = |size| json!({"volumeClaimTemplates": [claim("data", size), claim("logs", "1Gi")]});
    for (option, perform_first, size) in [("true", None, "2Gi"), ("true", Some(1), "2Gi"), ("false", None, "1Gi")] {
        let spec = merged(templates("1Gi"), json!({"updateStrategy": {"type": "InPlaceIfPossible"}}));
        let mut cluster = settled([clone_set(3, spec)])?;
        set_option(&mut cluster, "recreate-on-claim-change", option);
        cluster.settings.perform_first = perform_first;
        let logs = claims(&cluster).split_off(3);
        edit_spec(&mut cluster, templates("2Gi"))?.set_image(WEB, "app:2")?.settle()?;
        let all = cluster.list("PersistentVolumeClaim");
        assert!(all[..3].iter().all(|claim| claim["spec"]["resources"]["requests"]["storage"] == size));
        assert_eq!((claims(&cluster).split_off(3), cluster.last_plan(WEB)?.verdict()), (logs, Verdict::Done));
    }
    Ok(())
}

#[test]
fn a_pod_that_is_named_and_then_spared_costs_no_claim() -> TestResult {
    let mut cluster = settled([surging()])?;
    let name = |pods: Value| json!({"scaleStrategy": {"podsToDelete": pods}});
    let first = names(&cluster).remove(0);
    edit_spec(&mut cluster, name(json!([first])))?.run(1)?;
    edit_spec(&mut cluster, name(Value::Null))?.settle()?;
    assert_eq!((names(&cluster).len(), claims(&cluster).len()), (3, 4));
    Ok(())
}

#[test]
fn a_scale_in_that_drops_the_record_still_takes_its_claims() -> TestResult {
    let mut cluster = settled([surging()])?;
    cluster.edit(WEB, json!({"metadata": {"annotations": null}, "spec": {"replicas": 2}}))?.settle()?;
    assert_eq!(claims(&cluster).len(), 2);
    Ok(())
}
