//! A report as a timeline for people.

use std::collections::BTreeMap;

use podplan_simulator::Seconds;

use super::report::{Report, Step, Traffic};
use crate::terminal;

const BAR_WIDTH: usize = 12;
/// A longer timeline shows this many steps at each end.
const STEPS_AT_EACH_END: usize = 25;
const MOST_BATCHES: usize = 20;

pub fn render(report: &Report, verbose: bool) -> String {
    let mut lines = timeline(report, verbose);
    lines.push(String::new());
    for (action, title) in [("create", "Created"), ("restart", "Restarted"), ("delete", "Deleted")] {
        lines.extend(batches(report, action).map(|sizes| format!("{title:<18}{sizes}")));
    }
    let mut facts = vec![("Duration", clock(report.duration_seconds))];
    facts.extend(extremes(report));
    facts.extend(traffic(report));
    facts.extend([("Zones", counts(&report.layout.zones)), ("Images", counts(&report.layout.images))]);
    let warnings = report.warnings.iter().map(|warning| ("Warning", warning.clone()));
    let outcome = ("Outcome", format!("{}: {}", report.outcome.words(), report.reason));
    lines.extend(facts.into_iter().chain(warnings).chain([outcome]).map(|(name, value)| format!("{name:<18}{value}")));
    lines.iter().map(|line| terminal::line(line.trim_end()) + "\n").collect()
}

/// Of several workloads each has its own lines, since a sum would show room that none of them has.
fn extremes(report: &Report) -> Vec<(&'static str, String)> {
    let lines = |(lowest, floor): (usize, usize), (peak, ceiling): (usize, usize), of: &str| {
        [
            ("Lowest available", format!("{lowest} (floor {floor}){of}")),
            ("Peak pods", format!("{peak} (ceiling {ceiling}){of}")),
        ]
    };
    match &report.workloads[..] {
        [] => {
            let floor = report.samples.iter().map(|sample| sample.floor).min().unwrap_or(0);
            let ceiling = report.samples.iter().map(|sample| sample.ceiling).max().unwrap_or(0);
            lines((report.lowest_available, floor), (report.peak_pods, ceiling), "").into()
        }
        all => Vec::from_iter(all.iter().flat_map(|it| {
            let of = if all.len() > 1 { format!(" in {}/{}", it.kind, it.name) } else { String::new() };
            lines((it.lowest_available, it.floor), (it.peak_pods, it.ceiling), &of)
        })),
    }
}

fn traffic(report: &Report) -> Vec<(&'static str, String)> {
    let (all, mut lines) = (super::traffic::by_rollout(&report.traffic), Vec::new());
    for (rollout, samples) in &all {
        let of = if all.len() > 1 { format!(" for Rollout/{rollout}") } else { String::new() };
        let changes = samples.chunk_by(|a, b| (a.to_new, a.matches) == (b.to_new, b.matches)).map(|same| same[0]);
        let share = |it: &Traffic| {
            format!("{}%{} at {}", it.to_new, if it.matches { " and matches" } else { "" }, clock(it.at))
        };
        lines.push(("To new version", format!("{}{of}", abridged(changes.map(share).collect()))));
        let until = samples.iter().skip(1).map(|next| clock(next.at)).chain(["the end".to_owned()]);
        let losses = samples.iter().zip(until).filter(|(it, _)| it.lost > 0.0);
        let losses: Vec<String> =
            losses.map(|(it, until)| format!("{}% from {} to {until}", it.lost, clock(it.at))).collect();
        lines.push((
            "Found no pod",
            format!("{}{of}", if losses.is_empty() { "no request".to_owned() } else { abridged(losses) }),
        ));
    }
    lines
}

fn abridged(mut parts: Vec<String>) -> String {
    if parts.len() > MOST_BATCHES {
        parts.splice(MOST_BATCHES / 2..parts.len() - MOST_BATCHES / 2, ["...".to_owned()]);
    }
    parts.join(", ")
}

fn timeline(report: &Report, verbose: bool) -> Vec<String> {
    let steps = &report.steps;
    let largest = steps.iter().map(|step| step.count).max().unwrap_or(1);
    let width = steps.iter().map(|step| step.version.chars().count()).max().unwrap_or(0).clamp(6, 60);
    let hidden = STEPS_AT_EACH_END..if verbose { 0 } else { steps.len().saturating_sub(STEPS_AT_EACH_END) };
    let mut lines = vec![row(["TIME", "AVAILABLE", "STEP", "", "IMAGES", "WHY"], width)];
    let mut stages = report.stages.iter().peekable();
    for index in 0..=steps.len() {
        while let Some(stage) = stages.next_if(|stage| stage.steps_before <= index) {
            lines.push(format!("{:>7}  == {}", clock(stage.at), stage.title));
        }
        match steps.get(index) {
            Some(step) if !hidden.contains(&index) => lines.push(step_row(report, step, largest, width)),
            Some(_) if index == hidden.start => {
                lines.push(format!("{:>7}  {} more steps; -v lists them", "...", hidden.len()))
            }
            _ => {}
        }
    }
    lines
}

fn row([time, available, step, bar, images, why]: [&str; 6], width: usize) -> String {
    format!("{time:>7}  {available:<11} {step:<13} {bar:<BAR_WIDTH$} {images:<width$}  {why}")
}

fn step_row(report: &Report, step: &Step, largest: usize, width: usize) -> String {
    let sampled = report.samples.partition_point(|sample| sample.at <= step.at);
    let sample = report.samples.get(sampled.saturating_sub(1));
    let available = sample.map(|sample| format!("{}/{}", sample.available, sample.live)).unwrap_or_default();
    let mark = match step.action {
        "create" => "+",
        "restart" => "~",
        "lose" => "x",
        _ => "-",
    };
    let bar = mark.repeat((step.count * BAR_WIDTH).div_ceil(largest.max(BAR_WIDTH)));
    let mut why = step.code.to_lowercase().replace('_', " ");
    if let [only] = &step.pods[..] {
        why = format!("{why}: {only}");
    }
    row([&clock(step.at), &available, &format!("{} {}", step.action, step.count), &bar, &step.version, &why], width)
}

/// How many pods an action took in each second that had any.
fn batches(report: &Report, action: &str) -> Option<String> {
    let steps: Vec<&Step> = report.steps.iter().filter(|step| step.action == action).collect();
    let sizes = steps.chunk_by(|a, b| a.at == b.at).map(|batch| batch.iter().map(|step| step.count).sum::<usize>());
    let sizes: Vec<usize> = sizes.collect();
    let shown = sizes.iter().take(MOST_BATCHES).map(usize::to_string).collect::<Vec<_>>().join(", ");
    match sizes.len() {
        0 => None,
        1..=MOST_BATCHES => Some(shown),
        all => Some(format!("{shown}, ... ({} pods in {all} batches)", sizes.iter().sum::<usize>())),
    }
}

fn counts(counts: &BTreeMap<String, usize>) -> String {
    let parts: Vec<String> = counts.iter().map(|(name, pods)| format!("{pods} {name}")).collect();
    if parts.is_empty() { "none".to_owned() } else { parts.join(", ") }
}

fn clock(time: Seconds) -> String {
    match (time / 3600, time / 60 % 60, time % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m{seconds:02}s"),
        (hours, minutes, seconds) => format!("{hours}h{minutes:02}m{seconds:02}s"),
    }
}
