//! Traffic: what each write does to the requests of a Rollout's routes, and what a release leaves of them.

mod scene;

use std::collections::BTreeMap;

use serde_json::Value;

use self::scene::Scene;
use super::rest::ensure;
use super::workload::Workload;
use super::{Guarantee, Verdict};
use crate::api::Change;
use crate::native::gateways::{Flow, rules_of};
use crate::object::{items, text};
use crate::{Actor, Cluster, Key, Seconds};

pub(super) const KINDS: [&str; 5] = ["Service", "Ingress", "HTTPRoute", "VirtualService", "DestinationRule"];
/// For one Rollout: every percent on each of its routes, there and back.
const MOST_WRITES: usize = 1000;

/// Where the requests of a Rollout's routes go after a change. Of several rules, the largest figure counts.
#[derive(Clone, Debug, PartialEq)]
pub struct Requests {
    pub time: Seconds,
    pub rollout: Key,
    /// The part that reaches the template's revision, from 0 to 1, leaving out requests that a step's matches pick.
    pub to_new: f64,
    /// Whether a step's matches pick some.
    pub has_matches: bool,
    /// The part that finds no pod.
    pub lost: f64,
}

/// What a Rollout's manifest names. It outlives the Rollout, whose end must leave these as they were.
#[derive(Default)]
pub(super) struct Routed {
    workload: Option<Key>,
    service: String,
    routes: Vec<Key>,
    /// The routes are a TrafficRouting's, whose strategy is no step's.
    is_shared: bool,
    has_pin: bool,
    was_starved: bool,
}

#[derive(Default)]
pub(super) struct Traffic {
    pub routed: BTreeMap<Key, Routed>,
    /// Until then the controller may not have seen what a user or a fault has done.
    unseen_until: Seconds,
    /// The writes to Services and routes since then.
    unprompted: usize,
    pub requests: Option<Vec<Requests>>,
}

impl Routed {
    /// `shared` gives the manifest of a TrafficRouting.
    pub fn of<'m>(key: &Key, rollout: &Value, shared: impl Fn(&Key) -> Option<&'m Value>) -> Option<Self> {
        let strategy = &rollout["spec"]["strategy"];
        let block = strategy.get("blueGreen").unwrap_or(&strategy["canary"]);
        let name = block
            .get("trafficRoutingRef")
            .unwrap_or(&rollout["metadata"]["annotations"]["rollouts.kruise.io/trafficrouting"]);
        let shared = shared(&Key::new("TrafficRouting", &key.namespace, text(name)));
        let entry = items(shared.map_or(&block["trafficRoutings"], |shared| &shared["spec"]["objectRef"])).first()?;
        let own = [("Ingress", &entry["ingress"]["name"]), ("HTTPRoute", &entry["gateway"]["httpRouteName"])];
        let custom = items(&entry["customNetworkRefs"]).iter().filter(|it| it["kind"] == "VirtualService");
        let names = own
            .into_iter()
            .chain(custom.map(|it| ("VirtualService", &it["name"])))
            .filter(|(_, name)| name.is_string());
        Some(Self {
            workload: crate::object::rollout_target(rollout, &key.namespace),
            service: text(&entry["service"]).to_owned(),
            routes: names.map(|(kind, name)| Key::new(kind, &key.namespace, text(name))).collect(),
            is_shared: shared.is_some(),
            has_pin: shared.is_none() && block["disableGenerateCanaryService"] != true,
            was_starved: false,
        })
    }

    #[must_use]
    pub fn after(self, earlier: Option<Self>) -> Self {
        Self { was_starved: earlier.is_some_and(|earlier| earlier.was_starved), ..self }
    }

    fn is_canary(&self, flow: &Flow) -> bool {
        flow.service.strip_suffix("-canary") == Some(&self.service)
            || (flow.service == self.service && flow.subset == "canary")
    }

    fn is_its(&self, flow: &Flow) -> bool {
        flow.service == self.service || self.is_canary(flow)
    }

    fn stable(&self) -> Flow {
        Flow { service: self.service.clone(), subset: String::new(), share: 1.0 }
    }
}

impl Cluster {
    /// Judges a write that has been made.
    pub(crate) fn check_traffic(&mut self, change: &Change, actor: Actor) {
        let is_relevant = change.key.is("Pod")
            || KINDS.contains(&&*change.key.kind)
            || change.key.is("ReplicaSet")
            || change.key.is("Deployment");
        if actor == Actor::User || (actor == Actor::System && change.key.is("Pod")) {
            self.checker.traffic.unseen_until = self.moment().seen_at();
        }
        let traffic = &mut self.checker.traffic;
        traffic.unprompted = if actor == Actor::User {
            0
        } else {
            traffic.unprompted + usize::from(actor == Actor::Controller && KINDS.contains(&&*change.key.kind))
        };
        let verdict =
            ensure(traffic.unprompted <= MOST_WRITES * traffic.routed.len().max(1), Guarantee::Convergence, || {
                "it is written to without end".into()
            });
        self.checker.note(&change.key, verdict, self.now);
        if actor == Actor::Controller {
            let verdict = self.check_reach(change).and_then(|()| self.check_canary_size(change));
            self.checker.note(&change.key, verdict, self.now);
        }
        let keys =
            self.checker.traffic.routed.keys().filter(|key| is_relevant && key.namespace == change.key.namespace);
        for key in keys.cloned().collect::<Vec<_>>() {
            let Some(scene) = self.scene(&key) else { continue };
            let (starved, requests) =
                (scene.starved(), self.checker.traffic.requests.is_some().then(|| scene.requests()));
            let verdict = scene.judge(change, actor, starved.as_deref());
            self.checker.traffic.routed.entry(key.clone()).or_default().was_starved = starved.is_some();
            self.checker.note(&key, verdict, self.now);
            requests.into_iter().for_each(|requests| self.checker.traffic.note(requests));
        }
    }

    /// Starts keeping [`Requests`], with those of every Rollout as it stands.
    pub(crate) fn keep_requests(&mut self) {
        let now = self.checker.traffic.routed.keys().filter_map(|key| Some(self.scene(key)?.requests())).collect();
        self.checker.traffic.requests = Some(now);
    }

    /// Where requests have gone since [`keep_figures`](Self::keep_figures), in the order of their times.
    pub fn take_requests(&mut self) -> Vec<Requests> {
        self.checker.traffic.requests.take().unwrap_or_default()
    }

    /// Where the requests of a Rollout's routes go now.
    pub fn requests(&self, rollout: &str) -> Option<Requests> {
        Some(self.scene(&self.get(rollout).ok()?.key)?.requests())
    }

    fn scene<'s>(&'s self, key: &'s Key) -> Option<Scene<'s>> {
        let (routed, objects) = (self.checker.traffic.routed.get(key)?, &self.api.objects);
        let rules =
            routed.routes.iter().filter_map(|route| objects.get(route)).flat_map(|route| rules_of(objects, route));
        let rules = rules.filter(|rule| rule.flows.iter().any(|flow| routed.is_its(flow))).collect();
        Some(Scene {
            cluster: self,
            key,
            routed,
            workload: routed.workload.as_ref().and_then(|it| self.checker.workloads.get(it)),
            rules,
        })
    }

    /// A plan changes only what a Rollout names, and deletes only what it has made.
    fn check_reach(&self, change: &Change) -> Verdict {
        let is_users =
            KINDS.contains(&&*change.key.kind) && change.old.as_ref().is_some_and(|old| old.controller().is_none());
        let names = |routed: &Routed| {
            routed.routes.contains(&change.key) || (change.key.is("Service") && *change.key.name == routed.service)
        };
        let is_allowed = change.new.is_some()
            && (change.key.is("DestinationRule") || self.checker.traffic.routed.values().any(names));
        ensure(!is_users || is_allowed, Guarantee::Traffic, || "a plan wrote to it, and no Rollout names it".into())
    }

    /// At rest no request is lost to a route of podplan's. Without a release, all is as its owner last wrote it.
    pub(super) fn check_traffic_at_rest(&mut self) {
        for key in self.checker.traffic.routed.keys().cloned().collect::<Vec<_>>() {
            let Some(scene) = self.scene(&key) else { continue };
            let phase = self.api.objects.get(&key).map(|rollout| text(&rollout["status"]["phase"]));
            let is_taken_back = |it: &Workload| {
                let terms = &it.terms.current;
                terms.aborted.is_some() && it.pods.values().all(|pod| it.consent.stands_for(&pod.hash, terms.template))
            };
            let is_over = phase != Some("Progressing")
                || scene.workload.is_some_and(|it| is_taken_back(it) && self.canary_pods(it) == 0);
            let verdict =
                scene.starved().map_or(Ok(()), |problem| Err((Guarantee::Traffic, format!("at rest, {problem}"))));
            let verdict = verdict.and_then(|()| if is_over { scene.check_restored() } else { Ok(()) });
            self.checker.note(&key, verdict, self.now);
        }
    }
}

impl Traffic {
    fn note(&mut self, requests: Requests) {
        let Some(all) = &mut self.requests else { return };
        let last = all.iter().rfind(|it| it.rollout == requests.rollout);
        if last.is_none_or(|last| Requests { time: requests.time, ..last.clone() } != requests) {
            all.push(requests);
        }
    }
}
