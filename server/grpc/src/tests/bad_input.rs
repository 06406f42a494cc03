//! Framing, sizes, stalls and panics.

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_message_arrives_whole_however_it_is_cut() {
    let server = Server::start(|_| {}).await;
    let mut client = server.client().await;
    for (padding, piece) in [(0, 1), (10, 1000), (60_000, 7000), (LARGE, 500), (5 << 20, 1 << 20), (5_000_000, 70_001)]
    {
        let sent = message("echo", padding);
        let call = sent.chunks(piece).fold(client.open(), |call, piece| call.send(sent.slice_ref(piece), false));
        assert!(call.send(Bytes::new(), true).answer().await.unwrap() == sent, "{padding} bytes by {piece}");
    }
    eventually(|| server.metric(r#"in_flight_bytes{class="large"}"#) == 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_not_one_plain_message_is_refused_and_the_connection_lives() {
    let server = Server::start(|_| {}).await;
    let mut client = server.client().await;
    for whole in [message("echo", 10), message("echo", LARGE)] {
        let twice = [&whole[..], &whole[..]].concat().into();
        for body in [Bytes::new(), whole.slice(..3), whole.slice(..whole.len() - 1), twice, "\x09junk".into()] {
            assert_eq!(client.update(body).code().await, Code::InvalidArgument);
        }
        assert_eq!(client.update([&[1], &whole[1..]].concat().into()).code().await, Code::Unimplemented);
        assert_eq!(client.try_open("Plan", "1H").unwrap().send(whole.clone(), true).code().await, Code::Unimplemented);
        assert_eq!(client.update(whole).code().await, Code::Ok);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn too_large_a_request_is_refused_on_its_prefix_and_for_good() {
    let fits = message("echo", LARGE);
    let server = Server::start(|settings| settings.max_request_bytes = fits.len() - 5).await;
    let mut client = server.client().await;
    let call = client.open().send(message("echo", LARGE + 1).slice(..5), false);
    assert_eq!(call.refusal().await, ("--max-request-bytes".into(), false));
    assert_eq!(server.metric(r#"shed_calls_total{rpc="PlanUpdate",limit="max-request-bytes"}"#), 1);
    assert_eq!(client.update(fits).code().await, Code::Ok);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_caller_that_stalls_loses_its_reservation() {
    let server = Server::start(|settings| settings.stall_timeout = Duration::from_millis(200)).await;
    let mut client = server.client().await;
    for sent in [0, 5, LARGE / 2] {
        let status = client.open().send(message("echo", LARGE).slice(..sent), false).answer().await.unwrap_err();
        assert!(status.code() == Code::DeadlineExceeded && status.message().contains("--stall-timeout"), "{status}");
        assert_eq!(server.metric(r#"in_flight_bytes{class="large"}"#), 0);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_caller_that_does_not_take_its_answer_loses_its_connection() {
    let server = Server::start(|settings| settings.stall_timeout = Duration::from_millis(500)).await;
    let mut client = server.client().await;
    // More than this client's window.
    let _unread = client.update(message("echo", LARGE)).response.await.unwrap();
    eventually(|| client.connection.is_finished()).await;
    server.until_in_flight("large", 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_panic_fails_one_call() {
    let server = Server::start(|settings| settings.max_large_calls_in_flight = Some(1)).await;
    let mut client = server.client().await;
    for padding in [0, LARGE] {
        let status = client.update(message("panic", padding)).answer().await.unwrap_err();
        assert!(status.code() == Code::Internal && !status.message().contains("hunter2"), "{status}");
        assert_eq!(client.update(message("echo", padding)).code().await, Code::Ok);
    }
}

/// The log is global, so this test runs itself as a process.
#[test]
fn the_log_has_the_place_of_a_panic_and_not_its_message() {
    if std::env::var_os("PODPLAN_TEST_CHILD").is_some() {
        logs::start(tracing::Level::TRACE, logs::Format::Text);
        return a_panic_fails_one_call();
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    let output = child.args(["the_log_has_the_place", "--nocapture"]).env("PODPLAN_TEST_CHILD", "1").output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && log.contains("mod.rs:") && !log.contains("hunter2"), "{log}");
}
