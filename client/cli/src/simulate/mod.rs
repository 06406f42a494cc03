//! `podplan simulate`: the real planner against a cluster in virtual time.

mod args;
mod checks;
pub mod figures;
mod html;
pub mod nodes;
pub mod outcome;
mod play;
mod recorder;
pub mod report;
pub mod scenario;
pub mod script;
mod text;
mod traces;
mod traffic;

use std::{fs, process::ExitCode};

use serde_json::Value;

pub use args::{AFTER_HELP, Simulate};
pub use recorder::images;
use report::Outcome;

use crate::{
    error::{Error, NOT_PASSED},
    json::{items, text_of},
    terminal,
};

/// Kubernetes' own limit on the pods of a cluster.
const MOST_PODS: u32 = 150_000;
const ZONE: &str = "topology.kubernetes.io/zone";

pub fn run(args: &Simulate) -> Result<ExitCode, Error> {
    let scenario = scenario::Scenario::read(args)?;
    let mut incidents = scenario.events.iter().flat_map(|events| &events.script.events);
    let plays_abort = !args.abort.is_empty() || incidents.any(|it| *it == podplan_simulator::Incident::Abort);
    let report = play::play(args, scenario)?;
    let unwritable = |error| Error::failed("cannot write the report", error);
    terminal::print(&match args.output {
        args::Format::Text => text::render(&report, args.verbose),
        args::Format::Json => terminal::json(&serde_json::to_string_pretty(&report).map_err(unwritable)?),
    })?;
    if let Some(file) = &args.html {
        let page = html::render(&serde_json::to_value(&report).map_err(unwritable)?);
        fs::write(file, page).map_err(|error| Error::failed(format!("cannot write {}", file.display()), error))?;
    }
    let is_meant = report.outcome == Outcome::Held || (report.outcome == Outcome::Aborted && plays_abort);
    if report.outcome == Outcome::Done || (is_meant && !args.require_done) {
        return Ok(ExitCode::SUCCESS);
    }
    terminal::tell("error", &format!("{}: {}", report.outcome.words(), report.reason));
    Ok(ExitCode::from(NOT_PASSED))
}

/// The spec of a pod, or that of a workload's pods.
fn pod_spec(object: &Value) -> &Value {
    let template = &object["spec"]["template"];
    match text_of(&object["kind"]) {
        "Pod" => &object["spec"],
        "UnitedDeployment" => {
            template.as_object().and_then(|forms| forms.values().next()).map_or(&Value::Null, pod_spec)
        }
        _ => &template["spec"],
    }
}
