//! `podplan conform`: whether a controller does its duties.

mod candidate;
mod duty;
mod planner;
mod proxy;
mod scenes;
mod stage;
mod trial;

use std::{path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

use clap::{ArgGroup, Args};
use serde_json::json;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::Mutex,
};

use self::{
    candidate::Candidate,
    duty::{Broken, Halt},
    scenes::Play,
    stage::Stage,
    trial::Trial,
};
use crate::{
    error::{Error, NOT_PASSED},
    live::{self, Format, cluster::Cluster},
    remote, terminal,
};

pub const HELP: &str = "\
COMMAND must run CloneSets in the Objects form. Two copies of it run at once, so it must need no fixed port. In its \
arguments, {planner} stands for the planner's HOST:PORT and {namespace} for the scratch namespace. They are also in \
$PODPLAN_PLANNER and $PODPLAN_NAMESPACE. $KUBECONFIG leads to a proxy, which refuses writes outside that namespace.

Since it writes to the cluster, you must name that with --context or --kubeconfig. The cluster needs the CloneSet CRD, \
and no other controller of CloneSets. The pods are never scheduled.

Example:
  podplan conform --context test -- python controller.py --planner {planner} --namespace {namespace}

Exit status: 0 if it does every duty, 4 if it breaks one, 2 for bad usage, 1 for anything else.";

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("cluster").required(true).multiple(true))]
pub struct Conform {
    /// The kubeconfig context of the cluster to use
    #[arg(long, value_name = "NAME", group = "cluster")]
    context: Option<String>,
    /// The kubeconfig of the cluster to use
    #[arg(long, value_name = "FILE", group = "cluster")]
    kubeconfig: Option<PathBuf>,
    /// How long the controller may take for each thing that is expected of it, such as 90s
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = crate::args::parse_seconds)]
    timeout: u32,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value = "text")]
    output: Format,
    /// The controller and its arguments
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

impl Conform {
    pub fn run(&self) -> Result<ExitCode, Error> {
        remote::runtime()?.block_on(async {
            let listen = |kind| signal(kind).map_err(|error| Error::failed("cannot listen for signals", error));
            let (mut interrupt, mut end) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
            let mut hang_up = listen(SignalKind::hangup())?;
            let cluster = Cluster::connect(self.kubeconfig.as_deref(), self.context.clone()).await?;
            let stage = Stage::create(cluster.client()).await?;
            let played = tokio::select! {
                played = self.play(&stage, &cluster.context) => played,
                _ = interrupt.recv() => Err(Error::Failed("interrupted".into())),
                _ = hang_up.recv() => Err(Error::Failed("interrupted".into())),
                _ = end.recv() => Err(Error::Failed("interrupted".into())),
            };
            let removed = stage.remove().await;
            played.and_then(|code| removed.map(|()| code))
        })
    }

    async fn play(&self, stage: &Stage, context: &str) -> Result<ExitCode, Error> {
        self.say(&format!("Playing in the namespace {} of {context}, which is removed afterwards.", stage.namespace))?;
        let trial = Arc::new(Mutex::new(Trial::new(stage.clone())));
        let (planner, proxy) = (planner::serve(trial.clone()).await?, proxy::serve(trial.clone(), stage).await?);
        let candidate = Candidate::new(&self.command, planner, proxy, &stage.namespace)?;
        let mut play = Play::new(trial, candidate, Duration::from_secs(self.timeout.into()));
        let mut passed = Vec::new();
        for scene in scenes::ALL {
            play.candidate.forget_output();
            match play.scene(scene).await {
                Ok(()) => passed.push(scene.title()),
                Err(Halt::Broken(mut broken)) => {
                    broken.evidence = format!("in {}, {}", scene.title(), broken.evidence);
                    return self.conclude(&passed, Some((&broken, play.candidate.output())));
                }
                Err(Halt::Failed(error)) => {
                    play.candidate.output().iter().for_each(|line| terminal::tell("controller", line));
                    return Err(error);
                }
            }
            self.say(&format!("ok      {}", scene.title()))?;
        }
        self.conclude(&passed, None)
    }

    fn conclude(&self, passed: &[&str], failure: Option<(&Broken, Vec<String>)>) -> Result<ExitCode, Error> {
        let broken = failure.as_ref().map(|(it, _)| json!({"duty": it.duty.name(), "evidence": it.evidence}));
        if self.output == Format::Json {
            live::print_json(&json!({"passed": passed, "broken": broken}))?;
        }
        let Some((Broken { duty, evidence }, output)) = failure else {
            return self.say("The controller does its duties.").map(|()| ExitCode::SUCCESS);
        };
        output.iter().for_each(|line| terminal::tell("controller", line));
        self.say(&format!("BROKEN  {}: {evidence}", duty.name()))?;
        self.say(&format!("        {}", duty.rule()))?;
        Ok(ExitCode::from(NOT_PASSED))
    }

    fn say(&self, line: &str) -> Result<(), Error> {
        if self.output == Format::Text { terminal::print(&(terminal::line(line) + "\n")) } else { Ok(()) }
    }
}
