//! What time alone changes: progress deadlines, and verdicts that turn stuck.

use podplan_tests::*;

fn workloads(spec: &Value) -> [(Value, &'static str); 2] {
    [(clone_set(1, spec.clone()), "CloneSet/web"), (deployment(1, spec.clone()), "Deployment/web")]
}

fn is_overdue(cluster: &Cluster, name: &str) -> TestResult<bool> {
    let is_in_plan = waits(cluster.last_plan(name)?).contains(&ReasonCode::DeadlineExceeded);
    assert_eq!(cluster.get(name)?.condition("Progressing")["reason"] == "ProgressDeadlineExceeded", is_in_plan);
    Ok(is_in_plan)
}

#[test]
fn a_flapping_pod_is_progress_only_once() -> TestResult {
    for (workload, name) in workloads(&json!({"progressDeadlineSeconds": 120, "minReadySeconds": 30})) {
        let mut cluster = settled([workload])?;
        cluster.set_image(name, "app:2")?.run(15)?;
        let pod = cluster.pods().into_iter().find(|pod| pod.image("app") == Some("app:2")).ok_or("no new pod")?;
        let mut overdue = Vec::new();
        for _ in 0..4 {
            cluster.set_sick(pod.name(), true)?.run(45)?.set_sick(pod.name(), false)?.run(5)?;
            overdue.push(is_overdue(&cluster, name)?);
        }
        assert_eq!(overdue, [false, false, true, true], "{name}");
    }
    Ok(())
}

#[test]
fn a_new_template_starts_the_deadline_again() -> TestResult {
    for (workload, name) in workloads(&json!({"progressDeadlineSeconds": 120})) {
        let mut cluster = settled([workload])?;
        cluster.break_image("app:2").break_image("app:3");
        for image in ["app:2", "app:3", "app:2"] {
            assert!(!is_overdue(cluster.set_image(name, image)?.run(0)?, name)?, "{name} {image}");
            assert!(!is_overdue(cluster.run(110)?, name)? && is_overdue(cluster.run(20)?, name)?, "{name} {image}");
        }
    }
    Ok(())
}

#[test]
fn a_verdict_that_time_turns_stuck_asks_to_be_called_then() -> TestResult {
    for (workload, name) in workloads(&json!({"progressDeadlineSeconds": i32::MAX})) {
        let mut cluster = settled([workload])?;
        let pod = cluster.pods().remove(0);
        let plan = cluster.set_sick(pod.name(), true)?.run(0)?.plan(name)?;
        assert_eq!((plan.verdict(), plan.requeue_after.map(|it| it.seconds)), (Verdict::Progressing, Some(601)));
        assert_eq!(cluster.run(601)?.last_plan(name)?.verdict(), Verdict::Stuck);
    }
    Ok(())
}
