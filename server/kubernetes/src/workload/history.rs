//! The ControllerRevisions of a subject, kept as OpenKruise keeps them.

use podplan_planner::Code;
use serde_json::{Map, Value, json};

use crate::{
    Result,
    input::{Annotations, Object},
    plan::{After, Draft, Planning, Write},
    podspec::{go_json_sorted, revision_hash},
    resources::CONTROLLER_REVISION,
};

const HASH_LABEL: &str = "controller.kubernetes.io/hash";
const LONGEST_PREFIX: usize = 223;

#[derive(Clone, Copy, Debug)]
pub struct Revision<'a> {
    pub object: &'a Object<'a>,
    pub number: i64,
    pub data: &'a Value,
}

/// Oldest first.
#[derive(Debug)]
pub struct History<'a>(pub Vec<Revision<'a>>);

/// A revision that does not exist yet.
#[derive(Clone, Debug)]
pub struct Fresh {
    pub name: String,
    pub collision_count: u32,
    namespace: String,
    hash: String,
    data: Value,
}

impl<'a> Revision<'a> {
    pub fn name(&self) -> &'a str {
        &self.object.meta.name
    }
}

impl<'a> History<'a> {
    pub fn new(objects: impl Iterator<Item = &'a Object<'a>>) -> Result<Self> {
        let read = |object: &'a Object<'a>| {
            Ok(Revision {
                object,
                number: object.root()?.get("revision").integer()?.unwrap_or(0),
                data: &object.value()?["data"],
            })
        };
        let mut revisions = objects.map(read).collect::<Result<Vec<_>>>()?;
        revisions.sort_by_key(|revision| (revision.number, revision.object.meta.creation_timestamp.0, revision.name()));
        Ok(Self(revisions))
    }

    pub fn named(&self, name: &str) -> Option<&Revision<'a>> {
        self.0.iter().find(|revision| revision.name() == name)
    }

    pub fn is_newest(&self, revision: &Revision<'_>) -> bool {
        self.0.last().is_some_and(|last| last.name() == revision.name())
    }

    fn next_number(&self) -> i64 {
        self.0.last().map_or(0, |last| last.number).saturating_add(1)
    }

    /// Creates the revision, owned by `owner`, with the hash label added to `labels`.
    pub fn create(
        &self,
        fresh: &Fresh,
        owner: &Object<'_>,
        (mut labels, annotations): (Map<String, Value>, Map<String, Value>),
        plan: &mut Planning<'_>,
    ) -> After {
        labels.insert(HASH_LABEL.to_owned(), fresh.hash.as_str().into());
        let mut metadata = json!({
            "name": fresh.name, "namespace": fresh.namespace, "labels": labels,
            "ownerReferences": [owner.controller_reference()],
        });
        if !annotations.is_empty() {
            metadata["annotations"] = annotations.into();
        }
        let number = self.next_number();
        let write = Write::housekeeping(Code::RevisionCreated, format!("record the spec as revision {number}"));
        plan.create(&CONTROLLER_REVISION, json!({"metadata": metadata, "data": fresh.data, "revision": number}), write)
    }

    /// Makes an earlier revision the newest again. Edits already made to its `draft` are written too.
    pub fn promote(&self, revision: &Revision<'_>, mut draft: Draft, plan: &mut Planning<'_>) -> After {
        if !self.is_newest(revision) {
            draft.set(&["revision"], self.next_number());
        }
        plan.patch(&mut draft, Write::housekeeping(Code::RevisionReused, "this revision holds the current spec"))
    }

    /// Deletes the oldest of the revisions that are not `in_use`, down to `limit` of them.
    pub fn prune(&self, limit: u32, in_use: impl Fn(&Revision<'a>) -> bool, plan: &mut Planning<'_>) {
        let spare: Vec<_> = self.0.iter().filter(|revision| !in_use(revision)).collect();
        for revision in &spare[..spare.len().saturating_sub(limit as usize)] {
            if !revision.object.meta.is_terminating() {
                let write =
                    Write::housekeeping(Code::RevisionPruned, "beyond revisionHistoryLimit, and no pod runs it");
                plan.delete(&CONTROLLER_REVISION, &revision.object.meta, write);
            }
        }
    }
}

impl Fresh {
    /// Names `data` as OpenKruise would, counting collisions up from `collision_count` past every name that is taken.
    pub fn new(owner: &str, namespace: &str, data: Value, mut collision_count: u32, plan: &Planning<'_>) -> Self {
        let (bytes, kind) = (go_json_sorted(&data), CONTROLLER_REVISION.kind);
        let prefix: String = owner.chars().take(LONGEST_PREFIX).collect();
        loop {
            let hash = revision_hash(bytes.as_bytes(), collision_count);
            // A long name may have been cut at a dot, which no dash may follow.
            let name = format!("{}-{hash}", prefix.trim_end_matches('.'));
            if plan.allowance.charge(crate::Cost::Work, &[bytes.len(), 2], "names that are taken").is_err()
                || !plan.objects.contains(kind, namespace, &name)
                    && !plan.failures.is_name_taken(kind, namespace, &name)
            {
                return Self { name, collision_count, namespace: namespace.to_owned(), hash, data };
            }
            collision_count = collision_count.wrapping_add(1);
        }
    }
}

/// The owner's annotations that a revision inherits: not podplan's own, nor kubectl's copy of the whole manifest.
pub fn inherited(annotations: &Annotations<'_>) -> Map<String, Value> {
    let is_kept = |key: &str| !key.starts_with("podplan") && key != "kubectl.kubernetes.io/last-applied-configuration";
    annotations.iter().filter(|(key, _)| is_kept(key)).map(|(key, value)| (key.to_string(), value.into())).collect()
}
