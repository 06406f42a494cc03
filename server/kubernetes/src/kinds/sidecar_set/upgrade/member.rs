//! One injected pod, as the upgrade sees it: its revision, the state of its sidecars, and what it could be given.

use std::collections::{BTreeMap, BTreeSet};

use podplan_planner::Time;
use serde::{Deserialize, Serialize};

use super::hot::Pair;
use crate::{
    input::{ContainerStatus, Pod, parse_time},
    kinds::sidecar_set::{
        marks::{self, HashEntry, UpdateState},
        patches,
        revisions::Revisions,
        spec::Set,
    },
    workload::{
        diagnosis::is_at_barrier,
        restart::{Replaced, Restart},
    },
};

pub struct Member<'m> {
    pub pod: &'m Pod<'m>,
    /// Its position in the history.
    pub revision: Option<usize>,
    /// Whether its sidecars are those of the spec.
    pub is_updated: bool,
    /// Whether the spec has annotations for it that it has not been given.
    pub lacks_annotations: bool,
    /// What prevents an upgrade.
    pub obstacle: Option<String>,
    /// The containers whose image was patched, and that have not restarted on it.
    pub restarting: BTreeMap<String, Replaced>,
    /// When time alone shows that one of them has.
    pub restarted_at: Option<Time>,
    pub pairs: Vec<Pair<'m>>,
}

/// What a pod's annotations say of one set, without their times.
#[derive(Deserialize, Serialize)]
struct Marks {
    hash: String,
    revision: String,
    is_damaged: bool,
    /// Whether it takes the time and the statuses to tell if a patched container has restarted.
    may_be_restarting: bool,
}

impl Marks {
    fn read(pod: &Pod<'_>, set: &str) -> Self {
        let entry = marks::hash_entry(pod, marks::HASH, set).unwrap_or_default();
        let state: UpdateState = marks::entry(pod, marks::UPDATE_STATE, set).unwrap_or_default();
        let mut patched = state.last_container_statuses.iter().flatten();
        Self {
            hash: entry.hash,
            revision: entry.controller_revision,
            is_damaged: marks::damaged(pod).is_some(),
            may_be_restarting: patched.any(|(name, earlier)| !earlier.is_plainly_over(pod, name)),
        }
    }
}

/// What all pods are compared with. Most share a few revisions, so each is judged once.
pub struct Judge<'j> {
    set: &'j Set<'j>,
    revisions: &'j Revisions<'j>,
    current: &'j str,
    now: Time,
    obstacles: BTreeMap<usize, Option<String>>,
    /// The revisions that the pods judged so far run, or that their annotations name.
    pub in_use: BTreeSet<&'j str>,
}

impl<'j> Judge<'j> {
    pub fn new(set: &'j Set<'j>, revisions: &'j Revisions<'j>, current: &'j str, now: Time) -> Self {
        let obstacles = revisions.readable().map(|(position, old)| (position, set.content.obstacle(old))).collect();
        Self { set, revisions, current, now, obstacles, in_use: BTreeSet::new() }
    }

    pub fn member(&mut self, pod: &'j Pod<'j>) -> Member<'j> {
        let (set, revisions) = (self.set, self.revisions);
        let Marks { hash, revision, is_damaged, may_be_restarting } = pod.digest(set.name(), Marks::read);
        let entry = HashEntry { hash, controller_revision: revision, ..HashEntry::default() };
        let is_updated = revisions.is_same(&entry, &set.content.hashes);
        let (revision, named) = (revisions.behind(&entry), revisions.history.named(&entry.controller_revision));
        self.in_use.extend(revision.map(|position| revisions.name(position)));
        self.in_use.extend(named.map(|named| named.name()));

        // Annotations are given once for each revision, so that a later change by someone else is not fought over.
        let annotations = if is_updated && entry.controller_revision == self.current {
            Ok(false)
        } else {
            patches::changes(&set.content.patches, |key| pod.meta.annotations.get(key)).map(|due| !due.is_empty())
        };
        let obstacle = if is_updated { None } else { self.obstacle(pod, revision, is_damaged) };
        let (restarting, restarted_at) = if may_be_restarting { self.restarting(pod) } else { Default::default() };
        Member {
            pod,
            revision,
            is_updated,
            lacks_annotations: annotations != Ok(false),
            obstacle: obstacle.or(annotations.err()),
            restarting,
            restarted_at,
            pairs: set.content.containers().filter_map(|sidecar| Pair::of(sidecar, pod)).collect(),
        }
    }

    fn restarting(&self, pod: &Pod<'_>) -> (BTreeMap<String, Replaced>, Option<Time>) {
        let entry = marks::hash_entry(pod, marks::HASH, self.set.name()).unwrap_or_default();
        let state: UpdateState = marks::entry(pod, marks::UPDATE_STATE, self.set.name()).unwrap_or_default();
        // OpenKruise renews only the second of these.
        let stamps = [&state.update_timestamp, &entry.update_timestamp];
        let patched_at: Option<Time> = stamps.into_iter().flatten().filter_map(|stamp| parse_time(stamp)).max();
        let (mut replaced, mut ends) = (state.last_container_statuses.unwrap_or_default(), Vec::new());
        replaced.retain(|name, earlier| {
            let restart = earlier.restart(pod, name, patched_at, self.now);
            ends.extend(restart.ends_at());
            restart != Restart::Done
        });
        (replaced, ends.into_iter().min())
    }

    fn obstacle(&self, pod: &'j Pod<'j>, revision: Option<usize>, is_damaged: bool) -> Option<String> {
        let content = &self.set.content;
        let found = match revision.and_then(|position| self.obstacles.get(&position)) {
            Some(obstacle) => obstacle.clone(),
            None => self.obstacle_by_hash(pod),
        };
        let damaged = || is_damaged.then(|| marks::damaged(pod)).flatten();
        found.or_else(|| damaged().map(|key| format!("its annotation {key} is not a JSON map"))).or_else(|| {
            let mut names = content.containers().flat_map(|sidecar| sidecar.container_names());
            names.find(|name| pod.container(name).is_none()).map(|name| format!("it has no container {name}"))
        })
    }

    /// Without the pod's revision there is only the hash, which leaves out the images of native sidecars too.
    fn obstacle_by_hash(&self, pod: &Pod<'_>) -> Option<String> {
        let content = &self.set.content;
        let problem = match marks::hash_entry(pod, marks::HASH_WITHOUT_IMAGE, self.set.name()) {
            None => "its annotations do not say which sidecars it has",
            Some(entry) if entry.hash != content.hashes.without_image => {
                "more than images changed, and its revision is gone"
            }
            Some(_) if content.has_native_sidecar() => "spec.initContainers may have changed, and its revision is gone",
            Some(_) => return None,
        };
        Some(problem.to_owned())
    }
}

impl Member<'_> {
    pub fn is_due(&self) -> bool {
        !self.is_updated || self.lacks_annotations
    }

    /// Whether an upgrade that was begun is not over.
    pub fn is_in_flight(&self) -> bool {
        !self.restarting.is_empty() || self.pairs.iter().any(|pair| pair.runs_both)
    }

    pub fn is_ready(&self) -> bool {
        self.pod.ready_since().is_some() && !self.is_in_flight()
    }

    /// Whether this container is ready, on the image that the pod's spec gives it.
    pub fn serves(&self, container: &str) -> bool {
        !self.restarting.contains_key(container)
            && self.pod.container_status(container).is_some_and(|found| found.ready)
    }

    /// A sidecar that has not had its turn to start, as in a pod without a node, is not down.
    pub fn has_sidecar_down(&self, set: &Set<'_>) -> bool {
        let names = set.content.containers().flat_map(|sidecar| sidecar.container_names());
        let has_had_its_turn = |status: &&ContainerStatus<'_>| {
            status.state.waiting.as_ref().is_none_or(|it| it.reason != "PodInitializing")
                && !is_at_barrier(self.pod, status)
        };
        let mut statuses = names.filter_map(|name| self.pod.container_status(name)).filter(has_had_its_turn);
        statuses.any(|status| !status.ready || self.is_in_flight())
    }

    /// Whether the halves that have handed over can be stopped: all else in the pod serves.
    pub fn is_reset_due(&self) -> bool {
        let is_idle = |name: &str| self.pairs.iter().any(|pair| pair.idle == name);
        self.pairs.iter().any(|pair| pair.runs_both)
            && self.pod.spec.containers.iter().all(|container| is_idle(&container.name) || self.serves(&container.name))
    }

    /// The containers that an upgrade restarts, each with its new image.
    pub fn new_images<'s>(&'s self, set: &'s Set<'_>) -> impl Iterator<Item = (&'s str, &'s str)> {
        let cold = set.content.containers().filter(|sidecar| sidecar.hot.is_none());
        let cold = cold.map(|sidecar| (sidecar.name.as_str(), sidecar.image.as_str()));
        let hot = self.pairs.iter().map(|pair| (pair.next_working(self), pair.sidecar.image.as_str()));
        cold.chain(hot).filter(|(name, image)| self.pod.container(name).is_some_and(|now| now.image != *image))
    }
}
