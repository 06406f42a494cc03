use podplan_api::v1;
use proptest::{prelude::*, test_runner::RngSeed};
use prost::Message;
use prost_types::Timestamp;

use super::*;

fn read<'a>(encoded: &[Vec<u8>], threads: usize, buffer: &'a mut Vec<u8>) -> Result<Pods<'a>> {
    let soak = Soak { min_ready_seconds: 30, now: Time(2_000_000_000) };
    Pods::read(Encoded::joined(encoded, buffer)?, &Allowance::for_request(0).with_threads(threads), soak, |_| {
        (Revision::Update, Some(7))
    })
}

#[test]
fn threads_change_neither_the_pods_nor_the_error() {
    let pod = |index: usize| {
        let labels = if index.is_multiple_of(3) { Vec::new() } else { vec![format!("zone={}", index % 7)] };
        v1::PodFacts { name: format!("p{index}"), revision: "r".into(), labels, ..Default::default() }.encode_to_vec()
    };
    let outcome = |encoded: &[Vec<u8>], threads| {
        let mut buffer = Vec::new();
        let pods = read(encoded, threads, &mut buffer)?;
        let lowered: Vec<_> = (0..pods.size()).map(|position| pods.pod(position)).collect();
        Result::Ok(format!("{lowered:?}"))
    };
    let mut encoded: Vec<_> = (0..10 * START_UP_PODS).map(pod).collect();
    assert_eq!(outcome(&encoded, 3).unwrap(), outcome(&encoded, 1).unwrap());
    encoded[7000] = pod(1);
    assert!(outcome(&encoded, 3).unwrap_err().to_string().contains(r#""p1" is repeated"#));
    (encoded[4000], encoded[7500]) = (vec![1], vec![1]);
    assert!(outcome(&encoded, 3).unwrap_err().to_string().contains("facts.pods[4000]"));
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
    let mut buffer = Vec::new();
    let pods = read(&[parts.concat()], 1, &mut buffer).unwrap();
    let labels = [("a".into(), "1".into()), ("b".into(), "2".into())];
    assert_eq!((pods.pod(0).name, pods.pod(0).restarts, pods.labels(0)), ("late", 3, &labels[..]));
    parts.push(name_as_number);
    assert!(read(&[parts.concat()], 1, &mut Vec::new()).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_field_of_the_contract_is_read(
        texts in prop::array::uniform4("[a-zé]{1,200}"),
        labels in prop::collection::vec(("[a-z]{1,3}", "[a-z=]{0,3}"), 0..3),
        flags in any::<[bool; 7]>(),
        times in prop::array::uniform2(prop::option::of(0..8_000_000_000_i64)),
        (deletion_cost, restarts) in any::<(i32, u32)>(),
    ) {
        let ([name, revision, subset, node], [ready_since, created_at]) = (&texts, times);
        let [terminating, updating, updatable_in_place, leave_alone, marked_for_deletion, unschedulable, pending] = flags;
        let stamp = |seconds: Option<i64>| seconds.map(|seconds| Timestamp { seconds, nanos: i32::from(pending) });
        // Without `..`, so that a new field fails to compile until it is read.
        let encoded = v1::PodFacts {
            name: name.clone(), revision: revision.clone(), subset: subset.clone(), node: node.clone(),
            labels: labels.iter().map(|(key, value)| format!("{key}={value}")).collect(),
            ready_since: stamp(ready_since), created_at: stamp(created_at), deletion_cost, restarts,
            terminating, updating, updatable_in_place, leave_alone, marked_for_deletion, unschedulable, pending,
        }.encode_to_vec();
        let wanted: Facts<'_> = Facts {
            name, revision, subset, node, ready_since: ready_since.map(Time), created_at: created_at.map(Time),
            deletion_cost, restarts, labels: &[],
            terminating, updating, updatable_in_place, leave_alone, marked_for_deletion, unschedulable, pending,
        };
        let labels: Vec<Label<'_>> = labels.iter().map(|(key, value)| (key.into(), value.into())).collect();
        let mut buffer = Vec::new();
        let pods = read(&[encoded], 1, &mut buffer).unwrap();
        prop_assert_eq!(Facts { labels: &[], ..pods.get(pods.position(name).unwrap()) }, wanted);
        prop_assert_eq!(pods.pod(0).labels, &labels[..]);
        prop_assert_eq!((pods.pod(0).state(), pods.pod(0).maturity()), (pods.state(0), pods.maturity(0)));
    }
}
