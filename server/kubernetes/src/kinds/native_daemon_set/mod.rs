//! Kubernetes' own DaemonSet, which is no subject and has no partition. A Rollout turns it to `OnDelete`, and deletes
//! the pods of each step itself.

mod pods;

use podplan_planner::{
    release::{Course, ReleaseState, Running},
    retry::Verb,
};
use serde_json::Value;

use crate::{
    Result,
    input::Object,
    kinds::{Driven, Relation, Right},
    plan::{After, Draft, Listing, Planning, remove_at, set_at, value_at},
    resources::{CONTROLLER_REVISION, DAEMON_SET, Kind, POD},
    workload::{
        handle::{Edit, Hold},
        history::History,
        keys::short_hash,
        lowering, native, placement,
        release::{
            Release,
            hold::{self, SAVED_TYPE},
            observe::Standing,
            stepping::{self, Lever},
        },
        template,
    },
};

pub static DRIVEN: Driven = Driven {
    kind: &DAEMON_SET,
    short_names: &["ds"],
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
    fn takes_pods_back(&self) -> bool {
        false
    }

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
        stepping::step(release, (set, &standing), &Deletions { set, nodes }, rollout, plan).map(Some)
    }
}

struct Deletions<'a> {
    set: &'a Object<'a>,
    nodes: Vec<&'a str>,
}

impl<'a> Lever<'a> for Deletions<'a> {
    fn kind(&self) -> &'static Kind {
        &DAEMON_SET
    }

    fn is_movable(&self) -> bool {
        true
    }

    fn hold(&self, _: &Running, _: &Standing<'a>, draft: &mut Draft) -> Result<String> {
        take_control(&mut draft.body);
        Ok("deletes the old pods itself".to_owned())
    }

    fn assist(
        &self,
        running: &Running,
        standing: &Standing<'a>,
        is_stored: bool,
        plan: &mut Planning<'a>,
    ) -> Result<()> {
        if running.course == Course::Back {
            native::explain_halt(self.set, standing, "gives every new pod its newest template", plan);
        } else if is_stored && !running.limit.is_still {
            // Pods go only once the hold is stored, so that Kubernetes does not spend the same budget.
            pods::delete_due(self.set, standing, &self.nodes, &running.limit, plan)?;
        }
        Ok(())
    }

    fn hand_back(&self, draft: &mut Draft) {
        give_up_control(&mut draft.body);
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
