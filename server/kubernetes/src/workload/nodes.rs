//! Node selector terms and tolerations: reading them, and matching them against a node.

use std::cell::LazyCell;

use serde_json::{Value, json};

use crate::{
    Result,
    input::{Field, Object},
    plan::{items, map_at, remove_at, set_at},
};

/// The two lists of a term.
pub const TERM_LISTS: [&str; 2] = ["matchExpressions", "matchFields"];
pub const REQUIRED_TERMS: [&str; 5] =
    ["spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"];
const NAME_FIELD: &str = "metadata.name";

#[derive(Clone)]
pub struct Term<'a> {
    pub json: &'a Value,
    labels: Vec<Requirement<'a>>,
    fields: Vec<Requirement<'a>>,
}

#[derive(Clone)]
struct Requirement<'a> {
    key: &'a str,
    operator: Operator,
    values: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

impl<'a> Term<'a> {
    pub fn read(field: &Field<'a>) -> Result<Self> {
        field.only(&TERM_LISTS)?;
        let [labels, fields] = TERM_LISTS.map(|list| field.get(list));
        Ok(Self {
            json: field.value().unwrap_or(&Value::Null),
            labels: labels.items()?.iter().map(Requirement::read).collect::<Result<_>>()?,
            fields: fields.items()?.iter().map(Requirement::read_field).collect::<Result<_>>()?,
        })
    }

    /// How many comparisons with each of a node's labels it takes at most.
    pub fn cost(&self) -> usize {
        self.labels.iter().chain(&self.fields).map(|requirement| 1 + requirement.values.len() / 2).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.fields.is_empty()
    }

    /// As in Kubernetes, an empty term matches no node.
    pub fn matches(&self, node: &Object<'_>) -> bool {
        !self.is_empty()
            && self.labels.iter().all(|label| label.admits(node.meta.labels.get(label.key)))
            && self.fields.iter().all(|field| field.admits(Some(&node.meta.name)))
    }
}

impl<'a> Requirement<'a> {
    fn read(field: &Field<'a>) -> Result<Self> {
        use Operator::{DoesNotExist, Exists, Gt, In, Lt, NotIn};
        field.only(&["key", "operator", "values"])?;
        let (named, listed) = (field.get("operator"), field.get("values"));
        let choices =
            [("In", In), ("NotIn", NotIn), ("Exists", Exists), ("DoesNotExist", DoesNotExist), ("Gt", Gt), ("Lt", Lt)];
        let operator = named.one_of(&choices)?.ok_or_else(|| named.invalid("is required"))?;
        let values = listed.texts()?;
        let (is_right, rule) = match operator {
            In | NotIn => (!values.is_empty(), "must list a value for the operators In and NotIn"),
            Exists | DoesNotExist => (values.is_empty(), "must be empty for this operator"),
            Gt | Lt => (
                matches!(values[..], [only] if only.parse::<i64>().is_ok()),
                "must be one whole number in quotes for the operators Gt and Lt",
            ),
        };
        if !is_right {
            return Err(listed.invalid(rule));
        }
        Ok(Self { key: field.get("key").required_text()?, operator, values })
    }

    fn read_field(field: &Field<'a>) -> Result<Self> {
        let requirement = Self::read(field)?;
        if requirement.key != NAME_FIELD {
            return Err(field.get("key").mistaken(format!("must be {NAME_FIELD}")));
        }
        if !matches!(requirement.operator, Operator::In | Operator::NotIn) || requirement.values.len() != 1 {
            return Err(field.invalid("must have the operator In or NotIn, and one value"));
        }
        Ok(requirement)
    }

    fn admits(&self, value: Option<&str>) -> bool {
        let is_listed = value.is_some_and(|value| self.values.contains(&value));
        let numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator {
            Operator::In => is_listed,
            Operator::NotIn => !is_listed,
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => numbers().is_some_and(|(found, bound)| found > bound),
            Operator::Lt => numbers().is_some_and(|(found, bound)| found < bound),
        }
    }
}

/// A preferred term, with its weight.
pub fn preference<'a>(field: &Field<'a>) -> Result<(u32, Term<'a>)> {
    field.only(&["weight", "preference"])?;
    let weight = field.get("weight");
    let valid = weight.count()?.filter(|weight| (1..=100).contains(weight));
    Ok((valid.ok_or_else(|| weight.mistaken("must be from 1 to 100"))?, Term::read(&field.get("preference"))?))
}

pub fn toleration<'a>(field: &Field<'a>) -> Result<&'a Value> {
    field.only(&["key", "operator", "value", "effect", "tolerationSeconds"])?;
    let (operator, value, effect) = (field.get("operator"), field.get("value"), field.get("effect"));
    let takes_any_value = operator.one_of(&[("Equal", false), ("Exists", true)])?.unwrap_or(false);
    let evicts = effect.one_of(&[("NoSchedule", false), ("PreferNoSchedule", false), ("NoExecute", true)])?;
    if field.get("key").text()?.is_empty() && !takes_any_value {
        return Err(operator.mistaken("must be Exists where there is no key"));
    }
    if !value.text()?.is_empty() && takes_any_value {
        return Err(value.invalid("must be empty for the operator Exists"));
    }
    if field.get("tolerationSeconds").integer()?.is_some() && evicts != Some(true) {
        return Err(effect.mistaken("must be NoExecute where tolerationSeconds is set"));
    }
    field.value().ok_or_else(|| field.mistaken("must be a map"))
}

/// How many of the taints that set a node apart are tolerated. Those that tell of its health or a cordon do not.
pub fn tolerated_taints(node: &LazyCell<Value, impl FnOnce() -> Value>, tolerations: &[&Value]) -> usize {
    if tolerations.is_empty() {
        return 0;
    }
    let taints = node["spec"]["taints"].as_array().into_iter().flatten();
    let lasting = taints.filter(|taint| {
        taint["effect"] != "PreferNoSchedule" && !text(taint, "key").starts_with("node.kubernetes.io/")
    });
    lasting.filter(|taint| tolerations.iter().any(|toleration| tolerates(toleration, taint))).count()
}

pub fn tolerates(toleration: &Value, taint: &Value) -> bool {
    ["key", "effect"].iter().all(|key| ["", text(taint, key)].contains(&text(toleration, key)))
        && (toleration["operator"] == "Exists" || text(toleration, "value") == text(taint, "value"))
}

fn text<'v>(value: &'v Value, key: &str) -> &'v str {
    value[key].as_str().unwrap_or_default()
}

/// Narrows a pod's required node affinity by the term. What it has already is not repeated.
pub fn require_term(pod: &mut Value, required: &Term<'_>) {
    let stored = remove_at(pod, &REQUIRED_TERMS).unwrap_or_default();
    let mut terms = if items(&stored).is_empty() { vec![json!({})] } else { items(&stored).to_vec() };
    // Terms are alternatives, so each must carry the requirements.
    for term in &mut terms {
        for list in TERM_LISTS {
            add_missing(term, &[list], items(&required.json[list]));
        }
    }
    set_at(pod, &REQUIRED_TERMS, terms);
}

/// Adds to the list at `path` the entries that it lacks.
pub fn add_missing<'v>(root: &mut Value, path: &[&str], wanted: impl IntoIterator<Item = &'v Value>) {
    let Some((key, parents)) = path.split_last() else { return };
    for item in wanted {
        match map_at(root, parents).entry(*key).or_insert(Value::Null) {
            Value::Array(list) if list.contains(item) => {}
            Value::Array(list) => list.push(item.clone()),
            other => *other = json!([item]),
        }
    }
}
