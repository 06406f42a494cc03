//! OpenKruise's CustomResourceDefinitions, which must not go on calling its conversion webhook once that is stopped.

use podplan_api::v1::Verb;
use podplan_service::kinds::Entry;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::run::{Resource, Run, annotate, name_of, resource};
use crate::{
    error::Error,
    json::{items, text_of},
};

pub const DEFINITION: Resource =
    resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions");
/// On a definition that has been changed. With "podplan", the controller keeps its certificate authority fresh.
const CONVERSION: &str = "podplan.state/conversion";

#[derive(Clone, Copy)]
pub struct Definition<'d>(pub &'d Value);

/// What is changed of a definition.
#[derive(Clone, Deserialize, Serialize)]
pub struct Saved {
    pub name: String,
    is_run_by_podplan: bool,
    conversion: Value,
    served: Vec<String>,
}

impl<'d> Definition<'d> {
    pub fn kind(self) -> &'d str {
        text_of(&self.0["spec"]["names"]["kind"])
    }

    fn group(self) -> &'d str {
        text_of(&self.0["spec"]["group"])
    }

    pub fn is_run_by_podplan(self) -> bool {
        Entry::find(self.group(), self.kind()).is_some()
    }

    fn versions(self, flag: &'d str) -> impl Iterator<Item = &'d str> {
        items(&self.0["spec"]["versions"]).iter().filter(move |it| it[flag] == true).map(|it| text_of(&it["name"]))
    }

    /// With its group.
    pub fn stored_version(self) -> String {
        format!("{}/{}", self.group(), self.versions("storage").next().unwrap_or_default())
    }

    pub fn resource(self, api_version: &'d str) -> Resource<'d> {
        Resource { api_version, kind: self.kind(), plural: text_of(&self.0["spec"]["names"]["plural"]) }
    }

    /// `None` unless it is as OpenKruise has it, and calls its webhook.
    pub fn saved(self) -> Option<Saved> {
        let conversion = &self.0["spec"]["conversion"];
        (conversion["strategy"] == "Webhook" && self.0["metadata"]["annotations"][CONVERSION].is_null()).then(|| {
            Saved {
                name: name_of(self.0).to_owned(),
                is_run_by_podplan: self.is_run_by_podplan(),
                conversion: conversion.clone(),
                served: self.versions("served").map(str::to_owned).collect(),
            }
        })
    }
}

/// Without podplan's own definitions of the same kinds.
pub async fn of_openkruise(run: &mut Run) -> Result<Vec<Value>, Error> {
    let mut all = run.list(DEFINITION, "", "").await?;
    all.retain(|it| {
        Definition(it).group().ends_with(".kruise.io")
            && !items(&it["spec"]["names"]["categories"]).contains(&"podplan".into())
    });
    Ok(all)
}

fn named(saved: &Saved) -> Value {
    json!({"metadata": {"name": saved.name}})
}

fn serve(definition: &mut Value, is_served: impl Fn(&Value) -> bool) {
    for version in definition.pointer_mut("/spec/versions").and_then(Value::as_array_mut).into_iter().flatten() {
        let served = is_served(version);
        json_patch::merge(version, &json!({"served": served}));
    }
}

fn set_conversion(definition: &mut Value, conversion: &Value, mark: Option<&str>) {
    if let Some(spec) = definition.get_mut("spec").and_then(Value::as_object_mut) {
        spec.insert("conversion".into(), conversion.clone());
    }
    annotate(definition, CONVERSION, mark);
}

/// Has the objects of the kinds that podplan does not run written in their stored version, so that they need no webhook.
pub async fn store_others(run: &mut Run, all: &[Saved]) -> Result<(), Error> {
    for saved in all.iter().filter(|saved| !saved.is_run_by_podplan) {
        let stored = run.get(DEFINITION, "", &saved.name).await?.unwrap_or_default();
        if items(&stored["status"]["storedVersions"]).len() > 1 && Definition(&stored).saved().is_some() {
            let version = Definition(&stored).stored_version();
            let of = Definition(&stored).resource(&version);
            for object in run.list(of, "", "").await? {
                run.write(Verb::Patch, of, &object, &json!([])).await?;
            }
        }
    }
    Ok(())
}

/// `address` is the way to podplan's conversion webhook.
pub async fn convert_by_podplan(run: &mut Run, all: &[Saved], address: &Value) -> Result<(), Error> {
    let conversion =
        json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": address}});
    for saved in all.iter().filter(|saved| saved.is_run_by_podplan) {
        run.edit(DEFINITION, &named(saved), |it| set_conversion(it, &conversion, Some("podplan"))).await?;
    }
    Ok(())
}

/// Two versions without conversion would lose fields, so only the stored one stays.
pub async fn close_others(run: &mut Run, all: &[Saved]) -> Result<(), Error> {
    for saved in all.iter().filter(|saved| !saved.is_run_by_podplan) {
        let close = |definition: &mut Value| {
            serve(definition, |version| version["storage"] == true);
            set_conversion(definition, &json!({"strategy": "None"}), Some("none"));
        };
        run.edit(DEFINITION, &named(saved), close).await?;
    }
    run.session.cluster.rediscover().await
}

/// Puts back the definitions of podplan's kinds, or else of the others.
pub async fn restore(run: &mut Run, all: &[Saved], is_run_by_podplan: bool) -> Result<(), Error> {
    for saved in all.iter().filter(|saved| saved.is_run_by_podplan == is_run_by_podplan) {
        let way = |conversion: &Value| ["url", "service"].map(|key| conversion["webhook"]["clientConfig"][key].clone());
        let restore = |definition: &mut Value| {
            // OpenKruise writes its own address when it starts, with an authority that may be newer.
            let live = definition["spec"]["conversion"].clone();
            set_conversion(
                definition,
                if way(&live) == way(&saved.conversion) { &live } else { &saved.conversion },
                None,
            );
            serve(definition, |version| saved.served.iter().any(|name| version["name"] == **name));
        };
        run.edit(DEFINITION, &named(saved), restore).await?;
    }
    Ok(())
}
