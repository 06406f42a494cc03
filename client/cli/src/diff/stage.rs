//! The part of a cluster that some manifests concern.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use podplan_api::v1::{Listing, ObjectRef};
use podplan_service::{
    kinds::TABLE,
    resources::{self, CLAIM, DISRUPTION_BUDGET, NAMESPACE, NODE},
    verbs::changes,
};
use podplan_simulator::{Key, LAST_APPLIED, matches_labels};
use serde_json::{Value, json};

use crate::{
    convert,
    error::Error,
    input::{self, namespace},
    json::text_of,
    kinds,
    live::{Session, cluster::Listed, listing, managers},
    simulate::scenario,
};

/// Without these a preview would be false, and not just less exact.
const ESSENTIAL: [&str; 4] = ["Pod", "ReplicaSet", "ControllerRevision", "Deployment"];

#[derive(Default)]
pub struct Stage {
    pub manifests: Vec<Value>,
    /// The manifests that move no pod, and that no plan has read.
    pub others: Vec<input::Object>,
    pub stored: BTreeMap<Key, Value>,
    /// What could not be read, and was taken as empty.
    pub gaps: BTreeSet<String>,
    listed: HashSet<Listing>,
}

impl Stage {
    pub async fn set(session: &mut Session, objects: Vec<input::Object>) -> Result<Self, Error> {
        let (manifests, others): (Vec<_>, _) = objects.into_iter().partition(|it| moves_pods(&it.id));
        let mut stage = Self { others, ..Self::default() };
        for object in manifests {
            stage.add_manifest(session, object).await?;
        }
        stage.fetch(session, Vec::new()).await?;
        Ok(stage)
    }

    /// Adds the manifests of the Services and routes that plans have read. False: there was none.
    pub async fn take_up_routes(&mut self, session: &mut Session, reads: &[Listing]) -> Result<bool, Error> {
        let is_read = |input::Object { id, .. }: &mut input::Object| {
            let namespace = if id.namespace.is_empty() { &session.namespace } else { &id.namespace };
            let names = |it: &Listing| (&it.kind, &it.namespace, &it.name) == (&id.kind, namespace, &id.name);
            is_routing(id) && reads.iter().any(names)
        };
        let routes: Vec<_> = self.others.extract_if(.., is_read).collect();
        let has_any = !routes.is_empty();
        for route in routes {
            self.add_manifest(session, route).await?;
        }
        Ok(has_any)
    }

    async fn add_manifest(&mut self, session: &mut Session, mut object: input::Object) -> Result<(), Error> {
        namespace::fill(&mut object, &session.namespace)?;
        let parsed = scenario::parse(vec![object.clone()], &session.namespace)?.pop().unwrap_or_default();
        let mut manifest = scenario::as_manifest(parsed);
        let stored = read_stored(session, &manifest).await?;
        let version = stored.as_ref().map_or("", |stored| text_of(&stored["apiVersion"]));
        if let Some((_, version)) = version.split_once('/').filter(|_| manifest["apiVersion"] != version) {
            manifest = scenario::as_manifest(convert::convert(&object, version)?);
        }
        fill_as_kubernetes_does(&mut manifest, stored.as_ref());
        if let Some(stored) = stored.as_ref().filter(|_| is_routing(&object.id)) {
            keep_defaults_in_lists(&mut manifest, stored);
        }
        self.stored.extend(stored.map(|stored| (Key::of(&stored), with_last_applied(stored))));
        self.manifests.push(manifest);
        Ok(())
    }

    /// Reads these, and what belongs with the objects that are concerned. False: there was nothing more.
    pub async fn fetch(&mut self, session: &mut Session, mut wanted: Vec<Listing>) -> Result<bool, Error> {
        let before = self.stored.len();
        loop {
            wanted.extend(self.surroundings());
            wanted.retain(|listing| self.listed.insert(listing.clone()));
            if wanted.is_empty() {
                return Ok(self.stored.len() > before);
            }
            for listing in wanted.drain(..) {
                match session.cluster.list(&listing).await? {
                    Listed::Objects(objects) => self.add(objects),
                    Listed::Unserved => {}
                    Listed::Forbidden(message) if ESSENTIAL.contains(&&*listing.kind) => {
                        return Err(Error::failed(format!("the preview needs {}s", listing.kind), message));
                    }
                    Listed::Forbidden(message) => {
                        self.gaps.insert(format!("the preview assumes that there is no {}: {message}", listing.kind));
                    }
                }
            }
        }
    }

    fn add(&mut self, objects: Vec<Value>) {
        for mut object in objects {
            json_patch::merge(&mut object, &json!({"metadata": {"managedFields": null}}));
            self.stored.entry(Key::of(&object)).or_insert(object);
        }
    }

    /// What Kubernetes and the webhooks go by, which no plan asks for before it exists.
    fn surroundings(&self) -> Vec<Listing> {
        let (concerned, mut wanted) = (self.concerned(), vec![listing(&NODE, "", "")]);
        for key in &concerned {
            let kind = resources::ALL.into_iter().find(|it| (it.kind, it.group()) == (&*key.kind, &*key.group));
            wanted.extend(
                kind.filter(|_| !self.stored.contains_key(key)).map(|it| listing(it, &key.namespace, &key.name)),
            );
            if key.namespace.is_empty() {
                continue;
            }
            let guides = TABLE.into_iter().filter(|entry| entry.admission.is_some());
            wanted.extend(guides.map(|entry| listing(entry.kind, &key.namespace, "")));
            wanted.push(listing(&NAMESPACE, "", &key.namespace));
            if let Some(set) = self.stored.get(key).filter(|_| key.entry().is_none() && key.group.as_ref() == "apps") {
                let owned = |kind| Listing {
                    owner_uid: text_of(&set["metadata"]["uid"]).into(),
                    ..listing(kind, &key.namespace, "")
                };
                wanted.extend(
                    [&resources::POD, &resources::CONTROLLER_REVISION]
                        .into_iter()
                        .filter(|_| !key.is("ReplicaSet"))
                        .map(owned),
                );
                wanted.extend(
                    set["spec"]["volumeClaimTemplates"].is_array().then(|| listing(&CLAIM, &key.namespace, "")),
                );
            }
        }
        wanted
    }

    /// The manifests' objects and all that they can move, whether or not that has been read yet.
    pub fn concerned(&self) -> BTreeSet<Key> {
        let mut concerned: BTreeSet<Key> = self.manifests.iter().map(Key::of).collect();
        let links = self.links();
        loop {
            let linked = links.iter().filter(|(from, to)| concerned.contains(from) && !concerned.contains(to));
            let found: Vec<Key> = linked.map(|(_, to)| to.clone()).collect();
            if found.is_empty() {
                return concerned;
            }
            concerned.extend(found);
        }
    }

    /// Pairs of which the second is concerned if the first is.
    fn links(&self) -> BTreeSet<(Key, Key)> {
        let (pods, others): (Vec<&Value>, Vec<&Value>) =
            self.stored.values().chain(&self.manifests).partition(|object| object["kind"] == "Pod");
        let mut links = BTreeSet::new();
        for object in others {
            let key = Key::of(object);
            for other in [kinds::target(object), kinds::controller(object)].into_iter().flatten().map(key_of) {
                links.extend([(key.clone(), other.clone()), (other, key.clone())]);
            }
            let path = key.entry().map_or("", |entry| entry.reach.pod_selector);
            let selector = path.split('.').fold(object, |value, field| &value[field]);
            let is_selected = |pod: &&&Value| {
                let is_within = key.namespace.is_empty() || pod["metadata"]["namespace"] == *key.namespace;
                selector.is_object() && is_within && matches_labels(selector, pod)
            };
            for owner in pods.iter().filter(is_selected).filter_map(|pod| kinds::controller(pod)).map(key_of) {
                // A budget must keep count while its pods move, and a SidecarSet can stand still.
                links.extend((!key.namespace.is_empty()).then(|| (owner.clone(), key.clone())));
                links.insert((key.clone(), owner));
            }
        }
        links
    }
}

fn moves_pods(id: &ObjectRef) -> bool {
    kinds::meanings(id).any(|kind| kind.group() == id.group)
        || (&*id.group, &*id.kind) == (DISRUPTION_BUDGET.group(), DISRUPTION_BUDGET.kind)
}

fn is_routing(id: &ObjectRef) -> bool {
    resources::ALL.into_iter().any(|it| (it.kind, it.group()) == (&*id.kind, &*id.group) && !it.providers.is_empty())
}

pub fn key_of(id: ObjectRef) -> Key {
    Key { kind: id.kind.into(), namespace: id.namespace.into(), name: id.name.into(), group: id.group.into() }
}

/// In the manifest's version, where the cluster serves that.
async fn read_stored(session: &mut Session, manifest: &Value) -> Result<Option<Value>, Error> {
    let (id, api_version) = (kinds::identify(manifest), text_of(&manifest["apiVersion"]).to_owned());
    if id.name.is_empty() || api_version.is_empty() {
        return Err(Error::Input(format!("{} {}: apiVersion and metadata.name are required", id.kind, id.name)));
    }
    let wanted =
        Listing { api_version, kind: id.kind.clone(), namespace: id.namespace, name: id.name, ..Listing::default() };
    match session.cluster.list(&wanted).await? {
        Listed::Objects(mut objects) => Ok(objects.pop()),
        Listed::Unserved => Err(Error::Input(format!("the cluster does not serve the kind {}", id.kind))),
        Listed::Forbidden(message) => Err(Error::Failed(message)),
    }
}

/// Applying removes the fields that the manifest before had. Helm and server-side apply leave no copy of that.
fn with_last_applied(mut stored: Value) -> Value {
    let is_applied_by_kubectl = stored["metadata"]["annotations"][LAST_APPLIED].is_string();
    if let Some(fields) = managers::applied_fields(&stored).filter(|_| !is_applied_by_kubectl) {
        json_patch::merge(&mut stored, &json!({"metadata": {"annotations": {LAST_APPLIED: fields.to_string()}}}));
    }
    json_patch::merge(&mut stored, &json!({"metadata": {"managedFields": null}}));
    stored
}

/// The simulated API server has no defaults, and without them every template of Kubernetes' own would look changed.
fn fill_as_kubernetes_does(manifest: &mut Value, stored: Option<&Value>) {
    let is_native = manifest["apiVersion"] == "apps/v1";
    let Some(template) = manifest.pointer_mut("/spec/template").filter(|_| is_native) else { return };
    *template = changes::as_stored(template);
    let stored = stored.map_or(&Value::Null, |stored| &stored["spec"]["template"]);
    let stored_as_read = changes::as_stored(stored);
    for part in ["metadata", "spec"] {
        if let Some(own) = template.get_mut(part).filter(|own| **own == stored_as_read[part]) {
            own.clone_from(&stored[part]);
        }
    }
}

/// A list of ports or rules is replaced whole, and would look changed for lack of its defaults.
fn keep_defaults_in_lists(manifest: &mut Value, stored: &Value) {
    for (key, list) in manifest.get_mut("spec").and_then(Value::as_object_mut).into_iter().flatten() {
        if list.is_array() && changes::covers(&stored["spec"][key], list) {
            list.clone_from(&stored["spec"][key]);
        }
    }
}
