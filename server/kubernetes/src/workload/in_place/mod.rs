//! Updating a pod in place. All that remains to be done is on the pod, in OpenKruise's annotations, so any write may
//! be the last before an interruption or a hand-back.

pub mod change;
mod resize;

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use podplan_planner::{Code, Time};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use self::change::Change;
use crate::{
    Result,
    input::{Pod, parse_time},
    plan::{After, Draft, Planning, Write, items, set_at},
    podspec::strategic_merge,
    workload::{
        launch,
        pod_conditions::{self, IN_PLACE_GATE},
        restart::{Replaced, Restart},
        trial::troubles::Suspects,
    },
};

/// Each with the key that early releases of OpenKruise used.
pub const STATE: [&str; 2] = ["apps.kruise.io/inplace-update-state", "inplace-update-state"];
pub const SIDECARS_STATE: &str = "kruise.io/sidecarset-inplace-update-state";
const GRACE: [&str; 2] = ["apps.kruise.io/inplace-update-grace", "inplace-update-grace"];

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct State {
    revision: String,
    update_timestamp: String,
    last_container_statuses: Option<BTreeMap<String, Replaced>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    update_images: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    update_resources: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    next_container_images: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    next_container_resources: BTreeMap<String, Value>,
    /// Only OpenKruise writes this: labels and annotations that go with a later batch.
    #[serde(skip_serializing)]
    next_container_ref_metadata: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pre_check_before_next: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    container_batches_record: Vec<Value>,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Grace {
    revision: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    container_images: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    container_resources: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "String::is_empty")]
    meta_data_patch: String,
    grace_seconds: u32,
}

/// How far a pod's update has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    InGrace {
        until: Time,
    },
    /// [`Update::advance`] has something to write.
    Due,
    Restarting {
        /// When time alone ends the wait.
        until: Option<Time>,
    },
    Complete,
}

/// The update that a pod's annotations describe. A pod without any has a complete one.
#[derive(Debug)]
pub struct Update<'p> {
    pod: &'p Pod<'p>,
    state: State,
    grace: Option<Grace>,
}

/// Whether the gate is open. `None` if the status does not say.
pub fn gate(pod: &Pod<'_>) -> Option<bool> {
    pod.condition(IN_PLACE_GATE).map(|gate| gate.is_true())
}

/// Takes the pod out of service. Ready is turned off too, so that endpoints need not wait for the kubelet.
pub fn close_gate(pod: &Pod<'_>, draft: &mut Draft, now: &str) {
    if pod.has_gate(IN_PLACE_GATE) && gate(pod) != Some(false) {
        pod_conditions::set(draft, IN_PLACE_GATE, false, ("StartInPlaceUpdate", ""), now);
        if pod.condition("Ready").is_some_and(|ready| ready.is_true()) {
            pod_conditions::set(draft, "Ready", false, ("ReadinessGatesNotReady", ""), now);
        }
    }
}

pub fn merge_metadata(pod: &Pod<'_>, draft: &mut Draft, patch: &Value) -> Result<()> {
    if !patch.is_null() {
        let merged = strategic_merge(&json!({"metadata": draft.body["metadata"]}), patch);
        let mut merged = merged.map_err(|malformed| pod.name().invalid(malformed.path, malformed.problem))?;
        draft.set(&["metadata"], merged.get_mut("metadata").map(Value::take).unwrap_or_default());
    }
    Ok(())
}

/// How far the containers that SidecarSets have patched are with their restart.
pub fn restart_of_sidecars(pod: &Pod<'_>, now: Time) -> Restart {
    let restart = |state: &State| {
        let awaited = state.last_container_statuses.iter().flatten();
        awaited.map(|(name, last)| last.restart(pod, name, parse_time(&state.update_timestamp), now)).max()
    };
    states_by_set(pod).values().filter_map(restart).max().unwrap_or(Restart::Done)
}

fn states_by_set(pod: &Pod<'_>) -> BTreeMap<String, State> {
    pod.meta.annotations.read(SIDECARS_STATE).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

/// What a container ran when its workload or a SidecarSet last patched its image.
pub fn patches_of(pod: &Pod<'_>, container: &str) -> Vec<Replaced> {
    let states = annotation::<State>(pod, STATE).into_iter().chain(states_by_set(pod).into_values());
    states.filter_map(|state| state.last_container_statuses?.remove(container)).collect()
}

fn annotation<T: DeserializeOwned>(pod: &Pod<'_>, keys: [&str; 2]) -> Option<T> {
    serde_json::from_str(&keys.iter().find_map(|key| pod.meta.annotations.read(key))?).ok()
}

impl<'p> Update<'p> {
    pub fn of(pod: &'p Pod<'p>) -> Self {
        Self { pod, state: annotation(pod, STATE).unwrap_or_default(), grace: annotation(pod, GRACE) }
    }

    /// A pod that is waiting out its grace period still runs its old images.
    pub fn suspects(self) -> Suspects {
        match self.state.last_container_statuses {
            _ if self.grace.is_some() => Suspects::Created(Some(Vec::new())),
            Some(replaced) if !replaced.is_empty() => {
                Suspects::Patched(replaced, parse_time(&self.state.update_timestamp))
            }
            _ => Suspects::Created(None),
        }
    }

    pub fn progress(&self, now: Time) -> Result<Progress> {
        let began = parse_time(&self.state.update_timestamp);
        if let Some(grace) = &self.grace {
            let until = began.map_or(now, |began| began.plus(grace.grace_seconds));
            return Ok(if now < until { Progress::InGrace { until } } else { Progress::Due });
        }
        let restarting = self.restart(now).filter(|&restart| restart != Restart::Done).map(Restart::ends_at);
        if self.has_next_batch() {
            let mut required = items(&self.state.pre_check_before_next["containersRequiredReady"]).iter().peekable();
            let is_ready =
                |name: &Value| self.pod.container_status(name.as_str().unwrap_or_default()).is_none_or(|c| c.ready);
            let is_due = required.peek().is_none() || (restarting.is_none() && required.all(is_ready));
            return Ok(if is_due { Progress::Due } else { Progress::Restarting { until: restarting.flatten() } });
        }
        Ok(match (restarting, self.pending_resize()?.map(|(given_up_at, _)| given_up_at)) {
            (None, None) => Progress::Complete,
            (restarted_at, given_up_at) => {
                Progress::Restarting { until: restarted_at.flatten().into_iter().chain(given_up_at).min() }
            }
        })
    }

    /// When the update counts as complete by time alone, where the status cannot show whether a restart is still to come.
    pub fn in_doubt_until(&self) -> Option<Time> {
        self.restart(Time::default())?.ends_at()
    }

    /// That of the patched container which is furthest behind.
    fn restart(&self, now: Time) -> Option<Restart> {
        let (awaited, patched_at) = (self.state.last_container_statuses.iter().flatten(), self.patched_at());
        awaited.map(|(name, last)| last.restart(self.pod, name, patched_at, now)).max()
    }

    pub fn is_under_way(&self, now: Time) -> bool {
        self.progress(now).is_ok_and(|progress| progress != Progress::Complete)
    }

    fn patched_at(&self) -> Option<Time> {
        let last_batch = self.state.container_batches_record.last().and_then(|batch| batch["timestamp"].as_str());
        parse_time(last_batch.unwrap_or(&self.state.update_timestamp))
    }

    fn pending_resize(&self) -> Result<Option<(Time, String)>> {
        let is_pending = self.state.update_resources && self.grace.is_none() && !resize::is_applied(self.pod)?;
        Ok(is_pending.then(|| resize::given_up(self.pod, self.patched_at().unwrap_or_default())))
    }

    /// Why the pod will not get this update's resources.
    pub fn resize_failure(&self, plan: &Planning<'_>) -> Option<String> {
        let refused = plan.failures.refused_resize(&self.pod.meta.namespace, &self.pod.meta.name);
        let is_unsent =
            self.state.update_resources && (self.grace.is_some() || !self.state.next_container_resources.is_empty());
        let refused = refused.filter(|it| is_unsent && Some(it.failed_at) >= parse_time(&self.state.update_timestamp));
        let overdue = || self.pending_resize().ok()?.filter(|(time, _)| *time <= plan.now).map(|(_, why)| why);
        refused
            .map(|failure| format!("the API server refuses the resize, with {}", failure.status_reason))
            .or_else(overdue)
    }

    fn has_next_batch(&self) -> bool {
        let state = &self.state;
        !(state.next_container_images.is_empty()
            && state.next_container_resources.is_empty()
            && state.next_container_ref_metadata.is_empty())
    }

    /// Starts an update to `revision`, on top of whatever an earlier one left undone. The draft already has the new
    /// labels, and `write` carries them.
    pub fn begin(
        mut self,
        (change, revision): (&Change, &str),
        grace_seconds: u32,
        draft: &mut Draft,
        write: Write,
        plan: &mut Planning<'_>,
    ) -> Result<After> {
        // A restart that an earlier update still holds back keeps its right to a grace period.
        let restarts = change.restarts || self.grace.is_some();
        self.end_grace(draft)?;
        let (patched_at, earlier) = (self.patched_at(), std::mem::take(&mut self.state));
        let (mut images, mut resources) = (earlier.next_container_images, earlier.next_container_resources);
        images.extend(change.images.clone());
        resources.extend(change.resources.clone());
        // A container that an earlier update patched may still be about to restart.
        let mut awaited = earlier.last_container_statuses.unwrap_or_default();
        awaited.retain(|name, last| last.restart(self.pod, name, patched_at, plan.now) != Restart::Done);
        self.state = State {
            revision: revision.to_owned(),
            update_timestamp: plan.stamp(),
            last_container_statuses: Some(awaited).filter(|awaited| !awaited.is_empty()),
            update_images: !images.is_empty(),
            update_resources: !resources.is_empty() || (earlier.update_resources && !resize::is_applied(self.pod)?),
            ..State::default()
        };
        if grace_seconds > 0 && restarts {
            let meta_data_patch =
                if change.metadata.is_null() { String::new() } else { STANDARD.encode(change.metadata.to_string()) };
            let revision = revision.to_owned();
            self.grace = Some(Grace {
                revision,
                container_images: images,
                container_resources: resources,
                meta_data_patch,
                grace_seconds,
            });
            self.store(draft);
            plan.requeue_by(plan.now.plus(grace_seconds));
            return Ok(plan.patch(draft, write));
        }
        merge_metadata(self.pod, draft, &change.metadata)?;
        (self.state.next_container_images, self.state.next_container_resources) = (images, resources);
        if !self.state.update_resources {
            return self.advance(draft, write, plan);
        }
        // A resize is a write of its own. The intent is recorded first, so that an interruption cannot hide it.
        self.store(draft);
        plan.patch(draft, write);
        self.advance(draft, Write::new(Code::InPlaceContinued, "apply the rest of the update"), plan)
    }

    /// Applies the next batch of containers: those without a launch priority, and those of the highest.
    pub fn advance(mut self, draft: &mut Draft, write: Write, plan: &mut Planning<'_>) -> Result<After> {
        if let Some(grace) = &mut self.grace {
            self.state.next_container_images.append(&mut grace.container_images);
            self.state.next_container_resources.append(&mut grace.container_resources);
        }
        let (batch, patched_at) = (self.next_batch(draft), self.patched_at());
        if let Some(awaited) = &mut self.state.last_container_statuses {
            // Those of earlier batches that are over must not be judged by the time of this one.
            awaited.retain(|name, last| last.restart(self.pod, name, patched_at, plan.now) != Restart::Done);
        }
        let mut resizes = false;
        for name in &batch {
            if let Some((resources, container)) =
                self.state.next_container_resources.remove(name).zip(draft.container(name))
            {
                for side in ["limits", "requests"] {
                    for (resource, amount) in resources[side].as_object().into_iter().flatten() {
                        set_at(container, &["resources", side, resource], amount.clone());
                    }
                }
                resizes = true;
            }
        }
        if resizes {
            plan.patch(draft, Write::new(Code::InPlaceContinued, "resize in place").to_subresource("resize"));
        }
        self.end_grace(draft)?;
        for name in &batch {
            self.patch_image(name, draft);
        }
        self.state.pre_check_before_next =
            if self.has_next_batch() { json!({"containersRequiredReady": batch}) } else { Value::Null };
        self.state.container_batches_record.push(json!({"timestamp": plan.stamp(), "containers": batch}));
        self.store(draft);
        Ok(plan.patch(draft, write))
    }

    fn patch_image(&mut self, name: &str, draft: &mut Draft) {
        let image = self.state.next_container_images.remove(name);
        if let Some(image) =
            image.filter(|image| self.pod.container(name).is_some_and(|container| *container.image != **image))
        {
            draft.set_image(name, &image);
            let awaited = self.state.last_container_statuses.get_or_insert_default();
            awaited.insert(name.to_owned(), Replaced::before_patch(self.pod, name, awaited.get(name)));
        }
    }

    fn next_batch(&self, draft: &mut Draft) -> Vec<String> {
        let mut names: Vec<&String> =
            self.state.next_container_images.keys().chain(self.state.next_container_resources.keys()).collect();
        names.sort();
        names.dedup();
        let priorities: Vec<Option<i64>> =
            names.iter().map(|name| launch::barrier_priority(draft.container(name)?)).collect();
        let highest = priorities.iter().max().copied().flatten();
        let due = names.into_iter().zip(priorities).filter(|(_, priority)| priority.is_none() || *priority == highest);
        due.map(|(name, _)| name.clone()).collect()
    }

    /// Applies the metadata that was held back, and queues the containers.
    fn end_grace(&mut self, draft: &mut Draft) -> Result<()> {
        for metadata in std::mem::take(&mut self.state.next_container_ref_metadata).into_values() {
            let patch = json!({"labels": metadata["labels"], "annotations": metadata["annotations"]});
            let maps = patch.as_object().into_iter().flatten().filter(|(_, map)| map.is_object());
            merge_metadata(
                self.pod,
                draft,
                &json!({"metadata": maps.map(|(k, v)| (k.clone(), v.clone())).collect::<Value>()}),
            )?;
        }
        let Some(mut grace) = self.grace.take() else { return Ok(()) };
        self.state.next_container_images.append(&mut grace.container_images);
        self.state.next_container_resources.append(&mut grace.container_resources);
        let patch = STANDARD.decode(&grace.meta_data_patch).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        merge_metadata(self.pod, draft, &patch.unwrap_or_default())
    }

    fn store(&self, draft: &mut Draft) {
        for key in STATE.iter().chain(&GRACE) {
            draft.remove_annotation(key);
        }
        draft.set_annotation(STATE[0], &serde_json::to_string(&self.state).unwrap_or_default());
        if let Some(grace) = &self.grace {
            draft.set_annotation(GRACE[0], &serde_json::to_string(grace).unwrap_or_default());
        }
    }
}
