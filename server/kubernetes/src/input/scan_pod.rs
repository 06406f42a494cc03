//! The short cut to a [`Pod`], or to the head of an [`Object`]. It must give exactly what serde gives, or nothing.

use super::{
    Annotations, Condition, Container, ContainerStatus, Meta, Object, OwnerReference, Pairs, Pod, Stamp, Text,
    annotations::Annotation,
    object::Unparsed,
    parse_time,
    pod::{ReadinessGate, Spec},
    scan::{Literal, Scan, scan_map},
    status::{Running, Status, Waiting},
};

pub fn pod(json: &str) -> Option<Pod<'_>> {
    let (mut pod, scan) = (Pod::default(), &mut Scan::new(json));
    scan_map!(scan, {
        "metadata" => pod.meta = meta(scan)?,
        "spec" => pod.spec = spec(scan)?,
        "status" => pod.status = status(scan)?,
        "apiVersion" => scan.plain()?,
        "kind" => scan.plain()?,
    });
    scan.is_at_end().then_some(pod)
}

pub fn object(json: &str) -> Option<Object<'_>> {
    let (mut object, scan) = (Object::default(), &mut Scan::new(json));
    scan_map!(scan, {
        "apiVersion" => object.api_version = text(scan)?,
        "kind" => object.kind = text(scan)?,
        "metadata" => object.meta = meta(scan)?,
        "spec" => object.spec = unparsed(scan)?,
        "status" => object.status = unparsed(scan)?,
        "items" => None?,
    });
    scan.is_at_end().then_some(object)
}

/// The entries between these brackets, with no room to spare.
fn entries<'a, T>(
    scan: &mut Scan<'a>,
    brackets: &[u8; 2],
    entry: impl Fn(&mut Scan<'a>) -> Option<T>,
) -> Option<Box<[T]>> {
    let mut entries = Vec::new();
    scan.each(brackets, |scan| entry(scan).map(|entry| entries.push(entry)))?;
    Some(entries.into())
}

fn list<'a, T>(scan: &mut Scan<'a>, entry: impl Fn(&mut Scan<'a>) -> Option<T>) -> Option<Box<[T]>> {
    entries(scan, b"[]", entry)
}

#[inline(always)]
fn text<'a>(scan: &mut Scan<'a>) -> Option<Text<'a>> {
    scan.literal()?.text()
}

fn stamp(scan: &mut Scan<'_>) -> Option<Stamp> {
    Some(Stamp(if scan.eat(b"null") { None } else { Some(parse_time(scan.plain()?)?) }))
}

fn unparsed<'a>(scan: &mut Scan<'a>) -> Option<Option<Unparsed<'a>>> {
    let start = scan.position();
    scan.skip()?;
    scan.since(start).map(|json| (json != "null").then_some(Unparsed(json)))
}

fn meta<'a>(scan: &mut Scan<'a>) -> Option<Meta<'a>> {
    let mut meta = Meta::default();
    scan_map!(scan, {
        "name" => meta.name = text(scan)?,
        "namespace" => meta.namespace = text(scan)?,
        "uid" => meta.uid = text(scan)?,
        "resourceVersion" => meta.resource_version = text(scan)?,
        "creationTimestamp" => meta.creation_timestamp = stamp(scan)?,
        "labels" => meta.labels = Pairs(entries(scan, b"{}", |scan| Some((scan.key()?.into(), scan.plain()?.into())))?),
        "annotations" => meta.annotations = Annotations(entries(scan, b"{}", annotation)?),
        "ownerReferences" => meta.owner_references = list(scan, owner)?,
        "generation" => meta.generation = scan.count()?.into(),
        "deletionTimestamp" => meta.deletion_timestamp = stamp(scan)?,
        "finalizers" => meta.finalizers = list(scan, text)?,
    });
    Some(meta)
}

fn spec<'a>(scan: &mut Scan<'a>) -> Option<Spec<'a>> {
    let mut spec = Spec::default();
    scan_map!(scan, {
        "nodeName" => spec.node_name = text(scan)?,
        "containers" => spec.containers = list(scan, container)?,
        "readinessGates" => spec.readiness_gates = list(scan, gate)?,
    });
    Some(spec)
}

fn annotation<'a>(scan: &mut Scan<'a>) -> Option<(Text<'a>, Annotation<'a>)> {
    let key = scan.key()?.into();
    match scan.literal()? {
        Literal::Quoting(text) => Some((key, Annotation::quoting(text))),
        other => Some((key, Annotation::Text(other.text()?))),
    }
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

fn status<'a>(scan: &mut Scan<'a>) -> Option<Status<'a>> {
    let mut status = Status::default();
    scan_map!(scan, {
        "phase" => status.phase = text(scan)?,
        "resize" => status.resize = text(scan)?,
        "conditions" => status.conditions = list(scan, condition)?,
        "containerStatuses" => status.container_statuses = list(scan, container_status)?,
        "initContainerStatuses" => status.init_container_statuses = list(scan, container_status)?,
    });
    Some(status)
}

fn condition<'a>(scan: &mut Scan<'a>) -> Option<Condition<'a>> {
    let mut condition = Condition::default();
    scan_map!(scan, {
        "type" => condition.kind = text(scan)?,
        "status" => condition.status = text(scan)?,
        "lastTransitionTime" => condition.last_transition_time = stamp(scan)?,
        "reason" => condition.reason = text(scan)?,
        "message" => condition.message = text(scan)?,
    });
    Some(condition)
}

fn container_status<'a>(scan: &mut Scan<'a>) -> Option<ContainerStatus<'a>> {
    let mut status = ContainerStatus::default();
    scan_map!(scan, {
        "name" => status.name = text(scan)?,
        "image" => status.image = text(scan)?,
        "imageID" => status.image_id = text(scan)?,
        "containerID" => status.container_id = text(scan)?,
        "ready" => status.ready = scan.flag()?,
        "restartCount" => status.restart_count = scan.count()?,
        "state" => scan_map!(scan, {
            "running" => {
                let running = status.state.running.insert(Running::default());
                scan_map!(scan, { "startedAt" => running.started_at = stamp(scan)? });
            },
            "waiting" => {
                let waiting = status.state.waiting.insert(Waiting::default());
                scan_map!(scan, { "reason" => waiting.reason = text(scan)? });
            },
        }),
    });
    Some(status)
}

#[cfg(test)]
mod tests;
