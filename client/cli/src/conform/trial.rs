//! What the proxy, the planner and the scenes share. Whoever holds it is the only one to write to the namespace.

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use podplan_api::v1::Plan;
use podplan_simulator::{Actor, Seconds, Witness};
use serde_json::Value;
use tokio::sync::Mutex;

use super::{
    duty::{Broken, Duty},
    stage::Stage,
};
use crate::{error::Error, json::text_at};

/// More than the longest lag that a scene plays.
const VIEW_LAG: Seconds = 3;

pub type Shared = Arc<Mutex<Trial>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    None,
    LaggingWatch,
    RefusedDeletions,
    PlannerDown,
    /// Plans get an operation that their subject has no right to.
    StrayOperation,
}

pub struct Trial {
    pub stage: Stage,
    witness: Witness,
    pub fault: Fault,
    /// How often the fault has struck.
    pub strikes: usize,
    /// The first one.
    pub broken: Option<Broken>,
    /// The last write that the cluster or the proxy has refused, other than in a played fault.
    pub refusal: Option<String>,
    /// It has asked about an object that the proxy does not show.
    pub has_strayed: bool,
    /// Two copies run.
    pub has_rival: bool,
    pub pods: Vec<Value>,
    /// The uids of the pods that the controller has made and that still exist, and of those that it has deleted.
    pub created: BTreeSet<String>,
    pub deleted: BTreeSet<String>,
    /// The copies that have tried to write since the last start.
    pub writers: BTreeSet<usize>,
    /// The copies that have read anything.
    pub readers: BTreeSet<usize>,
    pub last_plan: Option<Plan>,
    pub has_written_since_plan: bool,
    pub has_reported_failure: bool,
    pub pod_events_held_until: Instant,
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn uids(pods: &[Value]) -> BTreeSet<String> {
    pods.iter()
        .filter(|pod| pod["metadata"]["deletionTimestamp"].is_null())
        .map(|pod| text_at(pod, "/metadata/uid").to_owned())
        .collect()
}

impl Trial {
    pub fn new(stage: Stage) -> Self {
        Self {
            stage,
            witness: Witness::new(VIEW_LAG),
            fault: Fault::None,
            strikes: 0,
            broken: None,
            refusal: None,
            has_strayed: false,
            has_rival: false,
            pods: Vec::new(),
            created: BTreeSet::new(),
            deleted: BTreeSet::new(),
            writers: BTreeSet::new(),
            readers: BTreeSet::new(),
            last_plan: None,
            has_written_since_plan: false,
            has_reported_failure: false,
            pod_events_held_until: Instant::now(),
        }
    }

    pub fn convict(&mut self, duty: Duty, evidence: impl Into<String>) {
        self.broken.get_or_insert(Broken { duty, evidence: evidence.into() });
    }

    /// Whether this fault is being played, which then counts as a strike.
    pub fn strikes(&mut self, fault: Fault) -> bool {
        self.strikes += usize::from(self.fault == fault);
        self.fault == fault
    }

    pub async fn apply(&mut self, version: u32) -> Result<(), Error> {
        let manifest = self.stage.manifest(version);
        self.witness.declare(manifest.clone(), now());
        self.stage.apply(&manifest, version == 1).await
    }

    /// Shows the checker what the last write has changed.
    pub async fn look(&mut self, actor: Actor) -> Result<(), Error> {
        let mut all = self.stage.list("apps/v1", "ControllerRevision").await?;
        let pods = self.stage.list("v1", "Pod").await?;
        let (before, after) = (uids(&self.pods), uids(&pods));
        if actor == Actor::Controller {
            self.created.extend(after.difference(&before).cloned());
            self.deleted.extend(before.difference(&after).cloned());
        }
        self.created.retain(|uid| after.contains(uid));
        all.extend(pods.iter().cloned());
        self.pods = pods;
        // A request that lacks a write is caught before its plan is made, so the plan was right for the cluster.
        if let Some(breach) = self.witness.see(&all, actor, now()) {
            self.convict(Duty::Perform, breach.to_string());
        }
        Ok(())
    }

    pub async fn play_kubelet(&mut self) -> Result<(), Error> {
        self.look(Actor::System).await?;
        for pod in self.pods.clone() {
            if self.stage.report(&pod).await? {
                self.look(Actor::System).await?;
            }
        }
        Ok(())
    }
}
