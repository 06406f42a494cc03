//! How a client has trimmed the objects of a kind, so that a field which it dropped is never taken for absent.

use crate::{resources, spelling};

/// Stands for the whole object.
const WHOLE: &str = "*";

#[derive(Clone, Debug)]
pub struct Trim {
    /// Empty for any.
    group: String,
    kind: String,
    /// The fields that plans read of this kind, and that the client has not kept.
    pub(super) dropped: Vec<&'static str>,
}

impl Trim {
    /// A slip in the kind or the group is an error, since it would make the dropped fields look absent.
    pub fn new(group: &str, kind: &str, kept: &[String]) -> Result<Self, &'static str> {
        let mut trim = Self { group: group.to_owned(), kind: kind.to_owned(), dropped: Vec::new() };
        let known = resources::ALL.into_iter().find(|known| trim.is_of(known.group(), known.kind));
        let is_custom =
            group.contains('.') && !group.contains('/') && kind.starts_with(|c: char| c.is_ascii_uppercase());
        let api_version = format!("{group}/v1");
        let is_slip = || {
            spelling::group_problem(&api_version, kind).is_some()
                || spelling::intended_kind(&api_version, kind).is_some()
        };
        if known.is_none() && (!is_custom || is_slip()) {
            return Err("must name a kind and its group as Kinds/Describe does, or a custom kind and its group");
        }
        let read = known.map(|known| known.fields).filter(|fields| !fields.is_empty()).unwrap_or(&[WHOLE]);
        trim.dropped = read.iter().copied().filter(|field| !kept.iter().any(|kept| keeps(kept, field))).collect();
        Ok(trim)
    }

    pub fn lacks_fields_of(&self, kind: &resources::Kind) -> bool {
        self.is_of(kind.group(), kind.kind) && !self.dropped.is_empty()
    }

    pub(super) fn is_of(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && (self.group.is_empty() || self.group == group)
    }
}

/// A path keeps all that is below it, and every choice among the entries of a list.
fn keeps(kept: &str, field: &str) -> bool {
    kept == WHOLE || field.strip_prefix(kept).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dropped(kind: &str, kept: &[&str]) -> Vec<&'static str> {
        Trim::new("", kind, &kept.iter().map(|&path| path.to_owned()).collect::<Vec<_>>()).unwrap().dropped
    }

    #[test]
    fn a_path_keeps_what_is_below_it_and_nothing_beside_it() {
        assert_eq!(dropped("Node", &["metadata", "spec.taint"]), ["spec.taints"]);
        assert_eq!(dropped("Node", &["metadata.name", "metadata.labels.zone", "spec"]), ["metadata.labels"]);
        assert!(dropped("Pod", &["metadata", "spec", "status"]).is_empty());
        assert!(!dropped("Pod", &["spec.containers.env"]).iter().any(|field| field.contains(".env")));
    }

    #[test]
    fn a_slip_in_the_kind_or_the_group_is_refused() {
        let slips = [("v1", "Pod"), ("core", "Pod"), ("", "pod"), ("", "*"), ("", ""), ("apps/v1", "ReplicaSet")];
        for (group, kind) in slips.into_iter().chain([("apps.kruise.io", "Cloneset"), ("app.kruise.io", "CloneSet")]) {
            assert!(Trim::new(group, kind, &[]).is_err(), "{group} {kind}");
        }
        assert_eq!(Trim::new("argoproj.io", "Rollout", &[]).unwrap().dropped, ["*"]);
    }

    #[test]
    fn a_kind_that_is_read_whole_takes_no_trimming() {
        assert_eq!(dropped("CloneSet", &["metadata", "spec"]), ["*"]);
        assert!(dropped("CloneSet", &["*"]).is_empty());
    }
}
