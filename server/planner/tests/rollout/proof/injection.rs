//! Injection, for every combination of the settings that choose between a pinned revision and the latest.

use podplan_planner::{
    Amount,
    pin::{Choice, Pin, Tally},
};

use super::Findings;

const MOST_PODS: u32 = 6;

pub fn check(choose: fn(&Pin, Tally) -> Choice) -> Findings {
    let mut findings = Findings::default();
    let tallies = (0..=MOST_PODS).flat_map(|pods| (0..=pods).map(move |on_latest| Tally { pods, on_latest }));
    for (tally, is_selected) in tallies.flat_map(|tally| [None, Some(false), Some(true)].map(|is| (tally, is))) {
        for partition in (0..=MOST_PODS + 1).map(Some).chain([None]) {
            for (is_strict, is_paused) in [(false, false), (false, true), (true, false), (true, true)] {
                let pin = Pin { is_strict, is_paused, is_selected, partial: partition.map(Amount::Pods) };
                let has_room = partition.is_some_and(|kept| tally.on_latest + kept <= tally.pods);
                let is_latest = !is_strict && !is_paused && is_selected.unwrap_or(has_room);
                findings.checked += 1;
                if choose(&pin, tally).is_latest != is_latest {
                    findings.note("Injection: the wrong revision", || format!("{pin:?}, {tally:?}"));
                }
            }
        }
    }
    findings
}
