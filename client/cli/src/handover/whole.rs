//! Moving a whole cluster. Admission moves first and overlaps, so that no pod misses it. Reconciling never overlaps.

use std::time::Duration;

use podplan_api::v1::ObjectRef;
use serde_json::Value;

use super::{
    Extent,
    checks::{self, Finding},
    definitions,
    installation::{ADMITTING, Installation, STANDING_BACK},
    losses,
    record::Record,
    rivals,
    run::{Run, name_of, say},
    workloads,
};
use crate::{diff::some_of, error::Error, kinds};

/// For every API server to take up a change of webhooks or endpoints, and for writes in flight to land.
const SETTLING: Duration = Duration::from_secs(2);

fn names(objects: &[Value]) -> String {
    some_of(&Vec::from_iter(objects.iter().map(|it| name_of(it).to_owned())))
}

fn report(findings: &[Finding]) -> Result<(), Error> {
    findings.iter().filter(|finding| !finding.ready).try_for_each(Finding::print)?;
    say(&format!("{} of {} objects are ready.", findings.iter().filter(|it| it.ready).count(), findings.len()))
}

pub async fn adopt(run: &mut Run, accepts_losses: bool) -> Result<(), Error> {
    let (podplan, earlier) = (Installation::require(run).await?, Record::load(run).await?);
    let manager = rivals::running(run, rivals::MANAGERS[0]).await?.pop();
    let is_stopped = earlier.is_some() && !podplan.handover().is_empty() && manager.is_none();
    if let Some(manager) = &manager {
        // podplan's controller tells by the same namespace whether OpenKruise runs.
        podplan.check_fence(run, manager).await?;
    }
    let mut record = earlier.unwrap_or_default();
    record.refresh(run).await?;
    if record.managers.is_empty() {
        return Err(Error::Failed(format!(
            "no Deployment {} runs, so there is none to stop",
            rivals::MANAGERS.join(" or ")
        )));
    } else if is_stopped {
        say("An earlier run has made the checks.")?;
    } else {
        check_adoption(run, accepts_losses).await?;
    }
    if run.step(&format!("Save what is to be changed in the ConfigMap {}.", record.place()))? {
        record.save(run).await?;
    }
    move_admission(run, &podplan, &record).await?;
    if run.step(&format!("Scale {} to 0, and wait until their pods are gone.", names(&record.managers)))? {
        rivals::stop(run, &record.managers).await?;
    }
    if run.step("Serve OpenKruise's other kinds in their stored version alone, and remove its Leases.")? {
        // A manager points conversion at itself for as long as it runs.
        let address = podplan.conversion_address(run).await?;
        definitions::convert_by_podplan(run, &record.definitions, &address).await?;
        definitions::close_others(run, &record.definitions).await?;
        rivals::remove_leases(run).await?;
    }
    if run.step("Let podplan reconcile.")? {
        record.has_run = true;
        record.save(run).await?;
        require_answer(podplan.set_handover(run, ADMITTING).await?)?;
    }
    run.conclude("podplan runs the cluster. Keep OpenKruise's charts installed: they own the CRDs.")
}

fn require_answer(has_answered: bool) -> Result<(), Error> {
    let down =
        || Error::Failed("podplan's controller is down; run this again when it is up, or hand-back --all".into());
    has_answered.then_some(()).ok_or_else(down)
}

async fn check_adoption(run: &mut Run, accepts_losses: bool) -> Result<(), Error> {
    let subjects = checks::identify(&checks::subjects(run, &Extent::Cluster).await?);
    let findings = checks::examine(run, &subjects, "adopt-all").await?;
    report(&findings)?;
    if findings.iter().any(|it| it.is_unsafe) {
        return Err(Error::Failed("podplan would touch pods that OpenKruise leaves alone; nothing was changed".into()));
    }
    let mut all = losses::find(run).await?;
    all.extend(findings.iter().filter(|it| !it.ready).map(|it| format!("{}, as said above", it.title())));
    losses::require_accepted(&all, accepts_losses)
}

async fn move_admission(run: &mut Run, podplan: &Installation, record: &Record) -> Result<(), Error> {
    if run.step("Have podplan's webhooks admit beside OpenKruise's.")? {
        let state = if podplan.handover() == STANDING_BACK { STANDING_BACK } else { ADMITTING };
        require_answer(podplan.set_handover(run, state).await?)?;
        definitions::store_others(run, &record.definitions).await?;
        tokio::time::sleep(SETTLING).await;
    }
    if run.step(&format!("Remove {}, and move conversion to podplan.", names(&record.configurations)))? {
        require_answer(podplan.set_handover(run, STANDING_BACK).await?)?;
        rivals::remove_webhooks(run, &record.configurations).await?;
        let address = podplan.conversion_address(run).await?;
        definitions::convert_by_podplan(run, &record.definitions, &address).await?;
        tokio::time::sleep(SETTLING).await;
    }
    Ok(())
}

pub async fn hand_back(run: &mut Run, accepts_losses: bool) -> Result<(), Error> {
    let Some(mut record) = Record::load(run).await? else {
        return workloads::hand_back(run, &Extent::Namespace(String::new()), accepts_losses).await;
    };
    let (podplan, objects) = (Installation::find(run).await?, checks::subjects(run, &Extent::Cluster).await?);
    let subjects = with_targets(run, &objects).await?;
    let findings = checks::examine(run, &subjects, "hand-back").await?;
    report(&findings)?;
    checks::require_ready(&findings, "; nothing was changed")?;
    losses::require_accepted(&Vec::from_iter(findings.into_iter().flat_map(|it| it.losses)), accepts_losses)?;
    if let (true, Some(podplan)) = (run.step("Wait until podplan has stopped reconciling.")?, &podplan) {
        podplan.set_handover(run, STANDING_BACK).await?;
        tokio::time::sleep(SETTLING).await;
    }
    if run.step("Store missing defaults, and remove podplan's labels, conditions and state.")? {
        tidy_all(run, podplan.as_ref(), record.has_run, accepts_losses).await?;
        record.has_run = false;
        record.save(run).await?;
    }
    start_rivals(run, &record).await?;
    if let (true, Some(podplan)) = (run.step("Take podplan's webhooks away.")?, &podplan) {
        podplan.end_handover(run).await?;
    }
    if run.step(&format!("Remove the ConfigMap {}.", record.place()))? {
        record.remove(run).await?;
    }
    run.conclude("OpenKruise runs the cluster.")
}

/// A Rollout keeps state on its workload, which may be one of Kubernetes' own.
async fn with_targets(run: &mut Run, objects: &[Value]) -> Result<Vec<ObjectRef>, Error> {
    let mut subjects = checks::identify(objects);
    for target in objects.iter().filter(|it| kinds::is_holder(&kinds::identify(it))).filter_map(kinds::target) {
        let Some(kind) = kinds::meanings(&target).next().filter(|_| !subjects.contains(&target)) else { continue };
        if run.get(kind.into(), &target.namespace, &target.name).await?.is_some() {
            subjects.push(target);
        }
    }
    Ok(subjects)
}

/// After an interrupted move OpenKruise may be running already, and what it runs is left to it.
async fn tidy_all(
    run: &mut Run,
    podplan: Option<&Installation>,
    has_run: bool,
    accepts_losses: bool,
) -> Result<(), Error> {
    let objects = checks::subjects(run, &Extent::Cluster).await?;
    let (subjects, adopted) = (with_targets(run, &objects).await?, workloads::adopted(run, podplan, objects).await?);
    workloads::label(run, &adopted, None).await?;
    let is_podplans = has_run || rivals::running(run, rivals::MANAGERS[0]).await?.is_empty();
    workloads::tidy(run, &if is_podplans { subjects } else { checks::identify(&adopted) }, accepts_losses).await?;
    match podplan {
        Some(podplan) => podplan.lift_fence(run, &adopted).await,
        None => Ok(()),
    }
}

async fn start_rivals(run: &mut Run, record: &Record) -> Result<(), Error> {
    if run.step("Serve all versions of OpenKruise's other kinds, and put its webhooks back, failing open.")? {
        definitions::restore(run, &record.definitions, false).await?;
        rivals::add_lenient_webhooks(run, &record.configurations).await?;
    }
    if run.step(&format!("Scale {} up, and wait until they answer.", names(&record.managers)))? {
        rivals::start(run, &record.managers).await?;
        tokio::time::sleep(SETTLING).await;
    }
    if run.step("Move conversion back, and let OpenKruise's webhooks fail closed again.")? {
        definitions::restore(run, &record.definitions, true).await?;
        rivals::restore_webhooks(run, &record.configurations).await?;
        tokio::time::sleep(SETTLING).await;
    }
    Ok(())
}
