//! The search over the whole product. A seed makes manifests and a script; the simulator plays them through the real
//! service, admissions included; and its checker judges every write. A failing run is shrunk, and saved as files.

mod events;
mod fields;
mod manifest;
mod save;
mod shrink;
mod traffic;
mod world;

pub use world::World;

use std::collections::BTreeMap;

use podplan_simulator::{Cluster, Error, Incident, Planner, Script};
use serde_json::Value;

pub use fields::OPTIONS;

/// The option that every run tries at its end.
pub const HANDOVER: &str = "handover";

/// Everything that one run does.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub start: Vec<Value>,
    pub script: Script,
    /// The manifests that the script applies, by the name of their file.
    pub files: BTreeMap<String, Vec<Value>>,
}

impl Run {
    /// The seed alone decides the run.
    pub fn from_seed(seed: u64) -> Self {
        events::run(World::new(seed))
    }

    pub fn play(&self) -> Result<(), Error> {
        self.play_with(crate::Summarizing::default())
    }

    pub fn play_with(&self, planner: impl Planner + 'static) -> Result<(), Error> {
        let mut cluster = Cluster::new(planner);
        self.script.prepare(&mut cluster);
        cluster.apply(self.start.clone())?.settle()?;
        for incident in &self.script.events {
            cluster.undergo(incident, &self.files)?;
            if matches!(incident, Incident::Apply(_)) {
                cluster.check_determinism()?;
            }
        }
        check_handovers(cluster.settle()?)
    }
}

/// At rest, podplan agrees with its own status as it must with OpenKruise's, and handing back disturbs no pod.
fn check_handovers(cluster: &mut Cluster) -> Result<(), Error> {
    for (handover, subject) in ["adopt-all", "hand-back"]
        .into_iter()
        .flat_map(|it| cluster.subjects().into_iter().map(move |key| (it, key)))
        .collect::<Vec<_>>()
    {
        cluster.settings.options.insert(HANDOVER.into(), handover.into());
        let plan = cluster.plan(&subject.path())?;
        let disagreement = plan
            .waits
            .iter()
            .map(|wait| &wait.message)
            .find(|it| it.contains("it is at rest") || it.contains("OpenKruise for"));
        let work = plan.operations.iter().find(|it| !it.housekeeping).map(|it| &it.name);
        if let Some(problem) = disagreement.or(work) {
            return Err(Error::Planner {
                subject: subject.to_string(),
                problem: format!("{handover} finds {problem}"),
            });
        }
    }
    Ok(())
}

/// What is wrong, without the names and numbers of one run. A failure shrinks only to one of the same kind.
pub fn kind_of(error: &Error) -> String {
    let words = |text: &str| {
        let plain = text.split(' ').filter(|word| word.chars().all(|c| c.is_ascii_alphabetic()) && *word != "pods");
        plain.take(4).collect::<Vec<_>>().join(" ")
    };
    match error {
        Error::Breach(breach) => {
            format!("{:?} of a {}: {}", breach.guarantee, breach.subject.kind, words(&breach.problem))
        }
        Error::Restless(_) => "Convergence: plans without end".to_owned(),
        Error::Operation { subject, problem, .. } => format!("an operation for a {}: {}", subject.kind, words(problem)),
        Error::Planner { problem, .. } => format!("a refused request: {}", words(problem)),
        Error::Input(_) | Error::Refused(_) => "a refused edit".to_owned(),
    }
}
