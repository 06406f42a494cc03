//! What may move between OpenKruise and podplan, and what handing back writes.

use podplan_service::verbs::Verb as Command;
use podplan_tests::*;

const SET: &str = "CloneSet/web";

fn ask(cluster: &mut Cluster, handover: &str, subject: &str) -> TestResult<Plan> {
    cluster.settings.options.insert("handover".into(), handover.into());
    let plan = cluster.plan(subject);
    cluster.settings.options.remove("handover");
    Ok(plan?)
}

fn obstacles(cluster: &mut Cluster, handover: &str, subject: &str) -> TestResult<String> {
    Ok(ask(cluster, handover, subject)?.waits.into_iter().map(|wait| wait.message).collect())
}

#[test]
fn a_workload_at_rest_or_in_mid_update_may_move() -> TestResult {
    let sets = [clone_set(4, json!({})), advanced_stateful_set(4, json!({})), advanced_daemon_set(json!({}))];
    for (set, name) in sets.into_iter().zip([SET, "StatefulSet/web", "DaemonSet/web"]) {
        let mut cluster = settled(set)?;
        let plan = ask(&mut cluster, "adopt", name)?;
        assert_eq!((plan.verdict(), &*plan.summary), (Verdict::Done, "podplan's plan touches no pod"));
        cluster.set_image(name, "app:2")?;
        assert_eq!(waits(&ask(&mut cluster, "adopt", name)?), [ReasonCode::WorkloadBehind]);
        let plan = ask(cluster.run(2)?, "adopt", name)?;
        assert_eq!((plan.verdict(), plan.operations.len()), (Verdict::Done, 0));
    }
    Ok(())
}

#[test]
fn a_workload_under_another_of_openkruises_controllers_moves_only_with_it() -> TestResult {
    let companions = [
        (workload_spread("CloneSet", json!([2, null]), json!({})), "would book places"),
        (rollout("CloneSet", json!([1]), json!({})), "through Kruise Rollouts"),
        (unavailable_budget(json!({"maxUnavailable": 1})), "guards updates"),
    ];
    for (companion, why) in companions {
        let mut cluster = settled([companion, clone_set(4, json!({}))])?;
        for handover in ["adopt", "keep"] {
            assert!(obstacles(&mut cluster, handover, SET)?.contains(why), "{why}");
        }
        assert_eq!(obstacles(&mut cluster, "adopt-all", SET)?, "");
    }
    let mut cluster = settled(united_deployment("cloneSetTemplate", 2, json!({"a": {}}), json!({})))?;
    let part = format!("CloneSet/{}", cluster.list("CloneSet")[0].name());
    assert!(obstacles(&mut cluster, "adopt", &part)?.contains("part of UnitedDeployment"));
    assert!(obstacles(&mut cluster, "adopt", "UnitedDeployment/web")?.contains("only with the whole cluster"));
    Ok(())
}

#[test]
fn a_budget_that_guards_only_removals_is_no_obstacle() -> TestResult {
    let only = json!({"metadata": {"annotations": {"kruise.io/pub-protect-operations": "DELETE,EVICT"}}});
    let mut cluster =
        settled([merged(unavailable_budget(json!({"maxUnavailable": 1})), only), clone_set(4, json!({}))])?;
    assert_eq!(obstacles(&mut cluster, "adopt", SET)?, "");
    Ok(())
}

#[test]
fn a_field_without_effect_or_a_plan_that_differs_is_an_obstacle() -> TestResult {
    let variable =
        json!([{"name": "app", "image": "app:1", "env": [{"name": "KRUISE_TERMINATE_SIDECAR_WHEN_JOB_EXIT"}]}]);
    let mut cluster = settled(clone_set(2, json!({"template": {"spec": {"containers": variable}}})))?;
    assert!(obstacles(&mut cluster, "adopt", SET)?.contains("has no effect"));

    let mut cluster = settled(clone_set(2, json!({})))?;
    let (pod, revision) = (cluster.pods()[0].name().to_owned(), cluster.get(SET)?["status"]["updateRevision"].clone());
    cluster.edit_status(SET, json!({"status": {"updateRevision": "web-other"}}))?;
    assert!(obstacles(&mut cluster, "adopt", SET)?.contains("and OpenKruise for other"));
    cluster.edit_status(SET, json!({"status": {"updateRevision": revision}}))?;
    cluster.edit(&format!("Pod/{pod}"), json!({"metadata": {"labels": {"controller-revision-hash": "web-old"}}}))?;
    assert!(obstacles(&mut cluster, "adopt", SET)?.contains("it is at rest"));
    Ok(())
}

#[test]
fn handing_back_stores_the_revisions_template_and_removes_podplans_marks() -> TestResult {
    let mut cluster = settled(clone_set(2, json!({})))?;
    let conditions = json!([{"type": "Planned", "status": "True"}, {"type": "FailedScale", "status": "True"}]);
    cluster.edit(SET, json!({"metadata": {"annotations": {"podplan.state/scatter": "x", "own": "y"}}}))?;
    cluster.edit_status(SET, json!({"status": {"conditions": conditions}}))?;
    let mut set = Value::clone(cluster.get(SET)?);
    for operation in &ask(&mut cluster, "hand-back", SET)?.operations {
        match body(operation)? {
            steps @ Value::Array(_) => {
                json_patch::patch(&mut set, &serde_json::from_value::<json_patch::Patch>(steps)?)?
            }
            merge => json_patch::merge(&mut set, &merge),
        }
    }
    let recorded = cluster.list("ControllerRevision")[0]["data"]["spec"]["template"].clone();
    assert_eq!(
        (&set["spec"]["template"]["spec"], &recorded["spec"]["dnsPolicy"]),
        (&recorded["spec"], &json!("ClusterFirst"))
    );
    assert_eq!(
        (&set["metadata"]["annotations"], &set["status"]["conditions"]),
        (&json!({"own": "y"}), &json!([conditions[1]]))
    );
    Ok(())
}

#[test]
fn an_aborted_revision_is_not_handed_back_until_it_is_undone() -> TestResult {
    let mut cluster = settled(clone_set(4, json!({})))?;
    cluster.set_image(SET, "app:2")?.run(2)?.command(SET, Command::Abort)?;
    let plan = ask(cluster.settle()?, "hand-back", SET)?;
    assert_eq!((waits(&plan), plan.operations.len()), (vec![ReasonCode::HandoverUnsafe], 0));
    cluster.command(SET, Command::Undo { to: None })?;
    assert_eq!(obstacles(&mut cluster, "hand-back", SET)?, "");
    Ok(())
}

#[test]
fn a_start_ordinal_that_openkruise_may_ignore_is_named_as_a_loss() -> TestResult {
    let mut cluster = settled(advanced_stateful_set(2, json!({"ordinals": {"start": 5}})))?;
    let plan = ask(&mut cluster, "hand-back", "StatefulSet/web")?;
    assert!(plan.warnings.iter().any(|it| it.message.contains("starts at ordinal 5")), "{:?}", plan.warnings);
    Ok(())
}

#[test]
fn a_pod_that_openkruise_has_marked_does_not_lose_its_claim_to_a_move() -> TestResult {
    let claim = json!({"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}});
    let mut cluster =
        settled(clone_set(2, json!({"volumeClaimTemplates": [claim], "updateStrategy": {"maxUnavailable": 1}})))?;
    let (subjects, pod) = (cluster.subjects(), format!("Pod/{}", cluster.list("Pod")[0].name()));
    cluster
        .freeze(subjects)
        .edit(&pod, json!({"metadata": {"labels": {"apps.kruise.io/specified-delete": "true"}}}))?;
    assert_eq!(waits(&ask(cluster.run(1)?, "adopt", SET)?), [ReasonCode::WorkloadBehind]);
    Ok(())
}
