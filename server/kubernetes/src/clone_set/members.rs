//! A CloneSet's pods: which they are, what state each is in, and the rollout that they make.

use std::collections::BTreeMap;

use podplan_planner::rollout::{self, Health, Limits, Method, Revision, Rollout, Standing};

use super::{
    CloneSet,
    change::{Change, Obstacle},
    hooks::State,
    in_place,
    revisions::{Revisions, comparable, hash_of},
    spec::{Policy, Spec},
};
use crate::{
    Result,
    input::{Object, Pod},
    plan::Planning,
    rollout::rollout_partition,
    shared::{census, keys::DELETE_LABEL, lowering},
    spread,
};

#[derive(Debug)]
pub struct Members<'a> {
    /// Live and terminating pods by name. The rollout's pods are in the same order.
    pub pods: Vec<Member<'a>>,
    /// Active pods that no longer match the selector.
    pub strays: Vec<&'a Pod<'a>>,
    /// For each revision that live pods run, the way to the revision that they would move to.
    changes: BTreeMap<&'a str, std::result::Result<Change, Obstacle>>,
}

#[derive(Debug)]
pub struct Member<'a> {
    pub pod: &'a Pod<'a>,
    pub hash: &'a str,
    pub revision: Revision,
    /// Its state once the transitions that are due have been made.
    pub state: State,
    pub is_marked: bool,
}

pub fn owned<'a>(set: &Object<'_>, plan: &Planning<'a>) -> Vec<&'a Pod<'a>> {
    plan.objects.pods_in(&set.meta.namespace).iter().filter(|pod| pod.meta.is_owned_by(set)).collect()
}

impl<'a> Members<'a> {
    pub fn new(owned: Vec<&'a Pod<'a>>, spec: &Spec<'_>, revisions: &Revisions<'_>, plan: &Planning<'_>) -> Self {
        let mut members = Self { pods: Vec::with_capacity(owned.len()), strays: Vec::new(), changes: BTreeMap::new() };
        for pod in owned.into_iter().filter(|pod| !pod.is_finished()) {
            if pod.is_active() && !spec.selector.matches(&pod.meta.labels) {
                members.strays.push(pod);
                continue;
            }
            let hash = hash_of(pod);
            if pod.is_active() {
                members.changes.entry(hash).or_insert_with(|| change_from(hash, spec, revisions, plan));
            }
            members.pods.push(Member {
                pod,
                hash,
                revision: revisions.classify(hash),
                state: spec.hooks.settled(pod, State::of(pod)),
                is_marked: pod.meta.labels.get(DELETE_LABEL).is_some()
                    || spec.pods_to_delete.contains(pod.meta.name.as_str()),
            });
        }
        members.recall_draining(spec);
        members
    }

    /// A scale-in that is taken back gets its pods back, unless a hook has already made them unready.
    fn recall_draining(&mut self, spec: &Spec<'_>) {
        if spec.hooks.mark_not_ready() {
            return;
        }
        let unmarked = |member: &Member<'_>| member.pod.is_active() && !member.is_marked;
        let staying =
            self.pods.iter().filter(|member| unmarked(member) && member.state != State::PreparingDelete).count();
        let draining = self.pods.iter_mut().filter(|member| unmarked(member) && member.state == State::PreparingDelete);
        for member in draining.take((spec.update.limits.replicas as usize).saturating_sub(staying)) {
            member.state = State::PreparingNormal;
        }
    }

    pub fn active(&self) -> impl Iterator<Item = &Member<'a>> {
        self.pods.iter().filter(|member| member.pod.is_active())
    }

    pub fn runs(&self, hash: &str) -> bool {
        self.changes.contains_key(hash)
    }

    pub fn change(&self, member: &Member<'_>) -> Option<std::result::Result<&Change, &Obstacle>> {
        self.changes.get(member.hash).map(std::result::Result::as_ref)
    }
}

fn change_from(
    hash: &str,
    spec: &Spec<'_>,
    revisions: &Revisions<'_>,
    plan: &Planning<'_>,
) -> std::result::Result<Change, Obstacle> {
    let is_updated = revisions.classify(hash) == Revision::Update;
    if spec.update.policy == Policy::Recreate || (is_updated && !plan.options.partition_rollback) {
        return Err("the strategy recreates pods".to_owned());
    }
    let target = revisions.template(if is_updated { Revision::Stable } else { Revision::Update });
    let from = revisions.template_with_hash(hash).ok_or_else(|| format!("revision {hash} is not in the history"))?;
    let recreates_for_claims = plan.options.recreate_on_claim_change && spec.update.policy != Policy::InPlaceOnly;
    if recreates_for_claims && revisions.claims_changed_since(hash, spec) {
        return Err("volumeClaimTemplates changed".to_owned());
    }
    Change::between(&comparable(&from.value), &comparable(&target.value), &plan.options)
}

impl Member<'_> {
    /// Only a pod in the state Normal is available, and one that is being updated is down whatever it reports.
    pub fn health(&self, reported: Health) -> Health {
        match self.state {
            State::Normal => reported,
            State::PreparingNormal | State::Updated => reported.min(Health::Ready),
            State::PreparingUpdate | State::Updating | State::PreparingDelete => Health::Down,
        }
    }

    fn standing(&self, is_held: bool) -> Standing {
        match self.state {
            _ if self.pod.meta.is_terminating() => Standing::Terminating,
            State::PreparingDelete if is_held => Standing::Draining,
            State::PreparingDelete => Standing::Marked,
            _ if self.is_marked => Standing::Marked,
            State::PreparingUpdate => Standing::Begun,
            State::Updating => Standing::Active,
            _ if in_place::is_gate_closed(self.pod) => Standing::Begun,
            _ => Standing::Active,
        }
    }
}

pub fn lower<'a>(set: &CloneSet<'_, 'a>, plan: &mut Planning<'a>) -> Result<Rollout<'a>> {
    let (spec, update) = (set.spec, &set.spec.update);
    let mut rollout = Rollout {
        limits: Limits { partition: partition(set, plan), ..update.limits },
        pace: update.pace,
        has_stable: set.revisions.stable.is_some(),
        rolls_back: plan.options.partition_rollback,
        replaces_draining: spec.replaces_draining,
        max_starting: spec.max_starting,
        ordering: update.ordering.clone(),
        recorded_census: census::recorded(set.object, &set.revisions.update.name),
        topologies: spec.topology_keys.iter().map(|key| lowering::topology(key, plan)).collect(),
        pods: set.members.pods.iter().map(|member| lower_pod(set, member, plan)).collect(),
        ..Rollout::default()
    };
    let pods: Vec<&Pod<'_>> = set.members.pods.iter().map(|member| member.pod).collect();
    lowering::apply_options(&mut rollout, &pods, plan)?;
    spread::apply_layout(set.object, &mut rollout, &pods, plan);
    Ok(rollout)
}

/// A Rollout may not have seen an edit or a scaling yet. No pod moves beyond its step meanwhile.
fn partition(set: &CloneSet<'_, '_>, plan: &Planning<'_>) -> u32 {
    let Limits { replicas, partition, .. } = set.spec.update.limits;
    let is_mixed = set.revisions.stable.is_some() || set.members.active().any(|pod| pod.revision != Revision::Update);
    let least = rollout_partition(plan.objects, set.object, &set.revisions.update.name, replicas);
    least.filter(|_| is_mixed).map_or(partition, |least| least.max(partition))
}

fn lower_pod<'a>(set: &CloneSet<'_, 'a>, member: &Member<'a>, plan: &Planning<'_>) -> rollout::Pod<'a> {
    let mut pod = lowering::pod(member.pod, member.revision, set.spec.min_ready_seconds, plan);
    pod.health = member.health(pod.health);
    pod.lingers = set.spec.hooks.pre_delete.holds(member.pod);
    pod.standing = member.standing(pod.lingers);
    pod.method = match set.members.change(member) {
        Some(Ok(change)) if change.is_metadata_only() && member.state != State::Updating => Method::Harmless,
        Some(Ok(_)) => Method::InPlace,
        _ if set.spec.update.policy == Policy::InPlaceOnly && member.revision != Revision::Update => Method::Impossible,
        _ => Method::Recreate,
    };
    pod
}
