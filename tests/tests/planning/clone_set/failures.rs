//! Operations that fail, plans that are bounded, and objects that are missing.

use podplan_api::v1;

use super::*;

#[test]
fn a_quota_shows_in_a_wait_and_a_condition_until_it_is_lifted() -> TestResult {
    let mut cluster = settled([clone_set(2, json!({}))])?;
    cluster.pod_quota(3).scale(WEB, 9)?.run(200)?;
    let plan = cluster.last_plan(WEB)?;
    assert_eq!(
        (plan.verdict(), waits(plan)[0], cluster.pods().len()),
        (Verdict::Stuck, ReasonCode::OperationFailed, 3)
    );
    assert!(plan.failures.iter().all(|failure| failure.attempts < 12), "backed off: {:?}", plan.failures);
    assert_eq!(condition(&cluster, "FailedScale")?["status"], "True");
    cluster.lift_refusals().run(90)?;
    assert_eq!((cluster.available(), condition(&cluster, "FailedScale")?), (9, Value::Null));
    Ok(())
}

#[test]
fn a_denied_deletion_lets_another_pod_go() -> TestResult {
    let mut cluster = settled([strategy(4, json!({"maxUnavailable": 1}))])?;
    cluster.guard(3, 4, 0).set_image(WEB, "app:2")?;
    let first = operations(&cluster.plan(WEB)?, Verb::Delete, "Pod")[0].name.clone();
    cluster.deny(move |request| request.action == Action::Delete && *request.key.name == first).run(200)?;
    assert_eq!(cluster.images("app"), [("app:1", 1), ("app:2", 3)]);
    assert_eq!(waits(cluster.last_plan(WEB)?), [ReasonCode::OperationFailed]);
    assert_eq!(cluster.lift_refusals().run(90)?.images("app"), [("app:2", 4)]);
    Ok(())
}

#[test]
fn creations_fan_out_from_one() -> TestResult {
    let plan = plan(&[clone_set(7, json!({}))])?;
    let depends_on: Vec<_> = operations(&plan, Verb::Create, "Pod").iter().map(|op| op.depends_on.clone()).collect();
    assert_eq!(depends_on, [vec![0], vec![0, 1], vec![0, 1], vec![0, 2], vec![0, 2], vec![0, 3], vec![0, 3]]);
    Ok(())
}

#[test]
fn a_bounded_plan_keeps_its_status_and_says_that_more_is_due() -> TestResult {
    let plan = plan(&[clone_set(2_000_000_000, json!({}))])?;
    assert_eq!((plan.operations.len(), plan.operations[999].subresource.as_str()), (1000, "status"));
    assert!(waits(&plan).contains(&ReasonCode::OperationLimit));
    for max_operations in [1, 2, 3] {
        let mut cluster =
            settled([strategy(5, json!({"type": "InPlaceIfPossible", "maxSurge": 1, "maxUnavailable": 2}))])?;
        cluster.settings.max_operations = max_operations;
        cluster.guard(3, 6, 0).set_image(WEB, "app:2")?.settle()?;
        assert_eq!((cluster.images("app"), cluster.last_plan(WEB)?.verdict()), (vec![("app:2", 5)], Verdict::Done));
    }
    Ok(())
}

#[test]
fn pods_that_are_not_listed_are_asked_for_and_never_taken_for_absent() -> TestResult {
    let mut objects = v1::Objects { listed: Vec::new(), ..complete(&[clone_set(3, json!({}))]) };
    let plan_with = |objects: &v1::Objects| {
        let form = Some(v1::plan_update_request::Form::Objects(objects.clone()));
        let request =
            v1::PlanUpdateRequest { now: Some(podplan_simulator::timestamp(NOW)), form, ..Default::default() };
        podplan_service::plan_update(&request).map(|response| response.plan.unwrap_or_default())
    };
    let asking = plan_with(&objects)?;
    assert!(asking.operations.is_empty() && asking.needs.iter().any(|need| need.resource == "pods"));
    objects.listed = asking.needs;
    assert_eq!(operations(&plan_with(&objects)?, Verb::Create, "Pod").len(), 3);
    objects.listed.iter_mut().for_each(|listing| listing.label_selector = "app=other".into());
    assert!(plan_with(&objects)?.operations.is_empty());
    Ok(())
}
