//! What the table says of a kind.

use podplan_planner::{Wait, retry::Verb};

use crate::{
    Result,
    custom::Definition,
    input::Object,
    plan::{Cure, Operation, Planning},
    resources::Kind,
    workload::{
        handle::{Hold, Workload},
        past::Past,
    },
};

type PlanFn = for<'a> fn(&'a Object<'a>, &mut Planning<'a>) -> Result<()>;
/// False if there is nothing good to go by.
type SalvageFn = for<'a> fn(&'a Object<'a>, &mut Planning<'a>) -> Result<bool>;
type PastFn = for<'a> fn(&'a Object<'a>, &mut Planning<'a>) -> Result<Vec<Past>>;
type CureFn = fn(&Wait, &Object<'_>, &Planning<'_>) -> Option<Cure>;

pub struct Entry {
    pub kind: &'static Kind,
    /// As kubectl takes them.
    pub short_names: &'static [&'static str],
    pub rpc: Rpc,
    /// Kubernetes has a controller for it. So podplan moves its pods only in its Rollout's plan, if it has a Rollout.
    pub is_native: bool,
    pub reach: Reach,
    /// What its objects do to others at admission.
    pub admission: Option<AdmissionRole>,
    /// What its plans may write.
    pub(super) rights: &'static [Right],
    /// What the plans of its Rollout may write, besides the Rollout.
    pub(super) release_rights: &'static [Right],
    /// `None` for a kind of Kubernetes' own.
    pub(crate) definition: Option<&'static Definition>,
    pub(super) plan: PlanFn,
    /// Plans for a stored object that has a mistake, without updating any pod.
    pub(super) salvage: Option<SalvageFn>,
    /// The change to one of its objects that ends a wait.
    pub(super) cure: CureFn,
    /// Its revisions, oldest first. `None` for a kind that has none.
    pub(crate) past: Option<PastFn>,
    pub(super) workload: Option<&'static dyn Workload>,
}

/// A workload of Kubernetes' own that is no subject, and that a Rollout can drive.
pub struct Driven {
    pub kind: &'static Kind,
    pub short_names: &'static [&'static str],
    pub(super) release_rights: &'static [Right],
    pub(super) hold: &'static dyn Hold,
}

/// The RPC that plans for a subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rpc {
    Update,
    Spread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdmissionRole {
    InjectsPods,
    PlacesPods,
    HoldsEdits,
    GuardsPods,
}

/// The paths at which an object says what it acts on. An empty one is not there.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    pub pod_selector: &'static str,
    pub namespace: &'static str,
    pub namespace_selector: &'static str,
    /// One for each API version.
    pub targets: &'static [&'static str],
    pub disabled: &'static str,
}

impl Reach {
    pub const NONE: Self = Self { pod_selector: "", namespace: "", namespace_selector: "", targets: &[], disabled: "" };
}

/// Writes that a subject's plan may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Right {
    pub kind: &'static Kind,
    pub relation: Relation,
    pub verbs: &'static [Verb],
    /// Those that may be patched.
    pub subresources: &'static [&'static str],
}

/// How an object must be related to the subject. The API's `Relation` defines each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Itself,
    Owned,
    Orphan,
    Selected,
    Target,
    Descendant,
    Member,
    Labelled(&'static str),
}

impl Right {
    pub const fn all(kind: &'static Kind, relation: Relation) -> Self {
        Self { kind, relation, verbs: &[Verb::Create, Verb::Patch, Verb::Delete], subresources: &[] }
    }

    pub const fn patch(kind: &'static Kind, relation: Relation) -> Self {
        Self { verbs: &[Verb::Patch], ..Self::all(kind, relation) }
    }

    #[must_use]
    pub const fn and(self, subresources: &'static [&'static str]) -> Self {
        Self { subresources, ..self }
    }

    /// Whether it is for this sort of write. Whether the object is related as it must be is for the controller to check.
    pub(super) fn is_for(&self, operation: &Operation) -> bool {
        self.kind.is(&operation.target.api_version, &operation.target.name.kind)
            && match operation.subresource {
                "" => self.verbs.contains(&operation.verb),
                part => self.subresources.contains(&part),
            }
    }
}
