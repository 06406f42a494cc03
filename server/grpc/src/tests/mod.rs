//! The whole server on loopback, with a stand-in for the planner that a test can hold, and a client of bare HTTP/2.

mod bad_input;
mod compression;
mod connections;
mod overload;

use std::{
    io::{Read, Write},
    net::SocketAddr,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    thread,
    time::{Duration, Instant},
};

use bytes::Bytes;
use h2::{
    SendStream,
    client::{ResponseFuture, SendRequest},
};
use podplan_api::v1;
use podplan_service::{Answered, Bounds, CallError, Cost, Overrun, Share, Summary};
use prost::Message;
use tokio::{net::TcpStream, sync::oneshot, task::JoinHandle};
use tonic::{Code, Status};
use tonic_types::StatusExt;

use super::*;

const LARGE: usize = 100_000;
const LARGE_ANSWER: usize = 3 << 20;

/// What the stand-in has done on its workers, and when it may go on.
#[derive(Default)]
struct Gate {
    started: AtomicUsize,
    stopped: AtomicUsize,
    is_open: AtomicBool,
}

impl Gate {
    /// Does what the request's option `do` says. The answer is the request.
    fn plan(&self, request: &Bytes, bounds: &Bounds<'_>) -> Result<Answered, CallError> {
        let options = v1::PlanUpdateRequest::decode(request.clone()).unwrap().options;
        let is_worker = thread::current().name().is_some_and(|name| name.starts_with("plan-"));
        let mut response = request.to_vec();
        let too_costly = CallError::TooCostly(Overrun { cost: Cost::Answer, limit: 96 << 20, purpose: "findings" });
        match options["do"].as_str() {
            "panic" => panic!("hunter2"),
            "say much" => response = vec![7; LARGE_ANSWER],
            "cost too much" => return Err(too_costly),
            "weigh much" if bounds.share == Share::Ordinary => return Err(too_costly),
            wait @ ("wait" | "wait without listening" | "weigh much") => {
                self.started.fetch_add(is_worker.into(), SeqCst);
                while !self.is_open.load(SeqCst) {
                    if wait == "wait" && (bounds.stop)() {
                        self.stopped.fetch_add(is_worker.into(), SeqCst);
                        return Err(CallError::Stopped);
                    }
                    thread::sleep(Duration::from_millis(1));
                }
            }
            _ => {}
        }
        Ok(Answered { response, summary: Summary::default() })
    }
}

struct Server {
    address: SocketAddr,
    metrics: SocketAddr,
    gate: Arc<Gate>,
    shutdown: Option<oneshot::Sender<()>>,
    serving: JoinHandle<Result<(), ServeError>>,
}

impl Server {
    async fn start(configure: impl FnOnce(&mut Settings)) -> Self {
        let hour = Duration::from_secs(3600);
        let mut settings = Settings { workers: 1, stall_timeout: hour, drain_timeout: hour, ..Settings::default() };
        configure(&mut settings);
        let (calls, scrapes) = (TcpListener::bind("127.0.0.1:0").await, TcpListener::bind("127.0.0.1:0").await);
        let (calls, scrapes) = (calls.unwrap(), scrapes.unwrap());
        let (address, metrics) = (calls.local_addr().unwrap(), scrapes.local_addr().unwrap());
        let (gate, (shutdown, stop)) = (Arc::new(Gate::default()), oneshot::channel());
        let stand_in = Arc::clone(&gate);
        let plan: PlanFn = Arc::new(move |_, request, _, bounds| stand_in.plan(&request, bounds));
        let sockets = Sockets { metrics: Some(scrapes.into()), ..calls.into() };
        let serving = tokio::spawn(serve_with(plan, sockets, settings, async { stop.await.unwrap_or(()) }));
        Self { address, metrics, gate, shutdown: Some(shutdown), serving }
    }

    async fn client(&self) -> Client {
        let socket = TcpStream::connect(self.address).await.unwrap();
        socket.set_nodelay(true).unwrap();
        // An unread answer fills its own window of 64 KiB, and leaves room for the others.
        let handshake = h2::client::Builder::new().initial_connection_window_size(1 << 30).handshake(socket);
        let (requests, connection) = handshake.await.unwrap();
        Client { requests, connection: tokio::spawn(connection), encoding: "identity" }
    }

    fn metric(&self, series: &str) -> usize {
        let (mut socket, mut text) = (std::net::TcpStream::connect(self.metrics).unwrap(), String::new());
        socket.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        socket.read_to_string(&mut text).unwrap();
        let value = text.lines().find_map(|line| line.strip_prefix("podplan_server_")?.strip_prefix(series));
        value.unwrap().trim().parse().unwrap()
    }

    async fn until_in_flight(&self, class: &str, calls: usize) {
        eventually(|| self.metric(&format!("in_flight_calls{{class=\"{class}\"}}")) == calls).await;
    }

    async fn until_started(&self, plans: usize) {
        eventually(|| self.gate.started.load(SeqCst) == plans).await;
    }

    fn open_gate(&self) {
        self.gate.is_open.store(true, SeqCst);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.open_gate();
    }
}

async fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

fn request(action: &str, padding: usize) -> v1::PlanUpdateRequest {
    let items = vec![v1::Json { form: Some(v1::json::Form::Raw((0..padding).map(|n| n as u8).collect())) }];
    let form = Some(v1::plan_update_request::Form::Objects(v1::Objects { items, ..Default::default() }));
    v1::PlanUpdateRequest { options: [("do".into(), action.into())].into(), form, ..Default::default() }
}

fn framed(request: &v1::PlanUpdateRequest) -> Bytes {
    let message = request.encode_to_vec();
    [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat().into()
}

fn message(action: &str, padding: usize) -> Bytes {
    framed(&request(action, padding))
}

fn edit(padding: usize) -> Bytes {
    let object = Some(v1::Json { form: Some(v1::json::Form::Raw("{}".into())) });
    let edit = Some(v1::WorkloadEdit { object: object.clone(), old_object: object, reserve: false });
    framed(&v1::PlanUpdateRequest { edit, ..request("echo", padding) })
}

struct Client {
    requests: SendRequest<Bytes>,
    connection: JoinHandle<Result<(), h2::Error>>,
    encoding: &'static str,
}

struct Call {
    body: SendStream<Bytes>,
    response: ResponseFuture,
}

impl Client {
    fn try_open(&mut self, rpc: &str, timeout: &str) -> Result<Call, h2::Error> {
        let request = http::Request::post(format!("http://localhost/podplan.v1.Planner/{rpc}"));
        let request = request.header("content-type", "application/grpc").header("grpc-timeout", timeout);
        let request = request.header("grpc-encoding", self.encoding);
        let (response, body) = self.requests.clone().send_request(request.body(()).unwrap(), false)?;
        Ok(Call { body, response })
    }

    fn open(&mut self) -> Call {
        self.try_open("PlanUpdate", "1H").unwrap()
    }

    fn update(&mut self, body: Bytes) -> Call {
        self.open().send(body, true)
    }

    /// Returns once the server has said that it takes no more calls on this connection.
    async fn until_gone_away(&self) {
        let mut cx = std::task::Context::from_waker(std::task::Waker::noop());
        eventually(|| matches!(self.requests.clone().poll_ready(&mut cx), std::task::Poll::Ready(Err(_)))).await;
    }
}

impl Call {
    fn send(mut self, bytes: Bytes, is_last: bool) -> Self {
        // A refused call is reset, and its answer says why.
        let _ = self.body.send_data(bytes, is_last);
        self
    }

    async fn answer(self) -> Result<Vec<u8>, Status> {
        let (head, mut body) = self.response.await.unwrap().into_parts();
        if let Some(status) = Status::from_header_map(&head.headers) {
            return Err(status);
        }
        let mut answer = Vec::new();
        while let Some(frame) = body.data().await.transpose().unwrap() {
            body.flow_control().release_capacity(frame.len()).unwrap();
            answer.extend_from_slice(&frame);
        }
        assert_eq!(body.trailers().await.unwrap().unwrap()["grpc-status"], "0");
        Ok(answer)
    }

    async fn code(self) -> Code {
        self.answer().await.map_or_else(|status| status.code(), |_| Code::Ok)
    }

    /// The flag that a RESOURCE_EXHAUSTED names, and whether it invites a retry.
    async fn refusal(self) -> (String, bool) {
        let status = self.answer().await.map(|answer| answer.len()).unwrap_err();
        assert_eq!(status.code(), Code::ResourceExhausted, "{status}");
        let info = status.get_details_error_info().unwrap();
        let pushback: i32 = status.metadata().get("grpc-retry-pushback-ms").unwrap().to_str().unwrap().parse().unwrap();
        assert!(status.message().contains(&info.metadata["flag"]), "{status}");
        assert_eq!(pushback > 0, info.reason == "OVERLOADED");
        (info.metadata["flag"].clone(), pushback > 0)
    }
}
