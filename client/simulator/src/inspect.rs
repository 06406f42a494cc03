//! What can be read off a cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use podplan_api::v1::Plan;
use serde_json::Value;

use crate::{Cluster, Error, Event, EventKind, Extremes, Key, Object, Seconds};

pub(crate) const ZONE: &str = "topology.kubernetes.io/zone";

impl Cluster {
    pub fn now(&self) -> Seconds {
        self.now
    }

    /// The object named "Kind/name" or "Kind/namespace/name". The kind may be written "Kind.group".
    pub fn get(&self, name: &str) -> Result<&Arc<Object>, Error> {
        let (kind, namespace, wanted) = match name.split('/').collect::<Vec<_>>()[..] {
            [kind, wanted] => (kind, "", wanted),
            [kind, namespace, wanted] => (kind, namespace, wanted),
            _ => return Err(Error::Input(format!("{name:?} must be Kind/name or Kind/namespace/name"))),
        };
        let (kind, group) = kind.split_once('.').map_or((kind, None), |(kind, group)| (kind, Some(group)));
        let is_meant =
            |object: &&Arc<Object>| object.name() == wanted && group.is_none_or(|it| it == &*object.key.group);
        let mut found = self.api.objects.list(kind, namespace).filter(is_meant);
        match (found.next(), found.next()) {
            (Some(object), None) => Ok(object),
            (None, _) => Err(Error::Input(format!("there is no {name}"))),
            (Some(one), Some(other)) if one.key.group != other.key.group => {
                Err(Error::Input(format!("{name} is in several API groups: write {kind}.GROUP/{wanted}")))
            }
            _ => Err(Error::Input(format!("{name} is in several namespaces: write {kind}/NAMESPACE/{wanted}"))),
        }
    }

    /// The objects of a kind, terminating ones included, by namespace and name.
    pub fn list(&self, kind: &str) -> Vec<Arc<Object>> {
        self.api.objects.list(kind, "").cloned().collect()
    }

    /// The uid of every object.
    pub fn uids(&self) -> std::collections::HashSet<&str> {
        self.api.objects.all().map(|object| object.uid()).collect()
    }

    /// Every object.
    pub fn snapshot(&self) -> Vec<Value> {
        self.api.objects.all().map(|object| object.json.clone()).collect()
    }

    /// The live pods, by namespace and name.
    pub fn pods(&self) -> Vec<Arc<Object>> {
        self.live_pods().cloned().collect()
    }

    /// How many pods are available, by the guard's `min_ready`.
    pub fn available(&self) -> usize {
        self.checker.available(self.now)
    }

    pub fn extremes(&self) -> Extremes {
        self.checker.extremes()
    }

    /// The first guarantee that was broken.
    pub fn breach(&self) -> Option<&crate::Breach> {
        self.checker.breach.as_ref()
    }

    /// How many live pods have each image for this container, sorted by image.
    pub fn images(&self, container: &str) -> Vec<(&str, usize)> {
        tally(self.live_pods().filter_map(|pod| pod.image(container)))
    }

    /// How many live pods are bound in each zone, sorted by zone.
    pub fn zones(&self) -> Vec<(&str, usize)> {
        tally(self.live_pods().filter_map(|pod| self.zone_of(pod)))
    }

    pub fn zone_of(&self, pod: &Object) -> Option<&str> {
        self.api.objects.get(&Key::new("Node", "", pod.node()?))?.label(ZONE)
    }

    /// What has happened to pods since the log was last cleared.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// What plans have announced since the log was last cleared.
    pub fn announced(&self) -> &[podplan_api::v1::Event] {
        &self.announced
    }

    /// Those of every plan so far, each with its subject.
    pub fn warnings(&self) -> impl Iterator<Item = &(Key, String)> {
        self.controller.warnings.iter()
    }

    pub fn is_frozen(&self, key: &Key) -> bool {
        self.frozen.contains(key)
    }

    /// The events of these kinds, in order.
    pub fn events_of(&self, kinds: &[EventKind]) -> Vec<&Event> {
        self.events.iter().filter(|event| kinds.contains(&event.kind)).collect()
    }

    /// How many events of this kind fell in each second that had any.
    pub fn batches(&self, kind: EventKind) -> Vec<usize> {
        self.events_of(&[kind]).chunk_by(|a, b| a.time == b.time).map(<[_]>::len).collect()
    }

    /// The controller's last plan for a subject.
    pub fn last_plan(&self, subject: &str) -> Result<&Plan, Error> {
        let plan = self.controller.last_plan(&self.get(subject)?.key);
        plan.ok_or_else(|| Error::Input(format!("{subject} has not been planned")))
    }

    fn live_pods(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.api.objects.list("Pod", "").filter(|pod| pod.is_live())
    }
}

fn tally<'a>(values: impl Iterator<Item = &'a str>) -> Vec<(&'a str, usize)> {
    let mut counts = BTreeMap::new();
    for value in values {
        *counts.entry(value).or_default() += 1;
    }
    counts.into_iter().collect()
}
