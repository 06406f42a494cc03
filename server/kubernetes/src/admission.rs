//! A pod being admitted, and the answer for it.

use podplan_planner::Reason;

use crate::{
    Allowance, Cost, Invalid, Name, Result,
    cost::COMPARISON,
    input::{LONGEST_NAME, Pod},
    plan::PatchStep,
};

/// Of a finding or a refusal, beside its texts.
const FINDING_BYTES: usize = 320;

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
        if namespace.len() > LONGEST_NAME {
            let problem = format!("is longer than the limit of {LONGEST_NAME} bytes");
            return Err(Invalid::request("metadata.namespace", problem));
        }
        let mut pod = Pod::parse(json)?;
        if !namespace.is_empty() {
            pod.meta.namespace = namespace.into();
        }
        Ok(Self { pod, request_id, dry_run })
    }

    /// For having read it.
    pub fn charge(&self, allowance: &Allowance<'_>) -> Result<()> {
        allowance.charge(Cost::Memory, &[size_of::<Self>() + self.pod.footprint()], "pods to admit")?;
        allowance.charge(Cost::Work, &[self.pod.pairings(), COMPARISON], "pods to admit")
    }
}

impl Admitted {
    /// For answering so many pods with it.
    pub fn charge(&self, pods: usize, allowance: &Allowance<'_>) -> Result<()> {
        let patch: usize = self.patch.iter().map(PatchStep::weight).sum();
        let findings: usize = self.findings.iter().map(Finding::weight).sum();
        let refusal = self.refusal.as_ref().map_or(0, |refusal| refusal.message.len());
        let bytes = FINDING_BYTES + patch + findings + refusal;
        allowance.charge(Cost::Answer, &[pods, bytes], "the patches and findings of the pods to admit")?;
        allowance.charge(Cost::Work, &[pods, bytes], "the patches and findings of the pods to admit")
    }
}

impl Finding {
    fn weight(&self) -> usize {
        let Self { source, reason, revision, subset, .. } = self;
        FINDING_BYTES
            + source.namespace.len()
            + source.name.len()
            + reason.message.len()
            + revision.len()
            + subset.len()
    }

    pub fn new(source: &Name, applied: bool, reason: Reason) -> Self {
        Self { source: source.clone(), applied, reason, revision: String::new(), subset: String::new() }
    }
}
