//! A release of a Deployment: the Rollout holds it, and sizes its ReplicaSets itself.

use podplan_planner::{Code, Verdict, rollout::Health, steps::Progress};

use super::{
    Release,
    course::{self, Course, Running, Workload},
    hold::{self, STABLE_LABEL},
    order::{ORDER, Order},
};
use crate::{
    Result,
    deployment::{Aim, Deployment, saved_strategy},
    input::Object,
    plan::{After, Draft, Planning, Write},
};

/// The course, and the write that hands the Deployment back. `None` while the request lacks objects.
pub fn plan<'a>(
    release: &Release<'a>,
    object: &'a Object<'a>,
    rollout: &mut Draft,
    plan: &mut Planning<'a>,
) -> Result<Option<(Course, After)>> {
    let Some(mut deployment) = Deployment::read(object, plan)? else { return Ok(None) };
    let course = course::decide(release, &observe(&deployment, plan), plan.now);
    let secured = release.secure(rollout, plan);
    course::explain(release, &course, plan);

    let mut handed_back = After::Nothing;
    if let (Course::Running(running), Some(_)) = (&course, course.order()) {
        take_step(release, running, &mut deployment, secured, plan)?;
    } else if (hold::is_marked(object) || deployment.spec.is_held) && release.hands_back(&course, plan) {
        hold::give_up_control(&mut deployment.draft.body);
        hold::unmark(&mut deployment.draft.body, object);
        handed_back = plan.patch(&mut deployment.draft, Write::new(Code::WorkloadReleased, "the release is over"));
    } else {
        deployment.follow_spec(plan)?;
    }
    Ok(Some((course, handed_back)))
}

fn take_step<'a>(
    release: &Release<'a>,
    running: &Running,
    deployment: &mut Deployment<'a>,
    secured: After,
    plan: &mut Planning<'a>,
) -> Result<()> {
    let (updated, is_paused) = (running.order.wanted(deployment.spec.replicas), running.order.paused_at.is_some());
    // While a Deployment is paused, Kubernetes fills its last ReplicaSet as soon as the others are empty, without waiting
    // for their pods. So it is left to do a whole Recreate itself, once the new set is there under the release's hash.
    let is_native_recreate = plan.options.native_deployments && !is_paused && deployment.recreates_all(updated);
    let order =
        Order { is_recreating: is_native_recreate && deployment.sets.current.is_some(), ..running.order.clone() };
    let body = &mut deployment.draft.body;
    hold::mark(body, release.object);
    hold::set_stable(body, &running.stable);
    hold::take_control(body, Some(order.size_value()), Some(is_paused));
    hold::annotate(body, ORDER, order.text());
    hold::resume_if_recreating(body);
    let message = format!("{} allows {updated} updated pods", course::stage(release, running));
    let held = plan.patch(&mut deployment.draft, Write::new(Code::WorkloadHeld, message).after([secured]));
    if order.is_recreating {
        plan.wait(
            Code::WorkloadBehind,
            Verdict::Progressing,
            "Kubernetes' Deployment controller is recreating the pods",
        );
        return Ok(());
    }
    let updated = if is_native_recreate { 0 } else { updated };
    let aim = Aim { updated, is_paused, stable: Some(&running.stable), is_held: true, steps_back: order.steps_back };
    deployment.drive(aim, held, plan)
}

fn observe<'d>(deployment: &'d Deployment<'_>, plan: &Planning<'_>) -> Workload<'d> {
    let Deployment { object, spec, sets, .. } = deployment;
    let pods = sets.current().into_iter().flat_map(|set| &set.pods).filter(|pod| pod.is_active());
    let health = pods.map(|pod| Health::after_soak(pod.ready_since(), spec.min_ready_seconds, plan.now).0);
    let available = u32::try_from(health.filter(|&health| health == Health::Available).count()).unwrap_or(u32::MAX);
    let (is_held, updated) = (hold::is_marked(object), sets.updated());
    let labelled = object.meta.labels.get(STABLE_LABEL).filter(|_| is_held);
    Workload {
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
        has_old_pods: sets.has_active_old(),
        is_being_stepped: updated > 0
            && labelled != Some(&sets.hash)
            && saved_strategy(object).is_some_and(|saved| saved["paused"] != true),
        order: Order::of(object),
    }
}
