//! Rollout. What a release does to its workload is with the workload's kind, behind its `Hold`.

mod admission;
mod conversion;
mod definition;
mod entry;
mod expected;
mod inherit;
mod schema;
mod spec;
mod status;

use podplan_planner::{
    Code, Verdict,
    release::{ReleaseState, Style},
};

pub use admission::hold_edit;
pub use entry::ENTRY;

use self::spec::Spec;
use crate::{
    Result,
    input::Object,
    plan::{After, Draft, Listing, Planning, Write},
    resources::{Kind, ROLLOUT},
    workload::{
        handle::Hold,
        release::{self, FINALIZER, Release, WorkloadRef, hold, limit, rollout_of},
        traffic::{Brief, Wiring, ledger},
    },
};

fn plan<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let (target, namespace, spec) = (WorkloadRef::read(subject)?, &subject.meta.namespace, Spec::read(subject, plan)?);
    let (kind, hold) = match &spec.workload {
        Ok(workload) => *workload,
        Err(unsupported) => {
            plan.wait(Code::Unsupported, Verdict::Stuck, unsupported.to_string());
            return Ok(());
        }
    };
    plan.require(Listing::of(&ROLLOUT, namespace))?;
    if !plan.require(Listing::of(kind, namespace).named(target.name))? {
        return Ok(());
    }
    let (mut draft, workload) = (Draft::of(&ROLLOUT, subject)?, plan.objects.get(kind, namespace, target.name));
    let rival =
        workload.and_then(|workload| rollout_of(plan.objects, workload)).filter(|it| it.name() != subject.name());
    let release = begin(subject, spec, (hold, workload.filter(|_| rival.is_none())), plan)?;
    let outcome = match (workload, rival) {
        _ if plan.lacks_objects() && (workload.is_none() || rival.is_some()) => None,
        (None, _) => {
            plan.wait(Code::WorkloadMissing, Verdict::Stuck, format!("{} {} does not exist", kind.kind, target.name));
            let state = release.wind_down(&mut draft, plan)?;
            if matches!(state, ReleaseState::Absent) {
                hold.clear_away(&release, target.name, plan)?;
            }
            Some((state, After::Nothing))
        }
        (_, Some(rival)) => {
            let message = format!("{} drives {} {} already; keep one Rollout", rival.name(), kind.kind, target.name);
            plan.wait(Code::ManagedByRollout, Verdict::Stuck, message);
            Some((ReleaseState::Absent, After::Nothing))
        }
        (Some(workload), None) => drive(&release, (kind, hold), workload, &mut draft, plan)?,
    };
    let expected_until = expected::until(&subject.status(), workload, plan.now);
    expected_until.inspect(|&end| expected::explain(end, plan));
    let Some((state, handed_back)) = outcome else { return Ok(()) };
    if !subject.meta.is_terminating() {
        status::write(&release, workload, &state, &mut draft, plan)?;
    } else if !matches!(state, ReleaseState::Unknown) && expected_until.is_none() {
        draft.set_finalizer(FINALIZER, false);
        let write = Write::housekeeping(Code::Bookkeeping, "nothing is left to hand back");
        plan.patch(&mut draft, write.after([handed_back]));
    }
    Ok(())
}

/// A release keeps the style and the routes that it began with, whatever the spec says since.
fn begin<'a>(
    rollout: &'a Object<'a>,
    Spec { mut strategy, routing, shifts, patch, .. }: Spec,
    (held, workload): (&dyn Hold, Option<&Object<'_>>),
    plan: &mut Planning<'a>,
) -> Result<Release<'a>> {
    let (status, earlier) = (release::status::read(rollout)?, ledger::read(rollout).pop());
    if let Some(limit) = workload.and_then(limit::of).filter(|limit| limit.binds_style()) {
        strategy.style = limit.style;
    }
    let in_use = earlier
        .as_ref()
        .map(|entry| &entry.routing)
        .filter(|it| routing.as_ref().is_none_or(|own| !own.has_same_objects(it)));
    let wiring = in_use.cloned().or(routing).map(|routing| {
        let is_inherited = status.steps_hash.is_none() && release::status::is_under_way(rollout);
        let is_active = earlier.is_some() || status.is_running || is_inherited || workload.is_some_and(hold::is_marked);
        let labels = if strategy.style == Style::Canary { patch.labels.clone() } else { Default::default() };
        let brief =
            Brief { owner: rollout, routing, key: held.revision_label(), labels, shifts, earlier, is_inherited };
        if is_active { Wiring::read(brief, plan) } else { Ok(Wiring::unread(brief, plan)) }
    });
    let mut wiring = wiring.transpose()?;
    if let Some((wiring, workload)) = wiring.as_mut().zip(workload) {
        wiring.check_selects(workload)?;
    }
    let restores_stable = held.has_canary_style() || (held.takes_pods_back() && strategy.style == Style::Partition);
    Ok(Release { object: rollout, strategy, status, wiring, patch, restores_stable })
}

/// `None` while the request lacks objects.
fn drive<'a>(
    release: &Release<'a>,
    (kind, hold): (&Kind, &dyn Hold),
    workload: &'a Object<'a>,
    rollout: &mut Draft,
    plan: &mut Planning<'a>,
) -> Result<Option<(ReleaseState, After)>> {
    plan.options = plan.options.for_object(workload)?.for_object(release.object)?;
    inherit::require(release, workload, plan)?;
    if inherit::blue_green(release, (kind, hold), workload, plan)? {
        return Ok(None);
    }
    let outcome = hold.release(release, workload, rollout, plan)?;
    if outcome.is_some() {
        inherit::retire_batch_release(release.object, plan)?;
    }
    Ok(outcome)
}
