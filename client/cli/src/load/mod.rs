//! `podplan load`: calls servers at a fixed rate or concurrency, and reports how they did.
//!
//! All calls are made on one thread, so that the machine's other cores are left to the server.

mod args;
mod call;
mod drive;
mod generate;
mod mix;
mod replicas;
mod report;
mod saved;
mod schedule;
mod tally;

use std::process::ExitCode;

use tokio::task::LocalSet;

pub use args::{AFTER_HELP, Load};

use crate::{error::Error, remote, terminal};
use args::Format;
use mix::{Group, Mix};
use replicas::Server;

const SOME_FAILED: u8 = 4;
const INTERRUPTED: u8 = 130;

pub fn run(load: &Load) -> Result<ExitCode, Error> {
    if load.output == Format::Request {
        for request in groups(load)?.iter().flat_map(|group| &group.requests) {
            terminal::print(&terminal::json(&request.to_protojson()?))?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    if load.servers.is_empty() {
        return Err(Error::Input("load needs --server ADDRESS: the podplan-server to call".into()));
    }
    let servers = load.servers.iter().map(|address| Server::new(address, &load.tls)).collect::<Result<_, _>>()?;
    let mix = Mix::new(groups(load)?)?;
    let runtime = remote::runtime()?;
    let report = LocalSet::new().block_on(&runtime, drive::run(load, servers, mix));
    // A name lookup that hangs must not hold the report back.
    runtime.shutdown_background();
    let report = report?;
    terminal::print(&if load.output == Format::Json { report.json()? } else { report.text() })?;
    Ok(match (report.interrupted, report.all_succeeded()) {
        (true, _) => ExitCode::from(INTERRUPTED),
        (false, false) => ExitCode::from(SOME_FAILED),
        (false, true) => ExitCode::SUCCESS,
    })
}

fn groups(load: &Load) -> Result<Vec<Group>, Error> {
    if !load.files.is_empty() {
        return saved::read(&load.files, load.rpc);
    }
    let generate = |share: &args::Share| {
        let request = generate::request(share.kind, share.pods.unwrap_or(load.pods))?;
        Ok(Group { name: share.name.clone(), weight: share.weight, requests: vec![request] })
    };
    load.mix.iter().map(generate).collect()
}
