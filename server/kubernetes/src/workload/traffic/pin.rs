//! What keeps the stable traffic on one revision: the Service's selector, or in a mesh, subsets.
//!
//! Where the canary is a subset of the stable Service, that must keep all its pods. So each destination is given a twin
//! of its subset, which also selects the revision. The twins are there before a route names them, and after.

use podplan_planner::Code;
use serde_json::{Value, json};

use super::{
    Wiring,
    copy::{self, RULE_FIELDS, covers, inherit, spec_of},
    endpoints::selects,
    routes::istio::twin_of,
};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{After, Draft, Planning, Write, items, set_at},
    resources::{DESTINATION_RULE, SERVICE},
    workload::keys::short_hash,
};

/// On the stable Service. It tells a pin from a selector of the owner's.
const PINNED: &str = "podplan.state/pinned";

pub fn twins_name(rule: &str) -> String {
    format!("{rule}-pinned")
}

/// A DestinationRule of the user's, and the one with the twins of its subsets.
pub struct Twins<'a> {
    pub original: Option<&'a Object<'a>>,
    pub copy: Option<&'a Object<'a>>,
}

/// A pin's write.
pub(super) enum Pinned {
    Beside(After),
    /// The routes have been written to, so their other changes are for the next plan.
    InRoutes,
}

impl<'a> Twins<'a> {
    pub fn subsets(&self) -> impl Iterator<Item = &'a str> {
        items(&spec_of(self.original)["subsets"]).iter().filter_map(|subset| subset["name"].as_str())
    }

    /// `label` gives the label to add to a subset that has these.
    fn spec(&self, label: impl Fn(&Value) -> Option<(&'static str, String)>) -> Value {
        let (own, whole) = (spec_of(self.original), json!({}));
        let twin = |subset: &Value| {
            let mut twin = subset.clone();
            set_at(&mut twin, &["name"], twin_of(subset["name"].as_str().unwrap_or_default()));
            label(&subset["labels"]).into_iter().for_each(|(key, value)| set_at(&mut twin, &["labels", key], value));
            twin
        };
        let subsets = Value::from_iter([&whole].into_iter().chain(items(&own["subsets"])).map(twin));
        inherit(json!({"subsets": subsets}), own, &RULE_FIELDS)
    }

    /// `None` unless there is a twin of each subset.
    fn revision(&self, key: &str) -> Option<&'a str> {
        let stored = &spec_of(self.copy)["subsets"];
        stored[0]["labels"][key].as_str().map(short_hash).filter(|_| covers(stored, &self.spec(|_| None)["subsets"]))
    }
}

impl<'a> Wiring<'a> {
    pub(super) fn pins(&self) -> bool {
        self.brief.routing.has_second_service || self.brief.pins_subsets()
    }

    /// Empty where only a part of it is there.
    pub(super) fn pin(&self) -> Option<&'a str> {
        if self.brief.pins_subsets() {
            return self.pin_of_subsets();
        }
        let (service, brief) = (self.service.filter(|_| self.pins())?, &self.brief);
        let is_marked = service.meta.annotations.get(PINNED).is_some();
        let selected = service.value().ok()?["spec"]["selector"][brief.key].as_str().map(short_hash);
        let is_known = brief.is_inherited || brief.earlier.as_ref().is_some_and(|entry| entry.pin.is_some());
        selected.filter(|_| is_marked || is_known).or(is_marked.then_some(""))
    }

    fn pin_of_subsets(&self) -> Option<&'a str> {
        let mut revisions = self.twins.iter().map(|twins| twins.revision(self.brief.key));
        let first = revisions.next().flatten().filter(|&first| revisions.all(|other| other == Some(first)));
        let exists = self.twins.iter().any(|it| it.copy.is_some()) || self.routes.iter().any(|it| !it.is_pinned(false));
        exists.then(|| first.filter(|_| self.routes.iter().all(|route| route.is_pinned(true))).unwrap_or_default())
    }

    /// Changes with each write of the pin.
    pub(super) fn pin_state(&self) -> String {
        let stages = self.routes.iter().filter(|_| self.brief.pins_subsets()).map(|route| route.is_pinned(false));
        stages.fold(format!("{:?}", self.pin()), |state, stage| format!("{state} {stage}"))
    }

    /// `None` lifts it.
    pub(super) fn pin_to(
        &self,
        label: Option<&str>,
        pods: &[&Pod<'_>],
        earlier: &[After],
        plan: &mut Planning<'_>,
    ) -> Result<Pinned> {
        let why = match label {
            Some(label) => format!("it selects only the pods of {label}"),
            None => "it selects the pods of every revision again".to_owned(),
        };
        let write = Write::new(Code::ServicePinned, why).after(earlier.to_vec());
        match label {
            _ if !self.brief.pins_subsets() => self.pin_service(label, write, plan).map(Pinned::Beside),
            Some(label) => self.pin_subsets(label, pods, &write, plan),
            None => self.unpin_subsets(&write, plan),
        }
    }

    fn pin_service(&self, label: Option<&str>, write: Write, plan: &mut Planning<'_>) -> Result<After> {
        let Some(service) = self.service else { return Ok(After::Withheld) };
        let (mut draft, path) = (Draft::of(&SERVICE, service)?, ["spec", "selector", self.brief.key]);
        if let Some(label) = label {
            draft.set(&path, label);
            draft.set_annotation(PINNED, &self.brief.owner.meta.name);
        } else {
            draft.remove(&path);
            draft.remove_annotation(PINNED);
        }
        Ok(plan.patch(&mut draft, write))
    }

    fn pin_subsets(&self, label: &str, pods: &[&Pod<'_>], write: &Write, plan: &mut Planning<'_>) -> Result<Pinned> {
        let (key, now, grace) = (self.brief.key, plan.now, self.brief.routing.grace_seconds);
        // A subset without a pod of the revision is for another version or workload, and stays as it is.
        let has_pod = |labels: &Value| {
            let is_in = |pod: &&Pod<'_>| labels.as_object().is_none_or(|labels| selects(labels, pod));
            pods.iter().filter(|pod| pod.meta.labels.get(key) == Some(label)).any(is_in)
        };
        let stale: Vec<_> = self.twins.iter().filter(|twins| twins.revision(key) != Some(short_hash(label))).collect();
        for (twins, original) in stale.iter().filter_map(|twins| Some((twins, twins.original?))) {
            let spec = twins.spec(|labels| has_pod(labels).then(|| (key, label.to_owned())));
            let mut wanted = copy::of(original, self.brief.owner, spec)?;
            set_at(&mut wanted, &["metadata", "name"], twins_name(&original.meta.name));
            copy::keep(&DESTINATION_RULE, (twins.copy, wanted), &["host", "subsets"], write.clone(), plan)?;
        }
        let is_old = |twins: &Twins<'_>| {
            twins.copy.and_then(|it| it.meta.creation_timestamp.0).is_some_and(|it| it.plus(grace) <= now)
        };
        if stale.is_empty() && (self.is_pin_settled(plan) || self.twins.iter().all(is_old)) {
            return self.pin_routes(true, write, plan);
        }
        Ok(Pinned::Beside(After::Withheld))
    }

    fn unpin_subsets(&self, write: &Write, plan: &mut Planning<'_>) -> Result<Pinned> {
        if self.routes.iter().any(|route| !route.is_pinned(false)) {
            return self.pin_routes(false, write, plan);
        } else if self.is_pin_settled(plan) {
            for copy in self.twins.iter().filter_map(|twins| twins.copy) {
                plan.delete_once(&DESTINATION_RULE, copy, write.clone());
            }
        }
        Ok(Pinned::Beside(After::Nothing))
    }

    fn pin_routes(&self, is_pinned: bool, write: &Write, plan: &mut Planning<'_>) -> Result<Pinned> {
        for route in self.routes.iter().filter(|route| !route.is_pinned(is_pinned)) {
            route.pin(is_pinned, write.clone(), plan)?;
        }
        Ok(Pinned::InRoutes)
    }

    fn is_pin_settled(&self, plan: &Planning<'_>) -> bool {
        self.effective_at()[0].is_some_and(|time| time <= plan.now)
    }
}
