//! `podplan convert`: manifests in another API version.

use std::{path::PathBuf, process::ExitCode};

use clap::{Args, ValueEnum};
use podplan_api::v1;
use serde_json::{Value, json};

use crate::{
    error::Error,
    input::{self, Object},
    protojson, terminal,
};

pub const AFTER_HELP: &str = "Example:\n  podplan convert -f cloneset.yaml --to v1beta1

Other kinds pass through. Comments are not kept. The annotation podplan.state/spelling serves only the way back, and \
can be removed.";

#[derive(Debug, Args)]
pub struct Convert {
    /// YAML or JSON files, folders of them, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true, num_args = 1..)]
    files: Vec<PathBuf>,
    /// The API version to convert to
    #[arg(long, value_name = "VERSION", value_parser = ["v1alpha1", "v1beta1"])]
    to: String,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t = Format::Yaml)]
    output: Format,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    /// One document for each object
    #[value(alias = "text")]
    Yaml,
    /// One object, or a List of several
    Json,
}

pub fn run(args: &Convert) -> Result<ExitCode, Error> {
    let objects = input::objects(&input::read(&args.files)?)?;
    if objects.is_empty() {
        return Err(Error::Input("-f holds no objects, so there is nothing to convert".into()));
    }
    let converted: Vec<Value> = objects.iter().map(|object| convert(object, &args.to)).collect::<Result<_, _>>()?;
    let printed = match (args.output, &converted[..]) {
        (Format::Json, [only]) => terminal::json(&format!("{only:#}")),
        (Format::Json, _) => {
            terminal::json(&format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": converted})))
        }
        (Format::Yaml, _) => {
            let documents: Result<Vec<String>, _> = converted.iter().map(serde_saphyr::to_string).collect();
            documents.map_err(|error| Error::failed("cannot print YAML", error))?.join("---\n")
        }
    };
    terminal::print(&printed).map(|()| ExitCode::SUCCESS)
}

pub fn convert(object: &Object, version: &str) -> Result<Value, Error> {
    let items = vec![protojson::raw(&object.json)];
    let objects = v1::Objects { items, answer_encoding: v1::Encoding::Raw.into(), ..Default::default() };
    let answer = podplan_service::convert(&v1::ConvertRequest { version: version.to_owned(), objects: Some(objects) });
    let answer = answer.map_err(|mut invalid| {
        invalid.object = Some(object.id.clone().into());
        Error::at(&object.file, invalid)
    })?;
    let text = answer.items.first().map(protojson::text).transpose()?.unwrap_or_default();
    serde_json::from_str(text).map_err(|error| Error::failed("cannot read the answer", error))
}
