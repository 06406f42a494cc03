//! A release of a Deployment: the Rollout holds it, and sizes its ReplicaSets itself.

use podplan_planner::{
    Code, Verdict, as_count,
    release::{Observed, ReleaseLimit, ReleaseState, Running},
    rollout::Health,
    steps::Progress,
};

use super::{
    Deployment,
    hold::{give_up_control, resume_if_recreating, set_stable, take_control},
    spec::saved_strategy,
};
use crate::{
    Result,
    input::Object,
    plan::{After, Draft, Planning, Write},
    workload::{
        release::{
            Release, explain,
            hold::{self, STABLE_LABEL},
            labels,
            limit::{self, LIMIT},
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
    let Some(mut deployment) = Deployment::read(object, plan)? else { return Ok(None) };
    let pods_of = |hash: &str| deployment.sets.pods_of(hash);
    let (state, minutes) = release.decide(object, &observe(&deployment, plan), &pods_of, plan)?;
    let secured = release.secure(rollout, plan);

    let mut handed_back = After::Nothing;
    if let Some(running) = state.holding() {
        take_step(release, (running, minutes), &mut deployment, secured, plan)?;
    } else if (hold::is_marked(object) || deployment.spec.is_held) && release.hands_back(&state, plan) {
        handed_back = hand_back(&mut deployment, minutes, plan);
    } else {
        minutes.write(object, &mut deployment.draft, None, plan);
        deployment.follow_spec(plan)?;
    }
    labels::write(release, object, &state, &|hash| deployment.sets.pods_of(hash), plan)?;
    Ok(Some((state, handed_back)))
}

fn hand_back(deployment: &mut Deployment<'_>, minutes: Minutes, plan: &mut Planning<'_>) -> After {
    // Kubernetes goes on with a Recreate when the Deployment's last pod is gone, or when the Deployment is written to.
    // Where new pods stay, the hand-back must be that write.
    let is_partly_updated =
        deployment.sets.updated() > 0 && deployment.sizes(plan).recreates_all(deployment.spec.replicas);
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

fn take_step<'a>(
    release: &Release<'a>,
    (running, minutes): (&Running, Minutes),
    deployment: &mut Deployment<'a>,
    secured: After,
    plan: &mut Planning<'a>,
) -> Result<()> {
    let (limit, target) = deployment.sizes(plan).take_step(&running.limit);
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
    let Some(target) = target else {
        plan.wait(Code::WorkloadBehind, Verdict::Progressing, RECREATING);
        return Ok(());
    };
    deployment.drive(target, Some(&running.stable), held, plan)
}

fn observe<'d>(deployment: &'d Deployment<'_>, plan: &Planning<'_>) -> Observed<'d> {
    let Deployment { object, spec, sets, .. } = deployment;
    let pods = sets.current().into_iter().flat_map(|set| &set.pods).filter(|pod| pod.is_active());
    let health = pods.map(|pod| Health::at(pod.ready_since(), spec.min_ready_seconds, plan.now).0);
    let available = as_count(health.filter(|&health| health == Health::Available).count());
    let (is_held, updated) = (hold::is_marked(object), sets.updated());
    let labelled = object.meta.labels.get(STABLE_LABEL).filter(|_| is_held);
    Observed {
        revision: &sets.hash,
        stable: labelled.or_else(|| sets.earliest_active().map(|(_, set)| set.hash())).unwrap_or_default(),
        progress: Progress {
            replicas: spec.replicas,
            most_replicas: sets.earliest_active().map_or(0, |(_, set)| set.size),
            updated,
            updated_available: available.min(updated),
            ..Progress::default()
        },
        is_held,
        has_old_pods: sets.has_active_old() || (is_held && deployment.sizes(plan).recreates_all(spec.replicas)),
        is_being_stepped: updated > 0
            && labelled != Some(&sets.hash)
            && saved_strategy(object).is_some_and(|saved| saved["paused"] != true),
        limit: limit::of(object),
    }
}
