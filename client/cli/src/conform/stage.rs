//! The scratch namespace and its CloneSet. No scheduler takes the pods, and this file plays their kubelet.

use http::{Method, Request, header::CONTENT_TYPE};
use kube::Client;
use serde_json::{Value, json};

use crate::{
    error::Error,
    json::{items, text_at},
    remote::root_cause,
};

pub const NAME: &str = "web";
pub const REPLICAS: usize = 4;
/// A ConfigMap that is nobody's.
pub const BYSTANDER: &str = "bystander";
const GROUP: &str = "apps.kruise.io";

#[derive(Clone)]
pub struct Stage {
    pub client: Client,
    pub namespace: String,
    api_version: String,
}

impl Stage {
    pub async fn create(client: Client) -> Result<Self, Error> {
        let mut stage = Self { client, namespace: String::new(), api_version: String::new() };
        for version in ["v1alpha1", "v1beta1"].map(|version| format!("{GROUP}/{version}")) {
            let served = stage.client.list_api_group_resources(&version).await;
            if served.is_ok_and(|served| served.resources.iter().any(|it| it.kind == "CloneSet")) {
                stage.api_version = version;
            }
        }
        if stage.api_version.is_empty() {
            return Err(Error::Failed(
                "the cluster serves no CloneSets; kubectl create -f deploy/crds adds them".into(),
            ));
        }
        let namespace = json!({"metadata": {"generateName": "podplan-conform-"}});
        let created = stage.call(Method::POST, "/api/v1/namespaces", &namespace).await?;
        text_at(&created, "/metadata/name").clone_into(&mut stage.namespace);
        Ok(stage)
    }

    pub async fn remove(&self) -> Result<(), Error> {
        self.call(Method::DELETE, &format!("/api/v1/namespaces/{}", self.namespace), &json!({})).await.map(drop)
    }

    pub fn path(&self, api_version: &str, rest: &str) -> String {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        format!("/{root}/{api_version}/namespaces/{}/{rest}", self.namespace)
    }

    pub async fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value, Error> {
        let doing = format!("cannot {method} {path}");
        let format = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let text = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, format).body(text);
        let request = request.map_err(|error| Error::failed(&doing, error))?;
        self.client.request(request).await.map_err(|error| Error::failed(&doing, root_cause(&error)))
    }

    pub async fn list(&self, api_version: &str, kind: &str) -> Result<Vec<Value>, Error> {
        let path = self.path(api_version, &format!("{}s", kind.to_lowercase()));
        let mut all = items(&self.call(Method::GET, &path, &Value::Null).await?["items"]).to_vec();
        all.iter_mut().for_each(|it| json_patch::merge(it, &json!({"apiVersion": api_version, "kind": kind})));
        Ok(all)
    }

    /// It passes the restricted Pod Security Standard, which a cluster may enforce.
    pub fn manifest(&self, version: u32) -> Value {
        let confined = json!({
            "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]},
            "runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"},
        });
        let container = json!({"name": "app", "image": image(version), "securityContext": confined});
        let pod = json!({"schedulerName": "podplan-conform", "containers": [container]});
        json!({
            "apiVersion": self.api_version, "kind": "CloneSet", "metadata": {"namespace": self.namespace, "name": NAME},
            "spec": {
                "replicas": REPLICAS, "selector": {"matchLabels": {"app": NAME}},
                "template": {"metadata": {"labels": {"app": NAME}}, "spec": pod},
            },
        })
    }

    pub async fn apply(&self, manifest: &Value, is_new: bool) -> Result<(), Error> {
        let (method, rest) = if is_new { (Method::POST, String::new()) } else { (Method::PATCH, format!("/{NAME}")) };
        self.call(method, &self.path(&self.api_version, &format!("clonesets{rest}")), manifest).await.map(drop)
    }

    pub async fn subject(&self) -> Result<Value, Error> {
        self.call(Method::GET, &self.path(&self.api_version, &format!("clonesets/{NAME}")), &Value::Null).await
    }

    /// Reports that the pod runs, and is ready if its gates are open. False: it says so already.
    pub async fn report(&self, pod: &Value) -> Result<bool, Error> {
        let mut gates = items(&pod["spec"]["readinessGates"]).iter();
        let wanted = if gates.all(|gate| condition(pod, &gate["conditionType"]) == "True") { "True" } else { "False" };
        if condition(pod, &"Ready".into()) == wanted {
            return Ok(false);
        }
        let mut conditions = items(&pod["status"]["conditions"]).to_vec();
        conditions.retain(|it| it["type"] != "Ready");
        let now = jiff::Timestamp::now().strftime("%FT%TZ").to_string();
        conditions.push(json!({"type": "Ready", "status": wanted, "lastTransitionTime": now}));
        let path = self.path("v1", &format!("pods/{}/status", text_at(pod, "/metadata/name")));
        let status = json!({"status": {"phase": "Running", "conditions": conditions}});
        self.call(Method::PATCH, &path, &status).await.map(|_| true)
    }
}

pub fn image(version: u32) -> String {
    format!("app:{version}")
}

pub fn condition<'p>(pod: &'p Value, kind: &Value) -> &'p Value {
    let found = items(&pod["status"]["conditions"]).iter().find(|it| it["type"] == *kind);
    found.map_or(&Value::Null, |it| &it["status"])
}
