//! Performs the operations of a plan.

use std::sync::Arc;

use podplan_api::v1::{Failure, Operation, PatchType, Verb};

use super::decode;
use crate::clock::timestamp;
use crate::native::CLAIM;
use crate::{Action, Actor, Cluster, Error, Key, Object, Request, Status};

impl Cluster {
    /// Returns the failures. One that nothing in the cluster explains is the planner's fault, and ends the run.
    pub(super) fn perform(&mut self, subject: &Key, operations: &[Operation]) -> Result<Vec<Failure>, Error> {
        self.controller.plans += 1;
        let plan = self.controller.plans;
        let mut succeeded: Vec<bool> = Vec::with_capacity(operations.len());
        let mut failures = Vec::new();
        let creates_pod = |operation: &&Operation| operation.verb() == Verb::Create && operation.kind == "Pod";
        let creations: Vec<&Operation> = operations.iter().filter(creates_pod).collect();
        for operation in operations {
            let fault = |problem: String| Error::Operation {
                subject: subject.clone(),
                plan,
                operation: describe(operation),
                problem,
            };
            let earlier: Option<Vec<bool>> =
                operation.depends_on.iter().map(|&at| succeeded.get(at as usize).copied()).collect();
            if earlier.ok_or_else(|| fault("depends on an operation that is not before it".into()))?.contains(&false) {
                succeeded.push(false);
                continue;
            }
            if creations.first().is_some_and(|first| std::ptr::eq(*first, operation)) {
                self.admit_burst(creations.iter().map(|creation| decode(creation.body.as_ref()).unwrap_or_default()))?;
            }
            let request = request_of(operation).map_err(fault)?;
            let key = request.key.clone();
            let outer = self.controller.performing.replace((plan, operation.reason.clone().unwrap_or_default()));
            self.controller.announcing.clone_from(&operation.events);
            let written = self.write(request);
            self.controller.announcing.clear();
            self.controller.performing = outer;
            let written = written?;
            succeeded.push(written.is_ok());
            // While writes are on their way to the view, a plan may rightly be out of date.
            let is_stale = !self.controller.view.delayed.is_empty();
            // A plan sees neither whether a pod can be resized, nor a claim that a CloneSet has handed to its pod.
            let is_foreign =
                |it: &Arc<Object>| key.is(CLAIM) && subject.is("CloneSet") && it.controller().as_ref() != Some(subject);
            let is_unforeseen = operation.subresource == "resize" || self.api.objects.get(&key).is_some_and(is_foreign);
            match written {
                Ok(None) if !is_stale => return Err(fault("changed nothing".into())),
                // A controller learns from the answer that its view was behind.
                Ok(None) => self.controller.view.catch_up(&key),
                Ok(_) => self.controller.created_this_instant += usize::from(operation.verb() == Verb::Create),
                Err(status) if status.is_imposed() || is_stale || is_unforeseen => {
                    failures.push(self.failure(operation, &key, status))
                }
                Err(status) => return Err(fault(format!("failed: {status}"))),
            }
        }
        Ok(failures)
    }

    fn failure(&self, operation: &Operation, key: &Key, status: Status) -> Failure {
        Failure {
            verb: operation.verb,
            target: Some(key.reference()),
            subresource: operation.subresource.clone(),
            status_reason: status.reason.to_owned(),
            message: status.message,
            attempts: operation.failed_attempts.saturating_add(1),
            failed_at: Some(timestamp(self.now)),
        }
    }
}

pub(crate) fn request_of(operation: &Operation) -> Result<Request, String> {
    let key = Key::typed(&operation.api_version, &operation.kind, &operation.namespace, &operation.name);
    let body = decode(operation.body.as_ref())?;
    let action = match (operation.verb(), operation.patch_type()) {
        (Verb::Create, _) if Key::of(&body) == key => Action::Create,
        (Verb::Patch, PatchType::Json) if body.is_array() => Action::Patch,
        (Verb::Patch, PatchType::Merge) if body.is_object() => Action::Patch,
        (Verb::Delete, _) => Action::Delete,
        _ => return Err("has a body that does not fit its verb, patch type or name".into()),
    };
    Ok(Request::new(Actor::Controller, action, &key, body).on(&operation.subresource))
}

pub(super) fn describe(operation: &Operation) -> String {
    let Operation { kind, name, subresource, reason, .. } = operation;
    let part = if subresource.is_empty() { String::new() } else { format!("/{subresource}") };
    let why = reason.as_ref().map_or("", |reason| &reason.message);
    format!("{:?} {kind}/{name}{part} ({why})", operation.verb())
}
