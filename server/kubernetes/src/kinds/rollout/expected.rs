//! An edit of the workload that has been admitted, and may not be stored yet.
//!
//! Admission notes it on the Rollout first. So the Rollout never looks done with a template that it has not seen, and is
//! not gone before a hold that it must lift arrives.

use podplan_planner::{Code, Time, Verdict, Wait};
use serde_json::Value;

use crate::{
    Result,
    input::{Object, parse_time},
    plan::{Draft, Planning, Write},
    resources::ROLLOUT,
    workload::{
        conditions::{self, Condition},
        release::{FINALIZER, status::EDIT_ADMITTED},
    },
};

/// The API server gives a write up after 34 seconds.
const STORED_WITHIN_SECONDS: u32 = 40;
const REPLACES: &str = "a new template is to replace generation ";

/// The status is written only to the Rollout as it was seen, so one that has since been deleted holds nothing.
pub fn reserve(rollout: &Object<'_>, stored: &Object<'_>, plan: &mut Planning<'_>) -> Result<()> {
    let (mut draft, now) = (Draft::of(&ROLLOUT, rollout)?, plan.stamp());
    let (mut status, message) = (draft.body["status"].clone(), format!("{REPLACES}{}", stored.meta.generation));
    let admitted = Condition { kind: EDIT_ADMITTED, status: "True", reason: "NewTemplate", message: &message };
    conditions::set_since(&mut status, admitted, &now, &now);
    conditions::take_ready_back(&mut status, rollout.meta.generation, "the workload's template is new", plan);
    let noted = plan.write_status(&mut draft, status, format!("expect an edit of {}", stored.name()));
    draft.set_finalizer(FINALIZER, true);
    let write = Write::housekeeping(Code::Bookkeeping, "deleting it must hand its workload back first");
    plan.patch(&mut draft, write.after([noted]));
    Ok(())
}

/// Until when the edit may still arrive. `None`: none is expected. One that lost to another write is admitted anew.
pub fn until(status: &Value, workload: Option<&Object<'_>>, now: Time) -> Option<Time> {
    let admitted = conditions::find(status, EDIT_ADMITTED)?;
    let replaced: i64 = admitted["message"].as_str()?.strip_prefix(REPLACES)?.parse().ok()?;
    let end = parse_time(admitted["lastUpdateTime"].as_str()?)?.plus(STORED_WITHIN_SECONDS);
    (workload?.meta.generation <= replaced && now < end).then_some(end)
}

/// The release goes on meanwhile, since the edit may have been refused. It is not stuck: the edit may be the cure.
pub fn explain(end: Time, plan: &mut Planning<'_>) {
    plan.waits.iter_mut().for_each(|wait| wait.verdict = wait.verdict.min(Verdict::Progressing));
    let message = "a new template has been admitted, and is yet to be stored or refused";
    plan.waits.insert(0, Wait::new(Code::ReservationsPending, Verdict::Progressing, message).until(end));
}
