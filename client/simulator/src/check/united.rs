//! A UnitedDeployment at rest. Until then each of its workloads is judged by the spec that it was given.

use podplan_api::v1::{self, Plan};
use serde_json::Value;

use super::limits::amount;
use super::rest::{describe, ensure, is_aborted};
use super::ruling::Ruling;
use super::workload::Workload;
use super::{Guarantee, Verdict};
use crate::object::{holds, items, text};
use crate::{Cluster, Key};

const REVISION_LABEL: &str = "apps.kruise.io/controller-revision-hash";

impl Cluster {
    pub(super) fn check_united(&self, key: &Key, plan: &Plan) -> Verdict {
        let (Some(united), Some(manifest)) = (self.api.objects.get(key), self.checker.manifest(key)) else {
            return Ok(());
        };
        let children: Vec<&Workload> =
            self.api.objects.owned_by(united.uid()).filter_map(|it| self.checker.workloads.get(&it.key)).collect();
        let at = || format!("it rests at {}", describe(plan));
        let is_well = children.iter().all(|child| self.has_reached_its_spec(child));
        if let Some(Ruling::Aborted { revision, .. }) = Ruling::of(united) {
            let label =
                |child: &Workload| child.manifest["spec"]["template"]["metadata"]["labels"][REVISION_LABEL].clone();
            let is_back = children.iter().all(|child| !text(&label(child)).ends_with(&revision));
            return ensure(is_aborted(plan) && is_back, Guarantee::Convergence, at);
        }
        if plan.verdict() != v1::Verdict::Done {
            return ensure(!is_well || plan.verdict() == v1::Verdict::Held, Guarantee::Convergence, at);
        }
        let (spec, subsets) = (&manifest["spec"], items(&manifest["spec"]["topology"]["subsets"]));
        let template = spec["template"].as_object().and_then(|forms| forms.values().next()).unwrap_or(&Value::Null);
        let image = |workload: &Value| workload["spec"]["template"]["spec"]["containers"][0]["image"].clone();
        let is_rendered = children.iter().all(|child| holds(&image(&child.manifest), &image(template)));
        let total: usize = children.iter().map(|child| child.replicas()).sum();
        let is_whole =
            children.len() == subsets.len() && spec["replicas"].as_u64().is_none_or(|wanted| wanted == total as u64);
        ensure(is_well && is_rendered && is_whole, Guarantee::Convergence, at)?;
        subsets.iter().try_for_each(|subset| check_share(subset, &children, total))
    }

    fn has_reached_its_spec(&self, child: &Workload) -> bool {
        let serves = |pod: &Key| self.api.objects.get(pod).is_some_and(|pod| pod.serving_since().is_some());
        let is_updated = |hash: &str| child.consent.stands_for(hash, child.terms.current.template);
        child.pods.len() == child.replicas() && child.pods.iter().all(|(key, pod)| serves(key) && is_updated(&pod.hash))
    }
}

fn check_share(subset: &Value, children: &[&Workload], total: usize) -> Verdict {
    let is_its =
        |child: &&&Workload| child.manifest["metadata"]["labels"]["apps.kruise.io/subset-name"] == subset["name"];
    let size: usize = children.iter().filter(is_its).map(|child| child.replicas()).sum();
    let cap =
        subset.get("replicas").or(subset.get("maxReplicas")).map_or(total, |cap| amount(cap, "", total, f64::ceil));
    // Later subsets get less where the replicas run out, and none more.
    let least = subset
        .get("replicas")
        .filter(|share| share.is_string())
        .map_or(0, |share| amount(share, "", total, f64::floor));
    ensure((least..=cap).contains(&size), Guarantee::Spread, || {
        format!("subset {} has {size} of {total} pods", subset["name"])
    })
}
