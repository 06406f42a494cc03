//! Plays a scenario: its stages, approvals and faults, in the order of their times.

use std::{cell::RefCell, collections::HashSet, collections::VecDeque, rc::Rc};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use podplan_api::v1::ReasonCode;
use podplan_service::verbs::{self, Verb};
use podplan_simulator::{Cluster, Error as Halt, Incident, Key, Metrics, Seconds};
use serde_json::Value;

use super::args::{self, Approval, Fault};
use super::outcome::{self, waits_for};
use super::report::{Outcome, Report};
use super::{Simulate, checks, items, nodes, pod_spec, recorder::Recorder, scenario::Scenario, script::Events};
use crate::error::Error;

enum Due {
    Fault(Fault),
    Approval(Key),
    NextStage,
}

struct Player<'a> {
    args: &'a Simulate,
    cluster: Cluster,
    recorder: Rc<RefCell<Recorder>>,
    /// What is to happen at a time of the cluster's clock, earliest first.
    agenda: VecDeque<(Seconds, Due)>,
    /// The steps approved in this stage. One that an approval does not move is not approved for ever.
    approved: HashSet<(Key, Option<i64>)>,
}

pub fn play(args: &Simulate, scenario: Scenario) -> Result<Report, Error> {
    warn_of_unused_images(args, &scenario);
    let start: Vec<&Value> = scenario.stored.iter().chain(&scenario.manifests).collect();
    let mut warnings = Vec::from_iter(super::traces::missing(&start));
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} pods ready  {wide_msg}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    let progress = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
    let recorder = Rc::new(RefCell::new(Recorder::new(progress)));
    let (mut cluster, observer) = (Cluster::default(), recorder.clone());
    cluster.settings.options = args.options.iter().cloned().collect();
    // Each plan reads every pod, so a large batch is far quicker in one plan than in several.
    cluster.settings.max_operations = 100_000;
    cluster.tolerate_breaches().observe(move |seen| observer.borrow_mut().observe(seen));
    let mut player = Player { args, cluster, recorder, agenda: VecDeque::new(), approved: HashSet::new() };

    let judged = player.run(scenario).and_then(|()| outcome::judge(&player.cluster, &mut warnings));
    let mut recorder = player.recorder.borrow_mut();
    let report = recorder.finish(&player.cluster.take_figures(), &player.cluster.take_requests());
    let (outcome, reason) = match (player.cluster.breach().map(ToString::to_string), judged) {
        (_, Err(halt @ (Halt::Input(_) | Halt::Refused(_) | Halt::Planner { .. }))) => {
            return Err(Error::Input(halt.to_string()));
        }
        (None, Ok((Outcome::Done, _))) if report.pods.is_empty() => {
            return Err(Error::Input("no pod ever ran; give a workload, or pods for a SidecarSet".into()));
        }
        (Some(problem), _) => (Outcome::LimitBroken, problem),
        (None, Ok(judged)) => judged,
        (None, Err(halt)) => (Outcome::Stalled, halt.to_string()),
    };
    Ok(Report { outcome, reason, warnings, layout: outcome::layout(&player.cluster), ..report })
}

/// A mistyped image would make the run pass without its fault.
fn warn_of_unused_images(args: &Simulate, scenario: &Scenario) {
    for image in &args.broken_image {
        let specs = scenario.objects().flat_map(|object| [&object["spec"], pod_spec(object)]);
        let mut containers =
            specs.flat_map(|spec| items(&spec["containers"]).iter().chain(items(&spec["initContainers"])));
        if !containers.any(|container| container["image"] == *image) {
            crate::terminal::tell("warning", &format!("--broken-image: no container has the image {image}"));
        }
    }
}

impl Player<'_> {
    fn run(&mut self, scenario: Scenario) -> Result<(), Halt> {
        let args = self.args;
        self.recorder.borrow().show("starting");
        let scaled = args.scale.iter().map(|timed| match timed.fault {
            Fault::Scale { replicas, .. } => u64::from(replicas),
            _ => 0,
        });
        let wishes = nodes::Wishes { count: args.nodes, zones: &args.zones, more_pods: scaled.sum() };
        let nodes = nodes::make_up(wishes, &scenario);
        self.cluster.start_jitter(args.start_time.into(), args.jitter, args.seed);
        for image in &args.broken_image {
            self.cluster.break_image(image);
        }
        if let Some(Events { script, .. }) = &scenario.events {
            script.prepare(&mut self.cluster);
            self.cluster.settings.options.extend(args.options.iter().cloned());
        }
        self.cluster.apply(nodes)?.restore(scenario.stored)?;
        if let Some(events) = scenario.events {
            return self.follow(scenario.manifests, &events);
        }
        if scenario.stages.is_empty() {
            self.begin();
        }
        self.apply(scenario.manifests)?;
        self.settle()?;
        for (number, (name, manifests)) in scenario.stages.into_iter().enumerate() {
            if number == 0 {
                checks::start(&self.cluster);
                self.begin();
            } else {
                self.wait_for_stragglers()?;
            }
            self.recorder.borrow().show(&name);
            self.announce(format!("apply {name}"));
            let played = checks::stage(&self.cluster, &manifests).and_then(|()| self.apply(manifests));
            played.and_then(|()| self.settle()).map_err(|halt| match halt {
                Halt::Input(_) | Halt::Refused(_) | Halt::Planner { .. } => Halt::Input(format!("{name}: {halt}")),
                other => other,
            })?;
        }
        while !self.agenda.is_empty() {
            self.do_next()?;
            self.settle()?;
        }
        Ok(())
    }

    fn follow(&mut self, manifests: Vec<Value>, events: &Events) -> Result<(), Halt> {
        self.cluster.apply(manifests)?.settle()?;
        self.begin();
        for incident in &events.script.events {
            if !matches!(incident, Incident::Wait(_)) {
                self.announce(incident.to_string());
            }
            self.cluster.undergo(incident, &events.files)?;
            // What follows a breach may never end.
            if self.cluster.breach().is_some() {
                return Ok(());
            }
        }
        self.cluster.settle().map(drop)
    }

    fn begin(&mut self) {
        let (args, now) = (self.args, self.cluster.now());
        self.recorder.borrow_mut().begin(now);
        self.cluster.keep_figures();
        self.cluster.set_metrics(match args.metrics {
            args::Metrics::Healthy => Metrics::Healthy,
            args::Metrics::Failing => Metrics::Failing,
            args::Metrics::Missing => Metrics::Missing,
        });
        for timed in args.lose_pod.iter().chain(&args.lose_zone).chain(&args.scale).chain(&args.abort) {
            self.schedule(timed.at, Due::Fault(timed.fault.clone()));
        }
    }

    fn schedule(&mut self, after: u32, due: Due) {
        let time = self.cluster.now() + Seconds::from(after);
        self.agenda.insert(self.agenda.partition_point(|(other, _)| *other <= time), (time, due));
    }

    fn announce(&self, title: String) {
        self.recorder.borrow_mut().stage(self.cluster.now(), title);
    }

    /// Bare pods come last, so that admission knows what was applied beside them.
    fn apply(&mut self, manifests: Vec<Value>) -> Result<(), Halt> {
        self.approved.clear();
        let (pods, others): (Vec<_>, Vec<_>) = manifests.into_iter().partition(|manifest| manifest["kind"] == "Pod");
        self.cluster.apply(others)?.run(0)?.apply(pods)?;
        Ok(())
    }

    /// Runs until nothing is due but faults that come later.
    fn settle(&mut self) -> Result<(), Halt> {
        loop {
            let deadline = self.agenda.front().map_or(Seconds::MAX, |(time, _)| *time);
            if self.cluster.settle_before(deadline)? {
                self.schedule_approvals();
                if !self.agenda.iter().any(|(_, due)| matches!(due, Due::Approval(_))) {
                    return Ok(());
                }
            }
            self.do_next()?;
        }
    }

    /// Nobody can tell that a pod hangs before it has had its time to start, so the next stage waits that long.
    fn wait_for_stragglers(&mut self) -> Result<(), Halt> {
        if self.cluster.pods().iter().any(|pod| pod.serving_since().is_none()) {
            self.schedule(self.args.start_time + self.args.jitter, Due::NextStage);
            while self.agenda.iter().any(|(_, due)| matches!(due, Due::NextStage)) {
                self.do_next()?;
            }
        }
        Ok(())
    }

    fn schedule_approvals(&mut self) {
        let Approval::After(delay) = self.args.approve else { return };
        for rollout in self.cluster.list("Rollout") {
            let plan = self.cluster.last_plan(&rollout.key.path());
            let step = rollout["status"]["canaryStatus"]["currentStepIndex"].as_i64();
            if plan.is_ok_and(|plan| waits_for(plan, ReasonCode::StepApproval))
                && self.approved.insert((rollout.key.clone(), step))
            {
                self.schedule(delay, Due::Approval(rollout.key.clone()));
            }
        }
    }

    fn do_next(&mut self) -> Result<(), Halt> {
        let Some((time, due)) = self.agenda.pop_front() else { return Ok(()) };
        let wait = time - self.cluster.now();
        self.cluster.run(wait)?;
        match due {
            Due::NextStage => return Ok(()),
            Due::Approval(rollout) => {
                // The release may have been aborted since.
                if !waits_for(self.cluster.last_plan(&rollout.path())?, ReasonCode::StepApproval) {
                    return Ok(());
                }
                let step = &self.cluster.get(&rollout.path())?["status"]["canaryStatus"]["currentStepIndex"];
                self.announce(format!("approve step {step} of {rollout}"));
                self.cluster.approve(&rollout.path())?
            }
            Due::Fault(Fault::Abort(subject)) => return self.abort(subject.as_deref()),
            Due::Fault(Fault::LosePod(name)) => {
                let pod = self.find_pod(&name)?;
                self.announce(format!("lose {pod}"));
                self.cluster.lose(&format!("{}/{}", pod.namespace, pod.name))?
            }
            Due::Fault(Fault::LoseZone(zone)) => {
                self.announce(format!("lose zone {zone}"));
                self.cluster.lose_zone(&zone)?
            }
            Due::Fault(Fault::Scale { workload, replicas }) => {
                let workload = self.find_workload(workload.as_deref())?;
                self.announce(format!("scale {workload} to {replicas}"));
                self.cluster.scale(&workload.path(), replicas)?
            }
        };
        Ok(())
    }

    fn abort(&mut self, wanted: Option<&str>) -> Result<(), Halt> {
        let (releases, workloads) = (self.cluster.releases(), self.workloads());
        let named = releases.iter().chain(&workloads).find(|key| wanted.is_some_and(|name| is_named(key, name)));
        let is_under_way = |key: &&Key| {
            let release = self.cluster.last_plan(&key.path()).ok().and_then(|plan| plan.release.as_ref());
            release.is_some_and(|release| release.revision != release.stable_revision)
        };
        let under_way: Vec<&Key> = releases.iter().filter(is_under_way).collect();
        let subject = match (named, &under_way[..]) {
            (Some(named), _) => named,
            (None, [only]) if wanted.is_none() => only,
            _ => {
                let choices = under_way.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
                let problem = "--abort must name one release, as KIND/NAME@TIME";
                return Err(Halt::Input(format!("{problem}; at that time these are under way: [{choices}]")));
            }
        };
        self.announce(format!("abort {subject}"));
        let acted = self.cluster.command(&subject.path(), Verb::Abort)?;
        match acted.outcome {
            verbs::Outcome::Planned | verbs::Outcome::Unneeded => Ok(()),
            _ => Err(Halt::Input(format!("--abort: {}", acted.plan.summary))),
        }
    }

    fn find_pod(&self, name: &str) -> Result<Key, Halt> {
        let (pods, prefix) = (self.cluster.pods(), format!("{name}-"));
        let exact = pods.iter().find(|pod| pod.name() == name);
        let found = exact.or_else(|| pods.iter().find(|pod| pod.name().starts_with(&prefix)));
        let missing = || Halt::Input(format!("--lose-pod: no pod is named {name} or {prefix}... at that time"));
        found.map(|pod| pod.key.clone()).ok_or_else(missing)
    }

    fn workloads(&self) -> Vec<Key> {
        let kinds = ["CloneSet", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "UnitedDeployment"];
        let all = kinds.iter().flat_map(|kind| self.cluster.list(kind));
        all.filter(|it| it.controller().is_none()).map(|it| it.key.clone()).collect()
    }

    fn find_workload(&self, wanted: Option<&str>) -> Result<Key, Halt> {
        let all: Vec<Key> = self.workloads().into_iter().filter(|key| !key.is("DaemonSet")).collect();
        let mut found = all.iter().filter(|key| wanted.is_none_or(|name| is_named(key, name)));
        if let (Some(only), None) = (found.next(), found.next()) {
            return Ok(only.clone());
        }
        let choices = all.iter().map(Key::to_string).collect::<Vec<_>>().join(", ");
        Err(Halt::Input(format!("--scale must name one workload, as KIND/NAME=COUNT@TIME; there are: [{choices}]")))
    }
}

fn is_named(key: &Key, name: &str) -> bool {
    [key.name.to_string(), key.to_string(), key.path()].iter().any(|form| form.eq_ignore_ascii_case(name))
}
