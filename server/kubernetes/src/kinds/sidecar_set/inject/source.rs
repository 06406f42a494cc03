//! A set that selects a pod being admitted: which revision it offers, and what it reserves.

use podplan_planner::{
    Code, Reason, count_of,
    pin::{Choice, Pin, Tally},
};

use super::{assemble::Part, invalid_source};
use crate::{
    Admission, Result,
    input::Object,
    kinds::sidecar_set::{
        content::Content,
        cost, marks, patches,
        reservations::Reservations,
        revisions::{self, Resolved, Revisions},
        scope::Scope,
        spec::Set,
    },
    plan::{Draft, Planning, Write},
    resources::SIDECAR_SET,
    workload::trial::record,
};

pub struct Source<'a> {
    set: Set<'a>,
    is_strict: bool,
    latest_revision: String,
    /// Only a set with a pin or an abort needs them.
    revisions: Option<Revisions<'a>>,
    count: Option<Count>,
    /// The contents whose annotations the allow-list has passed.
    allowed: Vec<Option<usize>>,
    /// Only a set with a mistake has one besides that which selected the pod.
    meant_scope: Option<Scope>,
}

/// The set's pods, kept up to date over the admissions of one call.
struct Count {
    tally: Tally,
    reservations: Reservations,
    reserved: u32,
}

/// What a set would give one pod.
pub struct Offer {
    pub choice: Choice,
    pub revision: String,
    /// A position in the history; `None` is the spec.
    recorded: Option<usize>,
    token: Option<String>,
}

impl<'a> Source<'a> {
    /// A mistake that got stored must not stop the pods that the set selects from being created.
    pub fn read(object: &'a Object<'a>, plan: &mut Planning<'a>) -> std::result::Result<Self, Reason> {
        let invalid = match Self::read_as_written(object, plan) {
            Err(invalid) if object.is_stored() && invalid.object.as_deref() == Some(&object.name()) => invalid,
            read => return read.map_err(|invalid| invalid_source(&invalid)),
        };
        let revisions = Revisions::require(object, plan).map_err(|invalid| invalid_source(&invalid))?;
        let meant_scope = Scope::as_meant(object).ok();
        let set = revisions.as_ref().filter(|_| meant_scope.is_some()).and_then(|all| Set::last_good(object, all));
        let outcome = if set.is_some() { "its last good revision is injected" } else { "nothing is injected" };
        let reason = Reason::new(Code::ObjectInvalid, format!("{invalid}; {outcome}"));
        plan.warn_all([reason.clone()]);
        Ok(Self {
            meant_scope,
            ..Self::new(set.ok_or(reason)?, plan.options.for_faulty_object(object).strict_pin, revisions)
        })
    }

    fn new(set: Set<'a>, is_strict: bool, revisions: Option<Revisions<'a>>) -> Self {
        let history = revisions.as_ref().filter(|_| has_abort(set.object));
        let set = history.and_then(|all| set.after_abort(all.name(all.position_of(&set)?), all)).unwrap_or(set);
        Self {
            latest_revision: set.latest_revision(),
            set,
            is_strict,
            revisions,
            count: None,
            allowed: Vec::new(),
            meant_scope: None,
        }
    }

    fn read_as_written(object: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<Self> {
        let set = Set::read(object)?;
        plan.warn_all(set.warnings.iter().cloned());
        let is_strict = plan.options.for_object(object)?.strict_pin;
        let revisions = match (set.pin(), &set.strategy) {
            (Some(_), Ok(_)) => Revisions::require(object, plan)?,
            (Some(_), Err(invalid)) => return Err(invalid.clone()),
            (None, _) if has_abort(object) => Revisions::require(object, plan)?,
            (None, Ok(_)) => None,
            // Without a pin the strategy has no say here, so a slip in it need not stop pods from being created.
            (None, Err(invalid)) => {
                plan.warn(Code::ObjectInvalid, invalid.to_string());
                None
            }
        };
        Ok(Self::new(set, is_strict, revisions))
    }

    /// The answer means nothing while the plan lacks objects.
    pub fn offer(
        &mut self,
        admission: &Admission<'_>,
        scope: &Scope,
        plan: &mut Planning<'a>,
    ) -> std::result::Result<Offer, Reason> {
        if self
            .meant_scope
            .as_ref()
            .is_some_and(|it| it.is_injection_paused || it.mismatch(&admission.pod, plan).is_some())
        {
            return Err(Reason::new(Code::ObjectInvalid, "a field that it misspells would leave this pod out"));
        }
        let (choice, token) = self.choose(admission, scope, plan).map_err(|invalid| invalid_source(&invalid))?;
        let mut offer = Offer { choice, revision: self.latest_revision.clone(), recorded: None, token };
        if let (Some(pin), Some(revisions), false) = (self.set.pin(), &self.revisions, offer.choice.is_latest) {
            match revisions.resolve(pin.target, &self.set) {
                Resolved::Recorded(at) => (offer.revision, offer.recorded) = (revisions.name(at).to_owned(), Some(at)),
                Resolved::Spec => {}
                Resolved::Missing => {
                    return Err(Reason::new(Code::PinnedRevisionMissing, revisions::missing(pin.target, &self.set)));
                }
            }
        }
        if !self.allowed.contains(&offer.recorded) {
            let content = self.content(&offer).map_err(|invalid| invalid_source(&invalid))?;
            patches::check_allowed(&content.patches, self.set.object, plan)
                .map_err(|invalid| invalid_source(&invalid))?;
            plan.warn_all(content.warnings.iter().cloned());
            self.allowed.push(offer.recorded);
        }
        Ok(offer)
    }

    /// The choice, and the token of the reservation that it needs.
    fn choose(
        &mut self,
        admission: &Admission<'_>,
        scope: &Scope,
        plan: &mut Planning<'a>,
    ) -> Result<(Choice, Option<String>)> {
        let (Some(pinned), Ok(strategy)) = (self.set.pin(), &self.set.strategy) else {
            return Ok((Choice::unpinned(), None));
        };
        let history = self.revisions.as_ref().map_or(0, |revisions| revisions.history.0.len());
        let terms = strategy.selector.as_ref().map_or(0, |selector| crate::cost::terms(selector.requirements()));
        crate::cost::charge_terms(terms + history, [&admission.pod.meta], plan.allowance)?;
        let pin = Pin {
            is_strict: self.is_strict,
            is_paused: strategy.is_paused,
            is_selected: strategy.selector.as_ref().map(|selector| selector.matches(&admission.pod.meta.labels)),
            partial: pinned.is_partial.then_some(strategy.partition),
        };
        if pin.counts_pods() && self.count.is_none() && scope.require_pods(plan)? {
            self.revisions.iter().try_for_each(|revisions| cost::charge_fleet(scope, revisions, plan))?;
            self.count = self.revisions.as_ref().map(|revisions| Count::take(&self.set, scope, revisions, plan));
        }
        let Some(Count { tally, reservations, .. }) = &self.count else {
            return Ok((pin.choose(Tally::default()), None));
        };
        let token = reservations.token(self.set.object, admission);
        let counted = |is_latest, why| Choice { is_latest, reason: Reason::new(Code::InjectedByCount, why) };
        let choice = if reservations.holds(&token) {
            counted(true, "the latest revision: this request has reserved it before")
        } else if reservations.is_full() {
            counted(false, "the pinned revision: too many admitted pods have not appeared yet")
        } else {
            pin.choose(*tally)
        };
        let token = choice.is_latest.then_some(token);
        Ok((choice, token))
    }

    fn content(&self, offer: &Offer) -> Result<&Content> {
        match (offer.recorded, &self.revisions) {
            (Some(position), Some(revisions)) => revisions.content(position),
            _ => Ok(&self.set.content),
        }
    }

    pub fn part<'s>(&'s self, offer: &'s Offer) -> Option<Part<'s>> {
        let content = self.content(offer).ok()?;
        Some(Part { set: self.set.name(), content, revision: &offer.revision, token: offer.token.as_deref() })
    }

    /// Counts a pod that is really being created.
    pub fn accept(&mut self, offer: Offer) {
        let Some(count) = &mut self.count else { return };
        match offer.token {
            Some(token) if count.reservations.holds(&token) => return,
            Some(token) => {
                count.reservations.add(token);
                count.reserved += 1;
            }
            None => {}
        }
        count.tally.add(offer.choice.is_latest);
    }

    /// The write carries the set's resourceVersion, so of two calls that counted the same pods only one succeeds.
    pub fn write_reservations(&self, plan: &mut Planning<'_>) -> Result<()> {
        if let Some(count) = self.count.as_ref().filter(|count| count.reserved > 0) {
            let mut draft = Draft::of(&SIDECAR_SET, self.set.object)?;
            count.reservations.store(&mut draft);
            let message = format!("reserve the latest revision for {}", count_of(count.reserved, "pod"));
            plan.patch(&mut draft, Write::housekeeping(Code::Reservation, message));
        }
        Ok(())
    }
}

fn has_abort(set: &Object<'_>) -> bool {
    record::read(set).is_some_and(|trial| trial.is_aborted())
}

impl Count {
    fn take(set: &Set<'_>, scope: &Scope, revisions: &Revisions<'_>, plan: &Planning<'_>) -> Self {
        let pods = scope.injected_pods(set.name(), plan.objects);
        let reservations = Reservations::read(set.object, &pods, plan.now);
        let mut tally = Tally { pods: reservations.pending(), on_latest: reservations.pending() };
        for pod in pods.iter().filter(|pod| pod.is_active()) {
            let entry = marks::hash_entry(pod, marks::HASH, set.name());
            tally.add(entry.is_some_and(|entry| revisions.is_same(&entry, &set.content.hashes)));
        }
        Self { tally, reservations, reserved: 0 }
    }
}
