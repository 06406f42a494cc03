//! `resourcesPolicy`: a sidecar's resources as a function of the pod's.

use serde_json::{Value, json};

use super::{Expression, name_of, pattern::Pattern};
use crate::{
    Result,
    input::Field,
    plan::set_at,
    podspec::{Format, Quantity},
};

pub const EVERY_NAME: &str = ".*";

#[derive(Debug)]
pub struct ResourcesPolicy {
    takes_largest: bool,
    /// `None`: every container.
    pub names: Option<Pattern>,
    formulas: Vec<Formula>,
}

#[derive(Debug)]
struct Formula {
    /// "limits" or "requests".
    bound: &'static str,
    resource: &'static str,
    expression: Expression,
}

impl ResourcesPolicy {
    pub fn read(policy: &Field<'_>) -> Result<Self> {
        policy.only(&["targetContainersMode", "targetContainersNameRegex", "resourcesExpr"])?;
        let (mode, regex) = (policy.get("targetContainersMode"), policy.get("targetContainersNameRegex"));
        let expressions = policy.get("resourcesExpr");
        let mut formulas = Vec::new();
        for bound in ["limits", "requests"] {
            for resource in ["cpu", "memory"] {
                let field =
                    expressions.only(&["limits", "requests"])?.get(bound).only(&["cpu", "memory"])?.get(resource);
                if !field.text()?.is_empty() {
                    let parsed = Expression::parse(field.text()?, resource);
                    formulas.push(Formula { bound, resource, expression: parsed.map_err(|why| field.invalid(why))? });
                }
            }
        }
        if formulas.is_empty() {
            return Err(expressions.invalid("must have limits or requests, as in limits: {cpu: \"cpu*50%\"}"));
        }
        let takes_largest = mode.one_of(&[("sum", false), ("max", true)])?;
        let names = Some(regex.text()?).filter(|text| !["", EVERY_NAME].contains(text)).map(Pattern::new);
        Ok(Self {
            takes_largest: takes_largest.ok_or_else(|| mode.mistaken("must be sum or max"))?,
            names: names.transpose().map_err(|why| regex.invalid(why))?,
            formulas,
        })
    }

    /// The sidecar's `resources` beside these containers. An error starts with a field of the sidecar.
    pub fn resources(&self, containers: &[&Value]) -> std::result::Result<Value, String> {
        let matches = self.names.as_ref().map(Pattern::matcher);
        let is_target = |container: &&Value| matches.as_ref().is_none_or(|matches| matches(name_of(container)));
        let targets: Vec<&Value> = containers.iter().copied().filter(is_target).collect();
        if targets.is_empty() {
            return Err("resourcesPolicy.targetContainersNameRegex matches none of the pod's containers".to_owned());
        }
        let mut resources = json!({});
        for formula @ Formula { bound, resource, expression } in &self.formulas {
            let located = |why: String| format!("resourcesPolicy.resourcesExpr.{bound}.{resource} {why}");
            if let Some(combined) = self.combine(formula, &targets).map_err(located)? {
                set_at(&mut resources, &[bound, resource], expression.evaluate(combined).map_err(located)?.to_string());
            }
        }
        Ok(resources)
    }

    /// `None` for a limit that a target lacks, since that target is unlimited.
    fn combine(&self, formula: &Formula, targets: &[&Value]) -> std::result::Result<Option<Quantity>, String> {
        let mut total = 0_i128;
        for target in targets {
            let amount = match &target["resources"][formula.bound][formula.resource] {
                Value::Null if formula.bound == "limits" => return Ok(None),
                Value::Null => 0,
                given => Quantity::from_json(given)
                    .map_err(|why| format!("reads container {:?}, whose amount {why}", name_of(target)))?
                    .nanos(),
            };
            total = if self.takes_largest { total.max(amount) } else { total.saturating_add(amount) };
        }
        Ok(Some(Quantity::from_nanos(total, Format::Decimal)))
    }
}
