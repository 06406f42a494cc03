//! Flags, their variables and their manual.

use super::*;

fn printed(flag: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_podplan-server")).arg(flag).env_clear().output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_flag_has_its_variable_and_is_in_the_manual() {
    let (help, manual) = (printed("--help"), std::fs::read_to_string(in_repository("docs/server.md")).unwrap());
    let flags: Vec<_> = help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next()).collect();
    assert!(flags.len() > 20, "{help}");
    for flag in flags {
        assert!(help.contains(&format!("PODPLAN_{}=]", flag.to_uppercase().replace('-', "_"))), "--{flag}");
        assert!(manual.contains(&format!("`--{flag}")), "--{flag} is not in docs/server.md");
    }
}

#[test]
fn the_version_is_printed() {
    assert_eq!(printed("--version"), format!("podplan-server {}\n", podplan_service::VERSION));
}

#[test]
fn a_bad_value_is_explained() {
    for (flag, value, hint) in
        [("--max-request-bytes", "1.5G", "256MiB"), ("--drain-delay", "5", "30s"), ("--stream-window", "1GiB", "16MiB")]
    {
        let output = command("127.0.0.1:0").args([flag, value]).output().unwrap();
        let complaint = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && complaint.contains(flag) && complaint.contains(hint), "{complaint}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn limits_from_the_environment_are_named_in_the_refusal() {
    let mut command = command("127.0.0.1:0");
    command.env("PODPLAN_MAX_PODS", "10").env("PODPLAN_MAX_REQUEST_BYTES", "1KiB");
    let server = Server::spawn(command);
    let mut client = PlannerClient::new(server.channel().await);
    client.plan_update(rollout(10)).await.unwrap();
    for (pods, reason, words) in [(11, "TOO_MANY_PODS", "--max-pods"), (100, "REQUEST_TOO_LARGE", "1KiB")] {
        let status = client.plan_update(rollout(pods)).await.unwrap_err();
        assert!(status.code() == tonic::Code::ResourceExhausted && status.message().contains(words), "{status}");
        assert_eq!(status.get_details_error_info().unwrap().reason, reason);
        assert_eq!(status.metadata().get("grpc-retry-pushback-ms").unwrap(), "-1");
    }
}
