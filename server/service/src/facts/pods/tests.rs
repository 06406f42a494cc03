use podplan_api::v1;
use proptest::{prelude::*, test_runner::RngSeed};
use prost::Message;
use prost_types::Timestamp;

use super::*;

fn read(encoded: &[Vec<u8>]) -> Result<Pods<'_>> {
    Pods::read(&encoded.iter().map(Vec::as_slice).collect::<Vec<_>>(), &Allowance::for_request(0))
}

fn lower<'p>(pods: &'p Pods<'_>) -> Vec<Pod<'p>> {
    pods.lower(0, Time(0), |_| (Revision::Update, None))
}

#[test]
fn each_pod_keeps_its_own_labels_and_an_error_names_its_pod() {
    let pod = |index: usize| {
        let labels = vec![format!("zone={}", index % 3)];
        v1::PodFacts { name: format!("p{index}"), revision: "r".into(), labels, ..Default::default() }.encode_to_vec()
    };
    let mut encoded: Vec<_> = (0..5).map(pod).collect();
    let zones: String = lower(&read(&encoded).unwrap()).iter().map(|pod| &*pod.labels[0].1).collect();
    assert_eq!(zones, "01201");
    encoded[4] = pod(1);
    assert!(read(&encoded).unwrap_err().to_string().contains(r#""p1" is repeated"#));
    encoded[2] = vec![1];
    assert!(read(&encoded).unwrap_err().to_string().contains("facts.pods[2]"));
}

#[test]
fn fields_may_come_in_any_order_and_among_unknown_ones() {
    let part = |pod: v1::PodFacts| pod.encode_to_vec();
    let labelled = |label: &str| part(v1::PodFacts { labels: vec![label.into()], ..Default::default() });
    let (unknown, name_as_number) = (vec![0xf8, 0x07, 0x01], vec![0x08, 0x01]);
    let mut parts = vec![
        part(v1::PodFacts { name: "early".into(), restarts: 3, ..Default::default() }),
        labelled("a=1"),
        unknown,
        part(v1::PodFacts { name: "late".into(), revision: "r".into(), ..Default::default() }),
        labelled("b=2"),
    ];
    let encoded = [parts.concat()];
    let pods = read(&encoded).unwrap();
    let labels = [("a".into(), "1".into()), ("b".into(), "2".into())];
    assert_eq!((pods.get(0).name, pods.get(0).restarts, lower(&pods)[0].labels), ("late", 3, &labels[..]));
    parts.push(name_as_number);
    assert!(read(&[parts.concat()]).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_field_of_the_contract_is_read(
        texts in prop::array::uniform4("[a-zé]{1,200}"),
        labels in prop::collection::vec(("[a-z]{1,3}", "[a-z=]{0,3}"), 0..3),
        flags in any::<[bool; 7]>(),
        times in prop::array::uniform2(prop::option::of(0..8_000_000_000_i64)),
        (deletion_cost, restarts, cause, earlier_restarts) in any::<(i32, u32, i32, u32)>(),
    ) {
        let ([name, revision, subset, node], [ready_since, created_at]) = (&texts, times);
        let [terminating, updating, updatable_in_place, leave_alone, marked_for_deletion, unschedulable, pending] = flags;
        let stamp = |seconds: Option<i64>| seconds.map(|seconds| Timestamp { seconds, nanos: i32::from(pending) });
        // Without `..`, so that a new field fails to compile until it is read.
        let encoded = v1::PodFacts {
            name: name.clone(), revision: revision.clone(), subset: subset.clone(), node: node.clone(),
            labels: labels.iter().map(|(key, value)| format!("{key}={value}")).collect(),
            ready_since: stamp(ready_since), created_at: stamp(created_at), deletion_cost, restarts, slot: node.clone(),
            cause, earlier_restarts,
            terminating, updating, updatable_in_place, leave_alone, marked_for_deletion, unschedulable, pending,
        }.encode_to_vec();
        let wanted: Facts<'_> = Facts {
            name, revision, subset, node, ready_since: ready_since.map(Time), created_at: created_at.map(Time),
            deletion_cost, restarts, cause, earlier_restarts,
            terminating, updating, updatable_in_place, leave_alone, marked_for_deletion, unschedulable, pending,
        };
        let labels: Vec<Label<'_>> = labels.iter().map(|(key, value)| (key.into(), value.into())).collect();
        prop_assert_eq!(crate::facts::pod::slot_of(&encoded), Some(node.as_str()));
        let encoded = [encoded];
        let pods = read(&encoded).unwrap();
        prop_assert_eq!(*pods.get(pods.position(name).unwrap()), wanted);
        prop_assert_eq!(lower(&pods)[0].labels, &labels[..]);
    }
}
