//! `podplan simulate`, on the commands of examples/README.md and on faults.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

const README: &str = include_str!("../../../../examples/README.md");
const SURGE: &str = "-f surge/1-cloneset.yaml --then surge/2-update.yaml";

/// Runs in examples/, through a shell for the sake of its patterns. Returns the status, the output and the messages.
fn shell(words: &str) -> (i32, String, String) {
    let output = Command::new("sh")
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples"))
        .args(["-c", &format!("\"$0\" simulate {words}"), env!("CARGO_BIN_EXE_podplan")])
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn report(words: &str, status: i32) -> Value {
    let (code, output, messages) = shell(&format!("{words} -o json"));
    assert_eq!(code, status, "{messages}");
    serde_json::from_str(&output).unwrap()
}

fn documented(example: &str) -> &'static str {
    let mut commands = README.lines().filter_map(|line| line.strip_prefix("podplan simulate "));
    commands.find(|words| words.starts_with(&format!("-f {example}/"))).unwrap()
}

fn steps(report: &Value, action: &str, field: &str) -> Value {
    let steps = report["steps"].as_array().unwrap().iter();
    steps.filter(|step| step["action"] == action).map(|step| step[field].clone()).collect()
}

#[test]
fn scatter_alternates() {
    let names = steps(&report(documented("scatter"), 0), "restart", "pods");
    let labelled = names.as_array().unwrap().iter().map(|pods| pods[0].as_str().unwrap() < "web-3");
    assert_eq!(labelled.collect::<Vec<_>>(), [true, false, true, false, true]);
}

#[test]
fn spread_ends_two_and_three() {
    assert_eq!(report(documented("spread"), 0)["layout"]["zones"], json!({"a": 2, "b": 3}));
}

#[test]
fn a_lost_canary_is_born_on_the_new_sidecar() {
    let report = report(documented("canary"), 0);
    assert_eq!(steps(&report, "create", "version"), json!(["log:2 + app:1"]));
    assert_eq!(report["layout"]["images"], json!({"app:1": 4, "log:1": 3, "log:2": 1}));
}

#[test]
fn surge_goes_in_full_batches() {
    let (code, text, _) = shell(documented("surge"));
    assert_eq!(code, 0);
    for line in ["Created           3, 3, 2", "Lowest available  8 (floor 8)", "Peak pods         11 (ceiling 11)"] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn traffic_goes_by_the_header_and_then_by_the_weight() {
    let report = report(documented("traffic"), 0);
    let traffic = report["traffic"].as_array().unwrap();
    let shares: Vec<_> = traffic.iter().map(|it| json!([it["toNew"], it["matches"]])).collect();
    assert_eq!(shares[..3], [json!([0.0, false]), json!([0.0, true]), json!([20.0, false])]);
    assert!(traffic.iter().all(|it| it["lost"] == 0.0) && traffic.last().unwrap()["toNew"] == 100.0);
}

#[test]
fn a_hotfix_keeps_the_stable_pods() {
    let report = report(documented("hotfix"), 0);
    assert_eq!((&report["outcome"], &report["lowestAvailable"]), (&json!("done"), &json!(5)));
    assert_eq!(report["layout"]["images"], json!({"app:3": 5}));
}

#[test]
fn a_stall_fails_with_the_planners_wait() {
    let report = report(&format!("{SURGE} --broken-image app:2"), 4);
    assert_eq!(report["outcome"], "stalled");
    let reason = report["reason"].as_str().unwrap();
    assert!(reason.starts_with("CloneSet/web: ") && reason.contains("ImagePullBackOff"), "{reason}");
}

#[test]
fn a_hold_passes_unless_done_is_required() {
    let words = "-f hotfix/[12]* --then hotfix/5* --approve never";
    assert_eq!(report(words, 0)["outcome"], "held");
    assert_eq!(report(&format!("{words} --require-done"), 4)["layout"]["images"]["app:3"], 1);
}

#[test]
fn faults_may_go_below_the_floor_and_the_seed_fixes_the_run() {
    let words = format!("{SURGE} --jitter 9 --lose-zone a@5 --scale 12@20");
    let first = report(&words, 0);
    assert!(first["lowestAvailable"].as_u64().unwrap() < 8 && first["layout"]["zones"]["a"].is_null());
    assert_eq!(first["layout"]["images"], json!({"app:2": 12}));
    assert_eq!(first, report(&words, 0));
    assert_ne!(first, report(&format!("{words} --seed 2"), 0));
}

#[test]
fn a_snapshot_goes_on_where_it_was() {
    let report = report("-f snapshots/cloneset-mid-update.json", 0);
    assert_eq!((&report["lowestAvailable"], &report["peakPods"]), (&json!(3), &json!(5)));
    assert_eq!(steps(&report, "create", "count"), json!([]));
    assert_eq!(report["layout"]["images"], json!({"registry.example.com/shop/web:1.1": 5}));
}

#[test]
fn start_times_and_broken_images_hold_for_the_starting_pods_of_a_snapshot() {
    let snapshot = "-f snapshots/cloneset-mid-update.json";
    let broken =
        |tag: &str, code| report(&format!("{snapshot} --broken-image registry.example.com/shop/web:{tag}"), code);
    assert_eq!(broken("1.1", 4)["layout"]["images"]["registry.example.com/shop/web:1.0"], 3);
    assert_eq!(broken("1.0", 0)["lowestAvailable"], 3);
    assert!(report(&format!("{snapshot} --start-time 100"), 0)["durationSeconds"].as_u64() >= Some(300));
}

#[test]
fn the_page_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("run.html");
    report(&format!("{SURGE} --html '{}'", page.display()), 0);
    assert!(fs::read_to_string(page).unwrap().contains("app:2"));
}

#[test]
fn a_fault_that_hits_nothing_is_bad_input() {
    for flag in ["--lose-pod db@5", "--lose-zone db@5", "--scale db=3@5", "--lose-pod web", "--option db=1"] {
        let (code, output, messages) = shell(&format!("{SURGE} {flag}"));
        assert_eq!((code, output.as_str()), (2, ""), "{flag}: {messages}");
    }
}

#[test]
fn a_run_that_would_try_nothing_does_not_pass() {
    let folder = tempfile::tempdir().unwrap();
    let example =
        |name: &str| fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name));
    let first = example("surge/1-cloneset.yaml").unwrap();
    let replica_set = first.replace("apps.kruise.io/v1alpha1", "apps/v1").replace("CloneSet", "ReplicaSet");
    let sidecars = example("scatter/1-sidecarset.yaml").unwrap();
    for (before, after, status, message) in [
        (&replica_set, replica_set.replace("app:1", "app:2"), 2, "updates of this kind are not simulated"),
        (&first, first.replace("app: web", "app: shop"), 2, "spec.selector cannot be changed"),
        (&sidecars, sidecars.replace("log:1", "log:2"), 2, "no pod ever ran"),
        (&first, first.replace("maxSurge: 3", "maxSurge: three"), 2, "after.yaml"),
        (&first, first.replace("name: web", "name: wbe"), 0, "is created beside default/web"),
    ] {
        fs::write(folder.path().join("before.yaml"), before).unwrap();
        fs::write(folder.path().join("after.yaml"), after).unwrap();
        let (code, _, messages) = shell(&format!("-f {0}/before.yaml --then {0}/after.yaml", folder.path().display()));
        assert!(code == status && messages.contains(message), "{code} {messages}");
    }
}

#[test]
fn events_are_played_and_each_workload_has_its_own_figures() {
    let set = |name: &str, replicas: u32, image: &str| {
        let template =
            json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "app", "image": image}]}});
        let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template});
        json!({"apiVersion": "apps.kruise.io/v1alpha1", "kind": "CloneSet", "metadata": {"name": name}, "spec": spec})
    };
    let files = [
        ("start", json!([set("web", 5, "app:1"), set("api", 20, "app:1")]).to_string()),
        ("next", set("web", 5, "app:2").to_string()),
        ("events", "kubelet: {noticeSeconds: 3}\nevents: [{apply: next}, {wait: 5}, rest]".to_owned()),
    ];
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let words = format!("-f {0}/start --events {0}/events", folder.path().display());
    let report = report(&words, 0);
    let lowest = report["workloads"].as_array().unwrap().iter().map(|it| (&it["lowestAvailable"], &it["floor"]));
    assert_eq!(json!(lowest.collect::<Vec<_>>()), json!([[20, 16], [4, 4]]));

    fs::write(folder.path().join("events"), "events: [{wiat: 5}]").unwrap();
    let (status, _, complaint) = shell(&words);
    assert!(status == 2 && complaint.contains("events[0]"), "{complaint}");

    fs::write(folder.path().join("events"), "events: [{refuse: Pods}]").unwrap();
    let (status, _, complaint) = shell(&words);
    assert!(
        status == 2 && complaint.contains("writes no \"Pods\"; name one of BatchRelease, CloneSet,"),
        "{complaint}"
    );
}

#[test]
fn gates_pass_a_good_release_abort_a_bad_one_and_hold_a_blind_one() {
    let play = |faults: &str, status| {
        let report = report(&format!("{}{faults}", documented("gates")), status);
        json!([report["outcome"], report["layout"]["images"], report["lowestAvailable"]])
    };
    assert_eq!(play("", 0), json!(["done", {"app:2": 5}, 4]));
    assert_eq!(play(" --metrics failing", 4), json!(["aborted", {"app:1": 5}, 4]));
    assert_eq!(play(" --broken-image app:2", 4), json!(["aborted", {"app:1": 5}, 4]));
    assert_eq!(play(" --metrics missing", 4), json!(["stalled", {"app:1": 4, "app:2": 1}, 4]));
    assert_eq!(play(" --abort 90", 0), json!(["aborted", {"app:1": 5}, 4]));
    assert_eq!(play(" --abort cloneset/web@20 --require-done", 4)[0], "aborted");
    assert!(shell(&format!("{} --abort 1h", documented("gates"))).2.contains("are under way: []"));
}

#[test]
fn a_snapshot_that_lacks_a_sidecar_set_of_its_pods_gets_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let annotations = json!({"kruise.io/sidecarset-injected-list": "log"});
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "uid": "u", "annotations": annotations},
        "spec": {"containers": [{"name": "app", "image": "app:1"}]},
    });
    fs::write(folder.path().join("pod.json"), pod.to_string()).unwrap();
    let warnings = report(&format!("-f {}", folder.path().display()), 0)["warnings"].to_string();
    assert!(warnings.contains("traces of SidecarSet/log"), "{warnings}");
}
