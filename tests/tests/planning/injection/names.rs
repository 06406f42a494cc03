//! Names that are too long for a label, and names that are misspelt.

use super::*;

fn has_valid_names(object: &Value) -> bool {
    let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let mut values = object["metadata"]["labels"].as_object().into_iter().flatten().filter_map(|(_, it)| it.as_str());
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    values.all(|value| value.len() <= 63 && is_plain(value)) && name.len() <= 253 && !name.contains(".-")
}

#[test]
fn a_set_with_a_long_name_is_upgraded() -> TestResult {
    for name in ["s".repeat(64), format!("{}.{}", "s".repeat(222), "t".repeat(30))] {
        let set = |image: &str| named(&name, json!({"containers": [{"name": "log", "image": image}]}));
        let mut cluster = settled([set("log:1"), replica_set("web", 2, json!({}))])?;
        cluster.apply(set("log:2"))?.settle()?;
        assert_eq!(cluster.images("log"), [("log:2", 2)]);
        let revisions: Vec<_> =
            cluster.snapshot().into_iter().filter(|it| it["kind"] == "ControllerRevision").collect();
        assert!(revisions.len() == 2 && revisions.iter().all(has_valid_names), "{revisions:?}");
    }
    Ok(())
}

#[test]
fn a_custom_version_that_no_label_can_hold_is_recorded_and_can_be_pinned() -> TestResult {
    let beta = |spec| merged(sidecar_set(spec), json!({"apiVersion": "apps.kruise.io/v1beta1"}));
    for version in ["1.0+build/7".to_owned(), "v".repeat(64)] {
        let first = plan(&[beta(json!({"customVersion": version}))])?;
        let revision = body(operations(&first, Verb::Create, "ControllerRevision")[0])?;
        assert!(has_valid_names(&revision), "{revision}");
        let second = beta(json!({
            "customVersion": "2", "containers": [{"name": "log", "image": "log:2"}],
            "injectionStrategy": {"revision": {"customVersion": version}},
        }));
        assert_eq!(inject(&[second, revision], pod(json!({})))?.first()["image"], "log:1");
    }
    Ok(())
}

#[test]
fn a_hot_sidecars_name_leaves_room_for_its_halves() -> TestResult {
    let hot = json!({"upgradeType": "HotUpgrade", "hotUpgradeEmptyImage": "empty:1"});
    let set = |length| with_container(json!({"name": "s".repeat(length), "upgradeStrategy": hot}));
    assert_eq!(inject(&[set(61)], pod(json!({})))?.result.refusal, None);
    inject(&[set(62)], pod(json!({})))?.assert_refused(ReasonCode::SourceInvalid, "at most 61 characters");
    Ok(())
}

#[test]
fn a_misspelt_group_is_named_and_another_projects_kind_is_passed_over() -> TestResult {
    let in_group = |object: Value, api_version: &str| merged(object, json!({"apiVersion": api_version}));
    let set = in_group(sidecar_set(json!({})), "apps.kruse.io/v1alpha1");
    let (injection, _) = answer(&request(&[set], &[pod(json!({}))]))?;
    assert!(injection.warnings[0].message.contains("apps.kruse.io"), "{:?}", injection.warnings);

    let (web, steps) = (deployment(1, json!({})), rollout("Deployment", json!([1]), json!({})));
    for objects in [
        vec![in_group(clone_set(1, json!({})), "apps/v1")],
        vec![in_group(web.clone(), "app/v1")],
        vec![web.clone(), in_group(steps.clone(), "apps.kruise.io/v1alpha1")],
    ] {
        assert_eq!(plan(&objects).unwrap_err().field, "apiVersion");
    }
    assert_eq!(plan(&[web, in_group(steps, "argoproj.io/v1alpha1")])?.warnings, []);
    Ok(())
}
