//! The routes. Each provider turns what its owner wrote, and a step's shift, into what is to be stored.

pub mod edited;
pub mod http_route;
pub mod ingress;
pub mod istio;
mod rules;
pub mod shared;

use super::shift::Shift;
use crate::{
    Name, Result,
    plan::{After, Planning, Write},
};

/// Where routes lead.
#[derive(Clone, Debug)]
pub struct Target {
    /// The kind and the name of the Rollout or the TrafficRouting.
    pub owner: String,
    pub namespace: String,
    pub service: String,
    /// `None`: there is no canary Service.
    pub canary: Option<String>,
    /// Those that have twins while the stable traffic is pinned.
    pub subsets: Vec<String>,
}

/// What a route's status says of its spec.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Acceptance {
    /// Also for a route that has no such status.
    #[default]
    Accepted,
    Pending,
    Refused(String),
}

pub trait Route {
    fn name(&self) -> Name;

    /// The weight of the new version. `None`: the route is as its owner wrote it.
    fn weight(&self) -> Option<u32>;

    /// Changes whenever an open route does.
    fn state(&self) -> String;

    fn carries(&self, shift: &Shift) -> bool;

    /// `None` puts it back.
    fn write(&self, shift: Option<&Shift>, write: Write, plan: &mut Planning<'_>) -> Result<After>;

    /// Why it cannot be opened.
    fn obstacle(&self) -> Option<String>;

    /// Whether all its stable destinations name the twins of their subsets, or else none. A route without any is both.
    fn is_pinned(&self, _is_pinned: bool) -> bool {
        true
    }

    fn pin(&self, _is_pinned: bool, _: Write, _: &mut Planning<'_>) -> Result<()> {
        Ok(())
    }

    /// Whether its stable share is sure to reach new pods too.
    fn leaks(&self) -> bool {
        false
    }

    fn acceptance(&self) -> Acceptance {
        Acceptance::Accepted
    }
}
