//! `podplan simulate`: the real planner against a cluster in virtual time.

mod args;
mod checks;
mod figures;
mod html;
mod nodes;
mod outcome;
mod play;
mod recorder;
mod report;
mod scenario;
mod script;
mod text;

use std::{fs, process::ExitCode};

use serde_json::Value;

pub use args::{AFTER_HELP, Simulate};
use report::Outcome;

use crate::{error::Error, terminal};

/// The exit status for a rollout that does not pass.
const NOT_PASSED: u8 = 4;
/// Kubernetes' own limit on the pods of a cluster.
const MOST_PODS: u32 = 150_000;
const ZONE: &str = "topology.kubernetes.io/zone";

pub fn run(args: &Simulate) -> Result<ExitCode, Error> {
    let report = play::play(args, scenario::Scenario::read(args)?)?;
    let unwritable = |error| Error::failed("cannot write the report", error);
    terminal::print(&match args.output {
        args::Format::Text => text::render(&report, args.verbose),
        args::Format::Json => terminal::json(&serde_json::to_string_pretty(&report).map_err(unwritable)?),
    })?;
    if let Some(file) = &args.html {
        let page = html::render(&serde_json::to_value(&report).map_err(unwritable)?);
        fs::write(file, page).map_err(|error| Error::failed(format!("cannot write {}", file.display()), error))?;
    }
    if report.outcome == Outcome::Done || (report.outcome == Outcome::Held && !args.require_done) {
        return Ok(ExitCode::SUCCESS);
    }
    terminal::tell("error", &format!("{}: {}", report.outcome.words(), report.reason));
    Ok(ExitCode::from(NOT_PASSED))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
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

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
