//! A Deployment's revisions, which are its ReplicaSets.

use podplan_planner::as_count;

use super::Deployment;
use crate::{
    Result,
    input::Object,
    plan::{Planning, remove_at},
    workload::{keys::TEMPLATE_HASH_LABEL, past::Past},
};

pub fn past<'a>(object: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<Vec<Past>> {
    let Some(Deployment { sets, .. }) = Deployment::read(object, plan)? else { return Ok(Vec::new()) };
    let mut all = Vec::new();
    for set in sets.all.iter().filter(|set| !set.object.meta.is_terminating()) {
        let mut template = set.object.value()?["spec"]["template"].clone();
        remove_at(&mut template, &["metadata", "labels", TEMPLATE_HASH_LABEL]);
        let (number, pods) = (set.revision.try_into().unwrap_or(i64::MAX), as_count(sets.pods_of(set.hash()).len()));
        all.push(Past { hash: set.hash().to_owned(), ..Past::of(set.object, number, pods).with_template(template) });
    }
    all.sort_by_key(|past| past.number);
    Ok(all)
}
