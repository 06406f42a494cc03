//! The `podplan` command.

use std::{env, ffi::OsString, path::Path, process::ExitCode};

/// A simulation spends most of its time copying JSON.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let mut arguments: Vec<OsString> = env::args_os().collect();
    // As a plugin, usage lines show what the user typed.
    if let Some(program) = arguments.first_mut()
        && Path::new(program).file_stem().is_some_and(|name| name == "kubectl-podplan")
    {
        *program = "kubectl podplan".into();
    }
    podplan_cli::run(podplan_cli::Cli::read(arguments))
}
