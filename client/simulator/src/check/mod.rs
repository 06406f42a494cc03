//! The one checker of the guarantees. It judges every write, for each workload by itself, by the user's manifests and
//! by what the kubelets really run. It shares no code with the planner, and believes nothing that a plan says.

mod budgets;
mod canaries;
mod consent;
mod data;
mod figures;
mod limits;
mod manifests;
mod recent;
mod rest;
mod ruling;
mod sidecars;
mod slots;
mod tally;
mod terms;
mod traffic;
mod united;
mod workload;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

pub(crate) use figures::Guard;
pub use figures::{Extremes, Figures};
pub(crate) use limits::amount;
pub(crate) use recent::Moment;
use serde_json::Value;
pub use traffic::Requests;

use self::{figures::Tallies, sidecars::SidecarSet, workload::Cause, workload::Workload};
use crate::api::Change;
use crate::native::CLAIM;
use crate::{Actor, Key, Object, Seconds};

/// What podplan promises of every plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Guarantee {
    Data,
    Consent,
    Floor,
    Ceiling,
    FullSpeed,
    Spread,
    Injection,
    Convergence,
    Traffic,
    Determinism,
    Explanation,
}

/// A broken guarantee.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    pub guarantee: Guarantee,
    pub time: Seconds,
    pub subject: Key,
    pub problem: String,
}

type Verdict = Result<(), (Guarantee, String)>;

impl Guarantee {
    /// Broken only if there is a problem by every version of the manifest that the controller may have seen.
    fn unless_one_allows(self, problems: impl Iterator<Item = Option<String>>) -> Verdict {
        let last = problems.collect::<Option<Vec<String>>>().and_then(|mut problems| problems.pop());
        last.map_or(Ok(()), |problem| Err((self, problem)))
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} ({:?})", self.subject, self.problem, self.guarantee)
    }
}

#[derive(Default)]
pub(crate) struct Checker {
    /// The first one.
    pub breach: Option<Breach>,
    /// Kept once somebody asks for them.
    pub figures: Option<Vec<Figures>>,
    /// While a command approves: the revision and the step that its user meant.
    pub approval: Option<(String, usize)>,
    figures_until: Seconds,
    /// What the user last wrote of each object, without what admission and controllers have made of it.
    manifests: BTreeMap<Key, Value>,
    workloads: BTreeMap<Key, Workload>,
    sidecar_sets: BTreeMap<Key, SidecarSet>,
    /// The SidecarSets that each workload's pods have had.
    sidecars_in: BTreeMap<Option<Key>, BTreeSet<Key>>,
    /// Each ReplicaSet's Deployment, when a plan last resized the set, and by how many pods that have yet to follow.
    replica_sets: HashMap<Key, (Key, Seconds, usize)>,
    nodes: slots::Nodes,
    census: Tallies,
    traffic: traffic::Traffic,
    /// The Deployment that each canary Deployment stands in for.
    canaries: HashMap<Key, Key>,
    /// For each of their ReplicaSets, that Deployment and the live pods.
    canary_sets: HashMap<Key, (Key, BTreeSet<Key>)>,
}

impl Checker {
    pub fn set_guard(&mut self, guard: Guard, now: Seconds) {
        self.census.set_guard(guard, now);
    }

    pub fn available(&self, now: Seconds) -> usize {
        self.census.available(now)
    }

    pub fn extremes(&self) -> Extremes {
        self.census.extremes
    }

    /// Notes that a user or a fault has given the controller a reason to make pods.
    pub fn prompt(&mut self) {
        self.workloads.values_mut().for_each(|workload| workload.created_unprompted = 0);
    }

    /// A pod that is refused after its admission keeps its place in a subset, until the reservation lapses.
    pub fn see_refusal(&mut self, created: &Key, now: Seconds) {
        const LONGEST_RESERVATION: Seconds = 60;
        for workload in self.workloads.values_mut().filter(|_| created.is("Pod")) {
            workload.unsettled_until = now + LONGEST_RESERVATION;
        }
    }

    pub fn observe(&mut self, change: &Change, actor: Actor, moment: Moment) {
        let Some(object) = change.new.as_deref().or(change.old.as_deref()) else { return };
        self.catch_up(moment.now);
        if actor == Actor::User || (actor == Actor::System && change.key.is("Node")) {
            self.prompt();
        }
        if let Some(main) = object.label("rollouts.kruise.io/canary-deployment").filter(|_| change.key.is("Deployment"))
        {
            self.canaries.insert(change.key.clone(), Key::new("Deployment", &change.key.namespace, main));
            self.workloads.remove(&change.key);
        }
        match &*change.key.kind {
            "Pod" => self.see_pod(change, object, actor, moment),
            "ReplicaSet" | "ControllerRevision" => self.see_revision(change, object, actor, moment),
            "Rollout" => self.see_rollout(change, object, actor, moment),
            "Node" => self.see_node(change, moment),
            CLAIM if actor != Actor::User => {
                self.see_ordinal_claim(change, object, moment.now);
                if actor == Actor::Controller {
                    self.see_claim(change, object, moment.now);
                }
            }
            _ => self.see_ruling(object, moment),
        }
        if change.old.is_some() && (change.new.is_none() || object.is_terminating()) {
            self.withdraw(&change.key, moment);
        }
    }

    fn note(&mut self, subject: &Key, verdict: Verdict, time: Seconds) {
        if let Err((guarantee, problem)) = verdict {
            self.breach.get_or_insert(Breach { guarantee, time, subject: subject.clone(), problem });
        }
    }

    fn workload_of(&self, object: &Object) -> Option<Key> {
        let owner = object.controller()?;
        let workload = self.replica_sets.get(&owner).map_or(owner, |(deployment, ..)| deployment.clone());
        self.workloads.contains_key(&workload).then_some(workload)
    }

    /// Whether a ReplicaSet writes to this pod because a plan has resized it, and not to make up for a lost one.
    fn follows_resize(&mut self, pod: &Object, now: Seconds) -> bool {
        let set = pod.controller().and_then(|set| self.replica_sets.get_mut(&set));
        set.filter(|(_, resized_at, left)| *resized_at == now && *left > 0).map(|(.., left)| *left -= 1).is_some()
    }

    fn see_pod(&mut self, change: &Change, pod: &Object, actor: Actor, moment: Moment) {
        let (now, is_gone, key) = (moment.now, change.new.is_none(), self.workload_of(pod));
        let mut cause = match actor {
            Actor::Controller => Cause::Plan,
            Actor::Workloads if self.follows_resize(pod, now) => Cause::Plan,
            Actor::User => Cause::User,
            Actor::Workloads => Cause::Owner,
            Actor::System => Cause::Fault,
        };
        for name in sidecars::sets_of(pod).map(|name| Key::new("SidecarSet", "", name)) {
            let Some(set) = self.sidecar_sets.get_mut(&name) else { continue };
            set.see_pod(pod, is_gone, moment);
            if let Some(old) =
                change.old.as_deref().filter(|old| actor == Actor::Controller && set.is_restarted_by(old, pod))
            {
                cause = Cause::Sidecars;
                let verdict = set.see_restart(old, pod, now);
                self.note(&name, verdict, now);
            }
            self.sidecars_in.entry(key.clone()).or_default().insert(name);
        }
        let counted = self.count_canary_pod(pod, is_gone).or_else(|| key.clone());
        let live = (!is_gone && pod.is_live()).then(|| (counted.clone(), pod.serving_since()));
        let guarded = self.census.see_pod(&pod.key, live, now);
        if matches!(actor, Actor::Controller | Actor::Workloads) {
            self.note(key.as_ref().unwrap_or(&pod.key), guarded, now);
        }
        if let Some((key, workload)) = key.as_ref().and_then(|key| Some((key, self.workloads.get_mut(key)?))) {
            let verdict = workload.see_pod(pod, is_gone, cause, moment);
            self.note(key, verdict, now);
        }
        self.record(counted, now);
    }

    /// The Deployment in whose figures a canary's pod counts.
    fn count_canary_pod(&mut self, pod: &Object, is_gone: bool) -> Option<Key> {
        let (main, pods) = self.canary_sets.get_mut(&pod.controller()?)?;
        if is_gone || !pod.is_live() {
            pods.remove(&pod.key);
        } else {
            pods.insert(pod.key.clone());
        }
        Some(main.clone())
    }

    fn see_revision(&mut self, change: &Change, revision: &Object, actor: Actor, moment: Moment) {
        let now = moment.now;
        let Some(key) = revision.controller() else { return };
        let hash = revision.name().rsplit('-').next().unwrap_or_default();
        if let Some(main) = self.canaries.get(&key) {
            self.canary_sets.entry(revision.key.clone()).or_insert_with(|| (main.clone(), BTreeSet::new()));
        }
        if let Some(main) = self.canaries.get(&key).and_then(|main| self.workloads.get_mut(main)) {
            return main.consent.add_canary(hash, &revision["spec"]["template"]);
        }
        let Some(workload) = self.workloads.get_mut(&key) else { return };
        if change.old.is_none() {
            let spec = revision.get("data").map_or(&revision["spec"], |data| &data["spec"]);
            workload.consent.add_revision(hash, &spec["template"]);
            workload.follow_ruling(moment);
        }
        if !revision.key.is("ReplicaSet") {
            return;
        }
        let size = |set: &Object| set["spec"]["replicas"].as_u64().unwrap_or(1) as usize;
        let (before, after) = (change.old.as_deref().map_or(0, size), size(revision));
        let (_, resized_at, left) = self.replica_sets.entry(revision.key.clone()).or_insert((key.clone(), now, 0));
        if actor == Actor::Controller && after != before {
            *left = after.abs_diff(before) + if *resized_at == now { *left } else { 0 };
            *resized_at = now;
            let verdict = if after > before { workload.see_growth(hash, after, now) } else { Ok(()) };
            self.note(&key, verdict, now);
        }
    }

    fn see_rollout(&mut self, change: &Change, rollout: &Object, actor: Actor, moment: Moment) {
        let Some(workload) = rollout.rollout_target().and_then(|key| self.workloads.get_mut(&key)) else { return };
        for key in ["canaryStatus", "blueGreenStatus"] {
            let (before, after) =
                (change.old.as_deref().map_or(&Value::Null, |old| &old["status"][key]), &rollout["status"][key]);
            if before != after {
                match &self.approval {
                    Some((revision, step)) => workload.consent.approve(revision, *step),
                    None => workload.consent.see_status(before, after, actor == Actor::User),
                }
                workload.update_consent(moment.now);
            }
        }
    }

    fn see_ruling(&mut self, object: &Object, moment: Moment) {
        if let Some(set) = self.sidecar_sets.get_mut(&object.key) {
            set.see_ruling(ruling::Ruling::of(object), moment);
        } else if let Some(workload) = self.workloads.get_mut(&object.key) {
            workload.see_ruling(ruling::Ruling::of(object), moment);
        }
    }

    fn see_node(&mut self, change: &Change, moment: Moment) {
        match &change.new {
            Some(node) => self.nodes.insert(change.key.clone(), node.clone()),
            None => self.nodes.remove(&change.key),
        };
        let daemons: Vec<Key> = self.workloads.keys().filter(|key| key.is("DaemonSet")).cloned().collect();
        for key in daemons {
            self.workloads.entry(key.clone()).and_modify(|set| set.see_nodes(&self.nodes, moment));
            self.record(Some(key), moment.now);
        }
    }

    /// A StatefulSet's claims are known by their names, and are deleted by the garbage collector.
    fn see_ordinal_claim(&mut self, change: &Change, claim: &Object, now: Seconds) {
        let goes = change.old.as_ref().is_some_and(|old| !old.is_terminating())
            && (change.new.is_none() || claim.is_terminating());
        let Some((stem, Ok(ordinal))) =
            claim.name().rsplit_once('-').map(|(stem, end)| (stem, end.parse())).filter(|_| goes)
        else {
            return;
        };
        let is_its = |key: &Key| {
            key.is("StatefulSet") && key.namespace == claim.key.namespace && stem.ends_with(&format!("-{}", key.name))
        };
        if let Some((key, set)) = self.workloads.iter().find(|(key, _)| is_its(key) && claim.controller().is_none()) {
            let verdict = set.data.see_ordinal_claim_go(claim, ordinal).map_err(|problem| (Guarantee::Data, problem));
            self.note(&key.clone(), verdict, now);
        }
    }

    fn see_claim(&mut self, change: &Change, claim: &Object, now: Seconds) {
        let Some(old) = change.old.as_deref().filter(|old| !old.is_terminating()) else { return };
        let Some((key, workload)) = old.controller().and_then(|key| Some((key.clone(), self.workloads.get_mut(&key)?)))
        else {
            return;
        };
        // A claim that is handed to its pod goes with that pod.
        if change.new.is_some() && !claim.is_terminating() && claim.controller().as_ref() == Some(&key) {
            return;
        }
        let pod = format!("{}-{}", key.name, claim.label("apps.kruise.io/cloneset-instance-id").unwrap_or_default());
        let verdict = if workload.pods.contains_key(&Key::new("Pod", &key.namespace, &pod)) {
            Err(format!("{} was deleted under its running pod", claim.key))
        } else {
            workload.data.see_claim_go(claim, &pod, workload.terms.current.replaces_changed_claims)
        };
        self.note(&key, verdict.map_err(|problem| (Guarantee::Data, problem)), now);
    }

    /// Starts keeping figures, with those of every workload as it stands.
    pub fn keep_figures(&mut self, now: Seconds) {
        (self.figures, self.figures_until) = (Some(Vec::new()), now);
        for key in self.census.by_workload.keys().cloned().collect::<Vec<_>>() {
            self.record(key, now);
        }
    }

    fn min_ready(&self, workload: Option<&Key>) -> Seconds {
        workload.and_then(|key| self.workloads.get(key)).map_or(0, |workload| workload.terms.current.min_ready)
    }

    /// Records the pods that time alone has made available by `now`.
    pub fn catch_up(&mut self, now: Seconds) {
        while self.figures.is_some() && self.figures_until < now {
            let due = self.census.by_workload.iter().filter_map(|(key, tally)| {
                Some((tally.next_available(self.min_ready(key.as_ref()), self.figures_until)?, key.clone()))
            });
            let due: Vec<_> = due.collect();
            let time = due.iter().map(|(time, _)| *time).min().unwrap_or(now).min(now);
            due.into_iter().filter(|(at, _)| *at == time).for_each(|(_, key)| self.record(key, time));
            self.figures_until = time;
        }
    }

    fn record(&mut self, key: Option<Key>, time: Seconds) {
        let min_ready = self.min_ready(key.as_ref());
        let Some(figures) = &mut self.figures else { return };
        let tally = self.census.by_workload.entry(key.clone()).or_default();
        let (live, available) = (tally.live, tally.available(min_ready, time));
        let limits = key
            .as_ref()
            .and_then(|key| self.workloads.get(key))
            .map(|it| limits::Limits { ceiling: it.ceiling(&it.terms.current), ..it.terms.current.limits });
        let limits = limits.unwrap_or(limits::Limits { replicas: live, floor: live, ceiling: live });
        // A sidecar's upgrade has a budget of its own, which may reach lower.
        let sets = self.sidecars_in.get(&key).into_iter().flatten().filter_map(|set| self.sidecar_sets.get(set));
        let for_sidecars: usize = sets.filter(|set| set.is_upgrading).map(SidecarSet::budget).sum();
        let floor = limits.floor.min(limits.replicas.saturating_sub(for_sidecars));
        let canaries = self.canary_sets.values().filter(|(main, _)| Some(main) == key.as_ref());
        let ceiling = limits.ceiling + canaries.map(|(_, pods)| pods.len()).sum::<usize>();
        let new = Figures { time, workload: key, live, available, floor, ceiling };
        if figures.last().is_none_or(|last| Figures { time, ..last.clone() } != new) {
            figures.push(new);
        }
    }
}
