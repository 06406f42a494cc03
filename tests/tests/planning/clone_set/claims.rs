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

#[test]
fn changed_claim_templates_force_recreation_on_request() -> TestResult {
    let mut cluster = settled([with_claims(json!({"updateStrategy": {"type": "InPlaceIfPossible"}}))])?;
    set_option(&mut cluster, "recreate-on-claim-change", "true");
    edit_spec(&mut cluster, json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": {}}]}))?;
    cluster.set_image(WEB, "app:2")?.settle()?;
    assert_eq!([EventKind::Deleted, EventKind::Restarted].map(|kind| cluster.events_of(&[kind]).len()), [3, 0]);
    Ok(())
}
