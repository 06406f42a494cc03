//! A request in, a response out, synchronously. The server, the CLI and the simulator all plan through these functions.

mod error;

use podplan_api::v1;

pub use error::InvalidRequest;

/// The version that every plan names.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Answers `PlanUpdate`. `request.now` must be set.
pub fn plan_update(_request: &v1::PlanUpdateRequest) -> Result<v1::PlanUpdateResponse, InvalidRequest> {
    Err(InvalidRequest::field("form", "is not served yet"))
}

/// Answers `PlanInjection`. `request.now` must be set.
pub fn plan_injection(_request: &v1::PlanInjectionRequest) -> Result<v1::PlanInjectionResponse, InvalidRequest> {
    Err(InvalidRequest::field("objects", "is not served yet"))
}

/// Answers `PlanSpread`. `request.now` must be set.
pub fn plan_spread(_request: &v1::PlanSpreadRequest) -> Result<v1::PlanSpreadResponse, InvalidRequest> {
    Err(InvalidRequest::field("form", "is not served yet"))
}
