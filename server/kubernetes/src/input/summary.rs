//! What a plan has read of a pod, for the caller to send in its place until it changes.
//!
//! No list says what plans read. A pod notes what it is asked for, and its summary holds that. A later plan that asks for
//! more is thrown away, and the pod is asked for whole. So a summary can cost a round trip, and never changes a plan.

use std::{cell::Cell, collections::BTreeMap};

use podplan_planner::Time;
use serde::{Deserialize, Serialize};

use super::{
    Annotations, ContainerStatus, List, Meta, Objects, Pairs, Pod, Stamp, Text,
    limits::LONGEST_NAME,
    pod::{Depth, Source, Spec},
    shape::{Id, Shape, Shapes, id_of},
    status::Status,
};
use crate::{Allowance, Result};

/// No UTF-8 text has this byte, so a planner that knows no summaries refuses one, and never plans without its pod.
const MARK: u8 = 0xf8;
/// Limits on cost go by a request's size, which summaries shrink. Read, they must take well under half the least limit
/// on memory, or a plan would leave out its cures. That is about 35,000 pods.
const MOST_MEMORY_BYTES: usize = 24 << 20;
/// Pods that share so little gain nothing.
const MOST_SHAPE_BYTES: usize = 4 << 20;
const USUAL_BYTES: usize = 256;
const LARGEST_BYTES: usize = 16 << 10;

/// What sets a pod apart from the others of its shape. A summary is the mark, the shape's id, this, and the value of each
/// of the shape's labels.
#[derive(Deserialize, Serialize)]
struct Record<'a> {
    name: &'a str,
    uid: &'a str,
    resource_version: &'a str,
    node_name: &'a str,
    generation: i64,
    /// Of its creation, its deletion and the last change of its readiness.
    times: [Option<i64>; 3],
    restarts: u32,
    annotations: Box<[(u8, &'a str)]>,
    /// The JSON of [`Statuses`].
    statuses: Option<&'a str>,
}

/// Those of containers, and of init containers.
type Statuses<'a> = [Box<[ContainerStatus<'a>]>; 2];

#[derive(Debug)]
pub struct Summary {
    /// The pod's position in the request.
    pub item: u32,
    pub bytes: Vec<u8>,
    /// A position in [`Summaries::shapes`].
    pub shape: u32,
}

#[derive(Debug, Default)]
pub struct Summaries {
    pub made: Vec<Summary>,
    pub shapes: Vec<Vec<u8>>,
}

pub(super) fn is_summary(item: &[u8]) -> bool {
    item.first() == Some(&MARK)
}

impl Objects<'_> {
    /// The positions of the summaries that could not be read, or lack what has been asked of them.
    pub fn insufficient(&self) -> Vec<u32> {
        let short = self.pods().iter().filter(|pod| pod.fell_short()).filter_map(|pod| pod.item);
        let mut items: Vec<u32> = short.chain(self.unusable.iter().copied()).collect();
        items.sort_unstable();
        items.dedup();
        items
    }

    /// Of the pods that were sent whole, and need not have been.
    pub fn summaries(&self, given: &Shapes<'_>, allowance: &Allowance<'_>) -> Result<Summaries> {
        let (mut summaries, mut known, mut shape_bytes) = (Summaries::default(), BTreeMap::new(), given.bytes());
        let memory: usize = self.pods().iter().map(|pod| size_of_val(pod) + size_of_val(&*pod.meta.labels)).sum();
        let pods = if memory > MOST_MEMORY_BYTES { &[] } else { self.pods() };
        // Each byte is in the answer twice, as that is encoded.
        let mut room = allowance.room_for(2, 0);
        for pod in pods.iter().filter(|pod| !pod.is_summarized() && pod.read.get() < Depth::Whole) {
            allowance.go_on()?;
            let Some((item, json)) = pod.item.zip(pod.shape().to_json()) else { continue };
            let &mut (shape, id) = known.entry(json).or_insert_with_key(|json| {
                shape_bytes += json.len();
                summaries.shapes.push(json.clone());
                (summaries.shapes.len() as u32 - 1, id_of(json))
            });
            let Some(bytes) = pod.summary(id) else { continue };
            room = room.saturating_sub(bytes.len());
            if shape_bytes > MOST_SHAPE_BYTES || room == 0 {
                break;
            }
            summaries.made.push(Summary { item, bytes, shape });
        }
        Ok(summaries)
    }
}

impl<'a> Pod<'a> {
    pub(super) fn is_summarized(&self) -> bool {
        matches!(self.source, Source::Summary(..))
    }

    fn fell_short(&self) -> bool {
        matches!(self.source, Source::Summary(_, held) if self.read.get() > held || self.meta.annotations.fell_short())
    }

    fn shape(&self) -> Shape<'_> {
        let digest = if let Source::Whole(first) = &self.source { first.get() } else { None };
        Shape {
            namespace: self.meta.namespace.shared(),
            label_keys: List::Own(self.meta.labels.iter().map(|(key, _)| Text::Borrowed(key)).collect()),
            annotation_keys: List::Own(self.meta.annotations.keys().map(Text::Borrowed).collect()),
            owners: self.meta.owner_references.shared(),
            finalizers: self.meta.finalizers.shared(),
            containers: self.spec.containers.shared(),
            gates: self.spec.readiness_gates.shared(),
            phase: self.status.phase.shared(),
            resize: self.status.resize.shared(),
            conditions: self.status.conditions.shared(),
            is_ready: self.is_ready,
            is_finished: self.is_finished,
            digest: digest.map(|digest| (Text::Borrowed(&digest.0), Text::Borrowed(&digest.1))),
            bytes: 0,
        }
    }

    fn summary(&self, shape: Id) -> Option<Vec<u8>> {
        let (meta, statuses) = (&self.meta, [&self.status.container_statuses, &self.status.init_container_statuses]);
        let statuses =
            (self.read.get() >= Depth::Statuses).then(|| serde_json::to_string(&statuses)).transpose().ok()?;
        let times = [meta.creation_timestamp.0, meta.deletion_timestamp.0, self.readiness_changed_at];
        let record = Record {
            name: &meta.name,
            uid: &meta.uid,
            resource_version: &meta.resource_version,
            node_name: &self.spec.node_name,
            generation: meta.generation,
            times: times.map(|time| time.map(|time| time.0)),
            restarts: self.restarts,
            annotations: meta.annotations.read_so_far().collect(),
            statuses: statuses.as_deref(),
        };
        let mut bytes = Vec::with_capacity(USUAL_BYTES);
        bytes.extend([MARK].into_iter().chain(shape));
        let bytes = postcard::to_extend(&record, bytes).ok()?;
        let bytes = meta.labels.iter().try_fold(bytes, |bytes, (_, value)| postcard::to_extend(value, bytes).ok());
        bytes.filter(|bytes| bytes.len() <= LARGEST_BYTES)
    }

    /// `None` for a summary that is damaged, or another build's, or whose shape is not given.
    #[inline]
    pub(super) fn of_summary(bytes: &'a [u8], shapes: &'a Shapes<'a>) -> Option<Self> {
        let (id, rest) = bytes.get(1..).filter(|_| bytes.len() <= LARGEST_BYTES)?.split_first_chunk()?;
        let (record, label_values) = postcard::take_from_bytes::<Record<'a>>(rest).ok()?;
        let shape = shapes.get(*id).filter(|shape| record.fits(shape))?;
        let statuses: Option<Statuses<'a>> = record.statuses.map(serde_json::from_str).transpose().ok()?;
        let held = if statuses.is_some() { Depth::Statuses } else { Depth::Fields };
        let [container_statuses, init_container_statuses] = statuses.unwrap_or_default();
        let [created_at, deleted_at, readiness_changed_at] = record.times.map(|time| time.map(Time));
        Some(Self {
            meta: Meta {
                name: record.name.into(),
                namespace: shape.namespace.shared(),
                uid: record.uid.into(),
                resource_version: record.resource_version.into(),
                generation: record.generation,
                creation_timestamp: Stamp(created_at),
                deletion_timestamp: Stamp(deleted_at),
                labels: labels_of(shape, label_values)?,
                annotations: Annotations::summarized(&shape.annotation_keys, record.annotations),
                owner_references: shape.owners.shared(),
                finalizers: shape.finalizers.shared(),
            },
            spec: Spec {
                node_name: record.node_name.into(),
                containers: shape.containers.shared(),
                readiness_gates: shape.gates.shared(),
            },
            status: Status {
                phase: shape.phase.shared(),
                resize: shape.resize.shared(),
                conditions: shape.conditions.shared(),
                container_statuses,
                init_container_statuses,
            },
            json: "",
            readiness_changed_at,
            restarts: record.restarts,
            is_ready: shape.is_ready,
            is_finished: shape.is_finished,
            item: None,
            source: Source::Summary(shape, held),
            read: Cell::default(),
        })
    }
}

fn labels_of<'a>(shape: &'a Shape<'a>, mut values: &'a [u8]) -> Option<Pairs<'a>> {
    let mut labels = Vec::with_capacity(shape.label_keys.len());
    for key in shape.label_keys.iter() {
        let (value, rest) = postcard::take_from_bytes::<&str>(values).ok().filter(|it| it.0.len() <= LONGEST_NAME)?;
        labels.push((key.as_str().into(), value.into()));
        values = rest;
    }
    values.is_empty().then(|| Pairs(labels.into()))
}

impl Record<'_> {
    /// A summary is input like any other, and is held to the limits of a whole pod.
    fn fits(&self, shape: &Shape<'_>) -> bool {
        self.annotations.len() <= shape.annotation_keys.len()
            && self.name.len() <= LONGEST_NAME
            && self.times.iter().flatten().all(|&seconds| jiff::Timestamp::from_second(seconds).is_ok())
    }
}
