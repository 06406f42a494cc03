//! Custom kinds: their schemas, their CustomResourceDefinitions, and conversion between their two API versions.

mod conversion;
mod definition;
pub mod parts;
mod schema;

pub use conversion::{Version, carry, deliver, move_value};
pub use definition::{Definition, Review, fix_selector, make_scalable, refine_field};
pub use schema::{Property, Schema, property};
