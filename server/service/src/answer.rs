//! A plan as the contract's messages.

use podplan_api::v1;
use podplan_kubernetes::{
    Admitted, Finding, Name,
    plan::{Body, Cure, CureAction, Listing, Operation, PatchStep, Plan},
};
use podplan_planner::{
    Blocker, Reason, Time, Verdict, Wait, printable,
    retry::{Failure, Verb},
    rollout::Counts,
};
use prost_types::{Duration, Timestamp};

use crate::{VERSION, json, release};

#[derive(Clone, Copy, Debug)]
pub struct Answer {
    now: Time,
    encoding: v1::Encoding,
}

impl Answer {
    pub fn new(now: Time, encoding: v1::Encoding) -> Self {
        Self { now, encoding }
    }

    pub fn plan(self, plan: Plan) -> v1::Plan {
        let cured =
            |(plain, cure): (Wait, Option<Cure>)| v1::Wait { cure: cure.map(|it| self.cure(it)), ..wait(plain) };
        v1::Plan {
            verdict: verdict(plan.verdict),
            summary: printable(plan.summary).into_owned(),
            operations: plan.operations.into_iter().map(|operation| self.operation(operation)).collect(),
            waits: plan.waits.into_iter().map(cured).collect(),
            warnings: plan.warnings.into_iter().map(reason).collect(),
            requeue_after: plan.requeue_at.map(|time| Duration { seconds: time.seconds_since(self.now), nanos: 0 }),
            needs: plan.needs.into_iter().map(listing).collect(),
            reads: plan.reads.into_iter().map(listing).collect(),
            failures: plan.failures.into_iter().map(failure).collect(),
            budget: plan.counts.map(budget),
            planned_at: Some(timestamp(self.now)),
            planner_version: VERSION.to_owned(),
            subject: plan.subject.map(object_ref),
            release: plan.outline.map(release::outline),
            queries: plan.queries.into_iter().map(release::query).collect(),
        }
    }

    pub fn patch(self, steps: Vec<PatchStep>) -> Option<v1::Json> {
        (!steps.is_empty()).then(|| json::encode(&steps, self.encoding))
    }

    pub fn admitted(self, pods: Vec<Admitted>) -> Vec<v1::AdmissionResult> {
        let result = |pod: Admitted| v1::AdmissionResult {
            patch: self.patch(pod.patch),
            refusal: pod.refusal.map(reason),
            findings: pod.findings.into_iter().map(finding).collect(),
        };
        pods.into_iter().map(result).collect()
    }

    fn cure(self, Cure { purpose, target, action, command }: Cure) -> v1::Cure {
        use v1::cure::Action;
        let (subresource, action) = match action {
            CureAction::Patch { subresource, body } => {
                let patch = json::encode(&body, self.encoding);
                let is_json = matches!(body, Body::JsonPatch(_));
                (subresource, if is_json { Action::JsonPatch(patch) } else { Action::MergePatch(patch) })
            }
            CureAction::Delete => ("", Action::Delete(true)),
            CureAction::Undo(revision) => ("", Action::UndoToRevision(revision)),
        };
        v1::Cure {
            purpose: purpose.to_owned(),
            target: Some(object_ref(target.name)),
            api_version: target.api_version,
            resource: target.resource.to_owned(),
            subresource: subresource.to_owned(),
            action: Some(action),
            command,
        }
    }

    fn operation(self, operation: Operation) -> v1::Operation {
        let patch_type = match operation.verb {
            Verb::Patch if matches!(operation.body, Body::JsonPatch(_)) => v1::PatchType::Json,
            Verb::Patch => v1::PatchType::Merge,
            Verb::Create | Verb::Delete => v1::PatchType::Unspecified,
        };
        let Name { kind, namespace, name, .. } = operation.target.name;
        v1::Operation {
            verb: verb(operation.verb),
            api_version: operation.target.api_version,
            kind,
            resource: operation.target.resource.to_owned(),
            namespace,
            name,
            subresource: operation.subresource.to_owned(),
            patch_type: patch_type.into(),
            body: Some(json::encode(&operation.body, self.encoding)),
            reason: Some(reason(operation.reason)),
            depends_on: operation.depends_on.into_iter().map(|position| position as u32).collect(),
            housekeeping: operation.is_housekeeping,
            deferrable: operation.is_deferrable,
            failed_attempts: operation.failed_attempts,
            events: operation.events.into_iter().map(release::event).collect(),
        }
    }
}

pub fn timestamp(time: Time) -> Timestamp {
    Timestamp { seconds: time.0, nanos: 0 }
}

pub fn reason(Reason { code, message }: Reason) -> v1::Reason {
    v1::Reason { code: code as i32, message: printable(message).into_owned() }
}

pub fn object_ref(Name { kind, namespace, name, group }: Name) -> v1::ObjectRef {
    v1::ObjectRef { kind, namespace, name, group }
}

fn verdict(verdict: Verdict) -> i32 {
    i32::from(match verdict {
        Verdict::Done => v1::Verdict::Done,
        Verdict::Held => v1::Verdict::Held,
        Verdict::Progressing => v1::Verdict::Progressing,
        Verdict::Stuck => v1::Verdict::Stuck,
    })
}

pub fn verb(verb: Verb) -> i32 {
    i32::from(match verb {
        Verb::Create => v1::Verb::Create,
        Verb::Patch => v1::Verb::Patch,
        Verb::Delete => v1::Verb::Delete,
    })
}

fn wait(wait: Wait) -> v1::Wait {
    let blocker = |Blocker { namespace, name, cause, since }| v1::Blocker {
        namespace,
        name,
        cause: printable(cause).into_owned(),
        since: since.map(timestamp),
    };
    v1::Wait {
        code: wait.code as i32,
        message: printable(wait.message).into_owned(),
        verdict: verdict(wait.verdict),
        pods: wait.pods.into_iter().map(blocker).collect(),
        pod_count: wait.pod_count,
        until: wait.until.map(timestamp),
        cure: None,
    }
}

fn listing(
    Listing { kind, api_version, resource, namespace, label_selector, name, owner_uid, fields }: Listing,
) -> v1::Listing {
    let fields = fields.into_iter().map(str::to_owned).collect();
    v1::Listing { api_version, kind, resource, namespace, label_selector, name, owner_uid, fields }
}

fn failure(failure: Failure) -> v1::Failure {
    v1::Failure {
        verb: verb(failure.verb),
        target: Some(v1::ObjectRef {
            kind: failure.kind,
            namespace: failure.namespace,
            name: failure.name,
            group: failure.group,
        }),
        subresource: failure.subresource,
        status_reason: failure.status_reason,
        message: failure.message,
        attempts: failure.attempts,
        failed_at: Some(timestamp(failure.failed_at)),
    }
}

fn budget(counts: Counts) -> v1::Budget {
    v1::Budget {
        replicas: counts.replicas,
        partition: counts.partition,
        floor: counts.floor,
        ceiling: counts.ceiling,
        live: counts.live,
        ready: counts.ready,
        available: counts.available,
        updated: counts.updated,
        updated_ready: counts.updated_ready,
        updated_available: counts.updated_available,
        terminating: counts.terminating,
    }
}

fn finding(Finding { source, applied, reason: why, revision, subset }: Finding) -> v1::Finding {
    v1::Finding { source: Some(object_ref(source)), applied, reason: Some(reason(why)), revision, subset }
}

#[cfg(test)]
mod tests {
    use podplan_planner::Code;

    use super::*;

    #[test]
    fn the_planner_and_the_contract_have_the_same_reason_codes() {
        let in_contract = (1..1000).filter_map(|number| v1::ReasonCode::try_from(number).ok());
        let in_contract: Vec<_> = in_contract.map(|code| (code as i32, format!("{code:?}"))).collect();
        let in_planner: Vec<_> = Code::ALL.iter().map(|&code| (code as i32, format!("{code:?}"))).collect();
        assert_eq!(in_planner, in_contract);
    }
}
