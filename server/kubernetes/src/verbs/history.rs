//! A workload's revisions, and what changed in each.

use podplan_planner::{Time, trial::Trial};
use serde_json::Value;

use super::{
    Scene,
    changes::{Change, between},
};
use crate::{
    Name, Result, kinds,
    plan::{Context, Outline, Plan, Planning},
    workload::{past::Past, trial::record},
};

#[derive(Clone, Debug)]
pub struct Revision {
    pub number: i64,
    pub hash: String,
    pub created_at: Option<Time>,
    /// The annotation `kubernetes.io/change-cause`.
    pub cause: Option<String>,
    pub pods: u32,
    /// Whether it is the stable one, or is known to have been.
    pub was_stable: bool,
    /// Against the one before. The first has none.
    pub changes: Vec<Change>,
}

/// Oldest first. The plan has the outline, or else its summary says why there is none.
pub fn history(context: Context<'_>, subject: Option<&Name>) -> Result<(Plan, Vec<Revision>)> {
    let (mut plan, mut revisions) = (Planning::for_admission(context), Vec::new());
    match Scene::find(context, subject, &mut plan)? {
        Err((_, why)) => plan.summary = why,
        Ok(Scene { workload, outline, .. }) => {
            let (stored, mut earlier) = (record::read(workload), None);
            for past in kinds::past(workload, &mut plan)? {
                let was_stable = was_stable(&past, &outline, stored.as_ref());
                let Past { number, hash, created_at, cause, pods, spec, .. } = past;
                let spec = Value::from(spec);
                let changes = earlier.replace(spec.clone()).map(|earlier| between(&earlier, &spec)).unwrap_or_default();
                revisions.push(Revision { number, hash, created_at, cause, pods, was_stable, changes });
            }
            plan.outline = Some(outline);
        }
    }
    Ok((plan.finish(), revisions))
}

pub(super) fn was_stable(past: &Past, outline: &Outline, stored: Option<&Trial>) -> bool {
    past.hash == outline.stable || stored.is_some_and(|trial| trial.proved.contains(&past.hash))
}
