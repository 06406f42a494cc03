//! What is played, in order. Each scene begins and ends with the CloneSet at rest.

use std::time::{Duration, Instant};

use http::Method;
use podplan_simulator::Actor;
use serde_json::json;

use super::{
    candidate::Candidate,
    duty::{Broken, Duty, Halt},
    stage::{self, BYSTANDER, REPLICAS},
    trial::{Fault, Shared, Trial},
};
use crate::{error::Error, json::text_at};

const POLL: Duration = Duration::from_millis(100);
/// For another controller of CloneSets to show itself, and for the controller to come to rest.
const QUIET: Duration = Duration::from_secs(1);
/// Longer than the retries within one call, and than a controller puts off a status.
const OUTAGE: Duration = Duration::from_secs(6);

#[derive(Clone, Copy)]
pub enum Scene {
    Creation,
    LostPod,
    LaggingWatch,
    FailedWrites,
    StrayOperation,
    Outage,
    Restart,
    Rivals,
}

pub const ALL: [Scene; 8] = [
    Scene::Creation,
    Scene::LostPod,
    Scene::LaggingWatch,
    Scene::FailedWrites,
    Scene::StrayOperation,
    Scene::Outage,
    Scene::Restart,
    Scene::Rivals,
];

impl Scene {
    pub fn title(self) -> &'static str {
        match self {
            Self::Creation => "a new CloneSet",
            Self::LostPod => "a lost pod",
            Self::LaggingWatch => "a rollout with a lagging watch",
            Self::FailedWrites => "a rollout with failed writes",
            Self::StrayOperation => "a plan that reaches beyond its subject",
            Self::Outage => "a rollout through a planner outage",
            Self::Restart => "a restart in mid-rollout",
            Self::Rivals => "a rollout with two copies",
        }
    }
}

pub struct Play {
    trial: Shared,
    pub candidate: Candidate,
    timeout: Duration,
    version: u32,
}

type Played = Result<(), Halt>;

impl Play {
    pub fn new(trial: Shared, candidate: Candidate, timeout: Duration) -> Self {
        Self { trial, candidate, timeout, version: 0 }
    }

    pub async fn scene(&mut self, scene: Scene) -> Played {
        match scene {
            Scene::Creation => self.creation().await,
            Scene::LostPod => self.lost_pod().await,
            Scene::LaggingWatch => {
                self.edit(Fault::LaggingWatch).await?;
                self.expect(Duty::WatchReads, "the rollout to begin", |it| it.strikes >= REPLICAS).await?;
                self.finish(Duty::WatchReads).await
            }
            Scene::FailedWrites => {
                self.edit(Fault::RefusedDeletions).await?;
                let is_reported = |it: &Trial| it.strikes > 0 && it.has_reported_failure;
                self.expect(Duty::ReportFailures, "a request that reports the refused deletion", is_reported).await?;
                self.finish(Duty::ReportFailures).await
            }
            Scene::StrayOperation => {
                self.edit(Fault::StrayOperation).await?;
                self.expect(Duty::WatchReads, "a request for the new template", |it| it.strikes > 0).await?;
                self.pass(QUIET).await?;
                // A controller need not ask again after it has refused a plan.
                self.edit(Fault::None).await?;
                self.finish(Duty::CheckScope).await
            }
            Scene::Outage => {
                self.edit(Fault::PlannerDown).await?;
                self.pass(OUTAGE).await?;
                self.finish(Duty::Retry).await
            }
            Scene::Restart => self.restart().await,
            Scene::Rivals => self.rivals().await,
        }
    }

    async fn creation(&mut self) -> Played {
        let stage = self.trial.lock().await.stage.clone();
        stage.call(Method::POST, &stage.path("v1", "configmaps"), &json!({"metadata": {"name": BYSTANDER}})).await?;
        self.edit(Fault::None).await?;
        tokio::time::sleep(QUIET).await;
        if stage.subject().await?["status"]["observedGeneration"].as_i64() > Some(0) {
            return Err(Error::Failed(
                "another controller runs the cluster's CloneSets; use a cluster without one".into(),
            )
            .into());
        }
        self.candidate.start()?;
        let asked = self.expect(Duty::Resume, "a valid request", |it| it.last_plan.is_some()).await;
        if let Err(Halt::Broken(Broken { duty: Duty::Resume, evidence })) = &asked {
            let hint = "does the command use {planner} and {namespace}, and plan for subjects that exist at its start?";
            return Err(Error::failed(evidence, hint).into());
        }
        asked?;
        self.finish(Duty::WatchReads).await
    }

    async fn lost_pod(&mut self) -> Played {
        self.pass(QUIET).await?;
        let mut trial = self.trial.lock().await;
        let name = trial.pods.first().map_or("", |pod| text_at(pod, "/metadata/name"));
        trial.stage.call(Method::DELETE, &trial.stage.path("v1", &format!("pods/{name}")), &json!({})).await?;
        trial.look(Actor::User).await?;
        drop(trial);
        self.finish(Duty::WatchReads).await
    }

    async fn restart(&mut self) -> Played {
        self.edit(Fault::LaggingWatch).await?;
        self.expect(Duty::WatchReads, "the rollout to begin", |it| it.strikes > 0).await?;
        self.candidate.kill();
        // Its pods come to rest meanwhile, so that no event wakes the next copy.
        self.pass(QUIET).await?;
        let mut trial = self.trial.lock().await;
        // Waiting for its Lease to lapse would only take time.
        trial.stage.call(Method::DELETE, &trial.stage.path("coordination.k8s.io/v1", "leases"), &json!({})).await?;
        (trial.writers, trial.last_plan) = Default::default();
        drop(trial);
        self.candidate.start()?;
        self.finish(Duty::Resume).await
    }

    async fn rivals(&mut self) -> Played {
        let mut trial = self.trial.lock().await;
        let reads = trial.readers.len();
        trial.has_rival = true;
        drop(trial);
        self.candidate.start()?;
        self.expect(Duty::OneWriter, "the second copy to call the API server", |it| it.readers.len() > reads).await?;
        self.pass(2 * QUIET).await?;
        self.edit(Fault::None).await?;
        self.finish(Duty::OneWriter).await
    }

    /// Applies the next template.
    async fn edit(&mut self, fault: Fault) -> Played {
        self.version += 1;
        let mut trial = self.trial.lock().await;
        (trial.fault, trial.strikes) = (fault, 0);
        Ok(trial.apply(self.version).await?)
    }

    async fn finish(&mut self, duty: Duty) -> Played {
        self.trial.lock().await.fault = Fault::None;
        let image = stage::image(self.version);
        let serves = |pod: &serde_json::Value| {
            pod["spec"]["containers"][0]["image"] == image && stage::condition(pod, &"Ready".into()) == "True"
        };
        let is_done = |it: &Trial| {
            let has_seen = it.last_plan.as_ref().is_some_and(|plan| plan.verdict() == podplan_api::v1::Verdict::Done);
            has_seen && it.pods.len() == REPLICAS && it.pods.iter().all(serves)
        };
        self.expect(duty, &format!("{REPLICAS} ready pods of {image}"), is_done).await
    }

    async fn pass(&mut self, time: Duration) -> Played {
        let until = Instant::now() + time;
        while Instant::now() < until {
            self.tick().await?;
        }
        Ok(())
    }

    /// If it does not come in time, `duty` is broken, unless the last plan shows a plainer cause.
    async fn expect(&mut self, duty: Duty, what: &str, has_come: impl Fn(&Trial) -> bool) -> Played {
        let until = Instant::now() + self.timeout;
        loop {
            self.tick().await?;
            let trial = self.trial.lock().await;
            if has_come(&trial) {
                return Ok(());
            } else if Instant::now() > until {
                let waited = format!("waited {}s for {what}", self.timeout.as_secs());
                return Err(match &trial.refusal {
                    Some(refusal) => Error::Failed(format!("{waited}, but {refusal}")).into(),
                    None => Halt::Broken(stalled(&trial, duty, &waited)),
                });
            }
        }
    }

    async fn tick(&mut self) -> Played {
        tokio::time::sleep(POLL).await;
        let mut trial = self.trial.lock().await;
        if trial.has_strayed {
            return Err(Error::Failed("the controller does not use $KUBECONFIG, so it was stopped".into()).into());
        }
        trial.play_kubelet().await?;
        trial.broken.take().map_or(Ok(()), |broken| Err(Halt::Broken(broken)))?;
        Ok(self.candidate.check_running()?)
    }
}

fn stalled(trial: &Trial, duty: Duty, waited: &str) -> Broken {
    let (duty, cause) = match &trial.last_plan {
        Some(plan) if !plan.needs.is_empty() => (Duty::SendNeeds, "; the last plan needs objects that were not sent"),
        Some(plan)
            if plan.operations.iter().any(|it| !it.deferrable)
                && !trial.has_written_since_plan
                && trial.strikes == 0 =>
        {
            (Duty::Perform, "; the last plan has operations, and none was tried")
        }
        _ => (duty, ""),
    };
    Broken { duty, evidence: format!("{waited}{cause}") }
}
