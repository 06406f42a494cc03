//! Moving single workloads while OpenKruise runs. Their label asks the controller, which keeps the fence.

use std::time::Duration;

use podplan_api::v1::{ObjectRef, Operation};
use serde_json::{Value, json};

use super::{
    Extent,
    checks::{self, Finding, MANAGED, is_managed},
    installation::{Fenced, Installation, Pulse},
    losses,
    record::Record,
    rivals::{self, MANAGERS},
    run::{Run, annotate, say},
};
use crate::{
    error::Error,
    json::text_of,
    kinds,
    live::{cluster::Written, managers},
    terminal,
};

/// Tells the controller to let go although something will be lost. It goes with the rest of podplan's state.
const ACCEPTED: &str = "podplan.state/losses-accepted";

/// A controller that has a planner does the rest of a hand-back within this time.
const FINISHING: Duration = Duration::from_secs(5);

fn in_words(workloads: &[Value]) -> String {
    match workloads {
        [one] => kinds::spell(&kinds::identify(one)),
        several => format!("{} workloads", several.len()),
    }
}

async fn require_openkruise(run: &mut Run, otherwise: &str) -> Result<Value, Error> {
    if Record::load(run).await?.is_some() {
        return Err(Error::Failed(
            "the whole cluster has been adopted, or is on its way; only --all changes that".into(),
        ));
    }
    let missing = || Error::Failed(format!("no Deployment {} runs, so {otherwise}", MANAGERS[0]));
    rivals::running(run, MANAGERS[0]).await?.pop().ok_or_else(missing)
}

pub async fn adopt(run: &mut Run, extent: &Extent) -> Result<(), Error> {
    let mut workloads = checks::subjects(run, extent).await?;
    let manager = require_openkruise(run, "there is no OpenKruise to adopt from").await?;
    let podplan = Installation::require(run).await?;
    say(&format!("The fence is in force for {}.", podplan.check_fence(run, &manager).await?))?;
    let fenced = podplan.fenced(run).await?;
    for workload in workloads.extract_if(.., |it| is_managed(it) && fenced(it) == Fenced::Running) {
        say(&format!("{} is adopted already.", in_words(&[workload])))?;
    }
    let findings = checks::examine(run, &checks::identify(&workloads), "adopt").await?;
    findings.iter().try_for_each(Finding::print)?;
    let ready: Vec<Value> = workloads.into_iter().zip(&findings).filter(|(_, it)| it.ready).map(|(it, _)| it).collect();
    if ready.is_empty() {
        return checks::require_ready(&findings, "; nothing was changed").and_then(|()| say("There is nothing to do."));
    }
    if run.step(&format!("Label {} {MANAGED}=true.", in_words(&ready)))? {
        label(run, &ready, Some("true")).await?;
    }
    if run.step("Wait until podplan's controller has made its own checks, and has put up the fence.")? {
        let patience = run.patience();
        while podplan.fenced(run).await.map(|fenced| ready.iter().any(|it| fenced(it) != Fenced::Running))? {
            patience.pause("podplan's controller; the workload's Events say what keeps it").await?;
        }
    }
    run.conclude(&format!("podplan runs {}.", in_words(&ready)))?;
    checks::require_ready(&findings, ", and left with OpenKruise")
}

pub async fn hand_back(run: &mut Run, extent: &Extent, accepts_losses: bool) -> Result<(), Error> {
    let all = checks::subjects(run, extent).await?;
    require_openkruise(run, "nothing would run what is handed back").await?;
    let podplan = Installation::find(run).await?;
    let workloads = adopted(run, podplan.as_ref(), all).await?;
    let findings = checks::examine(run, &checks::identify(&workloads), "hand-back").await?;
    findings.iter().try_for_each(Finding::print)?;
    losses::require_accepted(&Vec::from_iter(findings.iter().flat_map(|it| it.losses.clone())), accepts_losses)?;
    let ready: Vec<Value> = workloads.into_iter().zip(&findings).filter(|(_, it)| it.ready).map(|(it, _)| it).collect();
    if ready.is_empty() {
        return checks::require_ready(&findings, "; nothing was changed")
            .and_then(|()| say("OpenKruise runs all of that already."));
    }
    let mut were_fenced = ready.clone();
    if let Some(podplan) = &podplan {
        let fenced = podplan.fenced(run).await?;
        were_fenced.retain(|it| fenced(it) != Fenced::No);
    }
    if run.step(&format!("Take the label {MANAGED} off {}. If it is in Git, remove it there too.", in_words(&ready)))? {
        label(run, &ready, None).await?;
    }
    let mut untidy = ready.clone();
    if let (true, Some(podplan)) = (run.step("Wait until podplan has stopped.")?, &podplan) {
        await_stop(run, podplan, &ready).await?;
        // Those that the controller has finished with are OpenKruise's already.
        let fenced = podplan.fenced(run).await?;
        untidy.retain(|it| fenced(it) != Fenced::No || !were_fenced.contains(it));
    }
    if run.step("Store missing defaults, and remove podplan's conditions and state.")? {
        tidy(run, &checks::identify(&untidy), accepts_losses).await?;
    }
    if let (true, Some(podplan)) = (run.step("Lift the fence.")?, &podplan) {
        podplan.lift_fence(run, &ready).await?;
    }
    run.conclude(&format!("OpenKruise runs {}.", in_words(&ready)))?;
    checks::require_ready(&findings, ", and left with podplan")
}

/// Those that have the label, or that are still fenced.
pub async fn adopted(run: &mut Run, podplan: Option<&Installation>, mut all: Vec<Value>) -> Result<Vec<Value>, Error> {
    let fenced = match podplan {
        Some(podplan) => Some(podplan.fenced(run).await?),
        None => None,
    };
    all.retain(|it| is_managed(it) || fenced.as_ref().is_some_and(|fenced| fenced(it) != Fenced::No));
    Ok(all)
}

pub async fn label(run: &mut Run, workloads: &[Value], value: Option<&str>) -> Result<(), Error> {
    for workload in workloads {
        let Some(entry) = kinds::entry(&kinds::identify(workload)) else { continue };
        let set = |it: &mut Value| {
            if value.is_some() || it["metadata"]["labels"].is_object() {
                json_patch::merge(it, &json!({"metadata": {"labels": {MANAGED: value}}}));
            }
            annotate(it, ACCEPTED, value.is_none().then_some("true"));
        };
        run.edit(entry.kind.into(), workload, set).await?;
    }
    Ok(())
}

async fn await_stop(run: &mut Run, podplan: &Installation, workloads: &[Value]) -> Result<(), Error> {
    let (patience, mut pulse) = (run.patience(), Pulse::new());
    while podplan.fenced(run).await.map(|fenced| workloads.iter().any(|it| fenced(it) == Fenced::Running))?
        && !pulse.has_stopped(run).await?
    {
        patience.pause("podplan's controller; the workload's Events say what keeps it").await?;
    }
    let finishing = run.patience_of(FINISHING);
    while podplan.fenced(run).await.map(|fenced| workloads.iter().any(|it| fenced(it) == Fenced::Leaving))?
        && finishing.pause("").await.is_ok()
    {}
    Ok(())
}

/// With `accepts_losses`, a subject that cannot be tidied does not keep the others from OpenKruise.
pub async fn tidy(run: &mut Run, subjects: &[ObjectRef], accepts_losses: bool) -> Result<(), Error> {
    run.session.cluster.forget();
    for subject in subjects {
        match tidy_one(run, subject).await {
            Err(error) if accepts_losses => terminal::tell("warning", &error.to_string()),
            Err(error) => return Err(Error::Failed(format!("{error}; --accept-losses goes on without it"))),
            Ok(()) => {}
        }
    }
    Ok(())
}

/// Performs the subject's plan for a hand-back, until that is empty.
async fn tidy_one(run: &mut Run, subject: &ObjectRef) -> Result<(), Error> {
    let (patience, name, mut revision) = (run.patience(), kinds::spell(subject), None);
    loop {
        let plan = checks::ask(run, subject, "hand-back").await?;
        let (latest, is_first) = (plan.release.map(|release| release.revision), revision.is_none());
        if *revision.get_or_insert_with(|| latest.clone()) != latest {
            return Err(Error::Failed(format!("{name} got another revision meanwhile; check it, and run this again")));
        } else if plan.operations.is_empty() {
            return plan.waits.first().map_or(Ok(()), |wait| Err(Error::failed(&name, &wait.message)));
        } else if !is_first {
            patience.pause(&format!("the writes for {name} to stay")).await?;
        }
        perform(run, &plan.operations).await?;
    }
}

/// Stops where somebody else has written first, for the next plan to go on.
async fn perform(run: &mut Run, operations: &[Operation]) -> Result<(), Error> {
    let mut with_defaults = None;
    for operation in operations {
        match run.session.cluster.perform(operation).await? {
            Written::Done(object) if text_of(&object["apiVersion"]).contains("kruise.io/") => {
                with_defaults = Some((operation, object));
            }
            Written::Done(_) => {}
            Written::Overtaken(_) => break,
        }
    }
    match with_defaults {
        Some((write, object)) => managers::hand_over(&mut run.session, write, object).await,
        None => Ok(()),
    }
}
