//! `podplan validate` and `podplan convert`.

use super::*;

const SET: &str = "apiVersion: apps.kruise.io/v1alpha1
kind: CloneSet
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  updateStrategy: {type: InPlaceIfPossible, maxUnavailable: 1}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: app:1
          args: ['no', 'on', '0o17', '1e3', '012', '1_000', '12:30', 'null', '~', '', ' a', \"b\\n\", '2026-01-31']
";
const SIDECARS: &str = "{apiVersion: apps.kruise.io/v1beta1, kind: SidecarSet, metadata: {name: log},
  spec: {selector: {matchLabels: {app: web}}, containers: [{name: log, image: 'log:1'}]}}";

/// The exit status, the output and the messages.
fn timeless(words: &str, files: &[(&str, &str)]) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, content)| fs::write(folder.path().join(name), content).unwrap());
    let output =
        Command::new(env!("CARGO_BIN_EXE_podplan")).current_dir(&folder).args(words.split(' ')).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn every_mistake_is_named_with_its_file_object_and_field() {
    let (typo, rival) =
        (SET.replace("maxUnavailable", "maxUnavaliable"), SIDECARS.replace("name: log}", "name: log-2}"));
    let (status, _, messages) =
        timeless("validate -f .", &[("a.yaml", &typo), ("b.yaml", SIDECARS), ("c.yaml", &rival), ("d.yaml", "a: [")]);
    assert_eq!(status, 2);
    for parts in [
        ["a.yaml", "CloneSet", "spec.updateStrategy.maxUnavaliable"],
        ["c.yaml", "log-2", "spec.containers"],
        ["d.yaml"; 3],
    ] {
        assert!(messages.lines().any(|line| parts.iter().all(|part| line.contains(part))), "{parts:?}: {messages}");
    }
}

#[test]
fn right_manifests_pass_beside_other_kinds() {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: web}}";
    let (status, output, messages) =
        timeless("validate -f .", &[("a.yaml", SET), ("b.yaml", SIDECARS), ("c.yaml", service)]);
    assert_eq!((status, &*output, &*messages), (0, "2 of 3 objects checked, and no mistake found\n", ""));
}

#[test]
fn a_manifest_is_converted_and_reads_back_the_same() {
    let (_, beta, _) = timeless("convert -f in --to v1beta1", &[("in", SET)]);
    assert!(beta.contains("podUpdatePolicy: InPlaceIfPossible"), "{beta}");
    // Kubernetes reads YAML 1.1, where these are no strings without quotes.
    for word in ["no", "on", "0o17", "1e3", "012", "1_000", "null", "~"] {
        assert!(!beta.lines().any(|line| line.trim() == format!("- {word}")), "{word}: {beta}");
    }
    let as_alpha = |text| timeless("convert -f in --to v1alpha1 -o json", &[("in", text)]);
    assert_eq!(as_alpha(&beta), as_alpha(SET));
    let (_, several, _) = timeless("convert -f . --to v1beta1 -o json", &[("a.yaml", SET), ("b.yaml", SIDECARS)]);
    assert_eq!(serde_json::from_str::<Value>(&several).unwrap()["items"].as_array().unwrap().len(), 2);
}

#[test]
fn an_export_that_failed_does_not_pass() {
    for words in ["validate -f in", "convert -f in --to v1beta1"] {
        let (status, _, messages) = timeless(words, &[("in", "")]);
        assert!(status == 2 && messages.contains("no objects"), "{messages}");
    }
}
