//! Traffic: what each write does to the requests of a Rollout's routes, and what a release leaves of them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::rest::ensure;
use super::workload::Workload;
use super::{Guarantee, Verdict};
use crate::api::Change;
use crate::native::gateways::{Flow, Rule, endpoints, rules_of};
use crate::object::{items, text};
use crate::{Actor, Cluster, Key, Object, Seconds};

pub(super) const KINDS: [&str; 5] = ["Service", "Ingress", "HTTPRoute", "VirtualService", "DestinationRule"];
/// For one Rollout: every percent on each of its routes, there and back.
const MOST_WRITES: usize = 1000;
const CANARY_LABEL: &str = "rollouts.kruise.io/canary-deployment";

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

/// One Rollout's routes and pods as they are stored.
struct Scene<'s> {
    cluster: &'s Cluster,
    key: &'s Key,
    routed: &'s Routed,
    workload: Option<&'s Workload>,
    /// Those that lead to its Services.
    rules: Vec<Rule>,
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

    fn check_canary_size(&self, change: &Change) -> Verdict {
        let size = |it: &Object| it["spec"]["replicas"].as_u64().unwrap_or(0) as usize;
        let Some(canary) = change
            .new
            .as_deref()
            .filter(|new| change.key.is("Deployment") && size(new) > change.old.as_deref().map_or(0, size))
        else {
            return Ok(());
        };
        let main = canary
            .label(CANARY_LABEL)
            .and_then(|name| self.checker.workloads.get(&Key::new("Deployment", &change.key.namespace, name)));
        let allowed = main.and_then(|main| {
            main.consent.allowance(main.consent.fullest_in(&canary["spec"]["template"])?, &main.terms, self.now)
        });
        ensure(allowed.is_none_or(|allowed| size(canary) <= allowed), Guarantee::Consent, || {
            format!("it was given {} pods, and {allowed:?} are allowed", size(canary))
        })
    }

    /// The pods that a Rollout's canary Deployments are to have.
    pub(super) fn canary_pods(&self, workload: &Workload) -> usize {
        let is_its = |it: &&std::sync::Arc<Object>| {
            it.label(CANARY_LABEL).is_some_and(|name| workload.manifest["metadata"]["name"] == name)
        };
        self.api
            .objects
            .list("Deployment", "")
            .filter(is_its)
            .filter_map(|it| it["spec"]["replicas"].as_u64())
            .sum::<u64>() as usize
    }

    /// The live pods of a workload's canary Deployments.
    pub(super) fn live_canary_pods(&self, workload: &Workload) -> impl Iterator<Item = &std::sync::Arc<Object>> {
        let owner = |object: &Object| self.api.objects.get(&object.controller()?);
        self.api.objects.list("Pod", "").filter(move |pod| {
            let main = owner(pod).and_then(|set| owner(set)?.label(CANARY_LABEL));
            pod.is_live() && main.is_some_and(|name| workload.manifest["metadata"]["name"] == name)
        })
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

impl Scene<'_> {
    fn endpoints(&self, flow: &Flow) -> Vec<&std::sync::Arc<Object>> {
        endpoints(&self.cluster.api.objects, &self.key.namespace, flow)
    }

    fn is_new(&self, pod: &Object) -> bool {
        self.workload.is_some_and(|it| {
            it.consent.template_of(pod.revision_hash()).is_some()
                && it.consent.stands_for(pod.revision_hash(), it.declared.template)
        })
    }

    fn is_open(&self, rule: &Rule) -> bool {
        rule.flows.iter().any(|flow| self.routed.is_canary(flow))
    }

    /// A rule that podplan has added for a step's matches.
    fn is_copy(&self, rule: &Rule) -> bool {
        let has_twin = self.rules.iter().any(|other| !self.is_open(other));
        self.is_open(rule)
            && (rule.is_picky || has_twin)
            && rule.flows.iter().all(|flow| flow.service != self.routed.service || self.routed.is_canary(flow))
    }

    fn part(&self, rule: &Rule, of: impl Fn(&Flow) -> f64) -> f64 {
        let own = || rule.flows.iter().filter(|flow| self.routed.is_its(flow));
        own().map(|flow| flow.share * of(flow)).sum::<f64>() / own().map(|flow| flow.share).sum::<f64>()
    }

    fn requests(&self) -> Requests {
        let new = |flow: &Flow| {
            let pods = self.endpoints(flow);
            pods.iter().filter(|pod| self.is_new(pod)).count() as f64 / pods.len().max(1) as f64
        };
        let plain = self.rules.iter().filter(|rule| !self.is_copy(rule));
        let lost = self.rules.iter().map(|rule| self.part(rule, |flow| self.endpoints(flow).is_empty().into()));
        Requests {
            time: self.cluster.now,
            rollout: self.key.clone(),
            to_new: plain.map(|rule| self.part(rule, new)).fold(0.0, f64::max),
            has_matches: self.rules.iter().any(|rule| self.is_copy(rule)),
            lost: lost.fold(0.0, f64::max),
        }
    }

    fn ready_pods(&self) -> impl Iterator<Item = &std::sync::Arc<Object>> {
        let app = self.workload.map_or(&Value::Null, |it| &it.manifest["spec"]["selector"]["matchLabels"]);
        let pods = self
            .cluster
            .api
            .objects
            .list("Pod", &self.key.namespace)
            .filter(|pod| pod.is_live() && pod.ready_since().is_some());
        pods.filter(move |pod| app.is_object() && crate::holds(&pod["metadata"]["labels"], app))
    }

    /// A share that goes to no pod because of podplan's writes, while the workload has pods that could take it.
    fn starved(&self) -> Option<String> {
        self.ready_pods().next()?;
        let flows = self.rules.iter().flat_map(|rule| &rule.flows);
        let mut guilty = flows.filter(|flow| {
            self.routed.is_canary(flow)
                || (self.routed.is_its(flow) && (self.is_pinned() || flow.subset.ends_with("podplan-pin")))
        });
        guilty
            .find(|flow| self.endpoints(flow).is_empty())
            .map(|flow| format!("Service {} {} gets requests, and has no ready pod", flow.service, flow.subset))
    }

    fn is_pinned(&self) -> bool {
        let service = self.cluster.api.objects.get(&Key::new("Service", &self.key.namespace, &self.routed.service));
        service.is_some_and(|it| {
            ["pod-template-hash", "controller-revision-hash"]
                .iter()
                .any(|key| it["spec"]["selector"].get(key).is_some())
        })
    }

    fn judge(&self, change: &Change, actor: Actor, starved: Option<&str>) -> Verdict {
        let (cluster, now) = (self.cluster, self.cluster.now);
        let (Some(workload), Actor::Controller | Actor::Workloads) = (self.workload, actor) else { return Ok(()) };
        let is_informed = cluster.checker.traffic.unseen_until <= now;
        if let Some(problem) =
            starved.filter(|_| !self.routed.was_starved && is_informed && !self.is_unavoidable(change, workload))
        {
            return Err((Guarantee::Traffic, format!("after a write to {}, {problem}", change.key)));
        }
        if actor != Actor::Controller || self.routed.is_shared {
            return Ok(());
        }
        if KINDS.contains(&&*change.key.kind) && !change.key.is("Service") && is_informed {
            self.check_share(workload, change)?;
        }
        if is_informed { self.check_leak(change, workload) } else { Ok(()) }
    }

    /// A pod that goes for a reason that no route can foresee: a user's word, a sidecar, or the last but one replica.
    fn is_unavoidable(&self, change: &Change, workload: &Workload) -> bool {
        let Some(pod) = change.old.as_deref().filter(|_| change.key.is("Pod")) else { return false };
        let is_sidecars = self.cluster.controller.performing.as_ref().is_some_and(|(_, why)| {
            matches!(why.code().as_str_name(), "REASON_CODE_SIDECAR_UPGRADE" | "REASON_CODE_HOT_UPGRADE")
        });
        let is_named = pod.label("apps.kruise.io/specified-delete").is_some() || workload.data.is_given_up(pod.name());
        is_sidecars || is_named || workload.replicas() <= 1 || workload.is_scaling_in
    }

    /// Only the route that was written is judged, since the others follow in the same plan.
    fn check_share(&self, workload: &Workload, change: &Change) -> Verdict {
        let name =
            change.key.name.strip_suffix("-canary").filter(|_| change.key.is("Ingress")).unwrap_or(&change.key.name);
        let route = self
            .cluster
            .api
            .objects
            .get(&Key { name: name.into(), ..change.key.clone() })
            .filter(|it| self.routed.routes.contains(&it.key));
        for rule in
            route.iter().flat_map(|route| rules_of(&self.cluster.api.objects, route)).filter(|rule| self.is_open(rule))
        {
            let pods =
                rule.flows.iter().filter(|flow| self.routed.is_canary(flow)).flat_map(|flow| self.endpoints(flow));
            let granted = pods
                .filter_map(|pod| workload.consent.template_of(pod.revision_hash()))
                .find_map(|it| workload.consent.granted_traffic(it, &workload.terms, self.cluster.now));
            let (share, Some(granted)) = (100.0 * self.part(&rule, |flow| self.routed.is_canary(flow).into()), granted)
            else {
                continue;
            };
            let is_allowed = share <= granted.weight + 1e-6 || (self.is_copy(&rule) && granted.has_matches);
            ensure(is_allowed, Guarantee::Traffic, || {
                format!("{} gives the new version {share}%, and {}% are approved", change.key, granted.weight)
            })?;
        }
        Ok(())
    }

    /// While every approved step is routed, the stable Service must not reach the new pods, if it can do without.
    fn check_leak(&self, change: &Change, workload: &Workload) -> Verdict {
        let (template, size) = (workload.declared.template, |it: &Object| it["spec"]["replicas"].as_u64());
        let granted = workload.consent.granted_traffic(template, &workload.terms, self.cluster.now);
        let is_guarded = self.routed.has_pin
            && workload.terms.current.aborted.is_none()
            && !workload.terms.current.is_manual
            && granted.is_some_and(|it| it.is_all_routed);
        let Some(new) = change.new.as_deref().filter(|_| is_guarded && !self.is_pinned()) else { return Ok(()) };
        let exposes = match (&*change.key.kind, change.old.as_deref()) {
            ("Service", Some(_)) => {
                *change.key.name == self.routed.service
                    && self.endpoints(&self.routed.stable()).iter().any(|pod| self.is_new(pod))
            }
            ("Pod", old) => {
                self.is_new(new) && old.is_none_or(|old| !self.is_new(old)) && new.controller() == self.routed.workload
            }
            ("ReplicaSet", old) => {
                self.is_new(new) && size(new) > old.map_or(Some(0), size) && new.controller() == self.routed.workload
            }
            ("Deployment", old) => {
                new.label(CANARY_LABEL).is_some()
                    && size(new) > old.map_or(Some(0), size)
                    && new.controller().as_ref() == Some(self.key)
            }
            _ => false,
        };
        let old: Vec<_> = self.endpoints(&self.routed.stable()).into_iter().filter(|pod| !self.is_new(pod)).collect();
        let is_whole = old.iter().all(|pod| {
            pod.revision_hash() == old[0].revision_hash() && workload.consent.was_alone(pod.revision_hash())
        });
        ensure(!exposes || old.is_empty() || !is_whole, Guarantee::Traffic, || {
            format!("a write to {} lets the stable Service reach the new version", change.key)
        })
    }

    fn check_restored(&self) -> Verdict {
        let (objects, namespace) = (&self.cluster.api.objects, &self.key.namespace);
        let service = Key::new("Service", namespace, &self.routed.service);
        for object in self.routed.routes.iter().chain([&service]).filter_map(|key| objects.get(key)) {
            let marks = object["metadata"]["annotations"].as_object().into_iter().flatten();
            let is_unmarked = marks.into_iter().all(|(key, _)| !key.starts_with("podplan.state/"));
            let is_as_written =
                self.cluster.checker.manifest(&object.key).is_none_or(|manifest| manifest["spec"] == object["spec"]);
            ensure(is_unmarked && is_as_written, Guarantee::Traffic, || {
                format!("{} is not as its owner last wrote it", object.key)
            })?;
        }
        let mut made = KINDS.iter().chain(&["Deployment"]).flat_map(|kind| objects.list(kind, namespace));
        let left = made.find(|object| object.controller().as_ref() == Some(self.key));
        ensure(left.is_none(), Guarantee::Traffic, || {
            format!("{} is left", left.map(|it| it.key.to_string()).unwrap_or_default())
        })
    }
}
