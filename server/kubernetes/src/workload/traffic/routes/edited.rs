//! A route that is changed in place. An annotation holds what undoes that.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Acceptance, Route, Target, istio,
    rules::{Dialect, Role, Rules, Swap},
};
use crate::{
    Name, Result,
    input::Object,
    plan::{After, Draft, Planning, Write},
    resources::Kind,
    workload::traffic::{
        copy::{covers, set_field},
        shift::Shift,
    },
};

const RECORD: &str = "podplan.state/route";
/// Where Kruise Rollouts keeps an object of Istio's as it was before the release.
pub const SNAPSHOT: &str = "rollouts.kruise.io/original-spec-configuration";

pub struct Provider {
    pub kind: &'static Kind,
    pub dialect: Dialect,
    pub acceptance: fn(&Value) -> Acceptance,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Record {
    /// The kind and the name of the object whose release this is.
    owner: String,
    weight: u32,
    /// The digest of the shift.
    shift: String,
    swaps: Vec<Swap>,
}

pub struct Edited<'a> {
    provider: &'static Provider,
    object: &'a Object<'a>,
    body: &'a Value,
    target: Target,
    /// `None`: it is as its owner wrote it.
    record: Option<Record>,
    /// The stored spec, without a pin.
    unpinned: Value,
    owned: Value,
    /// The object whose release has it open, if that is another.
    rival: Option<String>,
}

/// The spec in Kruise Rollouts' snapshot of an object.
pub fn snapshot(object: &Object<'_>) -> Option<Value> {
    let mut saved: Value = serde_json::from_str(object.meta.annotations.get(SNAPSHOT)?).ok()?;
    Some(saved.get_mut("spec")?.take()).filter(Value::is_object)
}

/// With a canary Service, the pin is the stable Service's.
fn pinned(rules: Rules<'_>, spec: &Value, is_pinned: bool) -> Value {
    match rules.target.canary {
        Some(_) => spec.clone(),
        None => rules.with_stable(spec, |backend| istio::pin(backend, is_pinned, rules.target)),
    }
}

impl<'a> Edited<'a> {
    /// `has_canary`: the canary is this release's, so any rule that leads there is too.
    pub fn read(
        provider: &'static Provider,
        object: &'a Object<'a>,
        target: &Target,
        has_canary: bool,
    ) -> Result<Self> {
        let (body, rules) = (object.value()?, Rules { dialect: &provider.dialect, target });
        let (saved, has_rules) = (snapshot(object), rules.lead_to(&body["spec"], Role::Canary));
        let mut recorded: Option<Record> =
            object.meta.annotations.get(RECORD).map(|text| serde_json::from_str(text).unwrap_or_default());
        let rival = recorded.take_if(|it| !it.owner.is_empty() && it.owner != target.owner).map(|it| it.owner);
        let unrecorded =
            (saved.is_some() || (has_canary && has_rules)).then(|| Record { weight: 100, ..Record::default() });
        let record: Option<Record> = recorded.or(unrecorded).filter(|_| rival.is_none());
        let unpinned = pinned(rules, &body["spec"], false);
        let owned = match (&record, saved.filter(|_| has_rules)) {
            (None, _) => unpinned.clone(),
            (Some(_), Some(saved)) => saved,
            (Some(record), None) => rules.owned(&unpinned, &record.swaps),
        };
        Ok(Self { provider, object, body, target: target.clone(), record, unpinned, owned, rival })
    }

    fn set_rules(&self, spec: &Value, is_pinned: bool, draft: &mut Draft) {
        let spec = pinned(self.rules(), spec, is_pinned);
        self.provider.dialect.lists.iter().for_each(|list| set_field(&mut draft.body, list, &spec[list]));
    }

    fn rules(&self) -> Rules<'_> {
        Rules { dialect: &self.provider.dialect, target: &self.target }
    }
}

impl Route for Edited<'_> {
    fn name(&self) -> Name {
        self.object.name()
    }

    fn weight(&self) -> Option<u32> {
        self.record.as_ref().map(|record| record.weight)
    }

    fn state(&self) -> String {
        self.record.as_ref().map(|_| self.body["spec"].to_string()).unwrap_or_default()
    }

    fn carries(&self, shift: &Shift) -> bool {
        self.record.as_ref().is_some_and(|record| record.shift == shift.digest()) && {
            let (wanted, _) = self.rules().shifted(&self.owned, shift);
            self.provider.dialect.lists.iter().all(|list| covers(&self.unpinned[list], &wanted[list]))
        }
    }

    fn write(&self, shift: Option<&Shift>, write: Write, plan: &mut Planning<'_>) -> Result<After> {
        let mut draft = Draft::of(self.provider.kind, self.object)?;
        draft.remove_annotation(SNAPSHOT);
        draft.remove_annotation(RECORD);
        let spec = shift.map_or_else(
            || self.owned.clone(),
            |shift| {
                let (spec, swaps) = self.rules().shifted(&self.owned, shift);
                let weight = if shift.matches.is_empty() { shift.weight() } else { 0 };
                let record = Record { owner: self.target.owner.clone(), weight, shift: shift.digest(), swaps };
                draft.set_annotation(RECORD, &json!(record).to_string());
                spec
            },
        );
        self.set_rules(&spec, !self.is_pinned(false), &mut draft);
        Ok(plan.patch(&mut draft, write))
    }

    fn is_pinned(&self, is_pinned: bool) -> bool {
        self.rival.is_some() || pinned(self.rules(), &self.body["spec"], is_pinned) == self.body["spec"]
    }

    fn pin(&self, is_pinned: bool, write: Write, plan: &mut Planning<'_>) -> Result<()> {
        let mut draft = Draft::of(self.provider.kind, self.object)?;
        self.set_rules(&self.body["spec"], is_pinned, &mut draft);
        plan.patch(&mut draft, write);
        Ok(())
    }

    fn obstacle(&self) -> Option<String> {
        let (name, service) = (self.name(), &self.target.service);
        if let Some(rival) = &self.rival {
            Some(format!("{name} is in use by {rival}; a route can serve one release at a time"))
        } else if self.rules().lead_to(&self.owned, Role::Canary) {
            Some(format!("{name} has a rule of its own for the canary of Service {service}; take that out"))
        } else {
            (!self.rules().lead_to(&self.owned, Role::Stable))
                .then(|| format!("no rule of {name} leads to Service {service}"))
        }
    }

    fn leaks(&self) -> bool {
        self.target.canary.is_none() && self.rules().stable(&self.owned).any(|it| it["destination"]["subset"].is_null())
    }

    fn acceptance(&self) -> Acceptance {
        (self.provider.acceptance)(self.body)
    }
}
