//! Validating what all requests have in common.

use std::{borrow::Cow, collections::BTreeMap};

use podplan_api::v1;
use podplan_kubernetes::{
    Admission, Allowance, Name, Options,
    input::Objects,
    plan::{Context, Listing, Trim},
};
use podplan_planner::{
    Time,
    retry::{Failure, Verb},
    trial::Measurement,
};
use prost_types::Timestamp;

use crate::{InvalidRequest, Result, json, release};

const DEFAULT_OPERATIONS: u32 = 1000;
const MOST_OPERATIONS: u32 = 100_000;
const MOST_TRIMS: usize = 64;
const MOST_KEPT_PATHS: usize = 1024;
/// From 1970 to the end of 9998, so that every time in a plan can be written in RFC 3339.
const VALID_SECONDS: std::ops::Range<i64> = 0..253_370_764_800;

#[derive(Debug)]
pub struct Common<'a> {
    pub allowance: &'a Allowance<'a>,
    pub now: Time,
    pub options: Options,
    pub max_operations: u32,
    pub failures: Vec<Failure>,
    pub measurements: Vec<Measurement>,
}

impl<'a> Common<'a> {
    pub fn read(
        now: Option<Timestamp>,
        options: &BTreeMap<String, String>,
        max_operations: u32,
        failures: &[v1::Failure],
        allowance: &'a Allowance<'a>,
    ) -> Result<Self> {
        let now = now.filter(|now| VALID_SECONDS.contains(&now.seconds)).map(time);
        let now = now.ok_or_else(|| InvalidRequest::field("now", "must be a time from 1970 to 9998"))?;
        if max_operations > MOST_OPERATIONS {
            return Err(InvalidRequest::field("maxOperations", format!("must be at most {MOST_OPERATIONS}")));
        }
        Ok(Self {
            allowance,
            now,
            options: Options::from_request(options.iter().map(|(name, value)| (name.as_str(), value.as_str())))?,
            max_operations: if max_operations == 0 { DEFAULT_OPERATIONS } else { max_operations },
            failures: failures
                .iter()
                .enumerate()
                .map(|(index, failed)| failure(index, failed, now))
                .collect::<Result<_>>()?,
            measurements: Vec::new(),
        })
    }

    pub fn of_update(request: &v1::PlanUpdateRequest, allowance: &'a Allowance<'a>) -> Result<Self> {
        let common = Self::read(request.now, &request.options, request.max_operations, &request.failures, allowance)?;
        Ok(Self { measurements: release::measurements(&request.measurements)?, ..common })
    }

    /// Parses the objects, and lends them to `plan` with the subject's name.
    pub fn with_objects<T>(
        &self,
        given: &v1::Objects,
        items: &[Cow<'_, [u8]>],
        plan: impl FnOnce(Context<'_>, Option<&Name>) -> Result<T>,
    ) -> Result<T> {
        let objects = Objects::parse(items, self.allowance)?;
        let coverage = Self::coverage(given)?;
        plan(self.context(&objects, &coverage), subject_of(given).as_ref())
    }

    pub fn coverage(given: &v1::Objects) -> Result<Coverage> {
        Ok((given.listed.iter().enumerate().map(listing).collect::<Result<_>>()?, trims(&given.trimmed)?))
    }

    pub fn context<'c>(&'c self, objects: &'c Objects<'c>, (listed, trimmed): &'c Coverage) -> Context<'c> {
        let Self { now, ref options, max_operations, ref failures, ref measurements, allowance } = *self;
        Context { now, objects, listed, trimmed, options, failures, measurements, max_operations, allowance }
    }
}

/// What a request lists in full, and what it has trimmed.
type Coverage = (Vec<Listing>, Vec<Trim>);

pub fn subject_of(given: &v1::Objects) -> Option<Name> {
    given.subject.as_ref().map(|it| Name::new(&it.kind, &it.namespace, &it.name).in_group(&it.group))
}

pub fn time(timestamp: Timestamp) -> Time {
    Time(timestamp.seconds.clamp(VALID_SECONDS.start, VALID_SECONDS.end))
}

fn listing((index, given): (usize, &v1::Listing)) -> Result<Listing> {
    if given.kind.is_empty() {
        return Err(InvalidRequest::field(
            format!("objects.listed[{index}].kind"),
            "is required; \"*\" stands for all",
        ));
    }
    let v1::Listing { api_version, kind, resource, namespace, label_selector, name, owner_uid, .. } = given.clone();
    Ok(Listing { kind, api_version, resource, namespace, label_selector, name, owner_uid, fields: Vec::new() })
}

fn trims(given: &[v1::Trim]) -> Result<Vec<Trim>> {
    if given.len() > MOST_TRIMS || given.iter().map(|trim| trim.kept.len()).sum::<usize>() > MOST_KEPT_PATHS {
        let limits = format!("is above the limit of {MOST_TRIMS} entries, or of {MOST_KEPT_PATHS} paths in all");
        return Err(InvalidRequest::field("objects.trimmed", limits));
    }
    let trim = |(index, v1::Trim { group, kind, kept }): (usize, &v1::Trim)| {
        Trim::new(group, kind, kept)
            .map_err(|problem| InvalidRequest::field(format!("objects.trimmed[{index}]"), problem))
    };
    given.iter().enumerate().map(trim).collect()
}

fn failure(index: usize, given: &v1::Failure, now: Time) -> Result<Failure> {
    let required = |field: &str| InvalidRequest::field(format!("failures[{index}].{field}"), "is required");
    let v1::ObjectRef { kind, namespace, name, group } = given.target.clone().ok_or_else(|| required("target"))?;
    let verb = match given.verb() {
        v1::Verb::Create => Verb::Create,
        v1::Verb::Patch => Verb::Patch,
        v1::Verb::Delete => Verb::Delete,
        v1::Verb::Unspecified => return Err(required("verb")),
    };
    Ok(Failure {
        kind,
        namespace,
        name,
        group,
        verb,
        subresource: given.subresource.clone(),
        attempts: given.attempts.max(1),
        // A caller's clock that runs ahead must not stretch the back-off.
        failed_at: given.failed_at.map_or(now, time).min(now),
        status_reason: given.status_reason.clone(),
        message: given.message.clone(),
    })
}

/// The JSON text of pods being admitted, for their parsed form to borrow from.
pub struct Texts<'a>(Vec<Cow<'a, str>>);

impl<'a> Texts<'a> {
    pub fn of_pods(pods: &'a [v1::Admission], allowance: &Allowance<'_>) -> Result<Self> {
        allowance.admit_pods(pods.len())?;
        let text = |(index, given): (usize, &'a v1::Admission)| {
            json::text(given.pod.as_ref(), || format!("pods[{index}].pod"))
        };
        pods.iter().enumerate().map(text).collect::<Result<_>>().map(Self)
    }

    pub fn admissions(&'a self, pods: &'a [v1::Admission], allowance: &Allowance<'_>) -> Result<Vec<Admission<'a>>> {
        let read = |(index, (given, text)): (usize, (&'a v1::Admission, &'a Cow<'a, str>))| {
            let admission = Admission::new(text, &given.namespace, &given.request_id, given.dry_run);
            let admission = admission.map_err(|invalid| invalid.within(&format!("pods[{index}].pod")))?;
            Ok(admission.charge(allowance).map(|()| admission)?)
        };
        pods.iter().zip(&self.0).enumerate().map(read).collect()
    }
}
