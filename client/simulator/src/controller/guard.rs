//! The controller's webhook for the eviction, deletion or change of a pod that may have a budget.

use podplan_api::v1;
use serde_json::Value;

use super::admission::{ATTEMPTS, denied, fault};
use super::encode;
use crate::clock::timestamp;
use crate::{Actor, Cluster, Error, Object};

impl Cluster {
    /// Returns once the write is reserved in the pod's budgets. `submitted` is `None` for an eviction or a deletion.
    pub(crate) fn guard_pod(
        &mut self,
        pod: &Object,
        submitted: Option<&Value>,
        subresource: &str,
        actor: Actor,
    ) -> Result<(), Error> {
        let is_asked =
            pod.key.is("Pod") && actor != Actor::System && (subresource != "status" || actor == Actor::Controller);
        if !is_asked || self.controller.view.objects.list("PodUnavailableBudget", &pod.key.namespace).next().is_none() {
            return Ok(());
        }
        for _ in 0..ATTEMPTS {
            let answer = self.controller.view.gather(None, Vec::new(), |objects| {
                let request = v1::ReviewRequest {
                    now: Some(timestamp(self.now)),
                    options: self.settings.options.clone(),
                    objects: Some(objects),
                    object: submitted.map(encode),
                    old_object: Some(encode(pod)),
                    subresource: subresource.to_owned(),
                    dry_run: false,
                };
                podplan_service::review(&request)
                    .map(|answer| (answer.plan, answer.refusal))
                    .map_err(|it| it.to_string())
            });
            let (plan, refusal) = answer.map_err(|problem| fault(&pod.key, problem))?;
            if let Some(refusal) = refusal {
                return Err(denied(&pod.key, &refusal.message));
            }
            if plan.operations.is_empty() || self.perform(&pod.key, &plan.operations)?.is_empty() {
                return Ok(());
            }
            for reservation in &plan.operations {
                self.controller.view.catch_up(&crate::Key::new(
                    &reservation.kind,
                    &reservation.namespace,
                    &reservation.name,
                ));
            }
        }
        Err(denied(&pod.key, "the reservation with its budget could not be written"))
    }
}
