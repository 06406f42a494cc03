//! The subcommands, and what runs each.

use std::{env, ffi::OsString, path::Path, process::ExitCode};

use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::{
    args::{Admission, Common, Rpc, Subject, Task},
    error::Error,
};

const EXIT_STATUS: &str = "Exit status: 0 for a plan, 2 for bad input or usage, 3 for a refused pod, 4 for a rollout that is stuck, \
    1 for anything else.";

const COMPLETION_EXAMPLES: &str = "Examples:
  source <(podplan completions bash)
  podplan completions zsh > \"${fpath[1]}/_podplan\"
  podplan completions fish > ~/.config/fish/completions/podplan.fish";

/// Decides what a Kubernetes rollout does next, and says why. Only approve, abort, undo, adopt, hand-back and
/// conform change a cluster.
///
/// Installed or linked as kubectl-podplan on the PATH, it is a kubectl plugin: `kubectl podplan why deploy/web`.
#[derive(Debug, Parser)]
#[command(name = "podplan", version, after_help = EXIT_STATUS)]
pub struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

impl Cli {
    /// Reads the command line and the environment, where a variable that is empty counts as unset.
    pub fn read(mut arguments: Vec<OsString>) -> Self {
        // As a plugin, usage lines show what the user typed.
        if let Some(program) = arguments.first_mut().filter(|_| is_plugin()) {
            *program = "kubectl podplan".into();
        }
        let is_empty = |flag: &Arg| flag.get_env().and_then(env::var_os).is_some_and(|value| value.is_empty());
        let command = Self::command()
            .mut_subcommands(|command| command.mut_args(|flag| if is_empty(&flag) { flag.env(None) } else { flag }));
        Self::from_arg_matches(&command.get_matches_from(arguments)).unwrap_or_else(|error| error.exit())
    }
}

pub fn is_plugin() -> bool {
    env::args_os()
        .next()
        .is_some_and(|program| Path::new(&program).file_stem().is_some_and(|it| it == "kubectl-podplan"))
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Plan the next steps of a CloneSet, a SidecarSet's upgrade, a Deployment or a Rollout
    #[command(after_help = "Example:\n  kubectl get clonesets,pods,controllerrevisions -o yaml | podplan update -f -")]
    Update {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        subject: Subject,
    },
    /// Show which sidecars a new pod gets, and why each SidecarSet applies or not
    #[command(after_help = "Example:\n  podplan inject -f sidecarsets.yaml --pod deployment.yaml")]
    Inject {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        admission: Admission,
    },
    /// Place a new pod in a subset of its WorkloadSpread or, without --pod, plan the WorkloadSpread's upkeep
    #[command(after_help = "Example:\n  podplan spread -f cluster.yaml --pod cloneset.yaml")]
    Spread {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        subject: Subject,
        #[command(flatten)]
        admission: Admission,
    },
    /// Check manifests as podplan's webhook would, and name every file, object and field with a mistake
    #[command(after_help = crate::validate::AFTER_HELP)]
    Validate(crate::validate::Validate),
    /// Print manifests in another API version
    #[command(after_help = crate::convert::AFTER_HELP)]
    Convert(crate::convert::Convert),
    /// Play a rollout against a cluster in virtual time, and check that it ends within its limits
    #[command(after_help = crate::simulate::AFTER_HELP)]
    Simulate(crate::simulate::Simulate),
    /// Ask a live cluster why a rollout is not moving, and what would move it; it only reads
    #[command(after_help = crate::why::HELP)]
    Why(crate::why::Why),
    /// Show what applying manifests to a live cluster would do to its pods; it only reads
    #[command(after_help = crate::diff::HELP)]
    Diff(crate::diff::Diff),
    /// Show where a release stands in a live cluster, or wait for it
    #[command(after_help = crate::status::HELP)]
    Status(crate::status::Status),
    /// Approve the step that awaits it, or try an aborted revision again
    #[command(after_help = crate::steer::APPROVE_HELP)]
    Approve(crate::steer::Approve),
    /// Go back to the stable revision at once, within the limits, and leave the template as it is
    #[command(after_help = crate::steer::ABORT_HELP)]
    Abort(crate::steer::Steering),
    /// Put a whole earlier template back
    #[command(after_help = crate::steer::UNDO_HELP)]
    Undo(crate::steer::Undo),
    /// List a workload's revisions, and what changed in each
    #[command(after_help = crate::history::HELP)]
    History(crate::history::History),
    /// Take one workload, a namespace or the whole cluster over from a running OpenKruise
    #[command(after_help = crate::handover::ADOPT_HELP)]
    Adopt(crate::handover::Adopt),
    /// Give OpenKruise back what adopt took, also while podplan is down
    #[command(after_help = crate::handover::HAND_BACK_HELP)]
    HandBack(crate::handover::Move),
    /// Run a controller of your own through rollouts and faults, and name any duty that it breaks
    #[command(after_help = crate::conform::HELP)]
    Conform(crate::conform::Conform),
    /// Call a podplan-server at a fixed rate or concurrency, and report throughput, latency and errors
    #[command(after_help = crate::load::AFTER_HELP, override_usage = "podplan load --server <ADDRESS> [OPTIONS]")]
    Load(crate::load::Load),
    /// Print the script that completes podplan's commands and flags in a shell
    #[command(after_help = COMPLETION_EXAMPLES)]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn run(self) -> Result<ExitCode, Error> {
        let (rpc, common, subject, admission) = match self {
            Self::Update { common, subject } => (Rpc::Update, common, subject, Admission::default()),
            Self::Inject { common, admission } => (Rpc::Injection, common, Subject::default(), admission),
            Self::Spread { common, subject, admission } => (Rpc::Spread, common, subject, admission),
            Self::Validate(args) => return crate::validate::run(&args),
            Self::Convert(args) => return crate::convert::run(&args),
            Self::Simulate(args) => return crate::simulate::run(&args),
            Self::Why(why) => return crate::why::run(&why),
            Self::Diff(args) => return crate::diff::run(&args),
            Self::Status(args) => return crate::status::run(&args),
            Self::Approve(args) => return args.steering.run(args.verb()),
            Self::Abort(args) => return args.run(podplan_service::verbs::Verb::Abort),
            Self::Undo(args) => return args.steering.run(args.verb()),
            Self::History(args) => return crate::history::run(&args),
            Self::Adopt(args) => return args.run(),
            Self::HandBack(args) => return args.hand_back(),
            Self::Conform(args) => return args.run(),
            Self::Load(load) => return crate::load::run(&load),
            Self::Completions { shell } => return print_completions(shell),
        };
        crate::plan::run(&Task { rpc, common, subject, admission })
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<ExitCode, Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "podplan", &mut script);
    crate::terminal::print(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
}
