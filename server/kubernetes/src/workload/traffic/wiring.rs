//! The Services and routes that one entry of a spec names, as they stand.

use podplan_planner::{
    Time,
    names::digest,
    traffic::{Endpoints, Network, Settled, Split},
};
use serde_json::{Map, Value};

use super::{
    canary::{Canary, has_own_subset},
    ledger::{Entry, Mark},
    pin::{Twins, twins_name},
    routes::{
        Acceptance, Route, Target,
        edited::{self, Edited, Provider},
        http_route,
        ingress::{self, Ingress},
        istio,
        shared::Shared,
    },
    routing::{Routing, canary_name},
    shift::Shift,
};
use crate::{
    Cost, Name, Result,
    input::{Object, Pod},
    plan::{Listing, Planning},
    resources::{DESTINATION_RULE, INGRESS, Kind, ROLLOUT, SERVICE, TRAFFIC_ROUTING},
    workload::keys::short_hash,
};

/// A gateway that has gone must not keep a release from ending.
const CLOSED_UNSEEN_SECONDS: u32 = 300;
/// How many copies of a route its changed form may come to.
const GROWTH: usize = 64;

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
    is_read: bool,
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

    /// It is of no use while the plan lacks objects.
    pub fn read(brief: Brief<'a>, plan: &mut Planning<'a>) -> Result<Self> {
        let (routing, mut wiring) = (brief.routing.clone(), Self::unread(brief, plan));
        wiring.obstacle = routing.lacks_provider(&plan.options);
        if wiring.obstacle.is_some() {
            return Ok(wiring);
        } else if routing.shared.is_empty() {
            wiring.read_canaries(&routing, plan)?;
            wiring.read_routes(&routing, plan)?;
        } else if let Some(object) = wiring.users(&TRAFFIC_ROUTING, &routing.shared, true, plan)? {
            wiring.routes.push(Box::new(Shared::of(object, wiring.brief.owner)));
        }
        wiring.is_read = true;
        wiring.obstacle = wiring.obstacle.take().or_else(|| wiring.routes.iter().find_map(|route| route.obstacle()));
        wiring.mark();
        Ok(wiring)
    }

    fn read_canaries(&mut self, routing: &Routing, plan: &mut Planning<'a>) -> Result<()> {
        self.service = self.users(&SERVICE, &routing.service, routing.has_second_service, plan)?;
        if let Some(service) = self.service {
            let has_own_pin = self.selector().get(self.brief.key).is_some() && self.pin().is_none();
            self.block_if(self.selector().is_empty(), || format!("{} has no selector", service.name()));
            let key = self.brief.key;
            self.block_if(has_own_pin && routing.has_second_service, || {
                format!("{} selects by {key} itself; take that out", service.name())
            });
        }
        if routing.has_second_service {
            let copy = self.copy(&SERVICE, &canary_name(&routing.service), plan)?;
            self.canaries.push(Canary { kind: &SERVICE, original: self.service, copy });
        }
        for name in &routing.destination_rules {
            let original = self.users(&DESTINATION_RULE, name, false, plan)?;
            let changed = original.filter(|rule| edited::snapshot(rule).is_some() && rule.meta.controller().is_none());
            self.changed_rules.extend(changed);
            if routing.has_subset() {
                let is_taken = changed.is_none() && original.is_some_and(has_own_subset);
                self.block_if(is_taken, || {
                    format!("DestinationRule {name} has a subset canary of its own; take that out")
                });
                let copy = self.copy(&DESTINATION_RULE, &canary_name(name), plan)?;
                self.canaries.push(Canary { kind: &DESTINATION_RULE, original, copy });
            }
            if self.brief.pins_subsets() {
                let copy = self.copy(&DESTINATION_RULE, &twins_name(name), plan)?;
                self.twins.push(Twins { original, copy });
            }
        }
        Ok(())
    }

    fn read_routes(&mut self, routing: &Routing, plan: &mut Planning<'a>) -> Result<()> {
        let (owner, service) = (self.brief.owner, routing.service.clone());
        let canary = routing.has_second_service.then(|| canary_name(&service));
        let subsets = self.twins.iter().flat_map(Twins::subsets).map(str::to_owned).collect();
        let target = Target {
            owner: owner.name().to_string(),
            namespace: owner.meta.namespace.to_string(),
            service,
            canary,
            subsets,
        };
        for name in &routing.virtual_services {
            self.read_edited(&istio::PROVIDER, name, &target, plan)?;
        }
        if let Some(class) = ingress::class(&routing.ingress_class).filter(|_| !routing.ingress.is_empty()) {
            let (original, copy) = (
                self.users(&INGRESS, &routing.ingress, false, plan)?,
                self.copy(&INGRESS, &canary_name(&routing.ingress), plan)?,
            );
            let name = Name::new(INGRESS.kind, &target.namespace, &routing.ingress);
            self.routes.push(Box::new(Ingress { class, owner, name, original, copy, target: target.clone() }));
        }
        if !routing.http_route.is_empty() {
            self.read_edited(&http_route::PROVIDER, &routing.http_route, &target, plan)?;
        }
        Ok(())
    }

    fn read_edited(
        &mut self,
        provider: &'static Provider,
        name: &str,
        target: &Target,
        plan: &mut Planning<'a>,
    ) -> Result<()> {
        let Some(object) = self.users(provider.kind, name, true, plan)? else { return Ok(()) };
        // Each match or backend may get all that a step says.
        let longest = self.brief.shifts.iter().map(|shift| shift.text().len()).max().unwrap_or(0);
        let bytes = object.json.len() * GROWTH + object.json.matches('{').count().saturating_mul(longest * 4);
        plan.allowance.charge(Cost::Memory, &[bytes], "routes")?;
        plan.allowance.charge(Cost::Work, &[bytes, self.brief.shifts.len() + 2], "routes")?;
        let has_canary = self.canaries.iter().any(|canary| canary.copy.is_some());
        self.routes.push(Box::new(Edited::read(provider, object, target, has_canary)?));
        Ok(())
    }

    fn find(&self, kind: &Kind, name: &str, plan: &mut Planning<'a>) -> Result<Option<&'a Object<'a>>> {
        let namespace = &self.brief.owner.meta.namespace;
        plan.require(Listing::of(kind, namespace).named(name))?;
        Ok(plan.objects.get(kind, namespace, name))
    }

    /// An object that the spec names. One that `is_written` must have no controller, which would undo the change.
    fn users(
        &mut self,
        kind: &Kind,
        name: &str,
        is_written: bool,
        plan: &mut Planning<'a>,
    ) -> Result<Option<&'a Object<'a>>> {
        let found = self.find(kind, name, plan)?;
        self.block_if(found.is_none(), || format!("{} {name} does not exist", kind.kind));
        let Some(controller) = found.and_then(|it| it.meta.controller()).filter(|_| is_written) else {
            return Ok(found);
        };
        self.block_if(true, || {
            format!("{} {name} is controlled by {} {}", kind.kind, &*controller.kind, &*controller.name)
        });
        Ok(None)
    }

    /// The object of this name, if this release has made it.
    fn copy(&mut self, kind: &Kind, name: &str, plan: &mut Planning<'a>) -> Result<Option<&'a Object<'a>>> {
        let (found, owner) = (self.find(kind, name, plan)?, self.brief.owner);
        let own = found.filter(|copy| copy.meta.is_controlled_by(owner));
        self.block_if(found.is_some() && own.is_none(), || {
            format!("{} {name} exists, and {} has not made it", kind.kind, owner.name())
        });
        Ok(own)
    }

    pub fn block_if(&mut self, is_blocked: bool, why: impl FnOnce() -> String) {
        if is_blocked {
            self.obstacle.get_or_insert_with(why);
        }
    }

    fn mark(&mut self) {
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

    /// The value of the key on the pods of a revision, which may be longer than its hash.
    pub(super) fn label_of<'p>(&self, revision: &str, pods: &[&'p Pod<'_>]) -> Option<&'p str> {
        pods.iter().filter_map(|pod| pod.meta.labels.get(self.brief.key)).find(|label| short_hash(label) == revision)
    }

    /// `None` while the new version has no pod.
    pub(super) fn canary_selector(&self, new: &str, pods: &[&Pod<'_>]) -> Option<Value> {
        let (mut selector, labels) = (self.selector(), &self.brief.labels);
        if self.brief.routing.has_subset() {
            selector.clone_from(labels);
        }
        selector
            .iter_mut()
            .for_each(|(key, value)| labels.get(key).into_iter().for_each(|patched| value.clone_from(patched)));
        selector.insert(self.brief.key.to_owned(), self.label_of(new, pods)?.into());
        Some(selector.into())
    }

    /// `pods` are the active ones.
    pub fn endpoints<'e>(&self, replicas: u32, (new, pods): (&'e str, &[&'e Pod<'e>])) -> Endpoints<'e> {
        let (mut stable, key) = (self.selector(), self.brief.key);
        stable.remove(key);
        let canary = self.canary_selector(new, pods).filter(|_| self.brief.routing.has_second_service);
        let mut endpoints = Endpoints { replicas, new, ..Endpoints::default() };
        for pod in pods {
            let (revision, is_ready) = (pod.meta.labels.get(key).map_or("", short_hash), pod.ready_since().is_some());
            let pool = endpoints.revisions.entry(revision).or_default();
            pool.live += 1;
            pool.ready += u32::from(is_ready && selects(&stable, pod));
            let is_reached = selects(canary.as_ref().and_then(Value::as_object).unwrap_or(&stable), pod);
            endpoints.new_ready += u32::from(is_ready && revision == new && is_reached);
        }
        endpoints
    }

    /// Notes a stable Service that would not select the workload's new pods.
    pub fn check_selects(&mut self, workload: &Object<'_>) -> Result<()> {
        let (labels, key) = (&workload.value()?["spec"]["template"]["metadata"]["labels"], self.brief.key);
        // Admission may add a label that the template lacks, so only another value is sure to be wrong.
        let unmet = self
            .selector()
            .into_iter()
            .find(|(name, value)| name != key && labels.get(name).is_some_and(|own| own != value));
        if let Some((name, value)) = unmet {
            let service = self.brief.routing.service.clone();
            self.block_if(true, || {
                format!(
                    "Service {service} selects {name}: {value}, and the template of {} has another value",
                    workload.name()
                )
            });
        }
        Ok(())
    }

    pub fn is_read(&self) -> bool {
        self.is_read
    }
}

pub(super) fn selects(selector: &Map<String, Value>, pod: &Pod<'_>) -> bool {
    selector.iter().all(|(key, value)| pod.meta.labels.get(key) == value.as_str())
}
