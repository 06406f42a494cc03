//! Keepalive, old age and the drain.

use super::*;

const SOON: Duration = Duration::from_millis(200);

#[tokio::test(flavor = "multi_thread")]
async fn a_drain_finishes_calls_that_are_being_sent_or_planned() {
    let mut server = Server::start(|_| {}).await;
    let (mut client, whole) = (server.client().await, message("say much", LARGE));
    let (planned, half_sent) = (client.update(message("wait", 0)), client.open().send(whole.slice(..2000), false));
    server.until_started(1).await;
    server.until_in_flight("large", 1).await;
    server.shutdown.take();
    client.until_gone_away().await;
    assert!(!server.serving.is_finished());
    server.open_gate();
    assert_eq!(planned.code().await, Code::Ok);
    assert_eq!(half_sent.send(whole.slice(2000..), true).answer().await.unwrap().len(), 5 + LARGE_ANSWER);
    (&mut server.serving).await.unwrap().unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_drain_ends_at_its_timeout() {
    let mut server = Server::start(|settings| settings.drain_timeout = SOON).await;
    let mut client = server.client().await;
    let call = client.update(message("wait", LARGE));
    server.until_started(1).await;
    server.shutdown.take();
    (&mut server.serving).await.unwrap().unwrap();
    assert!(call.response.await.is_err());
    eventually(|| server.gate.stopped.load(SeqCst) == 1).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_old_connection_finishes_its_calls_within_the_grace_and_no_longer() {
    for (grace, is_answered) in [(Duration::from_secs(3600), true), (SOON, false)] {
        let age = |settings: &mut Settings| {
            (settings.max_connection_age, settings.max_connection_age_grace) = (SOON * 5, grace);
        };
        let server = Server::start(age).await;
        let mut client = server.client().await;
        let call = client.update(message("wait", LARGE));
        client.until_gone_away().await;
        if is_answered {
            server.open_gate();
            assert_eq!(call.code().await, Code::Ok);
        } else {
            assert!(call.response.await.is_err());
        }
        eventually(|| client.connection.is_finished()).await;
    }
}

/// Calls until the server sends it away. A call that it cannot open was never sent, so a client opens it elsewhere.
async fn call_until_sent_away(mut client: Client) -> usize {
    let mut answered = 0;
    loop {
        let bodies = [0, LARGE, 0, 0].map(|padding| message("echo", padding));
        let open = |body: &Bytes| Some(client.try_open("PlanUpdate", "1H").ok()?.send(body.clone(), true));
        let calls: JoinSet<_> = bodies.iter().filter_map(open).map(answered_or_unsent).collect();
        if calls.is_empty() {
            return answered;
        }
        answered += calls.join_all().await.into_iter().filter(|&was_sent| was_sent).count();
    }
}

async fn answered_or_unsent(call: Call) -> bool {
    let mut body = match call.response.await {
        Ok(response) => response.into_body(),
        // This client fails a call that it had queued, but not yet written, when the GOAWAY came.
        Err(error) if error.is_go_away() && error.reason() == Some(h2::Reason::NO_ERROR) => return false,
        Err(error) => panic!("a call was lost: {error:?}"),
    };
    while let Some(frame) = body.data().await.transpose().unwrap() {
        body.flow_control().release_capacity(frame.len()).unwrap();
    }
    assert_eq!(body.trailers().await.unwrap().unwrap()["grpc-status"], "0");
    true
}

#[tokio::test(flavor = "multi_thread")]
async fn ageing_under_load_loses_no_call() {
    let server = Server::start(|settings| settings.max_connection_age = SOON / 4).await;
    let mut answered = 0;
    for _ in 0..20 {
        answered += call_until_sent_away(server.client().await).await;
    }
    assert!(answered > 0);
    assert_eq!(server.metric(r#"calls_total{rpc="PlanUpdate",code="OK"}"#), answered);
    assert_eq!(server.metric(r#"calls_total{rpc="PlanUpdate",code="CANCELLED"}"#), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_peer_that_ignores_pings_is_dropped() {
    let server =
        Server::start(|settings| (settings.keepalive_interval, settings.keepalive_timeout) = (SOON, SOON)).await;
    let mut socket = std::net::TcpStream::connect(server.address).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    // The greeting, and empty settings.
    socket.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0").unwrap();
    let mut frames = Vec::new();
    socket.read_to_end(&mut frames).unwrap();
    let ping = b"\0\0\x08\x06\0\0\0\0\0";
    assert!(frames.windows(ping.len()).any(|header| header == ping));
}

#[tokio::test(flavor = "multi_thread")]
async fn connections_and_their_streams_are_capped() {
    let server = Server::start(|settings| (settings.max_connections, settings.max_concurrent_streams) = (1, 7)).await;
    let mut first = server.client().await;
    assert_eq!(first.update(message("echo", 0)).code().await, Code::Ok);
    assert_eq!(first.requests.current_max_send_streams(), 7);
    let mut second = server.client().await;
    let mut waiting = tokio::spawn(second.update(message("echo", 0)).code());
    assert!(tokio::time::timeout(SOON, &mut waiting).await.is_err());
    drop(first);
    assert_eq!(waiting.await.unwrap(), Code::Ok);
}
