//! gRPC health.

use podplan_api::v1::{kinds_server, planner_server};
use tonic_health::{
    ServingStatus,
    pb::health_server::HealthServer,
    server::{HealthReporter, HealthService},
};

const HEALTH_NAMES: [&str; 3] = ["", planner_server::SERVICE_NAME, kinds_server::SERVICE_NAME];

/// What the health service says, of the server and of the planner alike.
pub struct Health(HealthReporter);

impl Health {
    pub async fn serving() -> Self {
        let health = Self(HealthReporter::new());
        health.set(ServingStatus::Serving).await;
        health
    }

    pub fn service(&self) -> HealthServer<HealthService> {
        HealthServer::new(HealthService::from_health_reporter(self.0.clone()))
    }

    pub async fn stop_serving(&self) {
        self.set(ServingStatus::NotServing).await;
    }

    /// A watch never ends by itself, and would keep its connection open for the whole drain.
    pub async fn end_watches(&mut self) {
        for name in HEALTH_NAMES {
            self.0.clear_service_status(name).await;
        }
        self.stop_serving().await;
    }

    async fn set(&self, status: ServingStatus) {
        for name in HEALTH_NAMES {
            self.0.set_service_status(name, status).await;
        }
    }
}
