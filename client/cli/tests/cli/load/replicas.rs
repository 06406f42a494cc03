//! Retries, GOAWAY and health.

use std::{
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use bytes::Bytes;
use h2::Reason;
use http::{HeaderMap, HeaderValue, Response};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::Runtime,
};

use super::*;

#[derive(Clone, Copy)]
pub enum Act {
    /// With a message of three bytes.
    Answer,
    AnswerAndGoAway,
    AnswerAndStopServing,
    Fail(&'static str, &'static str),
    Reset(Reason),
    Stall,
    HangUp,
}

/// An HTTP/2 server that acts by the number of the call.
pub struct Scripted {
    pub address: String,
    timeouts: Arc<Mutex<Vec<String>>>,
    _runtime: Runtime,
}

impl Scripted {
    pub fn start(script: fn(usize) -> Act) -> Self {
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let timeouts = Arc::new(Mutex::new(Vec::new()));
        let shared = timeouts.clone();
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(stream, script, shared.clone()));
            }
        });
        Self { address, timeouts, _runtime: runtime }
    }

    /// The `grpc-timeout` of each call.
    pub fn timeouts(&self) -> Vec<String> {
        self.timeouts.lock().unwrap().clone()
    }

    pub fn wait_for_calls(&self, count: usize) {
        let arrived = (0..6000).any(|_| {
            thread::sleep(Duration::from_millis(10));
            self.timeouts().len() >= count
        });
        assert!(arrived);
    }
}

async fn serve(stream: TcpStream, script: fn(usize) -> Act, timeouts: Arc<Mutex<Vec<String>>>) {
    let health = |status: u8| Bytes::from(vec![0, 0, 0, 0, 2, 8, status]);
    stream.set_nodelay(true).unwrap();
    let mut connection = h2::server::handshake(stream).await.unwrap();
    let (mut watch, mut stalled) = (None, Vec::new());
    while let Some(Ok((request, mut reply))) = connection.accept().await {
        let Some(timeout) = request.headers().get("grpc-timeout") else {
            watch.insert(reply.send_response(Response::new(()), false).unwrap()).send_data(health(1), false).unwrap();
            continue;
        };
        let act = script(timeouts.lock().unwrap().len());
        timeouts.lock().unwrap().push(timeout.to_str().unwrap().to_owned());
        match act {
            Act::AnswerAndGoAway => connection.graceful_shutdown(),
            Act::AnswerAndStopServing => watch.as_mut().unwrap().send_data(health(2), false).unwrap(),
            _ => {}
        }
        match act {
            Act::Answer | Act::AnswerAndGoAway | Act::AnswerAndStopServing => {
                let mut body = reply.send_response(Response::new(()), false).unwrap();
                body.send_data(Bytes::from_static(b"\0\0\0\0\x03abc"), false).unwrap();
                let status = ("grpc-status".parse().unwrap(), HeaderValue::from(0));
                body.send_trailers(HeaderMap::from_iter([status])).unwrap();
            }
            Act::Fail(code, message) => {
                let head = Response::builder().header("grpc-status", code).header("grpc-message", message);
                reply.send_response(head.body(()).unwrap(), true).unwrap();
            }
            Act::Reset(reason) => reply.send_reset(reason),
            Act::Stall => stalled.push(reply),
            Act::HangUp => return,
        }
    }
}

#[test]
fn only_a_call_that_was_never_processed_is_made_again() {
    let server = Scripted::start(|call| match call {
        0 => Act::Reset(Reason::REFUSED_STREAM),
        2 => Act::Reset(Reason::INTERNAL_ERROR),
        3 => Act::Fail("14", "later"),
        4 => Act::HangUp,
        _ => Act::Answer,
    });
    let (status, report) = load(&format!("--server {} --pods 1 --calls 6", server.address));
    assert_eq!((status, &report["succeeded"], &report["retries"]), (4, &json!(3), &json!(1)), "{report}");
    assert_eq!(column(&report["errors"], "code"), json!(["INTERNAL", "UNAVAILABLE"]));
    assert_eq!(server.timeouts().len(), 7);
}

#[test]
fn a_goaway_loses_no_call() {
    let server = Scripted::start(|call| if call % 10 == 9 { Act::AnswerAndGoAway } else { Act::Answer });
    let (status, report) = load(&format!("--server {} --pods 1 --calls 100 --concurrency 4", server.address));
    assert_eq!((status, server.timeouts().len()), (0, 100), "{report}");
}

#[test]
fn a_replica_that_stops_serving_gets_no_more_calls() {
    let (leaving, staying) = (Scripted::start(|_| Act::AnswerAndStopServing), Scripted::start(|_| Act::Answer));
    let (status, report) =
        load(&format!("--server {} --server {} --pods 1 --calls 20", leaving.address, staying.address));
    assert_eq!((status, column(&report["servers"], "sent")), (0, json!([1, 19])));
}

#[test]
fn calls_fail_while_no_replica_is_serving() {
    let server = Scripted::start(|_| Act::AnswerAndStopServing);
    let (status, report) = load(&format!("--server {} --pods 1 --rate 5 --calls 3", server.address));
    assert_eq!((status, &report["failed"]), (4, &json!(2)));
    assert!(report["errors"][0]["sample"].as_str().unwrap().ends_with("is not serving"));
}
