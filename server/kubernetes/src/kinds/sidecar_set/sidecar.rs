//! One entry of a SidecarSet's `containers` or `initContainers`.

use podplan_planner::names::LONGEST_LABEL;
use serde_json::Value;

use super::resources::{EVERY_NAME, ResourcesPolicy};
use crate::{
    Result,
    input::{Field, Meta},
    plan::{set_at, value_at},
    podspec::{Shape, canonical, default_sidecar_container},
};

/// The fields that OpenKruise adds to a container.
pub const EXTRA_FIELDS: [&str; 6] = [
    "podInjectPolicy",
    "upgradeStrategy",
    "shareVolumePolicy",
    "shareVolumeDevicePolicy",
    "transferEnv",
    "resourcesPolicy",
];
const BEFORE: &str = "BeforeAppContainer";
const AFTER: &str = "AfterAppContainer";

#[derive(Debug)]
pub struct Sidecar {
    pub name: String,
    pub image: String,
    pub is_init: bool,
    pub goes_first: bool,
    pub hot: Option<HotPair>,
    pub shares_mounts: bool,
    pub shares_devices: bool,
    pub transfers: Vec<Transfer>,
    pub resources: Option<ResourcesPolicy>,
    /// The entry as OpenKruise stores it, with every default.
    pub stored: Value,
}

/// The two containers that stand for a sidecar which is upgraded without a gap.
#[derive(Debug)]
pub struct HotPair {
    pub halves: [String; 2],
    pub empty_image: String,
}

/// Variables to copy from one of the pod's containers.
#[derive(Debug)]
pub struct Transfer {
    source: Source,
    pub names: Vec<String>,
}

#[derive(Debug)]
enum Source {
    Named(String),
    Label(String),
    Annotation(String),
}

impl Sidecar {
    pub fn read(entry: &Field<'_>, is_init: bool) -> Result<Self> {
        let name = entry.get("name").required_text()?.to_owned();
        let goes_first = entry.get("podInjectPolicy").one_of(&[(BEFORE, true), (AFTER, false)])?.unwrap_or(!is_init);
        let ends_before_the_app = is_init && entry.get("restartPolicy").text()? != "Always";
        let policy = entry.get("resourcesPolicy");
        if policy.is_set() && ends_before_the_app {
            return Err(policy.invalid("needs restartPolicy: Always on an init container"));
        }
        if policy.is_set() && !entry.get("resources").keys()?.is_empty() {
            return Err(policy.invalid("cannot be combined with resources; keep one of the two"));
        }
        Ok(Self {
            image: entry.get("image").required_text()?.to_owned(),
            is_init,
            goes_first,
            hot: HotPair::read(&entry.get("upgradeStrategy"), &name)?.filter(|_| !ends_before_the_app),
            shares_mounts: is_enabled(&entry.get("shareVolumePolicy"))?,
            shares_devices: is_enabled(&entry.get("shareVolumeDevicePolicy"))?,
            transfers: entry.get("transferEnv").items()?.iter().map(Transfer::read).collect::<Result<_>>()?,
            resources: policy.is_set().then(|| ResourcesPolicy::read(&policy)).transpose()?,
            stored: with_defaults(entry, is_init)?,
            name,
        })
    }

    /// An init container that keeps running.
    pub fn is_native(&self) -> bool {
        self.is_init && self.stored["restartPolicy"] == "Always"
    }

    /// The names of its containers in a pod.
    pub fn container_names(&self) -> &[String] {
        self.hot.as_ref().map_or(std::slice::from_ref(&self.name), |pair| &pair.halves)
    }

    pub fn list(&self) -> &'static str {
        if self.is_init { "initContainers" } else { "containers" }
    }

    /// Whether its pull policy is the one that its image's tag implies.
    pub fn pulls_by_default(&self) -> bool {
        let mut plain = serde_json::json!({"image": self.image});
        default_sidecar_container(&mut plain);
        plain["imagePullPolicy"] == self.stored["imagePullPolicy"]
    }
}

fn is_enabled(policy: &Field<'_>) -> Result<bool> {
    Ok(policy.only(&["type"])?.get("type").one_of(&[("enabled", true), ("disabled", false)])?.unwrap_or(false))
}

fn with_defaults(entry: &Field<'_>, is_init: bool) -> Result<Value> {
    let mut stored = entry.value().cloned().unwrap_or_default();
    fill_sidecar_defaults(&mut stored, is_init);
    canonical(Shape::SidecarContainer, &stored).map_err(|malformed| entry.malformed(malformed))
}

pub fn fill_sidecar_defaults(sidecar: &mut Value, is_init: bool) {
    default_sidecar_container(sidecar);
    for (path, default) in [
        (&["podInjectPolicy"][..], if is_init { AFTER } else { BEFORE }),
        (&["upgradeStrategy", "upgradeType"], "ColdUpgrade"),
        (&["shareVolumePolicy", "type"], "disabled"),
        (&["resourcesPolicy", "targetContainersNameRegex"], EVERY_NAME),
    ] {
        let applies = path[0] != "resourcesPolicy" || sidecar[path[0]].is_object();
        if applies && value_at(sidecar, path).as_str().is_none_or(str::is_empty) {
            set_at(sidecar, path, default);
        }
    }
}

impl HotPair {
    fn read(strategy: &Field<'_>, name: &str) -> Result<Option<Self>> {
        strategy.only(&["upgradeType", "hotUpgradeEmptyImage"])?;
        if strategy.get("upgradeType").one_of(&[("ColdUpgrade", false), ("HotUpgrade", true)])? != Some(true) {
            return Ok(None);
        }
        let longest = LONGEST_LABEL - "-1".len();
        if name.len() > longest {
            let problem = format!("needs a container name of at most {longest} characters, to add \"-1\" and \"-2\"");
            return Err(strategy.get("upgradeType").invalid(problem));
        }
        let empty_image = strategy.get("hotUpgradeEmptyImage").required_text()?.to_owned();
        Ok(Some(Self { halves: [format!("{name}-1"), format!("{name}-2")], empty_image }))
    }
}

impl Transfer {
    fn read(entry: &Field<'_>) -> Result<Self> {
        entry.only(&["sourceContainerName", "sourceContainerNameFrom", "envName", "envNames"])?;
        let mut names = entry.get("envNames").texts()?;
        names.push(entry.get("envName").text()?);
        names.retain(|name| !name.is_empty());
        names.sort_unstable();
        names.dedup();

        let reference = entry.get("sourceContainerNameFrom.fieldRef");
        let path = reference.get("fieldPath");
        let text = path.text()?;
        let key_in = |map: &str| Some(text.strip_prefix(map)?.strip_prefix("['")?.strip_suffix("']")?.to_owned());
        let source = match (key_in("metadata.labels"), key_in("metadata.annotations")) {
            (Some(key), _) => Source::Label(key),
            (_, Some(key)) => Source::Annotation(key),
            _ if reference.is_set() => {
                return Err(path.mistaken("must be metadata.labels['KEY'] or metadata.annotations['KEY']"));
            }
            _ => Source::Named(entry.get("sourceContainerName").text()?.to_owned()),
        };
        Ok(Self { source, names: names.into_iter().map(str::to_owned).collect() })
    }

    /// The name of the container to copy from, in this pod.
    pub fn source<'s>(&'s self, pod: &'s Meta<'_>) -> Option<&'s str> {
        match &self.source {
            Source::Named(name) => Some(name),
            Source::Label(key) => pod.labels.get(key),
            Source::Annotation(key) => pod.annotations.get(key),
        }
    }
}
