//! Going back to an earlier revision, by putting all of it into the spec.

use podplan_planner::{
    Code,
    trial::{Ruling, Trial},
};
use serde_json::Value;

use super::{Answer, Outcome, Scene, history::was_stable, refused};
use crate::{
    Result,
    kinds::{self, Entry},
    plan::{Draft, Outline, Planning, Write, remove_at, set_at},
    workload::{
        owners::Reference,
        past::{CHANGE_CAUSE, Past},
        trial::{self, record},
    },
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Without it, a second undo would bring back what the first took away.
const UNDONE_TO: &str = "podplan.state/undone-to";

pub fn undo<'a>(scene: &Scene<'a>, to: Option<i64>, plan: &mut Planning<'a>) -> Result<Answer> {
    let (workload, outline, name) = (scene.workload, &scene.outline, scene.workload.name());
    let owner = workload.meta.controller().map(Reference::of);
    if let Some(owner) = owner.filter(|owner| Entry::find(owner.group, owner.kind).is_some()) {
        return Ok(refused(format!("{owner} writes the template of {name}; undo that")));
    }
    if to.is_none() && workload.meta.annotations.get(UNDONE_TO) == Some(&outline.revision) {
        return Ok((
            Outcome::Unneeded,
            format!("{name} is back on {} already; --to-revision goes to another", outline.revision),
        ));
    }
    let (past, stored) = (kinds::past(workload, plan)?, record::read(workload));
    let target = match to {
        Some(number) => past.iter().find(|past| past.number == number),
        None => last_good(&past, outline, stored.as_ref()),
    };
    let Some(target) = target.filter(|_| !plan.lacks_objects()) else {
        let numbers: Vec<String> = past.iter().map(|past| past.number.to_string()).collect();
        let wanted = to.map_or("earlier revision".to_owned(), |number| format!("revision {number}"));
        return Ok(refused(format!("{name} has no {wanted}; it has {}", numbers.join(", "))));
    };
    let what = format!("revision {} ({})", target.number, target.hash);
    if target.hash == outline.revision {
        return Ok((Outcome::Unneeded, format!("{name} has the template of {what} already")));
    }
    let (mut draft, is_proved) = (Draft::of(scene.kind, workload)?, was_stable(target, outline, stored.as_ref()));
    restore(target, &mut draft.body);
    draft.set_annotation(UNDONE_TO, &target.hash);
    let takes_time = scene.rollout.is_some() || trial::is_recorded(workload);
    if is_proved && takes_time {
        let trial = Trial::anew(stored.as_ref(), &target.hash, &outline.stable, plan.now);
        record::write(&Trial { ruling: Some(Ruling::Undone), ..trial }, workload, &mut draft.body);
    }
    plan.patch(&mut draft, Write::new(Code::RollBack, format!("put back the template of {what}")));
    let how = match (takes_time, is_proved) {
        (false, _) => "",
        (true, true) => "; it was stable, so it takes no steps and passes no gates",
        (true, false) => "; it is not known to have been stable, so it is released like a new one",
    };
    Ok((Outcome::Planned, format!("put the template of {what} back into {name}{how}")))
}

/// The stable revision of a release under way; otherwise the one that was stable before, or else the one before.
fn last_good<'p>(past: &'p [Past], outline: &Outline, stored: Option<&Trial>) -> Option<&'p Past> {
    let find = |hash: &String| past.iter().find(|past| past.hash == *hash && *hash != outline.revision);
    let proved = stored
        .filter(|trial| trial.revision == outline.revision)
        .into_iter()
        .flat_map(|trial| trial.proved.iter().rev());
    let known = [&outline.stable].into_iter().chain(proved).find_map(find);
    known.or_else(|| past.iter().rfind(|past| past.hash != outline.revision))
}

/// kubectl's copy of the manifest gets the same, or the next `kubectl apply` would leave the fields that this adds.
fn restore(past: &Past, workload: &mut Value) {
    put(past, workload);
    let text = workload["metadata"]["annotations"][LAST_APPLIED].as_str();
    if let Some(mut applied) = text.and_then(|text| serde_json::from_str::<Value>(text).ok()) {
        put(past, &mut applied);
        set_at(workload, &["metadata", "annotations", LAST_APPLIED], applied.to_string());
    }
}

fn put(past: &Past, workload: &mut Value) {
    let spec = past.spec.iter().map(|(key, value)| (vec!["spec", key], value.clone()));
    let labels = past.labels.iter().map(|(key, value)| (vec!["metadata", "labels", key], value.clone().into()));
    let cause = (vec!["metadata", "annotations", CHANGE_CAUSE], past.cause.clone().into());
    for (path, value) in spec.chain(labels).chain([cause]) {
        match value {
            Value::Null => drop(remove_at(workload, &path)),
            value => set_at(workload, &path, value),
        }
    }
}
