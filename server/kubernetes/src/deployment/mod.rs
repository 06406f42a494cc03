//! Deployment, and the partition-style Rollout of a Deployment or a CloneSet.

use serde_json::Value;

use crate::{
    Result,
    input::{Object, Objects},
    plan::Planning,
};

pub fn plan<'a>(subject: &'a Object<'a>, _plan: &mut Planning<'a>) -> Result<()> {
    Err(subject.invalid("kind", "is not planned yet"))
}

pub fn plan_rollout<'a>(subject: &'a Object<'a>, _plan: &mut Planning<'a>) -> Result<()> {
    Err(subject.invalid("kind", "is not planned yet"))
}

pub fn hold_edit(edited: &Object<'_>, _stored: &Object<'_>, _plan: &mut Planning<'_>) -> Result<Vec<Value>> {
    Err(edited.invalid("kind", "is not planned yet"))
}

/// The Rollout that refers to this workload.
pub fn rollout_of<'a>(_objects: &'a Objects<'a>, _workload: &Object<'_>) -> Option<&'a Object<'a>> {
    None
}
