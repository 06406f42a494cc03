//! The fleet in the Facts form.

use podplan_api::v1;

use super::fleet::{MAX_UNAVAILABLE, Member, SamplePods, Stage, ZONES, deletion_cost, revision_name};

pub fn update(fleet: SamplePods) -> v1::UpdateFacts {
    v1::UpdateFacts {
        name: "web".to_owned(),
        replicas: Some(fleet.size),
        update_revision: revision_name(true),
        stable_revision: revision_name(false),
        max_unavailable: MAX_UNAVAILABLE.to_owned(),
        pods: fleet.members().map(|member| v1::PodFacts { updatable_in_place: true, ..pod(&member) }).collect(),
        ..Default::default()
    }
}

/// With one new pod to place.
pub fn spread(fleet: SamplePods) -> v1::SpreadFacts {
    let cap = fleet.zone_cap().to_string();
    let subset = |(name, cap): (&str, &str)| v1::SubsetFacts {
        name: name.to_owned(),
        max_replicas: cap.to_owned(),
        unschedulable_since: None,
    };
    let placed = |member: Member| v1::PodFacts {
        subset: ZONES[member.zone].to_owned(),
        // Outdated pods leave the first zone first.
        deletion_cost: deletion_cost(if member.stage == Stage::Old { 2 - member.zone } else { member.zone }),
        ..pod(&member)
    };
    v1::SpreadFacts {
        replicas: Some(fleet.size + 1),
        subsets: ZONES.into_iter().zip([&*cap, &*cap, ""]).map(subset).collect(),
        pods: fleet.members().map(placed).collect(),
        arrivals: vec![v1::PodFacts { name: "web-new".into(), revision: revision_name(true), ..Default::default() }],
        update_revision: revision_name(true),
        ..Default::default()
    }
}

fn pod(member: &Member) -> v1::PodFacts {
    v1::PodFacts {
        name: format!("web-{}", member.id()),
        revision: revision_name(member.stage != Stage::Old),
        ready_since: (member.stage != Stage::Starting).then(|| member.changed()),
        node: member.node_name(),
        created_at: Some(member.created()),
        ..Default::default()
    }
}
