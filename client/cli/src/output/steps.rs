//! What happens to which pod and why, short enough to read: operations, or the decisions of the Facts form.

use std::collections::BTreeMap;

use podplan_api::v1;

use super::{
    text::{qualified, table},
    verb,
};
use crate::call::Answer;

/// A run of like steps that is longer than this is cut short.
const LONG_RUN: usize = 6;
const SHOWN_OF_LONG_RUN: usize = 3;

struct Step<'a> {
    verb: String,
    kind: &'a str,
    name: String,
    reason: Option<&'a v1::Reason>,
    failed_attempts: u32,
}

impl<'a> Step<'a> {
    fn on_pod(verb: &str, name: String, reason: &'a Option<v1::Reason>, failed_attempts: u32) -> Self {
        Self { verb: verb.to_owned(), kind: "Pod", name, reason: reason.as_ref(), failed_attempts }
    }

    fn likeness(&self) -> (&str, &str, Option<i32>) {
        (&self.verb, self.kind, self.reason.map(|reason| reason.code))
    }

    fn row(&self) -> [String; 3] {
        let mut why = self.reason.map(|reason| reason.message.clone()).unwrap_or_default();
        if self.failed_attempts > 0 {
            why += &format!(" (attempt {})", self.failed_attempts.saturating_add(1));
        }
        [self.verb.clone(), format!("{} {}", self.kind, self.name), why]
    }
}

pub fn lines(answer: &Answer, verbose: bool) -> Vec<String> {
    let plan = &answer.plan;
    let (folded, shown): (Vec<_>, Vec<_>) = plan.operations.iter().partition(|it| it.housekeeping && !verbose);
    let home = plan.subject.as_ref().map_or("", |subject| subject.namespace.as_str());
    let mut steps: Vec<Step> = shown.into_iter().map(|it| operation(it, home)).collect();
    steps.extend(answer.update.iter().flat_map(update_steps));
    steps.extend(answer.spread.iter().flat_map(spread_steps));

    let mut lines = table(if verbose { steps.iter().map(Step::row).collect() } else { abbreviated(&steps) });
    let costs = answer.spread.as_ref().map_or(&[][..], |it| &it.deletion_costs);
    let mut housekeeping = BTreeMap::new();
    if verbose {
        lines.extend(costs.iter().map(|it| format!("set the deletion cost of Pod {} to {}", it.name, it.cost())));
    } else if !costs.is_empty() {
        housekeeping.insert("deletion cost".to_owned(), costs.len());
    }
    for it in folded {
        *housekeeping.entry(format!("{} {}", it.kind, it.subresource).trim_end().to_owned()).or_default() += 1;
    }
    lines.extend(housekeeping_line(&housekeeping));
    lines
}

/// Like steps count as one run even where others come between, as a claim does before each new pod.
fn abbreviated(steps: &[Step]) -> Vec<[String; 3]> {
    let mut runs = BTreeMap::<_, (usize, usize)>::new();
    for step in steps {
        runs.entry(step.likeness()).or_default().0 += 1;
    }
    let mut rows = Vec::new();
    for step in steps {
        let (length, seen) = runs.entry(step.likeness()).or_default();
        *seen += 1;
        if *length <= LONG_RUN || *seen <= SHOWN_OF_LONG_RUN {
            rows.push(step.row());
        } else if *seen == SHOWN_OF_LONG_RUN + 1 {
            let rest = format!("{} more {}s", *length - SHOWN_OF_LONG_RUN, step.kind);
            rows.push([step.verb.clone(), rest, "likewise (-v lists them)".to_owned()]);
        }
    }
    rows
}

fn housekeeping_line(counts: &BTreeMap<String, usize>) -> Option<String> {
    let parts: Vec<String> = counts.iter().map(|(what, count)| format!("{count} {what}")).collect();
    (!parts.is_empty()).then(|| format!("housekeeping writes: {} (-v lists them)", parts.join(", ")))
}

fn operation<'a>(it: &'a v1::Operation, home: &str) -> Step<'a> {
    let mut name = qualified(if it.namespace == home { "" } else { &it.namespace }, &it.name);
    if !it.subresource.is_empty() {
        name += &format!(" ({})", it.subresource);
    }
    Step { verb: verb(it.verb), kind: &it.kind, name, reason: it.reason.as_ref(), failed_attempts: it.failed_attempts }
}

fn decision<'a>(verb: &str, it: &'a v1::PodDecision) -> Step<'a> {
    Step::on_pod(verb, it.name.clone(), &it.reason, it.failed_attempts)
}

fn in_subset(name: &str, subset: &str) -> String {
    if subset.is_empty() { name.to_owned() } else { format!("{name} in {subset}") }
}

fn update_steps(it: &v1::UpdateDecisions) -> impl Iterator<Item = Step<'_>> {
    let creations = it
        .creations
        .iter()
        .map(|it| Step::on_pod("create", in_subset(&it.name, &it.subset), &it.reason, it.failed_attempts));
    let deletions = it.deletions.iter().map(|it| decision("delete", it));
    deletions.chain(it.updates.iter().map(|it| decision("update", it))).chain(creations)
}

fn spread_steps(it: &v1::SpreadDecisions) -> impl Iterator<Item = Step<'_>> {
    let placements =
        it.placements.iter().map(|it| Step::on_pod("place", in_subset(&it.name, &it.subset), &it.reason, 0));
    placements.chain(it.deletions.iter().map(|it| decision("delete", it)))
}
