//! PlanInjection: which sets apply to each pod being admitted, and the patch that results.

mod assemble;
mod render;
mod source;
mod variables;
mod volumes;

use std::{collections::BTreeMap, rc::Rc};

use podplan_planner::{Code, Reason};

use self::source::{Offer, Source};
use super::{cost, marks, scope::Scope, spec};
use crate::{
    Admission, Admitted, Finding, Invalid, Name, Result,
    input::{Object, Pod, shortened},
    plan::{Listing, Planning, json_patch},
    podspec::all_containers,
    resources::SIDECAR_SET,
    workload::{launch, switches},
};

/// The sets of a request, by name. Each is read in full only once a pod needs it.
struct Sets<'a> {
    all: Vec<(&'a Object<'a>, Result<Rc<Scope>>)>,
    sources: BTreeMap<usize, std::result::Result<Source<'a>, Reason>>,
}

pub fn inject(pods: &[Admission<'_>], plan: &mut Planning<'_>) -> Result<Vec<Admitted>> {
    if !plan.require_leniently(Listing::all(&SIDECAR_SET)) {
        return Ok(Vec::new());
    }
    let objects = plan.objects;
    // Every pod gets a finding from every set, so a fault must not be as long as the key that it is in.
    let abridged = |invalid: Invalid| Invalid { field: shortened(&invalid.field), ..invalid };
    let all = objects.all(&SIDECAR_SET).map(|set| (set, Scope::read(set).map_err(abridged))).collect();
    let mut sets = Sets { all, sources: BTreeMap::new() };
    let unreadable = objects.check_readable(SIDECAR_SET.group(), SIDECAR_SET.kind, "", "").err();
    for invalid in unreadable.iter().chain(sets.all.iter().filter_map(|(_, scope)| scope.as_ref().err())) {
        plan.warn(Code::ObjectInvalid, format!("{invalid}; it selects no pod"));
    }
    let admitted = pods.iter().map(|admission| sets.admit(admission, plan)).collect::<Result<_>>()?;
    for source in sets.sources.values().flatten() {
        source.write_reservations(plan)?;
    }
    Ok(admitted)
}

fn further_finding((set, reason): (String, Reason)) -> Finding {
    Finding::new(&Name::new(SIDECAR_SET.kind, "", &set).in_group(SIDECAR_SET.group()), true, reason)
}

fn invalid_source(invalid: &Invalid) -> Reason {
    Reason::new(Code::SourceInvalid, invalid.to_string())
}

impl<'a> Sets<'a> {
    fn admit(&mut self, admission: &Admission<'_>, plan: &mut Planning<'a>) -> Result<Admitted> {
        plan.allowance.go_on()?;
        let pod = &admission.pod;
        switches::warn_of_pod(pod, plan)?;
        let mut findings: Vec<Option<Finding>> = Vec::with_capacity(self.all.len());
        for (set, scope) in &self.all {
            findings.push(left_out(scope, pod, plan).map(|reason| Finding::new(&set.name(), false, reason)));
        }
        let selecting = self.selecting(&mut findings);
        cost::charge_marks(selecting.len(), pod, plan)?;
        for &index in &selecting {
            let set = self.all[index].0;
            self.sources.entry(index).or_insert_with(|| Source::read(set, plan));
        }
        let offers = self.offers(&selecting, admission, &mut findings, plan);
        let mut admitted = Admitted::default();
        if plan.lacks_objects() {
            plan.allowance.charge(crate::Cost::Work, &[findings.len(), 2 * crate::cost::MAP_ACCESS], "findings")?;
            return Ok(admitted);
        }
        admitted.refusal = selecting.iter().filter_map(|&index| findings[index].as_ref()).find_map(refusal);
        if admitted.refusal.is_none() && (!offers.is_empty() || launch::may_be_asked_for(pod.json())) {
            self.mutate(admission, &offers, &mut admitted, plan)?;
        }
        let refusal_bytes = admitted.refusal.as_ref().map_or(0, |refusal| refusal.message.len());
        plan.allowance.borrow(refusal_bytes * offers.len(), "findings")?;
        for (index, offer) in offers {
            let mut finding = Finding::new(&self.all[index].0.name(), true, offer.choice.reason.clone());
            finding.revision.clone_from(&offer.revision);
            if let Some(refusal) = &admitted.refusal {
                (finding.applied, finding.reason) = (false, refusal.clone());
            } else if let Some(Ok(source)) = self.sources.get_mut(&index).filter(|_| !admission.dry_run) {
                source.accept(offer);
            }
            findings[index] = Some(finding);
        }
        admitted.findings.splice(..0, findings.into_iter().flatten());
        admitted.charge(1, plan.allowance)?;
        Ok(admitted)
    }

    /// Adds the sidecars, and then gives all containers their launch order.
    fn mutate(
        &self,
        admission: &Admission<'_>,
        offers: &[(usize, Offer)],
        admitted: &mut Admitted,
        plan: &mut Planning<'a>,
    ) -> Result<()> {
        let (pod, original) = (&admission.pod, admission.pod.value()?);
        let parts: Vec<_> = offers.iter().filter_map(|(index, offer)| self.source(*index)?.part(offer)).collect();
        cost::charge_injection(parts.iter().map(|part| part.content), (pod, &original), plan.allowance)?;
        let injected = (!parts.is_empty()).then(|| assemble::assemble(pod, &original, &parts, plan)).transpose();
        let outcome = injected.and_then(|injected| {
            let (mut mutated, findings, warnings) = injected
                .map_or_else(|| (original.clone(), Vec::new(), Vec::new()), |it| (it.pod, it.findings, it.warnings));
            if plan.options.launch_priority && pod.is_active() {
                launch::order(&mut mutated, admission, plan.now)?;
            }
            admitted.findings = findings.into_iter().map(further_finding).collect();
            plan.warn_all(warnings);
            Ok(json_patch(&original, &mutated))
        });
        match outcome {
            Ok(patch) => admitted.patch = patch,
            Err(reason) => admitted.refusal = Some(reason),
        }
        Ok(())
    }

    fn source(&self, index: usize) -> Option<&Source<'a>> {
        self.sources.get(&index)?.as_ref().ok()
    }

    /// The sets without a finding, less those that a canary replaces, in the order of injection.
    fn selecting(&self, findings: &mut [Option<Finding>]) -> Vec<usize> {
        let mut selecting: Vec<usize> = (0..findings.len()).filter(|&index| findings[index].is_none()).collect();
        let canaries: BTreeMap<&str, &str> = (selecting.iter().map(|&index| self.all[index].0))
            .filter_map(|set| Some((spec::canary_base(set)?, set.meta.name.as_str())))
            .collect();
        selecting.retain(|&index| {
            let set = self.all[index].0;
            let canary = canaries.get(set.meta.name.as_str()).filter(|_| spec::canary_base(set).is_none());
            findings[index] = canary.map(|canary| {
                let reason = Reason::new(Code::ReplacedByCanary, format!("its canary {canary} selects the pod too"));
                Finding::new(&set.name(), false, reason)
            });
            canary.is_none()
        });
        selecting.sort_by_key(|&index| !self.all[index].1.as_ref().is_ok_and(|scope| scope.names_its_namespaces()));
        selecting
    }

    /// What each set would add. One that adds nothing gets its finding instead.
    fn offers(
        &mut self,
        selecting: &[usize],
        admission: &Admission<'_>,
        findings: &mut [Option<Finding>],
        plan: &mut Planning<'a>,
    ) -> Vec<(usize, Offer)> {
        let mut offers = Vec::new();
        for &index in selecting {
            let ((set, Ok(scope)), Some(source)) = (&self.all[index], self.sources.get_mut(&index)) else { continue };
            if let Some(finding) = already_admitted(set, &admission.pod) {
                findings[index] = Some(finding);
                continue;
            }
            let source = source.as_mut().map_err(|reason| reason.clone());
            match source.and_then(|source| source.offer(admission, scope, plan)) {
                Ok(offer) => offers.push((index, offer)),
                Err(reason) => findings[index] = Some(Finding::new(&set.name(), false, reason)),
            }
        }
        offers
    }
}

/// A set that selects a pod and cannot be applied refuses it: the pod must not run without its sidecar. That
/// leaves out a stored set that has never been valid, and so has never given a pod one.
fn refusal(finding: &Finding) -> Option<Reason> {
    (!finding.applied && finding.reason.code != Code::ObjectInvalid).then(|| finding.reason.clone())
}

fn left_out(scope: &Result<Rc<Scope>>, pod: &Pod<'_>, plan: &mut Planning<'_>) -> Option<Reason> {
    match scope {
        Err(invalid) => Some(invalid_source(invalid)),
        Ok(_) if !pod.is_active() => Some(Reason::new(Code::PodInactive, "the pod is finished or terminating")),
        Ok(scope) => scope.mismatch(pod, plan).or_else(|| {
            scope.is_injection_paused.then(|| Reason::new(Code::InjectionPaused, "injectionStrategy.paused is set"))
        }),
    }
}

/// Annotations alone prove nothing: they may have been copied into a template without the containers.
fn already_admitted(set: &Object<'_>, pod: &Pod<'_>) -> Option<Finding> {
    let name = set.meta.name.as_str();
    let entry = marks::hash_entry(pod, marks::HASH, name).filter(|_| marks::lists_set(pod, name))?;
    let whole = pod.value().ok()?;
    let injected: Vec<&str> =
        all_containers(&whole).filter(|container| render::is_injected(container)).map(super::name_of).collect();
    let is_there = |name: &String| injected.iter().any(|found| found == name || found.strip_suffix("-1") == Some(name));
    (!injected.is_empty() && entry.sidecar_list.iter().flatten().all(is_there)).then(|| Finding {
        revision: entry.controller_revision.clone(),
        ..Finding::new(&set.name(), true, Reason::new(Code::AlreadyAdmitted, "the pod already has its sidecars"))
    })
}
