//! What stops working when OpenKruise is stopped, besides the fields that plans warn of.

use podplan_api::v1::Listing;
use podplan_service::resources::{
    ADVANCED_STATEFUL_SET, CLONE_SET, DEPLOYMENT, INGRESS, JOB, NAMESPACE, POD, SERVICE, STATEFUL_SET,
    UNITED_DEPLOYMENT,
};
use serde_json::Value;

use super::{
    definitions::{self, DEFINITION, Definition},
    installation::Installation,
    run::{Resource, Run, name_of, namespace_of, resource, say},
};
use crate::{diff::some_of, error::Error, output::text::qualified};

/// OpenKruise makes these for its own use.
const BOOKKEEPING: [&str; 3] = ["NodeImage", "NodePodProbe", "BatchRelease"];
const PROTECTION: &str = "policy.kruise.io/delete-protection";
const ADMITTED: [&str; 2] = ["kruise.io/sidecarset-injected-list", "apps.kruise.io/matched-workloadspread"];
const TERMINATOR: &str = "KRUISE_TERMINATE_SIDECAR";

pub async fn find(run: &mut Run) -> Result<Vec<String>, Error> {
    let mut losses = Vec::new();
    let mut note = |what: String, objects: &[Value]| {
        let names: Vec<String> = objects.iter().map(|it| qualified(namespace_of(it), name_of(it))).collect();
        losses.extend((!names.is_empty()).then(|| format!("{what}: {}", some_of(&names))));
    };
    for stored in definitions::of_openkruise(run).await? {
        let (definition, version) = (Definition(&stored), Definition(&stored).stored_version());
        if !definition.is_run_by_podplan() && !BOOKKEEPING.contains(&definition.kind()) {
            let objects = run.list(definition.resource(&version), "", "").await?;
            note(format!("podplan does not run a {}", definition.kind()), &objects);
        }
    }
    let protected = [&NAMESPACE, &SERVICE, &INGRESS, &DEPLOYMENT, &STATEFUL_SET, &CLONE_SET, &ADVANCED_STATEFUL_SET];
    for of in protected.into_iter().chain([&UNITED_DEPLOYMENT]).map(Resource::from).chain([DEFINITION]) {
        let labelled = run.select(of, Listing { label_selector: PROTECTION.into(), ..Listing::default() }).await?;
        note(format!("{PROTECTION} no longer protects a {}", of.kind), &labelled);
    }
    for of in [Resource::from(&JOB), resource("batch/v1", "CronJob", "cronjobs")] {
        let mut jobs = run.list(of, "", "").await?;
        jobs.retain(|job| job["status"]["completionTime"].is_null() && job["spec"].to_string().contains(TERMINATOR));
        note(format!("OpenKruise's node daemon no longer stops the sidecars of a {}", of.kind), &jobs);
    }
    for namespace in Installation::find(run).await?.map_or(vec!["kube-system".into()], |podplan| podplan.excluded()) {
        let mut pods = run.list((&POD).into(), &namespace, "").await?;
        pods.retain(|pod| ADMITTED.iter().any(|key| pod["metadata"]["annotations"][key].is_string()));
        note(format!("new pods in {namespace} get no sidecars and no subset, as these did"), &pods);
    }
    Ok(losses)
}

pub fn print(losses: &[String]) -> Result<(), Error> {
    if !losses.is_empty() {
        say("This would stop working:")?;
    }
    losses.iter().try_for_each(|loss| say(&format!("  {loss}")))
}

pub fn require_accepted(losses: &[String], is_accepted: bool) -> Result<(), Error> {
    print(losses)?;
    if losses.is_empty() || is_accepted {
        return Ok(());
    }
    Err(Error::Failed("nothing was changed; --accept-losses goes on all the same".into()))
}
