//! Traces, against a collector on loopback.

use opentelemetry_proto::tonic::{
    collector::trace::v1::{
        ExportTraceServiceRequest as Export, ExportTraceServiceResponse as Exported,
        trace_service_server::{TraceService, TraceServiceServer},
    },
    common::v1::{KeyValue, any_value::Value},
};
use tokio::sync::mpsc;
use tonic::{
    Request, Response, Status,
    transport::{ServerTlsConfig, server::TcpIncoming},
};

use super::*;

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const PARENT: &str = "b7ad6b7169203331";

struct Collector(mpsc::UnboundedSender<Request<Export>>);

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(&self, request: Request<Export>) -> Result<Response<Exported>, Status> {
        self.0.send(request).unwrap();
        Ok(Response::new(Exported::default()))
    }
}

/// Its port, and what it receives.
fn collector(tls: Option<ServerTlsConfig>) -> (u16, mpsc::UnboundedReceiver<Request<Export>>) {
    let (incoming, (sender, exports)) =
        (TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap(), mpsc::unbounded_channel());
    let port = incoming.local_addr().unwrap().port();
    let mut server =
        tls.into_iter().fold(tonic::transport::Server::builder(), |server, tls| server.tls_config(tls).unwrap());
    tokio::spawn(server.add_service(TraceServiceServer::new(Collector(sender))).serve_with_incoming(incoming));
    (port, exports)
}

fn traced(port: u16, variables: &[(&str, &str)]) -> Command {
    let mut command = command("127.0.0.1:0");
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://127.0.0.1:{port}")).envs(variables.iter().copied());
    command
}

async fn call(server: &Server, flags: &str) {
    let mut request = Request::new(rollout(3));
    request.metadata_mut().insert("traceparent", format!("00-{TRACE}-{PARENT}-{flags}").parse().unwrap());
    PlannerClient::new(server.channel().await).plan_update(request).await.unwrap();
}

async fn next(exports: &mut mpsc::UnboundedReceiver<Request<Export>>) -> Request<Export> {
    tokio::time::timeout(std::time::Duration::from_secs(60), exports.recv()).await.unwrap().unwrap()
}

fn attribute(attributes: &[KeyValue], key: &str) -> String {
    match attributes.iter().find(|pair| pair.key == key).and_then(|pair| pair.value.clone()?.value) {
        Some(Value::StringValue(text)) => text,
        Some(Value::IntValue(number)) => number.to_string(),
        other => panic!("{key} is {other:?}"),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_span_continues_the_callers_trace_and_is_sent_at_shutdown() {
    let (port, mut exports) = collector(None);
    let variables = [
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-tenant=shop"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "GRPC"),
        ("OTEL_RESOURCE_ATTRIBUTES", "zone=a"),
        ("OTEL_BSP_SCHEDULE_DELAY", "3600000"),
    ];
    let server = Server::spawn(traced(port, &variables));
    call(&server, "00").await;
    call(&server, "01").await;
    server.signal("TERM");
    let export = next(&mut exports).await;
    assert_eq!(export.metadata().get("x-tenant").unwrap(), "shop");
    assert!(!format!("{export:?}").contains("hunter2"));
    let batch = &export.get_ref().resource_spans[0];
    let resource = &batch.resource.as_ref().unwrap().attributes;
    assert_eq!(["service.name", "zone"].map(|key| attribute(resource, key)), ["podplan-server", "a"]);
    let spans = &batch.scope_spans[0].spans;
    let (span, steps) = spans.split_last().unwrap();
    // A plan that is slow to start begins again on a worker.
    let mut names: Vec<&str> = steps.iter().map(|step| &*step.name).collect();
    names.dedup();
    assert_eq!(names, ["read", "plan", "encode"], "only the sampled call has spans");
    assert!(steps.iter().all(|step| step.parent_span_id == span.span_id), "{steps:?}");
    assert_eq!([hex(&span.trace_id), hex(&span.parent_span_id)], [TRACE, PARENT]);
    assert_eq!(span.name, "podplan.v1.Planner/PlanUpdate");
    let keys = ["rpc.grpc.status_code", "podplan.verdict", "podplan.objects"];
    assert_eq!(keys.map(|key| attribute(&span.attributes, key)), ["0", "progressing", "3"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn spans_reach_a_collector_over_mutual_tls() {
    let folder = tempfile::tempdir().unwrap();
    let (authority, identity) = transport::issue(folder.path());
    let (port, mut exports) = collector(Some(ServerTlsConfig::new().identity(identity).client_ca_root(authority)));
    let variables = [
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &*format!("https://localhost:{port}")),
        ("OTEL_EXPORTER_OTLP_CERTIFICATE", "ca"),
        ("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", "cert"),
        ("OTEL_EXPORTER_OTLP_CLIENT_KEY", "key"),
        ("OTEL_SERVICE_NAME", "planner"),
        ("OTEL_TRACES_SAMPLER", "always_on"),
        ("OTEL_BSP_SCHEDULE_DELAY", "10"),
    ];
    let mut command = traced(port, &variables);
    command.current_dir(&folder);
    let server = Server::spawn(command);
    call(&server, "00").await;
    let export = next(&mut exports).await.into_inner();
    assert_eq!(attribute(&export.resource_spans[0].resource.as_ref().unwrap().attributes, "service.name"), "planner");
}

#[tokio::test(flavor = "multi_thread")]
async fn traces_can_be_switched_off() {
    let (port, mut exports) = collector(None);
    for off in [("OTEL_SDK_DISABLED", "TRUE"), ("OTEL_TRACES_EXPORTER", "none"), ("OTEL_TRACES_SAMPLER", "always_off")]
    {
        let server = Server::spawn(traced(port, &[off]));
        call(&server, "01").await;
        server.signal("TERM");
        server.finish();
        assert!(exports.try_recv().is_err(), "{off:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_collector_that_never_answers_holds_up_neither_calls_nor_shutdown() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let variables =
        [("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000"), ("OTEL_BSP_SCHEDULE_DELAY", "1"), ("OTEL_BSP_MAX_QUEUE_SIZE", "4")];
    let server = Server::spawn(traced(silent.local_addr().unwrap().port(), &variables));
    for _ in 0..30 {
        call(&server, "01").await;
    }
    server.signal("TERM");
    assert!(server.finish().contains("did not reach the collector"));
}

#[tokio::test(flavor = "multi_thread")]
async fn spans_that_are_lost_are_logged() {
    let rude = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = rude.local_addr().unwrap().port();
    std::thread::spawn(move || rude.incoming().for_each(drop));
    let mut server = Server::spawn(traced(port, &[("OTEL_BSP_SCHEDULE_DELAY", "1"), ("PODPLAN_LOG_LEVEL", "info")]));
    call(&server, "01").await;
    let line = (&mut server.log).lines().next().unwrap().unwrap();
    assert!(line.contains("cannot send traces"), "{line}");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_export_ends_at_its_timeout() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for protocol in ["grpc", "http/protobuf"] {
        let variables = [
            ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
            ("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000"),
            ("OTEL_EXPORTER_OTLP_TRACES_TIMEOUT", "50"),
            ("OTEL_BSP_SCHEDULE_DELAY", "1"),
            ("PODPLAN_LOG_LEVEL", "info"),
        ];
        let mut server = Server::spawn(traced(silent.local_addr().unwrap().port(), &variables));
        call(&server, "01").await;
        let line = (&mut server.log).lines().next().unwrap().unwrap();
        assert!(line.contains("cannot send traces"), "{line}");
    }
}

/// The head, in lower case, and the inflated body of the first request on a connection.
fn read_post(connection: impl Read) -> (String, Export) {
    let (mut connection, mut head) = (BufReader::new(connection), String::new());
    while connection.read_line(&mut head).unwrap() > 2 {}
    let mut body = Vec::new();
    flate2::bufread::GzDecoder::new(connection).read_to_end(&mut body).unwrap();
    (head.to_lowercase(), prost::Message::decode(&body[..]).unwrap())
}

#[tokio::test(flavor = "multi_thread")]
async fn spans_reach_a_collector_over_http_and_https() {
    use tokio_rustls::rustls::{
        ServerConfig, ServerConnection, StreamOwned,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    };
    let folder = tempfile::tempdir().unwrap();
    transport::issue(folder.path());
    let chain = vec![CertificateDer::from_pem_file(folder.path().join("cert")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(folder.path().join("key")).unwrap();
    #[allow(deprecated, reason = "the provider is the only one that is built")]
    let tls = std::sync::Arc::new(ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap());
    for (scheme, variable, path) in [("http", "ENDPOINT", "/otlp/v1/traces"), ("https", "TRACES_ENDPOINT", "/otlp")] {
        let collector = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("{scheme}://localhost:{}/otlp", collector.local_addr().unwrap().port());
        let variables = [
            (&*format!("OTEL_EXPORTER_OTLP_{variable}"), &*url),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", "HTTP/protobuf"),
            ("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip"),
            ("OTEL_EXPORTER_OTLP_HEADERS", "x-tenant=shop"),
            ("OTEL_EXPORTER_OTLP_CERTIFICATE", "ca"),
            ("OTEL_BSP_SCHEDULE_DELAY", "10"),
        ];
        let mut command = traced(0, &variables);
        command.current_dir(&folder);
        let server = Server::spawn(command);
        call(&server, "01").await;
        let (socket, _) = collector.accept().unwrap();
        let (head, export) = match scheme {
            "http" => read_post(socket),
            _ => read_post(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket)),
        };
        assert!(head.starts_with(&format!("post {path} ")) && head.contains("x-tenant: shop"), "{head}");
        assert_eq!(hex(&export.resource_spans[0].scope_spans[0].spans[0].trace_id), TRACE);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_log_has_the_trace_id_with_or_without_a_collector() {
    let (port, _exports) = collector(None);
    for (command, is_traced) in [(traced(port, &[]), true), (command("127.0.0.1:0"), false)] {
        let server = Server::spawn(command);
        call(&server, "01").await;
        PlannerClient::new(server.channel().await).plan_update(rollout(3)).await.unwrap();
        server.signal("TERM");
        let log = server.finish();
        let calls: Vec<&str> = log.lines().filter(|line| line.contains("planned")).collect();
        assert!(calls[0].contains(&format!("trace_id={TRACE}")), "{log}");
        assert_eq!(calls[1].contains("trace_id="), is_traced, "{log}");
    }
}

#[test]
fn a_mistake_in_a_variable_is_logged_and_the_planner_starts() {
    let mistakes = [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "thrift"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "5s"),
        ("OTEL_TRACES_EXPORTER", "zipkin"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "ftp://localhost"),
    ];
    for (name, value) in mistakes {
        let mut child = traced(0, &[(name, value)]).spawn().unwrap();
        let mut server = Server { log: BufReader::new(child.stderr.take().unwrap()), child, address: String::new() };
        server.address_after(name);
        server.address_after("listening on ");
    }
}
