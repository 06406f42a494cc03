//! What a step asks of the routes, validated and with Gateway API's defaults.

use podplan_planner::{names::digest, traffic::Split};
use serde::Serialize;

use crate::{Result, input::Field};

const MOST_ENTRIES: usize = 16;
const LONGEST_VALUE: usize = 4096;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Shift {
    /// In percent. `None`: the step has none.
    pub weight: Option<u32>,
    /// A request needs all parts of any one.
    pub matches: Vec<Match>,
    pub modifier: Modifier,
}

#[derive(Clone, Debug, Serialize)]
pub struct Match {
    pub path: Option<Test>,
    pub headers: Vec<Test>,
    pub query: Vec<Test>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Test {
    /// Empty for a path.
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Comparison,
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Comparison {
    Exact,
    PathPrefix,
    RegularExpression,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Modifier {
    pub set: Vec<Header>,
    pub add: Vec<Header>,
    pub remove: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Header {
    pub name: String,
    pub value: String,
}

impl Shift {
    pub fn read(step: &Field<'_>) -> Result<Self> {
        let modifier = step.get("requestHeaderModifier");
        let header = |it: &Field<'_>| Ok(Header { name: name(&it.get("name"))?, value: value(&it.get("value"))? });
        Ok(Self {
            weight: weight(step)?,
            matches: each(&step.get("matches"), Match::read)?,
            modifier: Modifier {
                set: each(&modifier.get("set"), header)?,
                add: each(&modifier.get("add"), header)?,
                remove: each(&modifier.get("remove"), name)?,
            },
        })
    }

    /// `None` for a step that is not routed.
    pub fn split(&self, step: usize) -> Option<Split> {
        let has_matches = !self.matches.is_empty();
        (self.weight.is_some() || has_matches).then(|| Split { step, weight: self.weight.unwrap_or(0), has_matches })
    }

    pub fn weight(&self) -> u32 {
        self.weight.unwrap_or(0)
    }

    pub fn digest(&self) -> String {
        format!("{:x}", digest(&[&self.text()]))
    }

    pub(super) fn text(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

impl Modifier {
    pub fn is_empty(&self) -> bool {
        self.set.is_empty() && self.add.is_empty() && self.remove.is_empty()
    }
}

impl Match {
    fn read(entry: &Field<'_>) -> Result<Self> {
        use Comparison::{Exact, PathPrefix, RegularExpression};
        const KINDS: [(&str, Comparison); 3] =
            [("Exact", Exact), ("RegularExpression", RegularExpression), ("PathPrefix", PathPrefix)];
        let named = |it: &Field<'_>| {
            let kind = it.get("type").one_of(&KINDS[..2])?.unwrap_or(Exact);
            Ok(Test { name: name(&it.get("name"))?, kind, value: value(&it.get("value"))? })
        };
        let path = |it: Field<'_>| {
            let kind = it.get("type").one_of(&KINDS)?.unwrap_or(PathPrefix);
            let value = if it.get("value").is_set() { value(&it.get("value"))? } else { "/".to_owned() };
            if kind != RegularExpression && !value.starts_with('/') {
                return Err(it.get("value").mistaken("must start with /"));
            }
            Ok(Test { name: String::new(), kind, value })
        };
        let path = Some(entry.get("path")).filter(Field::is_set).map(path).transpose()?;
        let (headers, query) = (each(&entry.get("headers"), named)?, each(&entry.get("queryParams"), named)?);
        if path.is_none() && headers.is_empty() && query.is_empty() {
            return Err(entry.invalid("must have a path, headers or queryParams, or it would match every request"));
        }
        Ok(Self { path, headers, query })
    }
}

fn weight(step: &Field<'_>) -> Result<Option<u32>> {
    let (traffic, weight) = (step.get("traffic"), step.get("weight"));
    if !traffic.is_set() {
        let is_in_range = weight.count()? <= Some(100);
        return if is_in_range { weight.count() } else { Err(weight.mistaken("must be from 0 to 100")) };
    }
    let percent = traffic.value().and_then(|text| text.as_str()?.strip_suffix('%')?.parse().ok());
    let rule = "must be a whole percentage from \"0%\" to \"100%\"";
    percent.filter(|&percent| percent <= 100).map(Some).ok_or_else(|| traffic.mistaken(rule))
}

fn each<T>(list: &Field<'_>, read: impl Fn(&Field<'_>) -> Result<T>) -> Result<Vec<T>> {
    let items = list.items()?;
    if items.len() > MOST_ENTRIES {
        return Err(list.invalid(format!("is above the limit of {MOST_ENTRIES}")));
    }
    items.iter().map(read).collect()
}

/// Names and values end up in a proxy's configuration, where a line break would start another setting.
fn name(field: &Field<'_>) -> Result<String> {
    let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    let text = value(field)?;
    if text.chars().all(is_token) { Ok(text) } else { Err(field.mistaken("must be a name without spaces or colons")) }
}

fn value(field: &Field<'_>) -> Result<String> {
    let text = field.required_text()?;
    if text.len() > LONGEST_VALUE || text.chars().any(char::is_control) {
        return Err(field.invalid(format!("must be one line of at most {LONGEST_VALUE} bytes")));
    }
    Ok(text.to_owned())
}
