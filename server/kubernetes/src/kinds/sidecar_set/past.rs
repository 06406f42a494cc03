//! A SidecarSet's revisions, as they would be put back.

use std::collections::BTreeMap;

use super::{marks, revisions::Revisions, scope::Scope, spec::VERSION_LABEL};
use crate::{Result, input::Object, plan::Planning, workload::past::Past};

pub fn past<'a>(set: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<Vec<Past>> {
    let scope = Scope::read(set)?;
    scope.require_pods(plan)?;
    let Some(revisions) = Revisions::require(set, plan)? else { return Ok(Vec::new()) };
    let mut pods = BTreeMap::<usize, u32>::new();
    for pod in scope.injected_pods(&set.meta.name, plan.objects).into_iter().filter(|pod| pod.is_active()) {
        let position = marks::hash_entry(pod, marks::HASH, &set.meta.name).and_then(|entry| revisions.behind(&entry));
        position.into_iter().for_each(|position| *pods.entry(position).or_default() += 1);
    }
    let is_beta = set.is_beta()?;
    let mut all = Vec::new();
    for (position, content) in revisions.readable() {
        let revision = &revisions.history.0[position];
        let mut past = Past::of(revision.object, revision.number, pods.get(&position).copied().unwrap_or(0));
        past.spec = content.lists().into_iter().map(|(key, list)| (key.to_owned(), list)).collect();
        // The version goes with the content, or a pin on it would name the wrong revision.
        let version = revision.object.meta.labels.get(VERSION_LABEL).map(str::to_owned);
        past.spec.insert("customVersion".to_owned(), version.clone().filter(|_| is_beta).into());
        past.labels.push((VERSION_LABEL, version.filter(|_| !is_beta)));
        all.insert(0, past);
    }
    Ok(all)
}
