//! What the controller sees of the cluster, and how it gathers what a plan needs.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use podplan_api::v1::{self, Listing, Plan};
use podplan_service::resources::group_of;

use crate::api::Change;
use crate::object::Index;
use crate::selector::Requirement;
use crate::{Key, Object, Seconds};

/// Each round of `needs` follows one more link between objects, and no chain of them is nearly this long.
const MOST_ROUNDS: usize = 16;

#[derive(Default)]
pub(super) struct View {
    pub objects: Index,
    /// Changes on their way, by the time they arrive and then their version.
    pub delayed: BTreeMap<(Seconds, u64), Change>,
    /// The latest version shown of each object, so that a late change never undoes the controller's own write.
    shown: HashMap<Key, u64>,
}

impl View {
    /// Shows a change, and returns it as the controller sees it.
    pub fn show(&mut self, change: &Change) -> Option<Change> {
        let shown = self.shown.entry(change.key.clone()).or_default();
        if *shown > change.version {
            return None;
        }
        *shown = change.version;
        Some(Change { old: self.objects.set(&change.key, change.new.clone()), ..change.clone() })
    }

    /// Shows one object as it is now.
    pub fn catch_up(&mut self, key: &Key) {
        if let Some(latest) = self.delayed.values().rfind(|change| change.key == *key).cloned() {
            self.show(&latest);
        }
    }

    pub fn gather<R>(
        &self,
        subject: Option<&Key>,
        listed: Vec<Listing>,
        call: impl FnMut(v1::Objects) -> Result<(Option<Plan>, R), String>,
    ) -> Result<(Plan, R), String> {
        gather(&self.objects, subject, listed, call)
    }
}

/// Calls the planner with the subject and `listed`, and again with more until it needs nothing else.
pub(crate) fn gather<R>(
    all: &Index,
    subject: Option<&Key>,
    mut listed: Vec<Listing>,
    mut call: impl FnMut(v1::Objects) -> Result<(Option<Plan>, R), String>,
) -> Result<(Plan, R), String> {
    for _ in 0..MOST_ROUNDS {
        let (plan, rest) = call(objects(all, subject, &listed))?;
        let plan = plan.ok_or("the answer has no plan")?;
        if plan.needs.is_empty() {
            return Ok((plan, rest));
        }
        if let Some(need) = plan.needs.iter().find(|need| listed.contains(need)) {
            return Err(format!("the plan needs what was listed already: {need:?}"));
        }
        listed.extend(plan.needs);
    }
    Err(format!("the plan still needs more after {MOST_ROUNDS} rounds"))
}

fn objects(all: &Index, subject: Option<&Key>, listed: &[Listing]) -> v1::Objects {
    let mut found: Vec<&Arc<Object>> = subject.and_then(|key| all.get(key)).into_iter().collect();
    for listing in listed {
        let covers = coverage(listing);
        if listing.owner_uid.is_empty() {
            found.extend(all.list(&listing.kind, &listing.namespace).filter(|object| covers(object)));
        } else {
            found.extend(all.owned_by(&listing.owner_uid).filter(|object| covers(object)));
        }
    }
    found.sort_by_key(|&object| &object.key);
    found.dedup_by(|a, b| Arc::ptr_eq(a, b));
    v1::Objects {
        items: found.iter().map(|object| v1::Json { form: Some(v1::json::Form::Raw(object.encoded())) }).collect(),
        subject: subject.map(Key::reference),
        listed: listed.to_vec(),
        answer_encoding: v1::Encoding::Raw.into(),
        ..Default::default()
    }
}

/// The test of whether a listing covers an object.
pub(super) fn coverage(listing: &Listing) -> impl Fn(&Object) -> bool {
    let requirements: Vec<Requirement> = Requirement::parse_all(&listing.label_selector).collect();
    move |object| {
        object.key.is(&listing.kind)
            && *object.key.group == *group_of(&listing.api_version)
            && (listing.namespace.is_empty() || listing.namespace == *object.key.namespace)
            && (listing.name.is_empty() || listing.name == object.name())
            && (listing.owner_uid.is_empty() || object.owners().iter().any(|owner| owner["uid"] == listing.owner_uid))
            && requirements.iter().all(|requirement| requirement.accepts(object.label(requirement.key)))
    }
}
