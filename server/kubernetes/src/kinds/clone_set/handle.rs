//! A CloneSet as a Rollout and a WorkloadSpread see it.

use serde_json::Value;

use crate::{
    Result,
    input::{Object, Pod},
    plan::Planning,
    resources::{CLONE_SET, Kind},
    workload::{
        handle::{Claims, Hold, Workload},
        keys::{REVISION_LABEL, short_hash},
        release::{
            observe::Standing,
            partition::{self, Partitioned},
        },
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

impl Partitioned for Handle {
    fn kind(&self) -> &'static Kind {
        &CLONE_SET
    }

    fn template(&self, set: &Object<'_>) -> Result<Value> {
        template::with_kruise_defaults(&set.root()?.get("spec.template"))
    }

    fn standing<'a>(&self, set: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<Option<Standing<'a>>> {
        Standing::in_status(set, "spec.minReadySeconds", plan)
    }

    fn path(&self, set: &Object<'_>) -> Result<&'static [&'static str]> {
        Ok(if set.is_beta()? { partition::PATH } else { &["spec", "updateStrategy", "partition"] })
    }

    fn has_partition(&self, _: &Value) -> bool {
        true
    }

    fn has_instances(&self) -> bool {
        true
    }

    fn whole(&self) -> Value {
        "100%".into()
    }
}
