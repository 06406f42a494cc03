//! An approval is for what its user has named or been shown, and never for whatever waits when it happens to run.

use std::io::{self, IsTerminal as _};

use podplan_service::verbs::{Acted, Action, Verb};

use crate::{error::Error, terminal};

/// Whether it would mean another step or another template at another time. Going back needs no such care.
pub fn is_vague(action: &Action) -> bool {
    match action.verb {
        Verb::Approve { step: None, all: false } => true,
        Verb::Approve { .. } | Verb::Retry => action.revision.is_none(),
        Verb::Abort | Verb::Undo { .. } => false,
    }
}

/// Fails unless a person agrees to what is proposed.
pub fn ask(proposed: &Acted) -> Result<(), Error> {
    let what = &proposed.plan.summary;
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        let flags = naming(&proposed.pinned);
        return Err(Error::Input(format!("without a terminal to ask at, say what is meant: give {flags} to {what}")));
    }
    terminal::prompt(&format!("{what}? [y/N]"));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).map_err(|error| Error::failed("cannot read the answer", error))?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::Failed("nothing is approved".to_owned())),
    }
}

fn naming(Action { verb, revision }: &Action) -> String {
    let which = match verb {
        Verb::Approve { step: Some(step), all: false } => format!("--step {step}"),
        Verb::Retry => "--retry".to_owned(),
        _ => "--all".to_owned(),
    };
    format!("{which} --revision {}", revision.as_deref().unwrap_or_default())
}
