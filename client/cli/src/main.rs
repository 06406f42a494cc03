//! The `podplan` command.

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    podplan_cli::run(podplan_cli::Cli::parse())
}
