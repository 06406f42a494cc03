//! A Kubernetes cluster in virtual time, driven by podplan.
//!
//! A [`Cluster`] has an API server, a scheduler, kubelets, Kubernetes' controllers for ReplicaSets, StatefulSets,
//! DaemonSets and Jobs, and a thin controller that asks a [`Planner`] about everything else. Time is in whole seconds, and jumps from
//! one due event to the next. The same calls always give the same run. A checker judges every write by the guarantees.
//!
//! ```no_run
//! # fn main() -> Result<(), podplan_simulator::Error> {
//! # let nodes_and_clone_set = "";
//! let mut cluster = podplan_simulator::Cluster::default();
//! cluster.apply(nodes_and_clone_set)?.settle()?;
//! cluster.guard(8, 11, 0).set_image("CloneSet/web", "app:2")?.settle()?;
//! assert_eq!(cluster.images("app"), [("app:2", 8)]);
//! # Ok(())
//! # }
//! ```

mod actions;
mod agenda;
mod api;
mod check;
mod clock;
mod cluster;
mod commands;
mod controller;
mod error;
mod events;
mod inspect;
mod key;
mod manifests;
mod native;
mod object;
mod script;
mod selector;
mod settings;
mod snapshot;
mod witness;

pub use api::{Action, Actor, Request, Status};
pub use check::{Breach, Extremes, Figures, Guarantee, Requests};
pub use clock::{START, Seconds, rfc3339, timestamp};
pub use cluster::Cluster;
pub use controller::{InProcess, Metrics, Planner, decode, encode};
pub use error::Error;
pub use events::{Event, EventKind, Observation};
pub use key::Key;
pub use manifests::Manifests;
pub use native::{ImageNames, Quirks, Resize, image_digest};
pub use object::{Object, holds};
pub use script::{Incident, Script};
pub use selector::matches_labels;
pub use settings::Settings;
pub use snapshot::LAST_APPLIED;
pub use witness::Witness;
