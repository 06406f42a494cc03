//! Where updates go by ordinal, a step cannot choose its pods, and may come to the stable Service's last ready one.

use std::collections::BTreeSet;

use podplan_planner::{Code, Time, Verdict, Wait, as_count};

use super::decide::Subject;
use crate::{
    input::Pod,
    workload::{diagnosis, ordinals::Ordinals},
};

/// The ready stable pod that an update reaches last.
pub(super) struct LastStable<'s> {
    name: &'s str,
    /// How many pods have the new revision when its turn comes.
    pub after: u32,
    /// The old pods whose turn comes later. Each is not ready, or has an abandoned revision.
    behind: Vec<&'s Pod<'s>>,
}

impl<'s> LastStable<'s> {
    pub fn of<'a: 's>(subject: &Subject<'s, 'a>) -> Option<Self> {
        let ordinals = subject.goes_by_ordinal.then(|| Ordinals::of(Some(subject.object)).ok())??;
        let (observed, slot_of) = (&subject.observed, |pod: &Pod<'_>| ordinals.slot_of(&pod.meta.name));
        let ready = (subject.pods_of)(observed.stable).into_iter().filter(|pod| pod.ready_since().is_some());
        let (last, name) = ready.filter_map(|pod| Some((slot_of(pod)?, &*pod.meta.name))).min()?;
        let updated: BTreeSet<u32> = (subject.pods_of)(observed.revision).into_iter().filter_map(slot_of).collect();
        let is_behind = |pod: &&Pod<'_>| slot_of(pod).is_some_and(|slot| slot < last && !updated.contains(&slot));
        let ahead = observed.progress.replicas.checked_sub(last.checked_add(1)?)?;
        Some(Self {
            name,
            after: ahead.saturating_add(as_count(updated.range(..last).count())),
            behind: subject.versions.1.iter().copied().filter(is_behind).collect(),
        })
    }

    pub fn wait(&self, now: Time) -> Wait {
        let until = self.behind.iter().filter_map(|pod| diagnosis::turns_stuck(pod, now)).max();
        // With no pod behind it, their slots are being filled.
        let verdict = if until.is_some() || self.behind.is_empty() { Verdict::Progressing } else { Verdict::Stuck };
        let message = format!(
            "the step would take {}, the stable Service's last ready pod; mend or delete the pods that it leaves, or take its traffic out",
            self.name
        );
        let cause = |pod: &&Pod<'_>| match pod.ready_since() {
            Some(_) => diagnosis::blocker(pod, "has an abandoned revision", None),
            None => diagnosis::unavailable(pod),
        };
        Wait::new(Code::StablePodsLacking, verdict, message)
            .about(self.behind.len(), self.behind.iter().map(cause))
            .until(until)
    }
}
