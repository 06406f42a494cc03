//! OpenKruise's feature gates and podplan's own options: defaults in the request, which a subject's annotations override.

use crate::{
    Invalid, Provider, Result,
    handover::Handover,
    input::{Object, is_misspelt, suggestion},
    workload::trial::gates,
};

pub(crate) const ANNOTATION_PREFIX: &str = "podplan/";
const KRUISE_NAMESPACE: &str = "kruise-namespace";
const ONE_DOMAIN: &str = "one-domain-at-a-time";
const HANDOVER: &str = "handover";
const PROVIDERS: &str = "route-providers";
/// These describe or guard the whole cluster, so no object may set them.
const REQUEST_ONLY: [&str; 7] = [
    KRUISE_NAMESPACE,
    HANDOVER,
    PROVIDERS,
    "launch-priority",
    "native-deployments",
    "ready-conditions",
    "require-annotation-allow-list",
];

macro_rules! options {
    ($($(#[$doc:meta])* $field:ident: $name:literal = $default:literal,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Options {
            $($(#[$doc])* pub $field: bool,)*
            /// Where SidecarSets' revisions and the ConfigMap `kruise-configuration` live.
            pub kruise_namespace: String,
            /// A node label whose values are updated one after another.
            pub one_domain_at_a_time: Option<String>,
            /// Those whose routes the controller may read and write.
            pub route_providers: Vec<Provider>,
            /// The move to or from OpenKruise that is asked about, in place of the subject's next step.
            pub handover: Option<Handover>,
        }

        impl Default for Options {
            fn default() -> Self {
                Self {
                    $($field: $default,)*
                    kruise_namespace: "kruise-system".to_owned(),
                    one_domain_at_a_time: None,
                    route_providers: Provider::ALL.to_vec(),
                    handover: None,
                }
            }
        }

        impl Options {
            pub const NAMES: &[&str] = &[$($name,)* KRUISE_NAMESPACE, ONE_DOMAIN, PROVIDERS, HANDOVER];

            fn switch(&mut self, name: &str) -> Option<&mut bool> {
                match name {
                    $($name => Some(&mut self.$field),)*
                    _ => None,
                }
            }
        }
    };
}

options! {
    /// Terminating pods count against the surge.
    count_terminating: "count-terminating" = false,
    /// Updates also stay within PodDisruptionBudgets, and within PodUnavailableBudgets whatever operations those guard.
    honour_disruption_budgets: "honour-disruption-budgets" = false,
    /// `controller-revision-hash` holds only the hash.
    short_hash: "short-hash" = false,
    /// Raising a partition moves updated pods back.
    partition_rollback: "partition-rollback" = false,
    /// A change of CPU or memory qualifies for an update in place.
    in_place_resize: "in-place-resize" = false,
    /// A changed label or annotation that feeds an environment variable needs a restart.
    env_from_metadata: "env-from-metadata" = true,
    /// A change of the claim templates rules an update in place out.
    recreate_on_claim_change: "recreate-on-claim-change" = false,
    /// Draining pods are replaced at once, in every CloneSet.
    exclude_preparing_delete: "exclude-preparing-delete" = false,
    /// A CloneSet's template gets OpenKruise's defaults.
    template_defaults: "template-defaults" = true,
    /// Plans write those defaults into the stored object, for a controller that has no webhook on Review.
    store_defaults: "store-defaults" = false,
    /// A SidecarSet's pinned revision goes to every new pod.
    strict_pin: "strict-pin" = false,
    /// Sidecars of several sets are ordered by name.
    sort_sidecars_by_name: "sort-sidecars-by-name" = false,
    /// `patchPodMetadata` is refused where no rule of the allow-list applies to the set.
    require_annotation_allow_list: "require-annotation-allow-list" = false,
    /// A workload stays held when its Rollout is deleted.
    keep_workload_paused: "keep-workload-paused" = false,
    /// A wait names up to 100 pods, and not only the first few.
    name_more_pods: "name-more-pods" = false,
    /// A layout that has drifted is restored by replacing pods.
    rebalance: "rebalance" = false,
    /// Kubernetes' own Deployment controller runs, so a Deployment is written to only while a Rollout holds it.
    native_deployments: "native-deployments" = false,
    /// Admission gives containers their launch order, which needs a controller that plans for such pods.
    launch_priority: "launch-priority" = false,
    /// The controller keeps the condition Ready, so the status that observes a new generation takes it back.
    ready_conditions: "ready-conditions" = false,
}

fn overrides<'o>(object: &'o Object<'_>) -> impl Iterator<Item = (&'o str, &'o str)> {
    object
        .meta
        .annotations
        .iter()
        .filter(|(key, _)| key.strip_prefix(ANNOTATION_PREFIX).is_some_and(|name| !gates::is_gate(name)))
}

fn provider(name: &str) -> std::result::Result<Provider, String> {
    let known = Provider::ALL.into_iter().find(|known| known.name() == name);
    known.ok_or_else(|| format!("has {name:.80?}; {}", suggestion(name, &Provider::ALL.map(Provider::name))))
}

/// Refuses a gate or an option under a prefix such as `podplan.io/`, where it would have no effect.
pub(crate) fn check_prefixes(object: &Object<'_>) -> Result<()> {
    let is_astray = |key: &&str| {
        key.split_once('/').is_some_and(|(prefix, name)| {
            let is_near = prefix.to_ascii_lowercase().starts_with("podplan") || is_misspelt(prefix, &["podplan"]);
            prefix != "podplan" && is_near && (gates::is_gate(name) || Options::NAMES.contains(&name))
        })
    };
    object.meta.annotations.keys().find(is_astray).map_or(Ok(()), |key| {
        Err(object.invalid(
            format!("metadata.annotations[{key:?}]"),
            format!("has no effect; did you mean the prefix {ANNOTATION_PREFIX}?"),
        ))
    })
}

impl Options {
    pub fn from_request<'a>(options: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let mut parsed = Self::default();
        for (name, value) in options {
            parsed.set(name, value).map_err(|problem| Invalid::request(format!("options[{name:?}]"), problem))?;
        }
        Ok(parsed)
    }

    /// These options as the object's annotations override them. A mistake in its gates is an error too.
    pub fn for_object(&self, object: &Object<'_>) -> Result<Self> {
        let mut options = self.clone();
        overrides(object).try_for_each(|(key, value)| options.override_with(object, key, value))?;
        gates::of(object, object)?;
        Ok(options)
    }

    /// As [`Options::for_object`], passing over the annotations that are wrong.
    #[must_use]
    pub fn for_faulty_object(&self, object: &Object<'_>) -> Self {
        let mut options = self.clone();
        overrides(object).for_each(|(key, value)| drop(options.override_with(object, key, value)));
        options
    }

    fn override_with(&mut self, object: &Object<'_>, key: &str, value: &str) -> Result<()> {
        let outcome = match key.trim_start_matches(ANNOTATION_PREFIX) {
            name if REQUEST_ONLY.contains(&name) => Err("can be set only in the request".to_owned()),
            name if is_misspelt(name, &gates::WITHOUT_METRICS) => {
                Err(format!("is not a gate; {}", suggestion(name, &gates::WITHOUT_METRICS)))
            }
            name => self.set(name, value),
        };
        outcome.map_err(|problem| object.invalid(format!("metadata.annotations[{key:?}]"), problem))
    }

    fn set(&mut self, name: &str, value: &str) -> std::result::Result<(), String> {
        match (name, self.switch(name)) {
            (_, Some(switch)) => {
                *switch = value
                    .to_lowercase()
                    .parse()
                    .map_err(|_| format!("must be \"true\" or \"false\", not {value:?}"))?;
            }
            (ONE_DOMAIN, _) if value.parse::<bool>().is_ok() => {
                return Err(
                    "must be a node label, such as \"topology.kubernetes.io/zone\", or empty for none".to_owned()
                );
            }
            (ONE_DOMAIN, _) => self.one_domain_at_a_time = Some(value.to_owned()).filter(|key| !key.is_empty()),
            (PROVIDERS, _) => {
                self.route_providers = value
                    .split(',')
                    .map(str::trim)
                    .filter(|it| !it.is_empty())
                    .map(provider)
                    .collect::<std::result::Result<_, _>>()?
            }
            (HANDOVER, _) => self.handover = Some(value.parse()?),
            (KRUISE_NAMESPACE, _) if value.is_empty() => return Err("must name a namespace".to_owned()),
            (KRUISE_NAMESPACE, _) => value.clone_into(&mut self.kruise_namespace),
            _ => return Err(format!("is not an option of this version; {}", suggestion(name, Self::NAMES))),
        }
        Ok(())
    }
}
