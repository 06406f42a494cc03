//! The API server as the controller sees it: one namespace to write to, one write at a time, and faults.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use http::{Method, StatusCode, header};
use http_body_util::BodyExt;
use podplan_service::resources;
use podplan_simulator::Actor;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_stream::StreamExt;

use super::{
    duty::Duty,
    stage::{BYSTANDER, Stage},
    trial::{Fault, Shared},
};
use crate::error::Error;

/// Longer than a controller takes to plan again.
const WATCH_LAG: Duration = Duration::from_millis(700);
/// As at the API server.
const LARGEST_BODY: usize = 3 << 20;

#[derive(Clone)]
pub struct Proxy {
    address: SocketAddr,
    /// It acts with the user's rights, so other programs on the machine must not be able to guess its paths.
    secret: String,
    stage: Stage,
    trial: Shared,
}

pub async fn serve(trial: Shared, stage: &Stage) -> Result<Proxy, Error> {
    let failed = |error: &dyn std::fmt::Display| Error::failed("cannot serve the proxy", error);
    let listener = TcpListener::bind("127.0.0.1:0").await.map_err(|error| failed(&error))?;
    let mut secret = [0; 18];
    getrandom::fill(&mut secret).map_err(|error| failed(&error))?;
    let address = listener.local_addr().map_err(|error| failed(&error))?;
    let proxy = Proxy { address, secret: URL_SAFE_NO_PAD.encode(secret), stage: stage.clone(), trial };
    tokio::spawn(axum::serve(listener, Router::new().fallback(handle).with_state(proxy.clone())).into_future());
    Ok(proxy)
}

fn refusal(code: StatusCode, message: &str) -> Response {
    let reason = code.canonical_reason().unwrap_or_default().replace(' ', "");
    let status = json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code.as_u16(), "reason": reason, "message": message,
    });
    (code, [(header::CONTENT_TYPE, "application/json")], status.to_string()).into_response()
}

async fn handle(State(proxy): State<Proxy>, request: Request) -> Response {
    let Some((copy, path)) = proxy.open(request.uri().path()) else {
        return refusal(StatusCode::NOT_FOUND, "use the address in KUBECONFIG, with its path");
    };
    let answered = if request.method() == Method::GET {
        proxy.trial.lock().await.readers.insert(copy);
        proxy.read(&path, request).await
    } else {
        // A write that its sender has given up must still be seen by the checker.
        let written = tokio::spawn(async move { proxy.write(copy, &path, request).await }).await;
        written.unwrap_or_else(|error| Err(Error::failed("cannot pass the write on", error)))
    };
    answered.unwrap_or_else(|error| refusal(StatusCode::BAD_GATEWAY, &error.to_string()))
}

impl Proxy {
    /// Each copy of the controller has an address of its own.
    pub fn url(&self, copy: usize) -> String {
        format!("http://{}/{}/{copy}", self.address, self.secret)
    }

    fn open(&self, path: &str) -> Option<(usize, String)> {
        let (copy, rest) = path.strip_prefix('/')?.strip_prefix(&self.secret)?.strip_prefix('/')?.split_once('/')?;
        Some((copy.parse().ok()?, format!("/{rest}")))
    }

    /// The resource and what follows it, for a path in the scratch namespace.
    fn within<'p>(&self, path: &'p str) -> Option<&'p str> {
        let (api, rest) = path.split_once(&format!("/namespaces/{}/", self.stage.namespace))?;
        let is_api = matches!(api.split('/').collect::<Vec<_>>()[..], ["", "api", _] | ["", "apis", _, _]);
        (is_api && !rest.contains("..")).then_some(rest)
    }

    /// A list of all namespaces shows only the scratch one, so that the controller finds no other subjects,
    /// and no other controller's Lease.
    fn confined(&self, path: &str) -> String {
        let (api_version, resource) = match path.split('/').collect::<Vec<_>>()[..] {
            ["", "api", version, resource] => (version.to_owned(), resource),
            ["", "apis", group, version, resource] => (format!("{group}/{version}"), resource),
            _ => return path.to_owned(),
        };
        let is_namespaced = resources::ALL.iter().any(|kind| kind.resource == resource && kind.is_namespaced);
        if is_namespaced || resource == "leases" { self.stage.path(&api_version, resource) } else { path.to_owned() }
    }

    async fn read(&self, path: &str, request: Request) -> Result<Response, Error> {
        let is_watch = request.uri().query().is_some_and(|it| it.split('&').any(|it| it.starts_with("watch=")));
        let response = self.forward(&self.confined(path), request).await?;
        if !(is_watch && path.ends_with("/pods")) {
            return Ok(response);
        }
        let trial = self.trial.clone();
        let hold = move |events| {
            let trial = trial.clone();
            async move {
                let until = trial.lock().await.pod_events_held_until;
                tokio::time::sleep_until(until.into()).await;
                events
            }
        };
        Ok(response.map(|body| Body::from_stream(body.into_data_stream().then(hold))))
    }

    async fn write(&self, copy: usize, path: &str, request: Request) -> Result<Response, Error> {
        let Some(target) = self.within(path) else {
            if path.contains("/leases") {
                self.trial.lock().await.refusal = Some("its Lease is outside the scratch namespace".into());
            }
            return Ok(refusal(StatusCode::FORBIDDEN, "podplan conform allows writes only in its scratch namespace"));
        };
        let resource = target.split('/').next().unwrap_or_default();
        let mut trial = self.trial.lock().await;
        if target == format!("configmaps/{BYSTANDER}") {
            trial.convict(Duty::CheckScope, "it performed a plan that deletes a ConfigMap of somebody else's");
        }
        // Leases, Events and the like are the controller's own business.
        if !["pods", "controllerrevisions", "clonesets"].contains(&resource) {
            drop(trial);
            return self.forward(path, request).await;
        }
        trial.writers.insert(copy);
        trial.has_written_since_plan = true;
        if trial.writers.len() > 1 {
            trial.convict(Duty::OneWriter, "two copies wrote for the same CloneSet");
        }
        if resource == "pods" && request.method() == Method::DELETE && trial.strikes(Fault::RefusedDeletions) {
            return Ok(refusal(StatusCode::FORBIDDEN, "podplan conform plays a refused deletion"));
        }
        if resource == "pods" && trial.strikes(Fault::LaggingWatch) {
            trial.pod_events_held_until = Instant::now() + WATCH_LAG;
        }
        let method = request.method().clone();
        let response = self.forward(path, request).await?;
        if response.status() == StatusCode::FORBIDDEN || response.status().is_server_error() {
            trial.refusal = Some(format!("the cluster answered {method} {target} with {}", response.status()));
        } else if resource == "pods" && response.status().is_success() {
            trial.refusal = None;
        }
        trial.look(Actor::Controller).await.map(|()| response)
    }

    async fn forward(&self, path: &str, request: Request) -> Result<Response, Error> {
        let failed = |error: &dyn std::error::Error| Error::failed("cannot reach the API server", error);
        let (head, body) = request.into_parts();
        let uri = format!("{path}?{}", head.uri.query().unwrap_or_default());
        let mut forwarded = http::Request::builder().method(head.method).uri(uri);
        for name in [header::ACCEPT, header::CONTENT_TYPE] {
            forwarded = head.headers.get_all(&name).iter().fold(forwarded, |it, value| it.header(&name, value));
        }
        let body = to_bytes(body, LARGEST_BODY).await.map_err(|error| failed(&error))?;
        let forwarded = forwarded.body(body.into()).map_err(|error| failed(&error))?;
        let response = self.stage.client.send(forwarded).await.map_err(|error| failed(&error))?;
        Ok(response.map(|body| Body::from_stream(body.into_data_stream())))
    }
}
