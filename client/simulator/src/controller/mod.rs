//! A thin controller: it sends what a plan reads, and performs what comes back.

mod admission;
mod guard;
mod metrics;
mod perform;
mod planner;
mod view;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use podplan_api::v1::{self, Failure, Plan, Reason};
use podplan_service::kinds::{Rpc, TABLE};

use crate::agenda::Agenda;
use crate::api::Change;
use crate::clock::timestamp;
use crate::{Cluster, Error, Key, Object, Seconds};
use view::{View, coverage};

pub use metrics::Metrics;
pub(crate) use perform::request_of;
pub use planner::{InProcess, Planner, decode, encode};
pub(crate) use view::gather;

pub(crate) struct Controller {
    /// The plan and the reason of the operation under way.
    pub performing: Option<(u64, Reason)>,
    /// The events of that operation.
    pub announcing: Vec<v1::Event>,
    /// Those of every plan so far.
    pub warnings: BTreeSet<(Key, String)>,
    metrics: Metrics,
    planner: Box<dyn Planner>,
    view: View,
    subjects: BTreeMap<Key, Subject>,
    /// The subjects to plan now, by their place in line.
    due: BTreeSet<(usize, Key)>,
    requeues: Agenda,
    /// Requeues that would go on for ever, and so keep no run from settling.
    routine: Agenda,
    plans: u64,
    plans_this_instant: HashMap<Key, usize>,
    created_this_instant: usize,
    admissions: u64,
    /// The pods of a burst as submitted, each with what admission made of it.
    admitted: VecDeque<(serde_json::Value, admission::Verdict)>,
}

struct Subject {
    /// The verdict with which its status was last written, and until when new counts may wait.
    status: Option<(i32, Seconds)>,
    last_plan: Plan,
    failures: Vec<Failure>,
    /// The latest of each check.
    measurements: BTreeMap<String, v1::Measurement>,
}

impl Controller {
    pub fn new(planner: Box<dyn Planner>) -> Self {
        Self {
            performing: None,
            announcing: Vec::new(),
            warnings: BTreeSet::new(),
            metrics: Metrics::default(),
            routine: Agenda::default(),
            planner,
            view: View::default(),
            subjects: BTreeMap::new(),
            due: BTreeSet::new(),
            requeues: Agenda::default(),
            plans: 0,
            plans_this_instant: HashMap::new(),
            created_this_instant: 0,
            admissions: 0,
            admitted: VecDeque::new(),
        }
    }

    pub fn last_plan(&self, subject: &Key) -> Option<&Plan> {
        self.subjects.get(subject).map(|subject| &subject.last_plan)
    }

    pub fn next_time(&self) -> Option<Seconds> {
        self.view.delayed.keys().next().map(|&(time, _)| time).into_iter().chain(self.requeues.next_time()).min()
    }

    pub fn next_routine(&self) -> Option<Seconds> {
        self.routine.next_time()
    }

    pub fn begin_instant(&mut self) {
        self.plans_this_instant.clear();
        self.created_this_instant = 0;
        self.admitted.clear();
    }

    pub fn observe(&mut self, change: &Change, lag: Seconds, now: Seconds) {
        if lag > 0 {
            self.view.delayed.insert((now.saturating_add(lag), change.version), change.clone());
            return;
        }
        let Some(Change { key, old, new, .. }) = self.view.show(change) else { return };
        let is_subject = !key.is("Pod") || new.as_deref().is_some_and(crate::native::is_launching);
        if !is_subject {
            self.subjects.remove(&key);
        }
        let versions = || old.iter().chain(&new);
        for (subject, Subject { last_plan, .. }) in &self.subjects {
            let Some(place) = place_of(subject).filter(|place| !self.due.contains(place)) else { continue };
            let mut reads = last_plan.reads.iter().filter(|read| key.is(&read.kind)).map(coverage);
            if reads.any(|covers| versions().any(|object| covers(object))) {
                self.due.insert(place);
            }
        }
        self.due.extend(place_of(&key).filter(|_| is_subject));
        if new.is_none() {
            self.subjects.remove(&key);
            // A Deployment whose Rollout goes is a subject again.
            self.due.extend(old.as_deref().and_then(Object::rollout_target).as_ref().and_then(place_of));
        }
    }

    fn rollout_of(&self, workload: &Key) -> Option<&Key> {
        let mut rollouts = self.view.objects.list("Rollout", &workload.namespace);
        rollouts
            .find(|rollout| rollout.key.entry().is_some() && rollout.rollout_target().as_ref() == Some(workload))
            .map(|rollout| &rollout.key)
    }

    fn is_planned_by_rollout(&self, key: &Key) -> bool {
        key.entry().is_some_and(|entry| entry.is_native) && self.rollout_of(key).is_some()
    }

    fn take_due(&mut self, now: Seconds) -> Option<Key> {
        while let Some(entry) = self.view.delayed.first_entry().filter(|entry| entry.key().0 <= now) {
            let change = entry.remove();
            self.observe(&change, 0, now);
        }
        while let Some(key) = self.requeues.take_due(now).or_else(|| self.routine.take_due(now)) {
            self.due.extend(place_of(&key));
        }
        self.due.pop_first().map(|(_, key)| key)
    }

    /// Keeps the plan, measures what it asks for, and notes when to plan again.
    fn take_in(&mut self, key: &Key, plan: &Plan, now: Seconds) {
        let mut measurements = self.subjects.remove(key).map(|earlier| earlier.measurements).unwrap_or_default();
        for query in &plan.queries {
            let taken = self.metrics.measure(query, now);
            if measurements.insert(query.check.clone(), taken.clone()) != Some(taken) {
                self.due.extend(place_of(key));
            }
        }
        measurements.retain(|check, _| plan.release.iter().flat_map(|it| &it.checks).any(|it| it.name == *check));
        let (last_plan, status) = (plan.clone(), self.subjects.get(key).and_then(|known| known.status));
        self.subjects.insert(key.clone(), Subject { status, last_plan, failures: plan.failures.clone(), measurements });
        self.warnings.extend(plan.warnings.iter().map(|warning| (key.clone(), warning.message.clone())));
        if let Some(after) = plan.requeue_after {
            let seconds = after.seconds.saturating_add((after.nanos > 0).into()).max(1);
            let agenda = if self.metrics.is_routine(plan) { &mut self.routine } else { &mut self.requeues };
            agenda.add(key, now.saturating_add(seconds));
        }
    }
}

/// Where several subjects are due, those that guide the others go first.
fn place_of(subject: &Key) -> Option<(usize, Key)> {
    if subject.is("Pod") {
        return Some((usize::MAX, subject.clone()));
    }
    let entry = subject.entry()?;
    let rank = match (entry.rpc, entry.admission) {
        (Rpc::Spread, _) => 0,
        (Rpc::Update, Some(_)) => 1,
        (Rpc::Update, None) => 2,
    };
    let row = TABLE.iter().position(|other| other.kind == entry.kind)?;
    Some((rank * TABLE.len() + row, subject.clone()))
}

impl Cluster {
    /// Plans for a subject as the controller would now, and performs nothing.
    pub fn plan(&self, subject: &str) -> Result<Plan, Error> {
        self.plan_for(&self.get(subject)?.key)
    }

    /// The objects that the controller plans for.
    pub fn subjects(&self) -> Vec<Key> {
        let all = TABLE.iter().flat_map(|entry| self.controller.view.objects.list(entry.kind.kind, ""));
        let places: BTreeSet<_> = all.filter_map(|object| place_of(&object.key)).collect();
        let is_planned = |key: &Key| !self.controller.is_planned_by_rollout(key) && !self.frozen.contains(key);
        places.into_iter().map(|(_, key)| key).filter(is_planned).collect()
    }

    pub(crate) fn plan_for(&self, key: &Key) -> Result<Plan, Error> {
        self.plan_with(key, |_| {})
    }

    /// Plans with the request's objects in the order that `arrange` gives them.
    pub(crate) fn plan_with(&self, key: &Key, arrange: impl Fn(&mut [v1::Json])) -> Result<Plan, Error> {
        let Controller { planner, view, subjects, .. } = &self.controller;
        let known = subjects.get(key);
        let listed = known.map(|subject| subject.last_plan.reads.clone()).unwrap_or_default();
        let (now, max_operations) = (Some(timestamp(self.now)), self.settings.max_operations);
        let answer = view.gather(Some(key), listed, |mut objects| {
            arrange(&mut objects.items);
            let options = self.settings.options.clone();
            let failures = known.map(|subject| subject.failures.clone()).unwrap_or_default();
            let plan = if key.entry().is_some_and(|entry| entry.rpc == Rpc::Spread) {
                let form = Some(v1::plan_spread_request::Form::Objects(objects));
                planner
                    .plan_spread(v1::PlanSpreadRequest {
                        now,
                        options,
                        form,
                        max_operations,
                        failures,
                        pods: Vec::new(),
                    })?
                    .plan
            } else {
                let form = Some(v1::plan_update_request::Form::Objects(objects));
                let measurements = known.iter().flat_map(|it| it.measurements.values().cloned()).collect();
                let request =
                    v1::PlanUpdateRequest { now, options, form, max_operations, failures, edit: None, measurements };
                planner.plan_update(request)?.plan
            };
            Ok((plan, ()))
        });
        answer.map(|(plan, ())| plan).map_err(|problem| Error::Planner { subject: key.to_string(), problem })
    }

    /// Reconciles one subject that is due. False: there is none.
    pub(crate) fn step_controller(&mut self) -> Result<bool, Error> {
        let controller = &mut self.controller;
        let Some(key) = controller.take_due(self.now) else { return Ok(false) };
        controller.requeues.cancel(&key);
        controller.routine.cancel(&key);
        if controller.view.objects.get(&key).is_none()
            || controller.is_planned_by_rollout(&key)
            || self.frozen.contains(&key)
        {
            return Ok(true);
        }
        let mut plan = self.plan_for(&key)?;
        self.check_for_loop(&key, &plan)?;
        if let Some(unexplained) =
            plan.operations.iter().find(|it| it.reason.as_ref().is_none_or(|why| why.message.is_empty()))
        {
            let problem = format!("{} has no reason", perform::describe(unexplained));
            return Err(Error::Planner { subject: key.to_string(), problem });
        }
        // The plan's own writes are judged by its own reads.
        self.controller.take_in(&key, &plan, self.now);

        self.defer_counts(&key, &mut plan);
        let limit = self.settings.perform_first.unwrap_or(usize::MAX).max(1);
        let failed = self.perform(&key, &plan.operations[..plan.operations.len().min(limit)])?;
        if !failed.is_empty() {
            self.controller.requeues.add(&key, self.now + 1);
        } else if plan.operations.len() > limit {
            self.controller.due.extend(place_of(&key));
        }
        if let Some(subject) = self.controller.subjects.get_mut(&key) {
            let same_call =
                |a: &Failure, b: &Failure| (a.verb, &a.target, &a.subresource) == (b.verb, &b.target, &b.subresource);
            subject.failures.retain(|old| !failed.iter().any(|new| same_call(old, new)));
            subject.failures.extend(failed);
        }
        Ok(true)
    }

    fn defer_counts(&mut self, key: &Key, plan: &mut Plan) {
        let Some(subject) = self.controller.subjects.get_mut(key) else { return };
        let due = subject.status.filter(|(verdict, _)| *verdict == plan.verdict).map(|(_, due)| due);
        match due.filter(|due| self.now < *due && plan.operations.last().is_some_and(|it| it.deferrable)) {
            Some(due) => {
                plan.operations.pop();
                self.controller.requeues.add(key, due);
            }
            None if plan.operations.iter().any(|it| it.subresource == "status" && *it.name == *key.name) => {
                subject.status = Some((plan.verdict, self.now + Seconds::from(self.settings.defer_counts_seconds)));
            }
            None => {}
        }
    }

    /// Even at one operation for each plan, an instant's work takes a few plans for each object.
    fn check_for_loop(&mut self, subject: &Key, plan: &Plan) -> Result<(), Error> {
        let plans = self.controller.plans_this_instant.entry(subject.clone()).or_default();
        *plans += 1;
        let replicas =
            self.api.objects.get(subject).and_then(|subject| subject["spec"]["replicas"].as_u64()).unwrap_or(0);
        // What a runaway plan creates must not raise its own allowance.
        let objects = self.api.objects.count().saturating_sub(self.controller.created_this_instant);
        if *plans <= objects.saturating_add(replicas as usize).saturating_add(20).saturating_mul(10) {
            return Ok(());
        }
        let next = plan.operations.first().map(perform::describe).unwrap_or_default();
        Err(Error::Restless(format!("{subject} was planned {plans} times at {}s, and still has: {next}", self.now)))
    }
}
