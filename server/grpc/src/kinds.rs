//! `podplan.v1.Kinds`. Its answer is small and constant, so it takes no lane.

use podplan_api::v1::{DescribeRequest, DescribeResponse, kinds_server};
use tonic::{Request, Response, Status};

pub struct Kinds;

#[tonic::async_trait]
impl kinds_server::Kinds for Kinds {
    async fn describe(&self, _: Request<DescribeRequest>) -> Result<Response<DescribeResponse>, Status> {
        Ok(Response::new(podplan_service::describe()))
    }
}
