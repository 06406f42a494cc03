//! Metrics, and the dashboard, alert rules and chart that rely on the server.

use std::{fs, io::Write, net::TcpStream};

use super::*;

fn get(address: &str, path: &str) -> String {
    let (mut socket, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    write!(socket, "GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    socket.read_to_string(&mut response).unwrap();
    response
}

/// After a plan, an invalid call and a refused one.
async fn metrics() -> String {
    let mut server = Server::with("--metrics-listen 127.0.0.1:0 --max-pods 5");
    let address = server.address_after("served on ");
    let mut client = PlannerClient::new(server.channel().await);
    client.plan_update(rollout(3)).await.unwrap();
    client.plan_update(rollout(6)).await.unwrap_err();
    client.plan_injection(v1::PlanInjectionRequest::default()).await.unwrap_err();
    assert!(get(&address, "/").starts_with("HTTP/1.1 404"));
    let response = get(&address, "/metrics");
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    assert!(head.contains("content-type: text/plain; version=0.0.4"), "{head}");
    body.to_owned()
}

/// `None` where the program is missing, which CI does not allow.
fn run(program: &str, arguments: &str, input: &str) -> Option<Result<String, String>> {
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).current_dir(in_repository("deploy"));
    let Ok(mut child) = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() else {
        assert!(std::env::var_os("CI").is_none(), "CI needs {program}");
        // The test harness would hide what a passing test prints.
        let notice = format!("SKIPPED: {program} is not on PATH; scripts/test fetches it\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
        return None;
    };
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    Some(if output.status.success() { Ok(text) } else { Err(text) })
}

fn passes(program: &str, arguments: &str, input: &str) -> Option<String> {
    run(program, arguments, input).map(|outcome| outcome.unwrap_or_else(|text| panic!("{program} {arguments}: {text}")))
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_are_counted_in_a_form_that_promtool_accepts() {
    let metrics = metrics().await;
    for series in [
        r#"calls_total{rpc="PlanUpdate",code="OK"} 1"#,
        r#"calls_total{rpc="PlanUpdate",code="RESOURCE_EXHAUSTED"} 1"#,
        r#"calls_total{rpc="PlanInjection",code="INVALID_ARGUMENT"} 1"#,
        r#"calls_total{rpc="PlanSpread",code="OK"} 0"#,
        r#"shed_calls_total{rpc="PlanUpdate",limit="max-pods"} 1"#,
        r#"plans_total{rpc="PlanUpdate",verdict="progressing"} 1"#,
        r#"reasons_total{reason="REPLACEMENT"} 3"#,
        r#"call_duration_seconds_count{rpc="PlanUpdate"} 1"#,
        r#"request_bytes_count{rpc="PlanUpdate"} 2"#,
        r#"response_bytes_count{rpc="PlanUpdate"} 1"#,
    ] {
        assert!(metrics.contains(&format!("\npodplan_server_{series}\n")), "no {series} in {metrics}");
    }
    passes("promtool", "check metrics", &metrics);
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn every_metric_that_the_dashboard_alerts_and_manual_name_exists() {
    let metrics = metrics().await;
    let exists = |name: &str| metrics.lines().any(|line| line.split([' ', '{']).take(3).any(|word| word == name));
    for file in ["deploy/monitoring/dashboard.json", "deploy/monitoring/alerts.yaml", "docs/server.md"] {
        let text = fs::read_to_string(in_repository(file)).unwrap();
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let names: Vec<_> = words.filter(|word| word.starts_with("podplan_") || word.starts_with("process_")).collect();
        assert!(names.len() > 3);
        // The controller's tests look for its own.
        names
            .iter()
            .filter(|name| !name.starts_with("podplan_subject_"))
            .for_each(|name| assert!(exists(name), "{file} names {name}"));
    }
}

#[test]
fn the_alerts_fire_when_they_should() {
    passes("promtool", "check rules monitoring/alerts.yaml", "");
    passes("promtool", "test rules monitoring/alerts.test.yaml", "");
}

#[test]
fn the_dashboard_has_valid_queries() {
    let dashboard = fs::read(in_repository("deploy/monitoring/dashboard.json")).unwrap();
    let dashboard: serde_json::Value = serde_json::from_slice(&dashboard).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let rule = |(n, target): (usize, &serde_json::Value)| {
        let query = target["expr"].as_str().unwrap().replace("$__rate_interval", "5m");
        serde_json::json!({"record": format!("query:{n}"), "expr": query})
    };
    let rules: Vec<_> = targets.enumerate().map(rule).collect();
    let rules = serde_json::json!({"groups": [{"name": "dashboard", "rules": rules}]});
    passes("promtool", "check rules /dev/stdin", &rules.to_string());
}

#[test]
fn the_server_takes_the_flags_of_the_chart() {
    let arguments = "template podplan chart --show-only templates/planner.yaml --set layout=service,planner.workers=3";
    let Some(chart) = passes("helm", arguments, "") else { return };
    let flags = chart.lines().filter_map(|line| line.trim().strip_prefix("- ")).filter(|word| word.starts_with("--"));
    // The sockets and files are a pod's.
    let flags: Vec<_> = flags.filter(|flag| !flag.contains("listen=") && !flag.starts_with("--tls-")).collect();
    assert!(flags.contains(&"--workers=3") && flags.contains(&"--max-pods=250000"), "{flags:?}");
    assert!(!Server::with(&flags.join(" ")).address.is_empty());
}

#[test]
fn the_chart_keeps_the_memory_limit_above_the_bytes_in_flight() {
    let render = |values: &str| run("helm", &format!("template podplan chart --set planner.{values}"), "");
    let Some(derived) = render("limits.largeInFlightMiB=1024") else { return };
    assert!(derived.unwrap().contains(r#""limits":{"memory":"4864Mi"}"#));
    assert!(render("resources.limits.memory=4Gi").unwrap().unwrap().contains(r#""limits":{"memory":"4Gi"}"#));
    for low in ["1Gi", "2.5Gi", "512Mi", "3G", "1000000000"] {
        assert!(render(&format!("resources.limits.memory={low}")).unwrap().unwrap_err().contains("3328Mi"), "{low}");
    }
}
