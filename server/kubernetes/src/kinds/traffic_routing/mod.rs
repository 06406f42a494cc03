//! TrafficRouting: routes that several Rollouts share. They are open while a Rollout has its finalizer on the object.

mod definition;

use podplan_planner::{
    Code, Requirement, Rule, Selector, Verdict,
    traffic::{Aim, Split, steer},
};
use serde_json::Value;

use self::definition::Spec;
use crate::{
    Result,
    input::{Object, Pod},
    kinds::{Entry, Reach, Relation, Right, Rpc},
    plan::{Draft, Listing, Planning, Write, set_at},
    resources::{DESTINATION_RULE, INGRESS, POD, TRAFFIC_ROUTING, VIRTUAL_SERVICE},
    workload::{
        conditions,
        traffic::{Brief, FINALIZER_PREFIX, IN_FORCE, WINDING_DOWN, Wiring, ledger, routing::Routing},
    },
};

const FINALIZER: &str = "rollouts.kruise.io/trafficrouting";
/// The label of the new versions' pods in a mesh.
const TAG: (&str, &str) = ("istio.service.tag", "gray");

pub static ENTRY: Entry = Entry {
    kind: &TRAFFIC_ROUTING,
    short_names: &[],
    rpc: Rpc::Update,
    is_native: false,
    reach: Reach::NONE,
    admission: None,
    rights: &[
        Right::patch(&TRAFFIC_ROUTING, Relation::Itself).and(&["status"]),
        Right::all(&INGRESS, Relation::Owned),
        Right::patch(&VIRTUAL_SERVICE, Relation::Orphan),
        Right::all(&DESTINATION_RULE, Relation::Owned),
        Right::patch(&DESTINATION_RULE, Relation::Orphan),
    ],
    release_rights: &[],
    definition: Some(&definition::DEFINITION),
    plan,
    salvage: None,
    cure: |_, _, _| None,
    past: None,
    workload: None,
};

/// One entry of the spec, or one that it had.
struct Part<'a> {
    wiring: Wiring<'a>,
    pods: Vec<&'a Pod<'a>>,
    split: Option<Split>,
}

fn plan<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let is_used = subject.meta.finalizers.iter().any(|finalizer| finalizer.starts_with(FINALIZER_PREFIX));
    // No slip in the spec may keep routes open that nobody uses.
    let spec = Spec::read(subject, plan).or_else(|invalid| {
        if is_used || ledger::read(subject).is_empty() { Err(invalid) } else { Ok(Spec::default()) }
    })?;
    let parts = gather(subject, &spec, is_used, plan)?;
    if plan.lacks_objects() {
        return Ok(());
    }
    let (mut draft, steered) = (Draft::of(&TRAFFIC_ROUTING, subject)?, Vec::from_iter(parts.iter().map(Part::steer)));
    let in_use = parts.iter().zip(&steered).filter(|(_, (moves, is_clear))| !moves.is_empty() || !is_clear);
    let entries: Vec<_> = in_use.map(|(part, _)| part.wiring.entry.clone()).collect();
    ledger::write(&entries, &mut draft);
    if entries.is_empty() || !subject.meta.is_terminating() {
        draft.set_finalizer(FINALIZER, !entries.is_empty());
    }
    let recorded = plan.patch(&mut draft, Write::housekeeping(Code::Bookkeeping, "record how the routes stand"));
    for (part, (moves, _)) in parts.iter().zip(&steered) {
        part.wiring.perform(moves, (TAG.1, &part.pods), recorded, plan)?;
        part.wiring.explain(part.split.is_some(), plan);
    }
    let is_settled = !plan.starts_work() && Verdict::of(false, &plan.waits) == Verdict::Done;
    if !subject.meta.is_terminating() || is_used || !entries.is_empty() {
        write_status(subject, (is_used, is_settled, !entries.is_empty()), &mut draft, plan);
    }
    Ok(())
}

/// An entry that has left the spec is wound down before its successor begins, since both may name one route.
fn gather<'a>(subject: &'a Object<'a>, spec: &Spec, is_used: bool, plan: &mut Planning<'a>) -> Result<Vec<Part<'a>>> {
    let (earlier, phase) = (ledger::read(subject), subject.status()["phase"].clone());
    let is_inherited = earlier.is_empty() && (phase == WINDING_DOWN || phase == "Terminating" || phase == IN_FORCE);
    let is_named = |routing: &Routing| spec.routings.iter().any(|own| own.has_same_objects(routing));
    let left: Vec<Routing> = earlier.iter().map(|entry| entry.routing.clone()).filter(|it| !is_named(it)).collect();
    let split = spec.shift.split(0).and_then(Split::if_any).filter(|_| is_used && left.is_empty());
    let is_active = is_used || is_inherited || !earlier.is_empty();
    let current = spec
        .routings
        .iter()
        .filter(|own| is_active && (left.is_empty() || earlier.iter().any(|it| it.routing.has_same_objects(own))));
    let mut parts = Vec::new();
    for routing in current.cloned().collect::<Vec<_>>().into_iter().chain(left) {
        let earlier = earlier.iter().find(|entry| entry.routing.has_same_objects(&routing)).cloned();
        let (labels, shifts) = (Default::default(), vec![spec.shift.clone()]);
        let wiring =
            Wiring::read(Brief { owner: subject, routing, key: TAG.0, labels, shifts, earlier, is_inherited }, plan)?;
        parts.push(Part { pods: pods_behind(&wiring, plan)?, wiring, split });
    }
    Ok(parts)
}

fn pods_behind<'a>(wiring: &Wiring<'a>, plan: &mut Planning<'a>) -> Result<Vec<&'a Pod<'a>>> {
    let equals = |(key, value): (String, Value)| Requirement {
        key,
        rule: Rule::Equals(value.as_str().unwrap_or_default().to_owned()),
    };
    let (selector, namespace) =
        (Selector::new(wiring.selector().into_iter().map(equals).collect()), &wiring.brief.owner.meta.namespace);
    if selector.is_empty() {
        return Ok(Vec::new());
    }
    plan.require(Listing::of(&POD, namespace).matching(&selector))?;
    let pods = plan.objects.pods_in(namespace);
    crate::cost::charge_selector(&selector, pods.iter().map(|pod| &pod.meta), plan.allowance)?;
    Ok(pods.iter().filter(|pod| pod.is_active() && selector.matches(&pod.meta.labels)).collect())
}

impl Part<'_> {
    /// The moves, and whether nothing is left to undo. A route opens only while its pods are ready.
    fn steer(&self) -> (Vec<podplan_planner::traffic::Move>, bool) {
        let (wiring, versions) = (&self.wiring, (TAG.1, &self.pods[..]));
        let carries = |split| wiring.carries(split);
        let (network, endpoints) = (wiring.network(&carries, versions), wiring.endpoints(0, versions));
        let ready = if network.has_canary {
            endpoints.new_ready
        } else {
            endpoints.revisions.values().map(|pool| pool.ready).sum()
        };
        let aim = match self.split.filter(|_| ready > 0) {
            Some(split) => Aim::Split { stable: "", split: Some(split), may_open: true },
            None => Aim::Follow,
        };
        (steer(aim, &network, &endpoints).moves, network.is_clear())
    }
}

fn write_status(
    subject: &Object<'_>,
    (is_used, is_settled, is_open): (bool, bool, bool),
    draft: &mut Draft,
    plan: &mut Planning<'_>,
) {
    let mut status = subject.status();
    let (phase, message) = match (is_used, is_settled) {
        (true, true) => (IN_FORCE, "its strategy is in force"),
        (true, false) if status["phase"] == IN_FORCE => (IN_FORCE, "its routes are changing"),
        (true, false) => ("Initial", "its routes are being opened"),
        (false, _) if is_open => (WINDING_DOWN, "its routes are being put back"),
        (false, _) => ("Healthy", "no release uses it"),
    };
    set_at(&mut status, &["phase"], phase);
    set_at(&mut status, &["message"], message);
    conditions::observe(&mut status, subject.meta.generation, plan);
    message.clone_into(&mut plan.summary);
    plan.write_status(draft, status, message);
}
