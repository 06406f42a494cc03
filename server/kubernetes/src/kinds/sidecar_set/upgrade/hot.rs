//! Hot upgrade: the idle half of a pair gets the new image and takes over, and then the other is emptied.

use super::member::Member;
use crate::{
    input::Pod,
    kinds::sidecar_set::{
        marks::{self, IDLE_VERSION, Marker, peer_version_key, version_key},
        sidecar::Sidecar,
    },
};

pub struct Pair<'p> {
    pub sidecar: &'p Sidecar,
    pub working: &'p str,
    pub idle: &'p str,
    pub empty_image: &'p str,
    /// The idle half still has a real image.
    pub runs_both: bool,
}

impl<'p> Pair<'p> {
    /// `None` unless the sidecar is a hot one, and the pod has both halves.
    pub fn of(sidecar: &'p Sidecar, pod: &Pod<'_>) -> Option<Self> {
        let pair = sidecar.hot.as_ref()?;
        let [first, second] = &pair.halves;
        pod.container(first).and(pod.container(second))?;
        // The version tells too, since the spec may name another empty image by now.
        let is_empty = |half: &str| {
            pod.container(half).is_some_and(|container| container.image == pair.empty_image.as_str())
                || pod.meta.annotations.get(&version_key(half)) == Some(IDLE_VERSION)
        };
        let recorded: Option<String> = marks::entry(pod, marks::WORKING_HALVES, &sidecar.name);
        let second_works = recorded.map_or_else(|| is_empty(first), |working| working == *second);
        let (working, idle) = if second_works { (second, first) } else { (first, second) };
        Some(Self { sidecar, working, idle, empty_image: &pair.empty_image, runs_both: !is_empty(idle) })
    }

    /// The half that is to run the spec's image. One that serves is never given up for one that does not.
    pub fn next_working(&self, member: &Member<'_>) -> &'p str {
        let has_image = |half| member.pod.container(half).is_some_and(|now| now.image == self.sidecar.image.as_str());
        let never_took_over = self.runs_both && member.serves(self.idle) && !member.serves(self.working);
        if has_image(self.working) || (never_took_over && !has_image(self.idle)) { self.working } else { self.idle }
    }

    /// Records which half works from now on. One that restarts gets a version above its peer's, by which it knows to
    /// take over.
    pub fn hand_over(&self, member: &Member<'_>, resource_version: &str, pod: &mut Marker<'_>) {
        let next = self.next_working(member);
        pod.set_entry(marks::WORKING_HALVES, &self.sidecar.name, &next);
        if member.pod.container(next).is_some_and(|now| now.image == self.sidecar.image.as_str()) {
            return;
        }
        let peer = if next == self.idle { self.working } else { self.idle };
        let peer_version = member.pod.meta.annotations.get(&version_key(peer)).unwrap_or("1");
        let number = |text: &str| text.parse::<u64>().unwrap_or(1);
        let version = number(resource_version).max(number(peer_version).saturating_add(1)).to_string();
        pod.set(&version_key(next), version.as_str());
        pod.set(&peer_version_key(next), peer_version);
        pod.set(&peer_version_key(peer), version);
    }

    pub fn mark_reset(&self, pod: &mut Marker<'_>) {
        pod.set(&version_key(self.idle), IDLE_VERSION);
        pod.set(&peer_version_key(self.working), IDLE_VERSION);
    }
}
