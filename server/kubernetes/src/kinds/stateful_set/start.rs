//! The start ordinal. OpenKruise ignores it unless a gate is on, and taking such a set over must not renumber its pods.

use podplan_planner::Code;

use super::spec::Spec;
use crate::{
    Result,
    input::Object,
    plan::{Draft, Planning, Write},
    resources::CONTROLLER_REVISION,
    workload::{
        conditions,
        fleet::Fleet,
        ordinals::{IGNORED_START, Ordinals, ordinal_of},
    },
};

const HONOURED: &str = "no";
/// The annotation of the revisions that podplan makes, which honours the start.
pub const OWN_REVISION: (&str, &str) = (IGNORED_START, HONOURED);

/// Whether podplan has run the set, so that a start that its status has not seen is a new wish of the user's.
fn has_run(set: &Object<'_>, plan: &Planning<'_>) -> Result<bool> {
    let mut revisions = plan.objects.in_namespace(&CONTROLLER_REVISION, &set.meta.namespace);
    Ok(conditions::find(&set.value()?["status"], "Planned").is_some()
        || revisions.any(|it| it.meta.is_controlled_by(set) && it.meta.annotations.get(IGNORED_START).is_some()))
}

/// The ordinals in force, and whether the set has a record of that. Until it has, its status must not claim to have
/// seen the spec, since that is how an ignored start shows.
pub fn settle(
    fleet: &Fleet<'_, '_>,
    spec: &Spec<'_>,
    draft: &mut Draft,
    plan: &mut Planning<'_>,
) -> Result<(Ordinals, bool)> {
    let (set, mut ordinals) = (fleet.object, spec.ordinals.clone());
    let field = set.beta_field("ordinals")?.get("start");
    let (start, record) = (field.count()?.unwrap_or(0), set.meta.annotations.get(IGNORED_START));
    let from_zero = spec.ordinals.starting_at(0);
    let is_seen = set.root()?.get("status.observedGeneration").integer()? == Some(set.meta.generation);
    let names = || fleet.members.active().map(|member| member.pod.meta.name.as_str());
    let was_ignored = || {
        let slots = names().count().max(spec.replicas as usize);
        names().any(|name| ordinal_of(name) < Some(start))
            && names().all(|name| from_zero.slot_of(name).is_some_and(|slot| (slot as usize) < slots))
    };
    if start > 0 && record.is_none() && was_ignored() && (is_seen || !has_run(set, plan)?) {
        ordinals = from_zero.clone();
    }
    let is_ignored = ordinals.start != start;
    if is_ignored {
        let why = format!(
            "the pods are numbered from 0 already; to renumber them, set the annotation {IGNORED_START}: \"{HONOURED}\""
        );
        plan.warn_all([field.ignored(&why)]);
    }
    if (start > 0 || record.is_some()) && !set.meta.is_terminating() {
        draft.set_annotation(IGNORED_START, &if is_ignored { start.to_string() } else { HONOURED.to_owned() });
        plan.patch(
            draft,
            Write::housekeeping(Code::Bookkeeping, "record whether the pods are numbered from the start ordinal"),
        );
    }
    Ok((ordinals, start == 0 || record.is_some() || is_ignored))
}
