//! The ControllerRevisions of Kubernetes' own StatefulSets and DaemonSets.

use std::sync::Arc;

use serde_json::{Value, json};

use super::quirks::fingerprint;
use super::workloads::reference_to;
use crate::object::holds;
use crate::{Action, Actor, Cluster, Error, Object, Request};

pub(super) fn template_in(revision: &Object) -> Value {
    let mut template = revision["data"]["spec"]["template"].clone();
    json_patch::merge(&mut template, &json!({"$patch": null}));
    template
}

impl Cluster {
    pub(super) fn revisions_of(&self, set: &Object) -> impl Iterator<Item = &Arc<Object>> {
        self.api.objects.owned_by(set.uid()).filter(|revision| revision.key.is("ControllerRevision"))
    }

    /// Makes the set's template its newest revision, and returns the hash of that.
    pub(super) fn record_revision(&mut self, set: &Object) -> Result<String, Error> {
        let (template, number) =
            (&set["spec"]["template"], |revision: &Object| revision["revision"].as_i64().unwrap_or(0));
        let newest = self.revisions_of(set).map(|revision| number(revision)).max();
        let is_equal = |recorded: Value| holds(&recorded, template) && holds(template, &recorded);
        let (equal, next) = (
            self.revisions_of(set).find(|it| is_equal(template_in(it))).cloned(),
            newest.unwrap_or(0).saturating_add(1),
        );
        if let Some(revision) = equal {
            if Some(number(&revision)) != newest {
                self.write(Request::new(Actor::System, Action::Patch, &revision.key, json!({"revision": next})))??;
            }
            return Ok(revision.name().rsplit('-').next().unwrap_or_default().to_owned());
        }
        // A snapshot may have pods without their revision.
        let running = self.pods_of(set).first().map(|pod| pod.revision_hash().to_owned());
        let hash = running.filter(|hash| newest.is_none() && !hash.is_empty());
        let hash = hash.unwrap_or_else(|| format!("{:08x}", fingerprint(&template.to_string()) >> 32));
        let mut revision = json!({
            "apiVersion": "apps/v1", "kind": "ControllerRevision", "revision": next, "data": {"spec": {"template": template}},
            "metadata": {"name": format!("{}-{hash}", set.name()), "namespace": &*set.key.namespace, "ownerReferences": [reference_to(set)]},
        });
        let labels = &template["metadata"]["labels"];
        json_patch::merge(
            &mut revision,
            &json!({"metadata": {"labels": labels}, "data": {"spec": {"template": {"$patch": "replace"}}}}),
        );
        self.write(Request::create(Actor::System, revision))??;
        Ok(hash)
    }
}
