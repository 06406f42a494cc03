//! A fleet's newest revision on trial. Once that is aborted, the stable one is the update, and nothing holds it back.

use podplan_planner::{
    rollout::{Counts, Pace, RollingUpdate},
    steps::Progress,
    trial::Stage,
};

use super::Fleet;
use crate::{
    Result,
    plan::{Draft, Planning},
    workload::{
        release::active_rollout_of,
        trial::{self, Candidate, record},
    },
};

impl<'a> Fleet<'_, 'a> {
    pub fn is_aborted(&self) -> bool {
        self.revisions.aborted.is_some()
    }

    /// The pace of the spec, whose pause does not keep an aborted revision running.
    pub fn pace(&self, given: Pace, plan: &Planning<'_>) -> Pace {
        if given == Pace::Paused && self.is_aborted() && !plan.is_salvaging() { Pace::Rolling } else { given }
    }

    /// Holds the revision against its gates, and pauses the rollout where they say so. `is_held`: the spec or a Rollout
    /// keeps the revision from some pods.
    pub fn try_out(
        &self,
        rollout: &mut RollingUpdate<'_>,
        is_held: bool,
        draft: &mut Draft,
        plan: &mut Planning<'_>,
    ) -> Result<()> {
        self.heed_routes(rollout, plan);
        let (declared, revisions) = (self.revisions.declared().hash(), &self.revisions);
        let pods_of = |hash: &str| self.members.active().filter(|it| it.hash == hash).map(|it| it.pod).collect();
        let mut candidate = Candidate {
            workload: self.object,
            revision: declared,
            stable: revisions.stable.as_ref().unwrap_or(&revisions.update).hash(),
            progress: Progress::default(),
            pods_of: &pods_of,
            suspects: &trial::suspects,
        };
        if !trial::is_recorded(self.object) {
            plan.outline = Some(candidate.outline(None));
            return Ok(());
        }
        let (counts, (_, updated)) = (Counts::of(rollout), self.tally(plan));
        candidate.progress = Progress {
            replicas: counts.replicas,
            updated: updated.pods,
            updated_available: updated.available,
            ..Progress::default()
        };
        let stored = record::read(self.object);
        let halts = if active_rollout_of(plan.objects, self.object).is_some() || plan.is_salvaging() {
            // The record is its Rollout's to keep.
            let own = stored.as_ref().filter(|trial| trial.revision == declared && trial.is_aborted());
            plan.waits.splice(..0, own.map(|trial| trial.aborted(updated.pods)));
            let halts = own.is_some();
            plan.outline = Some(candidate.outline(stored));
            halts
        } else {
            candidate.try_out(Stage::of(rollout, counts, is_held), draft, plan)?
        };
        if halts && !self.is_aborted() {
            plan.halt(&mut rollout.pace);
        }
        Ok(())
    }
}
