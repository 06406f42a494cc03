//! The ways in which real kubelets and container runtimes differ from the simplest possible one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::scramble;
use crate::Seconds;

/// How the kubelets behave.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Quirks {
    pub image_names: ImageNames,
    /// Images that are another tag of the same content: each with the image that it is a copy of.
    pub retags: BTreeMap<String, String>,
    /// How long a kubelet takes to act on a changed container. Until then the pod's status is stale.
    pub notice_seconds: u16,
    /// How long a deleted pod takes to stop, unless its grace period is shorter.
    pub stop_seconds: u16,
    /// Each node's clock is ahead or behind by up to this much.
    pub clock_skew_seconds: u16,
    pub resize: Resize,
    /// A container that keeps crashing shows its second exit, and never `CrashLoopBackOff`.
    pub reports_exits: bool,
}

/// What a container's status gives as its image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ImageNames {
    AsInSpec,
    /// With its registry, and without a digest if it has a tag.
    Normalised,
    /// Normalised, and the original's tag for a retag too.
    OriginalTag,
    /// Normalised, and the retag's tag for the original too.
    NewestTag,
}

/// What becomes of a change of a running pod's resources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Resize {
    Applied,
    /// The node has room a little later.
    Delayed,
    /// The node never has room, and goes on saying that it may.
    Deferred,
    Infeasible,
    /// The API server has no `resize` subresource.
    Unsupported,
}

impl Default for Quirks {
    fn default() -> Self {
        Self {
            image_names: ImageNames::Normalised,
            retags: BTreeMap::new(),
            notice_seconds: 1,
            stop_seconds: 2,
            clock_skew_seconds: 0,
            resize: Resize::Applied,
            reports_exits: false,
        }
    }
}

impl Quirks {
    /// By how much this node's clock is ahead.
    pub(super) fn skew_of(&self, node: &str) -> Seconds {
        let most = Seconds::from(self.clock_skew_seconds);
        Seconds::from(fingerprint(node) as u32) % (2 * most + 1) - most
    }

    pub(super) fn reported_name(&self, image: &str) -> String {
        let retag = || self.retags.iter().find(|(_, original)| *original == image).map(|(retag, _)| retag);
        let name = match self.image_names {
            ImageNames::AsInSpec => return image.to_owned(),
            ImageNames::Normalised => None,
            ImageNames::OriginalTag => self.retags.get(image),
            ImageNames::NewestTag => retag(),
        };
        normalised(name.map_or(image, String::as_str))
    }

    /// The `imageID` of a container with this image, which is the same for the same content.
    pub(super) fn image_id(&self, image: &str) -> String {
        let image = self.retags.get(image).map_or(image, String::as_str);
        let name = normalised(image);
        let repository = name.split('@').next().unwrap_or_default();
        let repository =
            repository.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(repository, |it| it.0);
        format!("{repository}@{}", image_digest(image))
    }
}

/// The digest that an image reference gives, or else the one that the simulated registry has for its tag.
pub fn image_digest(image: &str) -> String {
    match image.split_once('@') {
        Some((_, digest)) => digest.to_owned(),
        None => format!("sha256:{:064x}", fingerprint(&normalised(image))),
    }
}

fn normalised(image: &str) -> String {
    let has_tag = |name: &str| name.rsplit('/').next().is_some_and(|last| last.contains(':'));
    let name = match image.split_once('@') {
        Some((name, _)) if has_tag(name) => name.to_owned(),
        None if !has_tag(image) => format!("{image}:latest"),
        _ => image.to_owned(),
    };
    match name.split_once('/') {
        None => format!("docker.io/library/{name}"),
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => name,
        Some(_) => format!("docker.io/{name}"),
    }
}

pub(crate) fn fingerprint(text: &str) -> u64 {
    text.bytes().fold(0, |digest, byte| scramble(digest ^ u64::from(byte)))
}
