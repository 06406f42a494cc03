//! What Kruise Rollouts leaves in mid-release, and nobody else would undo.

use podplan_planner::{
    Amount, Code, Verdict,
    release::{ReleaseLimit, Style},
};
use serde_json::Value;

use crate::{
    Result,
    input::Object,
    plan::{After, Draft, Listing, Planning, Write},
    resources::{AUTOSCALER, BATCH_RELEASE, Kind},
    workload::{
        handle::Hold,
        release::{
            Release,
            hold::{self, CONTROL_INFO},
            limit::{self, LIMIT},
        },
    },
};

const FINALIZER: &str = "rollouts.kruise.io/batch-release-finalizer";
/// The only copy of the settings that its blue-green style overwrites.
const SAVED_SETTINGS: &str = "rollouts.kruise.io/original-deployment-strategy";
const DISABLED_SUFFIX: &str = "-DisableByRollout";

pub fn require(release: &Release<'_>, workload: &Object<'_>, plan: &mut Planning<'_>) -> Result<()> {
    let (annotations, namespace) = (&workload.meta.annotations, &workload.meta.namespace);
    if annotations.get(CONTROL_INFO).is_some() {
        plan.require(Listing::of(&BATCH_RELEASE, namespace).named(&release.object.meta.name))?;
    }
    if annotations.get(SAVED_SETTINGS).is_some() {
        plan.require(Listing::of(&AUTOSCALER, namespace))?;
    }
    Ok(())
}

/// Its canary Deployment is orphaned, and so outlives it.
pub fn retire_batch_release(rollout: &Object<'_>, plan: &mut Planning<'_>) -> Result<()> {
    let found = plan.objects.get(&BATCH_RELEASE, &rollout.meta.namespace, &rollout.meta.name);
    let Some(batch) = found.filter(|batch| batch.meta.is_controlled_by(rollout)) else { return Ok(()) };
    let (mut draft, write) =
        (Draft::of(&BATCH_RELEASE, batch)?, Write::housekeeping(Code::Inherited, "podplan needs none"));
    draft.set_finalizer(FINALIZER, false);
    let freed = plan.patch(&mut draft, write.clone());
    if !batch.meta.is_terminating() {
        plan.delete_alone(&BATCH_RELEASE, batch, write.after([freed]));
    }
    Ok(())
}

/// Gives a workload its own settings again, under a limit that keeps every pod. False if it has them.
pub fn blue_green<'a>(
    release: &Release<'a>,
    (kind, hold): (&Kind, &dyn Hold),
    workload: &'a Object<'a>,
    plan: &mut Planning<'a>,
) -> Result<bool> {
    let Some(text) = workload.meta.annotations.get(SAVED_SETTINGS) else { return Ok(false) };
    let Some(saved) = serde_json::from_str(text).ok().filter(Value::is_object) else {
        let message = format!(
            "the annotation {SAVED_SETTINGS} of {} is damaged; put its strategy and minReadySeconds back by hand, and remove it",
            workload.name()
        );
        plan.wait(Code::Unsupported, Verdict::Stuck, message);
        return Ok(true);
    };
    let mut draft = Draft::of(kind, workload)?;
    let mut prepared = hold.take_over(workload, &saved, &mut draft, plan)?;
    if plan.lacks_objects() {
        return Ok(true);
    }
    prepared.extend(enable_autoscalers(workload, plan)?);
    let stable = release.status.stable.to_owned();
    let limit = ReleaseLimit {
        style: Style::BlueGreen,
        size: Amount::ALL,
        keeps_old: true,
        is_still: true,
        is_routed: release.wiring.is_some(),
        stable,
        ..ReleaseLimit::default()
    };
    draft.remove_annotation(SAVED_SETTINGS);
    draft.set_annotation(LIMIT, &limit::text(&limit));
    hold::mark(&mut draft.body, release.object);
    plan.patch(
        &mut draft,
        Write::new(Code::Inherited, "its own settings return, and the release holds it").after(prepared),
    );
    Ok(true)
}

fn enable_autoscalers(workload: &Object<'_>, plan: &mut Planning<'_>) -> Result<Vec<After>> {
    let (disabled, mut written) = (format!("{}{DISABLED_SUFFIX}", &*workload.meta.name), Vec::new());
    for autoscaler in plan.objects.in_namespace(&AUTOSCALER, &workload.meta.namespace) {
        let target = &autoscaler.value()?["spec"]["scaleTargetRef"];
        if target["name"] == *disabled && target["kind"] == *workload.kind {
            let mut draft = Draft::of(&AUTOSCALER, autoscaler)?;
            draft.set(&["spec", "scaleTargetRef", "name"], &*workload.meta.name);
            written.push(plan.patch(&mut draft, Write::new(Code::Inherited, "it scales its workload again")));
        }
    }
    Ok(written)
}
