//! A CloneSet as a Rollout and a WorkloadSpread see it.

use podplan_planner::release::ReleaseState;
use serde_json::Value;

use super::{
    release::{self, partition_path},
    revisions,
};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{After, Draft, Planning, set_at},
    workload::{
        handle::{Claims, Edit, Hold, Workload, replicas},
        keys::{REVISION_LABEL, short_hash},
        release::{Release, hold, limit},
        template,
    },
};

pub struct Handle;

impl Workload for Handle {
    fn pods_to_delete<'o>(&self, workload: &'o Object<'_>) -> Result<Vec<&'o str>> {
        workload.root()?.get("spec.scaleStrategy.podsToDelete").texts()
    }

    /// Between a deletion and the next surge pod it looks at rest, but its own next removals will mend the layout.
    fn is_mid_update(&self, set: &Value, pods: &mut dyn Iterator<Item = &Pod<'_>>) -> bool {
        let (strategy, status) = (&set["spec"]["updateStrategy"], &set["status"]);
        let is_held =
            strategy["paused"] == true || strategy["rollingUpdate"]["paused"] == true || strategy["type"] == "OnDelete";
        let wanted = short_hash(status["updateRevision"].as_str().unwrap_or_default());
        let updated = pods.filter(|pod| pod.meta.labels.get(REVISION_LABEL).map(short_hash) == Some(wanted)).count();
        let is_edited = status["observedGeneration"].as_u64() < set["metadata"]["generation"].as_u64();
        !is_held && (is_edited || (updated as u64) < status["expectedUpdatedReplicas"].as_u64().unwrap_or(0))
    }

    fn claims(&self, set: &Object<'_>) -> Result<Claims> {
        let spec = set.root()?.get("spec");
        if spec.get("volumeClaimTemplates").items()?.is_empty() {
            return Ok(Claims::Unaffected);
        }
        let scale = spec.get("scaleStrategy");
        let are_reused =
            if set.is_beta()? { scale.get("enablePVCReuse").flag()? } else { !scale.get("disablePVCReuse").flag()? };
        Ok(if are_reused { Claims::Lost } else { Claims::Deleted })
    }

    fn replaces_marked_pods(&self) -> bool {
        true
    }

    fn as_held(&self) -> Option<&dyn Hold> {
        Some(self)
    }
}

impl Hold for Handle {
    fn template(&self, workload: &Object<'_>) -> Result<Value> {
        let template = workload.root()?.get("spec.template");
        let valid = template::comparable(&template)?;
        Ok(template.value().map_or(valid, |template| Value::clone(&revisions::comparable(template))))
    }

    fn hold(&self, edit: &Edit<'_>, held: &mut Value, _: &mut Planning<'_>) -> Result<()> {
        let path = partition_path(edit.edited.is_beta()?);
        let replicas = replicas(edit.edited)?;
        if edit.changes_template {
            hold::restore_marks(held, edit.stored.value()?);
            hold::mark(held, edit.rollout);
            set_at(held, path, "100%");
        } else if edit.is_driven {
            hold::restore_marks(held, edit.stored.value()?);
            let partition = |workload: &Value| path.iter().fold(workload, |value, key| &value[key]).clone();
            let ordered = limit::of(edit.edited).map(|limit| replicas - limit.wanted(replicas));
            let before = partition(edit.stored.value()?);
            if ordered.is_none_or(|ordered| partition(held) != ordered) && !before.is_null() {
                set_at(held, path, before);
            }
        }
        Ok(())
    }

    fn lift(&self, edit: &Edit<'_>, held: &mut Value) -> Result<()> {
        set_at(held, partition_path(edit.edited.is_beta()?), 0);
        Ok(())
    }

    fn release<'a>(
        &self,
        release: &Release<'a>,
        workload: &'a Object<'a>,
        rollout: &mut Draft,
        plan: &mut Planning<'a>,
    ) -> Result<Option<(ReleaseState, After)>> {
        release::plan(release, workload, rollout, plan)
    }

    fn rolls_back_in_steps(&self) -> bool {
        true
    }
}
