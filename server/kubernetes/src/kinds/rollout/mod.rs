//! The partition-style Rollout. What a release does to its workload is with the workload's kind, behind its `Hold`.

mod admission;
mod conversion;
mod definition;
mod entry;
mod schema;
mod spec;
mod status;

use podplan_planner::{Code, Verdict, release::ReleaseState};

pub use admission::hold_edit;
pub use entry::ENTRY;

use self::spec::Spec;
use crate::{
    Result,
    input::Object,
    plan::{After, Draft, Listing, Planning, Write},
    resources::ROLLOUT,
    workload::release::{self, Release, WorkloadRef, rollout_of, set_finalizer},
};

fn plan<'a>(subject: &'a Object<'a>, plan: &mut Planning<'a>) -> Result<()> {
    let (target, namespace) = (WorkloadRef::read(subject)?, &subject.meta.namespace);
    let Spec { strategy, workload } = Spec::read(subject, plan)?;
    let release = Release { object: subject, strategy, status: release::status::read(subject)? };
    let (kind, hold) = match workload {
        Ok(workload) => workload,
        Err(feature) => {
            plan.wait(Code::Unsupported, Verdict::Stuck, unsupported(&feature));
            return Ok(());
        }
    };
    plan.require(Listing::of(&ROLLOUT, namespace))?;
    if !plan.require(Listing::of(kind, namespace).named(target.name))? {
        return Ok(());
    }
    let mut draft = Draft::of(&ROLLOUT, subject)?;
    let workload = plan.objects.get(kind, namespace, target.name);
    let rival =
        workload.and_then(|workload| rollout_of(plan.objects, workload)).filter(|it| it.name() != subject.name());
    let outcome = match (workload, rival) {
        _ if plan.lacks_objects() && (workload.is_none() || rival.is_some()) => None,
        (None, _) => {
            plan.wait(Code::WorkloadMissing, Verdict::Stuck, format!("{} {} does not exist", kind.kind, target.name));
            Some((ReleaseState::Absent, After::Nothing))
        }
        (_, Some(rival)) => {
            let message = format!("{} drives {} {} already; keep one Rollout", rival.name(), kind.kind, target.name);
            plan.wait(Code::ManagedByRollout, Verdict::Stuck, message);
            Some((ReleaseState::Absent, After::Nothing))
        }
        (Some(workload), None) => {
            plan.options = plan.options.for_object(workload)?.for_object(subject)?;
            hold.release(&release, workload, &mut draft, plan)?
        }
    };
    let Some((state, handed_back)) = outcome else { return Ok(()) };
    if subject.meta.is_terminating() {
        set_finalizer(subject, &mut draft, false);
        let write = Write::housekeeping(Code::Bookkeeping, "nothing is left to hand back");
        plan.patch(&mut draft, write.after([handed_back]));
    } else {
        status::write(&release, workload, &state, &mut draft, plan)?;
    }
    Ok(())
}

fn unsupported(feature: &str) -> String {
    format!("podplan drives only partition-style Rollouts without traffic routing; {feature}")
}
