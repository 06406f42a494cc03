//! What a user, or a gate on the user's behalf, has ruled on a revision.

use serde_json::Value;

use super::recent::Moment;
use super::terms::Terms;
use super::workload::Workload;
use crate::Object;
use crate::object::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Ruling {
    Aborted { revision: String, stable: String },
    Approved(String),
    Undone(String),
}

impl Ruling {
    pub fn of(workload: &Object) -> Option<Self> {
        let record: Value = serde_json::from_str(workload.annotation("podplan.state/trial")?).ok()?;
        let [revision, stable] = ["revision", "stable"].map(|key| text(&record[key]).to_owned());
        match &record["ruling"] {
            Value::Null => None,
            word if word == "approved" => Some(Self::Approved(revision)),
            word if word == "undone" => Some(Self::Undone(revision)),
            _ => Some(Self::Aborted { revision, stable }),
        }
    }
}

impl Workload {
    pub fn see_ruling(&mut self, ruling: Option<Ruling>, moment: Moment) {
        if ruling == self.ruling {
            return;
        }
        match &ruling {
            Some(Ruling::Approved(revision)) => self.consent.approve(revision, usize::MAX),
            Some(Ruling::Undone(revision)) => self.consent.undo_to(revision),
            _ => {}
        }
        self.ruling = ruling;
        self.follow_ruling(moment);
        self.update_consent(moment.now);
    }

    /// Puts an abort in force, or ends it.
    pub fn follow_ruling(&mut self, moment: Moment) {
        let terms = self.ruled_terms();
        if terms.aborted != self.terms.current.aborted {
            self.terms.current.aborted.into_iter().for_each(|aborted| self.consent.retry(aborted));
            self.terms.replace(terms, moment);
        }
    }

    /// Kubernetes' own workloads stay aborted only while a Rollout holds them.
    pub fn ruled_terms(&mut self) -> Terms {
        let is_heeded = self.manifest["apiVersion"] != "apps/v1" || self.consent.has_rollout();
        let stable = match &self.ruling {
            Some(Ruling::Aborted { revision, stable })
                if is_heeded && self.consent.stands_for(revision, self.declared.template) =>
            {
                self.consent.template_of(stable).filter(|&stable| stable != self.declared.template)
            }
            _ => None,
        };
        let Some(stable) = stable else { return self.declared.clone() };
        self.consent.abort_to(stable);
        self.declared.clone().aborted_to(stable)
    }
}
