//! One pod of a Facts request. It borrows its text, since decoding with prost would take several times the memory.

use podplan_api::{numbers::pod_facts as field, v1};
use podplan_planner::{
    Label, Time,
    rollout::{Hold, Method, Phase, Pod, Revision, Standing},
};
use prost::Message;
use prost_types::Timestamp;

use crate::{
    answer,
    request::time,
    wire::{Fields, Value},
};

/// `v1::PodFacts`, without its labels and its slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts<'a> {
    pub name: &'a str,
    pub revision: &'a str,
    pub ready_since: Option<Time>,
    pub terminating: bool,
    pub updating: bool,
    pub updatable_in_place: bool,
    pub leave_alone: bool,
    pub marked_for_deletion: bool,
    pub subset: &'a str,
    pub node: &'a str,
    pub deletion_cost: i32,
    pub created_at: Option<Time>,
    pub unschedulable: bool,
    pub pending: bool,
    pub restarts: u32,
    /// A `v1::PodCause`.
    pub cause: i32,
    pub earlier_restarts: u32,
}

impl<'a> Facts<'a> {
    /// `None` if it is malformed. Its labels are added to `labels`.
    pub fn read(encoded: &'a [u8], labels: &mut Vec<&'a str>) -> Option<Self> {
        let (mut pod, mut fields) = (Self::default(), Fields(encoded));
        while !fields.is_empty() {
            let (number, value) = fields.read()?;
            let flag = || Some(value.number()? != 0);
            match number {
                field::NAME => pod.name = value.text()?,
                field::REVISION => pod.revision = value.text()?,
                field::LABELS => labels.push(value.text()?),
                field::READY_SINCE => pod.ready_since = Some(timestamp(value, pod.ready_since)?),
                field::TERMINATING => pod.terminating = flag()?,
                field::UPDATING => pod.updating = flag()?,
                field::UPDATABLE_IN_PLACE => pod.updatable_in_place = flag()?,
                field::LEAVE_ALONE => pod.leave_alone = flag()?,
                field::MARKED_FOR_DELETION => pod.marked_for_deletion = flag()?,
                field::SUBSET => pod.subset = value.text()?,
                field::NODE => pod.node = value.text()?,
                field::DELETION_COST => pod.deletion_cost = value.number()? as i32,
                field::CREATED_AT => pod.created_at = Some(timestamp(value, pod.created_at)?),
                field::UNSCHEDULABLE => pod.unschedulable = flag()?,
                field::PENDING => pod.pending = flag()?,
                field::RESTARTS => pod.restarts = value.number()? as u32,
                field::CAUSE => pod.cause = value.number()? as i32,
                field::EARLIER_RESTARTS => pod.earlier_restarts = value.number()? as u32,
                field::SLOT => drop(value.text()?),
                _ => {}
            }
        }
        Some(pod)
    }

    /// Why it does not come up. A cause of a later release is one too.
    pub fn failure(&self) -> Option<&'static str> {
        match v1::PodCause::try_from(self.cause) {
            _ if self.terminating || self.ready_since.is_some() => None,
            Ok(v1::PodCause::Unspecified) => None,
            // The container that an update stops may look as if it had crashed.
            Ok(v1::PodCause::CrashLoop) if self.updating && (1..=self.earlier_restarts).contains(&self.restarts) => {
                None
            }
            Ok(v1::PodCause::CrashLoop) => Some("a container keeps crashing"),
            Ok(v1::PodCause::CannotPull) => Some("an image cannot be pulled"),
            Ok(v1::PodCause::CannotStart) | Err(_) => Some("a container cannot start"),
        }
    }

    pub fn lower(&self, revision: Revision, labels: &'a [Label<'a>], min_ready_seconds: u32, now: Time) -> Pod<'a> {
        // A pod that is being updated is down, whatever it reports.
        let ready_since = self.ready_since.filter(|_| !self.updating);
        Pod {
            standing: match (self.terminating, self.marked_for_deletion) {
                (true, _) => Standing::Terminating,
                (false, true) => Standing::Marked,
                (false, false) => Standing::Active,
            },
            method: if self.updatable_in_place { Method::InPlace } else { Method::Recreate },
            hold: if self.leave_alone { Hold::LeftAlone } else { Hold::None },
            labels,
            node: self.node,
            phase: if self.pending { Phase::Pending } else { Phase::Running },
            restarts: self.restarts,
            created_at: self.created_at.unwrap_or_default(),
            deletion_cost: self.deletion_cost,
            ..Pod::ready_since(self.name, revision, ready_since, min_ready_seconds, now)
        }
    }
}

/// Read apart, so that fleets without slots need no memory for them.
pub fn slot_of(encoded: &[u8]) -> Option<&str> {
    let (mut slot, mut fields) = ("", Fields(encoded));
    while !fields.is_empty() {
        if let (field::SLOT, value) = fields.read()? {
            slot = value.text()?;
        }
    }
    Some(slot)
}

/// A message that is given twice is merged, so one without seconds keeps the `earlier` ones.
fn timestamp(value: Value<'_>, earlier: Option<Time>) -> Option<Time> {
    let mut merged = Timestamp { seconds: earlier.unwrap_or_default().0, nanos: 0 };
    merged.merge(value.bytes()?).ok()?;
    Some(time(merged))
}

/// All that [`Facts::read`] finds, for comparing with prost.
pub fn decode_in_place(encoded: &[u8]) -> Option<v1::PodFacts> {
    let mut labels = Vec::new();
    let pod = Facts::read(encoded, &mut labels)?;
    Some(v1::PodFacts {
        name: pod.name.to_owned(),
        revision: pod.revision.to_owned(),
        labels: labels.into_iter().map(str::to_owned).collect(),
        ready_since: pod.ready_since.map(answer::timestamp),
        terminating: pod.terminating,
        updating: pod.updating,
        updatable_in_place: pod.updatable_in_place,
        leave_alone: pod.leave_alone,
        marked_for_deletion: pod.marked_for_deletion,
        subset: pod.subset.to_owned(),
        node: pod.node.to_owned(),
        deletion_cost: pod.deletion_cost,
        created_at: pod.created_at.map(answer::timestamp),
        unschedulable: pod.unschedulable,
        pending: pod.pending,
        restarts: pod.restarts,
        cause: pod.cause,
        earlier_restarts: pod.earlier_restarts,
        slot: slot_of(encoded)?.to_owned(),
    })
}
