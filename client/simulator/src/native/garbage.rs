//! Deletes what has lost its owner or its node.

use serde_json::Value;

use super::untolerated;
use crate::api::Change;
use crate::{Action, Actor, Cluster, Error, Key, Object, Request};

impl Cluster {
    pub(crate) fn observe_garbage(&mut self, change: &Change, actor: Actor) {
        let objects = &self.api.objects;
        if let (Some(gone), None) = (&change.old, &change.new) {
            self.garbage.extend(objects.owned_by(gone.uid()).map(|orphan| orphan.key.clone()));
        }
        if change.key.is("Node") && change.old.is_some() {
            let expels = |pod: &Object, node: &Object| {
                untolerated(&pod["spec"], node).iter().any(|it| it["effect"] == "NoExecute")
            };
            let pods = objects.list("Pod", "").filter(|pod| pod.node() == Some(&change.key.name));
            let stranded = pods.filter(|pod| change.new.as_ref().is_none_or(|node| expels(pod, node)));
            self.garbage.extend(stranded.map(|pod| pod.key.clone()));
        }
        // A controller whose view lags may give an object to a pod that is gone.
        let is_lost_pod = |owner: &Value| {
            owner["kind"] == "Pod"
                && objects.get(&Key::referred(owner, &change.key.namespace)).is_none_or(|pod| owner["uid"] != pod.uid())
        };
        if actor == Actor::Controller && change.new.iter().flat_map(|object| object.owners()).any(is_lost_pod) {
            self.garbage.push_back(change.key.clone());
        }
    }

    pub(crate) fn orphan_dependants(&mut self, owner: &Key) -> Result<(), Error> {
        let uid = self.api.stored(owner)?.uid().to_owned();
        for dependant in self.api.objects.owned_by(&uid).cloned().collect::<Vec<_>>() {
            let others: Vec<&Value> = dependant.owners().iter().filter(|other| other["uid"] != uid).collect();
            let patch = serde_json::json!({"metadata": {"ownerReferences": others}});
            self.write(Request::new(Actor::System, Action::Patch, &dependant.key, patch))??;
        }
        Ok(())
    }

    /// Deletes one object. False: there is none.
    pub(crate) fn collect_garbage(&mut self) -> Result<bool, Error> {
        let Some(key) = self.garbage.pop_front() else { return Ok(false) };
        if self.api.objects.get(&key).is_some() {
            self.write(Request::new(Actor::System, Action::Delete, &key, Value::Null))??;
        }
        Ok(true)
    }
}
