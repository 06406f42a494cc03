//! The pods of a rollout, wherever the caller keeps them.
//!
//! Most passes read only a pod's [`State`]. A caller with very many pods can keep just that, and make the rest of a pod
//! again when it is asked for.

use std::borrow::Cow;

use super::{Health, Hold, Method, Phase, Pod, Revision, Standing};
use crate::{Label, Time};

/// `state`, `maturity` and `labels` must agree with `pod`. Positions are below [`Fleet::size`].
pub trait Fleet {
    fn size(&self) -> usize;

    fn state(&self, position: usize) -> State;

    fn maturity(&self, position: usize) -> Maturity;

    fn labels(&self, position: usize) -> &[Label<'_>];

    fn pod(&self, position: usize) -> Cow<'_, Pod<'_>>;

    #[inline]
    fn states(&self) -> impl Iterator<Item = State> + Clone {
        (0..self.size()).map(|position| self.state(position))
    }

    /// It gathers a few at a time without a branch, since pods come in no order that a processor could predict.
    fn positions_where(&self, wanted: impl Fn(usize, &State) -> bool) -> Vec<usize> {
        const BATCH: usize = 64;
        let (mut found, mut batch) = (Vec::new(), [0; BATCH]);
        for first in (0..self.size()).step_by(BATCH) {
            let mut count = 0;
            for position in first..self.size().min(first + BATCH) {
                batch[count] = position;
                count += usize::from(wanted(position, &self.state(position)));
            }
            found.extend_from_slice(&batch[..count]);
        }
        found
    }
}

impl Fleet for Vec<Pod<'_>> {
    #[inline]
    fn size(&self) -> usize {
        self.len()
    }

    #[inline]
    fn state(&self, position: usize) -> State {
        self[position].state()
    }

    #[inline]
    fn maturity(&self, position: usize) -> Maturity {
        self[position].maturity()
    }

    #[inline]
    fn labels(&self, position: usize) -> &[Label<'_>] {
        self[position].labels
    }

    #[inline]
    fn pod(&self, position: usize) -> Cow<'_, Pod<'_>> {
        Cow::Borrowed(&self[position])
    }
}

/// How far a [`Pod`] has come, which mostly decides its rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Maturity {
    pub is_scheduled: bool,
    pub phase: Phase,
    pub ready_since: Option<Time>,
}

/// The fields of a [`Pod`] by which it is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State {
    pub count: u32,
    pub revision: Revision,
    pub health: Health,
    pub standing: Standing,
    pub method: Method,
    pub hold: Hold,
    pub lingers: bool,
    pub excused: bool,
    pub subset: Option<usize>,
}

impl State {
    #[inline]
    pub fn is_updated(&self) -> bool {
        self.revision == Revision::Update
    }

    #[inline]
    pub fn is_live(&self) -> bool {
        self.standing != Standing::Terminating
    }

    /// Whether it counts towards the replicas: live, and not on its way out.
    #[inline]
    pub fn is_staying(&self) -> bool {
        matches!(self.standing, Standing::Active | Standing::Begun)
    }

    /// Whether an update can move it to the other revision, now or later.
    #[inline]
    pub(super) fn is_movable(&self) -> bool {
        self.is_staying() && self.hold != Hold::LeftAlone && self.method != Method::Impossible
    }

    /// Its health for the budgets. A pod that has left service is down, whatever it reports.
    #[inline]
    pub fn serving(&self) -> Health {
        if matches!(self.standing, Standing::Active | Standing::Marked) { self.health } else { Health::Down }
    }
}
