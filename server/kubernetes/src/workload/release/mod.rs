//! A release as its Rollout and its workload share it.
//!
//! A release holds its workload from the template edit until every pod has the new revision, and then hands it back.

mod decide;
pub mod explain;
pub mod hold;
pub mod labels;
mod last_stable;
pub mod limit;
pub mod observe;
pub mod partition;
pub mod status;
pub mod stepping;
mod traffic;

use podplan_planner::{
    Code,
    release::{ReleaseState, Status, Strategy},
};
use serde_json::{Map, Value};

pub use self::decide::Subject;
use crate::{
    Result,
    input::{Object, Objects},
    plan::{After, Draft, Planning, Write},
    resources::{self, Kind, ROLLOUT, group_of},
    workload::traffic::Wiring,
};

pub(crate) const FINALIZER: &str = "rollouts.kruise.io/rollout";

/// A Rollout that podplan can drive.
pub struct Release<'a> {
    pub object: &'a Object<'a>,
    pub strategy: Strategy,
    pub status: Status<'a>,
    /// `None`: it routes no traffic.
    pub(crate) wiring: Option<Wiring<'a>>,
    pub patch: Patch,
    /// Whether the pods of an abandoned revision go back to the stable one by themselves.
    pub restores_stable: bool,
}

/// What the pods of a canary Deployment have besides their template's metadata.
#[derive(Clone, Debug, Default)]
pub struct Patch {
    pub labels: Map<String, Value>,
    pub annotations: Map<String, Value>,
}

/// The workload that a Rollout refers to.
pub struct WorkloadRef<'a> {
    api_version: &'a str,
    kind: &'a str,
    pub name: &'a str,
}

impl<'a> WorkloadRef<'a> {
    pub fn read(rollout: &'a Object<'_>) -> Result<Self> {
        let path = if rollout.is_beta()? { "workloadRef" } else { "objectRef.workloadRef" };
        let [api_version, kind, name] = rollout.target(path)?;
        Ok(Self { api_version, kind, name })
    }

    pub fn is(&self, kind: &Kind) -> bool {
        kind.kind == self.kind && kind.group() == self.group()
    }

    pub fn is_same(&self, other: &WorkloadRef<'_>) -> bool {
        (self.kind, self.name) == (other.kind, other.name) && self.group() == other.group()
    }

    /// Without an `apiVersion`, a kind is Kubernetes' own if that has one of the name.
    fn group(&self) -> &'a str {
        resources::find(self.api_version, self.kind).map_or(group_of(self.api_version), |kind| kind.group())
    }

    fn names(&self, workload: &Object<'_>) -> bool {
        self.is_same(&WorkloadRef {
            api_version: &workload.api_version,
            kind: &workload.kind,
            name: &workload.meta.name,
        })
    }
}

/// The Rollout that refers to this workload. Of several, the oldest.
pub fn rollout_of<'a>(objects: &'a Objects<'a>, workload: &Object<'_>) -> Option<&'a Object<'a>> {
    let refers = |rollout: &&Object<'_>| WorkloadRef::read(rollout).is_ok_and(|target| target.names(workload));
    let rollouts = objects.in_namespace(&ROLLOUT, &workload.meta.namespace).filter(refers);
    rollouts.min_by_key(|rollout| rollout.meta.creation_timestamp.0)
}

/// As [`rollout_of`], unless that is disabled or being deleted.
pub fn active_rollout_of<'a>(objects: &'a Objects<'a>, workload: &Object<'_>) -> Option<&'a Object<'a>> {
    rollout_of(objects, workload).filter(|rollout| !is_off(rollout))
}

pub fn is_off(rollout: &Object<'_>) -> bool {
    rollout.meta.is_terminating() || rollout.value().is_ok_and(|rollout| rollout["spec"]["disabled"] == true)
}

impl Release<'_> {
    /// Makes sure that deleting the Rollout will hand the workload back. A hold comes after this.
    pub fn secure(&self, draft: &mut Draft, plan: &mut Planning<'_>) -> After {
        if !self.object.meta.is_terminating() {
            draft.set_finalizer(FINALIZER, true);
        }
        plan.patch(draft, Write::housekeeping(Code::Bookkeeping, "deleting it must hand its workload back first"))
    }

    /// Whether a hold is to be lifted in this state.
    pub fn hands_back(&self, state: &ReleaseState, plan: &Planning<'_>) -> bool {
        let is_kept = self.object.meta.is_terminating() && plan.options.keep_workload_paused;
        state.holding().is_none() && !is_kept && !matches!(state, ReleaseState::Unknown)
    }
}
