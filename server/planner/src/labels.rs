//! Labels, and selectors over them.

use std::{borrow::Cow, fmt, str::FromStr};

/// A key and its value. Objects have few, so a slice of these is quicker to build and search than a map.
pub type Label<'a> = (Cow<'a, str>, Cow<'a, str>);

#[inline]
pub fn label<'l>(labels: &'l [Label<'_>], key: &str) -> Option<&'l str> {
    labels.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_ref())
}

/// Requirements that must all hold. Without any, it matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement {
    pub key: String,
    pub rule: Rule,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Equals(String),
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    DoesNotExist,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("must be a label selector such as \"tier=web,zone in (a,b)\"")]
pub struct NotASelector;

impl Rule {
    pub fn admits(&self, value: Option<&str>) -> bool {
        let is_among = |values: &[String]| value.is_some_and(|value| values.iter().any(|listed| listed == value));
        match self {
            Self::Equals(wanted) => value == Some(wanted),
            Self::In(values) => is_among(values),
            Self::NotIn(values) => !is_among(values),
            Self::Exists => value.is_some(),
            Self::DoesNotExist => value.is_none(),
        }
    }
}

impl Selector {
    /// Sorts the requirements and their values, so that equal selectors print alike.
    pub fn new(mut requirements: Vec<Requirement>) -> Self {
        for requirement in &mut requirements {
            if let Rule::In(values) | Rule::NotIn(values) = &mut requirement.rule {
                values.sort();
            }
        }
        requirements.sort();
        Self(requirements)
    }

    pub fn requirements(&self) -> &[Requirement] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, labels: &[Label<'_>]) -> bool {
        self.first_unmet(labels).is_none()
    }

    /// Whether some labels match both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let all = || self.0.iter().chain(&other.0);
        all().all(|Requirement { key, rule }| {
            let is_admitted = |value| all().filter(|other| other.key == *key).all(|other| other.rule.admits(value));
            match rule {
                Rule::Equals(value) => is_admitted(Some(value)),
                Rule::In(values) => values.iter().any(|value| is_admitted(Some(value))),
                Rule::DoesNotExist => is_admitted(None),
                // Some value is in no list. Any other rule for the key has its own turn.
                Rule::NotIn(_) | Rule::Exists => true,
            }
        })
    }

    pub fn first_unmet(&self, labels: &[Label<'_>]) -> Option<&Requirement> {
        self.0.iter().find(|requirement| !requirement.rule.admits(label(labels, &requirement.key)))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        match &self.rule {
            Rule::Equals(value) => write!(f, "{key}={value}"),
            Rule::In(values) => write!(f, "{key} in ({})", values.join(",")),
            Rule::NotIn(values) => write!(f, "{key} notin ({})", values.join(",")),
            Rule::Exists => f.write_str(key),
            Rule::DoesNotExist => write!(f, "!{key}"),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Requirement::to_string).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for Selector {
    type Err = NotASelector;

    fn from_str(text: &str) -> Result<Self, NotASelector> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_set = false;
        let terms = text.split(|c| {
            in_set = (in_set || c == '(') && c != ')';
            c == ',' && !in_set
        });
        terms.map(|term| parse_requirement(term.trim())).collect::<Result<_, _>>().map(Self::new)
    }
}

fn parse_requirement(term: &str) -> Result<Requirement, NotASelector> {
    let (key, rule) = if let Some((head, set)) = term.strip_suffix(')').and_then(|term| term.split_once('(')) {
        let values = set.split(',').map(word).collect::<Result<_, _>>()?;
        match head.split_whitespace().collect::<Vec<_>>()[..] {
            [key, "in"] => (key, Rule::In(values)),
            [key, "notin"] => (key, Rule::NotIn(values)),
            _ => return Err(NotASelector),
        }
    } else if let Some((key, value)) = term.split_once("!=") {
        (key, Rule::NotIn(vec![word(value)?]))
    } else if let Some((key, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
        (key, Rule::Equals(word(value)?))
    } else if let Some(key) = term.strip_prefix('!') {
        (key, Rule::DoesNotExist)
    } else {
        (term, Rule::Exists)
    };
    let key = word(key)?;
    if key.is_empty() { Err(NotASelector) } else { Ok(Requirement { key, rule }) }
}

fn word(text: &str) -> Result<String, NotASelector> {
    let text = text.trim();
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte));
    if is_plain { Ok(text.to_owned()) } else { Err(NotASelector) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_overlap_unless_one_key_cannot_satisfy_both() {
        for (a, b, overlap) in [
            ("app=a", "tier=web", true),
            ("app=a", "app=b", false),
            ("app in (a,b)", "app!=a", true),
            ("app in (a,b)", "app notin (a,b)", false),
            ("app", "!app", false),
            ("app!=a", "!app", true),
            ("app=a", "tier", true),
        ] {
            let [a, b] = [a, b].map(|text| text.parse::<Selector>().unwrap());
            assert_eq!([a.overlaps(&b), b.overlaps(&a)], [overlap; 2], "{a} and {b}");
        }
    }

    #[test]
    fn selectors_parse_print_and_match() {
        let labels = [("app".into(), "web".into()), ("zone".into(), "a".into())];
        for (text, printed, matches) in [
            ("", "", true),
            ("zone in (b, a), app == web", "app=web,zone in (a,b)", true),
            ("app!=web", "app notin (web)", false),
            ("tier notin (db)", "tier notin (db)", true),
            ("!tier,app", "app,!tier", true),
            ("tier", "tier", false),
        ] {
            let selector: Selector = text.parse().unwrap();
            assert_eq!((selector.to_string().as_str(), selector.matches(&labels)), (printed, matches), "{text}");
        }
        for text in ["a=b,", "a in b", "a is (b)", "=b", "a in (b", "a=b=c", "a b"] {
            assert_eq!(text.parse::<Selector>(), Err(NotASelector), "{text}");
        }
    }
}
