//! What the fleets' statuses have in common. They count the pods as they are before the plan's own writes.

use podplan_planner::{
    Code,
    retry::{Failure, Verb},
    rollout::{Health, Revision},
};
use serde_json::Value;

use super::{Fleet, Member};
use crate::{
    plan::Planning,
    resources::{CLAIM, POD},
    workload::conditions::{self, Condition},
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub pods: u32,
    pub ready: u32,
    pub available: u32,
}

impl Fleet<'_, '_> {
    /// Of the active pods, and of those among them that have the template's revision.
    pub fn tally(&self, plan: &Planning<'_>) -> (Tally, Tally) {
        self.tally_of(self.members.active(), plan)
    }

    pub fn tally_of<'m>(&self, members: impl Iterator<Item = &'m Member<'m>>, plan: &Planning<'_>) -> (Tally, Tally) {
        let (mut all, mut updated) = (Tally::default(), Tally::default());
        for member in members {
            let (reported, _) = Health::at(member.pod.ready_since(), self.rules.min_ready_seconds, plan.now);
            let add = |tally: &mut Tally| {
                tally.pods += 1;
                tally.ready += u32::from(reported != Health::Down);
                tally.available += u32::from(member.health(reported) == Health::Available);
            };
            add(&mut all);
            if self
                .revisions
                .aborted
                .as_ref()
                .map_or(member.revision == Revision::Update, |it| it.hash() == member.hash)
            {
                add(&mut updated);
            }
        }
        (all, updated)
    }

    /// Keeps the two conditions of these types, which tell of failures to scale and to update.
    pub fn show_failures(&self, kinds: [&str; 2], status: &mut Value, plan: &Planning<'_>) {
        let is_scaling =
            |failure: &&Failure| failure.verb != Verb::Patch && [POD.kind, CLAIM.kind].contains(&&*failure.kind);
        let is_updating = |failure: &&Failure| *failure.kind != *self.object.kind && !is_scaling(failure);
        let impossible = plan.waits.iter().find(|wait| wait.code == Code::NotUpdatable);
        let impossible =
            impossible.and_then(|wait| Some(format!("pods cannot be updated in place: {}", wait.pods.first()?.cause)));
        let scaling = plan.failures.all().find(is_scaling).map(Failure::describe);
        let updating = plan.failures.all().find(is_updating).map(Failure::describe).or(impossible);
        for (kind, failure) in kinds.into_iter().zip([scaling, updating]) {
            match &failure {
                Some(message) => conditions::set_dated(
                    status,
                    Condition { kind, status: "True", reason: "", message },
                    &plan.stamp(),
                ),
                None => conditions::remove(status, kind),
            }
        }
    }
}
