//! Reading objects. Pods are many, so they are parsed once into narrow structs that borrow from the request. Other
//! objects are few: only their metadata is parsed, and the rest when a plan asks for it.

mod annotations;
mod field;
mod meta;
mod object;
mod objects;
mod pod;
pub(crate) mod scan;
mod scan_pod;
mod shared;
mod text;
mod value;

pub use annotations::Annotations;
pub use field::{Field, suggestion};
pub use meta::{Meta, OwnerReference};
pub use object::{MAX_NESTING, Object};
pub use objects::Objects;
pub use pod::{Condition, Container, ContainerStatus, Pod};
pub use shared::Shared;
pub use text::{Pairs, Stamp, Text, format_time, parse_time};
