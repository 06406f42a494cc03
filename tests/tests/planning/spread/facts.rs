//! The Facts form.

use super::*;

fn facts(replicas: u32, caps: &[&str]) -> v1::SpreadFacts {
    let subset = |(name, cap): (&str, &&str)| v1::SubsetFacts {
        name: name.into(),
        max_replicas: (*cap).into(),
        ..Default::default()
    };
    let subsets = ["a", "b", "c"].into_iter().zip(caps).map(subset).collect();
    v1::SpreadFacts { replicas: Some(replicas), subsets, ..Default::default() }
}

fn pod(name: &str, revision: &str, subset: &str) -> v1::PodFacts {
    v1::PodFacts { name: name.into(), revision: revision.into(), subset: subset.into(), ..Default::default() }
}

fn decide(facts: v1::SpreadFacts) -> TestResult<v1::SpreadDecisions> {
    let (form, now) = (Some(v1::plan_spread_request::Form::Facts(facts)), Some(timestamp(NOW)));
    let answer = podplan_service::plan_spread(&v1::PlanSpreadRequest { now, form, ..Default::default() })?;
    Ok(answer.decisions.unwrap_or_default())
}

#[test]
fn replicas_are_allocated_in_order_and_by_largest_remainder() -> TestResult {
    for (replicas, caps, wanted) in [
        (5, &["2", "", "9"][..], &[2, 3, 0][..]),
        (5, &["2", "2"], &[2, 2]),
        (5, &["50%", "50%"], &[3, 2]),
        (4, &["33%", "33%", "34%"], &[1, 1, 2]),
        (4, &["33%", "33%", ""], &[2, 1, 1]),
        (7, &["20%", ""], &[2, 5]),
        (u32::MAX, &["50%", "50%"], &[1 << 31, u32::MAX / 2]),
    ] {
        let allocation: Vec<_> =
            decide(facts(replicas, caps))?.subsets.iter().map(|subset| subset.allocation).collect();
        assert_eq!(allocation, wanted, "{replicas} over {caps:?}");
    }
    Ok(())
}

#[test]
fn a_vacancy_comes_before_a_surge() -> TestResult {
    let (pods, arrivals) = (vec![pod("old", "1", "a")], vec![pod("x", "2", ""), pod("y", "2", "")]);
    let placements = decide(v1::SpreadFacts { pods, arrivals, ..facts(2, &["1", "1"]) })?.placements;
    let found: Vec<_> = placements.iter().map(|p| (p.subset.as_str(), p.reason.as_ref().unwrap().code())).collect();
    assert_eq!(found, [("b", ReasonCode::PlacedInVacancy), ("a", ReasonCode::PlacedAsSurge)]);
    Ok(())
}

#[test]
fn the_lowest_cost_goes_to_the_outdated_pod_of_the_overfull_subset() -> TestResult {
    let pods = vec![pod("p", "2", "a"), pod("q", "1", "a"), pod("r", "1", "b"), pod("s", "2", "b")];
    let costs = decide(v1::SpreadFacts { pods, update_revision: "2".into(), ..facts(3, &["2", "1"]) })?.deletion_costs;
    assert_eq!(costs.iter().filter(|cost| cost.cost() < 0).map(|cost| &cost.name).collect::<Vec<_>>(), ["r"]);
    Ok(())
}

#[test]
fn costs_alone_keep_percentages_through_any_scale_in() -> TestResult {
    let pods: Vec<_> = (0..12).map(|n| pod(&format!("p{n:02}"), "1", if n < 3 { "a" } else { "b" })).collect();
    let mut costs = decide(v1::SpreadFacts { pods, ..facts(12, &["25%", "75%"]) })?.deletion_costs;
    costs.sort_by_key(|cost| -cost.cost());
    let in_a = |kept: usize| costs[..kept].iter().filter(|cost| cost.name.as_str() < "p03").count();
    assert_eq!([4, 8, 12].map(in_a), [1, 2, 3]);
    Ok(())
}

#[test]
fn an_overdue_pod_closes_its_subset() -> TestResult {
    let stuck = v1::PodFacts { unschedulable: true, created_at: Some(timestamp(NOW - 20)), ..pod("stuck", "1", "a") };
    let (pods, arrivals) = (vec![stuck], vec![pod("x", "1", "")]);
    let decisions = decide(v1::SpreadFacts { pods, arrivals, reschedule_after_seconds: 20, ..facts(2, &["2", ""]) })?;
    assert_eq!((&*decisions.deletions[0].name, &*decisions.placements[0].subset), ("stuck", "b"));
    assert_eq!(decisions.subsets[0].unschedulable_since, Some(timestamp(NOW)));
    Ok(())
}

#[test]
fn wrong_facts_name_their_field() {
    for (facts, field) in [(facts(1, &[]), "facts.subsets "), (facts(1, &["two"]), "facts.subsets[0].max_replicas ")] {
        assert!(decide(facts).unwrap_err().to_string().starts_with(field));
    }
}

#[test]
fn a_subset_stays_closed_until_a_pod_can_have_tried_the_others() -> TestResult {
    for (patience, closed_for, is_closed) in
        [(30, 299, true), (30, 300, false), (600, 1204, true), (600, 1205, false), (u32::MAX, 3000, true)]
    {
        let mut facts = v1::SpreadFacts { reschedule_after_seconds: patience, ..facts(2, &["", "", ""]) };
        facts.subsets[0].unschedulable_since = Some(timestamp(NOW - closed_for));
        assert_eq!(decide(facts)?.subsets[0].unschedulable_since.is_some(), is_closed, "{patience} {closed_for}");
    }
    Ok(())
}
