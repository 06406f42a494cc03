//! How a workload and its Rollout stand together. Each has a plan of its own, which tells half.

use podplan_api::v1::{self, ObjectRef, ReasonCode, Verdict};

use super::{Session, snapshot::Snapshot};
use crate::{error::Error, json::items};

pub struct Standing {
    pub asked: Snapshot,
    /// The other of the two, where that has a plan of its own.
    pub companion: Option<Snapshot>,
    /// Both in one, with the Rollout's steps and waits first.
    pub plan: v1::Plan,
}

impl Standing {
    pub async fn read(session: &mut Session, subject: &ObjectRef) -> Result<Self, Error> {
        let asked = Snapshot::read(session, subject).await?;
        let is_rollout = crate::kinds::is_holder(subject);
        let mut release = asked.plan.release.clone().unwrap_or_default();
        // Until its workload's status is current, a Rollout's plan tells of no release. The workload's own does.
        if is_rollout && asked.plan.waits.iter().any(|wait| wait.code() == ReasonCode::WorkloadBehind) {
            release.workload = release.workload.or_else(|| crate::kinds::target(asked.subject_object()?));
        }
        let is_planned_apart = release.workload.as_ref().and_then(crate::kinds::entry).is_some_and(|it| !it.is_native);
        let other = if is_rollout { release.workload } else { release.rollout };
        let companion = match other {
            _ if !is_planned_apart => None,
            Some(other) => Some(Snapshot::read(session, &other).await?),
            None => handing_back(session, &asked).await,
        };
        let Some(companion) = companion else {
            return Ok(Self { plan: asked.plan.clone(), asked, companion: None });
        };
        let (own, others) = (asked.plan.clone(), companion.plan.clone());
        let both = if is_rollout { combine(own, others) } else { combine(others, own) };
        Ok(Self { plan: v1::Plan { subject: asked.plan.subject.clone(), ..both }, asked, companion: Some(companion) })
    }

    pub fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        std::iter::once(&self.asked).chain(&self.companion)
    }

    /// The half that gives the first wait.
    pub fn decisive(&self) -> &Snapshot {
        self.snapshots().find(|it| it.plan.waits.first() == self.plan.waits.first()).unwrap_or(&self.asked)
    }

    /// An obstacle that only the controller knows of, since it has tried the writes.
    pub fn reported(&self) -> Option<String> {
        self.snapshots().filter(|_| self.plan.verdict() != Verdict::Stuck).find_map(|snapshot| {
            let subject = snapshot.subject_object().filter(|_| !snapshot.plan.operations.is_empty())?;
            let planned = items(&subject["status"]["conditions"]).iter().find(|it| it["type"] == "Planned")?;
            let is_current = planned["observedGeneration"] == subject["metadata"]["generation"];
            planned["message"].as_str().filter(|_| is_current && planned["reason"] == "Stuck").map(str::to_owned)
        })
    }

    /// What else the controller says, such as of a broken pod, may be older than the objects.
    pub fn failed_write(&self) -> Option<String> {
        self.reported().filter(|why| why.contains(" failed: ") && why.contains("(attempt "))
    }
}

/// A Rollout that is disabled or being deleted, and has yet to lift its hold. It may be gone by the time it is read.
async fn handing_back(session: &mut Session, workload: &Snapshot) -> Option<Snapshot> {
    let rollout = Snapshot::read(session, &workload.rollout()?).await.ok()?;
    (rollout.plan.verdict() == Verdict::Progressing).then_some(rollout)
}

fn combine(mut rollout: v1::Plan, workload: v1::Plan) -> v1::Plan {
    let urgency =
        |verdict: &Verdict| [Verdict::Held, Verdict::Progressing, Verdict::Stuck].iter().position(|it| it == verdict);
    let verdict = [rollout.verdict(), workload.verdict()].into_iter().max_by_key(urgency).unwrap_or_default();
    let is_releasing = rollout.verdict() != Verdict::Done;
    // The partition and the pause are the Rollout's means, and it says in its own terms what they keep.
    let is_its_means =
        |wait: &v1::Wait| is_releasing && matches!(wait.code(), ReasonCode::Partition | ReasonCode::Paused);
    for wait in workload.waits.into_iter().filter(|wait| !is_its_means(wait)) {
        match rollout.waits.iter_mut().find(|known| known.code == wait.code) {
            Some(known) if known.verdict != wait.verdict => *known = wait,
            Some(_) => {}
            None => rollout.waits.push(wait),
        }
    }
    rollout.waits.sort_by_key(|wait| wait.verdict() != Verdict::Stuck);
    rollout.operations.extend(workload.operations);
    rollout.warnings.extend(workload.warnings);
    v1::Plan {
        verdict: verdict.into(),
        summary: if is_releasing { rollout.summary } else { workload.summary },
        budget: workload.budget,
        release: rollout.release.or(workload.release),
        ..rollout
    }
}
