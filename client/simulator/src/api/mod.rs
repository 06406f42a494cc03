//! The API server, in memory.

mod request;
mod resources;
mod validate;

use std::sync::Arc;

use json_patch::merge;
use serde_json::{Value, json};

use crate::{
    Key,
    clock::{Seconds, rfc3339},
    object::{Index, Object, items, text},
};

pub use request::{Action, Actor, Request, Status};

/// A write that took effect.
#[derive(Clone)]
pub(crate) struct Change {
    pub key: Key,
    pub version: u64,
    pub old: Option<Arc<Object>>,
    pub new: Option<Arc<Object>>,
}

/// `None`: the write was accepted, and changed nothing.
pub(crate) type Written = Result<Option<Change>, Status>;

type Denial = Box<dyn Fn(&Request) -> bool>;

#[derive(Default)]
pub(crate) struct ApiServer {
    pub objects: Index,
    pub pod_quota: Option<usize>,
    pub lacks_resize: bool,
    pub denials: Vec<Denial>,
    version: u64,
    pods: usize,
}

impl ApiServer {
    /// Applies the injected refusals. The cluster's own machinery is exempt.
    pub fn authorize(&self, request: &Request) -> Result<(), Status> {
        if request.actor != Actor::System && self.denials.iter().any(|denies| denies(request)) {
            return Err(Status::new("Forbidden", &request.key, "is forbidden: a policy denied the request"));
        }
        Ok(())
    }

    pub fn create(&mut self, key: &Key, mut object: Value, now: Seconds) -> Written {
        let key = match text(&object["metadata"]["generateName"]) {
            prefix if key.name.is_empty() && !prefix.is_empty() => self.generate_name(key, prefix),
            _ => key.clone(),
        };
        if !key.namespace.is_empty() && self.objects.get(&Key::new("Namespace", "", &key.namespace)).is_none() {
            return Err(Status::new("NotFound", &key, format_args!("is in the unknown namespace {}", key.namespace)));
        }
        validate::object(&key, &object).map_err(|problem| invalid(&key, &problem))?;
        if self.objects.get(&key).is_some() {
            return Err(Status::new("AlreadyExists", &key, "already exists"));
        }
        if let Some(quota) = self.pod_quota.filter(|&quota| key.is("Pod") && self.pods >= quota) {
            return Err(Status::new("Forbidden", &key, format_args!("is forbidden: exceeded quota: pods={quota}")));
        }
        let metadata = json!({
            "name": &*key.name, "namespace": (!key.namespace.is_empty()).then_some(&*key.namespace),
            "uid": format!("00000000-0000-4000-8000-{:012x}", self.version + 1),
            "generation": 1, "creationTimestamp": rfc3339(now), "deletionTimestamp": null,
        });
        merge(&mut object, &json!({"metadata": metadata}));
        match &*key.kind {
            "Node" => {}
            "Namespace" => {
                merge(&mut object, &json!({"metadata": {"labels": {"kubernetes.io/metadata.name": &*key.name}}}))
            }
            "Pod" => {
                resources::default_requests(&mut object);
                set_field(&mut object, "status", json!({"phase": "Pending"}))
            }
            crate::native::CLAIM => object = crate::native::protected(object),
            _ => set_field(&mut object, "status", Value::Null),
        }
        Ok(Some(self.commit(&key, object)))
    }

    /// Stores an object as another cluster had it.
    pub fn restore(&mut self, key: &Key, object: Value) -> Change {
        self.commit(key, object)
    }

    fn generate_name(&self, key: &Key, prefix: &str) -> Key {
        const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
        let prefix: String = prefix.chars().take(58).collect();
        let mut seed = self.version;
        loop {
            seed = crate::native::scramble(seed);
            let letters = seed.to_le_bytes().map(|byte| char::from(LETTERS[usize::from(byte) % LETTERS.len()]));
            let name: String = prefix.chars().chain(letters.into_iter().take(5)).collect();
            let named = Key { name: name.into(), ..key.clone() };
            if self.objects.get(&named).is_none() {
                return named;
            }
        }
    }

    pub fn stored(&self, key: &Key) -> Result<Arc<Object>, Status> {
        self.objects.get(key).cloned().ok_or_else(|| Status::new("NotFound", key, "was not found"))
    }

    /// Replaces an object, or the part of it that the subresource stands for.
    pub fn update(&mut self, old: &Object, mut new: Value, subresource: &str) -> Written {
        let key = &old.key;
        check_preconditions(old, &new["metadata"])?;
        let part = match subresource {
            "" => None,
            "status" => Some("status"),
            "resize" if key.is("Pod") && !self.lacks_resize => Some("spec"),
            other => return Err(Status::new("NotFound", key, format_args!("has no subresource {other}"))),
        };
        if let Some(part) = part {
            let submitted = new.get_mut(part).map(Value::take).unwrap_or_default();
            new = old.json.clone();
            set_field(&mut new, part, submitted);
        } else {
            set_field(&mut new, "status", old["status"].clone());
            for field in
                ["name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp"]
            {
                merge(&mut new, &json!({"metadata": {field: old["metadata"][field]}}));
            }
        }
        if new == old.json {
            return Ok(None);
        }
        validate::object(key, &new).map_err(|problem| invalid(key, &problem))?;
        if key.is("Pod") {
            validate::pod_update(old, &new, subresource).map_err(|problem| invalid(key, &problem))?;
        }
        // Kubernetes counts a Deployment's annotations as part of its spec.
        let annotated = key.is("Deployment") && new["metadata"]["annotations"] != old["metadata"]["annotations"];
        if annotated || new["spec"] != old["spec"] {
            let generation = old["metadata"]["generation"].as_u64().unwrap_or(0) + 1;
            merge(&mut new, &json!({"metadata": {"generation": generation}}));
        }
        Ok(Some(self.commit(key, new)))
    }

    /// Assigns a pod to a node, which no update may do.
    pub fn bind(&mut self, pod: &Object, node: &str, conditions: Value) -> Change {
        let mut bound = pod.json.clone();
        merge(&mut bound, &json!({"spec": {"nodeName": node}, "status": {"conditions": conditions}}));
        self.commit(&pod.key, bound)
    }

    pub fn delete(&mut self, key: &Key, options: &Value, now: Seconds) -> Written {
        let old = self.stored(key)?;
        check_preconditions(&old, &options["preconditions"])?;
        let asked = options["gracePeriodSeconds"].as_i64().or(old["spec"]["terminationGracePeriodSeconds"].as_i64());
        let grace = if key.is("Pod") && old.node().is_some() { asked.unwrap_or(30).max(0) } else { 0 };
        if old["metadata"]["deletionGracePeriodSeconds"].as_i64().is_some_and(|granted| granted <= grace) {
            return Ok(None);
        }
        let mut new = old.json.clone();
        let deadline = rfc3339(now.saturating_add(grace));
        merge(&mut new, &json!({"metadata": {"deletionTimestamp": deadline, "deletionGracePeriodSeconds": grace}}));
        Ok(Some(self.commit(key, new)))
    }

    fn commit(&mut self, key: &Key, object: Value) -> Change {
        self.version += 1;
        let is_gone =
            |metadata: &Value| metadata["deletionGracePeriodSeconds"] == 0 && items(&metadata["finalizers"]).is_empty();
        let new = Some(object).filter(|object| !is_gone(&object["metadata"])).map(|mut object| {
            merge(&mut object, &json!({"metadata": {"resourceVersion": self.version.to_string()}}));
            Object::new(key.clone(), object)
        });
        let old = self.objects.set(key, new.clone());
        if key.is("Pod") {
            self.pods = self.pods + usize::from(new.is_some()) - usize::from(old.is_some());
        }
        Change { key: key.clone(), version: self.version, old, new }
    }
}

/// The object with a JSON Patch (a list) or a merge patch applied.
pub(crate) fn patched(key: &Key, mut object: Value, patch: &Value) -> Result<Value, Status> {
    if patch.is_array() {
        let steps: json_patch::Patch = serde_json::from_value(patch.clone())
            .map_err(|error| Status::new("BadRequest", key, format_args!("got a bad patch: {error}")))?;
        json_patch::patch(&mut object, &steps).map_err(|error| invalid(key, &error.to_string()))?;
    } else {
        merge(&mut object, patch);
    }
    Ok(object)
}

fn check_preconditions(stored: &Object, expected: &Value) -> Result<(), Status> {
    for field in ["uid", "resourceVersion"] {
        if !text(&expected[field]).is_empty() && expected[field] != stored["metadata"][field] {
            return Err(Status::new("Conflict", &stored.key, format_args!("has been modified: its {field} differs")));
        }
    }
    Ok(())
}

fn invalid(key: &Key, problem: &str) -> Status {
    Status::new("Invalid", key, format_args!("is invalid: {problem}"))
}

/// Replaces a field whole, or removes it for null.
pub(crate) fn set_field(object: &mut Value, field: &str, value: Value) {
    let Some(fields) = object.as_object_mut() else { return };
    match value {
        Value::Null => fields.remove(field),
        value => fields.insert(field.to_owned(), value),
    };
}
