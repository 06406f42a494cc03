//! A real server on a loopback port, and a planner that calls it.

use std::net::SocketAddr;

use podplan_api::v1::{self, planner_client::PlannerClient};
use podplan_simulator::Planner;
use tokio::{net::TcpListener, runtime::Runtime};
use tonic::transport::Channel;

use crate::TestResult;

/// The server runs until this is dropped.
pub struct Loopback {
    pub address: SocketAddr,
    client: PlannerClient<Channel>,
    runtime: Runtime,
}

impl Loopback {
    pub fn start() -> TestResult<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let address = listener.local_addr()?;
        runtime.spawn(podplan_server::serve(listener, podplan_server::Settings::default(), std::future::pending()));
        let client = runtime.block_on(PlannerClient::connect(format!("http://{address}")))?;
        Ok(Self { address, client, runtime })
    }

    fn call<T>(&self, call: impl Future<Output = tonic::Result<tonic::Response<T>>>) -> Result<T, String> {
        let answer = self.runtime.block_on(call);
        answer.map(tonic::Response::into_inner).map_err(|status| format!("{:?}: {}", status.code(), status.message()))
    }
}

impl Planner for Loopback {
    fn plan_update(&self, request: v1::PlanUpdateRequest) -> Result<v1::PlanUpdateResponse, String> {
        self.call(self.client.clone().plan_update(request))
    }

    fn plan_injection(&self, request: v1::PlanInjectionRequest) -> Result<v1::PlanInjectionResponse, String> {
        self.call(self.client.clone().plan_injection(request))
    }

    fn plan_spread(&self, request: v1::PlanSpreadRequest) -> Result<v1::PlanSpreadResponse, String> {
        self.call(self.client.clone().plan_spread(request))
    }
}
