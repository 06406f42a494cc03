//! A pod whose containers start in order. Its plan keeps the ConfigMap that lets them, and is the only one for a pod.

use podplan_planner::{Code, Verdict, retry::Verb};
use serde_json::{Value, json};

use crate::{
    Invalid, Name, Result,
    input::Pod,
    kinds::{Relation, Right},
    plan::{After, Context, Draft, Listing, Plan, Planning, Write, items, set_at},
    resources::{CONFIG_MAP, POD},
    workload::launch::{self, COMPLETED},
};

/// What the JSON of such a pod holds.
pub const MARK: &str = launch::BARRIER;

pub const RIGHTS: [Right; 2] = [
    Right::patch(&POD, Relation::Itself),
    Right { verbs: &[Verb::Create, Verb::Patch], ..Right::all(&CONFIG_MAP, Relation::Owned) },
];

/// The garbage collector takes about this long to delete the ConfigMap of an earlier pod of the same name.
const COLLECTED_WITHIN_SECONDS: u32 = 2;

pub(crate) fn plan(name: &Name, context: Context<'_>) -> Result<Plan> {
    let namespace = if name.namespace.is_empty() { "default" } else { &name.namespace };
    context.objects.check_readable("", POD.kind, namespace, &name.name)?;
    let missing = || Invalid::request("objects.subject", "names a pod that is not among the objects");
    let pod = context.objects.pod(namespace, &name.name).ok_or_else(missing)?;
    let mut plan = Planning::for_pod(context, pod.name());
    if pod.is_active()
        && pod.meta.annotations.get(COMPLETED).is_none()
        && plan.require(Listing::of(&POD, namespace).named(&name.name))?
    {
        launch(pod, &mut plan)?;
    }
    Ok(plan.finish())
}

fn launch(pod: &Pod<'_>, plan: &mut Planning<'_>) -> Result<()> {
    let (mut draft, name) = (Draft::of_pod(pod)?, launch::config_map_of(&pod.meta.name));
    let is_ready = |container: &Value| {
        pod.container_status(container["name"].as_str().unwrap_or_default()).is_some_and(|it| it.ready)
    };
    let priority = |container: &Value| {
        launch::barrier(container).filter(|(source, _)| *source == name).map(|(_, it)| (it, is_ready(container)))
    };
    let containers: Vec<(i64, bool)> = items(&draft.body["spec"]["containers"]).iter().filter_map(priority).collect();
    let Some(&(lowest, _)) = containers.iter().min() else { return Ok(()) };
    let turn = containers.iter().filter(|(_, is_ready)| !is_ready).max().map_or(lowest, |&(priority, _)| priority);
    if !plan.require(Listing::of(&CONFIG_MAP, &pod.meta.namespace).named(&name))? {
        return Ok(());
    }
    let keys =
        containers.iter().filter(|&&(priority, _)| priority >= turn).map(|&(priority, _)| launch::key_of(priority));
    let Some(opened) = open(pod, &name, keys, turn, plan)? else { return Ok(()) };
    if turn == lowest {
        draft.set_annotation(COMPLETED, "true");
        plan.patch(&mut draft, Write::housekeeping(Code::Bookkeeping, "every container may start").after([opened]));
    } else {
        plan.wait(
            Code::LaunchOrder,
            Verdict::Progressing,
            format!("the containers of priority {turn} are not all ready"),
        );
    }
    Ok(())
}

/// Gives the ConfigMap these keys. `None` if it is not this pod's.
fn open(
    pod: &Pod<'_>,
    name: &str,
    keys: impl Iterator<Item = String>,
    turn: i64,
    plan: &mut Planning<'_>,
) -> Result<Option<After>> {
    let write = Write::new(Code::LaunchBarrier, format!("the containers of priority {turn} may start"));
    let Some(stored) = plan.objects.get(&CONFIG_MAP, &pod.meta.namespace, name) else {
        let owner = json!({"apiVersion": POD.api_version, "kind": POD.kind, "name": &*pod.meta.name, "uid": &*pod.meta.uid, "controller": true});
        let mut body =
            json!({"metadata": {"name": name, "namespace": &*pod.meta.namespace, "ownerReferences": [owner]}});
        keys.for_each(|key| set_at(&mut body, &["data", &key], "true"));
        return Ok(Some(plan.create(&CONFIG_MAP, body, write)));
    };
    if stored.meta.is_terminating() || !stored.meta.owner_references.iter().any(|owner| owner.uid == pod.meta.uid) {
        let is_collected =
            stored.meta.owner_references.iter().any(|owner| owner.kind == POD.kind && owner.name == pod.meta.name);
        let (verdict, patience) =
            if is_collected { (Verdict::Progressing, COLLECTED_WITHIN_SECONDS) } else { (Verdict::Stuck, 60) };
        plan.wait(Code::NameTaken, verdict, format!("{} is not this pod's, and must be gone first", stored.name()));
        plan.requeue_by(plan.now.plus(patience));
        return Ok(None);
    }
    let mut draft = Draft::of(&CONFIG_MAP, stored)?;
    keys.for_each(|key| draft.set(&["data", &key], "true"));
    Ok(Some(plan.patch(&mut draft, write)))
}
