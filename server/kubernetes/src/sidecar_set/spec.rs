//! A SidecarSet's spec, in either API version.

use std::rc::Rc;

use podplan_planner::{Amount, Reason, Selector, order::Ordering, rollout::Pace};

use super::{content::Content, memo::Memo};
use crate::{
    Result,
    input::{Field, Object},
    shared::ordering,
};

pub const VERSION_LABEL: &str = "apps.kruise.io/sidecarset-custom-version";
pub const DEFAULT_HISTORY_LIMIT: u32 = 10;
const CANARY: &str = "apps.kruise.io/sidecarset-canary";
const CANARY_BASE: &str = "apps.kruise.io/sidecarset-base";
const FIELDS: [&str; 12] = [
    "selector",
    "namespace",
    "namespaceSelector",
    "containers",
    "initContainers",
    "volumes",
    "imagePullSecrets",
    "patchPodMetadata",
    "revisionHistoryLimit",
    "injectionStrategy",
    "updateStrategy",
    "customVersion",
];

thread_local! {
    static CONTENTS: Memo<Content> = const { Memo::new() };
}

/// All of a spec but its selectors and its update strategy, which an injection may not need.
#[derive(Debug)]
pub struct Set<'a> {
    pub object: &'a Object<'a>,
    pub content: Rc<Content>,
    /// Empty if it has none.
    pub version: &'a str,
    pub pin: Option<Pinned<'a>>,
    pub history_limit: u32,
    pub warnings: Vec<Reason>,
}

#[derive(Clone, Copy, Debug)]
pub struct Pinned<'a> {
    pub target: Target<'a>,
    pub is_partial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target<'a> {
    Revision(&'a str),
    Version(&'a str),
}

#[derive(Debug)]
pub struct Strategy {
    pub is_rolling: bool,
    pub is_paused: bool,
    pub selector: Option<Selector>,
    pub partition: Amount,
    pub max_unavailable: Amount,
    pub ordering: Ordering,
}

impl<'a> Set<'a> {
    pub fn read(object: &'a Object<'a>) -> Result<Self> {
        let spec = object.root()?.get("spec");
        let warnings = spec.mostly(&FIELDS)?;
        if object.meta.name.is_empty() || object.meta.name.contains(',') {
            return Err(object.invalid("metadata.name", "must be made of letters, digits and \"-\""));
        }
        let (field, label) = (spec.get("customVersion").text()?, object.meta.labels.get(VERSION_LABEL).unwrap_or(""));
        let versions = if object.is_beta()? { [field, label] } else { [label, field] };
        let limit = spec.get("revisionHistoryLimit").integer()?;
        let injection = spec.get("injectionStrategy");
        injection.only(&["paused", "revision"])?.get("paused").flag()?;
        Ok(Self {
            object,
            content: CONTENTS.with(|memo| memo.get(object, || Content::read(&spec)))?,
            version: versions.into_iter().find(|version| !version.is_empty()).unwrap_or_default(),
            pin: Pinned::read(&injection.get("revision"))?,
            history_limit: limit.map_or(DEFAULT_HISTORY_LIMIT, |limit| limit.max(1).try_into().unwrap_or(u32::MAX)),
            warnings,
        })
    }

    pub fn name(&self) -> &'a str {
        &self.object.meta.name
    }

    /// The name of the spec's revision, if the status is recent enough to know it.
    pub fn latest_revision(&self) -> &'a str {
        let Ok(status) = self.object.value().map(|set| &set["status"]) else { return "" };
        let is_recent = status["observedGeneration"].as_i64().unwrap_or(0) >= self.object.meta.generation;
        status["latestRevision"].as_str().filter(|_| is_recent).unwrap_or_default()
    }
}

/// Needs no more of the spec to be valid, so that pausing a broken set lets pods be created again.
pub fn is_injection_paused(set: &Object<'_>) -> bool {
    set.value().is_ok_and(|set| set["spec"]["injectionStrategy"]["paused"] == true)
}

/// The set that this one is a canary of.
pub fn canary_base<'o>(set: &'o Object<'_>) -> Option<&'o str> {
    set.meta.annotations.get(CANARY_BASE).filter(|_| set.meta.annotations.get(CANARY) == Some("true"))
}

impl<'a> Pinned<'a> {
    fn read(pin: &Field<'a>) -> Result<Option<Self>> {
        pin.only(&["revisionName", "customVersion", "policy"])?;
        let target = match (pin.get("revisionName").text()?, pin.get("customVersion").text()?) {
            ("", "") if pin.is_set() => return Err(pin.invalid("must have revisionName or customVersion")),
            ("", "") => return Ok(None),
            ("", version) => Target::Version(version),
            (name, _) => Target::Revision(name),
        };
        let is_partial = pin.get("policy").one_of(&[("Always", false), ("Partial", true)])?.unwrap_or(false);
        Ok(Some(Self { target, is_partial }))
    }
}

impl Strategy {
    pub fn read(set: &Object<'_>) -> Result<Self> {
        let strategy = set.root()?.get("spec.updateStrategy");
        strategy.only(&[
            "type",
            "paused",
            "selector",
            "partition",
            "maxUnavailable",
            "priorityStrategy",
            "scatterStrategy",
        ])?;
        let selector = strategy.get("selector");
        Ok(Self {
            is_rolling: strategy.get("type").one_of(&[("RollingUpdate", true), ("NotUpdate", false)])?.unwrap_or(true),
            is_paused: strategy.get("paused").flag()?,
            selector: selector.is_set().then(|| selector.required_selector()).transpose()?,
            partition: strategy.get("partition").amount()?.unwrap_or(Amount::ZERO),
            max_unavailable: strategy.get("maxUnavailable").amount()?.unwrap_or(Amount::Pods(1)),
            ordering: ordering::read(&strategy)?,
        })
    }

    pub fn pace(&self) -> Pace {
        match (self.is_rolling, self.is_paused) {
            (false, _) => Pace::Manual,
            (true, true) => Pace::Paused,
            (true, false) => Pace::Rolling,
        }
    }
}
