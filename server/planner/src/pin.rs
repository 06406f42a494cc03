//! Which revision of a sidecar a new pod gets while one is pinned.

use crate::{Amount, Code, Reason};

/// What a SidecarSet with a pinned revision says about one new pod.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pin {
    pub is_strict: bool,
    pub is_paused: bool,
    /// Whether the pod matches the update's selector, if there is one.
    pub is_selected: Option<bool>,
    /// The partition, under the policy `Partial`.
    pub partial: Option<Amount>,
}

/// The pods that a set has, and those just admitted, without the new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub pods: u32,
    pub on_latest: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub is_latest: bool,
    pub reason: Reason,
}

impl Choice {
    pub fn unpinned() -> Self {
        Self::new(true, Code::InjectedLatest, "no revision is pinned")
    }

    fn new(is_latest: bool, code: Code, why: &str) -> Self {
        let which = if is_latest { "latest" } else { "pinned" };
        Self { is_latest, reason: Reason::new(code, format!("the {which} revision: {why}")) }
    }
}

impl Pin {
    /// Whether the choice depends on the tally, which is costly to take.
    pub fn counts_pods(&self) -> bool {
        let splits = self.partial.is_some_and(|partition| !partition.is_zero() && partition != Amount::ALL);
        splits && !self.is_strict && !self.is_paused && self.is_selected.is_none()
    }

    pub fn choose(&self, tally: Tally) -> Choice {
        match (self.is_selected, self.partial) {
            _ if self.is_strict => Choice::new(false, Code::InjectedStrictPin, "the pin is strict"),
            _ if self.is_paused => Choice::new(false, Code::InjectedStrictPin, "the upgrade is paused"),
            (Some(matches), _) => {
                let verb = if matches { "matches" } else { "does not match" };
                Choice::new(matches, Code::InjectedBySelector, &format!("the pod {verb} updateStrategy.selector"))
            }
            (None, Some(partition)) if !self.counts_pods() => {
                Choice::new(partition.is_zero(), Code::InjectedByCount, &format!("the partition is {partition}"))
            }
            (None, Some(partition)) => {
                let (pods, have) = (tally.pods.saturating_add(1), tally.on_latest);
                let wanted = pods - partition.part_of(pods);
                let why = format!("partition {partition} leaves {wanted} of {pods} to the latest, which has {have}");
                Choice::new(have < wanted, Code::InjectedByCount, &why)
            }
            (None, None) => Choice::new(false, Code::InjectedPinned, "the policy is Always"),
        }
    }
}

impl Tally {
    pub fn add(&mut self, is_latest: bool) {
        self.pods = self.pods.saturating_add(1);
        self.on_latest = self.on_latest.saturating_add(is_latest.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_row_that_fits_decides() {
        let partial = Pin { partial: Some(Amount::ZERO), ..Pin::default() };
        for (pin, is_latest, code) in [
            (Pin { is_strict: true, is_selected: Some(true), ..partial }, false, Code::InjectedStrictPin),
            (Pin { is_paused: true, is_selected: Some(true), ..partial }, false, Code::InjectedStrictPin),
            (Pin { is_selected: Some(true), ..Pin::default() }, true, Code::InjectedBySelector),
            (Pin { is_selected: Some(false), ..partial }, false, Code::InjectedBySelector),
            (partial, true, Code::InjectedByCount),
            (Pin { partial: Some(Amount::ALL), ..partial }, false, Code::InjectedByCount),
            (Pin::default(), false, Code::InjectedPinned),
        ] {
            let choice = pin.choose(Tally::default());
            assert_eq!((choice.is_latest, choice.reason.code), (is_latest, code), "{pin:?}");
        }
    }

    #[test]
    fn counting_fills_a_fleet_up_to_the_partition() {
        for (partition, on_latest) in [(Amount::Pods(3), 7), (Amount::percent(60), 4), (Amount::Pods(20), 0)] {
            let (pin, mut tally) = (Pin { partial: Some(partition), ..Pin::default() }, Tally::default());
            for _ in 0..10 {
                tally.add(pin.choose(tally).is_latest);
            }
            assert_eq!(tally, Tally { pods: 10, on_latest }, "{partition}");
        }
    }
}
