//! Reading objects. Pods are many, so they are parsed once into narrow structs that borrow from the request. Other
//! objects are few: only their metadata is parsed, and the rest when a plan asks for it.

mod annotations;
mod field;
mod footprint;
mod limits;
mod list;
mod meta;
mod object;
mod objects;
mod pod;
mod reader;
mod shape;
mod status;
mod summary;
mod text;
mod time;
mod value;

pub use annotations::Annotations;
pub use field::{Field, is_misspelt, suggestion};
pub use limits::{LONGEST_NAME, MOST_CONTAINERS, light_value, shortened};
pub use list::List;
pub use meta::{Meta, OwnerReference};
pub use object::{CARRIED, MAX_NESTING, Object, entries_of};
pub use objects::Objects;
pub use pod::{Container, Pod};
pub use shape::Shapes;
pub use status::{Condition, ContainerStatus};
pub use summary::{Summaries, Summary};
pub use text::{Pairs, Text};
pub use time::{Stamp, format_time, parse_time};
