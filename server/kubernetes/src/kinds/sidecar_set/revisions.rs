//! A SidecarSet's ControllerRevisions: finding the pinned one, recognising a pod's, and recording the spec.

use std::{cell::OnceCell, rc::Rc};

use podplan_planner::{Code, Requirement, Rule, Selector, names::label_value};
use serde_json::{Map, Value, json};

use super::{
    content::{Content, Hashes},
    marks::{HASH, HASH_WITHOUT_IMAGE, HashEntry},
    spec::{Set, Target, VERSION_LABEL},
};
use crate::{
    Result,
    input::Object,
    plan::{After, Draft, Listing, Planning, set_at},
    resources::CONTROLLER_REVISION,
    workload::{
        history::{Fresh, History, Revision, inherited},
        memo::Memo,
    },
};

pub const SET_LABEL: &str = "kruise.io/sidecarset-name";
/// The custom versions that a revision had before its label changed, newest first. A pin on one still holds.
const EARLIER_VERSIONS: &str = "podplan.state/earlier-versions";
const EARLIER_VERSIONS_KEPT: usize = 16;

thread_local! {
    static CONTENTS: Memo<Content> = const { Memo::new() };
}

/// Revisions are referred to by their position in the history.
#[derive(Debug)]
pub struct Revisions<'a> {
    pub history: History<'a>,
    contents: Vec<OnceCell<Result<Rc<Content>>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolved {
    Recorded(usize),
    /// The pin names the spec's own version, which no revision has yet.
    Spec,
    Missing,
}

/// The revision that holds the spec.
#[derive(Debug)]
pub struct Current {
    pub name: String,
    pub collision_count: u32,
    pub recorded: After,
}

impl<'a> Revisions<'a> {
    /// `None` while the plan needs them.
    pub fn require(set: &Object<'_>, plan: &mut Planning<'a>) -> Result<Option<Self>> {
        let listing = Listing::of(&CONTROLLER_REVISION, &plan.options.kruise_namespace).matching(&labelled_for(set));
        plan.require(listing)?.then(|| Self::read(set, plan)).transpose()
    }

    pub fn read(set: &Object<'_>, plan: &Planning<'a>) -> Result<Self> {
        let (labelled, objects, namespace) = (labelled_for(set), plan.objects, &plan.options.kruise_namespace);
        let all = objects.with_kind(CONTROLLER_REVISION.kind).iter().map(|revision| &revision.meta);
        crate::cost::charge_selector(&labelled, all, plan.allowance)?;
        let history = History::new(objects.with_kind(CONTROLLER_REVISION.kind).iter().filter(|revision| {
            let meta = &revision.meta;
            meta.namespace == namespace.as_str()
                && labelled.matches(&meta.labels)
                && meta.controller().is_none_or(|owner| owner.points_at(set))
        }))?;
        Ok(Self { contents: history.0.iter().map(|_| OnceCell::new()).collect(), history })
    }

    pub fn name(&self, position: usize) -> &'a str {
        self.history.0[position].name()
    }

    pub fn content(&self, position: usize) -> Result<&Content> {
        let revision = self.history.0[position].object;
        let read = || Content::read(&revision.root()?.get("data.spec"));
        let recall = || CONTENTS.with(|memo| memo.get(&revision.meta.name, revision.json, read));
        let charged =
            |content: Rc<Content>| super::cost::charge_patterns(&content, revision.allowance()).map(|()| content);
        let recall = || revision.allowance().go_on().and_then(|()| recall()).and_then(charged);
        self.contents[position].get_or_init(recall).as_deref().map_err(Clone::clone)
    }

    /// The positions and contents of those that can be read, newest first.
    pub fn readable(&self) -> impl Iterator<Item = (usize, &Content)> {
        (0..self.contents.len()).rev().filter_map(|position| Some((position, self.content(position).ok()?)))
    }

    fn stored_hash(&self, position: usize, key: &str) -> Option<&'a str> {
        self.history.0[position].object.meta.annotations.get(key).filter(|hash| !hash.is_empty())
    }

    /// The revision that a pod's entry stands for. A hash computed here outranks a stored one, which an older
    /// OpenKruise may have computed differently, but which may also be stale.
    pub fn behind(&self, entry: &HashEntry) -> Option<usize> {
        let best = |fits: &dyn Fn(usize, &Content) -> bool| {
            let fitting = self.readable().filter(|(position, content)| fits(*position, content));
            fitting.map(|(position, _)| position).max_by_key(|&at| (self.name(at) == entry.controller_revision, at))
        };
        best(&|_, content| content.hashes.full == entry.hash)
            .or_else(|| best(&|position, _| self.stored_hash(position, HASH) == Some(&entry.hash)))
    }

    /// Whether a pod with this entry runs the sidecars with these hashes.
    pub fn is_same(&self, entry: &HashEntry, hashes: &Hashes) -> bool {
        let is_equal = |position| self.content(position).is_ok_and(|content| content.hashes == *hashes);
        entry.hash == hashes.full || self.behind(entry).is_some_and(is_equal)
    }

    pub fn resolve(&self, target: Target<'_>, set: &Set<'_>) -> Resolved {
        let newest = |fits: &dyn Fn(&Revision<'a>) -> bool| self.history.0.iter().rposition(fits);
        let found = match target {
            Target::Revision(name) => newest(&|revision| revision.name() == name),
            Target::Version(version) => {
                let version = &*label_value(version);
                newest(&|revision| version_of(revision) == Some(version))
                    .or_else(|| newest(&|revision| earlier_versions(revision).any(|earlier| earlier == version)))
            }
        };
        match found {
            Some(position) => Resolved::Recorded(position),
            None if target == Target::Version(set.version()) => Resolved::Spec,
            None => Resolved::Missing,
        }
    }

    /// The newest revision that holds the set's content.
    pub fn position_of(&self, set: &Set<'_>) -> Option<usize> {
        let lists = set.content.lists();
        let is_equal = |content: &Content| content.hashes == set.content.hashes && content.lists() == lists;
        self.readable().find(|(_, content)| is_equal(content)).map(|(position, _)| position)
    }

    /// Makes sure that the newest revision holds the spec.
    pub fn record(&self, set: &Set<'_>, plan: &mut Planning<'_>) -> Result<Current> {
        let position = self.position_of(set);
        let collision_count = set.object.root()?.get("status.collisionCount").count()?.unwrap_or(0);
        if let Some(name) = set.last_good {
            return Ok(Current { name: name.to_owned(), collision_count, recorded: After::Nothing });
        }
        let version = self.version_for(position, set, plan).map(label_value);
        let version = version.as_deref();
        let Some(revision) = position.map(|position| &self.history.0[position]) else {
            let mut data = json!({"spec": {"$patch": "replace"}});
            set.content.lists().into_iter().for_each(|(key, list)| set_at(&mut data, &["spec", key], list));
            let fresh = Fresh::new(set.name(), &plan.options.kruise_namespace, data, collision_count, plan);
            let recorded = self.history.create(&fresh, set.object, metadata(set, version), plan);
            return Ok(Current { name: fresh.name, collision_count: fresh.collision_count, recorded });
        };
        let mut draft = Draft::of(&CONTROLLER_REVISION, revision.object)?;
        if let Some(version) = version.filter(|version| version_of(revision) != Some(version)) {
            draft.set_label(VERSION_LABEL, version);
            let earlier = version_of(revision).into_iter().chain(earlier_versions(revision));
            let earlier: Vec<&str> = earlier.filter(|other| *other != version).take(EARLIER_VERSIONS_KEPT).collect();
            if !earlier.is_empty() {
                draft.set_annotation(EARLIER_VERSIONS, &earlier.join(","));
            }
        }
        let recorded = self.history.promote(revision, draft, plan);
        Ok(Current { name: revision.name().to_owned(), collision_count, recorded })
    }

    /// The custom version for the spec's revision. One that is pinned stays with the revision that has it.
    fn version_for<'s>(&self, position: Option<usize>, set: &'s Set<'_>, plan: &mut Planning<'_>) -> Option<&'s str> {
        let pin = set.pin().map(|pin| pin.target).filter(|target| *target == Target::Version(set.version()));
        if let Some(Resolved::Recorded(holder)) = pin.map(|target| self.resolve(target, set))
            && Some(holder) != position
        {
            let (name, version, holder) = (set.object.name(), set.version(), self.name(holder));
            let message =
                format!("{name}: custom version {version:?} stays pinned to {holder}; give the spec a new one");
            plan.warn(Code::FieldIgnored, message);
            return None;
        }
        Some(set.version()).filter(|version| !version.is_empty())
    }
}

fn labelled_for(set: &Object<'_>) -> Selector {
    Selector::new(vec![Requirement { key: SET_LABEL.into(), rule: Rule::Equals(label_value(&set.meta.name).into()) }])
}

fn version_of<'a>(revision: &Revision<'a>) -> Option<&'a str> {
    revision.object.meta.labels.get(VERSION_LABEL)
}

fn earlier_versions<'a>(revision: &Revision<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    revision.object.meta.annotations.get(EARLIER_VERSIONS).into_iter().flat_map(|list| list.split(','))
}

/// The labels and annotations of a new revision.
fn metadata(set: &Set<'_>, version: Option<&str>) -> (Map<String, Value>, Map<String, Value>) {
    let own = set.object.meta.labels.iter().map(|(key, value)| (key.as_ref(), value.as_ref()));
    let name = label_value(set.name());
    let labels = own
        .filter(|(key, _)| *key != VERSION_LABEL)
        .chain([(SET_LABEL, &*name)])
        .chain(version.map(|version| (VERSION_LABEL, version)));
    let mut annotations = inherited(&set.object.meta.annotations);
    annotations.insert(HASH.to_owned(), json!(set.content.hashes.full));
    annotations.insert(HASH_WITHOUT_IMAGE.to_owned(), json!(set.content.hashes.without_image));
    (labels.map(|(key, value)| (key.to_owned(), json!(value))).collect(), annotations)
}

/// Says that a pin cannot be resolved.
pub fn missing(target: Target<'_>, set: &Set<'_>) -> String {
    let (field, problem) = missing_field(target);
    set.object.invalid(field, problem).to_string()
}

/// The field of a pin that cannot be resolved, and the problem.
pub fn missing_field(target: Target<'_>) -> (String, String) {
    let (field, value) = match target {
        Target::Revision(name) => ("revisionName", name),
        Target::Version(version) => ("customVersion", version),
    };
    (format!("spec.injectionStrategy.revision.{field}"), format!("is {value:?}, and it has no such revision"))
}
