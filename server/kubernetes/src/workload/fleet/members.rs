//! A fleet's pods: which they are, what state each is in, and what a rollout makes of it.

use std::collections::{BTreeMap, BTreeSet};

use podplan_planner::{
    Time,
    rollout::{self, Health, Hold, Method, Revision, Standing},
};

use super::{Fleet, Identity, Rules, spec::Policy};
use crate::{
    input::{Object, Pod},
    plan::Planning,
    workload::{
        hooks::State,
        in_place::{
            self,
            change::{Change, Obstacle},
        },
        keys::{DELETE_LABEL, REVISION_LABEL, TEMPLATE_HASH_LABEL, short_hash},
        lowering,
        revisions::Revisions,
    },
};

type History<'h> = (&'h Revisions<'h>, &'h dyn Fn(&Revisions<'_>, &str) -> Option<Obstacle>);

/// A node may refuse each pod at once, and a slot must not get new ones as fast as it can.
const SHORTEST_LIFE_SECONDS: u32 = 30;
const USUAL_REVISIONS: usize = 4;

#[derive(Debug)]
pub struct Members<'a> {
    /// Live and terminating pods, and finished ones that take up a slot. The rollout's pods are in the same order.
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
    change: Option<Result<Change, Obstacle>>,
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
    /// It has yet to be adopted.
    pub is_orphan: bool,
    pub lacks_template_hash: bool,
    /// Whether its gate for updates in place is open. `None` if the status does not say.
    pub gate: Option<bool>,
    /// Why the resize that it was given will not be made.
    pub resize_failure: Option<Box<str>>,
    /// What keeps it from counting as available, besides its own state.
    pub setback: Option<Box<str>>,
    group: usize,
}

impl<'a> Members<'a> {
    pub(super) fn new(
        set: &Object<'_>,
        pods: Vec<&'a Pod<'a>>,
        rules: Rules<'_>,
        history: History<'_>,
        plan: &Planning<'_>,
    ) -> Self {
        let mut members = Self {
            pods: Vec::with_capacity(pods.len()),
            strays: Vec::new(),
            groups: Vec::new(),
            by_hash: BTreeMap::new(),
        };
        let (mut usual, has_slots) = (Vec::<(&str, usize)>::new(), rules.identity != Identity::Instance);
        for pod in pods.into_iter().filter(|pod| has_slots || !pod.is_finished()) {
            let (labels, is_active) = (&pod.meta.labels, pod.is_active());
            if is_active && !rules.selector.matches(labels) {
                members.strays.push(pod);
                continue;
            }
            let label = labels.get(REVISION_LABEL).unwrap_or_default();
            let group = usual.iter().find(|(known, _)| *known == label).map(|&(_, group)| group).unwrap_or_else(|| {
                let group = members.group_of(short_hash(label), history.0);
                usual.truncate(USUAL_REVISIONS - 1);
                usual.push((label, group));
                group
            });
            let Group { hash, revision, ref mut change } = members.groups[group];
            if is_active {
                change.get_or_insert_with(|| change_from(hash, rules, history, plan));
            }
            let labelled_state = State::of(pod);
            let (gate, mut state) = (in_place::gate(pod), rules.hooks.settled(pod, labelled_state));
            if state == State::Normal && gate == Some(false) && in_place::Update::of(pod).is_under_way(plan.now) {
                state = State::Updating;
            }
            let is_updating = is_active && labelled_state == State::Updating;
            let is_marked =
                |named: &BTreeSet<&str>| labels.get(DELETE_LABEL).is_some() || named.contains(&*pod.meta.name);
            members.pods.push(Member {
                pod,
                hash,
                revision,
                state,
                labelled_state,
                is_marked: rules.pods_to_delete.is_some_and(is_marked),
                is_active,
                is_orphan: has_slots && !pod.meta.is_owned_by(set),
                lacks_template_hash: !has_slots && !hash.is_empty() && labels.get(TEMPLATE_HASH_LABEL).is_none(),
                gate,
                resize_failure: is_updating
                    .then(|| in_place::Update::of(pod).resize_failure(plan))
                    .flatten()
                    .map(Into::into),
                setback: None,
                group,
            });
        }
        members
    }

    fn group_of(&mut self, hash: &'a str, revisions: &Revisions<'_>) -> usize {
        *self.by_hash.entry(hash).or_insert_with(|| {
            self.groups.push(Group { hash, revision: revisions.classify(hash), change: None });
            self.groups.len() - 1
        })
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

    pub fn change(&self, member: &Member<'_>) -> Option<Result<&Change, &Obstacle>> {
        self.groups[member.group].change.as_ref().map(Result::as_ref)
    }
}

fn change_from(
    hash: &str,
    rules: Rules<'_>,
    (revisions, veto): History<'_>,
    plan: &Planning<'_>,
) -> Result<Change, Obstacle> {
    let is_updated = revisions.classify(hash) == Revision::Update;
    if rules.policy == Policy::Recreate || (is_updated && !plan.options.partition_rollback) {
        return Err("the strategy recreates pods".to_owned());
    }
    let target = revisions.template(if is_updated { Revision::Stable } else { Revision::Update });
    let from = revisions.template_with_hash(hash).ok_or_else(|| format!("revision {hash} is not in the history"))?;
    veto(revisions, hash).map_or(Ok(()), Err)?;
    super::cost::charge_change(&from.value, &target.value, plan).map_err(|halt| halt.problem)?;
    let [from, target] = [&from, target].map(|template| rules.defaults.comparable(&template.value));
    Change::between(&from, &target, &plan.options)
}

impl Member<'_> {
    /// Whether it has ended by itself, and still takes up its slot.
    pub fn is_finished(&self) -> bool {
        !self.is_active && !self.pod.meta.is_terminating()
    }

    /// When a finished pod may be replaced.
    pub(super) fn retry_at(&self) -> Option<Time> {
        self.pod.meta.creation_timestamp.0.filter(|_| self.is_finished()).map(|made| made.plus(SHORTEST_LIFE_SECONDS))
    }

    /// Only a pod in the state Normal is available, and one that is being updated is down whatever it reports.
    pub fn health(&self, reported: Health) -> Health {
        match self.state {
            State::Normal if self.setback.is_none() => reported,
            State::Normal | State::PreparingNormal | State::Updated => reported.min(Health::Ready),
            State::PreparingUpdate | State::Updating | State::PreparingDelete => Health::Down,
        }
    }

    /// Whether it is deleted because its resize has failed, for a new pod of its size to take its place.
    pub fn falls_back(&self, policy: Policy) -> bool {
        let is_wanted = self.revision == Revision::Update && policy != Policy::InPlaceOnly;
        self.resize_failure.is_some() && is_wanted && !self.is_marked
    }

    fn standing(&self, is_held: bool, policy: Policy) -> Standing {
        match self.state {
            _ if self.is_finished() => Standing::Marked,
            _ if !self.is_active => Standing::Terminating,
            State::PreparingDelete if is_held => Standing::Draining,
            State::PreparingDelete => Standing::Marked,
            _ if self.is_marked || self.falls_back(policy) => Standing::Marked,
            State::PreparingUpdate => Standing::Begun,
            State::Updating => Standing::Active,
            _ if self.gate == Some(false) => Standing::Begun,
            _ => Standing::Active,
        }
    }
}

impl<'a> Fleet<'_, 'a> {
    /// Whether deleting the pod has to wait for a hook.
    pub fn is_hooked(&self, member: &Member<'_>) -> bool {
        self.rules.hooks.pre_delete.holds(member.pod) && !member.is_finished()
    }

    pub fn lower_pod(&self, member: &Member<'a>, plan: &Planning<'_>) -> rollout::Pod<'a> {
        let mut pod = lowering::pod(member.pod, member.revision, self.rules.min_ready_seconds, plan);
        // A disruption budget that refuses the deletion may be waiting for the next pod.
        let is_refused = member.state == State::PreparingDelete && pod.hold == Hold::ForNow;
        let is_set_back = member.state == State::Normal && member.setback.is_some();
        pod.lets_next_start = pod.health == Health::Available && (is_refused || is_set_back);
        pod.health = member.health(pod.health);
        pod.lingers = self.is_hooked(member);
        pod.standing = member.standing(pod.lingers, self.rules.policy);
        if member.is_orphan || member.retry_at().is_some_and(|time| plan.now < time) {
            pod.hold = Hold::ForNow;
        }
        pod.method = match self.members.change(member) {
            Some(Ok(change)) if change.is_metadata_only() && member.state != State::Updating => Method::Harmless,
            Some(Ok(_)) => Method::InPlace,
            _ if self.rules.policy == Policy::InPlaceOnly && member.revision != Revision::Update => Method::Impossible,
            _ => Method::Recreate,
        };
        pod
    }
}
