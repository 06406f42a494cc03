//! PodUnavailableBudget as a custom kind: its fields, and what is refused and converted.

use std::collections::BTreeSet;

use podplan_planner::{Code, Selector};
use serde_json::Value;

use crate::{
    Cost, Result, cost,
    custom::{
        Definition, Property, Review,
        Schema::{self, Amount, Choice, Count, Fields, List},
        Version, carry, deliver,
        parts::{REFERENCE, SELECTOR},
        property,
    },
    input::Object,
    plan::{Listing, Planning, remove_at, set_at, value_at},
    resources::{self, UNAVAILABLE_BUDGET},
    workload::budgets::spec::{Budget, DISRUPTIONS, OPERATIONS_ANNOTATION, Scope, TOTAL_ANNOTATION},
};

pub static DEFINITION: Definition = Definition {
    description: "How many pods of a workload may be evicted, deleted or updated at once.",
    short_names: &["pub"],
    alpha: Fields(&[SPEC]),
    beta: Fields(&[SPEC, ONLY_IN_BETA]),
    status: &[
        property("totalReplicas", Count, "How many pods there should be."),
        property("desiredAvailable", Count, "How many of them must stay available."),
        property("currentAvailable", Count, "How many are available, and have no disruption reserved."),
        property("unavailableAllowed", Count, "How many more may be disrupted now."),
    ],
    columns: &[
        ["Allowed", "integer", ".status.unavailableAllowed"],
        ["Current", "integer", ".status.currentAvailable"],
        ["Desired", "integer", ".status.desiredAvailable"],
        ["Total", "integer", ".status.totalReplicas"],
    ],
    refine: |_| {},
    check,
    fill_defaults: |_, _, _| Ok(()),
    to_beta,
    to_alpha,
    markers: &[],
};

const SPEC: &[Property] = &[
    property("selector", SELECTOR, "The labels of the pods to guard. Give this or targetRef; neither can be changed."),
    property("targetRef", REFERENCE, "The workload whose pods are guarded."),
    property(
        "maxUnavailable",
        Amount,
        "How many pods, or what percentage, may be unavailable. Give this or minAvailable.",
    ),
    property("minAvailable", Amount, "How many pods, or what percentage, must stay available."),
];

const OPERATION: Schema = Choice(&["DELETE", "EVICT", "UPDATE", "RESIZE"]);

const ONLY_IN_BETA: &[Property] = &[
    property(
        "protectOperations",
        List(&OPERATION),
        "What is guarded. Default: all but RESIZE, which is a resize that restarts nothing.",
    ),
    property("protectTotalReplicas", Count, "The number of pods to go by. Default: the replicas of their workloads."),
    property("ignoredPodSelector", SELECTOR, "The labels of pods that may always be disrupted."),
];

const OPERATIONS: [&str; 3] = ["metadata", "annotations", OPERATIONS_ANNOTATION];
const TOTAL: [&str; 3] = ["metadata", "annotations", TOTAL_ANNOTATION];
const OPERATIONS_FIELD: [&str; 2] = ["spec", "protectOperations"];
const TOTAL_FIELD: [&str; 2] = ["spec", "protectTotalReplicas"];
/// The first has no other place in `v1alpha1`, and the others none where they are wrong.
const CARRIED: [&str; 3] = ["ignoredPodSelector", OPERATIONS_FIELD[1], TOTAL_FIELD[1]];

/// The budget, if it has no mistake.
pub fn read<'a>(object: &'a Object<'a>, plan: &mut Planning<'_>) -> Result<Budget<'a>> {
    plan.warn_all(DEFINITION.schema(Version::of(object)?).check_spec(&object.root()?.get("spec"))?);
    let mut budget = Budget::read(object)?;
    if let Scope::Target(target, api_version) = &budget.scope
        && ["apps", "apps.kruise.io"].contains(&target.group)
        && resources::find(api_version, target.kind).is_none()
    {
        let doubt = "is no workload of that apiVersion that podplan knows, so it may guard no pod";
        plan.warn(Code::WorkloadMissing, object.invalid("spec.targetRef.kind", doubt).to_string());
    }
    budget.mistake.take().map_or(Ok(budget), Err)
}

fn check<'a>(Review { object, stored }: Review<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let budget = read(object, plan)?;
    let field = if matches!(budget.scope, Scope::Selector(_)) { "spec.selector" } else { "spec.targetRef" };
    let is_same = |other: &Scope<'_>| match (&budget.scope, other) {
        (Scope::Target(own, _), Scope::Target(other, _)) => own == other,
        (own, other) => own == other,
    };
    if stored.and_then(|stored| Budget::read(stored).ok()).is_some_and(|before| !is_same(&before.scope)) {
        return Err(object.invalid(field, "cannot be changed; make another budget for other pods"));
    }
    plan.require_leniently(Listing::of(&UNAVAILABLE_BUDGET, &object.meta.namespace));
    let others = plan.objects.in_namespace(&UNAVAILABLE_BUDGET, &object.meta.namespace);
    for other in others.filter(|other| other.meta.name != object.meta.name && !other.meta.is_terminating()) {
        let Ok(rival) = Budget::read(other) else { continue };
        plan.allowance.charge(Cost::Work, &[budget.terms(), rival.terms(), cost::COMPARISON], "budgets to compare")?;
        if is_same(&rival.scope)
            || matches!((&budget.scope, &rival.scope), (Scope::Selector(a), Scope::Selector(b)) if overlap(a, b))
        {
            return Err(object.invalid(field, format!("covers pods of {}; give each pod one budget", other.name())));
        }
    }
    Ok(())
}

/// Whether one selector narrows the other, or has the same keys, and a pod can match both.
fn overlap(first: &Selector, second: &Selector) -> bool {
    let [ours, theirs] = [first, second].map(|it| BTreeSet::from_iter(it.requirements().iter().map(|one| &one.key)));
    (ours.is_subset(&theirs) || theirs.is_subset(&ours)) && first.overlaps(second)
}

fn to_beta(budget: &mut Value) {
    deliver(budget, &CARRIED);
    if !budget["spec"].is_object() {
        return;
    }
    let words: Vec<&str> = value_at(budget, &OPERATIONS).as_str().unwrap_or_default().split(',').collect();
    if words.iter().all(|word| is_operation(word)) && value_at(budget, &OPERATIONS_FIELD).is_null() {
        let words = Value::from(words);
        remove_at(budget, &OPERATIONS);
        set_at(budget, &OPERATIONS_FIELD, words);
    }
    let total = value_at(budget, &TOTAL).as_str().and_then(|text| text.parse::<i32>().ok()).filter(|&total| total > 0);
    if let Some(total) = total.filter(|_| value_at(budget, &TOTAL_FIELD).is_null()) {
        remove_at(budget, &TOTAL);
        set_at(budget, &TOTAL_FIELD, total);
    }
}

fn is_operation(word: &str) -> bool {
    DISRUPTIONS.iter().any(|(name, _)| *name == word)
}

fn to_alpha(budget: &mut Value) {
    let listed = value_at(budget, &OPERATIONS_FIELD).as_array().filter(|words| !words.is_empty());
    let words: Option<Vec<&str>> =
        listed.and_then(|words| words.iter().map(|it| it.as_str().filter(|word| is_operation(word))).collect());
    if let Some(text) = words.map(|words| words.join(",")) {
        remove_at(budget, &OPERATIONS_FIELD);
        set_at(budget, &OPERATIONS, text);
    }
    let total =
        value_at(budget, &TOTAL_FIELD).as_i64().and_then(|total| i32::try_from(total).ok()).filter(|&total| total > 0);
    if let Some(total) = total.filter(|_| value_at(budget, &TOTAL).is_null()) {
        remove_at(budget, &TOTAL_FIELD);
        set_at(budget, &TOTAL, total.to_string());
    }
    carry(budget, &CARRIED);
}
