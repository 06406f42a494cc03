//! Data: which claims the user has asked to be rid of, which pods must return, and which names must not.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::terms::Terms;
use crate::object::holds;
use crate::object::{items, text};
use crate::{Object, Seconds};

#[derive(Default)]
pub(super) struct Data {
    /// By how many pods the replicas were lowered since the workload was last at rest, less the claims that went.
    lowered_by: usize,
    lowered_at: Option<Seconds>,
    /// Pods whose claims may go: named by the user, or taken by a scale-in.
    given_up: BTreeSet<String>,
    reuse_was_off: bool,
    /// The first ordinal whose claims a retention policy has given up since the workload was last at rest.
    first_given_up: Option<u64>,
    /// The claim templates that the user's edits have brought in.
    changed_templates: Vec<Value>,
    templates: Option<Value>,
    /// Lost pods that left a place empty, each with whether a pod that was not lost has been created since.
    awaited: BTreeMap<String, bool>,
    lost: BTreeSet<String>,
    /// Names that a scale-in has freed, each with whether its claims are gone too.
    freed: HashMap<String, bool>,
}

impl Data {
    pub fn declare(&mut self, manifest: &Value, before: Option<&Terms>, terms: &Terms, now: Seconds) {
        let lowered_by = before.map_or(0, |before| before.limits.replicas.saturating_sub(terms.limits.replicas));
        self.lowered_by += lowered_by;
        self.lowered_at = (lowered_by > 0).then_some(now).or(self.lowered_at);
        self.first_given_up =
            self.first_given_up.into_iter().chain(terms.slots.as_ref().and_then(|it| it.first_given_up)).min();
        self.reuse_was_off |= !terms.reuses_claims;
        self.awaited.clear();
        items(&manifest["spec"]["scaleStrategy"]["podsToDelete"]).iter().for_each(|name| self.name(text(name)));
        let templates = &manifest["spec"]["volumeClaimTemplates"];
        if self.templates.replace(templates.clone()).is_some_and(|before| before != *templates) {
            self.changed_templates.extend_from_slice(items(templates));
        }
    }

    pub fn name(&mut self, pod: &str) {
        self.given_up.insert(pod.to_owned());
        self.awaited.remove(pod);
    }

    pub fn is_given_up(&self, pod: &str) -> bool {
        self.given_up.contains(pod)
    }

    /// A scale-in that is over excuses no later deletion.
    pub fn come_to_rest(&mut self, terms: &Terms) {
        self.first_given_up = terms.slots.as_ref().and_then(|slots| slots.first_given_up);
        (self.lowered_by, self.lowered_at) = (0, None);
    }

    pub fn see_loss(&mut self, pod: &str, must_return: bool) {
        self.lost.insert(pod.to_owned());
        self.awaited.extend(must_return.then(|| (pod.to_owned(), false)));
    }

    /// A lost pod whose place another has taken.
    pub fn passed_over(&self) -> Option<&String> {
        self.awaited.iter().find(|(_, is_passed_over)| **is_passed_over).map(|(pod, _)| pod)
    }

    pub fn see_removal(&mut self, pod: &Object, has_claims: bool) {
        if self.lowered_at.is_some_and(|lowered| pod.created_at() < lowered) {
            self.freed.insert(pod.name().to_owned(), !has_claims);
        }
    }

    pub fn see_creation(&mut self, pod: &str) -> Result<(), String> {
        self.awaited.remove(pod);
        if !self.lost.remove(pod) {
            self.awaited.values_mut().for_each(|is_passed_over| *is_passed_over = true);
        }
        match self.freed.remove(pod) {
            Some(true) => Err(format!("Pod/{pod} took a name that a scale-in had freed")),
            _ => Ok(()),
        }
    }

    /// Judges the deletion of a StatefulSet's claim.
    pub fn see_ordinal_claim_go(&self, claim: &Object, ordinal: u64) -> Result<(), String> {
        let is_given_up = self.first_given_up.is_some_and(|first| ordinal >= first);
        if is_given_up { Ok(()) } else { Err(format!("{} was deleted, and no policy asked for that", claim.key)) }
    }

    /// Judges the controller's deletion of a claim of this pod.
    pub fn see_claim_go(&mut self, claim: &Object, pod: &str, replaces_changed: bool) -> Result<(), String> {
        let is_its_template =
            |template: &&Value| claim.name() == format!("{}-{pod}", text(&template["metadata"]["name"]));
        let mut changed = self.changed_templates.iter().filter(is_its_template);
        if self.reuse_was_off || (replaces_changed && changed.any(|it| !holds(&claim["spec"], &it["spec"]))) {
            self.awaited.remove(pod);
            return Ok(());
        }
        if !self.given_up.contains(pod) {
            let unasked = || format!("{} was deleted, and nobody asked for that", claim.key);
            self.lowered_by = self.lowered_by.checked_sub(1).ok_or_else(unasked)?;
            self.name(pod);
        }
        self.freed.entry(pod.to_owned()).and_modify(|is_gone| *is_gone = true);
        Ok(())
    }
}
