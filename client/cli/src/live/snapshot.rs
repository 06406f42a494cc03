//! What a subject's plan depends on, gathered by following the plan's `needs`.

use std::{collections::BTreeMap, time::SystemTime};

use podplan_api::v1::{self, Listing, ObjectRef, plan_spread_request, plan_update_request};
use podplan_service::InvalidRequest;
use serde_json::Value;

use super::{
    Session,
    cluster::{Cluster, Listed},
    listing,
};
use crate::{call, error::Error, kinds, origins::Origins, protojson, request::Request};

/// Far more than the longest chain of owners and references.
const MAX_ROUNDS: usize = 16;
const NATIVE_DEPLOYMENTS: &str = "native-deployments";

#[derive(Clone, Default)]
pub struct Snapshot {
    pub subject: ObjectRef,
    /// By kind, namespace, name and group.
    pub objects: BTreeMap<[String; 4], Value>,
    pub plan: v1::Plan,
    /// What could not be read, and was taken as empty.
    pub gaps: Vec<String>,
    listed: Vec<Listing>,
    options: BTreeMap<String, String>,
    now: Option<prost_types::Timestamp>,
}

impl Snapshot {
    /// `subject` has its group and its namespace.
    pub async fn read(session: &mut Session, subject: &ObjectRef) -> Result<Self, Error> {
        Ok(Self::gather(session, subject, |snapshot| Ok((snapshot.replan()?, ()))).await?.0)
    }

    /// Reads all that a verb needs, and gives what it makes of that.
    pub async fn read_for<T>(
        session: &mut Session,
        subject: &ObjectRef,
        verb: impl Fn(&v1::PlanUpdateRequest) -> Result<(v1::Plan, T), InvalidRequest>,
    ) -> Result<(Self, T), Error> {
        let ask = |snapshot: &Self| match snapshot.request() {
            Request::Update(request) => verb(&request).map_err(|invalid| Origins::default().explain(invalid)),
            _ => Err(Error::Input(format!("a {} has no releases", subject.kind))),
        };
        Self::gather(session, subject, ask).await
    }

    async fn gather<T>(
        session: &mut Session,
        subject: &ObjectRef,
        ask: impl Fn(&Self) -> Result<(v1::Plan, T), Error>,
    ) -> Result<(Self, T), Error> {
        let mut snapshot = Self { subject: subject.clone(), options: session.options.clone(), ..Self::default() };
        for kind in kinds::meanings(subject) {
            let object = session.find(&[kind], &subject.namespace, &subject.name).await?;
            snapshot.add(listing(kind, &subject.namespace, &subject.name), vec![object]);
        }
        for _ in 0..MAX_ROUNDS {
            snapshot.now = Some(SystemTime::now().into());
            let (plan, rest) = ask(&snapshot)?;
            if plan.needs.is_empty() {
                return Ok((Self { plan, ..snapshot }, rest));
            }
            for need in plan.needs {
                snapshot.read_need(&mut session.cluster, need).await?;
            }
        }
        Err(Error::Failed(format!("the plan still lacks objects after {MAX_ROUNDS} rounds of listing")))
    }

    /// Without what may be secret, and with the same plan.
    pub fn masked(&self) -> Result<Self, Error> {
        let objects = v1::Objects { items: self.objects.values().map(raw).collect(), ..Default::default() };
        let failed = |error: &dyn std::error::Error| Error::failed("cannot mask the objects", error);
        let masked = podplan_service::mask(&v1::MaskRequest { objects: Some(objects) }).map_err(|it| failed(&it))?;
        let mut snapshot = self.clone();
        for (object, json) in snapshot.objects.values_mut().zip(&masked.items) {
            *object = serde_json::from_str(protojson::text(json)?).map_err(|it| failed(&it))?;
        }
        Ok(snapshot)
    }

    async fn read_need(&mut self, cluster: &mut Cluster, need: Listing) -> Result<(), Error> {
        let objects = match cluster.list(&need).await? {
            Listed::Objects(objects) => objects,
            Listed::Unserved => Vec::new(),
            Listed::Forbidden(message) if is_optional(&need, &self.subject) => {
                self.gaps.push(format!("the answer assumes that there is no {}: {message}", need.kind));
                Vec::new()
            }
            Listed::Forbidden(message) => {
                return Err(Error::failed(format!("the answer needs {}s", need.kind), message));
            }
        };
        self.add(need, objects);
        Ok(())
    }

    fn add(&mut self, listing: Listing, objects: Vec<Value>) {
        for mut object in objects {
            json_patch::merge(&mut object, &serde_json::json!({"metadata": {"managedFields": null}}));
            self.objects.insert(key(&kinds::identify(&object)), object);
        }
        self.listed.push(listing);
    }

    pub fn replan(&self) -> Result<v1::Plan, Error> {
        Ok(call::in_process(&self.request(), &Origins::default())?.plan)
    }

    pub fn request(&self) -> Request {
        let objects = v1::Objects {
            items: self.objects.values().map(raw).collect(),
            subject: Some(self.subject.clone()),
            listed: self.listed.clone(),
            answer_encoding: v1::Encoding::Raw.into(),
            ..Default::default()
        };
        let (now, mut options) = (self.now, self.options.clone());
        // Under this option a plain Deployment is left to Kubernetes, with no word of its next move or its deadline.
        let is_plain = kinds::entry(&self.subject).is_some_and(|entry| entry.is_native) && self.rollout().is_none();
        options.entry(NATIVE_DEPLOYMENTS.to_owned()).or_insert_with(|| (!is_plain).to_string());
        options.entry("name-more-pods".to_owned()).or_insert_with(|| true.to_string());
        if kinds::is_spread(&self.subject) {
            let form = Some(plan_spread_request::Form::Objects(objects));
            return Request::Spread(Box::new(v1::PlanSpreadRequest { now, options, form, ..Default::default() }));
        }
        let form = Some(plan_update_request::Form::Objects(objects));
        Request::Update(Box::new(v1::PlanUpdateRequest { now, options, form, ..Default::default() }))
    }

    pub fn subject_object(&self) -> Option<&Value> {
        self.objects.get(&key(&self.subject))
    }

    /// Also one that is disabled or being deleted, which no plan of the workload names.
    pub fn rollout(&self) -> Option<ObjectRef> {
        let referring = self.objects.values().filter(|object| kinds::target(object).as_ref() == Some(&self.subject));
        referring.map(kinds::identify).find(kinds::is_holder)
    }
}

fn raw(object: &Value) -> v1::Json {
    v1::Json { form: Some(v1::json::Form::Raw(object.to_string().into())) }
}

fn key(id: &ObjectRef) -> [String; 4] {
    [&id.kind, &id.namespace, &id.name, &id.group].map(String::clone)
}

/// These refine an answer. Without pods, their owners, their revisions, a DaemonSet's nodes or the namespaces that
/// select them, it is false.
fn is_optional(need: &Listing, subject: &ObjectRef) -> bool {
    match need.kind.as_str() {
        "Namespace" => !need.name.is_empty(),
        "Node" => !["DaemonSet", "Rollout"].contains(&subject.kind.as_str()),
        "ConfigMap" | "PersistentVolumeClaim" | "Rollout" | "WorkloadSpread" => true,
        kind => matches!(kind, "PodDisruptionBudget" | "PodUnavailableBudget"),
    }
}
