//! The controller's webhooks: for new pods, for podplan's own kinds, and for edits of a workload that has a Rollout.

use podplan_api::v1::{self, Admission, AdmissionResult, Plan};
use serde_json::Value;

use super::{Controller, decode, encode};
use crate::api::patched;
use crate::clock::timestamp;
use crate::object::{find, items};
use crate::{Cluster, Error, Key, Object, Status};

/// How often a webhook plans again after a reservation failed, before it refuses the pod.
pub(super) const ATTEMPTS: usize = 3;
const SOURCES: [&str; 2] = ["WorkloadSpread", "SidecarSet"];
/// More creations than this at once reach a webhook together, and are planned in one call.
const BURST: usize = 16;

/// A pod as admission leaves it, or why it is refused.
pub(super) type Verdict = Result<Value, String>;

impl Cluster {
    pub(crate) fn admit_pod(&mut self, pod: Value, dry_run: bool) -> Result<Value, Error> {
        let key = Key::of(&pod);
        let is_next = self.controller.admitted.front().is_some_and(|(submitted, _)| *submitted == pod);
        let verdict = if is_next && !dry_run {
            self.controller.admitted.pop_front().map(|(_, verdict)| verdict)
        } else {
            self.admit_pods(vec![pod], dry_run)?.pop()
        };
        verdict
            .ok_or_else(|| fault(&key, "the answer has no result for the pod".into()))?
            .map_err(|why| denied(&key, &why))
    }

    /// Admits a burst of pods ahead of their creation, which must follow in the same order. One call for each would
    /// count the whole fleet each time.
    pub(crate) fn admit_burst(&mut self, pods: impl ExactSizeIterator<Item = Value>) -> Result<(), Error> {
        self.controller.admitted.clear();
        if pods.len() > BURST && SOURCES.iter().any(|source| self.has_any(source)) {
            let pods: Vec<Value> = pods.collect();
            let verdicts = self.admit_pods(pods.clone(), false)?;
            self.controller.admitted = pods.into_iter().zip(verdicts).collect();
        }
        Ok(())
    }

    fn has_any(&self, kind: &str) -> bool {
        self.controller.view.objects.list(kind, "").next().is_some()
    }

    /// Spreads, then injects.
    fn admit_pods(&mut self, pods: Vec<Value>, dry_run: bool) -> Result<Vec<Verdict>, Error> {
        let Some(key) = pods.first().map(Key::of) else { return Ok(Vec::new()) };
        let first_id = self.controller.admissions + 1;
        self.controller.admissions += pods.len() as u64;
        let mut verdicts: Vec<Verdict> = pods.into_iter().map(Ok).collect();
        for source in SOURCES {
            let is_asked = source == "SidecarSet" && verdicts.iter().flatten().any(asks_for_order);
            if !(is_asked || self.has_any(source)) || verdicts.iter().all(Result::is_err) {
                continue;
            }
            let admission = |(id, verdict): (u64, &Verdict)| {
                let (pod, request_id) = (Some(encode(verdict.as_ref().ok()?)), format!("admission-{id}"));
                Some(Admission { pod, request_id, namespace: key.namespace.to_string(), dry_run })
            };
            let admissions: Vec<Admission> = (first_id..).zip(&verdicts).filter_map(admission).collect();
            let mut results = self.reserve(source, &key, &admissions)?.into_iter();
            for verdict in &mut verdicts {
                let Ok(pod) = verdict else { continue };
                *verdict = match results.next() {
                    None => Err(format!("the reservation with its {source} could not be written")),
                    Some(AdmissionResult { refusal: Some(refusal), .. }) => Err(refusal.message),
                    Some(result) => Ok(with_patch(&key, pod.take(), result.patch.as_ref())?),
                };
            }
        }
        Ok(verdicts)
    }

    /// No results if the reservation could not be written.
    fn reserve(&mut self, source: &str, pod: &Key, admissions: &[Admission]) -> Result<Vec<AdmissionResult>, Error> {
        for _ in 0..ATTEMPTS {
            let (plan, results) = self.plan_admission(source, admissions).map_err(|problem| fault(pod, problem))?;
            if results.len() != admissions.len() {
                return Err(fault(pod, "the answer lacks a result for a pod".into()));
            }
            if plan.operations.is_empty() || self.perform(pod, &plan.operations)?.is_empty() {
                return Ok(results);
            }
        }
        Ok(Vec::new())
    }

    fn plan_admission(&self, source: &str, admissions: &[Admission]) -> Result<(Plan, Vec<AdmissionResult>), String> {
        let Controller { planner, view, .. } = &self.controller;
        let now = Some(timestamp(self.now));
        view.gather(None, Vec::new(), |objects| {
            let (mut options, pods) = (self.settings.options.clone(), admissions.to_vec());
            if source == "SidecarSet" {
                // This controller lifts the barriers.
                options.entry("launch-priority".into()).or_insert_with(|| "true".into());
                let answer =
                    planner.plan_injection(v1::PlanInjectionRequest { now, options, objects: Some(objects), pods })?;
                return Ok((answer.plan, answer.pods));
            }
            let form = Some(v1::plan_spread_request::Form::Objects(objects));
            let answer =
                planner.plan_spread(v1::PlanSpreadRequest { now, options, form, pods, ..Default::default() })?;
            Ok((answer.plan, answer.pods))
        })
    }

    /// The patch of defaults for an object, or its mistake. Conflicts with other objects are not looked for.
    pub fn review(&self, stored: Option<&Object>, object: &Value) -> Result<Option<v1::Json>, Error> {
        let request = v1::ReviewRequest {
            options: self.settings.options.clone(),
            objects: Some(v1::Objects { answer_encoding: v1::Encoding::Raw.into(), ..Default::default() }),
            object: Some(encode(object)),
            old_object: stored.map(|stored| encode(stored)),
            ..Default::default()
        };
        let answer = podplan_service::review(&request).map_err(|invalid| Error::Input(invalid.to_string()))?;
        answer.refusal.map_or(Ok(answer.patch), |refusal| Err(Error::Input(refusal.message)))
    }

    pub(crate) fn admit_object(&self, key: &Key, stored: Option<&Object>, object: Value) -> Result<Value, Error> {
        let patch =
            if self.settings.review_objects && key.entry().is_some() { self.review(stored, &object)? } else { None };
        with_patch(key, object, patch.as_ref())
    }

    /// Holds a workload for its Rollout, if it has one. It writes the reservation, and does not store the workload.
    pub fn admit_edit(&mut self, old: &Object, new: Value) -> Result<Value, Error> {
        for _ in 0..ATTEMPTS {
            let Some(rollout) = self.controller.rollout_of(&old.key).filter(|_| self.settings.admit_edits) else {
                return Ok(new);
            };
            let rollout = rollout.clone();
            let (plan, patch) = self.plan_edit(&rollout, old, &new).map_err(|problem| fault(&old.key, problem))?;
            let failures = if plan.operations.is_empty() { vec![] } else { self.perform(&old.key, &plan.operations)? };
            // A policy that locks the Rollout must not lock its workload.
            if failures.iter().all(|failure| failure.status_reason == "Forbidden") {
                return with_patch(&old.key, new, patch.as_ref());
            }
            self.controller.view.catch_up(&rollout);
        }
        Err(denied(&old.key, "the reservation with its Rollout could not be written"))
    }

    fn plan_edit(&self, rollout: &Key, old: &Object, new: &Value) -> Result<(Plan, Option<v1::Json>), String> {
        let edit = v1::WorkloadEdit { object: Some(encode(new)), old_object: Some(encode(old)), reserve: true };
        self.controller.view.gather(Some(rollout), Vec::new(), |objects| {
            let answer = self.controller.planner.plan_update(v1::PlanUpdateRequest {
                now: Some(timestamp(self.now)),
                options: self.settings.options.clone(),
                form: Some(v1::plan_update_request::Form::Objects(objects)),
                edit: Some(edit.clone()),
                ..Default::default()
            })?;
            Ok((answer.plan, answer.patch))
        })
    }
}

fn asks_for_order(pod: &Value) -> bool {
    let has_priority = |container: &Value| !find(&container["env"], "name", "KRUISE_CONTAINER_PRIORITY").is_null();
    pod["metadata"]["annotations"]["apps.kruise.io/container-launch-priority"] == "Ordered"
        || items(&pod["spec"]["containers"]).iter().any(has_priority)
}

fn with_patch(key: &Key, object: Value, patch: Option<&v1::Json>) -> Result<Value, Error> {
    if patch.is_none() {
        return Ok(object);
    }
    let patch = decode(patch).map_err(|problem| fault(key, problem))?;
    patched(key, object, &patch).map_err(|status| fault(key, format!("the patch does not apply: {status}")))
}

pub(super) fn denied(pod: &Key, why: &str) -> Error {
    Status::new("Forbidden", pod, format_args!("was denied by the admission webhook: {why}")).into()
}

pub(super) fn fault(admitted: &Key, problem: String) -> Error {
    Error::Planner { subject: format!("the admission of {admitted}"), problem }
}
