//! Saved requests. A file does not name its RPC, so that is told from what it holds.

use std::{collections::BTreeSet, path::PathBuf};

use base64::{Engine, engine::general_purpose::STANDARD};
use podplan_api::v1;
use podplan_service::kinds::{self, AdmissionRole, Entry};
use serde_json::value::RawValue;

use super::mix::Group;
use crate::{
    args::Rpc,
    error::Error,
    input::{self, Document},
    json::Fields,
    protojson,
    request::Request,
};

/// Every request weighs the same. They are grouped by RPC and form.
pub fn read(files: &[PathBuf], chosen: Option<Rpc>) -> Result<Vec<Group>, Error> {
    let mut groups: Vec<Group> = Vec::new();
    for document in input::read(files)? {
        let mut request = Request::from_protojson(rpc_of(&document, chosen)?, &document)?;
        let method = request.rpc().method();
        let form = request.objects_mut().map_or("facts", |objects| {
            objects.set_answer_encoding(v1::Encoding::Raw);
            "objects"
        });
        let name = if request.rpc() == Rpc::Injection { method.to_owned() } else { format!("{method}/{form}") };
        match groups.iter_mut().find(|group| group.name == name) {
            Some(group) => {
                group.weight += 1;
                group.requests.push(request);
            }
            None => groups.push(Group { name, weight: 1, requests: vec![request] }),
        }
    }
    if groups.is_empty() {
        return Err(Error::Input("-f holds no request".into()));
    }
    Ok(groups)
}

fn rpc_of(document: &Document, chosen: Option<Rpc>) -> Result<Rpc, Error> {
    let Some(request) = Fields::of(&document.json).filter(protojson::is_request) else {
        let advice = "not a saved request; make one from manifests with `podplan update -f FILE -o request`";
        return Err(Error::at(&document.place, advice));
    };
    match (candidates(&request).as_slice(), chosen) {
        ([only], _) => Ok(*only),
        (several, Some(chosen)) if several.contains(&chosen) => Ok(chosen),
        (several, _) => {
            let methods: Vec<&str> = several.iter().map(|rpc| rpc.method()).collect();
            Err(Error::at(&document.place, format!("could be for {}; say which with --rpc", methods.join(" or "))))
        }
    }
}

fn candidates(request: &Fields) -> Vec<Rpc> {
    if let Some(facts) = request.child("facts") {
        // An update requires a name, and a spread its subsets.
        let is_spread = facts.get("name").is_none() && facts.get("subsets").is_some();
        return vec![if is_spread { Rpc::Spread } else { Rpc::Update }];
    }
    if request.get("edit").is_some() {
        return vec![Rpc::Update];
    }
    let other = if elements(request.get("pods")).is_empty() { Rpc::Update } else { Rpc::Injection };
    let is_others = |entry: &Entry| match other {
        Rpc::Injection => entry.admission == Some(AdmissionRole::InjectsPods),
        _ => entry.rpc == kinds::Rpc::Update,
    };
    let objects = request.child("objects").unwrap_or_default();
    let subject = objects.child("subject").and_then(|subject| subject.text("kind"));
    let kinds = subject.map_or_else(|| kinds_among(&objects), |kind| BTreeSet::from([kind]));
    let entries = || kinds.iter().filter_map(|kind| Entry::find("", kind));
    match (entries().any(|entry| entry.rpc == kinds::Rpc::Spread), entries().any(is_others)) {
        (true, true) => vec![other, Rpc::Spread],
        (true, false) => vec![Rpc::Spread],
        (false, _) => vec![other],
    }
}

fn kinds_among(objects: &Fields) -> BTreeSet<String> {
    let mut kinds = BTreeSet::new();
    for item in elements(objects.get("items")).into_iter().filter_map(Fields::of) {
        let raw = item.text("raw").and_then(|encoded| STANDARD.decode(encoded).ok());
        let raw = raw.as_deref().and_then(|bytes| serde_json::from_slice(bytes).ok());
        let Some(object) = raw.or(item.get("value")).and_then(Fields::of) else { continue };
        let members = elements(object.get("items")).into_iter().filter_map(Fields::of);
        kinds.extend(members.filter_map(|member| member.text("kind")));
        kinds.extend(object.text("kind").map(|kind| kind.trim_end_matches("List").to_owned()));
    }
    kinds
}

fn elements(list: Option<&RawValue>) -> Vec<&RawValue> {
    list.and_then(|list| serde_json::from_str(list.get()).ok()).unwrap_or_default()
}
