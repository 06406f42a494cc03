//! A release's traffic: its moves, and what they allow the pods.

use podplan_planner::{
    Code, Verdict, Wait,
    release::{Observed, ReleaseState},
    traffic::{self, Endpoints, Network},
};

use super::{Release, last_stable::LastStable};
use crate::{
    Result,
    input::Pod,
    plan::{After, Draft, Planning, Write},
    workload::traffic::{Wiring, ledger},
};

/// The revision that the new pods are labelled with, and the active pods of every revision.
pub type Versions<'v> = (&'v str, &'v [&'v Pod<'v>]);

/// The routes, and the pods behind them.
pub(super) struct Survey<'s> {
    pub wiring: &'s Wiring<'s>,
    pub network: Network<'s>,
    pub endpoints: Endpoints<'s>,
    pub versions: Versions<'s>,
    pub last_stable: Option<LastStable<'s>>,
}

impl Release<'_> {
    /// For a workload that is gone. The state is unknown until the routes are as their owner wrote them.
    pub fn wind_down(&self, rollout: &mut Draft, plan: &mut Planning<'_>) -> Result<ReleaseState> {
        let mut state = ReleaseState::Absent;
        if let Some(wiring) = &self.wiring {
            let (carries, versions) = (|split| wiring.carries(split), ("", &[][..]));
            let survey = Survey {
                wiring,
                network: wiring.network(&carries, versions),
                endpoints: Endpoints::default(),
                versions,
                last_stable: None,
            };
            self.steer(&survey, (&mut state, None), (rollout, After::Nothing), plan)?;
        }
        Ok(state)
    }

    /// Plans the next moves, and holds `state` back until they have been made. `secured` is the Rollout's finalizer.
    pub(super) fn steer(
        &self,
        Survey { wiring, network, endpoints, versions, last_stable }: &Survey<'_>,
        (state, observed): (&mut ReleaseState, Option<&Observed<'_>>),
        (rollout, secured): (&mut Draft, After),
        plan: &mut Planning<'_>,
    ) -> Result<()> {
        let stored = observed.and_then(|observed| observed.limit.as_ref());
        let steering = traffic::steer_release((&self.strategy, &self.status, state), stored, network, endpoints);
        let is_in_use = !network.is_clear() || !steering.moves.is_empty();
        ledger::write(&Vec::from_iter(is_in_use.then(|| wiring.entry.clone())), rollout);
        let recorded =
            plan.patch(rollout, Write::housekeeping(Code::Bookkeeping, "record how the routes stand").after([secured]));
        wiring.perform(
            &steering.moves,
            *versions,
            if recorded == After::Nothing { secured } else { recorded },
            plan,
        )?;
        wiring.explain(steering.is_routed || (!wiring.is_read() && is_in_use), plan);
        let available =
            state.holding().filter(|_| steering.is_routed).map_or(0, |running| running.progress.updated_available);
        if available > endpoints.new_ready && !network.is_blocked {
            let (service, ready) = (&wiring.brief.routing.service, endpoints.new_ready);
            let message =
                format!("the selector of Service {service} fits {ready} of the {available} available new pods");
            plan.waits.insert(0, Wait::new(Code::RouteUnusable, Verdict::Stuck, message));
        }
        if let Some(pod) = last_stable.as_ref().filter(|_| steering.spares_last_stable) {
            plan.waits.insert(0, pod.wait(plan.now));
        }
        if let Some(running) = state.holding().filter(|_| steering.lacks_stable) {
            let (ready, stable) =
                (endpoints.revisions.get(&*running.stable).map_or(0, |pool| pool.ready), &running.stable);
            let message = format!(
                "the stable revision {stable} has {ready} ready of {} pods, too few to take the traffic",
                endpoints.replicas
            );
            let is_mending = running.limit.restores || (ready > 0 && running.limit.paused_at.is_none());
            let verdict = if self.restores_stable && is_mending { Verdict::Progressing } else { Verdict::Stuck };
            plan.waits.insert(0, Wait::new(Code::StablePodsLacking, verdict, message));
        }
        Ok(())
    }
}
