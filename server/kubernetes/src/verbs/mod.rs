//! What a user does to a release: approve, abort, retry and undo. Each is planned like anything else, as operations
//! that are pinned to what was seen.

mod approve;
pub mod changes;
mod cures;
mod history;
mod rulings;
mod undo;

use podplan_planner::Code;

pub(crate) use self::cures::cure;
pub use self::history::{Revision, history};
use crate::{
    Name, Result,
    input::Object,
    kinds::{self, Rpc},
    plan::{Context, Outline, Plan, Planning},
    resources::{self, Kind},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verb {
    /// `step` counts from 1. `None`: the one that awaits approval. `all`: and every later one.
    Approve {
        step: Option<usize>,
        all: bool,
    },
    Retry,
    Abort,
    /// To the revision with this number. `None`: the last good one.
    Undo {
        to: Option<i64>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    pub verb: Verb,
    /// The template's revision that the user means. `None`: the one that it has.
    pub revision: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The plan's operations do it.
    Planned,
    /// It has been done before.
    Unneeded,
    Refused,
    /// A controller must first catch up.
    Early,
}

#[derive(Debug)]
pub struct Acted {
    /// Its summary says what is done, or why nothing is. The outcome means nothing while it has needs.
    pub plan: Plan,
    pub outcome: Outcome,
    /// The action for the step and the revision that were seen, to ask again with after a conflict.
    pub pinned: Action,
}

/// A workload, and how its release stands.
struct Scene<'a> {
    workload: &'a Object<'a>,
    kind: &'static Kind,
    rollout: Option<&'a Object<'a>>,
    outline: Outline,
}

type Answer = (Outcome, String);

pub fn act(context: Context<'_>, subject: Option<&Name>, action: &Action) -> Result<Acted> {
    let (mut plan, mut pinned) = (Planning::for_admission(context), action.clone());
    let (outcome, summary) = match Scene::find(context, subject, &mut plan)? {
        Err(answer) => answer,
        Ok(scene) => {
            let meant = pinned.revision.get_or_insert_with(|| scene.outline.revision.clone());
            plan.outline = Some(scene.outline.clone());
            match &mut pinned.verb {
                Verb::Undo { .. } if meant.len() < 5 && meant.parse::<u32>().is_ok() => {
                    refused("--revision takes a hash; --to-revision takes a number".to_owned())
                }
                _ if *meant != scene.outline.revision => refused(format!(
                    "{} has revision {} now, and not {meant}",
                    scene.workload.name(),
                    scene.outline.revision
                )),
                Verb::Approve { step, all } => approve::approve(&scene, step, *all, &mut plan)?,
                Verb::Retry => rulings::retry(&scene, &mut plan)?,
                Verb::Abort => rulings::abort(&scene, &mut plan)?,
                Verb::Undo { to } => undo::undo(&scene, *to, &mut plan)?,
            }
        }
    };
    plan.summary = summary;
    Ok(Acted { plan: plan.finish(), outcome, pinned })
}

fn refused(why: String) -> Answer {
    (Outcome::Refused, why)
}

impl<'a> Scene<'a> {
    /// By the plan of the workload's Rollout. While that has nothing to say, by the workload's own.
    fn find(
        context: Context<'a>,
        named: Option<&Name>,
        plan: &mut Planning<'a>,
    ) -> Result<std::result::Result<Self, Answer>> {
        let subject = kinds::subject(Rpc::Update, context.objects, named)?;
        let (rollout, workload) = kinds::pair(subject, context.objects);
        let mut obstacle = None;
        for object in [rollout, workload].into_iter().flatten() {
            let made = kinds::plan(object, context)?;
            for need in made.needs {
                plan.require_leniently(need);
            }
            let kind = workload.and_then(|it| resources::find(&it.api_version, &it.kind));
            if let (Some(outline), Some((workload, kind)), false) =
                (made.outline, workload.zip(kind), plan.lacks_objects())
            {
                return Ok(Ok(Self {
                    workload,
                    kind,
                    rollout: rollout.filter(|_| outline.rollout.is_some()),
                    outline,
                }));
            }
            obstacle = obstacle.or(made.waits.into_iter().next().map(|(wait, _)| wait));
        }
        Ok(Err(match obstacle {
            Some(wait) if wait.code == Code::WorkloadBehind => (Outcome::Early, wait.message),
            Some(wait) if subject.is(&resources::ROLLOUT) || rollout.is_some() => refused(wait.message),
            _ => refused(format!("{} has no releases", subject.name())),
        }))
    }
}
