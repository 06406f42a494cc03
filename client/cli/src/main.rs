//! The `podplan` command.

use std::{env, process::ExitCode};

/// A simulation spends most of its time copying JSON.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    podplan_cli::run(podplan_cli::Cli::read(env::args_os().collect()))
}
