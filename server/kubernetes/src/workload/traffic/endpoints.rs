//! Which pods the stable Service and the canary select.

use podplan_planner::traffic::Endpoints;
use serde_json::{Map, Value};

use super::Wiring;
use crate::{
    Result,
    input::{Object, Pod},
    workload::keys::short_hash,
};

impl Wiring<'_> {
    /// The value of the key on the pods of a revision, which may be longer than its hash.
    pub(super) fn label_of<'p>(&self, revision: &str, pods: &[&'p Pod<'_>]) -> Option<&'p str> {
        pods.iter().filter_map(|pod| pod.meta.labels.get(self.brief.key)).find(|label| short_hash(label) == revision)
    }

    /// `None` while the new version has no pod.
    pub(super) fn canary_selector(&self, new: &str, pods: &[&Pod<'_>]) -> Option<Value> {
        let (mut selector, labels) = (self.selector(), &self.brief.labels);
        if self.brief.routing.has_subset() {
            selector.clone_from(labels);
        }
        selector
            .iter_mut()
            .for_each(|(key, value)| labels.get(key).into_iter().for_each(|patched| value.clone_from(patched)));
        selector.insert(self.brief.key.to_owned(), self.label_of(new, pods)?.into());
        Some(selector.into())
    }

    /// `pods` are the active ones.
    pub fn endpoints<'e>(&self, replicas: u32, (new, pods): (&'e str, &[&'e Pod<'e>])) -> Endpoints<'e> {
        let (mut stable, key) = (self.selector(), self.brief.key);
        stable.remove(key);
        let canary = self.canary_selector(new, pods).filter(|_| self.brief.routing.has_second_service);
        let mut endpoints = Endpoints { replicas, new, ..Endpoints::default() };
        for pod in pods {
            let (revision, is_ready) = (pod.meta.labels.get(key).map_or("", short_hash), pod.ready_since().is_some());
            let pool = endpoints.revisions.entry(revision).or_default();
            pool.live += 1;
            pool.ready += u32::from(is_ready && selects(&stable, pod));
            let is_reached = selects(canary.as_ref().and_then(Value::as_object).unwrap_or(&stable), pod);
            endpoints.new_ready += u32::from(is_ready && revision == new && is_reached);
        }
        endpoints
    }

    /// Notes a stable Service that would not select the workload's new pods.
    pub fn check_selects(&mut self, workload: &Object<'_>) -> Result<()> {
        let (labels, key) = (&workload.value()?["spec"]["template"]["metadata"]["labels"], self.brief.key);
        // Admission may add a label that the template lacks, so only another value is sure to be wrong.
        let unmet = self
            .selector()
            .into_iter()
            .find(|(name, value)| name != key && labels.get(name).is_some_and(|own| own != value));
        if let Some((name, value)) = unmet {
            let service = self.brief.routing.service.clone();
            self.block_if(true, || {
                format!(
                    "Service {service} selects {name}: {value}, and the template of {} has another value",
                    workload.name()
                )
            });
        }
        Ok(())
    }
}

pub(super) fn selects(selector: &Map<String, Value>, pod: &Pod<'_>) -> bool {
    selector.iter().all(|(key, value)| pod.meta.labels.get(key) == value.as_str())
}
