//! Lists from the API server. Every request here is a GET.

use std::{collections::BTreeMap, path::Path, time::Duration};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResource};
use kube::{
    Client, Config,
    api::ListParams,
    config::{KubeConfigOptions, Kubeconfig},
};
use podplan_api::v1::Listing;
use serde_json::Value;

use super::text_at;
use crate::{error::Error, remote::root_cause};

const PAGE_SIZE: u32 = 500;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Cluster {
    client: Client,
    pub context: String,
    address: String,
    groups: Vec<APIGroup>,
    /// By API version, as far as they have been asked for.
    resources: BTreeMap<String, Vec<APIResource>>,
}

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
        let groups = client.list_api_groups().await.map_err(|error| failure(&address, "the APIs", &error))?.groups;
        Ok(Self { client, context, address, groups, resources: BTreeMap::new() })
    }

    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub async fn list(&mut self, listing: &Listing) -> Result<Listed, Error> {
        // It becomes part of a path.
        if !listing.namespace.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-')) {
            let found = &listing.namespace;
            return Err(Error::Input(format!("a namespace must be lower-case letters, digits and '-', not {found:?}")));
        }
        match self.try_list(listing).await {
            Err(kube::Error::Api(status)) if status.code == 403 => Ok(Listed::Forbidden(status.message)),
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(Listed::Unserved),
            other => other.map_err(|error| failure(&self.address, &format!("{}s", listing.kind), &error)),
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
        let root = if version.contains('/') { "apis" } else { "api" };
        let is_scoped = resource.namespaced && !listing.namespace.is_empty();
        let scope = if is_scoped { format!("namespaces/{}/", listing.namespace) } else { String::new() };
        let request = kube::core::Request::new(format!("/{root}/{version}/{scope}{}", resource.name));
        let mut params = ListParams::default().limit(PAGE_SIZE);
        params.label_selector = Some(listing.label_selector.clone()).filter(|selector| !selector.is_empty());
        params.field_selector = (!listing.name.is_empty()).then(|| format!("metadata.name={}", listing.name));
        let mut objects = Vec::new();
        loop {
            let mut page: Value =
                self.client.request(request.list(&params).map_err(kube::Error::BuildRequest)?).await?;
            let items = page.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
            let wanted = items.into_iter().filter(|item| has_owner(item, &listing.owner_uid));
            objects.extend(wanted.map(|item| standalone(item, version, &listing.kind)));
            match text_at(&page, "/metadata/continue") {
                "" => return Ok(Listed::Objects(objects)),
                token => params = params.continue_token(token),
            }
        }
    }

    /// The versions that have the kind: the one that the listing suggests, and then in the server's order.
    async fn discover(&mut self, listing: &Listing) -> kube::Result<Vec<(String, APIResource)>> {
        let mut versions: Vec<String> = match listing.api_version.split_once('/') {
            None => vec!["v1".to_owned()],
            Some((name, _)) => (self.groups.iter().filter(|group| group.name == name))
                .flat_map(|group| group.versions.iter().map(|version| version.group_version.clone()))
                .collect(),
        };
        versions.sort_by_key(|version| *version != listing.api_version);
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

fn has_owner(object: &Value, uid: &str) -> bool {
    let mut owners = object.pointer("/metadata/ownerReferences").and_then(Value::as_array).into_iter().flatten();
    uid.is_empty() || owners.any(|owner| owner["uid"] == uid)
}

/// The items of a built-in list do not state their type. No plan reads the managed fields, which are bulky.
fn standalone(mut item: Value, api_version: &str, kind: &str) -> Value {
    if let Some(fields) = item.as_object_mut() {
        fields.insert("apiVersion".to_owned(), api_version.into());
        fields.insert("kind".to_owned(), kind.into());
    }
    if let Some(metadata) = item.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
    item
}

/// After its first line, a parser's error quotes the file, which holds credentials.
fn unusable(error: impl std::error::Error) -> Error {
    Error::at("the kubeconfig cannot be used", error.to_string().lines().next().unwrap_or_default())
}

fn failure(address: &str, what: &str, error: &kube::Error) -> Error {
    let cause = match error {
        kube::Error::Api(status) => status.message.clone(),
        other => root_cause(other),
    };
    Error::failed(format!("cannot list {what} at {address}"), cause)
}
