//! Any object but a pod.

use std::{cell::OnceCell, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Value, json, value::RawValue};

use super::{Field, LONGEST_NAME, Meta, Text, limits, text::or_default, value::parse_value};
use crate::{
    Allowance, Cost, Invalid, Name, Result,
    resources::{Kind, group_of, is_cluster_scoped},
};

/// serde_json's limit, which also bounds every recursion over an object. A field that no plan reads may nest deeper.
pub const MAX_NESTING: usize = 127;
/// On a `v1alpha1` object: `{"spec": ...}`, with the fields that only `v1beta1` has.
pub const CARRIED: &str = "podplan.state/v1beta1";

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a Kubernetes object")]
pub struct Object<'a> {
    pub api_version: Text<'a>,
    pub kind: Text<'a>,
    #[serde(rename = "metadata", deserialize_with = "or_default")]
    pub meta: Meta<'a>,
    pub(super) items: Option<&'a RawValue>,
    pub(super) spec: Option<&'a RawValue>,
    pub(super) status: Option<&'a RawValue>,
    #[serde(skip)]
    pub json: &'a str,
    #[serde(skip)]
    parsed: OnceCell<(Name, Result<Value>)>,
    #[serde(skip)]
    target: OnceCell<Box<Result<[String; 3]>>>,
    #[serde(skip)]
    carried: OnceCell<Box<Result<Value>>>,
    /// `None` for an object that is read apart from any call's objects.
    #[serde(skip)]
    pub(super) allowance: Option<&'a Allowance<'a>>,
}

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> Result<Self> {
        Self::parse_item(json, &Text::default(), &Text::default())
    }

    /// The items of a typed list, such as a PodList, do not repeat its kind.
    pub(super) fn parse_item(json: &'a str, api_version: &Text<'a>, kind: &Text<'a>) -> Result<Self> {
        let mut object: Self = parse_named(json, kind)?;
        object.json = json;
        if object.kind.is_empty() {
            (object.api_version, object.kind) = (api_version.clone(), kind.clone());
        }
        if object.kind.is_empty() {
            return Err(Invalid::request("kind", "is missing; every Kubernetes object has one, such as \"CloneSet\""));
        }
        if is_cluster_scoped(&object.kind) {
            object.meta.namespace = Text::default();
        } else {
            object.meta.default_namespace();
        }
        limits::check_meta(&object.kind, &object.meta, json)?;
        Ok(object)
    }

    #[must_use]
    pub fn charged_to(self, allowance: &'a Allowance<'a>) -> Self {
        Self { allowance: Some(allowance), ..self }
    }

    /// Whether an API server has accepted it. A manifest has no uid.
    pub fn is_stored(&self) -> bool {
        !self.meta.uid.is_empty()
    }

    pub fn is(&self, kind: &Kind) -> bool {
        kind.is(&self.api_version, &self.kind)
    }

    /// An `apiVersion` can be as long as its object, and a name is copied often.
    pub fn group(&self) -> &str {
        Some(group_of(&self.api_version)).filter(|group| group.len() <= limits::LONGEST_NAME).unwrap_or_default()
    }

    pub fn name(&self) -> Name {
        Name::new(&self.kind, &self.meta.namespace, &self.meta.name).in_group(self.group())
    }

    pub fn invalid(&self, field: impl Into<String>, problem: impl Into<String>) -> Invalid {
        self.name().invalid(field, problem)
    }

    /// Whether an OpenKruise object is in `v1beta1` rather than `v1alpha1`, the only two versions there are.
    pub fn is_beta(&self) -> Result<bool> {
        match self.api_version.split_once('/') {
            Some((_, "v1alpha1")) => Ok(false),
            Some((_, "v1beta1")) => Ok(true),
            _ => Err(self
                .invalid("apiVersion", format!("must end in /v1alpha1 or /v1beta1, not be {:?}", &*self.api_version))),
        }
    }

    /// Its `spec` as the request spells it.
    pub fn spec_json(&self) -> &'a str {
        self.spec.map_or("null", RawValue::get)
    }

    /// That of the call which holds it.
    pub fn allowance(&self) -> &Allowance<'a> {
        self.allowance.unwrap_or(&crate::allowance::UNMETERED)
    }

    /// Charges for [`Object::spec_alone`]. It is apart, so that a spec which a thread remembers costs the same.
    pub fn charge_spec(&self) -> Result<()> {
        self.charge_tree(self.spec_json())
    }

    fn charge_tree(&self, json: &str) -> Result<()> {
        const PURPOSE: &str = "the objects that it reads";
        let weight = limits::weigh(json, || self.name())?;
        self.allowance().charge(Cost::Memory, &[weight], PURPOSE)?;
        // A tree is then defaulted, validated and compared.
        self.allowance().charge(Cost::Work, &[weight, 4], PURPOSE)
    }

    /// As [`Object::value`], of an object that has nothing but this one's `spec`.
    pub fn spec_alone(&self) -> Result<Value> {
        limits::weigh(self.spec_json(), || self.name())?;
        parse_value(&format!(r#"{{"spec":{}}}"#, self.spec_json()), || self.name())
            // Only the error of the whole has the column that the user can find.
            .or_else(|invalid| self.value().and(Err(invalid)))
    }

    /// Its `status`, without a parse of the rest. `null` if it has none that can be read.
    pub fn status(&self) -> Value {
        let status = self.status.filter(|status| !limits::is_too_heavy(status.get()));
        status.and_then(|status| serde_json::from_str(status.get()).ok()).unwrap_or_default()
    }

    fn parsed(&self) -> &(Name, Result<Value>) {
        let parse = || self.charge_tree(self.json).and_then(|()| parse_value(self.json, || self.name()));
        self.parsed.get_or_init(|| (self.name(), parse()))
    }

    /// The object without its `managedFields`, parsed on first use.
    pub fn value(&self) -> Result<&Value> {
        self.parsed().1.as_ref().map_err(Invalid::clone)
    }

    /// The whole object, for reading fields with errors that name them.
    pub fn root(&self) -> Result<Field<'_>> {
        Ok(Field::root(&self.parsed().0, self.value()?))
    }

    /// A field of the spec that `v1alpha1` lacks, and so carries in an annotation.
    pub fn beta_field(&self, key: &str) -> Result<Field<'_>> {
        let Some(text) = self.meta.annotations.get(CARRIED).filter(|_| self.is_beta() == Ok(false)) else {
            return Ok(self.root()?.get("spec").get(key));
        };
        let parse = || {
            let invalid =
                |_| self.invalid(format!("metadata.annotations[{CARRIED:?}]"), "must be JSON, as conversion writes it");
            self.charge_tree(text).and_then(|()| serde_json::from_str(text).map_err(invalid))
        };
        let carried = Result::as_ref(self.carried.get_or_init(|| parse().into())).map_err(Invalid::clone)?;
        Ok(Field::root(&self.parsed().0, carried).get("spec").get(key))
    }

    /// The `apiVersion`, `kind` and `name` of the one workload that it refers to, at this path below `spec`. Nothing
    /// else is parsed, so that its size cannot harm the plans for other workloads.
    pub fn target(&self, path: &str) -> Result<[&str; 3]> {
        let target = self.target.get_or_init(|| Box::new(self.read_target(path)));
        Ok(Result::as_ref(target).map_err(Invalid::clone)?.each_ref().map(String::as_str))
    }

    fn read_target(&self, path: &str) -> Result<[String; 3]> {
        let reference = path.split('.').try_fold(self.spec_json(), |json, key| entries_of(json, [key])?[0]);
        let found = reference.and_then(|json| entries_of(json, ["apiVersion", "kind", "name"]));
        let [api_version, kind, name] = found.unwrap_or_default();
        let text = |key: &str, json: Option<&str>, is_required: bool| {
            let invalid = |problem: &str| self.invalid(format!("spec.{path}.{key}"), problem);
            match serde_json::from_str::<Text<'_>>(json.unwrap_or("null")) {
                Err(_) => Err(invalid("must be a string in quotes")),
                Ok(text) if text.is_empty() && is_required => Err(invalid("is required")),
                Ok(text) if text.len() > LONGEST_NAME => {
                    Err(invalid(&format!("is longer than the limit of {LONGEST_NAME} bytes")))
                }
                Ok(text) => Ok(text.to_string()),
            }
        };
        Ok([text("apiVersion", api_version, false)?, text("kind", kind, true)?, text("name", name, true)?])
    }

    /// The owner reference by which this object controls another.
    pub fn controller_reference(&self) -> Value {
        let mut reference = json!({
            "apiVersion": &*self.api_version, "kind": &*self.kind, "name": &*self.meta.name,
            "controller": true, "blockOwnerDeletion": true,
        });
        if !self.meta.uid.is_empty() {
            reference["uid"] = self.meta.uid.as_str().into();
        }
        reference
    }
}

/// Parses quickly, and only after a failure again with the bookkeeping that finds the object and the field.
pub(super) fn parse_named<'a, T: Deserialize<'a>>(json: &'a str, kind: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        let traced = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(json));
        let path = traced.err().filter(|_| error.is_data()).map(|traced| traced.path().to_string());
        let mut invalid = Invalid::request(path.filter(|path| path != ".").unwrap_or_default(), problem_of(&error));
        invalid.object = name_in(json, kind).map(Box::new);
        invalid
    })
}

/// Says what was expected, and never what was found: that may be a secret.
pub(super) fn problem_of(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let expected = message.rsplit_once("expected ").and_then(|(_, rest)| rest.split(" at line ").next());
    match expected.filter(|_| error.is_data()) {
        Some("i64" | "u32") => "must be a whole number".to_owned(),
        Some("a sequence") => "must be a list".to_owned(),
        Some(expected) => format!("must be {expected}"),
        None if message.starts_with("recursion limit") => {
            format!("nests deeper than the limit of {MAX_NESTING} levels")
        }
        None => format!("is not usable JSON: {message}"),
    }
}

/// The entries of a map that are wanted, unparsed. It takes little memory, whatever else the map holds.
pub fn entries_of<'a, const COUNT: usize>(json: &'a str, keys: [&str; COUNT]) -> Option<[Option<&'a str>; COUNT]> {
    struct Wanted<'k, const COUNT: usize>([&'k str; COUNT]);

    impl<'de, const COUNT: usize> Visitor<'de> for Wanted<'_, COUNT> {
        type Value = [Option<&'de str>; COUNT];

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a map")
        }

        fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> std::result::Result<Self::Value, M::Error> {
            let mut found = [None; COUNT];
            while let Some((key, value)) = map.next_entry::<Text<'de>, &RawValue>()? {
                if let Some(position) = self.0.iter().position(|wanted| key == *wanted) {
                    found[position] = Some(value.get());
                }
            }
            Ok(found)
        }
    }

    let mut input = serde_json::Deserializer::from_str(json);
    input.deserialize_map(Wanted(keys)).ok().filter(|_| input.end().is_ok())
}

fn name_in(json: &str, kind: &str) -> Option<Name> {
    let text = |json: Option<&str>| serde_json::from_str::<String>(json?).ok();
    let [own_kind, metadata] = entries_of(json, ["kind", "metadata"])?;
    let [namespace, name, prefix] = entries_of(metadata?, ["namespace", "name", "generateName"])?.map(text);
    let kind = text(own_kind).unwrap_or_else(|| kind.to_owned());
    let fallback = || if is_cluster_scoped(&kind) { "" } else { "default" }.to_owned();
    Some(Name {
        namespace: namespace.unwrap_or_else(fallback),
        name: name.or_else(|| prefix.as_deref().map(limits::shortened))?,
        kind,
        group: String::new(),
    })
}
