//! Moving a subject between OpenKruise and podplan. Both directions are judged by the plan that podplan would make.

mod adopt;
mod hand_back;

use std::str::FromStr;

use podplan_planner::{Code, Verdict};

use crate::{
    Result,
    input::{Object, suggestion},
    kinds,
    plan::{Context, Plan, Planning},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handover {
    /// One workload, while OpenKruise goes on with all else.
    Adopt,
    /// The same, for one that podplan runs already.
    Keep,
    AdoptAll,
    HandBack,
}

impl FromStr for Handover {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<Self, String> {
        const NAMES: [&str; 4] = ["adopt", "keep", "adopt-all", "hand-back"];
        let mut all = NAMES.into_iter().zip([Self::Adopt, Self::Keep, Self::AdoptAll, Self::HandBack]);
        let found = all.find(|(known, _)| *known == name).map(|(_, handover)| handover);
        found.ok_or_else(|| format!("is {name:.80?}; {}", suggestion(name, &NAMES)))
    }
}

pub fn plan<'a>(handover: Handover, subject: &'a Object<'a>, context: Context<'a>) -> Result<Plan> {
    let (mut plan, usual) = (Planning::for_handover(context, subject), kinds::plan(subject, context));
    for listing in usual.iter().flat_map(|usual| &usual.reads) {
        plan.require_leniently(listing.clone());
    }
    match (handover, usual) {
        _ if plan.lacks_objects() => {}
        // A mistake in a spec must never keep its object from going back.
        (Handover::HandBack, usual) => hand_back::plan(subject, usual.ok().as_ref(), &mut plan)?,
        (_, Ok(usual)) => adopt::check(handover, subject, &usual, &mut plan)?,
        (_, Err(invalid)) => refuse(invalid.to_string(), &mut plan),
    }
    Ok(plan.finish())
}

fn refuse(why: impl Into<String>, plan: &mut Planning<'_>) {
    plan.wait(Code::HandoverUnsafe, Verdict::Stuck, why);
}
