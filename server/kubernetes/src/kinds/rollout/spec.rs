//! A Rollout's spec, in either API version.

use podplan_planner::{
    Amount, Code,
    release::{Strategy, Style},
    steps::{MOST_STEPS, Step, Steps},
};

use super::schema;
use crate::{
    Invalid, Result,
    input::{Field, Object},
    kinds,
    plan::Planning,
    resources::Kind,
    workload::{
        handle::Hold,
        release::{Patch, WorkloadRef, is_off},
        traffic::{
            routing::{Routing, needs_script},
            shift::Shift,
        },
        trial::gates,
    },
};

pub const STYLE: &str = "rollouts.kruise.io/rolling-style";
const ROLLBACK_IN_BATCH: &str = "rollouts.kruise.io/rollback-in-batch";
pub const TRAFFIC_ROUTING: &str = "rollouts.kruise.io/trafficrouting";

pub struct Spec {
    pub strategy: Strategy,
    /// The kind of the workload, and the way to hold it.
    pub workload: std::result::Result<(&'static Kind, &'static dyn Hold), Unsupported>,
    pub routing: Option<Routing>,
    /// One for each step, if there are routes.
    pub shifts: Vec<Shift>,
    pub patch: Patch,
}

/// What a Rollout asks for that podplan does not do. A stored one waits.
#[derive(Debug, thiserror::Error)]
pub enum Unsupported {
    #[error("podplan drives no workload but a {}", kinds::held_in_words())]
    Workload,
    /// This one is refused when it is applied.
    #[error("{0}")]
    Field(Invalid),
}

impl Spec {
    pub fn read(rollout: &Object<'_>, plan: &mut Planning<'_>) -> Result<Self> {
        let (spec, is_off) = (rollout.root()?.get("spec"), is_off(rollout));
        let checked = if rollout.is_beta()? { schema::BETA } else { schema::ALPHA }.check_spec(&spec);
        // No slip in a Rollout may keep its workload from being handed back.
        plan.warn_all(checked.or_else(|invalid| if is_off { Ok(Vec::new()) } else { Err(invalid) })?);
        spec.get("disabled").flag()?;
        let block =
            Some(spec.get("strategy.blueGreen")).filter(Field::is_set).unwrap_or_else(|| spec.get("strategy.canary"));
        let strategy = Strategy { is_paused: spec.get("strategy.paused").flag()?, is_off, ..Strategy::default() };
        let mut read = Self {
            strategy,
            workload: driven(rollout, &block)?,
            routing: None,
            shifts: Vec::new(),
            patch: Patch::default(),
        };
        let Ok((_, hold)) = read.workload else { return Ok(read) };
        read.strategy.style = style(rollout, hold)?;
        read.routing = routing(rollout, &block).or_else(|invalid| if is_off { Ok(None) } else { Err(invalid) })?;
        if !is_off {
            read.read_steps(rollout, &block, plan)?;
            read.read_patch(&block.get("patchPodTemplateMetadata"), plan)?;
            let id = Some(spec.get("rolloutID")).filter(Field::is_set);
            plan.warn_all(id.map(|id| id.ignored("the id is the workload's label rollouts.kruise.io/rollout-id")));
        }
        // Routes leave a revision that is taken back all at once.
        let is_plain = read.routing.is_none() && read.strategy.style == Style::Partition;
        read.strategy.rolls_back_in_steps =
            rollout.meta.annotations.get(ROLLBACK_IN_BATCH) == Some("true") && is_plain && hold.rolls_back_in_steps();
        Ok(read)
    }

    fn read_steps(&mut self, rollout: &Object<'_>, block: &Field<'_>, plan: &mut Planning<'_>) -> Result<()> {
        let (list, mut steps) = (block.get("steps"), Vec::<Step>::new());
        let items = list.items()?;
        if !(1..=MOST_STEPS).contains(&items.len()) {
            return Err(list
                .invalid(format!("must list steps, such as {{replicas: \"20%\"}}, up to the limit of {MOST_STEPS}")));
        }
        for (index, item) in items.iter().enumerate() {
            let (replicas, weight) = (item.get("replicas"), item.get("weight"));
            let is_weighted = !rollout.is_beta()? && !replicas.is_set() && weight.is_set();
            let (field, size) = if is_weighted {
                (&weight, weight.count()?.map(Amount::percent))
            } else {
                (&replicas, replicas.amount()?)
            };
            let size = Step::check_size(size, steps.last()).map_err(|rule| field.mistaken(rule))?;
            steps.push(Step { size, pause_seconds: item.get("pause.duration").count()? });
            self.read_shift(index, item, is_weighted, plan)?;
        }
        gates::check_steps(rollout, steps.len())?;
        self.strategy.steps =
            Steps { steps, failure_threshold: block.get("failureThreshold").amount()?.unwrap_or(Amount::ZERO) };
        Ok(())
    }

    fn read_shift(&mut self, index: usize, step: &Field<'_>, is_weighted: bool, plan: &mut Planning<'_>) -> Result<()> {
        if let Some(routing) = self.routing.as_ref().filter(|routing| routing.shared.is_empty()) {
            let shift = Shift::read(step)?;
            routing.check_shift(&shift, step, plan)?;
            self.strategy.splits.push(shift.split(index));
            self.shifts.push(shift);
            return Ok(());
        }
        let is_shared = self.routing.is_some();
        self.strategy.splits.extend(is_shared.then_some(Some(podplan_planner::traffic::Split {
            step: index,
            weight: 0,
            has_matches: true,
        })));
        for key in ["weight", "traffic", "matches", "requestHeaderModifier"] {
            // A weight that stands for the size is converted to a share of the traffic too.
            let is_size =
                if key == "weight" { is_weighted } else { step.get(key).value() == step.get("replicas").value() };
            if step.get(key).is_set() && !is_size {
                plan.warn_all([step.get(key).ignored(if is_shared {
                    "its TrafficRouting decides that"
                } else {
                    "the Rollout routes no traffic"
                })]);
            }
        }
        Ok(())
    }

    fn read_patch(&mut self, patch: &Field<'_>, plan: &mut Planning<'_>) -> Result<()> {
        if self.strategy.style != Style::Canary {
            plan.warn_all(patch.is_set().then(|| patch.ignored("it is for a canary Deployment")));
            return Ok(());
        }
        let map = |key: &str| -> Result<_> {
            Ok(patch.get(key).pairs()?.into_iter().map(|(key, text)| (key.to_owned(), text.into())).collect())
        };
        self.patch = Patch { labels: map("labels")?, annotations: map("annotations")? };
        Ok(())
    }

    pub fn warn_of_provider(&self, rollout: &Object<'_>, plan: &mut Planning<'_>) {
        if let Some(why) = self.routing.as_ref().and_then(|routing| routing.lacks_provider(&plan.options)) {
            plan.warn(Code::RouteUnusable, format!("{}: its routed steps will wait, because {why}", rollout.name()));
        }
    }
}

fn driven(
    rollout: &Object<'_>,
    block: &Field<'_>,
) -> Result<std::result::Result<(&'static Kind, &'static dyn Hold), Unsupported>> {
    let (target, blue_green) = (WorkloadRef::read(rollout)?, rollout.root()?.get("spec.strategy.blueGreen"));
    let Some((kind, hold)) = kinds::held().find(|(kind, _)| target.is(kind)) else {
        return Ok(Err(Unsupported::Workload));
    };
    if blue_green.is_set() && !hold.has_blue_green_style() {
        return Ok(Err(Unsupported::Field(
            blue_green.invalid(format!("is for a Deployment or a CloneSet, and not a {}", kind.kind)),
        )));
    }
    let script = block.get("trafficRoutings").items()?.first().map(needs_script).transpose()?.flatten();
    Ok(script.map_or(Ok((kind, hold)), |invalid| Err(Unsupported::Field(invalid))))
}

fn style(rollout: &Object<'_>, hold: &dyn Hold) -> Result<Style> {
    let strategy = rollout.root()?.get("spec.strategy");
    let has_extra = if rollout.is_beta()? {
        strategy.get("canary.enableExtraWorkloadForCanary").flag()?
    } else {
        !rollout.meta.annotations.get(STYLE).is_some_and(|style| style.eq_ignore_ascii_case("partition"))
    };
    Ok(match strategy.get("blueGreen").is_set() {
        true => Style::BlueGreen,
        false if has_extra && hold.has_canary_style() => Style::Canary,
        false => Style::Partition,
    })
}

fn routing(rollout: &Object<'_>, block: &Field<'_>) -> Result<Option<Routing>> {
    let (list, annotated) = (block.get("trafficRoutings"), rollout.meta.annotations.get(TRAFFIC_ROUTING));
    let shared = [block.get("trafficRoutingRef").text()?, annotated.unwrap_or_default()]
        .into_iter()
        .find(|name| !name.is_empty());
    match (&list.items()?[..], shared) {
        ([], shared) => Ok(shared.map(Routing::shared)),
        ([entry], None) => Routing::read(entry, !block.get("disableGenerateCanaryService").flag()?).map(Some),
        ([_], Some(_)) => Err(list.invalid("cannot be given together with a shared TrafficRouting")),
        _ => Err(list.invalid("may have one entry, which can name several routes")),
    }
}
