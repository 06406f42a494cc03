//! One run of a command: its numbered steps, and its reads and writes of objects that no plan covers.

use std::time::{Duration, Instant};

use podplan_api::v1::{Listing, Operation, PatchType, Verb};
use serde_json::{Value, json};

use crate::{
    error::Error,
    json::text_of,
    live::{
        Session,
        cluster::{Listed, Written},
    },
    terminal,
};

const PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub struct Resource<'r> {
    pub api_version: &'r str,
    pub kind: &'r str,
    pub plural: &'r str,
}

pub const fn resource(api_version: &'static str, kind: &'static str, plural: &'static str) -> Resource<'static> {
    Resource { api_version, kind, plural }
}

impl From<&podplan_service::resources::Kind> for Resource<'static> {
    fn from(kind: &podplan_service::resources::Kind) -> Self {
        resource(kind.api_version, kind.kind, kind.resource)
    }
}

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
pub const MUTATING: Resource = resource(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations");
pub const VALIDATING: Resource =
    resource(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations");
pub const POLICY: Resource = resource(ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies");
pub const BINDING: Resource =
    resource(ADMISSION, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings");
pub const LEASE: Resource = resource("coordination.k8s.io/v1", "Lease", "leases");

pub struct Run {
    pub session: Session,
    pub is_dry: bool,
    timeout: Duration,
    steps: usize,
}

/// The time left for one wait.
pub struct Patience(Instant);

impl Patience {
    /// Fails once the time is up.
    pub async fn pause(&self, awaited: &str) -> Result<(), Error> {
        if Instant::now() > self.0 {
            return Err(Error::Failed(format!(
                "timed out waiting for {awaited}; run the command again, or reverse it"
            )));
        }
        tokio::time::sleep(PAUSE).await;
        Ok(())
    }
}

pub fn say(text: &str) -> Result<(), Error> {
    terminal::print(&(terminal::line(text) + "\n"))
}

pub fn name_of(object: &Value) -> &str {
    text_of(&object["metadata"]["name"])
}

pub fn namespace_of(object: &Value) -> &str {
    text_of(&object["metadata"]["namespace"])
}

/// `None` removes it.
pub fn annotate(object: &mut Value, key: &str, value: Option<&str>) {
    if value.is_some() || object["metadata"]["annotations"].is_object() {
        json_patch::merge(object, &json!({"metadata": {"annotations": {key: value}}}));
    }
}

impl Run {
    pub fn new(session: Session, is_dry: bool, timeout: Duration) -> Self {
        Self { session, is_dry, timeout, steps: 0 }
    }

    /// Says what comes next, and whether to do it.
    pub fn step(&mut self, what: &str) -> Result<bool, Error> {
        self.steps += 1;
        say(&format!("{}. {what}", self.steps)).map(|()| !self.is_dry)
    }

    pub fn conclude(&self, outcome: &str) -> Result<(), Error> {
        say(if self.is_dry { "This was a dry run, and nothing was written." } else { outcome })
    }

    pub fn patience(&self) -> Patience {
        self.patience_of(self.timeout)
    }

    pub fn patience_of(&self, most: Duration) -> Patience {
        Patience(Instant::now() + self.timeout.min(most))
    }

    /// Reads the cluster anew. An empty namespace or name stands for any.
    pub async fn list(&mut self, of: Resource<'_>, namespace: &str, name: &str) -> Result<Vec<Value>, Error> {
        self.select(of, Listing { namespace: namespace.into(), name: name.into(), ..Listing::default() }).await
    }

    pub async fn select(&mut self, of: Resource<'_>, listing: Listing) -> Result<Vec<Value>, Error> {
        self.session.cluster.forget();
        let listing = Listing { api_version: of.api_version.into(), kind: of.kind.into(), ..listing };
        match self.session.cluster.list(&listing).await? {
            Listed::Objects(objects) => Ok(objects),
            Listed::Unserved => Ok(Vec::new()),
            Listed::Forbidden(message) => Err(Error::Failed(message)),
        }
    }

    pub async fn get(&mut self, of: Resource<'_>, namespace: &str, name: &str) -> Result<Option<Value>, Error> {
        Ok(self.list(of, namespace, name).await?.pop())
    }

    /// Changes the object if it exists, and again if somebody else writes first.
    pub async fn edit(&mut self, of: Resource<'_>, like: &Value, change: impl Fn(&mut Value)) -> Result<(), Error> {
        let patience = self.patience();
        while let Some(stored) = self.get(of, namespace_of(like), name_of(like)).await? {
            let mut wanted = stored.clone();
            change(&mut wanted);
            if wanted == stored {
                break;
            }
            let pin = json!({"op": "replace", "path": "/metadata/resourceVersion", "value": stored["metadata"]["resourceVersion"]});
            let steps = json_patch::diff(&stored, &wanted).0.into_iter().map(|step| json!(step));
            match self.write(Verb::Patch, of, &stored, &steps.chain([pin]).collect()).await? {
                Written::Done(_) => break,
                Written::Overtaken(cause) => patience.pause(&format!("a write to get through ({cause})")).await?,
            }
        }
        Ok(())
    }

    /// One that exists already stays as it is.
    pub async fn create(&mut self, of: Resource<'_>, object: &Value) -> Result<(), Error> {
        self.write(Verb::Create, of, object, object).await.map(drop)
    }

    pub async fn delete(&mut self, of: Resource<'_>, like: &Value) -> Result<(), Error> {
        match self.get(of, namespace_of(like), name_of(like)).await? {
            Some(stored) => self.write(Verb::Delete, of, &stored, &json!({})).await.map(drop),
            None => Ok(()),
        }
    }

    /// A patch is a JSON Patch.
    pub async fn write(
        &mut self,
        verb: Verb,
        of: Resource<'_>,
        object: &Value,
        body: &Value,
    ) -> Result<Written, Error> {
        let operation = Operation {
            verb: verb.into(),
            patch_type: if verb == Verb::Patch { PatchType::Json } else { PatchType::Unspecified }.into(),
            api_version: object["apiVersion"].as_str().unwrap_or(of.api_version).into(),
            kind: of.kind.into(),
            resource: of.plural.into(),
            namespace: namespace_of(object).into(),
            name: name_of(object).into(),
            body: Some(podplan_simulator::encode(body)),
            ..Operation::default()
        };
        self.session.cluster.perform(&operation).await
    }
}
