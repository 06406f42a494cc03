//! The fields that a spec may have. Plans, reviews and the CustomResourceDefinitions all go by these.

use podplan_planner::Reason;
use serde_json::{Map, Value, json};

use crate::{
    Result,
    input::Field,
    plan::set_at,
    podspec::{Shape, Unknown, canonical, check_fields, merge_by_name, openapi},
};

#[derive(Clone, Copy, Debug)]
pub enum Schema {
    Text,
    Flag,
    Integer,
    /// A whole number from 0.
    Count,
    /// A count or a percentage.
    Amount,
    /// Its reader checks it.
    NumberOrText,
    Choice(&'static [&'static str]),
    List(&'static Schema),
    TextMap,
    /// In groups, so that API versions can share some.
    Fields(&'static [&'static [Property]]),
    Kubernetes(Shape),
    /// A strategic merge patch of a pod.
    PodPatch,
    /// A map that its reader checks.
    Open,
}

#[derive(Clone, Copy, Debug)]
pub struct Property {
    name: &'static str,
    schema: Schema,
    description: &'static str,
    is_required: bool,
}

pub const fn property(name: &'static str, schema: Schema, description: &'static str) -> Property {
    Property { name, schema, description, is_required: false }
}

impl Property {
    #[must_use]
    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub(super) fn openapi(&self) -> Value {
        let mut schema = self.schema.openapi();
        set_at(&mut schema, &["description"], self.description);
        schema
    }
}

impl Schema {
    fn properties(&self) -> impl Iterator<Item = &'static Property> + use<> {
        let groups = if let Self::Fields(groups) = self { *groups } else { &[] };
        groups.iter().copied().flatten()
    }

    fn names(&self) -> Vec<&'static str> {
        self.properties().map(|property| property.name).collect()
    }

    /// What a plan asks of a spec. A later version may extend the spec itself and Kubernetes' types, so there only a
    /// misspelt field is an error. Ignoring any other could cause an outage.
    pub fn check_spec(&self, spec: &Field<'_>) -> Result<Vec<Reason>> {
        let warnings = spec.mostly(&self.names())?;
        self.check_properties(spec, Unknown::Misspelt).map(|()| warnings)
    }

    /// With [`Unknown::All`] it also checks the types, of fields that no plan reads too.
    pub fn check(&self, field: &Field<'_>, refused: Unknown) -> Result<()> {
        let Some(value) = field.value() else { return Ok(()) };
        let malformed = |fault| field.malformed(fault);
        match *self {
            Self::Fields(_) => self.check_properties(field.only(&self.names())?, refused),
            Self::List(item) => field.items()?.iter().try_for_each(|entry| item.check(entry, refused)),
            Self::PodPatch => check_fields(Shape::Pod, value, refused).map_err(malformed),
            Self::Kubernetes(shape) if refused == Unknown::All => {
                check_fields(shape, value, refused).and_then(|()| canonical(shape, value)).map(drop).map_err(malformed)
            }
            Self::Kubernetes(shape) => check_fields(shape, value, refused).map_err(malformed),
            _ if refused == Unknown::Misspelt => Ok(()),
            Self::NumberOrText => Ok(()),
            Self::Open => field.keys().map(drop),
            Self::Text => field.text().map(drop),
            Self::Flag => field.flag().map(drop),
            Self::Integer => field.integer().map(drop),
            Self::Count => field.count().map(drop),
            Self::Amount => field.amount().map(drop),
            Self::TextMap => field.pairs().map(drop),
            Self::Choice(words) => field.one_of(&Vec::from_iter(words.iter().map(|word| (*word, ())))).map(drop),
        }
    }

    fn check_properties(&self, parent: &Field<'_>, refused: Unknown) -> Result<()> {
        self.properties().try_for_each(|property| match parent.get(property.name) {
            field if property.is_required && refused == Unknown::All && !field.is_set() => {
                Err(field.invalid("is required"))
            }
            field => property.schema.check(&field, refused),
        })
    }

    pub fn openapi(&self) -> Value {
        match *self {
            Self::Text => json!({"type": "string"}),
            Self::Flag => json!({"type": "boolean"}),
            Self::Integer => json!({"type": "integer"}),
            Self::Count => json!({"type": "integer", "format": "int32", "minimum": 0}),
            Self::Amount | Self::NumberOrText => json!({"x-kubernetes-int-or-string": true}),
            Self::Choice(words) => json!({"type": "string", "enum": words}),
            Self::List(item) => {
                let mut list = json!({"type": "array", "items": item.openapi()});
                if matches!(item, Self::Kubernetes(Shape::SidecarContainer | Shape::Volume)) {
                    merge_by_name(&mut list);
                }
                list
            }
            Self::TextMap => json!({"type": "object", "additionalProperties": {"type": "string"}}),
            Self::Kubernetes(shape) => openapi(shape),
            Self::PodPatch | Self::Open => json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
            Self::Fields(_) => self.openapi_of_object(),
        }
    }

    fn openapi_of_object(&self) -> Value {
        let described = |property: &Property| (property.name.to_owned(), property.openapi());
        let mut object = json!({"type": "object", "properties": Map::from_iter(self.properties().map(described))});
        let required: Vec<_> = self.properties().filter(|it| it.is_required).map(|it| it.name).collect();
        if !required.is_empty() {
            set_at(&mut object, &["required"], required);
        }
        object
    }
}
