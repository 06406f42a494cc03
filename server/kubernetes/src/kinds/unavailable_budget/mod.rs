//! PodUnavailableBudget. Its plan recounts its status, and the review of a disruption spends what that allows.

mod count;
mod definition;
mod guard;

use podplan_planner::{Code, Verdict, count_of};
use serde_json::{Map, Value};

use self::count::Count;
pub use self::guard::guard;
use crate::{
    Result,
    input::{Object, format_time},
    kinds::{AdmissionRole, Entry, Reach, Relation, Right, Rpc},
    plan::{Draft, Planning, remove_at, set_at},
    resources::UNAVAILABLE_BUDGET,
    workload::{
        budgets::{
            records::{DISRUPTED, UPDATED},
            spec::{Budget, Scope},
        },
        conditions,
    },
};

pub static ENTRY: Entry = Entry {
    kind: &UNAVAILABLE_BUDGET,
    short_names: &["pub"],
    rpc: Rpc::Update,
    is_native: false,
    reach: Reach { pod_selector: "spec.selector", targets: &["spec.targetRef"], ..Reach::NONE },
    admission: Some(AdmissionRole::GuardsPods),
    rights: &[Right { verbs: &[], ..Right::patch(&UNAVAILABLE_BUDGET, Relation::Itself).and(&["status"]) }],
    release_rights: &[],
    definition: Some(&definition::DEFINITION),
    plan,
    salvage: Some(|subject, plan| recount(&Budget::read(subject)?, plan).map(|()| true)),
    cure: |_, _, _| None,
    past: None,
    workload: None,
};

fn plan<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<()> {
    recount(&definition::read(subject, plan)?, plan)
}

fn recount<'a>(budget: &Budget<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let Some(count) = Count::gather(budget, plan)? else { return Ok(()) };
    let (allowed, mut status) = (budget.limit.allowed(count.tally), budget.object.value()?["status"].clone());
    count.show(budget, allowed, &mut status);
    for ledger in [DISRUPTED, UPDATED] {
        let kept = count.reserved.iter().filter(|(_, record)| record.ledger == ledger);
        let kept: Map<String, Value> =
            kept.map(|&(pod, record)| (pod.to_owned(), format_time(record.at).into())).collect();
        if !kept.is_empty() {
            set_at(&mut status, &[ledger.key], kept);
        } else if status[ledger.key].as_object().is_none_or(|stored| !stored.is_empty()) {
            remove_at(&mut status, &[ledger.key]);
        }
    }
    if count.missed > 0 {
        let advice = "if they are gone for good, edit the budget's spec, or set protectTotalReplicas";
        let missed = count_of(count.missed, "pod");
        plan.warn(
            Code::InputIncomplete,
            format!("it still expects {missed} of an owner that podplan cannot read; {advice}"),
        );
    }
    count.changes_at.into_iter().for_each(|time| plan.requeue_by(time));
    conditions::observe(&mut status, budget.object.meta.generation, plan);
    if let (Scope::Target(target, _), true) = (&budget.scope, count.lacks_target) {
        plan.wait(Code::WorkloadMissing, Verdict::Stuck, format!("{target} does not exist, so no pod is guarded"));
    } else {
        // It says only what stays the same through a disruption, since a condition repeats it.
        let (desired, total) = (budget.limit.desired(count.tally.total), count.tally.total);
        plan.summary = format!("keeps {desired} of {} available", count_of(total, "pod"));
    }
    let message = format!("{} available, {} allowed", count.tally.available, count_of(allowed, "disruption"));
    plan.write_status(&mut Draft::of(&UNAVAILABLE_BUDGET, budget.object)?, status, message);
    Ok(())
}
