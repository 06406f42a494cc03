//! `GET /metrics`.

use std::{convert::Infallible, future, sync::Arc, time::Duration};

use http::{HeaderValue, Method, Request, Response, StatusCode, header::CONTENT_TYPE};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use prometheus_client::encoding::prometheus_text;
use tokio::task::JoinSet;

use super::Metrics;
use crate::listener::Listener;

const SCRAPES_AT_ONCE: usize = 32;
/// Each scrape has a connection of its own, so this bounds what a silent peer can hold.
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(10);

/// Never returns.
pub async fn serve(listener: Listener, metrics: Arc<Metrics>) {
    let mut scrapes = JoinSet::new();
    loop {
        tokio::select! {
            socket = listener.accept(), if scrapes.len() < SCRAPES_AT_ONCE => {
                let metrics = Arc::clone(&metrics);
                let service = service_fn(move |request| future::ready(Ok::<_, Infallible>(respond(&request, &metrics))));
                let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), service);
                scrapes.spawn(tokio::time::timeout(SCRAPE_TIMEOUT, connection));
            }
            Some(_) = scrapes.join_next() => {}
        }
    }
}

fn respond(request: &Request<Incoming>, metrics: &Metrics) -> Response<String> {
    let is_scrape = matches!(*request.method(), Method::GET | Method::HEAD) && request.uri().path() == "/metrics";
    let (status, text) =
        if is_scrape { (StatusCode::OK, metrics.text()) } else { (StatusCode::NOT_FOUND, "try GET /metrics\n".into()) };
    let mut response = Response::new(text);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(prometheus_text::CONTENT_TYPE));
    response
}
