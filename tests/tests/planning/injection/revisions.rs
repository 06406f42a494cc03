//! Which revision a new pod gets.

use super::*;

const SET: &str = "SidecarSet/log";

fn version(version: &str) -> Value {
    json!({"metadata": {"labels": {"apps.kruise.io/sidecarset-custom-version": version}}})
}

/// Four pods on version 1, which is pinned, after the set has moved on to version 2.
fn pinned(policy: &str, strategy: Value) -> TestResult<Cluster> {
    let mut cluster = settled([merged(sidecar_set(json!({})), version("1")), replica_set("web", 4, json!({}))])?;
    let spec = json!({
        "containers": [{"name": "log", "image": "log:2"}], "updateStrategy": strategy,
        "injectionStrategy": {"revision": {"customVersion": "1", "policy": policy}},
    });
    cluster.edit(SET, merged(version("2"), json!({"spec": spec})))?.settle()?.clear_events();
    Ok(cluster)
}

fn born_with(cluster: &Cluster) -> TestResult<Value> {
    Ok(inject(&cluster.snapshot(), pod(json!({})))?.first()["image"].clone())
}

fn on_latest(pods: &[Injected]) -> usize {
    pods.iter().filter(|pod| pod.first()["image"] == "log:2").count()
}

#[test]
fn the_selector_decides_under_either_policy_unless_the_pin_is_strict() -> TestResult {
    for policy in ["Always", "Partial"] {
        assert_eq!(born_with(&pinned(policy, json!({"selector": {"matchLabels": {"app": "db"}}}))?)?, "log:1");
        let mut cluster = pinned(policy, json!({"selector": {"matchLabels": {"app": "web"}}}))?;
        assert_eq!(born_with(&cluster)?, "log:2");
        cluster.edit(SET, json!({"metadata": {"annotations": {"podplan/strict-pin": "true"}}}))?;
        assert_eq!(born_with(&cluster)?, "log:1");
    }
    Ok(())
}

#[test]
fn a_pin_holds_when_the_version_is_not_bumped() -> TestResult {
    let pin = json!({"injectionStrategy": {"revision": {"customVersion": "1"}}});
    let mut cluster = settled(merged(sidecar_set(pin), version("1")))?;
    cluster.set_image(SET, "log:2")?.settle()?;
    assert_eq!(born_with(&cluster)?, "log:1");
    assert_eq!(warnings(cluster.last_plan(SET)?), [ReasonCode::FieldIgnored]);
    Ok(())
}

#[test]
fn a_pin_holds_when_only_the_version_is_bumped() -> TestResult {
    let spec = json!({"customVersion": "1", "injectionStrategy": {"revision": {"customVersion": "1"}}});
    let mut cluster = settled(merged(sidecar_set(spec), json!({"apiVersion": "apps.kruise.io/v1beta1"})))?;
    cluster.edit(SET, json!({"spec": {"customVersion": "2"}}))?.settle()?;
    assert_eq!(cluster.list("ControllerRevision")[0].label("apps.kruise.io/sidecarset-custom-version"), Some("2"));
    assert_eq!(born_with(&cluster)?, "log:1");
    Ok(())
}

#[test]
fn a_missing_revision_refuses_the_pod() -> TestResult {
    let set = sidecar_set(json!({"injectionStrategy": {"revision": {"revisionName": "log-gone"}}}));
    inject(&[set], pod(json!({})))?.assert_refused(ReasonCode::PinnedRevisionMissing, "log-gone");
    Ok(())
}

#[test]
fn a_burst_in_one_call_is_counted_and_reserved_once() -> TestResult {
    let cluster = pinned("Partial", json!({"partition": "50%"}))?;
    let mut request = request(&cluster.snapshot(), &vec![pod(json!({})); 10]);
    let (plan, pods) = answer(&request)?;
    assert_eq!((on_latest(&pods), plan.operations.len()), (5, 1));
    assert_eq!(
        body(&plan.operations[0])?["metadata"]["resourceVersion"],
        cluster.get(SET)?["metadata"]["resourceVersion"]
    );

    request.pods.iter_mut().for_each(|admission| admission.dry_run = true);
    assert_eq!(answer(&request)?.0.operations, []);
    Ok(())
}

#[test]
fn a_reservation_holds_the_only_place_until_it_lapses() -> TestResult {
    let mut cluster = pinned("Partial", json!({"partition": "50%"}))?;
    let upgraded = cluster.pods().into_iter().find(|pod| pod.image("log") == Some("log:2")).ok_or("none upgraded")?;
    let mut objects = cluster.snapshot();
    objects.retain(|object| object["metadata"]["name"] != upgraded.name());
    let ask = |objects: &[Value], id: &str, later: i64| {
        let mut request = request(objects, &[pod(json!({}))]);
        (request.pods[0].request_id, request.now) = (id.into(), Some(timestamp(cluster.now() + later)));
        answer(&request)
    };
    let (plan, first) = ask(&objects, "first", 0)?;
    let reservation = body(&plan.operations[0])?;
    let set = objects.iter_mut().find(|object| object["kind"] == "SidecarSet").ok_or("no set")?;
    *set = merged(set.clone(), reservation.clone());

    assert_eq!((on_latest(&first), on_latest(&ask(&objects, "second", 59)?.1)), (1, 0));
    assert_eq!(on_latest(&ask(&objects, "second", 60)?.1), 1);
    let (again, repeated) = ask(&objects, "first", 1)?;
    assert_eq!((on_latest(&repeated), again.operations.len()), (1, 0));

    cluster.edit(SET, reservation)?.settle()?;
    assert_eq!(cluster.get(SET)?.annotation("podplan.state/reservations"), None);
    Ok(())
}

#[test]
fn scaling_out_keeps_the_share_without_a_restart() -> TestResult {
    let mut cluster = pinned("Partial", json!({"partition": "50%"}))?;
    for replicas in 5..=10 {
        cluster.scale("ReplicaSet/web", replicas)?.run(2)?;
    }
    assert_eq!(cluster.settle()?.images("log"), [("log:1", 5), ("log:2", 5)]);
    assert_eq!(cluster.events_of(&[EventKind::Restarted]).len(), 0);
    assert_eq!(cluster.get(SET)?.annotation("podplan.state/reservations"), None);
    Ok(())
}
