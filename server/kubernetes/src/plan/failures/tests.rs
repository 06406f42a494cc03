use super::*;

const POD: (&str, &str, &str) = ("Pod", "shop", "web-1");

fn pod() -> Name {
    Name::new(POD.0, POD.1, POD.2)
}

fn failed(status_reason: &str, subresource: &str, attempts: u32) -> Failure {
    Failure {
        group: String::new(),
        kind: POD.0.into(),
        namespace: POD.1.into(),
        name: POD.2.into(),
        verb: Verb::Patch,
        subresource: subresource.into(),
        attempts,
        failed_at: Time(0),
        status_reason: status_reason.into(),
        message: String::new(),
    }
}

fn at(second: i64, failure: &Failure) -> Failures {
    Failures::new(std::slice::from_ref(failure), Time(second), |_| true)
}

#[test]
fn a_write_that_fails_on_every_view_is_backed_off() {
    use Verdict::{Progressing, Stuck};
    let cases = [
        // (reason, attempts, seconds until the retry, verdict meanwhile)
        ("Conflict", 1, 0, None),
        ("NotFound", 2, 0, None),
        ("NotFound", 3, 1, Some(Progressing)),
        ("NotFound", 4, 2, Some(Stuck)),
        ("Conflict", 6, 8, Some(Progressing)),
        ("Conflict", 7, 16, Some(Stuck)),
        ("Conflict", 97, 60, Some(Stuck)),
        ("Forbidden", 1, 1, Some(Progressing)),
    ];
    for (reason, attempts, delay, verdict) in cases {
        let failure = failed(reason, "", attempts);
        let retried_at =
            (0..100).find(|&second| at(second, &failure).attempt(Verb::Patch, &pod(), "") == Some(attempts));
        assert_eq!(retried_at, Some(delay), "{reason} {attempts}");
        let mut failures = at(0, &failure);
        assert_eq!(failures.all().count(), usize::from(verdict.is_some()), "{reason} {attempts}");
        failures.attempt(Verb::Patch, &pod(), "");
        assert_eq!(failures.settle(false).waits.first().map(|wait| wait.verdict), verdict, "{reason} {attempts}");
    }
}

#[test]
fn the_plan_that_retries_a_lasting_failure_is_not_done() {
    let mut failures = at(60, &failed("NotFound", "status", 9));
    failures.attempt(Verb::Patch, &pod(), "status");
    assert_eq!(Verdict::of(false, &failures.settle(false).waits), Verdict::Progressing);
}

#[test]
fn a_conflict_that_needs_no_retry_is_forgotten() {
    let outcome = at(0, &failed("Conflict", "", 1)).settle(true);
    assert_eq!((outcome.carried.len(), outcome.waits.len(), outcome.requeue_at), (0, 0, None));
}

#[test]
fn a_refused_resize_is_kept_quietly_until_it_is_retried_or_its_pod_is_gone() {
    for reason in ["Invalid", "Forbidden", "NotFound", "MethodNotAllowed"] {
        let failure = failed(reason, "resize", 1);
        assert_eq!(at(0, &failure).all().count(), 1, "{reason}");

        let next_day = at(86_400, &failure).settle(false);
        assert_eq!((next_day.carried, next_day.waits.len(), next_day.requeue_at), (vec![failure.clone()], 0, None));

        let mut retrying = at(1, &failure);
        assert_eq!(retrying.attempt(Verb::Patch, &pod(), "resize"), Some(1));
        assert_eq!(retrying.settle(true).carried, []);
        assert_eq!(Failures::new(&[failure], Time(0), |_| false).settle(true).carried, []);
    }
}

#[test]
fn the_api_servers_answer_cannot_drive_a_terminal() {
    let message = "pods \"é\" \u{1b}[2J\r\u{202e}\n+ env: secret".into();
    let described = Failure { message, ..failed("Invalid", "", 1) }.describe();
    assert_eq!(described, r#"patching Pod web-1 failed: pods "é" \u001b[2J\u000d\u202e"#);
}
