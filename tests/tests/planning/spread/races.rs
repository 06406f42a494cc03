//! Admissions whose pods and status are not of the same moment.

use super::*;

/// The spread after a recount of these pods.
fn recounted(spread: &Value, workload: &Value, pods: &[Value]) -> TestResult<Value> {
    after(&plan(&[&[spread.clone(), workload.clone()], pods].concat())?, spread)
}

fn members(workload: &Value, zones: &str) -> Vec<Value> {
    zones
        .chars()
        .enumerate()
        .map(|(index, zone)| member(workload, &format!("web-{index}"), &zone.to_string()))
        .collect()
}

#[test]
fn a_view_older_than_the_status_overfills_nothing() -> TestResult {
    let (spread, workload) = (zones("ReplicaSet", json!([2, null])), web(4));
    let first = place(&[spread.clone(), workload.clone()], &vec![pod_of(&workload); 2])?;
    let named = |(pod, name): (&Value, &str)| merged(pod.clone(), json!({"metadata": {"name": name}}));
    let created: Vec<_> = first.pods.iter().zip(["x", "y"]).map(named).collect();
    let spread = recounted(&after(&first.plan, &spread)?, &workload, &created)?;
    assert!(!spread["status"].to_string().contains("creatingPods"));

    assert_eq!(place(&[spread, workload.clone()], &vec![pod_of(&workload); 2])?.subsets(), ["zone-b", "zone-b"]);
    Ok(())
}

#[test]
fn a_replacement_finds_the_vacancy_whichever_of_view_and_status_shows_it() -> TestResult {
    let (spread, workload) = (zones("ReplicaSet", json!([2, null])), web(4));
    let pods = members(&workload, "aabb");
    for (counted, seen) in [(&pods[..], &pods[1..]), (&pods[1..], &pods[..])] {
        let objects = [&[recounted(&spread, &workload, counted)?, workload.clone()], seen].concat();
        assert_eq!(place(&objects, &[pod_of(&workload)])?.subsets(), ["zone-a"]);
    }
    Ok(())
}

#[test]
fn a_replacement_that_neither_could_place_is_moved_by_the_recount() -> TestResult {
    let workload = web(4);
    let pods = members(&workload, "aabb");
    let spread = recounted(&zones("ReplicaSet", json!([2, null])), &workload, &pods)?;
    let placed = place(&[&[spread.clone(), workload.clone()], &pods[..]].concat(), &[pod_of(&workload)])?;
    assert_eq!(placed.subsets(), ["zone-b"]);

    let late = merged(placed.pods[0].clone(), json!({"metadata": {"name": "late"}}));
    let spread = after(&placed.plan, &spread)?;
    let truth = [&[workload.clone(), late], &pods[1..]].concat();
    let recount = plan(&[std::slice::from_ref(&spread), &truth].concat())?;
    let [deletion] = operations(&recount, Verb::Delete, "Pod")[..] else { panic!("{recount:?}") };
    assert_eq!((deletion.name.as_str(), &deletion.depends_on[..]), ("late", &[0][..]));

    // The view still shows the pod that was moved, and the status says that it goes.
    let again = place(&[&[after(&recount, &spread)?], &truth[..]].concat(), &[pod_of(&workload)])?;
    assert_eq!(again.subsets(), ["zone-a"]);
    Ok(())
}

#[test]
fn a_surplus_shrinks_when_one_of_its_pods_is_replaced() -> TestResult {
    let workload = web(5);
    let pods = members(&workload, "aaaab");
    let spread = recounted(&zones("ReplicaSet", json!([2, null])), &workload, &pods)?;
    let objects = [&[spread, workload.clone()], &pods[1..]].concat();
    assert_eq!(place(&objects, &[pod_of(&workload)])?.subsets(), ["zone-b"]);
    Ok(())
}

#[test]
fn a_reservation_ends_when_it_lapses_or_its_pod_leaves() -> TestResult {
    let (spread, workload) = (zones("ReplicaSet", json!([1, null])), web(2));
    let pod = [pod_of(&workload)];
    let first = place(&[spread.clone(), workload.clone()], &pod)?;
    let objects = [after(&first.plan, &spread)?, workload];
    assert_eq!(place_at(&objects, &pod, NOW + 29)?.subsets(), ["zone-b"]);
    assert_eq!(place_at(&objects, &pod, NOW + 30)?.subsets(), ["zone-a"]);
    let leaving = merged(first.pods[0].clone(), json!({"metadata": {"name": "x", "deletionTimestamp": rfc3339(NOW)}}));
    assert_eq!(place(&[&objects[..], &[leaving]].concat(), &pod)?.subsets(), ["zone-a"]);
    Ok(())
}

#[test]
fn a_pod_that_is_tried_again_keeps_its_one_reservation() -> TestResult {
    let (spread, workload) = (zones("CloneSet", json!([1, null])), clone_set(2, json!({})));
    let metadata = json!({"name": "web-x", "labels": {"controller-revision-hash": "web-5d"}});
    let pod = [merged(pod_of(&workload), json!({"metadata": metadata}))];
    let spread = after(&place(&[spread.clone(), workload.clone()], &pod)?.plan, &spread)?;
    assert!(spread["status"]["versionedSubsetStatuses"]["versionIgnored"][0]["creatingPods"]["web-x"].is_string());
    let again = place_at(&[spread, workload], &pod, NOW + 5)?;
    assert_eq!((again.subsets(), again.plan.operations.len()), (vec!["zone-a"], 0));
    Ok(())
}

#[test]
fn percentages_hold_when_the_view_has_not_seen_a_scale_out() -> TestResult {
    let workload = web(4);
    let objects =
        [&[zones("ReplicaSet", json!(["50%", "50%"])), workload.clone()], &members(&workload, "aabb")[..]].concat();
    assert_eq!(place(&objects, &vec![pod_of(&workload); 6])?.subsets(), ["zone-a", "zone-b"].repeat(3));
    Ok(())
}

#[test]
fn pods_that_a_quota_refused_leave_no_lasting_mark() -> TestResult {
    for seconds in [5, 15, 25, 35, 65] {
        let mut cluster = settled([zones("Deployment", json!([2, null]))].to_vec())?;
        cluster.pod_quota(1).apply(deployment(4, json!({})))?.run(seconds)?.lift_refusals().settle()?;
        assert_eq!(cluster.zones(), [("a", 2), ("b", 2)], "quota lifted after {seconds} seconds");
    }
    Ok(())
}

#[test]
fn a_lagging_controller_ends_with_the_layout() -> TestResult {
    for (lag, caps) in [(2, json!([3, null])), (20, json!([3, null])), (2, json!([3, 5])), (20, json!([3, 5]))] {
        let mut cluster = settled(zones("Deployment", caps.clone()))?;
        cluster.settings.view_lag = lag;
        let wanted = [("a", 3), ("b", 5)];
        assert_eq!(cluster.apply(deployment(8, json!({})))?.settle()?.zones(), wanted, "{lag} {caps} at first");
        let first = cluster.pods().into_iter().find(|pod| cluster.zone_of(pod) == Some("a")).unwrap();
        assert_eq!(cluster.guard(6, 10, 0).lose(first.name())?.settle()?.zones(), wanted, "{lag} {caps} after a loss");
        assert_eq!(cluster.set_image("Deployment/web", "app:2")?.settle()?.zones(), wanted, "{lag} {caps} updated");
    }
    Ok(())
}
