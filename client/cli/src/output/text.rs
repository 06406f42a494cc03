//! `-o text`: the plan for a person on call. The verdict, the numbers, what happens, what it waits for.

use podplan_api::v1;

use super::{code, pod::Change, release, requeue_seconds, steps, time, verdict};
use crate::{call::Answer, error::Error, terminal};

pub fn render(answer: &Answer, pods: &[v1::Admission], verbose: bool) -> Result<String, Error> {
    let plan = &answer.plan;
    let mut page = Page::default();
    page.line(&headline(answer));
    plan.budget.iter().flat_map(budget).for_each(|line| page.line(&line));
    plan.release.iter().filter(|it| release::is_notable(it)).flat_map(release::lines).for_each(|line| page.line(&line));
    // At admission they come first, since the change to a pod can fill the screen.
    let (early, late) = plan.warnings.split_at(if pods.is_empty() { 0 } else { plan.warnings.len() });
    page.section("Warnings:", early.iter().map(reason));
    for (admission, result) in pods.iter().zip(&answer.pods) {
        admitted(&mut page, admission, result)?;
    }
    if let Some(patch) = &answer.edit_patch {
        page.section("Patch for the edit:", [crate::protojson::text(patch)?.to_owned()]);
    }
    page.section(if pods.is_empty() { "Next:" } else { "Before the pod is admitted:" }, steps::lines(answer, verbose));
    page.section("Subsets:", table(answer.spread.iter().flat_map(|it| &it.subsets).map(subset).collect()));
    page.section("Waiting:", plan.waits.iter().flat_map(|it| wait(it, plan.planned_at)));
    page.section("To measure:", plan.queries.iter().map(|query| format!("{}: {}", query.check, query.promql)));
    page.section("Missing from the request:", plan.needs.iter().map(need));
    page.section("Warnings:", late.iter().map(reason));
    if let Some(seconds) = requeue_seconds(plan) {
        page.line("");
        page.line(&format!("Plan again in {}.", duration(seconds)));
    }
    Ok(page.0)
}

/// All text passes through `line`, which makes it harmless.
#[derive(Default)]
struct Page(String);

impl Page {
    fn line(&mut self, text: &str) {
        self.0 += terminal::line(text).trim_end();
        self.0.push('\n');
    }

    /// Nothing is printed for a section without lines.
    fn section(&mut self, heading: &str, lines: impl IntoIterator<Item = String>) {
        for (position, line) in lines.into_iter().enumerate() {
            if position == 0 {
                self.line("");
                self.line(heading);
            }
            self.line(&format!("  {line}"));
        }
    }
}

/// Rows with their columns lined up.
pub fn table<const N: usize>(rows: Vec<[String; N]>) -> Vec<String> {
    let rows: Vec<[String; N]> = rows.into_iter().map(|row| row.map(|cell| terminal::line(&cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let pad = |(cell, width): (&String, usize)| format!("{cell}{}", " ".repeat(width + 2 - cell.chars().count()));
    rows.iter().map(|row| row.iter().zip(widths).map(pad).collect()).collect()
}

fn headline(answer: &Answer) -> String {
    let refused = !answer.pods.is_empty() && answer.pods.iter().all(|pod| pod.refusal.is_some());
    let word = if refused { "refused".to_owned() } else { verdict(answer.plan.verdict) };
    let summary = &answer.plan.summary;
    match answer
        .plan
        .subject
        .as_ref()
        .filter(|subject| !summary.contains(&subject.name) || !summary.contains(&subject.kind))
    {
        Some(subject) => format!("{}  {}: {summary}", word.to_uppercase(), title(subject)),
        None => format!("{}  {summary}", word.to_uppercase()),
    }
}

pub fn title(object: &v1::ObjectRef) -> String {
    format!("{} {}", object.kind, qualified(&object.namespace, &object.name))
}

pub fn qualified(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.to_owned() } else { format!("{namespace}/{name}") }
}

pub fn budget(it: &v1::Budget) -> [String; 2] {
    let unless_zero = |count: u32, what: &str| if count == 0 { String::new() } else { format!(", {count} {what}") };
    [
        format!(
            "  Pods:     {} wanted, {} live (ceiling {}), {} ready, {} available (floor {}){}",
            it.replicas,
            it.live,
            it.ceiling,
            it.ready,
            it.available,
            it.floor,
            unless_zero(it.terminating, "terminating")
        ),
        format!(
            "  Updated:  {}, {} available{}",
            match it.replicas.saturating_sub(it.partition) {
                wanted if it.updated > wanted => format!("{} where {wanted} would do", it.updated),
                wanted => format!("{} of {wanted}", it.updated),
            },
            it.updated_available,
            unless_zero(it.partition, "kept back by the partition")
        ),
    ]
}

fn admitted(page: &mut Page, admission: &v1::Admission, result: &v1::AdmissionResult) -> Result<(), Error> {
    let change = Change::new(admission, result)?;
    let mut lines = table(result.findings.iter().map(finding).collect());
    if lines.is_empty() && result.refusal.is_none() {
        lines.push("No SidecarSet or WorkloadSpread among the objects concerns it.".to_owned());
    }
    let diff = change.diff()?;
    match &result.refusal {
        Some(refusal) => lines.push(format!("Refused: {}", reason(refusal))),
        None if diff.is_empty() => lines.push("It is admitted unchanged.".to_owned()),
        None => {}
    }
    page.section(&format!("Pod {}:", qualified(&admission.namespace, &change.name())), lines);
    page.section("Change:", diff.lines().map(str::to_owned));
    Ok(())
}

fn finding(it: &v1::Finding) -> [String; 3] {
    let mut why = it.reason.as_ref().map(reason).unwrap_or_default();
    for (what, value) in [("revision", &it.revision), ("subset", &it.subset)] {
        if !why.contains(value.as_str()) {
            why = format!("{what} {value}: {why}");
        }
    }
    [
        if it.applied { "applied" } else { "not applied" }.to_owned(),
        it.source.as_ref().map(title).unwrap_or_default(),
        why,
    ]
}

fn reason(it: &v1::Reason) -> String {
    format!("{} [{}]", it.message, code(it.code))
}

fn subset(it: &v1::SubsetCount) -> [String; 2] {
    let closed = time(it.unschedulable_since).map(|since| format!(", closed since {since}")).unwrap_or_default();
    [it.name.clone(), format!("{} of {} pods{closed}", it.pods, it.allocation)]
}

fn wait(it: &v1::Wait, now: Option<prost_types::Timestamp>) -> Vec<String> {
    let until = time(it.until).map(|until| format!(" (until {until})")).unwrap_or_default();
    let mut lines = vec![format!("{}{until} [{}]", it.message, code(it.code))];
    let several_namespaces = it.pods.windows(2).any(|pair| pair[0].namespace != pair[1].namespace);
    let row = |pod: &v1::Blocker| {
        let seconds = now.zip(pod.since).map(|(now, since)| now.seconds.saturating_sub(since.seconds));
        let age = seconds.filter(|seconds| *seconds > 0).map(|seconds| format!(" (for {})", duration(seconds)));
        let name = qualified(if several_namespaces { &pod.namespace } else { "" }, &pod.name);
        [format!("  {name}"), format!("{}{}", pod.cause, age.unwrap_or_default())]
    };
    lines.extend(table(it.pods.iter().map(row).collect()));
    let unnamed = (it.pod_count as usize).saturating_sub(it.pods.len());
    if unnamed > 0 && !it.pods.is_empty() {
        lines.push(format!("  and {unnamed} more"));
    }
    lines
}

fn need(it: &v1::Listing) -> String {
    let limits =
        [("named", &it.name), ("in", &it.namespace), ("labelled", &it.label_selector), ("owned by", &it.owner_uid)];
    let limits = limits.iter().filter(|(_, value)| !value.is_empty());
    limits.fold(format!("every {}", it.kind), |line, (word, value)| format!("{line} {word} {value}"))
}

/// The two largest units, as kubectl shows an age.
pub fn duration(seconds: i64) -> String {
    let (days, hours, minutes) = (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60);
    match (days, hours, minutes) {
        (0, 0, 0) => format!("{seconds}s"),
        (0, 0, _) => format!("{minutes}m{}s", seconds % 60),
        (0, _, _) => format!("{hours}h{minutes}m"),
        _ => format!("{days}d{hours}h"),
    }
}
