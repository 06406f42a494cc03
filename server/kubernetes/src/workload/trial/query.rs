//! A check's PromQL, and its variables. A value can never end the string that it stands in.

use std::fmt::Write as _;

use crate::input::suggestion;

const VARIABLES: [&str; 7] = ["namespace", "name", "revision", "stable", "pods", "stable_pods", "interval"];
const LONGEST_QUERY: usize = 4096;
const MOST_VARIABLES: usize = 16;
/// A longer list would make a query that Prometheus is slow to match.
pub const MOST_PODS: usize = 1000;
/// An empty pattern would match every series that has no such label.
const NO_POD: &str = "-";

pub struct Variables<'v> {
    pub namespace: &'v str,
    pub name: &'v str,
    pub revision: &'v str,
    pub stable: &'v str,
    /// Each sorted.
    pub pods: Vec<&'v str>,
    pub stable_pods: Vec<&'v str>,
}

/// Each stretch of plain text, with the variable that follows it.
fn parts(query: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut rest = Some(query);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some((plain, (name, after))) =
            text.split_once("{{").and_then(|(plain, it)| Some((plain, it.split_once("}}")?)))
        else {
            return Some((text, None));
        };
        rest = Some(after);
        Some((plain, Some(name.trim())))
    })
}

/// The error is the rest of a sentence about the query.
pub fn check(query: &str) -> Result<&str, String> {
    if query.len() > LONGEST_QUERY || parts(query).count() > MOST_VARIABLES + 1 {
        return Err(format!("is above the limit of {LONGEST_QUERY} bytes, or of {MOST_VARIABLES} variables"));
    }
    parts(query).try_for_each(|part| match part {
        (_, Some(name)) if !VARIABLES.contains(&name) => {
            Err(format!("has the unknown variable {name:.40?}; {}", suggestion(name, &VARIABLES)))
        }
        (plain, None) if plain.contains("{{") => Err("has a {{ that no }} closes".to_owned()),
        _ => Ok(()),
    })?;
    Ok(query)
}

impl Variables<'_> {
    pub fn render(&self, query: &str, interval_seconds: u32) -> String {
        let value = |name: &str| match name {
            "namespace" => quoted(self.namespace),
            "name" => quoted(self.name),
            "revision" => quoted(self.revision),
            "stable" => quoted(self.stable),
            "pods" => any_of(&self.pods),
            "stable_pods" => any_of(&self.stable_pods),
            _ => format!("{interval_seconds}s"),
        };
        parts(query).map(|(plain, name)| plain.to_owned() + &name.map(value).unwrap_or_default()).collect()
    }
}

/// `special` writes each character that is not plain in every kind of PromQL string, and in a regular expression.
fn escaped(text: &str, special: fn(&mut String, char) -> std::fmt::Result) -> String {
    text.chars().fold(String::new(), |mut safe, c| {
        if c.is_ascii_alphanumeric() || c == '-' || c == '_' {
            safe.push(c);
        } else {
            let _ = special(&mut safe, c);
        }
        safe
    })
}

fn quoted(text: &str) -> String {
    escaped(text, |safe, c| if c == '.' { safe.write_char(c) } else { write!(safe, "\\U{:08x}", u32::from(c)) })
}

/// A regular expression for exactly these names.
fn any_of(names: &[&str]) -> String {
    let literal = |name: &&str| {
        escaped(
            name,
            |safe, c| if c == '.' { safe.write_str("[.]") } else { write!(safe, "\\\\x{{{:x}}}", u32::from(c)) },
        )
    };
    if names.is_empty() {
        NO_POD.to_owned()
    } else {
        names.iter().take(MOST_PODS).map(literal).collect::<Vec<_>>().join("|")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_cannot_leave_its_string_or_widen_its_pattern() {
        let pods = vec!["web.a-1", "x\"}|.*"];
        let variables =
            Variables { namespace: "a\"} or up{", name: "w.b", revision: "r", stable: "s", pods, stable_pods: vec![] };
        assert_eq!(
            variables
                .render(r#"m{n="{{namespace}}",w='{{ name }}',p=~"{{pods}}",q=~"{{stable_pods}}"}[{{interval}}]"#, 30),
            concat!(
                r#"m{n="a\U00000022\U0000007d\U00000020or\U00000020up\U0000007b",w='w.b',"#,
                r#"p=~"web[.]a-1|x\\x{22}\\x{7d}\\x{7c}[.]\\x{2a}",q=~"-"}[30s]"#
            )
        );
    }

    #[test]
    fn a_slip_in_a_variable_is_named() {
        assert!(check("up{pod=~\"{{pod}}\"}").unwrap_err().contains("did you mean pods?"));
        assert!(check("up{pod=~\"{{pods}\"}").is_err());
    }
}
