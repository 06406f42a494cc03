use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::json;

use crate::input::{scan_pod, scanner_difference};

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
        let json = pod(&note);
        prop_assert!(scan_pod::pod(&json).is_some() && scan_pod::object(&json).is_some());
        prop_assert_eq!(scanner_difference([&*json]), None);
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
        prop_assert_eq!(scanner_difference([&*String::from_iter(damaged)]), None);
    }
}
