//! An Ingress, for ingress-nginx and the classes that differ from it by annotations. It stays as it is, and a copy with
//! those annotations leads to the new version.

use serde_json::{Value, json};

use super::{Route, Target};
use crate::{
    Name, Result,
    input::Object,
    plan::{After, Draft, Planning, Write, items, map_at, remove_at, set_at},
    resources::INGRESS,
    workload::traffic::{
        copy::{self, covers},
        shift::{Comparison, Header, Match, Shift, Test},
    },
};

const NGINX: &str = "nginx.ingress.kubernetes.io/";
const MSE: &str = "mse.ingress.kubernetes.io/";
/// A header of this name stands for the cookie that its value names.
const COOKIE: &str = "canary-by-cookie";

pub struct Class {
    name: &'static str,
    prefix: &'static str,
    /// The prefix of the annotations for query parameters and header modifiers, if it has them.
    extras: Option<&'static str>,
}

static CLASSES: [Class; 4] = [
    Class { name: "nginx", prefix: NGINX, extras: None },
    Class { name: "higress", prefix: NGINX, extras: None },
    Class { name: "mse", prefix: NGINX, extras: Some(MSE) },
    Class { name: "aliyun-alb", prefix: "alb.ingress.kubernetes.io/", extras: None },
];

pub fn class(name: &str) -> Option<&'static Class> {
    CLASSES.iter().find(|class| class.name == name || name.is_empty())
}

pub fn classes() -> String {
    CLASSES.each_ref().map(|class| class.name).join(", ")
}

impl Class {
    /// The entries of a step that annotations can say, each with the start of their keys: one header, one cookie, and
    /// perhaps one query parameter. Saying part of an entry would send more requests than it allows.
    pub fn sayable<'s>(&self, shift: &'s Shift) -> Vec<(String, &'s Test)> {
        let key_of = |entry: &'s Match| match (&entry.path, &entry.headers[..], &entry.query[..]) {
            (None, [header], []) if header.name == COOKIE => Some((format!("{}{COOKIE}", self.prefix), header)),
            (None, [header], []) => Some((format!("{}canary-by-header", self.prefix), header)),
            (None, [], [parameter]) => Some((format!("{}canary-by-query", self.extras?), parameter)),
            _ => None,
        };
        std::collections::BTreeMap::from_iter(shift.matches.iter().filter_map(key_of)).into_iter().collect()
    }

    pub fn modifies_headers(&self) -> bool {
        self.extras.is_some()
    }

    fn annotations(&self, shift: &Shift) -> Vec<(String, String)> {
        let mut all = vec![(format!("{}canary", self.prefix), "true".to_owned())];
        all.extend(shift.weight.map(|weight| (format!("{}canary-weight", self.prefix), weight.to_string())));
        for (key, test) in self.sayable(shift) {
            let ending = if test.kind == Comparison::RegularExpression { "pattern" } else { "value" };
            if key.ends_with(COOKIE) {
                all.push((key, test.value.clone()));
            } else {
                all.extend([(format!("{key}-{ending}"), test.value.clone()), (key, test.name.clone())]);
            }
        }
        // That controller gives a request to the first Ingress that matches, in this order.
        all.extend((self.prefix != NGINX).then(|| (format!("{}order", self.prefix), "1".to_owned())));
        all.extend(self.extras.into_iter().flat_map(|prefix| header_controls(prefix, shift)));
        all
    }

    /// Whether an annotation is one that steps set.
    fn is_steered(&self, key: &str) -> bool {
        let rest = |prefix: &str| key.strip_prefix(prefix).unwrap_or_default();
        let extra = self.extras.map(rest).unwrap_or_default();
        rest(self.prefix).starts_with("canary")
            || extra.starts_with("canary")
            || extra.starts_with("request-header-control-")
    }
}

fn header_controls(prefix: &str, Shift { modifier, .. }: &Shift) -> impl Iterator<Item = (String, String)> {
    let lines = |headers: &[Header]| headers.iter().map(|it| format!("{} {}\n", it.name, it.value)).collect();
    let controls =
        [("update", lines(&modifier.set)), ("add", lines(&modifier.add)), ("remove", modifier.remove.join(","))];
    let given = controls.into_iter().filter(|(_, text): &(&str, String)| !text.is_empty());
    given.map(move |(verb, text)| (format!("{prefix}request-header-control-{verb}"), text))
}

pub struct Ingress<'a> {
    pub class: &'static Class,
    pub owner: &'a Object<'a>,
    pub name: Name,
    pub original: Option<&'a Object<'a>>,
    pub copy: Option<&'a Object<'a>>,
    pub target: Target,
}

impl Ingress<'_> {
    /// With only the paths that lead to the stable Service. `None`: there is none.
    fn spec(&self) -> Option<Value> {
        let own = &self.original?.value().ok()?["spec"];
        let redirected = |backend: &Value| {
            let mut backend = Some(backend.clone()).filter(|it| it["service"]["name"] == *self.target.service)?;
            self.target.canary.iter().for_each(|name| set_at(&mut backend, &["service", "name"], name.as_str()));
            Some(backend)
        };
        let with = |parent: &Value, path: &[&str], value: Value| {
            let mut parent = parent.clone();
            set_at(&mut parent, path, value);
            parent
        };
        let rule = |rule: &Value| {
            let path = |path: &Value| Some(with(path, &["backend"], redirected(&path["backend"])?));
            let paths: Vec<Value> = items(&rule["http"]["paths"]).iter().filter_map(path).collect();
            (!paths.is_empty()).then(|| with(rule, &["http", "paths"], paths.into()))
        };
        let rules =
            Some(Vec::from_iter(items(&own["rules"]).iter().filter_map(rule))).filter(|rules| !rules.is_empty());
        let mut spec = json!({"rules": rules, "defaultBackend": redirected(&own["defaultBackend"]), "tls": own["tls"], "ingressClassName": own["ingressClassName"]});
        map_at(&mut spec, &[]).retain(|_, value| !value.is_null());
        Some(spec).filter(|spec| spec.get("rules").or(spec.get("defaultBackend")).is_some())
    }

    fn wanted(&self, shift: &Shift) -> Option<Value> {
        let mut wanted = copy::of(self.original?, self.owner, self.spec()?).ok()?;
        let annotations = map_at(&mut wanted, &["metadata", "annotations"]);
        annotations.retain(|key, _| !self.class.is_steered(key) || key.contains("request-header-control-"));
        if let Some(subset) = annotations.get_mut(&format!("{MSE}service-subset")) {
            *subset = "gray".into();
        }
        annotations.extend(self.class.annotations(shift).into_iter().map(|(key, text)| (key, text.into())));
        Some(wanted)
    }

    /// The stored copy as it is to be. What others have added to its metadata stays.
    fn updated(&self, copy: &Value, wanted: &Value) -> Value {
        let mut updated = copy.clone();
        let annotations = map_at(&mut updated, &["metadata", "annotations"]);
        annotations.retain(|key, _| !self.class.is_steered(key));
        annotations.extend(wanted["metadata"]["annotations"].as_object().cloned().unwrap_or_default());
        for field in
            ["rules", "defaultBackend", "tls"].into_iter().filter(|it| !covers(&copy["spec"][it], &wanted["spec"][it]))
        {
            remove_at(&mut updated, &["spec", field]);
            copy::set_field(&mut updated, field, &wanted["spec"][field]);
        }
        updated
    }
}

impl Route for Ingress<'_> {
    fn name(&self) -> Name {
        self.name.clone()
    }

    fn weight(&self) -> Option<u32> {
        let weight = self.copy?.meta.annotations.get(&format!("{}canary-weight", self.class.prefix));
        Some(weight.and_then(|weight| weight.parse().ok()).unwrap_or(0))
    }

    fn state(&self) -> String {
        let annotations = self.copy.iter().flat_map(|copy| copy.meta.annotations.iter());
        annotations.filter(|(key, _)| self.class.is_steered(key)).flat_map(|(key, text)| [key, text]).collect()
    }

    fn carries(&self, shift: &Shift) -> bool {
        let copy = self.copy.filter(|_| self.weight() == Some(shift.weight())).and_then(|copy| copy.value().ok());
        copy.is_some_and(|copy| self.wanted(shift).is_some_and(|wanted| self.updated(copy, &wanted) == *copy))
    }

    fn write(&self, shift: Option<&Shift>, write: Write, plan: &mut Planning<'_>) -> Result<After> {
        Ok(match (self.copy, shift.and_then(|shift| self.wanted(shift))) {
            (None, None) => After::Nothing,
            (None, Some(wanted)) => plan.create(&INGRESS, wanted, write),
            (Some(copy), None) => plan.delete_once(&INGRESS, copy, write),
            (Some(copy), Some(wanted)) => {
                let mut draft = Draft::of(&INGRESS, copy)?;
                draft.body = self.updated(&draft.body, &wanted);
                plan.patch(&mut draft, write)
            }
        })
    }

    fn obstacle(&self) -> Option<String> {
        self.spec().is_none().then(|| format!("no path of {} leads to Service {}", self.name, self.target.service))
    }
}
