//! A release that moves its workload's partition. The workload's own controller moves the pods.

use podplan_planner::{
    count_of,
    release::{ReleaseLimit, ReleaseState, Running},
    rollout::keep_within,
};
use serde_json::Value;

use super::{
    Release, active_rollout_of, hold, limit,
    observe::Standing,
    status,
    stepping::{self, Lever},
};
use crate::{
    Result,
    input::{Object, Objects},
    plan::{After, Draft, Planning, set_at, value_at},
    resources::Kind,
    workload::{
        handle::{Edit, Hold, replicas},
        keys::{REVISION_LABEL, TEMPLATE_HASH_LABEL, short_hash},
        ordinals::Ordinals,
    },
};

/// Where most workloads have their partition.
pub const PATH: &[&str] = &["spec", "updateStrategy", "rollingUpdate", "partition"];

/// A workload that a partition holds.
pub trait Partitioned: Sync {
    fn kind(&self) -> &'static Kind;

    /// As [`Hold::template`].
    fn template(&self, workload: &Object<'_>) -> Result<Value>;

    /// How it stands. `None` while the request lacks objects.
    fn standing<'a>(&self, workload: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<Option<Standing<'a>>>;

    fn path(&self, _workload: &Object<'_>) -> Result<&'static [&'static str]> {
        Ok(PATH)
    }

    /// The partition that keeps every pod, as OpenKruise writes it.
    fn whole(&self) -> Value {
        i16::MAX.into()
    }

    /// Whether its strategy lets it have a partition.
    fn has_partition(&self, workload: &Value) -> bool {
        workload["spec"]["updateStrategy"]["type"] != "OnDelete"
    }

    /// Whether its partition keeps the first ordinals, and not whichever pods are left.
    fn goes_by_ordinal(&self, _workload: &Value) -> bool {
        false
    }

    /// As [`Lever::assist`].
    fn assist<'a>(&self, _: &Running, _: &Standing<'a>, _: (&Object<'_>, bool), _: &mut Planning<'a>) -> Result<()> {
        Ok(())
    }

    /// Whether its controller goes by the number in its spec alone, and knows nothing of the step.
    fn is_native(&self) -> bool {
        !self.kind().is_openkruise()
    }

    fn rolls_back_in_steps(&self) -> bool {
        true
    }

    /// Whether any pod can stand in for any other, so that a second set of them can run.
    fn has_instances(&self) -> bool {
        false
    }
}

/// The partition that a workload's Rollout wants: all of the `replicas` for a revision that the Rollout has not
/// seen yet, and otherwise what its step leaves of them, which holds even before the Rollout has noticed a scaling.
/// `None` if no Rollout restricts it. The caller has required the namespace's Rollouts.
pub fn rollout_partition<'a>(
    objects: &'a Objects<'a>,
    workload: &Object<'_>,
    update_revision: &str,
    replicas: u32,
) -> Option<u32> {
    let rollout = active_rollout_of(objects, workload)?;
    let revision = short_hash(update_revision);
    match limit::of(workload) {
        Some(limit) if limit.revision == revision => Some(limit.kept(replicas)),
        // Admission or OpenKruise holds it, by the partition in its spec.
        None if hold::is_marked(workload) => None,
        // It has been handed back, and its last pods may be yet to come.
        None if status::read(rollout).is_ok_and(|stored| stored.has_released(revision)) => None,
        _ => Some(replicas),
    }
}

/// Whether a release keeps this revision from some of the workload's pods, at these replicas or at others.
pub fn holds_back(workload: &Object<'_>, revision: &str) -> bool {
    let allows_all = |limit: ReleaseLimit| limit.revision == short_hash(revision) && limit.allows_all();
    hold::is_marked(workload) && !limit::of(workload).is_some_and(allows_all)
}

impl<P: Partitioned> Hold for P {
    fn template(&self, workload: &Object<'_>) -> Result<Value> {
        Partitioned::template(self, workload)
    }

    fn hold(&self, edit: &Edit<'_>, held: &mut Value, _: &mut Planning<'_>) -> Result<()> {
        let path = self.path(edit.edited)?;
        if !self.has_partition(held) || !(edit.changes_template || edit.is_driven) {
            return Ok(());
        }
        hold::restore_marks(held, edit.stored.value()?);
        if edit.changes_template {
            hold::mark(held, edit.rollout);
            set_at(held, path, self.whole());
        } else if let Some(partition) = partition_through(self, edit, path)? {
            set_at(held, path, partition);
        }
        Ok(())
    }

    fn lift(&self, edit: &Edit<'_>, held: &mut Value) -> Result<()> {
        if self.has_partition(held) {
            set_at(held, self.path(edit.edited)?, 0);
        }
        Ok(())
    }

    fn release<'a>(
        &self,
        release: &Release<'a>,
        workload: &'a Object<'a>,
        rollout: &mut Draft,
        plan: &mut Planning<'a>,
    ) -> Result<Option<(ReleaseState, After)>> {
        let Some(standing) = self.standing(workload, plan)? else { return Ok(None) };
        let lever = Partition { kind: self, workload, path: self.path(workload)?, body: workload.value()? };
        stepping::step(release, (workload, &standing), &lever, rollout, plan).map(Some)
    }

    fn rolls_back_in_steps(&self) -> bool {
        Partitioned::rolls_back_in_steps(self)
    }

    fn has_blue_green_style(&self) -> bool {
        self.has_instances()
    }

    fn revision_label(&self) -> &'static str {
        if self.has_instances() { TEMPLATE_HASH_LABEL } else { REVISION_LABEL }
    }

    fn take_over<'a>(
        &self,
        workload: &'a Object<'a>,
        saved: &Value,
        draft: &mut Draft,
        _: &mut Planning<'a>,
    ) -> Result<Vec<After>> {
        let path = self.path(workload)?;
        let beside = |key| [path.split_last().map_or(path, |(_, parents)| parents), &[key]].concat();
        for key in ["maxSurge", "maxUnavailable"] {
            draft.set_or_remove(&beside(key), &saved[key]);
        }
        draft.set_or_remove(&["spec", "minReadySeconds"], &saved["minReadySeconds"]);
        draft.set(path, replicas(workload)?);
        Ok(Vec::new())
    }
}

struct Partition<'p, 'a, P> {
    kind: &'p P,
    workload: &'a Object<'a>,
    body: &'a Value,
    path: &'static [&'static str],
}

impl<'a, P: Partitioned> Lever<'a> for Partition<'_, 'a, P> {
    fn kind(&self) -> &'static Kind {
        self.kind.kind()
    }

    fn is_movable(&self) -> bool {
        self.kind.has_partition(self.body)
    }

    fn goes_by_ordinal(&self) -> bool {
        self.kind.goes_by_ordinal(self.body)
    }

    fn hold(&self, running: &Running, standing: &Standing<'a>, draft: &mut Draft) -> Result<String> {
        let mut partition = running.limit.kept(standing.replicas);
        if self.goes_by_ordinal() {
            let ordinals = Ordinals::of(Some(self.workload))?;
            let updated = standing.updated().filter_map(|pod| ordinals.slot_of(&pod.meta.name));
            partition = keep_within(partition, standing.replicas, updated);
        }
        draft.set(self.path, partition);
        Ok(format!("keeps {}", count_of(partition, "old pod")))
    }

    fn assist(
        &self,
        running: &Running,
        standing: &Standing<'a>,
        is_stored: bool,
        plan: &mut Planning<'a>,
    ) -> Result<()> {
        self.kind.assist(running, standing, (self.workload, is_stored), plan)
    }

    fn hand_back(&self, draft: &mut Draft) {
        if self.is_movable() {
            draft.set(self.path, 0);
        }
    }
}

/// The partition of a held workload after an edit that leaves its template alone. `None`: the one that it has.
fn partition_through(kind: &impl Partitioned, edit: &Edit<'_>, path: &[&str]) -> Result<Option<Value>> {
    let (replicas, earlier_replicas) = (replicas(edit.edited)?, replicas(edit.stored)?);
    let (given, before) = (value_at(edit.edited.value()?, path), value_at(edit.stored.value()?, path));
    let (limit, earlier_limit) = (limit::of(edit.edited), limit::of(edit.stored));
    let is_by_ordinal = kind.goes_by_ordinal(edit.edited.value()?);
    // Only the Rollout writes a limit, and a partition that allows no more than it.
    let is_ordered = |limit: &ReleaseLimit| {
        let least = u64::from(limit.kept(replicas));
        *given == least || (given.as_u64() > Some(least) && is_by_ordinal)
    };
    let start = |workload: &Object<'_>| Ok::<_, crate::Invalid>(Ordinals::of(Some(workload))?.start);
    if kind.is_native() && is_by_ordinal && start(edit.edited)? != start(edit.stored)? {
        // Kubernetes would give new ordinals the new revision, beside the updated pods that have moved below them.
        return Ok(Some(replicas.into()));
    }
    if kind.is_native() && replicas > earlier_replicas {
        // Kubernetes would give every added pod the new revision.
        let allowed = earlier_limit
            .as_ref()
            .map_or(0, |limit| limit.wanted(replicas).saturating_sub(limit.wanted(earlier_replicas)));
        return Ok(Some(before.as_u64().unwrap_or(0).max((replicas.saturating_sub(allowed)).into()).into()));
    }
    Ok((!limit.as_ref().is_some_and(is_ordered) && !before.is_null()).then(|| before.clone()))
}
