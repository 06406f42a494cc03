//! A plan in the making: what it depends on, waits for and warns of. Its writes are in `writes.rs`.

use std::{
    cell::OnceCell,
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use podplan_planner::{
    Code, Reason, Time, Verdict, Wait, count_of,
    retry::Failure,
    rollout::{Counts, Pace},
    steps::Progress,
    trial::Measurement,
};

use super::{Context, Cure, Failures, Listing, Operation, Outline, Plan, Query, Trim};
use crate::{
    Admitted, Allowance, Cost, Name, Options, Result,
    cost::{COMPARISON, MAP_ACCESS},
    input::{Object, Objects, format_time},
    resources::{self, POD, group_of},
};

const FEW_PODS: usize = 5;
/// A cure reads little that its plan has not, and must never cost the call its answer. The main obstacles come first.
const WAITS_CURED: usize = 8;
/// Of a listing or a warning, beside its texts.
const NOTE_BYTES: usize = 512;

#[derive(Debug)]
pub struct Planning<'a> {
    pub now: Time,
    pub objects: &'a Objects<'a>,
    pub allowance: &'a Allowance<'a>,
    /// The request's, with the subject's overrides. At admission, only the request's.
    pub options: Options,
    pub failures: Failures,
    /// One line on where the subject stands. If it is left empty, the counts or the main wait say it.
    pub summary: String,
    pub counts: Option<Counts>,
    pub outline: Option<Outline>,
    pub measurements: &'a [Measurement],
    pub queries: Vec<Query>,
    pub waits: Vec<Wait>,
    /// The subject has a mistake, and is planned as if it were paused.
    is_salvaging: bool,
    /// A gate has paused the update.
    is_halted: bool,
    warnings: Vec<Reason>,
    /// The messages of `warnings`.
    warned: BTreeSet<String>,
    pub(super) subject: Option<Name>,
    stamp: OnceCell<String>,
    listed: &'a [Listing],
    trimmed: &'a [Trim],
    /// Each with whether the request holds it.
    reads: BTreeMap<Listing, bool>,
    lacks_objects: bool,
    requeue_at: Option<Time>,
    pub(super) operations: Vec<Operation>,
    pub(super) written: BTreeSet<Name>,
    pub(super) max_operations: usize,
    pub(super) is_cut_short: bool,
    /// The failures that are consulted for each new pod.
    pub(super) pod_refusals: usize,
}

impl<'a> Planning<'a> {
    pub fn for_admission(context: Context<'a>) -> Self {
        let exists = |failure: &Failure| {
            let is_in_group =
                |object: &Object<'_>| ["", object.group()].contains(&&*failure.group) || object.api_version.is_empty();
            let (Failure { kind, namespace, name, .. }, objects) = (failure, context.objects);
            objects.named(kind, namespace, name).any(is_in_group)
                || (kind == POD.kind && objects.pod(namespace, name).is_some())
        };
        Self {
            now: context.now,
            objects: context.objects,
            allowance: context.allowance,
            options: context.options.clone(),
            failures: Failures::new(context.failures, context.now, exists),
            summary: String::new(),
            counts: None,
            outline: None,
            measurements: context.measurements,
            queries: Vec::new(),
            waits: Vec::new(),
            is_salvaging: false,
            is_halted: false,
            warnings: Vec::new(),
            warned: BTreeSet::new(),
            subject: None,
            stamp: OnceCell::new(),
            listed: context.listed,
            trimmed: context.trimmed,
            reads: BTreeMap::new(),
            lacks_objects: false,
            requeue_at: None,
            operations: Vec::new(),
            written: BTreeSet::new(),
            // A pod must never be admitted without its reservation.
            max_operations: usize::MAX,
            is_cut_short: false,
            pod_refusals: context.failures.iter().filter(|failure| failure.refuses_new_pods()).count(),
        }
    }

    pub fn for_subject(context: Context<'a>, subject: &Object<'_>) -> Result<Self> {
        Ok(Self::with_subject(context, subject, context.options.for_object(subject)?))
    }

    pub fn for_faulty_subject(context: Context<'a>, subject: &Object<'_>) -> Self {
        Self { is_salvaging: true, ..Self::with_subject(context, subject, context.options.for_faulty_object(subject)) }
    }

    pub fn for_handover(context: Context<'a>, subject: &Object<'_>) -> Self {
        Self::with_subject(context, subject, context.options.for_faulty_object(subject))
    }

    pub fn is_salvaging(&self) -> bool {
        self.is_salvaging
    }

    /// Pauses an update for a gate, whose own wait says why.
    pub fn halt(&mut self, pace: &mut Pace) {
        if *pace == Pace::Rolling {
            (*pace, self.is_halted) = (Pace::Paused, true);
        }
    }

    pub fn for_pod(context: Context<'a>, pod: Name) -> Self {
        Self { subject: Some(pod), max_operations: context.max_operations as usize, ..Self::for_admission(context) }
    }

    /// A plan over the same objects, for a question whose warnings and needs are not this one's.
    pub fn aside(&self) -> Planning<'_> {
        let Self { now, objects, listed, trimmed, allowance, ref options, .. } = *self;
        Planning::for_admission(Context {
            now,
            objects,
            listed,
            trimmed,
            options,
            failures: &[],
            measurements: &[],
            max_operations: 0,
            allowance,
        })
    }

    fn with_subject(context: Context<'a>, subject: &Object<'_>, options: Options) -> Self {
        let max_operations = context.max_operations as usize;
        Self { options, subject: Some(subject.name()), max_operations, ..Self::for_admission(context) }
    }

    /// `now` as objects record it.
    pub fn stamp(&self) -> String {
        self.stamp.get_or_init(|| format_time(self.now)).clone()
    }

    /// Notes that the plan depends on these objects, and says whether the request holds them all. Require all that
    /// can be known before giving up with [`Planning::lacks_objects`], so that one round trip fetches it.
    pub fn require(&mut self, listing: Listing) -> Result<bool> {
        self.objects.check_readable(
            group_of(&listing.api_version),
            &listing.kind,
            &listing.namespace,
            &listing.name,
        )?;
        Ok(self.require_leniently(listing))
    }

    /// As [`Planning::require`], for objects of which an unreadable one may be left out.
    pub fn require_leniently(&mut self, mut listing: Listing) -> bool {
        const PURPOSE: &str = "listings";
        listing.fields = self.dropped_fields(&listing.api_version, &listing.kind);
        let (listed, allowance, text_bytes) = (self.listed, self.allowance, listing.text_bytes());
        let is_covered = |wanted: &Listing| {
            allowance.charge(Cost::Answer, &[NOTE_BYTES + text_bytes, 3], PURPOSE).is_ok()
                && allowance.charge(Cost::Work, &[listed.len(), 2 * COMPARISON], PURPOSE).is_ok()
                && wanted.fields.is_empty()
                && listed.iter().any(|listing| listing.covers(wanted))
        };
        let is_listed = allowance.charge(Cost::Work, &[MAP_ACCESS + text_bytes * COMPARISON], PURPOSE).is_ok()
            && *self.reads.entry(listing).or_insert_with_key(is_covered);
        self.lacks_objects |= !is_listed;
        is_listed
    }

    /// Says whether the subject has all the fields that are read, and asks for it again if not.
    pub fn require_untrimmed(&mut self, subject: &Object<'_>) -> bool {
        let Some(kind) = resources::find(&subject.api_version, &subject.kind) else { return true };
        self.dropped_fields(kind.api_version, kind.kind).is_empty()
            || self.require_leniently(Listing::of(kind, &subject.meta.namespace).named(&subject.meta.name))
    }

    fn dropped_fields(&self, api_version: &str, kind: &str) -> Vec<&'static str> {
        let of_kind = self.trimmed.iter().filter(|trim| trim.is_of(group_of(api_version), kind));
        of_kind.flat_map(|trim| trim.dropped.iter().copied()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn lacks_objects(&self) -> bool {
        self.lacks_objects
    }

    pub fn wait(&mut self, code: Code, verdict: Verdict, message: impl Into<String>) {
        self.waits.push(Wait::new(code, verdict, message));
    }

    pub fn warn(&mut self, code: Code, message: impl Into<String>) {
        self.warn_all([Reason::new(code, message)]);
    }

    /// Leaves out those that the plan has already. A charge that fails has given the plan up, so no caller need ask.
    pub fn warn_all(&mut self, warnings: impl IntoIterator<Item = Reason>) {
        let _ = warnings.into_iter().try_for_each(|warning| self.add_warning(warning));
    }

    fn add_warning(&mut self, warning: Reason) -> Result<()> {
        const PURPOSE: &str = "warnings";
        let bytes = warning.message.len();
        self.allowance.charge(Cost::Work, &[MAP_ACCESS + bytes], PURPOSE)?;
        if !self.warned.contains(&warning.message) {
            self.allowance.charge(Cost::Answer, &[NOTE_BYTES + 2 * bytes], PURPOSE)?;
            self.warned.insert(warning.message.clone());
            self.warnings.push(warning);
        }
        Ok(())
    }

    /// Asks to be called again by then. A wait's `until` does so too.
    pub fn requeue_by(&mut self, time: Time) {
        self.requeue_at = Some(self.requeue_at.map_or(time, |earlier| earlier.min(time)));
    }

    /// Whether an operation so far starts, stops or restarts something.
    pub fn starts_work(&self) -> bool {
        self.operations.iter().any(|operation| !operation.is_housekeeping)
    }

    pub fn finish(self) -> Plan {
        self.finish_with_cures(|_, _| None)
    }

    pub fn finish_with_cures(mut self, cure: impl Fn(&Wait, &Self) -> Option<Cure>) -> Plan {
        let needs: Vec<Listing> =
            self.reads.iter().filter(|(_, listed)| !**listed).map(|(need, _)| need.clone()).collect();
        if !needs.is_empty() {
            let named: Vec<String> = needs.iter().map(Listing::to_string).collect();
            self.wait(Code::ObjectsMissing, Verdict::Progressing, format!("the plan needs {}", named.join("; ")));
        }
        if self.is_cut_short && self.waits.iter().all(|wait| wait.code != Code::OperationLimit) {
            let message = if self.room() == 0 {
                format!("more is due than the limit of {}", count_of(self.max_operations, "operation"))
            } else {
                format!(
                    "more is due, and one plan holds only {} of this size",
                    count_of(self.operations.len(), "operation")
                )
            };
            self.wait(Code::OperationLimit, Verdict::Progressing, message);
        }
        if self.is_salvaging || self.is_halted {
            // Nobody has asked for that pause.
            self.waits.retain(|wait| wait.code != Code::Paused);
        }
        if let Some((outline, counts)) =
            self.outline.as_mut().zip(self.counts).filter(|(it, _)| it.progress == Progress::default())
        {
            let Counts { replicas, updated, updated_available, .. } = counts;
            outline.progress = Progress { replicas, updated, updated_available, ..Progress::default() };
        }
        let starts_work = self.starts_work();
        let outcome =
            std::mem::take(&mut self.failures).settle(Verdict::of(starts_work, &self.waits) >= Verdict::Progressing);
        let mut waits = outcome.waits;
        waits.append(&mut self.waits);
        waits.sort_by_key(|wait| Reverse(wait.verdict));
        if !self.options.name_more_pods {
            waits.iter_mut().for_each(|wait| wait.pods.truncate(FEW_PODS));
        }

        let times = waits.iter().filter_map(|wait| wait.until).chain(self.requeue_at).chain(outcome.requeue_at);
        let requeue_at = times.min().map(|time| time.max(self.now.plus(1)));
        let cures: Vec<_> = waits
            .iter()
            .take(WAITS_CURED)
            .take_while(|_| self.allowance.is_half_unspent())
            .map(|wait| cure(wait, &self))
            .collect();
        let summary = Some(self.summary).filter(|summary| !summary.is_empty());
        let aborted = waits.iter().find(|wait| wait.code == Code::Aborted).map(|wait| wait.message.clone());
        let summary = (aborted.or(summary))
            .or_else(|| self.counts.as_ref().map(Counts::summary))
            .or_else(|| waits.first().map(|wait| wait.message.clone()));
        Plan {
            subject: self.subject,
            verdict: Verdict::of(starts_work, &waits),
            summary: summary.unwrap_or_else(|| "nothing to do".to_owned()),
            operations: self.operations,
            requeue_at,
            waits: waits.into_iter().zip(cures.into_iter().chain(std::iter::repeat(None))).collect(),
            warnings: self.warnings,
            needs,
            reads: self.reads.into_keys().collect(),
            failures: outcome.carried,
            counts: self.counts,
            outline: self.outline,
            queries: self.queries,
        }
    }

    /// An answer made without all of its objects could be wrong, so none is given.
    pub fn finish_admission(mut self, mut admitted: Vec<Admitted>) -> (Plan, Vec<Admitted>) {
        if self.lacks_objects() {
            admitted.clear();
            self.operations.clear();
        } else if self.summary.is_empty() {
            let refused = admitted.iter().filter(|pod| pod.refusal.is_some()).count();
            let changed = admitted.iter().filter(|pod| !pod.patch.is_empty()).count();
            self.summary = format!("{}: {changed} changed, {refused} refused", count_of(admitted.len(), "pod"));
        }
        (self.finish(), admitted)
    }
}
