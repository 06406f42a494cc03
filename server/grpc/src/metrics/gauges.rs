//! Figures that are read when they are scraped, and so cost a call nothing.

use std::{fmt, time::SystemTime};

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, gauge::ConstGauge},
};

use crate::{
    lanes::{Lane, Lanes},
    limit::Class,
};

#[derive(Debug)]
pub struct InFlight(pub Lanes);

impl Collector for InFlight {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let mut by_class = |name, help, read: fn(&Lane) -> usize| {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            Class::ALL.into_iter().try_for_each(|class| {
                family.encode_family(&[("class", class.name())])?.encode_gauge(&read(self.0.of(class)))
            })
        };
        by_class("in_flight_calls", "Calls that hold a reservation.", |lane| lane.load().calls)?;
        by_class("in_flight_limit_calls", "The most calls that may hold one.", |lane| lane.most.calls)?;
        by_class("in_flight_bytes", "Bytes reserved for requests and unsent answers.", |lane| lane.load().bytes)?;
        by_class("in_flight_limit_bytes", "The most bytes that may be reserved.", |lane| lane.most.bytes)
    }
}

/// The usual `process_` metrics.
#[derive(Debug)]
pub struct Process {
    started: f64,
}

impl Process {
    pub fn new() -> Self {
        Self { started: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() }
    }
}

impl Collector for Process {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let help = "When the server started, in seconds since 1970.";
        write(&mut encoder, "process_start_time_seconds", help, ConstGauge::new(self.started))?;
        #[cfg(target_os = "linux")]
        {
            use prometheus_client::metrics::counter::ConstCounter;
            use rustix::time::{ClockId, clock_gettime};

            let cpu = clock_gettime(ClockId::ProcessCPUTime);
            let seconds = ConstCounter::new(cpu.tv_sec as f64 + cpu.tv_nsec as f64 / 1e9);
            write(&mut encoder, "process_cpu_seconds", "User and system CPU time spent.", seconds)?;
            let pages = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
            if let Some(pages) = pages.split(' ').nth(1).and_then(|resident| resident.parse::<usize>().ok()) {
                let bytes = ConstGauge::new(pages * rustix::param::page_size());
                write(&mut encoder, "process_resident_memory_bytes", "Resident memory.", bytes)?;
            }
        }
        Ok(())
    }
}

fn write(encoder: &mut DescriptorEncoder, name: &str, help: &str, metric: impl EncodeMetric) -> fmt::Result {
    metric.encode(encoder.encode_descriptor(name, help, None, metric.metric_type())?)
}
