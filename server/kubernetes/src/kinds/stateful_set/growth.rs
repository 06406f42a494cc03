//! `OnPodRollingUpdate`: claims grow to the size of their template, at the pace of an update. None ever shrinks.

use std::cmp::Reverse;

use podplan_planner::{
    Code, Verdict, Wait, count_of,
    rollout::{Decision, Pace, RollingUpdate},
};
use serde_json::{Value, json};

use super::{StatefulSet, claims::Claim};
use crate::{
    Result,
    plan::{After, Draft, Planning, Write},
    podspec::Quantity,
    resources::CLAIM,
    workload::{conditions, diagnosis::blocker, fleet::Member},
};

const REQUEST: [&str; 4] = ["spec", "resources", "requests", "storage"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Size {
    Small,
    Growing,
    Right,
}

fn request(claim: &Value) -> &Value {
    crate::plan::value_at(claim, &REQUEST)
}

fn size_of(claim: &Claim<'_>) -> Result<Size> {
    let (stored, bytes) = (claim.object.value()?, |value: &Value| Quantity::from_json(value).ok().map(Quantity::nanos));
    let (asked, status) = (bytes(request(stored)), &stored["status"]);
    // What is left then is done by the kubelet, at the latest when the pod next starts.
    let is_volume_grown = conditions::find(status, "FileSystemResizePending").is_some_and(|it| it["status"] == "True");
    Ok(match bytes(&status["capacity"]["storage"]) {
        // Only a bound claim can grow.
        None => Size::Right,
        Some(_) if claim.is_foreign || claim.object.meta.is_terminating() => Size::Right,
        Some(_) if asked < bytes(request(claim.template)) => Size::Small,
        capacity if capacity < asked && !is_volume_grown => Size::Growing,
        Some(_) => Size::Right,
    })
}

fn claims_of<'c, 'a>(set: &'c StatefulSet<'_, 'a>, member: &Member<'_>, size: Size) -> Result<Vec<&'c Claim<'a>>> {
    // A claim cannot shrink again, so none grows for a release that is aborted, and none holds up the way back.
    let claims =
        if set.spec.claims.expands && !set.fleet.is_aborted() { set.claims.of(&member.pod.meta.name) } else { &[] };
    claims.iter().filter_map(|claim| size_of(claim).map(|found| (found == size).then_some(claim)).transpose()).collect()
}

/// A pod whose claim is growing does not count as available, so that a volume that cannot grow stops the update.
pub fn note_setbacks(set: &mut StatefulSet<'_, '_>) -> Result<()> {
    for index in (0..set.fleet.members.pods.len()).filter(|_| set.spec.claims.expands) {
        let growing = claims_of(set, &set.fleet.members.pods[index], Size::Growing)?;
        let setback =
            growing.first().map(|claim| format!("its claim {} has yet to grow", claim.object.meta.name).into());
        set.fleet.members.pods[index].setback = setback;
    }
    Ok(())
}

pub fn expand(set: &StatefulSet<'_, '_>, member: &Member<'_>, plan: &mut Planning<'_>) -> Result<Vec<After>> {
    let expand = |claim: &Claim<'_>| {
        let mut draft = Draft::of(&CLAIM, claim.object)?;
        draft.set(&REQUEST, request(claim.template).clone());
        let limit = &claim.template["spec"]["resources"]["limits"]["storage"];
        if !limit.is_null() {
            draft.set(&["spec", "resources", "limits", "storage"], limit.clone());
        }
        Ok(plan.patch(
            &mut draft,
            Write::new(Code::ClaimExpanded, format!("its template asks for {}", request(claim.template))),
        ))
    };
    claims_of(set, member, Size::Small)?.into_iter().map(expand).collect()
}

/// Expands the claims of pods that need no update, from the last ordinal down.
pub fn catch_up(
    set: &StatefulSet<'_, '_>,
    rollout: &RollingUpdate<'_>,
    decision: &Decision,
    plan: &mut Planning<'_>,
) -> Result<()> {
    let (counts, mut small) = (decision.counts, Vec::new());
    for (member, pod) in set.fleet.members.pods.iter().zip(&rollout.pods).filter(|_| set.spec.claims.expands) {
        if pod.is_updated()
            && pod.is_staying()
            && pod.slot < counts.replicas
            && !claims_of(set, member, Size::Small)?.is_empty()
        {
            small.push((Reverse(pod.slot), member));
        }
    }
    small.sort_by_key(|&(slot, _)| slot);
    let due =
        small.iter().filter(|(Reverse(slot), _)| rollout.pace == Pace::Rolling && *slot >= counts.partition).count();
    let room = if decision.is_empty() { counts.available.saturating_sub(counts.floor) as usize } else { 0 };
    for (_, member) in small.drain(..due.min(room)).collect::<Vec<_>>() {
        expand(set, member, plan)?;
    }
    if !small.is_empty() {
        // Whether the pods that it waits for will come up is for the other waits to say.
        let message = format!("the claims of {} have yet to grow", count_of(small.len(), "updated pod"));
        let pods = small.iter().map(|(_, member)| blocker(member.pod, "its claim is smaller than its template", None));
        plan.waits.push(Wait::new(Code::ClaimPending, Verdict::Held, message).about(small.len(), pods));
    }
    Ok(())
}

/// `status.volumeClaims`: for each template, the pods whose claim asks for its size, and those whose claim has it.
pub fn status(set: &StatefulSet<'_, '_>) -> Result<Option<Value>> {
    if !set.spec.claims.expands || set.spec.claim_templates.is_empty() {
        return Ok(None);
    }
    let mut counts = std::collections::BTreeMap::<&str, [u32; 2]>::new();
    for claim in set.fleet.members.active().flat_map(|member| set.claims.of(&member.pod.meta.name)) {
        let (size, [asking, having]) = (size_of(claim)?, counts.entry(claim.template_name).or_default());
        *asking += u32::from(size != Size::Small);
        *having += u32::from(size == Size::Right);
    }
    let entry = |&(name, _): &(&str, _)| {
        let [asking, having] = counts.get(name).copied().unwrap_or_default();
        json!({"volumeClaimName": name, "compatibleReplicas": asking, "compatibleReadyReplicas": having})
    };
    Ok(Some(set.spec.claim_templates.iter().map(entry).collect()))
}
