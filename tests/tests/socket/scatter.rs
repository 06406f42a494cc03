//! Labelled pods are spaced out over the whole rollout.

use podplan_tests::{Cluster, EventKind, TestResult, clone_set, json};

use crate::{example, play, variant};

/// Every way to pick three of five pods, as bits.
fn placements() -> impl Iterator<Item = u8> {
    (0..32u8).filter(|bits| bits.count_ones() == 3)
}

fn label(cluster: &mut Cluster, placement: u8) -> TestResult {
    for (position, pod) in cluster.pods().iter().enumerate() {
        let value = (placement >> position & 1 == 1).then_some("bar");
        cluster.edit(&pod.key.to_string(), json!({"metadata": {"labels": {"foo": value}}}))?;
    }
    cluster.settle()?.clear_events().guard(4, 5, 0);
    Ok(())
}

fn update_order(cluster: &Cluster) -> String {
    let updates = cluster.events_of(&[EventKind::Restarted, EventKind::Deleted]);
    updates.iter().map(|event| if event.pod.label("foo").is_some() { 'L' } else { '-' }).collect()
}

#[test]
fn a_sidecar_upgrade_alternates_whichever_pods_are_labelled() -> TestResult {
    play(placements(), |cluster, &placement| {
        cluster.start_times(&[9, 5, 11, 7, 13]).apply(example("scatter/1-sidecarset.yaml")?)?.settle()?;
        cluster.apply(example("scatter/2-pods.yaml")?)?.settle()?;
        label(cluster, placement)?;
        cluster.apply(example("scatter/3-upgrade.yaml")?)?.settle()?;
        assert_eq!(update_order(cluster), "L-L-L");
        assert_eq!((cluster.images("log"), cluster.available()), (vec![("log:2", 5)], 5));
        assert!(cluster.pods().iter().all(|pod| pod["spec"]["containers"][0]["name"] == "log"));
        Ok(())
    })
}

/// The labels are put on by hand, so a recreated pod comes back without its own.
#[test]
fn a_clone_set_alternates_in_place_and_by_recreation() -> TestResult {
    let cases = placements().flat_map(|placement| ["InPlaceIfPossible", "ReCreate"].map(|method| (placement, method)));
    play(cases, |cluster, &(placement, method)| {
        let sidecar_set = variant("scatter/1-sidecarset.yaml", json!({"spec": {"updateStrategy": {"type": method}}}))?;
        let web = clone_set(5, json!({"updateStrategy": sidecar_set["spec"]["updateStrategy"]}));
        cluster.start_times(&[9, 5, 11, 7, 13]).apply(web)?.settle()?;
        label(cluster, placement)?;
        cluster.set_image("CloneSet/web", "app:2")?.settle()?;
        assert_eq!(update_order(cluster), "L-L-L");
        assert_eq!((cluster.images("app"), cluster.available()), (vec![("app:2", 5)], 5));
        Ok(())
    })
}
