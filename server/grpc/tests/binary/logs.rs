//! The log's formats, and its volume.

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn json_logs_have_one_object_for_each_line() {
    let server = Server::with("--log-format json");
    PlannerClient::new(server.channel().await).plan_update(rollout(3)).await.unwrap();
    server.signal("TERM");
    let log = server.finish();
    let lines: Vec<serde_json::Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let call = lines.iter().find(|line| line["message"] == "planned").unwrap();
    assert!(call["level"] == "DEBUG" && call["rpc"] == "PlanUpdate" && call["bytes"].is_u64(), "{call}");
    assert_eq!(call["verdict"], "progressing", "as metrics and spans spell it");
    assert!(call["timestamp"].is_string() && !log.contains("hunter2"), "{log}");
}

#[tokio::test(flavor = "multi_thread")]
async fn bad_and_refused_calls_do_not_flood_the_log() {
    let server = Server::with("--log-level info --max-pods 1");
    let mut client = PlannerClient::new(server.channel().await);
    for _ in 0..100 {
        client.plan_update(v1::PlanUpdateRequest::default()).await.unwrap_err();
        client.plan_update(rollout(2)).await.unwrap_err();
    }
    server.signal("TERM");
    let log = server.finish();
    for line in ["invalid request", "refused a call"] {
        assert!((1..=20).contains(&log.matches(line).count()), "{log}");
    }
    assert!(log.contains("stopped"));
}
