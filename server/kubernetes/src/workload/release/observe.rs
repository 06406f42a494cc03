//! How far a release has come, for a workload that owns its pods itself.

use podplan_planner::{
    Code, Round, Verdict, Wait, as_count, count_of,
    release::Observed,
    rollout::{Counts, Health},
    steps::Progress,
};

use super::{Release, hold, limit};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{Listing, Planning},
    resources::POD,
    workload::{
        diagnosis,
        handle::replicas,
        in_place,
        keys::{LIFECYCLE_LABEL, short_hash},
        placement::node_of,
        revisions::hash_of,
    },
};

/// A workload as its status and its pods show it.
pub struct Standing<'a> {
    /// The hashes of its template's revision, which is empty until its controller has made that, and of the last good one.
    pub revision: &'a str,
    pub stable: &'a str,
    pub replicas: u32,
    pub min_ready_seconds: u32,
    /// The active ones that an update concerns.
    pub pods: Vec<&'a Pod<'a>>,
    /// Whether its status counts old pods, which the view may lack.
    pub counts_old_pods: bool,
    /// The most updated pods that are ready. Only its controller knows when one has restarted in place.
    pub restarted: u32,
}

/// Requires the workload's pods, and gives the active ones.
pub fn pods_of<'a>(workload: &Object<'_>, plan: &mut Planning<'a>) -> Result<Vec<&'a Pod<'a>>> {
    let namespace = &workload.meta.namespace;
    plan.require(Listing::of(&POD, namespace).matching(&workload.root()?.get("spec.selector").required_selector()?))?;
    Ok(plan
        .objects
        .pods_in(namespace)
        .iter()
        .filter(|pod| pod.is_active() && pod.meta.is_controlled_by(workload))
        .collect())
}

impl<'a> Standing<'a> {
    /// For a workload whose status names both revisions. `None` while the request lacks objects.
    pub fn in_status(workload: &'a Object<'a>, min_ready_path: &str, plan: &mut Planning<'a>) -> Result<Option<Self>> {
        let (root, pods) = (workload.root()?, pods_of(workload, plan)?);
        if plan.lacks_objects() {
            return Ok(None);
        }
        let counted = root.get("status.replicas").count()?.unwrap_or(0);
        if counted > 0 && pods.is_empty() {
            plan.warn(Code::InputIncomplete, format!("{} counts pods, and none is given", workload.name()));
        }
        Ok(Some(Self {
            revision: short_hash(root.get("status.updateRevision").text()?),
            stable: short_hash(root.get("status.currentRevision").text()?),
            replicas: replicas(workload)?,
            min_ready_seconds: root.get(min_ready_path).count()?.unwrap_or(0),
            pods,
            counts_old_pods: counted > root.get("status.updatedReplicas").count()?.unwrap_or(0),
            restarted: root.get("status.updatedReadyReplicas").count()?.unwrap_or(0),
        }))
    }

    /// Its status counts terminating pods too, and need not say how many updated ones are ready.
    pub fn of_stateful_set(set: &'a Object<'a>, min_ready_path: &str, plan: &mut Planning<'a>) -> Result<Option<Self>> {
        Ok(Self::in_status(set, min_ready_path, plan)?.map(|it| Self {
            counts_old_pods: false,
            restarted: u32::MAX,
            ..it
        }))
    }

    /// `nodes` are those that are eligible. Without a last good revision, that of the oldest old pod stands in.
    pub fn of_daemon_set(
        set: &'a Object<'a>,
        (revision, stable): (&'a str, Option<&'a str>),
        nodes: &[&str],
        plan: &mut Planning<'a>,
    ) -> Result<Self> {
        let mut pods = pods_of(set, plan)?;
        pods.retain(|pod| nodes.binary_search(&&*node_of(pod)).is_ok());
        let oldest = pods.iter().filter(|pod| hash_of(pod) != revision).min_by_key(|pod| pod.meta.creation_timestamp.0);
        Ok(Self {
            revision,
            stable: stable.or(oldest.map(|pod| hash_of(pod))).unwrap_or(revision),
            replicas: as_count(nodes.len()),
            min_ready_seconds: set.root()?.get("spec.minReadySeconds").count()?.unwrap_or(0),
            pods,
            counts_old_pods: false,
            restarted: u32::MAX,
        })
    }

    pub fn updated(&self) -> impl Iterator<Item = &'a Pod<'a>> {
        self.pods.iter().copied().filter(|pod| hash_of(pod) == self.revision)
    }
}

/// Whether the release must wait for the workload's own controller, in which case the plan says so.
pub fn is_behind(
    release: &Release<'_>,
    workload: &Object<'_>,
    standing: &Standing<'_>,
    plan: &mut Planning<'_>,
) -> Result<bool> {
    let observed = workload.root()?.get("status.observedGeneration").integer()?.unwrap_or(0);
    let is_behind = (observed < workload.meta.generation || standing.revision.is_empty()) && !release.strategy.is_off;
    if is_behind {
        let message = format!("the status of {} does not show its latest spec yet", workload.name());
        plan.wait(Code::WorkloadBehind, Verdict::Progressing, message);
    }
    Ok(is_behind)
}

/// The workload, and the wait for its updated pods that are not available.
pub fn observe<'a>(
    workload: &Object<'_>,
    standing: &Standing<'a>,
    plan: &Planning<'_>,
) -> (Observed<'a>, Option<Wait>) {
    let updated: Vec<&Pod<'_>> = standing.updated().collect();
    let wait = unavailable(&updated, standing.min_ready_seconds, "updated pod", plan);
    let (old, down) = (standing.pods.len() - updated.len(), wait.as_ref().map_or(0, |wait| wait.pod_count));
    let progress = Progress {
        replicas: standing.replicas,
        most_replicas: as_count(old),
        updated: as_count(updated.len()),
        updated_available: (as_count(updated.len()) - down).min(standing.restarted),
        ..Progress::default()
    };
    let observed = Observed {
        revision: standing.revision,
        stable: standing.stable,
        progress,
        is_held: hold::is_marked(workload),
        has_old_pods: old > 0 || standing.counts_old_pods,
        is_being_stepped: false,
        limit: limit::of(workload),
    };
    (observed, wait)
}

/// Kubernetes' own StatefulSet or DaemonSet has no plan but its Rollout's, so that tells of all its pods.
pub fn explain_native(
    workload: &Object<'_>,
    standing: &Standing<'_>,
    (is_held, is_automatic): (bool, bool),
    plan: &mut Planning<'_>,
) -> Result<()> {
    let is_updated = |pod: &Pod<'_>| hash_of(pod) == standing.revision;
    let count = |updated_only: bool, least: Health| {
        let pods = standing.pods.iter().filter(|pod| !updated_only || is_updated(pod));
        as_count(pods.filter(|pod| health(pod, standing.min_ready_seconds, plan).0 >= least).count())
    };
    let [[live, ready, available], [updated, updated_ready, updated_available]] =
        [false, true].map(|only| [Health::Down, Health::Ready, Health::Available].map(|least| count(only, least)));
    let (replicas, strategy) = (standing.replicas, workload.root()?.get("spec.updateStrategy.rollingUpdate"));
    let limit =
        |key: &str, default: u32, round| Ok(strategy.get(key).amount()?.map_or(default, |it| it.of(replicas, round)));
    let (floor, ceiling) = (
        replicas.saturating_sub(limit("maxUnavailable", 1, Round::Up)?),
        replicas.saturating_add(limit("maxSurge", 0, Round::Up)?),
    );
    plan.counts = Some(Counts {
        replicas,
        floor,
        ceiling,
        live,
        ready,
        available,
        updated,
        updated_ready,
        updated_available,
        ..Counts::default()
    });
    // A release says itself which new pods it waits for.
    let others: Vec<&Pod<'_>> = standing.pods.iter().copied().filter(|pod| !is_held || !is_updated(pod)).collect();
    plan.waits.extend(unavailable(&others, standing.min_ready_seconds, if is_held { "old pod" } else { "pod" }, plan));
    if !is_held && (live < replicas || (is_automatic && updated < live)) && plan.waits.is_empty() {
        let message = format!("{} has {updated} updated of {live} pods, and wants {replicas}", workload.name());
        plan.wait(Code::WorkloadBehind, Verdict::Progressing, message);
    }
    Ok(())
}

/// The health of a pod that another controller updates, and when time alone makes it available.
pub fn health(pod: &Pod<'_>, min_ready_seconds: u32, plan: &Planning<'_>) -> (Health, Option<podplan_planner::Time>) {
    let is_in_service = pod.meta.labels.get(LIFECYCLE_LABEL).is_none_or(|state| state == "Normal")
        && in_place::gate(pod) != Some(false);
    Health::at(pod.ready_since().filter(|_| is_in_service), min_ready_seconds, plan.now)
}

/// The wait for those of such pods that are not available. `noun` says what they are.
pub fn unavailable(pods: &[&Pod<'_>], min_ready_seconds: u32, noun: &str, plan: &Planning<'_>) -> Option<Wait> {
    let health = |pod: &Pod<'_>| health(pod, min_ready_seconds, plan);
    let mut down: Vec<&Pod<'_>> = pods.iter().copied().filter(|pod| health(pod).0 != Health::Available).collect();
    down.sort_by_key(|pod| !diagnosis::is_stuck(pod, plan.now));
    let verdict = if diagnosis::is_stuck(down.first()?, plan.now) { Verdict::Stuck } else { Verdict::Progressing };
    let changes_at = |pod: &&Pod<'_>| health(pod).1.or(diagnosis::turns_stuck(pod, plan.now));
    let wait = Wait::new(Code::PodsUnavailable, verdict, format!("{} not available", count_of(down.len(), noun)));
    Some(
        wait.about(down.len(), down.iter().map(|pod| diagnosis::unavailable(pod)))
            .until(down.iter().filter_map(changes_at).min()),
    )
}
