//! Which pods a SidecarSet selects. This is all that is read of a set that does not concern a pod.

use std::rc::Rc;

use podplan_planner::{Code, Label, Reason, Requirement, Rule, Selector, label};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::marks;
use crate::{
    Allowance, Result,
    input::{Field, Object, Objects, Pod, light_value, shortened},
    plan::{Listing, Planning},
    resources::{NAMESPACE, POD},
    workload::memo::Memo,
};

pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";
const VALUES_SHOWN: usize = 16;

thread_local! {
    static SCOPES: Memo<Scope> = const { Memo::new() };
}

#[derive(Debug)]
pub struct Scope {
    selector: Selector,
    /// The requirements on a namespace that its name alone answers.
    by_name: Vec<Requirement>,
    by_labels: Selector,
    /// Needs no more of the spec to be valid, so that pausing a broken set lets pods be created again.
    pub is_injection_paused: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    spec: Selectors,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selectors {
    #[serde(deserialize_with = "light_value")]
    selector: Value,
    #[serde(deserialize_with = "light_value")]
    namespace: Value,
    #[serde(deserialize_with = "light_value")]
    namespace_selector: Value,
    injection_strategy: Option<Box<RawValue>>,
}

impl Scope {
    pub fn read(set: &Object<'_>) -> Result<Rc<Self>> {
        set.allowance().go_on()?;
        let scope = SCOPES.with(|memo| memo.get(&set.meta.name, set.spec_json(), || Self::read_anew(set)))?;
        super::cost::charge_scope(&scope, set.allowance()).map(|()| scope)
    }

    fn read_anew(set: &Object<'_>) -> Result<Self> {
        let Head { spec } = serde_json::from_str(set.json).map_err(|_| {
            set.invalid("spec", "must be a map, with each key once, and within the limit for an object")
        })?;
        let injection = spec.injection_strategy.and_then(|text| light_value(&*text).ok());
        let is_injection_paused = injection.is_some_and(|injection| injection["paused"] == true);
        let head = json!({"spec": {
            "selector": spec.selector, "namespace": spec.namespace, "namespaceSelector": spec.namespace_selector,
        }});
        Self::of_spec(&Field::root(&set.name(), &head).get("spec"), is_injection_paused)
    }

    /// The scope of a set with a mistake. A misspelt field must not widen it.
    pub fn as_meant(set: &Object<'_>) -> Result<Self> {
        let spec = set.root()?.get("spec");
        let scope = Self::of_spec(&spec, spec.as_meant("injectionStrategy").as_meant("paused").flag()?)?;
        super::cost::charge_scope(&scope, set.allowance()).map(|()| scope)
    }

    fn of_spec(spec: &Field<'_>, is_injection_paused: bool) -> Result<Self> {
        let namespaces = spec.as_meant("namespaceSelector").selector()?.unwrap_or_default();
        let (mut by_name, by_labels): (Vec<_>, Vec<_>) =
            namespaces.requirements().iter().cloned().partition(|requirement| requirement.key == NAME_LABEL);
        match spec.as_meant("namespace").text()? {
            "" => {}
            only => by_name.push(Requirement { key: NAME_LABEL.to_owned(), rule: Rule::Equals(only.to_owned()) }),
        }
        let selector = spec.get("selector").required_selector()?;
        Ok(Self { selector, by_name, by_labels: Selector::new(by_labels), is_injection_paused })
    }

    /// How many comparisons with each label it takes to match.
    pub fn terms(&self) -> usize {
        [self.selector.requirements(), &self.by_name, self.by_labels.requirements()]
            .map(crate::cost::terms)
            .iter()
            .sum()
    }

    /// Whether some pod could be selected by both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let namespaces = |scope: &Self| Selector::new([&scope.by_name, scope.by_labels.requirements()].concat());
        self.selector.overlaps(&other.selector) && namespaces(self).overlaps(&namespaces(other))
    }

    pub fn names_its_namespaces(&self) -> bool {
        self.by_name.iter().any(|requirement| matches!(requirement.rule, Rule::Equals(_) | Rule::In(_)))
    }

    /// The only namespace that it can select; empty if there are several.
    pub fn namespace(&self) -> &str {
        let only = self.by_name.iter().find_map(|requirement| match &requirement.rule {
            Rule::Equals(name) => Some(name),
            Rule::In(names) if names.len() == 1 => names.first(),
            _ => None,
        });
        only.map_or("", String::as_str)
    }

    fn unmet_by_name(&self, namespace: &str) -> Option<&Requirement> {
        self.by_name.iter().find(|requirement| !requirement.rule.admits(Some(namespace)))
    }

    /// Why a pod being admitted is not selected. Its Namespace is required only if nothing else decides.
    pub fn mismatch(&self, pod: &Pod<'_>, plan: &mut Planning<'_>) -> Option<Reason> {
        if let Some(unmet) = first_unmet(self.selector.requirements(), &pod.meta.labels, plan.allowance) {
            let message = match label(&pod.meta.labels, &unmet.key) {
                Some(value) => format!("the selector needs {unmet}, and the pod has {}={value}", unmet.key),
                None => format!("the selector needs {unmet}, and the pod has no label {}", unmet.key),
            };
            return Some(Reason::new(Code::SelectorMismatch, message));
        }
        let name = pod.meta.namespace.as_str();
        let unmet = |unmet| Reason::new(Code::NamespaceMismatch, format!("namespace {name} does not meet {unmet}"));
        let by_name = first_unmet(&self.by_name, &[(NAME_LABEL.into(), name.into())], plan.allowance);
        if self.by_labels.is_empty() || by_name.is_some() {
            return by_name.map(unmet);
        }
        let is_listed = plan.require_leniently(Listing::all(&NAMESPACE).named(name));
        let Some(namespace) = plan.objects.get(&NAMESPACE, "", name) else {
            let message = format!("Namespace {name} was not given, so no namespaceSelector on its labels matches");
            if is_listed {
                plan.warn(Code::InputIncomplete, &message);
            }
            return Some(Reason::new(Code::NamespaceMismatch, message));
        };
        first_unmet(self.by_labels.requirements(), &namespace.meta.labels, plan.allowance).map(unmet)
    }

    /// Requires what [`Scope::injected_pods`] reads, and says whether it is there.
    pub fn require_pods(&self, plan: &mut Planning<'_>) -> Result<bool> {
        let has_namespaces = self.by_labels.is_empty() || plan.require(Listing::all(&NAMESPACE))?;
        Ok(plan.require(Listing::of(&POD, self.namespace()).matching(&self.selector))? && has_namespaces)
    }

    /// The selected pods that have the set's sidecars, whether active or not, by namespace and name.
    pub fn injected_pods<'a>(&self, set: &str, objects: &'a Objects<'a>) -> Vec<&'a Pod<'a>> {
        let selects = |name: &str| {
            let fits = |namespace: &Object<'_>| self.by_labels.matches(&namespace.meta.labels);
            self.unmet_by_name(name).is_none()
                && (self.by_labels.is_empty() || objects.get(&NAMESPACE, "", name).is_some_and(fits))
        };
        let namespaces = objects.pods().chunk_by(|a, b| a.meta.namespace == b.meta.namespace);
        namespaces
            .filter(|pods| pods.first().is_some_and(|pod| selects(&pod.meta.namespace)))
            .flatten()
            .filter(|pod| self.selector.matches(&pod.meta.labels) && marks::lists_set(pod, set))
            .collect()
    }
}

/// Every pod asks every set, so the size of a selector must not count once it has failed: only the requirements that
/// are tried are charged, and the answer is abridged. Their values are sorted, as in any [`Selector`].
fn first_unmet(requirements: &[Requirement], labels: &[Label<'_>], allowance: &Allowance<'_>) -> Option<Requirement> {
    let is_met = |Requirement { key, rule }: &Requirement| match (rule, label(labels, key)) {
        (Rule::In(values) | Rule::NotIn(values), Some(value)) => {
            values.binary_search_by(|listed| listed.as_str().cmp(value)).is_ok() == matches!(rule, Rule::In(_))
        }
        (_, value) => rule.admits(value),
    };
    let is_paid = || super::cost::charge_requirement(labels.len(), allowance).is_ok();
    requirements.iter().find(|requirement| !is_paid() || !is_met(requirement)).map(abridged)
}

fn abridged(Requirement { key, rule }: &Requirement) -> Requirement {
    let few = |values: &[String]| {
        let rest = (values.len() > VALUES_SHOWN).then(|| "...".to_owned());
        values.iter().take(VALUES_SHOWN).map(|value| shortened(value)).chain(rest).collect()
    };
    let rule = match rule {
        Rule::Equals(value) => Rule::Equals(shortened(value)),
        Rule::In(values) => Rule::In(few(values)),
        Rule::NotIn(values) => Rule::NotIn(few(values)),
        Rule::Exists | Rule::DoesNotExist => rule.clone(),
    };
    Requirement { key: shortened(key), rule }
}
