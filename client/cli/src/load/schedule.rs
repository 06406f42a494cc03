//! When the calls of a fixed rate are due.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use tokio::sync::Notify;

/// At higher rates calls start in small bursts, which costs less than waking for each.
const SHORTEST_SLEEP: Duration = Duration::from_micros(100);

/// The runtime's timers are up to two milliseconds late, which would count as latency. So a thread keeps the time.
pub struct Schedule {
    start: Instant,
    rate: f64,
    tick: Arc<Notify>,
}

impl Schedule {
    pub fn new(start: Instant, rate: f64) -> Self {
        let tick = Arc::new(Notify::new());
        let listener = Arc::downgrade(&tick);
        thread::spawn(move || {
            while listener.upgrade().inspect(|tick| tick.notify_one()).is_some() {
                let next = ((start.elapsed().as_secs_f64() * rate) as u64).saturating_add(1);
                // A tick that rounding makes early is followed by another.
                thread::sleep(offset(next, rate).saturating_sub(start.elapsed()).max(SHORTEST_SLEEP));
            }
        });
        Self { start, rate, tick }
    }

    pub fn due(&self, call: u64) -> Instant {
        self.start + offset(call, self.rate)
    }

    pub async fn wait_until(&self, due: Instant) {
        while Instant::now() < due {
            self.tick.notified().await;
        }
    }
}

fn offset(call: u64, rate: f64) -> Duration {
    Duration::from_secs_f64(call as f64 / rate)
}
