//! The strategy `Recreate`: no pod starts while one of another revision is on its way out.

use podplan_planner::{Code, Reason, Verdict, Wait, count_of};

use super::{Aim, Deployment, lower::Moves, sets::Set};
use crate::{input::Pod, plan::Planning, shared::diagnosis};

pub fn await_old_pods(deployment: &Deployment<'_>, aim: Aim<'_>, moves: &mut Moves<'_>, plan: &mut Planning<'_>) {
    let sets = &deployment.sets;
    for (index, set) in sets.old().filter(|(_, set)| set.size > 0) {
        let empties = moves.shrinks[index].as_mut().filter(|shrink| shrink.pods == set.size && !aim.is_paused);
        if let Some(shrink) = empties {
            shrink.reason = Reason::new(Code::Outdated, "the strategy Recreate removes the old pods first");
        }
    }
    // A step or a pause keeps some old pods on purpose. Otherwise they are all to go.
    let keeps_old = aim.is_paused || aim.updated < deployment.spec.replicas;
    let is_leaving = |(index, set): &(usize, &Set<'_>)| {
        let must_empty = !keeps_old && Some(*index) != sets.current && set.size > 0;
        let has_surplus = set.pods.len() > set.size as usize || set.reported.replicas > set.size;
        must_empty || has_surplus || moves.shrinks[*index].is_some() || set.pods.iter().any(|pod| !pod.is_active())
    };
    let leaving: Vec<(usize, &Set<'_>)> = sets.all.iter().enumerate().filter(is_leaving).collect();
    let is_blocked = |growing: Option<usize>| leaving.iter().any(|&(index, _)| Some(index) != growing);
    let stable_waits = moves.stable_growth.take_if(|(index, _)| !keeps_old || is_blocked(Some(*index))).is_some();
    let current_waits = is_blocked(sets.current) && (moves.current_growth.take().is_some() || !keeps_old);
    moves.may_begin &= !current_waits || aim.is_held;
    if stable_waits || current_waits {
        let others = leaving.iter().filter(|&&(index, _)| stable_waits || Some(index) != sets.current);
        let pods = others.flat_map(|(_, set)| set.pods.iter().copied());
        plan.waits.push(wait_for(pods.filter(|pod| !keeps_old || !pod.is_active()).collect()));
    }
}

fn wait_for(pods: Vec<&Pod<'_>>) -> Wait {
    let what = if pods.is_empty() { "the old pods".to_owned() } else { count_of(pods.len(), "old pod") };
    let blockers = pods.iter().map(|pod| diagnosis::blocker(pod, "not gone yet", pod.meta.deletion_timestamp.0));
    Wait::new(Code::PodsTerminating, Verdict::Progressing, format!("the strategy Recreate waits for {what} to be gone"))
        .about(pods.len(), blockers)
}
