//! What the planner says of a move, for each subject that it concerns.

use std::time::Duration;

use podplan_api::v1::{ObjectRef, Plan, ReasonCode, Verdict};
use podplan_service::{
    kinds::{Entry, TABLE},
    resources::NAMESPACE,
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Extent, losses,
    run::{Run, say},
};
use crate::{
    error::Error,
    kinds,
    live::{self, Format, snapshot::Snapshot},
    output::text::qualified,
};

/// How long OpenKruise is given to see a new spec.
const CATCHING_UP: Duration = Duration::from_secs(5);
pub const MANAGED: &str = "podplan/managed";

#[derive(Serialize)]
pub struct Finding {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub ready: bool,
    pub summary: String,
    pub obstacles: Vec<String>,
    #[serde(skip)]
    pub losses: Vec<String>,
    /// An obstacle is more than a feature that would be lost.
    #[serde(skip)]
    pub is_unsafe: bool,
}

impl Finding {
    pub fn title(&self) -> String {
        format!("{} {}", self.kind, qualified(&self.namespace, &self.name))
    }

    pub fn print(&self) -> Result<(), Error> {
        if self.ready {
            return say(&format!("ready      {}: {}", self.title(), self.summary));
        }
        say(&format!("not ready  {}", self.title()))?;
        self.obstacles.iter().try_for_each(|obstacle| say(&format!("             {obstacle}")))
    }
}

pub fn is_managed(workload: &Value) -> bool {
    workload["metadata"]["labels"][MANAGED] == "true"
}

/// For the whole cluster, the objects of all of OpenKruise's kinds that podplan runs. Otherwise only workloads.
pub async fn subjects(run: &mut Run, extent: &Extent) -> Result<Vec<Value>, Error> {
    let (namespace, name) = match extent {
        Extent::One(one) => (one.namespace.as_str(), one.name.as_str()),
        Extent::Namespace(namespace) => (namespace.as_str(), ""),
        Extent::Cluster => ("", ""),
    };
    let is_wanted = |entry: &&Entry| match extent {
        Extent::One(one) => (entry.kind.kind, entry.kind.group()) == (&*one.kind, &*one.group),
        Extent::Namespace(_) => entry.kind.pod_owner.is_some(),
        Extent::Cluster => true,
    };
    let mut all = Vec::new();
    for entry in TABLE.into_iter().filter(|entry| !entry.is_native).filter(is_wanted) {
        all.extend(run.list(entry.kind.into(), namespace, name).await?);
    }
    let is_typo =
        all.is_empty() && !namespace.is_empty() && run.get((&NAMESPACE).into(), "", namespace).await?.is_none();
    match extent {
        _ if is_typo => Err(Error::Input(format!("the namespace {namespace} was not found"))),
        Extent::One(one) if all.is_empty() => {
            Err(Error::Input(format!("{} is Kubernetes' own, and OpenKruise does not run it", kinds::spell(one))))
        }
        _ => Ok(all),
    }
}

/// `handover` is a value of the planner's option of that name.
pub async fn ask(run: &mut Run, subject: &ObjectRef, handover: &str) -> Result<Plan, Error> {
    run.session.options.insert("handover".into(), handover.into());
    let snapshot = Snapshot::read(&mut run.session, subject).await?;
    match snapshot.gaps.first() {
        Some(gap) => Err(Error::failed(format!("cannot check {}", kinds::spell(subject)), gap)),
        None => Ok(snapshot.plan),
    }
}

pub async fn examine(run: &mut Run, subjects: &[ObjectRef], handover: &str) -> Result<Vec<Finding>, Error> {
    let (mut findings, patience) = (Vec::new(), run.patience_of(CATCHING_UP));
    for subject in subjects {
        let mut plan = ask(run, subject, handover).await?;
        while plan.verdict() == Verdict::Progressing && plan.operations.is_empty() && patience.pause("").await.is_ok() {
            run.session.cluster.forget();
            plan = ask(run, subject, handover).await?;
        }
        let is_obstacle =
            |wait: &_| plan.operations.is_empty() || podplan_api::v1::Wait::verdict(wait) == Verdict::Stuck;
        let obstacles: Vec<String> =
            plan.waits.iter().filter(|it| is_obstacle(it)).map(|it| it.message.clone()).collect();
        let ObjectRef { kind, namespace, name, .. } = subject.clone();
        findings.push(Finding {
            kind,
            namespace,
            name,
            ready: obstacles.is_empty(),
            obstacles,
            is_unsafe: plan.waits.iter().any(|it| it.code() == ReasonCode::HandoverUnsafe),
            losses: plan.warnings.into_iter().map(|warning| warning.message).collect(),
            summary: plan.summary,
        });
    }
    Ok(findings)
}

pub fn identify(objects: &[Value]) -> Vec<ObjectRef> {
    objects.iter().map(kinds::identify).collect()
}

/// Fails if any is not ready.
pub fn require_ready(findings: &[Finding], consequence: &str) -> Result<(), Error> {
    match findings.iter().filter(|finding| !finding.ready).count() {
        0 => Ok(()),
        count => Err(Error::Failed(format!("{count} of {} not ready{consequence}", findings.len()))),
    }
}

/// `podplan adopt --check`.
pub async fn report(run: &mut Run, extent: &Extent, format: Format) -> Result<(), Error> {
    let (is_whole, subjects) = (matches!(extent, Extent::Cluster), subjects(run, extent).await?);
    let mut findings = examine(run, &identify(&subjects), if is_whole { "adopt-all" } else { "adopt" }).await?;
    for (finding, _) in findings.iter_mut().zip(&subjects).filter(|(_, subject)| is_managed(subject)) {
        finding.summary = format!("it has the label {MANAGED} already, and {}", finding.summary);
    }
    let losses = if is_whole { losses::find(run).await? } else { Vec::new() };
    if format == Format::Json {
        live::print_json(&json!({"items": findings, "losses": losses}))?;
    } else if findings.is_empty() {
        say("There is nothing of OpenKruise's to adopt.")?;
    }
    if format == Format::Text {
        findings.iter().try_for_each(Finding::print)?;
        losses::print(&losses)?;
    }
    require_ready(&findings, "")
}
