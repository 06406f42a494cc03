//! Creating, rewriting, resizing and removing the subsets' workloads.

use podplan_planner::{
    Code, as_count, count_of,
    names::{digest, instance_ids},
};
use serde_json::Value;

use super::{
    United,
    children::Child,
    form::Form,
    parking::{self, PARKED},
    render::{self, PATCH_ANNOTATION, REVISION_LABEL},
    sizing::Size,
    spec::Subset,
};
use crate::{
    Result,
    input::{CARRIED, Field},
    plan::{After, Draft, Planning, Write, set_at, value_at},
    workload::{budgets::blocked, native, release::hold},
};

/// On a workload: by how many pods its `maxUnavailable` is raised, because other subsets have stand-ins for them.
const STAND_INS: &str = "podplan.state/stand-ins";
/// With an id, the name of a StatefulSet's revision must fit in a label.
const LONGEST_PREFIX: usize = 46;

/// `recorded` is the write of the template's revision.
pub fn write(united: &United<'_, '_>, recorded: After, plan: &mut Planning<'_>) -> Result<()> {
    let mut subsets: Vec<_> =
        united.spec.subsets.iter().zip(&united.children.of_subsets).zip(&united.sizing.subsets).collect();
    // A plan that is cut short leaves too many pods, and not too few.
    subsets.sort_by_key(|((_, child), size)| child.as_ref().is_some_and(|child| size.now < child.size));
    for ((subset, child), size) in subsets {
        plan.allowance.go_on()?;
        match child {
            None => create(united, subset, size.now, recorded, plan)?,
            Some(child) if child.object.meta.is_terminating() => {}
            Some(child) if child.is_orphan() => {
                let mut draft = Draft::of(&child.form.kind(true), child.object)?;
                draft.adopt(united.object);
                plan.patch(
                    &mut draft,
                    Write::new(
                        Code::Adopted,
                        format!("it has the labels of subset {}, and no controller", subset.name),
                    ),
                );
            }
            Some(child) => update(united, subset, child, size, recorded, plan)?,
        }
    }
    let retiring = united.children.retiring.iter().zip(&united.sizing.retiring);
    retiring
        .filter(|(child, _)| !child.object.meta.is_terminating())
        .try_for_each(|(child, &size)| retire(child, size, plan))
}

fn rendered(united: &United<'_, '_>, subset: &Subset<'_>, is_beta: bool, plan: &Planning<'_>) -> Result<Value> {
    let mut workload = render::workload(united.object, united.spec, subset, &united.revisions.update, plan)?;
    if let Some(definition) = united.spec.form.definition().filter(|_| !is_beta) {
        (definition.to_alpha)(&mut workload);
    }
    Ok(workload)
}

/// In the UnitedDeployment's own API version, which the cluster is known to serve.
fn create(
    united: &United<'_, '_>,
    subset: &Subset<'_>,
    size: u32,
    recorded: After,
    plan: &mut Planning<'_>,
) -> Result<()> {
    if plan.is_full() {
        return Ok(());
    }
    let (meta, form, is_beta) = (&united.object.meta, united.spec.form, united.object.is_beta()?);
    let (kind, mut workload) = (form.kind(is_beta), rendered(united, subset, is_beta, plan)?);
    // A subset gets the same name again, and so a StatefulSet its claims.
    let prefix: String =
        format!("{}-{}", meta.name, subset.name).replace('.', "-").chars().take(LONGEST_PREFIX).collect();
    let mut names = instance_ids(digest(&[&meta.namespace, &meta.name, subset.name, form.key()]))
        .map(|id| format!("{prefix}-{id}"));
    let is_taken = |name: &str| plan.objects.contains(kind.kind, &meta.namespace, name);
    // A name that is reported as taken may be this subset's own workload, which the view does not show yet.
    let is_refused = |name: &str| plan.failures.has_name_stayed_taken(kind.kind, &meta.namespace, name);
    set_at(&mut workload, &["metadata", "name"], names.find(|name| !is_taken(name) && !is_refused(name)));
    set_at(&mut workload, &["metadata", "namespace"], meta.namespace.as_str());
    set_at(&mut workload, &["metadata", "ownerReferences"], vec![united.object.controller_reference()]);
    resize(&mut workload, (form, is_beta), size, subset.partition);
    let write = Write::new(Code::SubsetCreated, format!("subset {} is due {}", subset.name, count_of(size, "pod")));
    plan.create(&kind, workload, write.after([recorded]));
    Ok(())
}

fn resize(workload: &mut Value, (form, is_beta): (Form, bool), size: u32, partition: u32) {
    set_at(workload, &["spec", "replicas"], size);
    let (path, partition) = (form.rolling(is_beta, "partition"), partition.min(size));
    if form.has_partition(workload) && (partition > 0 || !value_at(workload, &path).is_null()) {
        set_at(workload, &path, partition);
    }
}

/// Whether it has another revision or another patch than its subset.
pub fn is_outdated(united: &United<'_, '_>, subset: &Subset<'_>, child: &Child<'_>) -> bool {
    let meta = &child.object.meta;
    let patch = meta.annotations.get(PATCH_ANNOTATION).and_then(|text| serde_json::from_str::<Value>(text).ok());
    let patch = patch.filter(|patch| patch.as_object().is_some_and(|fields| !fields.is_empty()));
    meta.labels.get(REVISION_LABEL) != Some(&united.revisions.update)
        || patch.as_ref() != subset.patch
        || meta.annotations.get(PARKED).is_some()
}

/// A Deployment has no partition, so any keeps all of its pods.
pub fn is_kept_whole(subset: &Subset<'_>, child: &Child<'_>) -> bool {
    child.form == Form::Deployment && subset.partition > 0
}

fn update(
    united: &United<'_, '_>,
    subset: &Subset<'_>,
    child: &Child<'_>,
    size: &Size,
    recorded: After,
    plan: &mut Planning<'_>,
) -> Result<()> {
    let (mut draft, shape) = (Draft::of(&child.form.kind(true), child.object)?, (child.form, child.is_beta()));
    let is_outdated = is_outdated(united, subset, child);
    let is_parked = size.now == 0 && parking::park(united, (subset, child), is_outdated, &mut draft, plan)?;
    if size.now == 0 && plan.lacks_objects() {
        return Ok(());
    }
    let rewrites = is_outdated && !is_parked && !is_kept_whole(subset, child);
    if rewrites {
        rewrite(&mut draft, rendered(united, subset, child.is_beta(), plan)?);
    }
    if hold::is_marked(child.object) {
        // Its Rollout moves its partition.
        draft.set(&["spec", "replicas"], size.now);
    } else {
        resize(&mut draft.body, shape, size.now, subset.partition);
        allow_for_stand_ins(united, child, size, &mut draft)?;
    }
    let sizes = format!("subset {} is due {}", subset.name, count_of(size.due, "pod"));
    let write = match rewrites {
        true => {
            Write::new(Code::SubsetUpdated, format!("its template or its patch has changed; {sizes}")).after([recorded])
        }
        false => Write::new(Code::SubsetResized, format!("{sizes}, with the partition {}", subset.partition)),
    };
    let is_behind = child.reported("updatedReplicas").saturating_add(subset.partition) < child.size;
    match (plan.patch(&mut draft, write), child.form) {
        (After::Nothing, Form::StatefulSet) => native::assist(child.object, &child.pods, plan),
        (After::Nothing, _) if is_behind && !child.pods.is_empty() => {
            blocked::explain(child.object, &child.pods, 0, plan)
        }
        _ => Ok(()),
    }
}

/// The spec is replaced but for its selector, which cannot be. Labels and annotations are only added.
fn rewrite(draft: &mut Draft, mut wanted: Value) {
    set_at(&mut wanted, &["spec", "selector"], draft.body["spec"]["selector"].clone());
    draft.set(&["spec"], wanted["spec"].clone());
    [CARRIED, STAND_INS, PARKED].into_iter().for_each(|key| draft.remove_annotation(key));
    for map in ["labels", "annotations"] {
        for (key, value) in wanted["metadata"][map].as_object().into_iter().flatten() {
            draft.set(&["metadata", map, key], value.clone());
        }
    }
}

/// Reserved pods that cannot run would spend the workload's whole budget, and its update would never end.
fn allow_for_stand_ins(united: &United<'_, '_>, child: &Child<'_>, size: &Size, draft: &mut Draft) -> Result<()> {
    let (spec, form) = (united.spec, child.form);
    let down = child
        .pods
        .iter()
        .zip(&size.outlook.reserved)
        .filter(|(pod, is_reserved)| **is_reserved && pod.ready_since().is_none());
    let surplus = (united.sizing.available - size.available).saturating_add(size.now).saturating_sub(spec.replicas);
    let stand_ins = surplus.min(as_count(down.count()));
    let path = form.rolling(child.is_beta(), "maxUnavailable");
    if stand_ins > 0 && spec.template["spec"]["strategy"]["type"] != "Recreate" {
        let own = form.max_unavailable(&Field::root(&united.object.name(), &spec.template), size.now)?;
        draft.set(&path, own.saturating_add(stand_ins));
        draft.set_annotation(STAND_INS, &stand_ins.to_string());
    } else if draft.body["metadata"]["annotations"][STAND_INS].is_string() {
        match value_at(&spec.template, &form.rolling(true, "maxUnavailable")) {
            Value::Null => draft.remove(&path),
            own => draft.set(&path, own.clone()),
        }
        draft.remove_annotation(STAND_INS);
    }
    Ok(())
}

/// It is scaled in before it is deleted, so that its pods go by its own rules and hooks.
fn retire(child: &Child<'_>, size: u32, plan: &mut Planning<'_>) -> Result<()> {
    let kind = child.form.kind(child.is_beta());
    if child.size == 0 && child.pods.is_empty() {
        plan.delete(
            &kind,
            &child.object.meta,
            Write::new(Code::SubsetRemoved, "no subset needs it, and it has no pods left"),
        );
    } else {
        let mut draft = Draft::of(&kind, child.object)?;
        draft.set(&["spec", "replicas"], size);
        keep_claims(child, &mut draft.body);
        plan.patch(&mut draft, Write::new(Code::SubsetResized, "no subset needs it, so it hands over to the others"));
    }
    Ok(())
}

/// A hand-over is no scale-in of the user's, so `whenDeleted` alone decides about a StatefulSet's claims.
fn keep_claims(child: &Child<'_>, workload: &mut Value) {
    const WHEN_SCALED: [&str; 3] = ["spec", "persistentVolumeClaimRetentionPolicy", "whenScaled"];
    let (conversion, mut beta) = (child.form.definition().filter(|_| !child.is_beta()), workload.clone());
    conversion.inspect(|it| (it.to_beta)(&mut beta));
    if value_at(&beta, &WHEN_SCALED) == "Delete" {
        set_at(&mut beta, &WHEN_SCALED, "Retain");
        conversion.inspect(|it| (it.to_alpha)(&mut beta));
        *workload = beta;
    }
}
