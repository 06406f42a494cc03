//! A sidecar as containers of one pod, with all that it takes from the pod's own.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{
    variables::{Copier, Donor},
    volumes::{self, Renames},
};
use crate::{
    input::Pod,
    kinds::sidecar_set::{
        append, entries, find_named, marks, name_of,
        sidecar::{EXTRA_FIELDS, Sidecar},
    },
    plan::{remove_at, set_at},
    podspec::{all_containers, order_variables, references},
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
    /// Its regular containers, by name.
    donors: BTreeMap<&'h str, Donor<'h>>,
    /// The application's regular containers.
    own: Vec<Donor<'h>>,
    /// Those, and its native sidecars.
    running: Vec<&'h Value>,
    token_mount: Option<&'h Value>,
}

pub fn is_injected(container: &Value) -> bool {
    find_named(&container["env"], INJECTED).is_some_and(|variable| variable["value"] == "true")
}

impl<'h> Host<'h> {
    pub fn new(pod: &'h Pod<'h>, whole: &'h Value) -> Self {
        let own_in = |list: &str| entries(&whole["spec"][list]).iter().filter(|container| !is_injected(container));
        let native = own_in("initContainers").filter(|container| container["restartPolicy"] == "Always");
        let regular = entries(&whole["spec"]["containers"]).iter();
        Self {
            pod,
            donors: regular.rev().map(|container| (name_of(container), Donor::new(container))).collect(),
            own: own_in("containers").map(Donor::new).collect(),
            running: own_in("containers").chain(native).collect(),
            token_mount: automatic_token_mount(whole),
        }
    }

    /// One container, or the two of a hot-upgrade pair; and a variable from a Secret, if the copied variables refer to
    /// one that the sidecar does not get. An error starts with a field of the sidecar.
    pub fn render<'c>(
        &'c self,
        sidecar: &'c Sidecar,
        renames: &Renames<'_>,
    ) -> Result<(Vec<Value>, Option<&'c str>), String> {
        let mut container = sidecar.stored.clone();
        let mut copier = Copier::new(entries(&sidecar.stored["env"]).iter().map(name_of).chain([INJECTED]));
        volumes::rename(&mut container, renames);
        for field in EXTRA_FIELDS {
            remove_at(&mut container, &[field]);
        }
        if !is_injected(&container) {
            append(&mut container, "env", json!({"name": INJECTED, "value": "true"}));
        }
        for transfer in &sidecar.transfers {
            if let Some(donor) = transfer.source(&self.pod.meta).and_then(|name| self.donors.get(name)) {
                let names: Vec<&str> = transfer.names.iter().map(String::as_str).collect();
                copier.copy(&names, donor, &mut container);
            }
        }
        for (kind, is_shared) in [(MOUNTS, sidecar.shares_mounts), (DEVICES, sidecar.shares_devices)] {
            if is_shared {
                self.share(kind, &mut container, &mut copier);
            }
        }
        if let Some(mount) = self.token_mount.filter(|_| mount_at_token_path(&container).is_none()) {
            append(&mut container, MOUNTS.0, mount.clone());
        }
        if let Some(policy) = &sidecar.resources {
            set_at(&mut container, &["resources"], policy.resources(&self.running)?);
        }
        let mut containers = match &sidecar.hot {
            None => vec![container],
            Some(pair) => vec![
                half(container.clone(), &pair.halves[0], &sidecar.image),
                half(container, &pair.halves[1], &pair.empty_image),
            ],
        };
        containers.iter_mut().for_each(|container| order_variables(container, &sidecar.stored));
        Ok((containers, copier.withheld()))
    }

    fn share<'c>(&'c self, (list, path_key): (&str, &str), sidecar: &mut Value, copier: &mut Copier<'c>) {
        let path = |entry: &Value, key: &str| entry[key].as_str().unwrap_or_default().to_owned();
        let present = |(list, key)| entries(&sidecar[list]).iter().map(move |entry| path(entry, key));
        let mut paths: BTreeSet<String> = [MOUNTS, DEVICES].into_iter().flat_map(present).collect();
        for owner in &self.own {
            let mut in_sub_paths = Vec::new();
            for shared in entries(&owner.container[list]).iter().filter(|shared| paths.insert(path(shared, path_key))) {
                append(sidecar, list, shared.clone());
                in_sub_paths.extend(references(shared["subPathExpr"].as_str().unwrap_or_default()));
            }
            copier.copy(&in_sub_paths, owner, sidecar);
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
