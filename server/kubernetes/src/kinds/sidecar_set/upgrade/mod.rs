//! PlanUpdate for a SidecarSet: its injected pods, lowered to a rollout in place without a surge.

mod hot;
mod member;
mod trial;
mod upkeep;
mod writes;

use podplan_planner::{
    Amount, Blocker, Code, Time, Verdict, Wait, as_count, count_of,
    rollout::{self, Diagnose, Health, Hold, Limits, Method, Pace, Revision, RollingUpdate},
};

use self::{
    member::{Judge, Member},
    trial::Upgrade,
};
use super::{
    cost, definition, patches,
    reservations::Reservations,
    revisions::{Current, Revisions},
    scope::Scope,
    spec::{Set, Strategy},
};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{Draft, Planning, Write},
    resources::SIDECAR_SET,
    workload::{census, diagnosis, lowering},
};

pub fn plan_upgrade<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<()> {
    plan_for(Set::read(subject)?, plan)
}

/// Keeps the status true, and finishes hot upgrades that were begun.
pub fn salvage<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<bool> {
    subject.root()?.get("status.latestRevision").required_text()?;
    let Some(revisions) = Revisions::require(subject, plan)? else { return Ok(true) };
    Set::last_good(subject, &revisions).map_or(Ok(false), |set| plan_for(set, plan).map(|()| true))
}

fn plan_for<'a>(set: Set<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let (subject, scope) = (set.object, Scope::read(set.object)?);
    set.strategy.as_ref().map_err(Clone::clone)?;
    plan.warn_all(set.warnings.iter().cloned());
    plan.warn_all(set.content.warnings.iter().cloned());
    if subject.meta.is_terminating() {
        plan.wait(Code::SubjectDeleted, Verdict::Held, "the SidecarSet is being deleted; its pods keep their sidecars");
        return Ok(());
    }
    scope.require_pods(plan)?;
    lowering::require_for_options(scope.namespace(), plan)?;
    patches::check_allowed(&set.content.patches, subject, plan)?;
    let Some(revisions) = Revisions::require(subject, plan)?.filter(|_| !plan.lacks_objects()) else { return Ok(()) };
    cost::charge_fleet(&scope, &revisions, plan)?;
    cost::charge_history(&set.content, &revisions, plan.allowance)?;
    upkeep::warn_of_missing_input(&set, &revisions, plan)?;
    let declared = revisions.record(&set, plan)?;
    let set = set.after_abort(&declared.name, &revisions).unwrap_or(set);
    upgrade(&set, &scope, (&revisions, &declared), plan)
}

/// `declared` is the spec's revision, even where the `set` is that of the stable one after an abort.
fn upgrade<'a>(
    set: &Set<'a>,
    scope: &Scope,
    (revisions, declared): (&Revisions<'a>, &Current),
    plan: &mut Planning<'a>,
) -> Result<()> {
    let (subject, strategy) = (set.object, set.strategy.as_ref().map_err(Clone::clone)?);
    let target = set.last_good.unwrap_or(&declared.name);
    let mut pods = scope.injected_pods(set.name(), plan.objects);
    let reservations = Reservations::read(subject, &pods, plan.now);
    pods.retain(|pod| pod.is_active());
    let mut judge = Judge::new(set, revisions, target, plan.now);
    let members: Vec<Member<'_>> =
        pods.iter().map(|pod| judge.member(pod)).take_while(|member| is_paid(member, set)).collect();
    plan.allowance.go_on()?;
    if let Some(selector) = &strategy.selector {
        crate::cost::charge_selector(selector, pods.iter().map(|pod| &pod.meta), plan.allowance)?;
    }
    let mut rollout = lower(set, strategy, &members, reservations.pending(), plan);
    rollout.recorded_census = census::recorded(subject, target);
    lowering::apply_options(&mut rollout, &pods, plan)?;

    let mut draft = Draft::of(&SIDECAR_SET, subject)?;
    let upgrade = Upgrade { set, revisions, declared: &declared.name, members: &members };
    upgrade.keep_older_pods(&mut rollout);
    upgrade.try_out(&mut rollout, &mut draft, plan)?;
    let counted = census::record(&rollout, target, &mut draft, plan);
    finish_hot_upgrades(set, &members, plan);
    rollout.max_steps = Some(plan.room().try_into().unwrap_or(u32::MAX));
    let decision = rollout.decide();
    let mut is_written: Vec<bool> = members.iter().map(Member::is_reset_due).collect();
    for step in &decision.steps {
        plan.allowance.go_on()?;
        let why = decision.reason_for_step(step);
        if plan.is_full() {
            break;
        }
        writes::upgrade(&members[step.pod], set, (target, why), [declared.recorded, counted], plan);
        is_written[step.pod] = true;
    }
    plan.waits
        .extend(decision.waits(&rollout, &Causes { members: &members, is_aborted: set.is_aborted, now: plan.now }));
    plan.counts = Some(decision.counts);
    members.iter().filter_map(|member| member.restarted_at).for_each(|time| plan.requeue_by(time));

    reservations.store(&mut draft);
    plan.patch(&mut draft, Write::housekeeping(Code::Bookkeeping, "drop reservations that are used or have lapsed"));
    if let Some(end) = reservations.next_end() {
        plan.requeue_by(end);
    }
    if plan.options.store_defaults && set.last_good.is_none() {
        definition::fill_defaults(set, &mut draft.body);
        plan.patch(&mut draft, Write::housekeeping(Code::Bookkeeping, "store the defaults that OpenKruise expects"));
    }
    for (member, _) in members.iter().zip(is_written).filter(|(_, is_written)| !is_written) {
        if member.obstacle.is_none() || (rollout.pace == Pace::Rolling && is_selected(member.pod, strategy)) {
            writes::report(member, set.name(), member.obstacle.is_some(), plan)?;
        }
    }
    upkeep::warn_of_new_pods_only(set, revisions, &members, plan);
    upkeep::prune(set, revisions, declared, judge.in_use, plan);
    upkeep::write_status(&upgrade, declared, &mut draft, plan);
    Ok(())
}

fn is_paid(member: &Member<'_>, set: &Set<'_>) -> bool {
    let kept = member.obstacle.as_ref().map_or(0, String::len) + size_of_val(&*member.pairs);
    cost::charge_member(&set.content, member.pod, kept, set.object.allowance()).is_ok()
}

fn is_selected(pod: &Pod<'_>, strategy: &Strategy) -> bool {
    strategy.selector.as_ref().is_none_or(|selector| selector.matches(&pod.meta.labels))
}

/// `pending` pods were admitted with the latest revision and are not visible yet; the partition is a share of them too.
fn lower<'m>(
    set: &Set<'_>,
    strategy: &Strategy,
    members: &[Member<'m>],
    pending: u32,
    plan: &Planning<'_>,
) -> RollingUpdate<'m> {
    let replicas = as_count(members.len());
    let partition = strategy.partition.part_of(replicas.saturating_add(pending));
    // An upgraded pod that fails for no fault of its sidecars matters only while there are more to upgrade.
    let mut due = members.iter().filter(|member| member.is_due());
    let has_more = strategy.pace() == Pace::Rolling
        && due.clone().count() > partition as usize
        && due.any(|member| member.obstacle.is_none() && is_selected(member.pod, strategy));
    let lower_pod = |member: &Member<'m>| {
        let revision = if member.is_due() { Revision::Other } else { Revision::Update };
        let (pod, holds_up_others) = (lowering::pod(member.pod, revision, 0, plan), has_more && member.is_updated);
        rollout::Pod {
            health: if member.is_in_flight() { Health::Down } else { pod.health },
            excused: !holds_up_others && !member.is_ready() && !member.has_sidecar_down(set),
            method: match member.obstacle {
                Some(_) => Method::Impossible,
                None if member.is_due() && member.new_images(set).next().is_none() => Method::Harmless,
                None => Method::InPlace,
            },
            hold: match (is_selected(member.pod, strategy), member.is_reset_due()) {
                (false, _) => Hold::LeftAlone,
                (true, true) => Hold::ForNow,
                (true, false) => pod.hold,
            },
            ..pod
        }
    };
    let limits = Limits::resolve(replicas, strategy.partition, Amount::ZERO, strategy.max_unavailable);
    RollingUpdate {
        limits: Limits { partition, ..limits },
        pace: strategy.pace(),
        ordering: strategy.ordering.clone(),
        pods: members.iter().map(lower_pod).collect(),
        ..RollingUpdate::default()
    }
}

/// A hot upgrade that was begun is finished whatever the strategy says by now. Its pod has spent the budget all along.
fn finish_hot_upgrades(set: &Set<'_>, members: &[Member<'_>], plan: &mut Planning<'_>) {
    let running_both = members.iter().filter(|member| member.pairs.iter().any(|pair| pair.runs_both));
    let (due, waiting): (Vec<_>, Vec<_>) = running_both.partition(|member| member.is_reset_due());
    for member in due {
        if !plan.is_full() {
            writes::reset(member, set, plan);
        }
    }
    if !waiting.is_empty() {
        let is_stuck = waiting.iter().all(|member| diagnosis::is_stuck(member.pod, plan.now));
        let verdict = if is_stuck { Verdict::Stuck } else { Verdict::Progressing };
        let message = format!("both halves run in {} until the new one is ready", count_of(waiting.len(), "pod"));
        let pods = waiting.iter().map(|member| unavailable(member));
        let until = waiting.iter().filter_map(|member| diagnosis::turns_stuck(member.pod, plan.now)).max();
        plan.waits.push(Wait::new(Code::HotUpgradeHandover, verdict, message).about(waiting.len(), pods).until(until));
    }
}

fn unavailable(member: &Member<'_>) -> Blocker {
    let cause = match member.restarting.keys().next() {
        _ if member.pod.ready_since().is_none() => return diagnosis::unavailable(member.pod),
        Some(container) => format!("container {container} has not restarted on its new image yet"),
        None => "a hot upgrade is handing over".to_owned(),
    };
    diagnosis::blocker(member.pod, cause, None)
}

struct Causes<'c> {
    members: &'c [Member<'c>],
    is_aborted: bool,
    now: Time,
}

impl Diagnose for Causes<'_> {
    fn describe(&self, pod: usize, wait: Code) -> Blocker {
        let member = &self.members[pod];
        match (wait, &member.obstacle) {
            (Code::NotUpdatable, Some(obstacle)) => {
                diagnosis::blocker(member.pod, format!("{obstacle}; recreate the pod to upgrade it"), None)
            }
            (Code::LeftAlone, _) if self.is_aborted => {
                diagnosis::blocker(member.pod, "older than the stable revision", None)
            }
            (Code::LeftAlone, _) => diagnosis::blocker(member.pod, "outside updateStrategy.selector", None),
            _ => unavailable(member),
        }
    }

    fn is_stuck(&self, pod: usize) -> bool {
        diagnosis::is_stuck(self.members[pod].pod, self.now)
    }

    fn turns_stuck(&self, pod: usize) -> Option<Time> {
        diagnosis::turns_stuck(self.members[pod].pod, self.now)
    }
}
