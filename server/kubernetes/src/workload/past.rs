//! A workload's revisions, as people read them and as they would be put back.

use podplan_planner::{Time, as_count};
use serde_json::{Map, Value};

use super::{history::History, keys::short_hash};
use crate::{
    Result,
    input::Object,
    plan::{Listing, Planning, remove_at},
    resources::{CONTROLLER_REVISION, POD},
};

pub const CHANGE_CAUSE: &str = "kubernetes.io/change-cause";

#[derive(Clone, Debug)]
pub struct Past {
    pub number: i64,
    pub hash: String,
    pub created_at: Option<Time>,
    pub cause: Option<String>,
    /// The active ones.
    pub pods: u32,
    /// The fields of the spec that it stands for, each whole. `null`: the spec has none.
    pub spec: Map<String, Value>,
    /// The workload's labels that go with it.
    pub labels: Vec<(&'static str, Option<String>)>,
}

impl Past {
    /// Without its content.
    pub fn of(revision: &Object<'_>, number: i64, pods: u32) -> Self {
        let meta = &revision.meta;
        Self {
            number,
            hash: short_hash(&meta.name).to_owned(),
            created_at: meta.creation_timestamp.0,
            cause: meta.annotations.get(CHANGE_CAUSE).map(str::to_owned),
            pods,
            spec: Map::new(),
            labels: Vec::new(),
        }
    }

    #[must_use]
    pub fn with_template(mut self, mut template: Value) -> Self {
        remove_at(&mut template, &["$patch"]);
        drop_nulls(&mut template);
        self.spec.insert("template".to_owned(), template);
        self
    }
}

/// Go writes `creationTimestamp: null` into every template.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Oldest first, for a workload that keeps its templates in ControllerRevisions. Its pods name theirs in this `label`.
pub fn of_templates<'a>(set: &'a Object<'a>, label: &str, plan: &mut Planning<'a>) -> Result<Vec<Past>> {
    let (namespace, selector) = (&set.meta.namespace, set.root()?.get("spec.selector").required_selector()?);
    plan.require(Listing::of(&CONTROLLER_REVISION, namespace).owned_by(set))?;
    plan.require(Listing::of(&POD, namespace).matching(&selector))?;
    let history = History::new(
        plan.objects.in_namespace(&CONTROLLER_REVISION, namespace).filter(|it| it.meta.is_controlled_by(set)),
    )?;
    let pods =
        plan.objects.pods_in(namespace).iter().filter(|pod| pod.is_active() && selector.matches(&pod.meta.labels));
    let hashes: Vec<&str> = pods.filter_map(|pod| pod.meta.labels.get(label).map(short_hash)).collect();
    let past = history.0.iter().map(|revision| {
        let pods = hashes.iter().filter(|hash| **hash == short_hash(revision.name())).count();
        Past::of(revision.object, revision.number, as_count(pods))
            .with_template(revision.data["spec"]["template"].clone())
    });
    Ok(past.collect())
}

/// As [`of_templates`], with the label that most kinds use.
pub fn of_pod_templates<'a>(set: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<Vec<Past>> {
    of_templates(set, super::keys::REVISION_LABEL, plan)
}
