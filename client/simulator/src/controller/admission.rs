//! The controller's webhooks: for new pods, and for edits of a workload that has a Rollout.

use podplan_api::v1::{self, Admission, AdmissionResult, Plan};
use serde_json::Value;

use super::{Controller, decode, encode};
use crate::api::patched;
use crate::clock::timestamp;
use crate::{Cluster, Error, Key, Object, Status};

/// How often a webhook plans again after a reservation failed, before it refuses the pod.
const ATTEMPTS: usize = 3;

impl Cluster {
    /// Spreads, then injects.
    pub(crate) fn admit_pod(&mut self, mut pod: Value, dry_run: bool) -> Result<Value, Error> {
        let key = Key::of(&pod);
        self.controller.admissions += 1;
        let request_id = format!("admission-{}", self.controller.admissions);
        for source in ["WorkloadSpread", "SidecarSet"] {
            if self.controller.view.objects.list(source, "").next().is_none() {
                continue;
            }
            let namespace = key.namespace.to_string();
            let admission = Admission { pod: Some(encode(&pod)), request_id: request_id.clone(), namespace, dry_run };
            let result = self.reserve(source, &key, &admission)?;
            if let Some(refusal) = result.refusal {
                return Err(denied(&key, &refusal.message));
            }
            pod = with_patch(&key, pod, result.patch.as_ref())?;
        }
        Ok(pod)
    }

    fn reserve(&mut self, source: &str, pod: &Key, admission: &Admission) -> Result<AdmissionResult, Error> {
        for _ in 0..ATTEMPTS {
            let (plan, result) = self.plan_admission(source, admission).map_err(|problem| fault(pod, problem))?;
            if plan.operations.is_empty() || self.perform(pod, &plan.operations)?.is_empty() {
                return Ok(result);
            }
        }
        Err(denied(pod, &format!("the reservation with its {source} could not be written")))
    }

    fn plan_admission(&self, source: &str, admission: &Admission) -> Result<(Plan, AdmissionResult), String> {
        let Controller { planner, view, .. } = &self.controller;
        let now = Some(timestamp(self.now));
        let (plan, mut results) = view.gather(None, Vec::new(), |objects| {
            let (options, pods) = (self.settings.options.clone(), vec![admission.clone()]);
            if source == "SidecarSet" {
                let answer =
                    planner.plan_injection(v1::PlanInjectionRequest { now, options, objects: Some(objects), pods })?;
                return Ok((answer.plan, answer.pods));
            }
            let form = Some(v1::plan_spread_request::Form::Objects(objects));
            let answer =
                planner.plan_spread(v1::PlanSpreadRequest { now, options, form, pods, ..Default::default() })?;
            Ok((answer.plan, answer.pods))
        })?;
        Ok((plan, results.pop().ok_or("the answer has no result for the pod")?))
    }

    /// Holds a workload for its Rollout, if it has one.
    pub(crate) fn admit_edit(&self, old: &Object, new: Value) -> Result<Value, Error> {
        let Some(rollout) = self.controller.rollout_of(&old.key).filter(|_| self.settings.admit_edits) else {
            return Ok(new);
        };
        let edit = v1::WorkloadEdit { object: Some(encode(&new)), old_object: Some(encode(old)) };
        let answer = self.controller.view.gather(Some(rollout), Vec::new(), |objects| {
            let answer = self.controller.planner.plan_update(v1::PlanUpdateRequest {
                now: Some(timestamp(self.now)),
                options: self.settings.options.clone(),
                form: Some(v1::plan_update_request::Form::Objects(objects)),
                edit: Some(edit.clone()),
                ..Default::default()
            })?;
            Ok((answer.plan, answer.patch))
        });
        let (_, patch) = answer.map_err(|problem| fault(&old.key, problem))?;
        with_patch(&old.key, new, patch.as_ref())
    }
}

fn with_patch(key: &Key, object: Value, patch: Option<&v1::Json>) -> Result<Value, Error> {
    if patch.is_none() {
        return Ok(object);
    }
    let patch = decode(patch).map_err(|problem| fault(key, problem))?;
    patched(key, object, &patch).map_err(|status| fault(key, format!("the patch does not apply: {status}")))
}

fn denied(pod: &Key, why: &str) -> Error {
    Status::new("Forbidden", pod, format_args!("was denied by the admission webhook: {why}")).into()
}

fn fault(admitted: &Key, problem: String) -> Error {
    Error::Planner { subject: format!("the admission of {admitted}"), problem }
}
