//! Label requirements, from kubectl's syntax and from node selector terms.

use serde_json::Value;

use crate::object::{items, text};

/// Whether a LabelSelector matches an object. Null matches all.
pub fn matches_labels(selector: &Value, object: &Value) -> bool {
    let label = |key: &str| object["metadata"]["labels"][key].as_str();
    let mut expressions = items(&selector["matchExpressions"]).iter().map(Requirement::from_json);
    selector["matchLabels"].as_object().into_iter().flatten().all(|(key, value)| label(key) == value.as_str())
        && expressions.all(|requirement| requirement.accepts(label(requirement.key)))
}

/// One test of one label.
#[derive(Debug)]
pub(crate) struct Requirement<'a> {
    pub key: &'a str,
    operator: &'a str,
    values: Vec<&'a str>,
}

impl<'a> Requirement<'a> {
    /// Reads an entry of `matchExpressions` or `matchFields`.
    pub fn from_json(entry: &'a Value) -> Self {
        let values = items(&entry["values"]).iter().map(text).collect();
        Self { key: text(&entry["key"]), operator: text(&entry["operator"]), values }
    }

    /// Reads a selector as kubectl writes it.
    pub fn parse_all(selector: &'a str) -> impl Iterator<Item = Self> {
        let mut in_set = false;
        let terms = selector.split(move |c| {
            in_set = (in_set || c == '(') && c != ')';
            c == ',' && !in_set
        });
        terms.map(str::trim).filter(|term| !term.is_empty()).map(Self::parse)
    }

    fn parse(term: &'a str) -> Self {
        for (sign, operator) in [(" notin", "NotIn"), (" in", "In"), ("!=", "NotIn"), ("==", "In"), ("=", "In")] {
            let Some((key, values)) = term.split_once(sign) else { continue };
            if sign.starts_with(' ') && !values.trim_start().starts_with('(') {
                continue;
            }
            let values = values.trim().trim_matches(['(', ')']).split(',').map(str::trim).collect();
            return Self { key: key.trim(), operator, values };
        }
        let (key, operator) = term.strip_prefix('!').map_or((term, "Exists"), |key| (key.trim(), "DoesNotExist"));
        Self { key, operator, values: Vec::new() }
    }

    pub fn accepts(&self, value: Option<&str>) -> bool {
        let listed = value.is_some_and(|value| self.values.contains(&value));
        let order = || Some(value?.parse::<i64>().ok()?.cmp(&self.values.first()?.parse().ok()?));
        match self.operator {
            "In" => listed,
            "NotIn" => !listed,
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => order().is_some_and(|order| order.is_gt()),
            "Lt" => order().is_some_and(|order| order.is_lt()),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form_that_kubectl_writes() {
        let labels = serde_json::json!({"app": "web", "zone": "b"});
        let selects = |selector| Requirement::parse_all(selector).all(|term| term.accepts(labels[term.key].as_str()));
        for selector in ["", "app=web", "app==web,zone in (a,b)", "zone notin (a, c),app", "!tier", "tier!=db"] {
            assert!(selects(selector), "{selector}");
        }
        for selector in ["app=db", "zone in (a,c),app=web", "zone notin (b)", "tier", "!app", "app!=web"] {
            assert!(!selects(selector), "{selector}");
        }
    }
}
