//! What Services and routes wait for, and what they cannot do, in words.

use podplan_planner::{Code, Verdict, Wait};

use super::{
    Wiring,
    routes::{Acceptance, ingress},
    routing::Routing,
    shift::Shift,
};
use crate::{Result, input::Field, plan::Planning};

/// A gateway that has not answered by then is unlikely to.
const PATIENCE_SECONDS: u32 = 120;

impl Wiring<'_> {
    /// `is_needed`: the release cannot go on without its routes.
    pub fn explain(&self, is_needed: bool, plan: &mut Planning<'_>) {
        let [pin, canary, routes] = self.effective_at();
        let mut waits = Vec::from_iter(
            self.obstacle
                .iter()
                .filter(|_| is_needed)
                .map(|why| Wait::new(Code::RouteUnusable, Verdict::Stuck, why.as_str())),
        );
        let unaccepted =
            self.acceptance().zip(self.entry.routes.as_ref()).filter(|_| routes.is_none_or(|time| time > plan.now));
        if let Some(((name, word), mark)) = &unaccepted {
            let stuck_at = Some(mark.since().plus(PATIENCE_SECONDS)).filter(|&time| time > plan.now);
            let (verdict, what) = match word {
                Acceptance::Refused(why) => (Verdict::Stuck, format!("is not accepted: {why:.200}")),
                _ if stuck_at.is_none() && routes.is_none() => {
                    (Verdict::Stuck, "still does not show its change in its status".to_owned())
                }
                _ => (Verdict::Progressing, "does not show its change in its status yet".to_owned()),
            };
            let until = routes.or(stuck_at.filter(|_| verdict != Verdict::Stuck));
            waits.push(Wait::new(Code::RouteNotAccepted, verdict, format!("{name} {what}")).until(until));
        }
        let parts = [
            ("the stable Service", pin),
            ("the canary", canary),
            ("the routes", routes.filter(|_| unaccepted.is_none())),
        ];
        let settling = parts.into_iter().filter_map(|(part, time)| Some((time.filter(|&time| time > plan.now)?, part)));
        if let Some((time, part)) = settling.min() {
            let message = format!("the change of {part} is given {}s to take effect", self.brief.routing.grace_seconds);
            waits.push(Wait::new(Code::TrafficSettling, Verdict::Progressing, message).until(time));
        }
        plan.waits.splice(..0, waits);
        if is_needed && !self.pins() && self.routes.iter().any(|route| route.leaks()) {
            let message = format!(
                "Service {} is not pinned, and a destination has no subset, so new pods also get their part of the stable traffic",
                self.brief.routing.service
            );
            plan.warn(Code::RouteUnusable, message);
        }
    }
}

impl Routing {
    /// Warns of the parts of a step that these routes leave out. It is an error if that is all of it.
    pub fn check_shift(&self, shift: &Shift, step: &Field<'_>, plan: &mut Planning<'_>) -> Result<()> {
        let (matches, has_rules) =
            (step.get("matches"), !self.http_route.is_empty() || !self.virtual_services.is_empty());
        if has_rules && shift.weight() > 0 && !shift.matches.is_empty() {
            let weight = Some(step.get("traffic")).filter(Field::is_set).unwrap_or_else(|| step.get("weight"));
            plan.warn_all([weight.ignored("an HTTPRoute or a VirtualService goes by the step's matches alone")]);
        }
        let Some(class) = ingress::class(&self.ingress_class).filter(|_| !self.ingress.is_empty()) else {
            return Ok(());
        };
        let (said, limit) =
            (class.sayable(shift).len(), "an Ingress can match one header and one cookie, each as an entry of its own");
        if said == 0 && !shift.matches.is_empty() && !has_rules {
            return Err(matches.invalid(format!("would match nothing: {limit}")));
        } else if said < shift.matches.len() {
            let message = format!(
                "the Ingress goes by {said} of the {} entries of {}: {limit}",
                shift.matches.len(),
                matches.path()
            );
            plan.warn(Code::FieldIgnored, message);
        }
        if !shift.modifier.is_empty() && !class.modifies_headers() && !has_rules {
            plan.warn_all([step.get("requestHeaderModifier").ignored("this class of Ingress cannot change headers")]);
        }
        Ok(())
    }
}
