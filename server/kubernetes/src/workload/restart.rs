//! Whether a container has restarted on the image that was patched into its pod.
//!
//! The status cannot be matched against the spec: a runtime may report any name of an image's content, and the old
//! container goes on reporting its own until the kubelet acts. So a patch records what ran, and waits for a new container.

use podplan_planner::Time;
use serde::{Deserialize, Serialize};

use crate::{
    input::{ContainerStatus, Pod, format_time, parse_time},
    podspec::same_image,
};

/// A kubelet sees a patch within this time. A container that started before then may be the old one after a crash.
const NOTICED_WITHIN_SECONDS: u32 = 5;
/// This long after its pod's termination grace period, a container that has the wrong image has been stopped.
const STOPPED_WITHIN_SECONDS: u32 = 30;
const DEFAULT_GRACE_SECONDS: u32 = 30;
/// A container that names an abandoned image is the right one only if the wanted image is a retag of that.
const RETAG_BELIEVED_AFTER_SECONDS: u32 = 3600;
/// How far a node's clock is believed to differ from the controller's.
const CLOCK_SKEW_SECONDS: u32 = 300;
const MOST_EARLIER_IMAGES: usize = 8;

/// What a container ran when its image was patched. OpenKruise records only the `imageID`, and ignores the rest.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Replaced {
    #[serde(rename = "imageID")]
    image_id: String,
    #[serde(rename = "containerID", skip_serializing_if = "String::is_empty")]
    container_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    restart_count: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start_timestamp: Option<String>,
    /// The image's name in the status.
    #[serde(skip_serializing_if = "String::is_empty")]
    image: String,
    /// The images that the spec has had since the container is known to have had the right one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    spec_images: Vec<String>,
    /// An image that was ordered and had not started yet. If it still does, that is not the restart awaited.
    #[serde(skip_serializing_if = "String::is_empty")]
    superseded_image: String,
}

/// Ordered by how long there is to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Restart {
    Done,
    /// Done by then, unless the status changes.
    DoneAt(Time),
    Awaited,
}

impl Restart {
    pub fn ends_at(self) -> Option<Time> {
        if let Self::DoneAt(time) = self { Some(time) } else { None }
    }
}

/// A container's status beside the image that its spec has now.
struct Seen<'s> {
    pod: &'s Pod<'s>,
    status: &'s ContainerStatus<'s>,
    wanted: &'s str,
}

impl<'s> Seen<'s> {
    fn of(pod: &'s Pod<'s>, container: &str) -> Option<Self> {
        Some(Self { pod, status: pod.container_status(container)?, wanted: &pod.container(container)?.image })
    }

    fn is_running(&self) -> bool {
        self.status.ready || self.status.state.running.is_some()
    }

    fn started_at(&self) -> Option<Time> {
        self.status.state.running.as_ref()?.started_at.0
    }

    /// A container that is being stopped still reports that it runs.
    fn seconds_to_stop(&self) -> u32 {
        let grace = self.pod.value().ok().and_then(|pod| pod["spec"]["terminationGracePeriodSeconds"].as_u64());
        grace.and_then(|it| it.try_into().ok()).unwrap_or(DEFAULT_GRACE_SECONDS).saturating_add(STOPPED_WITHIN_SECONDS)
    }

    /// A pinned image is known by its digest alone, since its tag may be the old container's too.
    fn names(&self, image: &str) -> bool {
        match image.split_once('@') {
            Some((_, digest)) => [&self.status.image_id, &self.status.image].iter().any(|it| it.ends_with(digest)),
            None => same_image(&self.status.image, image),
        }
    }
}

impl Replaced {
    /// The record for a patch of this container. `pending` is that of an earlier patch which it has yet to follow.
    pub fn before_patch(pod: &Pod<'_>, container: &str, pending: Option<&Self>) -> Self {
        let ordered = pod.container(container).map(|spec| spec.image.to_string()).unwrap_or_default();
        let earlier = pending.iter().flat_map(|pending| &pending.spec_images).filter(|image| **image != ordered);
        let spec_images = earlier.take(MOST_EARLIER_IMAGES).cloned().chain([ordered.clone()]).collect();
        let Some(seen) = Seen::of(pod, container) else {
            return Self { restart_count: Some(0), spec_images, superseded_image: ordered, ..Self::default() };
        };
        Self {
            image_id: seen.status.image_id.to_string(),
            container_id: seen.status.container_id.to_string(),
            restart_count: Some(seen.status.restart_count),
            start_timestamp: seen.started_at().map(format_time),
            image: seen.status.image.to_string(),
            spec_images,
            superseded_image: if pending.is_some() || !seen.is_running() { ordered } else { String::new() },
        }
    }

    /// The container's restarts, less those before the patch and the one that the patch caused.
    pub fn restarts_since(&self, status: &ContainerStatus<'_>) -> u32 {
        self.restart_count.map_or(0, |earlier| status.restart_count.saturating_sub(earlier.saturating_add(1)))
    }

    /// Whether the status is still of the container that was there at the patch.
    pub fn is_of(&self, status: &ContainerStatus<'_>) -> bool {
        self.restart_count == Some(status.restart_count)
    }

    /// Whether the container was not running when it was patched.
    pub fn was_down(&self) -> bool {
        !self.superseded_image.is_empty()
    }

    /// The usual case, which shows without reading a date or a container's id.
    pub fn is_plainly_over(&self, pod: &Pod<'_>, container: &str) -> bool {
        pod.container_status(container).is_some_and(|status| {
            let has_restarted = self.restart_count != Some(status.restart_count);
            self.superseded_image.is_empty() && has_restarted && self.has_other_content(status)
        })
    }

    pub fn restart(&self, pod: &Pod<'_>, container: &str, patched_at: Option<Time>, now: Time) -> Restart {
        if pod.container(container).is_none() || self.is_plainly_over(pod, container) {
            return Restart::Done;
        }
        let seen = Seen::of(pod, container).filter(Seen::is_running);
        match seen.and_then(|seen| self.certain_at(&seen, patched_at.unwrap_or_default(), now)) {
            None => Restart::Awaited,
            Some(time) if time <= now => Restart::Done,
            Some(time) => Restart::DoneAt(time),
        }
    }

    fn has_other_content(&self, status: &ContainerStatus<'_>) -> bool {
        !status.image_id.is_empty() && status.image_id != self.image_id.as_str()
    }

    fn is_new(&self, seen: &Seen<'_>, patched_at: Time) -> bool {
        let (status, id) = (seen.status, seen.status.container_id.as_str());
        if !id.is_empty() && !self.container_id.is_empty() {
            return id != self.container_id;
        }
        let is_restarted = match self.restart_count {
            Some(count) => {
                let earlier_start = self.start_timestamp.as_deref().and_then(parse_time);
                status.restart_count != count || seen.started_at() != earlier_start
            }
            None => status.restart_count > 0 && seen.started_at() >= Some(patched_at),
        };
        is_restarted || self.has_other_content(status)
    }

    /// From when the running container is the right one, if it is still there. `None`: it is the old one.
    fn certain_at(&self, seen: &Seen<'_>, patched_at: Time, now: Time) -> Option<Time> {
        if !self.is_new(seen, patched_at) {
            return self.stays_for(seen).map(|seconds| patched_at.plus(seconds));
        }
        let is_named = seen.names(seen.wanted);
        if !self.superseded_image.is_empty() {
            let mut earlier = self.spec_images.iter().skip(1).chain([&self.superseded_image]);
            let doubt = match (is_named, earlier.any(|image| image != seen.wanted && seen.names(image))) {
                (true, false) => NOTICED_WITHIN_SECONDS,
                (false, true) if self.has_other_content(seen.status) => RETAG_BELIEVED_AFTER_SECONDS,
                _ => seen.seconds_to_stop(),
            };
            // A start in the future shows only that the node's clock is ahead.
            let started = seen.started_at().filter(|&started| started <= now).unwrap_or_default();
            return Some(started.clamp(patched_at, patched_at.plus(CLOCK_SKEW_SECONDS)).plus(doubt));
        }
        if self.has_other_content(seen.status) || (is_named && seen.status.image != self.image.as_str()) {
            return Some(Time::default());
        }
        let looks_old = !is_named && (seen.wanted.contains('@') || seen.started_at() < Some(patched_at));
        Some(patched_at.plus(if looks_old { seen.seconds_to_stop() } else { NOTICED_WITHIN_SECONDS }))
    }

    /// How long a container that does not look new must stay to show that no restart is coming.
    fn stays_for(&self, seen: &Seen<'_>) -> Option<u32> {
        if self.restart_count.is_some() {
            // A patch that is taken back before the kubelet has seen it restarts nothing.
            return self.spec_images.iter().any(|image| image == seen.wanted).then(|| seen.seconds_to_stop());
        }
        // By the `imageID` alone, a restart on a node whose clock is behind looks like none.
        seen.names(seen.wanted).then_some(CLOCK_SKEW_SECONDS)
    }
}
