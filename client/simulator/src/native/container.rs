//! One container of a pod, across its restarts.

use serde_json::{Value, json};

use super::quirks::{Quirks, fingerprint};
use crate::Object;
use crate::api::set_field;
use crate::clock::{Seconds, rfc3339};
use crate::object::{find, text};

/// How long a container with a crashing image runs.
const RUNS_BEFORE_CRASH: Seconds = 2;

pub(super) struct Container {
    /// The image that the kubelet last tried to start.
    pub image: String,
    pub resources: Value,
    pub fate: Fate,
    /// The last instance that ran, which the status goes on naming while another cannot be pulled.
    instance: Option<Instance>,
}

struct Instance {
    image: String,
    restarts: u64,
    started: Seconds,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    ReadyAt(Seconds),
    NeverPulled,
    Crashes,
    /// It has crashed once by the first report, and its next exit is all that the status shows.
    Exits,
}

impl Fate {
    fn crashes_at_once(self) -> u64 {
        (self == Self::Exits).into()
    }
}

impl Container {
    /// `restarts` is the count that its first instance reports.
    pub fn new(spec: &Value, fate: Fate, restarts: u64, now: Seconds) -> Self {
        let image = text(&spec["image"]).to_owned();
        let restarts = restarts + fate.crashes_at_once();
        let instance = (fate != Fate::NeverPulled).then(|| Instance { image: image.clone(), restarts, started: now });
        Self { image, resources: spec["resources"].clone(), fate, instance }
    }

    pub fn restart(&mut self, image: &str, fate: Fate, now: Seconds) {
        (self.image, self.fate) = (image.to_owned(), fate);
        if fate != Fate::NeverPulled {
            let restarts = self.instance.as_ref().map_or(0, |last| last.restarts + 1) + fate.crashes_at_once();
            self.instance = Some(Instance { image: image.to_owned(), restarts, started: now });
        }
    }

    pub fn has_run(&self) -> bool {
        self.instance.is_some()
    }

    pub fn is_ready(&self, now: Seconds) -> bool {
        matches!(self.fate, Fate::ReadyAt(time) if time <= now)
    }

    /// When its status changes by itself, which may be in the past.
    pub fn changes_at(&self) -> Option<Seconds> {
        match self.fate {
            Fate::ReadyAt(time) => Some(time),
            Fate::Crashes | Fate::Exits => Some(self.instance.as_ref()?.started + RUNS_BEFORE_CRASH),
            Fate::NeverPulled => None,
        }
    }

    pub fn status(&self, pod: &Object, name: &str, quirks: &Quirks, now: Seconds) -> Value {
        let waiting = |reason: &str| json!({"waiting": {"reason": reason}});
        let Some(Instance { image, restarts, started }) = &self.instance else {
            return json!({
                "name": name, "image": self.image, "imageID": "", "restartCount": 0, "state": waiting("ImagePullBackOff"),
            });
        };
        let started = started + quirks.skew_of(pod.node().unwrap_or_default());
        let started_at = rfc3339(started);
        let state = match self.fate {
            Fate::NeverPulled => waiting("ImagePullBackOff"),
            Fate::Crashes if self.changes_at() <= Some(now) => waiting("CrashLoopBackOff"),
            Fate::Exits if self.changes_at() <= Some(now) => {
                json!({"terminated": {"exitCode": 1, "startedAt": started_at, "finishedAt": rfc3339(started + RUNS_BEFORE_CRASH)}})
            }
            _ => json!({"running": {"startedAt": started_at}}),
        };
        let mut status = json!({
            "name": name, "image": quirks.reported_name(image), "imageID": quirks.image_id(image),
            "containerID": format!("simulated://{}-{name}-{restarts}-{}", pod.uid(), origin(image)),
            "restartCount": restarts, "state": state,
        });
        set_field(&mut status, "resources", self.resources.clone());
        status
    }
}

/// Ends a container's id, so that the checker knows what it was started from, whatever its status says.
fn origin(image: &str) -> String {
    format!("{:x}", fingerprint(image))
}

/// Whether the container that the pod's status reports was started from this spec's image.
pub(crate) fn runs_its_spec(pod: &Object, statuses: &str, spec: &Value) -> bool {
    let id = text(&find(&pod["status"][statuses], "name", text(&spec["name"]))["containerID"]);
    // A snapshot's pod has no simulated container until its kubelet first reports.
    !id.starts_with("simulated://") || id.ends_with(&origin(text(&spec["image"])))
}
