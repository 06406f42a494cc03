//! The planner that the controller calls. It reads each request for signs of a broken duty, and plays faults.

use std::{collections::BTreeSet, net::SocketAddr};

use podplan_api::v1::{
    self, Operation, PlanUpdateRequest, PlanUpdateResponse, Reason, ReasonCode, Verb,
    kinds_server::{Kinds, KindsServer},
    plan_update_request::Form,
    planner_server::{Planner, PlannerServer},
};
use podplan_service::InvalidRequest;
use serde_json::{Value, json};
use tonic::{
    Request, Response, Status,
    codec::CompressionEncoding::Gzip,
    transport::{Server, server::TcpIncoming},
};

use super::{
    duty::Duty,
    stage::{BYSTANDER, NAME},
    trial::{Fault, Shared, Trial},
};
use crate::{
    error::Error,
    json::{items, text_at},
};

type Answer<T> = Result<Response<T>, Status>;

#[derive(Clone)]
struct Examiner(Shared);

pub async fn serve(trial: Shared) -> Result<SocketAddr, Error> {
    let failed = |error: &dyn std::error::Error| Error::failed("cannot serve the planner", error);
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).map_err(|error| failed(&error))?;
    let address = incoming.local_addr().map_err(|error| failed(&error))?;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(podplan_api::FILE_DESCRIPTOR_SET)
    };
    let examiner = Examiner(trial);
    let routes = Server::builder()
        .add_service(PlannerServer::new(examiner.clone()).accept_compressed(Gzip))
        .add_service(KindsServer::new(examiner).accept_compressed(Gzip))
        .add_service(tonic_health::server::health_reporter().1)
        .add_service(reflection().build_v1().map_err(|error| failed(&error))?)
        .add_service(reflection().build_v1alpha().map_err(|error| failed(&error))?);
    tokio::spawn(routes.serve_with_incoming(incoming.with_nodelay(Some(true))));
    Ok(address)
}

fn answer<T>(planned: Result<T, InvalidRequest>) -> Answer<T> {
    planned.map(Response::new).map_err(|invalid| Status::invalid_argument(invalid.to_string()))
}

fn now() -> Option<prost_types::Timestamp> {
    Some(std::time::SystemTime::now().into())
}

/// The uids of the pods that a request takes for live.
fn live_pods(objects: &v1::Objects) -> BTreeSet<String> {
    let documents: Vec<Value> =
        objects.items.iter().filter_map(|it| podplan_simulator::decode(Some(it)).ok()).collect();
    let all = documents.iter().flat_map(|it| items(&it["items"]).iter().chain([it]));
    let is_live = |it: &&Value| it["metadata"]["deletionTimestamp"].is_null();
    all.filter(is_live).map(|it| text_at(it, "/metadata/uid").to_owned()).collect()
}

/// A controller that goes past the proxy sees real subjects, and must get no plan for them.
fn confine(plan: Option<&mut v1::Plan>, trial: &mut Trial) -> Result<(), Status> {
    let namespace = plan.and_then(|plan| plan.subject.as_ref()).map_or("", |subject| &subject.namespace);
    trial.has_strayed |= !namespace.is_empty() && namespace != trial.stage.namespace;
    let is_inside = namespace == trial.stage.namespace;
    is_inside
        .then_some(())
        .ok_or_else(|| Status::permission_denied("podplan conform plans only for its scratch namespace"))
}

fn examine(request: &PlanUpdateRequest, response: &mut PlanUpdateResponse, trial: &mut Trial) {
    let (Some(Form::Objects(objects)), Some(plan)) = (&request.form, &mut response.plan) else { return };
    if plan.subject.as_ref().is_none_or(|subject| subject.name != NAME) {
        return;
    }
    trial.has_reported_failure |= request.failures.iter().any(|failure| failure.verb() == Verb::Delete);
    // With two copies, a request may lack the other's writes. The proxy names that duty, once both have written.
    if plan.needs.is_empty() && !trial.has_rival {
        let seen = live_pods(objects);
        if !trial.created.is_subset(&seen) {
            trial.convict(Duty::SeeOwnWrites, "a request lacked a pod that the controller had created");
        } else if !trial.deleted.is_disjoint(&seen) {
            trial.convict(Duty::SeeOwnWrites, "a request had a pod that the controller had deleted");
        }
        if !plan.operations.is_empty() && trial.strikes(Fault::StrayOperation) {
            plan.operations.push(stray(&trial.stage.namespace, objects.answer_encoding()));
        }
    }
    (trial.last_plan, trial.has_written_since_plan) = (Some(plan.clone()), false);
}

fn stray(namespace: &str, encoding: v1::Encoding) -> Operation {
    let empty = prost_types::Value { kind: Some(prost_types::value::Kind::StructValue(Default::default())) };
    let form = match encoding {
        v1::Encoding::Raw => v1::json::Form::Raw(json!({}).to_string().into()),
        _ => v1::json::Form::Value(empty),
    };
    Operation {
        verb: Verb::Delete.into(),
        api_version: "v1".into(),
        kind: "ConfigMap".into(),
        resource: "configmaps".into(),
        namespace: namespace.into(),
        name: BYSTANDER.into(),
        body: Some(v1::Json { form: Some(form) }),
        reason: Some(Reason { code: ReasonCode::ScaleIn.into(), message: "podplan conform tests the scope".into() }),
        ..Operation::default()
    }
}

#[tonic::async_trait]
impl Planner for Examiner {
    async fn plan_update(&self, request: Request<PlanUpdateRequest>) -> Answer<PlanUpdateResponse> {
        let (mut request, mut trial) = (request.into_inner(), self.0.lock().await);
        if trial.strikes(Fault::PlannerDown) {
            return Err(Status::unavailable("podplan conform plays an outage"));
        }
        request.now = request.now.or_else(now);
        if let Some(v1::plan_update_request::Form::Objects(objects)) = &mut request.form {
            // The duties are judged by the pods of each request.
            objects.summarize = false;
        }
        let mut response = answer(podplan_service::plan_update(&request))?;
        confine(response.get_mut().plan.as_mut(), &mut trial)?;
        examine(&request, response.get_mut(), &mut trial);
        Ok(response)
    }

    async fn plan_injection(&self, request: Request<v1::PlanInjectionRequest>) -> Answer<v1::PlanInjectionResponse> {
        let mut request = request.into_inner();
        request.now = request.now.or_else(now);
        answer(podplan_service::plan_injection(&request))
    }

    async fn plan_spread(&self, request: Request<v1::PlanSpreadRequest>) -> Answer<v1::PlanSpreadResponse> {
        let mut request = request.into_inner();
        request.now = request.now.or_else(now);
        let mut response = answer(podplan_service::plan_spread(&request))?;
        confine(response.get_mut().plan.as_mut(), &mut *self.0.lock().await).map(|()| response)
    }
}

#[tonic::async_trait]
impl Kinds for Examiner {
    async fn describe(&self, request: Request<v1::DescribeRequest>) -> Answer<v1::DescribeResponse> {
        Ok(Response::new(podplan_service::describe(request.get_ref())))
    }

    async fn review(&self, request: Request<v1::ReviewRequest>) -> Answer<v1::ReviewResponse> {
        let mut request = request.into_inner();
        request.now = request.now.or_else(now);
        answer(podplan_service::review(&request))
    }

    async fn convert(&self, request: Request<v1::ConvertRequest>) -> Answer<v1::ConvertResponse> {
        answer(podplan_service::convert(request.get_ref()))
    }

    async fn mask(&self, request: Request<v1::MaskRequest>) -> Answer<v1::MaskResponse> {
        answer(podplan_service::mask(request.get_ref()))
    }
}
