//! Making the calls: a warm-up, then the measured run.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use tokio::{task::JoinSet, time};
use tonic::{Code, Status};

use super::{
    args::Load,
    call::{Failure, call},
    mix::{Mix, Turn},
    replicas::{Replicas, Server},
    report::Report,
    schedule::Schedule,
    tally::Tally,
};
use crate::error::Error;

const MOST_ATTEMPTS: usize = 5;
/// Keeps a fixed concurrency from spinning while no server is there.
const PAUSE_WHEN_UNAVAILABLE: Duration = Duration::from_millis(10);
/// A generator that is behind its schedule lets answers in after this many calls.
const LONGEST_BURST: u64 = 32;
const PROGRESS_EVERY: Duration = Duration::from_millis(200);

#[derive(Clone, Copy)]
enum Length {
    Time(Duration),
    Calls(u64),
}

/// The warm-up, or the measured run.
struct Phase {
    replicas: Rc<Replicas>,
    mix: Rc<RefCell<Mix>>,
    timeout: Duration,
    length: Length,
    start: Cell<Option<Instant>>,
    tally: RefCell<Tally>,
}

pub async fn run(load: &Load, servers: Vec<Server>, mix: Mix) -> Result<Report, Error> {
    let kinds = mix.names();
    let tally = Tally::new(kinds.len(), servers.len())?;
    let replicas = Replicas::connect(servers, load.connections).await?;
    let mix = Rc::new(RefCell::new(mix));
    let phase = |length| {
        let (replicas, mix, tally) = (replicas.clone(), mix.clone(), tally.clone().into());
        Rc::new(Phase { replicas, mix, timeout: load.timeout, length, start: Cell::new(None), tally })
    };
    let measured = phase(load.calls.map_or(Length::Time(load.duration), Length::Calls));
    let both = async {
        phase(Length::Time(load.warm_up)).run("warming up", load).await;
        measured.run("measuring", load).await;
    };
    let interrupted = tokio::select! {
        biased;
        Ok(()) = tokio::signal::ctrl_c() => true,
        () = both => false,
    };
    Ok(Report::new(load, &kinds, &measured.tally.borrow(), measured.elapsed(), interrupted))
}

impl Phase {
    /// Ends when its last call has.
    async fn run(self: &Rc<Self>, title: &'static str, load: &Load) {
        let start = Instant::now();
        self.start.set(Some(start));
        let calls = async {
            match load.rate {
                Some(rate) => self.at_rate(start, rate, load.max_outstanding as usize).await,
                None => self.at_concurrency(start, load.concurrency).await,
            }
        };
        tokio::select! {
            biased;
            () = calls => {}
            () = self.show_progress(title) => {}
        }
    }

    fn elapsed(&self) -> Duration {
        self.start.get().map(|start| start.elapsed()).unwrap_or_default()
    }

    fn has_room_for_a_call(&self, after: Duration) -> bool {
        match self.length {
            Length::Time(duration) => after < duration,
            Length::Calls(calls) => self.tally.borrow().total.calls < calls,
        }
    }

    fn next_turn(&self) -> Turn {
        let turn = self.mix.borrow_mut().next();
        self.tally.borrow_mut().count(turn.kind, |counts| counts.calls += 1);
        turn
    }

    async fn at_concurrency(self: &Rc<Self>, start: Instant, concurrency: u32) {
        let mut callers = JoinSet::new();
        for _ in 0..concurrency {
            let phase = self.clone();
            callers.spawn_local(async move {
                while phase.has_room_for_a_call(start.elapsed()) {
                    if phase.call(phase.next_turn(), Instant::now()).await == Code::Unavailable {
                        time::sleep(PAUSE_WHEN_UNAVAILABLE).await;
                    }
                }
            });
        }
        callers.join_all().await;
    }

    async fn at_rate(self: &Rc<Self>, start: Instant, rate: f64, most_open: usize) {
        let schedule = Schedule::new(start, rate);
        let mut open = JoinSet::new();
        for number in 0.. {
            let due = schedule.due(number);
            if !self.has_room_for_a_call(due - start) {
                // The last call has its interval too, or the throughput would exceed the rate.
                let end = if let Length::Time(duration) = self.length { start + duration } else { due };
                time::sleep_until(end.into()).await;
                break;
            }
            if number % LONGEST_BURST == LONGEST_BURST - 1 {
                tokio::task::yield_now().await;
            }
            schedule.wait_until(due).await;
            while open.try_join_next().is_some() {}
            let (phase, turn) = (self.clone(), self.next_turn());
            if open.len() >= most_open || due.elapsed() >= self.timeout {
                self.tally.borrow_mut().count(turn.kind, |counts| counts.not_sent += 1);
                continue;
            }
            open.spawn_local(async move {
                phase.tally.borrow_mut().start_delay.record(due.elapsed());
                phase.call(turn, due).await
            });
        }
        open.join_all().await;
    }

    async fn call(&self, turn: Turn, due: Instant) -> Code {
        let deadline = due + self.timeout;
        let outcome = time::timeout_at(deadline.into(), self.attempts(&turn, deadline)).await.ok();
        let latency = due.elapsed();
        // Whatever came after the deadline, a caller would not have seen it.
        let outcome = (outcome.filter(|_| latency < self.timeout))
            .unwrap_or_else(|| Err(Status::deadline_exceeded("no answer within --timeout")));
        self.tally.borrow_mut().count(turn.kind, |counts| counts.record(latency, &outcome));
        outcome.map_or_else(|status| status.code(), |_| Code::Ok)
    }

    async fn attempts(&self, turn: &Turn, deadline: Instant) -> Result<usize, Status> {
        let mut attempt = 0;
        loop {
            let (server, channel) = self.replicas.pick(turn.number.wrapping_add(attempt))?;
            self.count_sending(turn, server);
            attempt += 1;
            match call(channel, &turn.request, deadline.saturating_duration_since(Instant::now())).await {
                Err(Failure::Unprocessed(_)) if attempt < MOST_ATTEMPTS => self.tally.borrow_mut().retries += 1,
                outcome => return outcome.map_err(Failure::into_status),
            }
        }
    }

    fn count_sending(&self, turn: &Turn, server: usize) {
        let mut tally = self.tally.borrow_mut();
        tally.sent_to[server] += 1;
        tally.count(turn.kind, |counts| counts.request_bytes += turn.request.message.len() as u64);
    }

    /// Never ends. The bar draws itself only on a terminal, and goes when it is dropped.
    async fn show_progress(&self, title: &'static str) {
        const STEPS: u64 = 1000;
        let style = ProgressStyle::with_template("{prefix} {bar:20} {wide_msg}");
        let bar = ProgressBar::new(STEPS).with_prefix(title);
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        while !bar.is_hidden() {
            time::sleep(PROGRESS_EVERY).await;
            let (total, seconds) = (&self.tally.borrow().total, self.elapsed().as_secs_f64());
            let done = match self.length {
                Length::Time(duration) => seconds / duration.as_secs_f64(),
                Length::Calls(calls) => total.calls as f64 / calls as f64,
            };
            bar.set_position((done.min(1.0) * STEPS as f64) as u64);
            let (succeeded, failed) = (total.succeeded.0.len(), total.failed.0.len());
            bar.set_message(format!(
                "{seconds:.0}s, {succeeded} succeeded ({:.0}/s, p99 {:.1} ms), {failed} failed, {} not sent",
                succeeded as f64 / seconds,
                total.succeeded.0.value_at_quantile(0.99) as f64 / 1000.0,
                total.not_sent
            ));
        }
        std::future::pending().await
    }
}
