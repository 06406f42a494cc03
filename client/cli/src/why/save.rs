//! `--save`: the masked snapshot as a request, which keeps the time and the options that the answer depends on.

use std::{
    fs::{File, OpenOptions},
    io::{self, Write as _},
    path::Path,
};

use podplan_api::v1;

use crate::{
    error::Error,
    kinds,
    live::{kubectl::quote, snapshot::Snapshot},
    terminal,
};

pub fn write(snapshot: &Snapshot, path: &Path) -> Result<(), Error> {
    let masked = snapshot.masked()?;
    let text = terminal::json(&masked.request().to_protojson()?);
    (create_private(path).and_then(|mut file| file.write_all(text.as_bytes())))
        .map_err(|error| Error::at(format!("cannot save to {}", path.display()), error))?;
    if !masked.replan().is_ok_and(|plan| outline(&plan) == outline(&snapshot.plan)) {
        terminal::tell("warning", "masking changed the plan, so the saved file does not give this answer");
    }
    let command = if kinds::is_spread(&snapshot.subject) { "spread" } else { "update" };
    let file = quote(&path.to_string_lossy());
    terminal::tell(
        "saved",
        &format!(
            "env values, commands, headers and most annotations are masked, names, labels, images and routes are not; replay it with: podplan {command} -f {file}"
        ),
    );
    Ok(())
}

/// Messages are left out, since they may name a revision that is yet to be created, by the hash of its content.
fn outline(plan: &v1::Plan) -> (i32, Vec<v1::Wait>) {
    (
        plan.verdict,
        plan.waits.iter().map(|wait| v1::Wait { message: String::new(), cure: None, ..wait.clone() }).collect(),
    )
}

fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.open(path)?;
    // A file that was there already has kept its mode.
    #[cfg(unix)]
    if file.metadata()?.is_file() {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    Ok(file)
}
