//! Applies the manifests to a simulated copy of the cluster, and lets it come to rest.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashSet},
    rc::Rc,
    time::SystemTime,
};

use podplan_api::v1::{self, Listing, ReasonCode};
use podplan_service::{diagnosis, verbs::changes};
use podplan_simulator::{Cluster, Error as Halt, InProcess, Key, Planner, START};
use serde_json::Value;

use super::{
    fates::Witness,
    report::{self, Report},
    stage::{Stage, key_of},
};
use crate::{
    error::Error,
    json::{items, text_of},
    kinds,
    simulate::{nodes, outcome, report::Outcome, scenario::Scenario},
};

/// How long other controllers are taken to need for a lifecycle hook.
const HOOK_SECONDS: u16 = 5;
const NEVER_PULLED: [&str; 3] = ["ImagePullBackOff", "ErrImagePull", "InvalidImageName"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// The first second, which is quick and shows most of what plans read.
    Opening,
    Whole,
}

/// Plans in this process, and notes what every plan reads.
#[derive(Clone, Default)]
struct Reader(Rc<RefCell<HashSet<Listing>>>);

impl Reader {
    fn note(&self, plan: Option<&v1::Plan>) {
        self.0.borrow_mut().extend(plan.into_iter().flat_map(|plan| plan.reads.iter().cloned()));
    }
}

impl Planner for Reader {
    fn plan_update(&self, request: v1::PlanUpdateRequest) -> Result<v1::PlanUpdateResponse, String> {
        InProcess.plan_update(request).inspect(|answer| self.note(answer.plan.as_ref()))
    }

    fn plan_injection(&self, request: v1::PlanInjectionRequest) -> Result<v1::PlanInjectionResponse, String> {
        InProcess.plan_injection(request).inspect(|answer| self.note(answer.plan.as_ref()))
    }

    fn plan_spread(&self, request: v1::PlanSpreadRequest) -> Result<v1::PlanSpreadResponse, String> {
        InProcess.plan_spread(request).inspect(|answer| self.note(answer.plan.as_ref()))
    }
}

/// The report holds only if the stage had all that was read.
pub fn play(
    stage: &Stage,
    options: &BTreeMap<String, String>,
    extent: Extent,
) -> (Vec<Listing>, Result<Report, Error>) {
    let (reader, witness) = (Reader::default(), Rc::new(RefCell::new(Witness::default())));
    let mut cluster = Cluster::new(reader.clone());
    cluster.settings.options.clone_from(options);
    // The simulator has no Deployment controller, so the planner sizes the ReplicaSets.
    cluster.settings.options.remove("native-deployments");
    (cluster.settings.max_operations, cluster.settings.hook_seconds) = (100_000, Some(HOOK_SECONDS));
    cluster.settings.review_objects = true;
    let mut report = Report { warnings: stage.gaps.iter().cloned().collect(), ..Report::default() };
    let judged = restore(&mut cluster, stage).and_then(|()| {
        let observer = witness.clone();
        cluster.observe(move |seen| observer.borrow_mut().observe(seen));
        report.objects = apply(&mut cluster, stage, &mut report.warnings)?;
        cluster.run(0)?;
        if extent == Extent::Whole {
            approve_to_the_end(&mut cluster, &witness)?;
        }
        outcome::judge(&cluster, &mut Vec::new())
    });
    let concluded = conclude(&cluster, judged).map(|(outcome, reason)| {
        report.describe(&mut cluster, stage, &witness.borrow());
        Report { outcome, reason, ..report }
    });
    (reader.0.take().into_iter().collect(), concluded)
}

fn conclude(cluster: &Cluster, judged: Result<(Outcome, String), Halt>) -> Result<(Outcome, String), Error> {
    match (cluster.breach(), judged) {
        (_, Err(halt @ (Halt::Input(_) | Halt::Refused(_) | Halt::Planner { .. }))) => {
            Err(Error::Input(halt.to_string()))
        }
        (Some(breach), _) => Ok((Outcome::LimitBroken, breach.to_string())),
        (None, judged) => Ok(judged.unwrap_or_else(|halt| (Outcome::Stalled, halt.to_string()))),
    }
}

fn restore(cluster: &mut Cluster, stage: &Stage) -> Result<(), Halt> {
    let (concerned, stored): (_, Vec<Value>) = (stage.concerned(), stage.stored.values().cloned().collect());
    let owners = stored.iter().filter_map(kinds::controller).map(key_of);
    // Kubelets and gateways go on working.
    let others = stage.stored.keys().filter(|key| !key.is("Pod") && !key.is("HTTPRoute")).cloned().chain(owners);
    cluster.tolerate_breaches().freeze(others.filter(|key| !concerned.contains(key)));
    for image in broken_images(&stored, &|image| is_reconfigured(stage, image)) {
        cluster.break_image(image);
    }
    let scenario = Scenario { stored, manifests: stage.manifests.clone(), stages: Vec::new(), events: None };
    let now = prost_types::Timestamp::from(SystemTime::now()).seconds - START;
    cluster
        .apply(nodes::make_up(nodes::Wishes::default(), &scenario))?
        .restore_at(scenario.stored, now)?
        .keep_figures();
    Ok(())
}

/// Whether a manifest changes a template that has the image, which may be the cure of its crashes.
fn is_reconfigured(stage: &Stage, image: &str) -> bool {
    stage.manifests.iter().any(|manifest| {
        let (template, stored) = (&manifest["spec"]["template"], stage.stored.get(&Key::of(manifest)));
        let has_image = items(&template["spec"]["containers"]).iter().any(|container| container["image"] == image);
        let is_same = |stored: &Value| changes::as_stored(&stored["spec"]["template"]) == changes::as_stored(template);
        has_image && !stored.is_some_and(is_same)
    })
}

/// Those that pods fail to start from, and that none runs.
fn broken_images<'o>(objects: &'o [Value], is_reconfigured: &dyn Fn(&str) -> bool) -> BTreeSet<&'o str> {
    let (mut failing, mut running) = (BTreeSet::new(), BTreeSet::new());
    for pod in objects.iter().filter(|object| object["kind"] == "Pod") {
        // A pod that cannot be read has failed the plans already.
        let failures: BTreeMap<String, String> = diagnosis::failures(&pod.to_string()).into_iter().flatten().collect();
        for (specs, statuses) in [("containers", "containerStatuses"), ("initContainers", "initContainerStatuses")] {
            for status in items(&pod["status"][statuses]) {
                let spec = items(&pod["spec"][specs]).iter().find(|spec| spec["name"] == status["name"]);
                let image = spec.map(|spec| text_of(&spec["image"]));
                let reason = failures.get(text_of(&status["name"])).map_or("", String::as_str);
                let is_crashing = reason == diagnosis::CRASH_LOOP;
                if NEVER_PULLED.contains(&reason) || (is_crashing && !image.is_some_and(is_reconfigured)) {
                    failing.extend(image);
                } else if status["ready"] == true {
                    running.extend(image);
                }
            }
        }
    }
    &failing - &running
}

/// A Rollout or a SidecarSet comes before the workloads that it is to apply to.
fn apply(cluster: &mut Cluster, stage: &Stage, warnings: &mut Vec<String>) -> Result<Vec<report::Applied>, Halt> {
    for key in cluster.subjects() {
        if cluster.plan(&key.path())?.operations.iter().any(|operation| !operation.housekeeping) {
            warnings.push(format!("{key} has work under way already, which is part of what is shown"));
        }
    }
    let mut manifests: Vec<&Value> = stage.manifests.iter().collect();
    manifests.sort_by_key(|manifest| Key::of(manifest).entry().is_none_or(|entry| entry.admission.is_none()));
    let mut applied = Vec::new();
    for manifest in manifests {
        let key = Key::of(manifest);
        let before = cluster.get(&key.path()).ok().cloned();
        let selector = |object: &Value| object["spec"]["selector"].clone();
        if manifest["apiVersion"] == "apps/v1" && before.as_ref().is_some_and(|it| selector(it) != selector(manifest)) {
            return Err(Halt::Input(format!("{key}: spec.selector cannot be changed")));
        }
        let after = cluster.apply(manifest.clone())?.get(&key.path())?;
        applied.push(report::Applied::of(manifest, before.as_deref(), after));
    }
    Ok(applied)
}

fn approve_to_the_end(cluster: &mut Cluster, witness: &RefCell<Witness>) -> Result<(), Halt> {
    let mut approved = HashSet::new();
    loop {
        let subjects = cluster.settle()?.subjects();
        let mut waiting = subjects.into_iter().filter_map(|key| {
            let plan =
                cluster.last_plan(&key.path()).ok().filter(|it| outcome::waits_for(it, ReasonCode::StepApproval))?;
            Some((key, plan.release.as_ref()?.step))
        });
        // One that an approval does not move is not approved for ever.
        let Some((rollout, step)) = waiting.find(|step| approved.insert(step.clone())) else { return Ok(()) };
        witness.borrow_mut().approvals.entry(rollout.clone()).or_default().push(step);
        cluster.approve(&rollout.path())?;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::broken_images;

    fn pod(state: &Value, restarts: u32) -> Value {
        let ready = state["running"].is_object();
        json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "shop", "name": "web-0", "uid": "0"},
            "spec": {"containers": [{"name": "app", "image": "web:2"}]},
            "status": {"phase": "Running", "containerStatuses": [
                {"name": "app", "ready": ready, "restartCount": restarts, "state": state},
            ]},
        })
    }

    fn waiting(reason: &str) -> Value {
        json!({"waiting": {"reason": reason}})
    }

    fn is_broken(pods: &[Value], reconfigured: bool) -> bool {
        broken_images(pods, &|_| reconfigured).contains("web:2")
    }

    #[test]
    fn a_crash_loop_breaks_an_image_in_either_state_that_the_kubelet_reports() {
        let exited = json!({"terminated": {
            "exitCode": 1, "startedAt": "2026-01-01T00:00:00Z", "finishedAt": "2026-01-01T00:00:02Z",
        }});
        assert!(is_broken(&[pod(&waiting("CrashLoopBackOff"), 3)], false));
        assert!(is_broken(&[pod(&exited, 3)], false));
        assert!(!is_broken(&[pod(&exited, 0)], false));
    }

    #[test]
    fn a_changed_template_may_cure_a_crash_but_not_a_failed_pull() {
        assert!(!is_broken(&[pod(&waiting("CrashLoopBackOff"), 3)], true));
        assert!(is_broken(&[pod(&waiting("ImagePullBackOff"), 0)], true));
    }

    #[test]
    fn an_image_that_another_pod_runs_is_not_broken() {
        let running = json!({"running": {"startedAt": "2026-01-01T00:00:00Z"}});
        assert!(!is_broken(&[pod(&waiting("CrashLoopBackOff"), 3), pod(&running, 0)], false));
    }
}
