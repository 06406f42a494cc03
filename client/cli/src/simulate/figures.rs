//! Each workload's figures over time, as a report's samples and extremes.

use std::collections::BTreeMap;

use podplan_simulator::{Figures, Key, Seconds};

use super::report::{Report, Sample, Workload};

/// A workload's latest figures, and whether they have changed in the run.
type Standings<'f> = BTreeMap<&'f Option<Key>, (&'f Figures, bool)>;

/// `figures` opens with those of the workloads that were there at `origin`.
pub fn add(report: &mut Report, figures: &[Figures], origin: Seconds) {
    report.workloads = extremes(figures);
    let mut standings = Standings::new();
    let mut figures = figures.iter().peekable();
    while let Some(first) = figures.next_if(|it| it.time == origin && !standings.contains_key(&it.workload)) {
        standings.insert(&first.workload, (first, false));
    }
    let first = sample(&standings, 0);
    (report.lowest_available, report.peak_pods, report.samples) = (first.available, first.live, vec![first]);
    for changed in figures {
        let (latest, has_changed) = standings.entry(&changed.workload).or_insert((changed, true));
        *has_changed |= (latest.live, latest.available) != (changed.live, changed.available);
        *latest = changed;
        note_sample(report, sample(&standings, changed.time - origin));
    }
}

pub fn extremes(figures: &[Figures]) -> Vec<Workload> {
    let mut extremes = BTreeMap::new();
    figures.iter().for_each(|figures| note_extremes(&mut extremes, figures));
    extremes.into_values().collect()
}

/// The sums over all workloads. One workload cannot lend another its room, so the floor and the ceiling are as near to
/// the sums as they are for the tightest of those that have changed.
fn sample(standings: &Standings<'_>, at: Seconds) -> Sample {
    let any_changed = standings.values().any(|(_, has_changed)| *has_changed);
    let all = || standings.values().map(|(figures, _)| figures);
    let moving = || standings.values().filter(|(_, has_changed)| *has_changed == any_changed).map(|(it, _)| it);
    let (live, available) = (all().map(|it| it.live).sum(), all().map(|it| it.available).sum());
    let floor = moving().map(|it| available - it.available + it.floor).max().unwrap_or(0);
    let ceiling = moving().map(|it| live - it.live + it.ceiling).min().unwrap_or(0);
    Sample { at, live, available, floor, ceiling }
}

/// Extremes are taken at every write; a sample shows how a second ended.
fn note_sample(report: &mut Report, sample: Sample) {
    if report.samples.last().is_some_and(|last| Sample { at: sample.at, ..*last } == sample) {
        return;
    }
    report.lowest_available = report.lowest_available.min(sample.available);
    report.peak_pods = report.peak_pods.max(sample.live);
    report.duration_seconds = report.duration_seconds.max(sample.at);
    match report.samples.as_mut_slice() {
        [_, .., last] if last.at == sample.at => *last = sample,
        _ => report.samples.push(sample),
    }
}

fn note_extremes<'f>(extremes: &mut BTreeMap<&'f Key, Workload>, figures: &'f Figures) {
    let Figures { workload: Some(key), live, available, floor, ceiling, .. } = figures else { return };
    let known = extremes.entry(key).or_insert_with(|| Workload {
        kind: key.kind.to_string(),
        namespace: key.namespace.to_string(),
        name: key.name.to_string(),
        lowest_available: *available,
        floor: *floor,
        peak_pods: *live,
        ceiling: *ceiling,
    });
    (known.lowest_available, known.floor) = (known.lowest_available.min(*available), known.floor.min(*floor));
    (known.peak_pods, known.ceiling) = (known.peak_pods.max(*live), known.ceiling.max(*ceiling));
}
