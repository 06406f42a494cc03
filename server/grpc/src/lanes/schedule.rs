//! Where a request is planned.
//!
//! A small one is planned where it arrives, since handing it to another thread would cost most of its time. A large one
//! is planned by a worker. Either starts again on a worker for heavy calls if it costs more than an ordinary one.

use std::{
    panic::resume_unwind,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use bytes::Bytes;
use podplan_service::{Answered, Bounds, CallError, Rpc, Share};
use tokio_util::sync::CancellationToken;
use tracing::Span;

use super::{
    capacity::{Lane, Lanes, Reservation},
    intake::SMALL_BYTES,
};
use crate::{
    call::Call,
    deadline::Deadline,
    failure::Failure,
    limit::{Class, Exceeded, Limit},
    settings::Settings,
};

/// A small request can ask for a large plan. After this long on an I/O thread it starts again on a worker.
const INLINE_TIME: Duration = Duration::from_millis(3);
/// While such calls are being shed, trying each for long would take the time of those that are served.
const INLINE_TIME_WHEN_FULL: Duration = Duration::from_micros(200);
/// A call that waited this long for an I/O thread shows that they are behind. It goes to its lane, which can shed it,
/// unless it is so small that answering costs no more.
const BACKLOG_TIME: Duration = Duration::from_millis(25);
const TINY_BYTES: usize = 4 << 10;

/// [`podplan_service::call`], or a test's stand-in.
pub type PlanFn = Arc<dyn Fn(Rpc, Bytes, SystemTime, &Bounds<'_>) -> Result<Answered, CallError> + Send + Sync>;

/// An answer, and the share of a lane that it holds until it is sent.
type Planned = Result<(Answered, Option<Reservation>), Failure>;

pub struct Scheduler {
    pub plan: PlanFn,
    pub lanes: Lanes,
    pub settings: Settings,
}

/// A call that is waiting for a worker, or has one.
struct Job {
    rpc: Rpc,
    request: Bytes,
    held: Reservation,
    deadline: Deadline,
}

impl Scheduler {
    /// Only a large request comes with a reservation.
    pub async fn plan(self: &Arc<Self>, call: &Call, request: Bytes, reservation: Option<Reservation>) -> Planned {
        let held = match reservation {
            Some(held) => held,
            None => {
                let lane = self.lanes.of(if call.rpc.is_admission(&request) { Class::Admission } else { Class::Small });
                if let Some(answered) = self.inline(call, &request, lane)? {
                    let size = answered.response.len();
                    return Ok((answered, (size > SMALL_BYTES).then(|| lane.charge(size))));
                }
                lane.reserve(request.len())?
            }
        };
        // Boxed, so that calls which are answered at once do not carry its state.
        Box::pin(self.on_workers(Job { rpc: call.rpc, request, held, deadline: call.deadline })).await
    }

    /// `None` if the call needs a worker.
    fn inline(&self, call: &Call, request: &Bytes, lane: &Lane) -> Result<Option<Answered>, Failure> {
        let now = Instant::now();
        if call.deadline.has_passed_at(now) {
            return Err(Failure::DeadlinePassed);
        }
        if lane.class == Class::Small && request.len() > TINY_BYTES && now - call.arrived > BACKLOG_TIME {
            return Ok(None);
        }
        let stop = || {
            let spent = now.elapsed();
            spent > INLINE_TIME || spent > INLINE_TIME_WHEN_FULL && lane.load().calls >= lane.most.calls
        };
        self.attempt(call.rpc, request.clone(), Share::Ordinary, 1, &stop)
    }

    async fn on_workers(self: &Arc<Self>, job: Job) -> Planned {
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
        let (scheduler, lane, span) = (Arc::clone(self), Arc::clone(job.held.lane()), Span::current());
        let abandoned = CancellationToken::new();
        let _abandon_when_dropped = abandoned.clone().drop_guard();
        let start_by = job.deadline.halfway_from(Instant::now());
        let is_queued = share == Share::Whole || lane.load().calls > lane.workers;
        let work = lane.run(share, move || {
            let (lane, stop) = (job.held.lane(), || abandoned.is_cancelled() || job.deadline.has_passed());
            if stop() {
                return Err(Failure::DeadlinePassed);
            }
            // Starting calls just before their deadlines would keep the workers busy and finish nothing.
            if is_queued && start_by.has_passed() {
                return Err(Exceeded { limit: Limit::Workers(lane.class), value: lane.workers }.into());
            }
            let _in_span = span.enter();
            match scheduler.attempt(job.rpc, job.request.clone(), share, lane.threads_for_each(), &stop)? {
                None if stop() => Err(Failure::DeadlinePassed),
                answered => Ok((answered, job)),
            }
        });
        // A worker's panic goes on in the call's own task, where the stack catches it.
        work.await
            .unwrap_or_else(|error| error.try_into_panic().map_or(Err(Failure::CallerLeft), |it| resume_unwind(it)))
    }

    /// `None` if it was stopped, or needs more than an ordinary share.
    fn attempt(
        &self,
        rpc: Rpc,
        request: Bytes,
        share: Share,
        threads: usize,
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Option<Answered>, Failure> {
        let bounds = Bounds { max_pods: self.settings.max_pods, share, threads, stop };
        match (self.plan)(rpc, request, SystemTime::now(), &bounds) {
            Ok(answered) => Ok(Some(answered)),
            Err(CallError::Stopped) => Ok(None),
            Err(CallError::TooCostly(_)) if share == Share::Ordinary => Ok(None),
            Err(CallError::TooCostly(overrun)) => Err(Failure::Invalid(Box::new(overrun.into()))),
            Err(CallError::Invalid(invalid)) => Err(Failure::Invalid(invalid.into())),
            Err(CallError::TooManyPods { limit }) => Err(Exceeded { limit: Limit::Pods, value: limit }.into()),
        }
    }
}
