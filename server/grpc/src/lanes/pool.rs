//! Threads that plan. They start when there is work, and end when there has been none for a while.

use std::{io, time::Duration};

use tokio::{
    runtime::{Builder, Handle, Runtime},
    task::JoinHandle,
};

/// An idle worker ends after this long, and gives back its stack.
const WORKER_IDLE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    Normal,
    Low,
}

/// A runtime that is used for its blocking threads alone.
#[derive(Debug)]
pub struct Pool {
    handle: Handle,
    runtime: Option<Runtime>,
}

impl Pool {
    pub fn new(name: &str, workers: usize, priority: Priority) -> io::Result<Self> {
        let mut builder = Builder::new_current_thread();
        builder.max_blocking_threads(workers.max(1)).thread_keep_alive(WORKER_IDLE);
        if priority == Priority::Low {
            builder.on_thread_start(lower_priority);
        }
        let runtime = builder.thread_name(format!("plan-{name}")).build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    pub fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
        self.handle.spawn_blocking(work)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // A plain drop would wait for the workers, and may be running on one of them.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Where cores are short, large and heavy plans give way to admissions and I/O. Only Linux has a priority for each thread.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(5);
}
