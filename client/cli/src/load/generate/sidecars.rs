//! SidecarSets. Their revisions hold hashes, so the planner is asked for them.

use podplan_api::v1;
use serde_json::{Value, json};

use super::{
    about,
    fleet::{MAX_UNAVAILABLE, ago},
    manifests::{KRUISE, container, merged, metadata},
};
use crate::{args::Rpc, call, error::Error, origins::Origins, protojson};

pub const LOG: &str = "log";
const HASH: &str = "kruise.io/sidecarset-hash";
const HASH_WITHOUT_IMAGE: &str = "kruise.io/sidecarset-hash-without-image";

/// The set "log", on its way to a new image.
pub struct Upgrade {
    old: Value,
    new: Value,
}

impl Upgrade {
    pub fn new() -> Result<Self, Error> {
        let new = merged(first_revision(&set(LOG, true))?, &json!({"revision": 2}));
        Ok(Self { old: first_revision(&set(LOG, false))?, new })
    }

    pub fn objects(&self) -> [Value; 3] {
        [with_status(set(LOG, true), &self.new), self.old.clone(), self.new.clone()]
    }

    /// What a pod records of its sidecar.
    pub fn annotations(&self, updated: bool) -> Value {
        let revision = &if updated { &self.new } else { &self.old }["metadata"];
        let entry = |key: &str, name: Option<&Value>| {
            let entry = json!({
                "updateTimestamp": ago(600).to_string(), "hash": revision["annotations"][key],
                "sidecarSetName": LOG, "sidecarList": [LOG],
            });
            json!({LOG: merged(entry, &json!({"controllerRevision": name}))}).to_string()
        };
        json!({
            "kruise.io/sidecarset-injected-list": LOG,
            HASH: entry(HASH, Some(&revision["name"])),
            HASH_WITHOUT_IMAGE: entry(HASH_WITHOUT_IMAGE, None),
        })
    }
}

/// Three sets that all select the pod, with their revisions.
pub fn three_sets() -> Result<Vec<Value>, Error> {
    let mut objects = Vec::new();
    for name in [LOG, "metrics", "proxy"] {
        let revision = first_revision(&set(name, true))?;
        objects.extend([with_status(set(name, true), &revision), revision]);
    }
    Ok(objects)
}

fn set(name: &str, updated: bool) -> Value {
    json!({
        "apiVersion": KRUISE,
        "kind": "SidecarSet",
        "metadata": metadata(name, &format!("7c05e3d9-b2a6-48f1-8d47-5f9a60c1e2{:02x}", name.len())),
        "spec": {
            "selector": {"matchLabels": {"app": "web"}},
            "containers": [container(name, updated)],
            "volumes": [{"name": "logs", "emptyDir": {}}],
            "updateStrategy": {"type": "RollingUpdate", "maxUnavailable": MAX_UNAVAILABLE, "partition": 0},
        },
    })
}

fn with_status(set: Value, revision: &Value) -> Value {
    merged(set, &json!({"status": {"observedGeneration": 2, "latestRevision": revision["metadata"]["name"]}}))
}

fn first_revision(set: &Value) -> Result<Value, Error> {
    let request = about(Rpc::Update, std::slice::from_ref(set), Vec::new());
    let plan = call::in_process(&request, &Origins::default())?.plan;
    let creation = plan.operations.iter().find(|operation| operation.verb() == v1::Verb::Create);
    let body = creation.and_then(|operation| operation.body.as_ref()).map(protojson::text).transpose()?;
    serde_json::from_str(body.unwrap_or_default()).map_err(|error| Error::failed("cannot make a revision", error))
}
