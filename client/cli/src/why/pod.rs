//! `why pod/NAME`: the answer for the pod's workload, and what that says of this pod.

use podplan_api::v1::{ObjectRef, Plan};
use podplan_service::resources::{self, POD, SIDECAR_SET};
use serde::Serialize;
use serde_json::Value;

use crate::{
    error::Error,
    json::text_of,
    kinds,
    live::{Session, kubectl::Kubectl},
};

/// More than the owners between a pod and any workload.
const LONGEST_CHAIN: usize = 4;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    name: String,
    /// The hash in its label. Empty if it has none.
    revision: String,
    /// What is planned for it, and what it holds up.
    findings: Vec<String>,
    /// The commands that ask about its SidecarSets.
    sidecar_sets: Vec<String>,
}

pub fn is_meant(kind: &str) -> bool {
    ["po", "pod", "pods"].iter().any(|word| word.eq_ignore_ascii_case(kind))
}

/// The nearest owner that podplan plans for, or else the pod's first SidecarSet; and the pod.
pub async fn read(session: &mut Session, name: &str) -> Result<(ObjectRef, Value), Error> {
    let namespace = session.namespace.clone();
    let pod = session.find(&[&POD], &namespace, name).await?;
    let mut owner = kinds::controller(&pod);
    for _ in 0..LONGEST_CHAIN {
        let Some(next) = owner.take() else { break };
        if kinds::meanings(&next).next().is_some() {
            return Ok((next, pod));
        }
        if let Some(kind) = resources::ALL.into_iter().find(|it| (it.kind, it.group()) == (&*next.kind, &*next.group)) {
            owner = kinds::controller(&session.find(&[kind], &namespace, &next.name).await?);
        }
    }
    let unplanned = || Error::Input(format!("Pod {name} belongs to no workload or SidecarSet that podplan plans for"));
    let set = sidecar_sets(&pod).next().ok_or_else(unplanned)?;
    Ok((set, pod))
}

fn sidecar_sets(pod: &Value) -> impl Iterator<Item = ObjectRef> {
    let names = text_of(&pod["metadata"]["annotations"]["kruise.io/sidecarset-injected-list"]).split(',');
    names.filter(|name| !name.is_empty()).map(|name| ObjectRef {
        group: SIDECAR_SET.group().into(),
        kind: SIDECAR_SET.kind.into(),
        namespace: String::new(),
        name: name.into(),
    })
}

impl Account {
    pub fn of(pod: &Value, plan: &Plan, kubectl: &Kubectl) -> Self {
        let (ObjectRef { name, namespace, .. }, labels) = (kinds::identify(pod), &pod["metadata"]["labels"]);
        let label = labels["controller-revision-hash"].as_str().or(labels["pod-template-hash"].as_str());
        let revision = label.and_then(|label| label.rsplit('-').next()).unwrap_or_default().to_owned();
        let release =
            plan.release.as_ref().filter(|it| it.workload.as_ref().is_some_and(|it| it.kind != SIDECAR_SET.kind));
        let age = release.filter(|_| !revision.is_empty()).map(|release| match &revision {
            own if *own == release.revision => format!("it has the template's revision, {own}"),
            own if *own == release.stable_revision => format!("it has the stable revision, {own}"),
            own => format!("it has revision {own}, and the template is {}", release.revision),
        });
        let due =
            plan.operations.iter().filter(|it| it.kind == POD.kind && (&it.name, &it.namespace) == (&name, &namespace));
        let due = due.filter_map(|it| Some(format!("a write is due: {}", it.reason.as_ref()?.message)));
        let waits = plan.waits.iter().flat_map(|wait| {
            let own = wait.pods.iter().filter(|it| it.name == name && ["", &namespace].contains(&&*it.namespace));
            own.map(move |it| format!("{}; {}", it.cause, wait.message))
        });
        let mut findings: Vec<String> = due.chain(waits).collect();
        if findings.is_empty() {
            findings.push("no write is due for it now, and no wait names it".to_owned());
        }
        findings.splice(..0, age);
        let others = sidecar_sets(pod).filter(|set| Some(set) != plan.subject.as_ref());
        Self { name, revision, findings, sidecar_sets: others.map(|set| kubectl.podplan("why", &set, &[])).collect() }
    }

    pub fn heading(&self) -> String {
        format!("Pod {}:", self.name)
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.findings
            .iter()
            .cloned()
            .chain(self.sidecar_sets.iter().map(|command| format!("for its sidecars: {command}")))
    }
}
