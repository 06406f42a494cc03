//! A stand-in for Prometheus.

use podplan_api::v1::{self, Measurement, Plan, Query, ReasonCode, measurement};
use serde::{Deserialize, Serialize};

use crate::clock::timestamp;
use crate::{Cluster, Seconds};

/// What every query finds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Metrics {
    /// A value within the check's range.
    #[default]
    Healthy,
    /// A value outside it.
    Failing,
    /// No series.
    Missing,
}

impl Metrics {
    pub(super) fn measure(self, query: &Query, now: Seconds) -> Measurement {
        let beyond = |bound: f64, side: f64| bound + side * (1.0 + bound.abs());
        let value = match self {
            Self::Healthy => query.min.or(query.max),
            Self::Failing => query.max.map(|max| beyond(max, 1.0)).or(query.min.map(|min| beyond(min, -1.0))),
            Self::Missing => None,
        };
        Measurement {
            id: query.id.clone(),
            taken_at: Some(timestamp(now)),
            result: value.map(measurement::Result::Value),
        }
    }

    /// Whether a plan asks to be called again only for measurements that will change nothing.
    pub(super) fn is_routine(self, plan: &Plan) -> bool {
        let has_checks = plan.release.as_ref().is_some_and(|release| !release.checks.is_empty());
        let has_given_up =
            |wait: &v1::Wait| wait.code() == ReasonCode::CheckInconclusive && wait.verdict() == v1::Verdict::Stuck;
        let is_settled = match self {
            Self::Healthy => plan.verdict() == v1::Verdict::Held,
            Self::Failing => false,
            Self::Missing => plan.waits.iter().any(has_given_up),
        };
        has_checks && is_settled && plan.waits.iter().all(|wait| wait.until.is_none())
    }
}

impl Cluster {
    /// Sets what measurements find from now on.
    pub fn set_metrics(&mut self, metrics: Metrics) -> &mut Self {
        let controller = &mut self.controller;
        controller.metrics = metrics;
        while let Some(subject) = controller.routine.take_due(Seconds::MAX) {
            controller.requeues.add(&subject, self.now);
        }
        self
    }
}
