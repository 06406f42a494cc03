//! What `adopt --all` changes, as it was before. It is kept beside OpenKruise, so that it outlasts podplan.

use podplan_service::resources::CONFIG_MAP;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    definitions::{self, Definition, Saved},
    rivals,
    run::{Run, name_of, namespace_of},
};
use crate::{error::Error, json::text_of};

const NAME: &str = "podplan-adoption";
const KEY: &str = "record.json";

#[derive(Default, Deserialize, Serialize)]
pub struct Record {
    /// The names and the replicas of their Deployments.
    pub managers: Vec<Value>,
    pub configurations: Vec<Value>,
    pub definitions: Vec<Saved>,
    /// podplan has reconciled every subject, and its state has not been taken off them since.
    pub has_run: bool,
}

/// Replaces the entry of the same name.
fn put<T>(all: &mut Vec<T>, entry: T, name: impl Fn(&T) -> &str) {
    match all.iter_mut().find(|known| name(known) == name(&entry)) {
        Some(known) => *known = entry,
        None => all.push(entry),
    }
}

impl Record {
    /// Anybody may have a ConfigMap of that name, so only one beside a manager counts.
    pub async fn load(run: &mut Run) -> Result<Option<Self>, Error> {
        for name in rivals::MANAGERS {
            for manager in run.list((&podplan_service::resources::DEPLOYMENT).into(), "", name).await? {
                if let Some(stored) = run.get((&CONFIG_MAP).into(), namespace_of(&manager), NAME).await? {
                    let damaged =
                        |error| Error::failed(format!("ConfigMap {}/{NAME} is damaged", namespace_of(&stored)), error);
                    return serde_json::from_str(text_of(&stored["data"][KEY])).map(Some).map_err(damaged);
                }
            }
        }
        Ok(None)
    }

    /// Takes in all that is now as OpenKruise has it. What an earlier run has changed stays as that run found it.
    pub async fn refresh(&mut self, run: &mut Run) -> Result<(), Error> {
        for name in rivals::MANAGERS {
            let managers = rivals::running(run, name).await?;
            if let [one, other, ..] = &managers[..] {
                let (one, other) = (namespace_of(one), namespace_of(other));
                return Err(Error::Failed(format!("both {one} and {other} have a Deployment {name}; scale one to 0")));
            }
            for it in managers {
                let metadata = json!({"namespace": namespace_of(&it), "name": name});
                put(
                    &mut self.managers,
                    json!({"metadata": metadata, "spec": {"replicas": rivals::replicas(&it)}}),
                    name_of,
                );
            }
        }
        for configuration in rivals::configurations(run).await? {
            put(&mut self.configurations, configuration, name_of);
        }
        for saved in definitions::of_openkruise(run).await?.iter().filter_map(|it| Definition(it).saved()) {
            put(&mut self.definitions, saved, |it| &it.name);
        }
        Ok(())
    }

    pub fn place(&self) -> String {
        format!("{}/{NAME}", namespace_of(&self.config_map()))
    }

    fn config_map(&self) -> Value {
        let namespace = self.managers.first().map_or("", namespace_of);
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": NAME}, "data": {KEY: json!(self).to_string()}})
    }

    pub async fn save(&self, run: &mut Run) -> Result<(), Error> {
        let wanted = self.config_map();
        run.create((&CONFIG_MAP).into(), &wanted).await?;
        run.edit((&CONFIG_MAP).into(), &wanted, |it| json_patch::merge(it, &json!({"data": wanted["data"]}))).await
    }

    pub async fn remove(&self, run: &mut Run) -> Result<(), Error> {
        run.delete((&CONFIG_MAP).into(), &self.config_map()).await
    }
}
