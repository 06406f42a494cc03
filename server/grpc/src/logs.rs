//! The log of the process, on standard error.

use std::{
    collections::HashMap,
    io::{self, IsTerminal},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use tracing::{Event, Level, Subscriber, callsite::Identifier};
use tracing_subscriber::{
    Layer, Registry,
    filter::{FilterExt, Targets, filter_fn},
    fmt,
    layer::Context,
    prelude::*,
};

use crate::traces::Traces;

/// Each statement logs this many lines in a window, and then nothing. The metrics have the full counts.
const LINES: u32 = 10;
const WINDOW: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Sets up logging and traces for the whole process, panics included. Call it once, within the runtime.
pub fn start(level: Level, format: Format) -> Option<Traces> {
    // What is wrong with the settings of traces is logged too.
    let plain = tracing_subscriber::registry().with(lines(level, format));
    let traces = tracing::subscriber::with_default(plain, Traces::from_environment);
    let layers = [Some(lines(level, format)), traces.as_ref().map(Traces::layer)];
    let registry = tracing_subscriber::registry().with(Vec::from_iter(layers.into_iter().flatten()));
    // A filter on a layer only hides a span. This one keeps it from being made, which for HTTP/2's own spans would halve
    // the rate of small calls.
    let (has_traces, finest) = (traces.is_some(), level.max(Level::INFO));
    let wanted = Targets::new().with_default(Level::WARN).with_target("podplan", finest);
    let is_wanted = filter_fn(move |it| (it.is_event() || has_traces) && wanted.would_enable(it.target(), it.level()))
        .with_max_level_hint(finest);
    registry.with(Throttle::default()).with(is_wanted).init();
    // The message of a panic may quote a pod.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(tracing::field::display), "panicked");
    }));
    traces
}

fn lines(level: Level, format: Format) -> Box<dyn Layer<Registry> + Send + Sync> {
    // The libraries stay at "warn": their verbose levels can quote what is on the wire.
    let targets = Targets::new().with_default(level.min(Level::WARN)).with_target("podplan_server", level);
    let lines = fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    let lines = match format {
        Format::Text => lines.with_ansi(io::stderr().is_terminal()).boxed(),
        Format::Json => lines.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed(),
    };
    lines.with_filter(targets.and(filter_fn(|metadata| metadata.is_event()))).boxed()
}

/// Keeps overload, bad input or a port scan from flooding the log. Who asks for `debug` gets every such line.
#[derive(Default)]
struct Throttle(Mutex<HashMap<Identifier, Window>>);

struct Window {
    opened: Instant,
    lines: u32,
}

impl Window {
    fn admits(&mut self, now: Instant) -> bool {
        if now.duration_since(self.opened) >= WINDOW {
            *self = Self { opened: now, lines: 0 };
        }
        self.lines = self.lines.saturating_add(1);
        self.lines <= LINES
    }
}

impl<S: Subscriber> Layer<S> for Throttle {
    fn event_enabled(&self, event: &Event<'_>, _: Context<'_, S>) -> bool {
        if *event.metadata().level() > Level::INFO {
            return true;
        }
        let (mut windows, now) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        windows.entry(event.metadata().callsite()).or_insert(Window { opened: now, lines: 0 }).admits(now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silenced_statement_is_heard_again_in_the_next_window() {
        let start = Instant::now();
        let mut window = Window { opened: start, lines: 0 };
        for now in [start, start + WINDOW] {
            assert_eq!((0..100).filter(|_| window.admits(now)).count(), LINES as usize);
        }
    }
}
