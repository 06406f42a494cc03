//! Manifests as people write them.

use super::*;

#[test]
fn a_wrong_value_is_named_with_what_would_be_right() {
    let update = |strategy: Value| json!({"updateStrategy": strategy});
    for (spec, complaint) in [
        (
            update(json!({"maxSurge": "three"})),
            r#"spec.updateStrategy.maxSurge must be a whole number that is not negative, such as 3, or a percentage, such as "25%"; it is "three""#,
        ),
        (
            update(json!({"maxSurge": 0, "maxUnavailable": "0%"})),
            "spec.updateStrategy.maxUnavailable and maxSurge are both 0",
        ),
        (
            update(json!({"maxUnavailible": 1})),
            "spec.updateStrategy.maxUnavailible is not a known field; did you mean maxUnavailable?",
        ),
        (update(json!({"rollingUpdate": {}})), "spec.updateStrategy.rollingUpdate is not a known field"),
        (update(json!({"type": "Recreate"})), "spec.updateStrategy.type must be one of ReCreate, InPlaceIfPossible"),
        (
            update(json!({"type": "InPlaceOnly", "maxSurge": 1})),
            "spec.updateStrategy.maxSurge must be 0 with InPlaceOnly",
        ),
        (
            json!({"selector": {"matchLabels": {"app": "shop"}}}),
            "spec.template.metadata.labels must match spec.selector, which requires app=shop",
        ),
        (json!({"replicas": -1}), "spec.replicas must be a whole number from 0"),
        (json!({"replica": 2}), "spec.replica is not a known field; did you mean replicas?"),
    ] {
        let message = plan(&[clone_set(3, spec)]).unwrap_err().to_string();
        assert!(message.starts_with(&format!("CloneSet shop/web: {complaint}")), "{message}");
    }
}

#[test]
fn an_unknown_option_is_an_error_and_an_unknown_field_a_warning() -> TestResult {
    let annotated =
        merged(clone_set(1, json!({})), json!({"metadata": {"annotations": {"podplan/count-terminatin": "true"}}}));
    assert!(plan(&[annotated]).unwrap_err().to_string().ends_with("did you mean count-terminating?"));
    assert_eq!(warnings(&plan(&[clone_set(1, json!({"ofALaterRelease": 1}))])?), [ReasonCode::FieldIgnored]);
    Ok(())
}

#[test]
fn a_manifest_without_a_uid_or_a_status_finds_its_pods_and_its_revision() -> TestResult {
    let manifest = clone_set(3, json!({}));
    let mut objects = settled([manifest.clone()])?.snapshot();
    objects.retain(|object| object["kind"] != "CloneSet");
    objects.insert(0, manifest);
    let plan = plan(&objects)?;
    assert_eq!((plan.verdict(), plan.operations.len()), (Verdict::Done, 1));
    Ok(())
}

#[test]
fn an_unreadable_pod_matters_only_in_the_subjects_namespace() -> TestResult {
    let broken = |namespace| {
        merged(pod(json!({})), json!({"metadata": {"name": "x", "namespace": namespace, "labels": {"v": 1}}}))
    };
    plan(&[clone_set(1, json!({})), broken("elsewhere")])?;
    let message = plan(&[clone_set(1, json!({})), broken(NAMESPACE)]).unwrap_err().to_string();
    assert_eq!(message, "Pod shop/x: metadata.labels.v must be a string in quotes");
    Ok(())
}

#[test]
fn a_status_that_speaks_of_absent_objects_is_warned_of() -> TestResult {
    let alone = merged(clone_set(3, json!({})), json!({"status": {"replicas": 3, "updateRevision": "web-x"}}));
    assert_eq!(warnings(&plan(&[alone])?), [ReasonCode::InputIncomplete; 2]);
    Ok(())
}
