//! Lifecycle states, and the hooks by which other controllers hold a pod in one.

use crate::{
    Result,
    input::{Field, Pod},
    plan::Draft,
    workload::keys::LIFECYCLE_LABEL,
};

pub const TIMESTAMP: &str = "lifecycle.apps.kruise.io/timestamp";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    PreparingNormal,
    Normal,
    PreparingUpdate,
    Updating,
    Updated,
    PreparingDelete,
}

impl State {
    const ALL: [Self; 6] = [
        Self::Normal,
        Self::PreparingNormal,
        Self::PreparingUpdate,
        Self::Updating,
        Self::Updated,
        Self::PreparingDelete,
    ];

    pub fn of(pod: &Pod<'_>) -> Self {
        let label = pod.meta.labels.get(LIFECYCLE_LABEL);
        Self::ALL.into_iter().find(|state| Some(state.as_str()) == label).unwrap_or(Self::Normal)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::PreparingNormal => "PreparingNormal",
            Self::Normal => "Normal",
            Self::PreparingUpdate => "PreparingUpdate",
            Self::Updating => "Updating",
            Self::Updated => "Updated",
            Self::PreparingDelete => "PreparingDelete",
        }
    }

    /// Moves the pod to this state, unless it is there.
    pub fn enter(self, draft: &mut Draft, now: &str) {
        if draft.body["metadata"]["labels"][LIFECYCLE_LABEL] != self.as_str() {
            draft.set_label(LIFECYCLE_LABEL, self.as_str());
            draft.set_annotation(TIMESTAMP, now);
        }
    }
}

/// A hook that is not configured is empty: it holds no pod, and every pod is fully hooked.
#[derive(Debug, Default)]
pub struct Hook<'a> {
    labels: Vec<(&'a str, &'a str)>,
    finalizers: Vec<&'a str>,
    pub marks_not_ready: bool,
}

#[derive(Debug, Default)]
pub struct Hooks<'a> {
    pub pre_normal: Hook<'a>,
    pub in_place: Hook<'a>,
    pub pre_delete: Hook<'a>,
}

impl<'a> Hooks<'a> {
    pub fn read(lifecycle: &Field<'a>) -> Result<Self> {
        Ok(Self {
            pre_normal: Hook::read(&lifecycle.get("preNormal"))?,
            in_place: Hook::read(&lifecycle.get("inPlaceUpdate"))?,
            pre_delete: Hook::read(&lifecycle.get("preDelete"))?,
        })
    }

    /// The labels and finalizers of all three.
    pub fn handlers(&self) -> usize {
        let hooks = [&self.pre_normal, &self.in_place, &self.pre_delete];
        hooks.iter().map(|hook| hook.labels.len() + hook.finalizers.len()).sum()
    }

    pub fn mark_not_ready(&self) -> bool {
        self.in_place.marks_not_ready || self.pre_delete.marks_not_ready
    }

    /// The state that a pod moves to by itself, with no update or deletion involved.
    pub fn settled(&self, pod: &Pod<'_>, state: State) -> State {
        let is_done = match state {
            State::PreparingNormal if self.pre_normal.is_empty() => !pod.spec.node_name.is_empty(),
            State::PreparingNormal => self.pre_normal.is_complete_on(pod),
            State::Updated => self.in_place.is_complete_on(pod),
            _ => false,
        };
        if is_done { State::Normal } else { state }
    }
}

impl<'a> Hook<'a> {
    fn read(hook: &Field<'a>) -> Result<Self> {
        Ok(Self {
            labels: hook.get("labelsHandler").pairs()?,
            finalizers: hook.get("finalizersHandler").texts()?,
            marks_not_ready: hook.get("markPodNotReady").flag()?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.finalizers.is_empty()
    }

    fn handlers_on(&self, pod: &Pod<'_>) -> impl Iterator<Item = bool> {
        let labels = self.labels.iter().map(|&(key, value)| pod.meta.labels.get(key) == Some(value));
        labels.chain(self.finalizers.iter().map(|finalizer| pod.meta.finalizers.iter().any(|held| held == finalizer)))
    }

    pub fn holds(&self, pod: &Pod<'_>) -> bool {
        self.handlers_on(pod).any(|is_there| is_there)
    }

    pub fn is_complete_on(&self, pod: &Pod<'_>) -> bool {
        self.handlers_on(pod).all(|is_there| is_there)
    }

    pub fn put_on(&self, pod: &Pod<'_>, draft: &mut Draft) {
        for (key, value) in &self.labels {
            draft.set_label(key, value);
        }
        let mut finalizers: Vec<&str> = pod.meta.finalizers.iter().map(|finalizer| finalizer.as_str()).collect();
        let missing: Vec<&str> =
            self.finalizers.iter().copied().filter(|wanted| !finalizers.contains(wanted)).collect();
        if !missing.is_empty() {
            finalizers.extend(missing);
            draft.set(&["metadata", "finalizers"], finalizers);
        }
    }

    /// Its labels and finalizers, for a message.
    pub fn describe(&self) -> String {
        let labels = self.labels.iter().map(|(key, value)| format!("label {key}={value}"));
        labels.chain(self.finalizers.iter().map(|name| format!("finalizer {name}"))).collect::<Vec<_>>().join(", ")
    }
}
