//! `release_state`: all that a Rollout's status and its workload's annotations hold in the Objects form.

use podplan_kubernetes::trial::record::Record;
use podplan_planner::{
    Time,
    release::{ReleaseState, Status},
    steps::{Position, State, Steps},
    trial::Trial,
};
use serde::{Deserialize, Serialize};

use crate::{InvalidRequest, Result};

const LONGEST_STATE: usize = 64 << 10;
const STATES: [State; 4] = [State::Upgrading, State::Pausing, State::Approved, State::Completed];

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Stored {
    pub attempt: u32,
    trial: Option<Record>,
    /// As the annotation of a held workload has it.
    pub limit: String,
    running: bool,
    succeeded: bool,
    has_ready_pods: bool,
    revision: String,
    stable: String,
    steps_hash: String,
    /// The step from 0, its state as a position in [`STATES`], and since when.
    position: (usize, usize, i64),
}

impl Stored {
    /// A damaged one is refused, since starting afresh would lift an abort.
    pub fn read(text: &str) -> Result<Self> {
        let read = || serde_json::from_str(text).ok().filter(|_| text.len() <= LONGEST_STATE);
        let stored = if text.is_empty() { Some(Self::default()) } else { read() };
        stored.ok_or_else(|| {
            InvalidRequest::field("facts.release.state", "must be the last decisions.releaseState, unchanged")
        })
    }

    pub fn take_trial(&mut self) -> Option<Trial> {
        self.trial.take().map(Trial::from)
    }

    pub fn status(&self) -> Status<'_> {
        let (index, state, since) = self.position;
        let position = Position {
            index: index.min(podplan_planner::steps::MOST_STEPS),
            state: STATES.get(state).copied().unwrap_or(State::Upgrading),
            since: Time(since),
        };
        Status {
            is_running: self.running,
            is_cancelling: self.revision == self.stable,
            has_succeeded: self.succeeded,
            has_ready_pods: self.has_ready_pods,
            position,
            since: Some(position.since),
            jump: None,
            revision: &self.revision,
            stable: &self.stable,
            steps_hash: Some(&self.steps_hash),
        }
    }

    pub fn record(&mut self, state: &ReleaseState, steps: &Steps) {
        match state {
            // A pause keeps the step and the revision, in case an edit made during it is taken back.
            ReleaseState::Running(running) if running.limit.paused_at.is_some() && self.running => {}
            ReleaseState::Running(running) => {
                let Position { index, state, since } = running.position;
                self.position = (index, STATES.iter().position(|known| *known == state).unwrap_or(0), since.0);
                (self.running, self.succeeded, self.has_ready_pods) =
                    (true, false, running.progress.updated_available > 0);
                (self.revision, self.stable) = (running.limit.revision.clone(), running.stable.clone());
                self.steps_hash = steps.hash();
            }
            ReleaseState::Idle { succeeded: Some(succeeded) } => (self.running, self.succeeded) = (false, *succeeded),
            _ => {}
        }
    }

    pub fn text(self, trial: Option<Trial>) -> String {
        serde_json::json!(Self { trial: trial.map(Record::from), ..self }).to_string()
    }
}
