//! `podplan validate`: reviews each manifest as the webhook would, with the other files for the cluster.

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode};

use clap::Args;
use podplan_api::v1::{self, Listing};
use podplan_service::resources::group_of;

use crate::{
    args::parse_option,
    error::{BAD_INPUT, Error},
    input::{self, Object, namespace},
    kinds, protojson, terminal,
};

pub const AFTER_HELP: &str = "Example:\n  helm template shop ./chart | podplan validate -f -

Other kinds are read only for conflicts. Exit status: 0 if all is right, 2 for a mistake.";

#[derive(Debug, Args)]
pub struct Validate {
    /// YAML or JSON files, folders of them, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true, num_args = 1..)]
    files: Vec<PathBuf>,
    /// The namespace of objects that have none [default: the one the others share, else default]
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new(), env = "PODPLAN_CLI_NAMESPACE")]
    namespace: Option<String>,
    /// Set a planner option, as the controller has it; may be repeated
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = parse_option)]
    #[arg(env = "PODPLAN_CLI_OPTION", value_delimiter = ',')]
    options: Vec<(String, String)>,
}

pub fn run(args: &Validate) -> Result<ExitCode, Error> {
    let blank = v1::ReviewRequest { options: args.options.iter().cloned().collect(), ..Default::default() };
    podplan_service::review(&blank).map_err(|invalid| crate::origins::Origins::default().explain(invalid))?;
    let (mut objects, mut mistakes) = (Vec::new(), Vec::new());
    for file in input::files(&args.files)? {
        match input::read(&[file]).and_then(|documents| input::objects(&documents)) {
            Ok(read) => objects.extend(read),
            Err(error) => mistakes.push(error),
        }
    }
    if objects.is_empty() && mistakes.is_empty() {
        // As after a `helm template` that failed.
        return Err(Error::Input("-f holds no objects, so there is nothing to check".into()));
    }
    let fallback = args.namespace.clone().unwrap_or_else(|| namespace::shared(objects.iter()));
    objects.iter_mut().try_for_each(|object| namespace::fill(object, &fallback))?;
    let reviewed: Vec<_> =
        objects.iter().filter(|it| kinds::entry(&it.id).is_some_and(|it| it.is_reviewed())).collect();
    mistakes.extend(reviewed.iter().filter_map(|object| review(object, &objects, blank.clone()).err()));
    mistakes.iter().for_each(|mistake| terminal::tell("error", &mistake.to_string()));
    if !mistakes.is_empty() {
        return Ok(ExitCode::from(BAD_INPUT));
    }
    let count = reviewed.len();
    terminal::print(&format!("{count} of {} objects checked, and no mistake found\n", objects.len()))?;
    Ok(ExitCode::SUCCESS)
}

fn review(object: &Object, all: &[Object], mut request: v1::ReviewRequest) -> Result<(), Error> {
    request.object = Some(protojson::raw(&object.json));
    let ask = |request: &v1::ReviewRequest| podplan_service::review(request).map_err(|it| Error::at(&object.file, it));
    let mut answer = ask(&request)?;
    let needs = answer.plan.as_mut().map(|plan| std::mem::take(&mut plan.needs)).unwrap_or_default();
    if answer.refusal.is_none() && !needs.is_empty() {
        request.objects = Some(neighbours(needs, all));
        answer = ask(&request)?;
    }
    for warning in answer.plan.iter().flat_map(|plan| &plan.warnings) {
        terminal::tell("warning", &format!("{}: {}", object.file, warning.message));
    }
    answer.refusal.map_or(Ok(()), |refusal| Err(Error::at(&object.file, refusal.message)))
}

/// What the files have of the needs. One that they have nothing for stays open, since the cluster may hold it.
fn neighbours(mut needs: Vec<Listing>, all: &[Object]) -> v1::Objects {
    let fits = |wanted: &str, found: &str| wanted.is_empty() || wanted == found;
    let covers = |need: &Listing, Object { id, .. }: &Object| {
        (&*need.kind, group_of(&need.api_version)) == (&*id.kind, &*id.group)
            && fits(&need.namespace, &id.namespace)
            && fits(&need.name, &id.name)
    };
    needs.retain(|need| all.iter().any(|object| covers(need, object)));
    // Of two manifests for one object, the later is applied last.
    let needed = all.iter().filter(|object| needs.iter().any(|need| covers(need, object)));
    let by_name: BTreeMap<_, _> = needed.map(|it| ((&it.id.kind, &it.id.namespace, &it.id.name), it)).collect();
    let items = by_name.values().map(|object| protojson::raw(&object.json)).collect();
    v1::Objects { items, listed: needs, ..Default::default() }
}
