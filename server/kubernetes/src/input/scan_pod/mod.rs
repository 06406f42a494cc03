//! The short cut to a [`Pod`], or to the head of an [`Object`]. It must give exactly what serde gives, or nothing.

mod labels;

use std::{
    ops::Range,
    sync::{Arc, LazyLock},
};

use memchr::memmem::Finder;

use self::labels::LabelScanner;
use super::{
    Annotations, Condition, Container, ContainerStatus, Meta, Object, OwnerReference, Pod, Shared, Stamp, Text,
    annotations::Note,
    object::Unparsed,
    parse_time,
    pod::{ReadinessGate, Spec},
    scan::{Literal, Scan, scan_map},
    status::{Date, Id, Running, SharedStatus, Status, Waiting},
    stencil::{DATE, Stencil, Stencils, starts_with_date},
    time::is_real_date,
};

/// What the pods of one request have in common.
#[derive(Debug, Default)]
pub struct PodScanner<'a> {
    annotations: Stencils<Shared<(Text<'a>, Note<'a>)>>,
    owners: Stencils<Shared<OwnerReference<'a>>>,
    containers: Stencils<Shared<Container<'a>>>,
    gates: Stencils<Shared<ReadinessGate<'a>>>,
    statuses: Stencils<Arc<Status<'a>>>,
    labels: LabelScanner<'a>,
    namespace: &'a str,
}

/// Where a map or a list starts, and the dates and ids in it that other pods may have otherwise.
struct Blanks {
    start: usize,
    dates: Vec<usize>,
    ids: Vec<Range<usize>>,
}

/// A map or a list that an earlier pod had too, or else what `read` makes of it.
#[inline(always)]
fn shared<'a, T: Clone>(
    scan: &mut Scan<'a>,
    known: &mut Stencils<T>,
    read: impl FnOnce(&mut Scan<'a>, &mut Blanks) -> Option<T>,
) -> Option<T> {
    let rest = scan.rest();
    let is_real = |&date: &usize| rest.get(date..date + DATE.len()).is_some_and(is_real_date);
    if let Some((stencil, found)) =
        known.find(|stencil, _| stencil.fits_start_of(rest) && stencil.dates().iter().all(is_real))
    {
        scan.advance(stencil.len());
        return Some(found.clone());
    }
    read_anew(scan, known, read)
}

#[inline(never)]
fn read_anew<'a, T: Clone>(
    scan: &mut Scan<'a>,
    known: &mut Stencils<T>,
    read: impl FnOnce(&mut Scan<'a>, &mut Blanks) -> Option<T>,
) -> Option<T> {
    let mut blanks = Blanks { start: scan.position(), dates: Vec::new(), ids: Vec::new() };
    let found = read(scan, &mut blanks)?;
    let json = scan.since(blanks.start)?;
    known.add(|| (Stencil::new(json.as_bytes(), blanks.dates).with_ids(blanks.ids), found.clone()));
    Some(found)
}

fn list<'a, T>(scan: &mut Scan<'a>, mut entry: impl FnMut(&mut Scan<'a>) -> Option<T>) -> Option<Vec<T>> {
    let mut entries = Vec::new();
    scan.each(b"[]", |scan| entry(scan).map(|entry| entries.push(entry)))?;
    Some(entries)
}

#[inline(always)]
fn shared_list<'a, T: Clone>(
    scan: &mut Scan<'a>,
    known: &mut Stencils<Shared<T>>,
    entry: fn(&mut Scan<'a>) -> Option<T>,
) -> Option<Shared<T>> {
    shared(scan, known, |scan, _| list(scan, entry).map(Shared::from))
}

#[inline(always)]
fn text<'a>(scan: &mut Scan<'a>) -> Option<Text<'a>> {
    scan.literal()?.text()
}

#[inline(always)]
fn stamp(scan: &mut Scan<'_>) -> Option<Stamp> {
    Some(Stamp(if scan.eat(b"null") { None } else { Some(parse_time(scan.plain()?)?) }))
}

fn unparsed<'a>(scan: &mut Scan<'a>) -> Option<Option<Unparsed<'a>>> {
    let start = scan.position();
    scan.skip()?;
    scan.since(start).map(|json| (json != "null").then_some(Unparsed(json)))
}

impl<'a> PodScanner<'a> {
    pub fn pod(&mut self, json: &'a str) -> Option<Pod<'a>> {
        let (mut pod, scan) = (Pod::default(), &mut Scan::new(json));
        scan_map!(scan, {
            "metadata" => self.meta(scan, &mut pod.meta)?,
            "spec" => self.spec(scan, &mut pod.spec)?,
            "status" => {
                let start = scan.position();
                pod.status = SharedStatus { fields: Some(shared(scan, &mut self.statuses, status)?), start };
            },
            "apiVersion" => scan.plain()?,
            "kind" => scan.plain()?,
        });
        scan.is_at_end().then_some(pod)
    }

    pub fn object(&mut self, json: &'a str) -> Option<Object<'a>> {
        let (mut object, scan) = (Object::default(), &mut Scan::new(json));
        scan_map!(scan, {
            "apiVersion" => object.api_version = text(scan)?,
            "kind" => object.kind = text(scan)?,
            "metadata" => self.meta(scan, &mut object.meta)?,
            "spec" => object.spec = unparsed(scan)?,
            "status" => object.status = unparsed(scan)?,
            "items" => None?,
        });
        scan.is_at_end().then_some(object)
    }

    fn meta(&mut self, scan: &mut Scan<'a>, meta: &mut Meta<'a>) -> Option<()> {
        scan_map!(scan, {
            "name" => meta.name = text(scan)?,
            "namespace" => meta.namespace = self.namespace(scan)?,
            "uid" => meta.uid = text(scan)?,
            "resourceVersion" => meta.resource_version = text(scan)?,
            "creationTimestamp" => meta.creation_timestamp = stamp(scan)?,
            "labels" => meta.labels = self.labels.read(scan)?,
            "annotations" => {
                let start = scan.position();
                let notes = shared(scan, &mut self.annotations, annotations)?;
                meta.annotations = Annotations::new(notes, scan.since(start)?);
            },
            "ownerReferences" => meta.owner_references = shared_list(scan, &mut self.owners, owner)?,
            "generation" => meta.generation = scan.count()?.into(),
            "deletionTimestamp" => meta.deletion_timestamp = stamp(scan)?,
            "finalizers" => meta.finalizers = list(scan, text)?.into(),
        });
        Some(())
    }

    fn spec(&mut self, scan: &mut Scan<'a>, spec: &mut Spec<'a>) -> Option<()> {
        scan_map!(scan, {
            "nodeName" => spec.node_name = text(scan)?,
            "containers" => spec.containers = shared_list(scan, &mut self.containers, container)?,
            "readinessGates" => spec.readiness_gates = shared_list(scan, &mut self.gates, gate)?,
        });
        Some(())
    }

    /// As with labels, the first pod's copy serves for all.
    fn namespace(&mut self, scan: &mut Scan<'a>) -> Option<Text<'a>> {
        self.namespace = scan.plain().map(|found| if found == self.namespace { self.namespace } else { found })?;
        Some(self.namespace.into())
    }
}

fn annotations<'a>(scan: &mut Scan<'a>, blanks: &mut Blanks) -> Option<Shared<(Text<'a>, Note<'a>)>> {
    static BEFORE_A_DATE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#"imestamp\":\""#));
    static BEFORE_AN_ID: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#"containerID\":\""#));
    let mut notes = Vec::new();
    scan.each(b"{}", |scan| {
        let (key, from) = (scan.key()?.into(), scan.position() + 1 - blanks.start);
        let note = match scan.literal()? {
            Literal::Plain(text) if text.len() == DATE.len() && starts_with_date(text.as_bytes()) => {
                blanks.dates.push(from);
                Note::Plain(from..from + text.len())
            }
            Literal::Quoting(text) => {
                let places = BEFORE_A_DATE.find_iter(text.as_bytes()).map(|at| at + BEFORE_A_DATE.needle().len());
                blanks.dates.extend(places.filter(|&at| starts_with_date(&text.as_bytes()[at..])).map(|at| from + at));
                for at in BEFORE_AN_ID.find_iter(text.as_bytes()).map(|at| at + BEFORE_AN_ID.needle().len()) {
                    let id = text.get(at..).and_then(|rest| rest.split_once('\\')).map(|(id, _)| id);
                    blanks.ids.extend(id.map(|id| number_of(id, from + at)));
                }
                Note::Quoting(from..from + text.len())
            }
            undated => Note::Text(undated.text()?),
        };
        notes.push((key, note));
        Some(())
    })?;
    Some(notes.into())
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

fn status<'a>(scan: &mut Scan<'a>, blanks: &mut Blanks) -> Option<Arc<Status<'a>>> {
    let mut status = Status::default();
    scan_map!(scan, {
        "phase" => status.phase = text(scan)?,
        "resize" => status.resize = text(scan)?,
        "conditions" => status.conditions = list(scan, |scan| condition(scan, blanks))?,
        "containerStatuses" => status.container_statuses = list(scan, |scan| container_status(scan, blanks))?,
        "initContainerStatuses" => status.init_container_statuses = list(scan, |scan| container_status(scan, blanks))?,
    });
    Some(status.without_placeholders())
}

fn date(scan: &mut Scan<'_>, blanks: &mut Blanks) -> Option<Date> {
    let (from, text) = (scan.position() + 1 - blanks.start, scan.rest().get(1..)?);
    let stamp = stamp(scan)?;
    if stamp.0.is_some() && starts_with_date(text) && text.get(DATE.len()) == Some(&b'"') {
        blanks.dates.push(from);
        return Some(Date::At(from));
    }
    Some(Date::Known(stamp))
}

/// Where the hexadecimal number is that ends an id which starts at `from`.
fn number_of(id: &str, from: usize) -> Range<usize> {
    from + id.trim_end_matches(|c| matches!(c, '0'..='9' | 'a'..='f')).len()..from + id.len()
}

fn container_id<'a>(scan: &mut Scan<'a>, blanks: &mut Blanks) -> Option<Id<'a>> {
    let from = scan.position() + 1 - blanks.start;
    match scan.literal()? {
        Literal::Plain(id) => {
            blanks.ids.push(number_of(id, from));
            Some(Id::At(from..from + id.len()))
        }
        escaped => escaped.text().map(Id::Known),
    }
}

fn condition<'a>(scan: &mut Scan<'a>, blanks: &mut Blanks) -> Option<Condition<'a>> {
    let mut condition = Condition::default();
    scan_map!(scan, {
        "type" => condition.kind = text(scan)?,
        "status" => condition.status = text(scan)?,
        "lastTransitionTime" => condition.last_transition_time = date(scan, blanks)?,
        "reason" => condition.reason = text(scan)?,
        "message" => condition.message = text(scan)?,
    });
    Some(condition)
}

fn container_status<'a>(scan: &mut Scan<'a>, blanks: &mut Blanks) -> Option<ContainerStatus<'a>> {
    let mut status = ContainerStatus::default();
    scan_map!(scan, {
        "name" => status.name = text(scan)?,
        "image" => status.image = text(scan)?,
        "imageID" => status.image_id = text(scan)?,
        "containerID" => status.container_id = container_id(scan, blanks)?,
        "ready" => status.ready = scan.flag()?,
        "restartCount" => status.restart_count = scan.count()?,
        "state" => scan_map!(scan, {
            "running" => {
                let running = status.state.running.insert(Running::default());
                scan_map!(scan, { "startedAt" => running.started_at = date(scan, blanks)? });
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
