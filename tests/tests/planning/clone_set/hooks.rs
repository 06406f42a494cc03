//! Lifecycle hooks.

use super::*;

fn hooked(name: &str, marks_not_ready: bool) -> Value {
    let spec = json!({
        "lifecycle": {name: {"labelsHandler": {"hook": "on"}, "markPodNotReady": marks_not_ready}},
        "template": {"metadata": {"labels": {"hook": "on"}}},
        "updateStrategy": {"type": if name == "inPlaceUpdate" { "InPlaceIfPossible" } else { "ReCreate" }, "maxUnavailable": 1},
    });
    clone_set(2, spec)
}

fn in_state(cluster: &Cluster, state: &str) -> Vec<String> {
    let pods = cluster.pods().into_iter().filter(|pod| pod.label("lifecycle.apps.kruise.io/state") == Some(state));
    pods.map(|pod| pod.name().to_owned()).collect()
}

#[test]
fn pre_delete_holds_one_pod_at_a_time() -> TestResult {
    let mut cluster = settled([hooked("preDelete", true)])?;
    cluster.guard(1, 2, 0).set_image(WEB, "app:2")?;
    for _ in 0..2 {
        let held = in_state(cluster.settle()?, "PreparingDelete");
        assert_eq!(
            (held.len(), cluster.available(), waits(cluster.last_plan(WEB)?)[0]),
            (1, 1, ReasonCode::LifecycleHook)
        );
        label(&mut cluster, &held[0], json!({"hook": null}))?;
    }
    assert_eq!(cluster.settle()?.images("app"), [("app:2", 2)]);
    Ok(())
}

#[test]
fn a_draining_pod_returns_when_the_scale_in_is_taken_back() -> TestResult {
    let mut cluster = settled([hooked("preDelete", false)])?;
    assert_eq!(in_state(cluster.scale(WEB, 1)?.settle()?, "PreparingDelete").len(), 1);
    assert_eq!(in_state(cluster.scale(WEB, 2)?.settle()?, "Normal").len(), 2);
    assert!(cluster.events().is_empty());
    Ok(())
}

#[test]
fn a_draining_pod_is_replaced_early_on_request() -> TestResult {
    let early = json!({"metadata": {"labels": {"apps.kruise.io/cloneset-scaling-exclude-preparing-delete": "true"}}});
    let mut cluster = settled([merged(hooked("preDelete", false), early)])?;
    let pod = names(&cluster).remove(0);
    label(&mut cluster, &pod, json!({"apps.kruise.io/specified-delete": "true"}))?;
    cluster.settle()?;
    assert_eq!((in_state(&cluster, "PreparingDelete"), in_state(&cluster, "Normal").len()), (vec![pod], 2));
    Ok(())
}

#[test]
fn the_update_hook_brackets_the_restart() -> TestResult {
    let mut cluster = settled([hooked("inPlaceUpdate", true)])?;
    cluster.guard(1, 2, 0).set_image(WEB, "app:2")?;
    for updated in 1..=2 {
        let pod = in_state(cluster.settle()?, "PreparingUpdate").remove(0);
        label(&mut cluster, &pod, json!({"hook": null}))?;
        assert_eq!(in_state(cluster.settle()?, "Updated"), std::slice::from_ref(&pod));
        assert_eq!(cluster.events_of(&[EventKind::Restarted]).len(), updated);
        label(&mut cluster, &pod, json!({"hook": "on"}))?;
    }
    assert_eq!(cluster.settle()?.last_plan(WEB)?.verdict(), Verdict::Done);
    Ok(())
}

#[test]
fn a_revert_while_the_hook_holds_makes_the_pod_ready_again() -> TestResult {
    let mut cluster = settled([hooked("inPlaceUpdate", true)])?;
    assert_eq!(cluster.set_image(WEB, "app:2")?.settle()?.available(), 1);
    assert_eq!(cluster.set_image(WEB, "app:1")?.settle()?.available(), 2);
    assert_eq!(in_state(&cluster, "Normal").len(), 2);
    Ok(())
}

#[test]
fn pre_normal_keeps_a_pod_from_counting_as_available() -> TestResult {
    let mut cluster =
        settled([clone_set(1, json!({"lifecycle": {"preNormal": {"labelsHandler": {"registered": "yes"}}}}))])?;
    assert_eq!(cluster.get(WEB)?["status"]["availableReplicas"], 0);
    let pod = names(&cluster).remove(0);
    label(&mut cluster, &pod, json!({"registered": "yes"}))?;
    assert_eq!(cluster.settle()?.get(WEB)?["status"]["availableReplicas"], 1);
    Ok(())
}
