//! A TrafficRouting's fields. OpenKruise has it in `v1alpha1` alone.

use podplan_planner::Code;

use crate::{
    Result,
    custom::{
        Definition, Review,
        Schema::{self, Count, Fields, List, Text},
        property,
    },
    input::Object,
    plan::Planning,
    workload::traffic::{
        ledger::MOST_ENTRIES,
        routing::{Routing, needs_script},
        schema::{REQUESTS, ROUTING},
        shift::Shift,
    },
};

const STRATEGY: Schema = Fields(&[&[property("weight", Count, "The percentage of the requests.")], REQUESTS]);
const SPEC: Schema = Fields(&[&[
    property("objectRef", List(&ROUTING), "The Services, each with its routes.").required(),
    property("strategy", STRATEGY, "What goes to the new versions while a Rollout uses this.").required(),
]]);

pub static DEFINITION: Definition = Definition {
    description: "Routes that several Rollouts share.",
    short_names: &[],
    alpha: SPEC,
    beta: SPEC,
    status: &[
        property(
            "phase",
            Text,
            "Healthy while no Rollout uses it; Initial, Progressing and Finalizing while one does.",
        ),
        property("message", Text, "Where its routes stand."),
    ],
    columns: &[["Phase", "string", ".status.phase"]],
    refine: |_| {},
    check,
    fill_defaults: |_, _, _| Ok(()),
    to_beta: |_| {},
    to_alpha: |_| {},
    markers: &[],
};

#[derive(Default)]
pub struct Spec {
    pub routings: Vec<Routing>,
    pub shift: Shift,
}

impl Spec {
    pub fn read(object: &Object<'_>, plan: &mut Planning<'_>) -> Result<Self> {
        let spec = object.root()?.get("spec");
        plan.warn_all(SPEC.check_spec(&spec)?);
        let (list, strategy) = (spec.get("objectRef"), spec.get("strategy"));
        let (entries, mut read) = (list.items()?, Self { shift: Shift::read(&strategy)?, routings: Vec::new() });
        if !(1..=MOST_ENTRIES).contains(&entries.len()) {
            return Err(
                list.invalid(format!("must list Services with their routes, up to the limit of {MOST_ENTRIES}"))
            );
        } else if read.shift.split(0).is_none() {
            return Err(strategy.invalid("must have a weight or matches"));
        }
        for entry in entries {
            needs_script(&entry)?.map_or(Ok(()), Err)?;
            let routing = Routing::read(&entry, false)?;
            if read.routings.iter().any(|other| other.shares_a_route(&routing)) {
                return Err(entry.invalid("names a route that an earlier entry has"));
            }
            routing.check_shift(&read.shift, &strategy, plan)?;
            read.routings.push(routing);
        }
        Ok(read)
    }
}

fn check<'a>(Review { object, .. }: Review<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let spec = Spec::read(object, plan)?;
    if let Some(why) = spec.routings.iter().find_map(|routing| routing.lacks_provider(&plan.options)) {
        plan.warn(Code::RouteUnusable, format!("{}: its routes will stay closed, because {why}", object.name()));
    }
    Ok(())
}
