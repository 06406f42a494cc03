//! A sidecar as containers of one pod, with all that it takes from the pod's own.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    input::Pod,
    plan::{remove_at, set_at},
    sidecar_set::{
        append, entries, find_named, marks, name_of,
        sidecar::{EXTRA_FIELDS, Sidecar},
    },
};

const INJECTED: &str = "IS_INJECTED";
const TOKEN_VOLUME_PREFIX: &str = "kube-api-access-";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// The lists of a container that refer to volumes, each with its key for the path.
pub const MOUNTS: (&str, &str) = ("volumeMounts", "mountPath");
pub const DEVICES: (&str, &str) = ("volumeDevices", "devicePath");

/// The pod as it came, so that sets do not see each other's sidecars.
pub struct Host<'h> {
    pod: &'h Pod<'h>,
    containers: &'h Value,
    /// The application's regular containers.
    own: Vec<&'h Value>,
    /// Those, and its native sidecars.
    running: Vec<&'h Value>,
    token_mount: Option<&'h Value>,
}

pub fn all_containers(pod: &Value) -> impl Iterator<Item = &Value> {
    entries(&pod["spec"]["initContainers"]).iter().chain(entries(&pod["spec"]["containers"]))
}

pub fn is_injected(container: &Value) -> bool {
    find_named(&container["env"], INJECTED).is_some_and(|variable| variable["value"] == "true")
}

impl<'h> Host<'h> {
    pub fn new(pod: &'h Pod<'h>, whole: &'h Value) -> Self {
        let own_in = |list: &str| entries(&whole["spec"][list]).iter().filter(|container| !is_injected(container));
        let native = own_in("initContainers").filter(|container| container["restartPolicy"] == "Always");
        Self {
            pod,
            containers: &whole["spec"]["containers"],
            own: own_in("containers").collect(),
            running: own_in("containers").chain(native).collect(),
            token_mount: automatic_token_mount(whole),
        }
    }

    /// One container, or the two of a hot-upgrade pair. An error starts with a field of the sidecar.
    pub fn render(&self, sidecar: &Sidecar) -> Result<Vec<Value>, String> {
        let mut container = sidecar.stored.clone();
        for field in EXTRA_FIELDS {
            remove_at(&mut container, &[field]);
        }
        if !is_injected(&container) {
            append(&mut container, "env", json!({"name": INJECTED, "value": "true"}));
        }
        for transfer in &sidecar.transfers {
            if let Some(source) = transfer.source(&self.pod.meta).and_then(|name| find_named(self.containers, name)) {
                transfer.names.iter().for_each(|name| copy_variable(name, source, &mut container));
            }
        }
        for (kind, is_shared) in [(MOUNTS, sidecar.shares_mounts), (DEVICES, sidecar.shares_devices)] {
            if is_shared {
                self.share(kind, &mut container);
            }
        }
        if let Some(mount) = self.token_mount.filter(|_| mount_at_token_path(&container).is_none()) {
            append(&mut container, MOUNTS.0, mount.clone());
        }
        if let Some(policy) = &sidecar.resources {
            set_at(&mut container, &["resources"], policy.resources(&self.running)?);
        }
        Ok(match &sidecar.hot {
            None => vec![container],
            Some(pair) => vec![
                half(container.clone(), &pair.halves[0], &sidecar.image),
                half(container, &pair.halves[1], &pair.empty_image),
            ],
        })
    }

    fn share(&self, (list, path_key): (&str, &str), sidecar: &mut Value) {
        let path = |entry: &Value, key: &str| entry[key].as_str().unwrap_or_default().to_owned();
        let present = |(list, key)| entries(&sidecar[list]).iter().map(move |entry| path(entry, key));
        let mut paths: BTreeSet<String> = [MOUNTS, DEVICES].into_iter().flat_map(present).collect();
        for owner in &self.own {
            for shared in entries(&owner[list]) {
                if !paths.insert(path(shared, path_key)) {
                    continue;
                }
                append(sidecar, list, shared.clone());
                let references = shared["subPathExpr"].as_str().unwrap_or_default().split("$(").skip(1);
                for (name, _) in references.filter_map(|reference| reference.split_once(')')) {
                    copy_variable(name, owner, sidecar);
                }
            }
        }
    }
}

fn mount_at_token_path(container: &Value) -> Option<&Value> {
    entries(&container[MOUNTS.0]).iter().find(|mount| mount[MOUNTS.1] == TOKEN_PATH)
}

/// The mount of the service account's token, where the API server has given one to every container. It does the same
/// for sidecars after the webhook, so adding it here makes the injected pod the one that is stored.
fn automatic_token_mount(pod: &Value) -> Option<&Value> {
    let mounts: Vec<&Value> = all_containers(pod).map(mount_at_token_path).collect::<Option<_>>()?;
    let automatic = mounts.into_iter().find(|mount| name_of(mount).starts_with(TOKEN_VOLUME_PREFIX));
    automatic.filter(|_| pod["spec"]["automountServiceAccountToken"] != false)
}

fn copy_variable(name: &str, source: &Value, sidecar: &mut Value) {
    // Of several entries with one name, the last is the one that the source sees.
    let variable = entries(&source["env"]).iter().rfind(|variable| name_of(variable) == name);
    if let Some(variable) = variable.filter(|_| find_named(&sidecar["env"], name).is_none()) {
        append(sidecar, "env", variable.clone());
    }
}

fn half(mut container: Value, name: &str, image: &str) -> Value {
    set_at(&mut container, &["name"], name);
    set_at(&mut container, &["image"], image);
    for (variable, key) in
        [("SIDECARSET_VERSION", marks::version_key(name)), ("SIDECARSET_VERSION_ALT", marks::peer_version_key(name))]
    {
        let reference = json!({"apiVersion": "v1", "fieldPath": format!("metadata.annotations['{key}']")});
        append(&mut container, "env", json!({"name": variable, "valueFrom": {"fieldRef": reference}}));
    }
    container
}
