use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::input::differential::read_both_ways as both;

/// Every field that is read, and some of each type that is not.
fn pod(note: &str) -> String {
    let time = "2026-02-28T23:59:59Z";
    let status = json!({
        "name": "web", "image": "web:1", "imageID": "id", "ready": true, "restartCount": 10, "started": false,
        "containerID": "containerd://0af9", "state": {"running": {"startedAt": time}, "waiting": {"reason": "Pulling"}},
    });
    let owner = json!({"apiVersion": "v1", "kind": "Set", "name": "web", "uid": "2", "controller": true});
    let condition =
        json!({"type": "Ready", "status": "True", "reason": "Why", "message": note, "lastTransitionTime": null});
    json!({
        "apiVersion": "v1", "kind": "Pod", "other": [[], {note: note}, -1, null],
        "metadata": {
            "name": "web-a", "namespace": "shop", "uid": "1", "resourceVersion": "7", "generation": 3,
            "creationTimestamp": time, "deletionTimestamp": time, "finalizers": ["keep"],
            "labels": {"app": "web", "é": ""}, "annotations": {"note": note, "at": time, "state": r#"{"containerID":"c://9e"}"#},
            "ownerReferences": [owner],
        },
        "spec": {
            "nodeName": "n", "containers": [{"name": "web", "image": "web:2", "args": ["a"]}],
            "readinessGates": [{"conditionType": "Gate"}],
        },
        "status": {
            "phase": "Running", "resize": "Deferred", "conditions": [{}, condition],
            "containerStatuses": [status], "initContainerStatuses": [status],
        },
    })
    .to_string()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_compact_pod_is_read_as_serde_reads_it(note in r#"[a"é]{0,40}|[a"\\\n/é]{0,40}"#) {
        let (json, mut scanner) = (pod(&note), PodScanner::default());
        for _ in 0..2 {
            let (scanned, parsed) = both(&mut scanner, &json);
            prop_assert!(scanned.is_some());
            prop_assert_eq!(scanned, parsed);
        }
    }

    #[test]
    fn a_damaged_pod_or_object_is_read_as_serde_reads_it_or_not_at_all(
        (at, cut) in (any::<Index>(), 0..3_usize),
        put in r#"[]\[{}",:\\ 019.eu\n-]{0,2}|[0-9]|null|"name":"x",|"na\\u006de":"x","#,
    ) {
        let whole = pod(r#"{"updateTimestamp":"2026-02-28T23:59:59Z"}"#);
        let mut damaged: Vec<char> = whole.chars().collect();
        let at = at.index(damaged.len() - cut + 1);
        damaged.splice(at..at + cut, put.chars());
        let (damaged, mut scanner) = (String::from_iter(damaged), PodScanner::default());
        scanner.pod(&whole);
        let (scanned, parsed) = both(&mut scanner, &damaged);
        prop_assert!(scanned.is_none() || scanned == parsed, "{}", damaged);

        let printed = |object: Object<'_>| format!("{object:?}");
        prop_assert!(scanner.object(&whole).is_some());
        let (scanned, parsed) = (scanner.object(&damaged).map(printed), serde_json::from_str(&damaged).ok().map(printed));
        prop_assert!(scanned.is_none() || scanned == parsed, "{}", damaged);
    }
}

#[test]
fn every_digit_of_a_second_pod_is_its_own() {
    let first = pod(r#"{"updateTimestamp":"2026-02-28T23:59:59Z","hash":"2026-02-28T23:59:59Z"}"#);
    let mut recognised = 0;
    for (at, _) in first.match_indices(|character: char| character.is_ascii_digit()) {
        for digit in ["1", "9"].into_iter().filter(|digit| *digit != &first[at..=at]) {
            let (second, mut scanner) = ([&first[..at], digit, &first[at + 1..]].concat(), PodScanner::default());
            let earlier = scanner.pod(&first).unwrap();
            let (scanned, parsed) = both(&mut scanner, &second);
            assert_eq!(scanned, parsed);
            let Some(pod) = scanner.pod(&second) else { continue };
            let notes =
                [&pod, &earlier].map(|pod| pod.meta.annotations.get("note").unwrap().split_once("hash").unwrap());
            let is_alike = pod.meta.annotations.is_known_alike(&earlier.meta.annotations);
            assert!(!is_alike || notes[0].1 == notes[1].1);
            recognised += usize::from(is_alike && notes[0].0 != notes[1].0);
        }
    }
    assert!(recognised > 10);
}
