//! The next moves towards an aim.

use super::{Endpoints, Leave, Move, Network, Split};

/// Up to this weight, closing the routes at most doubles the load on the stable pods.
const HALF: u32 = 50;

/// Where traffic is to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim<'a> {
    /// Wherever the pods are, with the Service and the routes as their owner wrote them.
    Follow,
    /// To this revision alone, until the pods of the others are gone.
    Only(&'a str),
    /// To the stable revision, but for a split. Routes are opened only if `may_open`.
    Split { stable: &'a str, split: Option<Split>, may_open: bool },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Steering {
    /// In order. Each depends on the one before.
    pub moves: Vec<Move>,
    pub leave: Leave,
    /// Whether traffic depends on which revision the pods have.
    pub is_routed: bool,
    /// The stable revision has too few of the old pods to take their traffic.
    pub lacks_stable: bool,
    /// The step waits, since no pod that it would leave is both stable and ready.
    pub spares_last_stable: bool,
}

pub fn steer(aim: Aim<'_>, network: &Network<'_>, endpoints: &Endpoints<'_>) -> Steering {
    let helm = Helm { network, endpoints };
    match aim {
        Aim::Follow => helm.follow(),
        Aim::Only(revision) => helm.only(revision),
        Aim::Split { stable, split, may_open } => helm.split(stable, split, may_open),
    }
}

impl Steering {
    fn of(moves: impl IntoIterator<Item = Option<Move>>, may_move: bool, is_routed: bool) -> Self {
        let leave = if may_move { Leave::ToMove } else { Leave::None };
        let moves = moves.into_iter().flatten().collect();
        Self { moves, leave, is_routed, lacks_stable: false, spares_last_stable: false }
    }

    #[must_use]
    pub fn without_new_pods(self) -> Self {
        Self { leave: if self.leave == Leave::None { Leave::None } else { Leave::ToClear }, ..self }
    }
}

struct Helm<'h> {
    network: &'h Network<'h>,
    endpoints: &'h Endpoints<'h>,
}

impl Helm<'_> {
    /// The stable Service gets all pods before the routes send all to it.
    fn follow(&self) -> Steering {
        let Network { pin, open, settled, .. } = *self.network;
        let closes = open.is_some() && ((pin.is_none() && settled.pin) || self.is_canary_empty());
        let moves = [pin.map(|_| Move::Unpin), closes.then_some(Move::Close), self.drop_canary()];
        Steering::of(moves, self.network.follows_pods(), false)
    }

    fn only(&self, revision: &str) -> Steering {
        let (network, others) = (self.network, self.endpoints.besides(&[revision]));
        // In a rollback the new version is the stable one, and the canary selects another.
        let is_switch = revision == self.endpoints.new && network.canary.is_none_or(|canary| canary == revision);
        let is_blocked = network.is_blocked && network.pin != Some(revision);
        if others.live == 0 || is_blocked || !network.pins || !self.can_take(revision, others.ready) {
            return self.follow();
        }
        // A closed route sends its share to the stable Service, which must not hand that back to the old pods.
        let closes = network.open.is_some() && (!is_switch || network.is_pinned_to(revision) || self.is_canary_empty());
        let moves = [self.pin(revision), closes.then_some(Move::Close), self.drop_canary()];
        Steering::of(moves, network.is_pinned_to(revision) && network.is_closed(), false)
    }

    fn split(&self, stable: &str, split: Option<Split>, may_open: bool) -> Steering {
        let Self { network, endpoints } = self;
        let abandoned = endpoints.besides(&[stable, endpoints.new]);
        if network.pins && !self.can_take(stable, abandoned.ready) && abandoned.ready > 0 {
            return Steering { lacks_stable: true, ..self.follow().without_new_pods() };
        } else if network.is_blocked {
            return Steering::of([network.open.map(|_| Move::Close)], network.is_closed(), true).without_new_pods();
        } else if network.pins && endpoints.ready(stable) == 0 {
            // No old pod serves, and the release may be the cure.
            return self.follow();
        }
        let is_astray = network.has_canary && network.canary != Some(endpoints.new);
        let closes = network.open.is_some() && (is_astray || split.is_none());
        let selects =
            if is_astray { network.open.is_none() && endpoints.new_ready > 0 } else { network.is_canary_stale };
        let is_reachable = !is_astray && (network.open.is_some() || network.settled.canary);
        let route = split.filter(|&split| may_open && is_reachable && !(network.carries)(split));
        // A few stable pods must not get all the traffic while the routes are yet to take their part.
        let is_early = split.is_some() && route.is_none() && network.open.is_none() && self.is_minority(stable);
        let moves = [
            self.pin(stable).filter(|_| !is_early),
            closes.then_some(Move::Close),
            selects.then_some(Move::Select),
            route.map(Move::Route),
        ];
        let is_draining = abandoned.live > 0 && (is_astray || split.is_none()) && !network.is_closed();
        Steering::of(moves, network.is_pinned_to(stable) && !is_draining, true)
    }

    fn pin(&self, revision: &str) -> Option<Move> {
        (self.network.pins && self.network.pin != Some(revision)).then(|| Move::Pin(revision.to_owned()))
    }

    fn drop_canary(&self) -> Option<Move> {
        (self.network.canary.is_some() && self.network.is_closed()).then_some(Move::DropCanary)
    }

    fn is_canary_empty(&self) -> bool {
        match self.network.canary {
            Some(revision) if revision == self.endpoints.new => self.endpoints.new_ready == 0,
            Some(revision) => self.endpoints.ready(revision) == 0,
            None => self.network.has_canary,
        }
    }

    fn is_minority(&self, revision: &str) -> bool {
        self.endpoints.ready(revision) < self.endpoints.replicas.div_ceil(2)
    }

    /// Whether its pods can take the traffic of so many `others` too, at no more than twice their load.
    fn can_take(&self, revision: &str, others: u32) -> bool {
        let ready = self.endpoints.ready(revision);
        let has_most = self.network.pin == Some(revision) && self.network.open.unwrap_or(0) <= HALF;
        ready > 0 && (has_most || ready >= others || !self.is_minority(revision))
    }
}
