//! What becomes of claims.

use super::*;

fn with_claims(replicas: u32, size: &str, spec: Value) -> Value {
    let claim = json!({"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": size}}}});
    parallel(replicas, json!({}), merged(json!({"volumeClaimTemplates": [claim]}), spec))
}

fn retaining(policy: Value) -> Value {
    with_claims(3, "1Gi", json!({"persistentVolumeClaimRetentionPolicy": policy}))
}

fn claims(cluster: &Cluster, pointer: &str) -> Vec<Value> {
    cluster.list("PersistentVolumeClaim").iter().map(|claim| claim.pointer(pointer).unwrap().clone()).collect()
}

#[test]
fn claims_outlast_everything_by_default() -> TestResult {
    let mut cluster = settled(retaining(json!({})))?;
    let before = claims(&cluster, "/metadata/uid");
    cluster
        .set_image(WEB, "app:2")?
        .settle()?
        .scale(WEB, 0)?
        .settle()?
        .scale(WEB, 3)?
        .settle()?
        .delete(WEB)?
        .settle()?;
    assert_eq!((claims(&cluster, "/metadata/uid"), before.len()), (before, 3));
    Ok(())
}

#[test]
fn a_policy_deletes_the_claims_of_a_scale_in_and_not_of_a_reserved_ordinal() -> TestResult {
    let mut cluster = settled(retaining(json!({"whenScaled": "Delete"})))?;
    edit_spec(&mut cluster, json!({"reserveOrdinals": [1]}))?.settle()?.scale(WEB, 2)?.check_at_rest()?;
    assert_eq!(claims(&cluster, "/metadata/name"), ["data-web-0", "data-web-1", "data-web-2"]);
    Ok(())
}

#[test]
fn claims_go_with_their_set_only_while_the_policy_says_so() -> TestResult {
    for (policy, left) in [("Delete", 0), ("Retain", 3)] {
        let mut cluster = settled(retaining(json!({"whenDeleted": "Delete"})))?;
        cluster.apply(retaining(json!({"whenDeleted": policy})))?.settle()?.delete(WEB)?.settle()?;
        assert_eq!(claims(&cluster, "/metadata/name").len(), left, "{policy}");
    }
    Ok(())
}

#[test]
fn claims_grow_on_request_and_never_shrink() -> TestResult {
    for (strategy, wanted) in [("OnPodRollingUpdate", "2Gi"), ("OnDelete", "1Gi")] {
        let sized = |size| with_claims(2, size, json!({"volumeClaimUpdateStrategy": {"type": strategy}}));
        let mut cluster = settled(sized("1Gi"))?;
        cluster.apply(sized("2Gi"))?.settle()?.apply(sized("500Mi"))?.check_at_rest()?;
        assert_eq!(claims(&cluster, "/status/capacity/storage"), [wanted; 2]);
        assert!(cluster.events().is_empty());
    }
    Ok(())
}

#[test]
fn making_lower_ordinals_wanted_is_no_scale_in() -> TestResult {
    for numbering in [json!({"reserveOrdinals": [1, 2]}), json!({"ordinals": {"start": 5}})] {
        let plain = retaining(json!({"whenScaled": "Delete"}));
        let mut cluster = settled(merged(plain.clone(), json!({"spec": numbering})))?;
        let before = claims(&cluster, "/metadata/uid");
        assert_eq!(on(cluster.apply(plain)?.check_at_rest()?, "app:1"), [0, 1, 2]);
        assert!(before.iter().all(|claim| claims(&cluster, "/metadata/uid").contains(claim)));
    }
    Ok(())
}

#[test]
fn a_claim_that_cannot_grow_keeps_no_lost_pod_from_returning() -> TestResult {
    let spec =
        json!({"podManagementPolicy": "OrderedReady", "volumeClaimUpdateStrategy": {"type": "OnPodRollingUpdate"}});
    let mut objects = settled(with_claims(2, "1Gi", spec))?.snapshot();
    objects.retain(|object| object["metadata"]["name"] != "web-1");
    let claim = objects.iter_mut().find(|object| object["metadata"]["name"] == "data-web-0").unwrap();
    claim["status"]["capacity"]["storage"] = "500Mi".into();
    assert!(creates_a_pod(&objects)?);
    Ok(())
}
