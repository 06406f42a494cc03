//! The verbs of `podplan`, as a user runs them.

use podplan_api::v1::{self, Operation};
use podplan_service::verbs::{self, Acted, Action, Verb};
use serde_json::Value;

use crate::api::patched;
use crate::clock::timestamp;
use crate::controller::{gather, request_of};
use crate::{Actor, Cluster, Error, Key, Request};

/// The write of an approval, with the revision and the step that its user meant.
#[derive(Clone)]
pub(crate) struct Approval {
    request: Request,
    meant: (String, usize),
}

impl Cluster {
    /// Runs a verb on a workload or its Rollout. The outcome says whether it did anything.
    pub fn command(&mut self, subject: &str, verb: Verb) -> Result<Acted, Error> {
        let (key, action) = (self.get(subject)?.key.clone(), Action { verb, revision: None });
        let (_, acted) = self.ask(&key, |request| verbs::act(request, &action).map(|it| (it.plan.clone(), it)))?;
        for operation in &acted.plan.operations {
            let request = users_request(&key, operation)?;
            match (&action.verb, &acted.pinned) {
                (Verb::Approve { step: named, .. }, Action { verb: Verb::Approve { step, .. }, revision })
                    if request.subresource == "status" =>
                {
                    let meant = (revision.clone().unwrap_or_default(), named.or(*step).unwrap_or(0));
                    self.approvals.push(Approval { request: request.clone(), meant: meant.clone() });
                    self.send(Approval { request, meant })??;
                }
                (Verb::Undo { .. }, _) => self.undo(request)?,
                _ => drop(self.write_as(request, None)??),
            }
        }
        Ok(acted)
    }

    /// The revisions of a workload, oldest first.
    pub fn history(&self, subject: &str) -> Result<Vec<verbs::Revision>, Error> {
        Ok(self.ask(&self.get(subject)?.key, verbs::history)?.1)
    }

    /// Sends the write of every earlier approval once more, as a slow or repeating client would. Most are refused.
    pub fn repeat_approvals(&mut self) -> Result<&mut Self, Error> {
        for approval in self.approvals.clone() {
            let _refusal = self.send(approval)?;
        }
        Ok(self)
    }

    /// A command reads the API server itself, so its view never lags.
    fn ask<R>(
        &self,
        subject: &Key,
        call: impl Fn(&v1::PlanUpdateRequest) -> Result<(v1::Plan, R), podplan_service::InvalidRequest>,
    ) -> Result<(v1::Plan, R), Error> {
        let answer = gather(&self.api.objects, Some(subject), Vec::new(), |objects| {
            let request = v1::PlanUpdateRequest {
                now: Some(timestamp(self.now)),
                options: self.settings.options.clone(),
                form: Some(v1::plan_update_request::Form::Objects(objects)),
                ..Default::default()
            };
            call(&request).map(|(plan, rest)| (Some(plan), rest)).map_err(|invalid| invalid.to_string())
        });
        answer.map_err(|problem| Error::Planner { subject: subject.to_string(), problem })
    }

    fn send(&mut self, Approval { request, meant }: Approval) -> Result<crate::api::Written, Error> {
        self.checker.approval = Some(meant);
        let written = self.write_as(request, None);
        self.checker.approval = None;
        written
    }

    /// What it changes in the spec counts as the user's own edit.
    fn undo(&mut self, request: Request) -> Result<(), Error> {
        let (key, stored) = (request.key.clone(), self.api.stored(&request.key)?);
        let undone = patched(&key, stored.json.clone(), &request.body)?;
        let fields = [&stored.json, &undone].into_iter().filter_map(|it| it["spec"].as_object()).flatten();
        let changed = fields.map(|(field, _)| field).filter(|field| stored["spec"][field] != undone["spec"][field]);
        let changed: Vec<&String> = changed.collect();
        let edit = |manifest: &mut Value| {
            if let Some(spec) = manifest.get_mut("spec") {
                changed.iter().for_each(|field| crate::api::set_field(spec, field, undone["spec"][field].clone()));
            }
        };
        let mut manifest = self.checker.manifest(&key).unwrap_or(&stored.json).clone();
        edit(&mut manifest);
        self.checker.spell_as_declared(&key, &mut manifest);
        self.write_as(request, Some((key.clone(), manifest)))??;
        self.last_applied.get_mut(&key).into_iter().for_each(edit);
        Ok(())
    }
}

fn users_request(subject: &Key, operation: &Operation) -> Result<Request, Error> {
    let request = request_of(operation).map_err(|problem| Error::Planner { subject: subject.to_string(), problem })?;
    Ok(Request { actor: Actor::User, ..request })
}
