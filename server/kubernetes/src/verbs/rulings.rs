//! Aborting and retrying. Both change the record of the trial, and nothing that a manifest has.

use podplan_planner::{
    Code, count_of,
    trial::{Ruling, Trial},
};

use super::{Answer, Outcome, Scene, refused};
use crate::{
    Result,
    input::Object,
    plan::{After, Draft, Outline, Planning, Write},
    resources,
    workload::trial::record,
};

/// The stored trial of the revision that is under way, or a new one.
pub fn trial_of(scene: &Scene<'_>, plan: &Planning<'_>) -> Trial {
    open(scene.workload, &scene.outline, plan)
}

fn open(workload: &Object<'_>, Outline { revision, stable, .. }: &Outline, plan: &Planning<'_>) -> Trial {
    let stored = record::read(workload);
    let own = stored.clone().filter(|trial| trial.revision == *revision && !trial.is_passed());
    own.unwrap_or_else(|| Trial::anew(stored.as_ref(), revision, stable, plan.now))
}

/// `None` where nothing would keep the template from rolling out all the same.
pub fn aborted(workload: &Object<'_>, outline: &Outline, plan: &Planning<'_>) -> Option<Trial> {
    let can_be_kept = outline.rollout.is_some() || !resources::is_kubernetes_own(workload);
    can_be_kept.then(|| Trial { ruling: Some(Ruling::Aborting), ..open(workload, outline, plan) })
}

pub fn write(scene: &Scene<'_>, trial: &Trial, plan: &mut Planning<'_>) -> Result<After> {
    let mut draft = Draft::of(scene.kind, scene.workload)?;
    record::write(trial, scene.workload, &mut draft.body);
    Ok(plan.patch(&mut draft, Write::new(Code::Bookkeeping, "record the ruling on the revision")))
}

pub fn abort(scene: &Scene<'_>, plan: &mut Planning<'_>) -> Result<Answer> {
    let (name, Outline { revision, stable, progress, trial, .. }) = (scene.workload.name(), &scene.outline);
    if trial.as_ref().is_some_and(|trial| trial.abort_reason().is_some())
        && record::read(scene.workload).is_some_and(|it| it.abort_reason().is_some())
    {
        return Ok((Outcome::Unneeded, format!("revision {revision} of {name} is aborted already")));
    } else if !scene.outline.is_under_way() {
        return Ok(refused(format!(
            "revision {revision} is the stable one of {name}, so there is no release to abort; undo goes back"
        )));
    }
    let Some(trial) = aborted(scene.workload, &scene.outline, plan) else {
        return Ok(refused(format!(
            "{name} has no Rollout to hold it, so Kubernetes goes by its template; undo changes that"
        )));
    };
    write(scene, &trial, plan)?;
    let pods = count_of(progress.updated, "pod");
    Ok((
        Outcome::Planned,
        format!("abort revision {revision} of {name}, which has {pods}, and go back to {stable}; the template stays"),
    ))
}

pub fn retry(scene: &Scene<'_>, plan: &mut Planning<'_>) -> Result<Answer> {
    let (name, revision) = (scene.workload.name(), &scene.outline.revision);
    let Some(trial) = record::read(scene.workload).filter(|it| it.revision == *revision && it.abort_reason().is_some())
    else {
        return Ok((Outcome::Unneeded, format!("revision {revision} of {name} is not aborted")));
    };
    write(scene, &Trial { ruling: Some(Ruling::Retrying), ..trial }, plan)?;
    Ok((Outcome::Planned, format!("try revision {revision} of {name} again, from the start")))
}
