//! What happens in one run: edits and faults at any moment, and then a last release that must end well.

use std::collections::BTreeMap;

use fastrand::Rng;
use podplan_simulator::{ImageNames, Incident, Metrics, Quirks, Resize, Script, Settings};
use serde_json::{Value, json};

use super::manifest::Object;
use super::world::{World, pick, set};
use super::{Run, fields};

const REPOSITORIES: [&str; 3] = ["app", "log", "proxy"];
const VERSION_LABEL: &str = "metadata labels apps.kruise.io/sidecarset-custom-version";

struct Story {
    world: World,
    events: Vec<Incident>,
    files: BTreeMap<String, Vec<Value>>,
    /// Every version of each object.
    versions: Vec<Vec<Value>>,
}

pub fn run(mut world: World) -> Run {
    let start = crate::nodes().into_iter().chain(world.objects.iter().map(Object::render)).collect();
    let script = behaviour(&mut world.rng, world.options.clone());
    let versions = world.objects.iter().map(|object| vec![object.manifest.clone()]).collect();
    let mut story = Story { world, events: Vec::new(), files: BTreeMap::new(), versions };
    // Each run has only some kinds of event, so that those few meet each other often.
    let chapters: Vec<Chapter> =
        CHAPTERS.into_iter().filter(|_| story.world.rng.bool()).chain([Story::release as Chapter]).collect();
    for _ in 0..story.world.rng.usize(2..12) {
        pick(&mut story.world.rng, &chapters)(&mut story);
        let pause = pick(&mut story.world.rng, &[0, 0, 1, 1, 2, 4, 7, 12, 25, 90, 400]);
        story.events.push(Incident::Wait(pause));
    }
    story.finish();
    Run { start, script: Script { events: story.events, ..script }, files: story.files }
}

fn behaviour(rng: &mut Rng, options: BTreeMap<String, String>) -> Script {
    use {ImageNames::*, Resize::*};
    let controller = Settings {
        options,
        max_operations: pick(rng, &[0, 0, 0, 0, 4]),
        perform_first: pick(rng, &[None, None, None, Some(1), Some(2)]),
        view_lag: pick(rng, &[0, 0, 0, 1, 3]),
        hook_seconds: Some(pick(rng, &[1, 6, 30])),
        review_objects: rng.bool(),
        defer_counts_seconds: pick(rng, &[0, 5, 5]),
        ..Settings::default()
    };
    let kubelet = Quirks {
        image_names: pick(rng, &[AsInSpec, Normalised, Normalised, OriginalTag, NewestTag]),
        retags: REPOSITORIES.map(|name| (format!("{name}:1-copy"), format!("{name}:1"))).into(),
        notice_seconds: pick(rng, &[0, 1, 1, 4]),
        stop_seconds: pick(rng, &[2, 2, 25]),
        clock_skew_seconds: pick(rng, &[0, 0, 3, 40]),
        resize: pick(rng, &[Applied, Applied, Delayed, Deferred, Infeasible, Unsupported]),
        reports_exits: rng.bool(),
    };
    Script {
        controller,
        kubelet,
        broken_images: REPOSITORIES.into_iter().flat_map(fields::broken_images).collect(),
        crashing_images: REPOSITORIES.map(|name| format!("{name}:crashing")).into(),
        start_seconds: (0..3).map(|_| rng.u16(1..12)).collect(),
        events: Vec::new(),
    }
}

type Chapter = fn(&mut Story);

const CHAPTERS: [Chapter; 21] = [
    Story::release_in_steps,
    Story::release,
    Story::edit,
    Story::edit,
    Story::edit_and_release,
    Story::scale,
    Story::scale_and_back,
    Story::apply_again,
    Story::approve,
    Story::approve_by_command,
    Story::abort,
    Story::undo,
    Story::change_metrics,
    Story::lose_pod,
    Story::trouble_pod,
    Story::mark_pod,
    Story::refuse,
    Story::upheave,
    Story::change_node,
    |story| story.events.push(Incident::Heal),
    |story| story.events.push(Incident::Rest),
];

impl Story {
    fn any_object(&mut self, wanted: impl Fn(&Object) -> bool) -> Option<usize> {
        let fitting: Vec<usize> = (0..self.world.objects.len()).filter(|&at| wanted(&self.world.objects[at])).collect();
        self.world.rng.choice(fitting)
    }

    fn any_pod(&mut self) -> usize {
        self.world.rng.usize(..8)
    }

    /// Applies the object as it now is.
    fn apply(&mut self, at: usize) {
        let is_released = |other: &Object| other.kind() == "Rollout" && other.name() == self.world.objects[at].name();
        let has_rollout = self.world.objects.iter().any(is_released);
        let (object, first) = (&mut self.world.objects[at], &self.versions[at][0]);
        // A held Deployment is Recreate already, so no controller can see that edit.
        if has_rollout && object.kind() == "Deployment" {
            set(&mut object.manifest, "spec strategy type", first["spec"]["strategy"]["type"].clone());
        }
        let file = format!("{:02}-{}-{}.yaml", self.files.len() + 1, object.kind().to_lowercase(), object.name());
        self.files.insert(file.clone(), vec![object.render()]);
        self.versions[at].push(object.manifest.clone());
        self.events.push(Incident::Apply(file));
    }

    /// `choose` picks an image of the object's repository.
    fn set_image(&mut self, at: usize, choose: impl FnOnce(&mut Rng, &str) -> String) {
        let (object, version) = (&mut self.world.objects[at], self.files.len());
        let is_sidecar = object.kind() == "SidecarSet";
        let image = choose(&mut self.world.rng, if is_sidecar { object.name() } else { "app" });
        let form = object.manifest["spec"]["template"]
            .as_object()
            .and_then(|forms| forms.keys().find(|key| key.ends_with("Template")));
        let workload = form.map(|form| format!("spec template {form} ")).unwrap_or_default();
        let pod = if is_sidecar { "" } else { "spec template " };
        set(&mut object.manifest, &format!("{workload}{pod}spec containers 0 image"), image.into());
        if is_sidecar {
            set(&mut object.manifest, VERSION_LABEL, format!("v{version}").into());
        }
    }

    fn release(&mut self) {
        let Some(at) = self.any_object(is_updated) else { return };
        self.set_image(at, |rng, name| pick(rng, &fields::images(name)));
        self.apply(at);
    }

    /// Few of the other chapters take a release beyond its first step.
    fn release_in_steps(&mut self) {
        self.release();
        for _ in 0..self.world.rng.u32(1..=3) {
            self.events.extend([Incident::Wait(pick(&mut self.world.rng, &[25, 60])), Incident::Approve]);
        }
    }

    fn vary(&mut self, at: usize) {
        let World { rng, objects, .. } = &mut self.world;
        for _ in 0..rng.usize(1..=2).min(objects[at].fields.len()) {
            let field = rng.usize(..objects[at].fields.len());
            objects[at].vary(field, rng);
        }
    }

    fn edit(&mut self) {
        let Some(at) = self.any_object(|object| !object.fields.is_empty()) else { return };
        self.vary(at);
        self.apply(at);
    }

    fn edit_and_release(&mut self) {
        let Some(at) = self.any_object(is_updated) else { return };
        self.vary(at);
        let World { rng, objects, .. } = &mut self.world;
        if let Some(replicas) = objects[at].manifest["spec"].get_mut("replicas").filter(|_| rng.u32(..3) == 0) {
            *replicas = pick(rng, &[0, 1, 2, 6]).into();
        }
        self.set_image(at, |rng, name| pick(rng, &fields::images(name)));
        self.apply(at);
    }

    /// Returns the workload, and the replicas that it had.
    fn scale_to(&mut self, choices: &[u32]) -> Option<(usize, Value)> {
        let at = self.any_object(|object| object.manifest["spec"]["replicas"].is_number())?;
        let replicas = pick(&mut self.world.rng, choices).into();
        let before = std::mem::replace(&mut self.world.objects[at].manifest["spec"]["replicas"], replicas);
        self.apply(at);
        Some((at, before))
    }

    fn scale(&mut self) {
        self.scale_to(&[0, 1, 2, 3, 4, 5, 6, 8]);
    }

    fn scale_and_back(&mut self) {
        let Some((at, before)) = self.scale_to(&[0, 0, 1, 2]) else { return };
        self.events.push(Incident::Wait(pick(&mut self.world.rng, &[0, 2, 10, 60])));
        self.world.objects[at].manifest["spec"]["replicas"] = before;
        self.apply(at);
    }

    /// A revert, or a GitOps tool's sync.
    fn apply_again(&mut self) {
        let Some(at) = self.any_object(|_| true) else { return };
        self.world.objects[at].manifest = pick(&mut self.world.rng, &self.versions[at]);
        self.apply(at);
    }

    fn approve(&mut self) {
        let jump = Incident::Jump(self.world.rng.u32(1..=3));
        self.events
            .push(pick(&mut self.world.rng, &[Incident::Approve, Incident::Approve, Incident::ApproveAll, jump]));
    }

    fn approve_by_command(&mut self) {
        let rng = &mut self.world.rng;
        let step = Incident::ApproveStep(pick(rng, &[1, 1, 2, 3]));
        let first = pick(rng, &[step.clone(), step.clone(), step.clone(), Incident::ApproveRest]);
        let again = [Incident::Wait(pick(rng, &[0, 2, 90])), pick(rng, &[step, Incident::RepeatApprovals])];
        self.events.extend([Incident::Wait(pick(rng, &[0, 90])), first].into_iter().chain(again));
    }

    fn abort(&mut self) {
        if self.world.rng.bool() {
            self.release();
            self.events.push(Incident::Wait(pick(&mut self.world.rng, &[0, 1, 4, 12, 40])));
        }
        self.events.push(pick(&mut self.world.rng, &[Incident::Abort, Incident::Abort, Incident::Retry]));
    }

    fn undo(&mut self) {
        // Without a Rollout, Kubernetes' own sets are none of podplan's business.
        let is_subject = |object: &Object| object.is_kruise() || object.kind() == "Deployment";
        let Some(at) = self.any_object(|object| is_updated(object) && is_subject(object)) else { return };
        let object = &self.world.objects[at];
        self.events.push(Incident::Undo(format!("{}/{}", object.kind(), object.name())));
    }

    fn change_metrics(&mut self) {
        let metrics = pick(&mut self.world.rng, &[Metrics::Failing, Metrics::Missing, Metrics::Healthy]);
        self.events.push(Incident::Metrics(metrics));
    }

    fn lose_pod(&mut self) {
        let pod = self.any_pod();
        self.events.push(pick(&mut self.world.rng, &[Incident::Lose(pod), Incident::Evict(pod)]));
    }

    fn trouble_pod(&mut self) {
        let pod = self.any_pod();
        let flap = [Incident::Sicken(pod), Incident::Wait(3), Incident::Heal, Incident::Wait(2)];
        match self.world.rng.u32(..3) {
            0 => self.events.push(Incident::Crash(pod)),
            1 => self.events.push(Incident::Sicken(pod)),
            _ => self.events.extend(flap.iter().cycle().take(9).cloned()),
        }
    }

    fn mark_pod(&mut self) {
        let pod = self.any_pod();
        let label = |key: &str, value: &str| Incident::Label { pod, key: key.into(), value: value.into() };
        let marks = [Incident::Name(pod), label("role", "leader"), label("apps.kruise.io/specified-delete", "true")];
        self.events.push(pick(&mut self.world.rng, &marks));
        // A second name takes the place of the first, which spares that pod.
        if self.events.last() == Some(&Incident::Name(pod)) && self.world.rng.bool() {
            self.events.extend([Incident::Wait(1), Incident::Name(pod + 1)]);
        }
    }

    fn refuse(&mut self) {
        let kinds = Incident::written_kinds();
        let rng = &mut self.world.rng;
        let refusals =
            [Incident::Quota(rng.usize(1..8)), Incident::RefuseDeletions, Incident::Refuse(pick(rng, &kinds).into())];
        self.events.push(pick(rng, &refusals));
    }

    /// A zone is lost, or an object that guides a workload is deleted.
    fn upheave(&mut self) {
        let guide = self.any_object(|object| ["Rollout", "WorkloadSpread"].contains(&object.kind()));
        match guide.filter(|_| self.world.rng.bool()).map(|at| &mut self.world.objects[at]) {
            Some(object) => {
                // An admission that still sees a deleted Rollout holds the workload until the user lifts that by hand.
                let deletion = Incident::Delete(format!("{}/{}", object.kind(), object.name()));
                self.events.extend([deletion, Incident::Wait(4)]);
            }
            None => self.events.push(Incident::LoseZone(pick(&mut self.world.rng, &["a", "b"]).into())),
        }
    }

    /// A node joins, leaves, or is tainted, cordoned, labelled or put right.
    fn change_node(&mut self) {
        if self.any_object(|object| ["DaemonSet", "UnitedDeployment"].contains(&object.kind())).is_none() {
            return;
        }
        let (rng, taint) =
            (&mut self.world.rng, |effect: &str| json!({"spec": {"taints": [{"key": "dedicated", "effect": effect}]}}));
        let (zone, number) = (pick(rng, &["a", "b"]), rng.u32(1..=3));
        let name = format!("{zone}-{number}");
        let changes = [
            json!({}),
            taint("NoSchedule"),
            taint("NoExecute"),
            json!({"spec": {"unschedulable": true}}),
            json!({"metadata": {"labels": {"pool": "spare"}}}),
        ];
        let Some(change) = changes.get(rng.usize(..=changes.len())) else {
            return self.events.push(Incident::Delete(format!("Node/{name}")));
        };
        let node =
            json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {crate::ZONE: zone}}});
        let file = format!("{:02}-node-{name}.yaml", self.files.len() + 1);
        self.files.insert(file.clone(), vec![crate::merged(node, change.clone())]);
        self.events.push(Incident::Apply(file));
    }

    /// Lifts every hold, and releases images that run.
    fn finish(&mut self) {
        self.events.push(Incident::Rest);
        for at in 0..self.world.objects.len() {
            let manifest = &mut self.world.objects[at].manifest;
            for (parent, key) in [
                ("/spec", "paused"),
                ("/spec/strategy", "paused"),
                ("/spec/updateStrategy", "paused"),
                ("/spec/updateStrategy", "partition"),
                ("/spec/updateStrategy", "manualUpdate"),
                ("/spec/updateStrategy/rollingUpdate", "paused"),
                ("/spec/updateStrategy/rollingUpdate", "partition"),
                ("/spec/updateStrategy/rollingUpdate", "selector"),
            ] {
                manifest.pointer_mut(parent).into_iter().for_each(|it| json_patch::merge(it, &json!({key: null})));
            }
            if is_updated(&self.world.objects[at]) {
                self.set_image(at, |_, name| format!("{name}:9"));
            }
            if self.versions[at].last() != Some(&self.world.objects[at].manifest) {
                self.apply(at);
            }
        }
        self.events.extend([Incident::Rest, Incident::ApproveAll, Incident::Rest]);
    }
}

fn is_updated(object: &Object) -> bool {
    ["CloneSet", "Deployment", "SidecarSet", "StatefulSet", "DaemonSet", "UnitedDeployment"].contains(&object.kind())
}
