//! The cluster: the path of a write, and the passing of time.

use std::collections::{HashMap, HashSet, VecDeque};

use podplan_api::v1::ReasonCode::{SubsetCreated, SubsetResized, SubsetUpdated};
use serde_json::{Value, json};

use crate::agenda::Agenda;
use crate::api::{ApiServer, Change, Written, patched};
use crate::check::{Checker, Moment};
use crate::controller::Controller;
use crate::native::{Kubelet, Scheduler};
use crate::{Action, Actor, Error, Event, InProcess, Key, Object, Planner, Request, Seconds, Settings, events};

/// A run in which no pod has changed for this long, and over this many wake-ups, is only retrying.
const QUIET: (Seconds, u32) = (900, 20);
const LONGEST_SETTLING: Seconds = 7 * 24 * 3600;

/// A cluster in virtual time. It starts with no nodes. Writes take effect at once; everything that reacts to them
/// does so in [`run`](Self::run) and [`settle`](Self::settle).
pub struct Cluster {
    /// How the controller behaves. May be changed at any time.
    pub settings: Settings,
    pub(crate) now: Seconds,
    pub(crate) api: ApiServer,
    pub(crate) scheduler: Scheduler,
    pub(crate) kubelet: Kubelet,
    pub(crate) workloads: Agenda,
    pub(crate) controller: Controller,
    pub(crate) hooks: Agenda,
    pub(crate) gateways: Agenda,
    /// How many pods mount each claim.
    pub(crate) mounts: HashMap<Key, usize>,
    pub(crate) unused_claims: VecDeque<Key>,
    pub(crate) growing_claims: Agenda,
    pub(crate) checker: Checker,
    pub(crate) halts_at_breach: bool,
    pub(crate) events: Vec<Event>,
    pub(crate) announced: Vec<podplan_api::v1::Event>,
    /// Every approval that a command has planned.
    pub(crate) approvals: Vec<crate::commands::Approval>,
    /// What no controller looks after.
    pub(crate) frozen: HashSet<Key>,
    pub(crate) last_applied: HashMap<Key, Value>,
    pub(crate) observer: Option<events::Observer>,
    pub(crate) garbage: VecDeque<Key>,
}

impl Default for Cluster {
    fn default() -> Self {
        Self::new(InProcess)
    }
}

impl Cluster {
    pub fn new(planner: impl Planner + 'static) -> Self {
        Self {
            settings: Settings::default(),
            now: 0,
            api: ApiServer::default(),
            scheduler: Scheduler::default(),
            kubelet: Kubelet::default(),
            workloads: Agenda::default(),
            controller: Controller::new(Box::new(planner)),
            hooks: Agenda::default(),
            gateways: Agenda::default(),
            mounts: HashMap::new(),
            unused_claims: VecDeque::new(),
            checker: Checker::default(),
            halts_at_breach: true,
            events: Vec::new(),
            announced: Vec::new(),
            approvals: Vec::new(),
            frozen: HashSet::new(),
            last_applied: HashMap::new(),
            observer: None,
            garbage: VecDeque::new(),
            growing_claims: Agenda::default(),
        }
    }

    /// Lets this much time pass. With 0, does all that is due now.
    pub fn run(&mut self, seconds: Seconds) -> Result<&mut Self, Error> {
        let end = self.now.saturating_add(seconds.max(0));
        self.finish_instant()?;
        while let Some(next) = self.next_time().filter(|&next| next <= end) {
            self.now = next;
            self.finish_instant()?;
        }
        self.now = end;
        Ok(self)
    }

    /// Lets time pass until nothing more is due, or nothing but retries that get nowhere.
    pub fn settle(&mut self) -> Result<&mut Self, Error> {
        self.settle_before(Seconds::MAX)?;
        Ok(self)
    }

    /// Like [`settle`](Self::settle), but stops short of `deadline`. False: more is due then or later.
    pub fn settle_before(&mut self, deadline: Seconds) -> Result<bool, Error> {
        let start = self.now;
        let (mut last_progress, mut idle_wake_ups) = (start, 0);
        self.finish_instant()?;
        while let Some(next) = self.next_work().and(self.next_time()) {
            if self.now - last_progress >= QUIET.0
                && idle_wake_ups >= QUIET.1
                && self.kubelet.agenda.next_time().is_none()
            {
                break;
            }
            // A run that has broken Convergence would go on for ever.
            if self.checker.breach.as_ref().is_some_and(|breach| breach.guarantee == crate::Guarantee::Convergence) {
                break;
            }
            if next >= deadline {
                return Ok(false);
            }
            if self.now - start > LONGEST_SETTLING {
                let last = self.events.iter().rev().take(4).map(|event| format!("{:?} {}", event.kind, event.pod.key));
                let last = last.collect::<Vec<_>>().join(", ");
                return Err(Error::Restless(format!("pods are still changing after a week, last: {last}")));
            }
            let events = self.events.len() + self.announced.len();
            self.now = next;
            self.finish_instant()?;
            (last_progress, idle_wake_ups) = if self.events.len() + self.announced.len() > events {
                (next, 0)
            } else {
                (last_progress, idle_wake_ups + 1)
            };
        }
        Ok(true)
    }

    fn next_time(&self) -> Option<Seconds> {
        self.next_work().into_iter().chain(self.controller.next_routine()).min()
    }

    fn next_work(&self) -> Option<Seconds> {
        [
            self.kubelet.agenda.next_time(),
            self.workloads.next_time(),
            self.hooks.next_time(),
            self.gateways.next_time(),
            self.growing_claims.next_time(),
            self.controller.next_time(),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// Kubernetes comes to rest before each plan, so that one plan sees all that happened in a second.
    fn finish_instant(&mut self) -> Result<(), Error> {
        self.controller.begin_instant();
        while self.collect_garbage()?
            || self.step_scheduler()?
            || self.step_kubelet()?
            || self.step_claims()?
            || self.step_growth()?
            || self.step_hooks()?
            || self.step_gateways()?
            || self.step_workloads()?
            || self.step_controller()?
        {}
        Ok(())
    }

    /// Takes a write through admission and the API server. The outer error ends the run; the inner one is a refusal.
    pub(crate) fn write(&mut self, request: Request) -> Result<Written, Error> {
        let manifest = self.manifest_after(&request);
        self.write_as(request, manifest)
    }

    /// `manifest` is what the user's manifest says afterwards, if the write changes that.
    pub(crate) fn write_as(&mut self, request: Request, manifest: Option<(Key, Value)>) -> Result<Written, Error> {
        let actor = request.actor;
        let written = match self.submit(request) {
            Ok(change) => change,
            Err(Error::Refused(status)) => return Ok(Err(status)),
            Err(error) => return Err(error),
        };
        if let Some((key, manifest)) = manifest.or_else(|| self.manifest_of_subset(written.as_ref()?)) {
            let key = written.as_ref().map_or(key, |change| change.key.clone());
            let moment = self.moment();
            self.checker.declare(&key, manifest, &self.settings, moment);
        }
        if let Some(change) = &written {
            self.announce(change, actor)?;
        }
        Ok(Ok(written))
    }

    /// What the user's manifest of an object says once this write is made.
    fn manifest_after(&self, request: &Request) -> Option<(Key, Value)> {
        let Request { actor: Actor::User, action, key, subresource, body } = request else { return None };
        let edited = |object: &Value| patched(key, object.clone(), body).ok();
        let manifest = match action {
            Action::Create => Some(body.clone()),
            Action::Patch if subresource.is_empty() => {
                edited(self.checker.manifest(key)?).or_else(|| edited(self.api.objects.get(key)?))
            }
            _ => None,
        };
        Some((key.clone(), manifest?))
    }

    /// A UnitedDeployment is to its workloads what a user is to others.
    fn manifest_of_subset(&self, change: &Change) -> Option<(Key, Value)> {
        let code = self.controller.performing.as_ref()?.1.code();
        let written = change.new.as_ref().filter(|_| [SubsetCreated, SubsetUpdated, SubsetResized].contains(&code))?;
        let mut manifest =
            written.controller().is_some_and(|owner| owner.is("UnitedDeployment")).then(|| written.json.clone())?;
        // Its own controller may have added defaults since.
        if let Some(declared) = self.checker.manifest(&change.key).filter(|_| code == SubsetResized) {
            *manifest.pointer_mut("/spec/template")? = declared["spec"]["template"].clone();
        }
        Some((change.key.clone(), manifest))
    }

    pub(crate) fn moment(&self) -> Moment {
        Moment { now: self.now, lag: self.settings.view_lag }
    }

    pub(crate) fn halt_at_breach(&mut self) -> Result<(), Error> {
        self.checker.breach.take_if(|_| self.halts_at_breach).map_or(Ok(()), |breach| Err(Error::Breach(breach.into())))
    }

    fn submit(&mut self, request: Request) -> Result<Option<Change>, Error> {
        self.api.authorize(&request)?;
        let Request { actor, action, key, subresource, body } = request;
        Ok(match action {
            Action::Create => {
                let object = match actor {
                    _ if key.is("Pod") => self.admit_pod(body, false)?,
                    Actor::User | Actor::Controller => self.admit_object(&key, None, body)?,
                    _ => body,
                };
                // Admission may have named it.
                let key = Key::of(&object);
                self.api.create(&key, object, self.now).inspect_err(|_| self.checker.see_refusal(&key, self.now))?
            }
            Action::Patch => {
                let old = self.api.stored(&key)?;
                let mut new = patched(&key, old.json.clone(), &body)?;
                if actor == Actor::User && subresource.is_empty() {
                    new = self.admit_edit(&old, self.admit_object(&key, Some(&old), new)?)?;
                }
                self.guard_pod(&old, Some(&new), &subresource, actor)?;
                self.api.update(&old, new, &subresource)?
            }
            Action::Delete => {
                self.guard_pod(&*self.api.stored(&key)?, None, &subresource, actor)?;
                if body["propagationPolicy"] == "Orphan" {
                    self.orphan_dependants(&key)?;
                }
                self.api.delete(&key, &body, self.now)?
            }
        })
    }

    /// Sets these fields of an object's status, on behalf of Kubernetes itself.
    pub(crate) fn report_status(&mut self, object: &Object, status: &Value) -> Result<(), Error> {
        if status.as_object().into_iter().flatten().any(|(field, value)| object["status"][field] != *value) {
            self.write(
                Request::new(Actor::System, Action::Patch, &object.key, json!({"status": status})).on("status"),
            )??;
        }
        Ok(())
    }

    /// Tells every component about a change.
    pub(crate) fn announce(&mut self, change: &Change, actor: Actor) -> Result<(), Error> {
        let now = self.now;
        let announced = std::mem::take(&mut self.controller.announcing);
        if let Some(observer) = &mut self.observer {
            let (old, new) = (change.old.as_deref(), change.new.as_deref());
            let reason = self.controller.performing.as_ref().map(|(_, reason)| reason);
            observer(&events::Observation { time: now, actor, old, new, reason, events: &announced });
        }
        self.announced.extend(announced);
        self.scheduler.observe(change);
        self.controller.observe(change, if actor == Actor::Controller { 0 } else { self.settings.view_lag }, now);
        self.observe_workloads(change);
        self.observe_garbage(change, actor);
        self.track_claims(change.old.as_deref(), change.new.as_deref());
        self.checker.observe(change, actor, self.moment());
        self.observe_gateways(change);
        self.check_traffic(change, actor);
        if let Some(pod) =
            change.new.as_ref().filter(|_| change.key.is("ConfigMap")).and_then(|barrier| barrier.controller())
        {
            self.kubelet.agenda.add(&pod, now);
        }
        if !change.key.is("Pod") {
            return self.halt_at_breach();
        }
        self.observe_hooks(change);
        self.kubelet.observe(change, now);
        if let Some((kind, pod)) = events::classify(change) {
            let (plan, reason) = self.controller.performing.clone().unzip();
            self.events.push(Event { kind, time: now, pod: pod.clone(), actor, plan, reason });
        }
        self.halt_at_breach()
    }
}
