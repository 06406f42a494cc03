//! From files and flags to a request, remembering which file each part came from.

use std::{collections::BTreeMap, time::SystemTime};

use podplan_api::v1::{self, ObjectRef, plan_spread_request, plan_update_request};
use podplan_service::kinds::AdmissionRole;

use crate::{
    args::{Rpc, Task},
    error::Error,
    input::{self, Document, Object, namespace, overlay, pod},
    json::Fields,
    kinds,
    origins::Origins,
    protojson,
};

#[derive(Debug)]
pub enum Request {
    Update(Box<v1::PlanUpdateRequest>),
    Injection(Box<v1::PlanInjectionRequest>),
    Spread(Box<v1::PlanSpreadRequest>),
}

impl Request {
    pub fn rpc(&self) -> Rpc {
        match self {
            Self::Update(_) => Rpc::Update,
            Self::Injection(_) => Rpc::Injection,
            Self::Spread(_) => Rpc::Spread,
        }
    }

    pub fn objects_mut(&mut self) -> Option<&mut v1::Objects> {
        match self {
            Self::Update(request) => match &mut request.form {
                Some(plan_update_request::Form::Objects(objects)) => Some(objects),
                _ => None,
            },
            Self::Injection(request) => request.objects.as_mut(),
            Self::Spread(request) => match &mut request.form {
                Some(plan_spread_request::Form::Objects(objects)) => Some(objects),
                _ => None,
            },
        }
    }

    /// The pods being admitted.
    pub fn pods(&self) -> &[v1::Admission] {
        match self {
            Self::Update(_) => &[],
            Self::Injection(request) => &request.pods,
            Self::Spread(request) => &request.pods,
        }
    }

    pub fn to_protojson(&self) -> Result<String, Error> {
        match self {
            Self::Update(request) => protojson::print("PlanUpdateRequest", request),
            Self::Injection(request) => protojson::print("PlanInjectionRequest", request),
            Self::Spread(request) => protojson::print("PlanSpreadRequest", request),
        }
    }

    pub fn from_protojson(rpc: Rpc, saved: &Document) -> Result<Self, Error> {
        let (file, text) = (&*saved.file, saved.json.get());
        Ok(match rpc {
            Rpc::Update => Self::Update(protojson::parse("PlanUpdateRequest", file, text)?),
            Rpc::Injection => Self::Injection(protojson::parse("PlanInjectionRequest", file, text)?),
            Rpc::Spread => Self::Spread(protojson::parse("PlanSpreadRequest", file, text)?),
        })
    }

    pub fn from_objects(rpc: Rpc, objects: v1::Objects) -> Self {
        match rpc {
            Rpc::Update => {
                let form = Some(plan_update_request::Form::Objects(objects));
                Self::Update(Box::new(v1::PlanUpdateRequest { form, ..Default::default() }))
            }
            Rpc::Injection => {
                // As podplan's controller asks.
                let (objects, options) = (Some(objects), [("launch-priority".into(), "true".into())].into());
                Self::Injection(Box::new(v1::PlanInjectionRequest { objects, options, ..Default::default() }))
            }
            Rpc::Spread => {
                let form = Some(plan_spread_request::Form::Objects(objects));
                Self::Spread(Box::new(v1::PlanSpreadRequest { form, ..Default::default() }))
            }
        }
    }

    /// Flags win over what a saved request says.
    fn apply_flags(&mut self, task: &Task, admission: Option<v1::Admission>) {
        let (now, options, limit, pods): (_, &mut BTreeMap<_, _>, _, _) = match self {
            Self::Update(it) => (&mut it.now, &mut it.options, Some(&mut it.max_operations), None),
            Self::Injection(it) => (&mut it.now, &mut it.options, None, Some(&mut it.pods)),
            Self::Spread(it) => (&mut it.now, &mut it.options, Some(&mut it.max_operations), Some(&mut it.pods)),
        };
        *now = task.common.now.or(*now).or_else(|| Some(SystemTime::now().into()));
        options.extend(task.common.options.iter().cloned());
        if let (Some(limit), Some(wanted)) = (limit, task.subject.max_operations) {
            *limit = wanted;
        }
        if let Some(pods) = pods {
            if let Some(admission) = admission {
                *pods = vec![admission];
            }
            pods.iter_mut().for_each(|pod| pod.dry_run |= task.admission.dry_run);
        }
        let Some(objects) = self.objects_mut() else { return };
        objects.subject = task.subject.named.clone().or(objects.subject.take());
        if let (Some(subject), Some(namespace)) = (&mut objects.subject, &task.common.namespace)
            && kinds::is_namespaced(&subject.kind)
        {
            subject.namespace.clone_from(namespace);
        }
    }
}

pub fn build(task: &Task) -> Result<(Request, Origins), Error> {
    if task.common.files.iter().chain(&task.admission.pod).filter(|path| input::is_stdin(path)).count() > 1 {
        return Err(Error::Input("standard input (-) can be read only once".into()));
    }
    let documents = input::read(&task.common.files)?;
    let saved = saved_request(&documents)?;
    let mut objects = if saved.is_some() { Vec::new() } else { input::objects(&documents)? };
    let source = task.admission.pod.as_deref().map(pod::read).transpose()?;

    let fallback = task.common.namespace.clone().unwrap_or_else(|| namespace::shared(objects.iter().chain(&source)));
    for object in &mut objects {
        namespace::fill(object, &fallback)?;
    }
    let mut objects = overlay::apply(objects)?;
    let pod = source.as_ref().map(|source| source.file.clone());
    let admission = source.map(|source| admission(task, source, &fallback, &mut objects)).transpose()?;

    let mut request = match saved {
        Some(saved) => Request::from_protojson(task.rpc, saved)?,
        None => Request::from_objects(task.rpc, complete(task, &objects)?),
    };
    request.apply_flags(task, admission);
    if task.rpc == Rpc::Injection && request.pods().is_empty() {
        return Err(Error::Input("inject needs --pod FILE: the pod being admitted, or its workload".into()));
    }
    let items = objects.into_iter().filter(|_| saved.is_none()).map(|object| (object.id, object.file)).collect();
    Ok((request, Origins { items, pod, saved_request: saved.map(|saved| saved.file.clone()) }))
}

fn saved_request(documents: &[Document]) -> Result<Option<&Document>, Error> {
    match documents.iter().find(|it| Fields::of(&it.json).is_some_and(|fields| protojson::is_request(&fields))) {
        Some(saved) if documents.len() > 1 => {
            Err(Error::at(&saved.place, "a saved request must be the only input of -f"))
        }
        saved => Ok(saved),
    }
}

fn admission(
    task: &Task,
    mut source: Object,
    fallback: &str,
    objects: &mut Vec<Object>,
) -> Result<v1::Admission, Error> {
    let pod = if pod::is_pod(&source) {
        protojson::raw(&source.json)
    } else {
        namespace::fill(&mut source, fallback)?;
        let stored = objects.iter().find(|object| object.id == source.id);
        let pod = pod::from_template(&source, stored).map_err(|error| Error::at(&source.file, error))?;
        // A WorkloadSpread's caps depend on its target's replicas.
        if stored.is_none() && task.rpc == Rpc::Spread {
            objects.push(source.clone());
        }
        protojson::raw(&pod)
    };
    Ok(v1::Admission {
        pod: Some(pod),
        request_id: task.admission.request_id.clone().unwrap_or_default(),
        namespace: if source.id.namespace.is_empty() { fallback.to_owned() } else { source.id.namespace },
        dry_run: task.admission.dry_run,
    })
}

/// The files are taken as all there is.
fn complete(task: &Task, objects: &[Object]) -> Result<v1::Objects, Error> {
    Ok(v1::Objects {
        items: objects.iter().map(|object| protojson::raw(&object.json)).collect(),
        subject: subject_in_namespace(task, objects)?,
        listed: vec![v1::Listing { kind: "*".to_owned(), ..Default::default() }],
        ..Default::default()
    })
}

/// Where `-n` without `--for` rules some subjects out, the one that is left. Otherwise the service chooses.
fn subject_in_namespace(task: &Task, objects: &[Object]) -> Result<Option<ObjectRef>, Error> {
    let (Some(namespace), None, None) = (&task.common.namespace, &task.subject.named, &task.admission.pod) else {
        return Ok(None);
    };
    let is_candidate = |id: &ObjectRef| match task.rpc {
        Rpc::Update => kinds::entry(id).is_some() && !kinds::is_spread(id),
        Rpc::Spread => kinds::is_spread(id),
        Rpc::Injection => false,
    };
    let (mut inside, outside): (Vec<&Object>, Vec<&Object>) = objects
        .iter()
        .filter(|object| is_candidate(&object.id))
        .partition(|object| object.id.namespace == *namespace || !kinds::is_namespaced(&object.id.kind));
    let Some(elsewhere) = outside.first() else { return Ok(None) };
    let driven: Vec<String> = inside.iter().filter_map(|object| workload_of_rollout(object)).collect();
    inside.retain(|object| !driven.contains(&object.title()));
    match inside.as_slice() {
        [only] => Ok(Some(only.id.clone())),
        [] => Err(Error::Input(format!(
            "nothing to plan for in namespace {namespace}; {} is in {}",
            elsewhere.title(),
            elsewhere.id.namespace
        ))),
        [first, second, ..] => Err(Error::Input(format!(
            "{} objects could be meant in namespace {namespace}, among them {} and {}; choose one with --for KIND/NAME",
            inside.len(),
            first.title(),
            second.title()
        ))),
    }
}

fn workload_of_rollout(object: &Object) -> Option<String> {
    let holder = kinds::entry(&object.id).filter(|entry| entry.admission == Some(AdmissionRole::HoldsEdits))?;
    let workload = holder.reach.targets.iter().find_map(|path| object.fields().at(path))?;
    Some(format!("{}/{}", workload.text("kind")?, workload.text("name")?))
}
