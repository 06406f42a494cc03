//! PodDisruptionBudgets and PodUnavailableBudgets, as further budgets of a rollout.

use podplan_planner::{
    Amount, Round, Selector,
    rollout::{DisruptionBudget, Health, RollingUpdate},
};

use crate::{
    Cost, Result, cost,
    input::{Field, Object, Pod},
    plan::{Listing, Planning},
    resources::{DISRUPTION_BUDGET, UNAVAILABLE_BUDGET},
};

const UNPROTECTED: &str = "pub.kruise.io/no-protect";

pub fn require(namespace: &str, plan: &mut Planning<'_>) -> Result<()> {
    plan.require(Listing::of(&DISRUPTION_BUDGET, namespace))?;
    plan.require(Listing::of(&UNAVAILABLE_BUDGET, namespace))?;
    Ok(())
}

pub fn apply(rollout: &mut RollingUpdate<'_>, pods: &[&Pod<'_>], plan: &Planning<'_>) -> Result<()> {
    let live = rollout.pods.iter().take(pods.len()).filter(|pod| pod.is_live()).count();
    for object in plan.objects.all(&DISRUPTION_BUDGET).chain(plan.objects.all(&UNAVAILABLE_BUDGET)) {
        // Pods come sorted by namespace.
        let start = pods.partition_point(|pod| pod.meta.namespace < object.meta.namespace);
        let end = pods.partition_point(|pod| pod.meta.namespace <= object.meta.namespace);
        if start >= end {
            continue;
        }
        let budget = Budget::read(object)?;
        let terms = [&budget.selector, &budget.ignored].into_iter().flatten().map(|it| cost::terms(it.requirements()));
        cost::charge_terms(terms.sum::<usize>() + 1, pods[start..end].iter().map(|pod| &pod.meta), plan.allowance)?;
        let (mut covered, mut ready) = (0, 0);
        for (pod, lowered) in pods[start..end].iter().zip(&mut rollout.pods[start..]) {
            if lowered.is_live() && budget.covers(pod) {
                covered += 1;
                ready += u32::from(lowered.serving() != Health::Down);
                if !budget.exempts(pod) {
                    lowered.budgets.push(rollout.budgets.len());
                }
            }
        }
        plan.allowance.charge(Cost::Memory, &[covered as usize, 2 * size_of::<usize>()], "disruption budgets")?;
        // A budget of the whole workload also expects the pods that are ordered and not seen yet.
        let replicas = rollout.limits.replicas;
        let covered = if covered > 0 && covered as usize == live { covered.max(replicas) } else { covered };
        let disruptions_allowed = budget.allowed(covered, ready, replicas)?;
        rollout.budgets.push(DisruptionBudget { name: object.name().to_string(), disruptions_allowed });
    }
    Ok(())
}

struct Budget<'o> {
    root: Field<'o>,
    is_kruise: bool,
    selector: Option<Selector>,
    ignored: Option<Selector>,
    target: (&'o str, &'o str),
}

impl<'o> Budget<'o> {
    fn read(object: &'o Object<'_>) -> Result<Self> {
        let root = object.root()?;
        Ok(Self {
            is_kruise: object.is(&UNAVAILABLE_BUDGET),
            selector: root.get("spec.selector").selector()?,
            ignored: root.get("spec.ignoredPodSelector").selector()?.filter(|selector| !selector.is_empty()),
            target: (root.get("spec.targetRef.kind").text()?, root.get("spec.targetRef.name").text()?),
            root,
        })
    }

    fn covers(&self, pod: &Pod<'_>) -> bool {
        let (kind, name) = self.target;
        if name.is_empty() {
            return self.selector.as_ref().is_some_and(|selector| selector.matches(&pod.meta.labels));
        }
        pod.meta.controller().is_some_and(|owner| match (kind, owner.kind.as_str()) {
            ("Deployment", "ReplicaSet") => {
                owner.name.rsplit_once('-').is_some_and(|(deployment, _)| deployment == name)
            }
            _ => owner.kind == kind && owner.name == name,
        })
    }

    fn exempts(&self, pod: &Pod<'_>) -> bool {
        let is_ignored = self.ignored.as_ref().is_some_and(|selector| selector.matches(&pod.meta.labels));
        self.is_kruise && (is_ignored || pod.meta.annotations.get(UNPROTECTED) == Some("true"))
    }

    /// The status lags behind the planner's own writes, so the pods in view are counted too, and the lower figure holds.
    fn allowed(&self, covered: u32, ready: u32, replicas: u32) -> Result<u32> {
        let status = self.root.get("status");
        let [allowed, healthy, expected] = if self.is_kruise {
            ["unavailableAllowed", "currentAvailable", "totalReplicas"]
        } else {
            ["disruptionsAllowed", "currentHealthy", "expectedPods"]
        }
        .map(|key| status.get(key));
        let expected = expected.count()?.unwrap_or(0).max(covered.min(replicas));
        let wanted =
            match (self.root.get("spec.maxUnavailable").amount()?, self.root.get("spec.minAvailable").amount()?) {
                (Some(down), _) => expected.saturating_sub(down.of(expected, Round::Up)),
                (None, up) => up.unwrap_or(Amount::ZERO).of(expected, Round::Up),
            };
        // The budget may also cover pods of other workloads, which only its status knows.
        let elsewhere = healthy.count()?.unwrap_or(0).min(expected.saturating_sub(covered.max(replicas)));
        let counted = ready.saturating_add(elsewhere).saturating_sub(wanted);
        Ok(allowed.count()?.map_or(counted, |reported| reported.min(counted)))
    }
}
