//! Which revision is being rolled out, and which is the last good one.

use std::{cell::LazyCell, collections::BTreeSet, convert::Infallible, rc::Rc};

use podplan_planner::{Selector, rollout, trial::Trial};
use serde_json::{Map, Value, json};

use super::{
    history::{self, Fresh, History, Revision},
    keys::{REVISION_LABEL, short_hash},
    memo::Memo,
    trial,
};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{After, Draft, Planning, remove_at, set_at},
    podspec::{Shape, canonical, default_clone_set_template, default_kubernetes_template},
    resources::CONTROLLER_REVISION,
};

/// Who fills in what a template leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defaults {
    /// OpenKruise's webhook, in the stored template and so in its revision.
    OpenKruise,
    /// The API server, in each pod.
    Kubernetes,
}

/// What a workload's spec and status say of its revisions.
#[derive(Clone, Copy, Debug)]
pub struct Declared<'d> {
    pub selector: &'d Selector,
    /// As Go would store it, without defaults.
    pub template: &'d Value,
    pub defaults: Defaults,
    /// The names or hashes of the last good revision, and of the one that the last plan rolled out.
    pub current: &'d str,
    pub last_update: &'d str,
    /// The hash of a revision that waits while its release gives pods back to the last good one. Empty: none does.
    pub postponed: &'d str,
    /// It is known to have no pods, and nothing holds a new template back.
    pub is_blank: bool,
}

#[derive(Debug)]
pub struct Revisions<'a> {
    /// The one that pods move to: the template's, or the stable one in the place of an aborted one.
    pub update: Template,
    /// The template's, if it is aborted or postponed.
    pub aborted: Option<Template>,
    /// Whether gates keep the template's from becoming the stable one.
    pub is_on_trial: bool,
    /// The hash of the one that an abort would go back to.
    fallback: Option<String>,
    /// The last good revision, where that is not the update revision.
    pub stable: Option<Template>,
    pub collision_count: u32,
    history: History<'a>,
    /// The update revision, if it has yet to be recorded.
    fresh: Option<Fresh>,
}

/// A revision's name, and the template that its pods are made from.
#[derive(Clone, Debug)]
pub struct Template {
    pub name: String,
    pub value: Value,
}

impl Template {
    fn of(revision: &Revision<'_>) -> Self {
        let mut value = revision.data["spec"]["template"].clone();
        remove_at(&mut value, &["$patch"]);
        Self { name: revision.name().to_owned(), value }
    }

    pub fn hash(&self) -> &str {
        short_hash(&self.name)
    }

    pub fn template_to_store(&self) -> Value {
        let mut template = self.value.clone();
        remove_at(&mut template, &["metadata", "creationTimestamp"]);
        template
    }
}

impl Defaults {
    /// With every default, so that a manifest applied without them equals the revision that was made with them.
    pub fn comparable(self, template: &Value) -> Rc<Value> {
        thread_local! {
            static TEMPLATES: Memo<Value> = const { Memo::new() };
        }
        let (name, fill): (_, fn(&mut Value)) = match self {
            Self::OpenKruise => ("OpenKruise", default_clone_set_template),
            Self::Kubernetes => ("Kubernetes", default_kubernetes_template),
        };
        let read = || {
            let mut defaulted = template.clone();
            fill(&mut defaulted);
            Ok::<_, Infallible>(canonical(Shape::PodTemplate, &defaulted).unwrap_or(defaulted))
        };
        let json = serde_json::to_string(template).unwrap_or_default();
        let Ok(comparable) = TEMPLATES.with(|memo| memo.get(name, &json, read));
        comparable
    }
}

/// The template in the workload's ControllerRevision of this name.
pub fn recorded_template(set: &Object<'_>, name: &str, plan: &Planning<'_>) -> Option<Value> {
    let revision = plan.objects.get(&CONTROLLER_REVISION, &set.meta.namespace, name)?;
    let mut template = revision.value().ok()?.pointer("/data/spec/template")?.clone();
    remove_at(&mut template, &["$patch"]);
    canonical(Shape::PodTemplate, &template).ok()
}

pub fn hash_of<'p>(pod: &'p Pod<'_>) -> &'p str {
    short_hash(pod.meta.labels.get(REVISION_LABEL).unwrap_or_default())
}

fn data_of(mut template: Value) -> Value {
    set_at(&mut template, &["$patch"], "replace");
    json!({"spec": {"template": template}})
}

impl<'a> Revisions<'a> {
    pub fn find(set: &'a Object<'a>, declared: Declared<'_>, pods: &[&Pod<'_>], plan: &Planning<'a>) -> Result<Self> {
        let belongs = |object: &&Object<'_>| {
            let owner = object.meta.controller();
            owner.map_or_else(|| declared.selector.matches(&object.meta.labels), |owner| owner.points_at(set))
        };
        let history =
            History::new(plan.objects.in_namespace(&CONTROLLER_REVISION, &set.meta.namespace).filter(belongs))?;
        let collision_count = set.root()?.get("status.collisionCount").count()?.unwrap_or(0);
        let (update, fresh) = find_update(set, &history, declared, collision_count, plan);
        let collision_count = fresh.as_ref().map_or(collision_count, |fresh| fresh.collision_count);
        let stored = trial::record::read(set);
        let is_on_trial = trial::holds_back(set, stored.as_ref(), update.hash());
        let own = stored.filter(|trial| trial.revision == update.hash());
        let is_restored = declared.postponed == update.hash();
        let is_aborted = is_restored || own.as_ref().is_some_and(Trial::is_aborted);
        let fallback = is_restored.then(|| short_hash(declared.current).to_owned()).or(own.map(|trial| trial.stable));
        let mut revisions =
            Self { update, aborted: None, is_on_trial, fallback, stable: None, collision_count, history, fresh };
        match revisions.fallback.as_deref().filter(|_| is_aborted).and_then(|hash| revisions.template_with_hash(hash)) {
            Some(stable) => revisions.aborted = Some(std::mem::replace(&mut revisions.update, stable)),
            None => revisions.stable = revisions.find_stable(declared, pods),
        }
        Ok(revisions)
    }

    /// The template's revision, aborted or not.
    pub fn declared(&self) -> &Template {
        self.aborted.as_ref().unwrap_or(&self.update)
    }

    fn find_stable(&self, declared: Declared<'_>, pods: &[&Pod<'_>]) -> Option<Template> {
        let running = || pods.iter().filter(|pod| pod.is_active()).map(|pod| hash_of(pod));
        // A manifest has no status, and an interrupted first plan has not written one. The oldest pods then tell.
        let oldest_running = || {
            let running: BTreeSet<&str> = running().collect();
            self.history.0.iter().find(|revision| running.contains(short_hash(revision.name())))
        };
        let last_update = short_hash(declared.last_update);
        let current = (self.with_hash(short_hash(declared.current)).or_else(oldest_running))
            .or_else(|| self.with_hash(last_update).filter(|_| declared.current.is_empty()))?;
        // A template that is changed while there are no pods replaces nothing, so nothing holds it back.
        let is_edited_empty =
            declared.is_blank && last_update != self.update.hash() && running().all(|hash| hash == self.update.hash());
        (current.name() != self.update.name && !is_edited_empty).then(|| Template::of(current))
    }

    pub fn classify(&self, hash: &str) -> rollout::Revision {
        match &self.stable {
            _ if hash == self.update.hash() => rollout::Revision::Update,
            Some(stable) if hash == stable.hash() => rollout::Revision::Stable,
            _ => rollout::Revision::Other,
        }
    }

    pub fn template(&self, revision: rollout::Revision) -> &Template {
        self.stable.as_ref().filter(|_| revision == rollout::Revision::Stable).unwrap_or(&self.update)
    }

    fn with_hash(&self, hash: &str) -> Option<&Revision<'a>> {
        self.history.0.iter().find(|revision| short_hash(revision.name()) == hash)
    }

    pub fn template_with_hash(&self, hash: &str) -> Option<Template> {
        self.with_hash(hash).map(Template::of)
    }

    pub fn knows(&self, hash: &str) -> bool {
        self.with_hash(hash).is_some()
    }

    pub fn is_stored_exactly(&self, template: &Value) -> bool {
        canonical(Shape::PodTemplate, &self.update.value).is_ok_and(|recorded| recorded == *template)
    }

    /// An annotation of the revision with this hash.
    pub fn annotation(&self, hash: &str, key: &str) -> Option<&'a str> {
        self.with_hash(hash)?.object.meta.annotations.get(key)
    }

    /// That annotation of every revision.
    pub fn annotations(&self, key: &str) -> impl Iterator<Item = &'a str> {
        self.history.0.iter().filter_map(move |revision| revision.object.meta.annotations.get(key))
    }

    /// Makes the template's revision the newest of the history. Pods move to it only after this. A new one gets this label
    /// and this annotation besides the usual.
    pub fn record(
        &self,
        set: &Object<'_>,
        [label, annotation]: [Option<(&str, &str)>; 2],
        plan: &mut Planning<'_>,
    ) -> Result<After> {
        if let Some(fresh) = &self.fresh {
            let mut labels = self.declared().value["metadata"]["labels"].as_object().cloned().unwrap_or_else(Map::new);
            let mut annotations = history::inherited(&set.meta.annotations);
            labels.extend(label.map(|(key, value)| (key.to_owned(), value.into())));
            annotations.extend(annotation.map(|(key, value)| (key.to_owned(), value.into())));
            return Ok(self.history.create(fresh, set, (labels, annotations), plan));
        }
        if let Some(reused) =
            self.history.named(&self.declared().name).filter(|revision| !self.history.is_newest(revision))
        {
            // The number orders the history and nothing else, so no pod waits for it.
            self.history.promote(reused, Draft::of(&CONTROLLER_REVISION, reused.object)?, plan);
        }
        Ok(After::Nothing)
    }

    pub fn prune(&self, limit: u32, is_running: impl Fn(&str) -> bool, plan: &mut Planning<'_>) {
        let is_tried = |hash: &str| hash == self.declared().hash() || Some(hash) == self.fallback.as_deref();
        let is_kept =
            |hash: &str| self.classify(hash) != rollout::Revision::Other || is_tried(hash) || is_running(hash);
        self.history.prune(limit, |revision| is_kept(short_hash(revision.name())), plan);
    }
}

fn find_update(
    set: &Object<'_>,
    history: &History<'_>,
    Declared { template, defaults, .. }: Declared<'_>,
    collision_count: u32,
    plan: &Planning<'_>,
) -> (Template, Option<Fresh>) {
    let (as_stored, defaulted) = (data_of(template.clone()), LazyCell::new(|| defaults.comparable(template)));
    let newest_first = || history.0.iter().rev();
    let equal = (newest_first().find(|revision| *revision.data == as_stored))
        .or_else(|| newest_first().find(|revision| defaults.comparable(&Template::of(revision).value) == *defaulted));
    if let Some(revision) = equal {
        return (Template::of(revision), None);
    }
    let has_defaults = defaults == Defaults::OpenKruise && plan.options.template_defaults;
    let value = if has_defaults { &**defaulted } else { template }.clone();
    let fresh = Fresh::new(&set.meta.name, &set.meta.namespace, data_of(value.clone()), collision_count, plan);
    (Template { name: fresh.name.clone(), value }, Some(fresh))
}
