//! A release of a Deployment: the Rollout holds it, and sizes its ReplicaSets itself.

use podplan_planner::{
    Code, Verdict, as_count,
    release::{Observed, ReleaseLimit, ReleaseState, Running},
    rollout::Counts,
    steps::Progress,
};

use super::{
    Deployment,
    canary::Canaries,
    hold::{give_up_control, resume_if_recreating, set_stable, take_control},
    spec::saved_strategy,
};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{After, Draft, Planning, Write},
    workload::{
        release::{
            Release, Subject, explain,
            hold::{self, STABLE_LABEL},
            labels,
            limit::{self, LIMIT},
            observe::unavailable,
        },
        trial::Minutes,
    },
};

const RECREATING: &str = "Kubernetes' Deployment controller is recreating the pods";

/// The release's state, and the write that hands the Deployment back. `None` while the request lacks objects.
pub fn plan<'a>(
    release: &Release<'a>,
    object: &'a Object<'a>,
    rollout: &mut Draft,
    plan: &mut Planning<'a>,
) -> Result<Option<(ReleaseState, After)>> {
    let canaries = Canaries::read(release, object, plan)?;
    let Some(mut deployment) = Deployment::read(object, plan)? else { return Ok(None) };
    let secured = release.secure(rollout, plan);
    let (state, minutes) = decide(release, (&deployment, &canaries), (rollout, secured), plan)?;

    let mut handed_back = After::Nothing;
    if let Some(running) = state.holding() {
        let held = take_step(release, (running, minutes), &mut deployment, secured, plan)?;
        follow_step(release, &running.limit, (&deployment, &canaries), held, plan)?;
    } else if let Some(limit) = limit::of(object).filter(|_| matches!(state, ReleaseState::Unknown)) {
        let still = ReleaseLimit { is_still: true, capped_at: Some(deployment.sets.updated()), ..limit };
        deployment.drive(
            deployment.sizes(&still.stable, plan).beside_old_pods(&still),
            Some(&still.stable),
            After::Nothing,
            plan,
        )?;
    } else if (hold::is_marked(object) || deployment.spec.is_held) && release.hands_back(&state, plan) {
        handed_back = hand_back(&mut deployment, minutes, plan);
    } else {
        minutes.write(object, &mut deployment.draft, None, plan);
        deployment.follow_spec(plan)?;
    }
    if state.holding().is_none() && !matches!(state, ReleaseState::Unknown) {
        canaries.resize(release, &deployment, Some(0), After::Nothing, plan)?;
    }
    labels::write(release, object, &state, &|hash| deployment.sets.pods_of(hash), plan)?;
    Ok(Some((state, handed_back)))
}

fn decide<'a>(
    release: &Release<'a>,
    (deployment, canaries): (&Deployment<'a>, &Canaries<'a>),
    rollout: (&mut Draft, After),
    plan: &mut Planning<'a>,
) -> Result<(ReleaseState, Minutes)> {
    let (sets, mut observed) = (&deployment.sets, observe(deployment, plan));
    let is_promoted = |limit: &ReleaseLimit| limit.revision == sets.hash && limit.is_promoted();
    let canary = canaries.current().filter(|_| !observed.limit.as_ref().is_some_and(is_promoted));
    if let Some(canary) = canary {
        (observed.progress.updated, observed.progress.updated_available) =
            (canary.spec.replicas, canary.available(plan).min(canary.spec.replicas));
        observed.is_being_stepped = true;
    }
    observed.has_old_pods |= observed.is_held && !canaries.is_empty();
    let pods_of = |hash: &str| {
        let extra = canaries.current().filter(|_| hash == sets.hash).into_iter().flat_map(Deployment::pods);
        sets.pods_of(hash).into_iter().chain(extra).collect()
    };
    let pods: Vec<&Pod<'_>> =
        deployment.pods().chain(canaries.current().into_iter().flat_map(Deployment::pods)).collect();
    let leaving: Vec<&Pod<'_>> = canaries.outdated_pods().collect();
    let new = canary.map_or(&sets.hash, |canary| &canary.sets.hash);
    release.decide(
        Subject {
            object: deployment.object,
            observed,
            pods_of: &pods_of,
            versions: (new, &pods),
            leaving: &leaving,
            goes_by_ordinal: false,
        },
        rollout,
        plan,
    )
}

fn follow_step(
    release: &Release<'_>,
    limit: &ReleaseLimit,
    (deployment, canaries): (&Deployment<'_>, &Canaries<'_>),
    held: After,
    plan: &mut Planning<'_>,
) -> Result<()> {
    if let Some(canary) = canaries.current().filter(|_| limit.keeps_old) {
        plan.waits.extend(unavailable(
            &Vec::from_iter(canary.pods()),
            canary.spec.min_ready_seconds,
            "canary pod",
            plan,
        ));
        canary.explain_refusals(plan);
        count_in(canary, plan);
    }
    if limit.is_still {
        return Ok(());
    }
    canaries.resize(release, deployment, Canaries::size_under(limit, deployment, plan), held, plan)
}

/// The canary's pods are the release's updated ones.
fn count_in(canary: &Deployment<'_>, plan: &mut Planning<'_>) {
    let (live, ready) = (canary.pods().count(), canary.pods().filter(|pod| pod.ready_since().is_some()).count());
    let [live, ready, available] = [as_count(live), as_count(ready), canary.available(plan)];
    let Some(Counts {
        live: all,
        ready: all_ready,
        available: all_available,
        updated,
        updated_ready,
        updated_available,
        ceiling,
        ..
    }) = &mut plan.counts
    else {
        return;
    };
    let sums = [
        (all, live),
        (updated, live),
        (all_ready, ready),
        (updated_ready, ready),
        (all_available, available),
        (updated_available, available),
        (ceiling, canary.spec.replicas),
    ];
    sums.into_iter().for_each(|(sum, more)| *sum = sum.saturating_add(more));
}

fn hand_back(deployment: &mut Deployment<'_>, minutes: Minutes, plan: &mut Planning<'_>) -> After {
    // Kubernetes goes on with a Recreate when the Deployment's last pod is gone, or when the Deployment is written to.
    // Where new pods stay, the hand-back must be that write.
    let is_partly_updated =
        deployment.sets.updated() > 0 && deployment.sizes("", plan).recreates_all(deployment.spec.replicas);
    let (object, draft) = (deployment.object, &mut deployment.draft);
    if plan.options.native_deployments && is_partly_updated {
        take_control(&mut draft.body, None, Some(false));
        draft.set_annotation(
            LIMIT,
            &limit::text(&ReleaseLimit { is_recreating: true, ..limit::of(object).unwrap_or_default() }),
        );
        resume_if_recreating(&mut draft.body);
        let write = Write::new(Code::WorkloadReleased, "the release is over once the old pods are gone");
        minutes.write(object, draft, Some(write), plan);
        plan.wait(Code::WorkloadBehind, Verdict::Progressing, RECREATING);
        return After::Withheld;
    }
    give_up_control(&mut draft.body);
    hold::unmark(&mut draft.body, object);
    minutes.write(object, draft, Some(Write::new(Code::WorkloadReleased, "the release is over")), plan)
}

/// Returns the write of the hold.
fn take_step<'a>(
    release: &Release<'a>,
    (running, minutes): (&Running, Minutes),
    deployment: &mut Deployment<'a>,
    secured: After,
    plan: &mut Planning<'a>,
) -> Result<After> {
    let (limit, target) = deployment.sizes(&running.stable, plan).take_step(&running.limit);
    let (updated, is_paused) = (limit.wanted(deployment.spec.replicas), limit.paused_at.is_some());
    let body = &mut deployment.draft.body;
    hold::mark(body, release.object);
    set_stable(body, &running.stable);
    take_control(body, Some(limit::size_value(limit.size)), Some(is_paused));
    hold::annotate(body, LIMIT, limit::text(&limit));
    resume_if_recreating(body);
    let message = format!("{} allows {updated} updated pods", explain::stage(&release.strategy, running));
    let write = Write::new(Code::WorkloadHeld, message).after([secured]);
    let held = minutes.write(deployment.object, &mut deployment.draft, Some(write), plan);
    match target {
        Some(target) => deployment.drive(target, Some(&running.stable), held, plan)?,
        None => plan.wait(Code::WorkloadBehind, Verdict::Progressing, RECREATING),
    }
    Ok(held)
}

fn observe<'d>(deployment: &'d Deployment<'_>, plan: &Planning<'_>) -> Observed<'d> {
    let Deployment { object, spec, sets, .. } = deployment;
    let (is_held, updated) = (hold::is_marked(object), sets.updated());
    let labelled = object.meta.labels.get(STABLE_LABEL).filter(|_| is_held);
    Observed {
        revision: &sets.hash,
        stable: labelled.or_else(|| sets.earliest_active().map(|(_, set)| set.hash())).unwrap_or_default(),
        progress: Progress {
            replicas: spec.replicas,
            most_replicas: sets.earliest_active().map_or(0, |(_, set)| set.size),
            updated,
            updated_available: deployment.available(plan).min(updated),
            ..Progress::default()
        },
        is_held,
        has_old_pods: sets.has_active_old() || (is_held && deployment.sizes("", plan).recreates_all(spec.replicas)),
        is_being_stepped: updated > 0
            && labelled != Some(&sets.hash)
            && saved_strategy(object).is_some_and(|saved| saved["paused"] != true),
        limit: limit::of(object),
    }
}
