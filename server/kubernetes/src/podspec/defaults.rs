//! The defaults that admission writes into pod templates, containers and volumes.
//!
//! A part with the wrong JSON type is left as it is, for [`canonical`](super::canonical()) to report.

use serde_json::{Map, Value, json};

use super::{Quantity, image};

type Object = Map<String, Value>;

const LONG_RUNNING_PROBES: [&str; 2] = ["livenessProbe", "readinessProbe"];
const ALL_PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

/// What OpenKruise's webhook does to a CloneSet's template.
pub fn default_clone_set_template(template: &mut Value) {
    visit(template, "spec.containers.*", &|container| fill(container, "imagePullPolicy", "Always"));
    default_template(template);
}

/// What the API server does to the template of a Deployment or ReplicaSet.
pub fn default_kubernetes_template(template: &mut Value) {
    default_template(template);
    visit(template, "spec", &mirror_service_account);
    round_resources(template, "spec.resources");
    for container in items(template, "/spec/containers") {
        default_newer_container_fields(container);
    }
    for container in items(template, "/spec/initContainers") {
        default_newer_container_fields(container);
    }
    items(template, "/spec/volumes").for_each(default_storage_drivers);
}

/// The core defaults that OpenKruise stores on an entry of a SidecarSet. It leaves the startup probe alone.
pub fn default_sidecar_container(container: &mut Value) {
    default_container(container, &LONG_RUNNING_PROBES);
    visit(container, "transferEnv.*.sourceContainerNameFrom.fieldRef", &default_field_ref);
}

/// The defaults that OpenKruise stores on a volume of a CloneSet or SidecarSet.
pub fn default_volume(volume: &mut Value) {
    if let Some(volume) = volume.as_object_mut()
        && volume.iter().all(|(key, source)| key == "name" || source.is_null())
    {
        fill_absent(volume, "emptyDir", json!({}));
    }
    visit(volume, "hostPath", &|source| fill_absent(source, "type", ""));
    for source in ["configMap", "downwardAPI", "projected", "secret"] {
        visit(volume, source, &|source| fill_absent(source, "defaultMode", 0o644));
    }
    visit(volume, "downwardAPI.items.*.fieldRef", &default_field_ref);
    visit(volume, "projected.sources.*.downwardAPI.items.*.fieldRef", &default_field_ref);
    visit(volume, "projected.sources.*.serviceAccountToken", &|token| fill_absent(token, "expirationSeconds", 3600));
}

fn default_template(template: &mut Value) {
    visit(template, "spec", &|spec| {
        fill(spec, "dnsPolicy", "ClusterFirst");
        fill(spec, "restartPolicy", "Always");
        fill(spec, "schedulerName", "default-scheduler");
        fill_absent(spec, "securityContext", json!({}));
        fill_absent(spec, "terminationGracePeriodSeconds", 30);
    });
    visit(template, "spec.overhead", &round_quantities);
    for list in ["/spec/initContainers", "/spec/containers"] {
        items(template, list).for_each(|container| default_container(container, &ALL_PROBES));
    }
    items(template, "/spec/volumes").for_each(default_volume);
}

fn default_container(container: &mut Value, probes: &[&str]) {
    visit(container, "", &|container| {
        fill(container, "imagePullPolicy", pull_policy(container.get("image")));
        fill(container, "terminationMessagePath", "/dev/termination-log");
        fill(container, "terminationMessagePolicy", "File");
    });
    visit(container, "ports.*", &|port| fill(port, "protocol", "TCP"));
    visit(container, "env.*.valueFrom.fieldRef", &default_field_ref);
    visit(container, "lifecycle.postStart.httpGet", &default_http_get);
    visit(container, "lifecycle.preStop.httpGet", &default_http_get);
    round_resources(container, "resources");
    for name in probes {
        if let Some(probe) = container.get_mut(name) {
            default_probe(probe);
        }
    }
}

fn default_probe(probe: &mut Value) {
    visit(probe, "", &|probe| {
        fill(probe, "timeoutSeconds", 1);
        fill(probe, "periodSeconds", 10);
        fill(probe, "successThreshold", 1);
        fill(probe, "failureThreshold", 3);
    });
    visit(probe, "httpGet", &default_http_get);
}

fn default_http_get(request: &mut Object) {
    fill(request, "path", "/");
    fill(request, "scheme", "HTTP");
}

fn default_field_ref(selector: &mut Object) {
    fill(selector, "apiVersion", "v1");
}

/// The API server defaults these; OpenKruise does not.
fn default_newer_container_fields(container: &mut Value) {
    for probe in ALL_PROBES {
        visit(container, &format!("{probe}.grpc"), &|call| fill_absent(call, "service", ""));
    }
    visit(container, "env.*.valueFrom.fileKeyRef", &|selector| fill_absent(selector, "optional", false));
}

/// The API server defaults these; OpenKruise does not.
fn default_storage_drivers(volume: &mut Value) {
    visit(volume, "azureDisk", &|disk| {
        fill_absent(disk, "cachingMode", "ReadWrite");
        fill_absent(disk, "fsType", "ext4");
        fill_absent(disk, "kind", "Shared");
        fill_absent(disk, "readOnly", false);
    });
    visit(volume, "ephemeral.volumeClaimTemplate.spec", &|claim| fill_absent(claim, "volumeMode", "Filesystem"));
    round_resources(volume, "ephemeral.volumeClaimTemplate.spec.resources");
    visit(volume, "image", &|source| fill(source, "pullPolicy", pull_policy(source.get("reference"))));
    visit(volume, "iscsi", &|target| fill(target, "iscsiInterface", "default"));
    visit(volume, "rbd", &|device| {
        fill(device, "keyring", "/etc/ceph/keyring");
        fill(device, "pool", "rbd");
        fill(device, "user", "admin");
    });
    visit(volume, "scaleIO", &|device| {
        fill(device, "fsType", "xfs");
        fill(device, "storageMode", "ThinProvisioned");
    });
}

/// `serviceAccount` is the older name of `serviceAccountName`. Both are stored, and the newer one wins.
fn mirror_service_account(spec: &mut Object) {
    const NAMES: [&str; 2] = ["serviceAccountName", "serviceAccount"];
    if let Some(account) = NAMES.iter().find_map(|name| spec.get(*name).filter(|value| !is_unset(value))).cloned() {
        spec.extend(NAMES.map(|name| (name.to_owned(), account.clone())));
    }
}

fn pull_policy(image: Option<&Value>) -> &'static str {
    if image.and_then(Value::as_str).is_some_and(image::is_latest) { "Always" } else { "IfNotPresent" }
}

fn round_resources(owner: &mut Value, path: &str) {
    visit(owner, path, &|resources| {
        let lists = resources.iter_mut().filter(|(name, _)| matches!(name.as_str(), "limits" | "requests"));
        lists.filter_map(|(_, list)| list.as_object_mut()).for_each(round_quantities);
    });
}

fn round_quantities(list: &mut Object) {
    for value in list.values_mut() {
        if let Ok(quantity) = Quantity::from_json(value)
            && quantity.round_up_to_milli() != quantity
        {
            *value = quantity.round_up_to_milli().to_string().into();
        }
    }
}

/// Edits every object found at a dotted path, in which `*` stands for each item of a list.
fn visit(value: &mut Value, path: &str, edit: &dyn Fn(&mut Object)) {
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    match (step, value) {
        ("", Value::Object(object)) => edit(object),
        ("*", Value::Array(list)) => list.iter_mut().for_each(|item| visit(item, rest, edit)),
        (_, Value::Object(object)) => object.get_mut(step).into_iter().for_each(|child| visit(child, rest, edit)),
        _ => {}
    }
}

fn items<'a>(value: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    value.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}

fn is_unset(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("") || value.as_f64() == Some(0.0)
}

/// For a field where Go cannot tell zero from absent.
fn fill(object: &mut Object, key: &str, default: impl Into<Value>) {
    if object.get(key).is_none_or(is_unset) {
        object.insert(key.to_owned(), default.into());
    }
}

/// For a pointer field, where zero is a choice.
fn fill_absent(object: &mut Object, key: &str, default: impl Into<Value>) {
    if object.get(key).is_none_or(Value::is_null) {
        object.insert(key.to_owned(), default.into());
    }
}
