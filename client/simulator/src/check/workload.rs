//! One workload: its pods, and the guarantees that each write to them must keep.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::consent::Consent;
use super::data::Data;
use super::recent::{Moment, Recent, Surprises};
use super::ruling::Ruling;
use super::slots::Nodes;
use super::tally::Tally;
use super::terms::Terms;
use super::{Guarantee, Verdict, budgets};
use crate::native::claims_of;
use crate::object::holds;
use crate::object::{LIFECYCLE_LABEL, items};
use crate::{Key, Object, Seconds, Settings};

const DELETE_LABEL: &str = "apps.kruise.io/specified-delete";

pub(super) struct Workload {
    pub manifest: Value,
    /// Those in force, which after an abort are not the `declared` ones.
    pub terms: Recent<Terms>,
    pub declared: Terms,
    pub ruling: Option<Ruling>,
    pub consent: Consent,
    pub data: Data,
    pub pods: BTreeMap<Key, Member>,
    /// By the manifests of the disruption budgets and the WorkloadSpread that concern it.
    pub budgets: BTreeMap<Key, Recent<Value>>,
    pub spread: Option<(Seconds, Value)>,
    /// Pods created by then may be out of place, because of a scaling or a refusal.
    pub unsettled_until: Seconds,
    /// Pods that the controller has had created since a user or a fault last did anything.
    pub created_unprompted: usize,
    /// Its replicas have been lowered, and the pods have yet to follow.
    pub is_scaling_in: bool,
    /// The live pods by the hash of their revision.
    by_hash: HashMap<String, usize>,
    in_service: Tally,
    /// When each terminating pod is seen to be so, and its hash.
    terminating: HashMap<Key, (Seconds, String)>,
    draining: BTreeSet<Key>,
    pub surprises: Surprises,
}

/// How a live pod is counted.
#[derive(Clone, PartialEq)]
pub(super) struct Member {
    pub hash: String,
    pub state: String,
    /// The name of its node in a DaemonSet, and otherwise its own.
    pub slot: String,
    is_labelled_to_go: bool,
    /// That label is not the one that a plan leaves on an outdated pod while a hook keeps it.
    is_named: bool,
    /// A restart of its sidecars spends their set's budget, and this one only once its kubelet reports it.
    pub in_service_since: Option<Seconds>,
    /// It serves again after an update in place, and only its lifecycle label lags. A disruption budget counts it.
    is_back: bool,
}

impl Member {
    fn of(pod: &Object) -> Self {
        let state = pod.label(LIFECYCLE_LABEL).unwrap_or("Normal").to_owned();
        let is_out = matches!(&*state, "PreparingUpdate" | "Updating" | "PreparingDelete");
        let is_sidecar = |container: &Value| items(&container["env"]).iter().any(|it| it["name"] == "IS_INJECTED");
        let serving_since = pod.serving_but_for(is_sidecar);
        let (in_service_since, is_back) =
            (serving_since.filter(|_| !is_out), serving_since.is_some() && state == "Updating");
        let is_labelled_to_go = pod.label(DELETE_LABEL).is_some();
        let is_named = pod.label(DELETE_LABEL).is_some_and(|value| value != "update");
        let slot = if pod.controller().is_some_and(|owner| owner.is("DaemonSet")) { pod.home() } else { pod.name() };
        Self {
            hash: pod.revision_hash().to_owned(),
            state,
            slot: slot.to_owned(),
            is_labelled_to_go,
            is_named,
            in_service_since,
            is_back,
        }
    }

    fn is_available(&self, min_ready: Seconds, now: Seconds) -> bool {
        self.state == "Normal" && self.in_service_since.is_some_and(|since| min_ready == 0 || since + min_ready <= now)
    }
}

/// Who is to answer for a change of a pod.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    Plan,
    /// A plan of a SidecarSet, which has limits of its own.
    Sidecars,
    User,
    /// Kubernetes' own controller for the workload.
    Owner,
    Fault,
}

impl Workload {
    pub fn new(manifest: Value, settings: &Settings, nodes: &Nodes, now: Seconds) -> Self {
        let (mut consent, mut data) = (Consent::default(), Data::default());
        let terms = Terms::of(&manifest, consent.declare(&manifest, false, now), settings, nodes);
        data.declare(&manifest, None, &terms, now);
        let (pods, budgets, by_hash, in_service, terminating, draining, surprises) = Default::default();
        Self {
            manifest,
            terms: Recent::new(terms.clone()),
            declared: terms,
            ruling: None,
            consent,
            data,
            pods,
            budgets,
            spread: None,
            unsettled_until: now,
            created_unprompted: 0,
            is_scaling_in: false,
            by_hash,
            in_service,
            terminating,
            draining,
            surprises,
        }
    }

    pub fn declare(&mut self, manifest: Value, settings: &Settings, nodes: &Nodes, moment: Moment) {
        let has_pods = !self.pods.is_empty() && self.replicas() > 0;
        let terms = Terms::of(&manifest, self.consent.declare(&manifest, has_pods, moment.now), settings, nodes);
        self.data.declare(&manifest, Some(&self.terms.current), &terms, moment.now);
        if terms.limits.replicas != self.replicas() || terms.slots != self.declared.slots {
            self.unsettled_until = self.unsettled_until.max(moment.now);
        }
        self.is_scaling_in |= terms.limits.replicas < self.replicas() || terms.slots != self.declared.slots;
        (self.declared, self.manifest) = (terms, manifest);
        let terms = self.ruled_terms();
        self.terms.replace(terms, moment);
        self.update_consent(moment.now);
    }

    pub fn see_nodes(&mut self, nodes: &Nodes, moment: Moment) {
        let terms = self.declared.clone().sized(&self.manifest, nodes);
        if terms.slots != self.declared.slots {
            (self.declared, self.is_scaling_in) = (terms, true);
            let terms = self.ruled_terms();
            self.terms.replace(terms, moment);
            self.update_consent(moment.now);
        }
    }

    pub fn replicas(&self) -> usize {
        self.terms.current.limits.replicas
    }

    /// A blue-green release runs a second set of pods.
    pub fn ceiling(&self, terms: &Terms) -> usize {
        terms.limits.ceiling + if self.consent.has_had_second_set { terms.limits.replicas } else { 0 }
    }

    pub fn update_consent(&mut self, now: Seconds) {
        self.consent.update(&self.terms, &self.by_hash, now);
        if self.manifest["apiVersion"] == "apps/v1" && self.manifest["kind"] == "StatefulSet" && self.replicas() == 0 {
            self.consent.take_for_complete();
        }
    }

    pub fn see_pod(&mut self, pod: &Object, is_gone: bool, cause: Cause, moment: Moment) -> Verdict {
        // A pod that has left the selector is let go, and runs on by itself.
        let is_released = !holds(&pod["metadata"]["labels"], &self.manifest["spec"]["selector"]["matchLabels"]);
        let (before, after) = self.recount(pod, is_gone || is_released, moment);
        if before == after {
            return Ok(());
        }
        let verdict = match cause {
            Cause::Plan => self.judge(pod, before.as_ref(), after.as_ref(), moment.now),
            Cause::User | Cause::Owner => self.judge_other(&pod.key, before.as_ref(), after.as_ref(), moment.now),
            _ => Ok(()),
        };
        if cause != Cause::Plan {
            self.surprises.add(&pod.key, moment);
        }
        if cause == Cause::User && after.as_ref().is_some_and(|pod| pod.is_named) {
            self.data.name(pod.name());
        }
        if cause != Cause::Plan && before.is_some() && after.is_none() {
            self.await_return(pod);
            self.excuse_unmovable(moment);
        }
        self.update_consent(moment.now);
        verdict
    }

    fn recount(&mut self, pod: &Object, is_gone: bool, moment: Moment) -> (Option<Member>, Option<Member>) {
        let after = (!is_gone && pod.is_live()).then(|| Member::of(pod));
        let before = self.pods.remove(&pod.key);
        for (member, sign) in before.iter().map(|it| (it, -1)).chain(after.iter().map(|it| (it, 1))) {
            self.in_service.count(member.in_service_since, sign);
            let pods = self.by_hash.remove(&member.hash).unwrap_or(0).saturating_add_signed(sign);
            self.by_hash.extend((pods > 0).then(|| (member.hash.clone(), pods)));
        }
        self.pods.extend(after.clone().map(|member| (pod.key.clone(), member)));
        self.draining.remove(&pod.key);
        self.draining.extend(after.as_ref().filter(|it| it.state == "PreparingDelete").map(|_| pod.key.clone()));
        if is_gone {
            self.terminating.remove(&pod.key);
        } else if pod.is_terminating() {
            self.terminating.entry(pod.key.clone()).or_insert((moment.seen_at(), pod.revision_hash().to_owned()));
        }
        (before, after)
    }

    /// A pod that is placed before its predecessor is seen to be gone can be moved only if the floor lets one go.
    fn excuse_unmovable(&mut self, moment: Moment) {
        if moment.seen_at() > moment.now && self.terms.current.limits.floor >= self.replicas() {
            self.unsettled_until = self.unsettled_until.max(moment.now);
        }
    }

    fn await_return(&mut self, pod: &Object) {
        let is_wanted = self.pods.len() < self.replicas() && !self.data.is_given_up(pod.name());
        let has_claims = !self.has_slots()
            && self.manifest["spec"]["volumeClaimTemplates"].is_array()
            && claims_of(pod).next().is_some();
        let is_leaving = pod.label(DELETE_LABEL).is_some() || pod.label(LIFECYCLE_LABEL) == Some("PreparingDelete");
        self.data.see_loss(pod.name(), is_wanted && has_claims && self.terms.current.reuses_claims && !is_leaving);
    }

    fn judge(&mut self, pod: &Object, before: Option<&Member>, after: Option<&Member>, now: Seconds) -> Verdict {
        let is_in_service = after.is_some_and(|pod| pod.in_service_since.is_some());
        if let Some(before) = before.filter(|pod| pod.in_service_since.is_some() && !is_in_service) {
            self.check_floor(&pod.key, before, now)?;
        }
        match (before, after) {
            (None, Some(new)) => self.check_creation(pod, new, now)?,
            (Some(before), None) => {
                if !self.has_slots() {
                    self.data.see_removal(pod, claims_of(pod).next().is_some());
                }
                self.check_removal(&pod.key, before, now)?;
            }
            _ => {}
        }
        // A ReplicaSet's pods follow its size, which is judged when it is written.
        let is_own = self.manifest["kind"] != "Deployment";
        let moved = after.filter(|after| is_own && before.is_none_or(|before| before.hash != after.hash));
        moved.map_or(Ok(()), |moved| self.check_move(moved, before.is_none(), now))
    }

    /// Others answer to a PodUnavailableBudget, and Kubernetes' StatefulSet to the partition that a Rollout gives it.
    fn judge_other(&self, pod: &Key, before: Option<&Member>, after: Option<&Member>, now: Seconds) -> Verdict {
        match (before, after) {
            // Once every pod has a revision, Kubernetes forgets the one before, whatever the partition.
            (None, Some(new)) if self.consent.was_alone(&new.hash) => Ok(()),
            // It knows nothing of an abort until the partition has been written.
            (None, Some(_)) if self.terms.current.aborted.is_some() => Ok(()),
            (None, Some(new)) if self.manifest["kind"] == "StatefulSet" && self.consent.has_rollout() => {
                self.check_move(new, true, now)
            }
            (Some(was), None) if was.in_service_since.is_some() && self.surprises.pods(now).next().is_none() => {
                let left = self.in_service.ready;
                let overspent = |terms: &Terms| {
                    let floor = budgets::floor(self, terms, false, now);
                    (left < floor && terms.wants(&was.slot))
                        .then(|| format!("{pod} was let go, which left {left} pods ready, and a budget keeps {floor}"))
                };
                Guarantee::Floor.unless_one_allows(self.terms.visible(now).map(overspent))
            }
            _ => Ok(()),
        }
    }

    fn check_move(&self, moved: &Member, is_new: bool, now: Seconds) -> Verdict {
        // Its user updates a pod by deleting it, and no step applies.
        if self.has_slots() && self.terms.visible(now).any(|terms| terms.is_manual && !terms.is_paused) {
            return Ok(());
        }
        let by_count = || self.check_consent(&moved.hash, || self.bound_for(&moved.hash, is_new, now), now);
        self.check_slot_consent(moved, now).unwrap_or_else(by_count)
    }

    /// The ready and the available pods. Of those in one slot, one counts.
    fn in_service(&self, terms: &Terms, now: Seconds) -> (usize, usize) {
        if !self.has_slots() {
            return (self.in_service.ready, self.in_service.available(terms.min_ready, now));
        }
        let has_served = |seconds: Seconds| {
            self.slots_with(terms, |pod| pod.in_service_since.is_some_and(|it| seconds == 0 || it + seconds <= now))
        };
        (has_served(0), has_served(terms.min_ready))
    }

    fn check_floor(&self, pod: &Key, was: &Member, now: Seconds) -> Verdict {
        if self.surprises.pods(now).any(|unseen| unseen == pod) {
            return Ok(());
        }
        let unseen = self.surprises.pods(now).count();
        let is_replaced = |terms: &Terms| {
            let seems_available = |key: &Key, pod: &Member| {
                let min_ready = if was.is_available(terms.min_ready, now) { terms.min_ready } else { 0 };
                pod.is_available(min_ready, now) || self.surprises.pods(now).any(|unseen| unseen == key)
            };
            self.has_slots() && self.pods.iter().any(|(key, it)| it.slot == was.slot && seems_available(key, it))
        };
        let shortfall = |terms: &Terms| {
            let (ready, available) = self.in_service(terms, now);
            let floor = if terms.wants(&was.slot) && !is_replaced(terms) { terms.limits.floor } else { 0 };
            // A Rollout's partition may keep slots empty, as the manifest's does.
            let may_be_empty = self.consent.has_had_rollout && terms.slots.as_ref().is_some_and(|it| it.may_be_empty);
            let filled = || self.pods.keys().filter(|other| *other != pod).count() + 1;
            let empty = if may_be_empty { terms.limits.replicas.saturating_sub(filled()) } else { 0 };
            let floor = floor.saturating_sub(empty);
            let back = if self.budgets.is_empty() { 0 } else { self.pods.values().filter(|pod| pod.is_back).count() };
            let counts = [
                ("available", available, if was.is_available(terms.min_ready, now) { floor } else { 0 }),
                ("ready", ready, floor),
                (
                    "ready",
                    self.in_service.ready + back,
                    if terms.wants(&was.slot) { budgets::floor(self, terms, terms.honours_budgets, now) } else { 0 },
                ),
            ];
            let (state, left, floor) = counts.into_iter().find(|(_, left, floor)| left + unseen < *floor)?;
            Some(format!("taking {pod} down left {left} pods {state}, below the floor of {floor}"))
        };
        Guarantee::Floor.unless_one_allows(self.terms.visible(now).map(shortfall))
    }

    fn check_creation(&mut self, pod: &Object, new: &Member, now: Seconds) -> Verdict {
        let excess = |terms: &Terms| {
            if self.has_slots() {
                return self.crowding(&pod.key, &new.slot, terms);
            }
            let seen = self.terminating.values().filter(|(seen_at, _)| terms.counts_terminating && *seen_at <= now);
            let replaced = if terms.replaces_draining { self.draining.len() } else { 0 };
            let (pods, ceiling) = (self.pods.len() + seen.count() - replaced, self.ceiling(terms));
            (pods > ceiling).then(|| format!("creating {} made {pods} pods, above the ceiling of {ceiling}", pod.key))
        };
        Guarantee::Ceiling.unless_one_allows(self.terms.visible(now).map(excess))?;
        self.created_unprompted += 1;
        // A pod may be replaced for its template, for its claims, for its size and for its place, and retry each subset.
        if self.created_unprompted > 10 * (self.ceiling(&self.terms.current) + 2) {
            return Err((
                Guarantee::Convergence,
                format!("{} pods were made with no new cause", self.created_unprompted),
            ));
        }
        self.data.see_creation(pod.name()).map_err(|problem| (Guarantee::Data, problem))
    }

    /// An available pod that the user has asked for must not go, only to be made again at the cost of an old one.
    fn check_removal(&self, pod: &Key, was: &Member, now: Seconds) -> Verdict {
        let is_asked_for = was.is_labelled_to_go || self.data.is_given_up(&pod.name) || self.spread.is_some();
        let is_available = self.terms.visible(now).all(|terms| was.is_available(terms.min_ready, now));
        let template =
            self.consent.template_of(&was.hash).filter(|_| is_available && !is_asked_for && !self.consent.has_canary);
        if self.has_slots() {
            return self.check_slot_removal(pod, was, template, now);
        }
        let entitled = template.and_then(|template| self.consent.entitlement(template, &self.terms, now));
        let left = self.by_hash.get(&was.hash).copied().unwrap_or(0);
        match entitled.filter(|&entitled| left + self.surprises.pods(now).count() < entitled) {
            Some(entitled) => Err((
                Guarantee::FullSpeed,
                format!("deleting the healthy {pod} left {left} of {entitled} updated pods"),
            )),
            None => Ok(()),
        }
    }

    /// The staying pods that have this hash and, where one is being created, those that a hook is preparing for it.
    fn bound_for(&self, hash: &str, counts_preparing: bool, now: Seconds) -> usize {
        let is_latest = self.terms.visible(now).all(|terms| Some(terms.template) == self.consent.template_of(hash));
        let counts_preparing = counts_preparing && is_latest && !self.terms.current.is_paused;
        let staying = self.pods.iter().filter(|(key, pod)| {
            let is_wanted = self.terms.visible(now).all(|terms| terms.wants(&pod.slot));
            is_wanted && !pod.is_labelled_to_go && pod.state != "PreparingDelete" && !self.data.is_given_up(&key.name)
        });
        staying.filter(|(_, pod)| pod.hash == hash || (counts_preparing && pod.state == "PreparingUpdate")).count()
    }

    fn check_consent(&self, hash: &str, pods: impl FnOnce() -> usize, now: Seconds) -> Verdict {
        let template = self.consent.template_of(hash);
        let Some(allowed) = template.and_then(|it| self.consent.allowance(it, &self.terms, now)) else { return Ok(()) };
        match pods() {
            pods if pods <= allowed => Ok(()),
            pods => {
                Err((Guarantee::Consent, format!("{pods} pods were given revision {hash}, and {allowed} are allowed")))
            }
        }
    }

    /// Judges a plan's growth of one of a Deployment's ReplicaSets.
    pub fn see_growth(&self, hash: &str, size: usize, now: Seconds) -> Verdict {
        self.check_consent(hash, || size, now)?;
        let mut stopping = self.terminating.iter().filter(|(_, (seen_at, other))| other != hash && *seen_at <= now);
        match stopping.next().filter(|_| self.terms.visible(now).all(|terms| terms.recreates)) {
            Some((pod, _)) => Err((Guarantee::Ceiling, format!("Recreate started a pod before {pod} was gone"))),
            None => Ok(()),
        }
    }
}
