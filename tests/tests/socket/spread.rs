//! Replacing pods that are older than their WorkloadSpread gives the layout that it asks for.

use podplan_tests::{Cluster, EventKind, TestResult, json};

use crate::{example, play, variant};

fn assert_layout(cluster: &Cluster) {
    assert_eq!(cluster.events_of(&[EventKind::Created]).len(), 5);
    assert_eq!(cluster.zones(), [("a", 2), ("b", 3)]);
    let preferred =
        "/spec/affinity/nodeAffinity/preferredDuringSchedulingIgnoredDuringExecution/0/preference/matchFields";
    for pod in cluster.pods() {
        assert_eq!(pod.pointer(preferred).is_some(), cluster.zone_of(&pod) == Some("a"), "{}", pod.key);
    }
}

#[test]
fn a_restart_leaves_two_and_three() -> TestResult {
    play([()], |cluster, ()| {
        cluster.apply(example("spread/1-cloneset.yaml")?)?.settle()?;
        cluster.apply(example("spread/2-workloadspread.yaml")?)?.settle()?;
        cluster.clear_events().guard(4, 5, 0).apply(example("spread/3-restart.yaml")?)?.settle()?;
        assert_layout(cluster);
        Ok(())
    })
}

#[test]
fn every_restart_does_so_with_or_without_a_surge() -> TestResult {
    let limits = [(0, None), (1, None), (3, None), (2, Some(3))];
    let cases = ["CloneSet", "Deployment"].into_iter().flat_map(|kind| limits.map(|(surge, cap)| (kind, surge, cap)));
    play(cases, |cluster, &(kind, surge, cap_of_b)| {
        let unavailable = usize::from(surge == 0);
        let limits = json!({"maxSurge": surge, "maxUnavailable": unavailable});
        let (api_version, spec) = match kind {
            "CloneSet" => ("apps.kruise.io/v1alpha1", json!({"updateStrategy": limits})),
            _ => ("apps/v1", json!({"strategy": {"rollingUpdate": limits}})),
        };
        let workload = json!({"apiVersion": api_version, "kind": kind, "spec": spec});
        cluster.apply(variant("spread/1-cloneset.yaml", workload.clone())?)?.settle()?;
        let target = json!({"spec": {"targetRef": {"apiVersion": api_version, "kind": kind}}});
        cluster.apply(variant("spread/2-workloadspread.yaml", target)?)?;
        if let Some(cap) = cap_of_b {
            cluster.edit(
                "WorkloadSpread/zones",
                json!([{"op": "add", "path": "/spec/subsets/1/maxReplicas", "value": cap}]),
            )?;
        }
        cluster.settle()?.guard(5 - unavailable, 5 + surge, 0);
        cluster.clear_events().apply(variant("spread/3-restart.yaml", workload)?)?.settle()?;
        assert_layout(cluster);
        cluster.clear_events().set_image(&format!("{kind}/web"), "app:2")?.settle()?;
        assert_layout(cluster);
        Ok(())
    })
}

/// These kinds have no rolling update here, so their pods are deleted one after the other.
#[test]
fn replacing_the_pods_of_other_kinds_does_so_too() -> TestResult {
    let kinds = [("apps/v1", "ReplicaSet"), ("apps/v1", "StatefulSet"), ("batch/v1", "Job")];
    play(kinds, |cluster, &(api_version, kind)| {
        let spec = if kind == "Job" { json!({"replicas": null, "parallelism": 5}) } else { json!({}) };
        cluster
            .apply(variant("spread/1-cloneset.yaml", json!({"apiVersion": api_version, "kind": kind, "spec": spec}))?)?
            .settle()?;
        let target = json!({"spec": {"targetRef": {"apiVersion": api_version, "kind": kind}}});
        cluster.apply(variant("spread/2-workloadspread.yaml", target)?)?.settle()?.clear_events();
        for pod in cluster.pods() {
            cluster.delete(&pod.key.to_string())?.settle()?;
        }
        assert_layout(cluster);
        Ok(())
    })
}
