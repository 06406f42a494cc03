//! A UnitedDeployment's revisions. The name of the newest is a label of every pod, so it must be the one that
//! OpenKruise would give: a hash of the whole template as Go writes it.

use serde_json::{Map, Value, json};

use super::{form::Form, spec::Spec};
use crate::{
    Result,
    input::{Field, Object},
    plan::{After, Draft, Listing, Planning, fill_at, items, set_at},
    podspec::{Shape, canonical, default_clone_set_template},
    resources::CONTROLLER_REVISION,
    workload::{
        history::{self, Fresh, History},
        keys::short_hash,
        trial,
    },
};

pub struct Revisions<'a> {
    /// The one that workloads get: the template's, or the stable one in the place of an aborted one.
    pub update: String,
    /// The template's.
    pub declared: String,
    /// Whether gates keep that from becoming the current one.
    pub is_on_trial: bool,
    /// The one that the status calls current.
    pub current: &'a str,
    history: History<'a>,
    /// The update revision, if it has yet to be recorded.
    fresh: Option<Fresh>,
}

pub fn require(united: &Object<'_>, plan: &mut Planning<'_>) -> Result<bool> {
    plan.require(Listing::of(&CONTROLLER_REVISION, &united.meta.namespace).owned_by(united))
}

impl<'a> Revisions<'a> {
    pub fn find(united: &'a Object<'a>, spec: &Spec<'_>, plan: &Planning<'a>) -> Result<Self> {
        let (meta, form) = (&united.meta, spec.form);
        let history = History::new(
            plan.objects
                .in_namespace(&CONTROLLER_REVISION, &meta.namespace)
                .filter(|it| it.meta.is_controlled_by(united)),
        )?;
        let template = as_go_writes(form, spec.given.value().unwrap_or(&Value::Null));
        let is_equal = |data: &Value| {
            data["spec"]["template"].get(form.key()).is_some_and(|it| as_go_writes(form, it) == template)
        };
        let equal =
            history.0.iter().rev().find(|revision| is_equal(revision.data)).map(|revision| revision.name().to_owned());
        let data = json!({"spec": {"template": {"$patch": "replace", form.key(): template}}});
        let fresh = equal.is_none().then(|| Fresh::new(&meta.name, &meta.namespace, data, 0, plan));
        let declared = equal.or(fresh.as_ref().map(|fresh| fresh.name.clone())).unwrap_or_default();
        let (stored, hash) = (trial::record::read(united), short_hash(&declared));
        let stand_in = stored.as_ref().and_then(|trial| trial.stand_in_for(hash));
        let stable = history.0.iter().find(|revision| Some(short_hash(revision.name())) == stand_in);
        Ok(Self {
            update: stable.map_or(declared.as_str(), |stable| stable.name()).to_owned(),
            is_on_trial: trial::holds_back(united, stored.as_ref(), hash),
            current: united.root()?.get("status.currentRevision").text()?,
            declared,
            history,
            fresh,
        })
    }

    /// The template that takes the place of an aborted one.
    pub fn stand_in(&self) -> Result<Option<Field<'a>>> {
        let stable = self.history.named(&self.update).filter(|_| self.update != self.declared);
        stable.map(|stable| Ok(stable.object.root()?.get("data.spec.template"))).transpose()
    }

    /// The one to go back to, if there is one.
    pub fn stable(&self) -> Option<&str> {
        let name = if self.update == self.declared { self.current } else { &self.update };
        self.history.named(name).map(|_| name)
    }

    pub fn record(&self, united: &Object<'_>, labels: Map<String, Value>, plan: &mut Planning<'_>) -> Result<After> {
        if let Some(fresh) = &self.fresh {
            return Ok(self.history.create(
                fresh,
                united,
                (labels, history::inherited(&united.meta.annotations)),
                plan,
            ));
        }
        if let Some(reused) = self.history.named(&self.declared).filter(|revision| !self.history.is_newest(revision)) {
            self.history.promote(reused, Draft::of(&CONTROLLER_REVISION, reused.object)?, plan);
        }
        Ok(After::Nothing)
    }

    pub fn prune(&self, limit: u32, plan: &mut Planning<'_>) {
        self.history.prune(
            limit,
            |revision| [self.current, &self.update, &self.declared].contains(&revision.name()),
            plan,
        );
    }
}

/// Only a native StatefulSet's template gets defaults at admission.
pub fn fill_defaults(form: Form, template: &mut Value) {
    if let (Form::StatefulSet, Some(spec)) = (form, template.get_mut("spec")) {
        spec.get_mut("template").into_iter().for_each(default_clone_set_template);
        for claim in spec.get_mut("volumeClaimTemplates").and_then(Value::as_array_mut).into_iter().flatten() {
            fill_at(claim, &["status", "phase"], "Pending");
        }
    }
}

pub fn as_go_writes(form: Form, template: &Value) -> Value {
    let mut given = template.clone();
    fill_defaults(form, &mut given);
    let typed = |shape, value: &Value| canonical(shape, value).unwrap_or_else(|_| value.clone());
    let (mut spec, fields) = (without_zeros("", &given["spec"]).unwrap_or_default(), &given["spec"]);
    set_at(&mut spec, &["template"], typed(Shape::PodTemplate, &fields["template"]));
    set_at(
        &mut spec,
        &["selector"],
        fields.get("selector").filter(|it| !it.is_null()).map(|it| typed(Shape::Selector, it)),
    );
    let claims: Vec<Value> =
        items(&fields["volumeClaimTemplates"]).iter().map(|claim| typed(Shape::Claim, claim)).collect();
    if !claims.is_empty() {
        set_at(&mut spec, &["volumeClaimTemplates"], claims);
    }
    let always: &[(&str, Value)] = match form {
        Form::CloneSet => &[("scaleStrategy", json!({})), ("updateStrategy", json!({}))],
        Form::Deployment => &[("strategy", json!({}))],
        Form::StatefulSet => &[("serviceName", json!("")), ("updateStrategy", json!({}))],
        Form::AdvancedStatefulSet => &[("updateStrategy", json!({})), ("volumeClaimUpdateStrategy", json!({}))],
    };
    always.iter().for_each(|(key, zero)| fill_at(&mut spec, &[key], zero.clone()));
    json!({"metadata": typed(Shape::PodTemplate, &json!({"metadata": given["metadata"]}))["metadata"], "spec": spec})
}

/// Go leaves out what is zero, unless it is behind a pointer, as most numbers here are.
fn without_zeros(path: &str, value: &Value) -> Option<Value> {
    let is_plain_number = path == ".minReadySeconds" || path.ends_with(".gracePeriodSeconds");
    match value {
        Value::Null | Value::Bool(false) => None,
        Value::Number(number) if is_plain_number && number.as_f64() == Some(0.0) => None,
        Value::String(text) if text.is_empty() && !path.contains("labelsHandler") => None,
        Value::Array(list) if list.is_empty() => None,
        Value::Object(fields) if path != ".template" => {
            let kept = fields
                .iter()
                .filter_map(|(key, field)| Some((key.clone(), without_zeros(&format!("{path}.{key}"), field)?)));
            Some(kept.collect::<Map<_, _>>().into())
        }
        other => Some(other.clone()),
    }
}
