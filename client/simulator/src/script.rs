//! A run as data: how the cluster behaves, and what happens to it when.

use std::collections::BTreeMap;

use podplan_service::verbs::Verb;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Action, Actor, Cluster, Error, Key, Metrics, Quirks, Settings};

/// More approvals than any Rollout has steps.
const MOST_APPROVALS: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Script {
    pub controller: Settings,
    pub kubelet: Quirks,
    pub broken_images: Vec<String>,
    pub crashing_images: Vec<String>,
    /// Starts take these times in turn.
    pub start_seconds: Vec<u16>,
    pub events: Vec<Incident>,
}

/// A pod by its place among the live pods in the order of their names, counted round and round.
type Nth = usize;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub enum Incident {
    /// Lets this many seconds pass.
    Wait(u32),
    /// Applies the manifests of this file.
    Apply(String),
    /// Deletes the object "Kind/name", if it exists.
    Delete(String),
    /// Approves the current step of every Rollout, whether or not it waits for that.
    Approve,
    /// Sends every Rollout to this step, counted from 1.
    Jump(u32),
    /// Approves steps, each once the cluster has settled, until none waits.
    ApproveAll,
    /// Runs `podplan approve --step` for every release.
    ApproveStep(usize),
    /// Runs `podplan approve --all` for every release.
    ApproveRest,
    /// Sends the write of every earlier `approveStep` again.
    RepeatApprovals,
    /// Runs `podplan abort` for every release.
    Abort,
    /// Runs `podplan approve --retry` for every release.
    Retry,
    /// Runs `podplan undo` for the object "Kind/name", if it exists.
    Undo(String),
    /// What the queries of checks find, until `heal`.
    Metrics(Metrics),
    Lose(Nth),
    /// A budget may refuse it.
    Evict(Nth),
    /// Its containers restart by themselves.
    Crash(Nth),
    /// It fails its readiness probes until `heal`.
    Sicken(Nth),
    /// Lists it in its CloneSet's `podsToDelete`.
    Name(Nth),
    Label {
        pod: Nth,
        key: String,
        value: String,
    },
    LoseZone(String),
    /// No pod can be created while this many exist.
    Quota(usize),
    /// Refuses the controller's writes to this kind.
    Refuse(String),
    /// Refuses the controller's deletions.
    RefuseDeletions,
    /// Ends the quota, the refusals, all sickness and bad metrics.
    Heal,
    /// Heals, lets the cluster come to rest, and checks how it stands.
    Rest,
}

/// As a script spells it, without the punctuation.
impl std::fmt::Display for Incident {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&json!(self).to_string().replace(['{', '}', '"'], "").replace([':', ','], " "))
    }
}

impl Incident {
    /// The kinds that the controller writes, and so those that `Refuse` may name.
    pub fn written_kinds() -> Vec<&'static str> {
        let rights = podplan_service::kinds::TABLE.iter().flat_map(|entry| entry.rights());
        rights.map(|right| right.kind.kind).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}

impl Script {
    /// Gives the cluster the script's behaviour.
    pub fn prepare(&self, cluster: &mut Cluster) {
        cluster.settings.clone_from(&self.controller);
        cluster.set_quirks(self.kubelet.clone());
        cluster.kubelet.broken_images.extend(self.broken_images.iter().cloned());
        for image in &self.crashing_images {
            cluster.crash_image(image);
        }
        if !self.start_seconds.is_empty() {
            cluster.start_times(&self.start_seconds.iter().map(|&seconds| seconds.into()).collect::<Vec<_>>());
        }
    }
}

impl Cluster {
    /// `files` holds the manifests of each file that an incident names. One that finds nothing to act on does nothing.
    pub fn undergo(&mut self, incident: &Incident, files: &BTreeMap<String, Vec<Value>>) -> Result<&mut Self, Error> {
        if !matches!(incident, Incident::Wait(_)) {
            self.checker.prompt();
        }
        match incident {
            Incident::Wait(seconds) => self.run((*seconds).into()),
            Incident::Apply(file) => {
                self.apply(files.get(file).cloned().ok_or_else(|| Error::Input(format!("there is no file {file}")))?)
            }
            Incident::Delete(name) if self.get(name).is_ok() => self.delete(name),
            Incident::Approve => self.tell_rollouts(&json!({"currentStepState": "StepReady"})),
            Incident::Jump(step) => self.tell_rollouts(&json!({"nextStepIndex": step})),
            Incident::ApproveAll => self.approve_all(),
            Incident::LoseZone(zone) if self.has_zone(zone) => self.lose_zone(zone),
            Incident::ApproveStep(step) => self.command_all(&Verb::Approve { step: Some(*step), all: false }),
            Incident::ApproveRest => self.command_all(&Verb::Approve { step: None, all: true }),
            Incident::RepeatApprovals => self.repeat_approvals(),
            Incident::Abort => self.command_all(&Verb::Abort),
            Incident::Retry => self.command_all(&Verb::Retry),
            Incident::Undo(name) => self.command(name, Verb::Undo { to: None }).map(|_| self),
            Incident::Metrics(metrics) => Ok(self.set_metrics(*metrics)),
            Incident::Delete(_) | Incident::LoseZone(_) => Ok(self),
            Incident::Quota(pods) => Ok(self.pod_quota(*pods)),
            Incident::Refuse(kind) => self.refuse(kind),
            Incident::RefuseDeletions => {
                Ok(self.deny(|request| request.actor == Actor::Controller && request.action == Action::Delete))
            }
            Incident::Heal => self.heal(),
            Incident::Rest => self.heal()?.check_at_rest(),
            Incident::Lose(nth)
            | Incident::Evict(nth)
            | Incident::Crash(nth)
            | Incident::Sicken(nth)
            | Incident::Name(nth)
            | Incident::Label { pod: nth, .. } => self.afflict(*nth, incident),
        }
    }

    fn refuse(&mut self, kind: &str) -> Result<&mut Self, Error> {
        let kinds = Incident::written_kinds();
        let written = kinds.iter().copied().find(|written| written.eq_ignore_ascii_case(kind)).ok_or_else(|| {
            Error::Input(format!("refuse: the controller writes no {kind:?}; name one of {}", kinds.join(", ")))
        })?;
        Ok(self.deny(move |request| request.actor == Actor::Controller && request.key.is(written)))
    }

    fn afflict(&mut self, nth: Nth, incident: &Incident) -> Result<&mut Self, Error> {
        let pods = self.pods();
        let Some(pod) = nth.checked_rem(pods.len()).map(|place| &pods[place]) else { return Ok(self) };
        let name = format!("{}/{}", pod.key.namespace, pod.name());
        match (incident, pod.controller().filter(|owner| owner.is("CloneSet"))) {
            (Incident::Lose(_), _) => self.lose(&name),
            (Incident::Evict(_), _) => match self.evict(&name).map(drop) {
                Ok(()) | Err(Error::Refused(_)) => Ok(self),
                Err(error) => Err(error),
            },
            (Incident::Crash(_), _) => self.crash(&name),
            (Incident::Sicken(_), _) => self.set_sick(&name, true),
            (Incident::Name(_), Some(owner)) => {
                self.edit(&owner.path(), json!({"spec": {"scaleStrategy": {"podsToDelete": [pod.name()]}}}))
            }
            (Incident::Label { key, value, .. }, _) => {
                self.edit(&pod.key.path(), json!({"metadata": {"labels": {key: value}}}))
            }
            _ => Ok(self),
        }
    }

    fn has_zone(&self, zone: &str) -> bool {
        self.list("Node").iter().any(|node| node.label(crate::inspect::ZONE) == Some(zone))
    }

    fn heal(&mut self) -> Result<&mut Self, Error> {
        for Key { namespace, name, .. } in self.kubelet.sick.clone() {
            self.set_sick(&format!("{namespace}/{name}"), false)?;
        }
        Ok(self.set_metrics(Metrics::Healthy).lift_refusals())
    }

    /// The subjects that can have a release of their own. A Rollout stands for its workload.
    pub fn releases(&self) -> Vec<Key> {
        let stored = |key: &Key| self.api.objects.get(key);
        let mut keys: Vec<Key> = self.subjects().into_iter().filter(|key| stored(key).is_some()).collect();
        let held: Vec<Key> = keys.iter().filter_map(|key| stored(key)?.rollout_target()).collect();
        let has_release = |key: &Key| self.controller.last_plan(key).is_some_and(|plan| plan.release.is_some());
        keys.retain(|key| {
            has_release(key) && !held.contains(key) && stored(key).is_some_and(|it| it.controller().is_none())
        });
        keys
    }

    fn command_all(&mut self, verb: &Verb) -> Result<&mut Self, Error> {
        for key in self.releases() {
            self.command(&key.path(), verb.clone())?;
        }
        Ok(self)
    }

    fn tell_rollouts(&mut self, fields: &Value) -> Result<&mut Self, Error> {
        for rollout in self.list("Rollout").iter().filter(|rollout| rollout["status"]["canaryStatus"].is_object()) {
            self.edit_status(&rollout.key.path(), json!({"status": {"canaryStatus": fields}}))?;
        }
        Ok(self)
    }

    fn approve_all(&mut self) -> Result<&mut Self, Error> {
        for _ in 0..MOST_APPROVALS {
            let rollouts = self.settle()?.list("Rollout");
            let mut waiting =
                rollouts.iter().filter(|it| it["status"]["canaryStatus"]["currentStepState"] == "StepPaused");
            let Some(rollout) = waiting.next() else { break };
            self.approve(&rollout.key.path())?;
        }
        Ok(self)
    }
}
