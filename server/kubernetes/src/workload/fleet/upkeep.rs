//! What pods need besides the decision's steps: updates under way are finished or undone, gates opened, states moved.

use podplan_planner::{Code, Time, Verdict, Wait, count_of, rollout::Decision};
use serde_json::Value;

use super::{Fleet, Member};
use crate::{
    Result,
    input::Pod,
    plan::{Draft, Planning, Write},
    workload::{
        diagnosis::blocker,
        hooks::State,
        in_place::{self, Progress, Update},
        keys::TEMPLATE_HASH_LABEL,
        pod_conditions::{self, IN_PLACE_GATE},
    },
};

const FIRST_REPORT_SECONDS: u32 = 10;

pub(super) fn write(fleet: &Fleet<'_, '_>, decision: &Decision, plan: &mut Planning<'_>) -> Result<()> {
    let (mut in_grace, mut is_taken) = (Vec::<(&Pod<'_>, Time)>::new(), vec![false; fleet.members.pods.len()]);
    decision.steps.iter().for_each(|step| is_taken[step.pod] = true);
    for (member, _) in fleet.members.pods.iter().zip(is_taken).filter(|(_, is_taken)| !is_taken) {
        if member.is_orphan || !member.is_active {
            adopt(fleet, member, plan)?;
            continue;
        }
        let is_updating = member.state == State::Updating || member.gate == Some(false);
        if !is_updating {
            settle(fleet, member, plan)?;
            continue;
        }
        if member.resize_failure.is_some() {
            serve_on(fleet, member, plan)?;
            continue;
        }
        let update = Update::of(member.pod);
        match update.progress(plan.now)? {
            Progress::InGrace { until } => in_grace.push((member.pod, until)),
            Progress::Due if !plan.is_full() => {
                let write =
                    Write::new(Code::InPlaceContinued, "its grace period or its last batch of containers is over");
                update.advance(&mut Draft::of_pod(member.pod)?, write, plan)?;
            }
            Progress::Complete => settle(fleet, member, plan)?,
            Progress::Restarting { until: Some(time) } => plan.requeue_by(time),
            _ => {}
        }
    }
    if let Some(until) = in_grace.iter().map(|&(_, until)| until).min() {
        let message =
            format!("{} out of service for the grace period before a restart", count_of(in_grace.len(), "pod"));
        let pods = in_grace.iter().map(|(pod, _)| blocker(pod, "in its grace period", None));
        plan.waits
            .push(Wait::new(Code::GracePeriod, Verdict::Progressing, message).about(in_grace.len(), pods).until(until));
    }
    fleet.members.strays.iter().try_for_each(|pod| release(fleet, pod, plan))
}

/// Puts a pod with no update under way into service. That also undoes an update that was begun and is not wanted now.
fn settle(fleet: &Fleet<'_, '_>, member: &Member<'_>, plan: &mut Planning<'_>) -> Result<()> {
    let (pod, hooks) = (member.pod, fleet.rules.hooks);
    let state = match member.state {
        State::Updating | State::PreparingUpdate => hooks.settled(pod, State::Updated),
        other => other,
    };
    enter_service(fleet, member, (state, state), plan)
}

/// A pod whose resize has failed, and that is not replaced now, serves with what it has. Its update stays open and
/// spends the budget, so that no other pod is taken out for the same resize.
fn serve_on(fleet: &Fleet<'_, '_>, member: &Member<'_>, plan: &mut Planning<'_>) -> Result<()> {
    enter_service(fleet, member, (State::Updated, member.labelled_state), plan)
}

/// Gives the pod the gates of the first state, and the label of the second.
fn enter_service(
    fleet: &Fleet<'_, '_>,
    member: &Member<'_>,
    (gated_as, state): (State, State),
    plan: &mut Planning<'_>,
) -> Result<()> {
    let pod = member.pod;
    let opens = member.gate != Some(true) && pod.has_gate(IN_PLACE_GATE);
    let entries = pod_conditions::hook_entries(pod, gated_as, fleet.rules.hooks);
    if !(opens || entries.is_some() || member.lacks_template_hash || state != member.labelled_state) || plan.is_full() {
        return Ok(());
    }
    if let Some(until) = first_report_by(pod).filter(|until| plan.now < *until) {
        plan.requeue_by(until);
        return Ok(());
    }
    let (mut draft, now) = (Draft::of_pod(pod)?, plan.stamp());
    if opens && member.gate.is_none() && entries.is_none() && !pod.status.conditions.is_empty() {
        // The kubelet writes this status just now, and nothing that it writes makes a new pod's gate wrong.
        draft.unpin();
    } else if member.gate == Some(false) && entries.is_none() && state == member.labelled_state {
        // So it does after a restart. Only the next update makes the gate wrong then. It changes the gate's time,
        // which the patch tests, and then the state.
        draft.pin_to_annotation(in_place::STATE[0]);
    }
    if opens {
        pod_conditions::set(&mut draft, IN_PLACE_GATE, true, ("", ""), &now);
    }
    if let Some(entries) = entries {
        pod_conditions::set_hook_gate(&mut draft, &entries, &now);
    }
    plan.patch(
        &mut draft,
        Write::housekeeping(Code::ReadinessGate, "set its readiness gates").to_subresource("status"),
    );
    if member.lacks_template_hash {
        draft.set_label(TEMPLATE_HASH_LABEL, member.hash);
    }
    if state == member.labelled_state {
        plan.patch(&mut draft, Write::housekeeping(Code::Bookkeeping, "add the missing pod-template-hash"));
    } else {
        state.enter(&mut draft, &now);
        plan.patch(&mut draft, Write::housekeeping(Code::Lifecycle, format!("it is now {}", state.as_str())));
    }
    Ok(())
}

/// A first condition would race the scheduler's or the kubelet's for the list itself, and theirs comes within moments.
fn first_report_by(pod: &Pod<'_>) -> Option<Time> {
    pod.meta
        .creation_timestamp
        .0
        .filter(|_| pod.status.conditions.is_empty())
        .map(|made| made.plus(FIRST_REPORT_SECONDS))
}

fn adopt(fleet: &Fleet<'_, '_>, member: &Member<'_>, plan: &mut Planning<'_>) -> Result<()> {
    if member.is_orphan && !member.pod.meta.is_terminating() && !plan.is_full() {
        let mut draft = Draft::of_pod(member.pod)?;
        draft.adopt(fleet.object);
        plan.patch(&mut draft, Write::new(Code::Adopted, "it matches the selector, and has no controller"));
    }
    Ok(())
}

fn release(fleet: &Fleet<'_, '_>, pod: &Pod<'_>, plan: &mut Planning<'_>) -> Result<()> {
    let mut draft = Draft::of_pod(pod)?;
    if let Some(references) = draft.body.pointer_mut("/metadata/ownerReferences").and_then(Value::as_array_mut) {
        let mut is_ours = pod.meta.owner_references.iter().map(|reference| reference.points_at(fleet.object));
        references.retain(|_| is_ours.next() != Some(true));
    }
    plan.patch(
        &mut draft,
        Write::new(Code::Released, "its labels no longer match the selector, so it is left running"),
    );
    Ok(())
}
