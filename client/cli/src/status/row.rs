//! One subject at a glance.

use podplan_api::v1::{ObjectRef, Plan, ReasonCode, Verdict};
use serde_json::{Value, json};

use crate::{
    error::Error,
    kinds,
    live::standing::Standing,
    output::{self, release, text},
    simulate::outcome::describe,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Done,
    Held,
    Progressing,
    Stuck,
    Aborted,
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Held => "held",
            Self::Progressing => "progressing",
            Self::Stuck => "stuck",
            Self::Aborted => "aborted",
        }
    }
}

pub struct Row {
    pub subject: ObjectRef,
    pub state: State,
    /// The main one. Empty if there is none.
    pub wait: String,
    pub plan: Plan,
}

impl Row {
    pub const HEADINGS: [&str; 7] = ["NAMESPACE", "NAME", "STATE", "STEP", "UPDATED", "AVAILABLE", "WAITING FOR"];

    pub fn of(subject: ObjectRef, standing: &Standing) -> Self {
        let plan = standing.plan.clone();
        let is_aborted = plan.release.as_ref().is_some_and(|release| !release.abort_reason.is_empty());
        let refusal = standing.failed_write();
        let is_timed = plan.waits.iter().any(|wait| wait.code() == ReasonCode::StepPause);
        let state = match plan.verdict() {
            _ if is_aborted => State::Aborted,
            _ if refusal.is_some() => State::Stuck,
            Verdict::Done => State::Done,
            Verdict::Held if !is_timed => State::Held,
            Verdict::Stuck => State::Stuck,
            _ => State::Progressing,
        };
        let wait = refusal.or_else(|| plan.waits.first().map(describe)).unwrap_or_default();
        Self { subject, state, wait, plan }
    }

    pub fn mistaken(subject: ObjectRef, mistake: String) -> Self {
        let plan = Plan { subject: Some(subject.clone()), verdict: Verdict::Stuck.into(), ..Plan::default() };
        Self { subject, state: State::Stuck, wait: mistake, plan }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state, State::Stuck | State::Aborted)
    }

    pub fn title(&self) -> String {
        text::title(&self.subject)
    }

    pub fn page(&self) -> Vec<String> {
        let mut lines = vec![format!("{}  {}", self.state.word().to_uppercase(), self.title())];
        lines.extend(self.plan.release.iter().flat_map(release::lines));
        if let Some(budget) = &self.plan.budget {
            let [pods, _] = text::budget(budget);
            lines.extend([pods, format!("  Updated:  {}", self.updated())]);
        } else if self.wait.is_empty() {
            lines.push(format!("  {}", self.plan.summary));
        }
        lines.extend((!self.wait.is_empty()).then(|| format!("  Waiting:  {}", self.wait)));
        lines
    }

    /// The pods of the template's revision. During an abort, the budget counts those of the stable one.
    fn updated(&self) -> String {
        let Some(budget) = &self.plan.budget else { return String::new() };
        let aborted = self.plan.release.as_ref().filter(|_| self.state == State::Aborted);
        format!("{}/{}", aborted.map_or(budget.updated, |release| release.updated), budget.replicas)
    }

    pub fn cells(&self) -> [String; 7] {
        let step = self.plan.release.as_ref().map(release::position).unwrap_or_default();
        let available = self.plan.budget.map(|budget| budget.available.to_string()).unwrap_or_default();
        let (namespace, name) = (self.subject.namespace.clone(), kinds::spell(&self.subject));
        [namespace, name, self.state.word().to_owned(), step, self.updated(), available, self.wait.clone()]
    }

    pub fn line(&self) -> String {
        let [_, _, state, step, updated, available, wait] = self.cells();
        let parts = [("step ", step, ""), ("", updated, " updated"), ("", available, " available"), ("", wait, "")];
        let parts = parts.into_iter().filter(|(_, text, _)| !text.is_empty());
        let parts: Vec<String> = parts.map(|(before, text, after)| format!("{before}{text}{after}")).collect();
        format!("{} {state}: {}", self.title(), parts.join(", ")).trim_end_matches([':', ' ']).to_owned()
    }

    pub fn json(&self) -> Result<Value, Error> {
        let mut fields = Value::Object(output::json::account(&self.plan)?);
        let wait = Some(&self.wait).filter(|wait| !wait.is_empty());
        json_patch::merge(&mut fields, &json!({"state": self.state.word(), "waitingFor": wait}));
        Ok(fields)
    }
}
