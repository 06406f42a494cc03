//! PlanUpdate in the Facts form.

use podplan_api::v1;

use crate::{InvalidRequest, Result, request::Common};

pub fn plan_update(_facts: &v1::UpdateFacts, _common: &Common) -> Result<v1::PlanUpdateResponse> {
    Err(InvalidRequest::field("facts", "are not planned yet"))
}
