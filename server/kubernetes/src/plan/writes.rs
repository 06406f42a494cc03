//! Adding operations to a plan, with their preconditions and dependencies.
//!
//! An operation that is backed off, or does not fit the plan, is withheld together with all that depends on it.

use podplan_planner::{Code, Event, Reason, retry::Verb};
use serde_json::{Value, json};

use super::{
    Body, Draft, Operation, Planning, PodEdit, Target, counts,
    diff::{self, Diff},
    set_at,
};
use crate::{
    Cost, Name, Result,
    cost::COMPARISON,
    input::{Meta, Object},
    resources::{Kind, POD},
};

/// Of an operation, beside its body and its texts.
const OPERATION_BYTES: usize = 1024;
/// A plan is not cut short for its work before it has this many operations, so that it always gets somewhere.
const FEWEST_OPERATIONS: usize = 8;

/// What became of a write, for later ones to depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum After {
    /// There was nothing to write.
    #[default]
    Nothing,
    Operation(usize),
    Withheld,
}

/// The why and when of an operation.
#[derive(Clone, Debug)]
pub struct Write {
    reason: Reason,
    after: Vec<After>,
    subresource: &'static str,
    is_housekeeping: bool,
    events: Vec<Event>,
}

impl Write {
    /// A write that starts, stops or restarts something.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Reason::new(code, message).into()
    }

    pub fn housekeeping(code: Code, message: impl Into<String>) -> Self {
        Self { is_housekeeping: true, ..Self::new(code, message) }
    }

    #[must_use]
    pub fn after(mut self, earlier: impl IntoIterator<Item = After>) -> Self {
        self.after.extend(earlier);
        self
    }

    #[must_use]
    pub fn announcing(self, events: Vec<Event>) -> Self {
        Self { events, ..self }
    }

    #[must_use]
    pub fn to_subresource(self, subresource: &'static str) -> Self {
        Self { subresource, ..self }
    }
}

impl From<Reason> for Write {
    fn from(reason: Reason) -> Self {
        Self { reason, after: Vec::new(), subresource: "", is_housekeeping: false, events: Vec::new() }
    }
}

impl Planning<'_> {
    /// How many more operations fit, besides the subject's status.
    pub fn room(&self) -> usize {
        self.max_operations.saturating_sub(1).max(1).saturating_sub(self.operations.len())
    }

    /// Whether no more fit, in which case the plan says that work is left. Ask only with a write in hand.
    ///
    /// A plan that nobody wants any more is full too, which ends every loop that writes.
    pub fn is_full(&mut self) -> bool {
        let is_full = self.room() == 0 || self.is_too_costly_to_grow() || self.allowance.go_on().is_err();
        self.is_cut_short |= is_full;
        is_full
    }

    /// An admission is refused instead, since a pod must never be admitted without its reservation.
    fn is_too_costly_to_grow(&self) -> bool {
        let steps = usize::from(self.operations.len() >= FEWEST_OPERATIONS);
        self.subject.is_some() && !self.operations.is_empty() && self.allowance.room_for(1, steps) == 0
    }

    /// Creates `body`, which needs only its `metadata.name` and, if it has one, its `metadata.namespace`.
    pub fn create(&mut self, kind: &Kind, mut body: Value, write: Write) -> After {
        set_at(&mut body, &["apiVersion"], kind.api_version);
        self.create_in_version(kind, body, write)
    }

    /// As [`Planning::create`], in the body's own `apiVersion`, for a kind whose versions differ between clusters.
    pub fn create_in_version(&mut self, kind: &Kind, mut body: Value, write: Write) -> After {
        set_at(&mut body, &["kind"], kind.kind);
        let metadata = |key: &str| body["metadata"][key].as_str().unwrap_or_default();
        let name = Name::new(kind.kind, metadata("namespace"), metadata("name"));
        let api_version =
            body["apiVersion"].as_str().filter(|it| !it.is_empty()).unwrap_or(kind.api_version).to_owned();
        set_at(&mut body, &["apiVersion"], api_version.as_str());
        self.push(Verb::Create, Target { api_version, ..Target::of(kind, name) }, Body::Document(body), write)
    }

    /// Deletes the object, unless that has begun.
    pub fn delete_once(&mut self, kind: &Kind, object: &Object<'_>, write: Write) -> After {
        if object.meta.is_terminating() {
            return After::Nothing;
        }
        self.push(Verb::Delete, Target::of_object(kind, object), Body::Document(only(&object.meta)), write)
    }

    /// Deletes the object, and leaves what it owns.
    pub fn delete_alone(&mut self, kind: &Kind, object: &Object<'_>, write: Write) -> After {
        let mut options = only(&object.meta);
        set_at(&mut options, &["propagationPolicy"], "Orphan");
        self.push(Verb::Delete, Target::of_object(kind, object), Body::Document(options), write)
    }

    /// Deletes the object, and no later one of the same name.
    pub fn delete(&mut self, kind: &Kind, meta: &Meta<'_>, write: Write) -> After {
        let target = Target::of(kind, Name::new(kind.kind, &meta.namespace, &meta.name));
        self.push(Verb::Delete, target, Body::Document(only(meta)), write)
    }

    /// Writes what has changed in the draft since its last write, after that write. Nothing, if nothing has.
    pub fn patch(&mut self, draft: &mut Draft, write: Write) -> After {
        let earlier = draft.last_write;
        match self.write_changes(draft, write.after([earlier])) {
            After::Nothing => After::Nothing,
            written => {
                draft.last_write = written;
                written
            }
        }
    }

    /// Writes what the edit changes, if anything.
    pub fn edit_pod(&mut self, edit: PodEdit<'_>, write: Write) -> After {
        let (meta, target) = (&edit.pod.meta, Target::of(&POD, edit.pod.name()));
        let body = match self.known_version(&target, &meta.resource_version) {
            _ if edit.is_empty() => return After::Nothing,
            Some(version) if edit.images.is_empty() => pinned(edit.merge_patch(), &meta.uid, version),
            version => edit.json_patch(Diff::of_stored(&meta.uid, version.unwrap_or_default())),
        };
        self.push(Verb::Patch, target, body, write)
    }

    /// Replaces the status of an object other than a pod. It depends on nothing, and has a place in a full plan.
    pub fn write_status(&mut self, draft: &mut Draft, status: Value, message: impl Into<String>) -> After {
        self.announce_status(draft, status, message, Vec::new())
    }

    /// As [`Planning::write_status`], for a status whose counts of pods only inform, so that they may lag.
    pub fn write_counts(&mut self, draft: &mut Draft, status: Value, message: impl Into<String>) {
        let is_deferrable = counts::are_all_that_differs(&draft.stored["status"], &status);
        if let (After::Operation(_), Some(last)) =
            (self.write_status(draft, status, message), self.operations.last_mut())
        {
            last.is_deferrable = is_deferrable;
        }
    }

    /// As [`Planning::write_status`], for a status that records these events.
    pub fn announce_status(
        &mut self,
        draft: &mut Draft,
        status: Value,
        message: impl Into<String>,
        events: Vec<Event>,
    ) -> After {
        set_at(&mut draft.body, &["status"], status);
        self.write_changes(
            draft,
            Write::housekeeping(Code::Status, message).to_subresource("status").announcing(events),
        )
    }

    pub fn has_written(&self, kind: &Kind, meta: &Meta<'_>) -> bool {
        self.written.contains(&Name::new(kind.kind, &meta.namespace, &meta.name).in_group(kind.group()))
    }

    fn write_changes(&mut self, draft: &mut Draft, write: Write) -> After {
        let Some(body) = self.changes_in(draft) else { return After::Nothing };
        draft.stored.clone_from(&draft.body);
        self.push(Verb::Patch, draft.target.clone(), body, write)
    }

    /// Only the first write to an object can know its resourceVersion. Later ones test the values that they replace.
    fn known_version<'v>(&self, target: &Target, resource_version: &'v str) -> Option<&'v str> {
        (!self.written.contains(&target.name)).then_some(resource_version)
    }

    fn changes_in(&self, draft: &Draft) -> Option<Body> {
        let Draft { stored, body, uid, resource_version, target, .. } = draft;
        let version = self.known_version(target, resource_version);
        // A merge patch replaces a list whole, and a pod's lists may have been trimmed.
        if version.is_some() && !(target.name.kind == POD.kind && diff::sets_a_list(stored, body)) {
            return diff::merge_patch(stored, body).map(|merge| pinned(merge, uid, resource_version));
        }
        diff::differs(stored, body).then(|| {
            let mut diff = Diff::of_stored(uid, version.unwrap_or_default());
            if let Some(key) = draft.witness {
                diff.test(diff::pointer_below("/metadata/annotations", key), || {
                    stored["metadata"]["annotations"][key].clone()
                });
            }
            diff.compare("", stored, body);
            Body::JsonPatch(diff.steps)
        })
    }

    /// Charged for an operation that turns out to be backed off, too.
    fn charge_attempt(&self, verb: Verb, body_bytes: usize) -> Result<()> {
        let failures = if verb == Verb::Create { self.pod_refusals } else { 0 };
        self.allowance.charge(Cost::Work, &[body_bytes + failures * 3 * COMPARISON], "operations")
    }

    pub(crate) fn push(&mut self, verb: Verb, target: Target, body: Body, write: Write) -> After {
        if write.after.contains(&After::Withheld) {
            return After::Withheld;
        }
        let is_status = write.reason.code == Code::Status;
        if self.operations.len() >= self.max_operations || (!is_status && self.is_full()) {
            self.is_cut_short = true;
            return After::Withheld;
        }
        let body_bytes = body.weight();
        if self.charge_attempt(verb, body_bytes).is_err() {
            return After::Withheld;
        }
        let Name { namespace, name, .. } = &target.name;
        let Some(failed_attempts) = self.failures.attempt(verb, &target.name, write.subresource) else {
            return After::Withheld;
        };
        let positions =
            write.after.iter().filter_map(|after| if let After::Operation(at) = after { Some(*at) } else { None });
        let mut depends_on: Vec<usize> = positions.collect();
        depends_on.sort_unstable();
        depends_on.dedup();
        let texts = write.reason.message.len() + 2 * (namespace.len() + name.len()) + size_of_val(&*depends_on);
        if self.allowance.charge(Cost::Answer, &[OPERATION_BYTES + texts + body_bytes], "operations").is_err() {
            return After::Withheld;
        }
        self.written.insert(target.name.clone());
        let Write { reason, subresource, is_housekeeping, events, .. } = write;
        self.operations.push(Operation {
            verb,
            target,
            subresource,
            body,
            reason,
            depends_on,
            is_housekeeping,
            is_deferrable: false,
            failed_attempts,
            events,
        });
        After::Operation(self.operations.len() - 1)
    }
}

/// The options of a deletion that spares a later object of the same name.
fn only(meta: &Meta<'_>) -> Value {
    if meta.uid.is_empty() { json!({}) } else { json!({"preconditions": {"uid": &*meta.uid}}) }
}

/// A merge patch that fails on any other object, or any other version of it.
fn pinned(mut merge: Value, uid: &str, resource_version: &str) -> Body {
    for (key, value) in [("uid", uid), ("resourceVersion", resource_version)] {
        if !value.is_empty() {
            set_at(&mut merge, &["metadata", key], value);
        }
    }
    Body::Document(merge)
}

impl Target {
    pub(super) fn of(kind: &Kind, name: Name) -> Self {
        Self { api_version: kind.api_version.to_owned(), resource: kind.resource, name: name.in_group(kind.group()) }
    }

    /// In the version in which the object was given.
    pub(crate) fn of_object(kind: &Kind, object: &Object<'_>) -> Self {
        let api_version = if object.api_version.is_empty() { kind.api_version } else { &object.api_version };
        Self { api_version: api_version.to_owned(), ..Self::of(kind, object.name()) }
    }
}
