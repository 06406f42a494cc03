//! The slots of a Facts request.

use std::collections::{BTreeMap, BTreeSet};

use podplan_api::v1::{self, SlotMode};
use podplan_kubernetes::{
    Cost,
    cost::{MAP_ACCESS, MAP_ENTRY},
};
use podplan_planner::{
    Amount,
    rollout::{Pod, Slots},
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

/// No request has room for more.
pub fn replicas(slots: &v1::SlotFacts) -> u32 {
    u32::try_from(slots.names.len()).unwrap_or(u32::MAX / 2)
}
