//! Slots in the Facts form, as an operator of a database or of node agents uses them.

#![cfg(test)]

use podplan_api::v1::{self, PodFacts, SlotMode, UpdateFacts};
use podplan_simulator::timestamp;
use podplan_tests::*;

fn ready(slot: impl ToString, revision: &str) -> PodFacts {
    let (slot, ready_since) = (slot.to_string(), Some(timestamp(NOW - 60)));
    PodFacts { name: format!("db-{slot}"), slot, revision: revision.into(), ready_since, ..Default::default() }
}

fn down(slot: impl ToString, revision: &str) -> PodFacts {
    PodFacts { ready_since: None, created_at: Some(timestamp(0)), ..ready(slot, revision) }
}

fn facts(
    mode: SlotMode,
    slots: impl IntoIterator<Item = impl ToString>,
    pods: impl IntoIterator<Item = PodFacts>,
) -> UpdateFacts {
    UpdateFacts {
        name: "db".into(),
        update_revision: "new".into(),
        stable_revision: "old".into(),
        slots: Some(v1::SlotFacts {
            names: slots.into_iter().map(|slot| slot.to_string()).collect(),
            mode: mode.into(),
        }),
        pods: pods.into_iter().collect(),
        ..Default::default()
    }
}

fn after_refusal(facts: UpdateFacts, pod: &str, reason: &str) -> (Plan, Vec<String>) {
    let failure = v1::Failure {
        verb: v1::Verb::Create.into(),
        target: Some(v1::ObjectRef { kind: "Pod".into(), name: pod.into(), ..Default::default() }),
        status_reason: reason.into(),
        attempts: 5,
        failed_at: Some(timestamp(NOW)),
        ..Default::default()
    };
    let (now, form) = (Some(timestamp(NOW)), Some(v1::plan_update_request::Form::Facts(facts)));
    let request = v1::PlanUpdateRequest { now, form, failures: vec![failure], ..Default::default() };
    let answer = podplan_service::plan_update(&request).unwrap();
    (answer.plan.unwrap(), answer.decisions.unwrap().creations.into_iter().map(|pod| pod.name).collect())
}

fn named(name: &str, pod: PodFacts) -> PodFacts {
    PodFacts { name: name.into(), ..pod }
}

fn with_surge(surge: u32, facts: UpdateFacts) -> UpdateFacts {
    UpdateFacts { max_surge: surge.to_string(), max_unavailable: "0".into(), ..facts }
}

fn answer(facts: UpdateFacts, options: &[(&str, &str)]) -> Result<v1::PlanUpdateResponse, String> {
    let (now, form) = (Some(timestamp(NOW)), Some(v1::plan_update_request::Form::Facts(facts)));
    let options = options.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    podplan_service::plan_update(&v1::PlanUpdateRequest { now, form, options, ..Default::default() })
        .map_err(|it| it.to_string())
}

/// Such as "-db-2 +3:new" for a deletion, and a creation in slot 3.
fn moves_with(facts: UpdateFacts, options: &[(&str, &str)]) -> String {
    let decisions = answer(facts, options).unwrap().decisions.unwrap();
    let deletions = decisions.deletions.iter().map(|pod| format!("-{}", pod.name));
    let updates = decisions.updates.iter().map(|pod| format!("~{}", pod.name));
    let creations = decisions.creations.iter().map(|pod| format!("+{}:{}", pod.slot, pod.revision));
    deletions.chain(updates).chain(creations).collect::<Vec<_>>().join(" ")
}

fn moves(facts: UpdateFacts) -> String {
    moves_with(facts, &[])
}

fn plan_of(facts: UpdateFacts) -> Plan {
    answer(facts, &[]).unwrap().plan.unwrap()
}

fn old(slots: impl IntoIterator<Item = u32>) -> Vec<PodFacts> {
    slots.into_iter().map(|slot| ready(slot, "old")).collect()
}

#[test]
fn a_pod_that_is_down_goes_first_and_keeps_the_others() {
    for (first, wanted) in [(down(0, "old"), "-db-0"), (down(0, "new"), ""), (ready(0, "new"), "-db-2")] {
        assert_eq!(moves(facts(SlotMode::Parallel, 0..3, [vec![first], old(1..3)].concat())), wanted);
    }
}

#[test]
fn the_partition_keeps_the_first_slots_whatever_their_names() {
    let partitioned = |slots: &[u32], pods, kept: u32| UpdateFacts {
        partition: kept.to_string(),
        max_unavailable: "100%".into(),
        ..facts(SlotMode::Parallel, slots, pods)
    };
    let lost = [old([2, 4]), vec![ready(5, "new")]].concat();
    assert_eq!(moves(partitioned(&[2, 3, 4, 5, 6], lost, 3)), "+3:old +6:new");
    let reserved = [0, 1, 2, 5, 6, 7, 8, 9, 10];
    assert_eq!(moves(partitioned(&reserved, old(reserved), 5)), "-db-10 -db-9 -db-8 -db-7");
}

#[test]
fn a_terminating_pod_holds_up_only_its_own_slot() {
    let stuck = |mode| facts(mode, 0..5, [ready(0, "new"), PodFacts { terminating: true, ..ready(1, "new") }]);
    assert_eq!(moves(stuck(SlotMode::Parallel)), "+2:new +3:new +4:new");
    let plan = plan_of(stuck(SlotMode::Ordered));
    assert_eq!((moves(stuck(SlotMode::Ordered)), waits(&plan)[0]), (String::new(), ReasonCode::PodsTerminating));
    assert_eq!((&*plan.waits[0].pods[0].name, plan.verdict()), ("db-1", Verdict::Progressing));
}

#[test]
fn in_order_a_broken_pod_is_replaced_by_a_fix_or_a_revert() {
    let broken = facts(SlotMode::Ordered, 0..3, [old(0..2), vec![down(2, "bad")]].concat());
    let plan = plan_of(UpdateFacts { update_revision: "bad".into(), ..broken.clone() });
    assert_eq!((plan.verdict(), &*plan.waits[0].pods[0].name), (Verdict::Stuck, "db-2"));
    for revision in ["new", "old"] {
        assert_eq!(moves(UpdateFacts { update_revision: revision.into(), ..broken.clone() }), "-db-2");
    }
}

#[test]
fn in_order_a_slot_is_filled_before_another_is_given_up() {
    let updated = |slots: &[u32]| Vec::from_iter(slots.iter().map(|slot| ready(slot, "new")));
    let replacing = facts(SlotMode::Ordered, [0, 11, 12], updated(&[0, 9, 10]));
    assert_eq!(answer(replacing.clone(), &[]).unwrap().decisions.unwrap().creations[0].name, "db-11");
    assert_eq!(moves(replacing), "+11:new");
    assert_eq!(moves(facts(SlotMode::Ordered, [0, 11, 12], updated(&[0, 9, 10, 11, 12]))), "-db-10");
    assert_eq!(moves(facts(SlotMode::Parallel, [0, 11, 12], updated(&[0, 9, 10]))), "-db-10 +11:new +12:new");
}

#[test]
fn bad_templates_in_a_row_and_pods_that_are_only_just_ready_cost_one_node() {
    for revision in ["worse", "worst"] {
        let bad = facts(SlotMode::Unordered, 0..3, [old(0..2), vec![down(2, "bad")]].concat());
        assert_eq!(moves(UpdateFacts { update_revision: revision.into(), ..bad }), "-db-2");
    }
    assert_eq!(moves(UpdateFacts { min_ready_seconds: 300, ..facts(SlotMode::Unordered, 0..5, old(0..5)) }), "-db-4");
}

#[test]
fn a_surge_starts_the_new_pod_beside_the_old_one() {
    let surging = |pods| UpdateFacts {
        max_surge: "1".into(),
        max_unavailable: "0".into(),
        ..facts(SlotMode::Parallel, 0..2, pods)
    };
    let beside = |pod: PodFacts| [old(0..2), vec![PodFacts { name: "db-x".into(), ..pod }]].concat();
    assert_eq!(moves(surging(old(0..2))), "+1:new");
    assert_eq!(moves(surging(beside(down(1, "new")))), "");
    assert_eq!(moves(surging(beside(ready(1, "new")))), "-db-1");
}

#[test]
fn priority_marks_and_pods_that_are_left_alone_hold_with_slots() {
    let with = |mode, first: PodFacts| facts(mode, 0..3, [vec![first], old(1..3)].concat());
    let ordering = Some(v1::Ordering { ordered_keys: vec!["rank".into()], ..Default::default() });
    let ranked = PodFacts { labels: vec!["rank=1".into()], updatable_in_place: true, ..ready(0, "old") };
    assert_eq!(moves(UpdateFacts { ordering, ..with(SlotMode::Unordered, ranked) }), "~db-0");
    for mode in [SlotMode::Ordered, SlotMode::Parallel] {
        assert_eq!(moves(with(mode, PodFacts { marked_for_deletion: true, ..ready(0, "old") })), "-db-0");
        let kept = facts(mode, 0..1, [ready(0, "new"), PodFacts { leave_alone: true, ..ready(1, "old") }]);
        assert_eq!((moves(kept.clone()), waits(&plan_of(kept))), (String::new(), vec![ReasonCode::LeftAlone]));
    }
}

#[test]
fn the_next_zone_waits_for_a_slot_that_is_being_refilled() {
    let node = |zone: &str| v1::NodeFacts { name: zone.into(), labels: vec![format!("zone={zone}")] };
    let on = |zone: &str, pod| PodFacts { node: zone.into(), ..pod };
    let zoned = |first: PodFacts| UpdateFacts {
        nodes: vec![node("a"), node("b")],
        max_unavailable: "2".into(),
        ..facts(SlotMode::Parallel, 0..2, [on("a", first), on("b", ready(1, "old"))])
    };
    let leaving = PodFacts { terminating: true, ..ready(0, "old") };
    for (first, wanted) in [(ready(0, "old"), "-db-0"), (leaving, ""), (down(0, "new"), ""), (ready(0, "new"), "-db-1")]
    {
        assert_eq!(moves_with(zoned(first), &[("one-domain-at-a-time", "zone")]), wanted);
    }
}

#[test]
fn a_slip_that_would_delete_pods_is_refused() {
    let right = facts(SlotMode::Ordered, 0..2, old(0..2));
    for (wrong, field) in [
        (facts(SlotMode::Ordered, 0..1, [PodFacts { slot: String::new(), ..ready(0, "old") }]), "facts.pods[0].slot"),
        (facts(SlotMode::Ordered, [0, 0], []), "facts.slots.names[1]"),
        (UpdateFacts { slots: Some(v1::SlotFacts::default()), ..right.clone() }, "facts.slots.mode"),
        (UpdateFacts { replicas: Some(2), ..right.clone() }, "facts.replicas"),
        (UpdateFacts { max_surge: "1".into(), ..right.clone() }, "facts.maxSurge"),
        (UpdateFacts { subsets: vec![v1::SubsetFacts::default()], ..right }, "facts.subsets"),
    ] {
        let message = answer(wrong, &[]).unwrap_err();
        assert!(message.contains(field), "{field}: {message}");
    }
}

#[test]
fn a_slot_whose_pod_is_refused_is_named_and_holds_up_no_other() {
    for reason in ["AlreadyExists", "Invalid"] {
        for mode in [SlotMode::Ordered, SlotMode::Parallel] {
            let (plan, created) = after_refusal(facts(mode, 0..1, []), "db-0", reason);
            assert_eq!(
                (plan.verdict(), waits(&plan), created),
                (Verdict::Stuck, vec![ReasonCode::OperationFailed], vec![])
            );
        }
        let throttled = UpdateFacts { max_starting: "1".into(), ..facts(SlotMode::Parallel, 0..3, []) };
        assert_eq!(after_refusal(throttled, "db-0", reason).1, ["db-1"]);
        assert!(after_refusal(facts(SlotMode::Ordered, 0..3, []), "db-0", reason).1.is_empty());
    }
    assert!(after_refusal(facts(SlotMode::Parallel, 0..3, []), "db-0", "Forbidden").1.is_empty());
}

#[test]
fn any_slot_gives_a_name_that_kubernetes_takes() {
    let slots = ["node-1.zone".to_owned(), "Node_A".to_owned(), "a/b".to_owned(), "n".repeat(251)];
    let creations = answer(facts(SlotMode::Parallel, slots, []), &[]).unwrap().decisions.unwrap().creations;
    assert_eq!((creations.len(), &*creations[0].name), (4, "db-node-1.zone"));
    for pod in &creations[1..] {
        assert!(pod.name.len() == 19 && pod.name[3..].bytes().all(|byte| byte.is_ascii_hexdigit()), "{}", pod.name);
    }
}

#[test]
fn a_marked_pod_that_the_floor_keeps_is_relieved_by_a_surge() {
    let marked = PodFacts { marked_for_deletion: true, ..ready(0, "new") };
    for mode in [SlotMode::Parallel, SlotMode::Unordered] {
        for (beside, wanted) in [(None, "+0:new"), (Some(down(0, "new")), ""), (Some(ready(0, "new")), "-db-0")] {
            let pods = [marked.clone(), ready(1, "old")].into_iter().chain(beside.map(|pod| named("db-x", pod)));
            assert_eq!(moves(with_surge(1, facts(mode, 0..2, pods))), wanted);
        }
    }
}

#[test]
fn raising_the_partition_takes_a_successor_that_has_not_started_and_keeps_the_old_pod() {
    for mode in [SlotMode::Parallel, SlotMode::Unordered] {
        let begun = facts(mode, 0..2, [old(0..2), vec![named("db-x", down(0, "new"))]].concat());
        assert_eq!(moves(UpdateFacts { max_surge: "1".into(), partition: "2".into(), ..begun }), "-db-x");
    }
}

#[test]
fn pods_that_are_left_alone_beside_another_are_named_and_use_up_the_surge() {
    let kept = |name, revision| PodFacts { leave_alone: true, ..named(name, ready(0, revision)) };
    let plan = plan_of(facts(SlotMode::Parallel, 0..1, [ready(0, "new"), kept("db-x", "old")]));
    assert_eq!((plan.verdict(), waits(&plan)), (Verdict::Held, vec![ReasonCode::LeftAlone]));
    let crowded = [ready(0, "new"), kept("db-x", "new"), kept("db-y", "new"), ready(1, "old")];
    assert_eq!(moves(with_surge(2, facts(SlotMode::Parallel, 0..2, crowded))), "");
}

#[test]
fn slots_that_are_not_wanted_count_once_and_prove_no_revision() {
    let leaving = [ready(7, "new"), named("db-x", ready(7, "new")), ready(8, "new")];
    assert_eq!(moves(facts(SlotMode::Parallel, 0..3, leaving)), "-db-x +0:new +1:new +2:new");
    let moving = facts(SlotMode::Parallel, 0..2, [down(0, "new"), ready(7, "new")]);
    assert_eq!(answer(moving, &[]).unwrap().decisions.unwrap().stable_revision, "old");
}

#[test]
fn options_that_slots_do_not_follow_get_a_warning() {
    for option in [("partition-rollback", "true"), ("one-domain-at-a-time", "zone")] {
        let plan = answer(facts(SlotMode::Ordered, 0..2, old(0..2)), &[option]).unwrap().plan.unwrap();
        assert!(plan.warnings[0].message.starts_with(option.0), "{plan:?}");
    }
}
