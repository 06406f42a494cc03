//! A pod being admitted, and the answer for it.

use podplan_planner::Reason;

use crate::{Name, Result, input::Pod, plan::PatchStep};

#[derive(Debug)]
pub struct Admission<'a> {
    /// Its namespace is the request's, where the pod names none.
    pub pod: Pod<'a>,
    /// Empty if the caller gave none.
    pub request_id: &'a str,
    pub dry_run: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Admitted {
    pub patch: Vec<PatchStep>,
    pub refusal: Option<Reason>,
    pub findings: Vec<Finding>,
}

/// What one SidecarSet or WorkloadSpread meant for one pod.
#[derive(Clone, Debug)]
pub struct Finding {
    pub source: Name,
    pub applied: bool,
    pub reason: Reason,
    pub revision: String,
    pub subset: String,
}

impl<'a> Admission<'a> {
    pub fn new(json: &'a str, namespace: &'a str, request_id: &'a str, dry_run: bool) -> Result<Self> {
        let mut pod = Pod::parse(json)?;
        if !namespace.is_empty() {
            pod.meta.namespace = namespace.into();
        }
        Ok(Self { pod, request_id, dry_run })
    }
}

impl Finding {
    pub fn new(source: &Name, applied: bool, reason: Reason) -> Self {
        Self { source: source.clone(), applied, reason, revision: String::new(), subset: String::new() }
    }
}
