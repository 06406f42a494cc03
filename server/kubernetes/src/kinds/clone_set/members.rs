//! A CloneSet's pods: which they are, what state each is in, and the rollout that they make.

use std::collections::BTreeMap;

use podplan_planner::rollout::{self, Health, Limits, Method, Revision, RollingUpdate, Stable, Standing};

use super::{
    CloneSet,
    release::rollout_partition,
    revisions::{Revisions, comparable},
    spec::{Policy, Spec},
    steps::FOR_UPDATE,
};
use crate::{
    Result,
    input::{Object, Pod},
    plan::Planning,
    workload::{
        census,
        hooks::State,
        in_place::{
            self,
            change::{Change, Obstacle},
        },
        keys::{DELETE_LABEL, REVISION_LABEL, TEMPLATE_HASH_LABEL, short_hash},
        layout, lowering,
    },
};

const USUAL_REVISIONS: usize = 4;

#[derive(Debug)]
pub struct Members<'a> {
    /// Live and terminating pods by name. The rollout's pods are in the same order.
    pub pods: Vec<Member<'a>>,
    /// Active pods that no longer match the selector.
    pub strays: Vec<&'a Pod<'a>>,
    /// One for each revision hash that pods have.
    groups: Vec<Group<'a>>,
    by_hash: BTreeMap<&'a str, usize>,
}

#[derive(Debug)]
struct Group<'a> {
    hash: &'a str,
    revision: Revision,
    /// The way to the revision that its pods would move to. `None` unless one of them is live.
    change: Option<std::result::Result<Change, Obstacle>>,
}

/// All that later passes ask of a pod's labels is read once, since a fleet's labels do not stay in the cache.
#[derive(Debug)]
pub struct Member<'a> {
    pub pod: &'a Pod<'a>,
    pub hash: &'a str,
    pub revision: Revision,
    /// Its state once the transitions that are due have been made.
    pub state: State,
    /// The state that its label gives.
    pub labelled_state: State,
    pub is_marked: bool,
    pub is_active: bool,
    pub lacks_template_hash: bool,
    /// Whether its gate for updates in place is open. `None` if the status does not say.
    pub gate: Option<bool>,
    /// Why the resize that it was given will not be made.
    pub resize_failure: Option<Box<str>>,
    group: usize,
}

pub fn owned<'a>(set: &Object<'_>, plan: &Planning<'a>) -> Vec<&'a Pod<'a>> {
    plan.objects.pods_in(&set.meta.namespace).iter().filter(|pod| pod.meta.is_owned_by(set)).collect()
}

impl<'a> Members<'a> {
    pub fn new(owned: Vec<&'a Pod<'a>>, spec: &Spec<'_>, revisions: &Revisions<'_>, plan: &Planning<'_>) -> Self {
        let pods = Vec::with_capacity(owned.len());
        let mut members = Self { pods, strays: Vec::new(), groups: Vec::new(), by_hash: BTreeMap::new() };
        let mut usual: Vec<(&str, usize)> = Vec::new();
        for pod in owned.into_iter().filter(|pod| !pod.is_finished()) {
            let (labels, is_active) = (&pod.meta.labels, pod.is_active());
            if is_active && !spec.selector.matches(labels) {
                members.strays.push(pod);
                continue;
            }
            let label = labels.get(REVISION_LABEL).unwrap_or_default();
            let group = usual.iter().find(|(known, _)| *known == label).map(|&(_, group)| group).unwrap_or_else(|| {
                let group = members.group_of(short_hash(label), revisions);
                usual.truncate(USUAL_REVISIONS - 1);
                usual.push((label, group));
                group
            });
            let Group { hash, revision, ref mut change } = members.groups[group];
            if is_active {
                change.get_or_insert_with(|| change_from(hash, spec, revisions, plan));
            }
            let labelled_state = State::of(pod);
            let is_updating = is_active && labelled_state == State::Updating;
            members.pods.push(Member {
                pod,
                hash,
                revision,
                state: spec.hooks.settled(pod, labelled_state),
                labelled_state,
                is_marked: labels.get(DELETE_LABEL).is_some() || spec.pods_to_delete.contains(pod.meta.name.as_str()),
                is_active,
                lacks_template_hash: !hash.is_empty() && labels.get(TEMPLATE_HASH_LABEL).is_none(),
                gate: in_place::gate(pod),
                resize_failure: is_updating
                    .then(|| in_place::Update::of(pod).resize_failure(plan))
                    .flatten()
                    .map(Into::into),
                group,
            });
        }
        members.recall_draining(spec);
        members
    }

    fn group_of(&mut self, hash: &'a str, revisions: &Revisions<'_>) -> usize {
        *self.by_hash.entry(hash).or_insert_with(|| {
            self.groups.push(Group { hash, revision: revisions.classify(hash), change: None });
            self.groups.len() - 1
        })
    }

    /// A scale-in that is taken back gets its pods back, unless a hook has already made them unready.
    fn recall_draining(&mut self, spec: &Spec<'_>) {
        if spec.hooks.mark_not_ready() {
            return;
        }
        let unmarked = |member: &Member<'_>| member.is_active && !member.is_marked;
        let staying =
            self.pods.iter().filter(|member| unmarked(member) && member.state != State::PreparingDelete).count();
        let draining = self.pods.iter_mut().filter(|member| unmarked(member) && member.state == State::PreparingDelete);
        for member in draining.take((spec.update.limits.replicas as usize).saturating_sub(staying)) {
            member.state = State::PreparingNormal;
        }
    }

    pub fn active(&self) -> impl Iterator<Item = &Member<'a>> {
        self.pods.iter().filter(|member| member.is_active)
    }

    pub fn running_revisions(&self) -> usize {
        self.groups.iter().filter(|group| group.change.is_some()).count()
    }

    pub fn runs(&self, hash: &str) -> bool {
        self.by_hash.get(hash).is_some_and(|&group| self.groups[group].change.is_some())
    }

    pub fn change(&self, member: &Member<'_>) -> Option<std::result::Result<&Change, &Obstacle>> {
        self.groups[member.group].change.as_ref().map(std::result::Result::as_ref)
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
    if spec.replaces_changed_claims && revisions.claims_changed_since(hash, spec) {
        return Err("volumeClaimTemplates changed".to_owned());
    }
    super::cost::charge_change(&from.value, &target.value, plan).map_err(|halt| halt.problem)?;
    Change::between(&comparable(&from.value), &comparable(&target.value), &plan.options)
}

/// Whether the user has asked for this pod's deletion.
pub fn is_named(pod: &Pod<'_>, spec: &Spec<'_>) -> bool {
    pod.meta.labels.get(DELETE_LABEL).is_some_and(|value| value != FOR_UPDATE)
        || spec.pods_to_delete.contains(pod.meta.name.as_str())
}

impl Member<'_> {
    pub fn is_named(&self, spec: &Spec<'_>) -> bool {
        self.is_marked && is_named(self.pod, spec)
    }

    /// Only a pod in the state Normal is available, and one that is being updated is down whatever it reports.
    pub fn health(&self, reported: Health) -> Health {
        match self.state {
            State::Normal => reported,
            State::PreparingNormal | State::Updated => reported.min(Health::Ready),
            State::PreparingUpdate | State::Updating | State::PreparingDelete => Health::Down,
        }
    }

    /// Whether it is deleted because its resize has failed, for a new pod of its size to take its place.
    pub fn falls_back(&self, spec: &Spec<'_>) -> bool {
        let is_wanted = self.revision == Revision::Update && spec.update.policy != Policy::InPlaceOnly;
        self.resize_failure.is_some() && is_wanted && !self.is_marked
    }

    fn standing(&self, is_held: bool, spec: &Spec<'_>) -> Standing {
        match self.state {
            _ if !self.is_active => Standing::Terminating,
            State::PreparingDelete if is_held => Standing::Draining,
            State::PreparingDelete => Standing::Marked,
            _ if self.is_marked || self.falls_back(spec) => Standing::Marked,
            State::PreparingUpdate => Standing::Begun,
            State::Updating => Standing::Active,
            _ if self.gate == Some(false) => Standing::Begun,
            _ => Standing::Active,
        }
    }
}

pub fn lower<'a>(set: &CloneSet<'_, 'a>, plan: &mut Planning<'a>) -> Result<RollingUpdate<'a>> {
    let (spec, update) = (set.spec, &set.spec.update);
    let mut rollout = RollingUpdate {
        limits: Limits { partition: partition(set, plan), ..update.limits },
        pace: update.pace,
        stable: set.revisions.stable.as_ref().map(|_| Stable { rolls_back: plan.options.partition_rollback, floor: 0 }),
        replaces_draining: spec.replaces_draining,
        max_starting: spec.max_starting,
        ordering: update.ordering.clone(),
        recorded_census: census::recorded(set.object, &set.revisions.update.name),
        topologies: spec.topology_keys.iter().map(|key| lowering::topology(key, plan)).collect(),
        pods: set.members.pods.iter().map(|member| lower_pod(set, member, plan)).collect(),
        ..RollingUpdate::default()
    };
    let pods: Vec<&Pod<'_>> = set.members.pods.iter().map(|member| member.pod).collect();
    lowering::apply_options(&mut rollout, &pods, plan)?;
    layout::apply(set.object, &mut rollout, &pods, plan);
    if !spec.may_remove() {
        let live = u32::try_from(set.members.active().count()).unwrap_or(u32::MAX);
        rollout.limits.replicas = rollout.limits.replicas.max(live);
        rollout.pods.iter_mut().for_each(|pod| pod.hold = rollout::Hold::ForNow);
    }
    Ok(rollout)
}

/// A Rollout may not have seen an edit or a scaling yet. Its step counts then, and not the number that it last wrote.
fn partition(set: &CloneSet<'_, '_>, plan: &Planning<'_>) -> u32 {
    let Limits { replicas, partition, .. } = set.spec.update.limits;
    let is_mixed = set.revisions.stable.is_some() || set.members.active().any(|pod| pod.revision != Revision::Update);
    let stepped = rollout_partition(plan.objects, set.object, &set.revisions.update.name, replicas);
    stepped.filter(|_| is_mixed).unwrap_or(partition)
}

fn lower_pod<'a>(set: &CloneSet<'_, 'a>, member: &Member<'a>, plan: &Planning<'_>) -> rollout::Pod<'a> {
    let mut pod = lowering::pod(member.pod, member.revision, set.spec.min_ready_seconds, plan);
    pod.health = member.health(pod.health);
    pod.lingers = set.spec.hooks.pre_delete.holds(member.pod);
    pod.standing = member.standing(pod.lingers, set.spec);
    pod.method = match set.members.change(member) {
        Some(Ok(change)) if change.is_metadata_only() && member.state != State::Updating => Method::Harmless,
        Some(Ok(_)) => Method::InPlace,
        _ if set.spec.update.policy == Policy::InPlaceOnly && member.revision != Revision::Update => Method::Impossible,
        _ => Method::Recreate,
    };
    pod
}
