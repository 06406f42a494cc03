//! Which claims the option `recreate-on-claim-change` replaces: those that a changed template asks something else of.

use std::collections::BTreeSet;

use podplan_planner::{Code, count_of, names::digest};
use serde_json::Value;

use super::{CloneSet, claims::instance_id, spec::Spec};
use crate::{
    input::Object,
    plan::Planning,
    podspec::Quantity,
    workload::{fleet::creation::claim_name, revisions::Revisions},
};

/// On a revision. OpenKruise's own digest of the claim templates is of a Go value, which no other language can repeat.
const CLAIMS_ANNOTATION: &str = "podplan.state/claim-templates";
const KRUISE_CLAIMS_ANNOTATION: &str = "kruise.io/cloneset-volumeclaimtemplate-hash";
/// On a claim, the digest of the template that it was made from.
pub const MADE_FROM: &str = "podplan.state/claim-template";

pub fn digest_of(template: &Value) -> String {
    format!("{:016x}", digest(&[&template["spec"].to_string()]))
}

fn digest_of_all(spec: &Spec<'_>) -> String {
    let templates: Vec<String> =
        spec.claim_templates.iter().map(|(name, claim)| format!("{name}{}", claim["spec"])).collect();
    format!("{:016x}", digest(&templates.iter().map(String::as_str).collect::<Vec<_>>()))
}

/// The annotation by which a new revision remembers the claim templates.
pub fn note(spec: &Spec<'_>) -> Option<(&'static str, String)> {
    spec.salvaged.is_none_or(|salvaged| salvaged.has_claim_templates).then(|| (CLAIMS_ANNOTATION, digest_of_all(spec)))
}

/// Rules an update in place out, if the claim templates are known to have changed since the revision with this hash.
pub fn obstacle(spec: &Spec<'_>, revisions: &Revisions<'_>, hash: &str) -> Option<String> {
    let by_kruise = |hash: &str| revisions.annotation(hash, KRUISE_CLAIMS_ANNOTATION);
    let have_changed = || match revisions.annotation(hash, CLAIMS_ANNOTATION) {
        Some(recorded) => recorded != digest_of_all(spec),
        None => by_kruise(hash).zip(by_kruise(revisions.update.hash())).is_some_and(|(old, new)| old != new),
    };
    (spec.replaces_changed_claims && have_changed()).then(|| "volumeClaimTemplates changed".to_owned())
}

fn have_ever_changed(spec: &Spec<'_>, revisions: &Revisions<'_>) -> bool {
    let digest = digest_of_all(spec);
    revisions.annotations(CLAIMS_ANNOTATION).any(|earlier| earlier != digest)
        || revisions.annotations(KRUISE_CLAIMS_ANNOTATION).collect::<BTreeSet<_>>().len() > 1
}

pub struct ClaimChange<'c> {
    set: &'c CloneSet<'c, 'c>,
    /// Each template's name, spec and digest. Empty if the option is off.
    templates: Vec<(&'c str, &'c Value, String)>,
    has_ever_changed: bool,
}

impl<'c> ClaimChange<'c> {
    pub fn of(set: &'c CloneSet<'c, 'c>) -> Self {
        // An abort deletes no claim.
        let is_on = set.spec.replaces_changed_claims && !set.fleet.is_aborted();
        let templates = set.spec.claim_templates.iter().filter(|_| is_on);
        let templates: Vec<_> = templates.map(|&(name, it)| (name, &it["spec"], digest_of(it))).collect();
        let has_ever_changed = !templates.is_empty() && have_ever_changed(set.spec, set.revisions);
        Self { set, templates, has_ever_changed }
    }

    /// A claim that has been expanded by hand is not outdated by that, and is up to date if its template has followed.
    pub fn outdates(&self, claim: &Object<'_>) -> bool {
        let is_its_own =
            |name| claim.meta.name == claim_name(name, &self.set.pod_name(instance_id(&claim.meta))).as_str();
        let Some((_, wanted, digest)) = self.templates.iter().find(|(name, ..)| is_its_own(name)) else { return false };
        let differs = |fits| claim.value().is_ok_and(|claim| !holds(&claim["spec"], wanted, fits));
        match claim.meta.annotations.get(MADE_FROM) {
            Some(made_from) => made_from != digest && differs(Quantity::eq),
            None => self.has_ever_changed && differs(Quantity::ge),
        }
    }

    pub fn warn_of_claims_in_use(&self, plan: &mut Planning<'_>) {
        if self.templates.is_empty() {
            return;
        }
        let updated = self.set.members.active().filter(|member| member.hash == self.set.revisions.update.hash());
        let claims = updated.flat_map(|member| self.set.claims.of(instance_id(&member.pod.meta)));
        let (name, count) = (self.set.object.name(), claims.filter(|claim| self.outdates(claim)).count());
        if count > 0 {
            let claims = count_of(count, "claim");
            let why = "when their pods are next recreated for an update";
            plan.warn(
                Code::NewPodsOnly,
                format!("{name}: the change of spec.volumeClaimTemplates reaches {claims} {why}"),
            );
        }
    }
}

/// Whether a claim's spec has all that is wanted. The API server adds to it, and spells quantities in its own way.
fn holds(actual: &Value, wanted: &Value, fits: fn(&Quantity, &Quantity) -> bool) -> bool {
    let holds_field = |(key, wanted): (&String, &Value)| match (key.as_str(), Quantity::from_json(wanted)) {
        ("storage", Ok(size)) => Quantity::from_json(&actual[key]).is_ok_and(|actual| fits(&actual, &size)),
        _ => holds(&actual[key], wanted, fits),
    };
    wanted.as_object().map_or(wanted.is_null() || actual == wanted, |fields| fields.iter().all(holds_field))
}
