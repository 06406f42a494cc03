//! One SidecarSet: the budget and the consent that its upgrades must keep.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::limits::{part_of, sidecar_budget};
use super::recent::{Moment, Recent, Surprises};
use super::ruling::Ruling;
use super::{Guarantee, Verdict};
use crate::native::runs_its_spec;
use crate::object::{find, items, text};
use crate::{Key, Object, Seconds};

/// For about this long after a patch, a controller may be unable to tell that the restart is over.
const DOUBT: Seconds = 90;

pub(super) struct SidecarSet {
    pub manifest: Recent<Value>,
    pub is_upgrading: bool,
    /// The hash of the revision that is aborted.
    aborted: Recent<Option<String>>,
    /// The hash that each live pod's annotation gives for this set.
    pods: HashMap<Key, String>,
    down: BTreeSet<Key>,
    patched_at: HashMap<Key, Seconds>,
    /// When the set last restarted pods that were out of service already, and how many.
    free: (Seconds, usize),
    surprises: Surprises,
}

/// The names of the sets that were injected into a pod.
pub(super) fn sets_of(pod: &Object) -> impl Iterator<Item = &str> {
    pod.annotation("kruise.io/sidecarset-injected-list").unwrap_or_default().split(',').filter(|name| !name.is_empty())
}

/// The set's entry for a pod's container, which for a hot upgrade is one of two halves.
pub(super) fn sidecar_of<'s>(set: &'s Value, container: &Value) -> Option<&'s Value> {
    let name = text(&container["name"]);
    let whole = name.strip_suffix("-1").or(name.strip_suffix("-2"));
    items(&set["spec"]["containers"])
        .iter()
        .find(|sidecar| sidecar["name"] == name || sidecar["name"].as_str() == whole)
}

impl SidecarSet {
    pub fn new(manifest: Value) -> Self {
        let (pods, down, patched_at, free, surprises) = Default::default();
        Self {
            manifest: Recent::new(manifest),
            is_upgrading: false,
            aborted: Recent::new(None),
            pods,
            down,
            patched_at,
            free,
            surprises,
        }
    }

    pub fn declare(&mut self, manifest: Value, moment: Moment) {
        self.is_upgrading |= manifest["spec"]["containers"] != self.manifest.current["spec"]["containers"];
        self.manifest.replace(manifest, moment);
    }

    pub fn see_ruling(&mut self, ruling: Option<Ruling>, moment: Moment) {
        let aborted = if let Some(Ruling::Aborted { revision, .. }) = ruling { Some(revision) } else { None };
        if aborted != self.aborted.current {
            self.aborted.replace(aborted, moment);
        }
    }

    pub fn is_aborted(&self) -> bool {
        self.aborted.current.is_some()
    }

    /// What a pod's annotation says of this set.
    fn entry(&self, pod: &Object) -> Value {
        let hashes: Value =
            serde_json::from_str(pod.annotation("kruise.io/sidecarset-hash").unwrap_or("")).unwrap_or_default();
        hashes[text(&self.manifest.current["metadata"]["name"])].clone()
    }

    pub fn budget(&self) -> usize {
        sidecar_budget(&self.manifest.current["spec"]["updateStrategy"]["maxUnavailable"], self.pods.len())
    }

    /// The set's containers in the pod, each with the set's entry for it.
    fn containers<'p>(&self, pod: &'p Object) -> impl Iterator<Item = (&'p Value, &Value)> {
        items(&pod["spec"]["containers"]).iter().filter_map(|it| Some((it, sidecar_of(&self.manifest.current, it)?)))
    }

    /// Whether the write gives one of the set's containers another image.
    pub fn is_restarted_by(&self, old: &Object, new: &Object) -> bool {
        self.containers(new).any(|(container, _)| old.image(text(&container["name"])) != container["image"].as_str())
    }

    pub fn see_pod(&mut self, pod: &Object, is_gone: bool, moment: Moment) {
        let is_live = !is_gone && pod.is_live();
        let is_down = |container: &Value| {
            let status = find(&pod["status"]["containerStatuses"], "name", text(&container["name"]));
            // One that waits for the pod's application to launch first is down by no fault of the set's.
            let awaits_turn = status["state"]["waiting"]["reason"] == "CreateContainerConfigError";
            !awaits_turn && (status["ready"] == false || !runs_its_spec(pod, "containerStatuses", container))
        };
        let is_down = is_live && self.containers(pod).any(|(container, _)| is_down(container));
        let was_down = if is_down { !self.down.insert(pod.key.clone()) } else { self.down.remove(&pod.key) };
        let hash = text(&self.entry(pod)["hash"]).to_owned();
        let before = if is_live { self.pods.insert(pod.key.clone(), hash) } else { self.pods.remove(&pod.key) };
        if !is_live {
            // Its successor may have its name.
            self.patched_at.remove(&pod.key);
        }
        if is_live != before.is_some() || is_down != was_down {
            self.surprises.add(&pod.key, moment);
        }
    }

    /// Judges a plan's restart of the set's containers, once the pod has been counted anew.
    pub fn see_restart(&mut self, old: &Object, new: &Object, now: Seconds) -> Verdict {
        let was_in_doubt = self.patched_at.insert(new.key.clone(), now).is_some_and(|at| now < at + DOUBT);
        // Emptying a half ends an upgrade that has been allowed already.
        let upgrades = |(container, sidecar): (&Value, &Value)| {
            old.image(text(&container["name"])) != container["image"].as_str()
                && container["image"] != sidecar["upgradeStrategy"]["hotUpgradeEmptyImage"]
        };
        if !self.containers(new).any(upgrades) {
            return Ok(());
        }
        self.is_upgrading = true;
        let is_unseen = |pod: &&Key| self.patched_at.get(*pod) != Some(&now);
        let unseen = self.surprises.pods(now).filter(is_unseen).count();
        let versions = self.manifest.visible(now);
        // Restarting such a pod costs nothing in its own plan, and spends the budget of later ones.
        let free = if self.free.0 == now { self.free.1 } else { 0 };
        if old.serving_since().is_none() {
            self.free = (now, free + 1);
        } else if !was_in_doubt {
            let overspent = |set| self.overspent(set, &new.key, unseen + free);
            Guarantee::Floor.unless_one_allows(versions.clone().map(overspent))?;
        }
        if self.aborted.visible(now).all(Option::is_none) {
            return Guarantee::Consent.unless_one_allows(versions.map(|set| self.unasked(set, new, unseen)));
        }
        // Neither a pause nor a partition keeps a pod from going back.
        let entry = self.entry(new);
        let given = text(&entry["sidecarSetControllerRevision"]).rsplit('-').next();
        let is_barred = |aborted: &Option<String>| aborted.as_deref() == given;
        let problem = || format!("{} was given the aborted revision", new.key);
        Guarantee::Consent.unless_one_allows(self.aborted.visible(now).map(|it| is_barred(it).then(problem)))
    }

    fn overspent(&self, set: &Value, pod: &Key, unseen: usize) -> Option<String> {
        let budget = sidecar_budget(&set["spec"]["updateStrategy"]["maxUnavailable"], self.pods.len() + unseen);
        let down = self.down.len();
        (down > budget + unseen)
            .then(|| format!("restarting {pod} made {down} with a sidecar down, and {budget} may be"))
    }

    fn unasked(&self, set: &Value, pod: &Object, unseen: usize) -> Option<String> {
        let strategy = &set["spec"]["updateStrategy"];
        if strategy["paused"] == true || strategy["type"] == "NotUpdate" {
            return Some(format!("{} was upgraded during a pause", pod.key));
        }
        let kept = part_of(&strategy["partition"], self.pods.len());
        // Pods that lack only new annotations are outdated too, whatever their hash.
        let is_countable = kept > 0 && unseen == 0 && set["spec"]["patchPodMetadata"].is_null();
        let hash = self.pods.get(&pod.key).filter(|_| is_countable)?;
        let old = self.pods.values().filter(|other| *other != hash).count();
        (old < kept).then(|| format!("upgrading {} left {old} old pods, and the partition keeps {kept}", pod.key))
    }
}
