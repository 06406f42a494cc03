//! Which ReplicaSets are recognised, written and pruned.

use podplan_tests::*;

use super::{WEB, limits};

fn with_memory(amount: &str) -> Value {
    let container = json!({"name": "app", "image": "app:1", "resources": {"limits": {"memory": amount}}});
    json!({"template": {"spec": {"containers": [container]}}})
}

fn revisions(cluster: &Cluster) -> Vec<String> {
    let number = |set: &Object| set.annotation("deployment.kubernetes.io/revision").map(str::to_owned);
    let mut numbers: Vec<String> = cluster.list("ReplicaSet").iter().filter_map(|set| number(set)).collect();
    numbers.sort();
    numbers
}

#[test]
fn a_template_is_recognised_by_value() -> TestResult {
    let mut cluster = settled(deployment(2, with_memory("1Ki")))?;
    let defaulted = json!({"template": {"spec": {"dnsPolicy": "ClusterFirst", "volumes": []}}});
    cluster.apply(deployment(2, merged(with_memory("1024"), defaulted)))?.settle()?;
    assert_eq!(revisions(&cluster), ["1"]);
    assert_eq!(revisions(cluster.apply(deployment(2, with_memory("1k")))?.settle()?), ["1", "2"]);
    Ok(())
}

#[test]
fn a_rollback_renumbers_its_set_and_history_is_pruned() -> TestResult {
    let mut cluster = settled(deployment(1, json!({"revisionHistoryLimit": 2})))?;
    let first = format!("ReplicaSet/{}", cluster.list("ReplicaSet")[0].name());
    for image in ["app:2", "app:3", "app:1", "app:4"] {
        cluster.set_image(WEB, image)?.settle()?;
    }
    assert_eq!(revisions(&cluster), ["3", "4", "5"]);
    assert_eq!(cluster.get(&first)?.annotation("deployment.kubernetes.io/revision-history"), Some("1"));
    assert_eq!(cluster.get(WEB)?.annotation("deployment.kubernetes.io/revision"), Some("5"));
    Ok(())
}

#[test]
fn a_matching_set_without_an_owner_is_adopted_with_its_pods() -> TestResult {
    let orphan = merged(replica_set("earlier", 3, json!({})), json!({"metadata": {"labels": {"app": "web"}}}));
    let mut cluster = settled(orphan)?;
    cluster.apply(deployment(3, json!({})))?.settle()?;
    assert_eq!(cluster.get("ReplicaSet/earlier")?["metadata"]["ownerReferences"][0]["name"], "web");
    assert_eq!((cluster.list("ReplicaSet").len(), cluster.events().len()), (1, 0));
    Ok(())
}

#[test]
fn a_set_whose_pods_were_left_out_is_not_shrunk() -> TestResult {
    let mut cluster = settled(deployment(4, limits(1, 0)))?;
    cluster.set_image(WEB, "app:2")?;
    let plan = plan(&[cluster.get(WEB)?.json.clone(), cluster.list("ReplicaSet")[0].json.clone()])?;
    assert_eq!(warnings(&plan), [ReasonCode::InputIncomplete]);
    assert!(operations(&plan, Verb::Patch, "ReplicaSet").is_empty());
    Ok(())
}

#[test]
fn bad_specs_name_their_field() {
    for (spec, field) in [
        (limits(0, "0%"), "spec.strategy.rollingUpdate.maxUnavailable"),
        (limits("three", 1), "spec.strategy.rollingUpdate.maxSurge"),
        (json!({"strategy": {"rollingUpdate": {"maxSurg": 1}}}), "did you mean maxSurge"),
        (merged(limits(1, 1), json!({"strategy": {"type": "Recreate"}})), "spec.strategy.rollingUpdate"),
        (json!({"selector": {"matchLabels": {"app": "other"}}}), "spec.selector"),
    ] {
        let error = plan(&[deployment(3, spec)]).unwrap_err().to_string();
        assert!(error.contains("Deployment shop/web") && error.contains(field), "{error}");
    }
}
