//! Consent: how many pods the user has allowed on each of a workload's templates.
//!
//! Where a controller could rightly read a race in two ways, the more generous reading holds.

use std::collections::HashMap;

use serde_json::Value;

use super::limits::part_of;
use super::recent::{Moment, Recent};
use super::terms::Terms;
use crate::Seconds;
use crate::object::holds;
use crate::object::{items, text};

#[derive(Default)]
pub(super) struct Consent {
    templates: Vec<Template>,
    latest: usize,
    /// The template behind each revision's hash.
    by_hash: HashMap<String, usize>,
    /// By its hash, what each revision holds, and every template that it has been taken for.
    stored: HashMap<String, (Value, Vec<usize>)>,
    rollout: Option<DeclaredSteps>,
    /// A Rollout takes over the partition and the pause, and clears them when it hands the workload back.
    pub has_had_rollout: bool,
    pub has_had_second_set: bool,
    /// The steps' pods are a canary Deployment's.
    pub has_canary: bool,
    /// The hashes of such a Deployment's revisions that the workload itself does not have.
    canaries: HashMap<String, usize>,
}

/// The most traffic that any approved step gives a template.
#[derive(Clone, Copy, Default)]
pub(super) struct Granted {
    /// In percent.
    pub weight: f64,
    pub has_matches: bool,
    /// No such step leaves traffic to the pods' numbers.
    pub is_all_routed: bool,
}

#[derive(Default)]
struct Template {
    manifest: Value,
    /// It has been on every pod with nothing holding it back, so going back to it needs no consent.
    is_released: bool,
    /// At some time nothing held it back.
    was_unheld: bool,
    most_pods: usize,
    was_alone: bool,
    release: Option<Release>,
}

/// A template's way through the steps of a Rollout.
#[derive(Default)]
struct Release {
    /// The furthest step that it may have reached without a timed pause, from 0.
    step: usize,
    /// The sizes of all steps that it may have reached.
    sizes: Vec<Value>,
    /// The fewest replicas by which the controller may judge whether a step covers them all.
    replicas: usize,
    /// The Rollout's status has named it.
    is_announced: bool,
    was_paused: bool,
    weight: u64,
    has_matches: bool,
    has_unrouted: bool,
}

struct DeclaredSteps {
    steps: Vec<Step>,
    routes: Vec<Routes>,
    is_paused: bool,
    pauses_last: bool,
    seen_at: Seconds,
}

#[derive(PartialEq)]
struct Step {
    size: Value,
    is_timed: bool,
}

/// What a step routes: its weight, and whether it has matches.
type Routes = (Option<u64>, bool);

impl Consent {
    /// Makes the manifest's template the latest, and returns its position.
    pub fn declare(&mut self, manifest: &Value, has_pods: bool, now: Seconds) -> usize {
        let template = &manifest["spec"]["template"];
        let known = self.templates.iter().position(|known| known.manifest == *template);
        if known == Some(self.latest) {
            return self.latest;
        }
        self.latest = known.unwrap_or(self.templates.len());
        if known.is_none() {
            self.templates.push(Template { manifest: template.clone(), ..Template::default() });
        }
        let takes_steps = self.rollout.as_ref().is_some_and(|rollout| rollout.seen_at <= now);
        let latest = &mut self.templates[self.latest];
        latest.is_released |= !has_pods;
        if takes_steps {
            let release = latest.release.get_or_insert_with(|| Release { replicas: usize::MAX, ..Release::default() });
            release.is_announced = false;
        } else {
            latest.release = None;
        }
        self.latest
    }

    /// `None`: the Rollout is gone, or disabled.
    pub fn declare_rollout(&mut self, manifest: Option<&Value>, replicas: usize, moment: Moment) {
        self.has_had_rollout = true;
        let before = self.rollout.take();
        let Some(strategy) = manifest.map(|manifest| &manifest["spec"]["strategy"]) else {
            self.templates.iter_mut().for_each(|template| (template.release, template.was_unheld) = (None, true));
            return;
        };
        let (pauses_last, block) =
            (strategy["blueGreen"].is_object(), strategy.get("blueGreen").unwrap_or(&strategy["canary"]));
        let steps: Vec<Step> = items(&block["steps"]).iter().map(Step::read).collect();
        let has_routes = !items(&block["trafficRoutings"]).is_empty();
        let routes = items(&block["steps"]).iter().map(|step| routes_of(if has_routes { step } else { &Value::Null }));
        let routes = routes.collect();
        self.has_had_second_set |= pauses_last;
        self.has_canary = manifest.is_some_and(has_canary);
        if let Some(before) = before.as_ref().filter(|before| before.steps != steps) {
            for release in self.templates.iter_mut().filter_map(|template| template.release.as_mut()) {
                release.carry_over(&before.steps, &steps, replicas);
            }
        }
        let seen_at = before.map_or(moment.seen_at(), |before| before.seen_at);
        self.rollout =
            Some(DeclaredSteps { steps, routes, pauses_last, is_paused: strategy["paused"] == true, seen_at });
    }

    /// Notes which of the user's templates a ControllerRevision or a ReplicaSet holds. It may have defaults besides.
    pub fn add_revision(&mut self, hash: &str, stored: &Value) {
        let fullest = self.fullest_in(stored);
        let (_, taken_for) = self.stored.entry(hash.to_owned()).or_insert_with(|| (stored.clone(), Vec::new()));
        taken_for.extend(fullest);
        self.by_hash.extend(fullest.map(|position| (hash.to_owned(), position)));
    }

    pub fn add_canary(&mut self, hash: &str, stored: &Value) {
        // A patch of its metadata may have replaced a label.
        let template = self.fullest_in(stored).unwrap_or(self.latest);
        self.canaries.entry(hash.to_owned()).or_insert(template);
    }

    /// `None`: any.
    pub fn granted_traffic(&self, position: usize, terms: &Recent<Terms>, now: Seconds) -> Option<Granted> {
        if terms.visible(now).all(|terms| terms.aborted == Some(position)) {
            return Some(Granted::default());
        }
        let release = self.templates.get(position).filter(|it| !it.is_released && !it.was_unheld)?.release.as_ref()?;
        let takes_all =
            |size: &Value| terms.visible(now).any(|it| part_of(size, it.limits.replicas) >= it.limits.replicas);
        let leaves_old = self.has_canary || self.has_had_second_set || !release.sizes.iter().any(takes_all);
        let is_all_routed = !release.has_unrouted && leaves_old && terms.current.limits.replicas > 0;
        Some(Granted { weight: release.weight as f64, has_matches: release.has_matches, is_all_routed })
    }

    pub fn fullest_in(&self, stored: &Value) -> Option<usize> {
        let fitting = self.templates.iter().enumerate().filter(|(_, template)| holds(stored, &template.manifest));
        fitting.max_by_key(|(_, template)| template.manifest.to_string().len()).map(|(position, _)| position)
    }

    /// The user's template that a stored one was made from.
    pub fn declared_as(&self, stored: &Value) -> Option<&Value> {
        Some(&self.templates[self.fullest_in(stored)?].manifest)
    }

    fn release_of(&mut self, hash: &str) -> Option<&mut Release> {
        let position = if self.stands_for(hash, self.latest) { self.latest } else { self.template_of(hash)? };
        self.templates[position].release.as_mut()
    }

    /// Lets a revision go past this step, counted from 1.
    pub fn approve(&mut self, hash: &str, step: usize) {
        self.release_of(hash).into_iter().for_each(|release| release.step = release.step.max(step));
    }

    /// A revision that every pod has had needs no steps to come back by `undo`.
    pub fn undo_to(&mut self, hash: &str) {
        if self.was_alone(hash) {
            self.approve(hash, usize::MAX);
        }
    }

    /// Going back to the stable template needs no consent.
    pub fn abort_to(&mut self, stable: usize) {
        self.templates[stable].is_released = true;
    }

    /// No approval of an aborted attempt counts for the next.
    pub fn retry(&mut self, position: usize) {
        if let Some(release) = &mut self.templates[position].release {
            *release = Release { replicas: release.replicas, ..Release::default() };
        }
    }

    pub fn has_revisions(&self) -> bool {
        !self.by_hash.is_empty()
    }

    pub fn template_of(&self, hash: &str) -> Option<usize> {
        self.by_hash.get(hash).or(self.canaries.get(hash)).copied()
    }

    /// Whether the revision is that of this template, or of one that differs from it only by defaults.
    pub fn stands_for(&self, hash: &str, position: usize) -> bool {
        let (Some(own), Some((stored, taken_for))) = (self.template_of(hash), self.stored.get(hash)) else {
            return self.canaries.get(hash) == Some(&position);
        };
        let wanted = &self.templates[position].manifest;
        let own = &self.templates[own].manifest;
        // A UnitedDeployment labels each template with its revision, and may write it again without its defaults.
        let is_rewritten = wanted["metadata"]["labels"]["apps.kruise.io/controller-revision-hash"].is_string();
        taken_for.contains(&position) || (holds(stored, wanted) && (holds(wanted, own) || is_rewritten))
    }

    /// At 0 replicas, Kubernetes' StatefulSet forgets the revision before, as if every pod had had the latest.
    pub fn take_for_complete(&mut self) {
        self.templates[self.latest].was_alone = true;
    }

    /// Whether the revision has been the only one that pods had.
    pub fn was_alone(&self, hash: &str) -> bool {
        self.template_of(hash).is_some_and(|position| self.templates[position].was_alone)
    }

    /// Whether the workload's own spec alone decides which pods may get this template.
    pub fn is_awaited(&self, position: usize) -> bool {
        let is_latest_known = self.by_hash.values().any(|&known| known == self.latest);
        is_latest_known
            && !self.has_had_rollout
            && self.templates.get(position).is_some_and(|template| !template.is_released)
    }

    pub fn has_rollout(&self) -> bool {
        self.rollout.is_some()
    }

    /// Takes in a write of the Rollout's status: the controller's progress, or the user's approval or jump.
    pub fn see_status(&mut self, before: &Value, after: &Value, is_by_user: bool) {
        let template = self.template_of(text(&after["podTemplateHash"])).unwrap_or(self.latest);
        let Some(release) = self.templates.get_mut(template).and_then(|it| it.release.as_mut()) else { return };
        let number = |key: &str| after[key].as_u64().unwrap_or(0) as usize;
        if !is_by_user {
            release.is_announced = true;
        } else if after["nextStepIndex"] != before["nextStepIndex"] {
            release.step = release.step.max(number("nextStepIndex").saturating_sub(1));
        } else if after["currentStepState"] == "StepReady" {
            release.step = release.step.max(number("currentStepIndex"));
        }
    }

    /// Works out what follows from the present terms, and from `pods`, which counts the live pods by their hash.
    pub fn update(&mut self, terms: &Recent<Terms>, pods: &HashMap<String, usize>, now: Seconds) {
        for (hash, &count) in pods {
            if let Some(template) = self.template_of(hash) {
                self.templates[template].most_pods = self.templates[template].most_pods.max(count);
                self.templates[template].was_alone |= pods.len() == 1;
            }
        }
        for terms in terms.visible(now) {
            let only_its_pods = pods.keys().all(|hash| self.template_of(hash).is_none_or(|it| it == terms.template));
            let Some(template) = self.templates.get_mut(terms.template) else { continue };
            let is_unheld = match template.release.as_mut().zip(self.rollout.as_ref()) {
                Some((release, rollout)) => release.grant(rollout, terms.limits.replicas),
                None => self.has_had_rollout || !terms.holds_back(),
            };
            if is_unheld {
                (template.release, template.was_unheld) = (None, true);
                template.is_released |= only_its_pods;
            }
        }
    }

    /// The most pods that may have this template. `None`: any number.
    pub fn allowance(&self, position: usize, terms: &Recent<Terms>, now: Seconds) -> Option<usize> {
        if terms.visible(now).all(|terms| terms.aborted == Some(position)) {
            return Some(0);
        }
        let template = self.templates.get(position).filter(|template| !template.is_released)?;
        let most_replicas = terms.visible(now).map(|terms| terms.limits.replicas).max().unwrap_or(0);
        if let Some(release) = &template.release {
            let most = release.sizes.iter().map(|size| part_of(size, most_replicas)).max();
            return (!template.was_unheld).then_some(most.unwrap_or(0));
        }
        let allowed = |terms: &Terms| match terms.partition {
            _ if self.has_had_rollout => None,
            _ if terms.template != position => (!template.was_unheld).then_some(0),
            _ if terms.is_paused => Some(template.most_pods),
            partition => partition.map(|kept| terms.limits.replicas - kept),
        };
        // A manifest that differs only by defaults gets no revision of its own, and an earlier one stands for it.
        let is_latest_known = self.by_hash.values().any(|&known| known == self.latest);
        terms.visible(now).map(allowed).try_fold(0, |most, pods| Some(most.max(pods?))).filter(|_| is_latest_known)
    }

    /// The pods that the template is surely meant to have, where something holds it back from the others.
    pub fn entitlement(&self, position: usize, terms: &Recent<Terms>, now: Seconds) -> Option<usize> {
        let template = self.templates.get(position).filter(|template| !template.is_released)?;
        let entitled = |terms: &Terms| match &template.release {
            _ if terms.template != position || terms.is_paused => None,
            Some(release) if !release.is_announced || release.was_paused => None,
            Some(release) => release.sizes.iter().map(|size| part_of(size, terms.limits.replicas)).min(),
            None => terms.partition.filter(|_| !self.has_had_rollout).map(|kept| terms.limits.replicas - kept),
        };
        terms.visible(now).map(entitled).min()?
    }
}

fn has_canary(rollout: &Value) -> bool {
    let (spec, style) =
        (&rollout["spec"], text(&rollout["metadata"]["annotations"]["rollouts.kruise.io/rolling-style"]));
    let asks = if spec["workloadRef"].is_object() {
        spec["strategy"]["canary"]["enableExtraWorkloadForCanary"] == true
    } else {
        spec["strategy"]["canary"].is_object() && !style.eq_ignore_ascii_case("partition")
    };
    asks && spec.get("workloadRef").unwrap_or(&spec["objectRef"]["workloadRef"])["kind"] == "Deployment"
}

fn routes_of(step: &Value) -> Routes {
    let weight = text(&step["traffic"]).trim_end_matches('%').parse().ok().or(step["weight"].as_u64());
    (weight, !items(&step["matches"]).is_empty())
}

impl Step {
    fn read(step: &Value) -> Self {
        let size = step.get("replicas").cloned().unwrap_or_else(|| format!("{}%", step["weight"]).into());
        Self { size, is_timed: !step["pause"]["duration"].is_null() }
    }
}

impl Release {
    /// Adds the steps that approvals and timed pauses open. True once no step is left to wait at.
    fn grant(&mut self, rollout: &DeclaredSteps, replicas: usize) -> bool {
        if !self.is_announced {
            self.replicas = self.replicas.min(replicas);
        }
        self.was_paused |= rollout.is_paused;
        if rollout.is_paused {
            return false;
        }
        for (index, step) in rollout.steps.iter().enumerate() {
            if !self.sizes.contains(&step.size) {
                self.sizes.push(step.size.clone());
            }
            let (weight, has_matches) = rollout.routes[index];
            self.weight = self.weight.max(weight.unwrap_or(0));
            self.has_matches |= has_matches;
            self.has_unrouted |= weight.is_none() && !has_matches;
            if index >= self.step && !step.is_timed {
                return !rollout.pauses_last
                    && index + 1 == rollout.steps.len()
                    && part_of(&step.size, self.replicas) == self.replicas;
            }
        }
        true
    }

    /// Edited steps count as approved up to the same place, or up to the last one that asks for no more pods.
    fn carry_over(&mut self, before: &[Step], steps: &[Step], replicas: usize) {
        let is_covered = |step: &Step| {
            let mut totals = (self.replicas.min(replicas).max(1)..=replicas.max(self.replicas.min(10_000))).take(100);
            totals.any(|total| self.sizes.iter().any(|size| part_of(&step.size, total) <= part_of(size, total)))
        };
        let same_place = match steps.len() == before.len() {
            true => self.step.max(self.sizes.len().saturating_sub(1)),
            false => self.step.min(before.iter().zip(steps).take_while(|(before, step)| before == step).count()),
        };
        self.step = steps.iter().rposition(is_covered).unwrap_or(0).max(same_place);
    }
}
