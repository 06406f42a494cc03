//! Turns the cluster's writes into a report's lanes and steps.

use std::collections::HashMap;

use indicatif::ProgressBar;
use podplan_api::v1::{Reason, ReasonCode};
use podplan_simulator::{Actor, Figures, Key, Object, Observation, Seconds};

use super::report::{Lane, Report, Span, Stage, State, Step};
use super::{ZONE, figures, items, text_of};

const NAMES_PER_STEP: usize = 5;
/// The events that a timeline shows beside what the user does.
const RULINGS: [ReasonCode; 4] =
    [ReasonCode::CheckFailed, ReasonCode::CheckMissed, ReasonCode::GatesPassed, ReasonCode::ReleaseAborted];

pub struct Recorder {
    report: Report,
    origin: Seconds,
    lanes: HashMap<Key, usize>,
    zones: HashMap<String, String>,
    /// When and why each ReplicaSet was last resized, which is why its pods come and go.
    resized: HashMap<Key, (Seconds, Reason)>,
    progress: ProgressBar,
}

impl Recorder {
    pub fn new(progress: ProgressBar) -> Self {
        let (report, lanes, zones, resized) = Default::default();
        Self { report, origin: 0, lanes, zones, resized, progress }
    }

    /// Makes `now` time zero, and forgets all but the state of the pods.
    pub fn begin(&mut self, now: Seconds) {
        self.origin = now;
        let mut pods = std::mem::take(&mut self.report.pods);
        pods.retain(|lane| !lane.gone);
        self.lanes.clear();
        for (index, lane) in pods.iter_mut().enumerate() {
            let current = lane.spans.pop();
            lane.spans =
                Vec::from_iter(current.map(|it| Span { from: 0, to: 0, reason: "there at the start".into(), ..it }));
            self.lanes.insert(Key::new("Pod", &lane.namespace, &lane.name), index);
        }
        self.report = Report { pods, ..Report::default() };
    }

    pub fn stage(&mut self, now: Seconds, title: String) {
        self.report.stages.push(Stage { at: now - self.origin, title, steps_before: self.report.steps.len() });
        self.report.duration_seconds = now - self.origin;
    }

    /// Starts the progress bar again, for a stage in which up to every pod turns ready.
    pub fn show(&self, title: &str) {
        self.progress.set_message(crate::terminal::line(title));
        self.progress.set_position(0);
    }

    pub fn finish(&mut self, figures: &[Figures], requests: &[podplan_simulator::Requests]) -> Report {
        self.report.traffic = super::traffic::samples(requests, self.origin);
        figures::add(&mut self.report, figures, self.origin);
        self.progress.finish_and_clear();
        let mut report = std::mem::take(&mut self.report);
        for span in report.pods.iter_mut().filter(|lane| !lane.gone).filter_map(|lane| lane.spans.last_mut()) {
            span.to = report.duration_seconds;
        }
        report
    }

    pub fn observe(&mut self, seen: &Observation) {
        let Some(object) = seen.new.or(seen.old) else { return };
        let reasons = seen.events.iter().filter_map(|event| event.reason.as_ref());
        for reason in reasons.filter(|reason| RULINGS.contains(&reason.code())) {
            self.stage(seen.time, format!("{}: {}", object.key, reason.message));
        }
        if object.key.is("Pod") {
            self.see_pod(seen, object);
        } else if object.key.is("Node") {
            self.zones.insert(object.name().to_owned(), object.label(ZONE).unwrap_or_default().to_owned());
        } else {
            let resized = seen.old.is_none_or(|old| old["spec"]["replicas"] != object["spec"]["replicas"]);
            if let Some(reason) = seen.reason.filter(|_| resized && object.key.is("ReplicaSet")) {
                self.resized.insert(object.key.clone(), (seen.time, reason.clone()));
            }
        }
    }

    fn see_pod(&mut self, seen: &Observation, pod: &Object) {
        let at = seen.time - self.origin;
        let version = version(pod);
        let action = match (seen.old, seen.new) {
            (None, _) => Some("create"),
            (Some(old), new) if !old.is_terminating() && new.is_none_or(Object::is_terminating) => {
                Some(if seen.actor == Actor::System { "lose" } else { "delete" })
            }
            (Some(old), _) if self::version(old) != version => Some("restart"),
            _ => None,
        };
        if let Some(action) = action {
            let (code, reason) = self.cause(seen, pod);
            self.step(Step {
                at,
                action,
                count: 1,
                pods: vec![pod.name().to_owned()],
                version: version.clone(),
                code,
                reason,
            });
        }
        self.extend_lane(seen, pod, version);
    }

    fn cause(&self, seen: &Observation, pod: &Object) -> (String, String) {
        let resized =
            || self.resized.get(&pod.controller()?).filter(|(time, _)| *time == seen.time).map(|(_, why)| why);
        let planned = match seen.actor {
            Actor::Controller => seen.reason,
            Actor::Workloads => resized(),
            _ => None,
        };
        let (code, message) = match (planned, seen.actor) {
            (Some(why), _) => (why.code().as_str_name().trim_start_matches("REASON_CODE_"), why.message.as_str()),
            (_, Actor::User) => ("APPLIED", "a manifest was applied"),
            (_, Actor::Workloads) => ("OWNER", "its owner keeps its number of pods"),
            _ => ("FAULT", "it failed, or its node did"),
        };
        (code.to_owned(), message.to_owned())
    }

    fn step(&mut self, step: Step) {
        let since_stage = self.report.stages.last().map_or(0, |stage| stage.steps_before);
        let mut same_second = self.report.steps.iter_mut().skip(since_stage).rev().take_while(|it| it.at == step.at);
        match same_second.find(|it| (it.action, &it.code, &it.version) == (step.action, &step.code, &step.version)) {
            Some(batch) => {
                batch.count += 1;
                batch.pods.extend(step.pods.into_iter().filter(|_| batch.count <= NAMES_PER_STEP));
            }
            None => self.report.steps.push(step),
        }
    }

    fn extend_lane(&mut self, seen: &Observation, pod: &Object, version: String) {
        let at = seen.time - self.origin;
        let state = match pod.serving_since() {
            _ if !pod.is_live() => State::Terminating,
            Some(_) => State::Ready,
            None => State::Starting,
        };
        let index = *self.lanes.entry(pod.key.clone()).or_insert(self.report.pods.len());
        if index == self.report.pods.len() {
            let (name, namespace) = (pod.name().to_owned(), pod.key.namespace.to_string());
            self.report.pods.push(Lane { name, namespace, zone: String::new(), spans: Vec::new(), gone: false });
        }
        let last = self.report.pods.get(index).and_then(|lane| lane.spans.last());
        let changed = last.is_none_or(|last| last.state != state || last.version != version);
        let reason = (changed && seen.new.is_some())
            .then(|| if state == State::Ready { "it turned ready".to_owned() } else { self.cause(seen, pod).1 });
        let Some(lane) = self.report.pods.get_mut(index) else { return };
        if let Some(zone) = pod.node().filter(|_| lane.zone.is_empty()).and_then(|node| self.zones.get(node)) {
            lane.zone.clone_from(zone);
        }
        if reason.is_none() && seen.new.is_some() {
            return;
        }
        self.report.duration_seconds = at;
        if let Some(last) = lane.spans.last_mut() {
            last.to = at;
        }
        let Some(reason) = reason else {
            lane.gone = true;
            self.lanes.remove(&pod.key);
            return;
        };
        lane.spans.push(Span { from: at, to: at, state, version, reason });
        if state == State::Ready {
            let pods = self.lanes.len() as u64;
            self.progress.set_length(pods.max(self.progress.position() + 1));
            self.progress.inc(1);
        }
    }
}

/// The images of a pod's containers that keep running.
pub fn images(pod: &Object) -> impl Iterator<Item = &str> {
    let sidecars = items(&pod["spec"]["initContainers"]).iter().filter(|init| init["restartPolicy"] == "Always");
    sidecars.chain(items(&pod["spec"]["containers"])).map(|container| text_of(&container["image"]))
}

fn version(pod: &Object) -> String {
    images(pod).collect::<Vec<_>>().join(" + ")
}
