//! Which sets apply, and which objects that takes.

use super::*;

fn namespace(team: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": {"team": team}}})
}

#[test]
fn every_set_says_why_it_applied_or_did_not() -> TestResult {
    let canary = json!({"apps.kruise.io/sidecarset-canary": "true", "apps.kruise.io/sidecarset-base": "d"});
    let objects = [
        named("a", json!({"selector": {"matchLabels": {"app": "db"}}})),
        named("b", json!({"namespace": "other"})),
        named("c", json!({"injectionStrategy": {"paused": true}})),
        named("d", json!({})),
        merged(named("e", json!({})), json!({"metadata": {"annotations": canary}})),
    ];
    let injected = inject(&objects, pod(json!({})))?;
    use ReasonCode::*;
    assert_eq!(
        injected.findings(),
        [SelectorMismatch, NamespaceMismatch, InjectionPaused, ReplacedByCanary, InjectedLatest]
    );
    assert_eq!(injected.names("containers"), ["e", "app"]);
    Ok(())
}

#[test]
fn a_namespace_and_a_namespace_selector_both_apply() -> TestResult {
    for (only, team, is_injected) in [(NAMESPACE, "a", true), (NAMESPACE, "b", false), ("other", "a", false)] {
        let set = sidecar_set(json!({"namespace": only, "namespaceSelector": {"matchLabels": {"team": "a"}}}));
        assert_eq!(inject(&[set, namespace(team)], pod(json!({})))?.result.patch.is_some(), is_injected);
    }
    Ok(())
}

#[test]
fn a_broken_set_affects_only_the_pods_that_it_selects() -> TestResult {
    let objects = [
        sidecar_set(json!({"updateStrategy": {"maxUnavailable": "three"}})),
        named("db", json!({"selector": {"matchLabels": {"app": "db"}}, "containers": 7})),
        named("no-selector", json!({"selector": null})),
        merged(named("unreadable", json!({})), json!({"metadata": {"labels": 7}})),
    ];
    let db = merged(pod(json!({})), json!({"metadata": {"labels": {"app": "db"}}}));
    let (plan, pods) = answer(&request(&objects, &[pod(json!({})), db]))?;
    assert_eq!(pods[0].names("containers"), ["log", "app"]);
    pods[1].assert_refused(ReasonCode::SourceInvalid, "SidecarSet db: spec.containers must be a list");
    assert_eq!(warnings(&plan), [ReasonCode::ObjectInvalid; 3]);
    Ok(())
}

#[test]
fn no_more_is_asked_for_than_is_needed() -> TestResult {
    let pin = |policy: &str, partition: u32| {
        let revision = json!({"customVersion": "1", "policy": policy});
        json!({"injectionStrategy": {"revision": revision}, "updateStrategy": {"partition": partition}})
    };
    for (spec, wanted) in [
        (json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": NAMESPACE}}}), vec![]),
        (json!({"namespaceSelector": {"matchLabels": {"team": "a"}}}), vec!["Namespace"]),
        (json!({"patchPodMetadata": [{"annotations": {"k": "v"}}]}), vec!["ConfigMap"]),
        (pin("Always", 2), vec!["ControllerRevision"]),
        (pin("Partial", 0), vec!["ControllerRevision"]),
        (pin("Partial", 2), vec!["ControllerRevision", "Pod"]),
        (merged(pin("Partial", 2), json!({"selector": {"matchLabels": {"app": "db"}}})), vec![]),
    ] {
        let mut request = request(&[sidecar_set(spec.clone())], &[pod(json!({}))]);
        request.objects.as_mut().ok_or("no objects")?.listed[0].kind = "SidecarSet".into();
        let (plan, pods) = answer(&request)?;
        assert_eq!(plan.needs.iter().map(|need| need.kind.as_str()).collect::<Vec<_>>(), wanted, "{spec}");
        assert_eq!(pods.is_empty(), !wanted.is_empty());
    }
    Ok(())
}
