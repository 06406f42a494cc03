//! The writes to pods: an upgrade, the reset that ends a hot one, and the condition that says why there is none.

use std::collections::BTreeMap;

use podplan_planner::{Code, Reason};
use serde_json::{Value, json};

use super::member::Member;
use crate::{
    Result,
    kinds::sidecar_set::{
        marks::{self, Marker, Stamp, UpdateState},
        patches,
        spec::Set,
    },
    plan::{After, Draft, Planning, PodEdit, Write, map_at},
    workload::{
        conditions::{self, Condition},
        restart::Replaced,
    },
};

const UPGRADABLE: &str = "SidecarSetUpgradable";

/// Gives the pod the spec's images and annotations in one write, once the `earlier` ones have succeeded.
pub fn upgrade(
    member: &Member<'_>,
    set: &Set<'_>,
    (revision, why): (&str, Reason),
    earlier: [After; 2],
    plan: &mut Planning<'_>,
) {
    let (pod, time) = (member.pod, plan.stamp());
    let (images, mut marker) = (member.new_images(set).collect::<Vec<_>>(), Marker::of(pod));
    mark_restarts(member, set, &images, &time, &mut marker);
    for pair in &member.pairs {
        pair.hand_over(member, &set.object.meta.resource_version, &mut marker);
    }
    for (key, value) in patches::changes(&set.content.patches, |key| pod.meta.annotations.get(key)).unwrap_or_default()
    {
        marker.set(key, value);
    }
    let stamp = Stamp { set: set.name(), content: &set.content, revision, time: &time };
    stamp.write_hash(&mut marker);
    let without_image = marks::hash_entry(pod, marks::HASH_WITHOUT_IMAGE, set.name());
    if without_image.is_none_or(|entry| entry.hash != set.content.hashes.without_image) {
        stamp.write_hash_without_image(&mut marker);
    }

    let is_hot = |name: &str| member.pairs.iter().any(|pair| [pair.working, pair.idle].contains(&name));
    let write = if images.is_empty() && member.lacks_annotations {
        Write::new(Code::AnnotationsPatched, "the set's annotations changed; no container restarts")
    } else if images.is_empty() {
        Write::new(Code::SidecarUpgrade, "it already runs the set's images; no container restarts")
    } else {
        let code = if images.iter().any(|(name, _)| is_hot(name)) { Code::HotUpgrade } else { Code::SidecarUpgrade };
        Write::new(code, format!("{}: {}", listed(&images), why.message))
    };
    plan.edit_pod(PodEdit::new(pod, marker.finish(), &images), write.after(earlier));
}

/// Empties the halves that have handed over.
pub fn reset(member: &Member<'_>, set: &Set<'_>, plan: &mut Planning<'_>) {
    let (mut marker, mut images) = (Marker::of(member.pod), Vec::new());
    for pair in member.pairs.iter().filter(|pair| pair.runs_both) {
        pair.mark_reset(&mut marker);
        images.push((pair.idle, pair.empty_image));
    }
    mark_restarts(member, set, &images, &plan.stamp(), &mut marker);
    let write = Write::new(Code::HotUpgradeReset, format!("{}: its peer has taken over", listed(&images)));
    plan.edit_pod(PodEdit::new(member.pod, marker.finish(), &images), write);
}

fn listed(images: &[(&str, &str)]) -> String {
    images.iter().map(|(name, image)| format!("{name} to {image}")).collect::<Vec<_>>().join(", ")
}

/// Records what each container runs now, by which a later plan knows that it has restarted.
fn mark_restarts(member: &Member<'_>, set: &Set<'_>, images: &[(&str, &str)], time: &str, marker: &mut Marker<'_>) {
    let mut replaced = member.restarting.clone();
    for &(name, _) in images {
        replaced.insert(name.to_owned(), Replaced::before_patch(member.pod, name, member.restarting.get(name)));
    }
    if !replaced.is_empty() || marks::entry::<UpdateState>(member.pod, marks::UPDATE_STATE, set.name()).is_some() {
        let state = UpdateState {
            revision: set.content.hashes.full.clone(),
            update_timestamp: Some(time.to_owned()),
            last_container_statuses: Some(replaced),
        };
        marker.set_entry(marks::UPDATE_STATE, set.name(), &state);
    }
}

/// Shows on the pod that it cannot be upgraded, or no longer does so.
pub fn report(member: &Member<'_>, set: &str, is_blocked: bool, plan: &mut Planning<'_>) -> Result<()> {
    let stored = member.pod.condition(UPGRADABLE).map_or("", |condition| &condition.message);
    if !is_blocked && !stored.contains("false") {
        return Ok(());
    }
    let mut by_set: BTreeMap<String, bool> = serde_json::from_str(stored).unwrap_or_default();
    if (by_set.get(set) == Some(&false)) == is_blocked || plan.is_full() {
        return Ok(());
    }
    by_set.insert(set.to_owned(), !is_blocked);
    let all_can = by_set.values().all(|is_upgradable| *is_upgradable);
    let (status, reason) =
        if all_can { ("True", "AllSidecarsetUpgradable") } else { ("False", "UpdateImmutableField") };
    let mut draft = Draft::of_pod(member.pod)?;
    let condition = Condition { kind: UPGRADABLE, status, reason, message: &json!(by_set).to_string() };
    conditions::set(map_at(&mut draft.body, &[]).entry("status").or_insert(Value::Null), condition, &plan.stamp());
    let message = match member.obstacle.as_ref().filter(|_| is_blocked) {
        Some(obstacle) => format!("show that the pod cannot be upgraded: {obstacle}"),
        None => "nothing keeps the pod from being upgraded any more".to_owned(),
    };
    plan.patch(&mut draft, Write::housekeeping(Code::Bookkeeping, message).to_subresource("status"));
    Ok(())
}
