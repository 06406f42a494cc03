//! The slots of a Facts request.

use std::collections::{BTreeMap, BTreeSet};

use podplan_api::v1::{self, SlotMode};
use podplan_kubernetes::{
    Cost,
    cost::{MAP_ACCESS, MAP_ENTRY},
    plan::Planning,
    resources::POD,
};
use podplan_planner::{
    Amount, Code, Wait,
    names::digest,
    rollout::{Pod, RollingUpdate, Slots},
};

use super::{pod::slot_of, read};
use crate::{InvalidRequest, Result, request::Common};

/// `None` without slots. What they cannot be combined with is refused, since ignoring it would be a surprise.
pub fn mode(facts: &v1::UpdateFacts, surge: Amount) -> Result<Option<Slots>> {
    let Some(slots) = &facts.slots else { return Ok(None) };
    let mode = match slots.mode() {
        SlotMode::Ordered => Slots::Ordered,
        SlotMode::Parallel => Slots::Parallel,
        SlotMode::Unordered => Slots::Unordered,
        SlotMode::Unspecified => {
            let problem = "must be SLOT_MODE_ORDERED, SLOT_MODE_PARALLEL or SLOT_MODE_UNORDERED";
            return Err(InvalidRequest::field("facts.slots.mode", problem));
        }
    };
    let has_ordering = facts.ordering.as_ref().is_some_and(|ordering| *ordering != v1::Ordering::default());
    let clashes = [
        (facts.replicas.is_some(), "facts.replicas", "must be left out with slots, whose number it is"),
        (!facts.subsets.is_empty(), "facts.subsets", "cannot be combined with slots"),
        (mode == Slots::Ordered && !surge.is_zero(), "facts.maxSurge", "must be 0 with SLOT_MODE_ORDERED"),
        (mode != Slots::Unordered && has_ordering, "facts.ordering", "needs SLOT_MODE_UNORDERED"),
    ];
    let clash = clashes.into_iter().find(|(is_there, ..)| *is_there);
    clash.map_or(Ok(Some(mode)), |(_, field, problem)| Err(InvalidRequest::field(field, problem)))
}

/// Gives each pod the number of its slot. Those that are not wanted follow the others, in the order of ordinals.
pub fn number(slots: &v1::SlotFacts, encoded: &[&[u8]], pods: &mut [Pod<'_>], common: &Common<'_>) -> Result<()> {
    const PURPOSE: &str = "slots";
    let count = slots.names.len() + pods.len();
    common.allowance.charge(Cost::Memory, &[count, 4 * MAP_ENTRY], PURPOSE)?;
    common.allowance.charge(Cost::Work, &[count, 4 * MAP_ACCESS], PURPOSE)?;
    let mut numbers = BTreeMap::new();
    for (name, number) in slots.names.iter().zip(0_u32..) {
        let field = || format!("facts.slots.names[{number}]");
        read::required(name, field)?;
        if numbers.insert(name.as_str(), number).is_some() {
            return Err(InvalidRequest::field(field(), "repeats an earlier slot"));
        }
    }
    let names: Vec<&str> = encoded.iter().map(|pod| slot_of(pod).unwrap_or_default()).collect();
    let unwanted: BTreeSet<_> =
        names.iter().filter(|name| !numbers.contains_key(*name)).map(|name| (name.len(), *name)).collect();
    numbers.extend(unwanted.into_iter().map(|(_, name)| name).zip(replicas(slots)..));
    for (index, (pod, name)) in pods.iter_mut().zip(names).enumerate() {
        // Taking it for a slot that is not wanted would delete the pod.
        read::required(name, || format!("facts.pods[{index}].slot"))?;
        pod.slot = numbers.get(name).copied().unwrap_or_default();
    }
    Ok(())
}

/// The name of a slot's pod where there is no surge. A slot that cannot be part of a pod's name gives its digest.
pub fn pod_name(workload: &str, slot: &str) -> String {
    const LONGEST_NAME: usize = 253;
    let is_label = |part: &str| {
        let is_plain = part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        is_plain && !part.is_empty() && !part.starts_with('-') && !part.ends_with('-')
    };
    if workload.len() + slot.len() < LONGEST_NAME && slot.split('.').all(is_label) {
        return format!("{workload}-{slot}");
    }
    format!("{workload}-{:016x}", digest(&[slot]))
}

/// Passes over the empty slots whose pod was just refused, so that they hold up no other. A name that is taken is not
/// traded for another, since its holder may be running in that slot. Returns the waits that say so.
pub fn skip_refused(facts: &v1::UpdateFacts, rollout: &mut RollingUpdate<'_>, plan: &mut Planning<'_>) -> Vec<Wait> {
    const NAMES_EXPLAINED: usize = 3;
    let Some(slots) = facts.slots.as_ref().filter(|_| rollout.limits.max_surge == 0) else { return Vec::new() };
    plan.failures.confine_invalid_pods();
    let (filled, mut waits) = (BTreeSet::from_iter(rollout.pods.iter().map(|pod| pod.slot)), Vec::new());
    for (slot, number) in slots.names.iter().zip(0..).filter(|(_, number)| !filled.contains(number)) {
        let Some(failure) = plan.failures.refusal_of(POD.kind, "", &pod_name(&facts.name, slot)) else { continue };
        rollout.refused_slots.insert(number);
        // Other failures are shown anyway.
        if failure.is_name_taken() && waits.len() < NAMES_EXPLAINED {
            waits.push(failure.wait());
        }
    }
    waits
}

/// Options are defaults for every subject of a controller, so those that slots do not follow are no error.
pub fn warn_of_options(mode: Slots, plan: &mut Planning<'_>) {
    if plan.options.partition_rollback {
        plan.warn(Code::FieldIgnored, "partition-rollback is ignored: with slots, a partition takes no pod back");
    }
    if mode == Slots::Ordered && plan.options.one_domain_at_a_time.is_some() {
        plan.warn(Code::FieldIgnored, "one-domain-at-a-time is ignored: SLOT_MODE_ORDERED fixes the order");
    }
}

/// No request has room for more.
pub fn replicas(slots: &v1::SlotFacts) -> u32 {
    u32::try_from(slots.names.len()).unwrap_or(u32::MAX / 2)
}
