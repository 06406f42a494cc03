//! Reading a spec field by field, so that every complaint names the object and the path.

use podplan_planner::{Amount, Code, NotAnAmount, Reason, Requirement, Rule, Selector, Time};
use serde_json::Value;

use super::parse_time;
use crate::{Invalid, Name, Result, podspec::Malformed};

const LONGEST_QUOTE: usize = 40;
const MOST_UNKNOWN_FIELDS_NAMED: usize = 100;
/// Names this few edits apart are taken for a slip of the hand.
const MISSPELT_WITHIN: usize = 2;

/// A place in an object. It may be absent, and `null` is absent too.
#[derive(Clone, Debug)]
pub struct Field<'v> {
    owner: &'v Name,
    path: String,
    value: Option<&'v Value>,
}

impl<'v> Field<'v> {
    pub fn root(owner: &'v Name, value: &'v Value) -> Self {
        Self { owner, path: String::new(), value: Some(value) }
    }

    /// The field at a dotted path below this one. Use [`Field::key`] for a name that holds dots.
    #[must_use]
    pub fn get(&self, path: &str) -> Self {
        let value = path.split('.').try_fold(self.value.unwrap_or(&Value::Null), |value, key| value.get(key));
        self.child(if self.path.is_empty() { path.to_owned() } else { [&self.path, ".", path].concat() }, value)
    }

    #[must_use]
    pub fn key(&self, key: &str) -> Self {
        self.child(format!("{}[{key:?}]", self.path), self.value.and_then(|value| value.get(key)))
    }

    /// The field of this key, or else of a misspelling of it. It is for making the best of a stored mistake.
    #[must_use]
    pub fn as_meant(&self, key: &str) -> Self {
        let keys = self.keys().unwrap_or_default();
        let misspelt = || keys.iter().find(|other| is_misspelt(other, &[key])).copied();
        self.get(if keys.contains(&key) { key } else { misspelt().unwrap_or(key) })
    }

    fn child(&self, path: String, value: Option<&'v Value>) -> Self {
        Self { owner: self.owner, path, value: value.filter(|value| !value.is_null()) }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn value(&self) -> Option<&'v Value> {
        self.value
    }

    pub fn is_set(&self) -> bool {
        self.value.is_some()
    }

    pub fn invalid(&self, problem: impl Into<String>) -> Invalid {
        self.owner.invalid(&self.path, problem)
    }

    /// A fault that `podspec` found in this field's value.
    pub fn malformed(&self, Malformed { path, problem }: Malformed) -> Invalid {
        if path.is_empty() { self.invalid(problem) } else { self.get(&path).invalid(problem) }
    }

    /// Says what the value must be, and what it is.
    pub fn mistaken(&self, rule: impl std::fmt::Display) -> Invalid {
        let found = match self.value {
            None => "it is missing".to_owned(),
            Some(Value::Array(_)) => "it is a list".to_owned(),
            Some(Value::Object(_)) => "it is a map".to_owned(),
            Some(scalar) => format!("it is {}", scalar.to_string().chars().take(LONGEST_QUOTE).collect::<String>()),
        };
        self.invalid(format!("{rule}; {found}"))
    }

    fn read<T>(&self, rule: &str, convert: impl FnOnce(&'v Value) -> Option<T>) -> Result<Option<T>> {
        self.value.map(|value| convert(value).ok_or_else(|| self.mistaken(rule))).transpose()
    }

    /// Absent and empty are alike, as they are in Go.
    pub fn text(&self) -> Result<&'v str> {
        Ok(self.read("must be a string in quotes", Value::as_str)?.unwrap_or_default())
    }

    pub fn required_text(&self) -> Result<&'v str> {
        Some(self.text()?).filter(|text| !text.is_empty()).ok_or_else(|| self.invalid("is required"))
    }

    /// Absent is false.
    pub fn flag(&self) -> Result<bool> {
        Ok(self.read("must be true or false, without quotes", Value::as_bool)?.unwrap_or_default())
    }

    pub fn integer(&self) -> Result<Option<i64>> {
        self.read("must be a whole number", whole_number)
    }

    pub fn count(&self) -> Result<Option<u32>> {
        self.read("must be a whole number from 0 to 2147483647", as_count)
    }

    pub fn amount(&self) -> Result<Option<Amount>> {
        self.read(&NotAnAmount.to_string(), |value| match value {
            Value::String(text) if text.ends_with('%') => text.parse().ok(),
            other => as_count(other).map(Amount::Pods),
        })
    }

    pub fn time(&self) -> Result<Option<Time>> {
        self.read("must be a time such as \"2026-01-02T03:04:05Z\"", |value| parse_time(value.as_str()?))
    }

    /// The meaning of one of several words. `None` if it is absent or empty.
    pub fn one_of<T: Copy>(&self, choices: &[(&str, T)]) -> Result<Option<T>> {
        if self.value.is_none_or(|value| value == "") {
            return Ok(None);
        }
        let words = || choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
        let chosen = choices.iter().find(|(word, _)| self.value.is_some_and(|value| value == word));
        chosen.map(|(_, meaning)| Some(*meaning)).ok_or_else(|| self.mistaken(format!("must be one of {}", words())))
    }

    pub fn items(&self) -> Result<Vec<Self>> {
        let items = self.read("must be a list", Value::as_array)?.into_iter().flatten().enumerate();
        Ok(items.map(|(index, item)| self.child(format!("{}[{index}]", self.path), Some(item))).collect())
    }

    pub fn texts(&self) -> Result<Vec<&'v str>> {
        self.items()?.iter().map(Self::text).collect()
    }

    pub fn keys(&self) -> Result<Vec<&'v str>> {
        Ok(self.read("must be a map", Value::as_object)?.into_iter().flatten().map(|(key, _)| key.as_str()).collect())
    }

    /// A map of strings, by key.
    pub fn pairs(&self) -> Result<Vec<(&'v str, &'v str)>> {
        self.keys()?.into_iter().map(|key| Ok((key, self.key(key).text()?))).collect()
    }

    /// For a strategy, where a field that is ignored could cause an outage: any other key is an error.
    pub fn only(&self, known: &[&str]) -> Result<&Self> {
        match self.keys()?.into_iter().find(|key| !known.contains(key)) {
            Some(key) => Err(self.get(key).invalid(format!("is not a known field; {}", suggestion(key, known)))),
            None => Ok(self),
        }
    }

    /// For a spec that later versions may extend: a misspelt key is an error, and any other a warning.
    pub fn mostly(&self, known: &[&str]) -> Result<Vec<Reason>> {
        let unknown: Vec<&str> = self.keys()?.into_iter().filter(|key| !known.contains(key)).collect();
        if let Some(key) = unknown.iter().find(|key| is_misspelt(key, known)) {
            return Err(self.get(key).invalid(format!("is not a known field; {}", suggestion(key, known))));
        }
        let named = unknown.into_iter().take(MOST_UNKNOWN_FIELDS_NAMED);
        Ok(named.map(|key| self.get(key).ignored("podplan does not know it")).collect())
    }

    /// The warning for a field that has no effect.
    pub fn ignored(&self, why: &str) -> Reason {
        Reason::new(Code::FieldIgnored, format!("{}: {} has no effect: {why}", self.owner, self.path))
    }

    /// A label selector. `None` if it is absent.
    pub fn selector(&self) -> Result<Option<Selector>> {
        self.only(&["matchLabels", "matchExpressions"])?;
        let equals =
            |(key, value): (&str, &str)| Requirement { key: key.to_owned(), rule: Rule::Equals(value.to_owned()) };
        let mut requirements: Vec<_> = self.get("matchLabels").pairs()?.into_iter().map(equals).collect();
        for expression in self.get("matchExpressions").items()? {
            requirements.push(expression.requirement()?);
        }
        Ok(self.is_set().then(|| Selector::new(requirements)))
    }

    pub fn required_selector(&self) -> Result<Selector> {
        let selector = self.selector()?.filter(|selector| !selector.is_empty());
        selector.ok_or_else(|| self.invalid("must select something, as in matchLabels: {app: web}"))
    }

    fn requirement(&self) -> Result<Requirement> {
        self.only(&["key", "operator", "values"])?;
        let (operator, listed) = (self.get("operator"), self.get("values"));
        let values: Vec<String> = listed.texts()?.into_iter().map(str::to_owned).collect();
        let rule = match (operator.text()?, values.is_empty()) {
            ("In", false) => Rule::In(values),
            ("NotIn", false) => Rule::NotIn(values),
            ("Exists", true) => Rule::Exists,
            ("DoesNotExist", true) => Rule::DoesNotExist,
            ("In" | "NotIn", true) => return Err(listed.invalid("must list a value for the operators In and NotIn")),
            ("Exists" | "DoesNotExist", false) => return Err(listed.invalid("must be empty for this operator")),
            _ => return Err(operator.mistaken("must be one of In, NotIn, Exists, DoesNotExist")),
        };
        Ok(Requirement { key: self.get("key").required_text()?.to_owned(), rule })
    }
}

/// Tools that hold numbers as doubles write `3.0` for 3.
fn whole_number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64))
}

fn as_count(value: &Value) -> Option<u32> {
    u32::try_from(i32::try_from(whole_number(value)?).ok()?).ok()
}

fn nearest<'k>(word: &str, known: &[&'k str]) -> Option<&'k str> {
    // An edit adds one letter and removes one at most. That rules out most pairs far more cheaply than their distance.
    let letters = |word: &str| word.bytes().fold(0_u32, |letters, byte| letters | 1 << (byte % 32));
    let is_near = |known: &&&str| {
        known.len().abs_diff(word.len()) <= MISSPELT_WITHIN
            && (!word.is_ascii() || (letters(word) ^ letters(known)).count_ones() as usize <= 2 * MISSPELT_WITHIN)
    };
    let comparable = known.iter().filter(is_near);
    let distances = comparable.map(|known| (strsim::osa_distance(&word.to_lowercase(), &known.to_lowercase()), *known));
    distances.min().filter(|(distance, _)| *distance <= MISSPELT_WITHIN).map(|(_, known)| known)
}

pub fn is_misspelt(word: &str, known: &[&str]) -> bool {
    nearest(word, known).is_some()
}

/// What to write instead of an unknown word.
pub fn suggestion(word: &str, known: &[&str]) -> String {
    nearest(word, known)
        .map_or_else(|| format!("known are {}", known.join(", ")), |known| format!("did you mean {known}?"))
}
