//! Turns the planner's moves into writes.

use podplan_planner::{
    Code, Event,
    traffic::{Move, Split},
};

use super::{
    Wiring,
    pin::Pinned,
    routes::edited::{self, SNAPSHOT},
};
use crate::{
    Result,
    input::Pod,
    plan::{After, Draft, Planning, Write},
    resources::DESTINATION_RULE,
};

impl Wiring<'_> {
    /// The first comes after the ledger's write, so that no change escapes its wait.
    pub fn perform(
        &self,
        moves: &[Move],
        pods: (&str, &[&Pod<'_>]),
        recorded: After,
        plan: &mut Planning<'_>,
    ) -> Result<()> {
        let mut earlier = vec![recorded];
        for next in moves {
            let written = match next {
                Move::Pin(_) | Move::Unpin => {
                    let label = if let Move::Pin(revision) = next { self.label_of(revision, pods.1) } else { None };
                    let Pinned::Beside(written) = self.pin_to(label, pods.1, &earlier, plan)? else { break };
                    vec![written]
                }
                Move::Select => self.select(pods, &earlier, plan)?,
                Move::DropCanary => self.drop_canary(&earlier, plan)?,
                Move::Route(split) => self.route(Some(*split), &earlier, plan)?,
                // Taking traffic off the new version must not wait for another write that fails.
                Move::Close => self.route(None, &[recorded], plan)?,
            };
            earlier.extend(written);
        }
        Ok(())
    }

    fn select(
        &self,
        (new, pods): (&str, &[&Pod<'_>]),
        earlier: &[After],
        plan: &mut Planning<'_>,
    ) -> Result<Vec<After>> {
        let Some(selector) = self.canary_selector(new, pods) else { return Ok(vec![After::Withheld]) };
        let write = Write::new(Code::Canary, format!("it selects the pods of {new}")).after(earlier.to_vec());
        self.canaries.iter().map(|canary| canary.select(&selector, self.brief.owner, write.clone(), plan)).collect()
    }

    fn drop_canary(&self, earlier: &[After], plan: &mut Planning<'_>) -> Result<Vec<After>> {
        let write = Write::new(Code::Canary, "no route leads to the canary any more").after(earlier.to_vec());
        let copies = self.canaries.iter().filter_map(|canary| Some((canary.kind, canary.copy?)));
        let mut written: Vec<After> = copies.map(|(kind, copy)| plan.delete_once(kind, copy, write.clone())).collect();
        for rule in &self.changed_rules {
            let mut draft = Draft::of(&DESTINATION_RULE, rule)?;
            draft.set(&["spec"], edited::snapshot(rule));
            draft.remove_annotation(SNAPSHOT);
            written.push(plan.patch(&mut draft, write.clone()));
        }
        Ok(written)
    }

    fn route(&self, split: Option<Split>, earlier: &[After], plan: &mut Planning<'_>) -> Result<Vec<After>> {
        let (shift, mut written) = (split.map(|split| self.shift(split)), Vec::new());
        let what = match split {
            _ if !self.brief.routing.shared.is_empty() => {
                format!("is {} by this release", if split.is_some() { "used" } else { "no longer used" })
            }
            Some(split) => format!("sends {split} to the new version"),
            None => "is as its owner wrote it again".to_owned(),
        };
        for route in &self.routes {
            if shift.as_ref().map_or(route.weight().is_some(), |shift| !route.carries(shift)) {
                let value = Some(split.map_or(0, |split| split.weight).into());
                let event = Event { value, ..Event::new(Code::TrafficShifted, format!("{} {what}", route.name())) };
                let write = Write::new(Code::RouteChanged, format!("it {what}")).announcing(vec![event]);
                written.push(route.write(shift.as_ref(), write.after(earlier.to_vec()), plan)?);
            }
        }
        Ok(written)
    }
}
