//! Which claims the option `recreate-on-claim-change` replaces: those that a changed template asks something else of.

use podplan_planner::{Code, count_of, names::digest};
use serde_json::Value;

use super::{
    CloneSet,
    claims::{claim_name, instance_id},
};
use crate::{input::Object, plan::Planning, podspec::Quantity};

/// On a claim, the digest of the template that it was made from.
pub const MADE_FROM: &str = "podplan.state/claim-template";

pub fn digest_of(template: &Value) -> String {
    format!("{:016x}", digest(&[&template["spec"].to_string()]))
}

pub struct ClaimChange<'c> {
    set: &'c CloneSet<'c, 'c>,
    /// Each template's name, spec and digest. Empty if the option is off.
    templates: Vec<(&'c str, &'c Value, String)>,
    has_ever_changed: bool,
}

impl<'c> ClaimChange<'c> {
    pub fn of(set: &'c CloneSet<'c, 'c>) -> Self {
        let templates = set.spec.claim_templates.iter().filter(|_| set.spec.replaces_changed_claims);
        let templates: Vec<_> = templates.map(|&(name, it)| (name, &it["spec"], digest_of(it))).collect();
        let has_ever_changed = !templates.is_empty() && set.revisions.have_claims_ever_changed(set.spec);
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
