//! UnitedDeployments.

#![cfg(test)]

use podplan_tests::*;

const WEB: &str = "UnitedDeployment/web";
const CLONES: &str = "cloneSetTemplate";
const FORMS: [&str; 4] = [CLONES, "deploymentTemplate", "statefulSetTemplate", "advancedStatefulSetTemplate"];

fn with_image(form: &str, image: &str) -> Value {
    json!({"template": {form: {"spec": {"template": {"spec": {"containers": [{"name": "app", "image": image}]}}}}}})
}

fn sizes(cluster: &Cluster) -> Vec<usize> {
    cluster.zones().into_iter().map(|(_, pods)| pods).collect()
}

#[test]
fn replicas_are_shared_out_as_openkruise_does() -> TestResult {
    let bounded = json!({"a": {"minReplicas": 1, "maxReplicas": 2}, "b": {"minReplicas": 2, "maxReplicas": "50%"}, "c": {"minReplicas": 1}});
    for (subsets, wanted) in [
        (json!({"a": {"replicas": 1}, "b": {"replicas": 2}, "c": {}}), [[1, 2, 4], [1, 2, 7], [1, 2, 2]]),
        (json!({"a": {"replicas": "50%"}, "b": {"replicas": "25%"}, "c": {}}), [[4, 2, 1], [5, 3, 2], [3, 1, 1]]),
        (bounded, [[2, 4, 1], [2, 5, 3], [2, 2, 1]]),
    ] {
        let mut cluster = settled(united_deployment(CLONES, 7, subsets, json!({})))?;
        for (replicas, wanted) in [7, 10, 5].into_iter().zip(wanted) {
            assert_eq!(sizes(cluster.scale(WEB, replicas)?.check_at_rest()?), wanted);
        }
    }
    Ok(())
}

#[test]
fn halves_of_an_odd_number_add_up() -> TestResult {
    let halves = json!({"a": {"replicas": "50%"}, "b": {"replicas": "50%"}});
    assert_eq!(sizes(&settled(united_deployment(CLONES, 5, halves, json!({})))?), [3, 2]);
    let whole = json!({"a": {"replicas": 2}, "b": {"replicas": 3}});
    assert_eq!(sizes(&settled(united_deployment(CLONES, 0, whole, json!({"replicas": null})))?), [2, 3]);
    Ok(())
}

#[test]
fn every_template_is_updated_up_to_its_partition() -> TestResult {
    for form in FORMS {
        let united = |image, partitions| {
            let spec = merged(
                with_image(form, image),
                json!({"updateStrategy": {"manualUpdate": {"partitions": partitions}}}),
            );
            united_deployment(form, 4, json!({"a": {}, "b": {"patch": {"metadata": {"labels": {"place": "b"}}}}}), spec)
        };
        let mut cluster = settled(united("app:1", json!({})))?;
        cluster.apply(united("app:2", json!({"b": 2})))?.check_at_rest()?;
        assert!(
            cluster.pods().iter().all(|pod| (pod.image("app") == Some("app:1")) == (pod.label("place") == Some("b"))),
            "{form}"
        );
        assert_eq!(
            (cluster.images("app"), waits(cluster.last_plan(WEB)?)),
            (vec![("app:1", 2), ("app:2", 2)], vec![ReasonCode::Partition])
        );
        assert_eq!(cluster.apply(united("app:2", json!({})))?.check_at_rest()?.images("app"), [("app:2", 4)]);
    }
    Ok(())
}

#[test]
fn another_subset_or_template_takes_over_before_the_old_one_goes() -> TestResult {
    let mut cluster = settled(united_deployment(CLONES, 6, json!({"a": {}, "b": {}}), json!({})))?;
    cluster.guard(6, 12, 0);
    for form in FORMS {
        cluster.apply(united_deployment(form, 6, json!({"b": {}, "c": {}}), json!({})))?.check_at_rest()?;
        assert_eq!(cluster.zones(), [("b", 3), ("c", 3)], "{form}");
    }
    assert_eq!(["CloneSet", "Deployment", "StatefulSet"].map(|kind| cluster.list(kind).len()), [0, 0, 2]);
    Ok(())
}

#[test]
fn pods_that_find_no_node_move_or_get_stand_ins() -> TestResult {
    for (reserves, waiting, afterwards) in [(false, 0, vec![("b", 4)]), (true, 2, vec![("a", 2), ("b", 2)])] {
        let strategy = json!({"type": "Adaptive", "adaptive": {"reserveUnschedulablePods": reserves}});
        let united = united_deployment(
            CLONES,
            4,
            json!({"a": {"maxReplicas": 2}, "b": {}}),
            json!({"topology": {"scheduleStrategy": strategy}}),
        );
        let mut cluster = settled(united)?;
        cluster.lose_zone("a")?.run(100)?;
        assert_eq!((cluster.zones(), cluster.pods().len() - 4), (vec![("b", 4)], waiting));
        assert_eq!(cluster.guard(4, 6, 0).apply(nodes())?.check_at_rest()?.zones(), afterwards);
    }
    Ok(())
}

#[test]
fn a_subset_may_name_its_node_or_no_nodes_at_all() -> TestResult {
    let by_name = json!({"matchExpressions": null, "matchFields": [{"key": "metadata.name", "operator": "In", "values": ["c-2"]}]});
    let subsets = json!({"a": {"replicas": 2, "nodeSelectorTerm": by_name}, "b": {"nodeSelectorTerm": null}});
    let cluster = settled(united_deployment("deploymentTemplate", 3, subsets, json!({})))?;
    let placed = |pod: &std::sync::Arc<Object>| (pod.node() == Some("c-2"), pod["spec"]["affinity"].is_null());
    assert_eq!(cluster.pods().iter().map(placed).collect::<Vec<_>>(), [(true, false), (true, false), (false, true)]);
    Ok(())
}

#[test]
fn a_stored_mistake_touches_no_workload() -> TestResult {
    let mut cluster = settled(united_deployment(CLONES, 4, json!({"a": {}, "b": {}}), json!({})))?;
    cluster
        .edit(WEB, json!({"spec": merged(with_image(CLONES, "app:2"), json!({"topology": {"subsets": []}}))}))?
        .settle()?;
    assert_eq!(
        (cluster.images("app"), waits(cluster.last_plan(WEB)?)),
        (vec![("app:1", 4)], vec![ReasonCode::SpecInvalid])
    );
    Ok(())
}

#[test]
fn a_pod_that_fits_nowhere_waits_until_some_nodes_change() -> TestResult {
    let adaptive = json!({"topology": {"scheduleStrategy": {"type": "Adaptive"}}});
    let mut cluster = settled(united_deployment(CLONES, 1, json!({"a": {}, "b": {}}), adaptive))?;
    cluster.lose_zone("b")?.lose_zone("a")?.check_at_rest()?;
    assert_eq!(cluster.events_of(&[EventKind::Created]).len(), 2);
    assert_eq!(cluster.apply(nodes()[0].clone())?.check_at_rest()?.zones(), [("a", 1)]);
    Ok(())
}

#[test]
fn a_hand_over_deletes_no_claim() -> TestResult {
    for form in &FORMS[2..] {
        let claim = json!({"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}});
        let own =
            json!({"volumeClaimTemplates": [claim], "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}});
        let united = |subsets| united_deployment(form, 2, subsets, json!({"template": {*form: {"spec": own}}}));
        let mut cluster = settled(united(json!({"a": {}})))?;
        cluster.apply(united(json!({"b": {}})))?.check_at_rest()?;
        assert_eq!((cluster.pods().len(), cluster.list("PersistentVolumeClaim").len()), (2, 4), "{form}");
    }
    Ok(())
}

#[test]
fn a_controller_that_stops_early_does_not_pass_pods_between_subsets_without_nodes() -> TestResult {
    let adaptive = json!({"topology": {"scheduleStrategy": {"type": "Adaptive"}}});
    let mut cluster = settled(united_deployment(FORMS[2], 2, json!({"a": {}, "b": {}}), adaptive))?;
    cluster.settings.perform_first = Some(2);
    cluster.lose_zone("a")?.lose_zone("b")?.run(600)?.clear_events();
    assert!(cluster.run(600)?.events().is_empty());
    Ok(())
}

#[test]
fn a_partition_holds_through_a_scale_to_zero() -> TestResult {
    for form in [CLONES, "statefulSetTemplate", "advancedStatefulSetTemplate"] {
        let partition = json!({"updateStrategy": {"manualUpdate": {"partitions": {"a": 2}}}});
        let united =
            |image| united_deployment(form, 3, json!({"a": {}}), merged(with_image(form, image), partition.clone()));
        let mut cluster = settled(united("app:1"))?;
        cluster.apply(united("app:2"))?.check_at_rest()?.scale(WEB, 0)?.check_at_rest()?.scale(WEB, 3)?;
        assert_eq!(cluster.check_at_rest()?.images("app"), [("app:1", 2), ("app:2", 1)], "{form}");
    }
    Ok(())
}
