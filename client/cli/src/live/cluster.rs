//! Requests to the API server. Reading takes only the right to list.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
    time::Duration,
};

use http::{HeaderValue, header::CONTENT_TYPE};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResource};
use kube::{
    Client, Config,
    api::{DeleteParams, ListParams, Patch, PatchParams, PostParams},
    config::{KubeConfigOptions, Kubeconfig},
};
use podplan_api::v1::{Listing, Operation, PatchType, Verb};
use serde_json::Value;

use super::managers::FIELD_MANAGER;
use crate::{error::Error, json::text_at, protojson, remote::root_cause};

const PAGE_SIZE: u32 = 500;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Cluster {
    client: Client,
    pub context: String,
    /// The name under which it writes.
    pub field_manager: &'static str,
    /// Whether a kind is read in the version that its listing names. Otherwise it is read in the one that the cluster
    /// prefers: OpenKruise stores that, and a write through the other erases fields.
    pub reads_as_listed: bool,
    address: String,
    groups: Vec<APIGroup>,
    /// By API version, as far as they have been asked for.
    resources: BTreeMap<String, Vec<APIResource>>,
    /// Answers since [`Cluster::forget`], which many subjects may share.
    answers: HashMap<Listing, Listed>,
}

pub enum Written {
    /// With the object as it is now.
    Done(Value),
    /// Somebody else wrote first, so a precondition failed. With the API server's words.
    Overtaken(String),
}

#[derive(Clone)]
pub enum Listed {
    Objects(Vec<Value>),
    Unserved,
    /// With the API server's words, which name the missing right.
    Forbidden(String),
}

impl Cluster {
    pub async fn connect(file: Option<&Path>, context: Option<String>) -> Result<Self, Error> {
        let kubeconfig = file.map_or_else(Kubeconfig::read, Kubeconfig::read_from).map_err(unusable)?;
        let context = context.or_else(|| kubeconfig.current_context.clone()).unwrap_or_default();
        if !kubeconfig.contexts.iter().any(|known| known.name == context) {
            let known: Vec<&str> = kubeconfig.contexts.iter().map(|known| known.name.as_str()).collect();
            let known = known.join(", ");
            return Err(Error::Input(format!("the kubeconfig has no context {context:?}; --context takes: {known}")));
        }
        let options = KubeConfigOptions { context: Some(context.clone()), ..Default::default() };
        let mut config = Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(unusable)?;
        (config.connect_timeout, config.read_timeout) = (Some(CONNECT_TIMEOUT), Some(READ_TIMEOUT));
        let address = config.cluster_url.to_string();
        let client = Client::try_from(config).map_err(unusable)?;
        let groups = client.list_api_groups().await.map_err(|error| failure(&address, "list the APIs", &error))?.groups;
        let (field_manager, resources, answers) = (FIELD_MANAGER, BTreeMap::new(), HashMap::new());
        Ok(Self { client, context, field_manager, reads_as_listed: false, address, groups, resources, answers })
    }

    pub fn client(&self) -> Client {
        self.client.clone()
    }

    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// Has later lists read the cluster anew.
    pub fn forget(&mut self) {
        self.answers.clear();
    }

    /// Has later requests ask again which versions are served.
    pub async fn rediscover(&mut self) -> Result<(), Error> {
        let groups = self.client.list_api_groups().await;
        self.groups = groups.map_err(|error| failure(&self.address, "list the APIs", &error))?.groups;
        self.resources.clear();
        Ok(())
    }

    pub async fn list(&mut self, listing: &Listing) -> Result<Listed, Error> {
        // The API server cannot select by owner.
        let asked = Listing { owner_uid: String::new(), resource: String::new(), ..listing.clone() };
        if !self.answers.contains_key(&asked) {
            let answer = self.ask(&asked).await?;
            self.answers.insert(asked.clone(), answer);
        }
        Ok(match self.answers.get(&asked) {
            Some(Listed::Objects(all)) => {
                Listed::Objects(all.iter().filter(|object| has_owner(object, &listing.owner_uid)).cloned().collect())
            }
            other => other.cloned().unwrap_or(Listed::Unserved),
        })
    }

    pub async fn perform(&mut self, operation: &Operation) -> Result<Written, Error> {
        let Operation { kind, name, .. } = operation;
        let doing = format!("write {kind} {name}");
        let body = operation.body.as_ref().map_or(Ok("{}"), protojson::text)?;
        let request = request_for(operation, body, self.field_manager)
            .map_err(|error| Error::failed(format!("cannot {doing}"), error))?;
        self.forget();
        // A failed test of a JSON Patch comes back as invalid, with no field to blame.
        let is_overtaken = |status: &kube::core::Status| {
            let has_causes = status.details.as_ref().is_some_and(|details| !details.causes.is_empty());
            status.code == 409 || (status.code == 422 && operation.patch_type() == PatchType::Json && !has_causes)
        };
        match self.client.request(request).await {
            Ok(object) => Ok(Written::Done(object)),
            Err(kube::Error::Api(status)) if is_overtaken(&status) => Ok(Written::Overtaken(status.message)),
            Err(error) => Err(failure(&self.address, &doing, &error)),
        }
    }

    async fn ask(&mut self, listing: &Listing) -> Result<Listed, Error> {
        // It becomes part of a path.
        if !listing.namespace.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-')) {
            let found = &listing.namespace;
            return Err(Error::Input(format!("a namespace must be lower-case letters, digits and '-', not {found:?}")));
        }
        match self.try_list(listing).await {
            Err(kube::Error::Api(status)) if status.code == 403 => Ok(Listed::Forbidden(status.message)),
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(Listed::Unserved),
            other => other.map_err(|error| failure(&self.address, &format!("list {}s", listing.kind), &error)),
        }
    }

    /// While a conversion webhook is down, only the stored version answers, and discovery does not say which that is.
    async fn try_list(&mut self, listing: &Listing) -> kube::Result<Listed> {
        let mut outcome = Ok(Listed::Unserved);
        for (version, resource) in self.discover(listing).await? {
            outcome = self.list_in(listing, &version, &resource).await;
            if !matches!(&outcome, Err(kube::Error::Api(status)) if status.code >= 500) {
                break;
            }
        }
        outcome
    }

    async fn list_in(&self, listing: &Listing, version: &str, resource: &APIResource) -> kube::Result<Listed> {
        let namespace = if resource.namespaced { listing.namespace.as_str() } else { "" };
        let request = collection(version, namespace, &resource.name);
        let mut params = ListParams::default().limit(PAGE_SIZE);
        params.label_selector = Some(listing.label_selector.clone()).filter(|selector| !selector.is_empty());
        params.field_selector = (!listing.name.is_empty()).then(|| format!("metadata.name={}", listing.name));
        let mut objects = Vec::new();
        loop {
            let mut page: Value =
                self.client.request(request.list(&params).map_err(kube::Error::BuildRequest)?).await?;
            let items = page.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
            objects.extend(items.into_iter().map(|item| standalone(item, version, listing)));
            match text_at(&page, "/metadata/continue") {
                "" => return Ok(Listed::Objects(objects)),
                token => params = params.continue_token(token),
            }
        }
    }

    /// The versions that have the kind, in the order to try.
    async fn discover(&mut self, listing: &Listing) -> kube::Result<Vec<(String, APIResource)>> {
        let mut versions: Vec<String> = match listing.api_version.split_once('/') {
            None => vec!["v1".to_owned()],
            Some((name, _)) => (self.groups.iter().filter(|group| group.name == name))
                .flat_map(|group| group.versions.iter().map(|version| version.group_version.clone()))
                .collect(),
        };
        versions.sort_by_key(|version| self.reads_as_listed && *version != listing.api_version);
        let mut found = Vec::new();
        for version in versions {
            if !self.resources.contains_key(&version) {
                let served = if version.contains('/') {
                    self.client.list_api_group_resources(&version).await?
                } else {
                    self.client.list_core_api_resources(&version).await?
                };
                self.resources.insert(version.clone(), served.resources);
            }
            let mut served = self.resources.get(&version).into_iter().flatten();
            if let Some(resource) = served.find(|it| it.kind == listing.kind && !it.name.contains('/')) {
                found.push((version, resource.clone()));
            }
        }
        Ok(found)
    }
}

fn collection(api_version: &str, namespace: &str, resource: &str) -> kube::core::Request {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    let scope = if namespace.is_empty() { String::new() } else { format!("namespaces/{namespace}/") };
    kube::core::Request::new(format!("/{root}/{api_version}/{scope}{resource}"))
}

fn request_for(
    operation: &Operation,
    body: &str,
    manager: &str,
) -> Result<http::Request<Vec<u8>>, Box<dyn std::error::Error>> {
    let Operation { api_version, namespace, resource, name, subresource, .. } = operation;
    let (request, field_manager) = (collection(api_version, namespace, resource), Some(manager.to_owned()));
    if operation.verb() == Verb::Delete {
        return Ok(request.delete(name, &DeleteParams::default())?);
    } else if operation.verb() == Verb::Create {
        return Ok(request.create(&PostParams { field_manager, dry_run: false }, body.into())?);
    }
    let (patch, params) =
        (Patch::Merge(serde_json::from_str::<Value>(body)?), PatchParams { field_manager, ..Default::default() });
    let mut request = match subresource.as_str() {
        "" => request.patch(name, &params, &patch)?,
        part => request.patch_subresource(part, name, &params, &patch)?,
    };
    // kube's own type for a JSON Patch would bring in a second version of that crate.
    if operation.patch_type() == PatchType::Json {
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json-patch+json"));
    }
    Ok(request)
}

fn has_owner(object: &Value, uid: &str) -> bool {
    let mut owners = object.pointer("/metadata/ownerReferences").and_then(Value::as_array).into_iter().flatten();
    uid.is_empty() || owners.any(|owner| owner["uid"] == uid)
}

/// The items of a built-in list do not state their type. Managed fields are bulky, so only an object
/// that was asked for by name keeps them.
fn standalone(mut item: Value, api_version: &str, listing: &Listing) -> Value {
    if let Some(fields) = item.as_object_mut() {
        fields.insert("apiVersion".to_owned(), api_version.into());
        fields.insert("kind".to_owned(), listing.kind.clone().into());
    }
    if let Some(metadata) = item.get_mut("metadata").and_then(Value::as_object_mut).filter(|_| listing.name.is_empty())
    {
        metadata.remove("managedFields");
    }
    item
}

/// After its first line, a parser's error quotes the file, which holds credentials.
fn unusable(error: impl std::error::Error) -> Error {
    Error::at("the kubeconfig cannot be used", error.to_string().lines().next().unwrap_or_default())
}

fn failure(address: &str, doing: &str, error: &kube::Error) -> Error {
    let cause = match error {
        kube::Error::Api(status) => status.message.clone(),
        other => root_cause(other),
    };
    Error::failed(format!("cannot {doing} at {address}"), cause)
}
