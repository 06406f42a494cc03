//! Requests about a made-up fleet in the middle of a rollout. The same kind and size give the same bytes.

mod facts;
mod fleet;
mod manifests;
mod pods;
mod sidecars;

use clap::ValueEnum;
use podplan_api::v1::{self, plan_spread_request, plan_update_request};
use serde_json::Value;

use crate::{args::Rpc, error::Error, request::Request};
use fleet::{NAMESPACE, NOW, SamplePods};
use pods::Rolling;
use sidecars::Upgrade;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Kind {
    Cloneset,
    Sidecarset,
    UpdateFacts,
    Injection,
    SpreadUpkeep,
    SpreadAdmission,
    SpreadFacts,
}

pub fn request(kind: Kind, pods: u32) -> Result<Request, Error> {
    let fleet = SamplePods { size: pods };
    let mut request = match kind {
        Kind::Cloneset => {
            let objects = [manifests::clone_set(fleet, pods), manifests::revision(false), manifests::revision(true)];
            about(Rpc::Update, &objects, pods::trimmed(fleet, &Rolling::App))
        }
        Kind::Sidecarset => {
            let upgrade = Upgrade::new()?;
            about(Rpc::Update, &upgrade.objects(), pods::trimmed(fleet, &Rolling::Sidecar(&upgrade)))
        }
        Kind::Injection => about(Rpc::Injection, &sidecars::three_sets()?, Vec::new()),
        Kind::SpreadUpkeep | Kind::SpreadAdmission => {
            let replicas = pods + u32::from(kind == Kind::SpreadAdmission);
            let objects = [manifests::workload_spread(fleet), manifests::clone_set(fleet, replicas)];
            about(Rpc::Spread, &objects, pods::trimmed(fleet, &Rolling::SpreadApp))
        }
        Kind::UpdateFacts => {
            let form = Some(plan_update_request::Form::Facts(facts::update(fleet)));
            Request::Update(Box::new(v1::PlanUpdateRequest { now: Some(NOW), form, ..Default::default() }))
        }
        Kind::SpreadFacts => {
            let form = Some(plan_spread_request::Form::Facts(facts::spread(fleet)));
            Request::Spread(Box::new(v1::PlanSpreadRequest { now: Some(NOW), form, ..Default::default() }))
        }
    };
    match &mut request {
        Request::Injection(request) => request.pods.push(admission()),
        Request::Spread(request) if kind == Kind::SpreadAdmission => request.pods.push(admission()),
        _ => {}
    }
    Ok(request)
}

/// A request in the Objects form, whose subject is the first object.
fn about(rpc: Rpc, objects: &[Value], pods: Vec<v1::Json>) -> Request {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let subject = objects.first().filter(|_| rpc != Rpc::Injection).map(|first| v1::ObjectRef {
        kind: text(&first["kind"]),
        namespace: text(&first["metadata"]["namespace"]),
        name: text(&first["metadata"]["name"]),
        group: String::new(),
    });
    let objects = v1::Objects {
        items: objects.iter().map(|object| raw(object.to_string())).chain(pods).collect(),
        subject,
        listed: vec![v1::Listing { kind: "*".to_owned(), ..Default::default() }],
        answer_encoding: v1::Encoding::Raw.into(),
        ..Default::default()
    };
    let mut request = Request::from_objects(rpc, objects);
    match &mut request {
        Request::Update(request) => request.now = Some(NOW),
        Request::Injection(request) => request.now = Some(NOW),
        Request::Spread(request) => request.now = Some(NOW),
    }
    request
}

fn admission() -> v1::Admission {
    v1::Admission {
        pod: Some(raw(manifests::new_pod().to_string())),
        request_id: "5d0c7a1e-93b4-4c62-8f17-2e6ab04d9c35".to_owned(),
        namespace: NAMESPACE.to_owned(),
        dry_run: false,
    }
}

fn raw(text: String) -> v1::Json {
    v1::Json { form: Some(v1::json::Form::Raw(text.into())) }
}
