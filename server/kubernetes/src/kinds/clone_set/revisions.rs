//! Which revision is being rolled out, and which is the last good one.

use std::{cell::LazyCell, collections::BTreeSet, convert::Infallible, rc::Rc};

use podplan_planner::{names::digest, rollout};
use serde_json::{Map, Value, json};

use super::{members::Members, spec::Spec};
use crate::{
    Result,
    input::{Object, Pod},
    plan::{After, Draft, Planning, remove_at, set_at},
    podspec::{Shape, canonical, default_clone_set_template},
    resources::CONTROLLER_REVISION,
    workload::{
        history::{self, Fresh, History, Revision},
        keys::{IN_RELEASE, REVISION_LABEL, short_hash},
        memo::Memo,
    },
};

/// OpenKruise's own digest of the claim templates is of a Go value, which no other language can repeat.
const CLAIMS_ANNOTATION: &str = "podplan.state/claim-templates";
const KRUISE_CLAIMS_ANNOTATION: &str = "kruise.io/cloneset-volumeclaimtemplate-hash";

#[derive(Debug)]
pub struct Revisions<'a> {
    pub update: Template,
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

/// With every default, so that a manifest applied without them equals the revision that was made with them.
pub fn comparable(template: &Value) -> Rc<Value> {
    thread_local! {
        static TEMPLATES: Memo<Value> = const { Memo::new() };
    }
    let read = || {
        let mut defaulted = template.clone();
        default_clone_set_template(&mut defaulted);
        Ok::<_, Infallible>(canonical(Shape::PodTemplate, &defaulted).unwrap_or(defaulted))
    };
    let json = serde_json::to_string(template).unwrap_or_default();
    let Ok(comparable) = TEMPLATES.with(|memo| memo.get("", &json, read));
    comparable
}

pub fn hash_of<'p>(pod: &'p Pod<'_>) -> &'p str {
    short_hash(pod.meta.labels.get(REVISION_LABEL).unwrap_or_default())
}

fn data_of(mut template: Value) -> Value {
    set_at(&mut template, &["$patch"], "replace");
    json!({"spec": {"template": template}})
}

fn claims_digest(spec: &Spec<'_>) -> String {
    let templates: Vec<String> =
        spec.claim_templates.iter().map(|(name, claim)| format!("{name}{}", claim["spec"])).collect();
    format!("{:016x}", digest(&templates.iter().map(String::as_str).collect::<Vec<_>>()))
}

impl<'a> Revisions<'a> {
    pub fn find(set: &'a Object<'a>, spec: &Spec<'_>, pods: &[&Pod<'_>], plan: &Planning<'a>) -> Result<Self> {
        let belongs = |object: &&Object<'_>| {
            object
                .meta
                .controller()
                .map_or_else(|| spec.selector.matches(&object.meta.labels), |owner| owner.points_at(set))
        };
        let history =
            History::new(plan.objects.in_namespace(&CONTROLLER_REVISION, &set.meta.namespace).filter(belongs))?;
        let status = set.root()?.get("status");
        let collision_count = status.get("collisionCount").count()?.unwrap_or(0);

        let (as_stored, defaulted) = (data_of(spec.template.clone()), LazyCell::new(|| comparable(&spec.template)));
        let newest_first = || history.0.iter().rev();
        let equal = (newest_first().find(|revision| *revision.data == as_stored))
            .or_else(|| newest_first().find(|revision| comparable(&Template::of(revision).value) == *defaulted));
        let (update, fresh) = if let Some(revision) = equal {
            (Template::of(revision), None)
        } else {
            let value = if plan.options.template_defaults { &**defaulted } else { &spec.template }.clone();
            let fresh = Fresh::new(&set.meta.name, &set.meta.namespace, data_of(value.clone()), collision_count, plan);
            (Template { name: fresh.name.clone(), value }, Some(fresh))
        };

        // A manifest has no status, and an interrupted first plan has not written one. The oldest pods then tell.
        let oldest_running = || {
            let running: BTreeSet<&str> = pods.iter().filter(|pod| pod.is_active()).map(|pod| hash_of(pod)).collect();
            history.0.iter().find(|revision| running.contains(short_hash(revision.name())))
        };
        let current = history.named(status.get("currentRevision").text()?).or_else(oldest_running);
        // A template that is changed while there are no pods replaces nothing, so nothing holds it back.
        let is_unheld = !spec.update.has_partition && spec.update.pace != rollout::Pace::Paused;
        let is_edited_empty = (spec.update.limits.replicas == 0 || is_unheld)
            && status.get("updateRevision").text()? != update.name
            && status.get("replicas").count()?.unwrap_or(0) == 0
            && set.meta.annotations.get(IN_RELEASE).is_none()
            && !pods.iter().any(|pod| pod.is_active() && hash_of(pod) != update.hash());
        let stable = current.filter(|revision| revision.name() != update.name && !is_edited_empty).map(Template::of);
        let collision_count = fresh.as_ref().map_or(collision_count, |fresh| fresh.collision_count);
        Ok(Self { update, stable, collision_count, history, fresh })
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

    pub fn knows(&self, name: &str) -> bool {
        self.history.named(name).is_some()
    }

    pub fn is_stored_exactly(&self, spec: &Spec<'_>) -> bool {
        canonical(Shape::PodTemplate, &self.update.value).is_ok_and(|recorded| recorded == spec.template)
    }

    /// Whether the claim templates are known to have changed since this revision was recorded.
    pub fn claims_changed_since(&self, hash: &str, spec: &Spec<'_>) -> bool {
        let annotation = |hash: &str, key: &str| self.with_hash(hash)?.object.meta.annotations.get(key);
        let by_kruise =
            annotation(hash, KRUISE_CLAIMS_ANNOTATION).zip(annotation(self.update.hash(), KRUISE_CLAIMS_ANNOTATION));
        match annotation(hash, CLAIMS_ANNOTATION) {
            Some(recorded) => recorded != claims_digest(spec),
            None => by_kruise.is_some_and(|(old, new)| old != new),
        }
    }

    pub fn have_claims_ever_changed(&self, spec: &Spec<'_>) -> bool {
        let digest = claims_digest(spec);
        let recorded =
            |key: &'static str| self.history.0.iter().filter_map(move |it| it.object.meta.annotations.get(key));
        recorded(CLAIMS_ANNOTATION).any(|earlier| earlier != digest)
            || recorded(KRUISE_CLAIMS_ANNOTATION).collect::<BTreeSet<_>>().len() > 1
    }

    /// Makes the update revision the newest of the history. Pods move to it only after this.
    pub fn record(&self, set: &Object<'_>, spec: &Spec<'_>, plan: &mut Planning<'_>) -> Result<After> {
        if let Some(fresh) = &self.fresh {
            let labels = self.update.value["metadata"]["labels"].as_object().cloned().unwrap_or_else(Map::new);
            let mut annotations = history::inherited(&set.meta.annotations);
            if spec.salvaged.is_none_or(|salvaged| salvaged.has_claim_templates) {
                annotations.insert(CLAIMS_ANNOTATION.to_owned(), claims_digest(spec).into());
            }
            return Ok(self.history.create(fresh, set, (labels, annotations), plan));
        }
        if let Some(reused) = self.history.named(&self.update.name).filter(|revision| !self.history.is_newest(revision))
        {
            // The number orders the history and nothing else, so no pod waits for it.
            self.history.promote(reused, Draft::of(&CONTROLLER_REVISION, reused.object)?, plan);
        }
        Ok(After::Nothing)
    }

    pub fn prune(&self, spec: &Spec<'_>, members: &Members<'_>, plan: &mut Planning<'_>) {
        let is_kept = |hash: &str| self.classify(hash) != rollout::Revision::Other || members.runs(hash);
        self.history.prune(spec.history_limit, |revision| is_kept(short_hash(revision.name())), plan);
    }
}
