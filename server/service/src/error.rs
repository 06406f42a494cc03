//! The one way in which a request fails.

use std::fmt;

use podplan_api::v1::ObjectRef;
use podplan_kubernetes::{Invalid, Overrun};
use podplan_planner::printable;

use crate::answer::object_ref;

/// Bad input: which object, which field, and what would be right.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct InvalidRequest {
    /// The Kubernetes object at fault. `None`: the request itself, or an item too broken to name.
    pub object: Option<Box<ObjectRef>>,
    /// The position in `objects.items` of the item that holds it, where known.
    pub item: Option<usize>,
    /// A path within the object or, without one, within the item or the request.
    pub field: String,
    /// What is wrong and what would be right, as the rest of a sentence that starts with the field.
    pub problem: String,
}

impl InvalidRequest {
    /// A fault in a field of the request itself.
    pub fn field(field: impl Into<String>, problem: impl Into<String>) -> Self {
        let [field, problem] = [field.into(), problem.into()].map(|text| printable(text).into_owned());
        Self { object: None, item: None, field, problem }
    }
}

impl fmt::Display for InvalidRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.object.as_deref(), self.item) {
            (Some(ObjectRef { kind, namespace, name, .. }), _) if namespace.is_empty() => {
                f.write_str(&printable(format!("{kind} {name}: ")))?
            }
            (Some(ObjectRef { kind, namespace, name, .. }), _) => {
                f.write_str(&printable(format!("{kind} {namespace}/{name}: ")))?
            }
            (None, Some(item)) => write!(f, "objects.items[{item}]: ")?,
            (None, None) => {}
        }
        if self.field.is_empty() { f.write_str(&self.problem) } else { write!(f, "{} {}", self.field, self.problem) }
    }
}

/// No retry can pass and no flag helps, and a caller that batches pods splits a batch that is invalid.
impl From<Overrun> for InvalidRequest {
    fn from(overrun: Overrun) -> Self {
        Self::field("", overrun.to_string())
    }
}

impl From<Invalid> for InvalidRequest {
    fn from(Invalid { object, item, field, problem }: Invalid) -> Self {
        Self { object: object.map(|name| Box::new(object_ref(*name))), item, ..Self::field(field, problem) }
    }
}
