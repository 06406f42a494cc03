//! podplan in the cluster: its webhook configurations, its fence, and whether its controller lives.

use std::time::{Duration, Instant};

use podplan_api::v1::Listing;
use serde_json::{Value, json};

use super::{
    rivals,
    run::{BINDING, LEASE, MUTATING, POLICY, Run, VALIDATING, annotate, name_of},
};
use crate::{
    error::Error,
    json::{items, text_of},
};

const SETTINGS: &str = "podplan/settings";
/// The controller copies the first to the second once it is in force.
const HANDOVER: [&str; 2] = ["podplan.state/handover", "podplan.state/handover-seen"];
/// With either, podplan admits pods whether or not OpenKruise does. With the second it reconciles nothing.
pub const ADMITTING: &str = "admitting";
pub const STANDING_BACK: &str = "standing-back";
/// A leader that has not renewed its Lease for so long writes nothing.
const LEASE_DURATION: Duration = Duration::from_secs(15);
/// A live one renews it within this time.
const RENEWAL: Duration = Duration::from_secs(3);

pub struct Installation {
    validating: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fenced {
    No,
    Running,
    /// podplan has stopped running it.
    Leaving,
}

/// Tells a leader that is silent from one that is gone, whatever its clock says.
pub struct Pulse {
    last: Value,
    since: Instant,
}

impl Pulse {
    pub fn new() -> Self {
        Self { last: Value::Null, since: Instant::now() }
    }

    pub async fn has_stopped(&mut self, run: &mut Run) -> Result<bool, Error> {
        let leases = run.list(LEASE, "", "podplan-controller").await?;
        let held = leases.iter().filter(|lease| !text_of(&lease["spec"]["holderIdentity"]).is_empty());
        let renewed = held.map(|lease| text_of(&lease["spec"]["renewTime"])).max().unwrap_or_default();
        if self.last != renewed {
            (self.last, self.since) = (renewed.into(), Instant::now());
        }
        let age =
            |time: jiff::Timestamp| Duration::try_from(jiff::Timestamp::now().duration_since(time)).unwrap_or_default();
        let is_old = renewed.parse().map_or(true, |time| age(time) > LEASE_DURATION);
        Ok(self.since.elapsed() > if is_old { RENEWAL } else { LEASE_DURATION })
    }
}

impl Installation {
    /// In shadow mode there is none.
    pub async fn find(run: &mut Run) -> Result<Option<Self>, Error> {
        let all = run.select(VALIDATING, Listing::default()).await?;
        let mut own = all.into_iter().filter(|it| it["metadata"]["annotations"][SETTINGS].is_string());
        Ok(own.next().map(|validating| Self { validating }))
    }

    pub async fn require(run: &mut Run) -> Result<Self, Error> {
        let missing =
            || Error::Failed("podplan is not installed, or is in shadow mode; adopt --check needs neither".into());
        let (found, mut pulse) = (Self::find(run).await?.ok_or_else(missing)?, Pulse::new());
        let (patience, _) = (run.patience(), pulse.has_stopped(run).await?);
        let first = pulse.last.clone();
        while pulse.last == first {
            patience.pause("podplan's controller").await?;
            if pulse.has_stopped(run).await? {
                return Err(Error::Failed("podplan's controller is not running: nobody renews its Lease".into()));
            }
        }
        Ok(found)
    }

    pub fn handover(&self) -> &str {
        text_of(&self.validating["metadata"]["annotations"][HANDOVER[0]])
    }

    /// Returns whether the controller has acted on it. If not, it is down, and will find it before it writes.
    pub async fn set_handover(&self, run: &mut Run, value: &str) -> Result<bool, Error> {
        let has = |it: &Value, key: &str| it["metadata"]["annotations"][key] == value;
        let set = |it: &mut Value| {
            if !has(it, HANDOVER[0]) {
                annotate(it, HANDOVER[0], Some(value));
                annotate(it, HANDOVER[1], None);
            }
        };
        run.edit(VALIDATING, &self.validating, set).await?;
        let (patience, mut pulse) = (run.patience(), Pulse::new());
        while !run.get(VALIDATING, "", name_of(&self.validating)).await?.is_some_and(|it| has(&it, HANDOVER[1])) {
            if pulse.has_stopped(run).await? {
                return Ok(false);
            }
            patience.pause("podplan's controller, whose log says what keeps it").await?;
        }
        Ok(true)
    }

    /// The controller would empty them too, but it may be down.
    pub async fn end_handover(&self, run: &mut Run) -> Result<(), Error> {
        let empty = |it: &mut Value| json_patch::merge(it, &json!({"webhooks": null}));
        let end = |it: &mut Value| {
            HANDOVER.into_iter().for_each(|key| annotate(it, key, None));
            empty(it);
        };
        run.edit(VALIDATING, &self.validating, end).await?;
        run.edit(MUTATING, &self.validating, empty).await
    }

    /// The way to its conversion webhook, which is beside its others.
    pub async fn conversion_address(&self, run: &mut Run) -> Result<Value, Error> {
        let settings = text_of(&self.validating["metadata"]["annotations"][SETTINGS]);
        let settings: Value =
            serde_json::from_str(settings).map_err(|it| Error::failed(format!("{SETTINGS} is damaged"), it))?;
        let mutating = run.get(MUTATING, "", name_of(&self.validating)).await?.unwrap_or_default();
        let (mut address, bundle) =
            (settings["clientConfig"].clone(), &mutating["webhooks"][0]["clientConfig"]["caBundle"]);
        let path = match address["url"].as_str() {
            _ if bundle.is_null() => {
                return Err(Error::Failed("podplan's controller has registered no webhook".into()));
            }
            Some(url) => json!({"url": format!("{}/convert", url.trim_end_matches('/')), "caBundle": bundle}),
            None => json!({"service": {"path": "/convert"}, "caBundle": bundle}),
        };
        json_patch::merge(&mut address, &path);
        Ok(address)
    }

    /// The namespaces that its webhooks leave out.
    pub fn excluded(&self) -> Vec<String> {
        let settings = text_of(&self.validating["metadata"]["annotations"]["podplan/settings"]);
        let settings: Value = serde_json::from_str(settings).unwrap_or_default();
        let names = items(&settings["namespaceSelector"]["matchExpressions"][0]["values"]);
        names.iter().map(|name| text_of(name).to_owned()).collect()
    }

    fn fence(&self) -> Value {
        json!({"metadata": {"name": format!("{}-fence", name_of(&self.validating))}})
    }

    /// Gives the account that it is in force for.
    pub async fn check_fence(&self, run: &mut Run, manager: &Value) -> Result<String, Error> {
        let (fence, (user, account)) = (self.fence(), rivals::user(manager));
        let name = name_of(&fence);
        let (policy, binding) = (run.get(POLICY, "", name).await?, run.get(BINDING, "", name).await?);
        let denies = binding.is_some_and(|it| items(&it["spec"]["validationActions"]).contains(&"Deny".into()));
        let Some(policy) = policy.filter(|_| denies) else {
            return Err(Error::Failed(format!(
                "the policy {name} or its binding is missing; helm upgrade puts them back"
            )));
        };
        let names_user = |condition: &Value| text_of(&condition["expression"]).contains(&format!("{user:?}"));
        if !items(&policy["spec"]["matchConditions"]).iter().any(names_user) {
            let namespace = super::run::namespace_of(manager);
            let cure = format!("set the chart's kruiseNamespace={namespace} and kruiseAccount={account}");
            return Err(Error::Failed(format!(
                "OpenKruise runs as {user}, which the policy {name} is not for; {cure}"
            )));
        }
        Ok(user)
    }

    /// The messages of the fence's validations, as the controller writes them.
    pub async fn fenced(&self, run: &mut Run) -> Result<impl Fn(&Value) -> Fenced + use<>, Error> {
        let policy = run.get(POLICY, "", name_of(&self.fence())).await?.unwrap_or_default();
        Ok(move |workload: &Value| {
            match items(&policy["spec"]["validations"]).iter().find(|it| is_about(it, workload)) {
                None => Fenced::No,
                Some(it) if text_of(&it["message"]).starts_with("podplan runs ") => Fenced::Running,
                Some(_) => Fenced::Leaving,
            }
        })
    }

    pub async fn lift_fence(&self, run: &mut Run, workloads: &[Value]) -> Result<(), Error> {
        let lift = |policy: &mut Value| {
            if let Some(all) = policy.pointer_mut("/spec/validations").and_then(Value::as_array_mut) {
                all.retain(|validation| !workloads.iter().any(|workload| is_about(validation, workload)));
            }
        };
        run.edit(POLICY, &self.fence(), lift).await
    }
}

fn is_about(validation: &Value, workload: &Value) -> bool {
    text_of(&validation["message"]).rsplit(' ').next() == workload["metadata"]["uid"].as_str()
}
