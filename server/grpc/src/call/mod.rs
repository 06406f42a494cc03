//! One call to the planner, from its first byte to its answer.
//!
//! A small request is planned where it arrives, since handing it to another thread would cost most of its time. A large
//! one needs a reservation before it is read, and is planned by a worker. Either starts again on a worker for heavy calls
//! if it turns out to cost more than an ordinary one.

mod deadline;
mod peek;
mod receive;
mod record;
mod reply;
mod status;

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant, SystemTime},
};

use bytes::Bytes;
use http::{Request, Response};
use hyper::body::Incoming;
use podplan_service::{Answered, Bounds, CallError, Rpc, Share};
use tokio::sync::Notify;
use tonic::body::Body;

pub use status::Failure;

use crate::{
    Settings, Traces,
    buffers::Buffers,
    lanes::{Class, Lanes, Reservation},
    limit::{Exceeded, Limit},
    metrics::Metrics,
    traces::Tracer,
};
use deadline::Deadline;
use receive::Receiver;
use record::Record;

const SMALL_BYTES: usize = 64 << 10;
/// A small request can ask for a large plan. After this long on an I/O thread it starts again on a worker.
const INLINE_TIME: Duration = Duration::from_millis(1);
/// While such calls are being shed, trying each for long would take the time of those that are served.
const INLINE_TIME_WHEN_FULL: Duration = Duration::from_micros(200);
/// A call that waited this long for an I/O thread shows that they are behind. It goes to its lane, which can shed it,
/// unless it is so small that answering costs no more.
const BACKLOG_TIME: Duration = Duration::from_millis(25);
const TINY_BYTES: usize = 4 << 10;

/// [`podplan_service::call`], or a test's stand-in.
pub type Plan = Box<dyn Fn(Rpc, Bytes, SystemTime, &Bounds<'_>) -> Result<Answered, CallError> + Send + Sync>;

pub struct Planner {
    plan: Plan,
    settings: Settings,
    lanes: Lanes,
    pub buffers: Arc<Buffers>,
    pub metrics: Arc<Metrics>,
    tracer: Option<Tracer>,
}

/// An answer, and the share of a lane that it holds until it is sent.
type Outcome = Result<(Answered, Option<Reservation>), Failure>;

impl Planner {
    pub fn new(plan: Plan, settings: &Settings, traces: Option<&Traces>) -> io::Result<Self> {
        let lanes = Lanes::new(settings)?;
        let (metrics, tracer) = (Arc::new(Metrics::new(&lanes)), traces.map(Traces::tracer));
        Ok(Self { plan, settings: settings.clone(), lanes, buffers: Arc::default(), metrics, tracer })
    }

    /// The future is dropped if the caller goes away.
    pub async fn answer(
        self: &Arc<Self>,
        rpc: Rpc,
        request: Request<Incoming>,
        started: Instant,
        hang_up: &Arc<Notify>,
    ) -> Response<Body> {
        let deadline = Deadline::of(request.headers(), started);
        let span = self.tracer.as_ref().and_then(|tracer| tracer.start(rpc, request.headers()));
        let mut record = Record::new(&self.metrics, rpc, started, deadline, span);
        let receiver = Receiver::new(request.into_body(), started, self.settings.stall_timeout, deadline);
        match self.outcome(rpc, receiver, deadline, &mut record).await {
            Ok((answered, reservation)) => {
                record.answered(&answered);
                match reservation {
                    Some(held) => reply::large(answered.response, held, self.settings.stall_timeout, hang_up),
                    None => reply::small(answered.response),
                }
            }
            Err(failure) => {
                record.failed(&failure);
                failure.status().into_http()
            }
        }
    }

    async fn outcome(
        self: &Arc<Self>,
        rpc: Rpc,
        mut receiver: Receiver,
        deadline: Deadline,
        record: &mut Record<'_>,
    ) -> Outcome {
        let length = receiver.length().await?;
        record.announced(length);
        if length > self.settings.max_request_bytes {
            return Err(Exceeded { limit: Limit::RequestBytes, value: self.settings.max_request_bytes }.into());
        }
        if length > SMALL_BYTES {
            // Boxed, so that small calls do not carry its state.
            return Box::pin(self.large(rpc, receiver, length, deadline)).await;
        }
        let request = receiver.small(length).await?;
        let lane = self.lanes.of(if rpc.is_admission(&request) { Class::Admission } else { Class::Small });
        let now = Instant::now();
        if deadline.has_passed_at(now) {
            return Err(Failure::DeadlinePassed);
        }
        let is_backlog = lane.class == Class::Small && length > TINY_BYTES && now - receiver.started > BACKLOG_TIME;
        let stop = || {
            let spent = now.elapsed();
            spent > INLINE_TIME || spent > INLINE_TIME_WHEN_FULL && lane.load().calls >= lane.most.calls
        };
        let inline = if is_backlog { None } else { self.plan(rpc, request.clone(), Share::Ordinary, 1, &stop)? };
        let Some(answered) = inline else {
            return Box::pin(self.on_workers(rpc, request, lane.reserve(length)?, deadline)).await;
        };
        let size = answered.response.len();
        Ok((answered, (size > SMALL_BYTES).then(|| lane.charge(size))))
    }

    async fn large(self: &Arc<Self>, rpc: Rpc, mut receiver: Receiver, length: usize, deadline: Deadline) -> Outcome {
        let (large, admission) = (self.lanes.of(Class::Large), self.lanes.of(Class::Admission));
        let mut reservation = match peek::is_admission(rpc, receiver.peek(peek::BYTES).await?, length) {
            Some(true) => admission.reserve(length)?,
            Some(false) => large.reserve(length)?,
            None => large.reserve(length).or_else(|full| admission.lend(length).ok_or(full))?,
        };
        let buffer = self.buffers.take(length).map_err(|_| Failure::NoMemory)?;
        let request = Bytes::from_owner(receiver.fill(buffer).await?);
        let lane = if rpc.is_admission(&request) { admission } else { large };
        if lane.class != reservation.lane().class {
            reservation = lane.reserve(length)?;
        }
        self.on_workers(rpc, request, reservation, deadline).await
    }

    async fn on_workers(self: &Arc<Self>, rpc: Rpc, request: Bytes, held: Reservation, deadline: Deadline) -> Outcome {
        let job = Job { rpc, request, held, deadline };
        let (answered, job) = match self.on_worker(job, Share::Ordinary).await? {
            (None, job) => {
                let _place = job.held.lane().heavy_place()?;
                self.on_worker(job, Share::Whole).await?
            }
            ended => ended,
        };
        let (answered, mut held) = (answered.ok_or(Failure::DeadlinePassed)?, job.held);
        let size = answered.response.len();
        held.resize(size);
        Ok((answered, (size > SMALL_BYTES).then_some(held)))
    }

    /// `None` if the call needs a larger share. The reservation goes with the job, so it is held for as long as the
    /// memory is, whenever the caller leaves.
    async fn on_worker(self: &Arc<Self>, job: Job, share: Share) -> Result<(Option<Answered>, Job), Failure> {
        let (waiting, deadline) = (Waiting::default(), job.deadline);
        let (planner, lane, has_left) = (Arc::clone(self), Arc::clone(job.held.lane()), Arc::clone(&waiting.0));
        let start_by = deadline.halfway_from(Instant::now());
        let is_queued = share == Share::Whole || lane.load().calls > lane.workers;
        let work = lane.run(share, move || {
            let (lane, stop) = (job.held.lane(), || has_left.load(Ordering::Relaxed) || deadline.has_passed());
            if stop() {
                return Err(Failure::DeadlinePassed);
            }
            // Starting calls just before their deadlines would keep the workers busy and finish nothing.
            if is_queued && start_by.has_passed() {
                return Err(Exceeded { limit: Limit::Workers(lane.class), value: lane.workers }.into());
            }
            match planner.plan(job.rpc, job.request.clone(), share, lane.threads_for_each(), &stop)? {
                None if stop() => Err(Failure::DeadlinePassed),
                answered => Ok((answered, job)),
            }
        });
        deadline.limit(work).await.ok_or(Failure::DeadlinePassed)?.unwrap_or(Err(Failure::Panicked))
    }

    /// `None` if it was stopped, or needs more than an ordinary share.
    fn plan(
        &self,
        rpc: Rpc,
        request: Bytes,
        share: Share,
        threads: usize,
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Option<Answered>, Failure> {
        let bounds = Bounds { max_pods: self.settings.max_pods, share, threads, stop };
        // A plan shares nothing with any other, so a panic leaves nothing broken behind.
        match catch_unwind(AssertUnwindSafe(|| (self.plan)(rpc, request, SystemTime::now(), &bounds))) {
            Ok(Ok(answered)) => Ok(Some(answered)),
            Ok(Err(CallError::Stopped)) => Ok(None),
            Ok(Err(CallError::TooCostly(_))) if share == Share::Ordinary => Ok(None),
            Ok(Err(CallError::TooCostly(overrun))) => Err(Failure::Invalid(Box::new(overrun.into()))),
            Ok(Err(CallError::Invalid(invalid))) => Err(Failure::Invalid(invalid.into())),
            Ok(Err(CallError::TooManyPods { limit })) => Err(Exceeded { limit: Limit::Pods, value: limit }.into()),
            Err(_) => Err(Failure::Panicked),
        }
    }
}

/// A call that is waiting for a worker, or has one.
struct Job {
    rpc: Rpc,
    request: Bytes,
    held: Reservation,
    deadline: Deadline,
}

/// Raises its flag once nobody waits for the answer.
#[derive(Default)]
struct Waiting(Arc<AtomicBool>);

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
