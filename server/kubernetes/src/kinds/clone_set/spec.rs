//! A CloneSet's spec, validated, in either API version.

use std::collections::BTreeSet;

use podplan_planner::{
    Amount, Round, Selector,
    order::Ordering,
    rollout::{Limits, Pace},
};
use serde_json::Value;

use crate::{
    Result, cost,
    input::{Field, Object},
    plan::Planning,
    podspec::{Shape, canonical},
    workload::{hooks::Hooks, ordering, switches},
};

const EXCLUDE_DRAINING_LABEL: &str = "apps.kruise.io/cloneset-scaling-exclude-preparing-delete";
const NO_DEADLINE: u32 = i32::MAX as u32;
const SPEC_FIELDS: &[&str] = &[
    "replicas",
    "selector",
    "template",
    "volumeClaimTemplates",
    "scaleStrategy",
    "updateStrategy",
    "revisionHistoryLimit",
    "minReadySeconds",
    "progressDeadlineSeconds",
    "lifecycle",
];
const ROLLING_FIELDS: [&str; 7] = [
    "partition",
    "maxUnavailable",
    "maxSurge",
    "paused",
    "priorityStrategy",
    "scatterStrategy",
    "inPlaceUpdateStrategy",
];
const PRE_DOWNLOAD_FIELDS: [&str; 3] =
    ["imagePreDownloadParallelism", "imagePreDownloadTimeoutSeconds", "imagePreDownloadMinUpdatedReadyPods"];

#[derive(Debug)]
pub struct Spec<'a> {
    pub selector: Selector,
    pub match_labels: Vec<(&'a str, &'a str)>,
    /// As Go would store it, without defaults.
    pub template: Value,
    pub topology_keys: Vec<&'a str>,
    pub claim_templates: Vec<(&'a str, &'a Value)>,
    pub history_limit: u32,
    pub min_ready_seconds: u32,
    pub deadline_seconds: Option<u32>,
    pub hooks: Hooks<'a>,
    pub pods_to_delete: BTreeSet<&'a str>,
    pub max_starting: Option<u32>,
    pub reuses_claims: bool,
    pub replaces_changed_claims: bool,
    pub replaces_draining: bool,
    pub update: Update,
}

#[derive(Debug)]
pub struct Update {
    pub limits: Limits,
    /// Whether the partition keeps a pod at any number of replicas.
    pub has_partition: bool,
    pub pace: Pace,
    pub policy: Policy,
    pub ordering: Ordering,
    pub grace_seconds: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Recreate,
    InPlaceIfPossible,
    InPlaceOnly,
}

const POLICIES: [(&str, Policy); 3] = [
    ("ReCreate", Policy::Recreate),
    ("InPlaceIfPossible", Policy::InPlaceIfPossible),
    ("InPlaceOnly", Policy::InPlaceOnly),
];

impl<'a> Spec<'a> {
    pub fn read(object: &'a Object<'a>, plan: &mut Planning<'_>) -> Result<Self> {
        let (spec, is_beta) = (object.root()?.get("spec"), object.is_beta()?);
        plan.warn_all(spec.mostly(SPEC_FIELDS)?);
        let replicas = spec.get("replicas").count()?.unwrap_or(1);
        let selector = spec.get("selector").required_selector()?;
        let template = read_template(&spec.get("template"), &selector, plan)?;
        let constraints = spec.get("template.spec.topologySpreadConstraints").items()?;

        let scale = spec.get("scaleStrategy");
        let reuse_field = if is_beta { "enablePVCReuse" } else { "disablePVCReuse" };
        scale.only(&["podsToDelete", "maxUnavailable", reuse_field, "excludePreparingDelete"])?;
        let update = Update::read(&spec.get("updateStrategy"), is_beta, replicas, plan)?;
        Ok(Self {
            match_labels: spec.get("selector.matchLabels").pairs()?,
            selector,
            template,
            topology_keys: constraints.iter().map(|c| c.get("topologyKey").required_text()).collect::<Result<_>>()?,
            claim_templates: read_claims(&spec.get("volumeClaimTemplates"))?,
            history_limit: spec.get("revisionHistoryLimit").count()?.unwrap_or(10),
            min_ready_seconds: spec.get("minReadySeconds").count()?.unwrap_or(0),
            deadline_seconds: spec.get("progressDeadlineSeconds").count()?.filter(|&seconds| seconds != NO_DEADLINE),
            hooks: Hooks::read(&spec.get("lifecycle"))?,
            pods_to_delete: scale.get("podsToDelete").texts()?.into_iter().collect(),
            max_starting: scale.get("maxUnavailable").amount()?.map(|amount| amount.of(replicas, Round::Up)),
            reuses_claims: scale.get(reuse_field).flag()? == is_beta,
            replaces_draining: scale.get("excludePreparingDelete").flag()?
                || object.meta.labels.get(EXCLUDE_DRAINING_LABEL) == Some("true")
                || plan.options.exclude_preparing_delete,
            replaces_changed_claims: plan.options.recreate_on_claim_change && update.policy != Policy::InPlaceOnly,
            update,
        })
    }
}

fn read_template(template: &Field<'_>, selector: &Selector, plan: &mut Planning<'_>) -> Result<Value> {
    let value = template.value().ok_or_else(|| template.invalid("is required"))?;
    let stored = canonical(Shape::PodTemplate, value).map_err(|malformed| template.malformed(malformed))?;
    let labels = template.get("metadata.labels");
    if let Some(unmet) = cost::unmet_by_template(selector, &labels, plan.allowance)? {
        return Err(labels.invalid(format!("must match spec.selector, which requires {unmet}")));
    }
    let containers = template.get("spec.containers");
    if containers.items()?.is_empty() {
        return Err(containers.invalid("must list at least one container"));
    }
    for container in containers.items()? {
        container.get("name").required_text()?;
        container.get("image").required_text()?;
    }
    template.get("spec.restartPolicy").one_of(&[("Always", ())])?;
    plan.warn_all(switches::ignored_in_template(template));
    Ok(stored)
}

fn read_claims<'a>(templates: &Field<'a>) -> Result<Vec<(&'a str, &'a Value)>> {
    let (mut claims, mut names) = (Vec::new(), BTreeSet::new());
    for template in templates.items()? {
        let field = template.get("metadata.name");
        let name = field.required_text()?;
        if !names.insert(name) {
            return Err(field.mistaken("must differ from the names of the other claim templates"));
        }
        claims.push((name, template.value().unwrap_or(&Value::Null)));
    }
    Ok(claims)
}

impl Update {
    fn read(strategy: &Field<'_>, is_beta: bool, replicas: u32, plan: &mut Planning<'_>) -> Result<Self> {
        let (rolling, policy_field) =
            if is_beta { (strategy.get("rollingUpdate"), "podUpdatePolicy") } else { (strategy.clone(), "type") };
        let (is_manual, policy) = if is_beta {
            strategy.only(&["type", "rollingUpdate"])?;
            let is_manual = strategy.get("type").one_of(&[("RollingUpdate", false), ("OnDelete", true)])?;
            (is_manual.unwrap_or(false), rolling.get(policy_field).one_of(&POLICIES)?)
        } else {
            let [a, b, c] = POLICIES.map(|(word, policy)| (word, Some(policy)));
            let chosen = strategy.get("type").one_of(&[a, b, c, ("OnDelete", None)])?;
            (chosen == Some(None), chosen.flatten())
        };
        rolling.only(&[&ROLLING_FIELDS[..], &[policy_field]].concat())?;
        let policy = policy.unwrap_or(Policy::Recreate);

        let in_place = rolling.get("inPlaceUpdateStrategy");
        in_place.only(&[&PRE_DOWNLOAD_FIELDS[..], &["gracePeriodSeconds"]].concat())?;
        let pre_downloads = PRE_DOWNLOAD_FIELDS.map(|name| in_place.get(name)).into_iter().filter(Field::is_set);
        plan.warn_all(pre_downloads.map(|field| field.ignored("pulling images early needs OpenKruise's node daemon")));
        Ok(Self {
            limits: read_limits(&rolling, replicas, policy, is_manual)?,
            has_partition: rolling.get("partition").amount()?.is_some_and(|kept| !kept.is_zero()),
            pace: match (is_manual, rolling.get("paused").flag()?) {
                (_, true) => Pace::Paused,
                (true, false) => Pace::Manual,
                (false, false) => Pace::Rolling,
            },
            policy,
            ordering: ordering::read(&rolling)?,
            grace_seconds: in_place.get("gracePeriodSeconds").count()?.unwrap_or(0),
        })
    }
}

fn read_limits(rolling: &Field<'_>, replicas: u32, policy: Policy, is_manual: bool) -> Result<Limits> {
    let (surge_field, unavailable_field) = (rolling.get("maxSurge"), rolling.get("maxUnavailable"));
    let surge = surge_field.amount()?.unwrap_or(Amount::ZERO);
    let unavailable = unavailable_field.amount()?.unwrap_or(Amount::percent(20));
    if surge.is_zero() && unavailable.is_zero() && replicas > 0 && !is_manual {
        return Err(
            unavailable_field.invalid("and maxSurge are both 0, so no pod could be updated; raise one to 1 or more")
        );
    }
    if policy == Policy::InPlaceOnly && !surge.is_zero() {
        return Err(surge_field.mistaken("must be 0 with InPlaceOnly, which never replaces a pod"));
    }
    Ok(Limits::resolve(replicas, rolling.get("partition").amount()?.unwrap_or(Amount::ZERO), surge, unavailable))
}
