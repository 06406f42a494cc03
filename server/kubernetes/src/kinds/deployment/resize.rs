//! Turns resizes into writes to ReplicaSets: shrinks first, and each growth after the shrinks that make its room.

use podplan_planner::{
    Code, Reason,
    replica_sets::{Resize, Resizes, Target},
};
use serde_json::{Value, json};

use super::{Deployment, lower::Victims, sets::DESIRED_REPLICAS, upkeep};
use crate::{
    Result,
    plan::{After, Draft, Planning, Write, remove_at, set_at},
    resources::REPLICA_SET,
    workload::keys::{DELETION_COST, TEMPLATE_HASH_LABEL},
};

const MAX_REPLICAS: &str = "deployment.kubernetes.io/max-replicas";
/// The lowest deletion cost that the API server accepts.
const GOES_FIRST: &str = "-2147483647";

struct Resizer<'r, 'a> {
    deployment: &'r Deployment<'a>,
    resizes: &'r Resizes,
    /// What every write comes after.
    prior: Vec<After>,
    room: i64,
    /// The shrinks, each with the room that it makes, and how many of them growths rely on so far.
    shrinks: Vec<(After, u32)>,
    used: usize,
    is_written: Vec<bool>,
    /// See [`hide_sizes`].
    hides_sizes: bool,
}

/// Kubernetes' controller empties the other sets beside a current one that is full by its size and its annotation. With
/// two full sets, that would be the new one's end or a revert's beginning, before any route has moved.
pub fn hide_sizes(deployment: &Deployment<'_>, plan: &mut Planning<'_>) -> Result<Vec<After>> {
    let mut written = Vec::new();
    for set in deployment.sets.all.iter().filter(|set| set.size > 0) {
        let mut draft = Draft::of(&REPLICA_SET, set.object)?;
        draft.remove_annotation(DESIRED_REPLICAS);
        written.push(plan.patch(&mut draft, Write::housekeeping(Code::Bookkeeping, "its pods stay beside the others")));
    }
    Ok(written)
}

pub fn write<'a>(
    deployment: &Deployment<'a>,
    (resizes, victims): (&Resizes, &Victims<'_>),
    target: Target,
    hold: After,
    plan: &mut Planning<'_>,
) -> Result<()> {
    let (sets, room) = (&deployment.sets, resizes.room);
    let is_written = vec![false; sets.all.len()];
    let mut resizer = Resizer {
        deployment,
        resizes,
        prior: vec![hold],
        room,
        shrinks: Vec::new(),
        used: 0,
        is_written,
        hides_sizes: target.surplus.is_some(),
    };

    if let Some(seed) = &resizes.seed {
        let seeded = resizer.grow_current(seed, Vec::new(), plan)?;
        resizer.prior.push(seeded);
        resizer.room -= i64::from(seed.pods);
    }
    if plan.options.native_deployments && !resizer.prepare_going_back(plan)? {
        return Ok(());
    }
    resizer.shrink_all(victims, plan)?;
    let mut stable_grown = After::Nothing;
    if let Some((index, growth)) = &resizes.stable_growth {
        let after = resizer.make_room(growth.pods);
        stable_grown = resizer.resize(*index, growth.pods.into(), &growth.reason, after, plan)?;
    }
    match &resizes.current_growth {
        _ if resizes.seed.is_some() => {}
        Some(growth) => {
            let mut after = resizer.make_room(growth.pods);
            // That write fails if Kubernetes' controller has filled the room in the meantime.
            after.extend(plan.options.native_deployments.then_some(stable_grown));
            resizer.grow_current(growth, after, plan)?;
        }
        None if sets.current.is_none() && resizes.may_begin => {
            let reason = Reason::new(Code::RevisionCreated, "no ReplicaSet has this template");
            resizer.create(&Resize { pods: 0, reason }, Vec::new(), plan);
        }
        None => {}
    }
    resizer.annotate_the_rest(plan)
}

impl Resizer<'_, '_> {
    /// Kubernetes' controller empties the old sets beside a current one that is full by its size and its annotation, and
    /// fills a current one that is alone. So that annotation goes first, and then the stable set's first pod. False if
    /// that is this plan's work.
    fn prepare_going_back(&mut self, plan: &mut Planning<'_>) -> Result<bool> {
        let Deployment { sets, spec, .. } = self.deployment;
        let Some((stable, current)) = self.resizes.going_back.zip(sets.current) else { return Ok(true) };
        let is_full = self.is_full_and_going_back(current);
        if is_full && sets.all[current].sized_for() == Some(spec.replicas) {
            let mut draft = upkeep::draft_of(self.deployment, current, plan)?;
            draft.remove_annotation(DESIRED_REPLICAS);
            plan.patch(
                &mut draft,
                Write::new(Code::RollBack, "its pods are more than the step allows").after(self.prior.clone()),
            );
            return Ok(false);
        }
        if !sets.has_active_old() {
            let why = Reason::new(
                Code::RollBack,
                "it goes first, or Kubernetes' controller would fill the new ReplicaSet again",
            );
            self.resize(stable, 1, &why, Vec::new(), plan)?;
        }
        Ok(sets.has_active_old())
    }

    fn is_full_and_going_back(&self, index: usize) -> bool {
        let Deployment { sets, spec, .. } = self.deployment;
        self.resizes.going_back.is_some() && Some(index) == sets.current && sets.updated() >= spec.replicas
    }

    fn shrink_all(&mut self, victims: &Victims<'_>, plan: &mut Planning<'_>) -> Result<()> {
        let resizes = self.resizes;
        for (index, shrink) in resizes.shrinks.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?))) {
            let mut marks = Vec::new();
            for (_, pod) in victims.iter().filter(|(set, _)| *set == index) {
                // The shrink itself must still fit.
                if plan.room() > 1 {
                    let mut draft = Draft::of_pod(pod)?;
                    draft.set_annotation(DELETION_COST, GOES_FIRST);
                    marks.push(plan.patch(&mut draft, Write::new(Code::DeletionCost, "it is its domain's turn")));
                } else if pod.meta.annotations.get(DELETION_COST) != Some(GOES_FIRST) {
                    marks.push(After::Withheld);
                }
            }
            let written = self.resize(index, -i64::from(shrink.pods), &shrink.reason, marks, plan)?;
            if !plan.options.count_terminating {
                self.shrinks.push((written, shrink.pods));
            }
        }
        Ok(())
    }

    /// The shrinks that a growth by this many pods relies on.
    fn make_room(&mut self, pods: u32) -> Vec<After> {
        self.room -= i64::from(pods);
        while let Some((_, freed)) = self.shrinks.get(self.used).filter(|_| self.room < 0) {
            self.room += i64::from(*freed);
            self.used += 1;
        }
        self.shrinks[..self.used].iter().map(|(written, _)| *written).collect()
    }

    fn grow_current(&mut self, growth: &Resize, after: Vec<After>, plan: &mut Planning<'_>) -> Result<After> {
        match self.deployment.sets.current {
            Some(index) => self.resize(index, growth.pods.into(), &growth.reason, after, plan),
            None => Ok(self.create(growth, after, plan)),
        }
    }

    fn resize(
        &mut self,
        index: usize,
        by: i64,
        why: &Reason,
        after: Vec<After>,
        plan: &mut Planning<'_>,
    ) -> Result<After> {
        // A set that both loses and gains pods is left with the loss. The next plan sees what is still missing.
        if std::mem::replace(&mut self.is_written[index], true) {
            return Ok(After::Nothing);
        }
        let set = &self.deployment.sets.all[index];
        let size = (i64::from(set.size) + by).max(0);
        let mut draft = upkeep::draft_of(self.deployment, index, plan)?;
        draft.set(&["spec", "replicas"], size);
        self.note_replicas(&mut draft.body);
        let write = Write::new(why.code, format!("from {} to {size} pods: {}", set.size, why.message));
        Ok(plan.patch(&mut draft, write.after(after).after(self.prior.clone())))
    }

    /// Kubernetes takes an active set with other figures as a sign that the Deployment was scaled.
    fn note_replicas(&self, set: &mut Value) {
        let limits = self.deployment.spec.limits();
        let most = if limits.replicas == 0 { 0 } else { limits.replicas.saturating_add(limits.max_surge) };
        set_at(set, &["metadata", "annotations", DESIRED_REPLICAS], limits.replicas.to_string());
        set_at(set, &["metadata", "annotations", MAX_REPLICAS], most.to_string());
        if self.hides_sizes {
            remove_at(set, &["metadata", "annotations", DESIRED_REPLICAS]);
        }
    }

    fn create(&self, growth: &Resize, after: Vec<After>, plan: &mut Planning<'_>) -> After {
        let Deployment { object, spec, sets, draft } = self.deployment;
        let (mut template, mut selector) = (spec.template.clone(), draft.body["spec"]["selector"].clone());
        set_at(&mut template, &["metadata", "labels", TEMPLATE_HASH_LABEL], sets.hash.as_str());
        set_at(&mut selector, &["matchLabels", TEMPLATE_HASH_LABEL], sets.hash.as_str());
        let mut set = json!({
            "metadata": {
                "name": sets.name, "namespace": &*object.meta.namespace, "labels": template["metadata"]["labels"],
                "ownerReferences": [object.controller_reference()],
            },
            "spec": {"replicas": growth.pods, "selector": selector, "template": template},
        });
        upkeep::make_current(self.deployment, &mut set);
        self.note_replicas(&mut set);
        let message = format!("revision {}, from 0 to {} pods", sets.current_revision(), growth.pods);
        let write = Write::new(growth.reason.code, format!("{message}: {}", growth.reason.message));
        plan.create(&REPLICA_SET, set, write.after(after).after(self.prior.clone()))
    }

    fn annotate_the_rest(&self, plan: &mut Planning<'_>) -> Result<()> {
        let Deployment { sets, spec, .. } = self.deployment;
        for (index, set) in sets.all.iter().enumerate().filter(|(index, _)| !self.is_written[*index]) {
            let is_stale = set.size > 0
                && set.sized_for() != Some(spec.replicas).filter(|_| !self.hides_sizes)
                && !self.is_full_and_going_back(index);
            let is_orphan = set.object.meta.controller().is_none();
            let is_current = Some(index) == sets.current;
            if !is_stale && !is_orphan && !is_current {
                continue;
            }
            let mut draft = upkeep::draft_of(self.deployment, index, plan)?;
            if is_stale {
                self.note_replicas(&mut draft.body);
            }
            let (code, why) = if is_orphan {
                (Code::Adopted, "it matches the selector and has no owner")
            } else if is_current && set.revision < sets.current_revision() {
                (Code::RevisionReused, "its template is the latest again")
            } else {
                (Code::Bookkeeping, "keep it in step with its Deployment")
            };
            plan.patch(&mut draft, Write::housekeeping(code, why).after(self.prior.clone()));
        }
        Ok(())
    }
}
