//! Where requests went over time, for a report.

use podplan_simulator::{Requests, Seconds};

use super::report::Traffic;

/// Each shows how a second ended, but for the requests that were lost, which show at their worst.
pub fn samples(requests: &[Requests], origin: Seconds) -> Vec<Traffic> {
    let (mut samples, percent) = (Vec::<Traffic>::new(), |part: f64| (part * 1000.0).round() / 10.0);
    for Requests { time, rollout, to_new, has_matches, lost } in requests {
        let (at, rollout) = (time - origin, rollout.name.to_string());
        let is_passing = |last: &Traffic| (last.at, &last.rollout) == (at, &rollout) && last.lost <= percent(*lost);
        samples.pop_if(|last| is_passing(last));
        samples.push(Traffic { at, rollout, to_new: percent(*to_new), matches: *has_matches, lost: percent(*lost) });
    }
    samples
}

/// The samples of each Rollout.
pub fn by_rollout(samples: &[Traffic]) -> std::collections::BTreeMap<&str, Vec<&Traffic>> {
    samples.iter().fold(Default::default(), |mut all, sample| {
        all.entry(&*sample.rollout).or_default().push(sample);
        all
    })
}
