//! Reading objects as people have them. Field values are the service's to judge.

mod encoding;
pub mod namespace;
mod object;
pub mod overlay;
pub mod pod;
mod yaml;

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    rc::Rc,
};

use serde_json::value::RawValue;

pub use object::Object;

use crate::{error::Error, terminal};

/// One YAML or JSON document, as JSON.
pub struct Document {
    pub file: Rc<str>,
    /// The file and, where it has several documents, which one.
    pub place: String,
    pub json: Box<RawValue>,
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The documents of files, folders and standard input, in the order given.
pub fn read(paths: &[PathBuf]) -> Result<Vec<Document>, Error> {
    let mut documents = Vec::new();
    for file in files(paths)? {
        documents.extend(read_file(&file)?);
    }
    Ok(documents)
}

/// The paths, with each folder replaced by its files.
pub fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let expand =
        |path: &PathBuf| if !is_stdin(path) && path.is_dir() { manifests_in(path) } else { Ok(vec![path.clone()]) };
    Ok(paths.iter().map(expand).collect::<Result<Vec<_>, _>>()?.concat())
}

/// As with kubectl, folders within the folder are not entered.
fn manifests_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|error| Error::at(folder.display(), error))?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        !name.starts_with('.') && [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end)) && !file.is_dir()
    });
    files.sort();
    if files.is_empty() {
        return Err(Error::at(folder.display(), "the folder has no .yaml, .yml or .json file"));
    }
    Ok(files)
}

fn read_file(path: &Path) -> Result<Vec<Document>, Error> {
    let (file, bytes): (Rc<str>, _) = if is_stdin(path) {
        let mut bytes = Vec::new();
        ("standard input".into(), io::stdin().read_to_end(&mut bytes).map(|_| bytes))
    } else {
        (path.display().to_string().into(), fs::read(path))
    };
    let bytes = bytes.map_err(|error| Error::at(&file, error))?;
    let parsed = encoding::decode(&bytes).and_then(|text| parse(&text)).map_err(|problem| Error::at(&file, problem))?;
    if parsed.is_empty() {
        // Often a command that failed before a pipe or a redirection, and its objects would be taken for absent.
        terminal::tell("warning", &format!("{file} is empty"));
    }
    let several = parsed.len() > 1;
    let place = |number: usize| if several { format!("{file}, document {number}") } else { file.to_string() };
    Ok((1..).zip(parsed).map(|(number, json)| Document { file: file.clone(), place: place(number), json }).collect())
}

fn parse(text: &str) -> Result<Vec<Box<RawValue>>, String> {
    if !text.trim_start().starts_with(['{', '[']) {
        return yaml::to_json(text);
    }
    // YAML can start with a bracket too, but JSON is far more likely, so its complaint is the one to show.
    let documents: serde_json::Result<_> = serde_json::Deserializer::from_str(text).into_iter().collect();
    documents.or_else(|error| yaml::to_json(text).map_err(|_| format!("not valid JSON: {error}")))
}

/// The objects in `documents`, with Lists opened.
pub fn objects(documents: &[Document]) -> Result<Vec<Object>, Error> {
    let mut objects = Vec::new();
    for document in documents {
        object::collect(document, &mut objects)?;
    }
    Ok(objects)
}
