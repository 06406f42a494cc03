//! Which Service and which routes a spec names.

use podplan_planner::names::LONGEST_LABEL;
use serde::{Deserialize, Serialize};

use super::routes::ingress;
use crate::{
    Invalid, Options, Provider, Result,
    input::Field,
    resources::{DESTINATION_RULE, VIRTUAL_SERVICE},
};

const DEFAULT_GRACE_SECONDS: u32 = 3;
const MOST_REFERENCES: usize = 16;
const CANARY_SUFFIX: &str = "-canary";

/// An empty name stands for none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Routing {
    pub service: String,
    pub grace_seconds: u32,
    /// Whether there is a canary Service, and so a pin.
    pub has_second_service: bool,
    pub ingress: String,
    pub ingress_class: String,
    pub http_route: String,
    pub virtual_services: Vec<String>,
    pub destination_rules: Vec<String>,
    /// A TrafficRouting, in the place of all the rest.
    pub shared: String,
}

pub fn canary_name(name: &str) -> String {
    format!("{name}{CANARY_SUFFIX}")
}

/// The part of an entry that only a script of Kruise Rollouts' could change.
pub fn needs_script(entry: &Field<'_>) -> Result<Option<Invalid>> {
    let class = entry.get("ingress.classType");
    if ingress::class(class.text()?).is_none() {
        return Ok(Some(
            class.mistaken(format!("needs a script, and podplan runs none; it knows {}", ingress::classes())),
        ));
    }
    for reference in entry.get("customNetworkRefs").items()? {
        let (version, kind) = (reference.get("apiVersion").text()?, reference.get("kind").text()?);
        if !VIRTUAL_SERVICE.is(version, kind) && !DESTINATION_RULE.is(version, kind) {
            let problem = "needs a script, and podplan runs none; it knows Istio's VirtualService and DestinationRule";
            return Ok(Some(reference.invalid(format!("is a {kind:.80?} of {version:.80?}, which {problem}"))));
        }
    }
    Ok(None)
}

impl Routing {
    pub fn read(entry: &Field<'_>, has_second_service: bool) -> Result<Self> {
        let name = |parent: &str, key: &str| -> Result<String> {
            let parent = entry.get(parent);
            Ok(if parent.is_set() { parent.get(key).required_text()? } else { "" }.to_owned())
        };
        let mut routing = Self {
            service: entry.get("service").required_text()?.to_owned(),
            grace_seconds: entry.get("gracePeriodSeconds").count()?.unwrap_or(DEFAULT_GRACE_SECONDS),
            has_second_service,
            ingress: name("ingress", "name")?,
            ingress_class: entry.get("ingress.classType").text()?.to_owned(),
            http_route: name("gateway", "httpRouteName")?,
            ..Self::default()
        };
        routing.read_references(&entry.get("customNetworkRefs"))?;
        routing.check(entry).map(|()| routing)
    }

    pub fn shared(name: &str) -> Self {
        Self { shared: name.to_owned(), ..Self::default() }
    }

    fn read_references(&mut self, list: &Field<'_>) -> Result<()> {
        let references = list.items()?;
        if references.len() > MOST_REFERENCES {
            return Err(list.invalid(format!("is above the limit of {MOST_REFERENCES}")));
        }
        for reference in references {
            let is_rule = reference.get("kind").text()? == DESTINATION_RULE.kind;
            let names = if is_rule { &mut self.destination_rules } else { &mut self.virtual_services };
            let name = reference.get("name").required_text()?.to_owned();
            if !names.contains(&name) {
                names.push(name);
            }
        }
        Ok(())
    }

    fn check(&self, entry: &Field<'_>) -> Result<()> {
        let longest = LONGEST_LABEL - CANARY_SUFFIX.len();
        if self.ingress.is_empty() && self.http_route.is_empty() && self.virtual_services.is_empty() {
            Err(entry.invalid("must name a route: an ingress, a gateway, or a VirtualService in customNetworkRefs"))
        } else if self.has_second_service && self.service.len() > longest {
            Err(entry
                .get("service")
                .invalid(format!("may have {longest} characters, to leave room for {CANARY_SUFFIX}")))
        } else if !self.has_second_service && !self.http_route.is_empty() {
            Err(entry
                .get("gateway")
                .invalid("needs a canary Service: an HTTPRoute has no other way to tell versions apart"))
        } else if !self.has_second_service && !self.virtual_services.is_empty() && self.destination_rules.is_empty() {
            Err(entry
                .get("customNetworkRefs")
                .invalid("must name a DestinationRule too, since there is no canary Service"))
        } else {
            Ok(())
        }
    }

    /// Whether the new version is a subset of a mesh.
    pub fn has_subset(&self) -> bool {
        !self.has_second_service && !self.virtual_services.is_empty()
    }

    pub fn has_same_objects(&self, other: &Self) -> bool {
        *self == Self { grace_seconds: self.grace_seconds, ..other.clone() }
    }

    pub fn shares_a_route(&self, other: &Self) -> bool {
        let overlap = |own: &[String], theirs: &[String]| own.iter().any(|name| theirs.contains(name));
        (!self.ingress.is_empty() && self.ingress == other.ingress)
            || (!self.http_route.is_empty() && self.http_route == other.http_route)
            || overlap(&self.virtual_services, &other.virtual_services)
            || overlap(&self.destination_rules, &other.destination_rules)
    }

    /// Why the controller may not touch these routes.
    pub fn lacks_provider(&self, options: &Options) -> Option<String> {
        let used = [
            (Provider::Gateway, !self.http_route.is_empty()),
            (Provider::Ingress, !self.ingress.is_empty()),
            (Provider::Istio, !self.virtual_services.is_empty()),
        ];
        let (provider, _) = used.into_iter().find(|(it, is_used)| *is_used && !options.route_providers.contains(it))?;
        let name = provider.name();
        Some(format!("the option route-providers lacks {name}; in the chart, set routes.{name} to true"))
    }
}
