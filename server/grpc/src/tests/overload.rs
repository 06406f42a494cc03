//! Lanes, deadlines and callers that leave.

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_full_lane_refuses_unread_and_holds_up_no_other() {
    let server = Server::start(|settings| settings.max_large_calls_in_flight = Some(2)).await;
    let mut client = server.client().await;
    let held = [client.update(message("wait", LARGE)), client.update(message("wait", LARGE))];
    server.until_in_flight("large", 2).await;

    let unread = client.open().send(message("echo", LARGE).slice(..2000), false);
    assert_eq!(unread.refusal().await, ("--max-large-calls-in-flight".into(), true));
    // Only its last bytes show that this one is no admission.
    let failures = vec![v1::Failure::default(); 9];
    let disguised = framed(&v1::PlanUpdateRequest { failures, ..request("echo", LARGE) });
    assert_eq!(client.update(disguised).refusal().await.0, "--max-large-calls-in-flight");

    let injection = client.try_open("PlanInjection", "1H").unwrap().send(message("echo", LARGE), true);
    for call in [injection, client.update(edit(LARGE)), client.update(edit(0)), client.update(message("echo", 0))] {
        assert_eq!(call.code().await, Code::Ok);
    }
    server.open_gate();
    for call in held {
        assert_eq!(call.code().await, Code::Ok);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn bytes_are_reserved_before_they_arrive_and_an_idle_server_takes_any_size() {
    let server = Server::start(|settings| settings.max_large_bytes_in_flight = LARGE / 2).await;
    let (mut client, whole) = (server.client().await, message("echo", LARGE));
    let first = client.open().send(whole.slice(..2000), false);
    server.until_in_flight("large", 1).await;
    assert_eq!(server.metric(r#"in_flight_bytes{class="large"}"#), whole.len() - 5);
    assert_eq!(client.update(whole.clone()).refusal().await, ("--max-large-bytes-in-flight".into(), true));
    assert_eq!(first.send(whole.slice(2000..), true).code().await, Code::Ok);
}

#[tokio::test(flavor = "multi_thread")]
async fn heavy_admissions_hold_up_only_each_other_and_leave_half_of_the_lane() {
    let server = Server::start(|settings| {
        (settings.admission_workers, settings.max_admission_calls_in_flight) = (1, 16);
    })
    .await;
    let mut client = server.client().await;
    let mut inject = |what| client.try_open("PlanInjection", "1H").unwrap().send(message(what, LARGE), true);
    let heavy: Vec<_> = (0..8).map(|_| inject("weigh much")).collect();
    server.until_in_flight("admission", 8).await;
    server.until_started(1).await;
    // It follows all of them through the one ordinary worker.
    assert_eq!(inject("echo").code().await, Code::Ok);
    let ninth = inject("weigh much");
    eventually(|| server.metric(r#"shed_calls_total{rpc="PlanInjection",limit="max-admission-calls-in-flight"}"#) == 1)
        .await;
    server.open_gate();
    let mut codes = Vec::new();
    for call in heavy.into_iter().chain([ninth]) {
        codes.push(call.code().await);
    }
    assert_eq!(codes.iter().filter(|code| **code == Code::Ok).count(), 8);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_that_costs_too_much_is_refused_for_good() {
    let server = Server::start(|_| {}).await;
    let status = server.client().await.update(message("cost too much", 0)).answer().await.unwrap_err();
    assert_eq!(status.code(), Code::InvalidArgument);
    assert_eq!(
        status.message(),
        "the call passes its answer limit of 96 MiB with findings; send fewer or smaller ones"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn admissions_have_a_limit_of_their_own() {
    let server = Server::start(|settings| settings.max_admission_calls_in_flight = 1).await;
    let mut client = server.client().await;
    let mut inject = |body| client.try_open("PlanInjection", "1H").unwrap().send(body, true);
    let _held = inject(message("wait", LARGE));
    server.until_started(1).await;
    assert_eq!(inject(message("echo", LARGE)).refusal().await.0, "--max-admission-calls-in-flight");
    assert_eq!(client.update(message("echo", LARGE)).code().await, Code::Ok);
}

#[tokio::test(flavor = "multi_thread")]
async fn all_reconciles_of_a_controller_fit_one_worker() {
    let server = Server::start(|_| {}).await;
    let mut client = server.client().await;
    let calls: Vec<_> = (0..16).map(|_| tokio::spawn(client.update(message("wait", LARGE)).code())).collect();
    server.until_in_flight("large", 16).await;
    server.until_started(1).await;
    server.open_gate();
    for call in calls {
        assert_eq!(call.await.unwrap(), Code::Ok);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_small_request_for_a_long_plan_moves_to_a_worker_of_its_own() {
    let server = Server::start(|settings| settings.max_small_calls_in_flight = 1).await;
    let mut client = server.client().await;
    let (_large, small) = (client.update(message("wait", LARGE)), client.update(message("wait", 0)));
    server.until_started(2).await;
    assert_eq!(client.update(message("wait", 0)).refusal().await.0, "--max-small-calls-in-flight");
    assert_eq!(client.update(message("echo", 0)).code().await, Code::Ok);
    server.open_gate();
    assert_eq!(small.code().await, Code::Ok);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_counts_until_it_is_taken() {
    let server = Server::start(|_| {}).await;
    let mut client = server.client().await;
    for (class, padding) in [("small", 0), ("large", LARGE)] {
        let call = client.update(message("say much", padding));
        eventually(|| server.metric(&format!("in_flight_bytes{{class=\"{class}\"}}")) == LARGE_ANSWER).await;
        assert_eq!(call.answer().await.unwrap().len(), 5 + LARGE_ANSWER);
        server.until_in_flight(class, 0).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plan_stops_at_its_deadline() {
    let server = Server::start(|_| {}).await;
    let mut client = server.client().await;
    for (class, padding) in [("small", 0), ("large", LARGE)] {
        let call = client.try_open("PlanUpdate", "200m").unwrap().send(message("wait", padding), true);
        assert_eq!(call.code().await, Code::DeadlineExceeded);
        server.until_in_flight(class, 0).await;
    }
    assert_eq!(server.gate.stopped.load(SeqCst), server.gate.started.load(SeqCst));
    assert_eq!(server.metric(r#"calls_total{rpc="PlanUpdate",code="DEADLINE_EXCEEDED"}"#), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plan_stops_when_its_caller_cancels_or_disconnects() {
    let server = Server::start(|_| {}).await;
    let mut client = server.client().await;
    let call = client.update(message("wait", LARGE));
    server.until_started(1).await;
    drop(call);
    let _call = client.update(message("wait", LARGE));
    server.until_started(2).await;
    client.connection.abort();
    server.until_in_flight("large", 0).await;
    assert_eq!(server.gate.stopped.load(SeqCst), 2);
    eventually(|| server.metric(r#"calls_total{rpc="PlanUpdate",code="CANCELLED"}"#) == 2).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reservation_outlasts_its_caller_until_the_work_ends() {
    let server = Server::start(|_| {}).await;
    let mut client = server.client().await;
    let call = client.update(message("wait without listening", LARGE));
    server.until_started(1).await;
    drop(call);
    eventually(|| server.metric(r#"calls_total{rpc="PlanUpdate",code="CANCELLED"}"#) == 1).await;
    assert_eq!(server.metric(r#"in_flight_calls{class="large"}"#), 1);
    server.open_gate();
    server.until_in_flight("large", 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_that_waited_for_half_its_deadline_is_shed_unplanned() {
    let server = Server::start(|_| {}).await;
    let mut client = server.client().await;
    let blocker = client.update(message("wait", LARGE));
    server.until_started(1).await;
    let late = client.try_open("PlanUpdate", "6S").unwrap().send(message("wait", LARGE), true);
    server.until_in_flight("large", 2).await;
    tokio::time::sleep(Duration::from_millis(3500)).await;
    drop(blocker);
    assert_eq!(late.refusal().await, ("--workers".into(), true));
    assert_eq!(server.gate.started.load(SeqCst), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_connection_survives_a_storm_of_cancellations() {
    let server = Server::start(|_| {}).await;
    let mut client = server.client().await;
    let kept = client.update(message("wait", LARGE));
    server.until_started(1).await;
    for _ in 0..10 {
        let calls: Vec<_> = (0..200).map(|_| client.open()).collect();
        tokio::task::yield_now().await;
        drop(calls);
        assert_eq!(client.update(message("echo", 0)).code().await, Code::Ok);
    }
    server.open_gate();
    assert_eq!(kept.code().await, Code::Ok);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_admission_has_the_same_room_whichever_field_comes_first() {
    let server = Server::start(|settings| {
        (settings.max_large_calls_in_flight, settings.max_admission_calls_in_flight) = (Some(1), 2);
    })
    .await;
    let mut client = server.client().await;
    let injection = client.try_open("PlanInjection", "1H").unwrap().send(message("echo", LARGE).slice(..2000), false);
    let _held = (client.update(message("wait", LARGE)), injection);
    server.until_in_flight("large", 1).await;
    server.until_in_flight("admission", 1).await;

    let last = edit(LARGE);
    let objects_end = message("echo", LARGE).len();
    let first = [&last[..5], &last[objects_end..], &last[5..objects_end]].concat().into();
    for request in [last, first] {
        assert_eq!(client.update(request).code().await, Code::Ok);
        server.until_in_flight("admission", 1).await;
    }
}
