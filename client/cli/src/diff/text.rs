//! A preview for people.

use super::{
    fates::{Fate, Group},
    report::{Report, Workload},
};
use crate::terminal;

const NAMES_SHOWN: usize = 5;

pub fn render(report: &Report) -> String {
    let mut lines = Vec::new();
    for object in &report.objects {
        lines.push(format!("{} is {}", object.title(), object.action));
        lines.extend(object.changes.iter().map(|change| format!("  {change}")));
        lines.extend(object.reaches.iter().map(|workload| format!("  reaches {workload}")));
    }
    for workload in &report.workloads {
        lines.push(String::new());
        lines.extend(pods(workload));
    }
    lines.push(String::new());
    lines.extend((!report.passed_over.is_empty()).then(|| format!("Not compared: {}", some_of(&report.passed_over))));
    lines.extend(report.warnings.iter().map(|warning| format!("Warning: {warning}")));
    lines.push(format!("Outcome: {}: {}", report.outcome.words(), report.reason));
    lines.iter().map(|line| terminal::line(line) + "\n").collect()
}

fn pods(workload: &Workload) -> Vec<String> {
    if workload.is_untouched() {
        return vec![format!("{}: no pod is touched", workload.title())];
    }
    let mut lines = vec![format!("{}:", workload.title())];
    for Group { fate, pods, fields, reason } in &workload.pods {
        let names = if *fate == Fate::Untouched { String::new() } else { format!(": {}", some_of(pods)) };
        lines.push(format!("  {} {}{names}", pods.len(), fate.words()));
        lines.extend(fields.iter().map(|field| format!("    {field}")));
        lines.extend((!reason.is_empty()).then(|| format!("    ({reason})")));
    }
    lines.extend((workload.pods_added > 0).then(|| format!("  {} added", workload.pods_added)));
    if !workload.claims_deleted.is_empty() {
        lines.push(format!("  CLAIMS DELETED: {}", workload.claims_deleted.join(", ")));
    }
    let figures = &workload.figures;
    let (lowest, floor, peak, ceiling) = (figures.lowest_available, figures.floor, figures.peak_pods, figures.ceiling);
    lines.push(format!("  lowest available {lowest} (floor {floor}), peak {peak} (ceiling {ceiling})"));
    lines.extend(workload.steps.iter().map(|step| format!("  {step}")));
    lines.extend((!workload.approvals.is_empty()).then(|| format!("  approvals needed: {}", workload.approvals.len())));
    lines
}

pub fn some_of(names: &[String]) -> String {
    let (shown, others) = names.split_at(names.len().min(NAMES_SHOWN));
    let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
    format!("{}{more}", shown.join(", "))
}
