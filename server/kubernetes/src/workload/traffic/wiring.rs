//! The Services and routes that one entry of a spec names, as they stand.

use podplan_planner::{
    Time,
    names::digest,
    traffic::{Network, Settled, Split},
};
use serde_json::{Map, Value};

use super::{
    canary::Canary,
    ledger::{Entry, Mark},
    pin::Twins,
    routes::{Acceptance, Route},
    routing::Routing,
    shift::Shift,
};
use crate::{
    Name,
    input::{Object, Pod},
    plan::Planning,
    resources::ROLLOUT,
    workload::keys::short_hash,
};

/// A gateway that has gone must not keep a release from ending.
const CLOSED_UNSEEN_SECONDS: u32 = 300;

/// What the owner of the routes wants of them.
#[derive(Clone)]
pub struct Brief<'a> {
    /// A Rollout or a TrafficRouting.
    pub owner: &'a Object<'a>,
    pub routing: Routing,
    /// The label that tells the versions apart.
    pub key: &'static str,
    /// Labels that the new pods have besides.
    pub labels: Map<String, Value>,
    /// One for each step.
    pub shifts: Vec<Shift>,
    pub earlier: Option<Entry>,
    /// Kruise Rollouts began the release.
    pub is_inherited: bool,
}

impl Brief<'_> {
    /// A TrafficRouting's versions are those of several workloads, which no one label selects.
    pub(super) fn pins_subsets(&self) -> bool {
        self.routing.has_subset() && self.owner.is(&ROLLOUT)
    }
}

pub struct Wiring<'a> {
    pub brief: Brief<'a>,
    pub(super) service: Option<&'a Object<'a>>,
    pub(super) canaries: Vec<Canary<'a>>,
    pub(super) twins: Vec<Twins<'a>>,
    /// DestinationRules that Kruise Rollouts has changed.
    pub(super) changed_rules: Vec<&'a Object<'a>>,
    pub(super) routes: Vec<Box<dyn Route + 'a>>,
    /// Why no route can be opened.
    pub obstacle: Option<String>,
    /// Whether the objects were read. If not, they are taken to be as the ledger has them.
    pub(super) is_read: bool,
    /// The ledger's entry, brought up to date.
    pub entry: Entry,
    now: Time,
}

impl<'a> Wiring<'a> {
    /// Between releases there is nothing to read.
    pub fn unread(brief: Brief<'a>, plan: &Planning<'_>) -> Self {
        let entry = Entry { routing: brief.routing.clone(), ..brief.earlier.clone().unwrap_or_default() };
        let (canaries, twins, changed_rules, routes) = Default::default();
        Self {
            brief,
            service: None,
            canaries,
            twins,
            changed_rules,
            routes,
            obstacle: None,
            is_read: false,
            entry,
            now: plan.now,
        }
    }

    pub fn block_if(&mut self, is_blocked: bool, why: impl FnOnce() -> String) {
        if is_blocked {
            self.obstacle.get_or_insert_with(why);
        }
    }

    pub(super) fn mark(&mut self) {
        let state = |parts: &[&str]| format!("{:x}", digest(parts));
        let (pin, pin_state, open) = (self.pin(), self.pin_state(), self.open());
        let routes: Vec<String> = self
            .routes
            .iter()
            .map(|route| route.state())
            .chain([format!("{:?}", self.acceptance().map(|it| it.1))])
            .collect();
        let selectors: Vec<String> = self
            .canaries
            .iter()
            .flat_map(|it| [it.selector().to_string(), it.copy.map(|it| it.meta.uid.to_string()).unwrap_or_default()])
            .collect();
        let [routes, selectors] =
            [&routes, &selectors].map(|parts| state(&Vec::from_iter(parts.iter().map(String::as_str))));
        let (has_canary, entry) = (self.canary().is_some(), &mut self.entry);
        entry.pin = Mark::seen(entry.pin.as_ref(), &pin_state, pin.is_some(), self.now);
        entry.canary = Mark::seen(entry.canary.as_ref(), &selectors, true, self.now).filter(|_| has_canary);
        entry.routes = Mark::seen(entry.routes.as_ref(), &routes, open.is_some(), self.now);
    }

    /// The stable Service's selector.
    pub fn selector(&self) -> Map<String, Value> {
        let selector = self.service.and_then(|service| service.value().ok()?["spec"]["selector"].as_object());
        selector.cloned().unwrap_or_default()
    }

    /// Empty unless all agree.
    fn canary(&self) -> Option<&'a str> {
        let mut selected = self.canaries.iter().map(|it| it.selector()[self.brief.key].as_str().map_or("", short_hash));
        let first = selected.next().filter(|&first| selected.all(|other| other == first));
        let exists = self.canaries.iter().any(|canary| canary.copy.is_some()) || !self.changed_rules.is_empty();
        exists.then(|| first.unwrap_or_default())
    }

    pub fn open(&self) -> Option<u32> {
        if self.is_read {
            self.routes.iter().filter_map(|route| route.weight()).max()
        } else {
            self.brief.earlier.as_ref().map(|_| 100)
        }
    }

    /// The route that is furthest from being accepted, if any is not. Its owner answers for a closed one's faults.
    pub(super) fn acceptance(&self) -> Option<(Name, Acceptance)> {
        let is_awaited = |route: &dyn Route, word: &Acceptance| match word {
            Acceptance::Accepted => false,
            Acceptance::Pending => true,
            Acceptance::Refused(_) => route.weight().is_some(),
        };
        let words = self
            .routes
            .iter()
            .map(|route| (route, route.acceptance()))
            .filter(|(route, word)| is_awaited(route.as_ref(), word));
        words.map(|(route, word)| (route.name(), word)).max_by(|a, b| a.1.cmp(&b.1))
    }

    /// When the pin, the canary and the routes have taken effect, in this order. `None`: not by time alone.
    pub(super) fn effective_at(&self) -> [Option<Time>; 3] {
        let after = |mark: &Option<Mark>, seconds| {
            Some(mark.as_ref().map_or(Time::default(), |mark| mark.since().plus(seconds)))
        };
        let (entry, grace) = (&self.entry, self.brief.routing.grace_seconds);
        let routes = match (self.acceptance(), self.open()) {
            (None, _) => after(&entry.routes, grace),
            (Some(_), None) => after(&entry.routes, grace.max(CLOSED_UNSEEN_SECONDS)),
            (Some(_), Some(_)) => None,
        };
        [after(&entry.pin, grace), after(&entry.canary, grace), routes]
    }

    /// A step's shift, at the split's weight.
    pub(super) fn shift(&self, split: Split) -> Shift {
        let step = self.brief.shifts.get(split.step).cloned().unwrap_or_default();
        Shift { weight: (step.weight.is_some() || !split.has_matches).then_some(split.weight), ..step }
    }

    pub fn carries(&self, split: Split) -> bool {
        let shift = self.shift(split);
        !self.routes.is_empty() && self.routes.iter().all(|route| route.carries(&shift))
    }

    /// `carries` is [`Wiring::carries`].
    pub fn network<'n>(&'n self, carries: &'n dyn Fn(Split) -> bool, (new, pods): (&str, &[&Pod<'_>])) -> Network<'n> {
        let [pin, canary, routes] = self.effective_at().map(|time| time.is_some_and(|time| time <= self.now));
        let (routing, wanted) = (&self.brief.routing, self.canary_selector(new, pods));
        Network {
            pins: self.pins(),
            has_canary: routing.has_second_service || routing.has_subset(),
            pin: self.pin(),
            canary: self.canary(),
            is_canary_stale: wanted.is_some_and(|wanted| self.canaries.iter().any(|canary| canary.is_stale(&wanted))),
            open: self.open(),
            carries,
            settled: Settled { pin, canary, routes },
            is_blocked: self.obstacle.is_some() || !self.is_read,
        }
    }

    pub fn is_read(&self) -> bool {
        self.is_read
    }
}
