//! What a Rollout or a WorkloadSpread may ask of a workload of any kind.

use podplan_planner::{Round, release::ReleaseState};
use serde_json::Value;

use super::{owners::Reference, release::Release};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{After, Draft, Planning},
};

pub fn replicas(workload: &Object<'_>) -> Result<u32> {
    let count = |path: &str| workload.root()?.get(path).count();
    if Reference::to(workload).is_daemon_set() {
        // A template that fits no node leaves it with pods all the same.
        return Ok(count("status.desiredNumberScheduled")?
            .filter(|&nodes| nodes > 0)
            .or(count("status.numberMisscheduled")?)
            .unwrap_or(0));
    }
    Ok(count("spec.replicas")?.unwrap_or(1))
}

/// The defaults suit a workload that podplan does not plan for, such as a StatefulSet or a custom kind.
pub trait Workload: Sync {
    /// How many of `replicas` may be unavailable, if the spec says.
    fn max_unavailable(&self, workload: &Object<'_>, replicas: u32) -> Result<Option<u32>> {
        let stated = workload.root()?.get("spec.updateStrategy.rollingUpdate.maxUnavailable").amount()?;
        Ok(stated.map(|amount| amount.of(replicas, Round::Down).max((!amount.is_zero()).into())))
    }

    /// How long a pod must have been ready to count as available.
    fn min_ready_seconds(&self, workload: &Object<'_>) -> Result<u32> {
        Ok(workload.root()?.get("spec.minReadySeconds").count()?.unwrap_or(0))
    }

    /// The pods that the spec names for deletion.
    fn pods_to_delete<'o>(&self, _workload: &'o Object<'_>) -> Result<Vec<&'o str>> {
        Ok(Vec::new())
    }

    /// Whether it has more pods to replace, although their number is that of a workload at rest.
    fn is_mid_update(&self, _workload: &Value, _pods: &mut dyn Iterator<Item = &Pod<'_>>) -> bool {
        false
    }

    fn claims(&self, _workload: &Object<'_>) -> Result<Claims> {
        Ok(Claims::Unaffected)
    }

    /// Whether it replaces a pod that is labelled for deletion, within its own limits.
    fn replaces_marked_pods(&self) -> bool {
        false
    }

    /// `None`: no Rollout can drive it.
    fn as_held(&self) -> Option<&dyn Hold> {
        None
    }
}

pub struct Foreign;

impl Workload for Foreign {}

/// What becomes of a pod's PVCs when the pod is replaced for the sake of a layout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Claims {
    Unaffected,
    /// They go with it, as the spec has them do in every replacement.
    Deleted,
    /// They would go with it, although the spec has them outlive their pods.
    Lost,
}

/// An edit of a workload that has a Rollout, as it is being admitted.
pub struct Edit<'e> {
    pub edited: &'e Object<'e>,
    pub stored: &'e Object<'e>,
    pub rollout: &'e Object<'e>,
    pub changes_template: bool,
    /// Whether podplan will walk the steps. If not, the edit is stopped, and the user can let it go on.
    pub is_driven: bool,
}

/// A workload that a Rollout can hold, and release in steps.
pub trait Hold: Sync {
    /// The pod template with the kind's defaults, which a manifest may leave out.
    fn template(&self, workload: &Object<'_>) -> Result<Value>;

    /// Changes `held`, a copy of the edited workload, so that no controller rolls it out.
    fn hold(&self, edit: &Edit<'_>, held: &mut Value, plan: &mut Planning<'_>) -> Result<()>;

    /// Undoes what holding has done to the spec.
    fn lift(&self, edit: &Edit<'_>, held: &mut Value) -> Result<()>;

    /// Plans the release's next move. Returns its state and the write that hands the workload back, or `None` while
    /// the request lacks objects.
    fn release<'a>(
        &self,
        release: &Release<'a>,
        workload: &'a Object<'a>,
        rollout: &mut Draft,
        plan: &mut Planning<'a>,
    ) -> Result<Option<(ReleaseState, After)>>;

    /// Whether the edit would be invalid together with the stored hold, even one that is about to end.
    fn clashes_with_hold(&self, _edited: &Value, _stored: &Object<'_>) -> bool {
        false
    }

    /// Removes what the release has made beside the workload of this name, which is gone.
    fn clear_away(&self, _release: &Release<'_>, _name: &str, _plan: &mut Planning<'_>) -> Result<()> {
        Ok(())
    }

    /// Whether its pods can go back to the stable revision while its template stays.
    fn takes_pods_back(&self) -> bool {
        true
    }

    /// Whether a Rollout can ask for a canary copy of the workload in place of a partition.
    fn has_canary_style(&self) -> bool {
        false
    }

    fn has_blue_green_style(&self) -> bool {
        false
    }

    /// The label by which a Service can select the pods of one revision.
    fn revision_label(&self) -> &'static str {
        super::keys::REVISION_LABEL
    }

    /// Puts back the settings that Kruise Rollouts has `saved` for a blue-green release, and holds the workload. Returns
    /// the writes that must come before the draft's.
    fn take_over<'a>(
        &self,
        _workload: &'a Object<'a>,
        _saved: &Value,
        _: &mut Draft,
        _: &mut Planning<'a>,
    ) -> Result<Vec<After>> {
        Ok(Vec::new())
    }

    /// Whether a rollback can take the Rollout's steps too.
    fn rolls_back_in_steps(&self) -> bool {
        false
    }
}
