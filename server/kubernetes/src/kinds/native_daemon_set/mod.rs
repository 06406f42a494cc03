//! Kubernetes' own DaemonSet, which is no subject and has no partition. A Rollout turns it to `OnDelete`, and deletes
//! the pods of each step itself.

mod pods;

use podplan_planner::{
    Code,
    release::{self, ReleaseState},
    retry::Verb,
};
use serde_json::Value;

use crate::{
    Result,
    input::Object,
    kinds::{Driven, Relation, Right},
    plan::{After, Draft, Listing, Planning, Write, remove_at, set_at, value_at},
    resources::{CONTROLLER_REVISION, DAEMON_SET, POD},
    workload::{
        handle::{Edit, Hold},
        history::History,
        keys::short_hash,
        lowering, placement,
        release::{
            Release, explain,
            hold::{self, SAVED_TYPE},
            limit::{self, LIMIT},
            observe::{self, Standing},
        },
        template,
    },
};

pub static DRIVEN: Driven = Driven {
    kind: &DAEMON_SET,
    release_rights: &[
        Right::patch(&DAEMON_SET, Relation::Target),
        Right { verbs: &[Verb::Delete], ..Right::all(&POD, Relation::Descendant) },
    ],
    hold: &Handle,
};

const TYPE: [&str; 3] = ["spec", "updateStrategy", "type"];

struct Handle;

/// A second edit finds the hold's type, so the one that is saved stays unless the edit brings the user's own.
fn take_control(set: &mut Value) {
    let is_own = value_at(set, &TYPE) != "OnDelete" || set["metadata"]["annotations"][SAVED_TYPE].is_null();
    if is_own {
        let own = value_at(set, &TYPE).as_str().unwrap_or("RollingUpdate").to_owned();
        hold::annotate(set, SAVED_TYPE, own);
    }
    set_at(set, &TYPE, "OnDelete");
}

fn give_up_control(set: &mut Value) {
    if let Some(own) = remove_at(set, &["metadata", "annotations", SAVED_TYPE]).filter(|own| own == "RollingUpdate") {
        set_at(set, &TYPE, own);
    }
}

impl Hold for Handle {
    fn template(&self, set: &Object<'_>) -> Result<Value> {
        template::comparable(&set.root()?.get("spec.template"))
    }

    fn hold(&self, edit: &Edit<'_>, held: &mut Value, _: &mut Planning<'_>) -> Result<()> {
        if edit.changes_template || edit.is_driven {
            hold::restore_marks(held, edit.stored.value()?);
            hold::mark(held, edit.rollout);
            take_control(held);
        }
        Ok(())
    }

    fn lift(&self, edit: &Edit<'_>, held: &mut Value) -> Result<()> {
        hold::restore_marks(held, edit.stored.value()?);
        give_up_control(held);
        Ok(())
    }

    fn release<'a>(
        &self,
        release: &Release<'a>,
        set: &'a Object<'a>,
        rollout: &mut Draft,
        plan: &mut Planning<'a>,
    ) -> Result<Option<(ReleaseState, After)>> {
        let nodes = placement::eligible(set, plan)?;
        let standing = Standing::of_daemon_set(set, (newest_revision(set, plan)?, None), &nodes, plan)?;
        lowering::require_for_options(&set.meta.namespace, plan)?;
        if plan.lacks_objects() {
            return Ok(None);
        }
        let secured = release.secure(rollout, plan);
        if observe::is_behind(release, set, &standing, plan)? {
            return Ok(Some((ReleaseState::Unknown, After::Nothing)));
        }
        let (observed, unavailable) = observe::observe(set, &standing, plan);
        let state = release::decide(&release.strategy, &release.status, &observed, plan.now);
        explain::explain(release, &state, plan);
        let (mut draft, mut handed_back) = (Draft::of(&DAEMON_SET, set)?, After::Nothing);
        if let Some(running) = state.holding() {
            hold::mark(&mut draft.body, release.object);
            draft.set_annotation(LIMIT, &limit::text(&running.limit));
            take_control(&mut draft.body);
            let message = format!("{} deletes the old pods itself", explain::stage(release, running));
            // Pods go only once the hold is stored, so that Kubernetes does not spend the same budget.
            if plan.patch(&mut draft, Write::new(Code::WorkloadHeld, message).after([secured])) == After::Nothing {
                pods::delete_due(set, &standing, &nodes, running.limit.wanted(standing.replicas), plan)?;
            }
            plan.waits.extend(unavailable);
        } else if observed.is_held && release.hands_back(&state, plan) {
            give_up_control(&mut draft.body);
            hold::unmark(&mut draft.body, set);
            handed_back = plan.patch(&mut draft, Write::new(Code::WorkloadReleased, "the release is over"));
        }
        Ok(Some((state, handed_back)))
    }
}

/// The hash of the template's revision, once Kubernetes has recorded that. The view of the revisions may lag.
fn newest_revision<'a>(set: &Object<'_>, plan: &mut Planning<'a>) -> Result<&'a str> {
    plan.require(Listing::of(&CONTROLLER_REVISION, &set.meta.namespace).owned_by(set))?;
    let owned =
        plan.objects.in_namespace(&CONTROLLER_REVISION, &set.meta.namespace).filter(|it| it.meta.is_controlled_by(set));
    let wanted = template::comparable(&set.root()?.get("spec.template"))?;
    for revision in History::new(owned)?.0.iter().rev() {
        let mut recorded = template::comparable(&revision.object.root()?.get("data.spec.template"))?;
        remove_at(&mut recorded, &["$patch"]);
        if recorded == wanted {
            return Ok(short_hash(revision.name()));
        }
    }
    Ok("")
}
