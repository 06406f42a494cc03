//! The extra Deployment of the canary style. Its Rollout owns it, and its pods are never promoted.

use podplan_planner::{
    Code, Verdict,
    names::{label_value, with_digest},
    release::{ReleaseLimit, Style},
};
use serde_json::{Value, json};

use super::Deployment;
use crate::{
    Result,
    input::{Field, Object, Pod},
    plan::{After, Draft, Listing, Planning, Write, map_at, set_at},
    resources::{BATCH_RELEASE, DEPLOYMENT},
    workload::{
        release::{Release, limit},
        template,
    },
};

const LABEL: &str = "rollouts.kruise.io/canary-deployment";
const KRUISE_FINALIZER: &str = "finalizer.rollouts.kruise.io/batch-release";

#[derive(Default)]
pub struct Canaries<'a> {
    all: Vec<Deployment<'a>>,
    /// The position of the one with the template. The others are left from earlier ones.
    current: Option<usize>,
    template: Value,
}

impl<'a> Canaries<'a> {
    /// They are of no use while the plan lacks objects.
    pub fn read(release: &Release<'a>, main: &Object<'_>, plan: &mut Planning<'a>) -> Result<Self> {
        if release.strategy.style != Style::Canary && limit::of(main).is_none_or(|limit| limit.style != Style::Canary) {
            return Ok(Self::default());
        }
        let (namespace, label) = (&main.meta.namespace, label_value(&main.meta.name));
        plan.require(listing(namespace, &main.meta.name))?;
        let is_its = |it: &&Object<'_>| {
            it.meta.labels.get(LABEL) == Some(&label)
                && (it.meta.is_controlled_by(release.object) || is_inherited(it, release))
        };
        let mut all = Vec::new();
        for object in plan.objects.in_namespace(&DEPLOYMENT, namespace).filter(is_its) {
            all.extend(Deployment::read(object, plan)?);
        }
        let mut template = main.value()?["spec"]["template"].clone();
        for (map, patched) in [("labels", &release.patch.labels), ("annotations", &release.patch.annotations)] {
            patched.iter().for_each(|(key, value)| set_at(&mut template, &["metadata", map, key], value.clone()));
        }
        let wanted = template::comparable(&Field::root(&main.name(), &template))?;
        let current = all.iter().position(|it| it.spec.comparable == wanted && !it.object.meta.is_terminating());
        Ok(Self { all, current, template })
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn current(&self) -> Option<&Deployment<'a>> {
        self.all.get(self.current?)
    }

    pub fn outdated_pods(&self) -> impl Iterator<Item = &'a Pod<'a>> {
        let outdated = self.all.iter().enumerate().filter(|(position, _)| Some(*position) != self.current);
        outdated.flat_map(|(_, canary)| canary.pods())
    }

    /// Gives the current one this size, and takes the others away. `None` leaves its size as it is.
    pub fn resize(
        &self,
        release: &Release<'_>,
        main: &Deployment<'_>,
        size: Option<u32>,
        after: After,
        plan: &mut Planning<'_>,
    ) -> Result<()> {
        for (position, canary) in self.all.iter().enumerate() {
            let size = if Some(position) == self.current { size.unwrap_or(canary.spec.replicas) } else { 0 };
            canary.resize_canary(release, size, after, plan)?;
        }
        if let Some(size) = size.filter(|&size| size > 0 && self.current.is_none()) {
            let write = Write::new(Code::Canary, format!("it runs the step's {size} new pods")).after([after]);
            plan.create(&DEPLOYMENT, self.body(release, main, size)?, write);
        }
        Ok(())
    }

    /// The size that a limit asks for. `None`: the one that it has, until the main Deployment can do without it.
    pub fn size_under(limit: &ReleaseLimit, main: &Deployment<'_>, plan: &Planning<'_>) -> Option<u32> {
        let (limits, updated) = (main.spec.limits(), main.sets.updated());
        let is_done = !main.sets.has_active_old() && limits.is_proved_by(updated, updated, main.available(plan));
        match limit.style {
            Style::Canary if limit.keeps_old => Some(limit.wanted(limits.replicas)),
            Style::Canary if !limit.size.is_zero() && !is_done => None,
            _ => Some(0),
        }
    }

    fn body(&self, release: &Release<'_>, main: &Deployment<'_>, size: u32) -> Result<Value> {
        let (meta, mut selector) = (&main.object.meta, main.object.value()?["spec"]["selector"].clone());
        for (key, value) in map_at(&mut selector, &["matchLabels"]) {
            release.patch.labels.get(key).into_iter().for_each(|patched| value.clone_from(patched));
        }
        let content = template::comparable(&Field::root(&main.object.name(), &self.template))?.to_string();
        Ok(json!({
            "metadata": {
                "name": with_digest(&format!("{}-canary", &*meta.name), &format!("{} {content}", &*meta.name)),
                "namespace": &*meta.namespace, "labels": {LABEL: label_value(&meta.name)},
                "ownerReferences": [release.object.controller_reference()],
            },
            "spec": {"replicas": size, "selector": selector, "template": self.template, "minReadySeconds": main.spec.min_ready_seconds},
        }))
    }
}

fn listing(namespace: &str, main: &str) -> Listing {
    Listing { label_selector: format!("{LABEL}={}", label_value(main)), ..Listing::of(&DEPLOYMENT, namespace) }
}

/// Without their main Deployment, pods that nobody has approved would get all the traffic.
pub fn delete_all(release: &Release<'_>, main: &str, plan: &mut Planning<'_>) -> Result<()> {
    let (namespace, objects) = (&release.object.meta.namespace, plan.objects);
    if release.strategy.style == Style::Canary && plan.require(listing(namespace, main))? {
        for canary in objects.in_namespace(&DEPLOYMENT, namespace).filter(|it| it.meta.is_controlled_by(release.object))
        {
            plan.delete_once(&DEPLOYMENT, canary, Write::new(Code::Canary, format!("Deployment {main} is gone")));
        }
    }
    Ok(())
}

/// Kruise Rollouts' is its BatchRelease's until that has gone, and then nobody's.
fn is_inherited(canary: &Object<'_>, release: &Release<'_>) -> bool {
    canary.meta.controller().map_or_else(
        || canary.meta.finalizers.iter().any(|finalizer| **finalizer == *KRUISE_FINALIZER),
        |owner| *owner.kind == *BATCH_RELEASE.kind && *owner.name == *release.object.meta.name,
    )
}

impl Deployment<'_> {
    /// It goes only after its pods, which could otherwise get traffic while no plan sees them.
    fn resize_canary(&self, release: &Release<'_>, size: u32, after: After, plan: &mut Planning<'_>) -> Result<()> {
        let (meta, mut draft) = (&self.object.meta, Draft::of(&DEPLOYMENT, self.object)?);
        if meta.controller().is_none() {
            draft.adopt(release.object);
            draft.set_finalizer(KRUISE_FINALIZER, false);
            plan.patch(&mut draft, Write::new(Code::Inherited, "its BatchRelease is gone"));
        } else if !meta.is_controlled_by(release.object) {
            plan.wait(
                Code::WorkloadBehind,
                Verdict::Progressing,
                format!("{} is still its BatchRelease's", self.object.name()),
            );
        } else if size != self.spec.replicas {
            draft.set(&["spec", "replicas"], size);
            let why = format!("from {} to {size} pods", self.spec.replicas);
            plan.patch(&mut draft, Write::new(Code::Canary, why).after([after]));
        } else if size == 0 && self.pods().next().is_none() && self.sets.all.iter().all(|set| set.size == 0) {
            plan.delete_once(&DEPLOYMENT, self.object, Write::new(Code::Canary, "it has no pods left").after([after]));
        } else if size == 0 {
            plan.wait(Code::PodsTerminating, Verdict::Progressing, format!("{} still has pods", self.object.name()));
        }
        Ok(())
    }
}
