//! The Advanced DaemonSet: a fleet whose slots are nodes.

mod definition;
mod entry;
mod pods;
mod salvage;
mod schema;
mod sites;
mod spec;
mod stable;
mod status;

use podplan_planner::{
    Amount, as_count,
    rollout::{RollingUpdate, Slots},
};

pub use self::entry::ENTRY;
use self::{
    sites::Sites,
    spec::{Spec, Update},
};
use crate::{
    Result,
    input::Object,
    plan::{Draft, Listing, Planning},
    resources::{ADVANCED_DAEMON_SET, NODE},
    workload::{
        fleet::{self, Fleet},
        keys::REVISION_LABEL,
        release::hold,
        revisions::Declared,
    },
};

/// A DaemonSet with its pods and their nodes.
struct DaemonSet<'s, 'a> {
    spec: &'s Spec<'a>,
    /// The spec's, which holds nothing back after an abort.
    update: Update,
    fleet: Fleet<'s, 'a>,
    sites: Sites<'a>,
}

fn plan<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<()> {
    plan_with(subject, &Spec::read(subject, plan)?, plan)
}

fn plan_with<'a>(subject: &'a Object<'a>, spec: &Spec<'a>, plan: &mut Planning<'a>) -> Result<()> {
    fleet::require(subject, spec.rules(), plan)?;
    plan.require(Listing::all(&NODE))?;
    if plan.lacks_objects() {
        return Ok(());
    }
    let last_update = status::revision(subject)?;
    let declared = Declared {
        postponed: "",
        selector: &spec.selector,
        template: &spec.template,
        defaults: spec.rules().defaults,
        current: stable::recorded(subject, last_update).unwrap_or_default(),
        last_update,
        is_blank: !spec.update.holds_back()
            && !hold::is_marked(subject)
            && subject.root()?.get("status.currentNumberScheduled").count()?.unwrap_or(0) == 0,
    };
    let pods = fleet::pods(subject, |pod| spec.selector.matches(&pod.meta.labels), plan);
    let mut fleet = Fleet::new(subject, (spec.rules(), declared), pods, |_, _| None, plan)?;
    let mut update = Update { pace: fleet.pace(spec.update.pace, plan), ..spec.update.clone() };
    // Only the user's own partition may keep nodes empty. A Rollout's would keep off the pods that are going back.
    if fleet.is_aborted() && (!spec.scales_by_partition || hold::is_marked(subject)) {
        update.partition = Amount::ZERO;
    }
    update.nodes = update.nodes.filter(|_| !fleet.is_aborted() || spec.scales_by_partition);
    let sites = Sites::arrange(&mut fleet, (spec, &update), plan)?;
    let (set, mut draft) = (DaemonSet { spec, update, fleet, sites }, Draft::of(&ADVANCED_DAEMON_SET, subject)?);
    if !set.fleet.is_being_deleted(plan) {
        set.reconcile(&mut draft, plan)?;
    }
    status::write(&set, &mut draft, plan)
}

impl<'a> DaemonSet<'_, 'a> {
    fn reconcile(&self, draft: &mut Draft, plan: &mut Planning<'a>) -> Result<()> {
        let (fleet, update) = (&self.fleet, &self.update);
        let limits = update.limits(self.sites.replicas(), self.sites.partition);
        let mut rollout =
            RollingUpdate { limits, pace: update.pace, slots: Some(Slots::Parallel), ..RollingUpdate::default() };
        pods::lower(self, &mut rollout, plan)?;
        fleet.try_out(&mut rollout, self.sites.is_held, draft, plan)?;
        let label = Some((REVISION_LABEL, fleet.revisions.declared().hash()));
        let groundwork = [fleet.revisions.record(fleet.object, [label, None], plan)?];
        stable::record(self, &rollout, draft, plan);
        rollout.max_steps = Some(self.spec.burst(limits.replicas).min(as_count(plan.room().max(1))));
        let decision = rollout.decide();
        for step in &decision.steps {
            fleet.take_step(&decision, step, &groundwork, plan)?;
        }
        pods::create(self, &decision, &groundwork, plan)?;
        fleet.conclude(&rollout, &decision, plan)?;
        self.sites.explain(fleet, update.pace, plan);
        if self.spec.trust.may_remove {
            fleet.prune(self.spec.history_limit, plan);
        }
        Ok(())
    }
}
