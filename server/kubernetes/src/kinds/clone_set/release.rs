//! A release of a CloneSet: the Rollout moves its partition, and the CloneSet's own plan moves the pods.

use podplan_planner::{
    Amount, Code, Verdict, Wait, count_of,
    release::{self, Observed, ReleaseLimit, ReleaseState, Running},
    rollout::Health,
    steps::Progress,
};

use crate::{
    Result,
    input::{Object, Objects, Pod},
    plan::{After, Draft, Listing, Planning, Write},
    resources::{CLONE_SET, POD},
    workload::{
        diagnosis,
        keys::{LIFECYCLE_LABEL, REVISION_LABEL, short_hash},
        release::{
            Release, explain, hold, is_off,
            limit::{self, LIMIT},
            rollout_of, status,
        },
    },
};

/// The partition that a CloneSet's Rollout wants: all of the `replicas` for a revision that the Rollout has not
/// seen yet, and otherwise what its step leaves of them, which holds even before the Rollout has noticed a scaling.
/// `None` if no Rollout restricts it. The caller has required the namespace's Rollouts.
pub fn rollout_partition<'a>(
    objects: &'a Objects<'a>,
    clone_set: &Object<'_>,
    update_revision: &str,
    replicas: u32,
) -> Option<u32> {
    let rollout = rollout_of(objects, clone_set).filter(|rollout| !is_off(rollout))?;
    let revision = short_hash(update_revision);
    match limit::of(clone_set) {
        Some(limit) if limit.revision == revision => Some(replicas - limit.wanted(replicas)),
        // Admission or OpenKruise holds it, by the partition in its spec.
        None if hold::is_marked(clone_set) => None,
        // It has been handed back, and its last pods may be yet to come.
        None if status::read(rollout).is_ok_and(|stored| stored.has_released(revision)) => None,
        _ => Some(replicas),
    }
}

/// Whether a release keeps this revision from some of the CloneSet's pods, at these replicas or at others.
pub fn holds_back(clone_set: &Object<'_>, revision: &str) -> bool {
    let allows_all = |limit: ReleaseLimit| {
        limit.revision == short_hash(revision) && limit.size == Amount::ALL && limit.paused_at.is_none()
    };
    hold::is_marked(clone_set) && !limit::of(clone_set).is_some_and(allows_all)
}

/// The release's state, and the write that hands the CloneSet back. `None` while the request lacks objects.
pub fn plan<'a>(
    release: &Release<'a>,
    object: &'a Object<'a>,
    rollout: &mut Draft,
    plan: &mut Planning<'a>,
) -> Result<Option<(ReleaseState, After)>> {
    let (root, namespace) = (object.root()?, &object.meta.namespace);
    plan.require(Listing::of(&POD, namespace).matching(&root.get("spec.selector").required_selector()?))?;
    if plan.lacks_objects() {
        return Ok(None);
    }
    let secured = release.secure(rollout, plan);
    let observed = root.get("status.observedGeneration").integer()?.unwrap_or(0);
    let is_behind = observed < object.meta.generation || root.get("status.updateRevision").text()?.is_empty();
    if is_behind && !release.strategy.is_off {
        let message = format!("the status of {} does not show its latest spec yet", object.name());
        plan.wait(Code::WorkloadBehind, Verdict::Progressing, message);
        return Ok(Some((ReleaseState::Unknown, After::Nothing)));
    }
    let (workload, unavailable) = observe(object, plan)?;
    let state = release::decide(&release.strategy, &release.status, &workload, plan.now);
    explain::explain(release, &state, plan);

    let (mut draft, path) = (Draft::of(&CLONE_SET, object)?, partition_path(object.is_beta()?));
    let mut handed_back = After::Nothing;
    if let Some(running @ Running { limit, .. }) = state.holding() {
        let replicas = workload.progress.replicas;
        let partition = replicas - limit.wanted(replicas);
        hold::mark(&mut draft.body, release.object);
        draft.set_annotation(LIMIT, &limit::text(limit));
        draft.set(path, partition);
        let message = format!("{} keeps {}", explain::stage(release, running), count_of(partition, "old pod"));
        plan.patch(&mut draft, Write::new(Code::WorkloadHeld, message).after([secured]));
        plan.waits.extend(unavailable);
    } else if workload.is_held && release.hands_back(&state, plan) {
        draft.set(path, 0);
        hold::unmark(&mut draft.body, object);
        handed_back = plan.patch(&mut draft, Write::new(Code::WorkloadReleased, "the release is over"));
    }
    Ok(Some((state, handed_back)))
}

/// The CloneSet, and the wait for its updated pods that are not available.
fn observe<'a>(object: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<(Observed<'a>, Option<Wait>)> {
    let (root, now) = (object.root()?, plan.now);
    let revision = short_hash(root.get("status.updateRevision").text()?);
    let soak = root.get("spec.minReadySeconds").count()?.unwrap_or(0);
    let pods = plan.objects.pods_in(&object.meta.namespace).iter();
    let (updated, old): (Vec<&Pod<'_>>, Vec<_>) = (pods
        .filter(|pod| pod.is_active() && pod.meta.is_controlled_by(object)))
    .partition(|pod| pod.meta.labels.get(REVISION_LABEL).map(short_hash) == Some(revision));
    let counted = root.get("status.replicas").count()?.unwrap_or(0);
    if counted > 0 && updated.is_empty() && old.is_empty() {
        plan.warn(Code::InputIncomplete, format!("{} counts pods, and none is given", object.name()));
    }
    let health = |pod: &Pod<'_>| {
        let is_in_service = pod.meta.labels.get(LIFECYCLE_LABEL).is_none_or(|state| state == "Normal");
        Health::at(pod.ready_since().filter(|_| is_in_service), soak, now)
    };
    let mut down: Vec<&Pod<'_>> = updated.iter().copied().filter(|pod| health(pod).0 != Health::Available).collect();
    down.sort_by_key(|pod| !diagnosis::is_stuck(pod, now));
    let wait = down.first().map(|worst| {
        let verdict = if diagnosis::is_stuck(worst, now) { Verdict::Stuck } else { Verdict::Progressing };
        let changes_at = |pod: &&Pod<'_>| health(pod).1.or(diagnosis::turns_stuck(pod, now));
        Wait::new(Code::PodsUnavailable, verdict, format!("{} not available", count_of(down.len(), "updated pod")))
            .about(down.len(), down.iter().map(|pod| diagnosis::unavailable(pod)))
            .until(down.iter().filter_map(changes_at).min())
    });
    let count = |pods: usize| u32::try_from(pods).unwrap_or(u32::MAX);
    // Only the CloneSet knows when a pod that was updated in place has restarted.
    let restarted = root.get("status.updatedReadyReplicas").count()?.unwrap_or(0);
    let progress = Progress {
        replicas: root.get("spec.replicas").count()?.unwrap_or(1),
        most_replicas: count(old.len()),
        updated: count(updated.len()),
        updated_available: count(updated.len() - down.len()).min(restarted),
        ..Progress::default()
    };
    let workload = Observed {
        revision,
        stable: short_hash(root.get("status.currentRevision").text()?),
        progress,
        is_held: hold::is_marked(object),
        has_old_pods: !old.is_empty() || counted > root.get("status.updatedReplicas").count()?.unwrap_or(0),
        is_being_stepped: false,
        limit: limit::of(object),
    };
    Ok((workload, wait))
}

/// Where a CloneSet of this API version has its partition.
pub fn partition_path(is_beta: bool) -> &'static [&'static str] {
    if is_beta {
        &["spec", "updateStrategy", "rollingUpdate", "partition"]
    } else {
        &["spec", "updateStrategy", "partition"]
    }
}
