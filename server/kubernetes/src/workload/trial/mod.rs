//! The trial of a revision, for every kind: its gates, its record, and what a plan says of it.

pub mod gates;
pub mod query;
pub mod record;
pub mod troubles;

use podplan_planner::{
    Code, Event,
    steps::Progress,
    trial::{Evidence, Gates, Judgement, Stage, Trial, Trouble},
};

use self::{query::Variables, troubles::Suspects};
use crate::{
    Cost, Result,
    input::{Object, Pod},
    plan::{After, Draft, Outline, Planning, Query, Write},
    resources::DEPLOYMENT,
    workload::{in_place::Update, keys::TEMPLATE_HASH_LABEL},
};

/// A workload's newest revision, and its pods.
pub struct Candidate<'c, 'a> {
    pub workload: &'c Object<'a>,
    pub revision: &'c str,
    /// The same where there is no other to go back to.
    pub stable: &'c str,
    pub progress: Progress,
    /// The active pods of a revision. It is asked only where there are gates.
    pub pods_of: &'c dyn Fn(&str) -> Vec<&'a Pod<'a>>,
    pub suspects: &'c dyn Fn(&Pod<'_>) -> Suspects,
}

/// A trial to store, and the events that hold once it is.
#[derive(Default)]
pub struct Minutes {
    pub trial: Option<Trial>,
    pub events: Vec<Event>,
}

/// For a revision that is a pod template.
pub fn suspects(pod: &Pod<'_>) -> Suspects {
    Update::of(pod).suspects()
}

/// Whether a workload keeps a record of its revisions' trials: it has gates, or has had a record before.
pub fn is_recorded(workload: &Object<'_>) -> bool {
    workload.meta.annotations.get(record::TRIAL).is_some() || gates::has_any(workload)
}

/// Whether gates keep this revision from becoming the stable one.
pub fn holds_back(workload: &Object<'_>, stored: Option<&Trial>, revision: &str) -> bool {
    let own = stored.filter(|trial| trial.revision == revision);
    own.map_or_else(|| gates::has_any(workload), |trial| trial.holds_back(revision))
}

impl Candidate<'_, '_> {
    pub fn outline(&self, trial: Option<Trial>) -> Outline {
        Outline {
            workload: Some(self.workload.name()),
            revision: self.revision.to_owned(),
            stable: self.stable.to_owned(),
            progress: self.progress,
            trial: trial.filter(|trial| trial.revision == self.revision),
            ..Outline::default()
        }
    }

    /// Judges a revision that takes no steps, and stores the outcome. Says whether no further pod may be updated.
    pub fn try_out(&self, stage: Stage, draft: &mut Draft, plan: &mut Planning<'_>) -> Result<bool> {
        let (gates, stored) = (gates::of(self.workload, self.workload)?, record::read(self.workload));
        let troubles = self.troubles(&gates, stored.as_ref(), plan)?;
        let (revisions, evidence) = ((self.revision, self.stable), self.evidence(&troubles, plan));
        let judgement = Trial::try_out(stored.as_ref(), revisions, &gates, &evidence, stage, plan.now);
        let halts = judgement.halts();
        plan.outline = Some(self.outline(None));
        self.report(judgement, gates, plan)?.write(self.workload, draft, None, plan);
        Ok(halts)
    }

    pub fn troubles(&self, gates: &Gates, stored: Option<&Trial>, plan: &mut Planning<'_>) -> Result<Vec<Trouble>> {
        let own = stored.filter(|trial| trial.revision == self.revision);
        if !gates.watches_pods() || own.is_some_and(|trial| trial.is_passed() || trial.is_aborted()) {
            return Ok(Vec::new());
        }
        let (since, pods) = (own.map_or(plan.now, |trial| trial.since), (self.pods_of)(self.revision));
        plan.allowance.charge(Cost::Work, &[pods.iter().map(|pod| pod.json_bytes()).sum()], "pods on trial")?;
        Ok(pods.iter().filter_map(|pod| troubles::find(pod, &(self.suspects)(pod), since, plan)).collect())
    }

    pub fn evidence<'e>(&self, troubles: &'e [Trouble], plan: &Planning<'e>) -> Evidence<'e> {
        let Progress { updated, updated_available, .. } = self.progress;
        Evidence { updated, updated_available, troubles, measurements: plan.measurements, is_unreached: false }
    }

    pub fn report(&self, judgement: Judgement, gates: Gates, plan: &mut Planning<'_>) -> Result<Minutes> {
        let names = |revision: &str| (self.pods_of)(revision).into_iter().map(|pod| pod.meta.name.as_str()).collect();
        let (meta, stable) = (&self.workload.meta, judgement.trial.stable.clone());
        // The pods of a canary Deployment may have a hash of their own.
        let labelled = || {
            (self.pods_of)(self.revision)
                .last()
                .and_then(|&pod| pod.meta.labels.get(TEMPLATE_HASH_LABEL).filter(|_| self.workload.is(&DEPLOYMENT)))
        };
        let variables = || Variables {
            namespace: &meta.namespace,
            name: &meta.name,
            revision: labelled().unwrap_or(self.revision),
            stable: &stable,
            pods: names(self.revision),
            stable_pods: names(&stable),
        };
        report(judgement, gates, variables, plan)
    }
}

/// Puts a judgement's waits and queries into the plan, and its checks into the plan's outline.
pub fn report<'v>(
    judgement: Judgement,
    gates: Gates,
    variables: impl FnOnce() -> Variables<'v>,
    plan: &mut Planning<'_>,
) -> Result<Minutes> {
    let Judgement { trial, events, waits, due, requeue_at } = judgement;
    plan.waits.splice(..0, waits);
    requeue_at.inspect(|&time| plan.requeue_by(time));
    if !due.is_empty() {
        let mut variables = variables();
        variables.pods.sort_unstable();
        variables.stable_pods.sort_unstable();
        for (check, id) in due.into_iter().map(|due| (&gates.checks[due.check], due.id)) {
            let promql = variables.render(&check.query, check.interval_seconds);
            plan.allowance.charge(Cost::Answer, &[promql.len()], "queries")?;
            plan.queries.push(Query { id, check: check.name.clone(), promql, range: check.range });
        }
    }
    if let Some(outline) = &mut plan.outline {
        (outline.checks, outline.trial) = (gates.checks, Some(trial.clone()));
    }
    Ok(Minutes { trial: Some(trial), events })
}

impl Minutes {
    /// Writes the trial together with the draft's other changes, for which `write` is the reason. One write keeps both
    /// pinned to the version of the workload that they were decided on.
    pub fn write(
        self,
        workload: &Object<'_>,
        draft: &mut Draft,
        write: Option<Write>,
        plan: &mut Planning<'_>,
    ) -> After {
        let own = || Write::housekeeping(Code::Bookkeeping, "record how the revision fares");
        let write = write.filter(|_| draft.is_changed()).unwrap_or_else(own);
        if let Some(trial) = &self.trial {
            record::write(trial, workload, &mut draft.body);
        }
        plan.patch(draft, write.announcing(self.events))
    }
}
