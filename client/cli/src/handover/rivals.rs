//! OpenKruise and Kruise Rollouts as they are installed: their managers, Leases and webhook configurations.

use std::time::Duration;

use podplan_api::v1::Listing;
use podplan_service::resources::{DEPLOYMENT, POD};
use serde_json::{Value, json};

use super::run::{LEASE, MUTATING, Resource, Run, VALIDATING, annotate, name_of, namespace_of};
use crate::{
    error::Error,
    json::{items, text_of},
};

/// OpenKruise's comes first.
pub const MANAGERS: [&str; 2] = ["kruise-controller-manager", "kruise-rollout-controller-manager"];
const LEASES: [&str; 2] = ["kruise-manager", "71ddec2c.kruise.io"];
const PREFIXES: [&str; 2] = ["kruise", "kruise-rollout"];
/// A manager writes its entries from this annotation, and undoes any other edit of them.
const TEMPLATE: &str = "template";
/// On a configuration whose entries fail open while its manager starts.
const LENIENT: &str = "podplan.state/lenient";
/// Longer than a leader takes between two renewals.
const RENEWAL: Duration = Duration::from_secs(3);

pub fn replicas(manager: &Value) -> u64 {
    manager["spec"]["replicas"].as_u64().unwrap_or(1)
}

/// The Deployments of this name that want pods, in any namespace.
pub async fn running(run: &mut Run, name: &str) -> Result<Vec<Value>, Error> {
    let mut managers = run.list((&DEPLOYMENT).into(), "", name).await?;
    managers.retain(|manager| replicas(manager) > 0);
    Ok(managers)
}

/// As the policy sees it.
pub fn user(manager: &Value) -> (String, &str) {
    let account = manager["spec"]["template"]["spec"]["serviceAccountName"].as_str().unwrap_or("default");
    (format!("system:serviceaccount:{}:{account}", namespace_of(manager)), account)
}

/// The webhook configurations that are as their managers have them, ready to be created again.
pub async fn configurations(run: &mut Run) -> Result<Vec<Value>, Error> {
    let mut all = Vec::new();
    for (of, word) in [(MUTATING, "mutating"), (VALIDATING, "validating")] {
        for prefix in PREFIXES {
            all.extend(run.get(of, "", &format!("{prefix}-{word}-webhook-configuration")).await?);
        }
    }
    all.retain(|it| it["metadata"]["annotations"][LENIENT].is_null());
    let stamps =
        json!({"metadata": {"uid": null, "resourceVersion": null, "generation": null, "creationTimestamp": null}});
    all.iter_mut().for_each(|it| json_patch::merge(it, &stamps));
    Ok(all)
}

fn resource_of(configuration: &Value) -> Resource<'static> {
    if configuration["kind"] == MUTATING.kind { MUTATING } else { VALIDATING }
}

pub async fn remove_webhooks(run: &mut Run, saved: &[Value]) -> Result<(), Error> {
    for configuration in saved {
        run.delete(resource_of(configuration), configuration).await?;
    }
    Ok(())
}

fn set_policies(entries: Option<&mut Value>, policy: impl Fn(&Value) -> Value) {
    for entry in entries.and_then(Value::as_array_mut).into_iter().flatten() {
        let policy = policy(entry);
        json_patch::merge(entry, &json!({"failurePolicy": policy}));
    }
}

/// A manager does not start without its configurations. Until it answers, they must refuse nothing.
pub async fn add_lenient_webhooks(run: &mut Run, saved: &[Value]) -> Result<(), Error> {
    for mut configuration in saved.iter().cloned() {
        set_policies(configuration.get_mut("webhooks"), |_| "Ignore".into());
        if let Ok(mut template) =
            serde_json::from_str::<Value>(text_of(&configuration["metadata"]["annotations"][TEMPLATE]))
        {
            set_policies(Some(&mut template), |_| "Ignore".into());
            annotate(&mut configuration, TEMPLATE, Some(&template.to_string()));
        }
        annotate(&mut configuration, LENIENT, Some("true"));
        run.create(resource_of(&configuration), &configuration).await?;
    }
    Ok(())
}

/// The authorities stay as the managers have written them since.
pub async fn restore_webhooks(run: &mut Run, saved: &[Value]) -> Result<(), Error> {
    for own in saved {
        let policy = |entry: &Value| {
            let before = items(&own["webhooks"]).iter().find(|it| it["name"] == entry["name"]);
            before.map_or("Fail".into(), |before| before["failurePolicy"].clone())
        };
        let restore = |live: &mut Value| {
            if !live["metadata"]["annotations"][LENIENT].is_null() {
                set_policies(live.get_mut("webhooks"), policy);
                annotate(live, TEMPLATE, own["metadata"]["annotations"][TEMPLATE].as_str());
                annotate(live, LENIENT, None);
            }
        };
        run.edit(resource_of(own), own, restore).await?;
    }
    Ok(())
}

async fn scale(run: &mut Run, manager: &Value, replicas: u64) -> Result<(), Error> {
    run.edit((&DEPLOYMENT).into(), manager, |it| json_patch::merge(it, &json!({"spec": {"replicas": replicas}}))).await
}

/// Returns once no pod of theirs is left, terminating ones included.
pub async fn stop(run: &mut Run, managers: &[Value]) -> Result<(), Error> {
    for manager in managers {
        scale(run, manager, 0).await?;
    }
    for manager in managers {
        let (patience, stem) = (run.patience(), format!("{}-", name_of(manager)));
        let is_its = |pod: &Value| {
            let has_ended = ["Succeeded", "Failed"].contains(&text_of(&pod["status"]["phase"]));
            !has_ended && text_of(&pod["metadata"]["ownerReferences"][0]["name"]).starts_with(&stem)
        };
        let listing = Listing { namespace: namespace_of(manager).into(), ..Listing::default() };
        while run.select((&POD).into(), listing.clone()).await?.iter().any(is_its) {
            patience.pause(&format!("the pods of {} to end", name_of(manager))).await?;
        }
    }
    Ok(())
}

/// Fails if one comes back, since a manager then runs that is no pod of those that were stopped.
pub async fn remove_leases(run: &mut Run) -> Result<(), Error> {
    for name in LEASES {
        for lease in run.list(LEASE, "", name).await? {
            run.delete(LEASE, &lease).await?;
        }
    }
    tokio::time::sleep(RENEWAL).await;
    for name in LEASES {
        if let Some(lease) = run.get(LEASE, "", name).await? {
            let holder = text_of(&lease["spec"]["holderIdentity"]);
            return Err(Error::Failed(format!("{holder} still takes the Lease {name}; stop it, and run this again")));
        }
    }
    Ok(())
}

/// `managers` have the replicas to go back to. One that has been scaled up since stays as it is.
pub async fn start(run: &mut Run, managers: &[Value]) -> Result<(), Error> {
    for manager in managers {
        let (namespace, name) = (namespace_of(manager), name_of(manager));
        match run.get((&DEPLOYMENT).into(), namespace, name).await? {
            None => return Err(Error::Failed(format!("the Deployment {namespace}/{name} is gone; install it again"))),
            Some(live) if replicas(&live) == 0 => scale(run, manager, replicas(manager)).await?,
            Some(_) => {}
        }
    }
    for manager in managers {
        let patience = run.patience();
        let is_up = |it: &Value| {
            it["status"]["observedGeneration"] == it["metadata"]["generation"]
                && it["status"]["availableReplicas"].as_u64() > Some(0)
        };
        while !run
            .get((&DEPLOYMENT).into(), namespace_of(manager), name_of(manager))
            .await?
            .is_some_and(|it| is_up(&it))
        {
            patience.pause(&format!("a pod of {} to turn available", name_of(manager))).await?;
        }
    }
    Ok(())
}
