//! What a subject's plan depends on, gathered by following the plan's `needs`.

use std::{collections::BTreeMap, time::SystemTime};

use podplan_api::v1::{self, Listing, ObjectRef, plan_spread_request, plan_update_request};
use podplan_service::{
    kinds::{AdmissionRole, Entry},
    resources::group_of,
};
use serde_json::Value;

use super::{
    cluster::{Cluster, Listed},
    text_at,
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
    pub async fn read(
        cluster: &mut Cluster,
        subject: ObjectRef,
        options: BTreeMap<String, String>,
    ) -> Result<Self, Error> {
        let mut snapshot = Self { subject, options, ..Self::default() };
        snapshot.read_subject(cluster).await?;
        for _ in 0..MAX_ROUNDS {
            snapshot.now = Some(SystemTime::now().into());
            snapshot.plan = snapshot.replan()?;
            if snapshot.plan.needs.is_empty() {
                return Ok(snapshot);
            }
            for need in std::mem::take(&mut snapshot.plan.needs) {
                snapshot.read_need(cluster, need).await?;
            }
        }
        Err(Error::Failed(format!("the plan still lacks objects after {MAX_ROUNDS} rounds of listing")))
    }

    /// Without env values, and with the same plan.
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

    async fn read_subject(&mut self, cluster: &mut Cluster) -> Result<(), Error> {
        let ObjectRef { kind, namespace, name, .. } = self.subject.clone();
        let api_version = kinds::entry(&self.subject).map_or("", |entry| entry.kind.api_version);
        group_of(api_version).clone_into(&mut self.subject.group);
        let place = if namespace.is_empty() { String::new() } else { format!("namespace {namespace} of ") };
        let place = format!("{place}context {}", cluster.context);
        let advice = kinds::entry(&self.subject).and_then(kinds::native_advice).map(|it| format!("; {it}"));
        let problem = format!("{kind} {name} was not found in {place}{}", advice.unwrap_or_default());
        let listing = Listing { api_version: api_version.to_owned(), kind, namespace, name, ..Listing::default() };
        match cluster.list(&listing).await? {
            Listed::Objects(objects) if objects.is_empty() => return Err(Error::Input(problem)),
            Listed::Objects(objects) => self.add(listing, objects),
            Listed::Unserved => return Err(Error::at(problem, "the cluster does not serve this kind")),
            Listed::Forbidden(message) => return Err(Error::Failed(message)),
        }
        Ok(())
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
        self.objects.extend(objects.into_iter().map(|object| (key(&object), object)));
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
            trimmed: Vec::new(),
            answer_encoding: v1::Encoding::Raw.into(),
        };
        let (now, mut options) = (self.now, self.options.clone());
        // Under this option a plain Deployment is left to Kubernetes, with no word of its next move or its deadline.
        let is_plain = kinds::entry(&self.subject).is_some_and(|entry| entry.is_native) && !self.has_rollout();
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
        let ObjectRef { kind, namespace, name, group } = self.subject.clone();
        self.objects.get(&[kind, namespace, name, group])
    }

    fn has_rollout(&self) -> bool {
        self.objects.iter().any(|([kind, _, _, group], object)| {
            let holder = Entry::find(group, kind).filter(|entry| entry.admission == Some(AdmissionRole::HoldsEdits));
            holder.into_iter().flat_map(|entry| entry.reach.targets).any(|path| {
                let target = path.split('.').fold(object, |value, key| &value[key]);
                let is_in_group = ["", &self.subject.group].contains(&group_of(text_at(target, "/apiVersion")));
                is_in_group && target["kind"] == self.subject.kind && target["name"] == self.subject.name
            })
        })
    }
}

fn raw(object: &Value) -> v1::Json {
    v1::Json { form: Some(v1::json::Form::Raw(object.to_string().into())) }
}

fn key(object: &Value) -> [String; 4] {
    let [kind, namespace, name, api_version] =
        ["/kind", "/metadata/namespace", "/metadata/name", "/apiVersion"].map(|pointer| text_at(object, pointer));
    [kind, namespace, name, group_of(api_version)].map(str::to_owned)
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
