//! The short cut to a [`Pod`]. It must give exactly what serde gives, or nothing.

use std::borrow::Cow;

use super::{
    Annotations, Condition, Container, ContainerStatus, Meta, OwnerReference, Pairs, Pod, Shared, Stamp, Text,
    annotations::Note,
    parse_time,
    pod::{ReadinessGate, Running, Spec, State, Status, Waiting},
    scan::{Literal, Scan, scan_map},
};

/// What the pods of one request have in common.
#[derive(Debug, Default)]
pub struct PodScanner<'a> {
    owners: Repeats<'a, OwnerReference<'a>>,
    containers: Repeats<'a, Container<'a>>,
    gates: Repeats<'a, ReadinessGate<'a>>,
    /// The lengths in the last pod, so that each list is allocated once and no larger than it needs.
    labels: usize,
    annotations: usize,
    conditions: usize,
    statuses: usize,
}

/// The last few distinct lists in one field. A list whose text is the same again is neither read nor stored again.
#[derive(Debug, Default)]
struct Repeats<'a, T> {
    seen: [Option<(&'a [u8], Shared<T>)>; 3],
    oldest: usize,
}

impl<'a, T: Clone> Repeats<'a, T> {
    fn read(&mut self, scan: &mut Scan<'a>, entry: impl FnMut(&mut Scan<'a>) -> Option<T>) -> Option<Shared<T>> {
        if let Some((_, known)) = self.seen.iter().flatten().find(|(json, _)| scan.eat(json)) {
            return Some(known.clone());
        }
        let before = scan.rest();
        let entries = Shared::from(list(scan, entry)?);
        self.seen[self.oldest] = Some((before.get(..before.len() - scan.rest().len())?, entries.clone()));
        self.oldest = (self.oldest + 1) % self.seen.len();
        Some(entries)
    }
}

fn list<'a, T>(scan: &mut Scan<'a>, mut entry: impl FnMut(&mut Scan<'a>) -> Option<T>) -> Option<Vec<T>> {
    let mut entries = Vec::new();
    scan.each(b"[]", |scan| entry(scan).map(|entry| entries.push(entry)))?;
    Some(entries)
}

/// As [`Scan::each`], for entries that are collected, `usual` of them last time.
#[inline(always)]
fn collect<'a, T>(
    scan: &mut Scan<'a>,
    brackets: &[u8; 2],
    usual: &mut usize,
    mut entry: impl FnMut(&mut Scan<'a>, &mut Vec<T>) -> Option<()>,
) -> Option<Vec<T>> {
    let mut entries = Vec::with_capacity(*usual);
    scan.each(brackets, |scan| {
        entries.reserve_exact(if entries.len() == entries.capacity() { entries.len() / 4 + 1 } else { 0 });
        entry(scan, &mut entries)
    })?;
    *usual = entries.len() + 1;
    Some(entries)
}

#[inline(always)]
fn text<'a>(scan: &mut Scan<'a>) -> Option<Text<'a>> {
    scan.literal()?.text().map(Text)
}

#[inline(always)]
fn stamp(scan: &mut Scan<'_>) -> Option<Stamp> {
    Some(Stamp(if scan.eat(b"null") { None } else { Some(parse_time(scan.plain()?)?) }))
}

impl<'a> PodScanner<'a> {
    pub fn pod(&mut self, json: &'a str) -> Option<Pod<'a>> {
        let (mut pod, scan) = (Pod::default(), &mut Scan::new(json));
        scan_map!(scan, {
            "metadata" => self.meta(scan, &mut pod.meta)?,
            "spec" => self.spec(scan, &mut pod.spec)?,
            "status" => self.status(scan, &mut pod.status)?,
        });
        scan.is_at_end().then_some(pod)
    }

    fn meta(&mut self, scan: &mut Scan<'a>, meta: &mut Meta<'a>) -> Option<()> {
        scan_map!(scan, {
            "name" => meta.name = text(scan)?,
            "namespace" => meta.namespace = text(scan)?,
            "uid" => meta.uid = text(scan)?,
            "resourceVersion" => meta.resource_version = text(scan)?,
            "creationTimestamp" => meta.creation_timestamp = stamp(scan)?,
            "labels" => meta.labels = Pairs(collect(scan, b"{}", &mut self.labels, label)?),
            "annotations" => meta.annotations = Annotations(collect(scan, b"{}", &mut self.annotations, annotation)?),
            "ownerReferences" => meta.owner_references = self.owners.read(scan, owner)?,
            "generation" => meta.generation = scan.count()?.into(),
            "deletionTimestamp" => meta.deletion_timestamp = stamp(scan)?,
            "finalizers" => meta.finalizers = list(scan, text)?.into(),
        });
        Some(())
    }

    fn spec(&mut self, scan: &mut Scan<'a>, spec: &mut Spec<'a>) -> Option<()> {
        scan_map!(scan, {
            "nodeName" => spec.node_name = text(scan)?,
            "containers" => spec.containers = self.containers.read(scan, container)?,
            "readinessGates" => spec.readiness_gates = self.gates.read(scan, gate)?,
        });
        Some(())
    }

    fn status(&mut self, scan: &mut Scan<'a>, status: &mut Status<'a>) -> Option<()> {
        scan_map!(scan, {
            "phase" => status.phase = text(scan)?,
            "conditions" => status.conditions = collect(scan, b"[]", &mut self.conditions, condition)?,
            "containerStatuses" => status.container_statuses = collect(scan, b"[]", &mut self.statuses, container_status)?,
            "initContainerStatuses" => status.init_container_statuses = collect(scan, b"[]", &mut 1, container_status)?,
        });
        Some(())
    }
}

#[inline(always)]
fn label<'a>(scan: &mut Scan<'a>, labels: &mut Vec<(Cow<'a, str>, Cow<'a, str>)>) -> Option<()> {
    labels.push((scan.key()?.into(), scan.plain()?.into()));
    Some(())
}

#[inline(always)]
fn annotation<'a>(scan: &mut Scan<'a>, annotations: &mut Vec<(Text<'a>, Note<'a>)>) -> Option<()> {
    let key = scan.key()?.into();
    let note = match scan.literal()? {
        Literal::Quoting(literal) => Note::quoting(literal),
        other => Note::Text(other.text()?),
    };
    annotations.push((key, note));
    Some(())
}

fn owner<'a>(scan: &mut Scan<'a>) -> Option<OwnerReference<'a>> {
    let mut owner = OwnerReference::default();
    scan_map!(scan, {
        "apiVersion" => owner.api_version = text(scan)?,
        "kind" => owner.kind = text(scan)?,
        "name" => owner.name = text(scan)?,
        "uid" => owner.uid = text(scan)?,
        "controller" => owner.controller = scan.flag()?,
    });
    Some(owner)
}

fn container<'a>(scan: &mut Scan<'a>) -> Option<Container<'a>> {
    let mut container = Container::default();
    scan_map!(scan, { "name" => container.name = text(scan)?, "image" => container.image = text(scan)? });
    Some(container)
}

fn gate<'a>(scan: &mut Scan<'a>) -> Option<ReadinessGate<'a>> {
    let mut gate = ReadinessGate::default();
    scan_map!(scan, { "conditionType" => gate.condition_type = text(scan)? });
    Some(gate)
}

#[inline(always)]
fn condition<'a>(scan: &mut Scan<'a>, conditions: &mut Vec<Condition<'a>>) -> Option<()> {
    if scan.eat(b"{}") {
        return Some(());
    }
    let mut condition = Condition::default();
    scan_map!(scan, {
        "type" => condition.kind = text(scan)?,
        "status" => condition.status = text(scan)?,
        "lastTransitionTime" => condition.last_transition_time = stamp(scan)?,
        "reason" => condition.reason = text(scan)?,
        "message" => condition.message = text(scan)?,
    });
    conditions.push(condition);
    Some(())
}

#[inline(always)]
fn container_status<'a>(scan: &mut Scan<'a>, statuses: &mut Vec<ContainerStatus<'a>>) -> Option<()> {
    let mut status = ContainerStatus::default();
    scan_map!(scan, {
        "name" => status.name = text(scan)?,
        "image" => status.image = text(scan)?,
        "imageID" => status.image_id = text(scan)?,
        "ready" => status.ready = scan.flag()?,
        "restartCount" => status.restart_count = scan.count()?,
        "state" => state(scan, &mut status.state)?,
    });
    statuses.push(status);
    Some(())
}

#[inline(always)]
fn state<'a>(scan: &mut Scan<'a>, state: &mut State<'a>) -> Option<()> {
    scan_map!(scan, {
        "running" => {
            let running = state.running.insert(Running::default());
            scan_map!(scan, { "startedAt" => running.started_at = stamp(scan)? });
        },
        "waiting" => {
            let waiting = state.waiting.insert(Waiting::default());
            scan_map!(scan, { "reason" => waiting.reason = text(scan)? });
        },
    });
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    /// Every field that is read, and some of each type that is not.
    fn pod(note: &str) -> String {
        let time = "2026-02-28T23:59:59Z";
        let status = json!({
            "name": "web", "image": "web:1", "imageID": "id", "ready": true, "restartCount": 10, "started": false,
            "state": {"running": {"startedAt": time}, "waiting": {"reason": "Pulling"}},
        });
        let owner = json!({"apiVersion": "v1", "kind": "Set", "name": "web", "uid": "2", "controller": true});
        let condition =
            json!({"type": "Ready", "status": "True", "reason": "Why", "message": note, "lastTransitionTime": null});
        json!({
            "apiVersion": "v1", "kind": "Pod", "other": [[], {note: note}, -1, null],
            "metadata": {
                "name": "web-a", "namespace": "shop", "uid": "1", "resourceVersion": "7", "generation": 3,
                "creationTimestamp": time, "deletionTimestamp": time, "finalizers": ["keep"],
                "labels": {"app": "web", "é": ""}, "annotations": {"note": note}, "ownerReferences": [owner],
            },
            "spec": {
                "nodeName": "n", "containers": [{"name": "web", "image": "web:2", "args": ["a"]}],
                "readinessGates": [{"conditionType": "Gate"}],
            },
            "status": {
                "phase": "Running", "conditions": [condition],
                "containerStatuses": [status], "initContainerStatuses": [status],
            },
        })
        .to_string()
    }

    /// By their debug forms, so that no field is left out.
    fn both<'a>(scanner: &mut PodScanner<'a>, json: &'a str) -> (Option<String>, Option<String>) {
        let printed = |mut pod: Pod<'_>| {
            pod.status.conditions.retain(|condition| !condition.kind.is_empty());
            format!("{pod:?}")
        };
        (scanner.pod(json).map(printed), serde_json::from_str(json).ok().map(printed))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_compact_pod_is_read_as_serde_reads_it(note in r#"[a"é]{0,40}|[a"\\\n/é]{0,40}"#) {
            let (json, mut scanner) = (pod(&note), PodScanner::default());
            for _ in 0..2 {
                let (scanned, parsed) = both(&mut scanner, &json);
                prop_assert!(scanned.is_some());
                prop_assert_eq!(scanned, parsed);
            }
        }

        #[test]
        fn a_damaged_pod_is_read_as_serde_reads_it_or_not_at_all(
            (at, cut) in (any::<Index>(), 0..3_usize),
            put in r#"[]\[{}",:\\ 019.eu\n-]{0,2}|null|"name":"x",|"na\\u006de":"x","#,
        ) {
            let whole = pod(r#"{"a":"b"}"#);
            let mut damaged: Vec<char> = whole.chars().collect();
            let at = at.index(damaged.len() - cut + 1);
            damaged.splice(at..at + cut, put.chars());
            let (damaged, mut scanner) = (String::from_iter(damaged), PodScanner::default());
            scanner.pod(&whole);
            let (scanned, parsed) = both(&mut scanner, &damaged);
            prop_assert!(scanned.is_none() || scanned == parsed, "{}", damaged);
        }
    }
}
