//! The start ordinal. OpenKruise ignores it unless a gate is on, and taking such a set over must not renumber its pods.

use podplan_planner::Code;

use super::spec::Spec;
use crate::{
    Result,
    plan::{Draft, Planning, Write},
    workload::{
        fleet::Fleet,
        ordinals::{IGNORED_START, Ordinals, ordinal_of},
    },
};

const HONOURED: &str = "no";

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
        is_seen
            && names().any(|name| ordinal_of(name) < Some(start))
            && names().all(|name| from_zero.slot_of(name).is_some_and(|slot| slot < spec.replicas))
    };
    if start > 0 && record.is_none() && was_ignored() {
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
