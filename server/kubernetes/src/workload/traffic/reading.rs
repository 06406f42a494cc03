//! Finds the Services and routes that a spec names, and what keeps a release from using them.

use super::{
    Brief, Wiring,
    canary::{Canary, has_own_subset},
    pin::{Twins, twins_name},
    routes::{
        Target,
        edited::{self, Edited, Provider},
        http_route,
        ingress::{self, Ingress},
        istio,
        shared::Shared,
    },
    routing::{Routing, canary_name},
};
use crate::{
    Cost, Name, Result,
    input::Object,
    plan::{Listing, Planning},
    resources::{DESTINATION_RULE, INGRESS, Kind, SERVICE, TRAFFIC_ROUTING},
};

/// How many copies of a route its changed form may come to.
const GROWTH: usize = 64;

impl<'a> Wiring<'a> {
    /// It is of no use while the plan lacks objects.
    pub fn read(brief: Brief<'a>, plan: &mut Planning<'a>) -> Result<Self> {
        let (routing, mut wiring) = (brief.routing.clone(), Self::unread(brief, plan));
        wiring.obstacle = routing.lacks_provider(&plan.options);
        if wiring.obstacle.is_some() {
            return Ok(wiring);
        } else if routing.shared.is_empty() {
            wiring.read_canaries(&routing, plan)?;
            wiring.read_routes(&routing, plan)?;
        } else if let Some(object) = wiring.users(&TRAFFIC_ROUTING, &routing.shared, true, plan)? {
            wiring.routes.push(Box::new(Shared::of(object, wiring.brief.owner)));
        }
        wiring.is_read = true;
        wiring.obstacle = wiring.obstacle.take().or_else(|| wiring.routes.iter().find_map(|route| route.obstacle()));
        wiring.mark();
        Ok(wiring)
    }

    fn read_canaries(&mut self, routing: &Routing, plan: &mut Planning<'a>) -> Result<()> {
        self.service = self.users(&SERVICE, &routing.service, routing.has_second_service, plan)?;
        if let Some(service) = self.service {
            let has_own_pin = self.selector().get(self.brief.key).is_some() && self.pin().is_none();
            self.block_if(self.selector().is_empty(), || format!("{} has no selector", service.name()));
            let key = self.brief.key;
            self.block_if(has_own_pin && routing.has_second_service, || {
                format!("{} selects by {key} itself; take that out", service.name())
            });
        }
        if routing.has_second_service {
            let copy = self.copy(&SERVICE, &canary_name(&routing.service), plan)?;
            self.canaries.push(Canary { kind: &SERVICE, original: self.service, copy });
        }
        for name in &routing.destination_rules {
            let original = self.users(&DESTINATION_RULE, name, false, plan)?;
            let changed = original.filter(|rule| edited::snapshot(rule).is_some() && rule.meta.controller().is_none());
            self.changed_rules.extend(changed);
            if routing.has_subset() {
                let is_taken = changed.is_none() && original.is_some_and(has_own_subset);
                self.block_if(is_taken, || {
                    format!("DestinationRule {name} has a subset canary of its own; take that out")
                });
                let copy = self.copy(&DESTINATION_RULE, &canary_name(name), plan)?;
                self.canaries.push(Canary { kind: &DESTINATION_RULE, original, copy });
            }
            if self.brief.pins_subsets() {
                let copy = self.copy(&DESTINATION_RULE, &twins_name(name), plan)?;
                self.twins.push(Twins { original, copy });
            }
        }
        Ok(())
    }

    fn read_routes(&mut self, routing: &Routing, plan: &mut Planning<'a>) -> Result<()> {
        let (owner, service) = (self.brief.owner, routing.service.clone());
        let canary = routing.has_second_service.then(|| canary_name(&service));
        let subsets = self.twins.iter().flat_map(Twins::subsets).map(str::to_owned).collect();
        let target = Target {
            owner: owner.name().to_string(),
            namespace: owner.meta.namespace.to_string(),
            service,
            canary,
            subsets,
        };
        for name in &routing.virtual_services {
            self.read_edited(&istio::PROVIDER, name, &target, plan)?;
        }
        if let Some(class) = ingress::class(&routing.ingress_class).filter(|_| !routing.ingress.is_empty()) {
            let (original, copy) = (
                self.users(&INGRESS, &routing.ingress, false, plan)?,
                self.copy(&INGRESS, &canary_name(&routing.ingress), plan)?,
            );
            let name = Name::new(INGRESS.kind, &target.namespace, &routing.ingress);
            self.routes.push(Box::new(Ingress { class, owner, name, original, copy, target: target.clone() }));
        }
        if !routing.http_route.is_empty() {
            self.read_edited(&http_route::PROVIDER, &routing.http_route, &target, plan)?;
        }
        Ok(())
    }

    fn read_edited(
        &mut self,
        provider: &'static Provider,
        name: &str,
        target: &Target,
        plan: &mut Planning<'a>,
    ) -> Result<()> {
        let Some(object) = self.users(provider.kind, name, true, plan)? else { return Ok(()) };
        // Each match or backend may get all that a step says.
        let longest = self.brief.shifts.iter().map(|shift| shift.text().len()).max().unwrap_or(0);
        let bytes = object.json.len() * GROWTH + object.json.matches('{').count().saturating_mul(longest * 4);
        plan.allowance.charge(Cost::Memory, &[bytes], "routes")?;
        plan.allowance.charge(Cost::Work, &[bytes, self.brief.shifts.len() + 2], "routes")?;
        let has_canary = self.canaries.iter().any(|canary| canary.copy.is_some());
        self.routes.push(Box::new(Edited::read(provider, object, target, has_canary)?));
        Ok(())
    }

    fn find(&self, kind: &Kind, name: &str, plan: &mut Planning<'a>) -> Result<Option<&'a Object<'a>>> {
        let namespace = &self.brief.owner.meta.namespace;
        plan.require(Listing::of(kind, namespace).named(name))?;
        Ok(plan.objects.get(kind, namespace, name))
    }

    /// An object that the spec names. One that `is_written` must have no controller, which would undo the change.
    fn users(
        &mut self,
        kind: &Kind,
        name: &str,
        is_written: bool,
        plan: &mut Planning<'a>,
    ) -> Result<Option<&'a Object<'a>>> {
        let found = self.find(kind, name, plan)?;
        self.block_if(found.is_none(), || format!("{} {name} does not exist", kind.kind));
        let Some(controller) = found.and_then(|it| it.meta.controller()).filter(|_| is_written) else {
            return Ok(found);
        };
        self.block_if(true, || {
            format!("{} {name} is controlled by {} {}", kind.kind, &*controller.kind, &*controller.name)
        });
        Ok(None)
    }

    /// The object of this name, if this release has made it.
    fn copy(&mut self, kind: &Kind, name: &str, plan: &mut Planning<'a>) -> Result<Option<&'a Object<'a>>> {
        let (found, owner) = (self.find(kind, name, plan)?, self.brief.owner);
        let own = found.filter(|copy| copy.meta.is_controlled_by(owner));
        self.block_if(found.is_some() && own.is_none(), || {
            format!("{} {name} exists, and {} has not made it", kind.kind, owner.name())
        });
        Ok(own)
    }
}
