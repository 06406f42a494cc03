//! When an update in place is over, for a CloneSet and a SidecarSet alike.

use podplan_simulator::{ImageNames, Quirks, image_digest};
use podplan_tests::*;

/// Each subject with its container, which is also its repository, and the annotation that records its patches.
const SUBJECTS: [(&str, &str, &str); 2] = [
    ("CloneSet/web", "app", "apps.kruise.io/inplace-update-state"),
    ("SidecarSet/log", "log", "kruise.io/sidecarset-inplace-update-state"),
];

fn six_pods(quirks: Quirks) -> TestResult<Cluster> {
    let strategy = json!({"updateStrategy": {"type": "InPlaceIfPossible", "maxUnavailable": 1}});
    let mut cluster = cluster()?;
    cluster.set_quirks(quirks).apply([sidecar_set(json!({})), clone_set(6, strategy)])?.settle()?.clear_events();
    cluster.guard(5, 6, 0);
    Ok(cluster)
}

#[test]
fn a_broken_digest_of_the_running_tag_takes_one_pod() -> TestResult {
    for (subject, name, _) in SUBJECTS {
        let (mut cluster, broken) = (six_pods(Quirks::default())?, format!("{name}:1@sha256:{}", "0".repeat(64)));
        cluster.break_image(&broken).set_image(subject, &broken)?.settle()?;
        assert_eq!(cluster.images(name), [(&*format!("{name}:1"), 5), (&*broken, 1)]);
        assert_eq!((cluster.available(), cluster.last_plan(subject)?.verdict()), (5, Verdict::Stuck));
    }
    Ok(())
}

#[test]
fn another_name_for_the_same_content_restarts_one_pod_at_a_time() -> TestResult {
    use ImageNames::*;
    for (subject, name, _) in SUBJECTS {
        let (original, copy) = (format!("{name}:1"), format!("{name}:copy"));
        let pinned = format!("{original}@{}", image_digest(&original));
        for (image_names, notice_seconds, clock_skew_seconds) in [(OriginalTag, 0, 0), (NewestTag, 4, 40)] {
            let retags = [(copy.clone(), original.clone())].into();
            let quirks = Quirks { image_names, notice_seconds, clock_skew_seconds, retags, ..Quirks::default() };
            let mut cluster = six_pods(quirks)?;
            for image in [&copy, &format!("docker.io/library/{original}"), &pinned] {
                cluster.clear_events().set_image(subject, image)?.settle()?;
                assert_eq!(cluster.events_of(&[EventKind::Restarted]).len(), 6, "{image}");
                assert_eq!((cluster.available(), cluster.last_plan(subject)?.verdict()), (6, Verdict::Done));
            }
        }
    }
    Ok(())
}

#[test]
fn a_patch_that_is_taken_back_before_the_kubelet_sees_it_ends_without_a_restart() -> TestResult {
    for (subject, name, _) in SUBJECTS {
        let mut cluster = six_pods(Quirks { notice_seconds: 4, ..Quirks::default() })?;
        cluster.set_image(subject, &format!("{name}:2"))?.run(1)?.set_image(subject, &format!("{name}:1"))?.settle()?;
        let restarts = |pod: &Object| pod["status"]["containerStatuses"].to_string().contains("\"restartCount\":1");
        assert!(!cluster.pods().iter().any(|pod| restarts(pod)));
        assert_eq!((cluster.available(), cluster.last_plan(subject)?.verdict()), (6, Verdict::Done));
    }
    Ok(())
}

#[test]
fn an_update_that_recorded_only_the_image_id_is_finished_once_the_container_is_new() -> TestResult {
    for (subject, name, annotation) in SUBJECTS {
        let mut cluster = six_pods(Quirks { notice_seconds: 0, ..Quirks::default() })?;
        let image = format!("docker.io/library/{name}:1");
        cluster
            .run(100)?
            .set_quirks(Quirks { notice_seconds: 4, ..Quirks::default() })
            .set_image(subject, &image)?
            .run(0)?;
        let pod = cluster.pods().into_iter().find(|pod| pod.image(name) == Some(&image)).ok_or("no pod is patched")?;
        let mut state: Value = serde_json::from_str(pod.annotation(annotation).ok_or("no state")?)?;
        let own = if name == "log" { &mut state["log"] } else { &mut state };
        let last = &mut own["lastContainerStatuses"][name];
        *last = json!({"imageID": last["imageID"]});
        cluster
            .edit(&pod.key.path(), json!({"metadata": {"annotations": {annotation: state.to_string()}}}))?
            .settle()?;
        assert_eq!((cluster.images(name), cluster.available()), (vec![(&*image, 6)], 6));
    }
    Ok(())
}

#[test]
fn a_crash_loop_shows_by_its_exits_and_a_stop_for_an_update_is_none() -> TestResult {
    for (subject, name, _) in SUBJECTS {
        let mut cluster = six_pods(Quirks::default())?;
        let image = format!("{name}:2");
        cluster.set_image(subject, &image)?.run(0)?;
        // The restarts, the end of a run that began at midnight, and what is made of that.
        for (restarts, finished, verdict, cause) in [
            (0, "00:00:06", Verdict::Progressing, ""),
            (1, "00:00:06", Verdict::Progressing, ""),
            (2, "00:00:06", Verdict::Stuck, "CrashLoopBackOff after 2 restarts"),
            (2, "00:10:00", Verdict::Progressing, ""),
        ] {
            let run = json!({"startedAt": "2020-01-01T00:00:00Z", "finishedAt": format!("2020-01-01T{finished}Z")});
            let status =
                json!({"ready": false, "restartCount": restarts, "state": {"running": null, "terminated": run}});
            let found = plan_with_status(&cluster, subject, (name, &image), &status)?;
            assert_eq!(found.verdict(), verdict, "{subject} after {restarts}: {:?}", found.waits);
            assert!(format!("{:?}", found.waits).contains(cause), "{:?}", found.waits);
        }
        let status = json!({"ready": false, "state": {"running": null, "waiting": {"reason": "CrashLoopBackOff"}}});
        let waits = plan_with_status(&cluster, subject, (name, &image), &status)?.waits;
        assert!(format!("{waits:?}").contains("has not started on its new image"), "{waits:?}");
    }
    Ok(())
}

/// The subject's plan if the container that has this image reported that status.
fn plan_with_status(cluster: &Cluster, subject: &str, (name, image): (&str, &str), status: &Value) -> TestResult<Plan> {
    let mut objects = cluster.snapshot();
    objects.sort_by_key(|it| !subject.starts_with(it["kind"].as_str().unwrap_or("?")));
    let is_patched = |it: &&mut Value| it["kind"] == "Pod" && it["spec"].to_string().contains(image);
    let pod = objects.iter_mut().find(is_patched).ok_or("no pod is patched")?;
    for it in pod["status"]["containerStatuses"].as_array_mut().into_iter().flatten().filter(|it| it["name"] == name) {
        *it = merged(it.take(), status.clone());
    }
    for it in pod["status"]["conditions"].as_array_mut().into_iter().flatten().filter(|it| it["type"] == "Ready") {
        // A pod that has long been unready is stuck for that alone.
        *it = json!({"type": "Ready", "status": "False", "lastTransitionTime": "2100-01-01T00:00:00Z"});
    }
    Ok(plan(&objects)?)
}
