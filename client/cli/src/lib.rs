//! The `podplan` command: files in, a plan out.

mod args;
mod call;
mod command;
mod conform;
mod convert;
mod diff;
mod error;
mod handover;
mod history;
mod input;
mod json;
mod kinds;
mod live;
mod load;
mod origins;
mod output;
mod plan;
mod protojson;
mod remote;
mod request;
mod simulate;
mod status;
mod steer;
mod terminal;
mod validate;
mod why;

use std::process::ExitCode;

pub use command::Cli;

/// Runs a command. Results go to standard output, and messages to standard error.
pub fn run(cli: Cli) -> ExitCode {
    cli.command.run().unwrap_or_else(|error| {
        terminal::tell("error", &error.to_string());
        error.exit_code()
    })
}
