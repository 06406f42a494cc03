//! What the commands that work on a live cluster share.

pub mod cluster;
pub mod kubectl;
pub mod managers;
pub mod snapshot;
pub mod standing;

use std::{collections::BTreeMap, path::PathBuf};

use clap::{Args, ValueEnum};
use podplan_api::v1::{Listing, ObjectRef};
use podplan_service::resources::Kind;
use serde::Serialize;
use serde_json::Value;

use self::cluster::{Cluster, Listed};
use crate::{args, error::Error, kinds, terminal};

pub const SUBJECT_HELP: &str = "KIND/NAME or KIND NAME: a CloneSet (clone), Deployment (deploy), StatefulSet (asts, or \
    Kubernetes' own sts), DaemonSet (ads, ds), UnitedDeployment (ud), SidecarSet or Rollout (ro)";

#[derive(Debug, Args)]
pub struct Connection {
    /// The namespace [default: the context's]
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new(), env = "PODPLAN_CLI_NAMESPACE")]
    pub namespace: Option<String>,
    /// The kubeconfig context to use [default: the current one]
    #[arg(long, value_name = "NAME", env = "PODPLAN_CLI_CONTEXT")]
    context: Option<String>,
    /// The kubeconfig to use [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Set a planner option, as the cluster's controller has it; may be repeated
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = args::parse_option)]
    #[arg(env = "PODPLAN_CLI_OPTION", value_delimiter = ',')]
    options: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    /// For people
    Text,
    /// For scripts
    Json,
}

/// A cluster, as the flags have it.
pub struct Session {
    pub cluster: Cluster,
    pub namespace: String,
    pub options: BTreeMap<String, String>,
    pub kubectl: kubectl::Kubectl,
}

impl Connection {
    pub async fn open(&self) -> Result<Session, Error> {
        let cluster = Cluster::connect(self.kubeconfig.as_deref(), self.context.clone()).await?;
        Ok(Session {
            namespace: self.namespace.clone().unwrap_or_else(|| cluster.namespace().to_owned()),
            options: self.options.iter().cloned().collect(),
            kubectl: kubectl::Kubectl { context: cluster.context.clone(), kubeconfig: self.kubeconfig.clone() },
            cluster,
        })
    }
}

/// The kind, as it was typed, and the name.
pub fn split(words: &[String]) -> Result<(&str, &str), Error> {
    let parts = match words {
        [both] => both.split_once('/'),
        [kind, name] if !kind.contains('/') => Some((kind.as_str(), name.as_str())),
        _ => None,
    };
    let expected = "expected one KIND/NAME or KIND NAME, such as cloneset/web; a namespace goes after -n";
    parts
        .filter(|(_, name)| !name.is_empty() && !name.contains('/'))
        .ok_or_else(|| Error::at(words.join(" "), expected))
}

pub fn subject(words: &[String]) -> Result<ObjectRef, Error> {
    split(words).and_then(|(kind, name)| kinds::subject(kind, name).map_err(|problem| Error::at(kind, problem)))
}

pub fn print_json(document: &impl Serialize) -> Result<(), Error> {
    let text = serde_json::to_string_pretty(document).map_err(|error| Error::failed("cannot print the answer", error));
    terminal::print(&terminal::json(&text?))
}

/// The listing of one object, or with an empty name of all in the namespace.
pub fn listing(kind: &Kind, namespace: &str, name: &str) -> Listing {
    Listing {
        api_version: kind.api_version.to_owned(),
        kind: kind.kind.to_owned(),
        namespace: if kind.is_namespaced { namespace.to_owned() } else { String::new() },
        name: name.to_owned(),
        ..Listing::default()
    }
}

impl Session {
    /// The one object that a user's words mean, in full.
    pub async fn resolve(&mut self, named: &ObjectRef) -> Result<ObjectRef, Error> {
        let found =
            self.find(&kinds::meanings(named).collect::<Vec<_>>(), &self.namespace.clone(), &named.name).await?;
        Ok(kinds::identify(&found))
    }

    /// `kinds` have the same name, in different groups.
    pub async fn find(&mut self, kinds: &[&Kind], namespace: &str, name: &str) -> Result<Value, Error> {
        let (mut found, mut refusal, mut is_served) = (Vec::new(), None, false);
        for kind in kinds {
            match self.cluster.list(&listing(kind, namespace, name)).await? {
                Listed::Objects(objects) => {
                    found.extend(objects);
                    is_served = true;
                }
                Listed::Forbidden(message) => refusal = Some(message),
                Listed::Unserved => {}
            }
        }
        if let [one, other] = &found[..] {
            let [one, other] = [one, other].map(|object| kinds::spell(&kinds::identify(object)));
            return Err(Error::Input(format!("two kinds have an object of that name; write {one} or {other}")));
        }
        found.pop().ok_or_else(|| {
            let (kind, is_namespaced) = kinds.first().map_or(("", false), |kind| (kind.kind, kind.is_namespaced));
            let place = if is_namespaced { format!("namespace {namespace} of ") } else { String::new() };
            let problem = format!("{kind} {name} was not found in {place}context {}", self.cluster.context);
            match refusal {
                Some(message) => Error::Failed(message),
                None if is_served => Error::Input(problem),
                None => Error::at(problem, "the cluster does not serve this kind"),
            }
        })
    }
}
