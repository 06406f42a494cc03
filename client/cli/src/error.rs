//! How a command fails, and the exit status that says so.

use std::{fmt::Display, process::ExitCode};

pub const BAD_INPUT: u8 = 2;
/// The exit status for a pod that is refused. The plan is still printed.
pub const REFUSED: u8 = 3;
/// For a rollout that is stuck or aborted, or would break a limit.
pub const NOT_PASSED: u8 = 4;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Bad input or usage, which the user can mend.
    #[error("{0}")]
    Input(String),
    /// Anything else, such as a server that does not answer.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// Bad input in a file, or at a place within one.
    pub fn at(place: impl Display, problem: impl Display) -> Self {
        Self::Input(format!("{place}: {problem}"))
    }

    pub fn failed(doing: impl Display, cause: impl Display) -> Self {
        Self::Failed(format!("{doing}: {cause}"))
    }

    pub fn exit_code(&self) -> ExitCode {
        match self {
            Self::Input(_) => ExitCode::from(BAD_INPUT),
            Self::Failed(_) => ExitCode::FAILURE,
        }
    }
}
