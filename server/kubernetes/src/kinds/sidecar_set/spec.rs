//! A SidecarSet's spec, in either API version.

use std::{ops::Deref, rc::Rc};

use podplan_planner::{Amount, Reason, Selector, order::Ordering, rollout::Pace};

use super::{content::Content, revisions::Revisions, schema};
use crate::{
    Result,
    input::{Field, Object, is_misspelt},
    workload::{keys::short_hash, memo::Memo, ordering, trial::record},
};

pub const VERSION_LABEL: &str = "apps.kruise.io/sidecarset-custom-version";
pub const DEFAULT_HISTORY_LIMIT: u32 = 10;
const CANARY: &str = "apps.kruise.io/sidecarset-canary";
const CANARY_BASE: &str = "apps.kruise.io/sidecarset-base";

thread_local! {
    static SPECS: Memo<Spec> = const { Memo::new() };
}

/// A set with a valid spec. Its selectors are read apart, and its update strategy may still be at fault.
#[derive(Debug)]
pub struct Set<'a> {
    pub object: &'a Object<'a>,
    spec: Rc<Spec>,
    is_beta: bool,
    /// The revision that stands in for a spec that has a mistake, or is aborted.
    pub last_good: Option<&'a str>,
    pub is_aborted: bool,
}

#[derive(Debug)]
pub struct Spec {
    pub content: Content,
    pub history_limit: u32,
    pub warnings: Vec<Reason>,
    /// An injection may not need it.
    pub strategy: Result<Strategy>,
    custom_version: String,
    pin: Option<Pin>,
}

/// `injectionStrategy.revision`, with at least one of its two texts.
#[derive(Debug)]
struct Pin {
    revision: String,
    version: String,
    is_partial: bool,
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

impl Spec {
    fn read(object: &Object<'_>) -> Result<Self> {
        let (name, root) = (object.name(), object.spec_alone()?);
        let spec = Field::root(&name, &root).get("spec");
        let (warnings, strategy) = match schema::SPEC.check_spec(&spec) {
            // The schema has it last, so all else has passed.
            Err(invalid) if invalid.field.starts_with("spec.updateStrategy.") => (Vec::new(), Err(invalid)),
            checked => (checked?, Strategy::read(&spec.get("updateStrategy"))),
        };
        let limit = spec.get("revisionHistoryLimit").integer()?;
        let injection = spec.get("injectionStrategy");
        injection.get("paused").flag()?;
        Ok(Self {
            custom_version: spec.get("customVersion").text()?.to_owned(),
            content: Content::read(&spec)?,
            pin: Pin::read(&injection.get("revision"))?,
            history_limit: limit.map_or(DEFAULT_HISTORY_LIMIT, |limit| limit.max(1).try_into().unwrap_or(u32::MAX)),
            strategy,
            warnings,
        })
    }
}

impl Deref for Set<'_> {
    type Target = Spec;

    fn deref(&self) -> &Spec {
        &self.spec
    }
}

impl<'a> Set<'a> {
    pub fn read(object: &'a Object<'a>) -> Result<Self> {
        if object.meta.name.is_empty() || object.meta.name.contains(',') {
            return Err(object.invalid("metadata.name", "must be made of letters, digits and \"-\""));
        }
        let is_beta = object.is_beta()?;
        object.charge_spec()?;
        let spec = SPECS.with(|memo| memo.get(&object.meta.name, object.spec_json(), || Spec::read(object)))?;
        super::cost::charge_patterns(&spec.content, object.allowance())?;
        Ok(Self { object, spec, is_beta, last_good: None, is_aborted: false })
    }

    /// The set as its newest revision has it, with its upgrade paused. Its pin holds, so without a readable
    /// one there is no telling which revision is the good one.
    pub fn last_good(object: &'a Object<'a>, revisions: &Revisions<'a>) -> Option<Self> {
        let revision = revisions.history.0[revisions.readable().next()?.0].object;
        let injection = object.root().ok()?.get("spec").as_meant("injectionStrategy");
        let is_understood = |key: &&str| is_misspelt(key, &["paused", "revision"]);
        injection.keys().ok()?.iter().all(is_understood).then_some(())?;
        let spec = Spec {
            content: Content::read(&revision.root().ok()?.get("data.spec")).ok()?,
            history_limit: u32::MAX,
            warnings: Vec::new(),
            strategy: Ok(Strategy::paused()),
            custom_version: String::new(),
            pin: Pin::read(&injection.as_meant("revision")).ok()?,
        };
        Some(Self {
            object,
            spec: Rc::new(spec),
            is_beta: false,
            last_good: Some(&revision.meta.name),
            is_aborted: false,
        })
    }

    /// If its revision, which has this name, is aborted: the set as the stable one has it. Nothing is pinned, held back
    /// or pruned.
    pub fn after_abort(&self, revision: &str, revisions: &Revisions<'a>) -> Option<Self> {
        let trial = record::read(self.object)?;
        let stable = trial.stand_in_for(short_hash(revision))?;
        let stable = revisions.history.0.iter().find(|it| short_hash(it.name()) == stable)?.object;
        let strategy = self.strategy.as_ref().ok().filter(|_| self.last_good.is_none()).map(|own| Strategy {
            is_paused: false,
            selector: None,
            partition: Amount::ZERO,
            ordering: own.ordering.clone(),
            ..*own
        });
        let spec = Spec {
            content: Content::read(&stable.root().ok()?.get("data.spec")).ok()?,
            history_limit: u32::MAX,
            warnings: Vec::new(),
            strategy: Ok(strategy.unwrap_or_else(Strategy::paused)),
            custom_version: String::new(),
            pin: None,
        };
        Some(Self { spec: Rc::new(spec), last_good: Some(&stable.meta.name), is_aborted: true, ..*self })
    }

    /// Empty if it has none.
    pub fn version(&self) -> &str {
        let (field, label) = (self.custom_version.as_str(), self.object.meta.labels.get(VERSION_LABEL).unwrap_or(""));
        let versions = if self.is_beta { [field, label] } else { [label, field] };
        versions.into_iter().find(|version| !version.is_empty()).unwrap_or_default()
    }

    pub fn pin(&self) -> Option<Pinned<'_>> {
        let Pin { revision, version, is_partial } = self.spec.pin.as_ref()?;
        let target = if revision.is_empty() { Target::Version(version) } else { Target::Revision(revision) };
        Some(Pinned { target, is_partial: *is_partial })
    }

    pub fn name(&self) -> &'a str {
        &self.object.meta.name
    }

    /// The name of the spec's revision, if the status is recent enough to know it.
    pub fn latest_revision(&self) -> String {
        if let Some(name) = self.last_good {
            return name.to_owned();
        }
        let status = self.object.status();
        let is_recent = status["observedGeneration"].as_i64().unwrap_or(0) >= self.object.meta.generation;
        status["latestRevision"].as_str().filter(|_| is_recent).unwrap_or_default().to_owned()
    }
}

/// The set that this one is a canary of.
pub fn canary_base<'o>(set: &'o Object<'_>) -> Option<&'o str> {
    set.meta.annotations.get(CANARY_BASE).filter(|_| set.meta.annotations.get(CANARY) == Some("true"))
}

impl Pin {
    fn read(pin: &Field<'_>) -> Result<Option<Self>> {
        let (revision, version) = match (pin.as_meant("revisionName").text()?, pin.as_meant("customVersion").text()?) {
            ("", "") if pin.is_set() => return Err(pin.invalid("must have revisionName or customVersion")),
            ("", "") => return Ok(None),
            (revision, version) => (revision.to_owned(), version.to_owned()),
        };
        let is_partial = pin.get("policy").one_of(&[("Always", false), ("Partial", true)])?.unwrap_or(false);
        Ok(Some(Self { revision, version, is_partial }))
    }
}

impl Strategy {
    fn paused() -> Self {
        let (partition, max_unavailable, ordering) = (Amount::ZERO, Amount::Pods(1), Ordering::default());
        Self { is_rolling: true, is_paused: true, selector: None, partition, max_unavailable, ordering }
    }

    fn read(strategy: &Field<'_>) -> Result<Self> {
        let selector = strategy.get("selector");
        Ok(Self {
            is_rolling: strategy.get("type").one_of(&[("RollingUpdate", true), ("NotUpdate", false)])?.unwrap_or(true),
            is_paused: strategy.get("paused").flag()?,
            selector: selector.is_set().then(|| selector.required_selector()).transpose()?,
            partition: strategy.get("partition").amount()?.unwrap_or(Amount::ZERO),
            max_unavailable: strategy.get("maxUnavailable").amount()?.unwrap_or(Amount::Pods(1)),
            ordering: ordering::read(strategy)?,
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
