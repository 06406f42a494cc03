//! Pod specs as Kubernetes and OpenKruise store, serialise and patch them.
//!
//! Everything here works on [`serde_json::Value`] and relies on its objects keeping their keys sorted.

mod canonical;
mod defaults;
mod descriptions;
mod go_json;
mod go_types;
mod image;
mod malformed;
mod merge;
mod openapi;
mod pod_resources;
mod quantity;
mod schema;
#[cfg(test)]
mod tests;
mod unknown;
mod variables;

pub use canonical::canonical;
pub use defaults::{
    default_clone_set_template, default_kubernetes_template, default_sidecar_container, default_volume,
};
pub use go_json::{go_json_declared, go_json_sorted, revision_hash};
pub use image::same_image;
pub use malformed::Malformed;
pub use merge::{repeated_items, strategic_merge};
pub use openapi::{merge_by_name, openapi};
pub use pod_resources::{all_containers, cover_requests, fit_under_limits, limit_above_pods};
pub use quantity::{Format, Quantity, QuantityError};
pub use schema::Shape;
pub use unknown::{Unknown, check_fields};
pub use variables::{count_references, order_variables, references};
