//! Visits every reachable state of every spec within a bound, and judges the plan of each.
//!
//! The checker judges Floor, Ceiling and Full speed. The state after each operation is visited like any other, which
//! is Interruption. Convergence is that calm moves (operations and time) never form a cycle, so that every run of
//! them ends, and that each end is the spec or has a wait that names the obstacle.

use std::collections::HashMap;

use podplan_planner::{
    Blocker, Code, Verdict, Wait,
    rollout::{Diagnose, Health, Method, Revision, RollingUpdate},
};

use super::{
    Findings,
    state::{State, Strategy},
};
use crate::{checker, model::Planner};

/// How many edits and lost pods one run may have, at any moments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disturbances {
    OneOfEach,
    Endless,
}

/// The disturbances that a run has not had yet.
#[derive(Clone, Copy)]
struct Left {
    edit: bool,
    loss: bool,
}

#[derive(Default)]
struct Node {
    /// The nodes that one calm move leads to.
    calm: Vec<usize>,
    /// False while the calm moves from it are being followed. To meet it again then is a cycle.
    is_finished: bool,
    /// Whether it has been reached with an edit left, and with a loss left.
    reached: [[bool; 2]; 2],
}

struct Search<'f> {
    planner: Planner,
    strategy: Strategy,
    positions: HashMap<State, usize>,
    nodes: Vec<(State, Node)>,
    findings: &'f mut Findings,
}

pub fn explore(planner: Planner, most_replicas: u8, disturbances: Disturbances) -> Findings {
    let mut findings = Findings::default();
    for method in [Method::Recreate, Method::InPlace] {
        for max_surge in 0..=most_replicas {
            for max_unavailable in 0..=most_replicas {
                let strategy = Strategy { max_surge, max_unavailable, method };
                Search { planner, strategy, positions: HashMap::new(), nodes: Vec::new(), findings: &mut findings }
                    .run(most_replicas, disturbances);
            }
        }
    }
    findings
}

impl Search<'_> {
    fn run(&mut self, most_replicas: u8, disturbances: Disturbances) {
        let starts =
            (0..=most_replicas).flat_map(|replicas| (0..=replicas).map(move |kept| State::start(replicas, kept)));
        let mut pending: Vec<_> = starts.map(|state| (self.visit(state), Left { edit: true, loss: true })).collect();
        let is_endless = disturbances == Disturbances::Endless;
        while let Some((at, left)) = pending.pop() {
            let (state, node) = &mut self.nodes[at];
            if std::mem::replace(&mut node.reached[usize::from(left.edit)][usize::from(left.loss)], true) {
                continue;
            }
            let state = *state;
            pending.extend(node.calm.iter().map(|&next| (next, left)));
            if left.loss {
                pending.extend(state.after_a_loss().map(|next| (self.visit(next), Left { loss: is_endless, ..left })));
            }
            if left.edit {
                let edited = state.after_an_edit(most_replicas).into_iter();
                pending.extend(edited.map(|next| (self.visit(next), Left { edit: is_endless, ..left })));
            }
        }
    }

    /// Judges the state once, with all that calm leads to from it.
    fn visit(&mut self, state: State) -> usize {
        if let Some(&at) = self.positions.get(&state) {
            if !self.nodes[at].1.is_finished {
                self.note("Convergence: calm leads back to this state", state);
            }
            return at;
        }
        let at = self.nodes.len();
        self.positions.insert(state, at);
        self.nodes.push((state, Node::default()));
        self.findings.checked += 1;
        let planned = self.judge(state).unwrap_or_else(|fault| {
            self.note(&fault, state);
            Vec::new()
        });
        let calm = planned.into_iter().chain(state.after_time()).map(|next| self.visit(next)).collect();
        self.nodes[at].1 = Node { calm, is_finished: true, ..Node::default() };
        at
    }

    /// The states that the plan passes through, if it keeps the guarantees.
    fn judge(&self, state: State) -> Result<Vec<State>, String> {
        let rollout = state.rollout(self.strategy);
        let decision = (self.planner)(&rollout);
        let waits = decision.waits(&rollout, &NeverReady(&rollout));
        checker::check(&rollout, &decision, &waits)?;
        // Pods that are down may stay so, as those of a broken revision do.
        if decision.is_empty() && state.of_health(Health::Ready) == 0 && !self.may_rest(state, &waits) {
            return Err(format!("Convergence: at rest with the waits {waits:?}"));
        }
        Ok(state.after_each_operation(&rollout, &decision))
    }

    fn may_rest(&self, state: State, waits: &[Wait]) -> bool {
        let verdict = Verdict::of(false, waits);
        let names = |code: Code| waits.iter().any(|wait| wait.code == code);
        let down = u32::from(state.of_health(Health::Down));
        if down > 0 {
            return waits.iter().any(|wait| wait.verdict == Verdict::Stuck && wait.pod_count == down);
        }
        let old = state.of_revision(Revision::Stable) + state.of_revision(Revision::Other);
        let is_split_right = if state.rolls_back { old == state.partition } else { old <= state.partition };
        if is_split_right && state.of_health(Health::Available) == state.replicas {
            verdict == if old == 0 { Verdict::Done } else { Verdict::Held }
        } else if state.is_paused {
            verdict == Verdict::Held && names(Code::Paused)
        } else {
            let cannot_move = self.strategy.max_surge == 0 && self.strategy.max_unavailable == 0;
            cannot_move && verdict == Verdict::Stuck && names(Code::BudgetSpent)
        }
    }

    fn note(&mut self, fault: &str, state: State) {
        let (strategy, planner) = (self.strategy, self.planner);
        self.findings.note(fault, || {
            let decision = planner(&state.rollout(strategy));
            format!("{strategy:?}\n{state:?}\n{:?}\n{:?}", decision.steps, decision.creations)
        });
    }
}

/// Takes every pod that is down for stuck.
struct NeverReady<'r>(&'r RollingUpdate<'static>);

impl Diagnose for NeverReady<'_> {
    fn describe(&self, _: usize, _: Code) -> Blocker {
        Blocker::default()
    }

    fn turns_stuck(&self, _pod: usize) -> Option<podplan_planner::Time> {
        None
    }

    fn is_stuck(&self, pod: usize) -> bool {
        self.0.pods[pod].health == Health::Down
    }
}
